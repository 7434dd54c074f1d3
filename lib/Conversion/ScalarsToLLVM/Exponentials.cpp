//===- Exponentials.cpp - Powers, logarithms and their kin ----------------===//

#include "Formulas.h"
#include "Polynomial.h"
#include "mlir/IR/Matchers.h"

#include <cmath>
#include <numbers>

using namespace mlir;
using namespace mlir::LLVM;
using std::numbers::ln2;
using std::numbers::log10e;
using std::numbers::log2e;
using std::numbers::sqrt2;

namespace tile::scalars {

using Real = Polynomial::Real;

/// What ln(2) exceeds the nearest f64 by.
constexpr double kLn2Low = 2.3190468138462996e-17;

namespace {
/// A number to twice the precision of its type.
struct Sum {
  Scalar high, low;
};

/// `2^exponent * (1 + fraction)`, where the last factor is within sqrt(2) of 1.
struct Decomposed {
  Scalar exponent, fraction;
};
} // namespace

static Sum addExactly(Scalar larger, Scalar smaller) {
  Scalar high = larger + smaller;
  return {high, (larger - high) + smaller};
}

static Sum multiplyExactly(Scalar x, Scalar::Operand y) {
  Scalar high = x * y;
  return {high, x.fma(y, -high)};
}

/// `e^x - 1`, for |x| <= ln(2) / 2.
static Scalar expm1NearZero(Scalar x) {
  static const Polynomial tail(
      [](Real r) {
        // The closed form cancels near zero.
        Real sum = 0;
        for (int k = 24; k >= 2; --k)
          sum = (1 + sum * r) / k;
        return sum;
      },
      -0.35L, 0.35L, 1);
  return (x * x).fma(tail(x), x);
}

/// `2^n * e^r` in f64, for a whole `n` within twice the range of exponents.
static Scalar scaleExp(Scalar n, Scalar r) {
  Scalar whole =
      n.unless(n.isNaN(), 0).cast<FPToSIOp>(n.getBuilder().getI32Type());
  auto twoTo = [&](Scalar power) {
    return ((power + 1023).resize(64) << 52).asFloat(n.getType());
  };
  Scalar half = whole.apply<AShrOp>(1);
  return (expm1NearZero(r) + 1) * twoTo(half) * twoTo(whole - half);
}

static Scalar expOfSum(Scalar high, Scalar low) {
  Scalar x = high.atLeast(-800).atMost(800);
  Scalar n = (x * log2e).rint();
  return scaleExp(n, n.fma(-ln2, x) + n.fma(-kLn2Low, low));
}

Scalar exp2(Scalar x, bool fast) {
  if (!x.isF64())
    return x.call(fast ? "llvm.nvvm.ex2.approx.ftz" : "llvm.nvvm.ex2.approx",
                  x.getType());
  x = x.atLeast(-1100).atMost(1100);
  Scalar n = x.rint();
  return scaleExp(n, (x - n) * ln2);
}

Scalar exp(Scalar x, bool fast) {
  if (x.isF64())
    return expOfSum(x, x.like(0));
  if (fast)
    return exp2(x * log2e, fast);
  // The power of two, clamped to +-126, lands biased in the low bits of a sum.
  // The rest is then small, unless the result is zero or infinite anyway.
  constexpr double rounder = 0x1.8p23;
  Scalar biased = x.fma(log2e / 252, 0.5)
                      .call("llvm.nvvm.saturate.f", x.getType())
                      .fma(252, rounder + 1);
  auto [high, low] = splitConstant(x, log2e, 0);
  Scalar rest = x.fma(low, x.fma(high, x.like(rounder + 127) - biased));
  return exp2(rest, /*fast=*/true) * (biased.bits() << 23).asFloat(x.getType());
}

Scalar expm1(Scalar x) {
  // e^x - 1 = h * (h + 2), where h = e^(x / 2) - 1.
  Scalar half = expm1NearZero(x * 0.5);
  Scalar small = half.fma(half, half * 2);
  return (exp(x) - 1).unless(x.abs() < 0.7, small).unless(x.abs() < 0x1p-60, x);
}

static Decomposed decompose(Scalar x) {
  int fractionBits = x.isF64() ? 52 : 23;
  Scalar isTiny = x < 0x1p-100;
  Scalar bits = x.unless(isTiny, x * 0x1p64).bits();
  Scalar exponent =
      (bits - x.like(sqrt2 / 2).bits()).apply<AShrOp>(fractionBits);
  Scalar fraction =
      (bits - (exponent << fractionBits)).asFloat(x.getType()) - 1;
  exponent = exponent.unless(isTiny, exponent - 64).resize(32);
  return {exponent.cast<SIToFPOp>(x.getType()), fraction};
}

/// `result`, unless the logarithm of `x` is not finite.
static Scalar withLogEdges(Scalar result, Scalar x) {
  return x.unless(x < kInfinity, result)
      .unless(x < 0, kNaN)
      .unless(x.eq(0), -kInfinity);
}

/// The logarithm to the base in which that of e is `scale`.
static Scalar scaledLog(Scalar x, Real scale, bool fast) {
  Real ofTwo = scale * std::numbers::ln2_v<Real>;
  if (fast && !x.isF64())
    return x.call("llvm.nvvm.lg2.approx.ftz.f", x.getType()) * ofTwo;
  static const Polynomial tail(
      [](Real f) {
        Real sum = 0;
        for (int k = 60; k >= 2; --k)
          sum = -(Real(1) / k + sum * f);
        return sum;
      },
      sqrt2 / 2 - 1, sqrt2 - 1, 1);
  auto [exponent, f] = decompose(x);
  Scalar rest = (f * f).fma(tail(f), f) * scale;
  return withLogEdges(exponent.fma(ofTwo, rest), x);
}

Scalar log(Scalar x, bool fast) { return scaledLog(x, 1, fast); }
Scalar log2(Scalar x, bool fast) {
  return scaledLog(x, std::numbers::log2e_v<Real>, fast);
}
Scalar log10(Scalar x, bool fast) { return scaledLog(x, log10e, fast); }

Scalar log1p(Scalar x) {
  Scalar sum = x + 1;
  Scalar result = log(sum);
  Scalar lost = x - (sum - 1);
  return result
      .unless(result.abs() < kInfinity, lost.fma(reciprocal(sum), result))
      .unless(x.eq(0), x);
}

/// The logarithm of a positive, finite f64, to about 63 bits: `pow` multiplies
/// its error by up to 2^10.
static Sum preciseLog(Scalar x) {
  // log(1 + f) = 2 s + 2/3 s^3 + s^5 * tail(s^2), where s = f / (2 + f).
  static const Polynomial tail(
      [](Real square) {
        Real sum = 0;
        for (int k = 41; k >= 5; k -= 2)
          sum = Real(2) / k + sum * square;
        return sum;
      },
      0, 0.0295L, 0.25);
  constexpr double kTwoThirdsLow = 0x1p-53 / 3;
  auto [exponent, f] = decompose(x);
  Sum divisor = addExactly(f.like(2), f);
  Scalar s = f / divisor.high;
  Scalar sLow = (-s).fma(divisor.low, (-s).fma(divisor.high, f)) / divisor.high;

  Sum square = multiplyExactly(s, s);
  Sum cube = multiplyExactly(square.high, s);
  Sum factor = addExactly(f.like(2.0 / 3), square.high * tail(square.high));
  Sum rest = multiplyExactly(cube.high, factor.high);
  Scalar low = cube.high.fma(factor.low + kTwoThirdsLow, rest.low);
  low = square.low.fma(s, cube.low).fma(factor.high, low);
  low = (sLow * 2).fma(square.high.fma(square.high, square.high) + 1, low);

  Sum ofFraction = addExactly(s * 2, rest.high);
  Sum ofPower = multiplyExactly(exponent, ln2);
  Sum total = addExactly(ofPower.high, ofFraction.high);
  low = exponent.fma(kLn2Low, low + ofFraction.low + ofPower.low + total.low);
  return addExactly(total.high, low);
}

/// `x^y`, for an `x` that is not negative.
static Scalar powOfMagnitude(Scalar x, Scalar y, bool fast) {
  if (x.isF64()) {
    Sum logarithm = preciseLog(x);
    Sum power = multiplyExactly(withLogEdges(logarithm.high, x), y);
    Scalar low = logarithm.low.fma(y, power.low);
    return expOfSum(power.high, x.like(0).unless(power.high.abs() < 800, low));
  }
  if (fast)
    return exp2(y * log2(x, fast), fast);
  Type f64 = x.getBuilder().getF64Type();
  return exp2(y.cast<FPExtOp>(f64) * log2(x.cast<FPExtOp>(f64)))
      .cast<FPTruncOp>(x.getType());
}

Scalar pow(Scalar x, Scalar y, bool fast) {
  Scalar result =
      powOfMagnitude(x.abs(), y, fast).unless(x.abs().eq(1) & y.eq(y), 1);
  Scalar isOdd = y.rint().eq(y) & (y * 0.5).rint().ne(y * 0.5);
  return result.unless(isOdd, result.withSignOf(x))
      .unless((x < 0) & (x > -kInfinity) & y.rint().ne(y), kNaN)
      .unless(x.eq(1) | y.eq(0), 1);
}

Scalar powBySquaring(Scalar x, Scalar n) {
  if (APInt bits; matchPattern(n, m_ConstantInt(&bits))) {
    Scalar power = x.like(1);
    for (unsigned bit = bits.getActiveBits(); bit-- > 0;)
      power = bits[bit] ? power * power * x : power * power;
    return power;
  }
  return repeatWhile(
      {x.like(1), x, n.resize(std::max(n.getWidth(), 32U))},
      [](const Scalars &state) { return state[2].ne(0); },
      [](const Scalars &state) -> Scalars {
        return {state[0].unless((state[2] & 1).ne(0), state[0] * state[1]),
                state[1] * state[1], state[2] >> 1};
      })[0];
}

Scalar powi(Scalar x, Scalar n, bool fast) {
  // Up to here, the roundings add up to no more than those of `pow`.
  constexpr int64_t mostExact = 3;
  constexpr int64_t mostFast = 64;
  if (APInt count; matchPattern(n, m_ConstantInt(&count)) &&
                   count.isNonNegative() &&
                   count.sle(fast ? mostFast : mostExact))
    return powBySquaring(x, n);
  if (x.isF64()) {
    // A huge power loses its parity in the conversion.
    Scalar result = pow(x.abs(), n.cast<SIToFPOp>(x.getType()), fast);
    return result.unless((n & 1).ne(0), result.withSignOf(x));
  }
  Scalar wide = x.cast<FPExtOp>(x.getBuilder().getF64Type());
  Scalar power = powBySquaring(wide, n.unless(n < 0, -n));
  return power.unless(n < 0, reciprocal(power)).cast<FPTruncOp>(x.getType());
}

Scalar sqrtQuickly(Scalar x) {
  if (x.isF64())
    return x.apply<SqrtOp>();
  Scalar inverse = rsqrt(x, /*fast=*/true);
  Scalar root = x * inverse;
  return (-root).fma(root, x).fma(inverse * 0.5, root).unless(x.eq(0), x);
}

Scalar cbrt(Scalar x) {
  Scalar a = x.abs();
  Scalar logarithm =
      x.isF64() ? log2(a) : a.call("llvm.nvvm.lg2.approx.f", x.getType());
  Scalar root = exp2(logarithm * (1.0 / 3), /*fast=*/true);
  // One step of Newton's method.
  root = (divideQuickly(a, root * root) - root).fma(1.0 / 3, root);
  return x.unless((a > 0) & (a < kInfinity), root.withSignOf(x));
}

Scalar rsqrt(Scalar x, bool fast) {
  if (x.isF64())
    return x.like(1) / x.apply<SqrtOp>();
  return x.call(fast ? "llvm.nvvm.rsqrt.approx.ftz.f"
                     : "llvm.nvvm.rsqrt.approx.f",
                x.getType());
}

/// `e^x / 2`, which is finite a little further than `e^x`.
static Scalar halfExp(Scalar x) {
  Scalar root = exp(x * 0.5);
  return root * 0.5 * root;
}

Scalar sinh(Scalar x) {
  Scalar e = expm1(x.abs());
  return ((e + divideQuickly(e, e + 1)) * 0.5)
      .unless(x.abs() > 80, halfExp(x.abs()))
      .withSignOf(x);
}

Scalar cosh(Scalar x) {
  Scalar e = exp(x.abs());
  return ((e + reciprocal(e)) * 0.5).unless(x.abs() > 80, halfExp(x.abs()));
}

Scalar tanh(Scalar x, bool fast, const Target &target) {
  if (fast && !x.isF64() && target.capability >= 75) {
    auto op = TanhOp::create(x.getBuilder(), Value(x));
    op.setFastmathFlags(FastmathFlags::afn);
    return {x.getBuilder(), op};
  }
  static const Polynomial tail(
      [](Real square) {
        // Lambert's continued fraction for tanh(r) / r, less its first term.
        Real rest = 25;
        for (int k = 23; k >= 3; k -= 2)
          rest = k + square / rest;
        return -1 / (rest + square);
      },
      0, 0.36L, 4);
  Scalar a = x.abs();
  if (x.isF64()) {
    Scalar e = expm1(a.atMost(20) * 2);
    return (e / (e + 2)).withSignOf(x);
  }
  // The errors of the two approximations shrink with the distance from 1.
  Scalar far = reciprocal(exp2(a * (2 * log2e), /*fast=*/true) + 1).fma(-2, 1);
  Scalar square = a * a;
  return far.unless(a < 0.6, (square * tail(square)).fma(a, a)).withSignOf(x);
}

/// `log(1 + near)`, or the logarithm of `2 a` where that is the same and `near`
/// may have overflowed.
static Scalar logOfAboutTwice(Scalar a, Scalar near) {
  Scalar isLarge = a > 0x1p28;
  return log1p(near.unless(isLarge, a - 1)) + a.like(0).unless(isLarge, ln2);
}

Scalar asinh(Scalar x) {
  Scalar a = x.abs();
  Scalar near = a + divideQuickly(a * a, sqrtQuickly(a.fma(a, 1)) + 1);
  return logOfAboutTwice(a, near).withSignOf(x);
}

Scalar acosh(Scalar x) {
  Scalar above = x - 1;
  return logOfAboutTwice(x, above + sqrtQuickly(above.fma(above, above * 2)))
      .unless(x < 1, kNaN);
}

Scalar atanh(Scalar x) {
  Scalar a = x.abs();
  return (log1p(divideQuickly(a * 2, x.like(1) - a)) * 0.5)
      .unless(a.eq(1), kInfinity)
      .unless(a > 1, kNaN)
      .withSignOf(x);
}

// The coefficients minimise the largest error of the whole formula. The first
// is negative, so a large `a` needs no clamp.
Scalar approximateErf(Scalar a, double scale) {
  Scalar p = a.like(-0.00294416549 * std::pow(scale, 5));
  int power = 4;
  for (double next : {0.0295900659, -0.148665651, -0.91850936, -1.62788901})
    p = p.fma(a, next * std::pow(scale, power--));
  return a.like(1) - exp2(a * p, /*fast=*/true);
}

Scalar erf(Scalar x) {
  static const Polynomial nearZero(
      [](Real square) {
        Real root = std::sqrt(square);
        return square <= 0 ? 2 * std::numbers::inv_sqrtpi_v<Real> - 1
                           : std::erf(root) / root - 1;
      },
      0, 1, 1);
  // The complement is below 0.16, which scales the error down. From 4 on in
  // f32, and 6 in f64, the result rounds to 1.
  constexpr auto logComplement = [](Real a) { return std::log2(std::erfc(a)); };
  static const Polynomial toFour(logComplement, 1, 4, 8, 1.5);
  static const Polynomial toSix(logComplement, 1, 6, 8, 2.5);
  Scalar a = x.abs();
  Scalar power =
      x.isF64() ? toSix(a.apply<MinNumOp>(6)) : toFour(a.apply<MinNumOp>(4));
  Scalar far = (x.like(1) - exp2(power, /*fast=*/true)).withSignOf(x);
  return x.fma(nearZero(x * x), x).unless(a >= 1, far);
}

Scalar erfc(Scalar x) {
  // In terms of t = (a - 4) / (a + 4), erfc(a) e^(a^2) (1 + 2 a) is nearly
  // constant. Beyond the limit, the result is zero even in f64.
  constexpr double limit = 27.3;
  static const Polynomial scaled(
      [](Real t) {
        Real a = 4 * (1 + t) / (1 - t);
        return std::erfc(a) * std::exp(a * a) * (1 + 2 * a) - 1;
      },
      -1, (limit - 4) / (limit + 4), 1);
  Scalar a = x.abs().atMost(limit);
  Scalar factor =
      divideQuickly(scaled(divideQuickly(a - 4, a + 4)) + 1, a.fma(2, 1));
  Sum square = multiplyExactly(a, a);
  Scalar result = (-square.low).fma(factor, factor) * exp(-square.high);
  return result.unless(x < 0, x.like(2) - result);
}

} // namespace tile::scalars
