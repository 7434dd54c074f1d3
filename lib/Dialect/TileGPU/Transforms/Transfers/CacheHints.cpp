//===- CacheHints.cpp - Tells L2 what it need not keep --------------------===//

#include "Transfers/CacheHints.h"

#include "Dispatch/Rereading.h"
#include "Grid/Counting.h"
#include "Grid/Segments.h"
#include "PassSupport.h"
#include "Schedule/Rings.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/IR/CacheHint.h"
#include "tile/Layout/Shared.h"

using namespace mlir;
using namespace tile;

static std::string describe(Operation *op, CacheHint hint) {
  return llvm::formatv("{0} has the cache hint {1}",
                       op->getName().stripDialect(), stringifyCacheHint(hint));
}

static void evictFirst(Operation *op, StringRef reason) {
  if (getCacheHint(op))
    return;
  setCacheHint(op, CacheHint::EvictFirst);
  explainChoice(op, describe(op, CacheHint::EvictFirst) + ": " + reason);
}

/// The accesses in a loop's body that each trip of each block makes to a tile
/// of global memory that is its own.
template <typename OpT>
static SmallVector<OpT> findSweeps(scf::ForOp loop, GridOp grid, Facts &facts) {
  return llvm::filter_to_vector(loop.getOps<OpT>(), [&](OpT access) {
    return isGlobalMemRef(access.getWindow().getType()) &&
           movesWith(access, loop.getInductionVar(), facts) &&
           countSharers(access, grid, facts) == 1;
  });
}

/// False if the resident blocks together read too little to fill L2.
static bool mayStrainL2(LoadOp load, scf::ForOp loop, Facts &facts) {
  constexpr double leastBytes = 32768;
  return countTrips(loop, facts) *
             static_cast<double>(load.getType().getNumElements() *
                                 getElementBytes(load.getType())) >=
         leastBytes;
}

/// What the last pass has read or written is newer than what it still needs
/// from the one before, and would push that out.
static void hintLastPass(GridOp grid, Facts &facts) {
  auto loops = llvm::to_vector(grid.getOps<scf::ForOp>());
  DenseSet<Value> swept;
  ArrayRef<scf::ForOp> last;
  for (auto [number, loop] : llvm::enumerate(loops)) {
    SmallVector<LoadOp> loads = findSweeps<LoadOp>(loop, grid, facts);
    if (llvm::any_of(loads, [&](LoadOp load) {
          return swept.contains(load.getSource()) &&
                 mayStrainL2(load, loop, facts);
        }))
      last = ArrayRef(loops).drop_front(number);
    for (LoadOp load : loads)
      swept.insert(load.getSource());
  }
  constexpr StringLiteral reason = "it makes room for what is read again";
  for (scf::ForOp loop : last) {
    for (LoadOp load : findSweeps<LoadOp>(loop, grid, facts))
      evictFirst(load, reason);
    for (StoreOp store : findSweeps<StoreOp>(loop, grid, facts))
      evictFirst(store, reason);
  }
}

void tile::chooseCacheHints(LaunchOp launch, Facts &facts) {
  const Target &target = getTarget(launch);
  launch.walk([&](Operation *op) {
    std::optional<CacheHint> hint = getCacheHint(op);
    if (!hint)
      return;
    // Eviction policies came with cp.async.
    if (target.hasCpAsync())
      return explainChoice(op, describe(op, *hint));
    explainRefusal(op, "cache hint is dropped: it needs sm_80 or later, not " +
                           target.name);
    op->removeAttr(kCacheAttr);
  });
  if (target.hasCpAsync())
    for (GridOp grid : launch.getOps<GridOp>())
      hintLastPass(grid, facts);
}

void tile::dropHintsOfCpAsync(LaunchOp launch) {
  launch.walk([](Operation *op) {
    if (getAsyncUnit(op) == AsyncUnit::CpAsync && op->removeAttr(kCacheAttr))
      explainRefusal(op, "cache hint is dropped: ptxas miscompiles a cp.async "
                         "that has one");
  });
}

/// True if no block reads a tile of the copy twice.
static bool sweepsOnce(CopyOp copy, GridOp grid, Facts &facts) {
  auto loop = copy->getParentOfType<scf::ForOp>();
  // An outer loop may go over the same tiles again.
  return !slides(copy, grid) &&
         (getLoopDepth(copy) == 0 ||
          (getLoopDepth(copy) == 1 && loop && grid->isAncestor(loop) &&
           movesWith(copy, loop.getInductionVar(), facts)));
}

/// Tests on the host what `hintIfReadOnce` cannot prove. Null if that is no
/// use.
static Value testIfReadOnce(CopyOp copy, GridOp grid, bool isMulticast,
                            Facts &facts) {
  constexpr int64_t manyTiles = 1 << 10;
  auto launch = grid->getParentOfType<LaunchOp>();
  Value source = copy.getSource();
  bool mayStraddle = straddlesLines(copy);
  if (isView(source.getType()) ||
      (mayStraddle &&
       launch->isAncestor(source.getParentBlock()->getParentOp())))
    return {};
  OpBuilder builder(launch);
  Counting host(builder, copy.getLoc(), builder.getIndexType());
  auto getKnown = [&](OpFoldResult value) {
    std::optional<int64_t> known = facts.get(value).getValue();
    return known ? host.get(*known) : cast<Value>(value);
  };
  Value one = host.get(1);
  Value many = host.get(manyTiles);
  Value tiles = one;
  Value sharers = one;
  int64_t leastSharers = 1;
  for (auto [index, bound, step] :
       llvm::drop_begin(llvm::zip_equal(grid.getBody()->getArguments(),
                                        grid.getBounds(), grid.getSteps()),
                        getSharing(grid) ? 1 : 0)) {
    Value size = getKnown(bound);
    Value count =
        host.min(host.apply<arith::CeilDivUIOp>(size, host.get(step)), many);
    tiles = host.min(host.mul(tiles, count), many);
    if (movesWith(copy, index, facts))
      continue;
    sharers = host.min(host.mul(sharers, count), many);
    leastSharers = std::min(
        manyTiles, leastSharers * getConstantIntValue(count).value_or(1));
  }
  if (leastSharers > 2)
    return {};
  Value most = host.get(2);
  if (!isMulticast) {
    Value wave = host.get(getTarget(grid).multiprocessors);
    most = host.select(host.less(wave, tiles), one, most);
  }
  Value holds =
      host.apply<arith::CmpIOp>(arith::CmpIPredicate::ule, sharers, most);

  if (mayStraddle) {
    int64_t line = kCacheLineBytes / getElementBytes(source.getType());
    auto layout = memref::ExtractStridedMetadataOp::create(
        builder, copy.getLoc(), source);
    for (auto [stride, fact] : llvm::zip_equal(
             layout.getStrides(), facts.getMemRef(source).strides)) {
      if (fact.getValue() == 1 || fact.isMultipleOf(line))
        continue;
      if (fact.getValue())
        return {};
      Value rest = host.apply<arith::RemUIOp>(stride, host.get(line));
      holds = host.apply<arith::AndIOp>(holds, host.equal(rest, host.get(0)));
    }
  }
  return getConstantIntValue(holds) ? Value() : holds;
}

Value tile::hintIfReadOnce(CopyOp copy, bool isMulticast, Facts &facts) {
  constexpr StringLiteral reason = "no later block reads its tiles";
  auto grid = copy->getParentOfType<GridOp>();
  if (getCacheHint(copy) || !sweepsOnce(copy, grid, facts))
    return {};
  // The next tile of a row shares a cache line that this one straddles.
  bool inStep = isMulticast || hasOneWave(grid);
  if (!straddlesLines(copy) &&
      countSharers(copy, grid, facts) <= (inStep ? 2 : 1)) {
    evictFirst(copy, reason);
    return {};
  }
  Value condition = testIfReadOnce(copy, grid, isMulticast, facts);
  if (condition)
    explainChoice(copy, "copy is evicted first in a launch where " + reason);
  return condition;
}

void tile::evictFirstIf(Value condition, SmallVector<Operation *> loads) {
  llvm::sort(loads, std::mem_fn(&Operation::isBeforeInBlock));
  OpBuilder builder(loads.back());
  auto branch = scf::IfOp::create(builder, loads.back()->getLoc(), condition,
                                  /*withElseRegion=*/true);
  builder.setInsertionPoint(branch.thenYield());
  for (Operation *load : loads) {
    setCacheHint(builder.clone(*load), CacheHint::EvictFirst);
    load->moveBefore(branch.elseYield());
  }
}
