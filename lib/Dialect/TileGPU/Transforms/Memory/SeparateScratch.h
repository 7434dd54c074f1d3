//===- SeparateScratch.h - Spends spare memory to save barriers -*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_MEMORY_SEPARATESCRATCH_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_MEMORY_SEPARATESCRATCH_H

#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// A buffer of up to this size costs less than a barrier does.
constexpr int64_t kSmallScratchBytes = 4096;

/// Threads that exchange values through a buffer need a barrier before they
/// read, and another before its bytes are written again. This saves the second,
/// as far as memory is spare: such a buffer gets bytes of its own, and a loop
/// with no other barrier alternates between two. Buffers must be placed.
void separateScratch(LaunchOp launch);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_MEMORY_SEPARATESCRATCH_H
