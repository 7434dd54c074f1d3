//===- Footprint.h - The registers and shared memory of a block -*- C++ -*-===//

#ifndef TILE_LIB_TUNING_FOOTPRINT_H
#define TILE_LIB_TUNING_FOOTPRINT_H

#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile::tuning {

struct Footprint {
  /// The least that a grid needs before any pass. Nothing if that is too much.
  static std::optional<Footprint> getLeast(GridOp grid);
  /// `grid` is that of the computing warps.
  static Footprint get(LaunchOp launch, GridOp grid);

  int64_t warps = 0;
  /// The blocks that fit a multiprocessor.
  int64_t occupancy = 1;
  /// The registers that each thread lacks; negative if it has some to spare.
  int64_t spills = 0;
  /// Before any pass: how many stages of its operands fit shared memory.
  int64_t stages = 0;
  /// Before any pass: the warps that are worth trying, the likeliest first.
  llvm::SmallVector<int64_t, 4> suitableWarps = {};
};

/// True if a tile only goes to products, and so needs no registers.
bool feedsProduct(mlir::Value tile);

/// Of a product before any pass.
bool willBeSwapped(GemmOp gemm);

} // namespace tile::tuning

#endif // TILE_LIB_TUNING_FOOTPRINT_H
