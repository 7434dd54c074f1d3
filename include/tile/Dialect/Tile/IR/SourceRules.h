//===- SourceRules.h - What a program may be written in ---------*- C++ -*-===//

#ifndef TILE_DIALECT_TILE_IR_SOURCERULES_H
#define TILE_DIALECT_TILE_IR_SOURCERULES_H

#include "mlir/IR/BuiltinOps.h"

namespace tile {

constexpr int64_t kMaxTileElements = int64_t{1} << 22;
constexpr int64_t kMaxTileRank = 8;
/// The matrices of one product.
constexpr int64_t kMaxBatch = 256;

/// Ops that may stand only in a grid, and only outside one.
bool isDeviceOp(mlir::Operation *op);
bool isHostOp(mlir::Operation *op);

/// What finds the bounds of an inner grid is repeated, so it can only read.
bool mayPrecedeInnerGrid(mlir::Operation &op);

bool suitsTensorMemory(mlir::Type element);

/// Refuses a hint on a loop of a program that stands outside every grid.
mlir::LogicalResult checkHints(mlir::Operation *op);

/// Refuses the ops, attributes and encodings of a verified module that the
/// language lacks, that only passes may write, or that would be ignored. These
/// rules hold for every target, and before helpers are inlined. With
/// `maySpecialize`, a program may be marked as its own only variant.
mlir::LogicalResult checkSource(mlir::ModuleOp module,
                                bool maySpecialize = false);

} // namespace tile

#endif // TILE_DIALECT_TILE_IR_SOURCERULES_H
