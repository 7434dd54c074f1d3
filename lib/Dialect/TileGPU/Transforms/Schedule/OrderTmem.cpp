//===- OrderTmem.cpp - Orders the accesses to tensor memory ---------------===//
//
// The scheduler has placed the waits for products. Each warp waits for its own
// loads and stores, which only a barrier then shows to the others.
//
//===----------------------------------------------------------------------===//

#include "PassSupport.h"
#include "Schedule/OpEffects.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_ORDERTMEMPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// True if two loads or stores give each thread the same cells.
static bool haveSameOwners(Operation *a, Operation *b) {
  auto describe = [](Operation *op) -> std::tuple<Value, Attribute, Type> {
    if (auto load = dyn_cast<TmemLoadOp>(op))
      return {load.getAddress(), load.getLayout(), load.getType()};
    if (auto store = dyn_cast<TmemStoreOp>(op))
      return {store.getAddress(), store.getLayout(),
              store.getValue().getType()};
    return {};
  };
  auto [first, firstLayout, firstType] = describe(a);
  auto [second, secondLayout, secondType] = describe(b);
  return firstLayout == secondLayout && firstType == secondType &&
         isSameAddress(first, second);
}

/// Leaves no load or store of a block unordered when control leaves it.
static void separateAccesses(Block *block) {
  SmallVector<std::pair<Operation *, OpEffects>, 0> unordered;
  auto separateAt = [&](Block::iterator place) {
    if (unordered.empty())
      return;
    OpBuilder builder(block, place);
    createBarrier(builder, unordered.back().first->getLoc());
    unordered.clear();
  };
  for (Operation &op : *block) {
    if (isa<BarrierOp>(op))
      unordered.clear();
    bool isAccess = isa<TmemLoadOp, TmemStoreOp>(op);
    if ((unordered.empty() && !isAccess) ||
        op.hasTrait<OpTrait::IsTerminator>())
      continue;
    OpEffects effects(&op);
    if (llvm::any_of(unordered, [&](const auto &earlier) {
          return earlier.second.conflictsInColumns(effects) &&
                 !haveSameOwners(earlier.first, &op);
        }))
      separateAt(op.getIterator());
    if (isAccess)
      unordered.emplace_back(&op, std::move(effects));
  }
  separateAt(block->mightHaveTerminator()
                 ? block->getTerminator()->getIterator()
                 : block->end());
}

/// Has the tensor core report the end of each product, and release its slots.
static void signalProducts(GridOp grid, Value channel) {
  DenseSet<Value> operands = {channel};
  for (TmemGemmOp gemm : collect<TmemGemmOp>(grid)) {
    if (gemm.getAlone())
      continue;
    operands.insert_range(OpEffects(gemm).channels);
    OpBuilder builder(gemm->getBlock(), std::next(gemm->getIterator()));
    ReleaseOp::create(builder, gemm.getLoc(), channel, Value());
  }
  for (ReleaseOp release : collect<ReleaseOp>(grid))
    if (operands.contains(release.getChannel()))
      release.setAfterGemms(true);
  for (AwaitGemmsOp await : collect<AwaitGemmsOp>(grid)) {
    OpBuilder builder(await);
    AwaitTmemGemmsOp::create(builder, await.getLoc(), channel,
                             await.getPending());
    await.erase();
  }
}

static LogicalResult orderTmem(LaunchOp launch) {
  for (ReserveTmemOp reserve : collect<ReserveTmemOp>(launch)) {
    for (GridOp grid : collect<GridOp>(launch))
      signalProducts(grid, reserve.getChannel());
    launch.walk(separateAccesses);
    // Two clusters on the same multiprocessors could each hold the columns that
    // the other waits for. Taking over half of shared memory keeps them apart.
    if (launch.getClusterSize() > 1)
      launch.setSharedBytes(std::max<int64_t>(
          launch.getSharedBytesAttr().getInt(),
          getTarget(launch).sharedBytes / 2 + Target::kReservedSharedBytes));
  }
  return success();
}

namespace {
struct OrderTmemPass : tile::impl::OrderTmemPassBase<OrderTmemPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, orderTmem);
  }
};
} // namespace
