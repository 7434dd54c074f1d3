//===- PassSupport.h - What the passes share --------------------*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILE_TRANSFORMS_PASSSUPPORT_H
#define TILE_LIB_DIALECT_TILE_TRANSFORMS_PASSSUPPORT_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/Tile/IR/TileOps.h"
#include "llvm/Support/FormatVariadic.h"

namespace tile {

/// What earlier passes have written into a launch. Each includes those before.
enum class Decided : uint8_t { Instructions, Registers, Buffers, Accesses };

/// Runs `rewrite` on each launch until one fails. A launch that lacks `needed`
/// is an error that names the pass to run first.
mlir::LogicalResult
forEachLaunch(mlir::ModuleOp module, Decided needed,
              llvm::function_ref<mlir::LogicalResult(LaunchOp)> rewrite);

/// The ops of a kind inside `root`, inner ones first, for a rewrite to go over.
template <typename OpT>
llvm::SmallVector<OpT> collect(mlir::Operation *root) {
  llvm::SmallVector<OpT> ops;
  root->walk([&](OpT op) { ops.push_back(op); });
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

/// How many `scf` loops enclose `op` within its launch.
int getLoopDepth(mlir::Operation *op);

/// The warps that share the tiles at `op`.
int64_t getWarps(mlir::Operation *op);

/// A barrier for the warps that run the builder's block.
BarrierOp createBarrier(mlir::OpBuilder &builder, mlir::Location loc);

mlir::Value createInteger(mlir::OpBuilder &builder, mlir::Location loc,
                          mlir::Type type, int64_t value);

/// Converts each element of a tensor as `tile.copy` does.
mlir::Value convertElements(mlir::OpBuilder &builder, mlir::Location loc,
                            mlir::Value tensor, mlir::Type element);

/// `tensor` in that layout, through a conversion if it has another.
mlir::Value convertLayout(mlir::OpBuilder &builder, mlir::Location loc,
                          mlir::Value tensor, const Layout &layout);

/// Stores a tensor in a new shared buffer.
mlir::Value stageInShared(mlir::OpBuilder &builder, mlir::Location loc,
                          mlir::Value tensor);

AllocOp createBuffer(mlir::OpBuilder &builder, mlir::Location loc,
                     llvm::ArrayRef<int64_t> shape, mlir::Type element);

/// Replaces a copy by loads and stores, through registers of that layout.
void expandCopy(CopyOp copy, LayoutAttr layout = {});

/// True of a constant scalar or tile whose bits are all zero.
bool isZero(mlir::Value value);

/// True if every element that a copy may read from outside is all zero bits.
bool fillsWithZeros(CopyOp copy, Facts &facts);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILE_TRANSFORMS_PASSSUPPORT_H
