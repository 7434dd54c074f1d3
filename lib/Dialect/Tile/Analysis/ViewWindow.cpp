//===- ViewWindow.cpp - A tile of a view, traced to memory ----------------===//

#include "tile/Dialect/Tile/Analysis/ViewWindow.h"

using namespace mlir;
using namespace tile;

TypedValue<MemRefType> tile::getViewedMemRef(Value view) {
  while (auto op = view.getDefiningOp<ViewOp>())
    view = op.getSource();
  return cast<TypedValue<MemRefType>>(view);
}

ViewWindow tile::getVectorOfView(const TileWindow &window, int dim,
                                 int64_t width, Facts &facts) {
  Coordinates shape(window.shape.size(), 1);
  shape[dim] = width;
  return {window, facts, shape};
}

ViewWindow::ViewWindow(const TileWindow &window, Facts &facts,
                       ArrayRef<int64_t> part, unsigned keptDigits)
    : algebra(window.memref.getDefiningOp(), facts), memref(window.memref) {
  algebra.keepDigitsOf(keptDigits);
  SmallVector<IndexExpr> coordinates;
  for (int64_t axis : llvm::seq(window.getType().getRank()))
    coordinates.push_back(algebra.get(window.getIndex(axis)));
  for (auto [dim, axis, extent] : llvm::enumerate(window.dims, window.shape))
    coordinates[axis] =
        coordinates[axis] +
        algebra.getCoordinate(static_cast<int64_t>(dim), extent,
                              part.empty() ? extent : part[dim]);

  for (unsigned number = 0;;) {
    position.clear();
    for (auto [axis, coordinate] : llvm::enumerate(coordinates))
      guard(
          position.emplace_back(
              coordinate, algebra.getSize(memref, static_cast<int64_t>(axis))),
          number++);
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

void ViewWindow::guard(const Place &place, unsigned number) {
  const auto &[value, limit] = place;
  isNarrow &= algebra.getFact(value).fitsIn32Bits() &&
              algebra.getFact(limit).fitsIn32Bits();
  IndexExpr tested =
      algebra.staysWithin(value, limit) ? algebra.getUniform(value) : value;
  auto holds = [&](const IndexExpr &expr) {
    return algebra.getFact(expr).min >= 0 && algebra.isBelow(expr, limit);
  };
  if (!holds(value) && !holds(tested))
    guards.push_back(
        {{tested, limit}, number, !algebra.isAllOrNothing(tested, limit)});
  algebra.assume(value, limit);
  if (tested != value)
    algebra.assume(tested, limit);
}

bool ViewWindow::tests(const Guard &guard, const Place &place) const {
  return guard.limit == place.limit &&
         (guard.value == place.value ||
          (guard.value == algebra.getUniform(place.value) &&
           algebra.staysWithin(place.value, place.limit)));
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
