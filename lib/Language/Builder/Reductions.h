//===- Reductions.h - Reductions and scans along an axis --------*- C++ -*-===//

#ifndef TILE_LIB_LANGUAGE_BUILDER_REDUCTIONS_H
#define TILE_LIB_LANGUAGE_BUILDER_REDUCTIONS_H

#include "Builder/Emitter.h"

namespace tile::language {

enum class Reduction : uint8_t { Sum, Product, Max, Min, Any, All };

/// The result has a unit axis in the place of `axis`.
Tile reduce(Emitter &e, Reduction kind, Tile tile, unsigned axis);
Tile scan(Emitter &e, Reduction kind, Tile tile, unsigned axis, bool isReversed,
          bool isExclusive);

/// Takes an element of each tile, and then another of each.
using Combination = llvm::function_ref<llvm::SmallVector<Tile>(
    llvm::ArrayRef<Tile>, llvm::ArrayRef<Tile>)>;
enum class Sweep : uint8_t { Reduce, Scan, ReverseScan };

/// Reduces or scans tiles of the same axes together. The result is empty after
/// an error.
llvm::SmallVector<Tile> combine(Emitter &e, Sweep sweep,
                                llvm::ArrayRef<Tile> tiles, unsigned axis,
                                Combination combination);

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_BUILDER_REDUCTIONS_H
