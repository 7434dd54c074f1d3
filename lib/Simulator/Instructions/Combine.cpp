//===- Combine.cpp - The operations of atomics and reductions -------------===//

#include "Combine.h"

#include <cmath>

using namespace tile::sim;

static uint64_t combineFloats(Combiner combiner, Type type, uint64_t old,
                              uint64_t value) {
  uint64_t packed = 0;
  for (unsigned at = 0; at < type.bits * type.count; at += type.bits) {
    double a = decodeNumber(type, old >> at),
           b = decodeNumber(type, value >> at);
    double result = combiner == Combiner::Min   ? std::fmin(a, b)
                    : combiner == Combiner::Max ? std::fmax(a, b)
                    : type == f64Type           ? a + b
                                                : addRoundedToOdd(a, b);
    packed |= encodeFloat(type.kind, result) << at;
  }
  return packed;
}

uint64_t tile::sim::combine(Combiner combiner, Type type, uint64_t old,
                            uint64_t value, uint64_t replacement) {
  if (type.isFloat() && combiner <= Combiner::Max)
    return combineFloats(combiner, type, old, value);
  uint64_t a = type.getOrderKey(old), b = type.getOrderKey(value);
  switch (combiner) {
  case Combiner::Add:
    return old + value;
  case Combiner::Min:
    return a < b ? old : value;
  case Combiner::Max:
    return a < b ? value : old;
  case Combiner::And:
    return old & value;
  case Combiner::Or:
    return old | value;
  case Combiner::Xor:
    return old ^ value;
  case Combiner::Inc:
    return a >= b ? 0 : old + 1;
  case Combiner::Dec:
    return a == 0 || a > b ? value : old - 1;
  case Combiner::Cas:
    return a == b ? replacement : old;
  default:
    return value;
  }
}
