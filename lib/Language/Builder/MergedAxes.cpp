//===- MergedAxes.cpp - Gathers along several axes as along one -----------===//

#include "Builder/MergedAxes.h"

#include "Builder/Arithmetic.h"
#include "Builder/Shapes.h"
#include "Builder/Types.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace tile;
using namespace tile::language;

Value language::reinterpret(Emitter &e, Value memref,
                            ArrayRef<OpFoldResult> sizes,
                            ArrayRef<OpFoldResult> strides) {
  auto type = MemRefType::get(
      decomposeMixedValues(sizes).first,
      cast<MemRefType>(memref.getType()).getElementType(),
      e.getAttr<StridedLayoutAttr>(0, decomposeMixedValues(strides).first));
  return memref::ReinterpretCastOp::create(e, type, memref, e.getIndexAttr(0),
                                           sizes, strides);
}

/// The largest power of two that divides all strides. What a variant knows of
/// their alignment then holds of this, and so of every row.
static Value buildCommonStride(Emitter &e, ArrayRef<Value> strides) {
  constexpr int64_t largest = 1 << 20;
  Value bits = e.getIndex(largest);
  for (Value stride : strides) {
    if (getConstantIntValue(stride) == 1)
      return stride;
    bits = e.apply<arith::OrIOp>(bits, stride);
  }
  return e.apply<arith::AndIOp>(bits,
                                e.apply<arith::SubIOp>(e.getIndex(0), bits));
}

std::pair<Value, Tile> language::mergeAxes(Emitter &e, Value memref,
                                           ArrayRef<int64_t> axes,
                                           ArrayRef<Tile> indices) {
  using enum arith::CmpIPredicate;
  OpBuilder::InsertPoint inGrid = e.saveInsertionPoint();
  e.setInsertionPoint(e.grid);
  auto layout = memref::ExtractStridedMetadataOp::create(e, memref);
  SmallVector<OpFoldResult> sizes =
      memref::getMixedSizes(e, e.getLoc(), memref);
  SmallVector<OpFoldResult> strides = layout.getConstifiedMixedStrides();
  auto pick = [&](ArrayRef<OpFoldResult> all) {
    return llvm::map_to_vector(axes, [&](int64_t axis) {
      return getValueOrCreateConstantIndexOp(e, e.getLoc(), all[axis]);
    });
  };
  SmallVector<Value> limits = pick(sizes);
  SmallVector<Value> steps = pick(strides);
  Value unit = buildCommonStride(e, steps);
  Value one = e.getIndex(1);
  Value length = one;
  Value least = one;
  for (auto [limit, step] : llvm::zip_equal(limits, steps)) {
    if (!getConstantIntValue(step))
      cf::AssertOp::create(e, e.compare(sge, step, e.getIndex(0)),
                           "a gather along several axes needs strides that "
                           "are not negative");
    step = e.apply<arith::DivUIOp>(step, unit);
    Value last = e.apply<arith::SubIOp>(limit, one);
    length = e.apply<arith::AddIOp>(length, e.apply<arith::MulIOp>(last, step));
    least = e.apply<arith::MinSIOp>(least, limit);
  }
  sizes[axes.front()] = e.apply<arith::MulIOp>(length, least);
  strides[axes.front()] = getAsOpFoldResult(unit);
  for (int64_t axis : llvm::reverse(axes.drop_front())) {
    sizes.erase(sizes.begin() + axis);
    strides.erase(strides.begin() + axis);
  }
  Value merged = reinterpret(e, memref, sizes, strides);
  e.restoreInsertionPoint(inGrid);

  Object row = Integer{0};
  Object isInside = true;
  for (auto [given, limit, step] : llvm::zip_equal(indices, limits, steps)) {
    Tile index = convert(e, given, e.getIndexType());
    Tile fits = mapElements(
        e, {index, broadcastTo(e, makeTile(e, limit, {}), index->axes)},
        [&](ValueRange values) {
          return e.compare(ult, values[0], values[1]);
        });
    isInside = applyBinary(e, "&", fits, isInside);
    row = applyBinary(e, "+", applyBinary(e, "*", index, makeTile(e, step, {})),
                      row);
  }
  return {merged, applyWhere(e, isInside, row, Integer{-1})};
}
