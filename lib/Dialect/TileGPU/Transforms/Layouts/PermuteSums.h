//===- PermuteSums.h - Feeds one product to the next in place ---*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_PERMUTESUMS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_PERMUTESUMS_H

#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// An accumulator has its elements where an A of 16 bits needs them, but one of
/// 8 or 32 bits needs those of other lanes. The order of a sum is free, so this
/// permutes K in both operands until A fits, if B comes from registers too.
void permuteSums(LaunchOp launch);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_PERMUTESUMS_H
