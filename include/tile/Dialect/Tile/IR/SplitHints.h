//===- SplitHints.h - What a loop says about being split --------*- C++ -*-===//

#ifndef TILE_DIALECT_TILE_IR_SPLITHINTS_H
#define TILE_DIALECT_TILE_IR_SPLITHINTS_H

#include "llvm/ADT/StringRef.h"

namespace tile {

/// The `tile.split` that allows regrouping, and leaves the choice open.
constexpr int64_t kOpenSplit = 0;

/// On an `scf.for` whose split is open: an `array<i64>` of the members of
/// `SharingCosts`, and then how many blocks count as resident on each
/// multiprocessor. The times are those of a block among that many.
constexpr llvm::StringLiteral kSplitCostsAttr = "tile.split_costs";
constexpr int64_t kNumSplitCosts = 8;

} // namespace tile

#endif // TILE_DIALECT_TILE_IR_SPLITHINTS_H
