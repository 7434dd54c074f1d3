//===- Remaps.cpp - Views through index maps ------------------------------===//

#include "Frame.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "tile/Dialect/Tile/IR/Rules.h"

using namespace mlir;
using namespace tile;
using namespace tile::reference;

/// Divisors must be positive. Sums and products wrap.
static int64_t evaluate(AffineExpr expr, ArrayRef<int64_t> dims,
                        ArrayRef<int64_t> symbols) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return dims[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return symbols[symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expr);
  int64_t left = evaluate(binary.getLHS(), dims, symbols);
  int64_t right = evaluate(binary.getRHS(), dims, symbols);
  if (expr.getKind() == AffineExprKind::Add)
    return static_cast<int64_t>(__int128{left} + right);
  if (expr.getKind() == AffineExprKind::Mul)
    return static_cast<int64_t>(__int128{left} * right);
  if (expr.getKind() == AffineExprKind::Mod)
    return llvm::mod(left, right);
  return expr.getKind() == AffineExprKind::FloorDiv
             ? llvm::divideFloorSigned(left, right)
             : llvm::divideCeilSigned(left, right);
}

View Frame::remap(ViewOp op) {
  const View &source = getView(op.getSource());
  Coordinates sizes = getMixed(op.getType().getShape(), op.getSizes());
  for (Value size : op.getSizes())
    if (int64_t given = getInteger(size); given < 0)
      failIfChecked(size, "is given the negative size " + Twine(given));
  Remap step = {source, op.getMap(), {}};
  for (Value symbol : op.getSymbols())
    step.symbols.push_back(getInteger(symbol));
  View view = {{0, Coordinates(sizes.size())},
               sizes,
               source.buffer,
               std::make_shared<Remap>(step)};
  view.isVoid = llvm::any_of(sizes, [](int64_t size) { return size < 1; });
  // Inner divisors come first, so one that has no value is never reached.
  for (AffineExpr expr : getDivisors(step.map)) {
    int64_t divisor = view.isVoid ? 1 : evaluate(expr, {}, step.symbols);
    if (divisor > 0)
      continue;
    failIfChecked(op->getOperands().drop_front(),
                  "needs a positive divisor, not " + Twine(divisor));
    view.isVoid = true;
  }
  return view;
}

static bool isInside(ArrayRef<int64_t> place, const View &view) {
  return !view.isVoid &&
         llvm::equal(place, view.sizes, [](int64_t index, int64_t size) {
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
      for (AffineExpr expr : view->remap->map.getResults())
        next.push_back(evaluate(expr, place, view->remap->symbols));
      place = next;
    }
    if (isInside(place, *view))
      inside.emplace_back(ordinal,
                          view->offset + linearize(place, view->strides));
  }
  return inside;
}
