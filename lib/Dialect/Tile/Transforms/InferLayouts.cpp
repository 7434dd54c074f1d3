//===- InferLayouts.cpp - Writes register layouts into the IR -------------===//

#include "LayoutSolver.h"
#include "PassSupport.h"
#include "TmaLegality.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "tile/Dialect/Tile/Analysis/Access.h"
#include "tile/Dialect/Tile/Transforms/Passes.h"
#include "tile/Layout/Tiling.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_INFERLAYOUTSPASS
#include "tile/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace tile

/// The most ops that are copied to spare one conversion.
static constexpr int kMaxRecomputedOps = 16;
/// Memory moves in sectors of this size, so shorter runs waste bandwidth.
static constexpr int64_t kSectorBytes = 32;

/// How many ops it takes to make a tile again in any layout, from scalars and
/// smaller tiles. Above the limit, it may be an underestimate.
static int countRecomputedOps(Value tile, int budget = kMaxRecomputedOps) {
  Operation *op = tile.getDefiningOp();
  if (isa_and_present<arith::ConstantOp, tensor::SplatOp, IotaOp, BroadcastOp>(
          op))
    return 1;
  if (!op || !op->hasTrait<OpTrait::Elementwise>() || op->getNumResults() != 1)
    return kMaxRecomputedOps + 1;
  int count = 1;
  for (Value operand : op->getOperands())
    if (isa<TensorType>(operand.getType()))
      count += count > budget ? kMaxRecomputedOps
                              : countRecomputedOps(operand, budget - count);
  return count;
}

/// Gives each use of a cheap tile its own copy, so that the uses need not agree
/// on a layout. CSE merges the copies that do.
static void separateCheapTiles(LaunchOp launch) {
  SmallVector<Operation *> ops = collect<Operation *>(launch);
  for (Operation *op : llvm::reverse(ops)) {
    if (op->getNumResults() != 1 || !isa<TensorType>(op->getResultTypes()[0]) ||
        op->hasOneUse() ||
        countRecomputedOps(op->getResult(0)) > kMaxRecomputedOps)
      continue;
    OpBuilder builder(op);
    for (OpOperand &use : llvm::make_early_inc_range(op->getUses()))
      use.set(builder.clone(*op)->getResult(0));
    op->erase();
  }
}

static void setLayout(Value tile, const Layout &layout) {
  ShapedType type = withLayout(tile.getType(), layout);
  tile.setType(type);
  if (auto constant = tile.getDefiningOp<arith::ConstantOp>())
    constant.setValueAttr(
        cast<DenseElementsAttr>(constant.getValue()).reshape(type));
}

static void requireLayout(OpOperand &use, const Layout &layout) {
  OpBuilder builder(use.getOwner());
  use.set(convertLayout(builder, use.getOwner()->getLoc(), use.get(), layout));
}

/// Has `op` produce `layout`, and converts that to what its users expect.
static void produceLayout(Operation *op, const Layout &layout) {
  Value result = op->getResult(0);
  Type expected = result.getType();
  if (getLayout(result) == layout)
    return;
  setLayout(result, layout);
  OpBuilder builder(op->getBlock(), std::next(op->getIterator()));
  auto convert =
      ConvertLayoutOp::create(builder, op->getLoc(), expected, result);
  result.replaceAllUsesExcept(convert, convert);
}

/// A better layout for a global access, if `layout` would waste sectors.
static std::optional<Layout> findBetterLayout(const TileWindow &window,
                                              const Layout &layout,
                                              int64_t leastBytes,
                                              Facts &facts) {
  if (!isGlobalMemRef(window.getType()) || window.shape.empty())
    return std::nullopt;
  WindowAnalysis memory(window, facts);
  int64_t warps = layout.getSize(Axis::Warp);
  Layout coalesced = getCoalescedLayout(window, memory, warps);
  auto getRunBytes = [&](const Layout &candidate) {
    return getElementBytes(window.getType()) *
           std::min(
               window.shape[memory.dim],
               getCoalescedLength(candidate, memory.dim, memory.interiorWidth));
  };
  if (memory.isContiguous && getRunBytes(layout) < leastBytes &&
      getRunBytes(coalesced) > getRunBytes(layout) &&
      coalesced.getSize(Axis::Register) > 2)
    return coalesced;
  return std::nullopt;
}

static void satisfy(Operation *op, Facts &facts) {
  if (auto reduce = dyn_cast<ReduceOp>(op)) {
    produceLayout(op, getLayout(reduce.getSource())
                          .withoutDim(static_cast<int>(reduce.getDim())));
  } else if (isa<BroadcastOp, TransposeOp>(op)) {
    requireLayout(op->getOpOperand(0),
                  *getSourceLayout(op, getLayout(op->getResult(0))));
  } else if (auto store = dyn_cast<StoreOp>(op)) {
    if (store.getStaged())
      return;
    // Where rings leave little scratch, a conversion takes so many rounds that
    // half sectors are the smaller loss.
    constexpr int64_t scarceBytes = 8192;
    auto launch = op->getParentOfType<LaunchOp>();
    bool isScarce =
        launch.getPersistent() && getStagingBudget(launch) < scarceBytes;
    if (auto better =
            findBetterLayout(store.getWindow(), getLayout(store.getValue()),
                             isScarce ? kSectorBytes / 2 : kSectorBytes, facts))
      requireLayout(store.getValueMutable(), *better);
  } else if (auto load = dyn_cast<LoadOp>(op)) {
    // L1 keeps the rest of a sector for the next load.
    if (auto better = findBetterLayout(load.getWindow(), getLayout(load),
                                       kSectorBytes / 2, facts))
      produceLayout(op, *better);
  }
}

/// Refuses a tile, or the tiles that a loop carries, that cannot fit.
static LogicalResult checkRegisters(LaunchOp launch) {
  int64_t limit = getRegisterLimit(launch.getThreads());
  WalkResult result = launch.walk([&](Operation *op) -> WalkResult {
    int64_t needed = 0;
    for (Value tile : op->getResults())
      if (isa<TensorType>(tile.getType()))
        needed += countRegisters(getLayout(tile), tile.getType());
    if (needed <= limit)
      return success();
    return op->emitError() << "needs " << needed
                           << " registers in each thread, but the limit with "
                           << launch.getWarps() << " warps is " << limit;
  });
  return failure(result.wasInterrupted());
}

static LogicalResult inferLayouts(LaunchOp launch) {
  separateCheapTiles(launch);
  LayoutSolver solver(launch);
  if (failed(solver.solve()))
    return failure();

  SmallVector<Operation *> ops = collect<Operation *>(launch);
  // What a program pins, it gets, even at the price of a slow access.
  llvm::erase_if(ops, [](Operation *op) {
    return (isa<LoadOp>(op) && getLayoutAttr(op->getResultTypes()[0])) ||
           (isa<StoreOp>(op) && getLayoutAttr(op->getOperandTypes()[0]));
  });
  for (Value tile : solver.getTiles())
    setLayout(tile, solver.get(tile));
  for (GemmOp gemm : collect<GemmOp>(launch)) {
    Layout layout = solver.getAccumulatorLayout(gemm);
    requireLayout(gemm.getCMutable(), layout);
    produceLayout(gemm, layout);
  }
  Facts facts;
  for (StoreOp store : collect<StoreOp>(launch))
    if (store.getStaged() &&
        !StoreChunks::plan(getLayout(store.getValue()),
                           WindowAnalysis(store.getWindow(), facts).dim,
                           getElementBytes(store.getValue().getType()),
                           getStagingBudget(launch))) {
      explainRefusal(store, "store cannot use TMA: its warps' parts are not "
                            "boxes that fit in shared memory");
      store.setStaged(false);
    }
  for (Operation *op : ops)
    satisfy(op, facts);
  return checkRegisters(launch);
}

namespace {
struct InferLayoutsPass : tile::impl::InferLayoutsPassBase<InferLayoutsPass> {
  void runOnOperation() override {
    if (failed(
            forEachLaunch(getOperation(), Decided::Instructions, inferLayouts)))
      signalPassFailure();
  }
};
} // namespace
