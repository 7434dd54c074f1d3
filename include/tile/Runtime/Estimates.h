//===- Estimates.h - What a plan expects of a launch ------------*- C++ -*-===//

#ifndef TILE_RUNTIME_ESTIMATES_H
#define TILE_RUNTIME_ESTIMATES_H

#include "tile/Runtime/Plan.h"

namespace tile::plan {

/// Of what the fact is about.
Slot getSlot(const Entry &entry, const Fact &fact);

/// `slots` hold the arguments of `entry`.
bool holdsAll(const Entry &entry, std::span<const Fact> facts,
              std::span<const int64_t> slots);

/// All slots after the estimate's steps, or none if one divides by zero.
std::vector<int64_t> run(const Estimate &estimate,
                         std::span<const int64_t> arguments,
                         int64_t multiprocessors);

/// Infinite if the estimate cannot tell.
double getMicroseconds(const Estimate &estimate,
                       std::span<const int64_t> arguments,
                       int64_t multiprocessors);

} // namespace tile::plan

#endif // TILE_RUNTIME_ESTIMATES_H
