//===- MaskBounds.h - Whether a mask can hide anything ----------*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_MASKBOUNDS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_MASKBOUNDS_H

#include "mlir/IR/Builders.h"
#include "tile/Dialect/Tile/Analysis/Facts.h"

namespace tile {

/// An `i1` that is true only if every element of `mask` is, computed from the
/// scalars that the mask is made of. It is false for a mask of any other kind.
mlir::Value buildAllTrue(mlir::ImplicitLocOpBuilder &builder, mlir::Value mask,
                         Facts &facts);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_MASKBOUNDS_H
