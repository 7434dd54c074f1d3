//===- InsertBarriers.cpp - Separates conflicting accesses ----------------===//
//
// Every access counts as made by all warps to all of its argument or buffer.
// Control flow depends only on scalars, which are the same in every thread, so
// a barrier may stand anywhere.
//
//===----------------------------------------------------------------------===//

#include "Memory/SeparateScratch.h"
#include "PassSupport.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_INSERTBARRIERSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

namespace {

using Uses = SmallVector<MemoryUse>;

/// The accesses that another warp may not have finished yet.
struct Outstanding {
  /// Returns true if that added anything.
  bool join(const Outstanding &other) {
    size_t before = unordered.size() + inFlight.size();
    add(unordered, other.unordered);
    add(inFlight, other.inFlight);
    return unordered.size() + inFlight.size() != before;
  }

  static void add(Uses &uses, ArrayRef<MemoryUse> more) {
    for (const MemoryUse &use : more)
      if (!llvm::is_contained(uses, use))
        uses.push_back(use);
  }

  /// Those that the next barrier orders.
  Uses unordered;
  /// Those of `cp.async`, which no barrier orders until they have been awaited.
  Uses inFlight;
};

class BarrierInserter {
public:
  explicit BarrierInserter(LaunchOp launch);
  void visit(Block &block, Outstanding &state);

private:
  void passBarrier(BarrierOp barrier, Outstanding &state);
  void visitRegions(Operation *op, Outstanding &state);

  LaunchOp launch;
  /// What TMA or the tensor cores access.
  Uses asyncProxyUses;
  /// What each loop has left outstanding so far. An inner loop starts from
  /// there, or it would double the work in each round of an outer one.
  DenseMap<Operation *, Outstanding> leftByLoops;
  DenseMap<Operation *, Uses> knownUses;
};

} // namespace

/// The pass that made a ring has ordered the accesses to it.
static bool isRing(Value root) {
  auto alloc = root.getDefiningOp<AllocOp>();
  return alloc && alloc.getSlots();
}

static bool needsBarrier(ArrayRef<MemoryUse> earlier,
                         ArrayRef<MemoryUse> later) {
  for (const MemoryUse &first : earlier)
    for (const MemoryUse &second : later)
      if (conflict(first, second) &&
          !(first.root == second.root && isRing(first.root)))
        return true;
  return false;
}

BarrierInserter::BarrierInserter(LaunchOp launch) : launch(launch) {
  launch.walk([&](Operation *op) {
    if (usesAsyncProxy(op))
      Outstanding::add(asyncProxyUses, getMemoryUses(op));
  });
}

void BarrierInserter::passBarrier(BarrierOp barrier, Outstanding &state) {
  for (const MemoryUse &use : state.unordered)
    if ((use.isWrite || !isRing(use.root)) && conflict({use}, asyncProxyUses)) {
      barrier.setProxyFence(true);
      if (!use.isShared())
        barrier.setGlobalFence(true);
    }
  state.unordered.clear();
}

void BarrierInserter::visitRegions(Operation *op, Outstanding &state) {
  if (isa<scf::IfOp, RolesOp>(op)) {
    const Outstanding entry = std::exchange(state, {});
    for (Region &region : op->getRegions()) {
      Outstanding branch = entry;
      if (!region.empty())
        visit(region.front(), branch);
      state.join(branch);
    }
    return;
  }
  // What is outstanding at any point where a loop may repeat or end.
  bool isGrid = isa<GridOp>(op);
  state.join(leftByLoops.lookup(op));
  for (bool grew = true; grew;) {
    grew = false;
    Outstanding inside = state;
    Outstanding exits;
    for (Region &region : op->getRegions()) {
      visit(region.front(), inside);
      exits.join(inside);
    }
    // A grid's iterations are independent, apart from the buffers they reuse.
    if (isGrid)
      llvm::erase_if(exits.unordered,
                     [](MemoryUse use) { return !use.isShared(); });
    leftByLoops[op].join(exits);
    grew = state.join(exits) && (!isGrid || launch.getPersistent());
  }
}

void BarrierInserter::visit(Block &block, Outstanding &state) {
  for (Operation &op : block) {
    if (auto barrier = dyn_cast<BarrierOp>(op)) {
      passBarrier(barrier, state);
      continue;
    }
    if (auto await = dyn_cast<AwaitCopiesOp>(op)) {
      Outstanding::add(state.unordered, state.inFlight);
      if (await.getPending() == 0)
        state.inFlight.clear();
      continue;
    }

    // One barrier before a loop is cheaper than one inside it.
    auto [known, isNew] = knownUses.try_emplace(&op);
    if (isNew)
      known->second = getMemoryUses(&op);
    const Uses &uses = known->second;
    if (needsBarrier(state.unordered, uses)) {
      OpBuilder builder(&op);
      passBarrier(createBarrier(builder, op.getLoc()), state);
    }
    if (op.getNumRegions() > 0 && !isa<SingleThreadOp>(op))
      visitRegions(&op, state);
    else
      Outstanding::add(getAsyncUnit(&op) == AsyncUnit::CpAsync
                           ? state.inFlight
                           : state.unordered,
                       uses);
  }
}

static LogicalResult insertBarriers(LaunchOp launch) {
  separateScratch(launch);
  Outstanding state;
  BarrierInserter(launch).visit(*launch.getBody(), state);
  return success();
}

namespace {
struct InsertBarriersPass
    : tile::impl::InsertBarriersPassBase<InsertBarriersPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, insertBarriers);
  }
};
} // namespace
