//===- Im2col.h - Views that TMA's im2col mode can walk ---------*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_IM2COL_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_IM2COL_H

#include "tile/Dialect/Tile/Transforms/ViewSupport.h"
#include "tile/Layout/Shared.h"

namespace tile {

/// A tile of a view whose rows are consecutive places of a filter on a batch of
/// images, and whose every panel is some channels of one of the filter's taps.
class Im2colCopy {
public:
  /// Fails with the reason if TMA cannot fill those panels from the window.
  static llvm::Expected<Im2colCopy> match(CopyOp copy, const Panels &panels,
                                          Facts &facts);
  /// The widest panels, along the tile's coordinate `inner`, that match.
  static llvm::Expected<Panels> findPanels(CopyOp copy, int inner,
                                           Facts &facts);

  /// Emits one `tile_gpu.tma_load` for each box. With `blocks` above 1, each
  /// block of the cluster fetches its share of the rows for all.
  void issue(mlir::OpBuilder &builder, const mlir::IRMapping &mapping,
             mlir::Value buffer, mlir::Value channel, mlir::Value slot,
             int64_t blocks);

private:
  struct SpatialAxis {
    int64_t axis;
    /// The pixel's digit `(pixel floordiv weight) mod count` moves by `step`.
    IndexExpr weight, count;
    int64_t step = 1;
    /// The corners, and how far the tap lies beyond the lower one.
    int64_t lower = 0;
    IndexExpr upper = {}, tap = {};
  };

  Im2colCopy(CopyOp copy, const Panels &panels, Facts &facts);
  llvm::Error findAxes();
  llvm::Error findCorners(SpatialAxis &along);
  llvm::Error checkGuards();
  mlir::Value createMap(IndexBuilder &indices, int64_t rows);
  int64_t getPanelWidth() const;

  CopyOp copy;
  Panels panels;
  ViewWindow view;
  int64_t channelAxis = 0;
  int64_t batchAxis = 0;
  /// Innermost first.
  llvm::SmallVector<SpatialAxis, 0> spatial;
  /// The number of a row's pixel, and how many pixels an image has.
  IndexExpr pixel, imagePixels = 1;
};

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_IM2COL_H
