//===- SplitReduction.h - The parts of splitting a sum among blocks -------===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_SPLITREDUCTION_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_SPLITREDUCTION_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// A loop that is to be split, or null.
struct Split {
  mlir::scf::ForOp loop = {};
  /// Of every tile, unless each launch decides through `sharing`.
  int64_t parts = 1;
  ShareLoopOp sharing = {};
};

/// Decides by the loops' attributes and the sizes, and explains itself.
Split chooseSplit(GridOp grid);

std::optional<int64_t> getKnownTrips(mlir::scf::ForOp loop);
/// How many steps cover `extent`, which may be negative.
mlir::Value countSteps(mlir::ImplicitLocOpBuilder &builder, mlir::Value extent,
                       mlir::Value step);
/// The number of tiles along each index.
llvm::SmallVector<mlir::Value>
countGridTiles(mlir::ImplicitLocOpBuilder &builder, GridOp grid);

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
/// applied to all parts, which follow along the loads' first index. `group` of
/// them are loaded at a time.
void mergeOtherParts(MergeOp merge, int64_t parts, int64_t group,
                     bool mayScan = true);
/// The same for a number of parts that is not constant.
void mergeCountedParts(MergeOp merge, mlir::Value parts, int64_t group,
                       bool zeroIsNeutral);
/// The same for a sum of so many parts that threads share out each group.
void addStackedParts(MergeOp merge, int64_t parts, int64_t group);

/// The load that gives such an operand, or null.
LoadOp getLoadOfPart(mlir::Value first);
/// A merge of `first` that adds.
mlir::Value createSumOfParts(mlir::ImplicitLocOpBuilder &builder,
                             mlir::Value first);
mlir::Value createAddition(mlir::ImplicitLocOpBuilder &builder,
                           mlir::Value left, mlir::Value right);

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
