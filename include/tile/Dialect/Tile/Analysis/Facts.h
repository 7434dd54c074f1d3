//===- Facts.h - Ranges, divisors and alignments of values ------*- C++ -*-===//

#ifndef TILE_DIALECT_TILE_ANALYSIS_FACTS_H
#define TILE_DIALECT_TILE_ANALYSIS_FACTS_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Value.h"
#include "llvm/ADT/DenseMap.h"

#include <limits>
#include <optional>

namespace tile {

/// What is known of a signed integer.
struct Fact {
  static Fact getConstant(int64_t value);

  std::optional<int64_t> getValue() const {
    return min == max ? std::optional(min) : std::nullopt;
  }
  bool isMultipleOf(int64_t factor) const { return divisor % factor == 0; }
  bool fitsIn32Bits() const {
    return min >= std::numeric_limits<int32_t>::min() &&
           max <= std::numeric_limits<int32_t>::max();
  }

  /// What holds for a value that is one or the other.
  Fact join(const Fact &other) const;
  Fact operator+(const Fact &other) const;
  Fact operator*(const Fact &other) const;

  int64_t min = std::numeric_limits<int64_t>::min();
  int64_t max = std::numeric_limits<int64_t>::max();
  /// Zero for the value zero, which everything divides.
  int64_t divisor = 1;
};

/// What is known of a memref.
struct MemRefFacts {
  /// The first element's distance in elements from a point that is aligned to
  /// `baseAlignment` bytes.
  Fact offset = Fact::getConstant(0);
  int64_t baseAlignment = 1;
  llvm::SmallVector<Fact, 4> sizes;
  llvm::SmallVector<Fact, 4> strides;
};

/// The bound that a loop's own index stays below, or null.
mlir::OpFoldResult getUpperBound(mlir::Value index);

/// Derives facts on demand, from types, argument attributes and the ops that
/// define a value. Where it cannot prove something it says less. They hold for
/// any input: arithmetic wraps, and ops may break the rules of Rules.h.
class Facts {
public:
  /// A null value stands for zero.
  Fact get(mlir::Value value);
  Fact get(mlir::OpFoldResult value);
  MemRefFacts getMemRef(mlir::Value memref);

  /// The alignment in bytes of a global memref's first element.
  int64_t getAlignment(mlir::Value memref);

  /// True if `index + extent` is never past the end of that axis.
  bool endsInside(mlir::Value index, int64_t extent, mlir::Value memref,
                  int64_t axis);

private:
  Fact derive(mlir::Value value);
  Fact deriveArgument(mlir::BlockArgument argument);
  Fact deriveResult(mlir::OpResult result);

  llvm::DenseMap<mlir::Value, Fact> known;
  unsigned depth = 0;
};

} // namespace tile

#endif // TILE_DIALECT_TILE_ANALYSIS_FACTS_H
