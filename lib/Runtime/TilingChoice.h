//===- TilingChoice.h - Picks the fastest tiling for a launch ---*- C++ -*-===//

#ifndef TILE_LIB_RUNTIME_TILINGCHOICE_H
#define TILE_LIB_RUNTIME_TILINGCHOICE_H

#include "tile/Runtime/Plan.h"

#include <atomic>

namespace tile::plan {

/// Remembers its choices, since estimates take longer than a launch does. Any
/// number of threads may use it.
class TilingChoice {
public:
  /// The entry must outlive it.
  TilingChoice(const Entry &entry, int64_t multiprocessors);

  /// Null if no variant with an estimate can take these arguments.
  const Variant *select(std::span<const int64_t> slots) const;

  /// A line for each tiling that competes.
  std::string explain(std::span<const int64_t> slots) const;

private:
  struct Competitor {
    const Variant *variant;
    double microseconds;
  };
  std::vector<Competitor> listCompetitors(std::span<const int64_t> slots) const;

  const Entry &entry;
  int64_t multiprocessors;
  /// For each slot of the arguments, the bits that can change the choice.
  std::vector<uint64_t> masks;
  /// A hash of those bits, whose last ones give way to a variant's number.
  mutable std::vector<std::atomic<uint64_t>> recent;
};

} // namespace tile::plan

#endif // TILE_LIB_RUNTIME_TILINGCHOICE_H
