//===- Variation.h - How neighbouring tiles differ --------------*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_GRID_VARIATION_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_GRID_VARIATION_H

#include "tile/Dialect/Tile/IR/TileOps.h"

namespace tile {

/// What changes along a grid's last index, in the loops that multiply.
struct Variation {
  /// Each role has a copy of the grid.
  explicit Variation(llvm::ArrayRef<GridOp> grids);

  bool tripCounts = false;
  /// Those counts are known not to fall.
  bool grows = false;
  bool operands = false;
};

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_GRID_VARIATION_H
