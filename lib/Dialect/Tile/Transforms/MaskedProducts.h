//===- MaskedProducts.h - Products that leave terms out ---------*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILE_TRANSFORMS_MASKEDPRODUCTS_H
#define TILE_LIB_DIALECT_TILE_TRANSFORMS_MASKEDPRODUCTS_H

#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/Tile/IR/TileOps.h"

namespace tile {

/// Rewrites each product whose mask is a tile, until the masks that are left
/// are scalars: a product then runs whole, or not at all.
void expandMasks(GridOp grid, Facts &facts);

/// Replaces a scalar mask by a branch round its product.
void branchOnMask(GemmOp gemm);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILE_TRANSFORMS_MASKEDPRODUCTS_H
