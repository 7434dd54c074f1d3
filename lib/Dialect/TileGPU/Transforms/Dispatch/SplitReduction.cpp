//===- SplitReduction.cpp - Splits a long loop among blocks ---------------===//
//
// One launch writes each part's state to workspace. A second adds or merges
// them in a fixed order, so the result is deterministic, and runs the rest of
// the grid.
//
//===----------------------------------------------------------------------===//

#include "Dispatch/SplitReduction.h"

#include "PassSupport.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/IR/SplitHints.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_SPLITREDUCTIONSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// A second launch costs about as much as summing this many terms in a block.
constexpr int64_t kTermsPerLaunch = 1024;
/// How many elements of the partial sums a thread loads before it adds them.
constexpr int64_t kLoadsInFlight = 64;
/// A band gives each thread few enough elements to load all their parts at
/// once, and at most one wide store of a 16-bit type.
constexpr int64_t kBandWarps = 4;
constexpr int64_t kMostThreadElements = 8;
/// Beyond this many parts, more warps share them out.
constexpr int64_t kMostSerialParts = 1 + kLoadsInFlight;
constexpr int64_t kSharingWarps = 8;

namespace {

class Splitter {
public:
  Splitter(GridOp grid, scf::ForOp loop, int64_t parts)
      : grid(grid), loop(loop), parts(parts), merge(findMerge(loop)),
        builder(loop.getLoc(), grid) {}

  void run();

private:
  Value constant(int64_t value) {
    return arith::ConstantIndexOp::create(builder, value);
  }
  template <typename Op>
  Value compute(Value left, Value right) {
    return builder.createOrFold<Op>(left, right);
  }
  /// A constant wherever the value is known, so that what follows folds.
  Value materialize(OpFoldResult value) {
    std::optional<int64_t> known = Facts().get(value).getValue();
    return known ? constant(*known) : cast<Value>(value);
  }
  Value countSteps(Value extent, Value step);
  /// Narrows a loop to the iterations of one part.
  void restrict(scf::ForOp range, Value part);

  void allocateWorkspace();
  /// The place in `workspace` of the sum of one part of one iteration.
  TileWindow getWindow(Value workspace, Value part, ValueRange indices);
  void buildPartialSums();
  void loadFirstParts();
  void addOtherParts(LoadOp first, bool sharesParts);
  void trimWorkspace(const Bands &bands);
  void shareLastLoop(scf::ForOp last);

  GridOp grid;
  scf::ForOp loop;
  int64_t parts;
  /// Null for sums.
  MergeOp merge;
  ImplicitLocOpBuilder builder;
  /// The number of iterations along each index of the grid.
  SmallVector<Value> counts;
  /// For each sum: parts x iterations x the tile. Tiles are stored whole, so
  /// they are aligned and need no guards.
  SmallVector<Value> workspaces;
};

} // namespace

static std::optional<int64_t> countTrips(scf::ForOp loop) {
  Facts facts;
  Fact extent = facts.get(loop.getUpperBound()) +
                facts.get(loop.getLowerBound()) * Fact::getConstant(-1);
  int64_t step = facts.get(loop.getStep()).getValue().value_or(0);
  if (!extent.getValue() || step <= 0)
    return std::nullopt;
  return llvm::divideCeilSigned(std::max<int64_t>(extent.min, 0), step);
}

Value Splitter::countSteps(Value extent, Value step) {
  return compute<arith::CeilDivSIOp>(
      compute<arith::MaxSIOp>(extent, constant(0)), step);
}

void Splitter::allocateWorkspace() {
  Value tiles = constant(1);
  for (auto [bound, step] :
       llvm::zip_equal(grid.getBounds(), grid.getSteps())) {

    counts.push_back(countSteps(materialize(bound), constant(step)));
    tiles = compute<arith::MulIOp>(tiles, counts.back());
  }
  for (Type type : loop.getResultTypes()) {
    SmallVector<OpFoldResult> sizes = {builder.getIndexAttr(parts),
                                       getAsOpFoldResult(tiles)};
    if (auto tile = dyn_cast<RankedTensorType>(type))
      for (int64_t size : tile.getShape())
        sizes.push_back(builder.getIndexAttr(size));
    workspaces.push_back(
        memref::AllocOp::create(builder, sizes, getElementTypeOrSelf(type)));
  }
}

TileWindow Splitter::getWindow(Value workspace, Value part,
                               ValueRange indices) {
  Value zero = constant(0);
  Value tile = zero;
  for (auto [index, step, count] : llvm::zip(indices, grid.getSteps(), counts))
    tile =
        compute<arith::AddIOp>(compute<arith::MulIOp>(tile, count),
                               compute<arith::DivSIOp>(index, constant(step)));
  auto type = cast<MemRefType>(workspace.getType());
  SmallVector<Value> place = {part, tile};
  place.resize(type.getRank(), zero);
  return {workspace, place, type.getShape().drop_front(2)};
}

void Splitter::restrict(scf::ForOp range, Value part) {
  builder.setInsertionPoint(range);
  Value lower = materialize(range.getLowerBound());
  Value upper = materialize(range.getUpperBound());
  Value trips =
      countSteps(compute<arith::SubIOp>(upper, lower), range.getStep());
  auto getStart = [&](Value number) {
    Value trip = compute<arith::DivSIOp>(compute<arith::MulIOp>(number, trips),
                                         constant(parts));
    return compute<arith::AddIOp>(
        lower, compute<arith::MulIOp>(trip, range.getStep()));
  };
  Value first = getStart(part);
  // Instructions are chosen by the index's range, which must not be lost.
  if (Facts facts; facts.get(first).min < facts.get(lower).min)
    first = compute<arith::MaxSIOp>(first, lower);
  range.setLowerBound(first);
  range.setUpperBound(compute<arith::MinSIOp>(
      getStart(compute<arith::AddIOp>(part, constant(1))), upper));
}

void Splitter::buildPartialSums() {
  // The part comes first, because the order for L2 works on the last indices.
  SmallVector<OpFoldResult> bounds = {builder.getIndexAttr(parts)};
  SmallVector<int64_t> steps = {1};
  llvm::append_range(bounds, grid.getBounds());
  llvm::append_range(steps, grid.getSteps());
  auto partial = GridOp::create(builder, grid.getLoc(), bounds, steps,
                                grid.getWarpsAttr());
  if (Attribute occupancy = grid->removeAttr(kOccupancyAttr))
    partial->setAttr(kOccupancyAttr, occupancy);
  Value part = partial.getBody()->getArgument(0);
  ValueRange indices = partial.getBody()->getArguments().drop_front();

  builder.setInsertionPointToStart(partial.getBody());
  IRMapping mapping;
  mapping.map(grid.getBody()->getArguments(), indices);
  for (Operation &op :
       llvm::make_range(grid.getBody()->begin(), loop->getIterator()))
    builder.clone(op, mapping);
  auto range = cast<scf::ForOp>(builder.clone(*loop, mapping));

  restrict(range, part);
  for (OpOperand &start : range.getInitArgsMutable())
    if (!merge)
      start.set(arith::ConstantOp::create(
          builder, builder.getZeroAttr(start.get().getType())));

  builder.setInsertionPointAfter(range);
  for (auto [state, workspace] :
       llvm::zip_equal(range.getResults(), workspaces)) {
    Value tile = state;
    if (!isa<TensorType>(tile.getType()))
      tile = tensor::SplatOp::create(builder,
                                     RankedTensorType::get({}, tile.getType()),
                                     tile, ValueRange());
    StoreOp::create(builder, tile, getWindow(workspace, part, indices));
  }
  // A loop of one trip would hold its state, and all that is hoisted from it.
  if (countTrips(loop) == parts) {
    Operation *yield = range.getBody()->getTerminator();
    SmallVector<Value> arguments = {range.getLowerBound()};
    llvm::append_range(arguments, range.getInitArgs());
    IRRewriter rewriter(builder);
    rewriter.inlineBlockBefore(range.getBody(), range, arguments);
    rewriter.replaceOp(range, yield->getOperands());
    rewriter.eraseOp(yield);
  }
}

static Value add(ImplicitLocOpBuilder &builder, Value left, Value right) {
  if (isa<FloatType>(getElementTypeOrSelf(left)))
    return arith::AddFOp::create(builder, left, right);
  return arith::AddIOp::create(builder, left, right);
}

/// Replaces the loop with its first part. A sum also gets its starting value.
void Splitter::loadFirstParts() {
  builder.setInsertionPoint(loop);
  for (auto [result, start, workspace] :
       llvm::zip_equal(loop.getResults(), loop.getInitArgs(), workspaces)) {
    Value sum =
        LoadOp::create(builder, getWindow(workspace, constant(0),
                                          grid.getBody()->getArguments()));
    if (!isa<TensorType>(result.getType()))
      sum = tensor::ExtractOp::create(builder, sum, ValueRange());
    if (!merge && !matchPattern(start, m_AnyZeroFloat()) &&
        !matchPattern(start, m_Zero()))
      sum = add(builder, start, sum);
    result.replaceAllUsesWith(sum);
  }
  loop.erase();
}

void Splitter::addOtherParts(LoadOp first, bool sharesParts) {
  auto uses = llvm::to_vector(llvm::make_pointer_range(first->getUses()));
  builder.setInsertionPointAfter(first);
  // A part past the last one reads as zero.
  auto addParts = [&](Value sum, Value from, int64_t count) {
    if (sharesParts) {
      TileWindow window = first.getWindow();
      window.indices[0] = from;
      window.shape.insert(window.shape.begin(), count);
      window.dims.insert(window.dims.begin(), 0);
      Value stack = LoadOp::create(builder, window);
      return add(
          builder, sum,
          ReduceOp::create(builder, first.getType(), Combiner::Add, stack, 0));
    }
    SmallVector<Value> terms;
    for (int64_t offset = 0; offset < count; ++offset) {
      TileWindow window = first.getWindow();
      window.indices[0] = compute<arith::AddIOp>(from, constant(offset));
      terms.push_back(LoadOp::create(builder, window));
    }
    for (Value term : terms)
      sum = add(builder, sum, term);
    return sum;
  };

  int64_t threads = 32 * grid.getWarps().value_or(4);
  int64_t group = std::clamp<int64_t>(
      kLoadsInFlight * threads / first.getType().getNumElements(), 1,
      sharesParts ? parts : kLoadsInFlight / 2);
  Value total;
  if (parts - 1 <= group) {
    total = addParts(first, constant(1), parts - 1);
  } else {
    Value from = constant(1);
    Value to = constant(parts);
    auto groups = scf::ForOp::create(builder, from, to, constant(group),
                                     first.getResult());
    builder.setInsertionPointToStart(groups.getBody());
    scf::YieldOp::create(builder, addParts(groups.getRegionIterArg(0),
                                           groups.getInductionVar(), group));
    total = groups.getResult(0);
  }
  for (OpOperand *use : uses)
    use->set(total);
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

/// Rows that no band loads need not be stored.
void Splitter::trimWorkspace(const Bands &bands) {
  for (Value workspace : workspaces)
    if (auto axis = bands.axes.find(workspace); axis != bands.axes.end()) {
      auto type = cast<MemRefType>(workspace.getType());
      SmallVector<int64_t> shape(type.getShape());
      shape[axis->second] = bands.rows;
      workspace.setType(type.clone(shape));
    }
}

/// Gives the second launch the same parts, each of which joins all states.
void Splitter::shareLastLoop(scf::ForOp last) {
  explainChoice(last, "the same blocks share this loop");
  restrict(last, appendIndex(grid, builder.getIndexAttr(parts), /*step=*/1));
}

void Splitter::run() {
  allocateWorkspace();
  buildPartialSums();
  loadFirstParts();
  eraseUnreadTiles(grid);
  bool sharesParts = !merge && parts > kMostSerialParts;
  int64_t warps = sharesParts ? kSharingWarps : kBandWarps;
  int64_t threads = warps * kWarpSize;
  int64_t bandElements =
      sharesParts ? threads * kLoadsInFlight / 2 / parts
      : merge     ? threads
              : threads * std::clamp<int64_t>(kLoadsInFlight / (parts - 1), 2,
                                              kMostThreadElements);
  std::optional<Bands> bands = subdivideElementwiseGrid(grid, bandElements);
  if (bands) {
    grid.setWarps(warps);
    trimWorkspace(*bands);
  } else if (scf::ForOp last = findSharedLoop(grid)) {
    shareLastLoop(last);
  }
  if (merge) {
    int64_t elements = 0;
    for (Type type : merge.getResultTypes())
      elements +=
          isa<TensorType>(type)
              ? llvm::divideCeilSigned(cast<TensorType>(type).getNumElements(),
                                       kWarpSize * grid.getWarps().value_or(4))
              : 1;
    mergeOtherParts(merge, parts,
                    std::max<int64_t>(kLoadsInFlight / elements, 1));
  } else {
    // A tile that is too small to cut is as narrow as a band.
    for (LoadOp load : llvm::to_vector(grid.getOps<LoadOp>()))
      if (llvm::is_contained(workspaces, load.getSource()))
        addOtherParts(
            load, sharesParts &&
                      (bands || load.getType().getNumElements() <= threads));
  }
  builder.setInsertionPointAfter(grid);
  for (Value workspace : workspaces)
    memref::DeallocOp::create(builder, workspace);
}

/// How many parts fill the machine, if static sizes show that it pays.
static int64_t chooseParts(GridOp grid, scf::ForOp loop) {
  int64_t parts = getTarget(grid).multiprocessors;
  for (auto [bound, step] :
       llvm::zip_equal(grid.getBounds(), grid.getSteps())) {
    int64_t extent = Facts().get(bound).getValue().value_or(0);
    if (extent <= 0)
      return 1;
    parts /= llvm::divideCeilSigned(extent, step);
  }

  // A product outside the loop would be repeated in every part.
  int64_t termsPerTrip = 0;
  WalkResult walked = grid.walk([&](GemmOp gemm) {
    termsPerTrip = std::max(termsPerTrip, gemm.getK());
    return loop->isAncestor(gemm) ? WalkResult::advance()
                                  : WalkResult::interrupt();
  });
  if (walked.wasInterrupted() || termsPerTrip == 0)
    return 1;
  int64_t tripsPerPart = llvm::divideCeilSigned(kTermsPerLaunch, termsPerTrip);
  return std::min(parts, countTrips(loop).value_or(0) / tripsPerPart);
}

static void splitGrid(GridOp grid) {
  SmallVector<std::pair<scf::ForOp, int64_t>> requests;
  grid.walk([&](scf::ForOp loop) {
    loop->removeDiscardableAttr(kSplitCostsAttr);
    if (auto parts = dyn_cast_if_present<IntegerAttr>(
            loop->removeDiscardableAttr(kSplitAttr)))
      requests.emplace_back(loop, parts.getInt() == kOpenSplit
                                      ? chooseParts(grid, loop)
                                      : parts.getInt());
  });
  bool isAutomatic = requests.empty();
  if (isAutomatic)
    for (scf::ForOp loop : grid.getOps<scf::ForOp>())
      requests.emplace_back(loop, chooseParts(grid, loop));

  std::optional<Splitter> splitter;
  for (auto [loop, wanted] : requests) {
    int64_t parts = std::min(wanted, countTrips(loop).value_or(wanted));
    if (parts < 2)
      continue;
    StringRef obstacle = splitter
                             ? "another loop of the grid is"
                             : findObstacleToSplit(grid, loop, !isAutomatic);
    if (!obstacle.empty()) {
      explainRefusal(loop, "the sum is not split: " + obstacle);
      continue;
    }
    explainChoice(
        loop,
        llvm::formatv(findMerge(loop)
                          ? "the loop is split into {0} parts, which are merged"
                          : "the sum is split into {0} parts",
                      parts));
    splitter.emplace(grid, loop, parts);
  }
  if (splitter)
    splitter->run();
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
