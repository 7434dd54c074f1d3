//===- MathFunctions.cpp - The predefined elementwise functions -----------===//

#include "Builder/Arithmetic.h"
#include "Builder/Builtins.h"
#include "Builder/IndexForms.h"
#include "Builder/Literals.h"
#include "Builder/Shapes.h"
#include "Builder/Types.h"
#include "mlir/IR/Matchers.h"

#include <cmath>
#include <numeric>

using namespace mlir;
using namespace tile;
using namespace tile::language;

namespace {
struct RealFunction {
  StringRef name;
  StringRef op;
  /// A literal stays one, so that it can still take the type that it meets.
  double (*fold)(double);
};
} // namespace

static constexpr RealFunction kRealFunctions[] = {
    {"exp", "math.exp", std::exp},
    {"exp2", "math.exp2", std::exp2},
    {"expm1", "math.expm1", std::expm1},
    {"log", "math.log", std::log},
    {"log2", "math.log2", std::log2},
    {"log10", "math.log10", std::log10},
    {"log1p", "math.log1p", std::log1p},
    {"sqrt", "math.sqrt", std::sqrt},
    {"rsqrt", "math.rsqrt", [](double x) { return 1 / std::sqrt(x); }},
    {"cbrt", "math.cbrt", std::cbrt},
    {"sin", "math.sin", std::sin},
    {"cos", "math.cos", std::cos},
    {"tan", "math.tan", std::tan},
    {"arcsin", "math.asin", std::asin},
    {"arccos", "math.acos", std::acos},
    {"arctan", "math.atan", std::atan},
    {"sinh", "math.sinh", std::sinh},
    {"cosh", "math.cosh", std::cosh},
    {"tanh", "math.tanh", std::tanh},
    {"arcsinh", "math.asinh", std::asinh},
    {"arccosh", "math.acosh", std::acosh},
    {"arctanh", "math.atanh", std::atanh},
    {"erf", "math.erf", std::erf},
    {"erfc", "math.erfc", std::erfc},
    {"floor", "math.floor", std::floor},
    {"ceil", "math.ceil", std::ceil},
    {"trunc", "math.trunc", std::trunc},
    {"rint", "math.roundeven", std::nearbyint}};

static Object applyReal(const Call &call, const RealFunction &function) {
  if (std::optional<double> real = getReal(call[0]))
    return function.fold(*real);
  // The compiler folds a factor such as `rsqrt(f32(D))` only if it is a
  // constant.
  const Tile *tile = call[0].get<Tile>();
  if (APFloat constant(0.0);
      tile && (*tile)->axes.empty() &&
      matchPattern((*tile)->value, m_ConstantFloat(&constant)))
    return convert(call.e, function.fold(constant.convertToDouble()),
                   (*tile)->getElementType());
  return applyToFloats(call.e, call.name, function.op, call.values);
}

static Object divideUp(const Call &call) {
  Emitter &e = call.e;
  if (call[0].is<Integer>() && call[1].is<Integer>())
    return applyUnary(
        e, "-", applyBinary(e, "/", applyUnary(e, "-", call[0]), call[1]));
  SmallVector<Tile> tiles = unifyTypes(e, call.values);
  if (failed(broadcastTogether(e, tiles)))
    return nullptr;
  if (Type type = tiles[0]->getElementType();
      !isInteger(type) || getBits(type) < 8)
    return e.refuse("an operand of 'ceildiv'", "an integer", tiles[0]);
  bool areNatural = isNatural(e, tiles[0]) && isNatural(e, tiles[1]);
  return mapElements(e, tiles, [&](ValueRange values) {
    return areNatural ? e.apply<arith::CeilDivUIOp>(values[0], values[1])
                      : e.apply<arith::CeilDivSIOp>(values[0], values[1]);
  });
}

static Object findCommonDivisor(const Call &call) {
  constexpr int64_t most = std::numeric_limits<int64_t>::max();
  int64_t divisor = 0;
  for (const Object &operand : call.values) {
    std::optional<int64_t> value =
        expectInteger(call.e, "an operand of 'gcd'", operand, -most, most);
    if (!value)
      return nullptr;
    divisor = std::gcd(divisor, *value);
  }
  return Integer{divisor};
}

static Object castBits(const Call &call) {
  Emitter &e = call.e;
  Type type = expectType(e, "'dtype'", call[1]);
  Tile tile = type ? toTile(e, call[0]) : nullptr;
  if (!tile)
    return nullptr;
  if (getBits(type) != getBits(tile->getElementType()))
    return e.error("'bitcast' needs types of one width, not " +
                   describe(tile->getElementType()) + " and " + describe(type));
  return mapElements(e, {tile}, [&](ValueRange values) {
    Type bits = withElementType(values[0].getType(), getStorageType(type));
    return fromStorage(
        e, arith::BitcastOp::create(e, bits, toStorage(e, values[0])));
  });
}

/// Compares the magnitude with infinity, in a type that has one.
static Object compareWithInfinity(const Call &call, StringRef op) {
  Emitter &e = call.e;
  Tile tile = toTile(e, call[0]);
  if (tile && !tile->getElementType().isF64())
    tile = convert(e, tile, e.getF32Type());
  return applyBinary(e, op, applyUnary(e, "abs", tile),
                     std::numeric_limits<double>::infinity());
}

void language::addMathFunctions(std::vector<Builtin> &all) {
  for (const RealFunction &function : kRealFunctions)
    all.push_back({function.name, {"x"}, [&](const Call &call) {
                     return applyReal(call, function);
                   }});
  auto onFloats = [](StringRef op) {
    return [op](const Call &call) -> Object {
      return applyToFloats(call.e, call.name, op, call.values);
    };
  };
  all.push_back({"arctan2", {"y", "x"}, onFloats("math.atan2")});
  all.push_back({"copysign", {"x", "sign"}, onFloats("math.copysign")});
  all.push_back({"fma", {"a", "b", "c"}, onFloats("math.fma")});

  for (StringRef name : {"maximum", "minimum", "fmax", "fmin", "power"})
    all.push_back({name, {"a", "b"}, [](const Call &call) {
                     return applyBinary(call.e,
                                        call.name == "power" ? "**" : call.name,
                                        call[0], call[1]);
                   }});
  all.push_back({"abs", {"x"}, [](const Call &call) {
                   return applyUnary(call.e, "abs", call[0]);
                 }});
  all.push_back({"where", {"condition", "a", "b"}, [](const Call &call) {
                   return applyWhere(call.e, call[0], call[1], call[2]);
                 }});
  all.push_back({"clip", {"x", "lo", "hi"}, [](const Call &call) {
                   return applyBinary(
                       call.e, "minimum",
                       applyBinary(call.e, "maximum", call[0], call[1]),
                       call[2]);
                 }});
  all.push_back({"isnan", {"x"}, [](const Call &call) {
                   return applyBinary(call.e, "!=", call[0], call[0]);
                 }});
  all.push_back({"isinf", {"x"}, [](const Call &call) {
                   return compareWithInfinity(call, "==");
                 }});
  all.push_back({"isfinite", {"x"}, [](const Call &call) {
                   return compareWithInfinity(call, "<");
                 }});
  all.push_back({"ceildiv", {"a", "b"}, divideUp});
  all.push_back({"gcd", {"a", "b"}, findCommonDivisor});
  all.push_back({"bitcast", {"x", "dtype"}, castBits});
  all.push_back({"bits", {"dtype"}, [](const Call &call) -> Object {
                   Type type = expectType(call.e, "the operand", call[0]);
                   return type ? Object(Integer{getBits(type)}) : nullptr;
                 }});
}
