//===- Transfer.h - Moving a tile between two register layouts --*- C++ -*-===//

#ifndef TILE_LAYOUT_TRANSFER_H
#define TILE_LAYOUT_TRANSFER_H

#include "tile/Layout/Layout.h"

#include <optional>

namespace tile {

/// How the threads of a warp fill the registers of one layout from another.
struct Transfer {
  /// Where one register of the target comes from.
  struct Source {
    /// The registers that hold it for some thread; none if it is padding.
    llvm::SmallVector<int64_t, 2> registers;
    /// Some thread finds it in another lane.
    bool needsShuffle = false;
  };

  /// Element `x` of the target is element `x + offsets` of the source, and is
  /// left open if the source has none such. Fails if an element must leave its
  /// warp, or if shared memory would be cheaper.
  static std::optional<Transfer> plan(const Layout &source,
                                      const Layout &target,
                                      llvm::ArrayRef<int64_t> offsets = {});

  bool needsShuffles() const;

  /// One for each register of the target.
  llvm::SmallVector<Source> sources;
};

} // namespace tile

#endif // TILE_LAYOUT_TRANSFER_H
