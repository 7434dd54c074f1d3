//===- Hoist.h - Moves a value's computation out of an op -------*- C++ -*-===//

#ifndef TILE_DIALECT_TILE_TRANSFORMS_HOIST_H
#define TILE_DIALECT_TILE_TRANSFORMS_HOIST_H

#include "mlir/IR/Operation.h"

namespace tile {

/// Moves the ops inside `scope` that compute `value` to just before it. Returns
/// false, and moves none, unless they are few and `isMovable` holds of each.
bool hoist(mlir::Value value, mlir::Operation *scope,
           llvm::function_ref<bool(mlir::Operation *)> isMovable);

} // namespace tile

#endif // TILE_DIALECT_TILE_TRANSFORMS_HOIST_H
