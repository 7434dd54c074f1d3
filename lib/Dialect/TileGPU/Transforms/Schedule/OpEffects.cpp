//===- OpEffects.cpp - What orders an op beside its operands --------------===//

#include "Schedule/OpEffects.h"

#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Target/TensorMemory.h"

using namespace mlir;
using namespace tile;

/// Adds the channels that hand over the slots of a ring.
static void findChannels(Value ring, SmallVectorImpl<Value> &channels) {
  for (Operation *user : ring.getUsers())
    if (auto slot = dyn_cast<SlotOp>(user))
      if (Operation *wait = slot.getIndex().getDefiningOp();
          isa_and_present<AcquireOp, AwaitReleaseOp>(wait))
        channels.push_back(wait->getOperand(0));
}

static bool isStagingRing(Value ring) {
  return llvm::any_of(ring.getUsers(), [](Operation *slot) {
    return isa<SlotOp>(slot) &&
           llvm::any_of(slot->getUsers(), llvm::IsaPred<TmaStoreOp>);
  });
}

/// True if the op's memory effects name all that it touches.
static bool declaresEffects(Operation *op) {
  if (op->hasTrait<OpTrait::HasRecursiveMemoryEffects>())
    return !isa<SingleThreadOp>(op);
  auto declared = dyn_cast<MemoryEffectOpInterface>(op);
  SmallVector<MemoryEffects::EffectInstance> effects;
  if (declared)
    declared.getEffects(effects);
  return declared && llvm::all_of(effects, [](const auto &effect) {
           return effect.getValue() ||
                  isa<MemoryEffects::Allocate>(effect.getEffect());
         });
}

Fact tile::getColumn(Value address) {
  if (address.getDefiningOp<ReserveTmemOp>())
    return Fact::getConstant(0);
  if (auto sum = address.getDefiningOp<arith::AddIOp>())
    return getColumn(sum.getLhs()) + getColumn(sum.getRhs());
  return Facts().get(address);
}

bool tile::isSameAddress(Value a, Value b) {
  if (a == b || !a || !b)
    return a == b;
  Operation *first = a.getDefiningOp();
  Operation *second = b.getDefiningOp();
  return first && second && isPure(first) && first->getNumResults() == 1 &&
         OperationEquivalence::isEquivalentTo(
             first, second,
             [](Value x, Value y) { return success(isSameAddress(x, y)); },
             /*markEquivalent=*/nullptr, OperationEquivalence::IgnoreLocations);
}

bool tile::accumulatesOnto(TmemGemmOp first, TmemGemmOp second) {
  return first && second &&
         isSameAddress(first.getAddress(), second.getAddress()) &&
         first.getInstruction() == second.getInstruction() &&
         first.getLayout() == second.getLayout() &&
         first.getElement() == second.getElement() &&
         first.getB().getType().getElementType() ==
             second.getB().getType().getElementType();
}

/// Adds what `op` touches of tensor memory, and returns whether it does.
static bool addColumns(Operation *op, SmallVectorImpl<ColumnUse> &columns) {
  auto add = [&](Value address, LayoutAttr buffer, bool isWrite) {
    Fact first = getColumn(address);
    int64_t last = std::min(first.max, tmem::kColumns);
    columns.push_back(
        {first.min, last + buffer.getValue().getSize(Axis::Offset), isWrite});
  };
  if (auto load = dyn_cast<TmemLoadOp>(op)) {
    add(load.getAddress(), load.getLayout(), /*isWrite=*/false);
  } else if (auto store = dyn_cast<TmemStoreOp>(op)) {
    add(store.getAddress(), store.getLayout(), /*isWrite=*/true);
  } else if (auto gemm = dyn_cast<TmemGemmOp>(op)) {
    add(gemm.getAddress(), gemm.getLayout(), /*isWrite=*/true);
    if (gemm.getAAddress())
      add(gemm.getAAddress(), gemm.getALayoutAttr(), /*isWrite=*/false);
  } else if (isa<FreeTmemOp>(op)) {
    columns.push_back({0, tmem::kColumns, /*isWrite=*/true});
  } else {
    return false;
  }
  return true;
}

OpEffects::OpEffects(Operation *op) : uses(getMemoryUses(op)) {
  for (const MemoryUse &use : uses) {
    if (!use.isShared())
      continue;
    findChannels(use.root, channels);
    stagesStores |= isStagingRing(use.root);
  }
  // A fence that follows a receive completes it.
  Operation *handing = isa<ProxyFenceOp>(op) ? op->getPrevNode() : op;
  if (isa_and_present<ReceiveOp, AwaitReleaseOp, ReleaseOp>(handing)) {
    handover = handing->getOperand(0);
    return;
  }
  op->walk([&](Operation *nested) {
    auto store = dyn_cast<TmaStoreOp>(nested);
    auto gemm = dyn_cast<GemmOp>(nested);
    bool usesColumns = addColumns(nested, columns);
    if (isa<AwaitStoresOp>(nested) || (store && store.getWriters()))
      stagesStores = true;
    else if (isa<BarrierOp, BlockSyncOp, MustRetryOp, AwaitGemmsOp, ReceiveOp,
                 AwaitReleaseOp, ReleaseOp, FreeTmemOp>(nested) ||
             (isa<TmemGemmOp>(nested) && nested != op) ||
             (gemm && gemm.getVia() == GemmFamily::Wgmma &&
              (nested != op || !isAsynchronous(gemm))))
      isOpaque = drains = true;
    else if (!usesColumns && !declaresEffects(nested) &&
             !(isa<ProxyFenceOp>(nested) && nested != op))
      isOpaque = true;
  });
}

bool OpEffects::conflictsWith(const OpEffects &later) const {
  return conflict(uses, later.uses) || conflictsInColumns(later);
}

bool OpEffects::conflictsInColumns(const OpEffects &later) const {
  return llvm::any_of(columns, [&](const ColumnUse &a) {
    return llvm::any_of(later.columns, [&](const ColumnUse &b) {
      return (a.isWrite || b.isWrite) && a.overlaps(b);
    });
  });
}

bool OpEffects::mustPrecede(const OpEffects &later, int distance) const {
  if (isOpaque || later.isOpaque || (stagesStores && later.stagesStores))
    return true;
  // Each iteration has slots of its own.
  if (distance > 0)
    return false;
  return (handover && (handover == later.handover ||
                       llvm::is_contained(later.channels, handover))) ||
         llvm::is_contained(channels, later.handover);
}

bool OpEffects::isWarpLocal() const {
  return stagesStores && !isOpaque && columns.empty() &&
         llvm::all_of(uses, [](const MemoryUse &use) {
           return isStagingRing(use.root);
         });
}

int64_t tile::getSlotBytes(ChannelOp channel) {
  int64_t bytes = 0;
  for (Operation *user : channel->getUsers())
    if (auto acquire = dyn_cast<AcquireOp>(user))
      bytes = std::max(bytes, acquire.getBytesAttr().getInt());
  return bytes;
}
