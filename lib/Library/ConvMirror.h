//===- ConvMirror.h - The convolution from y to x ---------------*- C++ -*-===//

#ifndef TILE_LIB_LIBRARY_CONVMIRROR_H
#define TILE_LIB_LIBRARY_CONVMIRROR_H

#include "tile/Library/Conv.h"

namespace tile {

/// At stride 1, a convolution from y to x with the filter flipped does the same
/// work, with fprop and dgrad exchanged. Returns it if that is faster: the
/// forms for few channels look at c, and so serve few filters only in the
/// mirror.
std::optional<ConvRequest> findMirror(const ConvRequest &conv);

} // namespace tile

#endif // TILE_LIB_LIBRARY_CONVMIRROR_H
