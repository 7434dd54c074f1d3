//===- ViewWindow.cpp - A tile of a view, traced to memory ----------------===//

#include "tile/Dialect/Tile/Analysis/ViewWindow.h"

using namespace mlir;
using namespace tile;

TypedValue<MemRefType> tile::getViewedMemRef(Value view) {
  while (auto op = view.getDefiningOp<ViewOp>())
    view = op.getSource();
  return cast<TypedValue<MemRefType>>(view);
}

Coordinates tile::getVectorShape(const TileWindow &window, int dim,
                                 int64_t width) {
  Coordinates shape(window.shape.size(), 1);
  shape[dim] = width;
  return shape;
}

ViewWindow::ViewWindow(const TileWindow &window, Operation *user, Facts &facts,
                       ArrayRef<int64_t> part, unsigned keptDigits)
    : algebra(user, facts), memref(window.memref) {
  algebra.keepDigitsOf(keptDigits);
  SmallVector<IndexExpr> coordinates;
  for (int64_t axis : llvm::seq(window.getType().getRank()))
    coordinates.push_back(algebra.get(window.getIndex(axis)));
  for (auto [dim, axis, extent] : llvm::enumerate(window.dims, window.shape))
    coordinates[axis] =
        coordinates[axis] +
        algebra.getCoordinate(static_cast<int64_t>(dim), extent,
                              part.empty() ? extent : part[dim]);

  while (true) {
    position.clear();
    for (auto [axis, coordinate] : llvm::enumerate(coordinates))
      guard(position.emplace_back(
          coordinate, algebra.getSize(memref, static_cast<int64_t>(axis))));
    auto view = memref.getDefiningOp<ViewOp>();
    if (!view)
      return;
    auto symbols = llvm::map_to_vector(
        view.getSymbols(), [&](Value symbol) { return algebra.get(symbol); });
    coordinates =
        llvm::map_to_vector(view.getMap().getResults(), [&](AffineExpr expr) {
          return algebra.evaluate(expr, coordinates, symbols);
        });
    memref = view.getSource();
  }
}

void ViewWindow::guard(const Guard &needed) {
  const auto &[value, limit] = needed;
  IndexExpr tested =
      algebra.staysWithin(value, limit) ? algebra.getUniform(value) : value;
  auto holds = [&](const IndexExpr &expr) {
    return algebra.getFact(expr).min >= 0 && algebra.isBelow(expr, limit);
  };
  if (!holds(value) && !holds(tested) &&
      !llvm::is_contained(guards, Guard{tested, limit}))
    guards.push_back({tested, limit});
  algebra.assume(value, limit);
  if (tested != value)
    algebra.assume(tested, limit);
}

bool ViewWindow::follows(const IndexExpr &expr, int dim) const {
  const IndexLeaf *leaf = algebra.match(expr - algebra.getUniform(expr),
                                        IndexLeaf::Kind::Coordinate);
  return leaf && leaf->axis == dim;
}

std::optional<int64_t> ViewWindow::findAxisOf(int dim) const {
  std::optional<int64_t> found;
  for (auto [axis, place] : llvm::enumerate(position)) {
    if (!(algebra.getCoordinates(place.value) & 1U << dim))
      continue;
    if (found || !follows(place.value, dim))
      return std::nullopt;
    found = axis;
  }
  return found;
}
