//===- Objects.cpp - What an expression evaluates to ----------------------===//

#include "Builder/Objects.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tile::language;

void OptionalCut::apply() const { read->setOperand(0, memref); }

Type TileState::getElementType() const { return getElementTypeOrSelf(value); }

unsigned TileState::getDim(unsigned axis) const {
  return axis - llvm::count(ArrayRef(axes).take_front(axis), TileAxis());
}

MemRefType Memory::getType() const {
  return cast<MemRefType>(memref.getType());
}

static std::optional<APInt> getConstant(const Object &object) {
  const Tile *tile = object.get<Tile>();
  if (APInt value; tile && (*tile)->axes.empty() &&
                   matchPattern((*tile)->value, m_ConstantInt(&value)))
    return value;
  return std::nullopt;
}

std::optional<int64_t> Object::getInteger() const {
  if (const auto *integer = get<Integer>())
    return integer->value;
  std::optional<APInt> value = getConstant(*this);
  if (!value || value->getBitWidth() == 1)
    return std::nullopt;
  return value->getSExtValue();
}

std::optional<bool> Object::getTruth() const {
  if (const auto *truth = get<bool>())
    return *truth;
  if (const auto *integer = get<Integer>())
    return integer->value != 0;
  std::optional<APInt> value = getConstant(*this);
  if (!value || value->getBitWidth() != 1)
    return std::nullopt;
  return value->isOne();
}

ArrayRef<Object> Object::getItems() const {
  const auto *list = get<List>();
  return list ? ArrayRef(*list->items) : ArrayRef(*this);
}

SmallVector<Object> tile::language::splice(ArrayRef<Object> objects) {
  SmallVector<Object> items;
  for (const Object &object : objects)
    llvm::append_range(items, object.getItems());
  return items;
}

SmallVector<Tile> tile::language::flatten(const Object &object) {
  if (const Tile *tile = object.get<Tile>())
    return {*tile};
  SmallVector<Tile> tiles;
  if (object.is<List>())
    for (const Object &item : object.getItems())
      llvm::append_range(tiles, flatten(item));
  return tiles;
}

Object tile::language::unflatten(const Object &model, ArrayRef<Tile> &tiles) {
  const auto *list = model.get<List>();
  if (!list)
    return model ? tiles.consume_front() : nullptr;
  auto items = std::make_shared<std::vector<Object>>();
  for (const Object &item : *list->items)
    items->push_back(unflatten(item, tiles));
  return List{items, list->weight};
}

ArrayRef<StringRef> tile::language::getElementTypeNames() {
  static constexpr StringRef names[] = {"bool", "i4",   "i8",   "i16",
                                        "i32",  "i64",  "e4m3", "e5m2",
                                        "f16",  "bf16", "f32",  "f64"};
  return names;
}

Type tile::language::parseElementType(StringRef name, MLIRContext *context) {
  Builder builder(context);
  return llvm::StringSwitch<Type>(name)
      .Cases({"bool", "i1"}, builder.getI1Type())
      .Case("i4", builder.getI4Type())
      .Case("i8", builder.getI8Type())
      .Case("i16", builder.getI16Type())
      .Case("i32", builder.getI32Type())
      .Case("i64", builder.getIndexType())
      .Cases({"e4m3", "f8E4M3FN"}, builder.getType<Float8E4M3FNType>())
      .Cases({"e5m2", "f8E5M2"}, builder.getType<Float8E5M2Type>())
      .Case("f16", builder.getF16Type())
      .Case("bf16", builder.getBF16Type())
      .Case("f32", builder.getF32Type())
      .Case("f64", builder.getF64Type())
      .Default(Type());
}

std::string tile::language::describe(Type element) {
  for (StringRef name : getElementTypeNames())
    if (parseElementType(name, element.getContext()) == element)
      return name.str();
  assert(element.isInteger(64) && "the language has no such type");
  return "i64";
}

std::string tile::language::describe(const Axes &axes) {
  auto names = llvm::map_range(axes, [](const TileAxis &axis) {
    return axis.range ? axis.range->name.str() : std::to_string(axis.size);
  });
  return "[" + llvm::join(names, ", ") + "]";
}

std::string tile::language::describe(const Object &object) {
  if (const Tile *tile = object.get<Tile>()) {
    std::string type = describe((*tile)->getElementType());
    return (*tile)->axes.empty() ? "a scalar " + type
                                 : "a tile " + type + describe((*tile)->axes);
  }
  if (const auto *integer = object.get<Integer>())
    return "the integer " + std::to_string(integer->value);
  if (const auto *real = object.get<double>())
    return llvm::formatv("the number {0}", llvm::format("%g", *real));
  if (const auto *truth = object.get<bool>())
    return *truth ? "'true'" : "'false'";
  if (const auto *word = object.get<Word>())
    return "the word \"" + word->text + "\"";
  if (const auto *type = object.get<Type>())
    return "the type " + describe(*type);
  if (const auto *range = object.get<const TileRange *>())
    return "the range '" + (*range)->name.str() + "'";
  if (object.is<List>())
    return "a list of " + std::to_string(object.getItems().size());
  if (object.is<Memory>())
    return "an array";
  if (object.is<Span>())
    return "a range 'lo..hi'";
  if (object.is<Iteration>())
    return "a sequence of ranges";
  if (object.is<Closure, const Builtin *>())
    return "a function";
  return object.is<Whole>() ? "':'" : "None";
}
