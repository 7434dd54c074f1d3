//===- InsertBarriers.cpp - Separates conflicting accesses ----------------===//
//
// Every access counts as made by all warps to all of its argument or buffer.
// Control flow depends only on scalars, which are the same in every thread, so
// a barrier may stand anywhere.
//
//===----------------------------------------------------------------------===//

#include "Memory/SeparateScratch.h"
#include "PassSupport.h"
#include "Schedule/TaskGraph.h"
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
    size_t before = size();
    add(unordered, other.unordered);
    add(inFlight, other.inFlight);
    if (products.size() < other.products.size())
      products.resize(other.products.size());
    for (auto [own, more] : llvm::zip(products, other.products))
      add(own, more);
    return size() != before;
  }

  size_t size() const {
    size_t count = unordered.size() + inFlight.size();
    for (const Uses &uses : products)
      count += uses.size();
    return count;
  }

  void startProduct(const Uses &uses) {
    constexpr size_t mostInFlight = 256;
    products.insert(products.begin(), uses);
    // A loop that never waits must not make the list grow for ever.
    if (products.size() > mostInFlight) {
      Uses oldest = products.pop_back_val();
      add(products.back(), oldest);
    }
  }

  /// All but the newest `pending` products have finished.
  void awaitProducts(size_t pending) {
    while (products.size() > pending)
      add(unordered, products.pop_back_val());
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
  /// The same for each product in flight, from the newest to the oldest.
  SmallVector<Uses, 0> products;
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

    if (auto await = dyn_cast<AwaitGemmsOp>(op)) {
      state.awaitProducts(await.getPending());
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
    else if (isAsyncProduct(&op))
      state.startProduct(uses);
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
