//===- Shapes.cpp - Broadcasting and rearranging tiles --------------------===//

#include "Builder/Shapes.h"

#include "Builder/IndexForms.h"
#include "Builder/Types.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Dialect/Tile/IR/SourceRules.h"

using namespace mlir;
using namespace tile;
using namespace tile::language;

Coordinates language::getSizes(const Axes &axes) {
  return llvm::map_to_vector<4>(axes, [](TileAxis axis) { return axis.size; });
}

LogicalResult language::checkSize(Emitter &e, const Axes &axes) {
  // The sizes that are still open will be chosen to fit.
  double elements = 1;
  for (const TileAxis &axis : axes) {
    if (axis.size < 1)
      return e.fail("a tile cannot have an axis of size " + Twine(axis.size));
    if (!axis.range || !axis.range->choice)
      elements *= static_cast<double>(axis.size);
  }
  if (elements <= kMaxTileElements && std::ssize(axes) <= kMaxTileRank)
    return success();
  return e.fail("a tile has at most " + Twine(kMaxTileElements) +
                " elements and " + Twine(kMaxTileRank) +
                " axes, but this one is " + describe(axes) +
                "; loop over 'tiles(...)'");
}

FailureOr<Axes> language::toAxes(Emitter &e, ArrayRef<Object> objects) {
  Axes axes;
  for (const Object &object : objects) {
    const auto *span = object.get<Span>();
    if (const auto *range = object.get<const TileRange *>()) {
      axes.push_back({(*range)->size, *range});
    } else if (std::optional<int64_t> size =
                   span ? getStaticLength(e, *span) : object.getInteger()) {
      axes.push_back({*size});
    } else {
      e.refuse(
          "an axis",
          "a range of 'tiles(...)' or a size that is known while compiling",
          object);
      return failure();
    }
  }
  if (failed(checkSize(e, axes)))
    return failure();
  return axes;
}

std::optional<unsigned> language::expectAxis(Emitter &e, const Object &object,
                                             size_t rank) {
  if (rank == 0) {
    e.error("a scalar has no axes");
    return std::nullopt;
  }
  auto count = static_cast<int64_t>(rank);
  std::optional<int64_t> axis =
      expectInteger(e, "the axis", object, -count, count - 1);
  if (!axis)
    return std::nullopt;
  return *axis < 0 ? *axis + count : *axis;
}

Type language::getTileType(const Axes &axes, Type element) {
  Axes kept = axes;
  llvm::erase(kept, TileAxis());
  return kept.empty() ? element
                      : RankedTensorType::get(getSizes(kept), element);
}

static Value reshapeTensor(Emitter &e, Value tensor, ArrayRef<int64_t> shape) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (type.getShape() == shape)
    return tensor;
  return ReshapeOp::create(e, type.clone(shape), tensor);
}

Tile language::makeTile(Emitter &e, Value value, const Axes &axes) {
  Type type = getTileType(axes, getElementTypeOrSelf(value));
  if (auto tensor = dyn_cast<RankedTensorType>(type)) {
    value = reshapeTensor(e, value, tensor.getShape());
    e.sizes.noteTile(axes);
  } else if (value.getType() != type) {
    value =
        tensor::ExtractOp::create(e, reshapeTensor(e, value, {}), ValueRange());
  }
  return std::make_shared<TileState>(value, axes,
                                     SmallVector<Padding, 2>(axes.size()));
}

static Value splat(Emitter &e, Value scalar, Type type) {
  if (type == scalar.getType())
    return scalar;
  if (Attribute constant; matchPattern(scalar, m_Constant(&constant)))
    return e.getSplat(type, constant);
  return tensor::SplatOp::create(e, type, scalar, ValueRange());
}

static Value insertDim(Emitter &e, Value tensor, unsigned dim, int64_t size) {
  Type type =
      RankedTensorType::Builder(cast<RankedTensorType>(tensor.getType()))
          .insertDim(size, dim);
  return BroadcastOp::create(e, type, tensor, dim);
}

Value language::getFullTensor(Emitter &e, const Tile &tile) {
  if (Value scalar = getUniform(e, tile))
    return splat(e, scalar,
                 RankedTensorType::get(getSizes(tile->axes), scalar.getType()));
  Value tensor = tile->value;
  for (auto [number, axis] : llvm::enumerate(tile->axes))
    if (axis.isUnit())
      tensor = insertDim(e, tensor, number, 1);
  return tensor;
}

Value language::getUniform(Emitter &e, const Tile &tile) {
  if (!isa<TensorType>(tile->value.getType()))
    return tile->value;
  if (auto repeated = tile->value.getDefiningOp<tensor::SplatOp>())
    return repeated.getInput();
  if (SplatElementsAttr constant;
      matchPattern(tile->value, m_Constant(&constant)))
    return e.getSplat(tile->getElementType(),
                      constant.getSplatValue<Attribute>());
  return {};
}

Tile language::rearrange(Emitter &e, const Tile &tile,
                         ArrayRef<int64_t> order) {
  if (!tile)
    return nullptr;
  TileState result{tile->value};
  Coordinates dims;
  SmallVector<AffineExpr> places(tile->axes.size(), e.getAffineConstantExpr(0));
  for (auto [place, from] : llvm::enumerate(order)) {
    result.axes.push_back(from < 0 ? TileAxis() : tile->axes[from]);
    result.padding.push_back(from < 0 ? Padding() : tile->padding[from]);
    if (result.axes.back().isUnit())
      continue;
    dims.push_back(tile->getDim(from));
    places[from] = e.getAffineDimExpr(place);
  }
  if (failed(checkSize(e, result.axes)))
    return nullptr;
  if (!llvm::is_sorted(dims)) {
    Type type = getTileType(result.axes, tile->getElementType());
    if (Value scalar = getUniform(e, tile))
      result.value = splat(e, scalar, type);
    else if (succeeded(e.requireGrid("transpose a tile")))
      result.value = TransposeOp::create(e, type, tile->value, dims);
    else
      return nullptr;
  }
  if (tile->form)
    result.form = {tile->form->base, tile->form->offsets.replaceDims(places)};
  return std::make_shared<TileState>(std::move(result));
}

static std::optional<Axes> findBroadcast(const Axes &a, const Axes &b) {
  Axes result = a.size() >= b.size() ? a : b;
  const Axes &shorter = a.size() >= b.size() ? b : a;
  for (auto [axis, other] :
       llvm::zip_first(llvm::reverse(shorter), llvm::reverse(result))) {
    if (other.isUnit())
      other = axis;
    else if (!axis.isUnit() && axis != other)
      return std::nullopt;
  }
  return result;
}

/// The likely way to make two shapes agree.
static std::string advise(const Axes &a, const Axes &b) {
  if (a.size() == 2 && findBroadcast(Axes(llvm::reverse(a)), b) &&
      b.size() == 2)
    return "; transpose one with '.T'";
  Axes column = a.size() < b.size() ? a : b;
  column.emplace_back();
  if (a.size() != b.size() && column.size() == 2 &&
      findBroadcast(column, a.size() < b.size() ? b : a))
    return "; axes are matched from the last, so make a column with '[:, "
           "None]'";
  if (getSizes(a) == getSizes(b))
    return "; a range matches only itself, whatever its size";
  return "";
}

FailureOr<Axes> language::broadcastAxes(Emitter &e, const Axes &a,
                                        const Axes &b) {
  std::optional<Axes> axes = findBroadcast(a, b);
  if (!axes)
    return e.fail("the axes " + describe(a) + " and " + describe(b) +
                  " do not match" + advise(a, b));
  if (failed(checkSize(e, *axes)))
    return failure();
  return *axes;
}

Tile language::broadcastTo(Emitter &e, const Tile &tile, const Axes &axes,
                           const Twine &target) {
  if (!tile || tile->axes == axes)
    return tile;
  if (findBroadcast(tile->axes, axes) != axes)
    return e.error(target + " has the axes " + describe(axes) +
                   ", but this value has " + describe(tile->axes) +
                   advise(tile->axes, axes));
  Coordinates order(axes.size() - tile->axes.size(), -1);
  llvm::append_range(order, llvm::seq(std::ssize(tile->axes)));
  Tile result = rearrange(e, tile, order);
  Value scalar = getUniform(e, tile);
  for (auto [number, axis] : llvm::enumerate(axes)) {
    if (!scalar && result->axes[number] != axis)
      result->value =
          insertDim(e, result->value, result->getDim(number), axis.size);
    result->axes[number] = axis;
  }
  if (scalar)
    result->value = splat(e, scalar, getTileType(axes, scalar.getType()));
  e.sizes.noteTile(axes);
  return result;
}

LogicalResult language::broadcastTogether(Emitter &e,
                                          MutableArrayRef<Tile> tiles) {
  FailureOr<Axes> axes = Axes();
  for (const Tile &tile : tiles) {
    if (!tile)
      return failure();
    axes = broadcastAxes(e, *axes, tile->axes);
    if (failed(axes))
      return failure();
  }
  for (Tile &tile : tiles)
    tile = broadcastTo(e, tile, *axes);
  return success(!tiles.empty());
}

Tile language::mapElements(Emitter &e, ArrayRef<Tile> tiles,
                           function_ref<Value(ValueRange)> build) {
  const Axes &axes = tiles.front()->axes;
  auto isUniform = [](const Tile &tile) {
    SplatElementsAttr constant;
    return !isa<TensorType>(tile->value.getType()) ||
           tile->value.getDefiningOp<tensor::SplatOp>() ||
           matchPattern(tile->value, m_Constant(&constant));
  };
  if (llvm::all_of(tiles, isUniform)) {
    Value scalar = build(llvm::map_to_vector(
        tiles, [&](const Tile &tile) { return getUniform(e, tile); }));
    return makeTile(e, splat(e, scalar, getTileType(axes, scalar.getType())),
                    axes);
  }
  auto values =
      llvm::map_to_vector(tiles, [](const Tile &tile) { return tile->value; });
  return makeTile(e, build(values), axes);
}

/// Keeps `length` elements of a static axis, from `start` on.
static Tile slice(Emitter &e, const Tile &tile, unsigned axis, Value start,
                  int64_t length) {
  if (const TileRange *range = tile->axes[axis].range)
    return e.error("axis " + Twine(axis) + " runs along the range '" +
                   range->name + "', so only ':' can index it");
  int64_t size = tile->axes[axis].size;
  std::optional<int64_t> first = getConstantIntValue(start);
  if (length < 1 || length > size ||
      (first && (*first < 0 || *first > size - length)))
    return e.error("this index is outside axis " + Twine(axis) + " of " +
                   describe(tile) + "; negative indices do not wrap");
  if (first && length == size)
    return tile;
  if (failed(e.requireGrid("take a part of a tile")))
    return nullptr;
  Axes axes = tile->axes;
  axes[axis].size = length;
  Value source = toStorage(e, getFullTensor(e, tile));
  Type type = cast<ShapedType>(source.getType()).clone(getSizes(axes));
  Value part;
  if (first) {
    Coordinates offsets(axes.size(), 0);
    offsets[axis] = *first;
    part = SliceOp::create(e, type, source, offsets);
  } else {
    SmallVector<Value> offsets(axes.size(), e.getIndex(0));
    offsets[axis] = start;
    part = DynamicSliceOp::create(e, type, source, offsets);
  }
  return makeTile(e, fromStorage(e, part), axes);
}

Tile language::indexTile(Emitter &e, Tile tile, ArrayRef<Object> indices) {
  Coordinates order;
  unsigned axis = 0;
  for (const Object &index : indices) {
    if (index.is<None>()) {
      order.push_back(-1);
      continue;
    }
    if (axis == tile->axes.size())
      return e.error("there are more indices than " + describe(tile) +
                     " has axes");
    const auto *span = index.get<Span>();
    if (span || index.is<Whole>())
      order.push_back(axis);
    if (!index.is<Whole>()) {
      std::optional<int64_t> length = span ? getStaticLength(e, *span) : 1;
      if (!length)
        return e.error("a part of a tile needs a length that is known while "
                       "compiling");
      Value start = span ? span->lo
                         : toIndex(e,
                                   "besides ':', 'lo..hi' and None, an "
                                   "index of a tile",
                                   index);
      tile = start ? slice(e, tile, axis, start, *length) : nullptr;
      if (!tile)
        return nullptr;
    }
    ++axis;
  }
  llvm::append_range(order, llvm::seq<int64_t>(axis, std::ssize(tile->axes)));
  return rearrange(e, tile, order);
}

/// The ranges, and the number of static elements between each two.
static Axes mergeStaticAxes(const Axes &axes) {
  Axes merged(1);
  for (const TileAxis &axis : axes) {
    if (axis.range)
      merged.append({axis, TileAxis()});
    else
      merged.back().size *= axis.size;
  }
  return merged;
}

Tile language::reshape(Emitter &e, const Tile &tile, const Axes &axes) {
  if (mergeStaticAxes(tile->axes) != mergeStaticAxes(axes))
    return e.error("cannot reshape " + describe(tile->axes) + " to " +
                   describe(axes) +
                   ": the ranges must stay, and so must the number of "
                   "elements between them");
  if (Value scalar = getUniform(e, tile))
    return broadcastTo(e, makeTile(e, scalar, {}), axes);
  if (failed(e.requireGrid("reshape a tile")))
    return nullptr;
  return makeTile(e, tile->value, axes);
}

Tile language::concatenate(Emitter &e, ArrayRef<Tile> parts, unsigned axis) {
  Axes axes = parts.front()->axes;
  int64_t length = 0;
  for (const Tile &part : parts) {
    if (part->axes.size() == axes.size())
      axes[axis] = {part->axes[axis].size};
    if (part->axes != axes)
      return e.error("cannot join " + describe(parts.front()->axes) + " and " +
                     describe(part->axes) + ": axis " + Twine(axis) +
                     " must be static, and the others the same");
    length += axes[axis].size;
  }
  axes[axis].size = length;
  if (failed(checkSize(e, axes)) || failed(e.requireGrid("join tiles")))
    return nullptr;
  auto tensors = llvm::map_to_vector(parts, [&](const Tile &part) {
    return toStorage(e, getFullTensor(e, part));
  });
  Type type = cast<ShapedType>(tensors[0].getType()).clone(getSizes(axes));
  return makeTile(e, fromStorage(e, JoinOp::create(e, type, tensors, axis)),
                  axes);
}
