//===- PackNibbles.cpp - Rewrites i4 in terms of bytes --------------------===//
//
// In a grid, a memref of i4 becomes one of half as many bytes, and a value of
// i4 becomes its sign extension to i8. All types change first, and then each op
// is made to agree with them.
//
//===----------------------------------------------------------------------===//

#include "PassSupport.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"
#include "tile/Dialect/Tile/IR/CacheHint.h"
#include "tile/Dialect/Tile/IR/IndexedAccess.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_PACKNIBBLESPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

static constexpr int64_t kNibbleBits = 4;
static constexpr int64_t kNibbleMask = 15;

static bool hasNibbles(Value value) {
  return getElementTypeOrSelf(value).isInteger(kNibbleBits);
}

/// Nothing is remembered, because the ops change meanwhile.
template <typename Count>
static bool isEven(Count count) {
  return Facts().get(count).isMultipleOf(2);
}

/// The axis along which nibbles share bytes: the one whose stride the type
/// fixes at 1, or else the last.
static int64_t getPackedAxis(MemRefType type) {
  SmallVector<int64_t> strides = type.getStridesAndOffset().first;
  for (int64_t axis : llvm::reverse(llvm::seq(type.getRank())))
    if (strides[axis] == 1)
      return axis;
  return type.getRank() - 1;
}

static FailureOr<MemRefType> getBytesType(MemRefType type, Location loc) {
  int64_t packed = getPackedAxis(type);
  SmallVector<int64_t> shape(type.getShape());
  auto [strides, offset] = type.getStridesAndOffset();
  bool isWhole = packed >= 0 && (strides[packed] == 1 ||
                                 ShapedType::isDynamic(strides[packed]));
  auto halve = [&](int64_t &count) {
    if (ShapedType::isDynamic(count))
      return;
    isWhole &= count % 2 == 0;
    count /= 2;
  };
  halve(offset);
  for (int64_t axis : llvm::seq(type.getRank()))
    halve(axis == packed ? shape[axis] : strides[axis]);
  if (!isWhole)
    return emitError(loc) << "the rows of a memref of i4 must be whole bytes, "
                             "with a stride of 1, an even size and an even "
                             "start, unlike those of "
                          << type;
  if (getLayoutAttr(type))
    return emitError(loc, "the layout of a buffer of i4 cannot be pinned");
  strides[packed] = 1;
  MemRefLayoutAttrInterface layout;
  if (!type.getLayout().isIdentity())
    layout = StridedLayoutAttr::get(type.getContext(), offset, strides);
  return MemRefType::get(shape, IntegerType::get(type.getContext(), 8), layout,
                         type.getMemorySpace());
}

/// The coordinate of a window that runs along `axis`, if one does.
static std::optional<int> findCoordinate(const TileWindow &window,
                                         int64_t axis) {
  const int64_t *found = llvm::find(window.dims, axis);
  if (found == window.dims.end())
    return std::nullopt;
  return static_cast<int>(found - window.dims.begin());
}

namespace {

class Packer {
public:
  explicit Packer(GridOp grid) : grid(grid), builder(grid.getLoc(), grid) {}

  LogicalResult run();

private:
  /// Where an access meets the packed axis of its memref.
  struct Crossing {
    int64_t axis;
    /// Null for zero.
    Value index;
    /// The tile's coordinate along the axis, if it has one.
    std::optional<int> dim;
  };

  LogicalResult simplifyCopy(CopyOp copy);
  void loadOperands(GemmOp gemm);
  LogicalResult changeTypes();
  LogicalResult rewrite(Operation *op);
  void rewriteCopy(CopyOp copy);
  void rewriteDim(memref::DimOp dim);
  LogicalResult rewriteSubview(memref::SubViewOp view);
  template <typename ReadOp>
  LogicalResult rewriteRead(ReadOp read);
  template <typename WriteOp>
  LogicalResult rewriteWrite(WriteOp write);
  void rewriteWidening(Operation *cast, bool isUnsigned);
  void rewriteNarrowing(Operation *cast);

  FailureOr<Crossing> findCrossing(Operation *op);
  /// Applies a binary op to a scalar or a tile, and a constant.
  template <typename OpT>
  Value apply(Value value, int64_t constant) {
    Value other = createScalarOrSplatConstant(builder, builder.getLoc(),
                                              value.getType(), constant);
    return builder.createOrFold<OpT>(value, other);
  }
  Value halve(Value index) {
    return builder.createOrFold<arith::ShRSIOp>(
        index, arith::ConstantIndexOp::create(builder, 1));
  }
  Value isOdd(Value index);
  Value extendSign(Value low);
  Value repeatInByte(Value nibble);
  Value slice(Value tile, int dim, int64_t start, int64_t length);
  Value pack(Value tile, int dim);
  void replace(Operation *op, Value value);

  GridOp grid;
  ImplicitLocOpBuilder builder;
  /// The values that were i4.
  DenseSet<Value> nibbles;
  /// The packed axis of each memref that was.
  DenseMap<Value, int64_t> axes;
};

} // namespace

Value Packer::isOdd(Value index) {
  return arith::IndexCastOp::create(builder, builder.getI1Type(), index);
}

Value Packer::extendSign(Value low) {
  return apply<arith::ShRSIOp>(apply<arith::ShLIOp>(low, kNibbleBits),
                               kNibbleBits);
}

Value Packer::repeatInByte(Value nibble) {
  return apply<arith::MulIOp>(apply<arith::AndIOp>(nibble, kNibbleMask), 0x11);
}

Value Packer::slice(Value tile, int dim, int64_t start, int64_t length) {
  auto type = cast<RankedTensorType>(tile.getType());
  if (length == type.getDimSize(dim))
    return tile;
  Coordinates shape(type.getShape());
  Coordinates offsets(shape.size(), 0);
  shape[dim] = length;
  offsets[dim] = start;
  return SliceOp::create(builder,
                         RankedTensorType::get(shape, type.getElementType()),
                         tile, offsets);
}

Value Packer::pack(Value tile, int dim) {
  if (auto unpack = tile.getDefiningOp<UnpackOp>();
      unpack && std::cmp_equal(unpack.getDim(), dim))
    return unpack.getSource();
  auto reshape = [&](Value source, ArrayRef<int64_t> shape) -> Value {
    return ReshapeOp::create(
        builder, RankedTensorType::get(shape, builder.getI8Type()), source);
  };
  Coordinates shape(cast<ShapedType>(tile.getType()).getShape());
  shape[dim] /= 2;
  Coordinates inPairs = shape;
  inPairs.insert(inPairs.begin() + dim + 1, 2);
  Value pairs = reshape(tile, inPairs);
  Value low = apply<arith::AndIOp>(slice(pairs, dim + 1, 0, 1), kNibbleMask);
  Value high = apply<arith::ShLIOp>(slice(pairs, dim + 1, 1, 1), kNibbleBits);
  return reshape(arith::OrIOp::create(builder, low, high), shape);
}

void Packer::replace(Operation *op, Value value) {
  if (nibbles.erase(op->getResult(0)))
    nibbles.insert(value);
  op->getResult(0).replaceAllUsesWith(value);
  op->erase();
}

/// Leaves only the copies of i4 that move whole bytes, and states their shape.
LogicalResult Packer::simplifyCopy(CopyOp copy) {
  TileWindow source = copy.getSourceWindow();
  TileWindow target = copy.getTargetWindow();
  auto findPairs = [&](const TileWindow &window) -> std::optional<int> {
    int64_t axis = getPackedAxis(window.getType());
    std::optional<int> dim = findCoordinate(window, axis);
    if (dim && hasNibbles(window.memref) && window.shape[*dim] % 2 == 0 &&
        isEven(window.getIndex(axis)))
      return dim;
    return std::nullopt;
  };
  if (findPairs(source) && findPairs(source) == findPairs(target)) {
    copy.setShape(ArrayRef(source.shape));
    return success();
  }
  if (copy.getVia().value_or(CopyFamily::Registers) != CopyFamily::Registers)
    return copy.emitError(
        "only registers can copy i4 other than byte for byte");

  auto load = LoadOp::create(builder, source, Attribute(), copy.getFill());
  inheritCacheHint(load, copy);
  Value tile = convertElements(builder, copy.getLoc(), load,
                               target.getType().getElementType());
  inheritCacheHint(StoreOp::create(builder, tile, target), copy);
  copy.erase();
  return success();
}

/// No instruction multiplies nibbles where they lie.
void Packer::loadOperands(GemmOp gemm) {
  for (OpOperand &use : gemm->getOpOperands())
    if (hasNibbles(use.get()) && isa<MemRefType>(use.get().getType()))
      use.set(LoadOp::create(builder, TileWindow::getWhole(use.get())));
}

LogicalResult Packer::changeTypes() {
  llvm::SetVector<Value> values;
  getUsedValuesDefinedAbove(grid.getRegion(), values);
  size_t captured = values.size();
  grid.walk([&](Operation *op) {
    values.insert_range(op->getResults());
    for (Region &region : op->getRegions())
      values.insert_range(region.getArguments());
  });

  Type i8 = builder.getI8Type();
  builder.setInsertionPoint(grid);
  for (auto [number, original] : llvm::enumerate(values)) {
    if (!hasNibbles(original))
      continue;
    Value value = original;
    builder.setLoc(value.getLoc());
    auto memref = dyn_cast<MemRefType>(value.getType());
    auto tensor = dyn_cast<RankedTensorType>(value.getType());
    Type type = tensor ? tensor.clone(i8) : i8;
    if (memref)
      type = getBytesType(memref, value.getLoc()).value_or(MemRefType());
    if (!type)
      return failure();
    if (number >= captured) {
      value.setType(type);
    } else {
      value = memref
                  ? BytesOp::create(builder, type, value, getPackedAxis(memref))
                  : builder.createOrFold<arith::ExtSIOp>(type, value);
      replaceAllUsesInRegionWith(original, value, grid.getRegion());
    }
    if (memref)
      axes[value] = getPackedAxis(memref);
    else
      nibbles.insert(value);
  }
  return success();
}

void Packer::rewriteCopy(CopyOp copy) {
  Coordinates shape(copy.getTileShape());
  shape[*findCoordinate(copy.getSourceWindow(), axes[copy.getSource()])] /= 2;
  copy.setShape(ArrayRef(shape));
  for (const auto &[memref, indices] :
       {std::pair(copy.getSource(), copy.getSourceIndicesMutable()),
        std::pair(copy.getTarget(), copy.getTargetIndicesMutable())})
    if (!indices.empty())
      indices[axes[memref]].set(halve(indices[axes[memref]].get()));
  if (copy.getFill())
    copy.getFillMutable().assign(repeatInByte(copy.getFill()));
}

void Packer::rewriteDim(memref::DimOp dim) {
  if (dim.getConstantIndex() != axes.lookup_or(dim.getSource(), -1))
    return;
  builder.setInsertionPoint(dim);
  Value bytes = builder.clone(*dim)->getResult(0);
  replace(dim, arith::MulIOp::create(
                   builder, bytes, arith::ConstantIndexOp::create(builder, 2)));
}

LogicalResult Packer::rewriteSubview(memref::SubViewOp view) {
  int64_t axis = axes[view.getSource()];
  SmallVector<OpFoldResult> offsets = view.getMixedOffsets();
  SmallVector<OpFoldResult> sizes = view.getMixedSizes();
  if (!isEven(offsets[axis]) || !isEven(sizes[axis]) ||
      !isOneInteger(view.getMixedStrides()[axis]))
    return view.emitError()
           << "a view of i4 must take whole bytes: along axis " << axis
           << " it needs a step of 1, and an offset and a size that are sure "
              "to be even";
  for (OpFoldResult *count : {&offsets[axis], &sizes[axis]}) {
    if (auto value = dyn_cast<Value>(*count))
      *count = halve(value);
    else
      *count = builder.getIndexAttr(*getConstantIntValue(*count) / 2);
  }
  Value bytes =
      memref::SubViewOp::create(builder, view.getType(), view.getSource(),
                                offsets, sizes, view.getMixedStrides());
  int64_t packed = axes[view];
  axes.erase(view);
  axes[bytes] = packed;
  replace(view, bytes);
  return success();
}

FailureOr<Packer::Crossing> Packer::findCrossing(Operation *op) {
  std::optional<IndexedAccess> indexed = IndexedAccess::match(op);
  TileWindow window = indexed           ? indexed->window
                      : isa<LoadOp>(op) ? cast<LoadOp>(op).getWindow()
                                        : cast<StoreOp>(op).getWindow();
  int64_t axis = axes[window.memref];
  std::optional<int> dim = findCoordinate(window, axis);
  if (indexed && dim == 0)
    return op->emitError() << "rows of i4 cannot be counted along axis " << axis
                           << ", on which they share bytes";
  if (indexed && dim)
    *dim += indexed->getRowRank() - 1;
  return Crossing{axis, window.getIndex(axis), dim};
}

template <typename ReadOp>
LogicalResult Packer::rewriteRead(ReadOp read) {
  FailureOr<Crossing> crossing = findCrossing(read);
  if (failed(crossing))
    return failure();
  auto [axis, index, dim] = *crossing;
  RankedTensorType type = read.getType();
  bool isAligned = isEven(index);
  Coordinates shape(type.getShape());
  if (dim)
    shape[*dim] = (shape[*dim] + (isAligned ? 1 : 2)) / 2;
  if (index)
    read.getIndicesMutable()[axis].set(halve(index));
  if (read.getFill())
    read.getFillMutable().assign(repeatInByte(read.getFill()));
  Value bytes = builder.clone(*read)->getResult(0);
  bytes.setType(RankedTensorType::get(shape, builder.getI8Type()));

  // What the tile is if it starts on a low nibble, and on a high one.
  std::array<Value, 2> choices;
  if (dim) {
    int64_t length = type.getDimSize(*dim);
    shape[*dim] *= 2;
    Value all = UnpackOp::create(
        builder, RankedTensorType::get(shape, builder.getI8Type()), bytes,
        *dim);
    choices = {slice(all, *dim, 0, length),
               isAligned ? Value() : slice(all, *dim, 1, length)};
  } else {
    choices = {extendSign(bytes), apply<arith::ShRSIOp>(bytes, kNibbleBits)};
  }
  Value tile = isAligned ? choices[0]
                         : arith::SelectOp::create(builder, isOdd(index),
                                                   choices[1], choices[0]);
  if (type.getEncoding())
    tile = ConvertLayoutOp::create(builder, type, tile);
  replace(read, tile);
  return success();
}

template <typename WriteOp>
LogicalResult Packer::rewriteWrite(WriteOp write) {
  FailureOr<Crossing> crossing = findCrossing(write);
  if (failed(crossing))
    return failure();
  auto [axis, index, dim] = *crossing;
  if (!dim || write.getValue().getType().getDimSize(*dim) % 2 != 0 ||
      !isEven(index))
    return write.emitError()
           << "i4 is written in whole bytes: along axis " << axis
           << " the tile needs an even size, and an index that is sure to be "
              "even";
  if (index)
    write.getIndicesMutable()[axis].set(halve(index));
  write.getValueMutable().assign(pack(write.getValue(), *dim));
  return success();
}

/// Unpacking converts as it goes, far more cheaply than a cast after it.
void Packer::rewriteWidening(Operation *cast, bool isUnsigned) {
  Value source = cast->getOperand(0);
  Type type = cast->getResult(0).getType();
  bool isNibble = nibbles.contains(source);
  if (auto unpack = source.getDefiningOp<UnpackOp>();
      unpack && (isNibble || !isUnsigned || unpack.getIsUnsigned()) &&
      !getElementTypeOrSelf(type).isIndex() && !getLayoutAttr(source.getType()))
    return replace(cast, UnpackOp::create(
                             builder, type, unpack.getSource(), unpack.getDim(),
                             isNibble ? isUnsigned : unpack.getIsUnsigned()));
  if (!isNibble)
    return;
  if (isUnsigned)
    source = apply<arith::AndIOp>(source, kNibbleMask);
  if (!getElementTypeOrSelf(type).isInteger(8))
    return cast->setOperand(0, source);
  // The result is a byte, even where it has the nibble's bits.
  replace(cast, arith::BitcastOp::create(builder, type, source));
}

void Packer::rewriteNarrowing(Operation *cast) {
  Value byte = cast->getOperand(0);
  if (!getElementTypeOrSelf(byte).isInteger(8))
    byte = builder.clone(*cast)->getResult(0);
  else if (byte.getType() != cast->getResult(0).getType())
    byte = ConvertLayoutOp::create(builder, cast->getResult(0).getType(), byte);
  if (isa<arith::FPToSIOp>(cast))
    byte = apply<arith::MinSIOp>(apply<arith::MaxSIOp>(byte, -8), 7);
  else if (isa<arith::FPToUIOp>(cast))
    byte = apply<arith::MinUIOp>(byte, kNibbleMask);
  replace(cast, extendSign(byte));
}

/// True if `op` gives the same on sign extensions as on nibbles.
static bool commutesWithExtension(Operation *op) {
  return isa_and_present<scf::SCFDialect>(op->getDialect()) ||
         isa<arith::SelectOp, arith::CmpIOp, arith::AndIOp, arith::OrIOp,
             arith::XOrIOp, tensor::SplatOp, tensor::ExtractOp, BroadcastOp,
             TransposeOp, SliceOp, ReshapeOp, JoinOp, ConvertLayoutOp, PrintOp,
             AllocOp, memref::DimOp>(op);
}

LogicalResult Packer::rewrite(Operation *op) {
  auto wasNibbles = [&](Value value) {
    return nibbles.contains(value) || axes.contains(value);
  };
  bool takes = llvm::any_of(op->getOperands(), wasNibbles);
  bool gives = llvm::any_of(op->getResults(), wasNibbles);
  bool isUnsigned =
      isa<arith::ExtUIOp, arith::UIToFPOp, arith::IndexCastUIOp>(op);
  if (!gives &&
      (isUnsigned ||
       isa<arith::ExtSIOp, arith::SIToFPOp, arith::IndexCastOp>(op))) {
    rewriteWidening(op, isUnsigned);
    return success();
  }
  if ((!takes && !gives) || commutesWithExtension(op) ||
      (!gives && isa<GemmOp, arith::TruncIOp>(op)))
    return success();

  return llvm::TypeSwitch<Operation *, LogicalResult>(op)
      .Case<LoadOp, GatherOp>([&](auto read) { return rewriteRead(read); })
      .Case<StoreOp, ScatterOp>([&](auto write) { return rewriteWrite(write); })
      .Case([&](CopyOp copy) {
        rewriteCopy(copy);
        return success();
      })
      .Case([&](memref::SubViewOp view) { return rewriteSubview(view); })
      .Case([&](memref::CastOp cast) -> LogicalResult {
        if (axes.lookup(cast.getSource()) == axes.lookup(cast))
          return success();
        return cast.emitError("a cast cannot hide which axis of a memref of i4 "
                              "has stride 1");
      })
      .Case([&](arith::ConstantOp constant) {
        auto extend = [](const APInt &bits) { return bits.sext(8); };
        Type i8 = builder.getI8Type();
        if (auto tile = dyn_cast<DenseIntElementsAttr>(constant.getValue()))
          constant.setValueAttr(tile.mapValues(i8, extend));
        else
          constant.setValueAttr(IntegerAttr::get(
              i8, extend(cast<IntegerAttr>(constant.getValue()).getValue())));
        return success();
      })
      .Case<arith::TruncIOp, arith::FPToSIOp, arith::FPToUIOp, arith::ExtSIOp,
            arith::ExtUIOp, arith::IndexCastOp, arith::IndexCastUIOp>(
          [&](Operation *) {
            rewriteNarrowing(op);
            return success();
          })
      .Default([](Operation *other) {
        return other->emitOpError(
            "does not compute in i4: convert to a wider type first");
      });
}

LogicalResult Packer::run() {
  auto visit = [&](auto rewriteOne) {
    SmallVector<Operation *> ops;
    grid.getBody()->walk<WalkOrder::PreOrder>(
        [&](Operation *op) { ops.push_back(op); });
    return llvm::all_of(ops, [&](Operation *op) {
      builder.setInsertionPoint(op);
      builder.setLoc(op->getLoc());
      return succeeded(rewriteOne(op));
    });
  };
  bool isNeeded = false;
  bool isPrepared = visit([&](Operation *op) -> LogicalResult {
    if (llvm::none_of(llvm::concat<Value>(op->getOperands(), op->getResults()),
                      hasNibbles))
      return success();
    isNeeded = true;
    if (auto gemm = dyn_cast<GemmOp>(op))
      loadOperands(gemm);
    auto copy = dyn_cast<CopyOp>(op);
    return copy ? simplifyCopy(copy) : success();
  });
  if (!isPrepared || !isNeeded)
    return success(isPrepared);
  if (failed(changeTypes()))
    return failure();
  // Sizes keep their meaning before anything more is derived from them.
  llvm::for_each(collect<memref::DimOp>(grid),
                 [&](memref::DimOp dim) { rewriteDim(dim); });
  return success(visit([&](Operation *op) { return rewrite(op); }));
}

namespace {
struct PackNibblesPass : tile::impl::PackNibblesPassBase<PackNibblesPass> {
  LogicalResult run(ModuleOp module) override {
    for (GridOp grid : collect<GridOp>(module))
      if (failed(Packer(grid).run()))
        return failure();
    eraseDeadOps(module);
    return success();
  }
};
} // namespace
