//===- CacheHints.h - Tells L2 what it need not keep ------------*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_CACHEHINTS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_CACHEHINTS_H

#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// Tells `--explain` of the program's own hints, or drops them if the target
/// has none. Where a block goes over its memory twice, it lets the second pass
/// make room in L2 for what that has yet to read.
void chooseCacheHints(LaunchOp launch, Facts &facts);

/// Lets what a producer loads leave L2 first, if it is sure not to be needed
/// later: no other block reads it, or just one that runs in step with this. If
/// that depends on a launch's sizes, returns the host's test of them instead.
mlir::Value hintIfReadOnce(CopyOp copy, bool isMulticast, Facts &facts);

/// Gives that hint to some TMA loads of one block, under a condition.
void evictFirstIf(mlir::Value condition,
                  llvm::SmallVector<mlir::Operation *> loads);

/// ptxas up to 13.3 may leave such a policy undefined, and the kernel then ends
/// with an illegal instruction.
void dropHintsOfCpAsync(LaunchOp launch);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_CACHEHINTS_H
