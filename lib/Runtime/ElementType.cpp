//===- ElementType.cpp - The types of scalars and array elements ----------===//

#include "tile/Runtime/ElementType.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

using namespace tile;

namespace {

struct Format {
  std::string_view name;
  unsigned bits;
  /// Stored bits of a float's significand.
  int fractionBits = 0;

  constexpr int getBias() const { return (1 << (bits - fractionBits - 2)) - 1; }
  constexpr uint64_t getSignBit() const { return uint64_t{1} << (bits - 1); }
  constexpr uint64_t getMask() const { return ~uint64_t{0} >> (64 - bits); }
  constexpr uint64_t getUnit() const { return uint64_t{1} << fractionBits; }
  /// Infinity, where there is one.
  constexpr uint64_t getTopExponent() const { return getSignBit() - getUnit(); }
};

} // namespace

static constexpr std::array<Format, 12> kFormats = {{
    {"i1", 1},
    {"i8", 8},
    {"i16", 16},
    {"i32", 32},
    {"i64", 64},
    {"e4m3", 8, 3},
    {"e5m2", 8, 2},
    {"f16", 16, 10},
    {"bf16", 16, 7},
    {"f32", 32, 23},
    {"f64", 64, 52},
    {"i4", 4},
}};

static constexpr const Format &getFormat(ElementType type) {
  return kFormats[static_cast<size_t>(type)];
}

static constexpr Format kDouble = getFormat(ElementType::F64);

std::string_view tile::getName(ElementType type) {
  return getFormat(type).name;
}

std::optional<ElementType> tile::parseElementType(std::string_view name) {
  for (size_t index = 0; index < kFormats.size(); ++index)
    if (kFormats[index].name == name)
      return static_cast<ElementType>(index);
  return std::nullopt;
}

int64_t tile::getElementBytes(ElementType type) {
  return (getBitWidth(type) + 7) / 8;
}

int64_t tile::getStorageBytes(ElementType type, int64_t count) {
  return type == ElementType::I4 ? (count + 1) / 2
                                 : count * getElementBytes(type);
}

int64_t tile::getStorageElements(ElementType type, int64_t bytes) {
  return type == ElementType::I4 ? 2 * bytes : bytes / getElementBytes(type);
}

static_assert(std::endian::native == std::endian::little,
              "an element is copied to and from the low bytes of its bits");

/// The byte that holds a nibble, whose other half another thread may be
/// setting.
static std::atomic_ref<uint8_t> getSharedByte(const std::byte *data,
                                              int64_t position) {
  return std::atomic_ref(const_cast<uint8_t &>(
      reinterpret_cast<const uint8_t *>(data)[position / 2]));
}

uint64_t tile::loadBits(ElementType type, const std::byte *data,
                        int64_t position) {
  if (type == ElementType::I4)
    return (getSharedByte(data, position) >> (position % 2 * 4)) & 15;
  uint64_t bits = 0;
  std::memcpy(&bits, data + getStorageBytes(type, position),
              getElementBytes(type));
  return bits;
}

void tile::storeBits(ElementType type, std::byte *data, int64_t position,
                     uint64_t bits) {
  if (type == ElementType::I4)
    getSharedByte(data, position) ^=
        ((loadBits(type, data, position) ^ bits) & 15) << (position % 2 * 4);
  else
    std::memcpy(data + getStorageBytes(type, position), &bits,
                getElementBytes(type));
}

unsigned tile::getBitWidth(ElementType type) { return getFormat(type).bits; }

double tile::getEpsilon(ElementType type) {
  return std::ldexp(1.0, -getFormat(type).fractionBits);
}

double tile::getLeastPositive(ElementType type) { return decodeReal(type, 1); }

static uint64_t getLargestFinite(ElementType type) {
  const Format &format = getFormat(type);
  return type == ElementType::E4M3 ? format.getSignBit() - 2
                                   : format.getTopExponent() - 1;
}

/// Faster than `std::ldexp`, for exponents that a normal double has.
static double getPowerOfTwo(int exponent) {
  return std::bit_cast<double>(
      static_cast<uint64_t>(exponent + kDouble.getBias())
      << kDouble.fractionBits);
}

int64_t tile::decodeInteger(ElementType type, uint64_t bits) {
  if (type == ElementType::I1)
    return static_cast<int64_t>(bits & 1);
  unsigned spare = 64 - getBitWidth(type);
  return static_cast<int64_t>(bits << spare) >> spare;
}

double tile::decodeReal(ElementType type, uint64_t bits) {
  if (!isFloat(type))
    return static_cast<double>(decodeInteger(type, bits));
  if (type == ElementType::F64)
    return std::bit_cast<double>(bits);
  if (type == ElementType::F32)
    return std::bit_cast<float>(static_cast<uint32_t>(bits));

  const Format &format = getFormat(type);
  uint64_t magnitude = bits & (format.getSignBit() - 1);
  double value = std::numeric_limits<double>::quiet_NaN();
  if (magnitude <= getLargestFinite(type)) {
    int exponent =
        std::max(static_cast<int>(magnitude >> format.fractionBits), 1);
    uint64_t significand = magnitude - ((exponent - 1) * format.getUnit());
    value = static_cast<double>(significand) *
            getPowerOfTwo(exponent - format.getBias() - format.fractionBits);
  } else if (magnitude == format.getTopExponent()) {
    value = std::numeric_limits<double>::infinity();
  }
  return (bits & format.getSignBit()) ? -value : value;
}

static uint64_t truncateToInteger(ElementType type, double value) {
  if (std::isnan(value))
    return 0;
  if (type == ElementType::I1)
    return value >= 1 ? 1 : 0;
  const Format &format = getFormat(type);
  auto limit = static_cast<double>(format.getSignBit());
  if (value >= limit)
    return format.getSignBit() - 1;
  return static_cast<int64_t>(std::max(value, -limit)) & format.getMask();
}

uint64_t tile::encodeReal(ElementType type, double value) {
  if (!isFloat(type))
    return truncateToInteger(type, value);
  auto wide = std::bit_cast<uint64_t>(value);
  if (type == ElementType::F64)
    return wide;

  const Format &format = getFormat(type);
  uint64_t sign = std::signbit(value) ? format.getSignBit() : 0;
  if (std::isnan(value))
    return sign | (format.getSignBit() - 1);
  uint64_t largest = getLargestFinite(type);
  if (std::isinf(value))
    return sign | (largest + 1);

  int exponent =
      static_cast<int>((wide & ~kDouble.getSignBit()) >> kDouble.fractionBits) -
      kDouble.getBias() + format.getBias();
  int dropped =
      kDouble.fractionBits - format.fractionBits + std::max(1 - exponent, 0);
  if (dropped >= 64)
    return sign;
  uint64_t significand = (wide & (kDouble.getUnit() - 1)) | kDouble.getUnit();
  uint64_t belowHalf = (uint64_t{1} << (dropped - 1)) - 1;
  uint64_t isOdd = (significand >> dropped) & 1;
  // A carry out of the significand raises the exponent, as it should.
  uint64_t magnitude = ((significand + belowHalf + isOdd) >> dropped) +
                       (std::max(exponent - 1, 0) * format.getUnit());
  return sign | std::min(magnitude, format.bits == 8 ? largest : largest + 1);
}

uint64_t tile::encodeInteger(ElementType type, int64_t value) {
  if (!isFloat(type))
    return value & getFormat(type).getMask();
  // Rounding to odd first leaves a double that rounds as the integer does.
  constexpr int64_t exact = int64_t{1} << 53;
  constexpr int64_t sticky = int64_t{1} << 11;
  if (type != ElementType::F64 && (value > exact || value < -exact) &&
      (value & (sticky - 1)))
    value = (value & -sticky) | sticky;
  return encodeReal(type, static_cast<double>(value));
}

uint64_t tile::convertBits(ElementType from, ElementType to, uint64_t bits) {
  if (from == to)
    return bits;
  return isFloat(from) ? encodeReal(to, decodeReal(from, bits))
                       : encodeInteger(to, decodeInteger(from, bits));
}
