//===- ConvStandIn.h - A faster convolution with the same result -*- C++ -*===//

#ifndef TILE_LIB_LIBRARY_CONVSTANDIN_H
#define TILE_LIB_LIBRARY_CONVSTANDIN_H

#include "tile/Library/Conv.h"

namespace tile {

/// The problem that the kernel computes, and that its parameters refer to.
struct ConvStandIn {
  ConvRequest request;
  /// It goes from y to x with the filter flipped, and exchanges fprop and
  /// dgrad.
  bool isMirrored = false;

  /// A clause that ends an error about the parameters. It is empty if `asked`
  /// stands for itself.
  std::string explainFor(const ConvRequest &asked) const;
};

/// Gives `conv` itself if no other problem is faster.
ConvStandIn findStandIn(const ConvRequest &conv);

} // namespace tile

#endif // TILE_LIB_LIBRARY_CONVSTANDIN_H
