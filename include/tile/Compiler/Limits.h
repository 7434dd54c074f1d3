//===- Limits.h - How large a program may be --------------------*- C++ -*-===//
//
// Far above what real kernels need, and low enough that a mistaken or generated
// input is refused before it takes the machine's memory.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_COMPILER_LIMITS_H
#define TILE_COMPILER_LIMITS_H

#include <cstddef>
#include <cstdint>

namespace tile {

/// Of a program as it is given, with its parameters substituted, and of one of
/// its aliases written out.
constexpr size_t kMaxSourceMebibytes = 16;
constexpr size_t kMaxSourceBytes = kMaxSourceMebibytes << 20;

/// Of a function, with its helpers inlined.
constexpr size_t kMaxOps = 200'000;

/// MLIR's parser takes quadratic time over a number, and allocates all the bits
/// of each integer.
constexpr size_t kMaxDigits = 2048;
constexpr uint64_t kMaxIntegerBits = 1024;

/// Of any memref or tensor. A tile has a lower limit.
constexpr int64_t kMaxArrayRank = 64;

} // namespace tile

#endif // TILE_COMPILER_LIMITS_H
