//===- MultiplyReciprocals.h - Divides by multiplying -----------*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_GRID_MULTIPLYRECIPROCALS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_GRID_MULTIPLYRECIPROCALS_H

#include "mlir/IR/Operation.h"

namespace tile {

/// Replaces an `arith.divui` or `arith.remui` by a product with a reciprocal
/// that is computed where the divisor is. `reciprocals` has those made so far.
void multiplyReciprocal(mlir::Operation *op,
                        llvm::DenseMap<mlir::Value, mlir::Value> &reciprocals);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_GRID_MULTIPLYRECIPROCALS_H
