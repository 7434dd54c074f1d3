//===- Fragments.cpp - The registers of each instruction of a product -----===//

#include "Fragments.h"

using namespace mlir;
using namespace tile;

Fragments::Fragments(Emitter &emitter, GemmOp gemm, ValueRange a, ValueRange b,
                     ValueRange c)
    : instruction(getInstruction(gemm, getTarget(gemm))), emitter(emitter),
      gemm(gemm), accumulator(emitter.unpack(c, gemm.getType())) {
  for (auto [scalars, lowered, type] :
       llvm::zip(operands, std::array{a, b}, gemm->getOperandTypes()))
    if (isa<TensorType>(type))
      scalars = emitter.unpack(lowered, type);
}

SmallVector<Fragments::Step> Fragments::getSteps() {
  const Layout &layout = getLayout(gemm);
  SmallVector<Step> plane;
  for (int64_t reg = 0; reg < std::ssize(accumulator);
       reg += instruction.c.getSize(Axis::Register)) {
    Coordinates corner = layout.getCoordinates(Axis::Register, reg);
    if (!layout.isPadding(corner))
      plane.push_back({corner[0], corner[1], 0, reg});
  }
  SmallVector<Step> steps;
  for (int64_t k = 0; k < gemm.getK(); k += instruction.getK())
    for (Step step : plane) {
      step.k = k;
      steps.push_back(step);
    }
  return steps;
}

Values Fragments::getOperand(unsigned operand, const Step &step) {
  const Layout &fragment = operand == 0 ? instruction.a : instruction.b;
  const Layout &layout = getLayout(gemm->getOperand(operand));
  Values elements;
  for (int64_t reg : llvm::seq(fragment.getSize(Axis::Register))) {
    Coordinates element = fragment.getCoordinates(Axis::Register, reg);
    element[0] += operand == 0 ? step.m : step.k;
    element[1] += operand == 0 ? step.k : step.n;
    if (operand == 0 ? gemm.getTransposeA() : gemm.getTransposeB())
      std::swap(element[0], element[1]);
    elements.push_back(
        operands[operand][layout.locate(element)[Axis::Register]]);
  }
  return elements;
}

MutableArrayRef<Value> Fragments::getAccumulator(const Step &step) {
  return MutableArrayRef(accumulator)
      .slice(step.firstRegister, instruction.c.getSize(Axis::Register));
}

void Fragments::promote(const Step &step, ValueRange partialSums) {
  for (auto [sum, partial] : llvm::zip_equal(getAccumulator(step), partialSums))
    sum = arith::AddFOp::create(emitter, sum, partial);
}

Values Fragments::packResult() {
  return emitter.pack(accumulator, gemm.getType());
}
