//===- SplitReduction.h - The parts of splitting a sum among blocks -------===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_SPLITREDUCTION_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_SPLITREDUCTION_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// Why ranges of `loop`'s iterations cannot run in different blocks, with the
/// rest of `grid` in a later launch. Empty if they can. A program that has
/// requested it also allows its own additions to be regrouped.
llvm::StringRef findObstacleToSplit(GridOp grid, mlir::scf::ForOp loop,
                                    bool isRequested);

/// If `grid` only loads, computes elementwise and stores, cuts its tiles into
/// bands of rows with at least that many elements, and gives it one more index,
/// which runs over the bands. Returns whether it did.
bool subdivideElementwiseGrid(GridOp grid, int64_t bandElements);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_SPLITREDUCTION_H
