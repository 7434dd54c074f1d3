//===- Float.cpp - Floating-point arithmetic ------------------------------===//
//
// Types up to f32 are computed in double precision, exactly or rounded to odd,
// and then rounded once. Approximate instructions give the rounded true value.
//
//===----------------------------------------------------------------------===//

#include "Elementwise.h"

#include <cfenv>
#include <cmath>

using namespace tile::sim;

using Bits = uint64_t;
using Function = double (*)(double, double, double);

namespace {
/// The modifiers that say how a result is finished.
struct Format {
  explicit Format(Decoder &d)
      : type(d.takeType()), flushes(d.take("ftz")), saturates(d.take("sat")),
        relu(d.take("relu")) {
    d.check(type.isHalf() || type.kind == Kind::F32 || type == f64Type);
    if (relu)
      d.require(80);
  }

  bool isPlainF32() const {
    return type == f32Type && !flushes && !saturates &&
           rounding == Rounding::NearestEven;
  }
  Bits flush(Bits raw) const {
    return flushes ? flushSubnormal(type, raw) : raw;
  }
  double decode(Bits raw) const { return decodeNumber(type, flush(raw)); }
  Bits encode(double value) const {
    if (saturates)
      value = value > 0 ? std::min(value, 1.0) : 0;
    if (relu && value <= 0)
      value = 0;
    return flush(encodeFloat(type.kind, value, rounding));
  }

  Type type;
  bool flushes, saturates, relu;
  Rounding rounding = Rounding::NearestEven;
};
} // namespace

static Operands takeOperands(Decoder &d, Type type, unsigned count) {
  Operands operands(d, {});
  for (unsigned i = 0; i < count; ++i)
    operands.sources[i] = d.source(type);
  return operands;
}

/// The host rounds f64 results; `Format::encode` rounds the others.
static Action evaluate(Operands operands, Format format, Function function) {
  Action action =
      mapElements(operands, format.type, [=](Bits a, Bits b, Bits c) {
        return format.encode(
            function(format.decode(a), format.decode(b), format.decode(c)));
      });
  if (format.type != f64Type || format.rounding == Rounding::NearestEven)
    return action;
  int mode = format.rounding == Rounding::Zero   ? FE_TOWARDZERO
             : format.rounding == Rounding::Down ? FE_DOWNWARD
                                                 : FE_UPWARD;
  return [=](Warp &warp, Mask lanes) {
    std::fesetround(mode);
    action(warp, lanes);
    std::fesetround(FE_TONEAREST);
  };
}

/// An exact sum of zero is negative when rounding down.
template <bool roundsDown>
static double sum(double a, double b) {
  return roundsDown ? -addRoundedToOdd(-a, -b) : addRoundedToOdd(a, b);
}

template <bool roundsDown>
static Function getNarrowSum(std::string_view name) {
  if (name == "add")
    return [](double a, double b, double) { return sum<roundsDown>(a, b); };
  if (name == "sub")
    return [](double a, double b, double) { return sum<roundsDown>(a, -b); };
  return [](double a, double b, double c) { return sum<roundsDown>(a * b, c); };
}

/// Blackwell widens all operands of a sum but the last from f16 or bf16.
static Action decodeMixedPrecision(Decoder &d, std::string_view name,
                                   Format format) {
  d.require(100);
  Type narrow = d.takeType();
  d.check(format.type == f32Type && narrow.isHalf() && narrow.count == 1 &&
          name != "mul");
  bool multiplies = name == "fma";
  Function function = format.rounding == Rounding::Down
                          ? getNarrowSum<true>(name)
                          : getNarrowSum<false>(name);
  return mapLanes(multiplies ? Operands(d, {narrow, narrow, f32Type})
                             : Operands(d, {narrow, f32Type}),
                  [=](Bits a, Bits b, Bits c) {
                    return format.encode(
                        function(decodeNumber(narrow, a),
                                 decodeNumber(multiplies ? narrow : f32Type, b),
                                 asFloat(c)));
                  });
}

static Action decodeArithmetic(Decoder &d) {
  std::string_view name = d.getName() == "mad" ? "fma" : d.getName();
  Format format(d);
  std::optional<Rounding> rounding = d.takeRounding();
  d.check(rounding || name != "fma", "it needs a rounding modifier");
  format.rounding = rounding.value_or(Rounding::NearestEven);
  if (d.peekType())
    return decodeMixedPrecision(d, name, format);
  if (format.type.kind == Kind::BF16 && name != "fma")
    d.require(90);
  Operands operands = takeOperands(d, format.type, name == "fma" ? 3 : 2);

  if (format.isPlainF32()) {
    if (name == "fma")
      return mapLanes(operands, [](Bits a, Bits b, Bits c) {
        return floatBits(std::fma(asFloat(a), asFloat(b), asFloat(c)));
      });
    if (name == "mul")
      return mapLanes(operands, [](Bits a, Bits b) {
        return floatBits(asFloat(a) * asFloat(b));
      });
    return mapLanes(operands,
                    [sign = Bits(name == "sub") << 31](Bits a, Bits b) {
                      return floatBits(asFloat(a) + asFloat(b ^ sign));
                    });
  }
  Function function;
  if (name == "mul")
    function = [](double a, double b, double) { return a * b; };
  else if (format.type != f64Type)
    function = format.rounding == Rounding::Down ? getNarrowSum<true>(name)
                                                 : getNarrowSum<false>(name);
  else if (name == "add")
    function = [](double a, double b, double) { return a + b; };
  else if (name == "sub")
    function = [](double a, double b, double) { return a - b; };
  else
    function = [](double a, double b, double c) { return std::fma(a, b, c); };
  return evaluate(operands, format, function);
}

static Action decodeDivisionOrRoot(Decoder &d) {
  std::string_view name = d.getName();
  Format format(d);
  d.check(format.type == f32Type || format.type == f64Type);
  bool isApproximate = d.take("approx");
  if (!isApproximate && !(name == "div" && d.take("full")))
    format.rounding = Rounding(d.expectOneOf({"rn", "rz", "rm", "rp"}));
  Operands operands = takeOperands(d, format.type, name == "div" ? 2 : 1);
  if (name == "sqrt")
    return evaluate(operands, format,
                    [](double a, double, double) { return std::sqrt(a); });
  if (name == "rcp")
    return evaluate(operands, format,
                    [](double a, double, double) { return 1 / a; });
  if (!isApproximate)
    return evaluate(operands, format,
                    [](double a, double b, double) { return a / b; });
  // The reciprocal of a huge divisor is flushed to zero.
  return evaluate(operands, format, [](double a, double b, double) {
    return std::abs(b) > 0x1p126 ? a * std::copysign(0.0, b) : a / b;
  });
}

static Action decodeApproximation(Decoder &d) {
  static const std::map<std::string_view, Function> functions = {
      {"ex2", [](double a, double, double) { return std::exp2(a); }},
      {"lg2", [](double a, double, double) { return std::log2(a); }},
      {"sin", [](double a, double, double) { return std::sin(a); }},
      {"cos", [](double a, double, double) { return std::cos(a); }},
      {"tanh", [](double a, double, double) { return std::tanh(a); }},
      {"rsqrt", [](double a, double, double) { return 1 / std::sqrt(a); }}};
  std::string_view name = d.getName();
  d.expect("approx");
  Format format(d);
  bool isHalf = format.type.isHalf();
  d.check(format.type == f32Type ||
          (format.type == f64Type && name == "rsqrt") ||
          (isHalf && (name == "ex2" || name == "tanh")));
  if (isHalf || name == "tanh")
    d.require(format.type.kind == Kind::BF16 ? 90 : 75);
  return evaluate(takeOperands(d, format.type, 1), format, functions.at(name));
}

static Action decodeSign(Decoder &d) {
  Format format(d);
  Bits sign = Bits(1) << (format.type.bits - 1);
  if (d.getName() == "copysign")
    return mapLanes(takeOperands(d, format.type, 2),
                    [=](Bits a, Bits b) { return (a & sign) | (b & ~sign); });
  bool negates = d.getName() == "neg";
  return mapElements(takeOperands(d, format.type, 1), format.type,
                     [=](Bits a, Bits, Bits) {
                       return format.flush(negates ? a ^ sign : a & ~sign);
                     });
}

static Action decodeMinOrMax(Decoder &d) {
  bool wantsMax = d.getName() == "max", keepsNaN = d.take("NaN");
  bool xorsSigns = d.take("xorsign"), isAbsolute = d.take("abs");
  bool hasThree = d.countOperands() == 4;
  Format format(d);
  d.require(hasThree                           ? 100
            : xorsSigns                        ? 86
            : keepsNaN || format.type.isHalf() ? 80
                                               : 0);
  auto choose = [=](double a, double b) {
    if (std::isnan(a) || std::isnan(b))
      return std::isnan(a) == keepsNaN ? a : b;
    bool isLess = a == b ? std::signbit(a) : a < b;
    return isLess == wantsMax ? b : a;
  };
  Bits sign = Bits(1) << (format.type.bits - 1);
  Bits kept = isAbsolute ? ~sign : ~Bits(0);
  return mapElements(takeOperands(d, format.type, hasThree ? 3 : 2),
                     format.type, [=](Bits a, Bits b, Bits c) {
                       double value = choose(format.decode(a & kept),
                                             format.decode(b & kept));
                       if (hasThree)
                         value = choose(value, format.decode(c & kept));
                       if (xorsSigns && ((a ^ b) & sign))
                         value = -value;
                       return format.encode(value);
                     });
}

static Action decodeTest(Decoder &d) {
  enum { finite, infinite, number, notANumber, normal };
  int test = d.expectOneOf(
      {"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  Type type = d.takeType();
  d.check(type == f32Type || type == f64Type);
  Slot result = d.predicateResult(), source = d.source(type);
  return [=](Warp &warp, Mask lanes) {
    Mask outcome = 0;
    for (unsigned lane : Lanes(lanes)) {
      Bits raw = warp[source][lane];
      int kind = type == f32Type ? std::fpclassify(asFloat(raw))
                                 : std::fpclassify(asDouble(raw));
      bool holds = test == finite       ? kind != FP_NAN && kind != FP_INFINITE
                   : test == infinite   ? kind == FP_INFINITE
                   : test == number     ? kind != FP_NAN
                   : test == notANumber ? kind == FP_NAN
                   : test == normal     ? kind == FP_NORMAL || kind == FP_ZERO
                                        : kind == FP_SUBNORMAL;
      outcome |= Mask(holds) << lane;
    }
    warp.writePredicate(result, lanes, outcome);
  };
}

void tile::sim::addFloatInstructions(InstructionTable &table) {
  for (const char *name : {"add.f", "sub.f", "mul.f", "mad.f", "fma"})
    table[name] = decodeArithmetic;
  for (const char *name : {"ex2", "lg2", "sin", "cos", "tanh", "rsqrt"})
    table[name] = decodeApproximation;
  table["div.f"] = table["rcp"] = table["sqrt"] = decodeDivisionOrRoot;
  table["neg.f"] = table["abs.f"] = table["copysign"] = decodeSign;
  table["min.f"] = table["max.f"] = decodeMinOrMax;
  table["testp"] = decodeTest;
}
