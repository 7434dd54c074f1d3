//===- Npy.h - NumPy's array files ------------------------------*- C++ -*-===//

#ifndef TILE_RUNTIME_NPY_H
#define TILE_RUNTIME_NPY_H

#include "tile/Runtime/Array.h"

namespace tile {

/// Arrays have only signed integers.
enum class UnsignedIntegers : uint8_t {
  KeepBits,
  /// In the next wider type. One of 64 bits must be below 2^63.
  KeepValue,
};

/// Reads the contents of a `.npy` file of version 1 to 3, in either order of
/// axes and of bytes, as a row-major array.
Result<Array>
parseNpy(std::string_view contents,
         UnsignedIntegers treatment = UnsignedIntegers::KeepValue);

/// The same, as an array of `type`. Values may be rounded, but an integer that
/// would change or an overflow is an error. With `keepsBits`, the file's
/// elements are instead taken as the bits of that type.
Result<Array> parseNpyAs(std::string_view contents, ElementType type,
                         bool keepsBits = false);

/// The contents of a `.npy` file. NumPy lacks bf16 and fp8, which become f32.
Result<std::string> formatNpy(const Array &array);

} // namespace tile

#endif // TILE_RUNTIME_NPY_H
