//===- IndexForms.cpp - Index tiles as formulas of their coordinates ------===//

#include "Builder/IndexForms.h"

#include "Builder/Shapes.h"
#include "Builder/Types.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "tile/Dialect/Tile/Analysis/IndexExpr.h"

#include <numeric>

using namespace mlir;
using namespace tile;
using namespace tile::language;

/// A larger formula is given up, since shared parts may double it at each step.
static constexpr int kMaxNodes = 128;
/// Offsets up to this, and their differences, fit 32 bits.
static constexpr int64_t kSmallOffset = 1 << 28;

Tile language::count(Emitter &e, Value start, TileAxis axis) {
  if (failed(checkSize(e, {axis})))
    return nullptr;
  Tile tile = broadcastTo(e, makeTile(e, start, {}), {axis});
  if (axis.isUnit())
    return tile;
  tile->value = e.apply<arith::AddIOp>(
      IotaOp::create(e, tile->value.getType(), 0), tile->value);
  tile->form = {start, e.getAffineDimExpr(0)};
  return tile;
}

std::optional<IndexForm> language::getForm(Emitter &e, const Tile &tile) {
  Value scalar = getUniform(e, tile);
  if (!scalar)
    return tile->form;
  return IndexForm{convert(e, scalar, e.getIndexType()),
                   e.getAffineConstantExpr(0)};
}

/// The scalar that a symbol or a constant stands for.
static Value getScalar(Emitter &e, AffineExpr expr) {
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return e.symbols[symbol.getPosition()];
  return e.getIndex(cast<AffineConstantExpr>(expr).getValue());
}

/// The dividend of a remainder, as `divideForm` has summed it.
static IndexForm splitDividend(Emitter &e, AffineExpr dividend) {
  auto sum = dyn_cast<AffineBinaryOpExpr>(dividend);
  if (sum && sum.getKind() == AffineExprKind::Add &&
      isa<AffineSymbolExpr>(sum.getRHS()))
    return {getScalar(e, sum.getRHS()), sum.getLHS()};
  return {e.getIndex(0), dividend};
}

/// The least and greatest of offsets that are small sums of multiples of the
/// coordinates, or of their remainders.
static std::optional<Fact> getBounds(Emitter &e, AffineExpr offsets,
                                     const Axes &axes) {
  std::optional<Fact> bounds;
  if (auto constant = dyn_cast<AffineConstantExpr>(offsets)) {
    bounds = Fact::getConstant(constant.getValue());
  } else if (auto dim = dyn_cast<AffineDimExpr>(offsets)) {
    const TileAxis &axis = axes[dim.getPosition()];
    if (!axis.range || axis.range->start)
      bounds = Fact{0, axis.size - 1};
  } else if (offsets.getKind() == AffineExprKind::Mod) {
    auto remainder = cast<AffineBinaryOpExpr>(offsets);
    std::optional<Fact> dividend =
        getBounds(e, splitDividend(e, remainder.getLHS()).offsets, axes);
    Fact divisor = Facts().get(getScalar(e, remainder.getRHS()));
    if (dividend && dividend->min >= 0 && divisor.min > 0)
      bounds = Fact{0, divisor.max - 1};
  } else if (auto binary = dyn_cast<AffineBinaryOpExpr>(offsets)) {
    std::optional<Fact> left = getBounds(e, binary.getLHS(), axes);
    std::optional<Fact> right = getBounds(e, binary.getRHS(), axes);
    if (left && right && offsets.getKind() == AffineExprKind::Add)
      bounds = *left + *right;
    else if (left && right && offsets.getKind() == AffineExprKind::Mul)
      bounds = *left * *right;
  }
  if (bounds && (bounds->min < -kSmallOffset || bounds->max > kSmallOffset))
    return std::nullopt;
  return bounds;
}

bool language::isNatural(Emitter &e, const Tile &tile) {
  std::optional<IndexForm> form = getForm(e, tile);
  std::optional<Fact> bounds =
      form ? getBounds(e, form->offsets, tile->axes) : std::nullopt;
  return bounds && bounds->min >= 0 && Facts().get(form->base).min >= 0;
}

Value language::divideDown(Emitter &e, Value a, Value b, bool wantsRemainder,
                           bool isNatural) {
  Facts facts;
  APInt constant;
  auto splat = b.getDefiningOp<tensor::SplatOp>();
  bool isPositive = matchPattern(b, m_ConstantInt(&constant))
                        ? constant.isStrictlyPositive()
                        : facts.get(splat ? splat.getInput() : b).min >= 0;
  if (isPositive && (isNatural || facts.get(a).min >= 0))
    return wantsRemainder ? e.apply<arith::RemUIOp>(a, b)
                          : e.apply<arith::DivUIOp>(a, b);
  if (!wantsRemainder)
    return e.apply<arith::FloorDivSIOp>(a, b);
  if (isPositive && constant.isPowerOf2())
    return e.apply<arith::AndIOp>(
        a, e.getSplat(a.getType(), constant.getSExtValue() - 1));
  // A remainder whose sign differs from the divisor's is one divisor off.
  using enum arith::CmpIPredicate;
  Value zero = e.getSplat(a.getType(), 0);
  Value rest = e.apply<arith::RemSIOp>(a, b);
  Value isOff = e.apply<arith::AndIOp>(
      e.compare(ne, rest, zero),
      e.compare(slt, e.apply<arith::XOrIOp>(rest, b), zero));
  return e.select(isOff, e.apply<arith::AddIOp>(rest, b), rest);
}

static IndexForm divideForm(Emitter &e, const IndexForm &form, const Axes &axes,
                            Value divisor, bool wantsRemainder) {
  // A tile that holds no multiple of the divisor after its first element has
  // one quotient.
  Facts facts;
  std::optional<Fact> bounds = getBounds(e, form.offsets, axes);
  Fact by = facts.get(divisor);
  if (bounds && bounds->min >= 0 && by.min > 0 &&
      bounds->max < std::gcd(facts.get(form.base).divisor, by.divisor))
    return {divideDown(e, form.base, divisor, wantsRemainder),
            wantsRemainder ? form.offsets : e.getAffineConstantExpr(0)};
  AffineExpr whole = form.offsets + e.getSymbol(form.base);
  // An empty view may divide by zero, but not by the constant.
  AffineExpr symbol = by.min > 0 ? e.getSymbol(divisor)
                                 : e.getAffineSymbolExpr(e.symbols.size());
  if (by.min <= 0)
    e.symbols.push_back(divisor);
  return {e.getIndex(0),
          wantsRemainder ? whole % symbol : whole.floorDiv(symbol)};
}

static std::optional<IndexForm> combine(Emitter &e, StringRef op, IndexForm a,
                                        IndexForm b, const Axes &axes) {
  if (op == "+")
    return IndexForm{e.apply<arith::AddIOp>(a.base, b.base),
                     a.offsets + b.offsets};
  if (op == "-")
    return IndexForm{e.apply<arith::SubIOp>(a.base, b.base),
                     a.offsets - b.offsets};
  if (op == "*" && a.offsets == 0)
    std::swap(a, b);
  if (!(b.offsets == 0))
    return std::nullopt;
  if (op == "*")
    return IndexForm{e.apply<arith::MulIOp>(a.base, b.base),
                     a.offsets * e.getSymbol(b.base)};
  if ((op == "/" || op == "%") && getConstantIntValue(b.base).value_or(0) >= 0)
    return divideForm(e, a, axes, b.base, op == "%");
  return std::nullopt;
}

std::optional<IndexForm> language::combineForms(Emitter &e, StringRef op,
                                                const Tile &a, const Tile &b) {
  if (!a->form && !b->form)
    return std::nullopt;
  std::optional<IndexForm> left = getForm(e, a);
  std::optional<IndexForm> right = getForm(e, b);
  std::optional<IndexForm> form =
      left && right ? combine(e, op, *left, *right, a->axes) : std::nullopt;
  if (!form)
    return form;
  int nodes = 0;
  form->offsets.walk([&](AffineExpr node) {
    auto constant = dyn_cast<AffineConstantExpr>(node);
    nodes += constant && !llvm::isInt<32>(constant.getValue()) ? kMaxNodes : 1;
  });
  return nodes < kMaxNodes ? form : std::nullopt;
}

/// Offsets that `getBounds` knows, as a tensor.
static Value buildOffsets(Emitter &e, AffineExpr offsets, const Tile &like,
                          Type type) {
  if (auto constant = dyn_cast<AffineConstantExpr>(offsets))
    return e.getSplat(type, constant.getValue());
  if (auto dim = dyn_cast<AffineDimExpr>(offsets))
    return IotaOp::create(e, type, like->getDim(dim.getPosition()));
  auto binary = cast<AffineBinaryOpExpr>(offsets);
  if (offsets.getKind() == AffineExprKind::Mod) {
    auto spread = [&](Value index) {
      Value narrow = convert(e, index, e.getI32Type());
      return broadcastTo(e, makeTile(e, narrow, {}), like->axes)->value;
    };
    auto [base, rest] = splitDividend(e, binary.getLHS());
    Value divisor = getScalar(e, binary.getRHS());
    Value start = spread(divideDown(e, base, divisor, /*wantsRemainder=*/true));
    return e.apply<arith::RemUIOp>(
        e.apply<arith::AddIOp>(buildOffsets(e, rest, like, type), start),
        spread(divisor));
  }
  Value left = buildOffsets(e, binary.getLHS(), like, type);
  auto factor = dyn_cast<AffineConstantExpr>(binary.getRHS());
  // The compiler bounds a mask only through positive factors.
  if (offsets.getKind() == AffineExprKind::Mul && factor &&
      factor.getValue() < 0)
    return e.apply<arith::SubIOp>(
        e.getSplat(type, 0),
        e.apply<arith::MulIOp>(left, e.getSplat(type, -factor.getValue())));
  Value right = buildOffsets(e, binary.getRHS(), like, type);
  return offsets.getKind() == AffineExprKind::Add
             ? e.apply<arith::AddIOp>(left, right)
             : e.apply<arith::MulIOp>(left, right);
}

Value language::compareForms(Emitter &e, arith::CmpIPredicate predicate,
                             const Tile &a, const Tile &b) {
  if (!a->form && !b->form)
    return {};
  std::optional<IndexForm> left = getForm(e, a);
  std::optional<IndexForm> right = getForm(e, b);
  if (!left || !right || !getBounds(e, left->offsets, a->axes) ||
      !getBounds(e, right->offsets, a->axes))
    return {};
  // The distance is exact as an unsigned number, and any beyond the offsets'
  // reach compares as the next does.
  Value larger = e.apply<arith::MaxSIOp>(left->base, right->base);
  auto getLead = [&](Value base) {
    Value lead = e.apply<arith::MinUIOp>(e.apply<arith::SubIOp>(larger, base),
                                         e.getIndex(2 * kSmallOffset + 1));
    return convert(e, lead, e.getI32Type());
  };
  Value distance =
      e.apply<arith::SubIOp>(getLead(left->base), getLead(right->base));
  Value shift = broadcastTo(e, makeTile(e, distance, {}), a->axes)->value;
  Type type = shift.getType();
  return e.compare(
      predicate, buildOffsets(e, left->offsets, a, type),
      e.apply<arith::AddIOp>(buildOffsets(e, right->offsets, a, type), shift));
}

std::optional<int64_t> language::getStaticLength(Emitter &e, const Span &span) {
  if (span.lo == e.getIndex(0))
    if (std::optional<int64_t> end = getConstantIntValue(span.hi))
      return end;
  Facts facts;
  IndexAlgebra algebra(e.getParent(), facts);
  return (algebra.get(span.hi) - algebra.get(span.lo)).getConstant();
}
