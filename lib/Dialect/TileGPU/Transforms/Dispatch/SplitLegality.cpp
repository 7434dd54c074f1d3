//===- SplitLegality.cpp - Whether a sum may be split among blocks --------===//

#include "Dispatch/SplitReduction.h"

#include "PassSupport.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"

using namespace mlir;
using namespace tile;

/// True if `use` is what its op adds a term to. Unless `mayReorder`, a float
/// addition must say itself that it can be regrouped.
static bool isAddedTo(OpOperand &use, bool mayReorder) {
  Operation *op = use.getOwner();
  if (auto gemm = dyn_cast<GemmOp>(op))
    return &use == &gemm.getCMutable();
  if (auto flags = dyn_cast<arith::ArithFastMathInterface>(op);
      flags && !mayReorder &&
      !bitEnumContainsAll(flags.getFastMathFlagsAttr().getValue(),
                          arith::FastMathFlags::reassoc))
    return false;
  return isa<arith::AddFOp, arith::AddIOp>(op) ||
         (isa<arith::SubFOp, arith::SubIOp>(op) &&
          use.getOperandNumber() == 0) ||
         (isa<math::FmaOp>(op) && use.getOperandNumber() == 2);
}

/// True if the loop only adds terms to what `carried` starts with.
static bool onlyAccumulates(scf::ForOp loop, BlockArgument carried,
                            bool mayReorder) {
  Value sum = carried;
  while (sum.hasOneUse()) {
    OpOperand &use = *sum.use_begin();
    if (&use == loop.getTiedLoopYieldedValue(carried))
      return true;
    auto inner = dyn_cast<scf::ForOp>(use.getOwner());
    if (isAddedTo(use, mayReorder))
      sum = use.getOwner()->getResult(0);
    else if (inner &&
             onlyAccumulates(inner, inner.getTiedLoopRegionIterArg(&use),
                             mayReorder))
      sum = inner.getTiedLoopResult(&use);
    else
      return false;
  }
  return false;
}

static bool overwritesAll(Operation *op, Value buffer) {
  if (auto copy = dyn_cast<CopyOp>(op))
    return copy.getTarget() == buffer && copy.getTargetWindow().isWhole();
  auto store = dyn_cast<StoreOp>(op);
  return store && store.getTarget() == buffer && store.getWindow().isWhole();
}

/// True if `first`, or an op after it, may see what `buffer` held before it.
static bool isLiveAt(Operation *first, Value buffer) {
  for (Operation *op = first; op; op = op->getNextNode()) {
    if (llvm::is_contained(getMemoryUses(op), MemoryUse{buffer, false}))
      return true;
    if (overwritesAll(op, buffer))
      return false;
  }
  return false;
}

/// True if a pinned copy may be possible only because its index is known to
/// stay below a size. The bounds of a part no longer show that.
static bool mayRelyOnBound(CopyOp copy) {
  Value fill = copy.getFill();
  return copy.getVia().value_or(CopyFamily::Registers) !=
             CopyFamily::Registers &&
         ((copy.getVia() == CopyFamily::Tma &&
           isView(copy.getSource().getType())) ||
          (fill && !matchPattern(fill, m_Zero()) &&
           !matchPattern(fill, m_PosZeroFloat())));
}

StringRef tile::findObstacleToSplit(GridOp grid, scf::ForOp loop,
                                    bool isRequested) {
  if (loop->getParentOp() != grid)
    return "the loop is not at the top level of its grid";
  if (!loop.getInductionVar().getType().isIndex() || loop.getUnsignedCmp())
    return "the loop does not count a signed index";
  if (loop.getNumResults() == 0)
    return "the loop carries no sum";
  MergeOp merge = findMerge(loop);
  if (merge && (!llvm::hasSingleElement(llvm::SetVector<Operation *>(
                    loop->user_begin(), loop->user_end())) ||
                !isMemoryEffectFree(merge)))
    return "its state is used before it is merged, or the merge has effects";
  for (BlockArgument carried : loop.getRegionIterArgs()) {
    if (getLayoutAttr(carried.getType()))
      return "the accumulator's layout is pinned";
    if (getElementTypeOrSelf(carried).isIndex())
      return "the loop carries an index, which workspace cannot hold";
    if (merge)
      continue;
    if (!isa<RankedTensorType>(carried.getType()) ||
        !onlyAccumulates(loop, carried, /*mayReorder=*/true))
      return "the loop carries a value that is not just a sum of products";
    if (!onlyAccumulates(loop, carried, isRequested))
      return "it would regroup additions, which takes tile.split or "
             "fastmath<reassoc>";
  }

  if (grid.walk([](PrintOp) { return WalkResult::interrupt(); })
          .wasInterrupted())
    return "the grid prints";
  if (llvm::any_of(collect<CopyOp>(loop), mayRelyOnBound))
    return "a pinned copy in the loop may rely on its bound";

  // Every part runs what comes before the loop, and so does the second launch.
  for (Operation &op :
       llvm::make_range(grid.getBody()->begin(), ++loop->getIterator()))
    for (const MemoryUse &use : getMemoryUses(&op))
      if (use.isWrite && !use.isShared())
        return "global memory is written in or before the loop";

  for (const MemoryUse &use : getMemoryUses(loop)) {
    if (!use.isWrite || !loop.isDefinedOutsideOfLoop(use.root))
      continue;
    if (isLiveAt(&loop.getBody()->front(), use.root))
      return "an iteration may read shared memory that an earlier one wrote";
    if (isLiveAt(loop->getNextNode(), use.root))
      return "shared memory that the loop writes is read after it";
  }
  return {};
}

scf::ForOp tile::findSharedLoop(GridOp grid) {
  scf::ForOp shared;
  for (Operation &op : *grid.getBody()) {
    if (isMemoryEffectFree(&op) || isa<LoadOp, GatherOp>(op))
      continue;
    if (std::exchange(shared, dyn_cast<scf::ForOp>(op)) || !shared)
      return {};
  }
  return shared && hasIndependentTrips(shared, grid) ? shared : nullptr;
}

bool tile::hasIndependentTrips(scf::ForOp loop, GridOp grid) {
  std::optional<int64_t> step = getConstantIntValue(loop.getStep());
  if (!step || loop.getNumResults() > 0 || loop.getUnsignedCmp() ||
      !loop.getInductionVar().getType().isIndex())
    return false;

  SmallVector<std::pair<Operation *, SmallVector<MemoryUse>>> accesses;
  for (Operation *access : collect<AccessOpInterface>(grid))
    accesses.emplace_back(access, getMemoryUses(access));

  // Each store moves on by its own size, and nothing else touches its memory.
  auto isIndependent = [&](Operation *op) {
    if (op->getNumRegions() > 0 || isMemoryEffectFree(op) ||
        isa<LoadOp, GatherOp>(op))
      return true;
    auto store = dyn_cast<StoreOp>(op);
    if (!store || !isGlobalMemRef(store.getTarget().getType()) ||
        !loop.isDefinedOutsideOfLoop(store.getTarget()))
      return false;
    TileWindow window = store.getWindow();
    auto *moved = llvm::find(window.indices, loop.getInductionVar());
    SmallVector<MemoryUse> uses = getMemoryUses(op);
    return !isView(window.getType()) && moved != window.indices.end() &&
           window.getExtent(moved - window.indices.begin()) <= *step &&
           llvm::none_of(accesses, [&](const auto &other) {
             return other.first != op && conflict(uses, other.second);
           });
  };
  return llvm::all_of(collect<Operation *>(loop), isIndependent);
}
