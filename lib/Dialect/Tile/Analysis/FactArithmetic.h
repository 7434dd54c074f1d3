//===- FactArithmetic.h - What ops make of ranges and divisors --*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILE_ANALYSIS_FACTARITHMETIC_H
#define TILE_LIB_DIALECT_TILE_ANALYSIS_FACTARITHMETIC_H

#include "tile/Dialect/Tile/Analysis/Facts.h"

namespace tile {

/// Arithmetic that may wrap keeps only a divisor's powers of two.
int64_t afterWrapping(int64_t divisor);

Fact negate(const Fact &fact);
/// What holds after an arithmetic shift to the right by one.
Fact halve(const Fact &fact);

Fact getAnyValue(mlir::Type type);
/// `fact`, which was computed without a limit, in a type that wraps.
Fact wrap(Fact fact, mlir::Type type);

/// What holds for the result of an op on integers, given its operands' facts.
Fact applyArithmetic(mlir::OpResult result, llvm::ArrayRef<Fact> operands);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILE_ANALYSIS_FACTARITHMETIC_H
