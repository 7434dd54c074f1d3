//===- Layout.cpp - Where a tile's elements live --------------------------===//

#include "tile/Layout/Layout.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;
using namespace tile;

StringRef tile::getAxisName(Axis axis) {
  static constexpr std::array<StringLiteral, kAxes.size()> names = {
      "register", "lane", "warp", "offset", "block"};
  return names[static_cast<size_t>(axis)];
}

template <typename... Args>
static llvm::Error refuse(const char *format, Args &&...args) {
  return createStringError(formatv(format, std::forward<Args>(args)...).str());
}

Expected<Layout> Layout::create(ArrayRef<int64_t> shape, ArrayRef<Digit> digits,
                                Swizzle swizzle) {
  constexpr int64_t maxPositions = int64_t{1} << 30;
  if (!is_contained({16, 32, 64, 128}, swizzle.bytes))
    return refuse("a swizzle is 32, 64 or 128 bytes wide, not {0}",
                  swizzle.bytes);
  if (swizzle.hasWideAtoms && swizzle.bytes != 128)
    return refuse("only a swizzle of 128 bytes has atoms of 32");
  int64_t positions = 1;
  for (const Digit &digit : digits) {
    if (digit.dim < Digit::kReplicated || digit.dim >= std::ssize(shape))
      return refuse("d{0} is not a coordinate of a tile of rank {1}", digit.dim,
                    shape.size());
    if (digit.size < 1 || digit.stride < 1 || digit.stride > maxPositions)
      return refuse("a digit's size and stride must be from 1 to 2^30");
    if (MulOverflow(positions, digit.size, positions) ||
        positions > maxPositions)
      return refuse("a layout has at most 2^30 positions");
  }

  Layout layout(shape);
  layout.digits.assign(digits.begin(), digits.end());
  layout.swizzle = swizzle;
  layout.normalize();
  for (auto [dim, size] : enumerate(shape)) {
    int64_t covered = 1;
    for (const Digit &digit : layout.getDigitsOfDim(static_cast<int>(dim))) {
      if (digit.stride != covered)
        return refuse("the digits of d{0} leave a gap or overlap: expected "
                      "stride {1}, but found {2}",
                      dim, covered, digit.stride);
      covered *= digit.size;
    }
    if (size < 1 || covered < size)
      return refuse("the digits of d{0} cover {1} of its {2} elements", dim,
                    covered, size);
  }
  return layout;
}

void Layout::normalize() {
  SmallVector<Digit, 8> ordered;
  for (Axis axis : kAxes)
    append_range(ordered, getDigits(axis));
  SmallVector<Digit, 8> merged;
  for (Digit digit : ordered) {
    if (digit.size == 1)
      continue;
    if (digit.isReplicated())
      digit.stride = 1;
    digit.weight = 1;
    if (!merged.empty() && merged.back().axis == digit.axis) {
      Digit &last = merged.back();
      if (last.dim == digit.dim &&
          (digit.isReplicated() || digit.stride == last.stride * last.size)) {
        last.size *= digit.size;
        continue;
      }
      digit.weight = last.weight * last.size;
    }
    merged.push_back(digit);
  }
  digits = std::move(merged);
}

Layout &Layout::extend(Axis axis, int dim, int64_t size) {
  digits.push_back({axis, dim, getExtent(dim), size});
  normalize();
  return *this;
}

Layout &Layout::replicate(Axis axis, int64_t size) {
  return extend(axis, Digit::kReplicated, size);
}

Layout &Layout::cover(Axis axis, int dim) {
  return extend(axis, dim, divideCeilSigned(shape[dim], getExtent(dim)));
}

Layout &Layout::setSwizzle(Swizzle value) {
  swizzle = value;
  return *this;
}

SmallVector<Digit> Layout::getDigits(Axis axis) const {
  return to_vector(make_filter_range(
      digits, [&](const Digit &digit) { return digit.axis == axis; }));
}

SmallVector<Digit> Layout::getDigitsOfDim(int dim) const {
  SmallVector<Digit> result = to_vector(make_filter_range(
      digits, [&](const Digit &digit) { return digit.dim == dim; }));
  sort(result,
       [](const Digit &a, const Digit &b) { return a.stride < b.stride; });
  return result;
}

int64_t Layout::getSize(Axis axis) const {
  int64_t size = 1;
  for (const Digit &digit : digits)
    if (digit.axis == axis)
      size *= digit.size;
  return size;
}

int64_t Layout::getExtent(int dim) const {
  int64_t extent = 1;
  for (const Digit &digit : digits)
    if (digit.dim == dim)
      extent *= digit.size;
  return extent;
}

bool Layout::isPadding(ArrayRef<int64_t> coordinates) const {
  return !equal(coordinates, shape, std::less<>());
}

int64_t Layout::getRunLength(Axis axis, int dim) const {
  int64_t length = 1;
  for (const Digit &digit : getDigitsOfDim(dim)) {
    // Registers can be named in any order, but memory has only one.
    if (digit.axis != axis ||
        (axis != Axis::Register && digit.weight != length))
      break;
    length *= digit.size;
  }
  return length;
}

Coordinates Layout::getCoordinates(const Position &position) const {
  Coordinates coordinates(shape.size(), 0);
  for (const Digit &digit : digits)
    if (!digit.isReplicated())
      coordinates[digit.dim] +=
          position[digit.axis] / digit.weight % digit.size * digit.stride;
  return coordinates;
}

Coordinates Layout::getCoordinates(Axis axis, int64_t index) const {
  Position position;
  position[axis] = index;
  return getCoordinates(position);
}

Position Layout::locate(ArrayRef<int64_t> coordinates) const {
  Position position;
  for (const Digit &digit : digits)
    if (!digit.isReplicated())
      position[digit.axis] +=
          coordinates[digit.dim] / digit.stride % digit.size * digit.weight;
  return position;
}

int64_t Layout::getByteOffset(ArrayRef<int64_t> coordinates,
                              int64_t elementBytes) const {
  return swizzle.apply(locate(coordinates)[Axis::Offset] * elementBytes);
}

Layout Layout::mapDigits(ArrayRef<int64_t> newShape,
                         function_ref<void(Digit &)> rewrite) const {
  Layout result = withShape(newShape);
  for_each(result.digits, rewrite);
  result.normalize();
  return result;
}

Layout Layout::withShape(ArrayRef<int64_t> newShape) const {
  Layout result = *this;
  result.shape.assign(newShape.begin(), newShape.end());
  return result;
}

Layout Layout::withoutDim(int dim) const {
  Coordinates newShape = shape;
  newShape.erase(newShape.begin() + dim);
  return mapDigits(newShape, [&](Digit &digit) {
    if (digit.dim > dim)
      --digit.dim;
    else if (digit.dim == dim && digit.axis == Axis::Register)
      digit.size = 1;
    else if (digit.dim == dim)
      digit.dim = Digit::kReplicated;
  });
}

Layout Layout::withDim(int dim, int64_t size) const {
  Coordinates newShape = shape;
  newShape.insert(newShape.begin() + dim, size);
  return mapDigits(newShape, [&](Digit &digit) {
    if (digit.dim >= dim)
      ++digit.dim;
  });
}

Layout Layout::permute(ArrayRef<int64_t> order) const {
  auto newShape = map_to_vector(order, [&](int64_t dim) { return shape[dim]; });
  return mapDigits(newShape, [&](Digit &digit) {
    if (!digit.isReplicated())
      digit.dim = static_cast<int>(find(order, digit.dim) - order.begin());
  });
}

namespace tile {
hash_code hash_value(const Layout &layout) { // NOLINT: found by LLVM's hashing
  hash_code hash =
      hash_combine(hash_combine_range(layout.shape), layout.swizzle.bytes);
  for (const Digit &digit : layout.digits)
    hash = hash_combine(hash, digit.axis, digit.dim, digit.stride, digit.size);
  return hash;
}
} // namespace tile
