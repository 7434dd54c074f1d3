//===- MaskedProducts.h - Products that leave terms out ---------*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_MASKEDPRODUCTS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_MASKEDPRODUCTS_H

#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// Replaces each masked product by a plain one, and branches.
void expandMasks(GridOp grid, Facts &facts);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_MASKEDPRODUCTS_H
