//===- FlattenGrids.h - Turns ragged grids into plain ones ------*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILE_TRANSFORMS_FLATTENGRIDS_H
#define TILE_LIB_DIALECT_TILE_TRANSFORMS_FLATTENGRIDS_H

#include "tile/Dialect/Tile/IR/TileOps.h"

namespace tile {

/// Replaces a grid that holds another by launches that hold none.
void flattenGrid(GridOp outer);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILE_TRANSFORMS_FLATTENGRIDS_H
