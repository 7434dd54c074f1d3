//===- Builtins.h - The names that every file knows -------------*- C++ -*-===//

#ifndef TILE_LIB_LANGUAGE_BUILDER_BUILTINS_H
#define TILE_LIB_LANGUAGE_BUILDER_BUILTINS_H

#include "Builder/Emitter.h"

#include <functional>

namespace tile::language {

/// A call of a predefined function.
struct Call {
  const Object &operator[](size_t number) const { return values[number]; }

  Emitter &e;
  llvm::StringRef name;
  /// One for each parameter. None is invalid.
  llvm::ArrayRef<Object> values;
  /// Calls a function that was passed.
  llvm::function_ref<Object(const Object &, const Arguments &)> invoke;
};

struct Builtin {
  llvm::StringRef name;
  /// As `bindArguments` takes them.
  llvm::SmallVector<llvm::StringRef, 2> parameters;
  std::function<Object(const Call &)> run;
};

/// Functions, types and constants.
llvm::ArrayRef<llvm::StringRef> getPredefinedNames();
/// Invalid for any other name.
Object getPredefined(llvm::StringRef name, mlir::MLIRContext *context);

/// `object.name`
Object getMember(Emitter &e, const Object &object, llvm::StringRef name);

/// The functions, by subject.
void addMathFunctions(std::vector<Builtin> &all);
void addTileFunctions(std::vector<Builtin> &all);
void addControlFunctions(std::vector<Builtin> &all);

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_BUILDER_BUILTINS_H
