//===- ScalarsToLLVM.cpp - Scalar arithmetic for NVPTX --------------------===//
//
//
// Ops that upstream's patterns would lower wrongly, or to something that NVPTX
// lacks, are first replaced by formulas. Upstream lowers the rest.
//
//===----------------------------------------------------------------------===//

#include "tile/Conversion/ScalarsToLLVM/ScalarsToLLVM.h"

#include "Formulas.h"
#include "Polynomial.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Rewrite/PatternApplicator.h"
#include "mlir/Transforms/DialectConversion.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tile;
using namespace tile::scalars;

namespace {

/// Replaces one `arith` or `math` op by a formula, if it needs one.
class Expander {
public:
  Expander(Operation *op, const Target &target)
      : op(op), target(target), builder(op->getLoc(), op) {}

  LogicalResult run();

private:
  LogicalResult checkSupported();
  /// The type in which to compute on floats of `type`.
  Type getWorkingType(Type type);
  /// An operand in its LLVM type.
  Scalar getRaw(unsigned index);
  /// An operand in its working type.
  Scalar get(unsigned index);
  void replaceWith(ArrayRef<Scalar> results);
  std::optional<Scalar> expandArith();
  std::optional<Scalar> expandMath();
  Scalar expandFastErf();
  Scalar keepOverflowFinite(Scalar result);
  Scalar cloneInWorkingType();

  Operation *op;
  const Target &target;
  ImplicitLocOpBuilder builder;
};

} // namespace

static bool isSupported(Type type) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return integer.getWidth() <= 64;
  return isFp8(type) ||
         isa<IndexType, Float16Type, BFloat16Type, Float32Type, Float64Type>(
             type);
}

/// True for the `math` ops that upstream lowers to something that NVPTX has.
static bool hasInstruction(Operation *op) {
  return isa<math::AbsFOp, math::AbsIOp, math::CeilOp, math::CopySignOp,
             math::CountLeadingZerosOp, math::CountTrailingZerosOp,
             math::CtPopOp, math::FloorOp, math::FmaOp, math::RoundEvenOp,
             math::RoundOp, math::SqrtOp, math::TruncOp>(op);
}

static bool mayApproximate(Operation *op) {
  auto flags = dyn_cast<arith::ArithFastMathInterface>(op);
  return flags && flags.getFastMathFlagsAttr() &&
         bitEnumContainsAll(flags.getFastMathFlagsAttr().getValue(),
                            arith::FastMathFlags::afn);
}

LogicalResult Expander::checkSupported() {
  for (Type type :
       llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes()))
    if (!isSupported(type))
      return op->emitOpError("is not supported on ") << type;
  if (auto truncation = dyn_cast<arith::TruncFOp>(op))
    if (truncation.getRoundingmode().value_or(
            arith::RoundingMode::to_nearest_even) !=
        arith::RoundingMode::to_nearest_even)
      return op->emitOpError("can only round to nearest even");
  return success();
}

Type Expander::getWorkingType(Type type) {
  if (!isa<FloatType>(type) || type.getIntOrFloatBitWidth() >= 32)
    return type;
  if (isa<math::FmaOp>(op)) {
    bool isNative = type.isF16() || (type.isBF16() && target.capability >= 80);
    return isNative ? type : builder.getF32Type();
  }
  bool needsFormula =
      isa<math::MathDialect>(op->getDialect())
          ? !isa<math::AbsFOp>(op)
          : isa<arith::RemFOp, arith::FPToSIOp, arith::FPToUIOp>(op);
  return needsFormula || isFp8(type) ? builder.getF32Type() : type;
}

Scalar Expander::getRaw(unsigned index) {
  Value value = op->getOperand(index);
  Type type = value.getType();
  if (!type.isIndex() && !isFp8(type))
    return {builder, value};
  Type storage = builder.getIntegerType(type.isIndex() ? 64 : 8);
  // A division looks for a constant divisor.
  if (APInt constant; matchPattern(value, m_ConstantInt(&constant)))
    return {builder, LLVM::ConstantOp::create(builder, storage, constant)};
  return {
      builder,
      UnrealizedConversionCastOp::create(builder, storage, value).getResult(0)};
}

Scalar Expander::get(unsigned index) {
  Type type = op->getOperand(index).getType();
  return convertFloat(getRaw(index), type, getWorkingType(type), target);
}

void Expander::replaceWith(ArrayRef<Scalar> results) {
  for (auto [old, given] : llvm::zip_equal(op->getResults(), results)) {
    Scalar result = given.isFloat() ? convertFloat(given, given.getType(),
                                                   old.getType(), target)
                                    : given;
    old.replaceAllUsesWith(
        result.cast<UnrealizedConversionCastOp>(old.getType()));
  }
  op->erase();
}

std::optional<Scalar> Expander::expandArith() {
  using namespace arith;
  Type type = op->getResult(0).getType();
  bool isSigned =
      isa<DivSIOp, CeilDivSIOp, FloorDivSIOp, RemSIOp, SIToFPOp, FPToSIOp>(op);
  auto divideRounding = [&](Rounding rounding) {
    return [=, this](Operation *) {
      return divide(get(0), get(1), isSigned, rounding);
    };
  };
  return TypeSwitch<Operation *, std::optional<Scalar>>(op)
      .Case<ExtFOp, TruncFOp>([&](auto cast) {
        return convertFloat(getRaw(0), cast.getIn().getType(), type, target);
      })
      .Case<SIToFPOp, UIToFPOp>([&](auto) {
        return convertIntegerToFloat(get(0), isSigned, type, target);
      })
      .Case<FPToSIOp, FPToUIOp>(
          [&](auto) { return convertFloatToInteger(get(0), isSigned, type); })
      .Case<DivSIOp, DivUIOp>(divideRounding(Rounding::TowardZero))
      .Case<CeilDivSIOp, CeilDivUIOp>(divideRounding(Rounding::Up))
      .Case<FloorDivSIOp>(divideRounding(Rounding::Down))
      .Case<RemSIOp, RemUIOp>(
          [&](auto) { return remainder(get(0), get(1), isSigned); })
      .Case([&](ShLIOp) { return shiftLeft(get(0), get(1)); })
      .Case<ShRSIOp, ShRUIOp>(
          [&](auto) { return shiftRight(get(0), get(1), isa<ShRSIOp>(op)); })
      .Case([&](RemFOp) { return floatRemainder(get(0), get(1)); })
      .Default([](Operation *) { return std::nullopt; });
}

/// A constant factor of the argument joins the formula's coefficients, and a
/// magnitude needs no sign.
Scalar Expander::expandFastErf() {
  Scalar x = get(0);
  double scale = 1;
  APFloat factor(0.0F);
  if (auto product = Value(x).getDefiningOp<arith::MulFOp>();
      product && matchPattern(product.getRhs(), m_ConstantFloat(&factor)) &&
      factor.convertToDouble() >= 0x1p-8 && factor.convertToDouble() <= 0x1p8) {
    x = {builder, product.getLhs()};
    scale = factor.convertToDouble();
  }
  if (Value(x).getDefiningOp<math::AbsFOp>())
    return approximateErf(x, scale);
  return approximateErf(x.abs(), scale).withSignOf(x);
}

std::optional<Scalar> Expander::expandMath() {
  using namespace math;
  bool fast = mayApproximate(op);
  auto isInClass = [&](llvm::FPClassTest classes) {
    Scalar x = get(0);
    return x.create<LLVM::IsFPClass>(builder.getI1Type(), Value(x), classes);
  };
  return TypeSwitch<Operation *, std::optional<Scalar>>(op)
      .Case([&](ExpOp) { return exp(get(0), fast); })
      .Case([&](Exp2Op) { return exp2(get(0), fast); })
      .Case([&](ExpM1Op) { return expm1(get(0)); })
      .Case([&](LogOp) { return log(get(0), fast); })
      .Case([&](Log2Op) { return log2(get(0), fast); })
      .Case([&](Log10Op) { return log10(get(0), fast); })
      .Case([&](Log1pOp) { return log1p(get(0)); })
      .Case([&](PowFOp) { return pow(get(0), get(1), fast); })
      .Case([&](RsqrtOp) { return rsqrt(get(0), fast); })
      .Case([&](SinhOp) { return sinh(get(0)); })
      .Case([&](CoshOp) { return cosh(get(0)); })
      .Case([&](TanhOp) { return tanh(get(0), fast, target); })
      .Case([&](ErfOp) {
        return fast && !op->getResult(0).getType().isF64() ? expandFastErf()
                                                           : erf(get(0));
      })
      .Case([&](SinOp) { return sin(get(0), fast); })
      .Case([&](CosOp) { return cos(get(0), fast); })
      .Case([&](TanOp) { return tan(get(0)); })
      .Case([&](Atan2Op) { return atan2(get(0), get(1)); })
      .Case([&](AtanOp) { return atan(get(0)); })
      .Case([&](AsinOp) { return asin(get(0)); })
      .Case([&](AcosOp) { return acos(get(0)); })
      .Case([&](AsinhOp) { return asinh(get(0)); })
      .Case([&](AcoshOp) { return acosh(get(0)); })
      .Case([&](AtanhOp) { return atanh(get(0)); })
      .Case([&](CbrtOp) { return cbrt(get(0)); })
      .Case([&](ErfcOp) { return erfc(get(0)); })
      .Case([&](FPowIOp) { return powi(get(0), get(1), fast); })
      .Case([&](IPowIOp) { return integerPow(get(0), get(1)); })
      .Case([&](IsNormalOp test) {
        // The working type may have a wider range.
        APFloat least = APFloat::getSmallestNormalized(
            cast<FloatType>(test.getOperand().getType()).getFloatSemantics());
        Scalar a = get(0).abs();
        return (a >= least.convertToDouble()) & (a < kInfinity);
      })
      .Case([&](FmaOp fma) -> std::optional<Scalar> {
        if (getWorkingType(fma.getType()) == fma.getType())
          return std::nullopt;
        return fmaToOdd(get(0), get(1), get(2));
      })
      .Case([&](ClampFOp) {
        return get(0).apply<LLVM::MinimumOp>(get(2)).apply<LLVM::MaximumOp>(
            get(1));
      })
      .Case([&](IsNaNOp) { return get(0).isNaN(); })
      .Case([&](IsInfOp) { return isInClass(llvm::fcInf); })
      .Case([&](IsFiniteOp) { return isInClass(llvm::fcFinite); })
      .Default([](Operation *) { return std::nullopt; });
}

/// A result that overflows f32 on its way to fp8 must still saturate there.
Scalar Expander::keepOverflowFinite(Scalar result) {
  using namespace math;
  if (!isFp8(op->getResult(0).getType()) ||
      !isa<ExpOp, Exp2Op, ExpM1Op, SinhOp, CoshOp, PowFOp, FPowIOp>(op))
    return result;
  Scalar isFinite = get(0).abs() < kInfinity;
  if (isa<PowFOp, FPowIOp>(op))
    isFinite = isFinite & get(0).ne(0);
  if (isa<PowFOp>(op))
    isFinite = isFinite & (get(1).abs() < kInfinity);
  constexpr float largest = std::numeric_limits<float>::max();
  return result.unless(isFinite, result.atMost(largest).atLeast(-largest));
}

Scalar Expander::cloneInWorkingType() {
  SmallVector<Value> operands;
  for (unsigned i = 0; i < op->getNumOperands(); ++i)
    operands.push_back(get(i));
  Operation *clone = builder.clone(*op);
  clone->setOperands(operands);
  Value result = clone->getResult(0);
  result.setType(getWorkingType(result.getType()));
  return {builder, result};
}

LogicalResult Expander::run() {
  // These only move bits.
  if (isa<arith::ConstantOp, arith::SelectOp, arith::BitcastOp>(op))
    return success();
  if (failed(checkSupported()))
    return failure();
  if (isa<math::SincosOp>(op)) {
    replaceWith(sincos(get(0), mayApproximate(op)));
    return success();
  }
  bool isMath = isa<math::MathDialect>(op->getDialect());
  if (std::optional<Scalar> result = isMath ? expandMath() : expandArith()) {
    replaceWith(keepOverflowFinite(*result));
    return success();
  }
  if (isMath ? !hasInstruction(op)
             : isa<arith::ScalingExtFOp, arith::ScalingTruncFOp>(op))
    return op->emitOpError("is not supported in a kernel");
  Type type = op->getOperand(0).getType();
  if (getWorkingType(type) != type)
    replaceWith(cloneInWorkingType());
  return success();
}

/// Lowering an op moves the rest of its block, so going backwards keeps the
/// whole linear.
static void lowerStructuredControlFlow(ModuleOp kernels) {
  SmallVector<Operation *> ops;
  kernels->walk<WalkOrder::PreOrder, ReverseIterator>([&](Operation *op) {
    if (op->getNumRegions() && isa<scf::SCFDialect>(op->getDialect()))
      ops.push_back(op);
  });
  RewritePatternSet patterns(kernels.getContext());
  populateSCFToControlFlowConversionPatterns(patterns);
  FrozenRewritePatternSet frozen(std::move(patterns));
  PatternApplicator applicator(frozen);
  applicator.applyDefaultCostModel();
  PatternRewriter rewriter(kernels.getContext());
  // An op that stays is reported by the conversion.
  for (Operation *op : ops)
    (void)applicator.matchAndRewrite(op, rewriter);
}

static LogicalResult applyUpstreamPatterns(ModuleOp kernels) {
  MLIRContext *context = kernels.getContext();
  LLVMTypeConverter converter(context);
  RewritePatternSet patterns(context);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns);
  populateNVVMToLLVMConversionPatterns(patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);

  ConversionTarget legal(*context);
  legal.addLegalDialect<LLVM::LLVMDialect>();
  legal.addLegalOp<ModuleOp, UnrealizedConversionCastOp>();
  legal.addDynamicallyLegalDialect<NVVM::NVVMDialect>([](Operation *op) {
    auto ptx = dyn_cast<NVVM::BasicPtxBuilderInterface>(op);
    return !ptx || ptx.hasIntrinsic();
  });
  ConversionConfig config;
  config.allowPatternRollback = false;
  config.buildMaterializations = false;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return applyFullConversion(kernels, legal, std::move(patterns), config);
}

static LogicalResult reconcileCasts(ModuleOp kernels) {
  SmallVector<UnrealizedConversionCastOp> casts, remaining;
  kernels.walk([&](UnrealizedConversionCastOp cast) { casts.push_back(cast); });
  reconcileUnrealizedCasts(casts, &remaining);
  if (remaining.empty())
    return success();
  return remaining.front().emitError("cannot lower a value from ")
         << remaining.front().getOperandTypes() << " to "
         << remaining.front().getResultTypes();
}

LogicalResult tile::lowerScalarsToLLVM(ModuleOp kernels, const Target &target) {
  kernels.getContext()
      ->loadDialect<arith::ArithDialect, cf::ControlFlowDialect,
                    LLVM::LLVMDialect, scf::SCFDialect>();
  WalkResult expanded = kernels.walk([&](Operation *op) -> WalkResult {
    if (!isa_and_present<arith::ArithDialect, math::MathDialect>(
            op->getDialect()))
      return success();
    return Expander(op, target).run();
  });
  if (expanded.wasInterrupted())
    return failure();
  lowerStructuredControlFlow(kernels);
  if (failed(applyUpstreamPatterns(kernels)))
    return failure();
  return reconcileCasts(kernels);
}
