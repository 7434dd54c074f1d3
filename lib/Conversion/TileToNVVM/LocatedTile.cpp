//===- LocatedTile.cpp - Addresses and guards through an index map --------===//

#include "LocatedTile.h"

using namespace mlir;
using namespace tile;

LocatedTile::LocatedTile(Emitter &emitter, MemRefType type, ValueRange lowered,
                         Ints threadCoordinates)
    : emitter(emitter), located(getLocatedAttr(type)),
      elementBytes(getElementBytes(type)), pointer(lowered.front()),
      threadCoordinates(std::move(threadCoordinates)) {
  size_t rank = located.getPosition().getValue().getNumResults();
  for (Value value : lowered.drop_front())
    (strides.size() < rank ? strides : symbols).push_back(emitter.wrap(value));
}

size_t LocatedTile::countLoweredIntegers(LocatedAttr located) {
  AffineMap position = located.getPosition().getValue();
  return position.getNumResults() + position.getNumSymbols();
}

static unsigned getCoordinates(AffineExpr expr) {
  unsigned coordinates = 0;
  expr.walk([&](AffineExpr part) {
    if (auto dim = dyn_cast<AffineDimExpr>(part))
      coordinates |= 1U << dim.getPosition();
  });
  return coordinates;
}

static std::pair<const void *, Coordinates> getKey(AffineExpr expr,
                                                   Coordinates distance) {
  unsigned used = getCoordinates(expr);
  for (auto [dim, along] : llvm::enumerate(distance))
    along *= used >> dim & 1;
  return {expr.getAsOpaquePointer(), distance};
}

/// The high half of the product with the reciprocal is at most one too low.
Int LocatedTile::divideUnsigned(const Int &dividend, AffineExpr divisor) {
  if (auto constant = dyn_cast<AffineConstantExpr>(divisor))
    return dividend / constant.getValue();
  unsigned bits = located.getIndexBits();
  unsigned position = cast<AffineSymbolExpr>(divisor).getPosition();
  Int by = symbols[position].withBits(bits);
  if (std::optional<int64_t> constant = by.getConstant())
    return dividend / *constant;
  Int estimate = emitter.wrap(
      arith::MulUIExtendedOp::create(emitter, dividend.get(emitter, bits),
                                     symbols[position + 1].get(emitter, bits))
          .getHigh());
  return select(dividend - estimate * by < by, estimate, estimate + 1);
}

Int LocatedTile::divide(AffineBinaryOpExpr expr, const Coordinates &distance) {
  auto key = getKey(expr, distance);
  if (auto found = quotients.find(key); found != quotients.end())
    return found->second;
  unsigned bits = located.getIndexBits();
  Int dividend = evaluate(expr.getLHS(), distance, bits);
  // Rounding down is symmetric about -1/2.
  Int sign = located.getIsSigned() ? select(dividend < 0, -1, 0) : 0;
  return quotients[key] =
             (divideUnsigned(dividend ^ sign, expr.getRHS()) ^ sign)
                 .withBits(bits);
}

void LocatedTile::addTerms(AffineExpr expr, const Int &factor,
                           const Coordinates &distance, unsigned bits,
                           Sum &sum) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (expr.getKind() == AffineExprKind::Add) {
    addTerms(binary.getLHS(), factor, distance, bits, sum);
    return addTerms(binary.getRHS(), factor, distance, bits, sum);
  }
  if (expr.getKind() == AffineExprKind::Mul)
    return addTerms(binary.getLHS(),
                    factor * evaluate(binary.getRHS(), distance, bits),
                    distance, bits, sum);
  auto add = [&](const Int &term, const Int &by) {
    Int product = (term.withBits(bits) * by).withBits(bits);
    if (product.getConstant() && llvm::isInt<24>(product.getMin()))
      sum.constant += product.getMin();
    else
      sum.parts[getCoordinates(expr)] += product;
  };
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return add(constant.getValue(), factor);
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return add(symbols[symbol.getPosition()], factor);
  if (auto dim = dyn_cast<AffineDimExpr>(expr)) {
    add(threadCoordinates[dim.getPosition()], factor);
    return add(distance[dim.getPosition()], factor);
  }
  Int quotient = divide(binary, distance);
  if (expr.getKind() != AffineExprKind::Mod)
    return add(quotient, factor);
  // If all threads have the same quotient, the remainder is linear.
  Int divisor = evaluate(binary.getRHS(), distance, bits);
  if (!quotient.getConstant())
    return add(evaluate(binary.getLHS(), distance, bits) - quotient * divisor,
               factor);
  addTerms(binary.getLHS(), factor, distance, bits, sum);
  add(divisor * -quotient.getMin(), factor);
}

Int LocatedTile::evaluate(AffineExpr expr, const Coordinates &distance,
                          unsigned bits) {
  Sum sum;
  addTerms(expr, 1, distance, bits, sum);
  Int value;
  for (const auto &[coordinates, part] : llvm::reverse(sum.parts))
    value += part;
  return (value + sum.constant).withBits(bits);
}

Value LocatedTile::getAddress(const Coordinates &distance) {
  constexpr unsigned immediateBits = 24;
  unsigned bits = located.getOffsetBits();
  std::map<unsigned, Int> parts;
  int64_t immediate = 0;
  for (auto [expr, stride] : llvm::zip_equal(
           located.getPosition().getValue().getResults(), strides)) {
    Sum sum;
    addTerms(expr, 1, distance, bits, sum);
    Int moved = stride.withBits(bits) * sum.constant;
    if (moved.getConstant() && llvm::isInt<immediateBits>(moved.getMin()))
      immediate += moved.getMin();
    else
      parts[0] += moved;
    for (const auto &[coordinates, part] : sum.parts)
      parts[coordinates] += part * stride.withBits(bits);
  }
  Int offset = parts[0];
  for (const auto &[coordinates, part] : llvm::reverse(parts))
    if (coordinates != 0)
      offset += part;
  Value address = emitter.addBytes(pointer, offset.withBits(bits).withBits(64) *
                                                elementBytes);
  return emitter.addBytes(address, immediate * elementBytes);
}

Int LocatedTile::exists(const Coordinates &distance) {
  ArrayRef<AffineExpr> pairs = located.getGuards().getValue().getResults();
  Int all = 1;
  for (; !pairs.empty(); pairs = pairs.drop_front(2)) {
    auto [guard, isNew] =
        guards.try_emplace({pairs.data(), getKey(pairs[0], distance).second});
    if (isNew) {
      unsigned bits = located.getIndexBits();
      Int value = evaluate(pairs[0], distance, bits);
      Int limit = evaluate(pairs[1], distance, bits);
      guard->second =
          value.getMin() >= 0 || value.getConstant()
              ? (-1 < value) & (value < limit)
              : emitter.wrap(LLVM::ICmpOp::create(
                    emitter, LLVM::ICmpPredicate::ult, value.get(emitter, bits),
                    limit.get(emitter, bits)));
    }
    all &= guard->second;
  }
  return all;
}

Int LocatedTile::countExisting(const Coordinates &distance, int64_t width) {
  ArrayRef<AffineExpr> pairs = located.getGuards().getValue().getResults();
  Int count = width;
  for (size_t cut : llvm::seq(located.getCuts())) {
    Int left = clamp(evaluate(pairs[2 * cut + 1] - pairs[2 * cut], distance,
                              located.getIndexBits()),
                     0, width)
                   .withBits(32);
    count = select(left < count, left, count);
  }
  return count;
}
