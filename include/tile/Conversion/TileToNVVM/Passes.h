//===- Passes.h - The conversion to NVVM ------------------------*- C++ -*-===//

#ifndef TILE_CONVERSION_TILETONVVM_PASSES_H
#define TILE_CONVERSION_TILETONVVM_PASSES_H

#include "tile/Dialect/Tile/Transforms/PhasePass.h"

namespace tile {

#define GEN_PASS_DECL
#include "tile/Conversion/TileToNVVM/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "tile/Conversion/TileToNVVM/Passes.h.inc"

} // namespace tile

#endif // TILE_CONVERSION_TILETONVVM_PASSES_H
