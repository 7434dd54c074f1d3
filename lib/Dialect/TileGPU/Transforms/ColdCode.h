//===- ColdCode.h - Code that runs only for unusual data --------*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_COLDCODE_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_COLDCODE_H

#include "mlir/IR/Operation.h"

namespace tile {

constexpr llvm::StringLiteral kColdAttr = "tile_gpu.cold";

/// Says that the speed of what `op` holds is not worth any resource.
inline void markCold(mlir::Operation *op) {
  op->setAttr(kColdAttr, mlir::UnitAttr::get(op->getContext()));
}

inline bool isCold(mlir::Operation *op) {
  return op && (op->hasAttr(kColdAttr) || isCold(op->getParentOp()));
}

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_COLDCODE_H
