//===- ShareLoops.h - Whether a cluster can share a grid's loops ----------===//

#ifndef TILE_DIALECT_TILEGPU_TRANSFORMS_SHARELOOPS_H
#define TILE_DIALECT_TILEGPU_TRANSFORMS_SHARELOOPS_H

#include "tile/Dialect/Tile/IR/TileOps.h"

namespace tile {

/// Why `tile.cluster = blocks` would be declined on `grid`, whose module must
/// name its target. Empty if it would not.
llvm::StringRef findObstacleToCluster(GridOp grid, int64_t blocks);

} // namespace tile

#endif // TILE_DIALECT_TILEGPU_TRANSFORMS_SHARELOOPS_H
