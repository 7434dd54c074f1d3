//===- TileFunctions.cpp - Making, reshaping and reducing tiles -----------===//

#include "Builder/Builtins.h"
#include "Builder/Edges.h"
#include "Builder/Products.h"
#include "Builder/Reductions.h"
#include "Builder/Shapes.h"
#include "Builder/Types.h"

using namespace mlir;
using namespace tile;
using namespace tile::language;

static Object fill(Emitter &e, const Object &value, const Object &shape,
                   const Object &dtype) {
  FailureOr<Axes> axes = toAxes(e, shape.getItems());
  const Tile *given = value.isUntyped() ? nullptr : value.get<Tile>();
  Type usual = given              ? (*given)->getElementType()
               : value.is<bool>() ? Type(e.getI1Type())
                                  : e.getF32Type();
  if (!usual.isInteger(1) && holdsEveryValue(e.getF32Type(), usual))
    usual = e.getF32Type();
  Type type = expectType(e, "'dtype'", dtype, usual);
  if (failed(axes) || !type)
    return nullptr;
  return broadcastTo(e, widen(e, value, type, "'dtype'"), *axes);
}

static Object arange(const Call &call) {
  Emitter &e = call.e;
  if (call[0].is<const TileRange *>())
    return toTile(e, call[0]);
  Value end = toIndex(e, "the length", call[0]);
  return end ? toTile(e, Span{e.getIndex(0), end}) : nullptr;
}

static Object measure(const Call &call) {
  Emitter &e = call.e;
  if (const auto *range = call[0].get<const TileRange *>())
    return makeTile(e, getLength(e, **range), {});
  if (const auto *span = call[0].get<Span>()) {
    Value length = e.apply<arith::SubIOp>(span->hi, span->lo);
    return makeTile(e, e.apply<arith::MaxSIOp>(length, e.getIndex(0)), {});
  }
  if (call[0].is<List>())
    return Integer{std::ssize(call[0].getItems())};
  // So `len(x.shape[n])` is the length of any axis.
  if (call[0].getInteger())
    return call[0];
  return e.refuse("the operand of 'len'", "a range or a list", call[0]);
}

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

static Object transpose(const Call &call) {
  Emitter &e = call.e;
  Tile tile = toTile(e, call[0]);
  if (!tile)
    return nullptr;
  auto all = llvm::to_vector(llvm::seq(std::ssize(tile->axes)));
  if (call[1].getItems().empty())
    return rearrange(e, tile, llvm::to_vector(llvm::reverse(all)));
  SmallVector<int64_t> order;
  for (const Object &item : call[1].getItems()) {
    std::optional<unsigned> axis = expectAxis(e, item, all.size());
    if (!axis)
      return nullptr;
    order.push_back(*axis);
  }
  if (!std::ranges::is_permutation(order, all))
    return e.error("'transpose' must name each of the " + Twine(all.size()) +
                   " axes once");
  return rearrange(e, tile, order);
}

static Object changeShape(const Call &call) {
  Tile tile = toTile(call.e, call[0]);
  FailureOr<Axes> axes = toAxes(call.e, call[1].getItems());
  if (!tile || failed(axes))
    return nullptr;
  return call.name == "reshape" ? reshape(call.e, tile, *axes)
                                : broadcastTo(call.e, tile, *axes);
}

static Object join(const Call &call) {
  Emitter &e = call.e;
  if (!call[0].is<List>() || call[0].getItems().empty())
    return e.refuse("the first argument", "a list of tiles", call[0]);
  SmallVector<Tile> parts = unifyTypes(e, call[0].getItems());
  bool stacks = call.name == "stack";
  if (parts.empty() || (stacks && failed(broadcastTogether(e, parts))))
    return nullptr;
  size_t rank = parts[0]->axes.size();
  std::optional<unsigned> axis =
      expectAxis(e, call[1], rank + (stacks ? 1 : 0));
  if (!axis)
    return nullptr;
  if (stacks) {
    auto order = llvm::to_vector(llvm::seq<int64_t>(rank));
    order.insert(order.begin() + *axis, -1);
    for (Tile &part : parts)
      part = rearrange(e, part, order);
    if (!parts.front())
      return nullptr;
  }
  return concatenate(e, parts, *axis);
}

static Object split(const Call &call) {
  Emitter &e = call.e;
  Tile tile = toTile(e, call[0]);
  std::optional<unsigned> axis =
      tile ? expectAxis(e, call[2], tile->axes.size()) : std::nullopt;
  if (!axis)
    return nullptr;
  int64_t size = tile->axes[*axis].size;
  std::optional<int64_t> count =
      expectInteger(e, "the number of parts", call[1], 1, size);
  if (!count)
    return nullptr;
  if (size % *count != 0)
    return e.error("an axis of " + Twine(size) + " has no " + Twine(*count) +
                   " equal parts");
  SmallVector<Object> indices(*axis + 1, Whole());
  SmallVector<Object> parts;
  for (int64_t start = 0; start < size && e.takeStep();
       start += size / *count) {
    indices.back() =
        Span{e.getIndex(start), e.getIndex(start + (size / *count))};
    parts.emplace_back(indexTile(e, tile, indices));
  }
  return makeList(e, parts);
}

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

static Tile dropAxis(Emitter &e, const Tile &tile, unsigned axis) {
  if (!tile)
    return nullptr;
  auto order = llvm::to_vector(llvm::seq(std::ssize(tile->axes)));
  order.erase(order.begin() + axis);
  return rearrange(e, tile, order);
}

static Object reduceAxes(const Call &call, Reduction kind) {
  Emitter &e = call.e;
  Tile tile = toTile(e, call[0]);
  if (!tile)
    return nullptr;
  if (call.name.starts_with("m") && !call[1].is<None>() &&
      (tile->axes.empty() || !call[1].getInteger()))
    return e.error("'" + call.name +
                   "' reduces a tile along an axis; to "
                   "compare two values, write '" +
                   call.name + "imum(a, b)'");
  std::optional<bool> keeps = expectFlag(e, "'keepdims'", call[2]);
  auto axes = llvm::to_vector(llvm::seq<unsigned>(tile->axes.size()));
  if (!call[1].is<None>()) {
    std::optional<unsigned> axis = expectAxis(e, call[1], axes.size());
    if (!axis)
      return nullptr;
    axes = {*axis};
  }
  for (unsigned axis : llvm::reverse(axes)) {
    if (!tile || !keeps)
      return nullptr;
    tile = reduce(e, kind, tile, axis);
    tile = *keeps ? tile : dropAxis(e, tile, axis);
  }
  return tile;
}

static Object accumulate(const Call &call) {
  Emitter &e = call.e;
  Tile tile = toTile(e, call[0]);
  std::optional<unsigned> axis =
      tile ? expectAxis(e, call[1], tile->axes.size()) : std::nullopt;
  std::optional<bool> isReversed = expectFlag(e, "'reverse'", call[2]);
  std::optional<bool> isExclusive = expectFlag(e, "'exclusive'", call[3]);
  if (!axis || !isReversed || !isExclusive)
    return nullptr;
  return scan(e, call.name == "cumsum" ? Reduction::Sum : Reduction::Product,
              tile, *axis, *isReversed, *isExclusive);
}

/// `reduce(x, axis, f)` and `scan(x, axis, f)`, where `x` may be a list.
static Object combineBy(const Call &call) {
  Emitter &e = call.e;
  auto pack = [&](ArrayRef<Tile> tiles) {
    return call[0].is<List>() ? makeList(e, SmallVector<Object>(tiles))
                              : tiles.front();
  };
  auto tiles = llvm::map_to_vector(
      call[0].getItems(), [&](const Object &item) { return toTile(e, item); });
  if (tiles.empty())
    return e.refuse("the first argument", "one or more tiles", call[0]);
  if (failed(broadcastTogether(e, tiles)))
    return nullptr;
  std::optional<unsigned> axis = expectAxis(e, call[1], tiles[0]->axes.size());
  std::optional<bool> isReversed =
      call.name == "scan" ? expectFlag(e, "'reverse'", call[3]) : false;
  if (!axis || !isReversed)
    return nullptr;
  auto combination = [&](ArrayRef<Tile> a, ArrayRef<Tile> b) {
    Object result = conform(e, call.invoke(call[2], {{pack(a), pack(b)}}),
                            pack(a), "the function's result");
    return result ? flatten(result) : SmallVector<Tile>();
  };
  Sweep sweep = call.name == "reduce" ? Sweep::Reduce
                : *isReversed         ? Sweep::ReverseScan
                                      : Sweep::Scan;
  tiles = combine(e, sweep, tiles, *axis, combination);
  if (sweep == Sweep::Reduce)
    for (Tile &tile : tiles)
      tile = dropAxis(e, tile, *axis);
  return tiles.empty() ? nullptr : pack(tiles);
}

void language::addTileFunctions(std::vector<Builtin> &all) {
  for (StringRef name : {"zeros", "ones"})
    all.push_back({name, {"*axes", "dtype?"}, [](const Call &call) {
                     return fill(call.e, Integer{call.name == "ones" ? 1 : 0},
                                 call[0], call[1]);
                   }});
  all.push_back({"full", {"value", "*axes", "dtype?"}, [](const Call &call) {
                   return fill(call.e, call[0], call[1], call[2]);
                 }});
  all.push_back({"arange", {"length"}, arange});
  all.push_back({"len", {"x"}, measure});

  all.push_back({"transpose", {"x", "*order"}, transpose});
  all.push_back({"reshape", {"x", "*axes"}, changeShape});
  all.push_back({"broadcast_to", {"x", "*axes"}, changeShape});
  all.push_back({"concatenate", {"tiles", "axis"}, join});
  all.push_back({"stack", {"tiles", "axis"}, join});
  all.push_back({"split", {"x", "parts", "axis"}, split});

  using enum Reduction;
  for (auto [name, kind] : {std::pair("sum", Sum),
                            {"prod", Product},
                            {"max", Max},
                            {"min", Min},
                            {"any", Any},
                            {"all", All}})
    all.push_back({name, {"x", "axis?", "keepdims?"}, [kind](const Call &call) {
                     return reduceAxes(call, kind);
                   }});
  for (StringRef name : {"cumsum", "cumprod"})
    all.push_back({name, {"x", "axis", "reverse?", "exclusive?"}, accumulate});
  all.push_back({"reduce", {"x", "axis", "combine"}, combineBy});
  all.push_back({"scan", {"x", "axis", "combine", "reverse?"}, combineBy});
  all.push_back({"matmul",
                 {"a", "b", "where?", "dtype?", "precision?", "via?", "delay?",
                  "order?", "swap?"},
                 [](const Call &call) {
                   return multiply(call.e, call[0], call[1],
                                   {call[2], call[3], call[4], call[5], call[6],
                                    call[7], call[8]});
                 }});
}
