//===- Formula.h - Builds the estimate of a plan ----------------*- C++ -*-===//

#ifndef TILE_LIB_TUNING_FORMULA_H
#define TILE_LIB_TUNING_FORMULA_H

#include "Counts.h"

namespace tile::tuning {

/// Steps that compute from the arguments of a program.
class Formula {
public:
  explicit Formula(const plan::Entry &signature, bool isBlindToBatch = false);
  Formula(const Formula &) = delete;

  /// Only the steps that `results` need, each once. The first result is the
  /// estimate's time, and each becomes its slot there.
  plan::Estimate finish(llvm::MutableArrayRef<plan::Slot> results) const;

private:
  plan::Variant steps;
  plan::Slot numArguments;

public:
  StepBuilder builder{steps};
  Counts counts;
};

} // namespace tile::tuning

#endif // TILE_LIB_TUNING_FORMULA_H
