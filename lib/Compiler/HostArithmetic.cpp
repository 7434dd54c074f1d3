//===- HostArithmetic.cpp - Scalar `arith` ops in a launch plan -----------===//

#include "tile/Compiler/HostArithmetic.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "tile/Compiler/Frontend.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::arith;
using namespace tile;
using plan::Operator;
using plan::Slot;

/// The operator of an op that is exactly one.
static std::optional<Operator> getOperator(Operation *op) {
  auto is = [](Operator result) { return [result](auto) { return result; }; };
  if (auto narrowing = dyn_cast<TruncFOp>(op))
    if (narrowing.getRoundingmode().value_or(RoundingMode::to_nearest_even) !=
        RoundingMode::to_nearest_even)
      return std::nullopt;
  return llvm::TypeSwitch<Operation *, std::optional<Operator>>(op)
      .Case<AddIOp, AddFOp>(is(Operator::Add))
      .Case<SubIOp, SubFOp>(is(Operator::Sub))
      .Case<MulIOp, MulFOp>(is(Operator::Mul))
      .Case<DivSIOp, DivFOp>(is(Operator::Div))
      .Case<DivUIOp>(is(Operator::DivU))
      .Case<RemSIOp, RemFOp>(is(Operator::Rem))
      .Case<RemUIOp>(is(Operator::RemU))
      .Case<CeilDivSIOp>(is(Operator::CeilDiv))
      .Case<CeilDivUIOp>(is(Operator::CeilDivU))
      .Case<FloorDivSIOp>(is(Operator::FloorDiv))
      .Case<MinSIOp, MinimumFOp>(is(Operator::Min))
      .Case<MinUIOp>(is(Operator::MinU))
      .Case<MaxSIOp, MaximumFOp>(is(Operator::Max))
      .Case<MaxUIOp>(is(Operator::MaxU))
      .Case<MinNumFOp>(is(Operator::MinNum))
      .Case<MaxNumFOp>(is(Operator::MaxNum))
      .Case<AndIOp>(is(Operator::And))
      .Case<OrIOp>(is(Operator::Or))
      .Case<XOrIOp>(is(Operator::Xor))
      .Case<ShLIOp>(is(Operator::Shl))
      .Case<ShRSIOp>(is(Operator::Shr))
      .Case<ShRUIOp>(is(Operator::ShrU))
      .Case<NegFOp>(is(Operator::Neg))
      .Case<ExtSIOp, TruncIOp, IndexCastOp, ExtFOp, TruncFOp, SIToFPOp,
            FPToSIOp>(is(Operator::Convert))
      .Case<ExtUIOp, IndexCastUIOp, UIToFPOp, FPToUIOp>(is(Operator::ConvertU))
      .Case<BitcastOp>(is(Operator::Bitcast))
      .Default(std::nullopt);
}

static Slot compare(StepBuilder &builder, CmpIPredicate predicate,
                    ElementType type, Slot a, Slot b) {
  switch (predicate) {
  case CmpIPredicate::eq:
    return builder.equal(a, b);
  case CmpIPredicate::slt:
    return builder.less(a, b);
  case CmpIPredicate::sgt:
    return builder.less(b, a);
  case CmpIPredicate::ult:
    return builder.compute(Operator::LessU, {a, b}, type);
  case CmpIPredicate::ugt:
    return builder.compute(Operator::LessU, {b, a}, type);
  default:
    return builder.negate(
        compare(builder, invertPredicate(predicate), type, a, b));
  }
}

/// Any two floats are in one of four relations, and a predicate holds for a set
/// of them, which MLIR's own folder reveals on a sample of each.
static Slot compare(StepBuilder &builder, CmpFPredicate predicate,
                    ElementType type, Slot a, Slot b) {
  Slot holds = builder.getConstant(0);
  auto include = [&](double sample, Operator op, ArrayRef<Slot> operands) {
    if (applyCmpPredicate(predicate, APFloat(sample), APFloat(0.0)))
      holds = builder.either(holds, builder.compute(op, operands, type));
  };
  include(-1, Operator::Less, {a, b});
  include(0, Operator::Equal, {a, b});
  include(1, Operator::Less, {b, a});
  include(std::numeric_limits<double>::quiet_NaN(), Operator::Unordered,
          {a, b});
  return holds;
}

static uint64_t getBits(Attribute value) {
  if (auto real = dyn_cast<FloatAttr>(value))
    return real.getValue().bitcastToAPInt().getZExtValue();
  return cast<IntegerAttr>(value).getValue().getZExtValue();
}

FailureOr<SmallVector<Slot>> tile::buildArithmetic(StepBuilder &builder,
                                                   Operation *op,
                                                   ArrayRef<Slot> operands) {
  using Slots = SmallVector<Slot>;
  if (op->getNumResults() == 0 ||
      !llvm::all_of(op->getOperandTypes(), getRuntimeType) ||
      !llvm::all_of(op->getResultTypes(), getRuntimeType))
    return failure();
  ElementType to = *getRuntimeType(op->getResult(0).getType());
  if (auto constant = dyn_cast<ConstantOp>(op))
    return Slots{
        builder.getConstant(plan::toSlot(to, getBits(constant.getValue())))};
  if (operands.empty())
    return failure();

  ElementType type = *getRuntimeType(op->getOperand(0).getType());
  auto apply = [&](Operator kind) {
    return builder.compute(kind, operands, type, to);
  };
  if (std::optional<Operator> kind = getOperator(op))
    return Slots{apply(*kind)};
  return llvm::TypeSwitch<Operation *, FailureOr<Slots>>(op)
      .Case<CmpIOp, CmpFOp>([&](auto comparison) {
        return Slots{compare(builder, comparison.getPredicate(), type,
                             operands[0], operands[1])};
      })
      .Case([&](MulSIExtendedOp) {
        return Slots{apply(Operator::Mul), apply(Operator::MulHigh)};
      })
      .Case([&](MulUIExtendedOp) {
        return Slots{apply(Operator::Mul), apply(Operator::MulHighU)};
      })
      .Case([&](AddUIExtendedOp) {
        Slot sum = apply(Operator::Add);
        return Slots{
            sum, builder.compute(Operator::LessU, {sum, operands[0]}, type)};
      })
      .Case([&](math::AbsIOp) {
        return Slots{builder.compute(
            Operator::Max, {operands[0], apply(Operator::Neg)}, type)};
      })
      .Default(failure());
}
