//===- Imports.h - Reads a file and all that it imports ---------*- C++ -*-===//

#ifndef TILE_LIB_LANGUAGE_IMPORTS_H
#define TILE_LIB_LANGUAGE_IMPORTS_H

#include "Diagnostics.h"
#include "Syntax.h"

#include <memory>

namespace tile::language {

/// Each file comes after those that it imports, so the main one is last.
using Files = std::vector<std::unique_ptr<File>>;

/// Parses `text` and its imports, whose paths count from the folder of `name`.
Files loadFiles(llvm::StringRef text, llvm::StringRef name,
                Diagnostics &diagnostics);

/// The standard module that defines `name`, or nothing.
llvm::StringRef findStandardModule(llvm::StringRef name);

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_IMPORTS_H
