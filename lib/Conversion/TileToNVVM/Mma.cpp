//===- Mma.cpp - Products by mma.sync -------------------------------------===//

#include "Fragments.h"
#include "Lowering.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tile;

/// Elements in the registers that NVVM's op takes: pairs of f16, lone elements
/// of an accumulator or of f64, and otherwise plain words.
static Values getRegisters(Emitter &emitter, ValueRange elements,
                           bool isAccumulator) {
  Type type = elements.front().getType();
  if (type.isF64() || (isAccumulator && !type.isF16()))
    return elements;
  Values words = emitter.toWords(elements);
  if (type.isF16())
    for (Value &word : words)
      word = emitter.bitcast(word, VectorType::get({2}, type));
  return words;
}

static Value createMma(Emitter &emitter, GemmOp op,
                       const MatrixInstruction &instruction, ValueRange a,
                       ValueRange b, ValueRange c) {
  MLIRContext *context = emitter.getContext();
  ProductTypes types = getProductTypes(op).value();
  Type result = emitter.getStructType(c.getTypes());
  // NVVM's op does not know fp8, but LLVM does.
  if (types.a == Element::E4M3 || types.a == Element::E5M2)
    return LLVM::CallIntrinsicOp::create(
               emitter, result,
               emitter.getStringAttr(llvm::formatv(
                   "llvm.nvvm.mma.m16n8k32.row.col.f32.{0}.{1}.f32",
                   getElementName(types.a), getElementName(types.b))),
               llvm::to_vector(llvm::concat<Value>(a, b, c)))
        .getResult(0);

  // Volta's fragment is four products of 8 x 8, and its B may lie either way.
  bool isVolta = instruction.getN() == 16;
  auto shape = NVVM::MMAShapeAttr::get(
      context, isVolta ? 8 : static_cast<int>(instruction.getM()), 8,
      static_cast<int>(instruction.getK()));
  bool isRowB = isVolta && instruction.b.getRunLength(Axis::Register, 1) > 1;
  auto input = NVVM::MMATypesAttr::get(
      context, NVVM::symbolizeMMATypes(getElementName(types.a)).value());
  NVVM::MMAIntOverflowAttr overflow;
  if (types.a == Element::S8)
    overflow =
        NVVM::MMAIntOverflowAttr::get(context, NVVM::MMAIntOverflow::wrapped);
  return NVVM::MmaOp::create(
      emitter, result, shape, /*b1Op=*/nullptr, overflow, NVVM::MMALayout::row,
      isRowB ? NVVM::MMALayout::row : NVVM::MMALayout::col, input, input, a, b,
      c);
}

static Values lowerMma(GemmOp op, Operands<GemmOp> operands, Emitter &emitter) {
  Fragments fragments(emitter, op, operands.getA(), operands.getB(),
                      operands.getC());
  bool promotes = needsPromotion(op);
  Values zeros;
  if (promotes)
    zeros.assign(fragments.instruction.c.getSize(Axis::Register),
                 emitter.getZero(emitter.getF32Type()));
  for (const Fragments::Step &step : fragments.getSteps()) {
    MutableArrayRef<Value> sums = fragments.getAccumulator(step);
    Value product = createMma(
        emitter, op, fragments.instruction,
        getRegisters(emitter, fragments.getOperand(0, step),
                     /*isAccumulator=*/false),
        getRegisters(emitter, fragments.getOperand(1, step),
                     /*isAccumulator=*/false),
        promotes ? zeros : getRegisters(emitter, sums, /*isAccumulator=*/true));
    Values results = emitter.unpack(emitter.getFields(product), op.getType());
    if (promotes)
      fragments.promote(step, results);
    else
      llvm::copy(results, sums.begin());
  }
  return fragments.packResult();
}

void tile::addMmaLowerings(Lowerings &lowerings) {
  lowerings.add(
      lowerMma, +[](GemmOp op) { return op.getVia() == GemmFamily::Mma; });
}
