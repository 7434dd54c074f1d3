//===- Layout.h - Where a tile's elements live ------------------*- C++ -*-===//
//
// A layout writes each hardware axis as a mixed-radix number, and gives each
// digit either a place in one tile coordinate or none (replication). The digits
// of a coordinate form a mixed-radix number too, so the map is a bijection
// between the padded tile and the hardware positions, up to replicas.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_LAYOUT_LAYOUT_H
#define TILE_LAYOUT_LAYOUT_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <array>
#include <cstdint>

namespace tile {

constexpr int64_t kWarpSize = 32;

/// The hardware axes. `Offset` counts elements of a shared buffer, and `Block`
/// the blocks of a pair.
enum class Axis : uint8_t { Register, Lane, Warp, Offset, Block };
constexpr std::array kAxes = {Axis::Register, Axis::Lane, Axis::Warp,
                              Axis::Offset, Axis::Block};
llvm::StringRef getAxisName(Axis axis);

/// An index along each hardware axis.
class Position {
public:
  int64_t &operator[](Axis axis) { return indices[static_cast<size_t>(axis)]; }
  int64_t operator[](Axis axis) const {
    return indices[static_cast<size_t>(axis)];
  }
  bool operator==(const Position &) const = default;

private:
  std::array<int64_t, kAxes.size()> indices{};
};

using Coordinates = llvm::SmallVector<int64_t, 4>;

/// One digit of a hardware axis: `coordinate[dim] / stride % size`.
struct Digit {
  static constexpr int kReplicated = -1;

  Axis axis;
  int dim;
  int64_t stride;
  int64_t size;
  /// What one step of the digit adds to its axis. `Layout` computes it.
  int64_t weight = 1;

  bool isReplicated() const { return dim == kReplicated; }
  bool operator==(const Digit &) const = default;
};

/// Permutes the atoms of rows that are `bytes` wide, by XOR with
/// address bits 7 and up, as TMA and the tensor cores do. 16 is the identity.
struct Swizzle {
  static constexpr int64_t kChunkBytes = 16;
  static constexpr int64_t kShift = 3;

  int64_t bytes = kChunkBytes;
  /// The atoms have 32 bytes rather than 16. Only rows of 128 bytes have these.
  bool hasWideAtoms = false;

  bool isIdentity() const { return bytes == kChunkBytes; }
  /// The address bits that change.
  int64_t getMask() const { return bytes - getAtomBytes(); }
  int64_t getAtomBytes() const { return (hasWideAtoms ? 2 : 1) * kChunkBytes; }
  /// How far the bits that select lie above those that change.
  int64_t getShift() const { return hasWideAtoms ? kShift - 1 : kShift; }
  /// The pattern repeats after this many bytes.
  int64_t getPeriod() const { return bytes << getShift(); }
  int64_t apply(int64_t address) const {
    return address ^ ((address >> getShift()) & getMask());
  }
  bool operator==(const Swizzle &) const = default;
};

class Layout {
public:
  /// The layout of one element, from which `extend` builds others.
  explicit Layout(llvm::ArrayRef<int64_t> shape) : shape(shape) {}

  /// Builds a layout from its digits, least significant first within each
  /// axis, or says why they are not one.
  static llvm::Expected<Layout> create(llvm::ArrayRef<int64_t> shape,
                                       llvm::ArrayRef<Digit> digits,
                                       Swizzle swizzle = {});

  /// Adds a digit that is the most significant of both `axis` and `dim`.
  Layout &extend(Axis axis, int dim, int64_t size);
  /// Adds a most significant digit to `axis` along which elements repeat.
  Layout &replicate(Axis axis, int64_t size);
  /// Extends `axis` until the whole of `dim` is covered.
  Layout &cover(Axis axis, int dim);
  Layout &setSwizzle(Swizzle value);

  llvm::ArrayRef<int64_t> getShape() const { return shape; }
  int getRank() const { return static_cast<int>(shape.size()); }
  Swizzle getSwizzle() const { return swizzle; }
  /// Ordered by axis, then by weight. Neighbours that can merge are merged, so
  /// equal maps have equal digits.
  llvm::ArrayRef<Digit> getDigits() const { return digits; }
  llvm::SmallVector<Digit> getDigits(Axis axis) const;
  /// The digits of one coordinate, least significant first.
  llvm::SmallVector<Digit> getDigitsOfDim(int dim) const;

  int64_t getSize(Axis axis) const;
  /// The size of `dim` with its padding.
  int64_t getExtent(int dim) const;
  bool isPadded(int dim) const { return getExtent(dim) > shape[dim]; }
  bool isPadding(llvm::ArrayRef<int64_t> coordinates) const;
  /// How many consecutive elements of `dim` differ only along `axis`.
  int64_t getRunLength(Axis axis, int dim) const;

  /// The element at `position`. It is the sum of those for each axis alone.
  Coordinates getCoordinates(const Position &position) const;
  Coordinates getCoordinates(Axis axis, int64_t index) const;
  /// The first replica of an element.
  Position locate(llvm::ArrayRef<int64_t> coordinates) const;
  /// Where an element of a shared buffer starts, after the swizzle.
  int64_t getByteOffset(llvm::ArrayRef<int64_t> coordinates,
                        int64_t elementBytes) const;

  /// The same digits over another shape, to be extended if it is larger.
  Layout withShape(llvm::ArrayRef<int64_t> newShape) const;
  /// What is left after reducing `dim`: threads that differed along it become
  /// replicas.
  Layout withoutDim(int dim) const;
  /// Adds a coordinate that no digit covers yet.
  Layout withDim(int dim, int64_t size) const;
  /// Coordinate `i` of the result is coordinate `order[i]` of this.
  Layout permute(llvm::ArrayRef<int64_t> order) const;
  /// Replaces each digit by what `rewrite` makes of it. Size 1 drops it.
  Layout mapDigits(llvm::ArrayRef<int64_t> newShape,
                   llvm::function_ref<void(Digit &)> rewrite) const;

  bool operator==(const Layout &) const = default;
  friend llvm::hash_code hash_value(const Layout &layout); // NOLINT

private:
  void normalize();

  Coordinates shape;
  llvm::SmallVector<Digit, 8> digits;
  Swizzle swizzle;
};

} // namespace tile

#endif // TILE_LAYOUT_LAYOUT_H
