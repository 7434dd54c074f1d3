//===- Fragments.h - The registers of each instruction of a product -------===//

#ifndef TILE_LIB_CONVERSION_TILETONVVM_FRAGMENTS_H
#define TILE_LIB_CONVERSION_TILETONVVM_FRAGMENTS_H

#include "Emitter.h"
#include "tile/Dialect/Tile/Analysis/Products.h"

namespace tile {

/// A gemm's register operands and accumulator, seen an instruction at a time.
class Fragments {
public:
  /// One instruction: the corner of its part of the product in the first
  /// thread's coordinates, and its first accumulator register.
  struct Step {
    int64_t m;
    int64_t n;
    int64_t k;
    int64_t firstRegister;
  };

  Fragments(Emitter &emitter, GemmOp gemm, mlir::ValueRange a,
            mlir::ValueRange b, mlir::ValueRange c);

  /// All instructions, K outermost so that neighbours are independent.
  llvm::SmallVector<Step> getSteps();

  /// The elements of operand 0 or 1, in the instruction's order.
  Values getOperand(unsigned operand, const Step &step);
  llvm::MutableArrayRef<mlir::Value> getAccumulator(const Step &step);
  /// Adds an instruction's partial sums to its part of the accumulator.
  void promote(const Step &step, mlir::ValueRange partialSums);
  Values packResult();

  const MatrixInstruction instruction;
  /// The scalars of A and B, where they are tensors.
  std::array<Values, 2> operands;

private:
  Emitter &emitter;
  GemmOp gemm;
  Values accumulator;
};

} // namespace tile

#endif // TILE_LIB_CONVERSION_TILETONVVM_FRAGMENTS_H
