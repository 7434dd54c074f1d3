//===- Tokens.h - Scans a program before MLIR parses it ---------*- C++ -*-===//

#ifndef TILE_LIB_COMPILER_TOKENS_H
#define TILE_LIB_COMPILER_TOKENS_H

#include "tile/Runtime/Result.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

namespace tile {

/// Takes the first string, number, name or operator off `text`, and skips
/// comments. Empty at the end.
llvm::StringRef takeToken(llvm::StringRef &text);

/// Stops with a located error at the first token in which `findProblem`, which
/// is also given the text after it, finds one.
Status
checkTokens(llvm::StringRef text, llvm::StringRef name,
            llvm::function_ref<std::string(llvm::StringRef, llvm::StringRef)>
                findProblem);

} // namespace tile

#endif // TILE_LIB_COMPILER_TOKENS_H
