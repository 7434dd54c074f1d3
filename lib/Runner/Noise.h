//===- Noise.h - How far a correct result may be from the reference's -----===//

#ifndef TILE_LIB_RUNNER_NOISE_H
#define TILE_LIB_RUNNER_NOISE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tile {

/// For each argument, the error that the program's loosely defined ops can
/// cause in it, relative to the size of the terms behind an element. It is zero
/// where the language defines every bit.
///
/// `longestSum` bounds the terms of a sum that spans the trips of a loop.
/// Helpers must be inlined.
llvm::SmallVector<double> estimateNoise(mlir::func::FuncOp program,
                                        int64_t longestSum);

} // namespace tile

#endif // TILE_LIB_RUNNER_NOISE_H
