//===- Sharing.h - How blocks share the loops of a grid's tiles -*- C++ -*-===//
//
// Whole waves of tiles run as they are. The loops of the tiles that are left
// are laid end to end and cut into equal ranges, one for each block (stream-K).
// If there is a whole number of ranges for each tile, that is split-K. A second
// launch joins each tile's partial states.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_RUNTIME_SHARING_H
#define TILE_RUNTIME_SHARING_H

#include <array>
#include <cstdint>

namespace tile {

/// Times, in picoseconds.
struct SharingCosts {
  /// The members, in this order, as plans and attributes list them.
  using List = std::array<int64_t, 7>;
  static SharingCosts fromList(const List &x) {
    return {x[0], x[1], x[2], x[3], x[4], x[5], x[6]};
  }
  List toList() const {
    return {trip, memory, tile, write, read, join, launch};
  }

  /// One trip of one block's loop.
  int64_t trip = 0;
  /// How long one trip occupies DRAM or L2, which all blocks share. A trip of
  /// `n` blocks at once takes the larger of `trip` and `n * memory`.
  int64_t memory = 0;
  /// What starting and ending a tile, or a part of one, adds to its trips.
  int64_t tile = 0;
  /// What one block needs to write one partial state.
  int64_t write = 0;
  /// How long one state occupies the whole GPU, on its way out and back in.
  int64_t read = 0;
  /// What each part of one tile adds to the latency of the second launch.
  int64_t join = 0;
  /// The second launch, if it had nothing to do.
  int64_t launch = 0;
};

/// What a kernel allows. Each includes those before it.
enum class SharingScope : uint8_t {
  None,
  /// Split-K, if all tiles are less than one wave. For loops of uneven length.
  FewTiles,
  /// Split-K of the last wave.
  LastWave,
  /// A range may go on into the next tile. This takes a persistent kernel, and
  /// one that does not rely on blocks reading the same operands in step.
  Stream,
};

struct Sharing {
  /// The most ranges that are ever chosen.
  static constexpr int64_t kMaxRanges = 1 << 13;
  /// Of more tiles than this, none is shared.
  static constexpr int64_t kMaxTiles = 1 << 30;

  /// How many tiles, the last ones, are shared. Zero if none is.
  int64_t tiles = 0;
  /// Into how many ranges their loops are cut: more than `tiles`, or zero.
  int64_t ranges = 0;
  /// Expected of all tiles and the second launch, in picoseconds.
  double time = 0;
};

/// The fastest way to run `tiles` loops of `trips` each, on a GPU that runs
/// `residentBlocks` at once. It depends on nothing else, so neither do results.
Sharing chooseSharing(int64_t tiles, int64_t trips, int64_t residentBlocks,
                      const SharingCosts &costs,
                      SharingScope scope = SharingScope::Stream);

} // namespace tile

#endif // TILE_RUNTIME_SHARING_H
