//===- CrossWarps.cpp - Reductions and scans that span warps --------------===//

#include "Layouts/CrossWarps.h"

#include "PassSupport.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Layout/Reshape.h"

using namespace mlir;
using namespace tile;

/// A tensor with the elements of `like`, in that layout and its shape.
static Type getTileType(Value like, const Layout &layout) {
  return RankedTensorType::get(layout.getShape(), getElementTypeOrSelf(like),
                               LayoutAttr::get(like.getContext(), layout));
}

/// A layout like `layout` in which each warp has the whole of `dim`. Each
/// thread has it, if it is short. Otherwise the lanes that no other coordinate
/// needs take `run` elements each.
static Layout gatherInWarps(const Layout &layout, int dim, int64_t run) {
  constexpr int64_t mostInOneThread = 8;
  int64_t size = layout.getShape()[dim];
  Layout others = layout.withoutDim(dim).withDim(dim, size);
  if (size <= mostInOneThread)
    return others.cover(Axis::Register, dim);
  others.extend(Axis::Register, dim, run);
  SmallVector<Digit> digits;
  for (Digit digit : others.getDigits()) {
    if (digit.axis == Axis::Lane && digit.isReplicated() && run < size) {
      int64_t lanes = std::min<int64_t>(
          digit.size, llvm::PowerOf2Ceil(llvm::divideCeilSigned(size, run)));
      digits.push_back({Axis::Lane, dim, run, lanes});
      run *= lanes;
      digit.size /= lanes;
    }
    if (digit.size > 1)
      digits.push_back(digit);
  }
  if (run < size)
    digits.push_back(
        {Axis::Register, dim, run, llvm::divideCeilSigned(size, run)});
  return llvm::cantFail(Layout::create(layout.getShape(), digits));
}

/// Reduces within each warp, and then has every warp combine the warps'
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
  Layout gathered = gatherInWarps(partial, dim, /*run=*/4);
  for (auto [sums, use] :
       llvm::zip_equal(first->getResults(), op->getOpOperands())) {
    sums.setType(getTileType(sums, partial));
    use.set(convertLayout(builder, op.getLoc(), sums, gathered));
  }
}

namespace {

/// Rewrites a `tile.scan` or a `tile.associative_scan`.
template <typename OpT>
class ScanSplitter {
public:
  explicit ScanSplitter(OpT scan)
      : scan(scan), builder(scan.getLoc(), scan),
        dim(static_cast<int>(scan.getDim())),
        layout(getLayout(scan->getResult(0))) {}

  void run();

private:
  using Tiles = SmallVector<Value>;
  static constexpr bool kHasRegion = std::is_same_v<OpT, AssociativeScanOp>;

  /// A scan like this one. It is `exclusive` if elements leave themselves out.
  OpT createScan(ValueRange tiles, int along, bool isExclusive);
  bool isExclusive();
  Tiles combine(ValueRange first, ValueRange second);
  /// The same registers, as tiles of another shape.
  Tiles relabel(ValueRange tiles, const Layout &to);
  Value compareCoordinate(const Layout &of, arith::CmpIPredicate predicate,
                          int64_t value);
  void replaceBy(ValueRange tiles);

  /// A reverse scan would meet the padding first. It becomes a scan of all
  /// registers, in which the padding counts for nothing.
  void hidePadding();
  /// Cuts the coordinate into the segments of `length` that lie within one
  /// warp. Each is scanned alone, and combined with a scan of the totals.
  void split(int64_t length);

  OpT scan;
  ImplicitLocOpBuilder builder;
  int dim;
  const Layout &layout;
};

} // namespace

/// Applies a combiner's region to whole tiles.
static SmallVector<Value> applyToTiles(ImplicitLocOpBuilder &builder,
                                       Block &body, ValueRange first,
                                       ValueRange second) {
  auto like = cast<RankedTensorType>(first.front().getType());
  IRMapping tiles;
  tiles.map(body.getArguments(), llvm::concat<Value>(first, second));
  auto getTile = [&](Value scalar) -> Value {
    Value mapped = tiles.lookupOrDefault(scalar);
    if (isa<TensorType>(mapped.getType()))
      return mapped;
    return tensor::SplatOp::create(builder, like.clone(mapped.getType()),
                                   mapped, ValueRange());
  };
  for (Operation &op : body.without_terminator()) {
    auto operands = llvm::map_to_vector(op.getOperands(), getTile);
    Operation *clone = builder.clone(op, tiles);
    clone->setOperands(operands);
    if (!operands.empty())
      for (Value result : clone->getResults())
        result.setType(like.clone(result.getType()));
  }
  return llvm::map_to_vector(body.getTerminator()->getOperands(), getTile);
}

/// Gives a scan's region a last value, which says whether the others count.
/// Those that do not must come first.
static void addValidity(Block &body) {
  Operation *yield = body.getTerminator();
  ImplicitLocOpBuilder builder(yield->getLoc(), yield);
  unsigned count = yield->getNumOperands();
  Value hasFirst =
      body.insertArgument(count, builder.getI1Type(), builder.getLoc());
  Value hasSecond = body.addArgument(builder.getI1Type(), builder.getLoc());
  for (auto [both, second] : llvm::zip(
           yield->getOpOperands(), body.getArguments().drop_front(count + 1)))
    both.set(arith::SelectOp::create(builder, hasFirst, both.get(), second));
  yield->insertOperands(count, hasSecond);
}

template <typename OpT>
OpT ScanSplitter<OpT>::createScan(ValueRange tiles, int along,
                                  bool isExclusive) {
  if constexpr (kHasRegion) {
    auto created = OpT::create(builder, tiles.getTypes(), tiles, along,
                               scan.getReverse(), isExclusive);
    IRMapping mapping;
    scan.getCombiner().cloneInto(&created.getCombiner(), mapping);
    return created;
  } else {
    return OpT::create(builder, tiles.front().getType(), scan.getCombiner(),
                       tiles.front(), along, isExclusive, scan.getReverse());
  }
}

template <typename OpT>
bool ScanSplitter<OpT>::isExclusive() {
  if constexpr (kHasRegion)
    return scan.getShifted();
  else
    return scan.getExclusive();
}

template <typename OpT>
SmallVector<Value> ScanSplitter<OpT>::combine(ValueRange first,
                                              ValueRange second) {
  if constexpr (kHasRegion)
    return applyToTiles(builder, *scan.getBody(), first, second);
  else
    return {arith::getReductionOp(
        getArithKind(scan.getCombiner(), scan.getType().getElementType()),
        builder, builder.getLoc(), first.front(), second.front())};
}

template <typename OpT>
SmallVector<Value> ScanSplitter<OpT>::relabel(ValueRange tiles,
                                              const Layout &to) {
  return llvm::map_to_vector(tiles, [&](Value tile) -> Value {
    return ReshapeOp::create(builder, getTileType(tile, to), tile,
                             /*padded=*/true);
  });
}

template <typename OpT>
Value ScanSplitter<OpT>::compareCoordinate(const Layout &of,
                                           arith::CmpIPredicate predicate,
                                           int64_t value) {
  auto type = RankedTensorType::get(of.getShape(), builder.getI32Type(),
                                    LayoutAttr::get(builder.getContext(), of));
  Value places = IotaOp::create(builder, type, dim);
  return arith::CmpIOp::create(
      builder, predicate, places,
      createScalarOrSplatConstant(builder, builder.getLoc(), type, value));
}

template <typename OpT>
void ScanSplitter<OpT>::replaceBy(ValueRange tiles) {
  scan->replaceAllUsesWith(
      relabel(tiles.take_front(scan->getNumResults()), layout));
  scan.erase();
}

template <typename OpT>
void ScanSplitter<OpT>::hidePadding() {
  Coordinates shape(layout.getShape());
  int64_t size = std::exchange(shape[dim], layout.getExtent(dim));
  Layout whole = layout.withShape(shape);
  Tiles tiles = relabel(scan->getOperands(), whole);
  Value isReal = compareCoordinate(whole, arith::CmpIPredicate::slt, size);
  if constexpr (kHasRegion) {
    tiles.push_back(isReal);
  } else {
    auto type = cast<ShapedType>(tiles.front().getType());
    Value identity = arith::ConstantOp::create(
        builder,
        SplatElementsAttr::get(
            type, getIdentityAttr(scan.getCombiner(), type.getElementType())));
    tiles = {arith::SelectOp::create(builder, isReal, tiles.front(), identity)};
  }
  OpT inner = createScan(tiles, dim, isExclusive());
  if constexpr (kHasRegion)
    addValidity(*inner.getBody());
  replaceBy(inner->getResults());
  ScanSplitter(inner).run();
}

template <typename OpT>
void ScanSplitter<OpT>::split(int64_t length) {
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
  Layout gathered = gatherInWarps(ofTotals, dim, /*run=*/1);

  Tiles segments = relabel(scan->getOperands(), cut);
  Tiles own = createScan(segments, dim + 1, isExclusive())->getResults();
  Coordinates last(shape.size(), 0);
  last[dim + 1] = scan.getReverse() ? 0 : length - 1;
  Tiles totals = isExclusive() ? combine(own, segments) : own;
  for (Value &total : totals)
    total = SliceOp::create(
        builder, getTileType(total, gathered.withDim(dim + 1, 1)), total, last);
  OpT outer = createScan(relabel(totals, gathered), dim, /*isExclusive=*/true);
  Tiles before = outer->getResults();
  for (auto [sum, segment] : llvm::zip_equal(before, segments))
    sum = BroadcastOp::create(
        builder, segment.getType(),
        convertLayout(builder, builder.getLoc(), sum, ofTotals), dim + 1);

  Tiles sums = combine(before, own);
  if constexpr (kHasRegion) {
    Value isFirst = compareCoordinate(cut, arith::CmpIPredicate::eq,
                                      scan.getReverse() ? shape[dim] - 1 : 0);
    for (auto [sum, alone] : llvm::zip_equal(sums, own))
      sum = arith::SelectOp::create(builder, isFirst, alone, sum);
  }
  replaceBy(sums);
  ScanSplitter(outer).run();
}

template <typename OpT>
void ScanSplitter<OpT>::run() {
  if (scan.getReverse() && layout.isPadded(dim))
    return hidePadding();
  // Otherwise the padding comes last, and so reaches no element.
  for (const Digit &digit : layout.getDigitsOfDim(dim))
    if (digit.axis == Axis::Warp && digit.stride < layout.getShape()[dim])
      return split(digit.stride);
}

void tile::splitAmongWarps(LaunchOp launch) {
  llvm::for_each(collect<ReduceOp>(launch), splitReduction<ReduceOp>);
  llvm::for_each(collect<CombineOp>(launch), splitReduction<CombineOp>);
  for (ScanOp scan : collect<ScanOp>(launch))
    ScanSplitter(scan).run();
  for (AssociativeScanOp scan : collect<AssociativeScanOp>(launch))
    ScanSplitter(scan).run();
}
