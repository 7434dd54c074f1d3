//===- Combine.h - The operations of atomics and reductions -----*- C++ -*-===//

#ifndef TILE_SIMULATOR_INSTRUCTIONS_COMBINE_H
#define TILE_SIMULATOR_INSTRUCTIONS_COMBINE_H

#include "../Decoder.h"

namespace tile::sim {

enum class Combiner : uint8_t {
  Add,
  Min,
  Max,
  And,
  Or,
  Xor,
  Inc,
  Dec,
  Exch,
  Cas
};

inline Combiner takeCombiner(Decoder &d) {
  return Combiner(d.expectOneOf(
      {"add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"}));
}

/// The value that replaces `old`. Only `Cas` uses `replacement`.
uint64_t combine(Combiner combiner, Type type, uint64_t old, uint64_t value,
                 uint64_t replacement = 0);

} // namespace tile::sim

#endif // TILE_SIMULATOR_INSTRUCTIONS_COMBINE_H
