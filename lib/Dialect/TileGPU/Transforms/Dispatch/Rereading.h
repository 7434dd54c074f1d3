//===- Rereading.h - How often a grid reads the same memory -----*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_REREADING_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_REREADING_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"
#include "llvm/ADT/SetVector.h"

namespace tile {

/// The values that decide `places`, as opposed to how often they are read.
llvm::SetVector<mlir::Value> getAddressInputs(mlir::ValueRange places);

/// True if the grid and a loop move a copy along the same axis, as the taps of
/// a filter do. One tile's steps then meet those of its neighbours.
bool slides(CopyOp copy, GridOp grid);

/// True if a copy's rows start inside cache lines, which doubles its requests.
bool straddlesLines(CopyOp copy);

/// True if `access` has another tile for each value of `counter`, which is an
/// index of a grid or of a loop around it. Nothing is proved of an index that
/// is loaded, or of a loop whose range may meet that of the next tile.
bool movesWith(AccessOpInterface access, mlir::Value counter, Facts &facts);

/// How many of a grid's iterations may reach the same tile through `access`.
int64_t countSharers(AccessOpInterface access, GridOp grid, Facts &facts);

/// An upper bound on a loop's trips.
double countTrips(mlir::scf::ForOp loop, Facts &facts);

/// An upper bound on a memref's elements.
double countElements(mlir::Value memref, Facts &facts);

/// About how many elements a copy reads in the whole grid, if its place follows
/// from the grid's scalars.
std::optional<double> estimateReads(CopyOp copy, GridOp grid, Facts &facts);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_REREADING_H
