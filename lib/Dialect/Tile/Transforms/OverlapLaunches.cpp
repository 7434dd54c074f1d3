//===- OverlapLaunches.cpp - Starts a launch before the last ends ---------===//

#include "PassSupport.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_OVERLAPLAUNCHESPASS
#include "tile/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace tile

/// The launch before this one, if only the host's own work lies between.
static LaunchOp getPreviousLaunch(LaunchOp launch) {
  for (Operation *op = launch->getPrevNode(); op; op = op->getPrevNode())
    if (op->getNumRegions() > 0)
      return dyn_cast<LaunchOp>(op);
  return {};
}

static SmallVector<MemoryUse> getGlobalUses(LaunchOp launch) {
  SmallVector<MemoryUse> uses = getMemoryUses(launch);
  launch.walk([&](TmaStoreOp store) {
    for (Value root : getRoots(store.getMap()))
      uses.push_back({root, /*isWrite=*/true});
  });
  llvm::erase_if(uses, std::mem_fn(&MemoryUse::isShared));
  return uses;
}

static LogicalResult overlapLaunches(LaunchOp launch) {
  LaunchOp previous = getPreviousLaunch(launch);
  if (!previous || !getTarget(launch).hasTma())
    return success();
  auto builder = OpBuilder::atBlockBegin(previous.getBody());
  StartNextLaunchOp::create(builder, launch.getLoc());

  // Any launch of the chain may still be running.
  bool depends = false;
  SmallVector<MemoryUse> uses = getGlobalUses(launch);
  for (; previous && !depends; previous = getPreviousLaunch(previous))
    depends = conflict(uses, getGlobalUses(previous));

  // Even an independent launch must not end first, since the next waits only
  // for it.
  builder.setInsertionPointToEnd(launch.getBody());
  if (depends)
    builder.setInsertionPoint(
        &*llvm::find_if(*launch.getBody(), llvm::IsaPred<GridOp, RolesOp>));
  AwaitLaunchesOp::create(builder, launch.getLoc());
  return success();
}

namespace {
struct OverlapLaunchesPass
    : tile::impl::OverlapLaunchesPassBase<OverlapLaunchesPass> {
  void runOnOperation() override {
    if (failed(
            forEachLaunch(getOperation(), Decided::Accesses, overlapLaunches)))
      signalPassFailure();
  }
};
} // namespace
