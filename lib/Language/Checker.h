//===- Checker.h - Resolves the names of .tile files ------------*- C++ -*-===//

#ifndef TILE_LIB_LANGUAGE_CHECKER_H
#define TILE_LIB_LANGUAGE_CHECKER_H

#include "Imports.h"

namespace tile::language {

/// Ties each name to its declaration, and reports what is wrong whatever the
/// parameters are, also in code that they leave out. Types and shapes depend on
/// the parameters, and are checked as the IR is built. Returns false if the
/// files recurse, and so cannot be built at all.
bool check(const Files &files, llvm::ArrayRef<llvm::StringRef> predefined,
           Diagnostics &diagnostics);

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_CHECKER_H
