//===- Tiling.h - Building register layouts from parts ----------*- C++ -*-===//

#ifndef TILE_LAYOUT_TILING_H
#define TILE_LAYOUT_TILING_H

#include "tile/Layout/Layout.h"

#include <optional>

namespace tile {

/// A tile of `shape` made of copies of `fragment`, arranged as `arrangement`
/// arranges elements. The fragment has the low digits of each axis.
Layout multiply(const Layout &fragment, const Layout &arrangement,
                llvm::ArrayRef<int64_t> shape);

/// The arrangement for which `multiply` gives `layout`, if there is one.
std::optional<Layout> divide(const Layout &layout, const Layout &fragment);

/// The layout of a smaller tile that keeps as many of the same digits as it
/// can: registers that would hold only padding are dropped.
Layout shrink(const Layout &layout, llvm::ArrayRef<int64_t> shape);

/// A layout in which each thread holds `width` consecutive elements of `dim`,
/// and neighbouring lanes continue the run.
Layout getCoalescedLayout(llvm::ArrayRef<int64_t> shape, int dim, int64_t width,
                          int64_t elementBytes, int64_t warps);

/// How many consecutive elements of `dim` one warp-wide access covers, if each
/// thread moves at most `maxWidth`.
int64_t getCoalescedLength(const Layout &layout, int dim, int64_t maxWidth);

/// Splits the registers into vectors of `width` consecutive elements of `dim`.
llvm::SmallVector<llvm::SmallVector<int64_t>>
getVectors(const Layout &layout, int dim, int64_t width);

/// Vectors of registers. Each starts a whole warp's worth of elements after the
/// one before, and neighbouring lanes hold neighbouring vectors.
using WarpRow = llvm::SmallVector<llvm::SmallVector<int64_t>, 0>;

/// Groups the result of `getVectors` into the longest such rows.
llvm::SmallVector<WarpRow> getWarpRows(const Layout &layout, int dim,
                                       int64_t width);

} // namespace tile

#endif // TILE_LAYOUT_TILING_H
