//===- AllocateShared.cpp - Places buffers in shared memory ---------------===//

#include "PassSupport.h"
#include "Schedule/Rings.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Analysis/Registers.h"
#include "tile/Dialect/TileGPU/Analysis/SharedMemory.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"
#include "tile/Target/TensorMemory.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_ALLOCATESHAREDPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// Checks that the pinned number of blocks fit on a multiprocessor, and raises
/// `bytes` until one more does not.
static LogicalResult honorOccupancy(LaunchOp launch, int64_t &bytes) {
  if (llvm::none_of(collect<GridOp>(launch),
                    [](GridOp grid) { return getOccupancy(grid).has_value(); }))
    return success();
  const Target &target = getTarget(launch);
  auto blocks = static_cast<int64_t>(launch.getBlocksPerSm());
  int64_t limit = getSharedLimit(launch);
  if (bytes > limit)
    return emitError(launch.getLoc())
           << "this grid needs " << bytes << " bytes of shared memory, but "
           << blocks << " blocks on a multiprocessor of " << target.name
           << " can have only " << limit << " each";
  for (ReserveTmemOp reserve : launch.getOps<ReserveTmemOp>())
    if (blocks * reserve.getColumnsAttr().getInt() > tmem::kColumns)
      return emitError(launch.getLoc())
             << blocks << " blocks of " << reserve.getColumns()
             << " columns do not fit in tensor memory";
  int64_t crowding =
      (target.sharedBytes + Target::kReservedSharedBytes) / (blocks + 1) + 1;
  bytes = std::max(bytes, std::min(crowding, limit));
  explainChoice(launch,
                "each multiprocessor runs " + Twine(blocks) + " blocks");
  return success();
}

/// The registers of the tiles that wait while a cluster exchanges its states.
/// Narrow elements count as widened.
static int64_t countHeldRegisters(AllGatherOp exchange) {
  Block *body = exchange->getBlock();
  int64_t count = 0;
  for (Operation &op : llvm::make_range(body->begin(), exchange->getIterator()))
    for (Value tile : op.getResults())
      if (isa<TensorType>(tile.getType()) && !isCheapTile(tile) &&
          llvm::any_of(tile.getUsers(), [&](Operation *user) {
            return exchange->isBeforeInBlock(
                body->findAncestorOpInBlock(*user));
          }))
        count += std::max(countRegisters(tile),
                          getLayout(tile).getSize(Axis::Register));
  return count;
}

/// The blocks of a cluster all load, then wait, and then store, so only other
/// clusters keep memory busy. Left alone, ptxas would spend their registers.
static void boundRegisters(LaunchOp launch, GridOp grid) {
  constexpr int64_t workingRegisters = 26;
  constexpr int64_t enoughWarps = 32;
  if (grid.getOps<AllGatherOp>().empty() || getOccupancy(grid) ||
      !collect<LoopLikeOpInterface>(grid).empty())
    return;
  int64_t held = 0;
  for (AllGatherOp exchange : grid.getOps<AllGatherOp>())
    held = std::max(held, countHeldRegisters(exchange));
  grid.walk([&](Operation *op) {
    for (Value tile : op->getResults())
      held = std::max(held, countRegisters(tile));
  });
  int64_t blocks = std::min(enoughWarps / getWarps(grid), kMaxOccupancy);
  while (blocks > 1 && getRegisterLimit(blocks * launch.getThreads()) <
                           held + workingRegisters)
    --blocks;
  if (blocks == 1)
    return;
  launch.setBlocksPerSm(blocks);
  explainChoice(launch,
                llvm::formatv("a thread needs about {0} registers, which are "
                              "bounded for {1} blocks on a multiprocessor",
                              held + workingRegisters, blocks));
}

static LogicalResult allocateShared(LaunchOp launch) {
  SharedMemoryPlan plan(launch);
  const Target &target = getTarget(launch);
  if (plan.bytes > target.sharedBytes)
    return emitError(launch.getLoc())
           << "this grid needs " << plan.bytes
           << " bytes of shared memory, but the limit on " << target.name
           << " is " << target.sharedBytes;
  if (failed(honorOccupancy(launch, plan.bytes)))
    return failure();
  for (GridOp grid : launch.getOps<GridOp>())
    boundRegisters(launch, grid);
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
