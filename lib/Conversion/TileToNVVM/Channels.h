//===- Channels.h - The mbarriers that hand slots over ----------*- C++ -*-===//

#ifndef TILE_LIB_CONVERSION_TILETONVVM_CHANNELS_H
#define TILE_LIB_CONVERSION_TILETONVVM_CHANNELS_H

#include "Emitter.h"

namespace tile {

/// A lowered channel: its barriers, this thread's cursors, and three constants.
class Channel {
public:
  static constexpr int64_t kBarrierBytes = 8;

  enum Cursor : uint8_t { Acquired, Received, Released, NumCursors };

  Channel(Emitter &emitter, mlir::ValueRange values)
      : emitter(emitter), barriers(values[0]), cursors(values[1]),
        slots(emitter.wrap(values[2]).getMin()),
        blocks(emitter.wrap(values[3]).getMin()),
        isPair(emitter.wrap(values[4]).is(1)) {}

  mlir::Value getFull(const Int &slot) {
    return emitter.addBytes(barriers, slot * kBarrierBytes);
  }
  mlir::Value getEmpty(const Int &slot) { return getFull(slot + slots); }

  /// Returns the cursor's slot and the parity of its round, and moves it on if
  /// `condition` holds.
  std::pair<Int, Int> advance(Cursor cursor, const Int &condition = 1);
  /// Arrives on `barrier` in that block of those that the channel joins.
  void arrive(mlir::Value barrier, const Int &block);
  /// Arrives in all of them, once this thread's tcgen05 products have finished.
  void commit(mlir::Value barrier);
  /// The barrier that a copy into `slot` counts towards, and the group that
  /// lets it lie in another block.
  std::pair<mlir::Value, mlir::NVVM::CTAGroupKindAttr>
  getSignal(const Int &slot);

  Emitter &emitter;
  mlir::Value barriers;
  mlir::Value cursors;
  int64_t slots;
  int64_t blocks;
  bool isPair;
};

/// Waits until an mbarrier's phase of that parity is over.
void waitForPhase(
    Emitter &emitter, mlir::Value barrier, const Int &parity,
    mlir::NVVM::MemScopeKind scope = mlir::NVVM::MemScopeKind::CTA);

/// This block's rank in a cluster of that many.
Int getRank(Emitter &emitter, int64_t blocks);

/// The same place in the shared memory of that block of the cluster.
mlir::Value toBlock(Emitter &emitter, mlir::Value pointer, const Int &block);

} // namespace tile

#endif // TILE_LIB_CONVERSION_TILETONVVM_CHANNELS_H
