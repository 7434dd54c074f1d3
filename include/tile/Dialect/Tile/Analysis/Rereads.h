//===- Rereads.h - Tiles that a later loop loads again ----------*- C++ -*-===//

#ifndef TILE_DIALECT_TILE_ANALYSIS_REREADS_H
#define TILE_DIALECT_TILE_ANALYSIS_REREADS_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/Tile/IR/TileOps.h"

namespace tile {

/// Bounds on the trips of a loop whose step is positive.
int64_t getLeastTrips(mlir::scf::ForOp loop, Facts &facts);
std::optional<int64_t> getMostTrips(mlir::scf::ForOp loop, Facts &facts);

/// Loads from global memory, each in the body of another loop over one range,
/// that give the same tile in the same trip. The loops count a signed index in
/// constant steps. What they compute for the loads is harmless in any trip.
struct Reread {
  LoadOp first;
  llvm::SmallVector<LoadOp, 2> later;
};

/// The rereads among the loops of `block`, in the order of their first loads.
llvm::SmallVector<Reread> findRereads(mlir::Block &block);

} // namespace tile

#endif // TILE_DIALECT_TILE_ANALYSIS_REREADS_H
