//===- Phases.h - How far the pipeline has taken a module -------*- C++ -*-===//
//
// A pass relies on what earlier ones did, and much of that leaves no trace:
// nothing tells a kernel that needs no barrier from one that lacks them. So a
// module records its phase, which is named after the last pass that ran.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_DIALECT_TILE_IR_PHASES_H
#define TILE_DIALECT_TILE_IR_PHASES_H

#include "mlir/IR/BuiltinOps.h"

namespace tile {

/// On a module: the flag of the last pass that ran on it.
constexpr llvm::StringLiteral kPhaseAttr = "tile.phase";

/// Refuses a module that is not ready for the pass with this flag, or past it.
mlir::LogicalResult checkPhaseFor(mlir::ModuleOp module, llvm::StringRef pass);

/// Checks that a module holds the decisions that its phase promises.
mlir::LogicalResult verifyPhase(mlir::ModuleOp module);

} // namespace tile

#endif // TILE_DIALECT_TILE_IR_PHASES_H
