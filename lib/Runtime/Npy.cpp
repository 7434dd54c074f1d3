//===- Npy.cpp - NumPy's array files --------------------------------------===//

#include "tile/Runtime/Npy.h"

#include "Scanner.h"

#include <algorithm>
#include <array>
#include <cstring>

using namespace tile;

static constexpr std::string_view kMagic = "\x93NUMPY";
static constexpr size_t kMaxRank = 64;

/// NumPy's type codes. A type is written with the first code that it has.
static constexpr auto kCodes =
    std::to_array<std::pair<std::string_view, ElementType>>({
        {"b1", ElementType::I1},
        {"i1", ElementType::I8},
        {"i2", ElementType::I16},
        {"i4", ElementType::I32},
        {"i8", ElementType::I64},
        {"f2", ElementType::F16},
        {"f4", ElementType::F32},
        {"f8", ElementType::F64},
        {"u1", ElementType::I8},
        {"u2", ElementType::I16},
        {"u4", ElementType::I32},
        {"u8", ElementType::I64},
    });

namespace {

struct Header {
  std::string_view description;
  bool isFortranOrder = false;
  std::vector<int64_t> shape;
};

} // namespace

static std::optional<std::string_view> parseString(Scanner &scanner) {
  for (std::string_view quote : {"'", "\""}) {
    if (!scanner.consume(quote))
      continue;
    std::string_view text = scanner.take(scanner.getRest().find(quote));
    if (scanner.consume(quote))
      return text;
  }
  return std::nullopt;
}

static bool parseShape(Scanner &scanner, std::vector<int64_t> &shape) {
  if (!scanner.consume("("))
    return false;
  while (!scanner.consume(")")) {
    std::optional<int64_t> size = scanner.consumeInteger();
    if (!size || *size < 0 || shape.size() == kMaxRank)
      return false;
    shape.push_back(*size);
    // Python 2 marks its long integers.
    scanner.consume("L");
    if (!scanner.consume(","))
      return scanner.consume(")");
  }
  return true;
}

/// Reads the Python dictionary that describes the array.
static Result<Header> parseHeader(std::string_view text) {
  const Error malformed{"its header is malformed"};
  Scanner scanner(text);
  Header header;
  bool hasShape = false;
  if (!scanner.consume("{"))
    return malformed;
  while (!scanner.consume("}")) {
    std::optional<std::string_view> key = parseString(scanner);
    if (!key || !scanner.consume(":"))
      return malformed;
    if (key == "descr") {
      std::optional<std::string_view> description = parseString(scanner);
      if (!description)
        return Error{"it holds records, and not plain numbers"};
      header.description = *description;
    } else if (key == "fortran_order") {
      header.isFortranOrder = scanner.consume("True");
      if (!header.isFortranOrder && !scanner.consume("False"))
        return malformed;
    } else if (key == "shape" && !hasShape &&
               parseShape(scanner, header.shape)) {
      hasShape = true;
    } else {
      return malformed;
    }
    scanner.consume(",");
  }
  if (!hasShape || header.description.empty())
    return malformed;
  return header;
}

static Result<Array> zeroExtend(const Array &array) {
  auto wider = static_cast<ElementType>(static_cast<int>(array.getType()) + 1);
  Result<Array> result = Array::create(wider, array.getShape());
  int64_t next = 0;
  if (result)
    array.forEachPosition(
        [&](int64_t at) { result->setBits(next++, array.getBits(at)); });
  return result;
}

static Result<Array> readElements(const Header &header, std::string_view data,
                                  UnsignedIntegers treatment) {
  std::string_view code = header.description;
  bool isBigEndian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0)
    code.remove_prefix(1);
  const auto *known =
      std::ranges::find(kCodes, code, &decltype(kCodes)::value_type::first);
  if (known == kCodes.end())
    return Error{"its element type '" + std::string(header.description) +
                 "' is not a bool, an integer or a float of up to 64 bits"};
  ElementType type = known->second;
  int64_t elementBytes = getElementBytes(type);

  std::vector<int64_t> strides = getRowMajorStrides(header.shape);
  std::optional<int64_t> count = getSpan(header.shape, strides);
  if (!count || *count * elementBytes > std::ssize(data))
    return Error{"it is cut short: " + std::to_string(data.size()) +
                 " bytes cannot hold " + formatShape(header.shape) + " " +
                 std::string(getName(type))};
  if (header.isFortranOrder) {
    strides = getRowMajorStrides(
        std::vector(header.shape.rbegin(), header.shape.rend()));
    std::ranges::reverse(strides);
  }

  Result<Array> array = Array::createStrided(type, header.shape, strides);
  if (!array)
    return array;
  std::span<std::byte> bytes = array->getStorage();
  std::memcpy(bytes.data(), data.data(), bytes.size());
  if (isBigEndian)
    for (size_t start = 0; start < bytes.size(); start += elementBytes)
      std::ranges::reverse(bytes.subspan(start, elementBytes));
  if (type == ElementType::I1)
    for (std::byte &byte : bytes)
      byte = std::min(byte, std::byte{1});
  if (code.starts_with('u') && treatment == UnsignedIntegers::KeepValue &&
      type != ElementType::I64)
    return zeroExtend(*array);
  return array->isRowMajor() ? array : array->convertTo(type);
}

Result<Array> tile::parseNpy(std::string_view contents,
                             UnsignedIntegers treatment) {
  if (!contents.starts_with(kMagic))
    return Error{"it is not a .npy file"};
  const Error cutShort{"it is cut short in its header"};
  Scanner scanner(contents.substr(kMagic.size()));
  std::string_view version = scanner.take(2);
  if (version.size() < 2)
    return cutShort;
  if (version[0] < 1 || version[0] > 3)
    return Error{"its version is " +
                 std::to_string(static_cast<uint8_t>(version[0])) +
                 ", and the known ones are 1 to 3"};

  uint32_t length = 0;
  std::string_view lengthBytes = scanner.take(version[0] == 1 ? 2 : 4);
  std::memcpy(&length, lengthBytes.data(), lengthBytes.size());
  if (scanner.getRest().size() < length)
    return cutShort;
  Result<Header> header = parseHeader(scanner.take(length));
  if (!header)
    return header.error();
  return readElements(*header, scanner.getRest(), treatment);
}

Result<std::string> tile::formatNpy(const Array &array) {
  auto findCode = [](ElementType type) {
    return std::ranges::find(kCodes, type,
                             &decltype(kCodes)::value_type::second);
  };
  const auto *code = findCode(array.getType());
  if (code == kCodes.end())
    code =
        findCode(isFloat(array.getType()) ? ElementType::F32 : ElementType::I8);
  Result<Array> dense = array.convertTo(code->second);
  if (!dense)
    return dense.error();

  std::string header = "{'descr': '";
  header += getElementBytes(code->second) == 1 ? '|' : '<';
  header += std::string(code->first) + "', 'fortran_order': False, 'shape': (";
  for (int64_t size : array.getShape())
    header += std::to_string(size) + ", ";
  header += "), }";
  // The elements start at a multiple of 64 bytes.
  constexpr size_t preamble = kMagic.size() + 4;
  header.append(63 - ((preamble + header.size()) % 64), ' ');
  header += '\n';

  std::string contents(kMagic);
  contents += {1, 0, static_cast<char>(header.size()),
               static_cast<char>(header.size() >> 8)};
  contents += header;
  contents.append(reinterpret_cast<const char *>(dense->getData()),
                  dense->getStorage().size());
  return contents;
}
