//===- Formulas.h - What NVPTX lacks, or gets wrong -------------*- C++ -*-===//

#ifndef TILE_LIB_CONVERSION_SCALARSTOLLVM_FORMULAS_H
#define TILE_LIB_CONVERSION_SCALARSTOLLVM_FORMULAS_H

#include "Scalar.h"
#include "tile/Target/Target.h"

namespace tile::scalars {

// Casts.cpp. An fp8 value is a scalar of type i8.

bool isFp8(mlir::Type type);
/// Converts between two float types, with one rounding.
Scalar convertFloat(Scalar x, mlir::Type from, mlir::Type to,
                    const Target &target);
Scalar convertIntegerToFloat(Scalar x, bool isSigned, mlir::Type to,
                             const Target &target);
/// Truncates an f32 or f64 and saturates; NaN gives zero.
Scalar convertFloatToInteger(Scalar x, bool isSigned, mlir::Type to);

/// An f32 from which the exact result can be rounded to a narrower type.
Scalar fmaToOdd(Scalar x, Scalar y, Scalar z);

// Division.cpp. A divisor of zero counts as one, and a quotient may wrap.

enum class Rounding : uint8_t { TowardZero, Down, Up };
Scalar divide(Scalar x, Scalar y, bool isSigned, Rounding rounding);
Scalar remainder(Scalar x, Scalar y, bool isSigned);
Scalar floatRemainder(Scalar x, Scalar y);
/// A negative power is the quotient of 1 by the positive one.
Scalar integerPow(Scalar x, Scalar n);
/// `x / y` to within an ulp, with no branch. In f32, both `y` and the quotient
/// must be finite, and `y` between 2^-126 and 2^126 in magnitude.
Scalar divideQuickly(Scalar x, Scalar y);
/// In f32, the hardware's approximation, which flushes subnormal numbers.
Scalar reciprocal(Scalar x);
/// A count of the width or more, as an unsigned number, shifts all bits out.
Scalar shiftLeft(Scalar x, Scalar count);
Scalar shiftRight(Scalar x, Scalar count, bool isSigned);

// The rest take f32 or f64. `fast` allows the hardware's approximation.

// Exponentials.cpp.

Scalar exp(Scalar x, bool fast = false);
Scalar exp2(Scalar x, bool fast = false);
Scalar expm1(Scalar x);
Scalar log(Scalar x, bool fast = false);
Scalar log2(Scalar x, bool fast = false);
Scalar log10(Scalar x, bool fast = false);
Scalar log1p(Scalar x);
Scalar pow(Scalar x, Scalar y, bool fast);
/// A float to the power of a signed integer.
Scalar powi(Scalar x, Scalar n, bool fast);
/// Multiplies up `x^n`, for an unsigned `n`.
Scalar powBySquaring(Scalar x, Scalar n);
Scalar rsqrt(Scalar x, bool fast);
/// To within an ulp and with no branch, of an `x` that is zero or normal.
Scalar sqrtQuickly(Scalar x);
Scalar cbrt(Scalar x);
Scalar sinh(Scalar x);
Scalar cosh(Scalar x);
Scalar tanh(Scalar x, bool fast, const Target &target);
Scalar asinh(Scalar x);
Scalar acosh(Scalar x);
Scalar atanh(Scalar x);
Scalar erf(Scalar x);
Scalar erfc(Scalar x);
/// `erf(scale * a)` to within 10^-6, for an f32 `a` that is not negative.
Scalar approximateErf(Scalar a, double scale);

// Trigonometry.cpp.

Scalar sin(Scalar x, bool fast);
Scalar cos(Scalar x, bool fast);
Scalars sincos(Scalar x, bool fast);
Scalar tan(Scalar x);
Scalar asin(Scalar x);
Scalar acos(Scalar x);
Scalar atan(Scalar x);
Scalar atan2(Scalar y, Scalar x);

} // namespace tile::scalars

#endif // TILE_LIB_CONVERSION_SCALARSTOLLVM_FORMULAS_H
