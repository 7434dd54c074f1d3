//===- MaskBounds.h - Whether a mask can hide anything ----------*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_MASKBOUNDS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_MASKBOUNDS_H

#include "mlir/IR/Builders.h"
#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/Tile/IR/TileOps.h"

namespace tile {

/// Returns an `i1` that is true only if every element of `mask` is, computed
/// from the scalars that the mask is made of. It is false for a mask of any
/// other kind. Each selection by the mask is skipped where it holds.
mlir::Value boundMask(mlir::Value mask, Facts &facts);

/// Does that for the masks by which loops select among large tiles of numbers.
void skipIdleSelects(GridOp grid, Facts &facts);

/// A cheap mask is computed only in the branches that use it.
mlir::Value remakeIfCheap(mlir::OpBuilder &builder, mlir::Value mask);

mlir::ValueRange
branch(mlir::ImplicitLocOpBuilder &b, mlir::Value condition,
       mlir::TypeRange types,
       llvm::function_ref<llvm::SmallVector<mlir::Value>()> buildThen,
       llvm::function_ref<llvm::SmallVector<mlir::Value>()> buildElse);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_MASKBOUNDS_H
