//===- Scalar.cpp - Formulas that emit LLVM ops ---------------------------===//

#include "Scalar.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::LLVM;

namespace tile::scalars {

Scalar Scalar::like(Operand operand) const {
  if (operand.value)
    return {*builder, operand.value};
  if (isFloat())
    return create<ConstantOp>(getType(),
                              FloatAttr::get(getType(), operand.real));
  APInt number = APInt(64, operand.integer).sextOrTrunc(getWidth());
  return create<ConstantOp>(getType(), IntegerAttr::get(getType(), number));
}

Scalar Scalar::call(StringRef intrinsic, Type result, ValueRange others) const {
  SmallVector<Value> arguments = {value};
  llvm::append_range(arguments, others);
  return create<CallIntrinsicOp>(result, builder->getStringAttr(intrinsic),
                                 arguments);
}

Scalar Scalar::operator+(Operand other) const {
  return isFloat() ? apply<FAddOp>(other) : apply<AddOp>(other);
}
Scalar Scalar::operator-(Operand other) const {
  return isFloat() ? apply<FSubOp>(other) : apply<SubOp>(other);
}
Scalar Scalar::operator*(Operand other) const {
  return isFloat() ? apply<FMulOp>(other) : apply<MulOp>(other);
}
Scalar Scalar::operator/(Operand other) const {
  return isFloat() ? apply<FDivOp>(other) : apply<SDivOp>(other);
}
Scalar Scalar::operator-() const {
  return isFloat() ? apply<FNegOp>() : like(0) - *this;
}
Scalar Scalar::operator&(Operand other) const { return apply<AndOp>(other); }
Scalar Scalar::operator|(Operand other) const { return apply<OrOp>(other); }
Scalar Scalar::operator^(Operand other) const { return apply<XOrOp>(other); }
Scalar Scalar::operator<<(Operand other) const { return apply<ShlOp>(other); }
Scalar Scalar::operator>>(Operand other) const { return apply<LShrOp>(other); }

Scalar Scalar::compare(FCmpPredicate ifFloat, ICmpPredicate ifInteger,
                       Operand other) const {
  Value right = like(other);
  return isFloat() ? create<FCmpOp>(ifFloat, value, right)
                   : create<ICmpOp>(ifInteger, value, right);
}
Scalar Scalar::operator<(Operand other) const {
  return compare(FCmpPredicate::olt, ICmpPredicate::slt, other);
}
Scalar Scalar::operator<=(Operand other) const {
  return compare(FCmpPredicate::ole, ICmpPredicate::sle, other);
}
Scalar Scalar::operator>(Operand other) const {
  return compare(FCmpPredicate::ogt, ICmpPredicate::sgt, other);
}
Scalar Scalar::operator>=(Operand other) const {
  return compare(FCmpPredicate::oge, ICmpPredicate::sge, other);
}
Scalar Scalar::eq(Operand other) const {
  return compare(FCmpPredicate::oeq, ICmpPredicate::eq, other);
}
Scalar Scalar::ne(Operand other) const {
  return compare(FCmpPredicate::une, ICmpPredicate::ne, other);
}

Scalar Scalar::unless(Scalar condition, Operand replacement) const {
  return create<SelectOp>(condition.value, like(replacement).value, value);
}

Scalar Scalar::bits() const {
  return cast<BitcastOp>(builder->getIntegerType(getWidth()));
}

Scalar Scalar::resize(unsigned width, bool isSigned) const {
  Type type = builder->getIntegerType(width);
  if (width < getWidth())
    return cast<TruncOp>(type);
  return isSigned ? cast<SExtOp>(type) : cast<ZExtOp>(type);
}

static SmallVector<Value> unwrap(const Scalars &scalars) {
  return llvm::to_vector_of<Value>(scalars);
}

static Scalars wrap(ImplicitLocOpBuilder &builder, ValueRange values) {
  Scalars scalars;
  for (Value value : values)
    scalars.emplace_back(builder, value);
  return scalars;
}

// A region is built with the builder of its op, which the scalars also use.
Scalars repeatWhile(const Scalars &state,
                    function_ref<Scalar(const Scalars &)> condition,
                    function_ref<Scalars(const Scalars &)> step) {
  ImplicitLocOpBuilder &b = state.front().getBuilder();
  SmallVector<Value> initial = unwrap(state);
  auto loop = scf::WhileOp::create(
      b, ValueRange(initial).getTypes(), initial,
      [&](OpBuilder &, Location, ValueRange values) {
        scf::ConditionOp::create(b, condition(wrap(b, values)), values);
      },
      [&](OpBuilder &, Location, ValueRange values) {
        scf::YieldOp::create(b, unwrap(step(wrap(b, values))));
      });
  return wrap(b, loop.getResults());
}

Scalars replaceIf(Scalar condition, const Scalars &usual,
                  function_ref<Scalars()> rare) {
  ImplicitLocOpBuilder &b = condition.getBuilder();
  auto branch = scf::IfOp::create(
      b, condition,
      [&](OpBuilder &, Location) { scf::YieldOp::create(b, unwrap(rare())); },
      [&](OpBuilder &, Location) { scf::YieldOp::create(b, unwrap(usual)); });
  return wrap(b, branch.getResults());
}

} // namespace tile::scalars
