//===- OverlapLaunches.cpp - Shortens the gap between launches ------------===//

#include "PassSupport.h"

#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_OVERLAPLAUNCHESPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// True if only the host's own work lies between `launch` and another.
static bool followsLaunch(LaunchOp launch) {
  for (Operation *op = launch->getPrevNode(); op; op = op->getPrevNode())
    if (op->getNumRegions() > 0)
      return isa<LaunchOp>(op);
  return false;
}

static LogicalResult overlapLaunches(LaunchOp launch) {
  if (!followsLaunch(launch) || !getTarget(launch).hasTma())
    return success();
  OpBuilder builder(
      &*llvm::find_if(*launch.getBody(), llvm::IsaPred<GridOp, RolesOp>));
  AwaitLaunchesOp::create(builder, launch.getLoc());
  return success();
}

namespace {
struct OverlapLaunchesPass
    : tile::impl::OverlapLaunchesPassBase<OverlapLaunchesPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, overlapLaunches);
  }
};
} // namespace
