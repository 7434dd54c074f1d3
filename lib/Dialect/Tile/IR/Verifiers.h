//===- Verifiers.h - The rules that several ops share -----------*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILE_IR_VERIFIERS_H
#define TILE_LIB_DIALECT_TILE_IR_VERIFIERS_H

#include "tile/Dialect/Tile/IR/TileOps.h"

namespace tile {

mlir::LogicalResult verifyWindow(mlir::Operation *op, const TileWindow &window,
                                 mlir::Value fill = {});
mlir::LogicalResult verifyCombiner(mlir::Operation *op, Combiner combiner,
                                   mlir::Type element);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILE_IR_VERIFIERS_H
