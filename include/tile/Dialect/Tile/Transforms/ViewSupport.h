//===- ViewSupport.h - What the passes share for views ----------*- C++ -*-===//

#ifndef TILE_DIALECT_TILE_TRANSFORMS_VIEWSUPPORT_H
#define TILE_DIALECT_TILE_TRANSFORMS_VIEWSUPPORT_H

#include "mlir/IR/IRMapping.h"
#include "tile/Dialect/Tile/Analysis/ViewWindow.h"

namespace tile {

/// A load, a store, or one side of a copy.
struct WindowUse {
  /// Those inside `root` that go through views.
  static llvm::SmallVector<WindowUse, 0> collectViews(mlir::Operation *root);

  /// Makes the op use another window of the same shape.
  void redirect(const TileWindow &to) const;

  mlir::Operation *op;
  bool isWrite;
  TileWindow window;
};

/// Computes uniform expressions with `arith` ops. What the host can compute, it
/// computes once, before the launch.
class IndexBuilder {
public:
  /// `mapping` gives the values that stand for the algebra's at the builder.
  IndexBuilder(const IndexAlgebra &algebra, mlir::OpBuilder &builder,
               mlir::Operation *access, const mlir::IRMapping &mapping = {});

  mlir::Value build(const IndexExpr &expr);
  /// Also if it is a constant. It must be `isKnownToHost`.
  mlir::Value buildOnHost(const IndexExpr &expr);
  /// No less than `least`, even where the algebra's assumptions fail.
  mlir::Value buildAtLeast(const IndexExpr &expr, int64_t least);
  /// Whether all of these uniform guards hold; null if there are none.
  mlir::Value buildCondition(llvm::ArrayRef<ViewWindow::Guard> guards);

  /// Where the part that is looked at starts, along the one coordinate that is
  /// cut.
  int64_t partStart = 0;

private:
  mlir::Value buildLeaf(const IndexLeaf &leaf, mlir::OpBuilder &at);
  mlir::Value buildSum(const IndexExpr &expr, mlir::OpBuilder &at);
  mlir::OpBuilder &getPlace(const IndexExpr &expr);

  const IndexAlgebra &algebra;
  mlir::OpBuilder &builder;
  mlir::Operation *launch;
  mlir::OpBuilder host;
  mlir::Location loc;
  mlir::IRMapping mapping;
};

/// The launch around `op` or, before there is one, the grid.
mlir::Operation *getLaunchOrGrid(mlir::Operation *op);
bool isKnownToHost(mlir::Value value, mlir::Operation *launch);
bool isKnownToHost(const IndexAlgebra &algebra, const IndexExpr &expr,
                   mlir::Operation *launch);

/// The largest unsigned number of `bits`, divided by an `index` or by a
/// number of those bits. It is built right behind the divisor.
mlir::Value createReciprocal(mlir::Value divisor, unsigned bits);

} // namespace tile

#endif // TILE_DIALECT_TILE_TRANSFORMS_VIEWSUPPORT_H
