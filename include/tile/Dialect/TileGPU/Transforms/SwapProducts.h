//===- SwapProducts.h - Which way round to multiply -------------*- C++ -*-===//

#ifndef TILE_DIALECT_TILEGPU_TRANSFORMS_SWAPPRODUCTS_H
#define TILE_DIALECT_TILEGPU_TRANSFORMS_SWAPPRODUCTS_H

#include "tile/Target/MatrixInstruction.h"

namespace tile {

/// True if a product of m x k by k x n suits the target's tensor cores better
/// as its transpose, which then has n rows and m columns.
bool isBetterSwapped(const Target &target, ProductTypes types, int64_t m,
                     int64_t n, int64_t k, int64_t warps);

} // namespace tile

#endif // TILE_DIALECT_TILEGPU_TRANSFORMS_SWAPPRODUCTS_H
