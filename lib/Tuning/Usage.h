//===- Usage.h - What ops take of a multiprocessor --------------*- C++ -*-===//

#ifndef TILE_LIB_TUNING_USAGE_H
#define TILE_LIB_TUNING_USAGE_H

#include "mlir/IR/Operation.h"

namespace tile::tuning {

/// Of straight code, for all of a block's warps together. It holds only counts,
/// and is the same for each chip of a target.
struct Usage {
  /// Adds an op that `warps` run. Before the passes have decided, it adds the
  /// least that the op could take.
  void add(mlir::Operation *op, int64_t warps);

  bool multiplies() const { return asyncProducts + mmaProducts > 0; }

  /// Multiply-adds, scaled to operands of 16 bits.
  double asyncProducts = 0;
  double mmaProducts = 0;
  double asyncInstructions = 0;
  /// Operations of single threads.
  double specialFunctions = 0;
  double doubles = 0;
  /// Instructions of whole warps. The others are not among the first.
  double instructions = 0;
  double productInstructions = 0;
  double globalAccesses = 0;
  double guardedAccesses = 0;
  double sharedBytes = 0;
  /// The bytes of shared memory that copies write or read.
  double copiedBytes = 0;

  /// What a warp waits for, one after another.
  double barriers = 0;
  double clusterBarriers = 0;
  double shuffles = 0;
  double productWaits = 0;
  double promotions = 0;
  double handovers = 0;
  /// A product's result is transposed.
  bool turnsSums = false;
  /// Some load is needed at once.
  bool waitsForLoad = false;
  /// How many trips ahead its other loads run; zero if it has none.
  double lookahead = 0;
  /// The slots of the shallowest ring that a producer fills, or zero.
  double slots = 0;
};

} // namespace tile::tuning

#endif // TILE_LIB_TUNING_USAGE_H
