//===- Types.cpp - Literals, conversions and implicit widening ------------===//

#include "Builder/Types.h"

#include "Builder/IndexForms.h"
#include "Builder/Literals.h"
#include "Builder/Shapes.h"
#include "Builder/UntypedTiles.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"

using namespace mlir;
using namespace tile::language;

Type tile::language::getStorageType(Type element) {
  return element.isIndex() ? IntegerType::get(element.getContext(), 64)
                           : element;
}

Type tile::language::getRegisterType(Type element) {
  return element.isInteger(64) ? IndexType::get(element.getContext()) : element;
}

Type tile::language::withElementType(Type type, Type element) {
  auto tensor = dyn_cast<ShapedType>(type);
  return tensor ? tensor.clone(element) : element;
}

bool tile::language::isInteger(Type element) {
  return element.isIntOrIndex() && !element.isInteger(1);
}

static Value castIndex(Emitter &e, Value value, Type element) {
  if (getElementTypeOrSelf(value) == element)
    return value;
  return e.createOrFold<arith::IndexCastOp>(
      withElementType(value.getType(), element), value);
}

Value tile::language::toStorage(Emitter &e, Value value) {
  return castIndex(e, value, getStorageType(getElementTypeOrSelf(value)));
}

Value tile::language::fromStorage(Emitter &e, Value value) {
  return castIndex(e, value, getRegisterType(getElementTypeOrSelf(value)));
}

unsigned tile::language::getBits(Type element) {
  return getStorageType(element).getIntOrFloatBitWidth();
}

bool tile::language::holdsEveryValue(Type wide, Type narrow) {
  if (wide == narrow)
    return true;
  auto wideFloat = dyn_cast<FloatType>(wide);
  if (auto narrowFloat = dyn_cast<FloatType>(narrow))
    return wideFloat && getBits(wide) > getBits(narrow) &&
           APFloat::isRepresentableBy(narrowFloat.getFloatSemantics(),
                                      wideFloat.getFloatSemantics());
  return wideFloat ? getBits(narrow) <= wideFloat.getFPMantissaWidth() + 1
                   : getBits(narrow) <= getBits(wide);
}

static bool isReal(const Object &untyped) {
  const Tile *tile = untyped.get<Tile>();
  return tile ? (*tile)->getElementType().isF64() : untyped.is<double>();
}

static Type getDefaultType(Emitter &e, const Object &untyped) {
  if (untyped.is<bool>())
    return e.getI1Type();
  if (!isReal(untyped))
    return e.getIndexType();
  return e.isUntyped ? e.getF64Type() : e.getF32Type();
}

Attribute tile::language::getConstant(const Object &literal, Type type) {
  const auto *real = literal.get<double>();
  int64_t integer = literal.getInteger().value_or(literal.getTruth() == true);
  if (auto format = dyn_cast<FloatType>(type)) {
    APFloat value(format.getFloatSemantics());
    bool isInexact = false;
    if (real) {
      value = APFloat(*real);
      value.convert(format.getFloatSemantics(), APFloat::rmNearestTiesToEven,
                    &isInexact);
    } else {
      value.convertFromAPInt(APInt(64, integer, /*isSigned=*/true),
                             /*IsSigned=*/true, APFloat::rmNearestTiesToEven);
    }
    bool keepsKind = real && std::isinf(*real)
                         ? value.isInfinity()
                         : value.isFinite() || (real && std::isnan(*real));
    bool vanishes = real && *real != 0 && value.isZero();
    return keepsKind && !vanishes ? FloatAttr::get(type, value) : nullptr;
  }
  unsigned bits = getBits(type);
  if (real ||
      !(bits == 1 ? llvm::isUInt<1>(integer) : llvm::isIntN(bits, integer)))
    return nullptr;
  return IntegerAttr::get(type, APInt(bits, integer, /*isSigned=*/bits > 1));
}

/// A literal of an untyped value that the type cannot hold. It may be invalid.
static Object findMisfit(const Object &untyped, Type type) {
  const Tile *tile = untyped.get<Tile>();
  if (tile && (*tile)->getElementType() == type)
    return nullptr;
  for (const Object &literal : tile ? getLiterals(*tile) : SmallVector{untyped})
    if (!getConstant(literal, type))
      return literal;
  return nullptr;
}

Tile tile::language::toTile(Emitter &e, const Object &object,
                            Type literalType) {
  const Tile *tile = object.get<Tile>();
  if (tile && !(*tile)->isUntyped)
    return *tile;
  if (const auto *range = object.get<const TileRange *>())
    return count(e, (*range)->start, {(*range)->size, *range});
  if (const auto *span = object.get<Span>()) {
    std::optional<int64_t> length = getStaticLength(e, *span);
    if (!length)
      return e.error("a range that is a tile's axis needs a length that is "
                     "known while compiling; loop over 'tiles(lo..hi)'");
    return count(e, span->lo, {*length});
  }
  if (object.is<Memory>())
    return e.error("an array is not a value; index it, as in 'x[i, j]'");
  if (!object.isUntyped())
    return e.refuse("this", "a number or a tile", object);

  Type type = literalType ? literalType : getDefaultType(e, object);
  if (isa<FloatType>(type) && failed(checkAsFloat(e, object)))
    return nullptr;
  if (Object misfit = findMisfit(object, type))
    return e.error(describe(type) + " cannot hold " + describe(misfit) +
                   "; convert what it meets to a type that can");
  return tile ? giveType(e, *tile, type)
              : makeTile(e, e.getSplat(type, getConstant(object, type)), {});
}

Value tile::language::toIndex(Emitter &e, const Twine &what,
                              const Object &object) {
  if (const auto *integer = object.get<Integer>())
    return e.getIndex(integer->value);
  const Tile *tile = object.get<Tile>();
  if (!tile || !(*tile)->axes.empty() || !isInteger((*tile)->getElementType()))
    return e.refuse(what, "an integer", object);
  return convert(e, (*tile)->value, e.getIndexType());
}

Value tile::language::convert(Emitter &e, Value value, Type element) {
  Type from = getElementTypeOrSelf(value);
  if (from == element)
    return value;
  auto isWhole = [](Type type) {
    return isInteger(type) && getBits(type) >= 8;
  };
  if ((from.isIndex() || element.isIndex()) && isWhole(from) &&
      isWhole(element))
    return castIndex(e, value, element);
  return fromStorage(e,
                     tile::convertElements(e, e.getLoc(), toStorage(e, value),
                                           getStorageType(element)));
}

Tile tile::language::convert(Emitter &e, const Object &object, Type element) {
  // A literal that the type cannot hold is converted as any other value is.
  Type literalType = element;
  if (object.isUntyped() && findMisfit(object, element))
    literalType = isReal(object) ? e.getF64Type() : Type();
  Tile tile = toTile(e, object, literalType);
  if (!tile || tile->getElementType() == element)
    return tile;
  Tile result = mapElements(e, {tile}, [&](ValueRange values) {
    return convert(e, values[0], element);
  });
  if (isa<FloatType>(element) || tile->getElementType().isIntOrIndex())
    for (auto [from, to] : llvm::zip_equal(tile->padding, result->padding))
      if (from.kind == Padding::Zero)
        to = from;
  return result;
}

Tile tile::language::widen(Emitter &e, const Object &object, Type element,
                           const Twine &target) {
  Tile tile = toTile(e, object, element);
  if (tile && !holdsEveryValue(element, tile->getElementType()))
    return e.error(target + " is " + describe(element) +
                   ", which does not hold every " +
                   describe(tile->getElementType()) + "; write '" +
                   describe(element) + "(...)' to convert");
  return convert(e, tile, element);
}

Object tile::language::conform(Emitter &e, const Object &value,
                               const Object &model, const Twine &target) {
  if (!value || !model)
    return nullptr;
  if (const Tile *like = model.get<Tile>())
    return broadcastTo(e, widen(e, value, (*like)->getElementType(), target),
                       (*like)->axes, target);
  if (!value.is<List>() || value.getItems().size() != model.getItems().size())
    return e.refuse(target, describe(model), value);
  SmallVector<Object> items;
  for (auto [item, like] : llvm::zip_equal(value.getItems(), model.getItems()))
    items.push_back(conform(e, item, like, target));
  return makeList(e, items);
}

static Type findCommonType(Emitter &e, Type a, Type b) {
  if (holdsEveryValue(a, b) || holdsEveryValue(b, a))
    return holdsEveryValue(a, b) ? a : b;
  if (holdsEveryValue(e.getF32Type(), a) && holdsEveryValue(e.getF32Type(), b))
    return e.getF32Type();
  if (isa<FloatType>(b))
    std::swap(a, b);
  return e.error(describe(a) + " does not hold every " + describe(b) +
                 "; write '" + describe(a) + "(...)' around the " +
                 describe(b) + " to convert it");
}

SmallVector<Tile> tile::language::unifyTypes(Emitter &e,
                                             ArrayRef<Object> objects) {
  SmallVector<Object> operands(objects);
  Type type;
  for (Object &operand : operands) {
    if (operand.isUntyped())
      continue;
    Tile tile = toTile(e, operand);
    if (!tile)
      return {};
    operand = tile;
    type = findCommonType(e, type ? type : tile->getElementType(),
                          tile->getElementType());
    if (!type)
      return {};
  }
  // Beside nothing but truth values, a number keeps its own kind.
  if (!type || type.isInteger(1)) {
    type = e.getI1Type();
    for (const Object &operand : operands)
      if (operand.isUntyped() && (isReal(operand) || type.isInteger(1)))
        type = getDefaultType(e, operand);
  }
  SmallVector<Tile> tiles;
  for (const Object &operand : operands)
    if (!tiles.emplace_back(convert(e, toTile(e, operand, type), type)))
      return {};
  return tiles;
}
