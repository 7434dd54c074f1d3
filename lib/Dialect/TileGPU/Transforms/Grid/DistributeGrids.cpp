//===- DistributeGrids.cpp - Shares iterations among blocks ---------------===//

#include "Grid/MultiplyReciprocals.h"
#include "Grid/TileQueue.h"
#include "Grid/Variation.h"
#include "PassSupport.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/PatternMatch.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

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

namespace {

/// Arithmetic on counts of tiles, in one integer type.
class Counting {
public:
  Counting(OpBuilder &builder, Location loc, Type type)
      : builder(builder), loc(loc), type(type) {}

  Value get(int64_t value) { return createInteger(builder, loc, type, value); }
  Value get(Value value) { return cast(value, type); }
  Value toIndex(Value value) { return cast(value, builder.getIndexType()); }

  template <typename OpT, typename... Args>
  Value apply(Args... operands) {
    return builder.createOrFold<OpT>(loc, operands...);
  }
  /// Returns the remainder, and leaves the quotient in `value`.
  Value takeDigit(Value &value, Value size) {
    Value digit = apply<arith::RemUIOp>(value, size);
    value = apply<arith::DivUIOp>(value, size);
    return digit;
  }
  /// `index`, counted from the end of `size` places if `round` is odd.
  Value reverseIfOdd(Value round, Value index, Value size) {
    using namespace arith;
    Value isOdd =
        apply<CmpIOp>(CmpIPredicate::ne, apply<AndIOp>(round, get(1)), get(0));
    Value fromEnd = apply<SubIOp>(apply<SubIOp>(size, get(1)), index);
    return apply<SelectOp>(isOdd, fromEnd, index);
  }

private:
  Value cast(Value value, Type to) {
    return value.getType() == to ? value : apply<arith::IndexCastOp>(to, value);
  }

  OpBuilder &builder;
  Location loc;
  Type type;
};

} // namespace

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

/// A block that is left without a tile must still load its share for its
/// cluster. It repeats the last tile, and writes nothing.
static Value shadowLastTile(Counting &count, GridOp grid, Value index,
                            Value tiles) {
  Value isReal =
      count.apply<arith::CmpIOp>(arith::CmpIPredicate::ult, index, tiles);
  for (Operation *op : collect<Operation *>(grid)) {
    if (!isa<TmaStoreOp, PrintOp>(op) &&
        !(isa<StoreOp, ScatterOp, AtomicOp>(op) &&
          llvm::any_of(op->getOperandTypes(), isGlobalMemRef)))
      continue;
    OpBuilder builder(op);
    op->moveBefore(
        scf::IfOp::create(builder, op->getLoc(), isReal).thenYield());
  }
  return count.apply<arith::MinUIOp>(
      index, count.apply<arith::SubIOp>(tiles, count.get(1)));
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

static LogicalResult distributeGrids(LaunchOp launch) {
  SmallVector<GridOp> grids = collect<GridOp>(launch);
  if (grids.empty())
    return success();
  IRRewriter rewriter(launch);
  Location loc = launch.getLoc();
  Counting host(rewriter, loc, rewriter.getIndexType());
  Facts facts;

  // Each role has a copy of the same grid.
  SmallVector<int64_t> steps(grids.front().getSteps());
  // Clusters are counted, and then their blocks take neighbouring tiles.
  auto clusterSize = static_cast<int64_t>(launch.getClusterSize());
  size_t clusterDim = launch.getClusterDim();
  Value realTiles;
  SmallVector<Value> counts;
  Value total = host.get(1);
  Fact most = Fact::getConstant(1);
  for (auto [bound, step] : llvm::zip_equal(grids.front().getBounds(), steps)) {
    Value size = getValueOrCreateConstantIndexOp(rewriter, loc, bound);
    counts.push_back(host.apply<arith::CeilDivUIOp>(
        host.apply<arith::MaxSIOp>(size, host.get(0)), host.get(step)));
    if (counts.size() == clusterDim + 1) {
      realTiles = counts.back();
      counts.back() =
          host.apply<arith::CeilDivUIOp>(realTiles, host.get(clusterSize));
    }
    total = host.apply<arith::MulIOp>(total, counts.back());
    most =
        most * Fact{0, llvm::divideCeilSigned(
                           std::max<int64_t>(facts.get(bound).max, 0), step)};
  }
  bool isSmall = most.min >= 0 && most.max <= kMaxBlocks / 2;

  Value first = host.get(0);
  Value blocks = host.apply<arith::MulIOp>(total, host.get(clusterSize));
  if (!isSmall && !launch.getPersistent()) {
    Value limit = host.get(kMaxBlocks / clusterSize);
    auto launches = scf::ForOp::create(rewriter, loc, first, total, limit);
    launch->moveBefore(launches.getBody()->getTerminator());
    rewriter.setInsertionPoint(launch);
    first = launches.getInductionVar();
    blocks = host.apply<arith::MinUIOp>(host.apply<arith::SubIOp>(total, first),
                                        limit);
    blocks = host.apply<arith::MulIOp>(blocks, host.get(clusterSize));
  }
  launch.getBlocksMutable().assign(blocks);

  // If a whole row of tiles reads the same operands, it runs best together.
  Variation variation(grids);
  // A rise and a fall in length cancel if each takes at least two waves.
  int64_t bandTiles = 2 * getTarget(launch).multiprocessors *
                      static_cast<int64_t>(launch.getBlocksPerSm()) /
                      clusterSize;
  ChannelOp queue = getTileQueue(launch);
  if (queue)
    queue.setWarps(llvm::sum_of(llvm::map_range(grids, countTakers)));
  else if (variation.tripCounts)
    explainChoice(launch,
                  Twine("tiles differ in length, and are dealt out evenly") +
                      (variation.grows ? ", from the end" : ""));
  int64_t bandRows = 1;
  if (steps.size() >= 2 && variation.operands &&
      !collect<ProductOpInterface>(launch).empty())
    bandRows =
        std::clamp<int64_t>(kBandHeight / steps[steps.size() - 2], 4, 32) /
        (clusterDim + 2 == steps.size() ? clusterSize : 1);

  // The producer, if there is one, is the first to need each tile.
  GridOp dealer = grids[grids.size() > 1 ? 1 : 0];
  for (GridOp grid : grids) {
    rewriter.setInsertionPoint(grid);
    Counting count(rewriter, loc, rewriter.getIntegerType(isSmall ? 32 : 64));
    Value cluster = count.get(launch.getBody()->getArgument(0));
    Value rank = count.takeDigit(cluster, count.get(clusterSize));
    Value tile = count.apply<arith::AddIOp>(count.get(first), cluster);
    if (launch.getPersistent()) {
      Value clusters = count.apply<arith::DivUIOp>(
          count.get(launch.getBody()->getArgument(1)), count.get(clusterSize));
      if (queue) {
        tile = loopOverQueue(rewriter, grid, grid == dealer, tile, clusters,
                             count.get(total));
      } else if (variation.tripCounts) {
        tile = loopBackAndForth(rewriter, loc, count, tile, clusters,
                                count.get(total));
      } else {
        auto loop =
            scf::ForOp::create(rewriter, loc, tile, count.get(total), clusters);
        rewriter.setInsertionPointToStart(loop.getBody());
        tile = loop.getInductionVar();
      }
    }
    SmallVector<Value> indices =
        variation.tripCounts
            ? getUnevenCoordinates(count, tile, counts, bandTiles)
            : getTileCoordinates(count, tile, counts, bandRows);
    if (variation.grows)
      indices.back() = count.apply<arith::SubIOp>(
          count.apply<arith::SubIOp>(count.get(counts.back()), count.get(1)),
          indices.back());
    if (clusterSize > 1) {
      Value &index = indices[clusterDim];
      index = count.apply<arith::AddIOp>(
          count.apply<arith::MulIOp>(index, count.get(clusterSize)), rank);
      if (!facts.get(realTiles).isMultipleOf(clusterSize))
        index = shadowLastTile(count, grid, index, count.get(realTiles));
    }
    for (auto [index, step] : llvm::zip_equal(indices, steps))
      index = host.apply<arith::MulIOp>(count.toIndex(index), host.get(step));
    auto before = llvm::to_vector(llvm::make_pointer_range(
        llvm::make_range(grid->getBlock()->begin(), grid->getIterator())));
    rewriter.inlineBlockBefore(grid.getBody(), rewriter.getInsertionBlock(),
                               rewriter.getInsertionPoint(), indices);
    rewriter.eraseOp(grid);
    if (!launch.getPersistent())
      divideOnHost(launch, before);
  }
  return success();
}

namespace {
struct DistributeGridsPass
    : tile::impl::DistributeGridsPassBase<DistributeGridsPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, distributeGrids);
  }
};
} // namespace
