//===- EnforceRules.cpp - Checks what no fact proves right ----------------===//

#include "RuleCheck.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/IR/Rules.h"
#include "tile/Dialect/Tile/Transforms/Passes.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_ENFORCERULESPASS
#include "tile/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace tile

using Predicate = RuleCheck::Predicate;

static void enforcePositiveStep(scf::ForOp loop, Facts &facts) {
  Value step = loop.getStep();
  Fact known = facts.get(step);
  if (known.min > 0)
    return;
  RuleCheck check(loop, isCheckedAtLaunch(loop, step));
  auto constant = [&](int64_t value) {
    return check.getConstant(step.getType(), value);
  };
  Value given = check.get(step);
  check.require(given, loop.getUnsignedCmp() ? Predicate::ne : Predicate::sgt,
                constant(0), "a loop's step must be positive, but it is {}");
  if (!check.holds)
    return;
  loop.setUpperBound(check.apply<arith::SelectOp>(
      check.holds, loop.getUpperBound(), loop.getLowerBound()));
  // No positive step is less than its divisor, which thus stays known.
  Value least = constant(std::max<int64_t>(known.divisor, 1));
  loop.setStep(loop.getUnsignedCmp()
                   ? check.apply<arith::MaxUIOp>(step, constant(1))
                   : check.apply<arith::MaxSIOp>(step, least));
}

/// True if the step past the upper bound may wrap, and so miss it.
static bool mayStepOverEnd(scf::ForOp loop, Facts &facts) {
  Fact lower = facts.get(loop.getLowerBound());
  Fact upper = facts.get(loop.getUpperBound());
  Fact step = facts.get(loop.getStep());
  if (loop.getUnsignedCmp())
    return upper.min < 0 || step.min < 0;
  // Short steps from far below would take centuries to get there, and no memory
  // is that large.
  bool isOutOfReach = step.max <= std::numeric_limits<int32_t>::max() &&
                      (lower.max < Fact().max / 2 ||
                       loop.getUpperBound().getDefiningOp<memref::DimOp>());
  return !isOutOfReach && step.max > 0 &&
         upper.max > Fact().max - (step.max - 1);
}

/// Makes the loop count its trips, and compute its index from them.
static void countTrips(scf::ForOp loop) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  Value lower = loop.getLowerBound();
  Value step = loop.getStep();
  auto constant = [&](int64_t value) {
    return createInteger(builder, loop.getLoc(), step.getType(), value);
  };
  Value runs = arith::CmpIOp::create(
      builder, loop.getUnsignedCmp() ? Predicate::ult : Predicate::slt, lower,
      loop.getUpperBound());
  Value length = arith::SubIOp::create(builder, loop.getUpperBound(), lower);
  Value trips = arith::CeilDivUIOp::create(builder, length, step);
  trips = arith::MinUIOp::create(builder, trips, constant(Fact().max));
  Value zero = constant(0);
  loop.setUpperBound(arith::SelectOp::create(builder, runs, trips, zero));
  loop.setLowerBound(zero);
  loop.setStep(constant(1));
  loop.setUnsignedCmp(false);

  builder.setInsertionPointToStart(loop.getBody());
  auto distance = arith::MulIOp::create(builder, loop.getInductionVar(), step);
  loop.getInductionVar().replaceAllUsesExcept(
      arith::AddIOp::create(builder, lower, distance), distance);
}

/// The lowering gives any other division or shift its result.
static void checkRightOperand(Operation *op, Facts &facts) {
  // The host checks its own divisions.
  if (isDivision(op) && !op->getParentOfType<GridOp>())
    return;
  Value right = getCheckedRightOperand(op);
  if (!right)
    return;
  Fact known = facts.get(right);
  Type type = right.getType();
  int64_t bits = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  if (isShift(op) ? known.min >= 0 && known.max < bits
                  : known.min > 0 || known.max < 0)
    return;
  RuleCheck check(op, /*atLaunch=*/true);
  Value given = check.get(right);
  Value limit = check.getConstant(type, isShift(op) ? bits - 1 : 0);
  if (isShift(op))
    check.require(given, Predicate::ule, limit,
                  "cannot shift by {} bits, but only by 0 to {}");
  else
    check.require(given, Predicate::ne, limit,
                  "division by zero: the divisor is {}");
}

/// Replaces the op by arithmetic that makes it true of any value, and from
/// which facts follow.
static void enforceAssumption(AssumeOp assume, Facts &facts) {
  Value value = assume.getValue();
  Type type = value.getType();
  Fact known = facts.get(value);
  int64_t divisor = assume.getDivisor();
  auto [least, most] = assume.getQuotientRange();
  bool mayBeBelow = known.min < least * divisor;
  bool mayBeAbove = llvm::divideFloorSigned(known.max, divisor) > most;
  bool mayBeBetween = !known.isMultipleOf(divisor);

  if (isCheckedAtLaunch(assume, value)) {
    RuleCheck check(assume, /*atLaunch=*/true);
    Value given = check.get(value);
    if (mayBeBelow && assume.getMin())
      check.require(given, Predicate::sge,
                    check.getConstant(type, least * divisor),
                    "an assumption is false: {} is less than {}");
    if (mayBeAbove)
      check.require(given, Predicate::sle,
                    check.getConstant(type, most * divisor),
                    "an assumption is false: {} is more than {}");
    if (mayBeBetween) {
      Value rest =
          check.apply<arith::RemSIOp>(given, check.getConstant(type, divisor));
      check.require(
          given, Predicate::eq, check.apply<arith::SubIOp>(given, rest),
          "an assumption is false: {} is not a multiple of " + Twine(divisor));
    }
  }

  ImplicitLocOpBuilder builder(assume.getLoc(), assume);
  auto constant = [&](int64_t number) {
    return createInteger(builder, assume.getLoc(), type, number);
  };
  if (mayBeBelow)
    value = arith::MaxSIOp::create(builder, value, constant(least * divisor));
  if (mayBeAbove)
    value = arith::MinSIOp::create(builder, value, constant(most * divisor));
  if (mayBeBetween) {
    if (llvm::isPowerOf2_64(divisor))
      value = arith::ShRSIOp::create(builder, value,
                                     constant(llvm::Log2_64(divisor)));
    else
      value = arith::FloorDivSIOp::create(builder, value, constant(divisor));
    value = arith::MulIOp::create(builder, value, constant(divisor));
  }
  assume.replaceAllUsesWith(value);
}

static LogicalResult enforceRulesOf(Operation *op, Facts &facts) {
  // The plan checks the loops, subviews and casts of the host.
  bool isInGrid = op->getParentOfType<GridOp>() != nullptr;
  if (isDivision(op) || isShift(op))
    checkRightOperand(op, facts);
  return llvm::TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](scf::ForOp loop) {
        if (!isInGrid)
          return success();
        enforcePositiveStep(loop, facts);
        if (mayStepOverEnd(loop, facts)) {
          countTrips(loop);
          facts = Facts();
        }
        return success();
      })
      .Case<memref::SubViewOp, memref::CastOp>([&](auto view) {
        return isInGrid ? enforceRules(view, facts) : success();
      })
      .Case([&](AssumeOp assume) {
        enforceAssumption(assume, facts);
        return success();
      })
      .Case([&](ViewOp view) {
        enforceRules(view, facts);
        return success();
      })
      .Case([&](memref::ReinterpretCastOp view) {
        if (!view->hasAttr(kGuardedAttr))
          enforceRules(view);
        return success();
      })
      .Default(success());
}

namespace {
struct EnforceRulesPass : tile::impl::EnforceRulesPassBase<EnforceRulesPass> {
  LogicalResult run(ModuleOp module) override {
    // Each op may rely on the rules of those around it and before it.
    SmallVector<Operation *> ops;
    module.walk<WalkOrder::PreOrder>([&](Operation *op) { ops.push_back(op); });
    Facts facts;
    for (Operation *op : ops)
      if (failed(enforceRulesOf(op, facts)))
        return failure();
    eraseDeadOps(module);
    return success();
  }
};
} // namespace
