//===- Generator.h - Seeded random tile programs ----------------*- C++ -*-===//
//
//
// A test program is a public function that carries its own arguments, in
// attributes that the compiler ignores, so its text alone replays it.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_TOOLS_TILE_FUZZ_GENERATOR_H
#define TILE_TOOLS_TILE_FUZZ_GENERATOR_H

#include "tile/Target/Target.h"

#include <string>

namespace tile::fuzz {

// On a memref argument.

/// Its elements, or one number for all. By default they are random integers up
/// to `kMemoryBound` in magnitude.
constexpr llvm::StringLiteral kDataAttr = "fuzz.data";
/// Likewise, what the reference interpreter must leave in it.
constexpr llvm::StringLiteral kExpectAttr = "fuzz.expect";
/// How many units in the last place it may differ from the reference.
constexpr llvm::StringLiteral kUlpsAttr = "fuzz.ulps";
/// Or how far it may differ, as a number.
constexpr llvm::StringLiteral kToleranceAttr = "fuzz.tolerance";
/// Its elements are random real numbers from this one up to 1.
constexpr llvm::StringLiteral kRealsAttr = "fuzz.reals_from";
/// Arguments with the same value of this are one array.
constexpr llvm::StringLiteral kArrayAttr = "fuzz.array";

/// By default the type's.
constexpr llvm::StringLiteral kShapeAttr = "fuzz.shape";
/// By default row-major.
constexpr llvm::StringLiteral kStridesAttr = "fuzz.strides";
/// How many elements past an aligned address it starts.
constexpr llvm::StringLiteral kOffsetAttr = "fuzz.offset";
/// On a scalar argument: its value, an integer.
constexpr llvm::StringLiteral kValueAttr = "fuzz.value";
/// On the function: the target, unless `--arch` names one.
constexpr llvm::StringLiteral kTargetAttr = "fuzz.arch";
/// On the function: compile it without knowing the arguments.
constexpr llvm::StringLiteral kGeneralAttr = "fuzz.general";

constexpr int64_t kMemoryBound = 4;

/// A valid program that fits `target`. Its values are integers, and small
/// enough that no order of summation rounds, so there is one right result.
/// Only what it computes from real numbers has a tolerance.
std::string generateProgram(uint64_t seed, const Target &target);

} // namespace tile::fuzz

#endif // TILE_TOOLS_TILE_FUZZ_GENERATOR_H
