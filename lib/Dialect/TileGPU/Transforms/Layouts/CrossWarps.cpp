//===- CrossWarps.cpp - Reductions and scans that span warps --------------===//

#include "Layouts/CrossWarps.h"

#include "PassSupport.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Layout/Reshape.h"

using namespace mlir;
using namespace tile;

/// A tensor with the elements of `like`, in that layout and its shape.
static Type getTileType(Value like, const Layout &layout) {
  return RankedTensorType::get(layout.getShape(), getElementTypeOrSelf(like),
                               LayoutAttr::get(like.getContext(), layout));
}

/// Reduces within each warp, and then has every thread combine the warps'
/// results.
template <typename ReductionOp>
static void splitReduction(ReductionOp op) {
  auto dim = static_cast<int>(op.getDim());
  const Layout &source = getLayout(op->getOperand(0));
  Layout partial = getPartialLayout(source, dim);
  if (op.getPartial() || partial.getExtent(dim) == 1)
    return;

  OpBuilder builder(op);
  auto first = cast<ReductionOp>(builder.clone(*op));
  first.setPartial(true);
  Layout gathered = source.withoutDim(dim)
                        .withDim(dim, partial.getShape()[dim])
                        .cover(Axis::Register, dim);
  for (auto [sums, use] :
       llvm::zip_equal(first->getResults(), op->getOpOperands())) {
    sums.setType(getTileType(sums, partial));
    use.set(convertLayout(builder, op.getLoc(), sums, gathered));
  }
}

/// A layout like `layout` in which each warp has the whole of `dim`, spread
/// over the lanes that no other coordinate needs.
static Layout gatherInWarps(const Layout &layout, int dim) {
  int64_t stride = 1;
  return layout.withoutDim(dim)
      .withDim(dim, layout.getShape()[dim])
      .mapDigits(layout.getShape(),
                 [&](Digit &digit) {
                   if (digit.axis != Axis::Lane || !digit.isReplicated())
                     return;
                   digit.dim = dim;
                   digit.stride = std::exchange(stride, stride * digit.size);
                 })
      .cover(Axis::Register, dim);
}

/// Cuts the coordinate into the segments that lie within one warp. Each is
/// scanned alone, and combined with a scan of the totals before it. Padding
/// comes last, and so reaches no element.
static void splitScan(ScanOp scan) {
  auto dim = static_cast<int>(scan.getDim());
  const Layout &layout = getLayout(scan);
  SmallVector<Digit> digits = layout.getDigitsOfDim(dim);
  const Digit *warps = llvm::find_if(
      digits, [](const Digit &digit) { return digit.axis == Axis::Warp; });
  if (warps == digits.end() || warps->stride >= layout.getShape()[dim])
    return;

  int64_t length = warps->stride;
  Coordinates shape(layout.getShape());
  shape[dim] = llvm::divideCeilSigned(shape[dim], length);
  shape.insert(shape.begin() + dim + 1, length);
  Layout cut = layout.mapDigits(shape, [&](Digit &digit) {
    if (digit.dim == dim && digit.stride >= length)
      digit.stride /= length;
    else if (digit.dim >= dim)
      ++digit.dim;
  });
  Layout ofTotals = cut.withoutDim(dim + 1);

  OpBuilder builder(scan);
  Location loc = scan.getLoc();
  Combiner combiner = scan.getCombiner();
  auto scanAlong = [&](Value tile, int along, bool isExclusive) -> Value {
    return ScanOp::create(builder, loc, tile.getType(), combiner, tile, along,
                          isExclusive);
  };
  Value segments = ReshapeOp::create(builder, loc, getTileType(scan, cut),
                                     scan.getSource(), /*padded=*/true);
  Value totals = ReduceOp::create(builder, loc, getTileType(scan, ofTotals),
                                  combiner, segments, dim + 1);
  totals = convertLayout(builder, loc, totals, gatherInWarps(ofTotals, dim));
  Value before = convertLayout(
      builder, loc, scanAlong(totals, dim, /*isExclusive=*/true), ofTotals);
  before =
      BroadcastOp::create(builder, loc, segments.getType(), before, dim + 1);
  Value sums = arith::getReductionOp(
      getArithKind(combiner, scan.getType().getElementType()), builder, loc,
      before, scanAlong(segments, dim + 1, scan.getExclusive()));
  scan->replaceAllUsesWith(
      ReshapeOp::create(builder, loc, scan.getType(), sums, /*padded=*/true));
  scan.erase();
}

void tile::splitAmongWarps(LaunchOp launch) {
  llvm::for_each(collect<ReduceOp>(launch), splitReduction<ReduceOp>);
  llvm::for_each(collect<CombineOp>(launch), splitReduction<CombineOp>);
  llvm::for_each(collect<ScanOp>(launch), splitScan);
}
