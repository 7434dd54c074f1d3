//===- Fma.cpp - Products by each thread's multiply-add -------------------===//

#include "Fragments.h"
#include "Lowering.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace tile;

static Values lowerFma(GemmOp op, Operands<GemmOp> operands, Emitter &emitter) {
  Fragments fragments(emitter, op, operands.getA(), operands.getB(),
                      operands.getC());
  Type type = op.getType().getElementType();
  bool isFloat = isa<FloatType>(type);
  for (Values &scalars : fragments.operands)
    for (Value &scalar : scalars) {
      if (scalar.getType() == type)
        continue;
      scalar = isFloat
                   ? arith::ExtFOp::create(emitter, type, scalar).getResult()
                   : arith::ExtSIOp::create(emitter, type, scalar).getResult();
    }

  for (const Fragments::Step &step : fragments.getSteps()) {
    Value a = fragments.getOperand(0, step).front();
    Value b = fragments.getOperand(1, step).front();
    Value &sum = fragments.getAccumulator(step).front();
    if (isFloat)
      sum = math::FmaOp::create(emitter, a, b, sum);
    else
      sum =
          LLVM::AddOp::create(emitter, LLVM::MulOp::create(emitter, a, b), sum);
  }
  return fragments.packResult();
}

void tile::addFmaLowerings(Lowerings &lowerings) {
  lowerings.add(
      lowerFma, +[](GemmOp op) { return op.getVia() == GemmFamily::Fma; });
}
