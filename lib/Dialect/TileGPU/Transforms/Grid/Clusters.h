//===- Clusters.h - Along which index blocks can form pairs ---------------===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_GRID_CLUSTERS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_GRID_CLUSTERS_H

#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// The most tiles along one of the grid's indices.
int64_t countTiles(GridOp grid, size_t dim);

/// How well pairs of blocks cover the tiles along an index, worst first. A
/// block that is left without a tile repeats its neighbour's work.
enum class PairFit : uint8_t { Illegal, Wasteful, Nearly, Exact };
PairFit getPairFit(GridOp grid, size_t dim);

/// The index along which two blocks could share the tcgen05 instructions of
/// `product`, whose second operand is `b`, or why there is none.
llvm::Expected<size_t> findPairDim(mlir::Operation *product, mlir::Value b,
                                   PairFit least);

/// 0 in the first block of each pair, and 1 in the second.
mlir::Value getRankInPair(mlir::OpBuilder &builder, LaunchOp launch);

/// The TMA copy that a producer warp will issue to fill `buffer`, if any.
CopyOp findProducedCopy(mlir::Value buffer);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_GRID_CLUSTERS_H
