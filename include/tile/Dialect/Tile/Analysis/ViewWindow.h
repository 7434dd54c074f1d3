//===- ViewWindow.h - A tile of a view, traced to memory --------*- C++ -*-===//

#ifndef TILE_DIALECT_TILE_ANALYSIS_VIEWWINDOW_H
#define TILE_DIALECT_TILE_ANALYSIS_VIEWWINDOW_H

#include "tile/Dialect/Tile/Analysis/IndexExpr.h"
#include "tile/Dialect/Tile/IR/TileOps.h"

namespace tile {

/// The strided memref at the end of a chain of views.
mlir::TypedValue<mlir::MemRefType> getViewedMemRef(mlir::Value view);

/// Says where each element of a window of a view lies, and when it exists.
class ViewWindow {
public:
  /// An element exists if `0 <= value < limit`. This says anything only where
  /// the earlier guards hold.
  struct Guard {
    bool operator==(const Guard &) const = default;

    IndexExpr value;
    IndexExpr limit;
  };

  /// Looks at any one `part` of the window, by default all of it. `keptDigits`
  /// is as in `IndexAlgebra::keepDigitsOf`.
  ViewWindow(const TileWindow &window, mlir::Operation *user, Facts &facts,
             llvm::ArrayRef<int64_t> part = {}, unsigned keptDigits = 0);

  /// The only axis of `memref` along which the tile's coordinate `dim` moves,
  /// if it does so one by one and no other coordinate does.
  std::optional<int64_t> findAxisOf(int dim) const;
  /// True if `expr` is a uniform value plus the tile's coordinate `dim`.
  bool follows(const IndexExpr &expr, int dim) const;
  bool isUniform(const IndexExpr &expr) const {
    return algebra.getCoordinates(expr) == 0;
  }

  IndexAlgebra algebra;
  mlir::TypedValue<mlir::MemRefType> memref;
  /// For each axis of `memref`: an element's coordinate, and the size.
  llvm::SmallVector<Guard, 0> position;
  /// Only those that can fail.
  llvm::SmallVector<Guard, 0> guards;

private:
  void guard(const Guard &needed);
};

/// A part of `window` that is `width` long along `dim`, and 1 along the others.
Coordinates getVectorShape(const TileWindow &window, int dim, int64_t width);

} // namespace tile

#endif // TILE_DIALECT_TILE_ANALYSIS_VIEWWINDOW_H
