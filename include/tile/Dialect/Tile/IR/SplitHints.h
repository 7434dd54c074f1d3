//===- SplitHints.h - What a loop says about being split --------*- C++ -*-===//

#ifndef TILE_DIALECT_TILE_IR_SPLITHINTS_H
#define TILE_DIALECT_TILE_IR_SPLITHINTS_H

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace tile {

/// The `tile.split` that allows regrouping, and leaves the choice open.
constexpr int64_t kOpenSplit = 0;

/// On an `scf.for` whose split is open: an `array<i64>` of the members of
/// `SharingCosts`, and then how many blocks count as resident on each
/// multiprocessor. The times are those of a block among that many.
constexpr llvm::StringLiteral kSplitCostsAttr = "tile.split_costs";
constexpr int64_t kNumSplitCosts = 8;

/// On a `memref.alloc`: it holds the states of the segments of shared loops.
constexpr llvm::StringLiteral kPartialStatesAttr = "tile.partial_states";
/// On the `arith.maxsi` and `arith.minsi` that bound a part of a loop: their
/// second operand is the bound of the whole loop.
constexpr llvm::StringLiteral kPartBoundAttr = "tile.part_bound";

/// What a loop's bound was before the loop was split.
inline mlir::Value getWholeBound(mlir::Value bound) {
  mlir::Operation *op = bound.getDefiningOp();
  return op && op->hasAttr(kPartBoundAttr) ? op->getOperand(1) : bound;
}

} // namespace tile

#endif // TILE_DIALECT_TILE_IR_SPLITHINTS_H
