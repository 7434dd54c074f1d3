//===- Npy.cpp - NumPy's array files --------------------------------------===//

#include "tile/Runtime/Npy.h"

#include "Scanner.h"
#include "tile/Runtime/Narrowing.h"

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

/// What `ml_dtypes` writes. All its other types of one byte have the code "V1".
static constexpr auto kExtensionCodes =
    std::to_array<std::pair<std::string_view, ElementType>>({
        {"V2", ElementType::BF16},
        {"f1", ElementType::E5M2},
        {"V1", ElementType::I8},
    });

namespace {

struct Header {
  std::string_view description;
  bool isFortranOrder = false;
  std::vector<int64_t> shape;
};

/// The elements of a file, in its own type and order of axes.
struct Elements {
  Array array;
  std::string_view description;
  Reading reading;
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

static std::optional<ElementType> findType(std::string_view code) {
  using Codes = std::span<const decltype(kCodes)::value_type>;
  for (Codes codes : {Codes(kCodes), Codes(kExtensionCodes)})
    for (auto [known, type] : codes)
      if (known == code)
        return type;
  return std::nullopt;
}

static Result<Elements> readElements(const Header &header,
                                     std::string_view data) {
  std::string_view code = header.description;
  bool isBigEndian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0)
    code.remove_prefix(1);
  std::optional<ElementType> known = findType(code);
  if (!known)
    return Error{"its element type '" + std::string(header.description) +
                 "' is not a bool, an integer or a float of up to 64 bits"};
  ElementType type = *known;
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
    return array.error();
  std::span<std::byte> bytes = array->getStorage();
  std::memcpy(bytes.data(), data.data(), bytes.size());
  if (isBigEndian)
    for (size_t start = 0; start < bytes.size(); start += elementBytes)
      std::ranges::reverse(bytes.subspan(start, elementBytes));
  if (type == ElementType::I1)
    for (std::byte &byte : bytes)
      byte = std::min(byte, std::byte{1});
  Reading reading = code.starts_with('u') ? Reading::Unsigned : Reading::Typed;
  return Elements{*array, header.description,
                  code == "V1" ? Reading::Raw : reading};
}

static Result<Elements> readFile(std::string_view contents) {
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
  return readElements(*header, scanner.getRest());
}

static Result<Array> convert(const Array &array, ElementType type,
                             Reading reading) {
  if (array.getType() == type && reading == Reading::Typed &&
      array.isRowMajor())
    return array;
  return narrowArray(array, type, reading);
}

Result<Array> tile::parseNpy(std::string_view contents,
                             UnsignedIntegers treatment) {
  Result<Elements> file = readFile(contents);
  if (!file)
    return file.error();
  ElementType type = file->array.getType();
  if (file->reading != Reading::Unsigned ||
      treatment == UnsignedIntegers::KeepBits)
    return convert(file->array, type, Reading::Typed);
  if (type != ElementType::I64)
    type = static_cast<ElementType>(static_cast<int>(type) + 1);
  return convert(file->array, type, Reading::Unsigned);
}

Result<Array> tile::parseNpyAs(std::string_view contents, ElementType type,
                               bool keepsBits) {
  Result<Elements> file = readFile(contents);
  if (!file)
    return file.error();
  // "|V1" is NumPy's own plain byte. `ml_dtypes` writes "<V1", never for e5m2.
  bool mayBeMeant = type == ElementType::E4M3 || type == ElementType::I4 ||
                    (type == ElementType::E5M2 && file->description == "|V1");
  if (file->reading == Reading::Raw && !keepsBits && !mayBeMeant)
    return Error{"its element type '" + std::string(file->description) +
                 "' does not say what its bytes mean, so it serves only as "
                 "e4m3 or i4"};
  return convert(file->array, type, keepsBits ? Reading::Raw : file->reading);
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
