//===- WidenOperands.cpp - Operand types that tensor cores take -----------===//

#include "Dispatch/WidenOperands.h"

#include "PassSupport.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Dialect/Tile/Analysis/Products.h"

using namespace mlir;
using namespace tile;

/// True if `mma.sync` could compute the product with operands of these types.
/// An f32 stands for tf32.
static bool fitsTensorCores(GemmOp gemm, Type a, Type b) {
  std::optional<ProductTypes> types =
      getProductTypes(a, b, gemm.getType(), /*tf32=*/true);
  return types &&
         llvm::any_of(MatrixInstruction::getMmas(getTarget(gemm), *types,
                                                 gemm.getTransposeB()),
                      [&](const MatrixInstruction &instruction) {
                        return gemm.getK() % instruction.getK() == 0;
                      });
}

/// Null if there is none.
static Type chooseOperandType(GemmOp gemm, FloatType a, FloatType b) {
  Builder builder(gemm);
  std::pair<Type, FloatType> candidates[] = {
      {builder.getF16Type(), builder.getF16Type()},
      {builder.getBF16Type(), builder.getBF16Type()},
      {builder.getF32Type(), builder.getTF32Type()}};
  for (auto [type, multiplied] : candidates)
    if (llvm::all_of(std::array{a, b},
                     [&](FloatType given) {
                       return APFloat::isRepresentableBy(
                           given.getFloatSemantics(),
                           multiplied.getFloatSemantics());
                     }) &&
        fitsTensorCores(gemm, type, type))
      return type;
  return {};
}

void tile::widenOperands(GemmOp gemm) {
  auto a = dyn_cast<FloatType>(getElementTypeOrSelf(gemm.getA()));
  auto b = dyn_cast<FloatType>(getElementTypeOrSelf(gemm.getB()));
  if (!a || gemm.getVia() || isTmemRef(gemm.getA().getType()) ||
      fitsTensorCores(gemm, a, b))
    return;
  // Only wgmma and tcgen05 sum fp8 in f16.
  const Target &target = getTarget(gemm);
  if (a.isFloat(8) && b.isFloat(8) &&
      getElementTypeOrSelf(gemm.getC()).isF16() &&
      (target.hasWgmma() || target.hasTensorMemory()))
    return;
  Type wide = chooseOperandType(gemm, a, b);
  if (!wide)
    return;

  explainChoice(
      gemm, llvm::formatv("operands of {0} and {1} are widened to {2}", a, b,
                          wide.isF32() ? Builder(gemm).getTF32Type() : wide));
  OpBuilder builder(gemm);
  for (OpOperand &use : gemm->getOpOperands().take_front(2)) {
    Value operand = use.get();
    if (getElementTypeOrSelf(operand) == wide)
      continue;
    if (isa<MemRefType>(operand.getType()))
      operand =
          LoadOp::create(builder, gemm.getLoc(), TileWindow::getWhole(operand));
    operand = convertElements(builder, gemm.getLoc(), operand, wide);
    // Volta takes B only from shared memory.
    if (use.getOperandNumber() == 1 && !target.hasLdmatrix())
      operand = stageInShared(builder, gemm.getLoc(), operand);
    use.set(operand);
  }
  gemm.setTf32(wide.isF32());
}
