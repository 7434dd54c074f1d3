//===- PlanEmitter.h - Turns host functions into launch plans ---*- C++ -*-===//

#ifndef TILE_LIB_COMPILER_PLANEMITTER_H
#define TILE_LIB_COMPILER_PLANEMITTER_H

#include "mlir/IR/BuiltinOps.h"
#include "tile/Runtime/Plan.h"

namespace tile {

/// Gives `entry` the variants that a lowered module has for it.
mlir::LogicalResult emitVariants(mlir::ModuleOp module, plan::Entry &entry);

} // namespace tile

#endif // TILE_LIB_COMPILER_PLANEMITTER_H
