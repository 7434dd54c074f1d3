//===- MaskSpeculation.h - When a mask may be ignored at first --*- C++ -*-===//
//
// A hidden term whose factor in A is zero or not finite adds nothing to its
// sum, or else makes it infinite or NaN. So a block may ignore the mask, look
// at its sums once, and start again if one is not finite.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_MASKSPECULATION_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_MASKSPECULATION_H

#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// True if an iteration may run again after it has computed wrong numbers: it
/// then writes the same elements, and nothing that it reads has changed.
bool isRepeatable(GridOp grid);

/// A tile outside all loops that is not finite if any result of `gemm` was not.
/// Null if there is none.
mlir::Value findFinalSum(GemmOp gemm);

/// True if A is zero, infinite or NaN wherever the mask hides it, as are the
/// weights of a softmax whose scores that mask has set to minus infinity.
bool isZeroOrSpecialWhereHidden(GemmOp gemm);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_MASKSPECULATION_H
