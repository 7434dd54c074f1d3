//===- HostArithmetic.h - Scalar `arith` ops in a launch plan ---*- C++ -*-===//

#ifndef TILE_COMPILER_HOSTARITHMETIC_H
#define TILE_COMPILER_HOSTARITHMETIC_H

#include "mlir/IR/Operation.h"
#include "tile/Compiler/StepBuilder.h"

namespace tile {

/// Builds the results of an op on scalars, or fails if plans have no such op.
mlir::FailureOr<llvm::SmallVector<plan::Slot>>
buildArithmetic(StepBuilder &builder, mlir::Operation *op,
                llvm::ArrayRef<plan::Slot> operands);

} // namespace tile

#endif // TILE_COMPILER_HOSTARITHMETIC_H
