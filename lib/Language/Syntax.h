//===- Syntax.h - The tree of a .tile file ----------------------*- C++ -*-===//
//
// Every StringRef points into the file's text, and so is also a place.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_LIB_LANGUAGE_SYNTAX_H
#define TILE_LIB_LANGUAGE_SYNTAX_H

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <deque>
#include <vector>

namespace tile::language {

struct Expr;
struct File;
struct Routine;

/// What gives a name its meaning.
struct Declaration {
  enum Kind : uint8_t { Param, Let, Var, Fn, Argument, Size, Index };

  Kind kind;
  llvm::StringRef name;
};

/// `name = value`, among arguments, indices or hints. Without a value it is a
/// flag.
struct Option {
  llvm::StringRef name;
  Expr *value;
};
using Options = llvm::SmallVector<Option, 0>;

struct Expr {
  enum Kind : uint8_t {
    Number,
    /// `token` has no quotes.
    Word,
    Name,
    /// `:`
    Whole,
    /// `[operands]`, or several values with commas.
    List,
    /// `token` is the operator.
    Unary,
    Binary,
    /// `operands[0] ? operands[1] : operands[2]`
    Conditional,
    /// `operands[0](others, options)`
    Call,
    /// `operands[0].token(others, options)`
    Method,
    /// `operands[0].token`
    Member,
    /// `operands[0][others, options]`
    Index,
    Lambda,
    /// `atomic operands[0] token= operands[1]`
    Atomic,
  };

  Kind kind;
  /// The token at which errors point.
  llvm::StringRef token;
  /// All of the expression.
  llvm::StringRef text;
  llvm::SmallVector<Expr *, 2> operands;
  Options options;
  Routine *function = nullptr;
  /// Of a name or a method. Null if that is predefined or unknown.
  const Declaration *declaration = nullptr;
  unsigned depth = 1;
};

struct Stmt;
using Body = std::vector<Stmt *>;

struct Stmt {
  enum Kind : uint8_t {
    /// `import values[0];`
    Import,
    /// `param names[0] = values[0] in [others];`
    Param,
    /// `let names = values[0];`, and the same with `var`. A `fn` is a `let` of
    /// a lambda.
    Let,
    /// `values[0]` is a lambda.
    Kernel,
    /// `values[0] token values[1];`
    Assign,
    /// `if values[0] body else otherwise`
    If,
    /// `for names[0] in values[0] with(hints) body`
    For,
    UnrolledFor,
    /// `grid names[0] in values[0], ... with(hints) body`
    Grid,
    While,
    Fastmath,
    Return,
    /// `assert values[0], values[1];`
    Assert,
    Expression,
  };

  Kind kind;
  llvm::StringRef token;
  llvm::SmallVector<Declaration *, 1> names;
  llvm::SmallVector<Expr *, 2> values;
  Options hints;
  Body body;
  Body otherwise;
  /// The variables from outside that its bodies may assign, oldest first.
  llvm::SmallVector<const Declaration *, 0> assigned;
};

/// A kernel, a `fn` or a lambda.
struct Routine {
  struct Parameter {
    Declaration *name;
    /// Of a `fn`.
    Expr *defaultValue = nullptr;
    /// Of a kernel: `name: type with(facts) if condition`.
    Expr *type = nullptr;
    Options facts;
    Expr *condition = nullptr;
  };

  llvm::StringRef name;
  std::vector<Parameter> parameters;
  Body body;
  bool isFast = false;
  /// The names that a kernel's signature brings in.
  llvm::SmallVector<const Declaration *> sizes;
};

struct File {
  std::string path;
  llvm::StringRef text;
  /// It is part of the standard library.
  bool isStandard = false;
  Body items;
  llvm::SetVector<const File *> imports;

  /// These own the tree.
  std::deque<Declaration> declarations;
  std::deque<Expr> expressions;
  std::deque<Stmt> statements;
  std::deque<Routine> functions;
};

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_SYNTAX_H
