//===- Rematerialize.h - Makes a tile again in another layout ---*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_REMATERIALIZE_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_REMATERIALIZE_H

#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Layout/Layout.h"
#include "llvm/ADT/DenseSet.h"

namespace tile {

/// The tile in `layout`, computed again by copies of the loads and elementwise
/// ops that make it. Null if a conversion is cheaper, or if that would take a
/// tile out of the layout to which it is `pinned`.
mlir::Value rematerialize(mlir::Value tile, const Layout &layout,
                          const llvm::DenseSet<mlir::Value> &pinned,
                          Facts &facts);

/// Changes the type of a tile, and of its value if it is a constant.
void setLayout(mlir::Value tile, const Layout &layout);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_REMATERIALIZE_H
