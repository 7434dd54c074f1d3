//===- Passes.h - The passes that decide how a program runs -----*- C++ -*-===//

#ifndef TILE_DIALECT_TILEGPU_TRANSFORMS_PASSES_H
#define TILE_DIALECT_TILEGPU_TRANSFORMS_PASSES_H

#include "tile/Dialect/Tile/Transforms/PhasePass.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

#define GEN_PASS_DECL
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"

} // namespace tile

#endif // TILE_DIALECT_TILEGPU_TRANSFORMS_PASSES_H
