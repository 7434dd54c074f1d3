//===- Memory.cpp - Random arguments, views, indices and buffers ----------===//

#include "ProgramBuilder.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Dialect/Tile/IR/ArgumentFacts.h"

#include <numeric>

using namespace mlir;
using namespace tile;
using namespace tile::fuzz;

Value ProgramBuilder::addArgument(Type type,
                                  ArrayRef<NamedAttribute> attributes) {
  unsigned index = function.getNumArguments();
  (void)function.insertArgument(index, type, b.getDictionaryAttr(attributes),
                                b.getLoc());
  if (leastReal && isa<MemRefType>(type) &&
      getElementTypeOrSelf(type).isFloat())
    function.setArgAttr(index, kRealsAttr, b.getI64IntegerAttr(*leastReal));
  return function.getArgument(index);
}

TypedValue<MemRefType>
ProgramBuilder::pickAlias(TypedValue<MemRefType> memref) {
  auto argument = dyn_cast<BlockArgument>(Value(memref));
  if (!hasAliases || !argument || random.percent(35))
    return memref;
  // Each pair of arguments needs the mark on one of the two.
  unsigned first = argument.getArgNumber();
  if (!function.getArgAttr(first, kArrayAttr))
    function.setArgAttr(first, kArrayAttr, b.getI64IntegerAttr(first));
  Value alias =
      addArgument(memref.getType(), function.getArgAttrDict(first).getValue());
  function.setArgAttr(function.getNumArguments() - 1, kMayAliasAttr,
                      b.getUnitAttr());
  if (random.percent(30))
    function.setArgAttr(first, kMayAliasAttr, b.getUnitAttr());
  return cast<TypedValue<MemRefType>>(alias);
}

Value ProgramBuilder::addScalarArgument(Type type, int64_t value) {
  Value argument =
      addArgument(type, {{kValueAttr, b.getI64IntegerAttr(value)}});
  if (type.isIndex() && random.percent(20)) {
    ArgumentFacts facts(type);
    facts.multipleOf = {std::gcd(value, 48)};
    facts.addTo(function, function.getNumArguments() - 1);
  }
  return argument;
}

Value ProgramBuilder::addMemRefArgument(Shape sizes, Type type) {
  int64_t rank = std::ssize(sizes);
  int64_t bytes = getElementBytes(type);
  bool isStrided = random.percent(30);
  Coordinates order = llvm::to_vector<4>(llvm::seq(rank));
  if (isStrided && random.percent(25))
    order = random.sample(rank, rank);
  Coordinates strides(rank);
  int64_t stride =
      isStrided && random.percent(isTidy ? 3 : 15) ? random.between(2, 3) : 1;
  for (int64_t axis : llvm::reverse(order)) {
    strides[axis] = stride;
    stride *= isStrided ? std::max<int64_t>(sizes[axis], 1) : sizes[axis];
    if (isStrided)
      stride += random.between(0, 3) * (isTidy ? 16 / bytes : 1);
  }
  work += stride / 4;

  int chanceOfDynamic = random.oneOf({0, 50, 100});
  auto hide = [&](Shape values, bool keepOnes) {
    Coordinates pattern(values);
    for (int64_t &entry : pattern)
      if (random.percent(keepOnes && entry == 1 ? 15 : chanceOfDynamic))
        entry = ShapedType::kDynamic;
    return pattern;
  };
  MemRefLayoutAttrInterface layout;
  if (isStrided) {
    int64_t offset = random.percent(30) ? ShapedType::kDynamic : 0;
    layout = b.getAttr<StridedLayoutAttr>(offset, hide(strides, true));
  }
  auto memref = MemRefType::get(hide(sizes, false), type, layout);

  SmallVector<NamedAttribute> attributes;
  if (!memref.hasStaticShape())
    attributes.emplace_back(kShapeAttr, b.getI64ArrayAttr(sizes));
  if (isStrided)
    attributes.emplace_back(kStridesAttr, b.getI64ArrayAttr(strides));
  int64_t offset = random.percent(isTidy ? 4 : 25) ? random.between(1, 9) : 0;
  if (offset)
    attributes.emplace_back(kOffsetAttr, b.getI64IntegerAttr(offset));
  Value argument = addArgument(memref, attributes);

  if (random.percent(20)) {
    ArgumentFacts facts(memref);
    facts.alignment = std::gcd(offset * bytes, 16);
    for (int64_t axis = 0; axis < rank; ++axis)
      facts.multipleOf[axis] = std::gcd(sizes[axis], 48);
    facts.addTo(function, function.getNumArguments() - 1);
  }
  return argument;
}

Value ProgramBuilder::getConstant(int64_t value) {
  Value &constant = constants[value];
  if (!constant) {
    OpBuilder prologue(prologueEnd);
    constant = arith::ConstantIndexOp::create(prologue, b.getLoc(), value);
  }
  return constant;
}

Value ProgramBuilder::makeSize(int64_t value) {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(prologueEnd);
  return random.weighted<Value>(
      {{4, [&] { return getConstant(value); }},
       {4, [&] { return addScalarArgument(b.getIndexType(), value); }},
       {1,
        [&]() -> Value {
          return arith::IndexCastOp::create(
              b, b.getIndexType(), addScalarArgument(b.getI32Type(), value));
        }},
       {value >= 0 ? 1 : 0, [&]() -> Value {
          Value sized = addMemRefArgument({value}, b.getI8Type());
          return memref::DimOp::create(b, sized, getConstant(0));
        }}});
}

OpFoldResult ProgramBuilder::makeMixedSize(int64_t value) {
  if (random.percent(40))
    return b.getIndexAttr(value);
  return makeSize(value);
}

Value ProgramBuilder::makeSubview(Shape sizes, Type type) {
  Coordinates parentSizes;
  SmallVector<OpFoldResult> offsets, extents, steps;
  auto addAxis = [&](int64_t size, OpFoldResult extent, int64_t grain) {
    int64_t offset = random.between(0, 2) * grain;
    int64_t step = random.percent(isTidy ? 3 : 15) ? 2 : 1;
    parentSizes.push_back(offset + size * step + random.between(0, 2) * grain);
    offsets.push_back(makeMixedSize(offset));
    extents.push_back(extent);
    steps.push_back(b.getIndexAttr(step));
  };
  if (random.percent(25))
    addAxis(1, b.getIndexAttr(1), 1);
  for (auto [axis, size] : llvm::enumerate(sizes))
    addAxis(size, makeMixedSize(size),
            isTidy && axis + 1 == sizes.size() ? 16 : 1);
  Value parent = makeGlobal(parentSizes, type);
  auto [shape, dynamic] =
      decomposeMixedValues(ArrayRef(extents).take_back(sizes.size()));
  MemRefType result = memref::SubViewOp::inferRankReducedResultType(
      shape, cast<MemRefType>(parent.getType()), offsets, extents, steps);
  return memref::SubViewOp::create(b, result, parent, offsets, extents, steps);
}

Value ProgramBuilder::makeGlobal(Shape sizes, Type type) {
  if (sizes.empty() || llvm::is_contained(sizes, 0) || random.percent(82))
    return addMemRefArgument(sizes, type);
  OpBuilder::InsertionGuard guard(b);
  // Only the host can take a view other than a subview.
  if (random.percent(35))
    return makeSubview(sizes, type);
  b.setInsertionPoint(prologueEnd);
  int64_t rank = std::ssize(sizes);
  auto addDense = [&](Shape shape) {
    work += computeProduct(shape) / 4;
    return addArgument(MemRefType::get(shape, type), {});
  };
  // Every axis by itself, except that `axis` and the next go together.
  auto pairAt = [](int64_t axis, int64_t groups) {
    SmallVector<ReassociationIndices> reassociation(groups);
    for (int64_t i = 0; i <= groups; ++i)
      reassociation[i - (i > axis)].push_back(i);
    return reassociation;
  };
  return random.weighted<Value>(
      {{4, [&] { return makeSubview(sizes, type); }},
       {2,
        [&]() -> Value {
          Coordinates order = random.sample(rank, rank);
          Value parent = makeGlobal(
              applyPermutation(sizes, invertPermutationVector(order)), type);
          return memref::TransposeOp::create(
              b, parent,
              AffineMapAttr::get(
                  AffineMap::getPermutationMap(order, b.getContext())));
        }},
       {1,
        [&]() -> Value {
          Coordinates unknown(rank, ShapedType::kDynamic);
          auto layout =
              b.getAttr<StridedLayoutAttr>(ShapedType::kDynamic, unknown);
          return memref::CastOp::create(b,
                                        MemRefType::get(unknown, type, layout),
                                        makeGlobal(sizes, type));
        }},
       {1,
        [&]() -> Value {
          int64_t axis = random.between(0, rank - 1);
          Coordinates split(sizes);
          int64_t factor = std::gcd(sizes[axis], 12);
          split[axis] /= factor;
          split.insert(split.begin() + axis, factor);
          return memref::CollapseShapeOp::create(b, addDense(split),
                                                 pairAt(axis, rank));
        }},
       {rank > 1 ? 1 : 0,
        [&]() -> Value {
          int64_t axis = random.between(0, rank - 2);
          Coordinates joined(sizes);
          joined[axis + 1] *= joined[axis];
          joined.erase(joined.begin() + axis);
          return memref::ExpandShapeOp::create(b, sizes, addDense(joined),
                                               pairAt(axis, rank - 1));
        }},
       {1, [&]() -> Value {
          int64_t offset = std::abs(pickOffset());
          Value flat = addDense({offset + computeProduct(sizes)});
          SmallVector<int64_t> strides = computeStrides(sizes);
          auto layout = b.getAttr<StridedLayoutAttr>(offset, strides);
          return memref::ReinterpretCastOp::create(
              b, MemRefType::get(sizes, type, layout), flat, offset, sizes,
              strides);
        }}});
}

Index ProgramBuilder::getOrdinal(const Index &index) {
  if (index.step == 1)
    return index;
  return {arith::DivSIOp::create(b, index.value, getConstant(index.step)),
          index.last / index.step};
}

Index ProgramBuilder::shift(const Index &index, int64_t offset) {
  if (offset == 0)
    return index;
  return {b.createOrFold<arith::AddIOp>(index.value, makeSize(offset)),
          std::max<int64_t>(index.last + offset, 0), index.step};
}

int64_t ProgramBuilder::pickOffset() {
  return random.between(-4, 4) * (random.percent(isTidy ? 80 : 30) ? 8 : 1);
}

Index ProgramBuilder::pickIndex(int64_t extent) {
  if (extent > 1 && random.percent(2)) {
    Bounded loaded = makeScalar(b.getI32Type());
    return {arith::IndexCastOp::create(b, b.getIndexType(), loaded.value),
            kMemoryBound};
  }
  Index index = {getConstant(0)};
  if (!scope.indices.empty() && random.percent(65)) {
    // The innermost loop's index is the likeliest.
    index =
        random.percent(40) ? scope.indices.back() : random.from(scope.indices);
    if (index.step > 2 * extent)
      index = getOrdinal(index);
    if (index.step == 1 && extent > 1 && random.percent(70))
      index = {arith::MulIOp::create(b, index.value, getConstant(extent)),
               index.last * extent, extent};
    if (random.percent(5))
      index.value =
          arith::SubIOp::create(b, getConstant(index.last), index.value);
  }
  if (random.percent(isTidy ? 6 : 20))
    index = shift(index, extent > 8 ? pickOffset() : random.between(-1, 1));
  return index;
}

int64_t ProgramBuilder::pickSize(int64_t reach) {
  if (random.percent(45))
    return random.percent(2) ? 0 : reach;
  int64_t grain = isTidy && reach >= 16 && random.percent(92) ? 16 : 1;
  int64_t size = random.between(std::max(reach * 2 / 3, reach - 40), reach + 3);
  return std::max(size / grain, int64_t{1}) * grain;
}

Coordinates ProgramBuilder::pickDims(int64_t tileRank, int64_t rank) {
  if (random.percent(isTidy ? 8 : 20))
    return random.sample(tileRank, rank);
  return llvm::to_vector<4>(llvm::seq(rank - tileRank, rank));
}

/// A view of just what lies inside, for indices that are not negative.
TileWindow ProgramBuilder::narrowToTile(const TileWindow &window) {
  SmallVector<OpFoldResult> offsets, sizes;
  for (auto [axis, index] : llvm::enumerate(window.indices)) {
    auto number = static_cast<int64_t>(axis);
    Value size = memref::DimOp::create(b, window.memref, getConstant(number));
    Value offset = arith::MaxSIOp::create(b, index, getConstant(0));
    offset = arith::MinSIOp::create(b, offset, size);
    Value rest = arith::SubIOp::create(b, size, offset);
    offsets.push_back(offset);
    sizes.push_back(
        arith::MinSIOp::create(b, rest, getConstant(window.getExtent(number)))
            .getResult());
  }
  SmallVector<OpFoldResult> steps(sizes.size(), b.getIndexAttr(1));
  Value view =
      memref::SubViewOp::create(b, window.memref, offsets, sizes, steps);
  return {view, {}, window.shape, window.dims};
}

TileWindow ProgramBuilder::makeInput(Shape shape, Type type, Hints hints) {
  for (const Owned &owned : std::vector(scope.owned))
    if (ArrayRef(owned.window.shape) == shape &&
        owned.window.getType().getElementType() == type && random.percent(60))
      return moveAlongFreeAxes(owned);

  int64_t tileRank = std::ssize(shape);
  int64_t rank = tileRank + random.percent(20);
  Value memref;
  for (Value input : inputs) {
    auto candidate = cast<MemRefType>(input.getType());
    if (candidate.getElementType() == type && candidate.getRank() >= tileRank &&
        random.percent(10)) {
      memref = input;
      rank = candidate.getRank();
    }
  }

  Coordinates dims = pickDims(tileRank, rank);
  SmallVector<Value> indices;
  Coordinates sizes;
  for (int64_t axis = 0; axis < rank; ++axis) {
    auto dim = llvm::find(dims, axis) - dims.begin();
    int64_t extent = dim < tileRank ? shape[dim] : 1;
    bool isHinted = dim < std::ssize(hints) && hints[dim].value;
    Index index = isHinted ? hints[dim] : pickIndex(extent);
    indices.push_back(index.value);
    sizes.push_back(pickSize(index.last + extent));
  }
  if (!memref) {
    memref = makeGlobal(sizes, type);
    if (isa<BlockArgument>(memref))
      inputs.push_back(memref);
  }
  TileWindow window(memref, indices, shape, dims);
  return rank && random.percent(4) ? narrowToTile(window) : window;
}

Owned ProgramBuilder::makeOwned(Shape shape, Type type, int64_t room) {
  // Each index of the grid tells iterations apart along an axis of its own:
  // one that the tile spans, or else a leading one.
  int64_t tileRank = std::ssize(shape);
  int64_t gridRank = std::ssize(gridIndices);
  int64_t spanned = std::min(gridRank, tileRank);
  if (random.percent(15))
    spanned = random.between(0, spanned);
  int64_t rank = tileRank + gridRank - spanned + (room > 0);

  struct Axis {
    Index index;
    int64_t extent;
    bool isFree;
  };
  SmallVector<Axis> axes;
  if (room)
    axes.push_back({{getConstant(0), room - 1}, 1, true});
  for (const Index &index : ArrayRef(gridIndices).drop_front(spanned))
    axes.push_back({getOrdinal(index), 1, false});
  bool isShifted = random.percent(isTidy ? 6 : 20);
  for (auto [dim, extent] : llvm::enumerate(shape)) {
    if (std::cmp_greater_equal(dim, spanned)) {
      axes.push_back({pickIndex(extent), extent, true});
      continue;
    }
    Index index = gridIndices[dim];
    if (index.step < extent || index.step > 2 * extent) {
      index = getOrdinal(index);
      index = {arith::MulIOp::create(b, index.value, getConstant(extent)),
               index.last * extent, extent};
    }
    axes.push_back({shift(index, isShifted ? pickOffset() : 0), extent, false});
  }

  Coordinates places =
      room ? llvm::to_vector<4>(llvm::seq(rank)) : pickDims(rank, rank);
  SmallVector<Value> indices(rank);
  Coordinates sizes(rank), freeAxes;
  for (auto [axis, place] : llvm::zip_equal(axes, places)) {
    int64_t reach = axis.index.last + axis.extent;
    indices[place] = axis.index.value;
    sizes[place] =
        axis.extent == 1 && random.percent(90) ? reach : pickSize(reach);
    if (axis.isFree)
      freeAxes.push_back(place);
  }
  TileWindow window(makeGlobal(sizes, type), indices, shape,
                    ArrayRef(places).take_back(tileRank));
  if (rank && !room && !isShifted && random.percent(4))
    return {narrowToTile(window), {}};
  return {window, freeAxes};
}

TileWindow ProgramBuilder::moveAlongFreeAxes(const Owned &owned) {
  TileWindow window = owned.window;
  window.memref = pickAlias(window.memref);
  for (int64_t axis : owned.freeAxes)
    if (random.percent(40))
      window.indices[axis] = pickIndex(window.getExtent(axis)).value;
  return window;
}

Value ProgramBuilder::allocate(Shape shape, Type type, int64_t stages) {
  // The rest is for padding, and for the compiler's own scratch.
  sharedBytes += computeProduct(shape) * getElementBytes(type) * scope.stages *
                 std::max<int64_t>(stages, 1);
  isTooLarge |= sharedBytes > target.sharedBytes * 2 / 5;
  return AllocOp::create(
      b, MemRefType::get(shape, type, MemRefLayoutAttrInterface(),
                         b.getAttr<SharedAttr>(LayoutAttr())));
}

Value ProgramBuilder::makeBuffer(Shape shape, Type type, Hints hints) {
  for (Value buffer : scope.buffers) {
    auto candidate = cast<MemRefType>(buffer.getType());
    if (candidate.getShape() == shape && candidate.getElementType() == type &&
        random.percent(25))
      return buffer;
  }
  auto makeFresh = [&](Shape sizes, Hints placed) {
    Value buffer = allocate(sizes, type);
    overwrite(TileWindow::getWhole(buffer), placed);
    scope.buffers.push_back(buffer);
    return buffer;
  };
  auto makePart = [&]() -> Value {
    Coordinates sizes(shape);
    bool dropsAxis = shape.size() < 3 && random.percent(35);
    if (dropsAxis)
      sizes.insert(sizes.begin(), 1);
    SmallVector<OpFoldResult> extents =
        getAsIndexOpFoldResult(b.getContext(), sizes);
    SmallVector<OpFoldResult> offsets(sizes.size(), b.getIndexAttr(0));
    SmallVector<OpFoldResult> steps(sizes.size(), b.getIndexAttr(1));
    // The parent has room for a second position along one axis.
    int64_t axis = dropsAxis ? 0 : random.between(0, std::ssize(sizes) - 1);
    int64_t distance =
        random.percent(70) ? sizes[axis] : random.between(1, sizes[axis]);
    sizes[axis] += distance;
    offsets[axis] = b.getIndexAttr(random.percent(70) ? distance : 0);
    if (!scope.indices.empty() && random.percent(40)) {
      Value ordinal = getOrdinal(random.from(scope.indices)).value;
      Value parity = arith::AndIOp::create(b, ordinal, getConstant(1));
      offsets[axis] =
          arith::MulIOp::create(b, parity, getConstant(distance)).getResult();
    }
    Value parent = makeFresh(sizes, {});
    MemRefType part = memref::SubViewOp::inferRankReducedResultType(
        shape, cast<MemRefType>(parent.getType()), offsets, extents, steps);
    scope.buffers.push_back(
        memref::SubViewOp::create(b, part, parent, offsets, extents, steps));
    return scope.buffers.back();
  };
  return random.weighted<Value>(
      {{25, [&] { return makeFresh(shape, hints); }},
       {shape.empty() ? 0 : 4, makePart},
       {1, [&] {
          Value first = makeFresh(shape, hints);
          Value second = makeFresh(shape, {});
          scope.buffers.push_back(
              arith::SelectOp::create(b, makeCondition(), first, second));
          return scope.buffers.back();
        }}});
}

TileWindow ProgramBuilder::pickWindow(Value buffer, Shape shape) {
  auto type = cast<MemRefType>(buffer.getType());
  SmallVector<Value> indices;
  for (int64_t size : type.getShape()) {
    int64_t start =
        random.percent(50) ? 0 : random.between(-size / 2, size / 2);
    indices.push_back(random.percent(80) ? getConstant(start)
                                         : makeSize(start));
  }
  return {buffer, indices, shape, pickDims(std::ssize(shape), type.getRank())};
}

Value ProgramBuilder::pickFill(Type type) {
  return random.percent(20) ? makeScalar(type).value : Value();
}

void ProgramBuilder::buildCopy(const TileWindow &source,
                               const TileWindow &target) {
  charge(source.shape,
         std::max<Type>(source.getType(), target.getType(), [](Type x, Type y) {
           return getElementBytes(x) < getElementBytes(y);
         }));
  Value fill = pickFill(source.getType().getElementType());
  auto copy = CopyOp::create(b, source, target, fill);
  if (random.percent(4))
    copy.setVia(CopyFamily::Registers);
}

void ProgramBuilder::overwrite(const TileWindow &window, Hints hints) {
  Shape shape = window.shape;
  Type type = window.getType().getElementType();
  std::vector<Value> sources;
  for (Value buffer : scope.buffers)
    if (cast<MemRefType>(buffer.getType()).getRank() >= std::ssize(shape))
      sources.push_back(buffer);
  random.weighted<void>(
      {{hints.empty() ? 10 : 40,
        [&] {
          Type from = random.percent(92) ? type : pickType();
          buildCopy(makeInput(shape, from, hints), window);
        }},
       {fuel > 0 ? 4 : 0,
        [&] {
          --fuel;
          StoreOp::create(b, limit(makeTensor(shape, type)).value, window);
        }},
       {isSharedMemRef(window.getType()) && !shape.empty() &&
                window.indices.empty()
            ? (hints.empty() ? 1 : 3)
            : 0,
        [&] { buildGatherCopy(window.memref, hints); }},
       // The source may be the target itself.
       {sources.empty() ? 0 : 1,
        [&] { buildCopy(pickWindow(random.from(sources), shape), window); }}});
}
