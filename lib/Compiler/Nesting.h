//===- Nesting.h - Refuses input that would exhaust the stack or memory ---===//

#ifndef TILE_LIB_COMPILER_NESTING_H
#define TILE_LIB_COMPILER_NESTING_H

#include "mlir/IR/BuiltinOps.h"
#include "tile/Runtime/Result.h"

namespace tile {

/// Checks brackets, chains of aliases, affine expressions and the numbers
/// that size the parser's tables, before parsing.
Status checkNesting(llvm::StringRef text, llvm::StringRef name);

/// Checks regions and ranks, without recursion. Bytecode needs this.
mlir::LogicalResult checkNesting(mlir::Operation *root);

/// Checks what a verified module will grow to when its helpers are inlined.
mlir::LogicalResult checkInlinedSize(mlir::ModuleOp module);

} // namespace tile

#endif // TILE_LIB_COMPILER_NESTING_H
