//===- ControlFunctions.cpp - Ranges, memory, pins and printing -----------===//

#include "Builder/Builtins.h"
#include "Builder/Edges.h"
#include "Builder/IndexForms.h"
#include "Builder/MergedAxes.h"
#include "Builder/Places.h"
#include "Builder/Shapes.h"
#include "Builder/Types.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tile/Dialect/Tile/IR/SourceRules.h"
#include "tile/Language/Limits.h"

using namespace mlir;
using namespace tile;
using namespace tile::language;

static Object cutIntoTiles(const Call &call) {
  Emitter &e = call.e;
  Iteration tiles{.isTiled = true};
  if (const auto *span = call[0].get<Span>())
    tiles.span = *span;
  else if (const auto *range = call[0].get<const TileRange *>())
    tiles.span = {(*range)->start, getEnd(e, **range)};
  else
    tiles.span = {e.getIndex(0),
                  toIndex(e, "besides a range, what 'tiles' cuts", call[0])};
  if (!tiles.span.hi)
    return nullptr;
  if (call[1].is<None>())
    return tiles;
  std::optional<int64_t> size =
      expectInteger(e, "the size of a tile", call[1], 1, kMaxTileElements);
  if (!size)
    return nullptr;
  tiles.size = call[1].is<Integer>() ? *call[1].get<Integer>() : Integer{*size};
  return tiles;
}

static Object mapItems(const Call &call) {
  Emitter &e = call.e;
  SmallVector<Object> items(call[0].getItems());
  if (!call[0].is<List>()) {
    const auto *span = call[0].get<Span>();
    std::optional<int64_t> lo =
        span ? getConstantIntValue(span->lo) : std::nullopt;
    std::optional<int64_t> hi =
        span ? getConstantIntValue(span->hi) : std::nullopt;
    if (!lo || !hi)
      return e.refuse("the first argument",
                      "a list, or 'lo..hi' that is known while compiling",
                      call[0]);
    items.clear();
    for (int64_t n = *lo; n < *hi && std::ssize(items) <= kMaxUnrolling; ++n)
      items.emplace_back(Integer{n});
  }
  for (Object &item : items)
    item = call.invoke(call[1], {{item}});
  return makeList(e, items);
}

static Object reverse(const Call &call) {
  if (call[0].is<List>())
    return makeList(call.e, llvm::to_vector(llvm::reverse(call[0].getItems())));
  if (const auto *span = call[0].get<Span>())
    return Iteration{.span = *span, .isReversed = true};
  const auto *given = call[0].get<Iteration>();
  if (!given)
    return call.e.refuse("the operand", "'lo..hi', 'tiles(...)' or a list",
                         call[0]);
  Iteration reversed = *given;
  reversed.isReversed = !given->isReversed;
  return reversed;
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

static FailureOr<SmallVector<Value>> toSizes(Emitter &e, const Object &list) {
  SmallVector<Value> sizes;
  for (const Object &size : splice(list.getItems())) {
    if (size.getInteger() < 0 && size.getInteger())
      return e.fail("a size cannot be " + Twine(*size.getInteger()));
    if (!sizes.emplace_back(toIndex(e, "a size", size)))
      return failure();
  }
  if (std::ssize(sizes) > kMaxTileRank)
    return e.fail("there may be at most " + Twine(kMaxTileRank) + " axes");
  return sizes;
}

static Object allocateWorkspace(const Call &call) {
  Emitter &e = call.e;
  if (e.grid)
    return e.error(
        "workspace is made outside a grid; inside one, use 'shared'");
  Type type = expectType(e, "the first argument", call[0]);
  FailureOr<SmallVector<Value>> sizes = toSizes(e, call[1]);
  if (!type || failed(sizes))
    return nullptr;
  return Memory{memref::AllocOp::create(e, getAsOpFoldResult(*sizes),
                                        getStorageType(type))};
}

static Object restride(const Call &call) {
  Emitter &e = call.e;
  const auto *array = call[0].get<Memory>();
  if (!array || e.grid || isView(array->getType()))
    return e.error(
        "'as_strided' takes an argument or workspace, outside a grid");
  FailureOr<SmallVector<Value>> sizes = toSizes(e, call[1]);
  FailureOr<SmallVector<Value>> strides = toSizes(e, call[2]);
  if (failed(sizes) || failed(strides))
    return nullptr;
  if (sizes->size() != strides->size())
    return e.error("there must be one stride for each size");
  return Memory{reinterpret(e, array->memref, getAsOpFoldResult(*sizes),
                            getAsOpFoldResult(*strides))};
}

static LayoutAttr parseLayout(Emitter &e, const Object &text,
                              const Axes &axes) {
  constexpr size_t longest = 1000;
  const auto *word = text.get<Word>();
  if (!word || word->text.size() > longest)
    return e.refuse("a layout",
                    "text such as \"[64], lane = [d0 mod 32], ...\"", text);
  std::string cause;
  ScopedDiagnosticHandler handler(e.getContext(), [&](Diagnostic &diagnostic) {
    cause = diagnostic.str();
  });
  auto layout = dyn_cast_if_present<LayoutAttr>(
      parseAttribute("#tile.layout<" + word->text + ">", e.getContext()));
  if (!layout)
    return e.error("this is no layout: " + cause);
  if (layout.getValue().getShape() != ArrayRef(getSizes(axes)))
    return e.error("this layout is not for the axes " + describe(axes));
  return layout;
}

static Object allocateBuffer(const Call &call) {
  Emitter &e = call.e;
  Type type = expectType(e, "the first argument", call[0]);
  FailureOr<Axes> axes = toAxes(e, call[1].getItems());
  if (!type || failed(axes) || failed(e.requireGrid("have buffers")))
    return nullptr;
  type = getStorageType(type);
  Attribute space;
  DatapathAttr datapath;
  if (call.name == "shared") {
    LayoutAttr layout =
        call[2].is<None>() ? nullptr : parseLayout(e, call[2], *axes);
    if (!layout && !call[2].is<None>())
      return nullptr;
    ScopedDiagnosticHandler handler(
        e.getContext(), [&](Diagnostic &wrong) { e.error(wrong.str()); });
    space = SharedAttr::getChecked([&] { return emitError(e.getLoc()); },
                                   e.getContext(), layout);
  } else if (axes->size() != 2 || !suitsTensorMemory(type)) {
    e.error("tensor memory holds matrices of f32, f16, bf16, fp8, i32 or i8");
  } else if (call[2].is<None>() ||
             expectWord(e, "'datapath'", call[2], {"D", "F", "E", "A", "B"})) {
    space = e.getAttr<TmemAttr>();
    if (const auto *word = call[2].get<Word>())
      datapath = e.getAttr<DatapathAttr>(*symbolizeDatapath(word->text));
  }
  if (!space)
    return nullptr;
  auto buffer =
      AllocOp::create(e, MemRefType::get(getSizes(*axes), type,
                                         MemRefLayoutAttrInterface(), space));
  buffer.setDatapathAttr(datapath);
  e.sizes.noteTile(*axes);
  return Memory{buffer, *axes};
}

/// Calls the map with tiles that stand for any coordinates, and takes the forms
/// of its results.
static Object makeView(const Call &call) {
  Emitter &e = call.e;
  const auto *array = call[0].get<Memory>();
  if (!array || !isGlobalMemRef(array->getType()) ||
      array->getType().getElementType().isInteger(4))
    return e.error(
        "a view shows an argument, workspace or another view, of any "
        "type but i4");
  FailureOr<SmallVector<Value>> sizes = toSizes(e, call[1]);
  if (failed(sizes))
    return nullptr;
  Axes axes;
  while (axes.size() < sizes->size())
    axes.push_back({2, &e.ranges.emplace_back("view", 2)});
  Arguments coordinates;
  for (unsigned axis : llvm::seq(axes.size())) {
    Tile tile = makeTile(
        e, IotaOp::create(e, getTileType(axes, e.getIndexType()), axis), axes);
    tile->form = {e.getIndex(0), e.getAffineDimExpr(axis)};
    coordinates.positional.emplace_back(tile);
  }
  Object returned = call.invoke(call[2], coordinates);
  if (!returned)
    return nullptr;
  SmallVector<Object> results = splice(returned.getItems());
  if (std::ssize(results) != array->getType().getRank())
    return e.error("the map must return one index for each of the array's " +
                   Twine(array->getType().getRank()) + " axes");
  SmallVector<AffineExpr> indices;
  for (const Object &result : results) {
    Tile tile =
        broadcastTo(e, widen(e, result, e.getIndexType(), "an index"), axes);
    std::optional<IndexForm> form = tile ? getForm(e, tile) : std::nullopt;
    if (!form)
      return e.error("a view's map can only add its coordinates, and multiply "
                     "or divide them by scalars");
    indices.push_back(form->offsets + e.getSymbol(form->base));
  }
  return Memory{createView(e, array->memref, *sizes, indices)};
}

//===----------------------------------------------------------------------===//
// Facts, pins and printing
//===----------------------------------------------------------------------===//

static Object assume(const Call &call) {
  Emitter &e = call.e;
  Value value = toIndex(e, "the first argument", call[0]);
  if (!value)
    return nullptr;
  auto op = AssumeOp::create(e, value.getType(), value, IntegerAttr(),
                             IntegerAttr(), IntegerAttr());
  constexpr int64_t most = std::numeric_limits<int64_t>::max();
  if (failed(setCount(e, op, "min", call[1], -most, most)) ||
      failed(setCount(e, op, "max", call[2], -most, most)) ||
      failed(setCount(e, op, "multiple_of", call[3], 1, most)))
    return nullptr;
  if (auto [first, last] = op.getQuotientRange(); first > last)
    return e.error("no integer meets all of these");
  return makeTile(e, op, {});
}

static Object pin(const Call &call) {
  Emitter &e = call.e;
  Tile tile = toTile(e, call[0]);
  LayoutAttr layout = tile ? parseLayout(e, call[1], tile->axes) : nullptr;
  if (!layout || failed(e.requireGrid("pin a layout")))
    return nullptr;
  Value free = getFullTensor(e, tile);
  auto type = cast<RankedTensorType>(free.getType());
  Value pinned =
      ConvertLayoutOp::create(e, type.cloneWithEncoding(layout), free);
  return makeTile(e, ConvertLayoutOp::create(e, type, pinned), tile->axes);
}

static Object print(const Call &call) {
  Emitter &e = call.e;
  const auto *label = call[0].get<Word>();
  if (!label)
    return e.refuse("the first argument", "a label in quotes", call[0]);
  if (failed(e.requireGrid("print")))
    return nullptr;
  SmallVector<Value> scalars;
  SmallVector<Value> tensors;
  for (const Object &item : call[1].getItems()) {
    Tile tile = toTile(e, item);
    if (!tile)
      return nullptr;
    for (unsigned axis : llvm::seq(tile->axes.size()))
      tile = padWithZeros(e, tile, axis);
    (isa<TensorType>(tile->value.getType()) ? tensors : scalars)
        .push_back(tile->value);
  }
  if (std::ssize(scalars) > PrintOp::kMaxScalars)
    return e.error("'print' takes at most " + Twine(PrintOp::kMaxScalars) +
                   " scalars");
  if (tensors.empty())
    PrintOp::create(e, label->text, scalars);
  for (Value tensor : tensors)
    PrintOp::create(
        e, label->text,
        llvm::to_vector(llvm::concat<const Value>(scalars, ArrayRef(tensor))));
  return None();
}

void language::addControlFunctions(std::vector<Builtin> &all) {
  all.push_back({"tiles", {"range", "size?"}, cutIntoTiles});
  all.push_back({"reversed", {"range"}, reverse});
  all.push_back({"map", {"items", "function"}, mapItems});
  all.push_back({"as_strided", {"array", "sizes", "strides"}, restride});
  all.push_back({"workspace", {"dtype", "*sizes"}, allocateWorkspace});
  all.push_back({"shared", {"dtype", "*axes", "layout?"}, allocateBuffer});
  all.push_back(
      {"tensor_memory", {"dtype", "*axes", "datapath?"}, allocateBuffer});
  all.push_back({"view", {"array", "sizes", "map"}, makeView});
  all.push_back({"assume", {"x", "min?", "max?", "multiple_of?"}, assume});
  all.push_back({"pin", {"x", "layout"}, pin});
  all.push_back({"print", {"label", "*values"}, print});
}
