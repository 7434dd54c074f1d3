//===- Nesting.h - Refuses input that would overflow MLIR's stack ---------===//

#ifndef TILE_LIB_COMPILER_NESTING_H
#define TILE_LIB_COMPILER_NESTING_H

#include "mlir/IR/Operation.h"
#include "tile/Runtime/Result.h"

namespace tile {

/// Checks brackets, chains of aliases and affine expressions, before parsing.
Status checkNesting(llvm::StringRef text, llvm::StringRef name);

/// Checks regions, without recursion. Bytecode needs this.
mlir::LogicalResult checkNesting(mlir::Operation *root);

} // namespace tile

#endif // TILE_LIB_COMPILER_NESTING_H
