//===- MultiplyReciprocals.cpp - Divides by multiplying -------------------===//

#include "Grid/MultiplyReciprocals.h"

#include "PassSupport.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "tile/Dialect/Tile/Transforms/Hoist.h"
#include "tile/Dialect/Tile/Transforms/ViewSupport.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_MULTIPLYRECIPROCALSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

static bool isWorthIt(Operation *op, LaunchOp launch) {
  Value divisor = op->getOperand(1);
  Type type = divisor.getType();
  auto loop = op->getParentOfType<LoopLikeOpInterface>();
  return (type.isIndex() || type.isInteger(32) || type.isInteger(64)) &&
         !matchPattern(divisor, m_Constant()) && loop &&
         launch->isAncestor(loop) && hoist(divisor, loop, isPure);
}

void tile::multiplyReciprocal(Operation *op,
                              DenseMap<Value, Value> &reciprocals) {
  Value divisor = op->getOperand(1);
  Type type = divisor.getType();
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  unsigned bits = type.isInteger(32) ? 32 : 64;
  Value &known = reciprocals[divisor];
  if (!known) {
    auto narrowed = divisor.getDefiningOp<arith::IndexCastOp>();
    known = createReciprocal(narrowed && narrowed.getIn().getType().isIndex()
                                 ? narrowed.getIn()
                                 : divisor,
                             bits);
  }
  // A divisor of zero counts as one, as it does in the reciprocal.
  if (Fact fact = Facts().get(divisor); fact.min <= 0 && fact.max >= 0)
    divisor = arith::MaxUIOp::create(
        builder, divisor, createInteger(builder, op->getLoc(), type, 1));
  auto castTo = [&](Type to, Value value) -> Value {
    if (value.getType() == to)
      return value;
    return arith::IndexCastOp::create(builder, to, value);
  };
  // The estimate is the quotient, or one less.
  Value dividend = op->getOperand(0);
  Value estimate =
      castTo(type, arith::MulUIExtendedOp::create(
                       builder, castTo(known.getType(), dividend), known)
                       .getHigh());
  Value rest = arith::SubIOp::create(
      builder, dividend, arith::MulIOp::create(builder, estimate, divisor));
  Value isExact =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, rest, divisor);
  Value result = isa<arith::RemUIOp>(op) ? rest : estimate;
  Value corrected =
      isa<arith::RemUIOp>(op)
          ? arith::SubIOp::create(builder, rest, divisor).getResult()
          : arith::AddIOp::create(
                builder, estimate,
                createInteger(builder, op->getLoc(), type, 1));
  op->replaceAllUsesWith(
      arith::SelectOp::create(builder, isExact, result, corrected));
  reciprocals.erase(op->getResult(0));
  op->erase();
}

static LogicalResult multiplyReciprocals(LaunchOp launch) {
  DenseMap<Value, Value> reciprocals;
  for (Operation *op : collect<Operation *>(launch))
    if (isa<arith::DivUIOp, arith::RemUIOp>(op) && isWorthIt(op, launch))
      multiplyReciprocal(op, reciprocals);
  return success();
}

namespace {
struct MultiplyReciprocalsPass
    : tile::impl::MultiplyReciprocalsPassBase<MultiplyReciprocalsPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, multiplyReciprocals);
  }
};
} // namespace
