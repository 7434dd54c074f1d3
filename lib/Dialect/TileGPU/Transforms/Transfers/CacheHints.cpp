//===- CacheHints.cpp - Tells L2 what it need not keep --------------------===//

#include "Transfers/CacheHints.h"

#include "Dispatch/Rereading.h"
#include "PassSupport.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/IR/CacheHint.h"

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

static bool isReadOnce(CopyOp copy, bool inStep, Facts &facts) {
  auto grid = copy->getParentOfType<GridOp>();
  auto loop = copy->getParentOfType<scf::ForOp>();
  // An outer loop may go over the same tiles again, and the next tile of a row
  // shares a cache line that this one straddles.
  if (getLoopDepth(copy) > 1 || straddlesLines(copy) || slides(copy, grid) ||
      (getLoopDepth(copy) == 1 &&
       !(loop && grid->isAncestor(loop) &&
         movesWith(copy, loop.getInductionVar(), facts))))
    return false;
  return countSharers(copy, grid, facts) <= (inStep ? 2 : 1);
}

void tile::hintIfReadOnce(CopyOp copy, bool inStep, Facts &facts) {
  if (isReadOnce(copy, inStep, facts))
    evictFirst(copy, "no later block reads its tiles");
}
