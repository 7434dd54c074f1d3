//===- Skeleton.h - Copies the control flow that a role needs ---*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_SKELETON_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_SKELETON_H

#include "mlir/IR/IRMapping.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"

namespace tile {

/// Builds a copy of a grid that has only the ops, and carries only the values,
/// of `slice`. `visit` is called in place of every other op whose block is
/// copied.
void cloneSkeleton(
    mlir::OpBuilder &builder, GridOp grid, const ScalarSlice &slice,
    llvm::function_ref<void(mlir::Operation *, mlir::IRMapping &)> visit);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_SCHEDULE_SKELETON_H
