//===- RotatedRows.h - Wide accesses to long rows of odd length -*- C++ -*-===//
//
// Elementwise ops and reductions do not care where in a tile an element stands.
// So a grid of nothing else may hold all its rows rotated by a few elements,
// such that each vector of registers is an aligned vector of memory.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_ROTATEDROWS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_ROTATEDROWS_H

#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// Rotates the rows of a grid in a launch, if they would otherwise move in
/// narrow pieces. Their layouts must not have been inferred.
void rotateRows(GridOp grid);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_ROTATEDROWS_H
