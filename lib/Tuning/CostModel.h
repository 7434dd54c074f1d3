//===- CostModel.h - How long work takes on a chip --------------*- C++ -*-===//

#ifndef TILE_LIB_TUNING_COSTMODEL_H
#define TILE_LIB_TUNING_COSTMODEL_H

#include "Work.h"
#include "tile/Dialect/Tile/IR/SplitHints.h"
#include "tile/Tuning/Chip.h"

namespace tile::tuning {

struct Prediction {
  Quantity microseconds;
  /// For each loop whose split is open, what `kSplitCostsAttr` holds.
  std::vector<std::pair<mlir::Location, std::array<Quantity, kNumSplitCosts>>>
      splitCosts;
};

/// What is not known yet becomes steps of `builder`.
Prediction predict(const Work &work, const Chip &chip,
                   const Quantity &multiprocessors, StepBuilder &builder);

} // namespace tile::tuning

#endif // TILE_LIB_TUNING_COSTMODEL_H
