//===- LocateViews.h - Composes the maps of a tile of a view ----*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_LOCATEVIEWS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_LOCATEVIEWS_H

#include "tile/Dialect/Tile/Transforms/ViewSupport.h"

namespace tile {

/// Points an access whose `#tile.access` is settled at a `tile_gpu.locate`.
void locateView(const WindowUse &use, Facts &facts);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_LOCATEVIEWS_H
