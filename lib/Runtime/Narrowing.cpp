//===- Narrowing.cpp - Conversions that may only round --------------------===//

#include "tile/Runtime/Narrowing.h"

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

using namespace tile;

std::optional<uint64_t> tile::narrowReal(ElementType type, double value) {
  uint64_t bits = encodeReal(type, value);
  double result = decodeReal(type, bits);
  bool fits = false;
  if (type == ElementType::I1) {
    fits = result == value;
  } else if (!isFloat(type)) {
    double limit = std::ldexp(1.0, static_cast<int>(getBitWidth(type)) - 1);
    fits = std::trunc(value) >= -limit && value < limit;
  } else if (!std::isfinite(value)) {
    fits = std::isnan(value) || result == value;
  } else if (getBitWidth(type) == 8 && std::abs(value) > 1) {
    // fp8 saturates, so half the value shows how it would have been rounded.
    fits = result == 2 * decodeReal(type, encodeReal(type, value / 2));
  } else {
    fits = std::isfinite(result);
  }
  return fits ? std::optional(bits) : std::nullopt;
}

std::optional<uint64_t> tile::narrowInteger(ElementType type, int64_t value) {
  uint64_t bits = encodeInteger(type, value);
  bool fits = isFloat(type)
                  ? narrowReal(type, static_cast<double>(value)).has_value()
                  : decodeInteger(type, bits) == value;
  return fits ? std::optional(bits) : std::nullopt;
}

static std::optional<uint64_t> narrowUnsigned(ElementType type,
                                              uint64_t value) {
  if (std::in_range<int64_t>(value))
    return narrowInteger(type, static_cast<int64_t>(value));
  // Half the value rounds alike, if its last bit tells that more followed.
  std::optional<uint64_t> half =
      narrowInteger(type, static_cast<int64_t>((value >> 1) | (value & 1)));
  if (!half || !isFloat(type))
    return std::nullopt;
  return narrowReal(type, 2 * decodeReal(type, *half));
}

static std::optional<uint64_t> narrow(ElementType from, ElementType to,
                                      Reading reading, uint64_t bits) {
  if (reading == Reading::Raw)
    return bits >> (getBitWidth(to) - 1) <= 1 ? std::optional(bits)
                                              : std::nullopt;
  if (reading == Reading::Unsigned)
    return narrowUnsigned(to, bits);
  return isFloat(from) ? narrowReal(to, decodeReal(from, bits))
                       : narrowInteger(to, decodeInteger(from, bits));
}

static std::string formatValue(ElementType type, Reading reading,
                               uint64_t bits) {
  if (reading != Reading::Typed)
    return std::to_string(bits);
  if (!isFloat(type))
    return std::to_string(decodeInteger(type, bits));
  std::array<char, 32> text = {};
  std::to_chars(text.begin(), text.end(), decodeReal(type, bits));
  return text.data();
}

static std::string describeElement(const Array &array, int64_t ordinal) {
  std::string indices;
  for (int64_t stride : getRowMajorStrides(array.getShape())) {
    indices += (indices.empty() ? "" : ", ") + std::to_string(ordinal / stride);
    ordinal %= stride;
  }
  return indices.empty() ? "its value" : "its element [" + indices + "]";
}

Result<Array> tile::narrowArray(const Array &array, ElementType type,
                                Reading reading) {
  ElementType from = array.getType();
  if (reading == Reading::Typed && from == type)
    return array.convertTo(type);
  std::string name(getName(type));
  if (reading == Reading::Raw && getElementBytes(from) != getElementBytes(type))
    return Error{"its elements take " + std::to_string(getElementBytes(from)) +
                 " bytes, so they are not the bits of " + name};
  Result<Array> result = Array::create(type, array.getShape());
  if (!result)
    return result;

  int64_t next = 0;
  std::optional<int64_t> misfit;
  array.forEachPosition([&](int64_t position) {
    if (auto bits = narrow(from, type, reading, array.getBits(position)))
      result->setBits(next, *bits);
    else if (!misfit)
      misfit = next;
    ++next;
  });
  if (!misfit)
    return result;
  uint64_t bits = array.getBits(array.getPosition(*misfit));
  return Error{describeElement(array, *misfit) + " is " +
               formatValue(from, reading, bits) + ", which " + name +
               " cannot hold"};
}
