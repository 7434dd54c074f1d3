//===- HeldOperands.h - Keeps an invariant A in registers -------*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_HELDOPERANDS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_HELDOPERANDS_H

#include "tile/Dialect/Tile/IR/TileOps.h"

namespace tile {

/// Loads a product's shared A before the loop around it, if the loop does not
/// change it and has the registers to spare. Layouts must have been inferred.
void holdInvariantOperand(GemmOp gemm);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_HELDOPERANDS_H
