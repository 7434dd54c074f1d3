//===- Elementwise.cpp - The arith and math ops, and reductions -----------===//

#include "Frame.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Dialect/Tile/IR/Rules.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace mlir::arith;
using namespace mlir::math;
using namespace tile;
using namespace tile::reference;
using llvm::APIntOps::RoundingSDiv;
using llvm::APIntOps::RoundingUDiv;

/// Computes an element of a result from the bits of up to three operands.
using Kernel = std::function<Element(uint64_t, uint64_t, uint64_t)>;

// A function of one operand ignores the second.
using RealFunction = double (*)(double, double);
using Int = const APInt &;
using IntegerFunction = APInt (*)(Int, Int);

static double maximum(double x, double y) {
  return llvm::maximum(APFloat(x), APFloat(y)).convertToDouble();
}
static double minimum(double x, double y) { return -maximum(-x, -y); }
static double maxNum(double x, double y) {
  return maximum(std::isnan(x) ? y : x, std::isnan(y) ? x : y);
}
static double minNum(double x, double y) { return -maxNum(-x, -y); }

/// An inexact sum is made odd, so that rounding it again to a narrower type
/// gives what rounding the exact sum would.
static double addToOdd(double x, double y) {
  double sum = x + y;
  double error = std::fabs(x) > std::fabs(y) ? (x - sum) + y : (y - sum) + x;
  if (!std::isfinite(sum) || error == 0 || (std::bit_cast<uint64_t>(sum) & 1))
    return sum;
  return std::nextafter(sum, std::copysign(INFINITY, error));
}

/// `result`, which is infinite only by overflow if the operands are finite. It
/// then saturates in fp8, so it must be finite on its way there.
static double keepOverflowFinite(double result, double x, double y) {
  constexpr double largest = std::numeric_limits<double>::max();
  return std::isfinite(x) && std::isfinite(y) && x != 0
             ? std::clamp(result, -largest, largest)
             : result;
}

/// A divisor of zero counts as one.
static APInt toDivisor(Int y) {
  return y.isZero() ? APInt(y.getBitWidth(), 1) : y;
}

/// A negative power divides 1, and so does a power of zero.
static APInt integerPower(Int x, Int n) {
  APInt one(x.getBitWidth(), 1);
  if (n.isNegative())
    return x.isAllOnes() && n[0] ? x : APInt(x.getBitWidth(), x.abs().ule(1));
  APInt power = one;
  for (unsigned bit = n.getActiveBits(); bit-- > 0;)
    power *= power * (n[bit] ? x : one);
  return power;
}

#define REAL(NAME, RESULT)                                                     \
  {NAME, [](double x, double y) -> double { return RESULT; }}
#define INTEGER(NAME, RESULT)                                                  \
  {NAME, [](Int x, Int y) -> APInt { return RESULT; }}

/// By the op's name without its dialect, which is also a combiner's name.
/// Rounding the result from f64 gives the same as rounding it once.
static RealFunction findRealFunction(StringRef name) {
  static const llvm::StringMap<RealFunction> functions = {
      REAL("addf", x + y),
      REAL("subf", x - y),
      REAL("mulf", (x * y)),
      REAL("divf", x / y),
      REAL("remf", std::fmod(x, y)),
      REAL("negf", -x),
      REAL("extf", x),
      REAL("truncf", x),
      {"maximumf", maximum},
      {"minimumf", minimum},
      {"maxnumf", maxNum},
      {"minnumf", minNum},
      REAL("absf", std::fabs(x)),
      REAL("copysign", std::copysign(x, y)),
      REAL("ceil", std::ceil(x)),
      REAL("floor", std::floor(x)),
      REAL("round", std::round(x)),
      REAL("roundeven", std::nearbyint(x)),
      REAL("trunc", std::trunc(x)),
      REAL("sqrt", std::sqrt(x)),
      REAL("rsqrt", 1 / std::sqrt(x)),
      REAL("exp", std::exp(x)),
      REAL("exp2", std::exp2(x)),
      REAL("expm1", std::expm1(x)),
      REAL("log", std::log(x)),
      REAL("log2", std::log2(x)),
      REAL("log10", std::log10(x)),
      REAL("log1p", std::log1p(x)),
      REAL("powf", std::pow(x, y)),
      REAL("sinh", std::sinh(x)),
      REAL("cosh", std::cosh(x)),
      REAL("tanh", std::tanh(x)),
      REAL("erf", std::erf(x)),
      REAL("sin", std::sin(x)),
      REAL("cos", std::cos(x)),
      REAL("tan", std::tan(x)),
      REAL("atan", std::atan(x)),
      REAL("atan2", std::atan2(x, y)),
      REAL("asin", std::asin(x)),
      REAL("acos", std::acos(x)),
      REAL("asinh", std::asinh(x)),
      REAL("acosh", std::acosh(x)),
      REAL("atanh", std::atanh(x)),
      REAL("cbrt", static_cast<double>(std::cbrt(static_cast<long double>(x)))),
      REAL("erfc", std::erfc(x)),
      REAL("sincos", std::sin(x)),
      REAL("sincos#1", std::cos(x)),
      REAL("isnan", std::isnan(x)),
      REAL("isinf", std::isinf(x)),
      REAL("isfinite", std::isfinite(x)),
  };
  return functions.lookup(name);
}

/// The result is truncated to its type.
static IntegerFunction findIntegerFunction(StringRef name) {
  using enum APInt::Rounding;
  static const llvm::StringMap<IntegerFunction> functions = {
      INTEGER("addi", x + y),
      INTEGER("subi", x - y),
      INTEGER("muli", (x * y)),
      INTEGER("andi", (x & y)),
      INTEGER("ori", x | y),
      INTEGER("xori", x ^ y),
      INTEGER("maxsi", llvm::APIntOps::smax(x, y)),
      INTEGER("minsi", llvm::APIntOps::smin(x, y)),
      INTEGER("maxui", llvm::APIntOps::umax(x, y)),
      INTEGER("minui", llvm::APIntOps::umin(x, y)),
      INTEGER("divsi", x.sdiv(toDivisor(y))),
      INTEGER("ceildivsi", RoundingSDiv(x, toDivisor(y), UP)),
      INTEGER("floordivsi", RoundingSDiv(x, toDivisor(y), DOWN)),
      INTEGER("divui", x.udiv(toDivisor(y))),
      INTEGER("ceildivui", RoundingUDiv(x, toDivisor(y), UP)),
      INTEGER("remsi", x.srem(toDivisor(y))),
      INTEGER("remui", x.urem(toDivisor(y))),
      // Too long a shift shifts all the bits out.
      INTEGER("shli", x.shl(y)),
      INTEGER("shrsi", x.ashr(y)),
      INTEGER("shrui", x.lshr(y)),
      INTEGER("extsi", x.sext(64)),
      INTEGER("index_cast", x.sext(64)),
      INTEGER("extui", x),
      INTEGER("index_castui", x),
      INTEGER("trunci", x),
      INTEGER("bitcast", x),
      INTEGER("absi", x.abs()),
      {"ipowi", integerPower},
      INTEGER("ctlz", APInt(64, x.countl_zero())),
      INTEGER("cttz", APInt(64, x.countr_zero())),
      INTEGER("ctpop", APInt(64, x.popcount())),
      // The two results of each extended op.
      INTEGER("addui_extended", x + y),
      INTEGER("addui_extended#1", APInt(1, (x + y).ult(x))),
      INTEGER("mulsi_extended", (x * y)),
      INTEGER("mulsi_extended#1", llvm::APIntOps::mulhs(x, y)),
      INTEGER("mului_extended", (x * y)),
      INTEGER("mului_extended#1", llvm::APIntOps::mulhu(x, y)),
  };
  return functions.lookup(name);
}

#undef REAL
#undef INTEGER

static Kernel findNamedKernel(StringRef name, ElementType from,
                              ElementType to) {
  if (RealFunction function = findRealFunction(name)) {
    bool mayOverflowF64 =
        getBitWidth(to) == 8 &&
        llvm::is_contained({"exp", "exp2", "expm1", "sinh", "cosh", "powf"},
                           name);
    return [=](uint64_t xBits, uint64_t yBits, uint64_t) -> Element {
      double x = decodeReal(from, xBits);
      double y = decodeReal(from, yBits);
      double result = function(x, y);
      return {encodeReal(to, mayOverflowF64 ? keepOverflowFinite(result, x, y)
                                            : result)};
    };
  }
  IntegerFunction function = findIntegerFunction(name);
  if (!function)
    return nullptr;
  return [function, width = getBitWidth(from),
          mask = llvm::maxUIntN(getBitWidth(to))](uint64_t x, uint64_t y,
                                                  uint64_t) {
    return Element{function(APInt(width, x), APInt(width, y)).getZExtValue() &
                   mask};
  };
}

static uint64_t convertUnsigned(ElementType to, uint64_t value) {
  if (value <= INT64_MAX)
    return encodeInteger(to, static_cast<int64_t>(value));
  // The last bit, kept sticky, is all that the rounding needs of it.
  auto half = static_cast<int64_t>((value >> 1) | (value & 1));
  return encodeReal(to, 2 * decodeReal(to, encodeInteger(to, half)));
}

static Kernel findKernel(OpResult result) {
  Operation *op = result.getOwner();
  ElementType from = getElementType(op->getOperand(0));
  ElementType to = getElementType(result);
  unsigned width = getBitWidth(from);
  auto real = [from](uint64_t bits) { return decodeReal(from, bits); };
  using Bits = uint64_t;
  return TypeSwitch<Operation *, Kernel>(op)
      .Case([&](CmpIOp compare) {
        return [=, predicate = compare.getPredicate()](Bits x, Bits y, Bits) {
          return Element{
              applyCmpPredicate(predicate, APInt(width, x), APInt(width, y))};
        };
      })
      .Case([&](CmpFOp compare) {
        return [=, predicate = compare.getPredicate()](Bits x, Bits y, Bits) {
          return Element{
              applyCmpPredicate(predicate, APFloat(real(x)), APFloat(real(y)))};
        };
      })
      .Case([&](SIToFPOp) {
        return [=](Bits x, Bits, Bits) {
          return Element{encodeInteger(to, llvm::SignExtend64(x, width))};
        };
      })
      .Case([&](UIToFPOp) {
        return
            [=](Bits x, Bits, Bits) { return Element{convertUnsigned(to, x)}; };
      })
      .Case<FPToSIOp, FPToUIOp>([&](Operation *) {
        return [=, isUnsigned = isa<FPToUIOp>(op)](Bits x, Bits, Bits) {
          llvm::APSInt saturated(getBitWidth(to), isUnsigned);
          bool isExact = false;
          APFloat(real(x)).convertToInteger(saturated, APFloat::rmTowardZero,
                                            &isExact);
          return Element{saturated.getZExtValue()};
        };
      })
      .Case([&](FmaOp) {
        return [=](Bits x, Bits y, Bits z) {
          return Element{
              encodeReal(to, to == ElementType::F64
                                 ? std::fma(real(x), real(y), real(z))
                                 : addToOdd(real(x) * real(y), real(z)))};
        };
      })
      .Case([&](FPowIOp power) {
        return [=, counts = getElementType(power.getRhs())](Bits x, Bits n,
                                                            Bits) {
          auto count = static_cast<long double>(
              llvm::SignExtend64(n, getBitWidth(counts)));
          auto result = static_cast<double>(std::pow(real(x), count));
          return Element{encodeReal(
              to, getBitWidth(to) == 8 ? keepOverflowFinite(result, real(x), 0)
                                       : result)};
        };
      })
      .Case([&](IsNormalOp) {
        auto type = cast<FloatType>(getElementTypeOrSelf(op->getOperand(0)));
        return [=, &format = type.getFloatSemantics()](Bits x, Bits, Bits) {
          return Element{APFloat(format, APInt(width, x)).isNormal()};
        };
      })
      .Case([&](ClampFOp) {
        return [=](Bits x, Bits low, Bits high) {
          return Element{
              encodeReal(to, maximum(minimum(real(x), real(high)), real(low)))};
        };
      })
      .Default([&](Operation *) {
        std::string name = op->getName().stripDialect().str();
        return findNamedKernel(result.getResultNumber() ? name + "#1" : name,
                               from, to);
      });
}

void Frame::checkRightOperand(Operation *op) {
  ElementType type = getElementType(op->getOperand(1));
  Element right = getTile(op->getOperand(1)).elements.front();
  if (!right.isDefined || !seesLaunch() ||
      (isShift(op) ? right.bits < getBitWidth(type) : right.bits != 0) ||
      op->use_empty())
    return;
  // The host refuses each such division of its own.
  if ((isDivision(op) && !iteration &&
       op->getResultTypes().front().isIntOrIndex()) ||
      getCheckedRightOperand(op))
    fail(isShift(op) ? "cannot shift by " +
                           std::to_string(decodeInteger(type, right.bits))
                     : "divides by zero");
}

bool Frame::executeElementwise(Operation *op) {
  if (!isa_and_present<ArithDialect, MathDialect>(op->getDialect()) ||
      isa<arith::ConstantOp, SelectOp>(op) ||
      isa<MemRefType>(op->getOperand(0).getType()))
    return false;
  if (auto truncation = dyn_cast<TruncFOp>(op))
    if (truncation.getRoundingmode().value_or(RoundingMode::to_nearest_even) !=
        RoundingMode::to_nearest_even)
      return false;
  if (isDivision(op) || isShift(op))
    checkRightOperand(op);
  // Operands that the op lacks repeat the first.
  auto getOperand = [&](unsigned index) -> ArrayRef<Element> {
    return getTile(op->getOperand(index < op->getNumOperands() ? index : 0))
        .elements;
  };
  for (OpResult result : op->getResults()) {
    Kernel kernel = findKernel(result);
    if (!kernel)
      return false;
    for (auto [element, x, y, z] : llvm::zip_equal(
             define(result), getOperand(0), getOperand(1), getOperand(2)))
      element = x.isDefined && y.isDefined && z.isDefined
                    ? kernel(x.bits, y.bits, z.bits)
                    : kUndefined;
  }
  return true;
}

/// The name of a combiner's `arith` op.
static std::string getOpName(Combiner combiner, ElementType type) {
  std::string name = stringifyCombiner(combiner).str();
  if (name == "add" || name == "mul")
    name += isFloat(type) ? "f" : "i";
  return name;
}

Combination reference::findCombination(Combiner combiner, ElementType type) {
  return [kernel = findNamedKernel(getOpName(combiner, type), type, type)](
             Element a, Element b) {
    return a.isDefined && b.isDefined ? kernel(a.bits, b.bits, 0) : kUndefined;
  };
}

static uint64_t getIdentity(Combiner combiner, ElementType type) {
  std::string name = getOpName(combiner, type);
  unsigned width = getBitWidth(type);
  if (!isFloat(type))
    return encodeInteger(type, llvm::StringSwitch<int64_t>(name)
                                   .Case("muli", 1)
                                   .Case("maxsi", llvm::minIntN(width))
                                   .Case("minsi", llvm::maxIntN(width))
                                   .Case("minui", -1)
                                   .Case("andi", -1)
                                   .Default(0));
  // Without an infinity, the largest finite value serves.
  double top =
      type == ElementType::E4M3 ? std::numeric_limits<double>::max() : INFINITY;
  return encodeReal(type, llvm::StringSwitch<double>(name)
                              .Case("addf", 0)
                              .Case("mulf", 1)
                              .Case("maximumf", -top)
                              .Case("minimumf", top)
                              .Default(NAN));
}

namespace {

/// A running combination. Floats are combined in f64, and rounded when read.
class Accumulator {
public:
  Accumulator(Combiner combiner, ElementType type)
      : type(type), working(isFloat(type) ? ElementType::F64 : type),
        combine(findCombination(combiner, working)) {}

  /// Adds element `index` of a line, and with the first starts afresh.
  void add(size_t index, Element element) {
    element.bits = convertBits(type, working, element.bits);
    sum = index == 0 ? element : combine(sum, element);
  }
  Element get() const {
    return {convertBits(working, type, sum.bits), sum.isDefined};
  }

private:
  ElementType type;
  ElementType working;
  Combination combine;
  Element sum;
};

} // namespace

void Frame::executeReduce(ReduceOp reduce) {
  if (reduce.getPartial())
    return fail("is partial, which only the compiler's passes give a meaning");
  ArrayRef<Element> source = getTile(reduce.getSource()).elements;
  Lines lines(reduce.getSource().getType().getShape(), reduce.getDim());
  if (lines.length == 0)
    return fail("has no elements to combine");
  Accumulator sum(reduce.getCombiner(), getElementType(reduce));
  for (auto [line, result] : llvm::enumerate(define(reduce))) {
    for (size_t index = 0; index < lines.length; ++index)
      sum.add(index, source[lines.locate(line, index)]);
    result = sum.get();
  }
}

void Frame::executeScan(ScanOp scan) {
  ArrayRef<Element> source = getTile(scan.getSource()).elements;
  Lines lines(scan.getType().getShape(), scan.getDim());
  Accumulator sum(scan.getCombiner(), getElementType(scan));
  Element identity = {getIdentity(scan.getCombiner(), getElementType(scan))};
  MutableArrayRef<Element> result = define(scan);
  for (size_t line = 0; line * lines.length < source.size(); ++line)
    for (size_t index = 0; index < lines.length; ++index) {
      size_t place = lines.locate(
          line, scan.getReverse() ? lines.length - 1 - index : index);
      Element before = index == 0 ? identity : sum.get();
      sum.add(index, source[place]);
      result[place] = scan.getExclusive() ? before : sum.get();
    }
}
