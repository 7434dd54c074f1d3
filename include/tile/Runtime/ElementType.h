//===- ElementType.h - The types of scalars and array elements --*- C++ -*-===//
//
// A value travels as its bits, in the low end of a `uint64_t`.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_RUNTIME_ELEMENTTYPE_H
#define TILE_RUNTIME_ELEMENTTYPE_H

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tile {

/// An `index` is an `I64`, and an `I1` takes a byte. Two of `I4` share one, the
/// first in its low nibble. `E4M3` has no infinity.
enum class ElementType : uint8_t {
  I1,
  I8,
  I16,
  I32,
  I64,
  E4M3,
  E5M2,
  F16,
  BF16,
  F32,
  F64,
  I4,
};

/// "f16", "e4m3", "i32" and so on.
std::string_view getName(ElementType type);
std::optional<ElementType> parseElementType(std::string_view name);

constexpr bool isFloat(ElementType type) {
  return type >= ElementType::E4M3 && type <= ElementType::F64;
}
/// Rounded up to a whole byte.
int64_t getElementBytes(ElementType type);
/// The bytes that `count` elements take, and the elements that `bytes` hold.
int64_t getStorageBytes(ElementType type, int64_t count);
int64_t getStorageElements(ElementType type, int64_t bytes);
/// Element number `position` of the storage at `data`. Threads may set
/// different elements at the same time.
uint64_t loadBits(ElementType type, const std::byte *data, int64_t position);
void storeBits(ElementType type, std::byte *data, int64_t position,
               uint64_t bits);
unsigned getBitWidth(ElementType type);
/// The gap between 1 and the next value of a float type.
double getEpsilon(ElementType type);
/// The least positive value of a float type.
double getLeastPositive(ElementType type);

/// Exact, but for an `I64` beyond 2^53. An `I1` is 0 or 1.
double decodeReal(ElementType type, uint64_t bits);
/// Sign-extends an integer, but for an `I1`, which is 0 or 1.
int64_t decodeInteger(ElementType type, uint64_t bits);

/// To a float type, rounds to nearest even, and saturates finite overflow to
/// fp8; an infinity gives an `E4M3` NaN. To an integer type, rounds toward zero
/// and saturates; NaN gives 0.
uint64_t encodeReal(ElementType type, double value);
/// To a float type, rounds once. To an integer type, wraps.
uint64_t encodeInteger(ElementType type, int64_t value);

/// Converts with at most one rounding, by the rules above.
uint64_t convertBits(ElementType from, ElementType to, uint64_t bits);

} // namespace tile

#endif // TILE_RUNTIME_ELEMENTTYPE_H
