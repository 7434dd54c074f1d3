//===- AllocateShared.cpp - Places buffers in shared memory ---------------===//

#include "PassSupport.h"
#include "Schedule/Rings.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/IR/IndexedAccess.h"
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

/// The warps of a block that reduces all load, then wait, and then store, so
/// only other blocks keep memory busy. Left alone, ptxas would spend their
/// registers. No estimate covers the addresses of views and of large gathers.
static void boundRegisters(LaunchOp launch, GridOp grid, int64_t bytes) {
  constexpr int64_t enoughWarps = 32;
  auto isPlain = [&](AccessOpInterface access) {
    TileWindow window = access.getWindow();
    std::optional<IndexedAccess> indexed = IndexedAccess::match(access);
    return !getLocatedAttr(window.getType()) &&
           (!indexed || !indexed->rows ||
            getLayout(indexed->rows->get()).getSize(Axis::Register) == 1);
  };
  if (launch.getPersistent() || getOccupancy(grid) ||
      collect<ReduceOp>(grid).empty() ||
      !collect<ProductOpInterface>(grid).empty() ||
      !llvm::all_of(collect<AccessOpInterface>(grid), isPlain))
    return;
  int64_t least = estimateRegisters(grid.getBody());
  // A cluster waits longest, and gains most from one more block.
  int64_t needed = launch.getClusterSize() > 1 ? least + kRegisterDoubt / 2
                                               : getComfortableRegisters(least);
  int64_t blocks = std::min(enoughWarps / getWarps(grid), kMaxOccupancy);
  while (blocks > 1 &&
         (getRegisterLimit(blocks * launch.getThreads()) < needed ||
          getSharedLimit(getTarget(launch), blocks) < bytes))
    --blocks;
  if (blocks == 1)
    return;
  launch.setBlocksPerSm(blocks);
  explainChoice(launch, "registers are bounded for " + Twine(blocks) +
                            " blocks on a multiprocessor");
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
    boundRegisters(launch, grid, plan.bytes);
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
