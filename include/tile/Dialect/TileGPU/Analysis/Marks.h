//===- Marks.h - What passes note about speed -------------------*- C++ -*-===//

#ifndef TILE_DIALECT_TILEGPU_ANALYSIS_MARKS_H
#define TILE_DIALECT_TILEGPU_ANALYSIS_MARKS_H

#include "mlir/IR/Operation.h"

namespace tile {

/// On a loop: the cycles that the scheduler expects of one trip.
constexpr llvm::StringLiteral kCyclesAttr = "tile_gpu.cycles";
/// And the registers that each thread needs meanwhile.
constexpr llvm::StringLiteral kRegistersAttr = "tile_gpu.registers";
/// On a launch: one tile's epilogue runs beside another's products.
constexpr llvm::StringLiteral kOverlapsTilesAttr = "tile_gpu.overlaps_tiles";
/// On code that runs only for unusual data.
constexpr llvm::StringLiteral kColdAttr = "tile_gpu.cold";

/// Says that the speed of what `op` holds is not worth any resource.
inline void markCold(mlir::Operation *op) {
  op->setAttr(kColdAttr, mlir::UnitAttr::get(op->getContext()));
}

inline bool isCold(mlir::Operation *op) {
  return op && (op->hasAttr(kColdAttr) || isCold(op->getParentOp()));
}

} // namespace tile

#endif // TILE_DIALECT_TILEGPU_ANALYSIS_MARKS_H
