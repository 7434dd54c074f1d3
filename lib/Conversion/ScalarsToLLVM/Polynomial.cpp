//===- Polynomial.cpp - Polynomials fitted to smooth functions ------------===//

#include "Polynomial.h"

#include <cmath>
#include <numbers>

using namespace mlir;

namespace tile::scalars {

using Real = Polynomial::Real;

std::pair<double, double> splitConstant(Scalar x, double high, double low) {
  if (x.isF64())
    return {high, low};
  double rounded = static_cast<float>(high);
  return {rounded, high - rounded};
}

/// The polynomial of `count` coefficients that meets `function` at the
/// Chebyshev nodes of the interval.
static SmallVector<Real, 0> interpolate(function_ref<Real(Real)> function,
                                        Real low, Real high, int count) {
  SmallVector<Real> nodes, differences;
  for (int i = 0; i < count; ++i) {
    Real angle = std::numbers::pi_v<Real> * (i + 0.5L) / count;
    nodes.push_back(std::lerp(low, high, (1 - std::cos(angle)) / 2));
    differences.push_back(function(nodes.back()));
  }
  for (int order = 1; order < count; ++order)
    for (int i = count - 1; i >= order; --i)
      differences[i] =
          (differences[i] - differences[i - 1]) / (nodes[i] - nodes[i - order]);

  // Multiplies out Newton's form.
  SmallVector<Real, 0> coefficients;
  for (int i = count - 1; i >= 0; --i) {
    coefficients.push_back(differences[i]);
    for (size_t j = coefficients.size() - 1; j > 0; --j)
      coefficients[j] -= nodes[i] * coefficients[j - 1];
  }
  return coefficients;
}

static SmallVector<Real, 0> fit(function_ref<Real(Real)> function, Real low,
                                Real high, Real tolerance) {
  constexpr int kMaxCoefficients = 32;
  constexpr int kProbes = 61;
  for (int count = 2;; ++count) {
    SmallVector<Real, 0> coefficients = interpolate(function, low, high, count);
    auto isCloseAt = [&](int probe) {
      Real x = std::lerp(low, high, Real(probe) / kProbes);
      Real sum = 0;
      for (Real coefficient : coefficients)
        sum = sum * x + coefficient;
      return std::abs(sum - function(x)) <= tolerance;
    };
    if (count == kMaxCoefficients ||
        llvm::all_of(llvm::seq_inclusive(0, kProbes), isCloseAt))
      return coefficients;
  }
}

Polynomial::Polynomial(Real (*function)(Real), Real low, Real high, double ulps,
                       double origin)
    : origin(origin) {
  auto shifted = [&](Real x) { return function(x + origin); };
  forF32 = fit(shifted, low - origin, high - origin, ulps * 0x1p-24L);
  forF64 = fit(shifted, low - origin, high - origin, ulps * 0x1p-53L);
}

Scalar Polynomial::operator()(Scalar x) const {
  ArrayRef<Real> coefficients = x.isF64() ? forF64 : forF32;
  if (origin != 0)
    x = x - origin;
  Scalar sum = x.like(coefficients.front());
  for (Real coefficient : coefficients.drop_front())
    sum = sum.fma(x, coefficient);
  return sum;
}

} // namespace tile::scalars
