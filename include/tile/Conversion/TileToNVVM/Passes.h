//===- Passes.h - The conversion to NVVM ------------------------*- C++ -*-===//

#ifndef TILE_CONVERSION_TILETONVVM_PASSES_H
#define TILE_CONVERSION_TILETONVVM_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace tile {

#define GEN_PASS_DECL
#include "tile/Conversion/TileToNVVM/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "tile/Conversion/TileToNVVM/Passes.h.inc"

} // namespace tile

#endif // TILE_CONVERSION_TILETONVVM_PASSES_H
