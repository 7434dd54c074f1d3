//===- CopyFamilies.h - Which instructions can move a launch's tiles ------===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_COPYFAMILIES_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_COPYFAMILIES_H

#include "tile/Dialect/Tile/Analysis/Access.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

constexpr int64_t kLeastCpAsyncBytes = 4;

/// The most elements of a window of global memory that one `cp.async` can read.
int64_t getWidestCpAsync(const TileWindow &window,
                         const WindowAnalysis &memory);

/// True if global memory alone rules out every asynchronous instruction.
bool isTooNarrowToOverlap(const BufferFill &fill, Facts &facts);

/// True if neighbouring rows are known to share elements, as sliding windows
/// do.
bool hasOverlappingRows(mlir::MemRefType type);

/// Marks the copies and stores that TMA takes, and makes the launch persistent
/// if a producer warp is to issue them. Of the other copies it leaves only
/// those that `cp.async` may yet take. The gemms must have been dispatched.
mlir::LogicalResult dispatchCopies(LaunchOp launch, Facts &facts);

/// The depth that the innermost pipelined loop around `op` asks for, or 1.
int64_t getStages(mlir::Operation *op);

/// The slots that a buffer has, or that the loops which fill it ask for.
int64_t countSlots(AllocOp buffer);

/// The shared memory that is left beside that many slots of each ring. Nothing
/// is worth more than two.
int64_t countSpareBytes(LaunchOp launch, int64_t slots = 2);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_COPYFAMILIES_H
