//===- ArgumentParser.cpp - Arguments from the command line ---------------===//

#include "tile/Runner/Arrays.h"
#include "tile/Runtime/Narrowing.h"
#include "tile/Runtime/Npy.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/MemoryBuffer.h"

#include <cmath>

using namespace tile;
using llvm::ArrayRef;
using llvm::StringRef;

static Error refuse(const llvm::Twine &message) { return {message.str()}; }

static Result<uint64_t> parseNumber(StringRef text, ElementType type) {
  double real = 0;
  int64_t integer = 0;
  unsigned radix = text.contains_insensitive("0x") ? 0 : 10;
  std::optional<uint64_t> bits;
  if (!text.getAsInteger(radix, integer) && !(isFloat(type) && text == "-0")) {
    unsigned width = getBitWidth(type);
    if (isFloat(type))
      bits = narrowInteger(type, integer);
    else if (llvm::isIntN(width, integer) || llvm::isUIntN(width, integer))
      bits = encodeInteger(type, integer);
  } else if (isFloat(type) && !text.empty() && llvm::to_float(text, real)) {
    // Digits that are too many even for f64 also give an infinity.
    if (!std::isinf(real) || text.contains_insensitive("inf"))
      bits = narrowReal(type, real);
  } else if (type == ElementType::I1 && (text == "true" || text == "false")) {
    bits = text == "true";
  }
  if (bits)
    return *bits;
  return refuse("'" + text + "' is not a number of type " + getName(type));
}

static Result<std::vector<int64_t>> parseSizes(StringRef text) {
  std::vector<int64_t> sizes;
  if (text.empty())
    return sizes;
  for (StringRef part : llvm::split(text, 'x'))
    if (part.getAsInteger(10, sizes.emplace_back()) || sizes.back() < 0)
      return refuse("'" + text + "' is not a list of sizes such as 64x32");
  return sizes;
}

/// Zeros, for a text such as "64x32" or "64x32xf16". What it omits comes from
/// `type`.
static Result<Array> createZeros(StringRef text,
                                 const plan::ArgumentType *type) {
  ElementType element = type ? type->element : ElementType::F32;
  StringRef last = text.substr(text.rfind('x') + 1);
  if (std::optional<ElementType> named = parseElementType(last)) {
    element = *named;
    text = text.drop_back(last.size());
    text.consume_back("x");
  }
  Result<std::vector<int64_t>> shape = parseSizes(text);
  if (!shape)
    return shape.error();
  if (text.empty() && type)
    *shape = type->sizes;
  if (text.empty() && (!type || llvm::is_contained(*shape, plan::kDynamic)))
    return Error{"it needs a shape, as in random:64x32"};
  return Array::create(element, *shape);
}

/// Repeats a list of numbers over an array.
static Status fillWithList(const Array &array, StringRef list) {
  std::vector<uint64_t> values;
  for (StringRef text : llvm::split(list, ',')) {
    Result<uint64_t> bits = parseNumber(text, array.getType());
    if (!bits)
      return bits.error();
    values.push_back(*bits);
  }
  size_t count = 0;
  array.forEachPosition([&](int64_t position) {
    array.setBits(position, values[count++ % values.size()]);
  });
  return {};
}

static Result<Array> generate(StringRef text, const plan::ArgumentType *type,
                              uint64_t seed) {
  auto [kind, shape] = text.split(':');
  bool isList = kind.consume_front("fill=");
  if (!isList && !llvm::is_contained(
                     {"random", "integers", "zeros", "ones", "iota"}, kind))
    return Error{"an array is FILE.npy, or one of random, integers, zeros, "
                 "ones, iota and fill=V,... with a shape, as in random:64x32"};
  Result<Array> array = createZeros(shape, type);
  if (!array)
    return array;
  if (isList) {
    if (Status status = fillWithList(*array, kind); !status)
      return status.error();
  } else if (kind == "random") {
    array->fillRandom(seed);
  } else if (kind == "integers") {
    array->fillRandomIntegers(seed, -3, 3);
  } else if (kind == "ones") {
    array->fill(encodeInteger(array->getType(), 1));
  } else if (kind == "iota") {
    array->forEachPosition([&](int64_t position) {
      array->setBits(position, encodeInteger(array->getType(), position));
    });
  }
  return array;
}

static bool isFile(StringRef text) {
  return text == "-" || text.ends_with_insensitive(".npy");
}

static Result<Array> readNpy(StringRef path, const plan::ArgumentType *type,
                             bool keepsBits) {
  auto buffer = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!buffer)
    return refuse("cannot read it: " + buffer.getError().message());
  StringRef contents = (*buffer)->getBuffer();
  if (!type)
    return parseNpy(contents, UnsignedIntegers::KeepBits);
  Result<Array> array = parseNpyAs(contents, type->element, keepsBits);
  if (!array && !keepsBits &&
      parseNpyAs(contents, type->element, /*keepsBits=*/true))
    return refuse(array.error().message +
                  "; the ending @bits takes the file's bits as they are");
  return array;
}

namespace {

/// The "@name=value" and "@bits" endings of an argument.
struct Modifiers {
  /// Takes them off `text`.
  Status consume(StringRef &text);

  bool keepsBits = false;
  std::optional<int64_t> pitch;
  Placement placement;
};

} // namespace

Status Modifiers::consume(StringRef &text) {
  while (text.contains('@') && !text.ends_with_insensitive(".npy")) {
    auto [rest, modifier] = text.rsplit('@');
    auto [name, value] = modifier.split('=');
    text = rest;
    Result<std::vector<int64_t>> numbers = parseSizes(value);
    if (!numbers)
      return numbers.error();
    bool isSingle = numbers->size() == 1;
    if (modifier == "bits")
      keepsBits = true;
    else if (name == "strides")
      placement.strides = *numbers;
    else if (name == "pitch" && isSingle)
      pitch = numbers->front();
    else if (name == "offset" && isSingle)
      placement.before = numbers->front();
    else if (name == "tail" && isSingle)
      placement.after = numbers->front();
    else
      return refuse(
          "'@" + modifier +
          "' is not @pitch=N, @strides=NxN, @offset=N, @tail=N or @bits");
  }
  return {};
}

std::optional<StringRef> tile::getArgumentFile(StringRef text) {
  if (!Modifiers().consume(text) || !isFile(text))
    return std::nullopt;
  return text;
}

Result<Array> tile::parseArgument(StringRef text,
                                  const plan::ArgumentType *type,
                                  ArrayRef<Array> earlier, uint64_t seed) {
  if (type && !type->isBuffer && !getArgumentFile(text)) {
    Result<uint64_t> bits = parseNumber(text, type->element);
    if (!bits)
      return bits.error();
    return Array::createScalar(type->element, *bits);
  }
  if (text.consume_front("same:")) {
    size_t index = 0;
    if (text.getAsInteger(10, index) || index >= earlier.size())
      return Error{"it must name an earlier argument"};
    return earlier[index];
  }

  Modifiers modifiers;
  if (Status status = modifiers.consume(text); !status)
    return status.error();
  Result<Array> values =
      isFile(text) ? readNpy(text, type, modifiers.keepsBits)
                   : generate(text, type, (seed << 16) + earlier.size());
  if (values && type && values->getType() != type->element)
    values = narrowArray(*values, type->element,
                         modifiers.keepsBits ? Reading::Raw : Reading::Typed);
  if (!values)
    return values;
  if (type && !type->isBuffer && values->getRank() > 0)
    return refuse("it holds " + formatShape(values->getShape()) +
                  " elements, and not a scalar");

  const plan::ArgumentType own{.element = values->getType()};
  Placement &placement = modifiers.placement;
  if (placement.strides.empty())
    placement.strides =
        chooseStrides(type ? *type : own, values->getShape(), modifiers.pitch);
  if (std::ssize(placement.strides) != values->getRank())
    return Error{"it needs one stride for each axis"};
  if (modifiers.pitch &&
      !llvm::is_contained(placement.strides, *modifiers.pitch))
    return Error{"it has no stride that a pitch could set"};
  return placeArgument(*values, type ? *type : own, placement, earlier.size());
}

Result<std::vector<Array>> tile::parseArguments(ArrayRef<std::string> texts,
                                                const plan::Entry &signature,
                                                uint64_t seed) {
  if (texts.size() > signature.arguments.size())
    return signature.checkArgumentCount(texts.size()).error();
  std::vector<Array> arrays;
  for (auto [index, type] : llvm::enumerate(signature.arguments)) {
    std::string preamble = "has type " + type.str() + ", ";
    if (index >= texts.size() &&
        (!type.isBuffer || llvm::is_contained(type.sizes, plan::kDynamic)))
      return signature.getArgumentError(index, preamble + "and needs an --arg");
    std::string text = index < texts.size() ? texts[index] : "random";
    Result<Array> array = parseArgument(text, &type, arrays, seed);
    if (!array)
      return signature.getArgumentError(index, (llvm::Twine(preamble) +
                                                "and cannot be '" + text +
                                                "': " + array.error().message)
                                                   .str());
    arrays.push_back(*array);
  }
  return arrays;
}
