//===- Splitting.h - Which loop the compiler may split ----------*- C++ -*-===//

#ifndef TILE_DIALECT_TILEGPU_TRANSFORMS_SPLITTING_H
#define TILE_DIALECT_TILEGPU_TRANSFORMS_SPLITTING_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/IR/TileOps.h"
#include "tile/Runtime/Sharing.h"

namespace tile {

/// The loop of `grid` whose split is left to `chooseSharing`, if any, and what
/// the grid is likely to allow.
std::optional<std::pair<mlir::scf::ForOp, SharingScope>>
findOpenSplit(GridOp grid);

} // namespace tile

#endif // TILE_DIALECT_TILEGPU_TRANSFORMS_SPLITTING_H
