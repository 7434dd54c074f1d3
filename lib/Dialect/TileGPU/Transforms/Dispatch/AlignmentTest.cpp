//===- AlignmentTest.cpp - Whether a launch finds rows aligned ------------===//

#include "Dispatch/AlignmentTest.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "tile/Dialect/Tile/IR/TileDialect.h"
#include "tile/Layout/Shared.h"

using namespace mlir;
using namespace tile;

RowAlignment tile::getRowAlignment(Value memref, int64_t inner, Facts &facts) {
  int64_t unit = kVectorBytes / getElementBytes(memref.getType());
  RowAlignment alignment = facts.getAlignment(memref) >= kVectorBytes
                               ? RowAlignment::Always
                               : RowAlignment::UpToAddress;
  MemRefFacts known = facts.getMemRef(memref);
  for (auto [axis, stride] : llvm::enumerate(known.strides)) {
    if (std::cmp_equal(axis, inner) ? stride.getValue() == 1
                                    : stride.isMultipleOf(unit))
      continue;
    if (stride.getValue())
      return RowAlignment::Never;
    alignment = RowAlignment::UpToStrides;
  }
  return alignment;
}

int64_t tile::getInnerAxis(MemRefType type) {
  SmallVector<int64_t> strides = type.getStridesAndOffset().first;
  for (int64_t axis : llvm::reverse(llvm::seq(type.getRank())))
    if (strides[axis] == 1)
      return axis;
  return type.getRank() - 1;
}

Value AlignmentTest::get(OpFoldResult value) {
  return getValueOrCreateConstantIndexOp(builder, builder.getLoc(), value);
}

Value AlignmentTest::roundDown(Value value, int64_t unit) {
  Value factor = get(builder.getIndexAttr(unit));
  return builder.createOrFold<arith::MulIOp>(
      builder.createOrFold<arith::DivSIOp>(value, factor), factor);
}

AlignmentTest::AlignmentTest(ImplicitLocOpBuilder &builder, Value memref,
                             int64_t inner)
    : source(memref::ExtractStridedMetadataOp::create(builder, memref)),
      builder(builder) {
  int64_t bytes = getElementBytes(memref.getType());
  Value address = builder.createOrFold<arith::AddIOp>(
      memref::ExtractAlignedPointerAsIndexOp::create(builder, memref),
      builder.createOrFold<arith::MulIOp>(source.getOffset(),
                                          get(builder.getIndexAttr(bytes))));
  excessBytes = builder.createOrFold<arith::AndIOp>(
      address, get(builder.getIndexAttr(kVectorBytes - 1)));
  auto isEqual = [&](Value a, Value b) {
    return builder.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, a, b);
  };
  isAligned = isEqual(excessBytes, get(builder.getIndexAttr(0)));
  for (auto [axis, given] :
       llvm::enumerate(source.getConstifiedMixedStrides())) {
    Value stride = get(given);
    strides.push_back(std::cmp_equal(axis, inner)
                          ? get(builder.getIndexAttr(1))
                          : roundDown(stride, kVectorBytes / bytes));
    isAligned = builder.createOrFold<arith::AndIOp>(
        isAligned, isEqual(stride, strides.back()));
  }
}

Value AlignmentTest::buildView() {
  auto type = cast<MemRefType>(source.getSource().getType());
  int64_t bytes = getElementBytes(type);
  SmallVector<OpFoldResult> sizes =
      memref::getMixedSizes(builder, builder.getLoc(), source.getSource());
  // Dense rows that are aligned also end on whole vectors.
  if (type.getLayout().isIdentity() && type.getRank() > 1)
    sizes.back() =
        getAsOpFoldResult(roundDown(get(sizes.back()), kVectorBytes / bytes));
  // A tensor map needs an aligned address even if it is never used.
  Value offset = builder.createOrFold<arith::SubIOp>(
      source.getOffset(), builder.createOrFold<arith::DivUIOp>(
                              excessBytes, get(builder.getIndexAttr(bytes))));
  auto view = memref::ReinterpretCastOp::create(builder, source.getBaseBuffer(),
                                                OpFoldResult(offset), sizes,
                                                getAsOpFoldResult(strides));
  view->setAttr(kGuardedAttr, builder.getUnitAttr());
  return memref::AssumeAlignmentOp::create(builder, view, kVectorBytes);
}
