//===- Rereading.h - How often a grid reads the same memory -----*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_REREADING_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_REREADING_H

#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"
#include "llvm/ADT/SetVector.h"

namespace tile {

/// The values that decide `places`, as opposed to how often they are read. Only
/// `withBounds` do they include where a loop starts.
llvm::SetVector<mlir::Value> getAddressInputs(mlir::ValueRange places,
                                              bool withBounds);

/// True if the grid and a loop move a copy along the same axis, as the taps of
/// a filter do. One tile's steps then meet those of its neighbours.
bool slides(CopyOp copy, GridOp grid);

/// An upper bound on a memref's elements.
double countElements(mlir::Value memref, Facts &facts);

/// About how many elements a copy reads in the whole grid, if its place follows
/// from the grid's scalars.
std::optional<double> estimateReads(CopyOp copy, GridOp grid, Facts &facts);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_REREADING_H
