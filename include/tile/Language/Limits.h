//===- Limits.h - How large a program may be --------------------*- C++ -*-===//
//
// Far above what real kernels need, and low enough that a mistaken or generated
// input is refused before it takes the machine's memory.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_LANGUAGE_LIMITS_H
#define TILE_LANGUAGE_LIMITS_H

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

/// Of a `.tile` file's blocks and expressions, and of those and its inlined
/// calls together.
constexpr unsigned kMaxSyntaxDepth = 100;
constexpr unsigned kMaxInlinedDepth = 400;
/// The expressions and statements that unrolling and inlining make of a file.
constexpr size_t kMaxEvaluationSteps = 500'000;
/// The trips of an unrolled loop, and the values in a list.
constexpr int64_t kMaxUnrolling = 4096;
constexpr size_t kMaxImports = 64;
/// A run stops after so many errors.
constexpr size_t kMaxErrors = 20;

} // namespace tile

#endif // TILE_LANGUAGE_LIMITS_H
