//===- SharedMemory.h - Where a launch's buffers go in shared memory ------===//

#ifndef TILE_DIALECT_TILEGPU_ANALYSIS_SHAREDMEMORY_H
#define TILE_DIALECT_TILEGPU_ANALYSIS_SHAREDMEMORY_H

#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"
#include "tile/Target/Target.h"
#include "llvm/ADT/MapVector.h"

namespace tile {

/// Places the buffers and channels of a launch. Buffers that are never live
/// together share bytes.
struct SharedMemoryPlan {
  explicit SharedMemoryPlan(LaunchOp launch);

  /// For each `tile.alloc` and `tile_gpu.channel`.
  llvm::MapVector<mlir::Operation *, int64_t> offsets;
  int64_t bytes = 0;
};

constexpr int64_t kMbarrierBytes = 8;

/// The full and the empty barrier of each slot.
constexpr int64_t getChannelBytes(int64_t slots) {
  return 2 * slots * kMbarrierBytes;
}

/// The most threads that a multiprocessor holds.
int64_t getResidentThreads(const Target &target);

/// The shared memory that each of `blocks` blocks on a multiprocessor can have.
int64_t getSharedLimit(const Target &target, int64_t blocks);
/// The same, at the occupancy that a launch has been given so far.
int64_t getSharedLimit(LaunchOp launch);

/// Places buffers of tensor memory, which take that many columns each, by the
/// same rule, except that no two of `apart` share any. Returns the columns that
/// they need together.
int64_t placeColumns(LaunchOp launch,
                     llvm::ArrayRef<std::pair<AllocOp, int64_t>> columns,
                     llvm::ArrayRef<AllocOp> apart,
                     llvm::MapVector<mlir::Operation *, int64_t> &offsets);

} // namespace tile

#endif // TILE_DIALECT_TILEGPU_ANALYSIS_SHAREDMEMORY_H
