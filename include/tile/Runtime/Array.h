//===- Array.h - Strided arrays in host memory ------------------*- C++ -*-===//

#ifndef TILE_RUNTIME_ARRAY_H
#define TILE_RUNTIME_ARRAY_H

#include "tile/Runtime/ElementType.h"
#include "tile/Runtime/Result.h"

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace tile {

/// The strides, in elements, of a dense array whose last axis has stride 1.
std::vector<int64_t> getRowMajorStrides(std::span<const int64_t> shape);

/// "64x32", or "scalar" for rank 0.
std::string formatShape(std::span<const int64_t> shape);

/// The elements from an array's first to its last, inclusive. Nothing if a size
/// or a stride is negative, or the array is beyond any memory.
std::optional<int64_t> getSpan(std::span<const int64_t> shape,
                               std::span<const int64_t> strides);

/// A view of host memory. Copies share the memory, and `const` protects only
/// the view; `convertTo` gives an array of its own. A scalar has rank 0.
class Array {
public:
  /// A dense row-major array of zeros. Fails if there is no memory for it.
  static Result<Array> create(ElementType type, std::vector<int64_t> shape);

  /// Zeros at `strides`, which are not negative. The storage has `before` more
  /// elements ahead of the first and `after` behind the last. Pages that nobody
  /// touches cost nothing, so the strides may be huge.
  static Result<Array> createStrided(ElementType type,
                                     std::vector<int64_t> shape,
                                     std::vector<int64_t> strides,
                                     int64_t before = 0, int64_t after = 0);

  static Array createScalar(ElementType type, uint64_t bits);

  ElementType getType() const { return type; }
  int64_t getRank() const { return std::ssize(shape); }
  const std::vector<int64_t> &getShape() const { return shape; }
  /// In elements.
  const std::vector<int64_t> &getStrides() const { return strides; }
  int64_t getNumElements() const;
  bool isRowMajor() const;

  /// The first element.
  std::byte *getData() const;
  /// All the memory behind the view, gaps included.
  std::span<std::byte> getStorage() const { return {storage.get(), bytes}; }
  /// How many elements of the storage lie before the first of the view.
  int64_t getOffset() const { return offset; }

  /// A position counts elements of storage from the view's first: it is the sum
  /// of each index times its stride.
  uint64_t getBits(int64_t position) const;
  void setBits(int64_t position, uint64_t bits) const;
  double getReal(int64_t position) const {
    return decodeReal(type, getBits(position));
  }
  void setReal(int64_t position, double value) const {
    setBits(position, encodeReal(type, value));
  }

  /// The position of the element that is number `ordinal` in row-major order.
  int64_t getPosition(int64_t ordinal) const;
  /// Visits each element's position, in row-major order.
  void forEachPosition(const std::function<void(int64_t)> &visit) const;

  /// Sets each element from that of `source`, which has the same shape.
  void assign(const Array &source) const;
  /// A dense row-major copy.
  Result<Array> convertTo(ElementType newType) const;

  /// A copy with the same strides, and the same bytes in the gaps.
  Result<Array> clone() const;

  struct ByteRange {
    size_t start;
    size_t size;
  };
  /// The parts of the storage that are worth copying: all of it, or for a very
  /// sparse array the pages that hold an element.
  std::vector<ByteRange> getOccupiedRanges() const;

  /// Floats are uniform in [-1, 1], and integers in [-128, 127]. The values
  /// depend on the seed, the type and the shape alone.
  void fillRandom(uint64_t seed) const;
  /// Integers that are uniform in [low, high].
  void fillRandomIntegers(uint64_t seed, int64_t low, int64_t high) const;
  void fill(uint64_t bits) const;

private:
  Array() = default;

  std::shared_ptr<std::byte> storage;
  size_t bytes = 0;
  ElementType type = ElementType::F32;
  int64_t offset = 0;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
};

} // namespace tile

#endif // TILE_RUNTIME_ARRAY_H
