//===- Remaps.cpp - Views through index maps ------------------------------===//

#include "Frame.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace tile;
using namespace tile::reference;

View Frame::remap(ViewOp op) {
  const View &source = getView(op.getSource());
  Coordinates sizes = getMixed(op.getType().getShape(), op.getSizes());
  if (llvm::any_of(sizes, [](int64_t size) { return size < 0; }))
    fail("is given a negative size");
  Remap step = {source, op.getMap(), {}};
  for (Value symbol : op.getSymbols())
    step.symbols.push_back(getInteger(symbol));
  return {{0, Coordinates(sizes.size())},
          sizes,
          source.buffer,
          std::make_shared<Remap>(step)};
}

/// Nothing, if a divisor is not positive. Sums and products wrap.
static std::optional<int64_t> evaluate(AffineExpr expr, ArrayRef<int64_t> dims,
                                       ArrayRef<int64_t> symbols) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return dims[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return symbols[symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expr);
  std::optional<int64_t> left = evaluate(binary.getLHS(), dims, symbols);
  std::optional<int64_t> right = evaluate(binary.getRHS(), dims, symbols);
  if (!left || !right)
    return std::nullopt;
  if (expr.getKind() == AffineExprKind::Add)
    return static_cast<int64_t>(__int128{*left} + *right);
  if (expr.getKind() == AffineExprKind::Mul)
    return static_cast<int64_t>(__int128{*left} * *right);
  if (*right < 1)
    return std::nullopt;
  if (expr.getKind() == AffineExprKind::Mod)
    return llvm::mod(*left, *right);
  return expr.getKind() == AffineExprKind::FloorDiv
             ? llvm::divideFloorSigned(*left, *right)
             : llvm::divideCeilSigned(*left, *right);
}

static bool isInside(ArrayRef<int64_t> place, const View &view) {
  return llvm::equal(place, view.sizes, [](int64_t index, int64_t size) {
    return index >= 0 && index < size;
  });
}

std::vector<std::pair<int64_t, int64_t>>
Frame::locate(const TileWindow &window) {
  Coordinates start(window.getType().getRank());
  for (auto [index, value] : llvm::zip(start, window.indices))
    index = getInteger(value);
  Strided inTile = Strided::getRowMajor(window.shape);
  const View &whole = getView(window.memref);

  std::vector<std::pair<int64_t, int64_t>> inside;
  for (int64_t ordinal : llvm::seq(llvm::product_of(window.shape))) {
    Coordinates place = start;
    for (auto [axis, extent, stride] :
         llvm::zip_equal(window.dims, window.shape, inTile.strides))
      llvm::AddOverflow(place[axis], ordinal / stride % extent, place[axis]);
    const View *view = &whole;
    for (; view->remap && isInside(place, *view); view = &view->remap->source) {
      Coordinates next;
      for (AffineExpr expr : view->remap->map.getResults()) {
        std::optional<int64_t> index =
            evaluate(expr, place, view->remap->symbols);
        if (!index) {
          fail("goes through a view whose divisor is not positive");
          return {};
        }
        next.push_back(*index);
      }
      place = next;
    }
    if (isInside(place, *view))
      inside.emplace_back(ordinal,
                          view->offset + linearize(place, view->strides));
  }
  return inside;
}
