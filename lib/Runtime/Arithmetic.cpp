//===- Arithmetic.cpp - The scalar operators of launch plans --------------===//

#include "tile/Runtime/Plan.h"

#include <algorithm>
#include <cmath>

using namespace tile;
using namespace tile::plan;

std::string_view plan::getName(Operator op) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"copy",       "select",    "add",       "sub",        "mul",
       "div",        "div_u",     "rem",       "rem_u",      "ceil_div",
       "ceil_div_u", "floor_div", "mul_high",  "mul_high_u", "min",
       "min_u",      "max",       "max_u",     "min_num",    "max_num",
       "and",        "or",        "xor",       "shl",        "shr",
       "shr_u",      "neg",       "equal",     "less",       "less_u",
       "unordered",  "convert",   "convert_u", "bitcast"});
  static_assert(names.size() == static_cast<size_t>(Operator::Bitcast) + 1);
  return names[static_cast<size_t>(op)];
}

unsigned plan::getNumOperands(Operator op) {
  if (op == Operator::Select)
    return 3;
  bool isUnary =
      op == Operator::Copy || op == Operator::Neg || op >= Operator::Convert;
  return isUnary ? 1 : 2;
}

int64_t plan::toSlot(ElementType type, uint64_t bits) {
  unsigned spare = 64 - getBitWidth(type);
  if (isFloat(type))
    return static_cast<int64_t>(bits << spare >> spare);
  return static_cast<int64_t>(bits << spare) >> spare;
}

static uint64_t zeroExtend(ElementType type, int64_t value) {
  return value & (~uint64_t{0} >> (64 - getBitWidth(type)));
}

static uint64_t convert(const Compute &step, int64_t value) {
  bool isUnsigned = step.op == Operator::ConvertU;
  if (isFloat(step.type)) {
    double real = decodeReal(step.type, value);
    // As a signed number, an i1 is 0 or -1.
    if (!isUnsigned && step.to == ElementType::I1)
      return real <= -1;
    if (!isUnsigned || isFloat(step.to))
      return encodeReal(step.to, real);
    uint64_t largest = zeroExtend(step.to, -1);
    if (real >= static_cast<double>(largest))
      return largest;
    return real > 0 ? static_cast<uint64_t>(real) : 0;
  }
  if (!isUnsigned)
    return encodeInteger(step.to, value);
  uint64_t bits = zeroExtend(step.type, value);
  if (static_cast<int64_t>(bits) >= 0 || !isFloat(step.to))
    return encodeInteger(step.to, static_cast<int64_t>(bits));
  if (step.to == ElementType::F64)
    return encodeReal(step.to, static_cast<double>(bits));
  // Rounding to odd first leaves a double that rounds as the integer does.
  constexpr uint64_t sticky = uint64_t{1} << 11;
  return encodeReal(step.to, static_cast<double>((bits & -sticky) |
                                                 (bits % sticky ? sticky : 0)));
}

/// A double has so many more bits than the other types that rounding twice
/// gives the same result as rounding once.
static double computeReal(Operator op, double a, double b) {
  auto orderZeros = [&](bool wantsLess) {
    bool isLess = a < b || (a == b && std::signbit(a));
    return isLess == wantsLess ? a : b;
  };
  switch (op) {
  case Operator::Add:
    return a + b;
  case Operator::Sub:
    return a - b;
  case Operator::Mul:
    return a * b;
  case Operator::Div:
    return a / b;
  case Operator::Rem:
    return std::fmod(a, b);
  case Operator::Neg:
    return -a;
  case Operator::Min:
  case Operator::Max:
    return std::isunordered(a, b) ? a + b : orderZeros(op == Operator::Min);
  case Operator::MinNum:
  case Operator::MaxNum:
    return std::isunordered(a, b) ? std::fmin(a, b)
                                  : orderZeros(op == Operator::MinNum);
  default:
    return std::nan("");
  }
}

static uint64_t divideSigned(Operator op, int64_t a, int64_t b) {
  // The least integer's quotient would trap.
  if (b == -1)
    return op == Operator::Rem ? 0 : -static_cast<uint64_t>(a);
  int64_t quotient = a / b;
  int64_t remainder = a % b;
  if (op == Operator::Rem)
    return remainder;
  bool isNegative = (a < 0) != (b < 0);
  if (remainder && op == Operator::CeilDiv && !isNegative)
    return quotient + 1;
  if (remainder && op == Operator::FloorDiv && isNegative)
    return quotient - 1;
  return quotient;
}

static uint64_t computeInteger(Operator op, ElementType type, int64_t a,
                               int64_t b) {
  uint64_t x = zeroExtend(type, a);
  uint64_t y = zeroExtend(type, b);
  unsigned width = getBitWidth(type);
  switch (op) {
  case Operator::Add:
    return x + y;
  case Operator::Sub:
    return x - y;
  case Operator::Mul:
    return x * y;
  case Operator::Div:
  case Operator::Rem:
  case Operator::CeilDiv:
  case Operator::FloorDiv:
    return divideSigned(op, a, b);
  case Operator::DivU:
    return x / y;
  case Operator::RemU:
    return x % y;
  case Operator::CeilDivU:
    return (x / y) + (x % y ? 1 : 0);
  case Operator::MulHigh:
    return (static_cast<__int128_t>(a) * b) >> width;
  case Operator::MulHighU:
    return (static_cast<__uint128_t>(x) * y) >> width;
  case Operator::Min:
    return std::min(a, b);
  case Operator::MinU:
    return std::min(x, y);
  case Operator::Max:
    return std::max(a, b);
  case Operator::MaxU:
    return std::max(x, y);
  case Operator::And:
    return x & y;
  case Operator::Or:
    return x | y;
  case Operator::Xor:
    return x ^ y;
  case Operator::Shl:
    return y < width ? x << y : 0;
  case Operator::Shr:
    return a >> std::min<uint64_t>(y, 63);
  case Operator::ShrU:
    return y < width ? x >> y : 0;
  case Operator::Neg:
    return -x;
  default:
    return 0;
  }
}

std::optional<int64_t> plan::evaluate(const Compute &step, int64_t a, int64_t b,
                                      int64_t c) {
  ElementType type = step.type;
  auto real = [&](int64_t bits) { return decodeReal(type, bits); };
  auto truth = [](bool holds) { return holds ? -1 : 0; };
  switch (step.op) {
  case Operator::Copy:
    return a;
  case Operator::Select:
    return a ? b : c;
  case Operator::Equal:
    return truth(isFloat(type) ? real(a) == real(b) : a == b);
  case Operator::Less:
    return truth(isFloat(type) ? real(a) < real(b) : a < b);
  case Operator::LessU:
    return truth(zeroExtend(type, a) < zeroExtend(type, b));
  case Operator::Unordered:
    return truth(std::isunordered(real(a), real(b)));
  case Operator::Convert:
  case Operator::ConvertU:
    return toSlot(step.to, convert(step, a));
  case Operator::Bitcast:
    return toSlot(step.to, a);
  default:
    break;
  }
  if (isFloat(type))
    return toSlot(type,
                  encodeReal(type, computeReal(step.op, real(a), real(b))));
  if (isDivision(step.op) && zeroExtend(type, b) == 0)
    return std::nullopt;
  return toSlot(type, computeInteger(step.op, type, a, b));
}
