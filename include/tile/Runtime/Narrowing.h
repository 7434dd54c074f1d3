//===- Narrowing.h - Conversions that may only round ------------*- C++ -*-===//
//
// For data that a user gives in another type than a program takes. Rounding is
// allowed. An integer that becomes another integer, or an overflow, is not.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_RUNTIME_NARROWING_H
#define TILE_RUNTIME_NARROWING_H

#include "tile/Runtime/Array.h"

namespace tile {

/// As `encodeReal` and `encodeInteger`, or nothing if the type cannot hold the
/// value. Integers are signed, and an `I1` holds exactly 0 and 1.
std::optional<uint64_t> narrowReal(ElementType type, double value);
std::optional<uint64_t> narrowInteger(ElementType type, int64_t value);

/// What the bits of an array's elements mean.
enum class Reading : uint8_t {
  /// What its type says.
  Typed,
  /// Unsigned integers.
  Unsigned,
  /// The bits of the new type, which must take as many bytes.
  Raw,
};

/// A dense row-major copy. The error names the first element that does not fit.
Result<Array> narrowArray(const Array &array, ElementType type,
                          Reading reading = Reading::Typed);

} // namespace tile

#endif // TILE_RUNTIME_NARROWING_H
