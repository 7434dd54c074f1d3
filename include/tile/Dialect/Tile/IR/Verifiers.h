//===- Verifiers.h - The rules that several ops share -----------*- C++ -*-===//

#ifndef TILE_DIALECT_TILE_IR_VERIFIERS_H
#define TILE_DIALECT_TILE_IR_VERIFIERS_H

#include "tile/Dialect/Tile/IR/TileOps.h"

namespace tile {

mlir::LogicalResult verifyWindow(mlir::Operation *op, const TileWindow &window,
                                 mlir::Value fill = {});
mlir::LogicalResult verifyCombiner(mlir::Operation *op, Combiner combiner,
                                   mlir::Type element);
mlir::LogicalResult verifyDim(mlir::Operation *op, mlir::ShapedType type,
                              uint32_t dim);
mlir::LogicalResult verifyShape(mlir::Operation *op, llvm::StringRef role,
                                mlir::ShapedType type,
                                llvm::ArrayRef<int64_t> expected);
/// Checks that `map` leads from `op`'s result into its first operand.
mlir::LogicalResult verifyMap(mlir::Operation *op, mlir::AffineMap map,
                              mlir::ValueRange symbols);

} // namespace tile

#endif // TILE_DIALECT_TILE_IR_VERIFIERS_H
