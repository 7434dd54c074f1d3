//===- ExpandIndexOps.h - Affine and index ops as arith ---------*- C++ -*-===//

#ifndef TILE_DIALECT_TILE_TRANSFORMS_EXPANDINDEXOPS_H
#define TILE_DIALECT_TILE_TRANSFORMS_EXPANDINDEXOPS_H

#include "mlir/IR/Operation.h"

namespace tile {

/// Rewrites `affine.apply`, `affine.min`, `affine.max` and the `index` dialect
/// in `arith`, whose rules thus hold for them. An `index` has 64 bits.
void expandIndexOps(mlir::Operation *root);

} // namespace tile

#endif // TILE_DIALECT_TILE_TRANSFORMS_EXPANDINDEXOPS_H
