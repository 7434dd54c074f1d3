//===- Trigonometry.cpp - Circular functions ------------------------------===//

#include "Formulas.h"
#include "Polynomial.h"

#include <cmath>
#include <numbers>

using namespace mlir;
using namespace mlir::LLVM;
using std::numbers::pi;

namespace tile::scalars {

using Real = Polynomial::Real;

/// Enough of 2/pi to reduce the largest f64.
constexpr unsigned kFractionWords = 20;
constexpr unsigned kFractionBits = 64 * kFractionWords;

/// pi/2 in fixed point, by Machin's formula.
static const APInt &getHalfPi() {
  auto arccot = [](uint64_t n) {
    APInt power = APInt::getOneBitSet(2 * kFractionBits + 64, kFractionBits);
    power = power.udiv(n);
    APInt sum = power;
    for (uint64_t k = 3; !power.isZero(); k += 2) {
      power = power.udiv(n * n);
      sum = k % 4 == 1 ? sum + power.udiv(k) : sum - power.udiv(k);
    }
    return sum;
  };
  static const APInt halfPi = arccot(5) * 8 - arccot(239) * 2;
  return halfPi;
}

/// pi/2 as the sum of three values of `x`'s type.
static std::array<double, 3> splitHalfPi(Scalar x) {
  constexpr int kKept = 256;
  APInt rest = getHalfPi().lshr(kFractionBits - kKept);
  std::array<double, 3> parts{};
  for (double &part : parts) {
    APFloat rounded(APFloat::IEEEdouble());
    rounded.convertFromAPInt(rest, true, APFloat::rmNearestTiesToEven);
    part = std::ldexp(rounded.convertToDouble(), -kKept);
    if (!x.isF64())
      part = static_cast<float>(part);
    rest -= llvm::APIntOps::RoundDoubleToAPInt(std::ldexp(part, kKept),
                                               rest.getBitWidth());
  }
  return parts;
}

/// As `reduce`, for a large, positive, finite `x`. It multiplies the
/// significand by only those 192 bits of 2/pi that matter modulo 4.
static Scalars reduceLarge(Scalar x) {
  static const APInt twoOverPi =
      APInt::getOneBitSet(getHalfPi().getBitWidth(), 2 * kFractionBits)
          .udiv(getHalfPi());
  ImplicitLocOpBuilder &b = x.getBuilder();
  Scalar bits = x.cast<FPExtOp>(b.getF64Type()).bits();
  Scalar significand = (bits & ((1LL << 52) - 1)) | (1LL << 52);
  // Counted from a word of zeros before the binary point.
  Scalar firstBit = (bits >> 52) - (1023 + 52 + 2 - 64);
  Scalar firstWord = firstBit >> 6;
  Scalar shift = firstBit & 63;

  Scalars words;
  for (unsigned i = 0; i < 4; ++i) {
    auto getWord = [&](unsigned first) {
      return twoOverPi.extractBitsAsZExtValue(64,
                                              kFractionBits - 64 * (first + i));
    };
    Scalar word = bits.like(getWord(0));
    for (unsigned first = 1; first <= (x.isF64() ? 16 : 2); ++first)
      word = word.unless(firstWord.eq(first), getWord(first));
    words.push_back(word);
  }
  auto multiply = [&](int i) {
    Scalar window = words[i].apply<FshlOp>(words[i + 1], shift);
    return window.resize(128) * significand.resize(128);
  };
  // Two bits of quadrant, then the fraction.
  Scalar product = (multiply(0) << 64) + multiply(1) + (multiply(2) >> 64);
  Scalar fraction = product << 2;
  Scalar quadrant = (product >> 126) + (fraction >> 127);

  Scalar isNegative = fraction < 0;
  fraction = fraction.unless(isNegative, -fraction);
  auto toReal = [&](Scalar word) {
    return word.resize(64).cast<UIToFPOp>(b.getF64Type());
  };
  Scalar angle = toReal(fraction).fma(0x1p-64, toReal(fraction >> 64)) *
                 (pi / 2 * 0x1p-64);
  return {angle.unless(isNegative, -angle).cast<FPTruncOp>(x.getType()),
          quadrant.resize(32)};
}

/// Writes |x| as an angle within pi/4 of zero, plus a number of quadrants.
static Scalars reduce(Scalar x) {
  x = x.abs();
  Scalar turns = (x * (2 / pi)).rint();
  Scalar angle = x;
  for (double part : splitHalfPi(x))
    angle = turns.fma(-part, angle);
  Scalar quadrant = convertFloatToInteger(turns, /*isSigned=*/true,
                                          x.getBuilder().getI32Type());
  Scalar isLarge = (x > (x.isF64() ? 0x1p30 : 0x1p15)) & (x < kInfinity);
  return replaceIf(isLarge, {angle, quadrant}, [&] { return reduceLarge(x); });
}

/// The sum of `(-square)^k / (2k + first)!`.
static Real alternatingSeries(Real square, int first) {
  Real sum = 0;
  Real term = 1 / std::tgamma(Real(first + 1));
  for (int n = first; n < 30; n += 2) {
    sum += term;
    term *= -square / ((n + 1) * (n + 2));
  }
  return sum;
}

/// The sine of `angle` plus `quadrant` right angles.
static Scalar sinInQuadrant(Scalar angle, Scalar quadrant) {
  static const Polynomial sinTail(
      [](Real square) { return -alternatingSeries(square, 3); }, 0, 0.64L, 0.5);
  static const Polynomial cosTail(
      [](Real square) { return -alternatingSeries(square, 2); }, 0, 0.64L, 0.5);
  Scalar square = angle * angle;
  Scalar result =
      (angle * square)
          .fma(sinTail(square), angle)
          .unless((quadrant & 1).ne(0), square.fma(cosTail(square), 1));
  return result.unless((quadrant & 2).ne(0), -result);
}

static Scalar timesSignOf(Scalar result, Scalar x) {
  return result.unless(x.bits() < 0, -result);
}

Scalar sin(Scalar x, bool fast) {
  if (fast && !x.isF64())
    return x.call("llvm.nvvm.sin.approx.ftz.f", x.getType());
  Scalars reduced = reduce(x);
  return timesSignOf(sinInQuadrant(reduced[0], reduced[1]), x);
}

Scalar cos(Scalar x, bool fast) {
  if (fast && !x.isF64())
    return x.call("llvm.nvvm.cos.approx.ftz.f", x.getType());
  Scalars reduced = reduce(x);
  return sinInQuadrant(reduced[0], reduced[1] + 1);
}

Scalars sincos(Scalar x, bool fast) {
  if (fast && !x.isF64())
    return {sin(x, fast), cos(x, fast)};
  Scalars reduced = reduce(x);
  return {timesSignOf(sinInQuadrant(reduced[0], reduced[1]), x),
          sinInQuadrant(reduced[0], reduced[1] + 1)};
}

Scalar tan(Scalar x) {
  Scalars both = sincos(x, /*fast=*/false);
  return divideQuickly(both[0], both[1]).unless(x.eq(0), x);
}

/// Up to 1/2 the arcsine of `x`, and beyond that half the arccosine of `|x|`.
static Scalar asinOfReduced(Scalar x) {
  static const Polynomial tail(
      [](Real square) {
        Real sum = 0;
        for (int k = 81; k >= 3; k -= 2)
          sum = (1 + sum * square) * (k - 2) * (k - 2) / (k * (k - 1));
        return sum;
      },
      0, 0.25L, 2);
  Scalar isFar = x.abs() > 0.5;
  Scalar square = (x * x).unless(isFar, x.abs().fma(-0.5, 0.5));
  Scalar root = x.unless(isFar, sqrtQuickly(square));
  return (square * tail(square)).fma(root, root);
}

Scalar asin(Scalar x) {
  Scalar angle = asinOfReduced(x);
  return angle.unless(x.abs() > 0.5, angle.fma(-2, pi / 2)).withSignOf(x);
}

Scalar acos(Scalar x) {
  Scalar angle = asinOfReduced(x);
  return (x.like(pi / 2) - angle)
      .unless(x > 0.5, angle * 2)
      .unless(x < -0.5, angle.fma(-2, pi));
}

/// The arctangent of a `ratio` from 0 to 1, or of its inverse if it `isSteep`.
static Scalar atanOfRatio(Scalar ratio, Scalar isSteep) {
  static const Polynomial tail(
      [](Real square) {
        // Euler's series for atan(r) / r, less its first term.
        Real ratio = square / (1 + square);
        Real sum = 0;
        for (int k = 80; k >= 2; --k)
          sum = (1 + sum) * ratio * (2 * k) / (2 * k + 1);
        return ((1 + sum) * 2 / 3 / (1 + square) - 1) / (1 + square);
      },
      0, 1, 1, 0.5);
  Scalar square = ratio * ratio;
  Scalar angle = (ratio * square).fma(tail(square), ratio);
  return angle.unless(isSteep, ratio.like(pi / 2) - angle);
}

Scalar atan(Scalar x) {
  Scalar a = x.abs();
  return atanOfRatio(a.unless(a > 1, reciprocal(a)), a > 1).withSignOf(x);
}

Scalar atan2(Scalar y, Scalar x) {
  Scalar isSteep = y.abs() > x.abs();
  Scalar shorter = y.abs().unless(isSteep, x.abs());
  Scalar longer = x.abs().unless(isSteep, y.abs());
  Scalar scale = x.like(1)
                     .unless(longer < 0x1p-64, 0x1p64)
                     .unless(longer > 0x1p64, 0x1p-8);
  Scalar ratio = divideQuickly(shorter * scale, longer * scale)
                     .unless(longer.eq(kInfinity) & (shorter < longer), 0)
                     .unless(shorter.eq(longer), 1)
                     .unless(longer.eq(0) & shorter.eq(0), 0);
  Scalar angle = atanOfRatio(ratio, isSteep);
  return angle.unless(x.bits() < 0, x.like(pi) - angle).withSignOf(y);
}

} // namespace tile::scalars
