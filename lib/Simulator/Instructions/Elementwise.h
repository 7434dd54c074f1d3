//===- Elementwise.h - Instructions that work lane by lane ------*- C++ -*-===//

#ifndef TILE_SIMULATOR_INSTRUCTIONS_ELEMENTWISE_H
#define TILE_SIMULATOR_INSTRUCTIONS_ELEMENTWISE_H

#include "../Decoder.h"
#include "../Machine.h"

namespace tile::sim {

/// The operands of `d = f(a, b, c, e)`. Those that are absent are the sink.
struct Operands {
  Operands(Decoder &decoder, std::initializer_list<Type> types)
      : result(decoder.result()) {
    Slot *slot = sources.data();
    for (Type type : types)
      *slot++ = decoder.source(type);
  }

  Slot result;
  std::array<Slot, 4> sources{};
};

/// `compute` takes the bits of one to four operands.
template <typename Compute>
Action mapLanes(Operands operands, Compute compute) {
  return [=](Warp &warp, Mask lanes) {
    auto [first, second, third, fourth] = operands.sources;
    const Row &a = warp[first], &b = warp[second], &c = warp[third],
              &e = warp[fourth];
    warp.assign(operands.result, lanes, [&, compute](unsigned l) -> uint64_t {
      using Bits = uint64_t;
      if constexpr (std::invocable<Compute, Bits>)
        return compute(a[l]);
      else if constexpr (std::invocable<Compute, Bits, Bits>)
        return compute(a[l], b[l]);
      else if constexpr (std::invocable<Compute, Bits, Bits, Bits>)
        return compute(a[l], b[l], c[l]);
      else
        return compute(a[l], b[l], c[l], e[l]);
    });
  };
}

/// `mapLanes` for a type that may be packed: `compute` sees one element of each
/// of three operands.
template <typename Compute>
Action mapElements(Operands operands, Type type, Compute compute) {
  return mapLanes(operands, [=](uint64_t a, uint64_t b, uint64_t c) {
    uint64_t packed = 0, mask = lowBits(type.bits);
    for (unsigned at = 0; at < type.bits * type.count; at += type.bits)
      packed |= (compute(a >> at & mask, b >> at & mask, c >> at & mask) & mask)
                << at;
    return packed;
  });
}

} // namespace tile::sim

#endif // TILE_SIMULATOR_INSTRUCTIONS_ELEMENTWISE_H
