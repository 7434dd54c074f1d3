//===- Checker.cpp - Resolves the names of .tile files --------------------===//

#include "Checker.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SCCIterator.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

#include <map>

using namespace llvm;
using namespace tile::language;

namespace {

/// A function at the top of a file, and the others that it names.
struct CallNode {
  StringRef name;
  SmallVector<CallNode *> callees;
  /// Where it names each.
  SmallVector<StringRef> places;
};

class Checker {
public:
  Checker(File &file, ArrayRef<StringRef> predefined, Diagnostics &diagnostics)
      : file(file), predefined(predefined), diagnostics(diagnostics) {}

  void checkFile();
  bool checkForRecursion();

private:
  struct Binding {
    const Declaration *declaration;
    /// How many of `enclosing` it is inside.
    size_t depth;
  };

  void declareGlobals();
  void checkParam(Stmt &param);
  void checkKernel(Routine &kernel);
  void declareSizes(Expr &size, Routine &kernel);
  void checkFunction(Routine &function);
  void checkDistinct(ArrayRef<Declaration *> names);

  void checkBody(const Body &body);
  void checkStatement(Stmt &statement);
  void checkControl(Stmt &statement);
  void checkTarget(Expr &target);
  void noteAssignment(const Expr &name, const Binding &binding);
  void checkExpr(Expr *expr);
  void checkOptions(const Options &options);
  void resolve(Expr &name);
  void reportUnknown(const Expr &name);

  void declare(const Declaration *declaration);
  /// What is declared during the life of the result ends with it.
  auto openScope() {
    return scope_exit([this, size = order.size()] {
      while (order.size() > size)
        locals[order.pop_back_val()].pop_back();
    });
  }
  const Binding *findLocal(StringRef name) const;
  bool isKnown(StringRef name) const {
    return findLocal(name) || globals.contains(name) ||
           is_contained(predefined, name);
  }
  void error(StringRef where, const Twine &message) {
    diagnostics.report(getPlace(where), message);
  }
  void error(StringRef where, const Twine &message, const Declaration &other) {
    diagnostics.report(getPlace(where), message,
                       {{getPlace(other.name), "it is declared here"}});
  }

  File &file;
  ArrayRef<StringRef> predefined;
  Diagnostics &diagnostics;
  /// Null for a name that two imports define.
  MapVector<StringRef, const Declaration *> globals;
  DenseMap<StringRef, SmallVector<Binding, 1>> locals;
  SmallVector<StringRef> order;
  /// The statements around the present one. Null stands for a function.
  SmallVector<Stmt *> enclosing;
  SmallVector<StringRef> words;
  std::map<const Declaration *, CallNode> calls;
  CallNode *caller = nullptr;
};

} // namespace

template <>
struct llvm::GraphTraits<CallNode *> {
  using NodeRef = CallNode *;
  using ChildIteratorType = CallNode **;
  // NOLINTBEGIN(readability-identifier-naming): LLVM names these.
  static NodeRef getEntryNode(NodeRef node) { return node; }
  static CallNode **child_begin(NodeRef node) { return node->callees.begin(); }
  static CallNode **child_end(NodeRef node) { return node->callees.end(); }
  // NOLINTEND(readability-identifier-naming)
};

//===----------------------------------------------------------------------===//
// Names
//===----------------------------------------------------------------------===//

void Checker::declare(const Declaration *declaration) {
  locals[declaration->name].push_back({declaration, enclosing.size()});
  order.push_back(declaration->name);
}

const Checker::Binding *Checker::findLocal(StringRef name) const {
  auto found = locals.find(name);
  return found == locals.end() || found->second.empty() ? nullptr
                                                        : &found->second.back();
}

/// Our spelling of a name from Python or Triton.
static StringRef translate(StringRef name) {
  return StringSwitch<StringRef>(name)
      .Case("True", "true")
      .Case("False", "false")
      .Cases({"float", "float32"}, "f32")
      .Cases({"half", "float16"}, "f16")
      .Case("bfloat16", "bf16")
      .Cases({"double", "float64"}, "f64")
      .Cases({"int", "int32"}, "i32")
      .Case("int64", "i64")
      .Case("range", "lo..hi")
      .Case("dot", "a @ b")
      .Cases({"astype", "to"}, "f32(x)")
      .Case("cdiv", "ceildiv")
      .Case("pow", "power")
      .Default("");
}

void Checker::reportUnknown(const Expr &name) {
  if (diagnostics.isFull())
    return;
  SmallVector<StringRef> visible;
  if (name.kind == Expr::Name)
    append_range(visible, reverse(order));
  append_range(visible, make_first_range(globals));
  append_range(visible, predefined);
  std::string advice = suggest(name.token, visible);
  if (StringRef ours = translate(name.token); !ours.empty())
    advice = "; did you mean '" + ours.str() + "'?";
  if (StringRef module = findStandardModule(name.token); !module.empty())
    advice = "; 'import " + module.str() + ";' defines it";
  if (is_contained(words, name.token))
    advice = "; the word is written \"" + name.token.str() + "\"";
  error(name.token, "unknown name '" + name.token + "'" + advice);
}

/// A method is never local, so that `x.sum(0)` works beside a `var sum`.
void Checker::resolve(Expr &name) {
  if (const Binding *local = findLocal(name.token);
      local && name.kind == Expr::Name) {
    name.declaration = local->declaration;
    return;
  }
  auto *global = globals.find(name.token);
  bool isPredefined = is_contained(predefined, name.token);
  if (global == globals.end()) {
    if (!isPredefined)
      reportUnknown(name);
    return;
  }
  if (!global->second)
    return error(name.token,
                 "two imports define '" + name.token + "'; rename one of them");
  if (name.kind == Expr::Method && isPredefined)
    return;
  name.declaration = global->second;
  if (auto callee = calls.find(name.declaration);
      caller && callee != calls.end()) {
    caller->callees.push_back(&callee->second);
    caller->places.push_back(name.token);
  }
}

void Checker::checkOptions(const Options &options) {
  for (const Option &option : options)
    checkExpr(option.value);
}

void Checker::checkExpr(Expr *expr) {
  if (!expr)
    return;
  if (expr->kind == Expr::Name || expr->kind == Expr::Method)
    resolve(*expr);
  if (expr->kind == Expr::Lambda)
    checkFunction(*expr->function);
  for (Expr *operand : expr->operands)
    checkExpr(operand);
  checkOptions(expr->options);
}

//===----------------------------------------------------------------------===//
// Statements
//===----------------------------------------------------------------------===//

void Checker::noteAssignment(const Expr &name, const Binding &binding) {
  const Declaration *variable = binding.declaration;
  for (Stmt *around : drop_begin(enclosing, binding.depth)) {
    if (!around)
      return error(name.token,
                   "a function cannot assign '" + name.token +
                       "', which is outside it; return the new value",
                   *variable);
    if (around->kind == Stmt::Grid)
      return error(name.token,
                   "a grid's iterations run at once, so they cannot assign '" +
                       name.token +
                       "', which is outside the grid; use 'atomic' on an array",
                   *variable);
    auto *later = std::ranges::lower_bound(
        around->assigned, variable->name.data(), {},
        [](const Declaration *other) { return other->name.data(); });
    if (later == around->assigned.end() || *later != variable)
      around->assigned.insert(later, variable);
  }
}

static StringRef adviseOnAssigning(Declaration::Kind kind) {
  switch (kind) {
  case Declaration::Let:
    return "which is a 'let'; declare it with 'var'";
  case Declaration::Argument:
    return "which is an argument; write to its elements, or copy it to a 'var'";
  case Declaration::Index:
    return "which its loop counts; copy it to a 'var'";
  default:
    return "which is not a 'var'";
  }
}

void Checker::checkTarget(Expr &target) {
  if (target.kind == Expr::List) {
    for (Expr *part : target.operands)
      checkTarget(*part);
    return;
  }
  const Expr *name = &target;
  while (name->kind == Expr::Index)
    name = name->operands[0];
  bool isIndexed = name != &target;
  if (name->kind != Expr::Name) {
    if (!isIndexed)
      error(target.text,
            "only a 'var' and elements of an array can be assigned");
    return;
  }
  if (name->declaration && name->declaration->kind == Declaration::Var)
    return noteAssignment(*name, *findLocal(name->token));
  if (isIndexed)
    return;
  std::string start = "cannot assign '" + name->token.str() + "', ";
  if (name->declaration)
    error(name->token, start + adviseOnAssigning(name->declaration->kind),
          *name->declaration);
  else
    error(name->token, start + "which no 'var' declares");
}

void Checker::checkDistinct(ArrayRef<Declaration *> names) {
  SmallDenseMap<StringRef, const Declaration *> seen;
  for (const Declaration *name : names)
    if (auto [first, isNew] = seen.try_emplace(name->name, name);
        !isNew && name->name != "_")
      error(name->name, "'" + name->name + "' is declared twice",
            *first->second);
}

void Checker::checkControl(Stmt &statement) {
  checkOptions(statement.hints);
  checkDistinct(statement.names);
  auto scope = openScope();
  enclosing.push_back(&statement);
  for (auto [number, value] : enumerate(statement.values)) {
    checkExpr(value);
    if (number < statement.names.size())
      declare(statement.names[number]);
  }
  checkBody(statement.body);
  checkBody(statement.otherwise);
  enclosing.pop_back();
}

void Checker::checkStatement(Stmt &statement) {
  if (is_contained({Stmt::If, Stmt::For, Stmt::UnrolledFor, Stmt::Grid,
                    Stmt::While, Stmt::Fastmath},
                   statement.kind))
    return checkControl(statement);
  for (Expr *value : statement.values)
    checkExpr(value);
  checkDistinct(statement.names);
  for (const Declaration *name : statement.names)
    declare(name);
  if (statement.kind == Stmt::Assign)
    checkTarget(*statement.values[0]);
  if (statement.kind == Stmt::Expression &&
      !is_contained({Expr::Call, Expr::Method, Expr::Atomic},
                    statement.values[0]->kind))
    error(statement.token, "this value is not used; name it with 'let', or "
                           "assign it with '='");
}

void Checker::checkBody(const Body &body) {
  auto scope = openScope();
  for (Stmt *statement : body)
    checkStatement(*statement);
}

//===----------------------------------------------------------------------===//
// Functions and files
//===----------------------------------------------------------------------===//

void Checker::checkFunction(Routine &function) {
  checkDistinct(map_to_vector(function.parameters, [](const auto &parameter) {
    return parameter.name;
  }));
  auto scope = openScope();
  enclosing.push_back(nullptr);
  for (Routine::Parameter &parameter : function.parameters) {
    checkExpr(parameter.defaultValue);
    declare(parameter.name);
  }
  checkBody(function.body);
  enclosing.pop_back();
}

void Checker::declareSizes(Expr &size, Routine &kernel) {
  if (size.kind == Expr::Name && !isKnown(size.token)) {
    declare(&file.declarations.emplace_back(Declaration::Size, size.token));
    kernel.sizes.push_back(&file.declarations.back());
  }
  for (Expr *operand : drop_begin(size.operands, size.kind == Expr::Call))
    declareSizes(*operand, kernel);
}

void Checker::checkKernel(Routine &kernel) {
  auto scope = openScope();
  for (Routine::Parameter &parameter : kernel.parameters) {
    checkExpr(parameter.condition);
    checkOptions(parameter.facts);
    if (parameter.type->kind != Expr::Index)
      declare(parameter.name);
  }
  for (Routine::Parameter &parameter : kernel.parameters) {
    if (parameter.type->kind == Expr::Index)
      for (Expr *size : drop_begin(parameter.type->operands))
        declareSizes(*size, kernel);
    checkExpr(parameter.type);
  }
  for (Routine::Parameter &parameter : kernel.parameters)
    if (const Binding *size = findLocal(parameter.name->name);
        size && size->declaration->kind == Declaration::Size)
      error(parameter.name->name,
            "'" + parameter.name->name + "' is also the name of a size",
            *size->declaration);
  checkFunction(kernel);
}

/// A bare name means what `-D` would make of it, unless it is another constant.
void Checker::checkParam(Stmt &param) {
  for (Expr *value : param.values) {
    const Declaration *named = globals.lookup(value->token);
    if (value->kind == Expr::Name &&
        (!named || named->kind == Declaration::Fn)) {
      value->kind = Expr::Word;
      words.push_back(value->token);
    }
    checkExpr(value);
  }
  for (const Expr *candidate : drop_begin(param.values)) {
    const Expr *literal =
        candidate->kind == Expr::Unary ? candidate->operands[0] : candidate;
    if (literal->kind != Expr::Number && candidate->kind != Expr::Word)
      error(candidate->text, "a candidate is a number, a type or a word");
  }
}

static auto getDefinitions(const File &file) {
  SmallVector<Declaration *> names;
  for (const Stmt *item : file.items)
    if (item->kind != Stmt::Kernel)
      append_range(names, item->names);
  return names;
}

void Checker::declareGlobals() {
  for (const File *imported : file.imports)
    for (const Declaration *name : getDefinitions(*imported))
      if (auto [entry, isNew] = globals.try_emplace(name->name, name); !isNew)
        entry->second = nullptr;
  SmallVector<Declaration *> own = getDefinitions(file);
  checkDistinct(own);
  for (const Declaration *name : own) {
    globals[name->name] = name;
    if (name->kind == Declaration::Fn)
      calls[name].name = name->name;
  }
}

void Checker::checkFile() {
  declareGlobals();
  SmallVector<Declaration *> kernels;
  for (Stmt *item : file.items) {
    if (item->kind == Stmt::Param) {
      checkParam(*item);
    } else if (item->kind == Stmt::Kernel) {
      kernels.push_back(item->names[0]);
      checkKernel(*item->values[0]->function);
    } else if (item->kind != Stmt::Import) {
      auto node = calls.find(item->names.empty() ? nullptr : item->names[0]);
      SaveAndRestore inside(caller,
                            node == calls.end() ? nullptr : &node->second);
      for (Expr *value : item->values)
        checkExpr(value);
    }
  }
  checkDistinct(kernels);
}

bool Checker::checkForRecursion() {
  CallNode root;
  for (const Declaration *name : getDefinitions(file))
    if (auto node = calls.find(name); node != calls.end())
      root.callees.push_back(&node->second);
  bool isFinite = true;
  for (auto group = scc_begin(&root); !group.isAtEnd(); ++group) {
    if (!group.hasCycle())
      continue;
    isFinite = false;
    const CallNode *last = group->front();
    for (auto [callee, place] : zip_equal(last->callees, last->places))
      if (is_contained(*group, callee)) {
        error(
            place,
            "'" + callee->name + "' is recursive" +
                (callee == last ? "" : " through '" + last->name.str() + "'") +
                ", but functions are inlined; use a loop");
        break;
      }
  }
  return isFinite;
}

bool tile::language::check(const Files &files, ArrayRef<StringRef> predefined,
                           Diagnostics &diagnostics) {
  bool isFinite = true;
  for (const std::unique_ptr<File> &file : files) {
    Checker checker(*file, predefined, diagnostics);
    checker.checkFile();
    isFinite &= checker.checkForRecursion();
  }
  return isFinite;
}
