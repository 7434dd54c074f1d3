//===- Passes.h - The import of linalg --------------------------*- C++ -*-===//

#ifndef TILE_IMPORT_LINALG_PASSES_H
#define TILE_IMPORT_LINALG_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace tile {

#define GEN_PASS_DECL
#include "tile/Import/Linalg/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "tile/Import/Linalg/Passes.h.inc"

} // namespace tile

#endif // TILE_IMPORT_LINALG_PASSES_H
