//===- TmemAccumulators.h - Moves accumulators into tensor memory ---------===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_MEMORY_TMEMACCUMULATORS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_MEMORY_TMEMACCUMULATORS_H

#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// The instruction that dispatch chose for each product.
using Instructions = llvm::DenseMap<mlir::Operation *, mlir::DenseI64ArrayAttr>;

/// Turns each `tile.gemm` via tcgen05 into a `tile.gemm_async` on a buffer of
/// tensor memory, with as few loads and stores around it as its uses allow.
Instructions moveAccumulatorsToTmem(LaunchOp launch);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_MEMORY_TMEMACCUMULATORS_H
