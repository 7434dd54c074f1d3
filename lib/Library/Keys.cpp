//===- Keys.cpp - The key=value words of a request ------------------------===//

#include "Keys.h"

#include "tile/Library/Request.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <array>
#include <charconv>
#include <cmath>

using namespace llvm;
using namespace tile;

KeyReader::KeyReader(ArrayRef<std::string> words,
                     ArrayRef<StringRef> knownKeys) {
  for (StringRef word : words) {
    auto [key, value] = word.split('=');
    if (!word.contains('='))
      fail("expected key=value, not '" + word + "'");
    else if (!is_contained(knownKeys, key))
      fail("unknown key '" + key + "'; the known ones are " +
           join(knownKeys, ", "));
    else if (!values.try_emplace(key, value).second)
      fail("key '" + key + "' is given twice");
  }
}

void KeyReader::fail(const Twine &message) {
  if (status)
    status = tile::Error{message.str()};
}

void KeyReader::require(StringRef key) {
  if (!values.contains(key))
    fail("key '" + key + "' is missing");
}

std::optional<int64_t> KeyReader::getSize(StringRef key) {
  if (!values.contains(key))
    return std::nullopt;
  StringRef value = values[key];
  if (value == "?")
    return kDynamicSize;
  int64_t size = 0;
  if (!value.getAsInteger(10, size) && size >= 0)
    return size;
  fail("key '" + key + "' takes a size from 0 to 2^63 - 1 or '?', not '" +
       value + "'");
  return std::nullopt;
}

std::vector<int64_t> KeyReader::getList(StringRef key) {
  std::vector<int64_t> list;
  if (!values.contains(key))
    return list;
  for (StringRef item : split(values[key], 'x')) {
    int64_t &number = list.emplace_back(kDynamicSize);
    if (item != "?" &&
        (item.getAsInteger(10, number) || number == kDynamicSize)) {
      fail("key '" + key + "' takes 64-bit integers joined by 'x', not '" +
           values[key] + "'");
      return {};
    }
  }
  return list;
}

std::optional<double> KeyReader::getReal(StringRef key) {
  std::optional<StringRef> text = getText(key);
  if (!text)
    return std::nullopt;
  double value = 0;
  if (!text->getAsDouble(value) && std::isfinite(value))
    return value;
  fail("key '" + key + "' takes a finite number, not '" + *text + "'");
  return std::nullopt;
}

std::optional<StringRef> KeyReader::getText(StringRef key) {
  return values.contains(key) ? std::optional(values[key]) : std::nullopt;
}

std::optional<StringRef> KeyReader::getChoice(StringRef key,
                                              ArrayRef<StringRef> choices) {
  if (!values.contains(key))
    return std::nullopt;
  for (StringRef choice : choices)
    if (choice.equals_insensitive(values[key]))
      return choice;
  fail("key '" + key + "' takes one of " + join(choices, ", ") + ", not '" +
       values[key] + "'");
  return std::nullopt;
}

Precision KeyReader::getPrecision() {
  return getChoice("precision", {"full", "fast"}) == "fast" ? Precision::Fast
                                                            : Precision::Full;
}

std::string tile::formatPrecision(Precision precision) {
  return precision == Precision::Fast ? " precision=fast" : "";
}

std::string tile::formatSize(int64_t size) {
  return size == kDynamicSize ? "?" : std::to_string(size);
}

std::string tile::formatSizes(ArrayRef<int64_t> sizes) {
  return join(map_range(sizes, formatSize), "x");
}

std::string tile::formatReal(double value) {
  std::array<char, 32> digits{};
  std::string text(digits.data(),
                   std::to_chars(digits.data(), digits.data() + digits.size(),
                                 value, std::chars_format::scientific)
                       .ptr);
  if (std::isfinite(value) && !StringRef(text).contains('.'))
    text.insert(text.find('e'), ".0");
  return text;
}

Status tile::verifyBytes(const Operand &operand, const Twine &cause) {
  uint64_t bytes = getElementBytes(operand.type);
  for (int64_t size : operand.shape)
    bytes = SaturatingMultiply<uint64_t>(bytes, std::max<int64_t>(size, 1));
  if (bytes > kMaxOperandBytes)
    return tile::Error{
        formatv("{0} make {1} larger than the limit of 2^60 bytes", cause.str(),
                operand.name)};
  return {};
}

Status tile::verifySizes(ArrayRef<std::pair<StringRef, int64_t>> sizes,
                         ArrayRef<Operand> operands) {
  for (auto [key, size] : sizes)
    if (size < 0 && size != kDynamicSize)
      return tile::Error{formatv("key '{0}' is negative: {1}", key, size)};
  for (const Operand &operand : operands)
    if (Status valid = verifyBytes(operand, "the sizes"); !valid)
      return valid;
  return {};
}

std::string tile::getMLIRName(ElementType type) {
  if (type == ElementType::E4M3)
    return "f8E4M3FN";
  if (type == ElementType::E5M2)
    return "f8E5M2";
  return std::string(getName(type));
}
