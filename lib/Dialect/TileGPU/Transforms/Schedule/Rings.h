//===- Rings.h - Rings of buffers, and their budget -------------*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_RINGS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_RINGS_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"
#include "tile/Target/Target.h"

namespace tile {

/// Fills that a producer hands over together, through one channel.
struct Delivery {
  /// Those that use TMA.
  llvm::SmallVector<CopyOp> getTmaCopies() const;
  llvm::SmallVector<AllocOp> getBuffers() const;

  /// In program order.
  llvm::SmallVector<BufferFill, 2> fills;
  mlir::Operation *firstUse;
  mlir::Operation *lastUse;
  ChannelOp channel;
};

/// Says why a fill in the body of `loop` cannot run ahead of it; null if it
/// can.
const char *whyNotPipelined(const BufferFill &fill, mlir::scf::ForOp loop);

/// True if a producer has the threads and registers to copy a tile of `shape`
/// by `cp.async`, in vectors of `width` elements.
bool suitsProducer(llvm::ArrayRef<int64_t> shape, int64_t width,
                   int64_t elementBytes);

/// True if each multiprocessor gets at most one of the grid's tiles.
bool hasOneWave(GridOp grid);

/// The blocks for each multiprocessor that the program pins, if it does.
std::optional<int64_t> getOccupancy(GridOp grid);

/// Shares a launch's memory among the rings of the deliveries and those that
/// its loops fill by themselves, and settles its occupancy. The deliveries get
/// their slots, and each of those loops a `tile.stages` that fits.
void sizeRings(LaunchOp launch, GridOp grid,
               llvm::ArrayRef<Delivery> deliveries);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_RINGS_H
