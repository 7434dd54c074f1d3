//===- Polynomial.h - Polynomials fitted to smooth functions ----*- C++ -*-===//

#ifndef TILE_LIB_CONVERSION_SCALARSTOLLVM_POLYNOMIAL_H
#define TILE_LIB_CONVERSION_SCALARSTOLLVM_POLYNOMIAL_H

#include "Scalar.h"

#include <limits>

namespace tile::scalars {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// A constant to about twice the precision of `x`, as the sum of two values of
/// its type.
std::pair<double, double> splitConstant(Scalar x, double high, double low);

/// A function's Chebyshev interpolants for f32 and for f64, each of the least
/// degree that its type needs. Fitting them here leaves no table of
/// coefficients to trust.
class Polynomial {
public:
  using Real = long double;

  /// Fits `function` between `low` and `high`, in powers of `x - origin`, with
  /// an absolute error of at most `ulps` units in the last place of 1/2.
  Polynomial(Real (*function)(Real), Real low, Real high, double ulps,
             double origin = 0);

  Scalar operator()(Scalar x) const;

private:
  double origin;
  /// The highest power comes first.
  llvm::SmallVector<Real, 0> forF32, forF64;
};

} // namespace tile::scalars

#endif // TILE_LIB_CONVERSION_SCALARSTOLLVM_POLYNOMIAL_H
