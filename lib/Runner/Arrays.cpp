//===- Arrays.cpp - Places, copies and prints a run's arguments -----------===//

#include "tile/Runner/Arrays.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/MathExtras.h"

#include <charconv>
#include <cmath>

using namespace tile;
using llvm::ArrayRef;

std::vector<int64_t> tile::chooseStrides(const plan::ArgumentType &type,
                                         ArrayRef<int64_t> shape,
                                         std::optional<int64_t> pitch) {
  std::vector<int64_t> strides = type.strides;
  if (type.isRowMajor || strides.size() != shape.size())
    strides.assign(shape.size(), plan::kDynamic);
  auto axes = llvm::to_vector(llvm::seq(shape.size()));
  bool isColumnMajor = shape.size() > 1 && strides.front() == 1;
  if (!isColumnMajor)
    std::ranges::reverse(axes);

  // Sizes that overflow here are refused when the array is made.
  auto reach = [&](size_t axis) {
    return llvm::SaturatingMultiply<uint64_t>(strides[axis], shape[axis]);
  };
  uint64_t extent = 1;
  bool hasInnerAxis = false;
  for (size_t axis : axes) {
    if (strides[axis] != plan::kDynamic) {
      extent = std::max(extent, reach(axis));
      hasInnerAxis = true;
    }
  }
  for (size_t axis : axes) {
    if (strides[axis] != plan::kDynamic)
      continue;
    strides[axis] = static_cast<int64_t>(extent);
    if (hasInnerAxis && pitch)
      strides[axis] = *std::exchange(pitch, std::nullopt);
    extent = reach(axis);
    hasInnerAxis = true;
  }
  return strides;
}

static uint64_t getPoison(const plan::ArgumentType &type, size_t index) {
  uint64_t tag = (index % 31) + 1;
  if (type.element == ElementType::I1)
    return index % 2;
  if (!isFloat(type.element))
    return 0x5a5a5a5a5a5a5a40 + tag;
  // Every float with all bits set is a NaN, and fp8 has no others to spare.
  if (getElementBytes(type.element) == 1 && !type.isWritten)
    return ~uint64_t{0};
  return ~tag;
}

Result<Array> tile::placeArgument(const Array &values,
                                  const plan::ArgumentType &type,
                                  const Placement &placement, size_t index) {
  Result<Array> array =
      Array::createStrided(type.element, values.getShape(), placement.strides,
                           placement.before, placement.after);
  if (!array)
    return array;
  if (!array->isRowMajor() || placement.before || placement.after) {
    uint64_t poison = getPoison(type, index);
    for (auto [start, size] : array->getOccupiedRanges())
      for (int64_t at :
           llvm::seq(getStorageElements(type.element, start),
                     getStorageElements(type.element, start + size)))
        array->setBits(at - placement.before, poison);
  }
  array->assign(values);
  return array;
}

size_t tile::findFirstAlias(ArrayRef<Array> arguments, size_t index) {
  return llvm::find_if(arguments,
                       [&](const Array &array) {
                         return array.getData() == arguments[index].getData();
                       }) -
         arguments.begin();
}

Result<std::vector<Array>> tile::cloneArguments(ArrayRef<Array> arguments) {
  std::vector<Array> copies;
  for (auto [index, array] : llvm::enumerate(arguments)) {
    size_t first = findFirstAlias(arguments, index);
    Result<Array> copy = first < index ? copies[first] : array.clone();
    if (!copy)
      return copy.error();
    copies.push_back(*copy);
  }
  return copies;
}

std::string tile::formatElement(ElementType type, uint64_t bits) {
  if (!isFloat(type))
    return std::to_string(decodeInteger(type, bits));
  double value = decodeReal(type, bits);
  if (std::isnan(value))
    return "nan";
  // Plain digits are easier to read, until there are too many.
  bool isPlain =
      value == 0 || (std::abs(value) >= 1e-4 && std::abs(value) < 1e16);
  auto style =
      isPlain ? std::chars_format::fixed : std::chars_format::scientific;
  std::array<char, 64> text = {};
  if (type == ElementType::F64)
    std::to_chars(text.begin(), text.end(), value, style);
  else
    std::to_chars(text.begin(), text.end(), static_cast<float>(value), style);
  return text.data();
}

std::string tile::formatArray(const Array &array) {
  std::string text = array.getRank() ? formatShape(array.getShape()) + "x" : "";
  text += getName(array.getType());
  int64_t rowLength = array.getRank() ? array.getShape().back() : 1;
  int64_t count = 0;
  array.forEachPosition([&](int64_t position) {
    text += count++ % rowLength ? ' ' : '\n';
    text += formatElement(array.getType(), array.getBits(position));
  });
  return text + "\n";
}
