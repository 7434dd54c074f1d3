//===- Fusion.h - Elementwise ops that share one launch ---------*- C++ -*-===//

#ifndef TILE_LIB_IMPORT_LINALG_FUSION_H
#define TILE_LIB_IMPORT_LINALG_FUSION_H

#include "Elementwise.h"
#include "Problems.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tile {

/// Replaces `op` by the body of `kernel`, which solves its problem, together
/// with the elementwise ops around it that can run in that kernel.
mlir::LogicalResult replaceByKernel(mlir::Operation *op, const Problem &problem,
                                    mlir::func::FuncOp kernel);

/// Replaces `first`, and the ops after it that can join it, by one grid.
/// Returns the addresses that the ops had.
llvm::SmallVector<mlir::Operation *> replaceByGrid(const Elementwise &first);

} // namespace tile

#endif // TILE_LIB_IMPORT_LINALG_FUSION_H
