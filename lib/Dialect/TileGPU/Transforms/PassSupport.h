//===- PassSupport.h - What the passes share --------------------*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_PASSSUPPORT_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_PASSSUPPORT_H

#include "mlir/IR/BuiltinOps.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// Runs `rewrite` on each launch until one fails.
mlir::LogicalResult
forEachLaunch(mlir::ModuleOp module,
              llvm::function_ref<mlir::LogicalResult(LaunchOp)> rewrite);

/// How many `scf` loops enclose `op` within its launch.
int getLoopDepth(mlir::Operation *op);

/// The warps that share the tiles at `op`.
int64_t getWarps(mlir::Operation *op);

/// The pass that made a ring has ordered the accesses to it.
bool isRing(mlir::Value root);

/// True if only a barrier can keep the later accesses behind the earlier ones.
bool needsBarrier(llvm::ArrayRef<MemoryUse> earlier,
                  llvm::ArrayRef<MemoryUse> later);

/// A barrier for the warps that run the builder's block.
BarrierOp createBarrier(mlir::OpBuilder &builder, mlir::Location loc);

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

/// True if every element that a copy may read from outside is all zero bits.
bool fillsWithZeros(CopyOp copy, Facts &facts);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_PASSSUPPORT_H
