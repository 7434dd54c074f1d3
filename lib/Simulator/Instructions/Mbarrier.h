//===- Mbarrier.h - What copies and commits do to an mbarrier ---*- C++ -*-===//

#ifndef TILE_SIMULATOR_INSTRUCTIONS_MBARRIER_H
#define TILE_SIMULATOR_INSTRUCTIONS_MBARRIER_H

#include "../Machine.h"

namespace tile::sim {

/// The live mbarrier at `address`, whose initialisation `lanes` must know of.
/// Fails the launch and returns null if there is none.
Mbarrier *useMbarrier(Warp &warp, Mask lanes, Space space, uint64_t address);

/// `lanes` arrive `count` times in all. What they release must already be in
/// `barrier.gathered`.
void arrive(Warp &warp, Mask lanes, Mbarrier &barrier, int64_t count);

/// Expects more bytes, or with a negative number notes that they have landed.
void expectBytes(Warp &warp, Mask lanes, Mbarrier &barrier, int64_t bytes);

/// Reads a multicast mask. Fails the launch and returns no blocks if the
/// cluster lacks one of them.
Mask readBlockMask(Warp &warp, Slot slot, unsigned lane);

} // namespace tile::sim

#endif // TILE_SIMULATOR_INSTRUCTIONS_MBARRIER_H
