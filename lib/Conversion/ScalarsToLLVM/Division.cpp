//===- Division.cpp - Quotients, remainders and shifts --------------------===//

#include "Formulas.h"
#include "Polynomial.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::LLVM;

namespace tile::scalars {

/// Makes the divisor 1 where dividing is undefined behaviour. The padding of a
/// layout holds anything, poison included, and is divided with the rest.
static void makeDivisible(Scalar &x, Scalar &y, bool isSigned) {
  APInt constant;
  if (matchPattern(Value(y), m_ConstantInt(&constant)) && !constant.isZero() &&
      !(isSigned && constant.isAllOnes()))
    return;
  // In one bit, 1 is -1.
  assert(y.getWidth() > 1 && "the caller widens i1");
  y = y.apply<FreezeOp>();
  Scalar isUndefined = y.eq(0);
  if (isSigned) {
    x = x.apply<FreezeOp>();
    isUndefined = isUndefined | (y.eq(-1) & x.eq(llvm::minIntN(x.getWidth())));
  }
  y = y.unless(isUndefined, 1);
}

Scalar divide(Scalar x, Scalar y, bool isSigned, Rounding rounding) {
  if (x.getWidth() == 1)
    return x;
  makeDivisible(x, y, isSigned);
  Scalar quotient = isSigned ? x / y : x.apply<UDivOp>(y);
  if (rounding == Rounding::TowardZero)
    return quotient;
  Scalar isOff = (quotient * y).ne(x);
  if (isSigned)
    isOff = isOff & (rounding == Rounding::Down ? (x ^ y) < 0 : (x ^ y) >= 0);
  Scalar step = isOff.resize(x.getWidth());
  return rounding == Rounding::Down ? quotient - step : quotient + step;
}

Scalar remainder(Scalar x, Scalar y, bool isSigned) {
  if (x.getWidth() == 1)
    return x.like(0);
  makeDivisible(x, y, isSigned);
  return isSigned ? x.apply<SRemOp>(y) : x.apply<URemOp>(y);
}

template <typename ShiftOp>
static Scalar shiftZerosIn(Scalar x, Scalar count) {
  if (x.getWidth() < 64) {
    Scalar isTooLong = count.create<ICmpOp>(
        ICmpPredicate::ugt, Value(count), Value(count.like(x.getWidth() - 1)));
    return x.apply<ShiftOp>(count).unless(isTooLong, 0);
  }
  // NVPTX would fold that test into a shift that sees only 32 bits of the
  // count.
  count = count.apply<UMinOp>(64);
  Scalar half = count >> 1;
  return x.apply<ShiftOp>(half).template apply<ShiftOp>(count - half);
}

Scalar shiftLeft(Scalar x, Scalar count) {
  return shiftZerosIn<ShlOp>(x, count);
}

Scalar shiftRight(Scalar x, Scalar count, bool isSigned) {
  if (isSigned)
    return x.apply<AShrOp>(count.apply<UMinOp>(x.getWidth() - 1));
  return shiftZerosIn<LShrOp>(x, count);
}

// NVPTX computes `x - trunc(x / y) * y`, which is inexact. In long division
// every step is exact.
Scalar floatRemainder(Scalar x, Scalar y) {
  Scalar isDefined = (x.abs() < kInfinity) & (y.abs() > 0);
  Scalar dividend = x.like(kNaN).unless(isDefined, x.abs());
  Scalar divisor = y.abs();
  Scalar largest = repeatWhile(
      {divisor}, [&](const Scalars &s) { return s[0] * 2 <= dividend; },
      [](const Scalars &s) -> Scalars { return {s[0] * 2}; })[0];
  Scalar rest = repeatWhile(
      {dividend, largest}, [&](const Scalars &s) { return s[0] >= divisor; },
      [](const Scalars &s) -> Scalars {
        return {s[0].unless(s[0] >= s[1], s[0] - s[1]), s[1] * 0.5};
      })[0];
  return rest.withSignOf(x);
}

Scalar integerPow(Scalar x, Scalar n) {
  Scalar isNegative = n < 0;
  // Only the parity of a negative power matters.
  Scalar power = powBySquaring(x, n.unless(isNegative, n & 1));
  return power.unless(isNegative & x.ne(-1),
                      x.like(0).unless(x.eq(0) | x.eq(1), 1));
}

Scalar reciprocal(Scalar x) {
  return x.isF64() ? x.like(1) / x
                   : x.call("llvm.nvvm.rcp.approx.ftz.f", x.getType());
}

Scalar divideQuickly(Scalar x, Scalar y) {
  if (x.isF64())
    return x / y;
  Scalar inverse = reciprocal(y);
  Scalar quotient = x * inverse;
  return (-quotient).fma(y, x).fma(inverse, quotient);
}

} // namespace tile::scalars
