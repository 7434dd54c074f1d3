//===- Numeric.h - PTX's types and their rounding ---------------*- C++ -*-===//

#ifndef TILE_SIMULATOR_NUMERIC_H
#define TILE_SIMULATOR_NUMERIC_H

#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tile::sim {

enum class Kind : uint8_t {
  Pred,
  Bits,
  Unsigned,
  Signed,
  E4M3,
  E5M2,
  F16,
  BF16,
  TF32,
  F32,
  F64
};

constexpr uint64_t lowBits(unsigned count) {
  return count >= 64 ? ~uint64_t(0) : (uint64_t(1) << count) - 1;
}

struct Type {
  Kind kind = Kind::Bits;
  /// Of one element.
  uint8_t bits = 32;
  /// Two for packed types such as f16x2.
  uint8_t count = 1;

  bool operator==(const Type &) const = default;
  bool isFloat() const { return kind >= Kind::E4M3; }
  bool isSigned() const { return kind == Kind::Signed; }
  bool isHalf() const { return kind == Kind::F16 || kind == Kind::BF16; }
  unsigned getBytes() const { return bits * count / 8; }
  Type getElement() const { return {kind, bits}; }

  /// Widens the lowest element of `raw` to 64 bits. A register may hold
  /// anything above its width, so every reader does this first.
  uint64_t extend(uint64_t raw) const {
    uint64_t sign = uint64_t(isSigned()) << (bits - 1);
    return ((raw & lowBits(bits)) ^ sign) - sign;
  }
  /// Makes unsigned comparison of the results order integers of this type.
  uint64_t getOrderKey(uint64_t raw) const {
    return (raw & lowBits(bits)) ^ (uint64_t(isSigned()) << (bits - 1));
  }
};

constexpr Type predType{Kind::Pred, 1}, u16Type{Kind::Unsigned, 16},
    u32Type{Kind::Unsigned, 32}, s32Type{Kind::Signed, 32},
    u64Type{Kind::Unsigned, 64}, f16Type{Kind::F16, 16},
    bf16Type{Kind::BF16, 16}, tf32Type{Kind::TF32, 32}, f32Type{Kind::F32, 32},
    f64Type{Kind::F64, 64};

/// `name` has no leading dot.
std::optional<Type> parseType(std::string_view name);

enum class Rounding : uint8_t { NearestEven, Zero, Down, Up, NearestAway };

inline float asFloat(uint64_t raw) {
  return std::bit_cast<float>(static_cast<uint32_t>(raw));
}
inline double asDouble(uint64_t raw) { return std::bit_cast<double>(raw); }
/// NaNs become the one NaN that the hardware produces.
inline uint64_t floatBits(float value) {
  return value != value ? 0x7fffffff : std::bit_cast<uint32_t>(value);
}

/// The value of the lowest element of `raw`, exactly. Integers wider than 53
/// bits are not for this function.
double decodeNumber(Type type, uint64_t raw);

/// `decodeNumber` for `count` neighbouring elements in memory.
void decodeNumbers(Type type, const void *from, unsigned count, double *to,
                   unsigned stride = 1);

/// Rounds once. With `saturate`, overflow and infinity give the largest finite
/// value.
uint64_t encodeFloat(Kind kind, double value,
                     Rounding rounding = Rounding::NearestEven,
                     bool saturate = false);

/// Converts an integer, given as sign and magnitude, with one rounding.
uint64_t encodeInteger(Kind kind, bool negative, uint64_t magnitude,
                       Rounding rounding);

/// `a + b`, made odd if it is inexact, so that rounding it to a narrower
/// format gives what rounding the exact sum would.
double addRoundedToOdd(double a, double b);

double roundToIntegral(double value, Rounding rounding);

/// Replaces a subnormal of `type` by a zero of its sign.
uint64_t flushSubnormal(Type type, uint64_t raw);

} // namespace tile::sim

#endif // TILE_SIMULATOR_NUMERIC_H
