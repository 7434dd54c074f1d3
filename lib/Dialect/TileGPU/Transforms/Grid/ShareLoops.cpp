//===- ShareLoops.cpp - Shares a grid's loops among a cluster -------------===//
//
// Unlike a split, this takes no workspace and no second launch, so each block
// can keep its part of a row while the blocks exchange their states.
//
//===----------------------------------------------------------------------===//

#include "tile/Dialect/TileGPU/Transforms/ShareLoops.h"

#include "Dispatch/LoopParts.h"
#include "Dispatch/SplitReduction.h"
#include "PassSupport.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/Analysis/Rereads.h"
#include "tile/Dialect/Tile/IR/ClusterHint.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"
#include "tile/Layout/Shared.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_SHARELOOPSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// Each block holds the states of all.
constexpr int64_t kMostStateBytes = 32768;

static ArrayRef<int64_t> getStateShape(Type type) {
  auto tile = dyn_cast<RankedTensorType>(type);
  return tile ? tile.getShape() : ArrayRef<int64_t>();
}

static int64_t getStateBytes(Type type) {
  return llvm::product_of(getStateShape(type)) * getElementBytes(type);
}

static SmallVector<MemoryUse> getGlobalUses(Operation *op) {
  return llvm::filter_to_vector(getMemoryUses(op), [](const MemoryUse &use) {
    return isGlobalMemRef(use.root.getType());
  });
}

namespace {

/// Who runs each op of a grid's body. Every block runs those that are not here.
struct Division {
  explicit Division(GridOp grid);

  SmallVector<scf::ForOp> shared;
  /// These write to global memory.
  SmallVector<Operation *> ofFirstBlock;
};

class Sharer {
public:
  Sharer(GridOp grid, int64_t blocks)
      : grid(grid), blocks(blocks), b(grid.getLoc(), grid) {}
  void run(const Division &division);

private:
  Value constant(int64_t value) {
    return arith::ConstantIndexOp::create(b, value);
  }
  template <typename Op>
  Value compute(Value left, Value right) {
    return b.createOrFold<Op>(left, right);
  }
  Value isFirstBlock() {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::eq, rank,
                                 constant(0));
  }
  void restrict(scf::ForOp loop);
  MergeOp mergeSums(scf::ForOp loop);
  void exchange(MergeOp merge);

  GridOp grid;
  int64_t blocks;
  ImplicitLocOpBuilder b;
  Value rank;
};

} // namespace

Division::Division(GridOp grid) {
  for (Operation &op : *grid.getBody()) {
    auto loop = dyn_cast<scf::ForOp>(op);
    if (loop && (loop.getNumResults() > 0 || hasIndependentTrips(loop, grid)))
      shared.push_back(loop);
    else if (llvm::any_of(getGlobalUses(&op), std::mem_fn(&MemoryUse::isWrite)))
      ofFirstBlock.push_back(&op);
  }
}

static StringRef findObstacleInLoops(GridOp grid, ArrayRef<scf::ForOp> loops,
                                     int64_t blocks) {
  Facts facts;
  int64_t bytes = 0;
  bool gains = false;
  for (scf::ForOp loop : loops) {
    if (loop.getNumResults() == 0)
      continue;
    if (StringRef obstacle =
            findObstacleToSplit(grid, loop, /*isRequested=*/true);
        !obstacle.empty())
      return obstacle;
    if (getConstantIntValue(loop.getStep()).value_or(0) <= 0)
      return "a loop's step is not a positive constant";
    for (Type type : loop.getResultTypes()) {
      if (getStateBytes(type) % kWordBytes != 0)
        return "a loop carries a value that is not whole words of 4 bytes";
      bytes += getStateBytes(type);
    }
    gains |= getMostTrips(loop, facts).value_or(Fact().max) > 1;
  }
  if (!gains)
    return "no loop at the top level carries a state over several trips";
  return blocks * bytes > kMostStateBytes
             ? "the states of all blocks would take over 32 KiB"
             : "";
}

StringRef tile::findObstacleToCluster(GridOp grid, int64_t blocks) {
  const Target &target = getTarget(grid);
  // Clusters came with TMA, and large ones are for the chips of data centres.
  if (!target.hasTma())
    return "clusters need sm_90 or later";
  if (blocks > kMaxPortableCluster && target.capability >= 110)
    return "the target's clusters have at most 8 blocks";
  if (!collect<ProductOpInterface>(grid).empty() ||
      llvm::any_of(collect<AllocOp>(grid),
                   [](AllocOp buffer) { return isTmemRef(buffer.getType()); }))
    return "the grid has a product or tensor memory";
  Division division(grid);
  if (StringRef obstacle = findObstacleInLoops(grid, division.shared, blocks);
      !obstacle.empty())
    return obstacle;
  for (Operation *write : division.ofFirstBlock) {
    if (!write->use_empty() ||
        llvm::any_of(getMemoryUses(write), [](const MemoryUse &use) {
          return use.isWrite && use.isShared();
        }))
      return "every block needs a result of an op that writes global memory";
    for (Operation &other : *grid.getBody())
      if (!llvm::is_contained(division.ofFirstBlock, &other) &&
          conflict(getGlobalUses(write), getGlobalUses(&other)))
        return "one block would write memory that the others use";
  }
  return {};
}

/// Gives each block the same number of trips, until none are left. What a block
/// must keep is then easy to bound.
void Sharer::restrict(scf::ForOp loop) {
  Value trips = buildTripCount(b, loop);
  Value each = compute<arith::CeilDivUIOp>(trips, constant(blocks));
  Value before = compute<arith::MulIOp>(rank, each);
  Value start = compute<arith::AddIOp>(
      loop.getLowerBound(), compute<arith::MulIOp>(before, loop.getStep()));
  bool isEven = getConstantIntValue(trips).value_or(1) % blocks == 0;
  // The start of a block that has no trip may have wrapped.
  if (!isEven)
    each = compute<arith::MaxSIOp>(
        compute<arith::MinSIOp>(compute<arith::SubIOp>(trips, before), each),
        constant(0));
  Value end = compute<arith::AddIOp>(
      start, compute<arith::MulIOp>(each, loop.getStep()));
  loop.setLowerBound(start);
  loop.setUpperBound(
      isEven ? end : compute<arith::MinSIOp>(end, loop.getUpperBound()));
}

/// Says that states are added. Only the first block starts from the program's.
MergeOp Sharer::mergeSums(scf::ForOp loop) {
  for (OpOperand &start : loop.getInitArgsMutable())
    if (!isZero(start.get())) {
      Value zero =
          arith::ConstantOp::create(b, b.getZeroAttr(start.get().getType()));
      start.set(arith::SelectOp::create(b, isFirstBlock(), start.get(), zero));
    }
  b.setInsertionPointAfter(loop);
  auto merge = MergeOp::create(b, loop.getResultTypes(), loop.getResults());
  for (auto [part, whole] :
       llvm::zip_equal(loop.getResults(), merge.getResults()))
    part.replaceAllUsesExcept(whole, merge);
  Block *body = b.createBlock(&merge.getRegion());
  SmallVector<Value> sums;
  for (Type type : loop.getResultTypes())
    sums.push_back(body->addArgument(type, b.getLoc()));
  for (Value &sum : sums)
    sum = createAddition(b, sum, body->addArgument(sum.getType(), b.getLoc()));
  YieldOp::create(b, sums);
  return merge;
}

void Sharer::exchange(MergeOp merge) {
  b.setInsertionPoint(merge);
  SmallVector<Value> buffers;
  for (Value state : merge.getState()) {
    ArrayRef<int64_t> shape = getStateShape(state.getType());
    Value buffer = createStack(b, blocks, shape, getElementTypeOrSelf(state),
                               /*inner=*/static_cast<int>(shape.size()) - 1);
    buffers.push_back(buffer);
    if (!isa<TensorType>(state.getType()))
      state = tensor::SplatOp::create(
          b, RankedTensorType::get({}, state.getType()), state, ValueRange());
    StoreOp::create(b, state, getTileOfStack(b, buffer, rank));
  }
  AllGatherOp::create(b, buffers, /*offset=*/nullptr);
  for (auto [state, buffer] :
       llvm::zip_equal(merge.getStateMutable(), buffers)) {
    Value first = LoadOp::create(b, getTileOfStack(b, buffer, constant(0)));
    state.set(isa<TensorType>(state.get().getType())
                  ? first
                  : tensor::ExtractOp::create(b, first, ValueRange()));
  }
  mergeOtherParts(merge, blocks, /*group=*/blocks);
}

void Sharer::run(const Division &division) {
  rank = appendIndex(grid, b.getIndexAttr(blocks), /*step=*/1);
  for (Operation *op : division.ofFirstBlock) {
    b.setInsertionPoint(op);
    if (isa<scf::ForOp>(op))
      explainRefusal(op, "only the first block of the cluster runs this loop: "
                         "its trips may depend on each other");
    op->moveBefore(scf::IfOp::create(b, isFirstBlock()).thenYield());
  }
  for (scf::ForOp loop : division.shared) {
    explainChoice(loop, "loop is shared among the " + Twine(blocks) +
                            " blocks of a cluster");
    b.setInsertionPoint(loop);
    b.setLoc(loop.getLoc());
    restrict(loop);
    loop->setAttr(kSplitAttr, b.getI64IntegerAttr(1));
    if (loop.getNumResults() == 0)
      continue;
    MergeOp merge = findMerge(loop);
    exchange(merge ? merge : mergeSums(loop));
  }
}

static void shareLoops(GridOp grid) {
  auto hint = cast_if_present<IntegerAttr>(grid->removeAttr(kClusterAttr));
  if (!hint || hint.getValue().isOne())
    return;
  auto blocks = static_cast<int64_t>(hint.getValue().getZExtValue());
  if (StringRef obstacle = findObstacleToCluster(grid, blocks);
      !obstacle.empty())
    return explainRefusal(grid, "grid forms no clusters: " + obstacle);

  // A block that would get no trip is left out.
  Division division(grid);
  Facts facts;
  int64_t trips = 0;
  for (scf::ForOp loop : division.shared)
    trips = std::max(trips, getMostTrips(loop, facts).value_or(Fact().max));
  Sharer(grid,
         llvm::divideCeilSigned(trips, llvm::divideCeilSigned(trips, blocks)))
      .run(division);
}

namespace {
struct ShareLoopsPass : tile::impl::ShareLoopsPassBase<ShareLoopsPass> {
  LogicalResult run(ModuleOp module) override {
    llvm::for_each(collect<GridOp>(module), shareLoops);
    return success();
  }
};
} // namespace
