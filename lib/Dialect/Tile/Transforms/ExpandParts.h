//===- ExpandParts.h - Batches, and slices at run-time offsets --*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILE_TRANSFORMS_EXPANDPARTS_H
#define TILE_LIB_DIALECT_TILE_TRANSFORMS_EXPANDPARTS_H

#include "tile/Dialect/Tile/IR/TileOps.h"

namespace tile {

/// Replaces a batched product by a product for each of its matrices.
void expandBatch(GemmOp gemm);

/// Replaces the op by a `tile.slice` if it can, or else by a load from a
/// buffer.
void expandDynamicSlice(DynamicSliceOp slice);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILE_TRANSFORMS_EXPANDPARTS_H
