//===- AllocateShared.cpp - Places buffers in shared memory ---------------===//

#include "PassSupport.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Analysis/SharedMemory.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_ALLOCATESHAREDPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

static LogicalResult allocateShared(LaunchOp launch) {
  SharedMemoryPlan plan(launch);
  const Target &target = getTarget(launch);
  if (plan.bytes > target.sharedBytes)
    return emitError(launch.getLoc())
           << "this grid needs " << plan.bytes
           << " bytes of shared memory, but the limit on " << target.name
           << " is " << target.sharedBytes;
  Builder builder(launch);
  for (auto [op, offset] : plan.offsets)
    op->setAttr("offset", builder.getI64IntegerAttr(offset));
  launch.setSharedBytes(plan.bytes);
  explainChoice(launch,
                "grid uses " + Twine(plan.bytes) + " bytes of shared memory");
  return success();
}

namespace {
struct AllocateSharedPass
    : tile::impl::AllocateSharedPassBase<AllocateSharedPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, allocateShared);
  }
};
} // namespace
