//===- Casts.cpp - Conversions that round once ----------------------------===//

#include "Formulas.h"
#include "Polynomial.h"

using namespace mlir;
using namespace mlir::LLVM;

namespace tile::scalars {

constexpr int kFp8NaN = 0x7f;

bool isFp8(Type type) { return isa<Float8E4M3FNType, Float8E5M2Type>(type); }

static bool convertsFp8(const Target &target) {
  return target.capability >= 89;
}

static Scalar decodeFp8ToF16(Scalar code, Type type, const Target &target) {
  Type f16 = code.getBuilder().getF16Type();
  Scalar wide = code.resize(16);
  if (isa<Float8E5M2Type>(type))
    return (wide << 8).asFloat(f16);
  if (convertsFp8(target)) {
    Value pair =
        wide.call("llvm.nvvm.e4m3x2.to.f16x2.rn", VectorType::get(2, f16));
    return wide.create<ExtractElementOp>(pair, Value(wide.like(0)));
  }
  // In f16's fields the exponent is 8 short, for subnormals too.
  Scalar magnitude = wide & 0x7f;
  Scalar scaled = ((magnitude << 7) | ((wide & 0x80) << 8)).asFloat(f16);
  return (scaled * 256).unless(magnitude.eq(kFp8NaN), kNaN);
}

/// What `cvt.rn.satfinite` does.
static Scalar encodeFp8InSoftware(Scalar x, FloatType type) {
  const llvm::fltSemantics &format = type.getFloatSemantics();
  int fractionBits = static_cast<int>(type.getFPMantissaWidth()) - 1;
  int minExponent = APFloat::semanticsMinExponent(format);
  int dropped = 23 - fractionBits;
  Scalar magnitude =
      x.abs().apply<MinNumOp>(APFloat::getLargest(format).convertToDouble());

  Scalar bits = magnitude.bits();
  Scalar rounded = bits + ((bits >> dropped) & 1) + ((1 << (dropped - 1)) - 1);
  Scalar normal = (rounded >> dropped) - ((126 + minExponent) << fractionBits);
  // The last place of this sum is the least subnormal.
  Scalar subnormal =
      (magnitude + std::ldexp(1.0, minExponent + dropped)).bits();

  Scalar code =
      normal.unless(magnitude < std::ldexp(1.0, minExponent), subnormal);
  return (code | ((x.bits() >> 24) & 0x80))
      .unless(x.isNaN(), kFp8NaN)
      .resize(8);
}

static Scalar encodeFp8(Scalar x, FloatType type, const Target &target) {
  bool isE5M2 = isa<Float8E5M2Type>(type);
  Scalar code = convertsFp8(target)
                    ? x.like(0)
                          .call(isE5M2 ? "llvm.nvvm.ff.to.e5m2x2.rn"
                                       : "llvm.nvvm.ff.to.e4m3x2.rn",
                                x.getBuilder().getI16Type(), Value(x))
                          .resize(8)
                    : encodeFp8InSoftware(x, type);
  // After the largest finite code comes infinity in e5m2, and NaN in e4m3.
  return code + x.abs().eq(kInfinity).resize(8);
}

/// Rounding to odd in f32 keeps all that a later rounding to a narrower type
/// depends on.
static Scalar makeOddIfInexact(Scalar truncated, Scalar isInexact) {
  return (truncated.bits() | isInexact.resize(32)).asFloat(truncated.getType());
}

Scalar fmaToOdd(Scalar x, Scalar y, Scalar z) {
  Scalar down = x.call("llvm.nvvm.fma.rm.f", x.getType(), {Value(y), Value(z)});
  Scalar up = x.call("llvm.nvvm.fma.rp.f", x.getType(), {Value(y), Value(z)});
  return up.unless((down.bits() & 1).ne(0), down);
}

static bool roundsDirectlyTo(Type type, const Target &target) {
  return !isFp8(type) && (!type.isBF16() || target.capability >= 90);
}

Scalar convertFloat(Scalar x, Type from, Type to, const Target &target) {
  if (from == to)
    return x;
  Type f32 = x.getBuilder().getF32Type();
  if (isFp8(from)) {
    Scalar half = decodeFp8ToF16(x, from, target);
    return convertFloat(half, half.getType(), to, target);
  }
  if (from.isF64()) {
    if (roundsDirectlyTo(to, target))
      return x.cast<FPTruncOp>(to);
    Scalar truncated = x.call("llvm.nvvm.d2f.rz", f32);
    x = makeOddIfInexact(truncated, truncated.cast<FPExtOp>(from).ne(x));
  }
  x = x.cast<FPExtOp>(f32);
  if (isFp8(to))
    return encodeFp8(x, cast<FloatType>(to), target);
  return to.isF64() ? x.cast<FPExtOp>(to) : x.cast<FPTruncOp>(to);
}

Scalar convertIntegerToFloat(Scalar x, bool isSigned, Type to,
                             const Target &target) {
  auto round = [&](Type type) {
    return isSigned ? x.cast<SIToFPOp>(type) : x.cast<UIToFPOp>(type);
  };
  if (x.getWidth() == 1)
    x = x.resize(16, isSigned);
  if (roundsDirectlyTo(to, target))
    return round(to);
  // An integer that f32 has to round is far beyond fp8's range.
  Type f32 = x.getBuilder().getF32Type();
  if (x.getWidth() <= 24 || isFp8(to))
    return convertFloat(round(f32), f32, to, target);

  bool isLong = x.getWidth() > 32;
  x = x.resize(isLong ? 64 : 32, isSigned);
  Scalar truncated = x.call((Twine("llvm.nvvm.") + (isSigned ? "" : "u") +
                             (isLong ? "ll" : "i") + "2f.rz")
                                .str(),
                            f32);
  Scalar back = isSigned ? truncated.cast<FPToSIOp>(x.getType())
                         : truncated.cast<FPToUIOp>(x.getType());
  return convertFloat(makeOddIfInexact(truncated, back.ne(x)), f32, to, target);
}

Scalar convertFloatToInteger(Scalar x, bool isSigned, Type to) {
  // NVPTX lowers a conversion to i1 as a test of whether the bits are zero.
  if (to.isInteger(1))
    return isSigned ? x <= -1 : x >= 1;
  // Only this `cvt` both saturates and gives zero for NaN.
  if (!x.isF64() && to.isInteger(32))
    return x.call(isSigned ? "llvm.nvvm.f2i.rz" : "llvm.nvvm.f2ui.rz", to);
  return x.call(isSigned ? "llvm.fptosi.sat" : "llvm.fptoui.sat", to);
}

} // namespace tile::scalars
