//===- CrossWarps.h - Reductions and scans that span warps ------*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_CROSSWARPS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_CROSSWARPS_H

#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// Rewrites each reduction and scan along which warps differ into steps that
/// stay within a warp, with conversions of small tiles between them.
void splitAmongWarps(LaunchOp launch);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_CROSSWARPS_H
