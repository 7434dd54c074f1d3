//===- Utils.h - What rewrites of tile IR share -----------------*- C++ -*-===//

#ifndef TILE_DIALECT_TILE_TRANSFORMS_UTILS_H
#define TILE_DIALECT_TILE_TRANSFORMS_UTILS_H

#include "mlir/IR/Builders.h"
#include "tile/Dialect/Tile/IR/TileOps.h"
#include "llvm/Support/FormatVariadic.h"

namespace tile {

/// The ops of a kind inside `root`, inner ones first, for a rewrite to go over.
template <typename OpT>
llvm::SmallVector<OpT> collect(mlir::Operation *root) {
  llvm::SmallVector<OpT> ops;
  root->walk([&](OpT op) { ops.push_back(op); });
  return ops;
}
template <typename OpT>
llvm::SmallVector<OpT> collect(mlir::Region &region) {
  llvm::SmallVector<OpT> ops;
  region.walk([&](OpT op) { ops.push_back(op); });
  return ops;
}

/// Tells `--explain` of a choice, or of why a faster one was refused.
void explainChoice(mlir::Operation *op, const llvm::Twine &text);
void explainRefusal(mlir::Operation *op, const llvm::Twine &text);

/// The reason why a family of instructions is not legal.
template <typename... Args>
llvm::Error refuse(const char *format, Args &&...args) {
  return llvm::createStringError(
      llvm::formatv(format, std::forward<Args>(args)...).str());
}

/// Erases the ops inside `root` whose results are unused and have no effect.
void eraseDeadOps(mlir::Operation *root);

/// True of a tile that a few ops make from scalars and smaller tiles, and that
/// is better made again than kept or converted.
bool isCheapTile(mlir::Value value);

/// Makes `value` available at the builder: clones its op, after those of its
/// inputs, as far as `isStale` holds and they are not in `mapping` yet.
mlir::Value recompute(mlir::OpBuilder &builder, mlir::Value value,
                      mlir::IRMapping &mapping,
                      llvm::function_ref<bool(mlir::Value)> isStale);
/// Clones `op`, and before it recomputes all that it uses.
mlir::Operation *cloneWithInputs(mlir::OpBuilder &builder, mlir::Operation *op,
                                 mlir::IRMapping &mapping,
                                 llvm::function_ref<bool(mlir::Value)> isStale);

mlir::Value createInteger(mlir::OpBuilder &builder, mlir::Location loc,
                          mlir::Type type, int64_t value);

/// Gives a grid one more index, which becomes its number `dim`.
mlir::Value insertIndex(GridOp grid, unsigned dim, mlir::OpFoldResult bound,
                        int64_t step);
mlir::Value appendIndex(GridOp grid, mlir::OpFoldResult bound, int64_t step);

/// The subview of `sizes` that starts at the first element of `memref`. With a
/// `type`, it drops the unit axes that that lacks.
mlir::TypedValue<mlir::MemRefType>
createCorner(mlir::OpBuilder &builder, mlir::Location loc, mlir::Value memref,
             llvm::ArrayRef<mlir::OpFoldResult> sizes,
             mlir::MemRefType type = {});

/// Converts each element of a tensor as `tile.copy` does.
mlir::Value convertElements(mlir::OpBuilder &builder, mlir::Location loc,
                            mlir::Value tensor, mlir::Type element);

/// True of a constant scalar or tile whose bits are all zero.
bool isZero(mlir::Value value);

} // namespace tile

#endif // TILE_DIALECT_TILE_TRANSFORMS_UTILS_H
