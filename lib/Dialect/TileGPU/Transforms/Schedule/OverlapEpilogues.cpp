//===- OverlapEpilogues.cpp - Gives tcgen05 products a warp of their own --===//
//
// Tiles take turns between two accumulators. The consumers put the initial
// value into one and release it as "ready"; the multiplying thread runs the
// loop, and the tensor core then releases it as "done". That thread is never
// later than the consumers would have been, so it adds no way to deadlock.
//
//===----------------------------------------------------------------------===//

#include "Grid/Clusters.h"
#include "PassSupport.h"
#include "Schedule/ProductLoop.h"
#include "Schedule/Skeleton.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Analysis/SharedMemory.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"
#include "tile/Target/TensorMemory.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_OVERLAPEPILOGUESPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

namespace {

class EpilogueOverlapper : ProductLoop {
public:
  EpilogueOverlapper(ProductLoop product, ReserveTmemOp reserve, RolesOp roles,
                     GridOp grid)
      : ProductLoop(std::move(product)),
        launch(reserve->getParentOfType<LaunchOp>()), reserve(reserve),
        roles(roles), grid(grid), builder(reserve), loc(launch.getLoc()),
        columns(reserve.getColumnsAttr().getInt()) {}

  void rewrite();

private:
  Value getAddress(Value address, Value slot);
  /// Puts the initial value into an accumulator, and hands that over.
  void prepare(Value slot);
  void buildMultiplier();
  void joinPair(SingleThreadOp multiplier);

  LaunchOp launch;
  ReserveTmemOp reserve;
  RolesOp roles;
  GridOp grid;
  OpBuilder builder;
  Location loc;
  int64_t columns;
  Value ready;
  Value done;
};

} // namespace

Value EpilogueOverlapper::getAddress(Value address, Value slot) {
  return builder.createOrFold<arith::AddIOp>(
      loc, address,
      builder.createOrFold<arith::MulIOp>(
          loc, slot, createInteger(builder, loc, slot.getType(), columns)));
}

void EpilogueOverlapper::prepare(Value slot) {
  Value value = arith::ConstantOp::create(
      builder, loc, initial.reshape(start.getValue().getType()));
  TmemStoreOp::create(builder, start.getLoc(), value,
                      getAddress(start.getAddress(), slot), start.getLayout());
  ReleaseOp::create(builder, loc, ready, Value());
}

/// The warp after the producer's runs a copy of the grid, with only the loop.
void EpilogueOverlapper::buildMultiplier() {
  auto warps = static_cast<int64_t>(launch.getWarps());
  launch.setAddedWarps(std::max<uint64_t>(launch.getAddedWarps(), 2));
  roles.setWarps({warps, launch.getAddedWarpsAttr().getInt()});
  builder.setInsertionPointToEnd(&roles.getRegion(1).front());
  auto thread = SingleThreadOp::create(builder, loc, warps + 1);
  builder.createBlock(&thread.getRegion());
  cloneSkeleton(builder, grid, slice, [&](Operation *op, IRMapping &mapping) {
    if (op->getParentOp() == loop)
      builder.clone(*op, mapping);
  });

  Block *body = collect<GridOp>(thread).front().getBody();
  builder.setInsertionPointToStart(body);
  Value slot =
      AwaitReleaseOp::create(builder, loc, builder.getI32Type(), ready);
  TmemGemmOp clone = collect<TmemGemmOp>(thread).front();
  clone.getAddressMutable().assign(getAddress(clone.getAddress(), slot));
  clone.setAlone(true);
  builder.setInsertionPointToEnd(body);
  ReleaseOp::create(builder, loc, done, Value());
  for (ReleaseOp release : collect<ReleaseOp>(thread)) {
    release.setAfterGemms(true);
    release.setAlone(true);
    release.getChannel().getDefiningOp<ChannelOp>().setWarps(1);
  }
  if (reserve.getPair())
    joinPair(thread);
}

/// The first block of a pair multiplies for both.
void EpilogueOverlapper::joinPair(SingleThreadOp multiplier) {
  for (ReleaseOp release : collect<ReleaseOp>(multiplier))
    release.getChannel().getDefiningOp<ChannelOp>().setPair(true);
  auto prepared = ready.getDefiningOp<ChannelOp>();
  prepared.setPair(true);
  prepared.setBlocks(tmem::kPair);

  builder.setInsertionPoint(multiplier);
  Value isFirst = arith::CmpIOp::create(
      builder, loc, arith::CmpIPredicate::eq, getRankInPair(builder, launch),
      createInteger(builder, loc, builder.getIndexType(), 0));
  multiplier->moveBefore(scf::IfOp::create(builder, loc, isFirst).thenYield());

  // Freeing the columns takes over from the cluster's last barrier.
  Operation *last = &launch.getBody()->back();
  collect<FreeTmemOp>(launch).front()->moveAfter(last);
  cast<BlockSyncOp>(last).erase();
}

void EpilogueOverlapper::rewrite() {
  // The consumers issue no more products, so their channel is free for this.
  done = reserve.getChannel();
  done.getDefiningOp<ChannelOp>().setSlots(kAccumulators);
  ready = builder.clone(*done.getDefiningOp())->getResult(0);
  reserve.setColumns(kAccumulators * columns);
  collect<FreeTmemOp>(launch).front().setColumns(kAccumulators * columns);
  buildMultiplier();

  builder.setInsertionPoint(grid);
  for (int64_t slot : llvm::seq(kAccumulators))
    prepare(createInteger(builder, loc, builder.getI32Type(), slot));
  builder.setInsertionPoint(loop);
  Value slot = AwaitReleaseOp::create(builder, loc, builder.getI32Type(), done);
  for (TmemLoadOp load : loads) {
    builder.setInsertionPoint(load);
    load.getAddressMutable().assign(getAddress(load.getAddress(), slot));
  }
  builder.setInsertionPointAfter(loads.back());
  prepare(slot);
  loop.erase();
  start.erase();
}

static llvm::Error checkRoom(LaunchOp launch) {
  auto blocks = static_cast<int64_t>(launch.getBlocksPerSm());
  if (blocks * (SharedMemoryPlan(launch).bytes + ProductLoop::kBarrierBytes) +
          (blocks - 1) * Target::kReservedSharedBytes >
      getTarget(launch).sharedBytes)
    return refuse("shared memory has no room for more mbarriers");
  return llvm::Error::success();
}

static LogicalResult overlapEpilogues(LaunchOp launch) {
  SmallVector<ReserveTmemOp> reserves = collect<ReserveTmemOp>(launch);
  SmallVector<RolesOp> roles = collect<RolesOp>(launch);
  SmallVector<GridOp> grids = collect<GridOp>(launch);
  if (reserves.empty() || roles.empty() || grids.empty())
    return success();
  llvm::Expected<ProductLoop> product =
      ProductLoop::match(grids[0], reserves[0]);
  llvm::Error error = product.takeError();
  assert(!(error && reserves[0].getPair()) && "a pair's loop has changed");
  if (!error && !reserves[0].getPair())
    error = checkRoom(launch);
  if (error) {
    explainRefusal(launch, "the epilogue does not overlap the next tile: " +
                               llvm::toString(std::move(error)));
    return success();
  }
  EpilogueOverlapper(std::move(*product), reserves[0], roles[0], grids[0])
      .rewrite();
  explainChoice(
      launch,
      "one warp multiplies the next tile into a second accumulator, in " +
          Twine(reserves[0].getColumns()) + " columns in all");
  eraseDeadOps(launch);
  return success();
}

namespace {
struct OverlapEpiloguesPass
    : tile::impl::OverlapEpiloguesPassBase<OverlapEpiloguesPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, overlapEpilogues);
  }
};
} // namespace
