//===- Roles.cpp - Warp roles and the barriers among them -----------------===//

#include "Lowering.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;

/// Moves what a region without a terminator holds to the insertion point.
static void inlineHere(Emitter &emitter, Region &region) {
  emitter.getBlock()->getOperations().splice(emitter.getInsertionPoint(),
                                             region.front().getOperations());
}

/// ptxas honours `setmaxnreg` only if the roles are branches of one if-else.
static void lowerRoles(RolesOp op, Emitter &emitter) {
  Int warp = emitter.getUniformWarp();
  int64_t first = llvm::sum_of(op.getWarps());
  // The producer's code comes first: everything waits for its first loads.
  for (size_t index : llvm::reverse(llvm::seq(op.getNumRegions()))) {
    first -= op.getWarps()[index];
    scf::IfOp branch;
    if (index > 0) {
      branch = scf::IfOp::create(emitter, emitter.i1(first - 1 < warp),
                                 /*withElseRegion=*/true);
      emitter.setInsertionPointToStart(branch.thenBlock());
    }
    if (std::optional<ArrayRef<int64_t>> registers = op.getRegisters()) {
      bool isLeast = (*registers)[index] == *llvm::min_element(*registers);
      NVVM::SetMaxRegisterOp::create(
          emitter, (*registers)[index],
          isLeast ? NVVM::SetMaxRegisterAction::decrease
                  : NVVM::SetMaxRegisterAction::increase);
    }
    inlineHere(emitter, op.getRegion(index));
    if (branch)
      emitter.setInsertionPointToStart(branch.elseBlock());
  }
}

static void lowerSingleThread(SingleThreadOp op, Emitter &emitter) {
  emitter.when(equals(emitter.getUniformWarp(), op.getWarpAttr().getInt()),
               [&] {
                 emitter.when(emitter.elect(),
                              [&] { inlineHere(emitter, op.getRegion()); });
                 emitter.syncWarp();
               });
}

static void lowerOnWarps(OnWarpsOp op, Emitter &emitter) {
  Int warp = emitter.getUniformWarp();
  int64_t first = op.getFirstAttr().getInt();
  emitter.when((first - 1 < warp) & (warp < first + op.getCountAttr().getInt()),
               [&] { inlineHere(emitter, op.getRegion()); });
}

static void lowerBarrier(BarrierOp op, Operands<BarrierOp>, Emitter &emitter) {
  if (op.getGlobalFence())
    NVVM::FenceProxyOp::create(emitter, NVVM::ProxyKind::async,
                               /*space=*/nullptr);
  else if (op.getProxyFence())
    emitter.fenceAsyncProxy();
  if (op.getId() == 0) {
    NVVM::BarrierOp::create(emitter);
    return;
  }
  NVVM::BarrierOp::create(
      emitter, TypeRange(), emitter.i32(op.getIdAttr().getInt()),
      emitter.i32(op.getWarpsAttr().getInt() * kWarpSize),
      /*reductionOp=*/nullptr, /*reductionPredicate=*/nullptr);
}

static void lowerProxyFence(ProxyFenceOp, Operands<ProxyFenceOp>,
                            Emitter &emitter) {
  emitter.fenceAsyncProxy();
}

/// Group g waits for its turn at this barrier plus g. Roles use lower ones.
static constexpr int64_t kFirstTurnBarrier = 8;
static constexpr int64_t kGroupWarps = 4;
/// The group that passes a turn, and the one that takes it.
static constexpr int64_t kTurnThreads = 2 * kGroupWarps * kWarpSize;

static void lowerTakeTurn(TakeTurnOp op, Operands<TakeTurnOp>,
                          Emitter &emitter) {
  Int group = emitter.getUniformWarp() / kGroupWarps;
  emitter.when(op.getOutermost() ? equals(group, 0) : Int(1), [&] {
    NVVM::BarrierOp::create(
        emitter, TypeRange(), emitter.i32(group + kFirstTurnBarrier),
        emitter.i32(kTurnThreads),
        /*reductionOp=*/nullptr, /*reductionPredicate=*/nullptr);
  });
}

static void lowerPassTurn(PassTurnOp op, Operands<PassTurnOp>,
                          Emitter &emitter) {
  Int group = emitter.getUniformWarp() / kGroupWarps;
  Int isLast = equals(group, op.getGroupsAttr().getInt() - 1);
  emitter.when(op.getOutermost() ? isLast : Int(1), [&] {
    NVVM::BarrierArriveOp::create(
        emitter, emitter.i32(select(isLast, 0, group + 1) + kFirstTurnBarrier),
        emitter.i32(kTurnThreads));
  });
}

static void lowerBlockSync(BlockSyncOp op, Operands<BlockSyncOp>,
                           Emitter &emitter) {
  if (!op.getCluster()) {
    NVVM::BarrierOp::create(emitter);
    return;
  }
  NVVM::ClusterArriveRelaxedOp::create(emitter, emitter.getUnitAttr());
  NVVM::ClusterWaitOp::create(emitter, emitter.getUnitAttr());
}

static void lowerAwaitLaunches(AwaitLaunchesOp, Operands<AwaitLaunchesOp>,
                               Emitter &emitter) {
  NVVM::GriddepcontrolOp::create(emitter, NVVM::GridDepActionKind::wait);
}

void tile::expandRoles(Operation *kernel) {
  kernel->walk([](Operation *op) {
    Emitter emitter(op->getLoc(), op);
    if (auto roles = dyn_cast<RolesOp>(op))
      lowerRoles(roles, emitter);
    else if (auto single = dyn_cast<SingleThreadOp>(op))
      lowerSingleThread(single, emitter);
    else if (auto some = dyn_cast<OnWarpsOp>(op))
      lowerOnWarps(some, emitter);
    else
      return;
    op->erase();
  });
}

void tile::addRoleLowerings(Lowerings &lowerings) {
  lowerings.add(lowerBarrier);
  lowerings.add(lowerProxyFence);
  lowerings.add(lowerTakeTurn);
  lowerings.add(lowerPassTurn);
  lowerings.add(lowerBlockSync);
  lowerings.add(lowerAwaitLaunches);
}
