//===- OverlapLaunches.cpp - Starts a launch before the last ends ---------===//

#include "PassSupport.h"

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

static LogicalResult overlapLaunches(LaunchOp launch) {
  LaunchOp previous = getPreviousLaunch(launch);
  if (!previous || !getTarget(launch).hasTma())
    return success();
  auto builder = OpBuilder::atBlockBegin(previous.getBody());
  StartNextLaunchOp::create(builder, launch.getLoc());

  // Only setting up the block overlaps.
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
