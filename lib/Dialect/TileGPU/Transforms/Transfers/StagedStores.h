//===- StagedStores.h - Which stores and atomics leave through TMA --------===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_STAGEDSTORES_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_STAGEDSTORES_H

#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// Marks the stores and the atomic sums of a launch that TMA can send from
/// shared memory, while the warps go on.
void chooseStagedStores(LaunchOp launch, Facts &facts);

bool isStaged(mlir::Operation *op);
void setStaged(mlir::Operation *op, bool staged);

/// The shared memory that `store` may take, if it is staged and rings keep that
/// many slots.
int64_t getStagingBudget(mlir::Operation *store, int64_t slots = 2);

/// How a register tile is cut up on its way out through TMA. Each warp writes
/// its part of a chunk to shared memory, and sends it as boxes of its own.
struct StoreChunks {
  struct Chunk {
    Coordinates offsets;
    Coordinates shape;
    Coordinates box;
  };
  llvm::SmallVector<Chunk, 0> chunks;
  /// Of one buffer for each shape of chunk.
  int64_t leastBytes = 0;
  int64_t budget = 0;
};

/// Fails if the warps' parts are too scattered, or a chunk too large.
std::optional<StoreChunks> planChunks(mlir::Operation *store, Facts &facts);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_STAGEDSTORES_H
