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

/// True if a loop carries nothing, and its trips may run in any order and in
/// any blocks, whatever else `grid` does.
bool hasIndependentTrips(mlir::scf::ForOp loop, GridOp grid);

/// The loop that holds all of a grid's writes, if its iterations are
/// independent.
mlir::scf::ForOp findSharedLoop(GridOp grid);

/// The op that says how the states of a loop's parts are joined, if any does.
MergeOp findMerge(mlir::scf::ForOp loop);

/// Replaces a merge, whose operands are loads of the first part, by its region
/// applied to all parts. `group` of them are loaded at a time.
void mergeOtherParts(MergeOp merge, int64_t parts, int64_t group);

/// How a grid's tiles have been cut into bands of rows.
struct Bands {
  /// How many rows of a tile may reach memory.
  int64_t rows;
  /// For each load that is cut, the axis of its memref along which.
  llvm::DenseMap<mlir::Value, int64_t> axes;
};

/// If `grid` only loads, computes elementwise and stores, cuts its tiles into
/// bands of rows with at least that many elements, and gives it one more index,
/// which runs over the bands.
std::optional<Bands> subdivideElementwiseGrid(GridOp grid,
                                              int64_t bandElements);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_SPLITREDUCTION_H
