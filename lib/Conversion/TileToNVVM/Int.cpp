//===- Int.cpp - Integer expressions that fold as they are built ----------===//

#include "Int.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;

namespace tile {

Int::Int(ImplicitLocOpBuilder &builder, Value value, int64_t low, int64_t high)
    : builder(&builder), value(value), low(low), high(high) {}

Int::Int(ImplicitLocOpBuilder &builder, Value value) {
  if (APInt constant; matchPattern(value, m_ConstantInt(&constant))) {
    low = high = constant.getBitWidth() == 1 ? int64_t{constant.getBoolValue()}
                                             : constant.getSExtValue();
    return;
  }
  if (value.getType().isIndex())
    value = arith::IndexCastOp::create(builder, builder.getI64Type(), value);
  unsigned bits = value.getType().getIntOrFloatBitWidth();
  *this = bits == 1
              ? Int(builder, value, 0, 1)
              : Int(builder, value, llvm::minIntN(bits), llvm::maxIntN(bits));
}

unsigned Int::getBits() const {
  if (!getConstant())
    return value.getType().getIntOrFloatBitWidth();
  return llvm::isInt<32>(low) ? 32 : 64;
}

Value Int::get(ImplicitLocOpBuilder &into, unsigned bits) const {
  Type type = into.getIntegerType(bits);
  if (getConstant())
    return LLVM::ConstantOp::create(
        into, type,
        APInt(bits, low, /*isSigned=*/true, /*implicitTrunc=*/true));
  if (bits == getBits())
    return value;
  if (bits < getBits())
    return LLVM::TruncOp::create(into, type, value);
  if (low >= 0)
    return LLVM::ZExtOp::create(into, type, value);
  return LLVM::SExtOp::create(into, type, value);
}

Int Int::withBits(unsigned bits) const {
  if (getConstant())
    return *this;
  Value resized = get(*builder, bits);
  return llvm::isIntN(bits, low) && llvm::isIntN(bits, high)
             ? Int(*builder, resized, low, high)
             : Int(*builder, resized);
}

template <typename OpT>
Int Int::apply(const Int &a, const Int &b, Range range) {
  if (range && range->first == range->second)
    return range->first;
  ImplicitLocOpBuilder &builder = a.getConstant() ? *b.builder : *a.builder;
  unsigned bits = std::max(a.getBits(), b.getBits());
  Value result =
      OpT::create(builder, a.get(builder, bits), b.get(builder, bits));
  if (range && (bits == 1 || (llvm::isIntN(bits, range->first) &&
                              llvm::isIntN(bits, range->second))))
    return {builder, result, range->first, range->second};
  return {builder, result};
}

/// The hull of an operation's values at the corners of two ranges.
template <typename Checked>
static std::optional<std::pair<int64_t, int64_t>>
getHull(const Int &a, const Int &b, Checked checked) {
  std::pair hull(std::numeric_limits<int64_t>::max(),
                 std::numeric_limits<int64_t>::min());
  for (int64_t x : {a.getMin(), a.getMax()})
    for (int64_t y : {b.getMin(), b.getMax()}) {
      std::optional<int64_t> corner = checked(x, y);
      if (!corner)
        return std::nullopt;
      hull = {std::min(hull.first, *corner), std::max(hull.second, *corner)};
    }
  return hull;
}

/// Constants wrap as the machine's integers do.
template <typename Operation>
static std::optional<int64_t> fold(const Int &a, const Int &b, Operation op) {
  if (!a.getConstant() || !b.getConstant())
    return std::nullopt;
  return static_cast<int64_t>(
      op(static_cast<uint64_t>(a.getMin()), static_cast<uint64_t>(b.getMin())));
}

Int operator+(const Int &a, const Int &b) {
  if (std::optional<int64_t> sum = fold(a, b, std::plus()))
    return *sum;
  if (a.is(0) || b.is(0))
    return a.is(0) ? b : a;
  return Int::apply<LLVM::AddOp>(a, b, getHull(a, b, [](int64_t x, int64_t y) {
                                   return llvm::checkedAdd(x, y);
                                 }));
}

Int operator-(const Int &a, const Int &b) {
  if (std::optional<int64_t> difference = fold(a, b, std::minus()))
    return *difference;
  if (b.is(0))
    return a;
  return Int::apply<LLVM::SubOp>(a, b, getHull(a, b, [](int64_t x, int64_t y) {
                                   return llvm::checkedSub(x, y);
                                 }));
}

Int operator*(const Int &a, const Int &b) {
  if (std::optional<int64_t> product = fold(a, b, std::multiplies()))
    return *product;
  if (a.is(1) || b.is(1))
    return a.is(1) ? b : a;
  return Int::apply<LLVM::MulOp>(a, b, getHull(a, b, [](int64_t x, int64_t y) {
                                   return llvm::checkedMul(x, y);
                                 }));
}

Int operator/(const Int &a, int64_t b) {
  if (b == 1)
    return a;
  if (a.getConstant() || a.low >= 0)
    return Int::apply<LLVM::UDivOp>(a, b, {{a.low / b, a.high / b}});
  return Int::apply<LLVM::UDivOp>(a, b, std::nullopt);
}

Int operator%(const Int &a, int64_t b) {
  if (a.getConstant())
    return a.low % b;
  if (a.low >= 0 && a.high < b)
    return a;
  return Int::apply<LLVM::URemOp>(a, b, {{0, b - 1}});
}

Int operator&(const Int &a, const Int &b) {
  if (std::optional<int64_t> both = fold(a, b, std::bit_and()))
    return *both;
  if (a.low < 0 && b.low < 0)
    return Int::apply<LLVM::AndOp>(a, b, std::nullopt);
  if ((a.is(1) || b.is(1)) && std::min(a.getBits(), b.getBits()) == 1)
    return a.is(1) ? b : a;
  int64_t most =
      std::min(a.low < 0 ? b.high : a.high, b.low < 0 ? a.high : b.high);
  return Int::apply<LLVM::AndOp>(a, b, {{0, most}});
}

Int operator^(const Int &a, const Int &b) {
  if (std::optional<int64_t> either = fold(a, b, std::bit_xor()))
    return *either;
  if (b.is(0))
    return a;
  if (a.low < 0 || b.low < 0)
    return Int::apply<LLVM::XOrOp>(a, b, std::nullopt);
  auto most = static_cast<int64_t>(llvm::NextPowerOf2(a.high | b.high) - 1);
  return Int::apply<LLVM::XOrOp>(a, b, {{0, most}});
}

template <typename Predicate>
Int Int::compare(Predicate predicate, const Int &a, const Int &b) {
  ImplicitLocOpBuilder &builder = a.getConstant() ? *b.builder : *a.builder;
  unsigned bits = std::max(a.getBits(), b.getBits());
  return {builder,
          LLVM::ICmpOp::create(builder, predicate, a.get(builder, bits),
                               b.get(builder, bits))};
}

Int operator<(const Int &a, const Int &b) {
  if (a.high < b.low || a.low >= b.high)
    return a.high < b.low ? 1 : 0;
  return Int::compare(LLVM::ICmpPredicate::slt, a, b);
}

Int equals(const Int &a, const Int &b) {
  if (a.high < b.low || b.high < a.low)
    return 0;
  if (a.getConstant() && b.getConstant())
    return 1;
  return Int::compare(LLVM::ICmpPredicate::eq, a, b);
}

Int select(const Int &condition, const Int &a, const Int &b) {
  if (condition.getConstant() || (a.getConstant() && b.is(a.low)))
    return condition.is(0) ? b : a;
  ImplicitLocOpBuilder &builder = *condition.builder;
  unsigned bits = std::max(a.getBits(), b.getBits());
  return {builder,
          LLVM::SelectOp::create(builder, condition.get(builder, 1),
                                 a.get(builder, bits), b.get(builder, bits)),
          std::min(a.low, b.low), std::max(a.high, b.high)};
}

Int clamp(const Int &a, int64_t least, int64_t most) {
  Int result = select(a < least, least, select(most < a, most, a));
  result.low = std::clamp(a.low, least, most);
  result.high = std::clamp(a.high, least, most);
  return result;
}

} // namespace tile
