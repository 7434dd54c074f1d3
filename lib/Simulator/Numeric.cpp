//===- Numeric.cpp - PTX's types and their rounding -----------------------===//

#include "Numeric.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

using namespace tile::sim;

namespace {
struct Format {
  int exponentBits, fractionBits;

  int getMinExponent() const { return 2 - (1 << (exponentBits - 1)); }
  uint64_t getSignBit() const {
    return uint64_t(1) << (exponentBits + fractionBits);
  }
  uint64_t getInfinity() const { return lowBits(exponentBits) << fractionBits; }
};
} // namespace

static Format getFormat(Kind kind) {
  switch (kind) {
  case Kind::E4M3:
    return {4, 3};
  case Kind::E5M2:
    return {5, 2};
  case Kind::F16:
    return {5, 10};
  case Kind::BF16:
    return {8, 7};
  case Kind::TF32:
    return {8, 10};
  case Kind::F32:
    return {8, 23};
  default:
    return {11, 52};
  }
}

std::optional<Type> tile::sim::parseType(std::string_view name) {
  static constexpr std::pair<std::string_view, Type> types[] = {
      {"b32", {Kind::Bits, 32}},
      {"s32", s32Type},
      {"u32", u32Type},
      {"f32", f32Type},
      {"b64", {Kind::Bits, 64}},
      {"s64", {Kind::Signed, 64}},
      {"u64", u64Type},
      {"f64", f64Type},
      {"b16", {Kind::Bits, 16}},
      {"s16", {Kind::Signed, 16}},
      {"u16", u16Type},
      {"f16", f16Type},
      {"b8", {Kind::Bits, 8}},
      {"s8", {Kind::Signed, 8}},
      {"u8", {Kind::Unsigned, 8}},
      {"b128", {Kind::Bits, 128}},
      {"pred", predType},
      {"bf16", bf16Type},
      {"tf32", tf32Type},
      {"e4m3", {Kind::E4M3, 8}},
      {"e5m2", {Kind::E5M2, 8}},
      {"f16x2", {Kind::F16, 16, 2}},
      {"bf16x2", {Kind::BF16, 16, 2}},
      {"f32x2", {Kind::F32, 32, 2}},
      {"s16x2", {Kind::Signed, 16, 2}},
      {"u16x2", {Kind::Unsigned, 16, 2}},
      {"e4m3x2", {Kind::E4M3, 8, 2}},
      {"e5m2x2", {Kind::E5M2, 8, 2}}};
  for (auto [spelling, type] : types)
    if (spelling == name)
      return type;
  return std::nullopt;
}

static float decodeNarrow(Kind kind, uint64_t raw) {
  Format format = getFormat(kind);
  uint64_t magnitude = raw & (format.getSignBit() - 1);
  int exponent = static_cast<int>(magnitude >> format.fractionBits);
  float value;
  // e4m3 spends its top exponent on finite values, and has no infinity.
  if (magnitude > (kind == Kind::E4M3 ? 0x7e : format.getInfinity()))
    value = std::numeric_limits<float>::quiet_NaN();
  else if (kind != Kind::E4M3 && magnitude == format.getInfinity())
    value = std::numeric_limits<float>::infinity();
  else
    value = std::ldexp(
        static_cast<float>((magnitude & lowBits(format.fractionBits)) |
                           uint64_t(exponent != 0) << format.fractionBits),
        std::max(exponent, 1) - 1 + format.getMinExponent() -
            format.fractionBits);
  return raw & format.getSignBit() ? -value : value;
}

template <Kind kind>
static const float *getTable() {
  static const std::vector<float> table = [] {
    std::vector<float> values(getFormat(kind).getSignBit() * 2);
    for (size_t raw = 0; raw < values.size(); ++raw)
      values[raw] = decodeNarrow(kind, raw);
    return values;
  }();
  return table.data();
}

double tile::sim::decodeNumber(Type type, uint64_t raw) {
  switch (type.kind) {
  case Kind::E4M3:
    return getTable<Kind::E4M3>()[raw & 0xff];
  case Kind::E5M2:
    return getTable<Kind::E5M2>()[raw & 0xff];
  case Kind::F16:
    return getTable<Kind::F16>()[raw & 0xffff];
  case Kind::BF16:
    return asFloat(raw << 16);
  case Kind::TF32:
    return asFloat(raw & ~lowBits(13));
  case Kind::F32:
    return asFloat(raw);
  case Kind::F64:
    return asDouble(raw);
  default:
    return static_cast<double>(static_cast<int64_t>(type.extend(raw)));
  }
}

template <typename Raw, typename Decode>
static void decodeEach(const void *from, unsigned count, double *to,
                       size_t stride, Decode decode) {
  for (size_t i = 0; i < count; ++i) {
    Raw raw;
    std::memcpy(&raw, static_cast<const char *>(from) + i * sizeof(Raw),
                sizeof(Raw));
    to[i * stride] = decode(raw);
  }
}

void tile::sim::decodeNumbers(Type type, const void *from, unsigned count,
                              double *to, unsigned stride) {
  auto decode = [type](uint64_t raw) { return decodeNumber(type, raw); };
  if (type.kind == Kind::F16)
    decodeEach<uint16_t>(
        from, count, to, stride,
        [table = getTable<Kind::F16>()](uint16_t raw) { return table[raw]; });
  else if (type.bits == 8)
    decodeEach<uint8_t>(from, count, to, stride, decode);
  else if (type.bits == 16)
    decodeEach<uint16_t>(from, count, to, stride, decode);
  else
    decodeEach<uint32_t>(from, count, to, stride, decode);
}

static bool roundsOutward(Rounding rounding, bool negative) {
  return rounding == (negative ? Rounding::Down : Rounding::Up);
}

/// Drops the low `shift` bits (1 to 63) of a magnitude.
static uint64_t shiftRounding(uint64_t magnitude, int shift, bool negative,
                              Rounding rounding) {
  uint64_t kept = magnitude >> shift, rest = magnitude & lowBits(shift);
  uint64_t half = uint64_t(1) << (shift - 1);
  if (rounding == Rounding::NearestEven)
    return kept + (rest + (kept & 1) > half);
  if (rounding == Rounding::NearestAway)
    return kept + (rest >= half);
  return kept + (rest != 0 && roundsOutward(rounding, negative));
}

uint64_t tile::sim::encodeFloat(Kind kind, double value, Rounding rounding,
                                bool saturate) {
  auto raw = std::bit_cast<uint64_t>(value);
  if (kind == Kind::F64)
    return raw;
  Format format = getFormat(kind);
  int padding = kind == Kind::TF32 ? 13 : 0;
  if (std::isnan(value))
    return (format.getSignBit() - 1) << padding;

  bool negative = raw >> 63;
  int exponent = static_cast<int>(raw >> 52 & 0x7ff) - 1023;
  uint64_t significand = (raw & lowBits(52)) | uint64_t(exponent > -1023) << 52;
  int clamped = std::max(exponent, format.getMinExponent());
  int shift = std::min(52 - format.fractionBits + clamped - exponent, 63);
  // The leading one carries into the exponent field.
  uint64_t magnitude =
      (uint64_t(clamped - format.getMinExponent()) << format.fractionBits) +
      shiftRounding(significand, shift, negative, rounding);

  uint64_t largest = kind == Kind::E4M3 ? 0x7e : format.getInfinity() - 1;
  if (magnitude > largest) {
    bool overflows = std::isinf(value) || rounding == Rounding::NearestEven ||
                     rounding == Rounding::NearestAway ||
                     roundsOutward(rounding, negative);
    magnitude = largest + (overflows && !saturate);
  }
  return (magnitude | (negative ? format.getSignBit() : 0)) << padding;
}

uint64_t tile::sim::encodeInteger(Kind kind, bool negative, uint64_t magnitude,
                                  Rounding rounding) {
  int excess = std::max(64 - std::countl_zero(magnitude) - 53, 0);
  if (excess && kind == Kind::F64)
    magnitude = shiftRounding(magnitude, excess, negative, rounding);
  else if (excess)
    magnitude = magnitude >> excess | ((magnitude & lowBits(excess)) != 0);
  double value = static_cast<double>(magnitude) * (1 << excess);
  return encodeFloat(kind, negative ? -value : value, rounding);
}

double tile::sim::addRoundedToOdd(double a, double b) {
  double sum = a + b;
  if (!std::isfinite(sum))
    return sum;
  double partOfB = sum - a;
  double error = (a - (sum - partOfB)) + (b - partOfB);
  auto raw = std::bit_cast<uint64_t>(sum);
  if (error == 0 || (raw & 1))
    return sum;
  return asDouble((error > 0) == (sum > 0) ? raw + 1 : raw - 1);
}

double tile::sim::roundToIntegral(double value, Rounding rounding) {
  switch (rounding) {
  case Rounding::Zero:
    return std::trunc(value);
  case Rounding::Down:
    return std::floor(value);
  case Rounding::Up:
    return std::ceil(value);
  default:
    return std::nearbyint(value);
  }
}

uint64_t tile::sim::flushSubnormal(Type type, uint64_t raw) {
  Format format = getFormat(type.kind);
  return raw & format.getInfinity() ? raw : raw & format.getSignBit();
}
