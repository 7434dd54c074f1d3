//===- ChooseStages.cpp - Pipelines the loops that do not ask -------------===//

#include "PassSupport.h"
#include "Schedule/EarlyLoads.h"
#include "Schedule/Rings.h"
#include "mlir/Dialect/SCF/Utils/Utils.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Analysis/SharedMemory.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_CHOOSESTAGESPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

static bool readsGlobalMemory(Operation *op) {
  return isGlobalLoad(op) || BufferFill::match(op);
}

/// True if the depth of `loop` is the compiler's to choose, and matters.
static bool isOpen(scf::ForOp loop) {
  for (Operation *op = loop; op; op = op->getParentOp())
    if (op->hasAttr(kStagesAttr))
      return false;
  bool reads = false;
  for (Operation *op : collect<Operation *>(loop)) {
    if (op->hasAttr(kStagesAttr))
      return false;
    if (!readsGlobalMemory(op))
      continue;
    // An inner loop's rings start afresh in each iteration, and do the work.
    if (op->getParentOfType<LoopLikeOpInterface>() != loop)
      return false;
    reads = true;
  }
  Facts facts;
  Fact second = facts.get(loop.getLowerBound()) + facts.get(loop.getStep());
  return reads && facts.get(loop.getUpperBound()).max > second.min;
}

/// True of a loop so short that all its loads can be in flight at once.
static bool isWorthUnrolling(scf::ForOp loop, GridOp grid) {
  constexpr uint64_t mostTrips = 8;
  constexpr int64_t mostRegisters = 96;
  constexpr size_t mostOps = 256;
  std::optional<APInt> trips = loop.getStaticTripCount();
  if (!trips || trips->ugt(mostTrips) || loop->hasAttr(kSplitAttr) ||
      loop.getBody()->getOperations().size() * trips->getZExtValue() > mostOps)
    return false;
  int64_t bytes = 0;
  for (Operation &op : *loop.getBody()) {
    if (isGlobalLoad(&op)) {
      auto tile = cast<ShapedType>(op.getResultTypes().front());
      bytes += tile.getNumElements() * getElementBytes(tile);
    } else if (op.getNumRegions() > 0 ||
               isa<ProductOpInterface, ReduceOp, ScanOp>(op) ||
               !isMemoryEffectFree(&op)) {
      return false;
    }
  }
  return bytes * trips->getSExtValue() <=
         4 * mostRegisters * kWarpSize *
             static_cast<int64_t>(grid.getWarps().value_or(4));
}

static void chooseStages(scf::ForOp loop, GridOp grid) {
  if (isWorthUnrolling(loop, grid)) {
    explainChoice(loop, "loop is short, and is unrolled");
    (void)loopUnrollFull(loop);
    return;
  }
  // A product's operands go through rings, however they are loaded.
  bool multiplies = !collect<ProductOpInterface>(loop).empty();
  int64_t stageBytes = 0;
  int64_t otherBytes = 0;
  DenseSet<Value> rings;
  DenseSet<Operation *> fillReads;
  const char *reason = "its reads stand under conditions";
  bool gains = false;
  for (Operation &op : llvm::reverse(*loop.getBody())) {
    if (!readsGlobalMemory(&op) || fillReads.contains(&op))
      continue;
    std::optional<BufferFill> fill = BufferFill::match(&op);
    if (fill)
      fillReads.insert(fill->getRead());
    reason = fill ? whyNotPipelined(*fill, loop) : whyNotEarly(&op, loop);
    if (reason)
      continue;
    gains = true;
    if (fill) {
      rings.insert(fill->target.memref);
    } else if (multiplies) {
      auto tile = cast<ShapedType>(op.getResultTypes().front());
      stageBytes += tile.getNumElements() * getElementBytes(tile);
    }
  }
  if (!gains)
    return explainRefusal(loop, Twine("loop is not pipelined: ") + reason);
  for (AllocOp buffer : collect<AllocOp>(grid))
    if (isSharedMemRef(buffer.getType()))
      (rings.contains(buffer) ? stageBytes : otherBytes) +=
          getBufferBytes(buffer.getType());

  // Tensor cores want few blocks with deep rings. Other work hides latency best
  // behind many blocks, so it only runs one iteration ahead.
  const Target &target = getTarget(loop);
  int64_t stages = multiplies ? (target.hasTma() ? 4 : 3) : 2;
  // An eighth is left for padding, scratch and staged stores.
  int64_t limit =
      getSharedLimit(target, getOccupancy(grid).value_or(1)) / 8 * 7;
  while (stages > 1 && otherBytes + stages * stageBytes > limit &&
         stageBytes > 0)
    --stages;
  if (stages == 1)
    return explainRefusal(
        loop, "loop is not pipelined: shared memory has no room for 2 stages");
  loop->setAttr(kStagesAttr, Builder(loop).getI64IntegerAttr(stages));
  explainChoice(loop, "loop has no tile.stages, and asks for " + Twine(stages));
}

namespace {
struct ChooseStagesPass : tile::impl::ChooseStagesPassBase<ChooseStagesPass> {
  LogicalResult run(ModuleOp module) override {
    for (GridOp grid : collect<GridOp>(module))
      for (scf::ForOp loop : collect<scf::ForOp>(grid))
        if (isOpen(loop))
          chooseStages(loop, grid);
    return success();
  }
};
} // namespace
