//===- Maxima.h - Bounds that come from a tile's maximum --------*- C++ -*-===//

#ifndef TILE_DIALECT_TILE_ANALYSIS_MAXIMA_H
#define TILE_DIALECT_TILE_ANALYSIS_MAXIMA_H

#include "mlir/IR/Value.h"

namespace tile {

/// If `bound` is spread along `dim` from the maximum of `tile` along it, or
/// from the larger of that and something else, returns that maximum. It is a
/// tensor without `dim`, or a scalar.
mlir::Value findMaximum(mlir::Value bound, mlir::Value tile, unsigned dim);

} // namespace tile

#endif // TILE_DIALECT_TILE_ANALYSIS_MAXIMA_H
