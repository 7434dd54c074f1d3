//===- Quantity.h - Numbers that may depend on a launch ---------*- C++ -*-===//

#ifndef TILE_LIB_TUNING_QUANTITY_H
#define TILE_LIB_TUNING_QUANTITY_H

#include "tile/Compiler/StepBuilder.h"

namespace tile::tuning {

/// A real number that is known now, or else computed by steps of a plan. So one
/// formula serves the compiler and the launch.
class Quantity {
public:
  // NOLINTNEXTLINE(google-explicit-constructor)
  Quantity(double value = 0) : value(value) {}
  static Quantity ofInteger(StepBuilder &builder, plan::Slot integer);

  std::optional<double> getConstant() const {
    return builder ? std::nullopt : std::optional(value);
  }
  bool isZero() const { return getConstant() == 0; }
  plan::Slot getSlot(StepBuilder &steps) const;
  /// Rounded towards zero.
  plan::Slot getInteger(StepBuilder &steps) const;

  friend Quantity operator+(const Quantity &a, const Quantity &b);
  friend Quantity operator-(const Quantity &a, const Quantity &b);
  friend Quantity operator*(const Quantity &a, const Quantity &b);
  friend Quantity operator/(const Quantity &a, const Quantity &b);
  friend Quantity min(const Quantity &a, const Quantity &b);
  friend Quantity max(const Quantity &a, const Quantity &b);
  friend Quantity roundUp(const Quantity &x);
  Quantity &operator+=(const Quantity &other) { return *this = *this + other; }
  Quantity &operator*=(const Quantity &other) { return *this = *this * other; }

private:
  Quantity(StepBuilder &builder, plan::Slot slot)
      : builder(&builder), slot(slot) {}
  static Quantity apply(plan::Operator op, const Quantity &a, const Quantity &b,
                        double folded);

  double value = 0;
  StepBuilder *builder = nullptr;
  plan::Slot slot = 0;
};

Quantity operator+(const Quantity &a, const Quantity &b);
Quantity operator-(const Quantity &a, const Quantity &b);
Quantity operator*(const Quantity &a, const Quantity &b);
Quantity operator/(const Quantity &a, const Quantity &b);
Quantity min(const Quantity &a, const Quantity &b);
Quantity max(const Quantity &a, const Quantity &b);
/// Of a number that is not negative.
Quantity roundUp(const Quantity &x);

/// The shared tiles and the ranges that the runtime's function of this name
/// gives. `costs` are the members of `SharingCosts`.
std::pair<Quantity, Quantity>
chooseSharing(StepBuilder &builder, const Quantity &tiles,
              const Quantity &trips, const Quantity &residentBlocks,
              llvm::ArrayRef<Quantity> costs, SharingScope scope);

} // namespace tile::tuning

#endif // TILE_LIB_TUNING_QUANTITY_H
