//===- KeepTiles.cpp - Keeps what a later loop would load again -----------===//
//
// A row kernel goes over its row once for a statistic, and once more to apply
// it. The row should cross the bus only once, so it waits in registers or in
// shared memory, as far as it fits.
//
//===----------------------------------------------------------------------===//

#include "Dispatch/LoopParts.h"
#include "Dispatch/Rereading.h"
#include "Dispatch/SplitReduction.h"
#include "PassSupport.h"
#include "Schedule/Rings.h"
#include "Transfers/CopyFamilies.h"
#include "mlir/IR/IRMapping.h"
#include "tile/Dialect/Tile/Analysis/Access.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/Analysis/Rereads.h"
#include "tile/Dialect/TileGPU/Analysis/SharedMemory.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"
#include "tile/Dialect/TileGPU/Transforms/Splitting.h"
#include "tile/Layout/Shared.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_KEEPTILESPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// Loops are unrolled up to this many trips, if each thread then keeps no more
/// than this many elements. Narrow ones are often kept widened.
constexpr int64_t kMostUnrolledTrips = 4;
constexpr int64_t kMostThreadElements = 64;
/// Kept tiles leave room for enough warps to hide the latency of memory.
constexpr int64_t kResidentWarps = 32;
/// What reductions and conversions of layout need at least.
constexpr int64_t kScratchBytes = 2048;

static scf::ForOp getLoop(LoadOp load) {
  return cast<scf::ForOp>(load->getParentOp());
}

namespace {

/// Rewrites the loops of one block.
class Keeper {
public:
  Keeper(Block &block, GridOp grid)
      : block(block), grid(grid), b(grid.getLoc(), grid),
        warps(static_cast<int64_t>(grid.getWarps().value_or(4))) {}
  void run();

private:
  Value constant(int64_t value) {
    return arith::ConstantIndexOp::create(b, value);
  }
  template <typename Op>
  Value compute(Value left, Value right) {
    return b.createOrFold<Op>(left, right);
  }
  void startAt(Operation *op) {
    b.setInsertionPoint(op);
    b.setLoc(op->getLoc());
  }
  Value getIndexOfTrip(scf::ForOp loop, Value trip);
  /// Builds one trip of `loop`, without the loads that `mapping` has tiles for.
  SmallVector<Value> buildTrip(scf::ForOp loop, Value index, ValueRange state,
                               IRMapping mapping);
  void replace(scf::ForOp loop, ValueRange state);

  bool fitsInRegisters(ArrayRef<Reread> rereads);
  void keepInRegisters(const Reread &reread);
  void unroll(scf::ForOp loop, int64_t most);

  int64_t countKeptTrips(ArrayRef<Reread> rereads);
  void keepInShared(const Reread &reread, int64_t trips);
  void readKeptTrips(scf::ForOp loop, int64_t kept);

  Block &block;
  GridOp grid;
  ImplicitLocOpBuilder b;
  int64_t warps;
  /// For each load that is replaced: its tile in each trip, or their buffer.
  DenseMap<Operation *, SmallVector<Value>> tiles;
  DenseMap<Operation *, Value> buffers;
};

} // namespace

Value Keeper::getIndexOfTrip(scf::ForOp loop, Value trip) {
  return compute<arith::AddIOp>(loop.getLowerBound(),
                                compute<arith::MulIOp>(trip, loop.getStep()));
}

SmallVector<Value> Keeper::buildTrip(scf::ForOp loop, Value index,
                                     ValueRange state, IRMapping mapping) {
  mapping.map(loop.getInductionVar(), index);
  mapping.map(loop.getRegionIterArgs(), state);
  for (Operation &op : loop.getBody()->without_terminator())
    if (!isa<LoadOp>(op) || !mapping.contains(op.getResult(0)))
      b.clone(op, mapping);
  return llvm::map_to_vector(loop.getYieldedValues(), [&](Value value) {
    return mapping.lookupOrDefault(value);
  });
}

void Keeper::replace(scf::ForOp loop, ValueRange state) {
  if (MergeOp merge = findMerge(loop)) {
    merge->replaceAllUsesWith(merge.getState());
    merge.erase();
  }
  for (LoadOp load : loop.getOps<LoadOp>()) {
    tiles.erase(load);
    buffers.erase(load);
  }
  loop->replaceAllUsesWith(state);
  loop.erase();
}

/// The most trips of a loop that can be unrolled, or else zero. Copies are left
/// to the pipeliner.
static int64_t countUnrolledTrips(scf::ForOp loop) {
  Facts facts;
  int64_t step = getConstantIntValue(loop.getStep()).value_or(0);
  int64_t trips = getMostTrips(loop, facts).value_or(0);
  if (step <= 0 || trips == 0 || trips > kMostUnrolledTrips ||
      loop.getUnsignedCmp() || !loop.getInductionVar().getType().isIndex() ||
      facts.get(loop.getLowerBound()).max > Fact().max - (trips - 1) * step ||
      !collect<CopyOp>(loop).empty())
    return 0;
  return trips;
}

static SmallVector<scf::ForOp> getLoops(const Reread &reread) {
  SmallVector<scf::ForOp> loops = {getLoop(reread.first)};
  llvm::append_range(loops, llvm::map_range(reread.later, getLoop));
  return loops;
}

bool Keeper::fitsInRegisters(ArrayRef<Reread> rereads) {
  int64_t words = 0;
  for (Reread reread : rereads) {
    int64_t trips = countUnrolledTrips(getLoop(reread.first));
    if (trips == 0 || llvm::any_of(getLoops(reread), [&](scf::ForOp loop) {
          return countUnrolledTrips(loop) != trips ||
                 (trips > 1 && collect<LoopLikeOpInterface>(loop).size() > 1);
        }))
      return false;
    // One tile has to fit in any case.
    RankedTensorType type = reread.first.getType();
    if (trips > 1)
      words += trips * type.getNumElements() *
               llvm::divideCeilSigned(getElementBytes(type), kWordBytes);
  }
  int64_t threads = warps * kWarpSize;
  int64_t limit = getRegisterLimit(threads * getOccupancy(grid).value_or(1));
  return words <= threads * std::min(kMostThreadElements, limit / 2);
}

/// Loads the tiles of all trips at once. One that no trip needs does no harm.
void Keeper::keepInRegisters(const Reread &reread) {
  scf::ForOp loop = getLoop(reread.first);
  startAt(loop);
  SmallVector<Value> loaded;
  for (int64_t trip : llvm::seq(countUnrolledTrips(loop))) {
    IRMapping mapping;
    mapping.map(loop.getInductionVar(), getIndexOfTrip(loop, constant(trip)));
    loaded.push_back(
        cloneWithInputs(b, reread.first, mapping, [&](Value input) {
          return !loop.isDefinedOutsideOfLoop(input);
        })->getResult(0));
  }
  tiles[reread.first] = loaded;
  for (LoadOp load : reread.later) {
    explainChoice(load, "load takes its tiles from registers, where an earlier "
                        "loop has left them");
    tiles[load] = loaded;
  }
}

void Keeper::unroll(scf::ForOp loop, int64_t most) {
  Facts facts;
  int64_t least = getLeastTrips(loop, facts);
  if (most == 1)
    explainChoice(loop, "loop has at most one trip, and is inlined");
  else
    explainChoice(loop, "loop has at most " + Twine(most) +
                            " trips, and is unrolled");
  SmallVector<Value> state(loop.getInitArgs());
  for (int64_t trip : llvm::seq(most)) {
    startAt(loop);
    IRMapping mapping;
    for (LoadOp load : loop.getOps<LoadOp>())
      if (auto found = tiles.find(load); found != tiles.end())
        mapping.map(load.getResult(), found->second[trip]);
    Value index = getIndexOfTrip(loop, constant(trip));
    if (trip < least) {
      state = buildTrip(loop, index, state, mapping);
      continue;
    }
    Value exists = arith::CmpIOp::create(b, arith::CmpIPredicate::slt, index,
                                         loop.getUpperBound());
    auto branch =
        scf::IfOp::create(b, loop.getResultTypes(), exists,
                          /*addThenBlock=*/true, /*addElseBlock=*/true);
    b.setInsertionPointToStart(branch.thenBlock());
    scf::YieldOp::create(b, buildTrip(loop, index, state, mapping));
    b.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(b, state);
    state = branch.getResults();
  }
  replace(loop, state);
}

int64_t Keeper::countKeptTrips(ArrayRef<Reread> rereads) {
  int64_t blocks =
      getOccupancy(grid).value_or(std::max<int64_t>(kResidentWarps / warps, 2));
  int64_t room = getSharedLimit(getTarget(grid), blocks) - kScratchBytes;
  // The program's own buffers may yet become rings, or be padded.
  for (AllocOp buffer : collect<AllocOp>(grid))
    room -= getBufferBytes(buffer.getType()) *
            (getLayoutAttr(buffer.getType()) ? countSlots(buffer)
                                             : 2 * countSlots(buffer) + 2);
  Facts facts;
  int64_t tripBytes = 0;
  int64_t most = 0;
  for (Reread reread : rereads) {
    RankedTensorType type = reread.first.getType();
    tripBytes += type.getNumElements() * getElementBytes(type);
    most = std::max(
        most, getMostTrips(getLoop(reread.first), facts).value_or(Fact().max));
  }
  return std::clamp<int64_t>(room / tripBytes, 0, most);
}

void Keeper::keepInShared(const Reread &reread, int64_t trips) {
  LoadOp first = reread.first;
  scf::ForOp loop = getLoop(first);
  startAt(loop);
  // Threads read back what they have loaded, so memory's order suits them.
  Facts facts;
  Value buffer = createStack(b, trips, first.getType().getShape(),
                             first.getType().getElementType(),
                             WindowAnalysis(first.getWindow(), facts).dim);

  // The stores of later trips fall outside the buffer, and are dropped.
  b.setInsertionPointAfter(first);
  Value trip = compute<arith::DivUIOp>(
      compute<arith::SubIOp>(loop.getInductionVar(), loop.getLowerBound()),
      loop.getStep());
  StoreOp::create(b, first, getTileOfStack(b, buffer, trip));
  for (LoadOp load : reread.later) {
    explainChoice(load, "load takes the tiles of its first " + Twine(trips) +
                            " trips from shared memory");
    buffers[load] = buffer;
  }
}

/// Replaces a loop by one over its first trips, whose tiles are kept, and one
/// over the others.
void Keeper::readKeptTrips(scf::ForOp loop, int64_t kept) {
  Facts facts;
  bool keepsAll = getMostTrips(loop, facts).value_or(Fact().max) <= kept;
  bool reverses = !keepsAll && hasIndependentTrips(loop, grid);
  if (reverses)
    explainChoice(loop, "loop runs backwards, to start with what L2 holds");
  else if (!keepsAll)
    explainRefusal(loop, "loop does not run backwards: its trips may depend "
                         "on each other");
  if (kept == 0 && !reverses)
    return;

  startAt(loop);
  Value trips = buildTripCount(b, loop);
  Value keptTrips = compute<arith::MinUIOp>(trips, constant(kept));
  SmallVector<Value> state(loop.getInitArgs());
  for (bool isKept : {!reverses, reverses}) {
    if (isKept ? kept == 0 : keepsAll)
      continue;
    startAt(loop);
    Value count = isKept ? keptTrips : compute<arith::SubIOp>(trips, keptTrips);
    Value zero = constant(0);
    auto part = scf::ForOp::create(b, zero, count, constant(1), state);
    part->setDiscardableAttrs(loop->getDiscardableAttrDictionary());
    part.getBody()->clear();
    b.setInsertionPointToStart(part.getBody());
    Value trip = part.getInductionVar();
    IRMapping mapping;
    if (isKept) {
      for (LoadOp load : loop.getOps<LoadOp>())
        if (Value buffer = buffers.lookup(load))
          mapping.map(load.getResult(),
                      LoadOp::create(b, getTileOfStack(b, buffer, trip),
                                     load.getType().getEncoding()));
    } else if (reverses) {
      trip = compute<arith::SubIOp>(compute<arith::SubIOp>(trips, constant(1)),
                                    trip);
    } else {
      trip = compute<arith::AddIOp>(trip, constant(kept));
    }
    scf::YieldOp::create(b, buildTrip(loop, getIndexOfTrip(loop, trip),
                                      part.getRegionIterArgs(), mapping));
    state = part.getResults();
  }
  replace(loop, state);
}

/// True if a loop asks for a split, whose second launch runs the later loops.
static bool isSplit(scf::ForOp loop) {
  Facts facts;
  auto parts = loop->getAttrOfType<IntegerAttr>(kSplitAttr);
  return parts && parts.getValue().ugt(1) && getMostTrips(loop, facts) != 1;
}

/// True if the grid's split is open, and should stay so: it has too few tiles
/// to fill the machine, or asks that each launch decide.
static bool gainsFromSplit(GridOp grid) {
  auto open = findOpenSplit(grid);
  return open && (hasOneWave(grid) || (open->first->hasAttr(kSplitAttr) &&
                                       !grid.getDynamicBounds().empty()));
}

/// True if the grid has several tiles, which all make the same load.
static bool isCommon(LoadOp load, GridOp grid) {
  llvm::SetVector<Value> inputs = getAddressInputs(load->getOperands());
  Facts facts;
  bool hasSeveral = false;
  for (auto [index, bound, step] : llvm::zip_equal(
           grid.getBody()->getArguments(), grid.getBounds(), grid.getSteps())) {
    if (inputs.contains(index))
      return false;
    hasSeveral |= facts.get(bound).max > step;
  }
  return hasSeveral;
}

void Keeper::run() {
  SmallVector<Reread> rereads;
  if (llvm::none_of(block.getOps<scf::ForOp>(), isSplit))
    rereads = findRereads(block);
  bool inRegisters = fitsInRegisters(rereads);
  if (!inRegisters && !rereads.empty() && &block == grid.getBody() &&
      gainsFromSplit(grid)) {
    explainRefusal(rereads.front().first,
                   "tiles are not kept for the later loop: that would rule out "
                   "a split, which tile.split = 1 also does");
    rereads.clear();
  }
  // A cache serves what every block reads, and scalars.
  if (!inRegisters)
    llvm::erase_if(rereads, [&](Reread reread) {
      return isCommon(reread.first, grid) ||
             reread.first.getType().getRank() == 0;
    });

  DenseMap<Operation *, int64_t> unrolled;
  llvm::SetVector<scf::ForOp> rereading;
  int64_t kept = inRegisters || rereads.empty() ? 0 : countKeptTrips(rereads);
  for (const Reread &reread : rereads) {
    if (inRegisters) {
      keepInRegisters(reread);
      for (scf::ForOp loop : getLoops(reread))
        unrolled[loop] = countUnrolledTrips(loop);
      continue;
    }
    rereading.insert_range(llvm::map_range(reread.later, getLoop));
    if (kept > 0)
      keepInShared(reread, kept);
    else
      explainRefusal(reread.first, "tiles are not kept for the later loop: "
                                   "shared memory has no room for one");
  }
  for (scf::ForOp loop : rereading)
    readKeptTrips(loop, kept);
  for (scf::ForOp loop : llvm::to_vector(block.getOps<scf::ForOp>()))
    if (unrolled.contains(loop) || countUnrolledTrips(loop) == 1)
      unroll(loop, unrolled.lookup_or(loop, 1));
}

namespace {
struct KeepTilesPass : tile::impl::KeepTilesPassBase<KeepTilesPass> {
  LogicalResult run(ModuleOp module) override {
    for (GridOp grid : collect<GridOp>(module)) {
      // The rings of products have a better use for loops, and for the memory.
      if (!collect<ProductOpInterface>(grid).empty())
        continue;
      SmallVector<Block *> blocks;
      grid.walk([&](Block *block) { blocks.push_back(block); });
      for (Block *block : blocks)
        Keeper(*block, grid).run();
      eraseDeadOps(grid);
    }
    return success();
  }
};
} // namespace
