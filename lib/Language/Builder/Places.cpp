//===- Places.cpp - Finds the window, view or rows that indices name ------===//

#include "Builder/Places.h"

#include "Builder/Arithmetic.h"
#include "Builder/Edges.h"
#include "Builder/IndexForms.h"
#include "Builder/MergedAxes.h"
#include "Builder/Shapes.h"
#include "Builder/Types.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tile/Dialect/Tile/Analysis/IndexExpr.h"
#include "tile/Dialect/Tile/IR/Rules.h"

using namespace mlir;
using namespace tile;
using namespace tile::language;

//===----------------------------------------------------------------------===//
// Subscripts
//===----------------------------------------------------------------------===//

static Tile toIndexTile(Emitter &e, const Memory &array, unsigned axis,
                        const Object &index) {
  if (!array.axes.empty() && array.axes[axis].range) {
    const TileRange *range = array.axes[axis].range;
    if (!index.is<Whole>() && !(index.is<const TileRange *>() &&
                                *index.get<const TileRange *>() == range))
      return e.error("axis " + Twine(axis) +
                     " of this buffer runs along the range '" + range->name +
                     "', so only that or ':' can index it");
    return count(e, e.getIndex(0), array.axes[axis]);
  }
  if (index.is<Whole>()) {
    if (array.getType().isDynamicDim(axis))
      return e.error("':' takes an axis of static size, but that of axis " +
                     Twine(axis) +
                     " is known only at run time; loop over 'tiles(...)', or "
                     "make the size a 'param'");
    return count(e, e.getIndex(0), {array.getType().getDimSize(axis)});
  }
  Tile tile = toTile(e, index);
  if (tile && !isInteger(tile->getElementType()))
    return e.error("an index must be an integer, not " +
                   describe(tile->getElementType()) +
                   (tile->getElementType().isInteger(1)
                        ? "; to mask an access, write 'where(mask, i, -1)'"
                        : "; write 'i32(...)' to convert"));
  return tile && getBits(tile->getElementType()) < 32
             ? convert(e, tile, e.getI32Type())
             : tile;
}

FailureOr<Subscript> Subscript::get(Emitter &e, const Memory &array,
                                    ArrayRef<Object> objects) {
  int64_t rank = array.getType().getRank();
  int64_t given = llvm::count_if(
      objects, [](const Object &index) { return !index.is<None>(); });
  if (given != rank)
    return e.fail("this array has " + Twine(rank) +
                  (rank == 1 ? " axis" : " axes") + ", but " + Twine(given) +
                  (given == 1 ? " index is" : " indices are") + " given" +
                  (given < rank ? "; ':' takes a whole axis" : ""));

  Subscript result{array};
  FailureOr<Axes> joint = Axes();
  for (const Object &object : objects) {
    if (object.is<None>())
      continue;
    Tile index = toIndexTile(e, array, result.indices.size(), object);
    if (index && index->axes.size() > 1)
      joint = broadcastAxes(e, *joint, index->axes);
    if (!index || failed(joint))
      return failure();
    result.indices.push_back(index);
  }

  // The indices of higher rank have their axes where the first of them stands.
  Axes &axes = result.axes;
  std::optional<size_t> jointEnd;
  SmallVector<size_t> ends;
  for (const Object &object : objects) {
    if (object.is<None>()) {
      axes.emplace_back();
      continue;
    }
    const Axes &own = result.indices[ends.size()]->axes;
    const TileRange *range =
        own.size() == 1 && !object.is<Whole>() ? own[0].range : nullptr;
    bool joins =
        own.size() > 1 || (range && llvm::is_contained(*joint, own[0]));
    if (joins && !jointEnd) {
      llvm::append_range(axes, *joint);
      jointEnd = axes.size();
    } else if (own.size() == 1 &&
               !(range && llvm::is_contained(axes, own[0]))) {
      axes.push_back(own[0]);
    }
    if (range)
      ends.push_back(axes.rend() - llvm::find(llvm::reverse(axes), own[0]));
    else
      ends.push_back(joins ? *jointEnd : axes.size());
  }
  if (failed(checkSize(e, axes)))
    return failure();
  for (auto [index, end] : llvm::zip_equal(result.indices, ends)) {
    Coordinates order(axes.size(), -1);
    size_t own = index->axes.size();
    std::iota(order.begin() + (end - own), order.begin() + end, 0);
    index = rearrange(e, index, order);
  }
  return result;
}

//===----------------------------------------------------------------------===//
// Places
//===----------------------------------------------------------------------===//

Value language::createView(Emitter &e, Value source, ArrayRef<Value> sizes,
                           ArrayRef<AffineExpr> indices) {
  SmallVector<Value> symbols;
  DenseMap<AffineExpr, AffineExpr> renumbered;
  for (AffineExpr index : indices)
    index.walk([&](AffineExpr part) {
      auto symbol = dyn_cast<AffineSymbolExpr>(part);
      if (!symbol || renumbered.contains(part))
        return;
      renumbered[part] = e.getAffineSymbolExpr(symbols.size());
      symbols.push_back(e.symbols[symbol.getPosition()]);
    });
  auto results = llvm::map_to_vector(
      indices, [&](AffineExpr index) { return index.replace(renumbered); });
  auto [shape, dynamicSizes] =
      decomposeMixedValues(getAsOpFoldResult(ValueRange(sizes)));
  auto type = MemRefType::get(
      shape, cast<MemRefType>(source.getType()).getElementType(),
      MemRefLayoutAttrInterface(), e.getAttr<ViewAttr>());
  return ViewOp::create(
      e, type, source, dynamicSizes, symbols,
      AffineMap::get(sizes.size(), symbols.size(), results, e.getContext()));
}

namespace {

class PlaceFinder {
public:
  PlaceFinder(Emitter &e, const Subscript &subscript, AccessKind kind);

  FailureOr<Place> run();

private:
  /// How one axis of the array is indexed.
  struct Index {
    bool isGathered() const { return !uses.empty() && !isWindow; }

    Tile tile;
    std::optional<IndexForm> form;
    /// The axes of the subscript along which it changes.
    Coordinates uses;
    bool isWindow = false;
    /// The array ends where the window's range does, or before.
    bool endsWithArray = false;
  };

  bool endsWithArray(const Index &index, unsigned axis);
  bool needsCut(int64_t axis) const;
  bool suitsView();
  Place findView();
  /// `rows` count along the first of `indices`, if there are any.
  Place findWindow(Value memref, ArrayRef<Index> indices, const Tile &rows);
  void cutWindow(Place &place, ArrayRef<Index> indices);
  FailureOr<Place> findRows();

  Emitter &e;
  const Memory &array;
  const Axes &axes;
  AccessKind kind;
  SmallVector<Index, 4> all;
  /// The axes that an index uses.
  Coordinates used;
  Facts facts;
};

} // namespace

static Coordinates getLongAxes(const Axes &axes) {
  return llvm::filter_to_vector<4>(
      llvm::seq(std::ssize(axes)),
      [&](int64_t axis) { return !axes[axis].isUnit(); });
}

PlaceFinder::PlaceFinder(Emitter &e, const Subscript &subscript,
                         AccessKind kind)
    : e(e), array(subscript.array), axes(subscript.axes), kind(kind) {
  SmallVector<int> users(axes.size());
  for (const Tile &tile : subscript.indices) {
    Index &index = all.emplace_back(tile, getForm(e, tile));
    if (!getUniform(e, tile))
      index.uses = getLongAxes(tile->axes);
    for (int64_t axis : index.uses)
      ++users[axis];
  }
  // Each element is written, even if it goes where its neighbour does.
  for (Index &index : all)
    if (Coordinates own = getLongAxes(index.tile->axes);
        kind != AccessKind::Read &&
        llvm::any_of(own, [&](int64_t axis) { return users[axis] == 0; })) {
      index.uses = own;
      for (int64_t axis : own)
        ++users[axis];
    }
  used = llvm::filter_to_vector<4>(llvm::seq(std::ssize(axes)),
                                   [&](int64_t axis) { return users[axis]; });
  for (auto [axis, index] : llvm::enumerate(all)) {
    index.isWindow = index.uses.size() == 1 && users[index.uses[0]] == 1 &&
                     index.form &&
                     index.form->offsets == e.getAffineDimExpr(index.uses[0]);
    index.endsWithArray = index.isWindow && endsWithArray(index, axis);
  }
}

bool PlaceFinder::endsWithArray(const Index &index, unsigned axis) {
  const TileAxis &along = axes[index.uses[0]];
  if (!along.mayBePadded() || (!array.axes.empty() && array.axes[axis].range))
    return true;
  IndexAlgebra algebra(e.getParent(), facts);
  IndexExpr beyond =
      algebra.get(index.form->base) - algebra.get(along.range->start) +
      algebra.get(along.range->limit) - algebra.getSize(array.memref, axis);
  return beyond.getConstant().value_or(-1) >= 0;
}

bool PlaceFinder::needsCut(int64_t axis) const {
  return axes[axis].mayBePadded() &&
         llvm::none_of(all, [&](const Index &index) {
           return index.endsWithArray && index.uses[0] == axis;
         });
}

bool PlaceFinder::suitsView() {
  MemRefType type = array.getType();
  if (kind == AccessKind::Atomic || !isGlobalMemRef(type) ||
      type.getElementType().isInteger(4))
    return false;
  for (const Index &index : all) {
    if (!index.form)
      return false;
    // A view's divisors must be positive.
    for (AffineExpr divisor : getDivisors(AffineMap::get(
             axes.size(), e.symbols.size(), index.form->offsets)))
      if (auto symbol = dyn_cast<AffineSymbolExpr>(divisor);
          symbol && facts.get(e.symbols[symbol.getPosition()]).min < 0)
        return false;
  }
  return true;
}

Place PlaceFinder::findView() {
  SmallVector<AffineExpr> dims(axes.size(), e.getAffineConstantExpr(0));
  SmallVector<Value> sizes;
  SmallVector<Value> lengths;
  Place place{.order = used, .isSlowToCut = true};
  for (auto [dim, axis] : llvm::enumerate(used)) {
    dims[axis] = e.getAffineDimExpr(dim);
    place.dims.push_back(dim);
    place.indices.push_back(e.getIndex(0));
    sizes.push_back(e.getIndex(axes[axis].size));
    lengths.push_back(needsCut(axis) ? getLength(e, *axes[axis].range)
                                     : sizes.back());
    if (needsCut(axis))
      place.cutAxes.push_back(axis);
  }
  auto results = llvm::map_to_vector(all, [&](const Index &index) {
    return index.form->offsets.replaceDims(dims) +
           e.getSymbol(index.form->base);
  });
  place.memref = createView(e, array.memref, sizes, results);
  if (!place.cutAxes.empty())
    place.cutMemref = createView(e, array.memref, lengths, results);
  return place;
}

void PlaceFinder::cutWindow(Place &place, ArrayRef<Index> indices) {
  auto type = cast<MemRefType>(place.memref.getType());
  // MLIR allows no subview of an empty axis.
  if (llvm::is_contained(type.getShape(), 0))
    return;
  SmallVector<Value> sizes;
  for (auto [axis, index] : llvm::enumerate(indices)) {
    sizes.push_back(e.createOrFold<memref::DimOp>(place.memref, axis));
    if (!index.isWindow || index.endsWithArray)
      continue;
    const TileRange &range = *axes[index.uses[0]].range;
    Value end = e.apply<arith::AddIOp>(
        range.limit, e.apply<arith::SubIOp>(index.form->base, range.start));
    sizes.back() = e.apply<arith::MinSIOp>(
        e.apply<arith::MaxSIOp>(end, e.getIndex(0)), sizes.back());
    // Nor may a subview's type say that it is empty.
    if (getConstantIntValue(sizes.back()) == 0)
      sizes.back() = arith::MinSIOp::create(e, sizes.back(), sizes.back());
    place.cutAxes.push_back(index.uses[0]);
    // A tensor map stops a tile's rows with two more axes, and has five.
    place.isSlowToCut |= isView(type) || type.getRank() > 3 ||
                         axis + 1 == indices.size() ||
                         facts.get(index.form->base).min < 0;
  }
  if (place.cutAxes.empty())
    return;
  if (isView(type)) {
    place.cutMemref =
        createView(e, place.memref, sizes,
                   e.getMultiDimIdentityMap(sizes.size()).getResults());
    return;
  }
  SmallVector<OpFoldResult> zeros(sizes.size(), e.getIndexAttr(0));
  SmallVector<OpFoldResult> ones(sizes.size(), e.getIndexAttr(1));
  place.cutMemref = memref::SubViewOp::create(e, place.memref, zeros,
                                              getAsOpFoldResult(sizes), ones);
}

Place PlaceFinder::findWindow(Value memref, ArrayRef<Index> indices,
                              const Tile &rows) {
  Place place{memref};
  if (rows) {
    place.rows = rows->value;
    place.order = getLongAxes(rows->axes);
  }
  for (auto [axis, index] : llvm::enumerate(indices)) {
    place.indices.push_back(index.isGathered() ? e.getIndex(0)
                                               : index.form->base);
    if (index.isGathered())
      place.dims.push_back(axis);
  }
  for (int64_t along : used)
    for (auto [axis, index] : llvm::enumerate(indices))
      if (index.isWindow && index.uses[0] == along) {
        place.dims.push_back(axis);
        place.order.push_back(along);
      }
  cutWindow(place, indices);
  return place;
}

FailureOr<Place> PlaceFinder::findRows() {
  if (isView(array.getType()))
    return e.fail("a view takes only indices that are sums, multiples and "
                  "quotients of ranges and scalars, and no atomics");
  SmallVector<Index, 4> indices;
  Coordinates gathered;
  SmallVector<Tile> tiles;
  for (auto [axis, index] : llvm::enumerate(all)) {
    if (!index.isGathered() || gathered.empty())
      indices.push_back(index);
    if (index.isGathered()) {
      gathered.push_back(axis);
      tiles.push_back(index.tile);
    }
  }
  Value memref = array.memref;
  Tile rows = tiles.front();
  if (gathered.size() > 1) {
    if (!isGlobalMemRef(memref.getType()) ||
        array.getType().getElementType().isInteger(4))
      return e.fail("a buffer, or an array of i4, gathers along only one axis");
    std::tie(memref, rows) = mergeAxes(e, memref, gathered, tiles);
  }
  for (auto [axis, along] : llvm::enumerate(Axes(rows->axes)))
    if (along.mayBePadded())
      rows = applyWhere(
          e, makeTile(e, buildInsideMask(e, rows->axes, axis), rows->axes),
          rows, Integer{-1});
  return findWindow(memref, indices, rows);
}

FailureOr<Place> PlaceFinder::run() {
  int64_t gathered = llvm::count_if(all, std::mem_fn(&Index::isGathered));
  if (isView(array.getType()) && kind == AccessKind::Atomic)
    return findRows();
  if (gathered == 0)
    return findWindow(array.memref, all, nullptr);
  // A list of single elements gains no vectors from a view, and a gather of it
  // can run ahead.
  bool isList = used.size() == 1 && gathered == 1 && !isView(array.getType());
  return !isList && suitsView() ? findView() : findRows();
}

FailureOr<Place> Place::find(Emitter &e, const Subscript &subscript,
                             AccessKind kind) {
  return PlaceFinder(e, subscript, kind).run();
}
