//===- Work.h - What a program asks of a GPU --------------------*- C++ -*-===//

#ifndef TILE_LIB_TUNING_WORK_H
#define TILE_LIB_TUNING_WORK_H

#include "Traffic.h"
#include "Usage.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "tile/Runtime/Sharing.h"

namespace tile::tuning {

/// Straight code of one role: a tile's own, or the body of one of its loops.
struct Part {
  /// How often it runs for each tile.
  Spread count;
  Usage usage;
  llvm::SmallVector<Transfer, 2> transfers;
  /// What the scheduler expects of it, or zero.
  double scheduledCycles = 0;
  bool isLoop = false;
  /// It runs beside the computing warps, which do not wait for its code.
  bool isConcurrent = false;
  bool isInSharedLoop = false;
};

/// A loop that blocks may share, as the launch or static sizes decide.
struct OpenSplit {
  mlir::Location place;
  SharingScope scope;
  double stateBytes = 0;
  Quantity trips = {};
};

struct ArrayUse {
  /// Nothing if it is unknown.
  std::optional<Quantity> bytes;
  /// An earlier launch has just made it, or a later one reads it at once.
  bool isWorkspace = false;
  /// More than one loop of a tile reads it.
  bool isReread = false;
};

struct GridWork {
  /// Or the grid, before any pass. It only tells launches apart.
  const mlir::Operation *launch = nullptr;
  /// Of the grid in the source.
  unsigned line = 0;
  /// How often the host launches it.
  Quantity launches = 1;
  Quantity tiles;
  int64_t warps = 0;
  /// Before any pass: the warps that are worth trying, the likeliest first.
  llvm::SmallVector<int64_t, 4> suitableWarps;
  /// The blocks that fit a multiprocessor.
  double occupancy = 1;
  int64_t clusterSize = 1;
  /// For each computing thread: the registers that it lacks, or else minus
  /// those that it has to spare.
  double spills = 0;
  bool isPersistent = false;
  bool overlapsTiles = false;
  std::optional<OpenSplit> split;
  std::vector<Part> parts;
  llvm::MapVector<mlir::Value, ArrayUse> arrays;
};

/// In the source, or zero.
unsigned getLine(mlir::Operation *op);

using Work = std::vector<GridWork>;

/// The least that a program can come to, before any pass. Nothing if one of its
/// grids cannot fit. A grid without warps gets those that are likely to suit.
std::optional<Work> measureSource(mlir::func::FuncOp program, Counts &counts);

/// Turns the splits that are open off, and lists them.
std::vector<OpenSplit> closeSplits(mlir::func::FuncOp variant);

/// Of a variant for which all is decided but which block runs which tile.
/// `source` is its program before any pass.
Work measureDecisions(mlir::func::FuncOp variant, mlir::func::FuncOp source,
                      llvm::ArrayRef<OpenSplit> splits, Counts &counts);

} // namespace tile::tuning

#endif // TILE_LIB_TUNING_WORK_H
