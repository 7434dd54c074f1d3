//===- Objects.cpp - What an expression evaluates to ----------------------===//

#include "Builder/Objects.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tile::language;

void OptionalCut::apply() const { read->setOperand(0, memref); }

Type TileState::getElementType() const {
  auto tensor = dyn_cast<RankedTensorType>(value.getType());
  return tensor ? tensor.getElementType() : value.getType();
}

unsigned TileState::getDim(unsigned axis) const {
  return axis - llvm::count(ArrayRef(axes).take_front(axis), TileAxis());
}

MemRefType Memory::getType() const {
  return cast<MemRefType>(memref.getType());
}

static std::optional<APInt> getConstant(const Object &object) {
  const Tile *tile = object.get<Tile>();
  auto op = tile && (*tile)->axes.empty()
                ? (*tile)->value.getDefiningOp<arith::ConstantOp>()
                : nullptr;
  auto integer = op ? dyn_cast<IntegerAttr>(op.getValue()) : nullptr;
  return integer ? std::optional(integer.getValue()) : std::nullopt;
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
  if (name == "i64")
    return IndexType::get(context);
  if (unsigned bits = llvm::StringSwitch<unsigned>(name)
                          .Cases({"bool", "i1"}, 1)
                          .Case("i4", 4)
                          .Case("i8", 8)
                          .Case("i16", 16)
                          .Case("i32", 32)
                          .Default(0))
    return IntegerType::get(context, bits);
  if (name == "e4m3" || name == "f8E4M3FN")
    return Float8E4M3FNType::get(context);
  if (name == "e5m2" || name == "f8E5M2")
    return Float8E5M2Type::get(context);
  return llvm::StringSwitch<Type>(name)
      .Case("f16", Float16Type::get(context))
      .Case("bf16", BFloat16Type::get(context))
      .Case("f32", Float32Type::get(context))
      .Case("f64", Float64Type::get(context))
      .Default(Type());
}

std::string tile::language::describe(Type element) {
  for (StringRef name : getElementTypeNames())
    if (parseElementType(name, element.getContext()) == element)
      return name.str();
  // Memory holds i64 as such, and passes make types of their own.
  std::string text;
  llvm::raw_string_ostream(text) << element;
  return text;
}

std::string tile::language::describe(const Axes &axes) {
  auto names = llvm::map_range(axes, [](const TileAxis &axis) {
    return axis.range ? axis.range->name.str() : std::to_string(axis.size);
  });
  return "[" + llvm::join(names, ", ") + "]";
}

std::string tile::language::describe(const Object &object) {
  if (const Tile *tile = object.get<Tile>()) {
    bool isReal = (*tile)->isUntyped && (*tile)->getElementType().isF64();
    std::string type = isReal ? "f32" : describe((*tile)->getElementType());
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
