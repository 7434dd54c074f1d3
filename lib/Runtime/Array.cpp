//===- Array.cpp - Strided arrays in host memory --------------------------===//

#include "tile/Runtime/Array.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <set>

using namespace tile;

static_assert(std::endian::native == std::endian::little,
              "arrays go to a GPU byte for byte");

std::vector<int64_t> tile::getRowMajorStrides(std::span<const int64_t> shape) {
  std::vector<int64_t> strides(shape.size());
  uint64_t product = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = static_cast<int64_t>(product);
    product *= shape[axis];
  }
  return strides;
}

std::string tile::formatShape(std::span<const int64_t> shape) {
  std::string text;
  for (int64_t size : shape)
    text += (text.empty() ? "" : "x") + std::to_string(size);
  return text.empty() ? "scalar" : text;
}

std::optional<int64_t> tile::getSpan(std::span<const int64_t> shape,
                                     std::span<const int64_t> strides) {
  constexpr int64_t limit = int64_t{1} << 56;
  int64_t span = 1;
  int64_t count = 1;
  bool isEmpty = false;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] < 0 || strides[axis] < 0)
      return std::nullopt;
    isEmpty |= shape[axis] == 0;
    int64_t size = std::max<int64_t>(shape[axis], 1);
    int64_t reach = 0;
    if (__builtin_mul_overflow(size - 1, strides[axis], &reach) ||
        __builtin_add_overflow(span, reach, &span) ||
        __builtin_mul_overflow(count, size, &count))
      return std::nullopt;
  }
  if (span > limit || count > limit)
    return std::nullopt;
  return isEmpty ? 0 : span;
}

Result<Array> Array::create(ElementType type, std::vector<int64_t> shape) {
  std::vector<int64_t> strides = getRowMajorStrides(shape);
  return createStrided(type, std::move(shape), std::move(strides));
}

Result<Array> Array::createStrided(ElementType type, std::vector<int64_t> shape,
                                   std::vector<int64_t> strides, int64_t before,
                                   int64_t after) {
  assert(shape.size() == strides.size() && "one stride for each axis");
  auto refuse = [&](const char *problem) {
    return Error{"an array of " + formatShape(shape) + " " +
                 std::string(getName(type)) + " " + problem};
  };
  if (std::ranges::any_of(strides, [](int64_t x) { return x < 0; }) &&
      strides != getRowMajorStrides(shape))
    return refuse("cannot have a negative stride");
  constexpr int64_t maxMargin = int64_t{1} << 48;
  std::optional<int64_t> span = getSpan(shape, strides);
  if (!span || std::min(before, after) < 0 ||
      std::max(before, after) > maxMargin)
    return refuse("has a size or an offset that is negative or too large");

  if (type == ElementType::I4 && before % 2 != 0)
    return refuse("must start on a byte");

  Array array;
  array.bytes = getStorageBytes(type, before + *span + after);
  array.storage.reset(static_cast<std::byte *>(std::calloc(array.bytes + 1, 1)),
                      std::free);
  if (!array.storage)
    return refuse("does not fit in the host's memory");
  array.type = type;
  array.offset = before;
  array.shape = std::move(shape);
  array.strides = std::move(strides);
  return array;
}

Array Array::createScalar(ElementType type, uint64_t bits) {
  auto word = std::make_shared<uint64_t>(bits);
  Array array;
  array.storage = {word, reinterpret_cast<std::byte *>(word.get())};
  array.bytes = getElementBytes(type);
  array.type = type;
  return array;
}

int64_t Array::getNumElements() const {
  int64_t count = 1;
  for (int64_t size : shape)
    count *= size;
  return count;
}

bool Array::isRowMajor() const { return strides == getRowMajorStrides(shape); }

std::byte *Array::getData() const {
  return storage.get() + getStorageBytes(type, offset);
}

/// Calls `visit` with a zero of the unsigned type that has an element's size.
template <typename Visit>
static auto withWord(ElementType type, Visit visit) {
  switch (getElementBytes(type)) {
  case 1:
    return visit(uint8_t{});
  case 2:
    return visit(uint16_t{});
  case 4:
    return visit(uint32_t{});
  default:
    return visit(uint64_t{});
  }
}

uint64_t Array::getBits(int64_t position) const {
  if (type == ElementType::I4)
    return loadBits(type, storage.get(), offset + position);
  return withWord(type, [&]<typename Word>(Word) -> uint64_t {
    return reinterpret_cast<Word *>(storage.get())[offset + position];
  });
}

void Array::setBits(int64_t position, uint64_t bits) const {
  if (type == ElementType::I4)
    return storeBits(type, storage.get(), offset + position, bits);
  withWord(type, [&]<typename Word>(Word) {
    reinterpret_cast<Word *>(storage.get())[offset + position] = bits;
  });
}

int64_t Array::getPosition(int64_t ordinal) const {
  int64_t position = 0;
  for (size_t axis = shape.size(); axis-- > 0;) {
    position += ordinal % shape[axis] * strides[axis];
    ordinal /= shape[axis];
  }
  return position;
}

namespace {

/// Steps through the positions of an array's elements, in row-major order.
class Cursor {
public:
  explicit Cursor(const Array &array)
      : array(array), rowLength(array.getRank() ? array.getShape().back() : 1),
        stride(array.getRank() ? array.getStrides().back() : 0) {}

  int64_t next() {
    if (ordinal++ != rowEnd)
      return position += stride;
    position = array.getPosition(rowEnd);
    rowEnd += rowLength;
    return position;
  }

private:
  const Array &array;
  int64_t rowLength;
  int64_t stride;
  int64_t ordinal = 0;
  int64_t rowEnd = 0;
  int64_t position = 0;
};

/// The SplitMix64 generator.
class Random {
public:
  explicit Random(uint64_t seed) : state(mix(seed)) {}
  uint64_t next() { return mix(state += 0x9e3779b97f4a7c15); }

private:
  static uint64_t mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }

  uint64_t state;
};

} // namespace

void Array::forEachPosition(const std::function<void(int64_t)> &visit) const {
  Cursor cursor(*this);
  for (int64_t left = getNumElements(); left > 0; --left)
    visit(cursor.next());
}

/// Sets the elements, in row-major order, to the bits that `produce` returns.
template <typename Produce>
static void generate(const Array &array, Produce produce) {
  if (array.getType() == ElementType::I4)
    return array.forEachPosition(
        [&](int64_t at) { array.setBits(at, produce()); });
  withWord(array.getType(), [&]<typename Word>(Word) {
    auto *data = reinterpret_cast<Word *>(array.getData());
    Cursor cursor(array);
    for (int64_t left = array.getNumElements(); left > 0; --left)
      data[cursor.next()] = produce();
  });
}

void Array::assign(const Array &source) const {
  assert(shape == source.shape && "the shapes must agree");
  if (type == source.type && type != ElementType::I4 && isRowMajor() &&
      source.isRowMajor()) {
    std::memmove(getData(), source.getData(),
                 getNumElements() * getElementBytes(type));
    return;
  }
  Cursor cursor(source);
  generate(*this, [&] {
    return convertBits(source.type, type, source.getBits(cursor.next()));
  });
}

Result<Array> Array::convertTo(ElementType newType) const {
  Result<Array> result = create(newType, shape);
  if (result)
    result->assign(*this);
  return result;
}

std::vector<Array::ByteRange> Array::getOccupiedRanges() const {
  constexpr size_t page = 4096;
  if (bytes / page <= static_cast<size_t>(getNumElements()) + page)
    return {{0, bytes}};
  std::set<size_t> pages;
  forEachPosition([&](int64_t position) {
    pages.insert((getStorageBytes(type, offset + position + 1) - 1) / page);
  });
  std::vector<ByteRange> ranges;
  ranges.reserve(pages.size());
  for (size_t index : pages)
    ranges.push_back({index * page, std::min(page, bytes - (index * page))});
  return ranges;
}

Result<Array> Array::clone() const {
  int64_t after = getStorageElements(type, static_cast<int64_t>(bytes)) -
                  offset - getSpan(shape, strides).value_or(0);
  Result<Array> copy = createStrided(type, shape, strides, offset, after);
  if (copy)
    for (auto [start, size] : getOccupiedRanges())
      std::memcpy(copy->storage.get() + start, storage.get() + start, size);
  return copy;
}

void Array::fillRandom(uint64_t seed) const {
  if (!isFloat(type))
    return fillRandomIntegers(seed, -128, 127);

  Random random(seed);
  constexpr int narrowBits = 16;
  const int bits = getBitWidth(type) <= narrowBits ? narrowBits : 52;
  const double step = 2 / static_cast<double>(int64_t{1} << bits);
  auto draw = [&] {
    return static_cast<int64_t>(random.next() >> (64 - bits));
  };
  auto encode = [&](int64_t drawn) {
    return encodeReal(type, ((static_cast<double>(drawn) + 0.5) * step) - 1);
  };
  if (getNumElements() < (int64_t{1} << bits))
    return generate(*this, [&] { return encode(draw()); });

  std::vector<uint16_t> encoded(size_t{1} << bits);
  for (int64_t drawn = 0; drawn < std::ssize(encoded); ++drawn)
    encoded[drawn] = encode(drawn);
  generate(*this, [&] { return encoded[draw()]; });
}

void Array::fillRandomIntegers(uint64_t seed, int64_t low, int64_t high) const {
  assert(low <= high && "the range is empty");
  Random random(seed);
  __uint128_t count = static_cast<__int128_t>(high) - low + 1;
  generate(*this, [&] {
    auto drawn = static_cast<uint64_t>((random.next() * count) >> 64);
    return encodeInteger(type, static_cast<int64_t>(low + drawn));
  });
}

void Array::fill(uint64_t bits) const {
  generate(*this, [&] { return bits; });
}
