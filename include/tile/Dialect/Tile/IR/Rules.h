//===- Rules.h - Which rules a launch checks --------------------*- C++ -*-===//
//
// Steps and divisors must be positive, shifts short, and views must fit. An op
// that breaks such a rule fails the launch if the host can tell. Otherwise it
// has a result, which the language defines.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_DIALECT_TILE_IR_RULES_H
#define TILE_DIALECT_TILE_IR_RULES_H

#include "mlir/IR/AffineMap.h"
#include "mlir/IR/Operation.h"

namespace tile {

/// On a `cf.assert` of an `arith.cmpi`: each "{}" of its message stands for the
/// next of the numbers that are compared.
constexpr llvm::StringLiteral kNamesValuesAttr = "names_values";

/// True of the integer divisions and remainders.
bool isDivision(mlir::Operation *op);
bool isShift(mlir::Operation *op);

/// True if the host can compute all of `inputs`, and whether `op` runs.
bool isCheckedAtLaunch(mlir::Operation *op, mlir::ValueRange inputs);

/// The same for the operands of a subview or a cast. The host also knows the
/// sizes of any source whose type has them.
bool isFitCheckedAtLaunch(mlir::Operation *op);

/// The scalar that a division divides by, or a shift shifts by, if a launch
/// checks it. It does not if an `arith.select` may discard the result.
mlir::Value getCheckedRightOperand(mlir::Operation *op);

/// What a map divides by, each once.
llvm::SmallVector<mlir::AffineExpr> getDivisors(mlir::AffineMap map);

} // namespace tile

#endif // TILE_DIALECT_TILE_IR_RULES_H
