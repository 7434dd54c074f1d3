//===- LocateViews.cpp - Writes a view's composed map into the IR ---------===//

#include "Transfers/LocateViews.h"

#include "tile/Dialect/Tile/Analysis/Access.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

using namespace mlir;
using namespace tile;

namespace {

/// Turns expressions into affine ones, in which all that is uniform is a
/// symbol.
class MapWriter {
public:
  MapWriter(const ViewWindow &view, OpBuilder &builder, Operation *access)
      : view(view), builder(builder), indices(view.algebra, builder, access),
        loc(access->getLoc()) {
    for (const ViewWindow::Place &place : view.position)
      scan(place.value);
    for (const ViewWindow::Guard &guard : view.guards)
      scan(guard.value);
  }

  AffineExpr write(const IndexExpr &expr);
  AffineExpr writeLimit(const IndexExpr &limit);

  SmallVector<Value> symbols;
  unsigned bits = 32;
  bool isSigned = false;

private:
  void scan(const IndexExpr &expr);
  AffineExpr addSymbol(Value value);
  AffineExpr writeUniform(const IndexExpr &expr);
  AffineExpr writeDivision(AffineExprKind kind, AffineExpr dividend,
                           const IndexExpr &divisor);
  AffineExpr writeLeaf(const IndexLeaf &leaf);

  const ViewWindow &view;
  OpBuilder &builder;
  IndexBuilder indices;
  Location loc;
  std::map<IndexExpr::Terms, AffineExpr> uniforms, divisors;
};

} // namespace

void MapWriter::scan(const IndexExpr &expr) {
  const IndexAlgebra &algebra = view.algebra;
  bool isNarrow = view.isNarrow;
  for (const auto &[monomial, coefficient] : expr.getTerms())
    for (unsigned number : monomial) {
      const IndexLeaf &leaf = algebra[number];
      if (leaf.kind != IndexLeaf::Kind::Digit || !leaf.coordinates)
        continue;
      isSigned |= leaf.dividend.min < 0;
      isNarrow &= leaf.dividend.fitsIn32Bits() &&
                  algebra.getFact(leaf.divisor).fitsIn32Bits() &&
                  algebra.getFact(leaf.radix).fitsIn32Bits();
      scan(leaf.operand);
    }
  if (!isNarrow)
    bits = 64;
}

AffineExpr MapWriter::addSymbol(Value value) {
  symbols.push_back(value);
  return builder.getAffineSymbolExpr(symbols.size() - 1);
}

AffineExpr MapWriter::writeUniform(const IndexExpr &expr) {
  if (std::optional<int64_t> constant = expr.getConstant())
    return builder.getAffineConstantExpr(*constant);
  AffineExpr &symbol = uniforms[expr.getTerms()];
  if (!symbol)
    symbol = addSymbol(indices.build(expr));
  return symbol;
}

AffineExpr MapWriter::writeLimit(const IndexExpr &limit) {
  if (view.algebra.getFact(limit).min >= 0)
    return writeUniform(limit);
  return addSymbol(indices.buildAtLeast(limit, 0));
}

AffineExpr MapWriter::writeDivision(AffineExprKind kind, AffineExpr dividend,
                                    const IndexExpr &divisor) {
  // MLIR takes multiples of a constant out of a dividend. What is left could be
  // negative or wide where the whole is not, so that constant becomes a symbol.
  if (divisor.getConstant()) {
    AffineExpr result =
        getAffineBinaryOpExpr(kind, dividend, writeUniform(divisor));
    auto division = dyn_cast<AffineBinaryOpExpr>(result);
    if (!division || result == dividend ||
        (division.getKind() == kind && division.getLHS() == dividend))
      return result;
  }
  AffineExpr &symbol = divisors[divisor.getTerms()];
  if (!symbol) {
    symbol = addSymbol(indices.buildAtLeast(divisor, 1));
    Value reciprocal = createReciprocal(symbols.back(), bits);
    addSymbol(arith::IndexCastUIOp::create(builder, loc, builder.getIndexType(),
                                           reciprocal));
  }
  return getAffineBinaryOpExpr(kind, dividend, symbol);
}

AffineExpr MapWriter::writeLeaf(const IndexLeaf &leaf) {
  if (leaf.kind == IndexLeaf::Kind::Coordinate)
    return builder.getAffineDimExpr(leaf.axis);
  AffineExpr quotient = writeDivision(AffineExprKind::FloorDiv,
                                      write(leaf.operand), leaf.divisor);
  return leaf.radix == 0
             ? quotient
             : writeDivision(AffineExprKind::Mod, quotient, leaf.radix);
}

AffineExpr MapWriter::write(const IndexExpr &expr) {
  // The maps are affine, so a term has at most one leaf that is not uniform.
  std::map<unsigned, IndexExpr> factors;
  for (const auto &[monomial, coefficient] : expr.getTerms())
    for (unsigned leaf : monomial)
      if (view.algebra[leaf].coordinates)
        factors[leaf] =
            factors[leaf] +
            IndexExpr(monomial, coefficient).factorOut({{leaf}, 1}).first;
  AffineExpr sum = builder.getAffineConstantExpr(0);
  for (const auto &[leaf, factor] : factors) {
    AffineExpr varying = writeLeaf(view.algebra[leaf]);
    sum = sum + varying * writeUniform(factor);
  }
  return sum + writeUniform(view.algebra.getUniform(expr));
}

static unsigned getOffsetBits(const MemRefFacts &memref) {
  // Half of the range is left for offsets within a tile.
  Fact twice = Fact::getConstant(0);
  for (auto [size, stride] : llvm::zip_equal(memref.sizes, memref.strides))
    twice = twice + Fact{0, size.max} * stride * Fact{-2, 2};
  return twice.fitsIn32Bits() ? 32 : 64;
}

void tile::locateView(const WindowUse &use, Facts &facts) {
  const TileWindow &window = use.window;
  ViewWindow view(window, facts);

  // Only `cp.async` moves part of a vector.
  auto *uncut = view.guards.begin();
  if (isa<CopyOp>(use.op)) {
    WindowAnalysis memory(window, facts);
    uncut = llvm::partition(view.guards, [&](const ViewWindow::Guard &guard) {
      return llvm::is_contained(memory.cutting, guard.number);
    });
  }

  OpBuilder builder(use.op);
  MapWriter writer(view, builder, use.op);
  SmallVector<AffineExpr> position;
  for (const ViewWindow::Place &place : view.position)
    position.push_back(writer.write(place.value));
  SmallVector<AffineExpr> guards;
  for (const ViewWindow::Guard &guard : view.guards)
    guards.append({writer.write(guard.value), writer.writeLimit(guard.limit)});
  auto getMap = [&](ArrayRef<AffineExpr> results) {
    return AffineMapAttr::get(AffineMap::get(window.shape.size(),
                                             writer.symbols.size(), results,
                                             builder.getContext()));
  };
  auto located = builder.getAttr<LocatedAttr>(
      getMap(position), getMap(guards), uncut - view.guards.begin(),
      writer.bits, getOffsetBits(facts.getMemRef(view.memref)),
      writer.isSigned);
  use.redirect(TileWindow::getWhole(LocateOp::create(
      builder, use.op->getLoc(),
      MemRefType::get(window.shape, window.getType().getElementType(),
                      MemRefLayoutAttrInterface(), located),
      view.memref, writer.symbols)));
}
