//===- RuleCheck.h - Tests a rule, on the host or the device ----*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILE_TRANSFORMS_RULECHECK_H
#define TILE_LIB_DIALECT_TILE_TRANSFORMS_RULECHECK_H

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"
#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/Tile/IR/TileOps.h"

namespace tile {

/// Builds the conditions that an op must meet. At launch they are assertions
/// before its grid. Otherwise they stand before the op, which must heed them.
class RuleCheck {
public:
  using Predicate = mlir::arith::CmpIPredicate;

  RuleCheck(mlir::Operation *op, bool atLaunch);

  /// The op's `value`, or a constant index, where the conditions are.
  mlir::Value get(mlir::OpFoldResult value);
  mlir::Value getConstant(mlir::Type type, int64_t value);
  mlir::Value getIndex(int64_t value) {
    return getConstant(builder.getIndexType(), value);
  }
  mlir::Value getSize(mlir::Value memref, int64_t axis);

  template <typename OpT, typename... Args>
  mlir::Value apply(Args... operands) {
    return builder.createOrFold<OpT>(operands...);
  }

  /// At launch, limits the later conditions to where this one holds.
  void onlyIf(mlir::Value condition);
  /// The "{}" of `message` stand for `left` and `right`.
  void require(mlir::Value left, Predicate predicate, mlir::Value right,
               const llvm::Twine &message);

  /// Whether the conditions hold; null at launch, and if there are none.
  mlir::Value holds;
  mlir::ImplicitLocOpBuilder builder;

private:
  void followControl(mlir::Operation *op);

  bool atLaunch;
  /// Null unless the conditions stand outside the op's grid.
  GridOp grid;
  mlir::IRMapping onHost;
};

// FitViews.cpp. Each checks the op at launch or, where that cannot be done,
// makes it hold nothing if it breaks a rule.

void enforceRules(ViewOp view, Facts &facts);
mlir::LogicalResult enforceRules(mlir::memref::SubViewOp view, Facts &facts);
mlir::LogicalResult enforceRules(mlir::memref::CastOp view, Facts &facts);
void enforceRules(mlir::memref::ReinterpretCastOp view);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILE_TRANSFORMS_RULECHECK_H
