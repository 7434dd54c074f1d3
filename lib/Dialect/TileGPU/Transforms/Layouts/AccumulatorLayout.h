//===- AccumulatorLayout.h - How threads share a product --------*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_ACCUMULATORLAYOUT_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_ACCUMULATORLAYOUT_H

#include "tile/Dialect/Tile/Analysis/Products.h"

namespace tile {

/// The accumulator layout that wastes least on padding and then loads the
/// fewest operand elements. With `wholeRows`, warps split rows rather than
/// columns where that wastes no more.
Layout chooseAccumulatorLayout(GemmOp gemm,
                               const MatrixInstruction &instruction,
                               int64_t warps, bool wholeRows);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_LAYOUTS_ACCUMULATORLAYOUT_H
