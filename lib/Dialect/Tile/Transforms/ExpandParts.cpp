//===- ExpandParts.cpp - Batches, and slices at run-time offsets ----------===//

#include "ExpandParts.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"

using namespace mlir;
using namespace tile;

/// Loads only the part of a tile at `index` of its first coordinate.
static Value loadPart(LoadOp load, int64_t index) {
  ImplicitLocOpBuilder builder(load.getLoc(), load);
  TileWindow window = load.getWindow();
  if (window.indices.empty())
    window.indices.assign(window.getType().getRank(),
                          arith::ConstantIndexOp::create(builder, 0));
  Value &start = window.indices[window.dims.front()];
  start = builder.createOrFold<arith::AddIOp>(
      start, arith::ConstantIndexOp::create(builder, index));
  window.dims.erase(window.dims.begin());
  window.shape.erase(window.shape.begin());
  auto part = LoadOp::create(builder, window, Attribute(), load.getFill());
  part->setDiscardableAttrs(load->getDiscardableAttrDictionary());
  return part;
}

/// The part of an operand at `index` of its first coordinate. A scalar stands
/// for all parts.
static Value getPart(ImplicitLocOpBuilder &builder, Value whole,
                     int64_t index) {
  auto type = dyn_cast<ShapedType>(whole.getType());
  if (!type)
    return whole;
  ArrayRef<int64_t> shape = type.getShape().drop_front();
  Coordinates offsets(type.getRank(), 0);
  Coordinates sizes(type.getShape());
  offsets.front() = index;
  sizes.front() = 1;
  if (isa<MemRefType>(type)) {
    auto mixed = [&](ArrayRef<int64_t> values) {
      return getAsIndexOpFoldResult(builder.getContext(), values);
    };
    Coordinates steps(type.getRank(), 1);
    auto kept = cast<MemRefType>(type);
    auto [strides, offset] = kept.getStridesAndOffset();
    if (ShapedType::isStatic(offset))
      offset += index * strides.front();
    auto layout = StridedLayoutAttr::get(builder.getContext(), offset,
                                         ArrayRef(strides).drop_front());
    return memref::SubViewOp::create(
        builder,
        MemRefType::get(shape, type.getElementType(), layout,
                        kept.getMemorySpace()),
        whole, mixed(offsets), mixed(sizes), mixed(steps));
  }

  auto part = RankedTensorType::get(shape, type.getElementType());
  if (SplatElementsAttr splat; matchPattern(whole, m_Constant(&splat)))
    return arith::ConstantOp::create(builder, splat.resizeSplat(part));
  if (auto load = whole.getDefiningOp<LoadOp>();
      load && load->hasOneUse() && !getLayoutAttr(type) &&
      !type.getElementType().isInteger(4) &&
      !isTmemRef(load.getSource().getType()))
    return loadPart(load, index);
  return ReshapeOp::create(
      builder, part,
      SliceOp::create(builder, part.clone(sizes), whole, offsets));
}

void tile::expandBatch(GemmOp gemm) {
  RankedTensorType type = gemm.getType();
  if (type.getRank() == 2)
    return;
  ImplicitLocOpBuilder builder(gemm.getLoc(), gemm);
  Coordinates thin(type.getShape());
  thin.front() = 1;
  SmallVector<GemmOp> products;
  SmallVector<Value> parts;
  for (int64_t index : llvm::seq(type.getDimSize(0))) {
    auto operands = llvm::map_to_vector(gemm->getOperands(), [&](Value whole) {
      return getPart(builder, whole, index);
    });
    auto product = cast<GemmOp>(builder.clone(*gemm));
    product->setOperands(operands);
    product.getResult().setType(product.getC().getType());
    products.push_back(product);
    parts.push_back(ReshapeOp::create(
        builder, RankedTensorType::get(thin, type.getElementType()), product));
  }
  gemm.replaceAllUsesWith(JoinOp::create(builder, type, parts, 0).getResult());
  gemm.erase();
  llvm::for_each(products, expandBatch);
}

/// The offsets, if they are constants that keep the part inside its source.
static std::optional<SmallVector<int64_t>>
getStaticOffsets(DynamicSliceOp slice) {
  auto offsets = getConstantIntValues(getAsOpFoldResult(slice.getOffsets()));
  if (!offsets)
    return std::nullopt;
  for (auto [offset, size, limit] :
       llvm::zip_equal(*offsets, slice.getType().getShape(),
                       slice.getSource().getType().getShape()))
    if (offset < 0 || offset > limit - size)
      return std::nullopt;
  return offsets;
}

/// A buffer holds no `index`, and is written in whole bytes.
static Value castForMemory(ImplicitLocOpBuilder &builder, Value tile,
                           Type element) {
  auto type = cast<RankedTensorType>(tile.getType());
  if (element.isIndex() != type.getElementType().isIndex())
    return arith::IndexCastOp::create(builder, type.clone(element), tile);
  return convertElements(builder, builder.getLoc(), tile, element);
}

void tile::expandDynamicSlice(DynamicSliceOp slice) {
  // A larger buffer would cost resident blocks, or not fit.
  constexpr int64_t mostKeptBytes = 32768;
  ImplicitLocOpBuilder builder(slice.getLoc(), slice);
  RankedTensorType type = slice.getType();
  Value source = slice.getSource();
  auto replaceBy = [&](Value part) {
    slice.replaceAllUsesWith(part);
    slice.erase();
  };
  if (auto offsets = getStaticOffsets(slice))
    return replaceBy(SliceOp::create(builder, type, source, *offsets));

  Type element = type.getElementType();
  Type stored = element.isIndex() || element.isInteger(4)
                    ? builder.getIntegerType(8 * getElementBytes(element))
                    : element;
  auto allocate = [&](ArrayRef<int64_t> shape) -> Value {
    return AllocOp::create(
        builder, MemRefType::get(shape, stored, MemRefLayoutAttrInterface(),
                                 SharedAttr::get(builder.getContext(), {})));
  };
  ArrayRef<int64_t> whole = slice.getSource().getType().getShape();
  Value buffer;
  SmallVector<Value> indices;
  if (llvm::product_of(whole) * getElementBytes(stored) <= mostKeptBytes) {
    // The source is stored once, even if a loop takes many parts of it.
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointAfterValue(source);
    buffer = allocate(whole);
    StoreOp::create(builder, castForMemory(builder, source, stored),
                    TileWindow::getWhole(buffer));
    indices = slice.getOffsets();
  } else {
    buffer = allocate(type.getShape());
    Value zeros = arith::ConstantOp::create(
        builder,
        builder.getZeroAttr(RankedTensorType::get(type.getShape(), stored)));
    StoreOp::create(builder, zeros, TileWindow::getWhole(buffer));
    Value zero = arith::ConstantIndexOp::create(builder, 0);
    auto shifts =
        llvm::map_to_vector(slice.getOffsets(), [&](Value offset) -> Value {
          return arith::SubIOp::create(builder, zero, offset);
        });
    StoreOp::create(builder, castForMemory(builder, source, stored),
                    TileWindow(buffer, shifts, whole));
  }
  Value part =
      LoadOp::create(builder, TileWindow(buffer, indices, type.getShape()),
                     type.getEncoding());
  replaceBy(castForMemory(builder, part, element));
}
