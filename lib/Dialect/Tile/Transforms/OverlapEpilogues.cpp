//===- OverlapEpilogues.cpp - Gives tcgen05 products a warp of their own --===//
//
// Tiles take turns between two accumulators. The consumers put the initial
// value into one and release it as "ready"; the multiplying thread runs the
// loop, and the tensor core then releases it as "done". That thread is never
// later than the consumers would have been, so it adds no way to deadlock.
//
//===----------------------------------------------------------------------===//

#include "PassSupport.h"
#include "Skeleton.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/Analysis/SharedMemory.h"
#include "tile/Dialect/Tile/Transforms/Passes.h"
#include "tile/Target/TensorMemory.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_OVERLAPEPILOGUESPASS
#include "tile/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace tile

static constexpr int64_t kAccumulators = 2;

namespace {

class EpilogueOverlapper {
public:
  EpilogueOverlapper(ReserveTmemOp reserve, RolesOp roles, GridOp grid)
      : launch(reserve->getParentOfType<LaunchOp>()), reserve(reserve),
        roles(roles), grid(grid), builder(reserve), loc(launch.getLoc()),
        columns(reserve.getColumnsAttr().getInt()), slice(grid) {}

  /// Finds the loop and the accesses around it, or says why it cannot.
  llvm::Error match();
  void rewrite();

private:
  bool canRunAlone(Operation &op);
  Value getAddress(Value address, Value slot);
  /// Puts the initial value into an accumulator, and hands that over.
  void prepare(Value slot);
  void buildMultiplier();

  LaunchOp launch;
  ReserveTmemOp reserve;
  RolesOp roles;
  GridOp grid;
  OpBuilder builder;
  Location loc;
  int64_t columns;
  ScalarSlice slice;

  TmemStoreOp start;
  DenseElementsAttr initial;
  scf::ForOp loop;
  SmallVector<TmemLoadOp> loads;
  Value ready;
  Value done;
};

} // namespace

/// True if an op of the loop needs no other thread. Adds its inputs to `slice`.
bool EpilogueOverlapper::canRunAlone(Operation &op) {
  if (isa<ReceiveOp, ReleaseOp>(op))
    return llvm::all_of(op.getOperand(0).getUsers(), [&](Operation *user) {
      return !isa<ReceiveOp, ReleaseOp>(user) || user->getParentOp() == loop;
    });
  if (op.getNumRegions() > 0 ||
      !(isa<TmemGemmOp>(op) || isMemoryEffectFree(&op)) ||
      llvm::any_of(op.getResultTypes(), llvm::IsaPred<TensorType>))
    return false;
  return llvm::all_of(op.getOperands(), [&](Value operand) {
    return operand.getParentBlock() == loop.getBody() ||
           succeeded(slice.add(operand));
  });
}

llvm::Error EpilogueOverlapper::match() {
  SmallVector<TmemGemmOp> gemms = collect<TmemGemmOp>(grid);
  if (gemms.size() == 1)
    loop = dyn_cast<scf::ForOp>(gemms[0]->getParentOp());
  if (!loop || loop->getParentOp() != grid || loop.getNumResults() > 0 ||
      gemms[0].getAddress() != reserve.getAddress() ||
      failed(slice.addControlOf(gemms[0])) ||
      !llvm::all_of(*loop.getBody(),
                    [&](Operation &op) { return canRunAlone(op); }))
    return refuse("no single loop only multiplies what the producer delivers");

  SmallVector<TmemStoreOp> stores = collect<TmemStoreOp>(grid);
  loads = collect<TmemLoadOp>(grid);
  if (stores.size() == 1) {
    start = stores[0];
    Value value = start.getValue();
    if (auto convert = value.getDefiningOp<ConvertLayoutOp>())
      value = convert.getSource();
    if (auto constant = value.getDefiningOp<arith::ConstantOp>())
      initial = dyn_cast<SplatElementsAttr>(constant.getValue());
  }
  if (!initial || start->getParentOp() != grid ||
      !start->isBeforeInBlock(loop) ||
      start.getAddress() != reserve.getAddress() || loads.empty() ||
      llvm::any_of(loads, [&](TmemLoadOp load) {
        return load->getParentOp() != grid || load->isBeforeInBlock(loop);
      }))
    return refuse("the accumulator is not a constant before the loop, and only "
                  "read after it");

  constexpr int64_t barrierBytes = 64;
  auto blocks = static_cast<int64_t>(launch.getBlocksPerSm());
  if (blocks * kAccumulators * columns > tmem::kColumns)
    return refuse("two accumulators do not fit in tensor memory");
  if (blocks * (SharedMemoryPlan(launch).bytes + barrierBytes) +
          (blocks - 1) * Target::kReservedSharedBytes >
      getTarget(launch).sharedBytes)
    return refuse("shared memory has no room for more mbarriers");
  return llvm::Error::success();
}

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
  TmemGemmOp gemm = collect<TmemGemmOp>(thread).front();
  gemm.getAddressMutable().assign(getAddress(gemm.getAddress(), slot));
  gemm.setAlone(true);
  builder.setInsertionPointToEnd(body);
  ReleaseOp::create(builder, loc, done, Value());
  for (ReleaseOp release : collect<ReleaseOp>(thread)) {
    release.setAfterGemms(true);
    release.setAlone(true);
    release.getChannel().getDefiningOp<ChannelOp>().setWarps(1);
  }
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

static LogicalResult overlapEpilogues(LaunchOp launch) {
  SmallVector<ReserveTmemOp> reserves = collect<ReserveTmemOp>(launch);
  SmallVector<RolesOp> roles = collect<RolesOp>(launch);
  SmallVector<GridOp> grids = collect<GridOp>(launch);
  if (reserves.empty() || roles.empty() || grids.empty())
    return success();
  EpilogueOverlapper overlapper(reserves[0], roles[0], grids[0]);
  if (llvm::Error error = overlapper.match()) {
    explainRefusal(launch, "the epilogue does not overlap the next tile: " +
                               llvm::toString(std::move(error)));
    return success();
  }
  overlapper.rewrite();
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
  void runOnOperation() override {
    if (failed(
            forEachLaunch(getOperation(), Decided::Buffers, overlapEpilogues)))
      signalPassFailure();
  }
};
} // namespace
