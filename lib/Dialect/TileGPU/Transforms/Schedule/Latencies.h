//===- Latencies.h - Estimates of how long ops take -----------------------===//
//
// The scheduler only compares orders, so rough figures will do. They are cycles
// of one multiprocessor, which has four warp schedulers.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_LATENCIES_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_LATENCIES_H

#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// From the end of a product to the first instruction after the wait for it.
constexpr int64_t kAwaitCycles = 70;

/// How long all the block's warps together take to issue `op`.
int64_t estimateIssueCycles(mlir::Operation *op);
/// The same for copying an op's result to other registers.
int64_t estimateMoveCycles(mlir::Value tile);

/// How long the tensor cores are busy with an asynchronous product.
int64_t estimateTensorCycles(mlir::Operation *product);

/// How much work the tensor cores may have left when the warps have issued the
/// product's last instruction.
int64_t estimateQueuedCycles(mlir::Operation *product);

/// From the issue of `op` until its results can be used.
int64_t estimateResultLatency(mlir::Operation *op);

/// From the release of a slot until the producer has filled it again.
int64_t estimateRefillLatency(int64_t bytes);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_LATENCIES_H
