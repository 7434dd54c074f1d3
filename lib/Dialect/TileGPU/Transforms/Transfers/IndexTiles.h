//===- IndexTiles.h - Makes a gather's rows in another layout ---*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_INDEXTILES_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_INDEXTILES_H

#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/Tile/IR/TileOps.h"

namespace tile {

/// Computes and loads an index tile in `layout`, with no conversion. Each new
/// op follows the one that it stands for. The tile must be one that a
/// `ScalarSlice` of its grid accepts.
mlir::Value rematerialize(mlir::Value tile, const Layout &layout, Facts &facts);

/// Settles the width and the guards of a gather, a scatter or an atomic.
void planIndexedAccess(mlir::Operation *op, Facts &facts);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_INDEXTILES_H
