//===- Reshape.h - Dealing digits out to other coordinates ------*- C++ -*-===//

#ifndef TILE_LAYOUT_RESHAPE_H
#define TILE_LAYOUT_RESHAPE_H

#include "tile/Layout/Layout.h"

#include <optional>

namespace tile {

/// The layout of `shape` in which each position holds the element with the same
/// row-major number as in `layout`, if there is one.
std::optional<Layout> reshape(const Layout &layout,
                              llvm::ArrayRef<int64_t> shape);
/// True if either is a reshape of the other.
bool isReshape(const Layout &a, const Layout &b);

/// What is left after each warp has reduced its own part of `dim`: that
/// coordinate counts the warps that hold more than padding.
Layout getPartialLayout(const Layout &layout, int dim);

/// The layout of the bytes that hold a tile's nibbles along `dim`, in which a
/// thread has the whole of each aligned `group` of nibbles that it needs.
std::optional<Layout> getPackedLayout(const Layout &nibbles, int dim,
                                      int64_t group);
/// The layout of nibbles that stay in the thread that has their byte.
Layout getUnpackedLayout(const Layout &bytes, int dim);

} // namespace tile

#endif // TILE_LAYOUT_RESHAPE_H
