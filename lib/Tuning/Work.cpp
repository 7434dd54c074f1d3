//===- Work.cpp - What a program asks of a GPU ----------------------------===//

#include "Work.h"

#include "Footprint.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/Analysis/Rereads.h"
#include "tile/Dialect/Tile/IR/ClusterHint.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"
#include "tile/Dialect/TileGPU/Analysis/Marks.h"
#include "tile/Dialect/TileGPU/Transforms/ShareLoops.h"
#include "tile/Dialect/TileGPU/Transforms/Splitting.h"

using namespace mlir;
using namespace tile;
using namespace tile::tuning;

/// Stands for the trips of a loop that only a condition ends.
constexpr double kSearchTrips = 4;

namespace {

/// Collects the parts of one grid, a role at a time.
class PartFinder {
public:
  PartFinder(GridWork &work, Counts &counts) : work(work), counts(counts) {}

  /// Foresees what the passes will do with a grid's cluster and rereads.
  void foresee(GridOp grid);
  void addRole(Block &body, int64_t roleWarps, bool isComputing);

private:
  void addBlock(Block &block, size_t part);
  void addLoop(scf::ForOp loop, size_t outer);
  size_t addPart(size_t outer, const Spread &trips);
  Region *chooseArm(scf::IfOp branch);
  void addTransfer(const Transfer &transfer, Operation *op, size_t part);

  GridWork &work;
  Counts &counts;
  int64_t warps = 0;
  bool computes = false;
  llvm::DenseSet<Location> computingLoops;
  /// The blocks that share each of the grid's own loops.
  double cluster = 1;
  llvm::DenseSet<Operation *> rereads;
  /// The loop in which each array was last read.
  DenseMap<Value, Operation *> readers;
};

} // namespace

void PartFinder::foresee(GridOp grid) {
  for (const Reread &reread : findRereads(*grid.getBody()))
    for (LoadOp load : reread.later)
      rereads.insert(load);
  auto blocks = grid->getAttrOfType<IntegerAttr>(kClusterAttr);
  if (!blocks || blocks.getInt() == 1 ||
      !findObstacleToCluster(grid, blocks.getInt()).empty())
    return;
  cluster = static_cast<double>(blocks.getInt());
  work.tiles *= cluster;
  work.clusterSize = blocks.getInt();
  work.split.reset();
}

void PartFinder::addRole(Block &body, int64_t roleWarps, bool isComputing) {
  warps = roleWarps;
  computes = isComputing;
  work.parts.push_back({.isConcurrent = !isComputing});
  work.parts.back().usage.clusterBarriers = cluster > 1 ? 1 : 0;
  addBlock(body, work.parts.size() - 1);
}

size_t PartFinder::addPart(size_t outer, const Spread &trips) {
  const Part &around = work.parts[outer];
  Part part{.count = {around.count.mean * trips.mean},
            .isLoop = true,
            .isConcurrent = around.isConcurrent,
            .isInSharedLoop = around.isInSharedLoop};
  if (around.count.most || trips.most)
    part.count.most = around.count.most.value_or(around.count.mean) *
                      trips.most.value_or(trips.mean);
  work.parts.push_back(std::move(part));
  return work.parts.size() - 1;
}

void PartFinder::addLoop(scf::ForOp loop, size_t outer) {
  Spread trips = counts.guessTrips(loop);
  if (cluster > 1 && isa<GridOp>(loop->getParentOp()))
    trips = {roundUp(trips.mean / cluster)};
  size_t part = addPart(outer, trips);
  if (work.split && loop.getLoc() == work.split->place) {
    work.parts[part].isInSharedLoop = true;
    // A pipeline's first trip may have left the computing warps' loop.
    work.split->trips = max(work.split->trips, trips.mean);
  }
  if (auto cycles = loop->getAttrOfType<IntegerAttr>(kCyclesAttr))
    work.parts[part].scheduledCycles = static_cast<double>(cycles.getInt());
  addBlock(*loop.getBody(), part);
  // Products that run alone in a role hold up whoever needs their result.
  if (computes)
    computingLoops.insert(loop.getLoc());
  else if (work.parts[part].usage.multiplies() &&
           !computingLoops.contains(loop.getLoc()))
    work.parts[part].isConcurrent = false;
}

static bool doesMainWork(Region &region) {
  return region
      .walk([](Operation *op) {
        return !isCold(op) &&
                       (isa<ProductOpInterface, TmaLoadOp, TmaStoreOp>(op) ||
                        (isa<AccessOpInterface>(op) &&
                         llvm::any_of(op->getOperandTypes(), isGlobalMemRef)))
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

/// The arm that most tiles take.
Region *PartFinder::chooseArm(scf::IfOp branch) {
  Region &first = branch.getThenRegion();
  Region &second = branch.getElseRegion();
  if (std::optional<Quantity> truth = counts.getTruth(branch.getCondition());
      truth && truth->getConstant())
    return truth->isZero() ? &second : &first;
  if (second.empty() || doesMainWork(first))
    return &first;
  if (doesMainWork(second))
    return &second;
  // The longer arm is that of a tile at an edge.
  return llvm::range_size(first.getOps()) <= llvm::range_size(second.getOps())
             ? &first
             : &second;
}

void PartFinder::addTransfer(const Transfer &transfer, Operation *op,
                             size_t part) {
  Quantity &bytes = work.parts[part].transfers.emplace_back(transfer).bytes;
  if (rereads.contains(op)) {
    // Half of shared memory can keep tiles for it.
    double kept = static_cast<double>(getTarget(op).sharedBytes) / 2;
    bytes = max(bytes - kept / max(work.parts[part].count.mean, 1), 0);
    work.parts[part].usage.lookahead = 0;
  }
  auto [entry, isNew] = work.arrays.try_emplace(transfer.array);
  ArrayUse &use = entry->second;
  if (isNew) {
    use.bytes = countBytes(transfer.array, counts);
    use.isWorkspace = isa<OpResult>(transfer.array);
  }
  if (auto loop = op->getParentOfType<scf::ForOp>(); loop && !transfer.isWrite)
    use.isReread |=
        readers.try_emplace(transfer.array, loop).first->second != loop;
}

void PartFinder::addBlock(Block &block, size_t part) {
  for (Operation &op : block) {
    if (op.hasAttr(kColdAttr) || isa<MergeOp>(op))
      continue;
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      addLoop(loop, part);
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      for (Block &arm : *chooseArm(branch))
        addBlock(arm, part);
    } else if (auto search = dyn_cast<scf::WhileOp>(op)) {
      size_t inner = addPart(part, {kSearchTrips});
      addBlock(*search.getBeforeBody(), inner);
      addBlock(*search.getAfterBody(), inner);
    } else if (isa<GridOp, SingleThreadOp, OnWarpsOp>(op)) {
      addBlock(op.getRegion(0).front(), part);
    } else {
      work.parts[part].usage.add(&op, warps);
      if (std::optional<Transfer> transfer = Transfer::measure(&op, counts))
        addTransfer(*transfer, &op, part);
    }
  }
}

unsigned tuning::getLine(Operation *op) {
  auto place = op->getLoc()->findInstanceOf<FileLineColLoc>();
  return place ? place.getLine() : 0;
}

/// Calls `visit` for each launch or outer grid, with how often it runs.
static void
forEachLaunch(Block &host, const Quantity &times, Counts &counts,
              function_ref<void(Operation *, const Quantity &)> visit) {
  for (Operation &op : host) {
    if (isa<LaunchOp, GridOp>(op)) {
      visit(&op, times);
    } else if (op.getNumRegions() == 0 || collect<GridOp>(&op).empty()) {
      continue;
    } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
      forEachLaunch(*loop.getBody(), times * counts.guessTrips(loop).mean,
                    counts, visit);
    } else {
      auto branch = dyn_cast<scf::IfOp>(op);
      Quantity share =
          branch ? counts.getTruth(branch.getCondition()).value_or(1) : 1;
      for (Region &region : op.getRegions()) {
        for (Block &block : region)
          if (!share.isZero())
            forEachLaunch(block, times * share, counts, visit);
        share = branch ? 1 - share : 1;
      }
    }
  }
}

/// With those of the ragged grids inside.
static Quantity countAllTiles(GridOp grid, Counts &counts) {
  Quantity tiles = 1;
  for (GridOp level : collect<GridOp>(grid))
    for (const Quantity &count : counts.countTiles(level))
      tiles *= count;
  return tiles;
}

static std::optional<OpenSplit> describeSplit(GridOp grid) {
  auto found = findOpenSplit(grid);
  if (!found)
    return std::nullopt;
  auto [loop, scope] = *found;
  OpenSplit split{loop.getLoc(), scope};
  for (Type type : loop.getResultTypes())
    if (auto tile = dyn_cast<RankedTensorType>(type))
      split.stateBytes +=
          static_cast<double>(tile.getNumElements() * getElementBytes(tile));
  return split;
}

static GridWork start(Operation *op, const Quantity &launches,
                      const Footprint &footprint) {
  return {.launch = op,
          .line = getLine(op),
          .launches = launches,
          .warps = footprint.warps,
          .suitableWarps = footprint.suitableWarps,
          .occupancy = static_cast<double>(footprint.occupancy),
          .spills = static_cast<double>(footprint.spills)};
}

std::optional<Work> tuning::measureSource(func::FuncOp program,
                                          Counts &counts) {
  std::optional<Work> work = Work();
  auto visit = [&](Operation *op, const Quantity &launches) {
    auto grid = cast<GridOp>(op);
    std::optional<Footprint> footprint = Footprint::getLeast(grid);
    if (!footprint || !work)
      return work.reset();
    GridWork &added = work->emplace_back(start(op, launches, *footprint));
    added.tiles = countAllTiles(grid, counts);
    added.split = describeSplit(grid);
    added.isPersistent = !collect<ProductOpInterface>(grid).empty();
    added.overlapsTiles = added.isPersistent;
    PartFinder finder(added, counts);
    finder.foresee(grid);
    finder.addRole(*grid.getBody(), added.warps, true);
    constexpr int64_t deepest = 8;
    for (Part &part : added.parts)
      if (part.usage.multiplies() && part.usage.lookahead > 0) {
        part.usage.lookahead = 0;
        part.usage.slots = static_cast<double>(
            std::clamp<int64_t>(footprint->stages, 1, deepest));
        // A pair of blocks can share one of two operands.
        for (Transfer &transfer : part.transfers)
          transfer.receivers = getTarget(grid).hasMulticast() ? 1.5 : 1;
      }
  };
  forEachLaunch(program.front(), 1, counts, visit);
  return work;
}

std::vector<OpenSplit> tuning::closeSplits(func::FuncOp variant) {
  std::vector<OpenSplit> splits;
  for (GridOp grid : collect<GridOp>(variant))
    while (auto found = findOpenSplit(grid)) {
      splits.push_back(*describeSplit(grid));
      found->first->setAttr(kSplitAttr, Builder(grid).getI64IntegerAttr(1));
    }
  return splits;
}

/// The loop in which the blocks of a flattened ragged grid take its tiles.
static scf::ForOp findTileLoop(GridOp grid, Counts &counts) {
  for (auto loop : grid.getOps<scf::ForOp>())
    if (llvm::is_contained(grid.getBody()->getArguments(),
                           loop.getLowerBound()) &&
        !counts.countTrips(loop))
      return loop;
  return {};
}

static Quantity countTiles(LaunchOp launch, GridOp grid, Counts &counts) {
  Quantity tiles = 1;
  auto blocks = static_cast<double>(launch.getClusterSize());
  for (auto [dim, count] : llvm::enumerate(counts.countTiles(grid)))
    tiles *= blocks > 1 && dim == launch.getClusterDim()
                 ? roundUp(count / blocks) * blocks
                 : count;
  return tiles;
}

Work tuning::measureDecisions(func::FuncOp variant, func::FuncOp source,
                              ArrayRef<OpenSplit> splits, Counts &counts) {
  Work work;
  auto visit = [&](Operation *op, const Quantity &launches) {
    auto launch = cast<LaunchOp>(op);
    SmallVector<GridOp> grids = collect<GridOp>(launch);
    llvm::erase_if(grids, [](GridOp grid) {
      auto branch = grid->getParentOfType<scf::IfOp>();
      return isCold(grid) ||
             (branch && branch.getCondition().getDefiningOp<MustRetryOp>());
    });
    if (grids.empty())
      return;
    GridWork &added = work.emplace_back(
        start(op, launches, Footprint::get(launch, grids.front())));
    added.tiles = countTiles(launch, grids.front(), counts);
    added.isPersistent = launch.getPersistent();
    added.clusterSize = static_cast<int64_t>(launch.getClusterSize());
    launch.walk([&](scf::ForOp loop) {
      for (const OpenSplit &split : splits)
        if (split.place == loop.getLoc())
          added.split = split;
    });

    PartFinder finder(added, counts);
    for (GridOp grid : grids) {
      scf::ForOp ragged = findTileLoop(grid, counts);
      if (ragged)
        source.walk([&](GridOp original) {
          if (getLine(original) == getLine(grid))
            added.tiles = countAllTiles(original, counts);
        });
      bool computes = grid == grids.front();
      finder.addRole(ragged ? *ragged.getBody() : *grid.getBody(),
                     computes ? added.warps
                              : static_cast<int64_t>(launch.getAddedWarps()),
                     computes);
      // A second accumulator lets the multiplier run a tile ahead.
      for (auto wait : grid.getOps<AwaitReleaseOp>())
        added.overlapsTiles |=
            !computes &&
            wait.getChannel().getDefiningOp<ChannelOp>().getSlots() > 1;
    }
  };
  forEachLaunch(variant.front(), 1, counts, visit);
  return work;
}
