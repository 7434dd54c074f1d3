//===- AwaitCopies.cpp - Waits for copies outside pipelines ---------------===//

#include "PassSupport.h"
#include "Transfers/CacheHints.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_AWAITCOPIESPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// A pipeline waits for the copies into its rings itself.
static bool needsWait(Operation *op) {
  if (auto gather = dyn_cast<GatherCopyOp>(op))
    return !gather.getTarget().getDefiningOp<SlotOp>();
  auto copy = dyn_cast<CopyOp>(op);
  return copy && !copy.getTarget().getDefiningOp<SlotOp>();
}

static void awaitCopiesIn(Block *block) {
  SmallVector<MemoryUse> inFlight;
  auto awaitBefore = [&](Block::iterator place, Location loc) {
    OpBuilder builder(block, place);
    CommitCopiesOp::create(builder, loc);
    AwaitCopiesOp::create(builder, loc, 0);
    inFlight.clear();
  };
  for (Operation &op : *block) {
    if (inFlight.empty() && !needsWait(&op))
      continue;
    // Buffers are not placed yet, so any other use of shared memory may be of
    // these bytes.
    SmallVector<MemoryUse> uses = getMemoryUses(&op);
    bool usesShared = llvm::any_of(uses, std::mem_fn(&MemoryUse::isShared));
    if (!inFlight.empty() &&
        (conflict(inFlight, uses) || (usesShared && !needsWait(&op)) ||
         op.getNumRegions() > 0 || op.hasTrait<OpTrait::IsTerminator>() ||
         isa<CommitCopiesOp, AwaitCopiesOp, BarrierOp>(op)))
      awaitBefore(op.getIterator(), op.getLoc());
    if (needsWait(&op))
      llvm::append_range(inFlight, uses);
  }
  if (!inFlight.empty())
    awaitBefore(block->end(), block->back().getLoc());
}

static LogicalResult awaitCopies(LaunchOp launch) {
  // Only now is it known which transfers are by cp.async.
  dropHintsOfCpAsync(launch);
  launch.walk([](Block *block) { awaitCopiesIn(block); });
  return success();
}

namespace {
struct AwaitCopiesPass : tile::impl::AwaitCopiesPassBase<AwaitCopiesPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, awaitCopies);
  }
};
} // namespace
