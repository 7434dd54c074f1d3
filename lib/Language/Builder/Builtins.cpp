//===- Builtins.cpp - The names that every file knows ---------------------===//

#include "Builder/Builtins.h"

#include "Builder/Edges.h"
#include "Builder/Shapes.h"
#include "Builder/Types.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace tile;
using namespace tile::language;

static ArrayRef<Builtin> getBuiltins() {
  static const std::vector<Builtin> builtins = [] {
    std::vector<Builtin> all;
    addMathFunctions(all);
    addTileFunctions(all);
    addControlFunctions(all);
    return all;
  }();
  return builtins;
}

ArrayRef<StringRef> language::getPredefinedNames() {
  static const std::vector<StringRef> names = [] {
    std::vector<StringRef> all = {"true", "false", "None", "auto",
                                  "inf",  "nan",   "pi"};
    llvm::append_range(all, getElementTypeNames());
    for (const Builtin &builtin : getBuiltins())
      all.push_back(builtin.name);
    return all;
  }();
  return names;
}

Object language::getPredefined(StringRef name, MLIRContext *context) {
  static const auto byName = [] {
    DenseMap<StringRef, const Builtin *> all;
    for (const Builtin &builtin : getBuiltins())
      all[builtin.name] = &builtin;
    return all;
  }();
  if (const Builtin *builtin = byName.lookup(name))
    return builtin;
  if (Type type = parseElementType(name, context))
    return type;
  return llvm::StringSwitch<Object>(name)
      .Case("true", true)
      .Case("false", false)
      .Cases({"None", "auto"}, None())
      .Case("inf", std::numeric_limits<double>::infinity())
      .Case("nan", std::numeric_limits<double>::quiet_NaN())
      .Case("pi", llvm::numbers::pi)
      .Default(nullptr);
}

static Object getShape(Emitter &e, const Axes &axes) {
  return makeList(e, llvm::map_to_vector(axes, [](TileAxis axis) {
                    return axis.range ? Object(axis.range) : Integer{axis.size};
                  }));
}

static Object getShape(Emitter &e, const Memory &array) {
  if (!array.axes.empty())
    return getShape(e, array.axes);
  SmallVector<Object> sizes;
  for (int64_t axis : llvm::seq(array.getType().getRank()))
    sizes.emplace_back(
        makeTile(e, e.createOrFold<memref::DimOp>(array.memref, axis), {}));
  return makeList(e, sizes);
}

static Object reverseLastAxes(Emitter &e, const Tile &tile, size_t count) {
  auto order = llvm::to_vector(llvm::seq(std::ssize(tile->axes)));
  std::ranges::reverse(MutableArrayRef(order).take_back(count));
  return rearrange(e, tile, order);
}

Object language::getMember(Emitter &e, const Object &object, StringRef name) {
  SmallVector<StringRef> known = {"shape", "dtype"};
  const auto *array = object.get<Memory>();
  if (const auto *range = object.get<const TileRange *>()) {
    if (name == "start" || name == "end")
      return makeTile(e, name == "end" ? getEnd(e, **range) : (*range)->start,
                      {});
    if (name == "size")
      return Integer{(*range)->size};
    known.append({"start", "end", "size"});
  } else if (const auto *span = object.get<Span>()) {
    if (name == "start" || name == "end")
      return makeTile(e, name == "end" ? span->hi : span->lo, {});
    known.append({"start", "end"});
  } else if (!array && !object.is<Tile>() && !object.isLiteral()) {
    return object ? e.error(describe(object) + " has no '." + name + "'")
                  : nullptr;
  }
  if (array && name == "shape")
    return getShape(e, *array);
  if (array && name == "dtype")
    return getRegisterType(array->getType().getElementType());
  known.append({"T", "mT"});
  if (!llvm::is_contained(known, name))
    return e.error(describe(object) + " has no '." + name + "'" +
                   (llvm::is_contained(getPredefinedNames(), name)
                        ? "; call it, as in '." + name.str() + "(...)'"
                        : suggest(name, known)));
  Tile tile = toTile(e, object);
  if (!tile)
    return nullptr;
  if (name == "T" || name == "mT")
    return reverseLastAxes(e, tile, name == "T" ? tile->axes.size() : 2);
  return name == "shape" ? getShape(e, tile->axes) : tile->getElementType();
}
