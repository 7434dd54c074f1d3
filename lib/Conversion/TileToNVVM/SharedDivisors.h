//===- SharedDivisors.h - Exact quotients by one reciprocal -----*- C++ -*-===//

#ifndef TILE_LIB_CONVERSION_TILETONVVM_SHAREDDIVISORS_H
#define TILE_LIB_CONVERSION_TILETONVVM_SHAREDDIVISORS_H

#include "Emitter.h"

namespace tile {

/// The correctly rounded quotients of a thread's elements of `op`, if it is an
/// exact division of f32 in which many of them have the same divisor.
std::optional<Values> divideByShared(Emitter &emitter, mlir::Operation *op,
                                     mlir::ValueRange dividends,
                                     mlir::ValueRange divisors);

} // namespace tile

#endif // TILE_LIB_CONVERSION_TILETONVVM_SHAREDDIVISORS_H
