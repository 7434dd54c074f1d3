//===- FactArithmetic.cpp - What ops make of ranges and divisors ----------===//

#include "FactArithmetic.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"
#include "tile/Dialect/Tile/IR/Rules.h"
#include "tile/Dialect/Tile/IR/TileOps.h"

#include <numeric>

using namespace mlir;
using namespace tile;

int64_t tile::afterWrapping(int64_t divisor) { return divisor & -divisor; }

static int64_t multiplyDivisors(int64_t a, int64_t b) {
  int64_t product = 0;
  return llvm::MulOverflow(a, b, product) ? std::max(a, b) : product;
}

Fact Fact::getConstant(int64_t value) {
  return {value, value, value == Fact().min ? 1 : std::abs(value)};
}

Fact Fact::join(const Fact &other) const {
  return {std::min(min, other.min), std::max(max, other.max),
          std::gcd(divisor, other.divisor)};
}

Fact Fact::operator+(const Fact &other) const {
  Fact sum{.divisor = std::gcd(divisor, other.divisor)};
  if (llvm::AddOverflow(min, other.min, sum.min) ||
      llvm::AddOverflow(max, other.max, sum.max))
    return {.divisor = afterWrapping(sum.divisor)};
  return sum.getValue() ? getConstant(sum.min) : sum;
}

Fact Fact::operator*(const Fact &other) const {
  Fact product{Fact().max, Fact().min,
               multiplyDivisors(divisor, other.divisor)};
  for (int64_t a : {min, max})
    for (int64_t b : {other.min, other.max}) {
      int64_t corner = 0;
      if (llvm::MulOverflow(a, b, corner))
        return {.divisor = afterWrapping(product.divisor)};
      product.min = std::min(product.min, corner);
      product.max = std::max(product.max, corner);
    }
  return product;
}

Fact tile::halve(const Fact &fact) {
  return {fact.min >> 1, fact.max >> 1,
          fact.isMultipleOf(2) ? fact.divisor / 2 : 1};
}

static unsigned getBits(Type type) {
  return ConstantIntRanges::getStorageBitwidth(type);
}

Fact tile::getAnyValue(Type type) {
  if (!type.isIntOrIndex() || getBits(type) >= 64)
    return {};
  return {llvm::minIntN(getBits(type)), llvm::maxIntN(getBits(type))};
}

Fact tile::wrap(Fact fact, Type type) {
  Fact limits = getAnyValue(type);
  if (fact.min >= limits.min && fact.max <= limits.max)
    return fact;
  limits.divisor = afterWrapping(fact.divisor);
  return limits;
}

Fact tile::negate(const Fact &fact) { return fact * Fact::getConstant(-1); }

/// The range of a function that is monotonic in each of its arguments.
static Fact getHull(const Fact &x, const Fact &y,
                    function_ref<int64_t(int64_t, int64_t)> function) {
  auto [min, max] =
      std::minmax({function(x.min, y.min), function(x.min, y.max),
                   function(x.max, y.min), function(x.max, y.max)});
  return {min, max};
}

/// An unsigned operand that is negative here is a huge number.
static Fact getQuotient(Operation *op, const Fact &x, const Fact &y) {
  Type type = op->getResultTypes().front();
  bool roundsUp = isa<arith::CeilDivSIOp, arith::CeilDivUIOp>(op);
  if (isa<arith::DivUIOp, arith::CeilDivUIOp>(op) && (x.min < 0 || y.min < 0)) {
    if (x.min >= 0)
      return {0, x.max};
    if (y.min < (roundsUp ? 3 : 2))
      return getAnyValue(type);
    return {0, static_cast<int64_t>(llvm::maxUIntN(getBits(type)) / y.min) +
                   (roundsUp ? 1 : 0)};
  }
  auto divide = [&](int64_t a, int64_t b) {
    if (isa<arith::FloorDivSIOp>(op))
      return llvm::divideFloorSigned(a, b);
    return roundsUp ? llvm::divideCeilSigned(a, b) : a / b;
  };
  // A divisor of zero counts as one.
  Fact positive = getHull(
      x, {std::max<int64_t>(y.min, 1), std::max<int64_t>(y.max, 1)}, divide);
  if (y.min >= 0)
    return positive;
  if (x.min == Fact().min && y.max >= -1)
    return {};
  Fact negative = getHull(x, {y.min, std::min<int64_t>(y.max, -1)}, divide);
  return wrap(y.max < 0 ? negative : negative.join(positive), type);
}

static Fact getRemainder(Operation *op, const Fact &x, const Fact &y) {
  int64_t divisor = std::gcd(x.divisor, y.divisor);
  bool isUnsigned = isa<arith::RemUIOp>(op);
  if (isUnsigned && (x.min < 0 || y.min < 0))
    divisor = afterWrapping(divisor);
  if (isUnsigned && y.min < 0) {
    Fact rest =
        x.min < 0 ? getAnyValue(op->getResultTypes().front()) : Fact{0, x.max};
    return {rest.min, rest.max, divisor};
  }
  // It is smaller in magnitude than the divisor, and zero if that is.
  int64_t most = std::max(std::max<int64_t>(y.max, 1) - 1, ~y.min);
  if (isUnsigned && x.min < 0)
    return {0, most, divisor};
  if (y.getValue() && y.min > 0 && x.min / y.min == x.max / y.min)
    return {x.min % y.min, x.max % y.min, divisor};
  return {std::clamp<int64_t>(x.min, -most, 0),
          std::clamp<int64_t>(x.max, 0, most), divisor};
}

/// A count of the type's width or more shifts all the bits out.
static Fact getShifted(Operation *op, const Fact &x, Fact count) {
  Type type = op->getResultTypes().front();
  int64_t bits = getBits(type);
  if (count.min < 0)
    count = {count.max < 0 ? bits : 0, bits};
  count = {std::min(count.min, bits), std::min(count.max, bits)};
  if (isa<arith::ShLIOp>(op)) {
    if (count.max >= 63)
      return wrap({.divisor = afterWrapping(x.divisor)}, type);
    int64_t least = int64_t{1} << count.min;
    return wrap(x * Fact{least, int64_t{1} << count.max, least}, type);
  }
  if (isa<arith::ShRUIOp>(op) && x.min < 0) {
    if (count.min == 0)
      return getAnyValue(type);
    return {0, getAnyValue(type).max >> (count.min - 1)};
  }
  if (count.getValue() == 1)
    return halve(x);
  return getHull(x, count, [](int64_t value, int64_t by) {
    return value >> std::min<int64_t>(by, 63);
  });
}

static Fact getAssumed(AssumeOp assume, const Fact &x) {
  int64_t divisor = assume.getDivisor();
  auto [least, most] = assume.getQuotientRange();
  auto round = [&](int64_t value) {
    return std::clamp(llvm::divideFloorSigned(value, divisor), least, most) *
           divisor;
  };
  Fact fact{round(x.min), round(x.max), divisor};
  return x.isMultipleOf(divisor) && fact.min == x.min && fact.max == x.max
             ? x
             : fact;
}

/// Asks the op itself, which knows of ranges but not of divisors.
static Fact inferRange(OpResult result, ArrayRef<Fact> operands) {
  Fact fact = getAnyValue(result.getType());
  auto op = dyn_cast<InferIntRangeInterface>(result.getOwner());
  if (!op)
    return fact;
  SmallVector<ConstantIntRanges> ranges;
  for (auto [type, operand] : llvm::zip_equal(op->getOperandTypes(), operands))
    ranges.push_back(ConstantIntRanges::fromSigned(
        APInt(getBits(type), operand.min, /*isSigned=*/true),
        APInt(getBits(type), operand.max, /*isSigned=*/true)));
  op.inferResultRanges(
      ranges, [&](Value value, const ConstantIntRanges &range) {
        if (value == result)
          fact = {range.smin().getSExtValue(), range.smax().getSExtValue()};
      });
  return fact;
}

Fact tile::applyArithmetic(OpResult result, ArrayRef<Fact> operands) {
  Operation *op = result.getOwner();
  Type type = result.getType();
  const Fact &x = operands.front();
  const Fact &y = operands.back();
  if (isa<arith::AddIOp>(op))
    return wrap(x + y, type);
  if (isa<arith::SubIOp>(op))
    return wrap(x + negate(y), type);
  if (isa<arith::MulIOp>(op))
    return wrap(x * y, type);
  if (isa<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>(op))
    return wrap(x, type);
  if (auto assume = dyn_cast<AssumeOp>(op))
    return getAssumed(assume, x);
  if (isa<arith::SelectOp>(op))
    return operands[1].join(operands[2]);
  if (isa<arith::RemSIOp, arith::RemUIOp>(op))
    return getRemainder(op, x, y);
  if (isDivision(op))
    return getQuotient(op, x, y);
  if (isShift(op))
    return getShifted(op, x, y);

  Fact fact = inferRange(result, operands);
  if (isa<arith::MinSIOp, arith::MaxSIOp, arith::MinUIOp, arith::MaxUIOp>(op))
    fact.divisor = std::gcd(x.divisor, y.divisor);
  if (isa<arith::OrIOp>(op))
    fact.divisor = std::gcd(afterWrapping(x.divisor), afterWrapping(y.divisor));
  if (isa<arith::AndIOp>(op))
    fact.divisor = std::max(afterWrapping(x.divisor), afterWrapping(y.divisor));
  return fact;
}
