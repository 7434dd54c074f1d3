//===- Passes.h - The import of linalg --------------------------*- C++ -*-===//

#ifndef TILE_CONVERSION_LINALGTOTILE_PASSES_H
#define TILE_CONVERSION_LINALGTOTILE_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace tile {

#define GEN_PASS_DECL
#include "tile/Conversion/LinalgToTile/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "tile/Conversion/LinalgToTile/Passes.h.inc"

} // namespace tile

#endif // TILE_CONVERSION_LINALGTOTILE_PASSES_H
