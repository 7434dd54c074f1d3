//===- TileQueue.h - Deals tiles out while a launch runs --------*- C++ -*-===//
//
// If data decides how long tiles are, no fixed order keeps all blocks equally
// busy. Each block then takes the next tile that is left when it needs one.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_GRID_TILEQUEUE_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_GRID_TILEQUEUE_H

#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// Gives a launch a queue if it gains from one. Returns the new grid that
/// clears its counter, or null.
GridOp addTileQueue(LaunchOp launch, GridOp grid);

/// The channel of the launch's queue, or null.
ChannelOp getTileQueue(LaunchOp launch);

/// Starts a loop over the tiles of `block`, one of `blocks`, for one copy of
/// the grid, and returns the tile. One copy `deals` for all.
mlir::Value loopOverQueue(mlir::OpBuilder &builder, GridOp grid, bool deals,
                          mlir::Value block, mlir::Value blocks,
                          mlir::Value tiles);

/// How many warps, or single threads, run a copy of the grid.
int64_t countTakers(GridOp grid);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_GRID_TILEQUEUE_H
