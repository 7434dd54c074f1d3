//===- SplitReduction.cpp - Splits a long loop among blocks ---------------===//
//
// One launch writes each part's state to workspace. A second joins them in a
// fixed order, so the result is deterministic, and runs the rest of the grid.
// No block ever waits for another.
//
// Either every tile has a constant number of parts, or each launch chooses
// which tiles have how many. The first launch then also runs the whole tiles,
// through the same copy of the loop, and the second may have no blocks.
//
//===----------------------------------------------------------------------===//

#include "Dispatch/SplitReduction.h"

#include "Grid/Segments.h"
#include "PassSupport.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"
#include "tile/Dialect/Tile/IR/SplitHints.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_SPLITREDUCTIONSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// How many elements of the partial states a thread loads before it joins them.
constexpr int64_t kLoadsInFlight = 64;
/// A band gives each thread few enough elements to load all their parts at
/// once, and at most one wide store of a 16-bit type.
constexpr int64_t kBandWarps = 4;
constexpr int64_t kMostThreadElements = 8;
/// Where the number of parts is open, a tile is cut into this many bands.
constexpr int64_t kOpenBands = 32;
/// And a thread then has at most this many elements, of this many parts at
/// once.
constexpr int64_t kMostOpenElements = 4;
constexpr int64_t kMostOpenGroup = 8;
/// Beyond this many parts of a sum, more warps share them out.
constexpr int64_t kMostSerialParts = 1 + kLoadsInFlight;
constexpr int64_t kSharingWarps = 8;

namespace {

class Splitter {
public:
  Splitter(GridOp grid, const Split &split)
      : grid(grid), loop(split.loop), parts(split.parts),
        sharing(split.sharing), isSum(!findMerge(loop)),
        builder(loop.getLoc(), grid) {}

  void run();

private:
  Value constant(int64_t value) {
    return arith::ConstantIndexOp::create(builder, value);
  }
  template <typename Op, typename... Operands>
  Value compute(Operands... operands) {
    return builder.createOrFold<Op>(operands...);
  }
  /// Gives the trip at which a part starts or ends, from the number of trips.
  using Cut = function_ref<Value(Value trips, bool isEnd)>;
  void restrict(scf::ForOp range, Cut cut);
  void restrict(scf::ForOp range, Value part, Value count);

  void allocateWorkspace();
  /// The leading indices of a state in workspace, for a tile with `indices`.
  SmallVector<Value> getPlace(Value part, ValueRange indices);
  void storeState(ValueRange state, ArrayRef<Value> place);
  void keepConstantPart(GridOp first, scf::ForOp range);
  void keepSegment(GridOp first, scf::ForOp range);

  void loadFirstParts(ArrayRef<Value> place);
  void spreadSecondLaunch();
  void joinParts();
  bool stacksParts() const {
    return isSum && !sharing && parts > kMostSerialParts;
  }

  /// These become the second launch.
  GridOp grid;
  scf::ForOp loop;
  int64_t parts;
  ShareLoopOp sharing;
  bool isSum;
  ImplicitLocOpBuilder builder;
  /// The number of tiles along each index of the grid.
  SmallVector<Value> counts;
  /// For each value of the state: parts x tiles x the value, or slots x the
  /// value. Tiles are stored whole, so they are aligned and need no guards.
  SmallVector<Value> workspaces;
  /// Whether the second launch has been cut into bands.
  bool hasBands = false;
};

} // namespace

std::optional<int64_t> tile::getKnownTrips(scf::ForOp loop) {
  Facts facts;
  Fact extent = facts.get(loop.getUpperBound()) +
                facts.get(loop.getLowerBound()) * Fact::getConstant(-1);
  int64_t step = facts.get(loop.getStep()).getValue().value_or(0);
  if (!extent.getValue() || step <= 0)
    return std::nullopt;
  return llvm::divideCeilSigned(std::max<int64_t>(extent.min, 0), step);
}

/// A constant wherever the value is known, so that what follows folds.
static Value materialize(ImplicitLocOpBuilder &builder, OpFoldResult value) {
  std::optional<int64_t> known = Facts().get(value).getValue();
  return known ? arith::ConstantIndexOp::create(builder, *known)
               : cast<Value>(value);
}

Value tile::countSteps(ImplicitLocOpBuilder &builder, Value extent,
                       Value step) {
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  return builder.createOrFold<arith::CeilDivUIOp>(
      builder.createOrFold<arith::MaxSIOp>(extent, zero), step);
}

SmallVector<Value> tile::countGridTiles(ImplicitLocOpBuilder &builder,
                                        GridOp grid) {
  SmallVector<Value> counts;
  for (auto [bound, step] :
       llvm::zip_equal(grid.getBounds(), grid.getSteps())) {
    Value extent = materialize(builder, bound);
    counts.push_back(countSteps(builder, extent,
                                arith::ConstantIndexOp::create(builder, step)));
  }
  return counts;
}

static int64_t countElements(Type type) {
  auto tile = dyn_cast<RankedTensorType>(type);
  return tile ? tile.getNumElements() : 1;
}

void Splitter::allocateWorkspace() {
  SmallVector<OpFoldResult> places;
  if (sharing) {
    places = {compute<arith::AddIOp>(sharing.getShared(), sharing.getRanges())};
  } else {
    counts = countGridTiles(builder, grid);
    Value tiles = constant(1);
    for (Value count : counts)
      tiles = compute<arith::MulIOp>(tiles, count);
    places = {builder.getIndexAttr(parts), getAsOpFoldResult(tiles)};
  }
  for (Type type : loop.getResultTypes()) {
    SmallVector<OpFoldResult> sizes = places;
    if (auto tile = dyn_cast<RankedTensorType>(type))
      for (int64_t size : tile.getShape())
        sizes.push_back(builder.getIndexAttr(size));
    auto workspace =
        memref::AllocOp::create(builder, sizes, getElementTypeOrSelf(type));
    if (sharing)
      workspace->setAttr(kPartialStatesAttr, builder.getUnitAttr());
    workspaces.push_back(workspace);
  }
}

SmallVector<Value> Splitter::getPlace(Value part, ValueRange indices) {
  Value tile = constant(0);
  for (auto [index, step, count] :
       llvm::zip(indices, grid.getSteps(), counts)) {
    Value before = compute<arith::MulIOp>(tile, count);
    tile = compute<arith::AddIOp>(
        before, compute<arith::DivSIOp>(index, constant(step)));
  }
  return {part, tile};
}

static TileWindow getWindow(ImplicitLocOpBuilder &builder, Value workspace,
                            ArrayRef<Value> place) {
  auto type = cast<MemRefType>(workspace.getType());
  SmallVector<Value> indices(place);
  indices.resize(type.getRank(), arith::ConstantIndexOp::create(builder, 0));
  return {workspace, indices, type.getShape().drop_front(place.size())};
}

void Splitter::storeState(ValueRange state, ArrayRef<Value> place) {
  for (auto [value, workspace] : llvm::zip_equal(state, workspaces)) {
    Value tile = value;
    if (!isa<TensorType>(tile.getType()))
      tile = tensor::SplatOp::create(builder,
                                     RankedTensorType::get({}, tile.getType()),
                                     tile, ValueRange());
    StoreOp::create(builder, tile, getWindow(builder, workspace, place));
  }
}

void Splitter::restrict(scf::ForOp range, Cut cut) {
  builder.setInsertionPoint(range);
  Value lower = materialize(builder, range.getLowerBound());
  Value upper = materialize(builder, range.getUpperBound());
  Value trips = countSteps(builder, compute<arith::SubIOp>(upper, lower),
                           range.getStep());
  auto getBound = [&](bool isEnd) {
    return compute<arith::AddIOp>(
        lower, compute<arith::MulIOp>(cut(trips, isEnd), range.getStep()));
  };
  // Instructions are chosen by the index's range, which must not be lost.
  Value start = getBound(/*isEnd=*/false);
  Fact fact = Facts().get(start);
  if (Fact most = Facts().get(upper);
      most.fitsIn32Bits() && !fact.fitsIn32Bits() && fact.divisor > 0)
    start = compute<arith::MinSIOp>(
        start, constant(llvm::divideCeilSigned(most.max, fact.divisor) *
                        fact.divisor));
  Operation *first = arith::MaxSIOp::create(builder, start, lower);
  Operation *end =
      arith::MinSIOp::create(builder, getBound(/*isEnd=*/true), upper);
  for (Operation *clamp : {first, end})
    clamp->setAttr(kPartBoundAttr, builder.getUnitAttr());
  range.setLowerBound(first->getResult(0));
  range.setUpperBound(end->getResult(0));
}

/// Narrows a loop to one of `count` equal parts.
void Splitter::restrict(scf::ForOp range, Value part, Value count) {
  restrict(range, [&](Value trips, bool isEnd) {
    Value number = isEnd ? compute<arith::AddIOp>(part, constant(1)) : part;
    return compute<arith::DivSIOp>(compute<arith::MulIOp>(number, trips),
                                   count);
  });
}

static Value createZero(ImplicitLocOpBuilder &builder, Type type) {
  return arith::ConstantOp::create(builder, builder.getZeroAttr(type));
}

static bool isAnyZero(Value value) {
  return matchPattern(value, m_AnyZeroFloat()) || matchPattern(value, m_Zero());
}

/// Leaves in `first` what computes and stores one part of the loop.
void Splitter::keepConstantPart(GridOp first, scf::ForOp range) {
  while (&first.getBody()->back() != range)
    first.getBody()->back().erase();
  // The part comes first, because the order for L2 works on the last indices.
  Value part = insertIndex(first, 0, builder.getIndexAttr(parts), /*step=*/1);
  builder.setInsertionPoint(range);
  restrict(range, part, constant(parts));
  if (isSum)
    for (OpOperand &start : range.getInitArgsMutable())
      start.set(createZero(builder, start.get().getType()));
  builder.setInsertionPointAfter(range);
  storeState(range.getResults(),
             getPlace(part, first.getBody()->getArguments().drop_front()));

  // A loop of one trip would hold its state, and all that is hoisted from it.
  if (getKnownTrips(loop) == parts) {
    range.getInductionVar().replaceAllUsesWith(range.getLowerBound());
    builder.setInsertionPoint(range);
    range.setLowerBound(constant(0));
    range.setUpperBound(constant(1));
    range.setStep(constant(1));
    IRRewriter rewriter(builder);
    (void)range.promoteIfSingleIteration(rewriter);
  }
}

/// True if a part may as well run these ops, as long as it writes nothing.
static bool isShortEpilogue(ArrayRef<Operation *> ops, GridOp grid) {
  auto isShort = [&](Operation *op) {
    if (isa<LoopLikeOpInterface, ProductOpInterface, CopyOp, AllocOp>(op))
      return false;
    // It would read what was not written.
    return llvm::all_of(getMemoryUses(op), [&](const MemoryUse &use) {
      return !use.isShared() &&
             (use.isWrite || isa<AtomicOp>(op) ||
              !isWrittenIn(use.root, grid) || isa<BlockArgument>(use.root));
    });
  };
  return llvm::all_of(ops, [&](Operation *op) {
    return llvm::all_of(collect<Operation *>(op), isShort);
  });
}

/// Makes `first` run a whole tile or a segment of one, as its first index says.
void Splitter::keepSegment(GridOp first, scf::ForOp range) {
  auto rest = llvm::to_vector(llvm::make_pointer_range(
      llvm::make_range(++range->getIterator(), first.getBody()->end())));
  bool isShort = isShortEpilogue(rest, first);
  builder.setInsertionPoint(range);
  Segment segment(builder,
                  insertIndex(first, 0, sharing.getSegments(), /*step=*/1));
  restrict(range, [&](Value trips, bool isEnd) {
    return segment.getTrip(builder, trips, isEnd);
  });
  for (OpOperand &start : range.getInitArgsMutable())
    if (isSum && !isAnyZero(start.get()))
      start.set(
          arith::SelectOp::create(builder, segment.isFirst, start.get(),
                                  createZero(builder, start.get().getType())));

  builder.setInsertionPointAfter(range);
  auto partial = scf::IfOp::create(builder, segment.isPartial);
  // A branch would keep the epilogue from overlapping the next tile. Without
  // one, its writes get their condition when the grid is distributed.
  if (!isShort) {
    auto whole = scf::IfOp::create(builder, segment.isWhole);
    for (Operation *op : rest)
      op->moveBefore(whole.thenYield());
  }
  builder.setInsertionPoint(partial.thenYield());
  storeState(range.getResults(), segment.slot);
}

/// Replaces the loop with the state of its first part, which a merge takes.
void Splitter::loadFirstParts(ArrayRef<Value> place) {
  for (auto [result, start, workspace] :
       llvm::zip_equal(loop.getResults(), loop.getInitArgs(), workspaces)) {
    Value state = LoadOp::create(builder, getWindow(builder, workspace, place));
    if (!isa<TensorType>(result.getType()))
      state = tensor::ExtractOp::create(builder, state, ValueRange());
    if (isSum)
      state = createSumOfParts(builder, state);
    // The first of a tile's segments has had the starting value.
    if (isSum && !sharing && !isAnyZero(start))
      state = createAddition(builder, start, state);
    result.replaceAllUsesWith(state);
  }
}

/// Erases what only fed the loop, including writes to shared buffers.
static void eraseUnreadTiles(GridOp grid) {
  eraseDeadOps(grid);
  SmallVector<AllocOp> buffers = collect<AllocOp>(grid);
  for (AllocOp buffer : llvm::reverse(buffers)) {
    auto users = llvm::to_vector(buffer->getUsers());
    if (llvm::all_of(users, [&](Operation *user) {
          return isa<CopyOp, StoreOp>(user) &&
                 !hasEffect<MemoryEffects::Read>(user, buffer.getResult());
        }))
      for (Operation *user : users)
        user->erase();
  }
  eraseDeadOps(grid);
}

/// Gives the second launch more blocks than tiles, if its work can be cut.
void Splitter::spreadSecondLaunch() {
  int64_t warps = stacksParts() ? kSharingWarps : kBandWarps;
  int64_t threads = warps * kWarpSize;
  int64_t bandElements = threads;
  if (sharing) {
    for (Value workspace : workspaces)
      bandElements = std::clamp(
          llvm::product_of(
              cast<MemRefType>(workspace.getType()).getShape().drop_front()) /
              kOpenBands,
          bandElements, threads * kMostOpenElements);
  } else if (stacksParts()) {
    bandElements = threads * kLoadsInFlight / 2 / parts;
  } else if (isSum) {
    bandElements *= std::clamp<int64_t>(kLoadsInFlight / (parts - 1), 2,
                                        kMostThreadElements);
  }

  if (std::optional<Bands> bands =
          subdivideElementwiseGrid(grid, bandElements)) {
    hasBands = true;
    grid.setWarps(warps);
    // Rows that no band loads need not be stored.
    for (Value workspace : workspaces)
      if (auto axis = bands->axes.find(workspace); axis != bands->axes.end()) {
        auto type = cast<MemRefType>(workspace.getType());
        SmallVector<int64_t> shape(type.getShape());
        shape[axis->second] = bands->rows;
        workspace.setType(type.clone(shape));
      }
  } else if (scf::ForOp last = findSharedLoop(grid)) {
    // Each of as many blocks as there were parts joins all states.
    explainChoice(last, "the same blocks share this loop");
    builder.setInsertionPoint(grid);
    Value count =
        sharing ? countPartsOfTile(builder, sharing) : constant(parts);
    restrict(last, appendIndex(grid, count, /*step=*/1), count);
  }
}

void Splitter::joinParts() {
  int64_t threads = kWarpSize * grid.getWarps().value_or(4);
  for (MergeOp merge : llvm::to_vector(grid.getOps<MergeOp>())) {
    LoadOp load = getLoadOfPart(merge.getState().front());
    if (!load || !llvm::is_contained(workspaces, load.getSource()))
      continue;
    int64_t elements = 0;
    for (Type type : merge.getResultTypes())
      elements += llvm::divideCeilSigned(countElements(type), threads);
    int64_t group =
        std::clamp<int64_t>(kLoadsInFlight / elements, 1, kLoadsInFlight / 2);
    int64_t first = load.getType().getNumElements();
    builder.setInsertionPoint(merge);
    if (sharing)
      mergeCountedParts(
          merge, TileParts(builder, grid.getBody()->getArgument(0)).count,
          std::min(group, kMostOpenGroup), /*zeroIsNeutral=*/isSum);
    // A tile that is too small to cut is as narrow as a band.
    else if (stacksParts() && (hasBands || first <= threads))
      addStackedParts(
          merge, parts,
          std::clamp<int64_t>(kLoadsInFlight * threads / first, 1, parts));
    else
      mergeOtherParts(merge, parts, group, /*mayScan=*/!isSum);
  }
}

void Splitter::run() {
  allocateWorkspace();
  IRMapping mapping;
  auto first = cast<GridOp>(builder.clone(*grid, mapping));
  auto range = cast<scf::ForOp>(mapping.lookup(loop.getOperation()));
  grid->removeAttr(kOccupancyAttr);
  if (sharing)
    keepSegment(first, range);
  else
    keepConstantPart(first, range);

  builder.setInsertionPoint(loop);
  if (sharing) {
    Value index = insertIndex(grid, 0, sharing.getJoins(), /*step=*/1);
    loadFirstParts(TileParts(builder, index).firstSlot);
  } else {
    loadFirstParts(getPlace(constant(0), grid.getBody()->getArguments()));
  }
  loop.erase();
  eraseUnreadTiles(grid);
  spreadSecondLaunch();
  joinParts();

  builder.setInsertionPointAfter(grid);
  for (Value workspace : workspaces)
    memref::DeallocOp::create(builder, workspace);
}

static void splitGrid(GridOp grid) {
  Split split = chooseSplit(grid);
  grid.walk([](scf::ForOp loop) {
    loop->removeDiscardableAttr(kSplitAttr);
    loop->removeDiscardableAttr(kSplitCostsAttr);
  });
  if (split.loop)
    Splitter(grid, split).run();
}

namespace {
struct SplitReductionsPass
    : tile::impl::SplitReductionsPassBase<SplitReductionsPass> {
  LogicalResult run(ModuleOp module) override {
    llvm::for_each(collect<GridOp>(module), splitGrid);
    return success();
  }
};
} // namespace
