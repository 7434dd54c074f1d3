//===- Edges.cpp - Keeps what lies past a range's end out of results ------===//

#include "Builder/Edges.h"

#include "Builder/Shapes.h"
#include "Builder/Types.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "tile/Dialect/Tile/Analysis/IndexExpr.h"
#include "tile/Dialect/Tile/Analysis/Maxima.h"

using namespace mlir;
using namespace tile;
using namespace tile::language;

Value language::findLimit(Emitter &e, const Span &span, int64_t size) {
  Facts facts;
  IndexAlgebra algebra(e.getParent(), facts);
  auto isWhole = [&](Value end) {
    return algebra.getFact(algebra.get(end) - algebra.get(span.lo))
        .isMultipleOf(size);
  };
  // Of two ends, one that falls between tiles cuts none.
  Value limit = span.hi;
  while (!isWhole(limit)) {
    auto least = limit.getDefiningOp<arith::MinSIOp>();
    if (!least || !(isWhole(least.getLhs()) || isWhole(least.getRhs())))
      return limit;
    limit = isWhole(least.getLhs()) ? least.getRhs() : least.getLhs();
  }
  return {};
}

Value language::getEnd(Emitter &e, const TileRange &range) {
  Value end = e.apply<arith::AddIOp>(range.start, e.getIndex(range.size));
  return range.limit ? e.apply<arith::MinSIOp>(end, range.limit) : end;
}

Value language::getLength(Emitter &e, const TileRange &range) {
  Value size = e.getIndex(range.size);
  if (!range.limit)
    return size;
  return e.apply<arith::MinUIOp>(
      e.apply<arith::SubIOp>(range.limit, range.start), size);
}

Value language::buildInsideMask(Emitter &e, const Axes &axes, unsigned axis) {
  Value length = convert(e, getLength(e, *axes[axis].range), e.getI32Type());
  Tile lengths = broadcastTo(e, makeTile(e, length, {}), axes);
  Value places =
      IotaOp::create(e, lengths->value.getType(), lengths->getDim(axis));
  return e.compare(arith::CmpIPredicate::slt, places, lengths->value);
}

static Padding::Kind classify(TypedAttr value) {
  if (matchPattern(value, m_Zero()) || matchPattern(value, m_AnyZeroFloat()))
    return Padding::Zero;
  return matchPattern(value, m_NegInfFloat()) ? Padding::MinusInfinity
                                              : Padding::Unknown;
}

Tile language::pad(Emitter &e, const Tile &tile, unsigned axis,
                   TypedAttr value) {
  if (!tile->axes[axis].mayBePadded())
    return tile;
  Padding::Kind kind = classify(value);
  if (kind != Padding::Unknown && tile->padding[axis].kind == kind) {
    for (const OptionalCut *cut : tile->padding[axis].cuts)
      cut->apply();
    return tile;
  }

  Value inside = buildInsideMask(e, tile->axes, axis);
  Value kept = tile->value;
  // A mask that hides elements behind the same value can hide these too.
  SplatElementsAttr hidden;
  if (auto masked = kept.getDefiningOp<arith::SelectOp>();
      masked && masked.getCondition().getType() == inside.getType() &&
      matchPattern(masked.getFalseValue(), m_Constant(&hidden)) &&
      hidden.getSplatValue<Attribute>() == value) {
    inside = e.apply<arith::AndIOp>(masked.getCondition(), inside);
    kept = masked.getTrueValue();
  }
  // Later users take the padded tile too, so that only one stays in registers.
  bool replaces = tile->value.getParentBlock() == e.getBlock() && !tile->form &&
                  !getUniform(e, tile);
  Tile result = replaces ? tile : std::make_shared<TileState>(*tile);
  result->value = e.select(inside, kept, e.getSplat(kept.getType(), value));
  result->form.reset();
  for (Padding &other : result->padding)
    if (other.kind != kind)
      other = {};
  result->padding[axis] = {kind};
  return result;
}

Tile language::padWithZeros(Emitter &e, const Tile &tile, unsigned axis) {
  return pad(e, tile, axis, e.getZeroAttr(tile->getElementType()));
}

static Padding inferAlong(ArrayRef<Tile> operands, Operation *op,
                          unsigned axis) {
  constexpr size_t mostCuts = 8;
  Padding first = operands.front()->padding[axis];
  const Padding &last = operands.back()->padding[axis];
  if (first.kind == Padding::Zero && last.kind == Padding::Zero &&
      isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::AddIOp,
          arith::SubIOp, arith::MulIOp, math::AbsFOp>(op)) {
    llvm::append_range(first.cuts, last.cuts);
    return first.cuts.size() <= mostCuts ? first : Padding();
  }
  // These make a softmax's weights zero past the end without a second mask.
  if (first.kind != Padding::MinusInfinity)
    return {};
  if (isa<math::ExpOp, math::Exp2Op>(op))
    return {Padding::Zero};
  APFloat factor(0.0);
  if ((isa<arith::SubFOp>(op) &&
       findMaximum(op->getOperand(1), op->getOperand(0),
                   operands[0]->getDim(axis))) ||
      (isa<arith::MulFOp>(op) &&
       matchPattern(op->getOperand(1), m_ConstantFloat(&factor)) &&
       factor.isFiniteNonZero() && !factor.isNegative()))
    return first;
  return {};
}

void language::inferPadding(ArrayRef<Tile> operands, const Tile &result) {
  Operation *op = result->value.getDefiningOp();
  auto values =
      llvm::map_range(operands, [](const Tile &tile) { return tile->value; });
  if (op && llvm::equal(op->getOperands(), values))
    for (auto [axis, padding] : llvm::enumerate(result->padding))
      padding = inferAlong(operands, op, axis);
}
