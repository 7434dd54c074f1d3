//===- TensorMemory.h - The checks on accesses to tensor memory -*- C++ -*-===//
//
// A stream that touches tensor memory has three actors, which follow a
// hand-over between threads: the operation is done; a fence has followed that,
// before the threads synchronised; a second fence has followed, after they did.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_SIMULATOR_INSTRUCTIONS_TENSORMEMORY_H
#define TILE_SIMULATOR_INSTRUCTIONS_TENSORMEMORY_H

#include "../Decoder.h"
#include "../Layouts.h"
#include "../Machine.h"

namespace tile::sim {

constexpr Actor fencedBefore = 1, fencedAfter = 2;

inline TensorCell decodeTensorAddress(uint32_t address) {
  return {address >> 16, address & 0xffff};
}

/// An access by the next operation of `stream`.
Access makeTensorAccess(Warp &warp, Mask lanes, AsyncStream &stream,
                        Effect effect);

/// Checks and records an access to `columns` columns of the 16 lanes that start
/// at `first`. Products with equal nonzero `accumulatorKey`s run in order.
/// Returns false if the launch has failed.
bool trackTensorCells(Warp &warp, Block &block, TensorCell first,
                      unsigned columns, const Access &access,
                      uint64_t accumulatorKey = 0);

/// Takes `.cta_group`, which must be the same throughout a kernel.
unsigned takeCtaGroup(Decoder &d);

Action decodeTensorProduct(Decoder &d);

} // namespace tile::sim

#endif // TILE_SIMULATOR_INSTRUCTIONS_TENSORMEMORY_H
