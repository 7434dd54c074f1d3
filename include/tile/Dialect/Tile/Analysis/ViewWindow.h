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
  /// A coordinate, which is inside if `0 <= value < limit`.
  struct Place {
    bool operator==(const Place &) const = default;

    IndexExpr value;
    IndexExpr limit;
  };
  /// A place that may be outside. It says anything only where the earlier
  /// guards hold.
  struct Guard : Place {
    /// Counts the axes of all steps, and so does not depend on the part.
    unsigned number;
    /// It is not known to treat all elements of a part alike.
    bool mayCut;
  };

  /// Looks at any one `part` of the window, by default all of it. `keptDigits`
  /// is as in `IndexAlgebra::keepDigitsOf`.
  ViewWindow(const TileWindow &window, Facts &facts,
             llvm::ArrayRef<int64_t> part = {}, unsigned keptDigits = 0);

  /// The only axis of `memref` along which the tile's coordinate `dim` moves,
  /// if it does so one by one and no other coordinate does.
  std::optional<int64_t> findAxisOf(int dim) const;
  /// True if `expr` is a uniform value plus the tile's coordinate `dim`.
  bool follows(const IndexExpr &expr, int dim) const;
  bool isUniform(const IndexExpr &expr) const {
    return algebra.getCoordinates(expr) == 0;
  }

  /// True if the guard tests that `place` is inside.
  bool tests(const Guard &guard, const Place &place) const;

  IndexAlgebra algebra;
  mlir::TypedValue<mlir::MemRefType> memref;
  /// An element's place along each axis of `memref`.
  llvm::SmallVector<Place, 0> position;
  llvm::SmallVector<Guard, 0> guards;
  /// The coordinates and sizes of all steps fit in 32 bits.
  bool isNarrow = true;

private:
  void guard(const Place &place, unsigned number);
};

/// Looks at any vector of `width` elements along the tile's coordinate `dim`.
ViewWindow getVectorOfView(const TileWindow &window, int dim, int64_t width,
                           Facts &facts);

} // namespace tile

#endif // TILE_DIALECT_TILE_ANALYSIS_VIEWWINDOW_H
