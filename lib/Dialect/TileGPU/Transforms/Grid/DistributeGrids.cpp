//===- DistributeGrids.cpp - Shares iterations among blocks ---------------===//

#include "Grid/Counting.h"
#include "Grid/MultiplyReciprocals.h"
#include "Grid/Segments.h"
#include "Grid/TileQueue.h"
#include "Grid/Variation.h"
#include "PassSupport.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/PatternMatch.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/IR/SplitHints.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"
#include "tile/Runtime/Sharing.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_DISTRIBUTEGRIDSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

static constexpr int64_t kMaxBlocks = std::numeric_limits<int32_t>::max();
/// The height of a band of tiles, in elements. One wave of blocks then covers a
/// squarish part of the output, and reads the fewest operand rows.
static constexpr int64_t kBandHeight = 2048;

/// The row and column of tile number `tile`, in an order that goes down each
/// column of a band of rows, and along neighbouring bands in opposite ways.
static std::pair<Value, Value> walkInBands(Counting &count, Value tile,
                                           Value rows, Value columns,
                                           int64_t bandRows) {
  using namespace arith;
  Value fullHeight = count.apply<MinUIOp>(count.get(bandRows), rows);
  Value inBand =
      count.takeDigit(tile, count.apply<MulIOp>(fullHeight, columns));
  Value top = count.apply<MulIOp>(tile, fullHeight);
  // Only the last band can be shorter, and division by a constant is cheap.
  std::optional<int64_t> knownRows = getConstantIntValue(rows);
  Value height =
      knownRows && (*knownRows <= bandRows || *knownRows % bandRows == 0)
          ? fullHeight
          : count.apply<MinUIOp>(count.apply<SubIOp>(rows, top), fullHeight);
  Value row = count.apply<AddIOp>(top, count.takeDigit(inBand, height));
  return {row, count.reverseIfOdd(tile, inBand, columns)};
}

/// The same for rows whose tiles get shorter along them. Each band takes about
/// `bandTiles` tiles, and the last one also the rows that are left over. It
/// ends with its shortest tiles, which fill the last wave.
static std::pair<Value, Value> walkByLength(Counting &count, Value tile,
                                            Value rows, Value columns,
                                            int64_t bandTiles) {
  using namespace arith;
  Value one = count.get(1);
  auto divide = [&](Value a, Value b) {
    return count.apply<MaxUIOp>(count.apply<DivUIOp>(a, b), one);
  };
  Value fullHeight = count.apply<CeilDivUIOp>(count.get(bandTiles), columns);
  Value lastBand = count.apply<SubIOp>(divide(rows, fullHeight), one);
  Value band = count.apply<MinUIOp>(
      count.apply<DivUIOp>(tile, count.apply<MulIOp>(fullHeight, columns)),
      lastBand);
  Value top = count.apply<MulIOp>(band, fullHeight);
  Value inBand = count.apply<SubIOp>(tile, count.apply<MulIOp>(top, columns));
  Value height = count.apply<SelectOp>(
      count.apply<CmpIOp>(CmpIPredicate::eq, band, lastBand),
      count.apply<SubIOp>(rows, top), fullHeight);
  Value row = count.apply<AddIOp>(top, count.takeDigit(inBand, height));
  return {row, count.reverseIfOdd(count.apply<SubIOp>(lastBand, band), inBand,
                                  columns)};
}

static SmallVector<Value> getUnevenCoordinates(Counting &count, Value tile,
                                               ArrayRef<Value> counts,
                                               int64_t bandTiles) {
  Value rows = count.get(1);
  for (Value size : counts.drop_back())
    rows = count.apply<arith::MulIOp>(rows, count.get(size));
  auto [row, column] =
      walkByLength(count, tile, rows, count.get(counts.back()), bandTiles);
  SmallVector<Value> coordinates(counts.size(), column);
  for (size_t dim : llvm::reverse(llvm::seq(counts.size() - 1)))
    coordinates[dim] = count.takeDigit(row, count.get(counts[dim]));
  return coordinates;
}

/// Starts a loop over the tiles of `block`, one of `blocks`, and returns the
/// tile. Every other wave goes over the blocks backwards, so that the block
/// with the longest tile of one gets the shortest of the next.
static Value loopBackAndForth(OpBuilder &builder, Location loc, Counting &count,
                              Value block, Value blocks, Value tiles) {
  using namespace arith;
  Value waves = tiles;
  Value leftOver = count.takeDigit(waves, blocks);
  Value getsOneMore = count.apply<CmpIOp>(
      CmpIPredicate::ult, count.reverseIfOdd(waves, block, blocks), leftOver);
  Value end = count.apply<AddIOp>(
      waves, count.apply<ExtUIOp>(waves.getType(), getsOneMore));
  Value zero = count.get(0);
  auto loop = scf::ForOp::create(builder, loc, zero, end, count.get(1));
  builder.setInsertionPointToStart(loop.getBody());
  Value wave = loop.getInductionVar();
  Value place = count.reverseIfOdd(wave, block, blocks);
  return count.apply<AddIOp>(count.apply<MulIOp>(wave, blocks), place);
}

/// Which tile along each of the grid's indices is tile number `tile`.
static SmallVector<Value> getTileCoordinates(Counting &count, Value tile,
                                             ArrayRef<Value> counts,
                                             int64_t bandRows) {
  SmallVector<Value> coordinates(counts.size());
  // Leading indices with a single tile take no division.
  size_t first = 0;
  while (first < counts.size() && isOneInteger(counts[first]))
    coordinates[first++] = count.get(0);
  size_t left = counts.size();
  if (left >= first + 2 && bandRows > 1) {
    left -= 2;
    Value rows = count.get(counts[left]);
    Value columns = count.get(counts[left + 1]);
    Value inPlane =
        left == first
            ? tile
            : count.takeDigit(tile, count.apply<arith::MulIOp>(rows, columns));
    std::tie(coordinates[left], coordinates[left + 1]) =
        walkInBands(count, inPlane, rows, columns, bandRows);
  }
  while (left-- > first)
    coordinates[left] =
        left == first ? tile : count.takeDigit(tile, count.get(counts[left]));
  return coordinates;
}

/// Makes the grid's writes depend on `condition`, but for partial states, which
/// have their own condition and their own place.
static void predicateWrites(GridOp grid, Value condition) {
  for (Operation *op : collect<Operation *>(grid)) {
    if (!isa<TmaStoreOp, PrintOp>(op) &&
        !(isa<StoreOp, ScatterOp, AtomicOp>(op) &&
          llvm::any_of(op->getOperandTypes(), isGlobalMemRef) &&
          !storesPartialState(op)))
      continue;
    OpBuilder builder(op);
    op->moveBefore(
        scf::IfOp::create(builder, op->getLoc(), condition).thenYield());
  }
}

/// A block with one tile finds it before it can load anything, so the host
/// inverts the counts of tiles for it.
static void divideOnHost(LaunchOp launch, ArrayRef<Operation *> ops) {
  DenseMap<Value, Value> reciprocals;
  for (Operation *op : ops) {
    if (!isa<arith::DivUIOp, arith::RemUIOp>(op))
      continue;
    auto count = op->getOperand(1).getDefiningOp<arith::IndexCastOp>();
    if (count &&
        !launch.getRegion().isAncestor(count.getIn().getParentRegion()))
      multiplyReciprocal(op, reciprocals);
  }
}

/// On the host: the tiles along some of a grid's indices.
static SmallVector<Value> countAlong(Counting &host, GridOp grid, size_t from) {
  SmallVector<Value> counts;
  for (auto [bound, step] : llvm::drop_begin(
           llvm::zip_equal(grid.getBounds(), grid.getSteps()), from)) {
    std::optional<int64_t> known = getConstantIntValue(bound);
    Value size = known ? host.get(*known) : cast<Value>(bound);
    counts.push_back(host.apply<arith::CeilDivUIOp>(
        host.apply<arith::MaxSIOp>(size, host.get(0)), host.get(step)));
  }
  return counts;
}

/// True if 32 bits can count `factor` times those tiles, with room to spare.
static bool areFew(GridOp grid, size_t from, int64_t factor = 1) {
  Facts facts;
  Fact most = Fact::getConstant(factor);
  for (auto [bound, step] : llvm::drop_begin(
           llvm::zip_equal(grid.getBounds(), grid.getSteps()), from))
    most =
        most * Fact{0, llvm::divideCeilSigned(
                           std::max<int64_t>(facts.get(bound).max, 0), step)};
  return most.min >= 0 && most.max <= kMaxBlocks / 2;
}

namespace {

/// The order in which a launch takes its tiles. Clusters are counted, and then
/// their blocks take neighbouring tiles.
struct TileOrder {
  /// `grids` has each role's copy of the same grid.
  TileOrder(LaunchOp launch, ArrayRef<GridOp> grids);

  /// Which tile along each index a block of cluster number `tile` takes.
  /// Narrows `writes`, a condition or null, to blocks that have a tile of their
  /// own.
  SmallVector<Value> getCoordinates(Counting &count, Value tile, Value rank,
                                    Value &writes) const;

  Variation variation;
  /// These three are on the host. Segments have no count.
  SmallVector<Value> counts;
  Value total;
  Value realTiles;
  bool isSmall;
  int64_t clusterSize;
  size_t clusterDim;
  int64_t bandTiles;
  int64_t bandRows = 1;
  std::optional<SegmentNumbering> segments;
};

/// By the op that shares their loops. Null has the latest of the others.
using SharedOrders = DenseMap<Operation *, TileOrder>;

} // namespace

TileOrder::TileOrder(LaunchOp launch, ArrayRef<GridOp> grids)
    : variation(grids), clusterSize(launch.getClusterSizeAttr().getInt()) {
  GridOp grid = grids.front();
  ShareLoopOp sharing = getSharing(grid);
  size_t skipped = sharing ? 1 : 0;
  OpBuilder builder(sharing ? sharing.getOperation() : launch);
  Counting host(builder, launch.getLoc(), builder.getIndexType());
  counts = countAlong(host, grid, skipped);
  isSmall = areFew(grid, skipped);
  clusterDim = launch.getClusterDim() - skipped;
  if (clusterSize > 1) {
    realTiles = counts[clusterDim];
    counts[clusterDim] =
        host.apply<arith::CeilDivUIOp>(realTiles, host.get(clusterSize));
  }
  total = host.get(1);
  for (Value count : counts)
    total = host.mul(total, count);
  if (sharing)
    segments.emplace(sharing, launch, total);

  // A rise and a fall in length cancel if each takes at least two waves.
  bandTiles = 2 * getTarget(launch).multiprocessors *
              static_cast<int64_t>(launch.getBlocksPerSm()) / clusterSize;
  // If a whole row of tiles reads the same operands, it runs best together.
  if (counts.size() >= 2 && variation.operands &&
      !collect<ProductOpInterface>(launch).empty())
    bandRows = std::clamp<int64_t>(
                   kBandHeight / grid.getSteps().drop_back().back(), 4, 32) /
               (clusterDim + 2 == counts.size() ? clusterSize : 1);
}

SmallVector<Value> TileOrder::getCoordinates(Counting &count, Value tile,
                                             Value rank, Value &writes) const {
  SmallVector<Value> indices =
      variation.tripCounts
          ? getUnevenCoordinates(count, tile, counts, bandTiles)
          : getTileCoordinates(count, tile, counts, bandRows);
  if (variation.grows)
    indices.back() = count.sub(
        count.sub(count.get(counts.back()), count.get(1)), indices.back());
  if (clusterSize == 1)
    return indices;
  Value &index = indices[clusterDim];
  index = count.add(count.mul(index, count.get(clusterSize)), rank);
  if (Facts().get(realTiles).isMultipleOf(clusterSize))
    return indices;
  // A block that is left without a tile must still load its share for its
  // cluster. It repeats the last tile, and writes nothing.
  Value tiles = count.get(realTiles);
  Value isReal = count.less(index, tiles);
  writes = writes ? count.apply<arith::AndIOp>(writes, isReal) : isReal;
  index = count.min(index, count.sub(tiles, count.get(1)));
  return indices;
}

namespace {

class Distributor {
public:
  /// The second launch of a shared loop follows the order of the first.
  Distributor(LaunchOp launch, ArrayRef<GridOp> grids, const TileOrder &order)
      : launch(launch), grids(grids), order(order),
        isJoin(joinsSegments(grids.front())), builder(launch.getLoc(), launch) {
  }

  void run();

private:
  void chooseBlocks();
  /// Starts the loop over a block's items, if it may have several.
  Value loopOverItems(Counting &count, GridOp grid, Value cluster);
  SmallVector<Value> getCoordinates(Counting &count, Value item, Value rank,
                                    Value &writes);
  void inlineGrid(GridOp grid);

  LaunchOp launch;
  ArrayRef<GridOp> grids;
  const TileOrder &order;
  bool isJoin;
  ImplicitLocOpBuilder builder;

  /// On the host: the tiles along each index that only a join has, the number
  /// of items, and the first of this launch.
  SmallVector<Value> ownCounts;
  Value items;
  Value first;
  bool isSmall = false;
};

} // namespace

void Distributor::chooseBlocks() {
  Counting host(builder, launch.getLoc(), builder.getIndexType());
  Value clusters = items = order.total;
  isSmall = order.isSmall;
  if (isJoin) {
    size_t inherited = 1 + order.counts.size();
    ownCounts = countAlong(host, grids.front(), inherited);
    isSmall = areFew(grids.front(), inherited, Sharing::kMaxRanges);
    static_assert(Sharing::kMaxTiles <= kMaxBlocks / 2 + 1);
    items = host.mul(order.segments->shared, host.get(order.clusterSize));
    for (Value count : ownCounts)
      items = host.mul(items, count);
    clusters = items;
  } else if (order.segments) {
    items = order.segments->items;
    clusters = order.segments->clusters;
  }

  first = host.get(0);
  int64_t clusterSize = launch.getClusterSizeAttr().getInt();
  if (!isSmall && !launch.getPersistent()) {
    Value limit = host.get(kMaxBlocks / clusterSize);
    auto launches = scf::ForOp::create(builder, first, items, limit);
    launch->moveBefore(launches.getBody()->getTerminator());
    builder.setInsertionPoint(launch);
    first = launches.getInductionVar();
    clusters = host.min(host.sub(items, first), limit);
  }
  launch.getBlocksMutable().assign(host.mul(clusters, host.get(clusterSize)));
}

Value Distributor::loopOverItems(Counting &count, GridOp grid, Value cluster) {
  Value item = count.add(count.get(first), cluster);
  if (!launch.getPersistent())
    return item;
  Value clusters = count.div(count.get(launch.getBody()->getArgument(1)),
                             count.get(launch.getClusterSizeAttr().getInt()));
  // The producer, if there is one, is the first to need each tile.
  GridOp dealer = grids[grids.size() > 1 ? 1 : 0];
  if (getTileQueue(launch))
    return loopOverQueue(builder, grid, grid == dealer, item, clusters,
                         count.get(items));
  if (order.variation.tripCounts)
    return loopBackAndForth(builder, launch.getLoc(), count, item, clusters,
                            count.get(items));
  auto loop = scf::ForOp::create(builder, item, count.get(items), clusters);
  builder.setInsertionPointToStart(loop.getBody());
  return loop.getInductionVar();
}

SmallVector<Value> Distributor::getCoordinates(Counting &count, Value item,
                                               Value rank, Value &writes) {
  if (!order.segments)
    return order.getCoordinates(count, item, rank, writes);
  SmallVector<Value> own(ownCounts.size());
  for (size_t dim : llvm::reverse(llvm::seq(own.size())))
    own[dim] = count.takeDigit(item, count.get(ownCounts[dim]));
  if (isJoin)
    rank = count.takeDigit(item, count.get(order.clusterSize));

  SegmentNumbering::Item work =
      isJoin ? order.segments->getJoin(builder, item, rank)
             : order.segments->getSegment(builder, item, rank);
  writes = work.isWhole;
  SmallVector<Value> coordinates = {work.index};
  llvm::append_range(coordinates,
                     order.getCoordinates(count, work.tile, rank, writes));
  llvm::append_range(coordinates, own);
  return coordinates;
}

void Distributor::inlineGrid(GridOp grid) {
  builder.setInsertionPoint(grid);
  Counting count(builder, launch.getLoc(),
                 builder.getIntegerType(isSmall ? 32 : 64));
  Counting index(builder, launch.getLoc(), builder.getIndexType());
  Value cluster = count.get(launch.getBody()->getArgument(0));
  Value rank =
      count.takeDigit(cluster, count.get(launch.getClusterSizeAttr().getInt()));
  Value writes;
  SmallVector<Value> indices =
      getCoordinates(count, loopOverItems(count, grid, cluster), rank, writes);
  if (writes)
    predicateWrites(grid, writes);
  for (auto [value, step] : llvm::zip_equal(indices, grid.getSteps()))
    value = index.mul(index.get(value), index.get(step));
  auto before = llvm::to_vector(llvm::make_pointer_range(
      llvm::make_range(grid->getBlock()->begin(), grid->getIterator())));
  IRRewriter rewriter(builder);
  rewriter.inlineBlockBefore(grid.getBody(), builder.getInsertionBlock(),
                             builder.getInsertionPoint(), indices);
  rewriter.eraseOp(grid);
  if (launch.getPersistent())
    return;
  divideOnHost(launch, before);
  // A block can find its tile while the previous launch ends.
  for (Operation *wait : llvm::to_vector(launch.getOps<AwaitLaunchesOp>()))
    while (wait->getNextNode() && isMemoryEffectFree(wait->getNextNode()))
      wait->moveAfter(wait->getNextNode());
}

void Distributor::run() {
  chooseBlocks();
  if (ChannelOp queue = getTileQueue(launch))
    queue.setWarps(llvm::sum_of(llvm::map_range(grids, countTakers)));
  else if (order.variation.tripCounts && !isJoin)
    explainChoice(launch,
                  Twine("tiles differ in length, and are dealt out evenly") +
                      (order.variation.grows ? ", from the end" : ""));
  for (GridOp grid : grids)
    inlineGrid(grid);
}

static LogicalResult distributeGrids(LaunchOp launch, SharedOrders &orders) {
  SmallVector<GridOp> grids = collect<GridOp>(launch);
  if (grids.empty())
    return success();
  ShareLoopOp sharing = getSharing(grids.front());
  if (!joinsSegments(grids.front()))
    orders.insert_or_assign(sharing, TileOrder(launch, grids));
  auto order = orders.find(sharing);
  if (order == orders.end())
    return launch.emitError("no launch before this one runs its segments");
  Distributor(launch, grids, order->second).run();
  launch.walk([](Operation *op) { op->removeDiscardableAttr(kPartBoundAttr); });
  return success();
}

namespace {
struct DistributeGridsPass
    : tile::impl::DistributeGridsPassBase<DistributeGridsPass> {
  LogicalResult run(ModuleOp module) override {
    SharedOrders orders;
    return forEachLaunch(module, [&](LaunchOp launch) {
      return distributeGrids(launch, orders);
    });
  }
};
} // namespace
