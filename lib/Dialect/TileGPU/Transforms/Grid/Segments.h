//===- Segments.h - The work of a grid whose loops are shared ---*- C++ -*-===//
//
// A segment is the part of a range of `Sharing` that lies in one tile. Which
// tiles come last is known only once the grid is distributed. Until then, an
// extra first index stands for all that a block needs to know of its segment,
// so that every pass sees a plain grid. This file packs and unpacks that index.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_GRID_SEGMENTS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_GRID_SEGMENTS_H

#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// The op that chooses the segments which `grid` runs or joins, or null.
ShareLoopOp getSharing(GridOp grid);
/// True of the grid that joins the segments' states.
bool joinsSegments(GridOp grid);
/// True if `op` writes a segment's state.
bool storesPartialState(mlir::Operation *op);

/// What the first index of the grid over segments says.
struct Segment {
  Segment(mlir::ImplicitLocOpBuilder &builder, mlir::Value index);
  /// At which of its tile's `trips` it starts or ends.
  mlir::Value getTrip(mlir::ImplicitLocOpBuilder &builder, mlir::Value trips,
                      bool isEnd) const;

  /// As fractions of the tile, in fixed point.
  mlir::Value from, to;
  /// Where its state goes.
  mlir::Value slot;
  mlir::Value isFirst;
  /// Neither holds of an empty segment.
  mlir::Value isWhole, isPartial;
};

/// What the first index of the grid over joins says.
struct TileParts {
  TileParts(mlir::ImplicitLocOpBuilder &builder, mlir::Value index);

  mlir::Value firstSlot, count;
};

/// On the host: about how many parts a shared tile has, and at least one.
mlir::Value countPartsOfTile(mlir::ImplicitLocOpBuilder &builder,
                             ShareLoopOp sharing);

/// Numbers the work of both launches. The blocks of a cluster work in step, so
/// tiles and ranges count clusters here.
class SegmentNumbering {
public:
  struct Item {
    /// Its tile's number among all, and the value of the grid's first index.
    mlir::Value tile, index;
    mlir::Value isWhole = {};
  };

  /// Fits the choice to what is now known of the first launch, which has that
  /// many `tiles`.
  SegmentNumbering(ShareLoopOp sharing, LaunchOp launch, mlir::Value tiles);

  /// Whole tiles come first, then each range's first segment, and then, if any
  /// range has one, each range's second.
  Item getSegment(mlir::ImplicitLocOpBuilder &builder, mlir::Value number,
                  mlir::Value rank) const;
  Item getJoin(mlir::ImplicitLocOpBuilder &builder, mlir::Value number,
               mlir::Value rank) const;

  /// All on the host.
  mlir::Value whole, shared, ranges, items;
  /// How many clusters the first launch asks for.
  mlir::Value clusters;

private:
  /// The larger of `shared` or `ranges`, and one.
  mlir::Value sharedDivisor, rangesDivisor;
};

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_GRID_SEGMENTS_H
