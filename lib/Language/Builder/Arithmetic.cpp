//===- Arithmetic.cpp - Elementwise operators and functions ---------------===//

#include "Builder/Arithmetic.h"

#include "Builder/Edges.h"
#include "Builder/IndexForms.h"
#include "Builder/Literals.h"
#include "Builder/Shapes.h"
#include "Builder/Types.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tile;
using namespace tile::language;

namespace {
/// The op for each kind of element, or nothing if it does not take that.
struct Operator {
  StringRef name, onIntegers, onFloats, onTruths;
};

struct Comparison {
  StringRef name;
  arith::CmpIPredicate ofIntegers;
  arith::CmpFPredicate ofFloats;
};
} // namespace

static constexpr Operator kOperators[] = {
    {"+", "arith.addi", "arith.addf"},
    {"-", "arith.subi", "arith.subf"},
    {"*", "arith.muli", "arith.mulf"},
    {"/", "arith.floordivsi", "arith.divf"},
    {"%", "arith.remsi", "arith.remf"},
    {"**", "math.ipowi", "math.powf"},
    {"&", "arith.andi", "", "arith.andi"},
    {"|", "arith.ori", "", "arith.ori"},
    {"^", "arith.xori", "", "arith.xori"},
    {"&&", "", "", "arith.andi"},
    {"||", "", "", "arith.ori"},
    {"<<", "arith.shli"},
    {">>", "arith.shrsi"},
    {">>>", "arith.shrui"},
    {"maximum", "arith.maxsi", "arith.maximumf", "arith.ori"},
    {"minimum", "arith.minsi", "arith.minimumf", "arith.andi"},
    {"fmax", "arith.maxsi", "arith.maxnumf", "arith.ori"},
    {"fmin", "arith.minsi", "arith.minnumf", "arith.andi"}};

static constexpr Comparison kComparisons[] = {
    {"==", arith::CmpIPredicate::eq, arith::CmpFPredicate::OEQ},
    {"!=", arith::CmpIPredicate::ne, arith::CmpFPredicate::UNE},
    {"<", arith::CmpIPredicate::slt, arith::CmpFPredicate::OLT},
    {"<=", arith::CmpIPredicate::sle, arith::CmpFPredicate::OLE},
    {">", arith::CmpIPredicate::sgt, arith::CmpFPredicate::OGT},
    {">=", arith::CmpIPredicate::sge, arith::CmpFPredicate::OGE}};

static Tile compare(Emitter &e, const Comparison &comparison,
                    MutableArrayRef<Tile> tiles) {
  Type type = tiles[0]->getElementType();
  // To the dialect, true is -1.
  if (type.isInteger(1))
    for (Tile &tile : tiles)
      tile = convert(e, tile, e.getI32Type());
  if (Value mask = compareForms(e, comparison.ofIntegers, tiles[0], tiles[1]))
    return makeTile(e, mask, tiles[0]->axes);
  return mapElements(e, tiles, [&](ValueRange values) -> Value {
    if (!isa<FloatType>(type))
      return e.compare(comparison.ofIntegers, values[0], values[1]);
    return arith::CmpFOp::create(e, comparison.ofFloats, values[0], values[1]);
  });
}

/// With the sign of the divisor, as that of integers has.
static Value buildFloatRemainder(Emitter &e, Value a, Value b) {
  using enum arith::CmpFPredicate;
  Value rest = e.apply<arith::RemFOp>(a, b);
  Value zero = e.getSplat(a.getType(), e.getZeroAttr(getElementTypeOrSelf(a)));
  Value aligned = e.apply<math::CopySignOp>(rest, b);
  Value isOff =
      e.apply<arith::AndIOp>(arith::CmpFOp::create(e, ONE, rest, zero),
                             arith::CmpFOp::create(e, ONE, rest, aligned));
  return e.select(isOff, e.apply<arith::AddFOp>(rest, b), aligned);
}

static Tile compute(Emitter &e, const Operator &op, ArrayRef<Tile> tiles) {
  Type type = tiles[0]->getElementType();
  bool isFloat = isa<FloatType>(type);
  StringRef opName = isFloat             ? op.onFloats
                     : type.isInteger(1) ? op.onTruths
                                         : op.onIntegers;
  if (opName.empty() || type.isInteger(4))
    return e.error("'" + op.name + "' does not take " + describe(type) +
                   (op.onIntegers.empty() ? "; compare it, as in 'x != 0'"
                                          : "; convert it, as in 'i32(x)'"));
  bool divides = !isFloat && (op.name == "/" || op.name == "%");
  if (divides && Object(tiles[1]).getInteger() == 0)
    return e.error("this divides by zero");

  std::optional<IndexForm> form = combineForms(e, op.name, tiles[0], tiles[1]);
  if (form && form->offsets == 0)
    return broadcastTo(e, makeTile(e, form->base, {}), tiles[0]->axes);
  Tile result = mapElements(e, tiles, [&](ValueRange values) {
    if (divides)
      return divideDown(e, values[0], values[1], op.name == "%",
                        isNatural(e, tiles[0]));
    if (op.name == "%")
      return buildFloatRemainder(e, values[0], values[1]);
    // `math` knows no `index`.
    if (op.name == "**")
      return fromStorage(e, e.apply(opName, {toStorage(e, values[0]),
                                             toStorage(e, values[1])}));
    return e.apply(opName, values);
  });
  result->form = form;
  inferPadding(tiles, result);
  return result;
}

/// Null unless the tile is one float constant with a normal reciprocal.
static Tile invertConstant(Emitter &e, const Tile &tile) {
  APFloat constant(0.0);
  if (getBits(tile->getElementType()) < 32 ||
      !matchPattern(tile->value, m_ConstantFloat(&constant)))
    return nullptr;
  APFloat reciprocal = APFloat::getOne(constant.getSemantics()) / constant;
  if (!reciprocal.isNormal())
    return nullptr;
  return broadcastTo(
      e, toTile(e, reciprocal.convertToDouble(), tile->getElementType()),
      tile->axes);
}

Object language::applyBinary(Emitter &e, StringRef op, const Object &a,
                             const Object &b) {
  if (!a || !b)
    return nullptr;
  if (std::optional<Object> folded = foldBinary(e, op, a, b))
    return *folded;
  if (op == "**" && b.is<Integer>() && b.getInteger() == 2)
    return applyBinary(e, "*", a, a);
  if (e.isFast && (op == "maximum" || op == "minimum"))
    op = op == "maximum" ? "fmax" : "fmin";

  SmallVector<Tile> tiles = unifyTypes(e, {a, b});
  if (failed(broadcastTogether(e, tiles)))
    return nullptr;
  if (Tile factor =
          op == "/" && e.isFast ? invertConstant(e, tiles[1]) : nullptr)
    return applyBinary(e, "*", tiles[0], factor);
  for (const Comparison &comparison : kComparisons)
    if (comparison.name == op)
      return compare(e, comparison, tiles);
  return compute(e, *std::ranges::find(kOperators, op, &Operator::name), tiles);
}

Object language::applyUnary(Emitter &e, StringRef op, const Object &a) {
  if (std::optional<bool> truth = a.getTruth(); truth && op == "!")
    return !*truth;
  if (const auto *real = a.get<double>(); real && (op == "-" || op == "abs"))
    return op == "-" ? -*real : std::abs(*real);
  Object operand = a.is<Integer>() ? a : toTile(e, a);
  if (!operand)
    return nullptr;
  Type type = operand.is<Tile>() ? (*operand.get<Tile>())->getElementType()
                                 : e.getIndexType();
  if (op == "!" || (op == "~" && type.isInteger(1)))
    return applyBinary(e, "^", toMask(e, "the operand of '!'", operand), true);
  if (op == "~")
    return applyBinary(e, "^", operand, Integer{-1});
  if (isa<FloatType>(type))
    return applyToFloats(e, op, op == "-" ? "arith.negf" : "math.absf",
                         operand);
  Object negated = applyBinary(e, "-", Integer{0}, operand);
  return op == "-" ? negated : applyBinary(e, "maximum", operand, negated);
}

Tile language::applyToFloats(Emitter &e, StringRef name, StringRef opName,
                             ArrayRef<Object> objects) {
  SmallVector<Object> operands(objects);
  for (Object &operand : operands)
    if (const auto *integer = operand.get<Integer>())
      operand = static_cast<double>(integer->value);
  SmallVector<Tile> tiles = unifyTypes(e, operands);
  if (failed(broadcastTogether(e, tiles)))
    return nullptr;
  if (Type type = tiles[0]->getElementType(); !isa<FloatType>(type))
    return e.error("'" + name + "' takes floats, not " + describe(type) +
                   "; write 'f32(...)' to convert");
  Tile result = mapElements(
      e, tiles, [&](ValueRange values) { return e.apply(opName, values); });
  inferPadding(tiles, result);
  return result;
}

Tile language::toMask(Emitter &e, const Twine &what, const Object &object) {
  Tile mask = toTile(e, object);
  if (!mask || mask->getElementType().isInteger(1))
    return mask;
  return e.error(what + " must be bool, not " +
                 describe(mask->getElementType()) +
                 "; compare it, as in 'x != 0'");
}

Tile language::applyWhere(Emitter &e, const Object &condition, const Object &a,
                          const Object &b) {
  SmallVector<Tile> tiles = {toMask(e, "the condition", condition)};
  llvm::append_range(tiles, unifyTypes(e, {a, b}));
  if (tiles.size() == 1 || failed(broadcastTogether(e, tiles)))
    return nullptr;
  return mapElements(e, tiles, [&](ValueRange values) {
    return e.select(values[0], values[1], values[2]);
  });
}
