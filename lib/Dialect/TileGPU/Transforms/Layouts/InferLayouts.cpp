//===- InferLayouts.cpp - Writes register layouts into the IR -------------===//

#include "Layouts/LayoutSolver.h"
#include "Layouts/PermuteSums.h"
#include "Layouts/Rematerialize.h"
#include "PassSupport.h"
#include "Transfers/StagedStores.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Access.h"
#include "tile/Dialect/Tile/Analysis/IndexedAnalysis.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"
#include "tile/Layout/Reshape.h"
#include "tile/Layout/Shared.h"
#include "tile/Layout/Tiling.h"
#include "tile/Layout/Transfer.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_INFERLAYOUTSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// Gives each use of a cheap tile its own copy, so that the uses need not agree
/// on a layout. CSE merges the copies that do.
static void separateCheapTiles(LaunchOp launch) {
  SmallVector<Operation *> ops = collect<Operation *>(launch);
  for (Operation *op : llvm::reverse(ops)) {
    if (op->getNumResults() != 1 || op->hasOneUse() ||
        !isCheapTile(op->getResult(0)))
      continue;
    OpBuilder builder(op);
    for (OpOperand &use : llvm::make_early_inc_range(op->getUses()))
      use.set(builder.clone(*op)->getResult(0));
    op->erase();
  }
}

static void requireLayout(OpOperand &use, const Layout &layout) {
  OpBuilder builder(use.getOwner());
  use.set(convertLayout(builder, use.getOwner()->getLoc(), use.get(), layout));
}

/// Has `op` produce `layout`, and converts that to what its users expect.
static void produceLayout(Operation *op, const Layout &layout) {
  for (Value result : op->getResults()) {
    Type expected = result.getType();
    if (getLayout(result) == layout)
      continue;
    setLayout(result, layout);
    OpBuilder builder(op->getBlock(), std::next(op->getIterator()));
    auto convert =
        ConvertLayoutOp::create(builder, op->getLoc(), expected, result);
    result.replaceAllUsesExcept(convert, convert);
  }
}

/// True if a global access in `layout` would waste sectors that one in
/// `coalesced` would not.
static bool wastesSectors(Value tile, const WindowAnalysis &memory,
                          const Layout &coalesced, int64_t leastBytes) {
  const Layout &layout = getLayout(tile);
  auto getRunBytes = [&](const Layout &candidate) {
    return getElementBytes(tile.getType()) *
           std::min(
               layout.getShape()[memory.dim],
               getCoalescedLength(candidate, memory.dim, memory.interiorWidth));
  };
  return memory.isContiguous && getRunBytes(layout) < leastBytes &&
         getRunBytes(coalesced) > getRunBytes(layout) &&
         coalesced.getSize(Axis::Register) > 2;
}

/// Gives a global access a layout of its own, if that is much better.
static void coalesce(Operation *op, Facts &facts) {
  bool isRead = op->getNumResults() > 0;
  Value tile = isRead ? op->getResult(0) : op->getOperand(0);
  std::optional<IndexedAccess> indexed = IndexedAccess::match(op);
  TileWindow window = cast<AccessOpInterface>(op).getWindow();
  if (!isGlobalMemRef(window.getType()) || window.shape.empty() || isStaged(op))
    return;
  WindowAnalysis memory =
      indexed ? analyzeIndexedAccess(op, facts) : WindowAnalysis(window, facts);
  Layout coalesced = indexed
                         ? getCoalescedLayout(*indexed, memory, getWarps(op))
                         : getCoalescedLayout(window, memory, getWarps(op));
  // L1 keeps the rest of a sector for the next load. Where rings leave little
  // scratch, a conversion takes so many rounds that half sectors are the
  // smaller loss for a store too.
  constexpr int64_t scarceBytes = 8192;
  constexpr int64_t mostPieces = 4;
  int64_t bytes =
      llvm::product_of(window.shape) * getElementBytes(tile.getType());
  bool halfWillDo =
      isRead ||
      (op->getParentOfType<LaunchOp>().getPersistent() &&
       getStagingBudget(op) < std::max(scarceBytes, bytes / mostPieces));
  if (!wastesSectors(tile, memory, coalesced,
                     halfWillDo ? kSectorBytes / 2 : kSectorBytes))
    return;
  if (isRead)
    produceLayout(op, coalesced);
  else
    requireLayout(op->getOpOperand(0), coalesced);
}

/// Converts an index tile where it is defined, which may be before a loop.
static void satisfyRows(const IndexedAccess &access) {
  Value rows = access.rows->get();
  OpBuilder builder(rows.getContext());
  builder.setInsertionPointAfterValue(rows);
  access.rows->set(convertLayout(builder, rows.getLoc(), rows,
                                 access.getRowsLayout(getLayout(access.tile))));
}

/// Where neither side's layout can be reshaped, both stay, and shared memory
/// will join them.
static void satisfyReshape(ReshapeOp op) {
  const Layout &source = getLayout(op.getSource());
  if (isReshape(source, getLayout(op)))
    return;
  if (std::optional<Layout> result = reshape(source, op.getType().getShape()))
    produceLayout(op, *result);
  else if (std::optional<Layout> needed = getSourceLayout(op, getLayout(op)))
    requireLayout(op.getSourceMutable(), *needed);
}

static void satisfyUnpack(UnpackOp op) {
  auto dim = static_cast<int>(op.getDim());
  const Layout &source = getLayout(op.getSource());
  std::optional<Layout> needed = getSourceLayout(op, getLayout(op));
  if (!needed)
    return produceLayout(op, getUnpackedLayout(source, dim));
  // Less than whole words will do, if each thread has that already.
  for (int64_t group : {8, 4, 2}) {
    std::optional<Layout> bytes = getPackedLayout(getLayout(op), dim, group);
    std::optional<Transfer> transfer =
        bytes ? Transfer::plan(source, *bytes) : std::nullopt;
    if (transfer && !transfer->needsShuffles())
      return requireLayout(op.getSourceMutable(), *bytes);
  }
  requireLayout(op.getSourceMutable(), *needed);
}

/// Gives each thread whole lines, in row-major order among a warp's lanes. One
/// warp prints a small tile, so that all of it is in order.
static Layout getPrintedLayout(ArrayRef<int64_t> shape, int64_t warps) {
  constexpr int64_t mostForOneWarp = 1024;
  Layout layout(shape);
  auto innerFirst = llvm::to_vector(llvm::reverse(llvm::seq(layout.getRank())));
  auto countLeft = [&](int dim) {
    return llvm::divideCeilSigned(shape[dim], layout.getExtent(dim));
  };
  if (!shape.empty())
    layout.extend(Axis::Register, innerFirst.front(),
                  std::min(shape.back(), PrintOp::kLineLength));
  for (int dim : innerFirst)
    layout.extend(Axis::Lane, dim,
                  std::min<int64_t>(kWarpSize / layout.getSize(Axis::Lane),
                                    llvm::PowerOf2Ceil(countLeft(dim))));
  layout.replicate(Axis::Lane, kWarpSize / layout.getSize(Axis::Lane));
  if (llvm::product_of(shape) <= mostForOneWarp)
    layout.replicate(Axis::Warp, warps);
  else
    layout.extend(Axis::Warp,
                  *llvm::max_element(innerFirst,
                                     [&](int a, int b) {
                                       return countLeft(a) < countLeft(b);
                                     }),
                  warps);
  for (int dim : innerFirst)
    layout.cover(Axis::Register, dim);
  return layout;
}

static void satisfy(Operation *op, const DenseSet<Value> &pinned,
                    Facts &facts) {
  // Pins may have kept the operands' classes apart.
  if (needsEqualLayouts(op)) {
    Value anchor = isa<CombineOp>(op) ? op->getOperand(0) : op->getResult(0);
    for (OpOperand &use : op->getOpOperands())
      if (isa<TensorType>(use.get().getType()))
        requireLayout(use, getLayout(anchor));
  }
  llvm::TypeSwitch<Operation *>(op)
      .Case<ReduceOp, CombineOp>([&](auto reduction) {
        produceLayout(op,
                      getLayout(op->getOperand(0))
                          .withoutDim(static_cast<int>(reduction.getDim())));
      })
      .Case<BroadcastOp, TransposeOp>([&](auto) {
        Layout needed = *getSourceLayout(op, getLayout(op->getResult(0)));
        if (Value again =
                rematerialize(op->getOperand(0), needed, pinned, facts))
          op->setOperand(0, again);
        requireLayout(op->getOpOperand(0), needed);
      })
      .Case([&](AssociativeScanOp) {
        produceLayout(op, getLayout(op->getResult(0)));
      })
      .Case(satisfyReshape)
      .Case(satisfyUnpack)
      .Case([&](PrintOp print) {
        if (Value tile = print.getTile())
          requireLayout(
              op->getOpOperands().back(),
              getPrintedLayout(getLayout(tile).getShape(), getWarps(op)));
      })
      .Case<LoadOp, StoreOp>([&](auto) { coalesce(op, facts); })
      .Case<GatherOp, ScatterOp, AtomicOp, AtomicRMWOp>([&](auto) {
        if (!isa<AtomicRMWOp>(op))
          coalesce(op, facts);
        if (IndexedAccess access = *IndexedAccess::match(op); access.rows)
          satisfyRows(access);
      });
}

/// Refuses a tile, or the tiles that a loop carries, that cannot fit.
static LogicalResult checkRegisters(LaunchOp launch) {
  int64_t limit = getRegisterLimit(
      launch.getThreads() * static_cast<int64_t>(launch.getBlocksPerSm()));
  WalkResult result = launch.walk([&](Operation *op) -> WalkResult {
    int64_t needed = 0;
    for (Value tile : op->getResults())
      if (isa<TensorType>(tile.getType()))
        needed += countRegisters(getLayout(tile), tile.getType());
    // The results of a combiner are done with line by line, and not carried.
    if (needed <= limit || isa<CombineOp, AssociativeScanOp>(op))
      return success();
    return op->emitError() << (op->getNumRegions() > 0 ? "what this carries"
                                                       : "this tile")
                           << " needs " << needed
                           << " registers in each thread, but the limit with "
                           << launch.getWarps() << " warps is " << limit;
  });
  return failure(result.wasInterrupted());
}

static LogicalResult inferLayouts(LaunchOp launch) {
  separateCheapTiles(launch);
  permuteSums(launch);
  LayoutSolver solver(launch);
  solver.solve();

  SmallVector<Operation *> ops = collect<Operation *>(launch);
  // What a program pins, it gets, even at the price of a slow access.
  llvm::erase_if(ops, [](Operation *op) {
    return (isa<LoadOp>(op) && getLayoutAttr(op->getResultTypes()[0])) ||
           (isa<StoreOp>(op) && getLayoutAttr(op->getOperandTypes()[0]));
  });
  DenseSet<Value> pinned;
  for (Value tile : solver.getTiles()) {
    if (getLayoutAttr(tile.getType()))
      pinned.insert(tile);
    setLayout(tile, solver.get(tile));
  }
  for (GemmOp gemm : collect<GemmOp>(launch)) {
    Layout layout = solver.getAccumulatorLayout(gemm);
    requireLayout(gemm.getCMutable(), layout);
    produceLayout(gemm, layout);
  }
  Facts facts;
  for (Operation *store : collect<Operation *>(launch))
    if (isStaged(store) && !planChunks(store, facts)) {
      explainRefusal(store, store->getName().stripDialect() +
                                " cannot use TMA: its warps' parts are not "
                                "boxes that fit in shared memory");
      setStaged(store, false);
    }
  for (Operation *op : ops)
    satisfy(op, pinned, facts);
  return checkRegisters(launch);
}

namespace {
struct InferLayoutsPass : tile::impl::InferLayoutsPassBase<InferLayoutsPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, inferLayouts);
  }
};
} // namespace
