//===- Products.cpp - The instruction behind a gemm -----------------------===//

#include "tile/Dialect/Tile/Analysis/Products.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tile;

const Target &tile::getTarget(Operation *op) {
  for (; op; op = op->getParentOp())
    if (auto arch = op->getAttrOfType<StringAttr>(kArchAttr))
      return llvm::cantFail(Target::lookup(arch));
  return llvm::cantFail(Target::lookup(Target::kDefaultName));
}

static std::optional<Element> classify(Type tile, bool tf32) {
  Type type = getElementTypeOrSelf(tile);
  if (type.isInteger(8))
    return Element::S8;
  if (type.isInteger(32))
    return Element::S32;
  return llvm::TypeSwitch<Type, std::optional<Element>>(type)
      .Case([](Float16Type) { return Element::F16; })
      .Case([](BFloat16Type) { return Element::BF16; })
      .Case([&](Float32Type) { return tf32 ? Element::TF32 : Element::F32; })
      .Case([](Float64Type) { return Element::F64; })
      .Case([](Float8E4M3FNType) { return Element::E4M3; })
      .Case([](Float8E5M2Type) { return Element::E5M2; })
      .Default([](Type) { return std::nullopt; });
}

std::optional<ProductTypes> tile::getProductTypes(GemmOp gemm) {
  return getProductTypes(gemm.getA().getType(), gemm.getB().getType(),
                         gemm.getType(), gemm.getTf32());
}

std::optional<ProductTypes> tile::getProductTypes(Type a, Type b, Type c,
                                                  bool tf32) {
  std::optional<Element> left = classify(a, tf32);
  std::optional<Element> right = classify(b, tf32);
  std::optional<Element> sum = classify(c, /*tf32=*/false);
  if (!left || !right || !sum)
    return std::nullopt;
  return ProductTypes{*left, *right, *sum};
}

bool tile::needsPromotion(GemmOp gemm) {
  return getElementTypeOrSelf(gemm.getA()).isFloat(8) &&
         getElementTypeOrSelf(gemm.getC()).isF32() && !gemm.isFast() &&
         getTarget(gemm).truncatesFp8Sums();
}

APInt tile::getSpecialBits(const llvm::fltSemantics &format) {
  return (APFloat::semanticsHasInf(format) ? APFloat::getInf(format)
                                           : APFloat::getNaN(format))
      .bitcastToAPInt();
}

bool tile::isAsynchronous(GemmOp gemm) {
  return gemm.getVia() == GemmFamily::Wgmma && !needsPromotion(gemm);
}

MatrixInstruction tile::getInstruction(GemmOp gemm, const Target &target) {
  if (gemm.getVia() == GemmFamily::Fma)
    return MatrixInstruction::getFma();
  ProductTypes types = getProductTypes(gemm).value();
  ArrayRef<int64_t> shape = gemm.getInstruction().value();
  if (gemm.getVia() == GemmFamily::Wgmma)
    return MatrixInstruction::getWgmma(types, shape[1]).value();
  for (MatrixInstruction &instruction :
       MatrixInstruction::getMmas(target, types, gemm.getTransposeB()))
    if (instruction.getK() == shape[2])
      return instruction;
  llvm_unreachable("dispatch recorded an instruction that the target lacks");
}

Layout tile::getOperandLayout(GemmOp gemm, const MatrixInstruction &instruction,
                              unsigned operand, const Layout &accumulator,
                              int64_t k) {
  Layout layout = instruction.getOperandLayout(operand, accumulator, k);
  bool transposed = operand == 0 ? gemm.getTransposeA() : gemm.getTransposeB();
  return transposed ? layout.permute({1, 0}) : layout;
}

int64_t tile::countRegisters(const Layout &layout, Type type) {
  return llvm::divideCeilSigned(
      layout.getSize(Axis::Register) * getElementBytes(type), 4);
}

int64_t tile::getRegisterLimit(int64_t threads) {
  // Registers come in eights, from four files that share out the warps.
  int64_t rounded =
      llvm::divideCeilSigned(threads, 4 * kWarpSize) * 4 * kWarpSize;
  return std::min(Target::kRegistersPerThread,
                  Target::kRegistersPerBlock / rounded / 8 * 8);
}
