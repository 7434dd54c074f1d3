//===- Segments.cpp - The work of a grid whose loops are shared -----------===//
//
// With T shared tiles and R ranges, a tile is R units long and a range T. So
// range r covers [r * T, (r + 1) * T), and tile t covers [t * R, (t + 1) * R).
// Their common segment has the slot r + t, and a tile's slots are consecutive.
//
//===----------------------------------------------------------------------===//

#include "Grid/Segments.h"

#include "Grid/Counting.h"
#include "Grid/TileQueue.h"
#include "PassSupport.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/IR/SplitHints.h"
#include "tile/Runtime/Sharing.h"

using namespace mlir;
using namespace tile;

/// A whole tile, in fixed point.
constexpr int64_t kOne = 1 << 16;
/// Each number in an index is below this.
constexpr int64_t kRadix = 2 * kOne;
static_assert(Sharing::kMaxRanges * kOne <= INT32_MAX &&
              4 * Sharing::kMaxRanges < kRadix);

ShareLoopOp tile::getSharing(GridOp grid) {
  if (grid.getSteps().empty())
    return {};
  auto bound = dyn_cast<Value>(grid.getBounds().front());
  return bound ? bound.getDefiningOp<ShareLoopOp>() : nullptr;
}

bool tile::joinsSegments(GridOp grid) {
  ShareLoopOp sharing = getSharing(grid);
  return sharing && grid.getDynamicBounds().front() == sharing.getJoins();
}

bool tile::storesPartialState(Operation *op) {
  return llvm::any_of(getMemoryUses(op), [](const MemoryUse &use) {
    Operation *root = use.root.getDefiningOp();
    return use.isWrite && root && root->hasAttr(kPartialStatesAttr);
  });
}

static Counting countIndices(ImplicitLocOpBuilder &builder) {
  return {builder, builder.getLoc(), builder.getIndexType()};
}

/// The first of `digits` is the lowest.
static Value pack(ImplicitLocOpBuilder &builder, ArrayRef<Value> digits) {
  Counting count = countIndices(builder);
  Value index = count.get(0);
  for (Value digit : llvm::reverse(digits)) {
    Value higher = count.mul(index, count.get(kRadix));
    index = count.add(higher, count.get(digit));
  }
  return index;
}

Segment::Segment(ImplicitLocOpBuilder &builder, Value index) {
  Counting count = countIndices(builder);
  Value radix = count.get(kRadix);
  Value one = count.get(kOne);
  from = count.takeDigit(index, radix);
  to = count.takeDigit(index, radix);
  slot = count.takeDigit(index, radix);
  isFirst = count.equal(from, count.get(0));
  Value length = count.sub(to, from);
  isWhole = count.equal(length, one);
  Value shorter = count.sub(length, count.get(1));
  isPartial = count.less(shorter, count.get(kOne - 1));
}

Value Segment::getTrip(ImplicitLocOpBuilder &builder, Value trips,
                       bool isEnd) const {
  // Rounding to the nearest gives equal parts wherever the trips allow them.
  Counting count = countIndices(builder);
  Value exact = count.mul(trips, isEnd ? to : from);
  Value raised = count.add(exact, count.get(kOne / 2));
  Value trip = count.div(raised, count.get(kOne));
  return count.min(trip, trips);
}

TileParts::TileParts(ImplicitLocOpBuilder &builder, Value index) {
  Counting counting = countIndices(builder);
  Value radix = counting.get(kRadix);
  firstSlot = counting.takeDigit(index, radix);
  count = counting.takeDigit(index, radix);
}

Value tile::countPartsOfTile(ImplicitLocOpBuilder &builder,
                             ShareLoopOp sharing) {
  Counting count = countIndices(builder);
  Value one = count.get(1);
  Value parts =
      count.div(sharing.getRanges(), count.max(sharing.getShared(), one));
  // The limits are for the sake of facts.
  Value most = count.get(Sharing::kMaxRanges);
  return count.apply<arith::MaxSIOp>(count.min(parts, most), one);
}

SegmentNumbering::SegmentNumbering(ShareLoopOp sharing, LaunchOp launch,
                                   Value tiles) {
  ImplicitLocOpBuilder builder(sharing.getLoc(), sharing);
  Counting count = countIndices(builder);
  auto clusterSize = static_cast<int64_t>(launch.getClusterSize());
  Value size = count.get(clusterSize);
  Value one = count.get(1);
  Value resident = sharing.getResidentBlocks();
  sharing.getTilesMutable().assign(tiles);
  sharing.getResidentBlocksMutable().assign(count.div(resident, size));
  SharingCosts::List list;
  llvm::copy(sharing.getCosts(), list.begin());
  SharingCosts costs = SharingCosts::fromList(list);
  costs.memory *= clusterSize;
  costs.read *= clusterSize;
  sharing.setCosts(ArrayRef<int64_t>(costs.toList()));
  // Only a fixed order gives both segments of a range to one block.
  if (!launch.getPersistent() || getTileQueue(launch))
    sharing.setScope(std::min(sharing.getScope(),
                              static_cast<uint64_t>(SharingScope::LastWave)));

  // Workspace has a slot for each block's state.
  builder.setInsertionPointAfter(sharing);
  shared = sharing.getShared();
  ranges = sharing.getRanges();
  for (Value result : {shared, ranges})
    if (Value blocks = count.mul(result, size); blocks != result)
      result.replaceAllUsesExcept(blocks, blocks.getDefiningOp());

  whole = count.sub(tiles, shared);
  sharedDivisor = count.max(shared, one);
  rangesDivisor = count.max(ranges, one);
  Value zero = count.get(0);
  Value isSplitK =
      count.equal(count.apply<arith::RemUIOp>(ranges, sharedDivisor), zero);
  Value firsts = count.add(whole, ranges);
  clusters = items = count.add(firsts, count.select(isSplitK, zero, ranges));
  if (!launch.getPersistent())
    return;
  // A launch would even out the number of items in each block, but whole waves
  // take all blocks.
  Value multiprocessors =
      MultiprocessorsOp::create(builder, builder.getIndexType());
  Value planned = count.mul(multiprocessors,
                            count.get(launch.getBlocksPerSmAttr().getInt()));
  Value wave = count.max(count.div(count.max(planned, resident), size), one);
  Value isUnshared = count.equal(shared, zero);
  clusters = count.select(isUnshared, items, count.min(items, wave));
}

SegmentNumbering::Item
SegmentNumbering::getSegment(ImplicitLocOpBuilder &builder, Value number,
                             Value rank) const {
  Counting wide(builder, builder.getLoc(), number.getType());
  Counting count(builder, builder.getLoc(), builder.getI32Type());
  Value wholeTiles = wide.get(whole);
  Value isWhole = wide.less(number, wholeTiles);
  auto branch = scf::IfOp::create(
      builder, TypeRange{number.getType(), builder.getIndexType()}, isWhole,
      /*withElseRegion=*/true);
  builder.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(
      builder, ValueRange{number, countIndices(builder).get(kOne * kRadix)});

  builder.setInsertionPointToStart(branch.elseBlock());
  Value rangeLength = count.get(shared);
  Value tileLength = count.get(rangesDivisor);
  Value zero = count.get(0);
  Value one = count.get(1);
  Value item = count.get(wide.toIndex(wide.sub(number, wholeTiles)));
  Value isFirst = count.less(item, tileLength);
  Value range = count.select(isFirst, item, count.sub(item, tileLength));
  Value tile = count.mul(range, rangeLength);
  Value start = count.takeDigit(tile, tileLength);
  Value end = count.add(start, rangeLength);
  Value middle = count.min(end, tileLength);
  Value beyond = count.sub(end, middle);
  // An empty second segment stays in the tile of the first, which exists.
  Value step = count.select(isFirst, zero, count.min(beyond, one));
  tile = count.add(tile, step);
  auto getFraction = [&](Value first, Value second) {
    Value units = count.select(isFirst, first, second);
    return count.div(count.mul(units, count.get(kOne)), tileLength);
  };
  Value from = getFraction(start, zero);
  Value to = getFraction(middle, beyond);
  Value slots = count.add(rangeLength, tileLength);
  Value before = count.mul(count.get(wide.toIndex(rank)), slots);
  Value index =
      pack(builder, {from, to, count.add(before, count.add(range, tile))});
  Value among = wide.add(wholeTiles, wide.get(count.toIndex(tile)));
  scf::YieldOp::create(builder, ValueRange{among, index});
  builder.setInsertionPointAfter(branch);
  return {branch.getResult(0), branch.getResult(1), isWhole};
}

SegmentNumbering::Item SegmentNumbering::getJoin(ImplicitLocOpBuilder &builder,
                                                 Value number,
                                                 Value rank) const {
  Counting wide(builder, builder.getLoc(), number.getType());
  Counting count(builder, builder.getLoc(), builder.getI32Type());
  Value rangeLength = count.get(sharedDivisor);
  Value tileLength = count.get(ranges);
  Value one = count.get(1);
  Value tile = count.get(wide.toIndex(number));
  Value start = count.mul(tile, tileLength);
  Value first = count.div(start, rangeLength);
  Value last =
      count.div(count.sub(count.add(start, tileLength), one), rangeLength);
  Value slots = count.add(rangeLength, tileLength);
  Value before = count.mul(count.get(wide.toIndex(rank)), slots);
  Value slot = count.add(before, count.add(first, tile));
  Value index = pack(builder, {slot, count.add(count.sub(last, first), one)});
  return {wide.add(wide.get(whole), number), index};
}
