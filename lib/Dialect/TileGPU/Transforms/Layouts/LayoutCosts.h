//===- LayoutCosts.h - What a layout costs an op ----------------*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_LAYOUTCOSTS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_LAYOUTCOSTS_H

#include "tile/Dialect/Tile/Analysis/Access.h"

namespace tile {

// Costs count a warp's instructions, roughly, and waits as their equivalent.

/// How often an op runs, relative to one outside all loops.
int64_t estimateFrequency(mlir::Operation *op);

/// Of bringing a tile of that type from one layout to another.
int64_t getConversionCost(const Layout &from, const Layout &to,
                          mlir::Type type);

/// The same through shared memory, which joins any two.
int64_t getSharedRouteCost(const Layout &from, const Layout &to,
                           mlir::Type type);

/// Of moving such a tile to or from global memory.
int64_t getGlobalAccessCost(const WindowAnalysis &memory, const Layout &layout,
                            mlir::Type type);

/// Of any other op that works on tiles in that layout.
int64_t getWorkCost(mlir::Operation *op, const Layout &layout);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_LAYOUTCOSTS_H
