//===- RuleCheck.cpp - Tests a rule, on the host or the device ------------===//

#include "RuleCheck.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "tile/Dialect/Tile/IR/Rules.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"
#include "tile/Dialect/Tile/Transforms/ViewSupport.h"

using namespace mlir;
using namespace tile;

RuleCheck::RuleCheck(Operation *op, bool atLaunch)
    : builder(op->getLoc(), op), atLaunch(atLaunch),
      grid(atLaunch ? op->getParentOfType<GridOp>() : nullptr) {
  if (!grid)
    return;
  builder.setInsertionPoint(grid);
  followControl(op);
}

/// Limits the conditions to the launches in which `op` runs.
void RuleCheck::followControl(Operation *op) {
  Operation *parent = op->getParentOp();
  if (parent == grid) {
    for (OpFoldResult bound : grid.getBounds())
      onlyIf(apply<arith::CmpIOp>(Predicate::sgt, get(bound), getIndex(0)));
    return;
  }
  followControl(parent);
  if (auto loop = dyn_cast<scf::ForOp>(parent)) {
    Value lower = get(loop.getLowerBound());
    return onlyIf(apply<arith::CmpIOp>(loop.getUnsignedCmp() ? Predicate::ult
                                                             : Predicate::slt,
                                       lower, get(loop.getUpperBound())));
  }
  auto branch = cast<scf::IfOp>(parent);
  Value condition = get(branch.getCondition());
  onlyIf(apply<arith::CmpIOp>(
      op->getBlock() == branch.thenBlock() ? Predicate::ne : Predicate::eq,
      condition, getConstant(condition.getType(), 0)));
}

Value RuleCheck::get(OpFoldResult value) {
  if (auto constant = dyn_cast<Attribute>(value))
    return getIndex(cast<IntegerAttr>(constant).getInt());
  auto original = cast<Value>(value);
  if (!grid || isKnownToHost(original, grid) || onHost.contains(original))
    return onHost.lookupOrDefault(original);
  Operation *op = original.getDefiningOp();
  auto operands = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return get(operand); });
  // In a grid a divisor of zero counts as one, and fails no launch by itself.
  if (isDivision(op))
    operands[1] =
        apply<arith::MaxUIOp>(operands[1], getConstant(original.getType(), 1));
  builder.clone(*op, onHost)->setOperands(operands);
  return onHost.lookup(original);
}

Value RuleCheck::getConstant(Type type, int64_t value) {
  return createInteger(builder, builder.getLoc(), type, value);
}

Value RuleCheck::getSize(Value memref, int64_t axis) {
  auto type = cast<MemRefType>(memref.getType());
  if (!type.isDynamicDim(axis))
    return getIndex(type.getDimSize(axis));
  return memref::DimOp::create(builder, memref, axis);
}

void RuleCheck::onlyIf(Value condition) {
  if (atLaunch && !matchPattern(condition, m_One()))
    builder.setInsertionPointToStart(
        scf::IfOp::create(builder, condition, /*withElseRegion=*/false)
            .thenBlock());
}

void RuleCheck::require(Value left, Predicate predicate, Value right,
                        const Twine &message) {
  if (APInt a, b; matchPattern(left, m_ConstantInt(&a)) &&
                  matchPattern(right, m_ConstantInt(&b)) &&
                  arith::applyCmpPredicate(predicate, a, b))
    return;
  Value test = arith::CmpIOp::create(builder, predicate, left, right);
  if (atLaunch)
    cf::AssertOp::create(builder, test, message.str())
        ->setDiscardableAttr(kNamesValuesAttr, builder.getUnitAttr());
  else
    holds = holds ? apply<arith::AndIOp>(holds, test) : test;
}
