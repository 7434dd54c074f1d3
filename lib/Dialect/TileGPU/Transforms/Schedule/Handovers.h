//===- Handovers.h - Passes memory between two roles ------------*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_HANDOVERS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_HANDOVERS_H

#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"
#include "llvm/ADT/SetVector.h"

namespace tile {

/// Shared memory that rings leave free for mbarriers, for each tcgen05 product.
constexpr int64_t kHandoverBytes = 128;

/// Memory that a grid's consumers and its multiplier own in turn: columns of
/// tensor memory, or shared buffers that the consumers write.
struct Resource {
  /// The ops of both roles that touch it. The products are the multiplier's.
  llvm::SetVector<mlir::Operation *> accesses;
  bool isShared = false;
  /// One of its products may start only once another has finished.
  bool serialises = false;
  /// How many tiles may use it at once, each in a copy of its own.
  int64_t copies = 1;
};

/// The resources of a grid's tcgen05 products, which cover every dependence
/// between the two roles. Rings are left out: their channels order them.
llvm::SmallVector<Resource, 0> findResources(GridOp grid);

/// One resource for all the tensor memory that a grid uses.
Resource getTensorMemory(GridOp grid);

/// Writes into the grid, as if one role ran all of it, the ops by which each
/// role signals after its last access, and waits before its next. The consumers
/// release `ready`, and the tensor core `done`.
void insertHandovers(GridOp grid, const Resource &resource, ChannelOp ready,
                     ChannelOp done);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_HANDOVERS_H
