//===- MaskedProducts.h - Products that leave terms out ---------*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_MASKEDPRODUCTS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_MASKEDPRODUCTS_H

#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// A product on a slice of a B that is not finite. It gives the same bits as
/// the product that it stands in for only if it uses the same instructions.
struct CarefulProduct {
  GemmOp slice;
  GemmOp whole;
};

/// Takes the mask off each product, and puts branches around it.
llvm::SmallVector<CarefulProduct> expandMasks(GridOp grid, Facts &facts);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_MASKEDPRODUCTS_H
