//===- StaggeredRows.h - Asynchronous copies of rows of odd length --------===//
//
// A buffer is staggered if each of its rows starts as far from a multiple of 16
// bytes as the row that is copied to it. `cp.async` then moves the aligned
// vectors that cover a row, and what precedes the row lands in the padding.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_STAGGEREDROWS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_STAGGEREDROWS_H

#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// True if `staggerOperands` will stagger this copy's buffer, given room.
bool wantsStagger(CopyOp copy, Facts &facts);

/// Staggers the buffers of products' operands that could otherwise be loaded
/// only through registers. The gemms must not have been dispatched.
void staggerOperands(LaunchOp launch, Facts &facts);

/// True if the copy can go by whole vectors, thanks to its buffer's layout.
bool isStaggered(CopyOp copy, Facts &facts);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_STAGGEREDROWS_H
