//===- Dispatch.cpp - Chooses warps and instruction families --------------===//

#include "Dispatch/GemmFamilies.h"
#include "Dispatch/MaskBounds.h"
#include "Dispatch/MaskedProducts.h"
#include "Dispatch/WidenOperands.h"
#include "Grid/TileQueue.h"
#include "PassSupport.h"
#include "Schedule/Rings.h"
#include "Transfers/CopyFamilies.h"
#include "Transfers/RotatedRows.h"
#include "Transfers/StaggeredRows.h"

#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Analysis/SharedMemory.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_DISPATCHPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// Four warps, or more if a tile, or all that a loop carries, would crowd their
/// registers.
static FailureOr<int64_t> chooseWarps(GridOp grid) {
  // Tiles on their way to shared memory need room beside the accumulator.
  Facts facts;
  bool stagesInRegisters =
      llvm::any_of(collect<CopyOp>(grid), [&](CopyOp copy) {
        std::optional<BufferFill> fill = BufferFill::match(copy);
        return fill && getStages(copy) > 1 &&
               (!getTarget(grid).hasCpAsync() ||
                (isTooNarrowToOverlap(*fill, facts) &&
                 !wantsStagger(copy, facts)));
      });
  int64_t accumulatorRegisters = stagesInRegisters ? 64 : 128;
  constexpr int64_t mostWarps = 16;
  std::optional<int64_t> required = grid.getWarps();
  int64_t warps = 4;
  WalkResult result = grid.walk([&](Operation *op) -> WalkResult {
    int64_t carried = 0;
    for (Type type : op->getResultTypes()) {
      auto tensor = dyn_cast<RankedTensorType>(type);
      if (!tensor)
        continue;
      int64_t words = tensor.getNumElements() * getElementBytes(tensor) / 4;
      carried += isa<LoopLikeOpInterface>(op) ? words : 0;
      while (
          warps < mostWarps &&
          (words > warps * kWarpSize * accumulatorRegisters ||
           carried > warps * kWarpSize * getRegisterLimit(warps * kWarpSize)))
        warps *= 2;
      LayoutAttr pin = getLayoutAttr(tensor);
      if (!pin)
        continue;
      int64_t pinned = pin.getValue().getSize(Axis::Warp);
      if (pinned != required.value_or(std::min(pinned, kMaxWarps)))
        return op->emitError()
               << "this layout is for " << pinned << " warps, but the grid has "
               << required.value_or(kMaxWarps);
      required = pinned;
    }
    return success();
  });
  if (result.wasInterrupted())
    return failure();
  return required.value_or(warps);
}

static LogicalResult pinOccupancy(LaunchOp launch, GridOp grid) {
  std::optional<int64_t> blocks = getOccupancy(grid);
  if (!blocks)
    return success();
  const Target &target = getTarget(grid);
  if (*blocks * launch.getThreads() > getResidentThreads(target))
    return emitError(grid.getLoc())
           << *blocks << " blocks of " << launch.getWarps()
           << " warps do not fit on a multiprocessor of " << target.name
           << ", which holds " << getResidentThreads(target) / kWarpSize
           << " warps";
  launch.setBlocksPerSm(*blocks);
  return success();
}

/// `warned` has the places of the products that have had a warning, in any
/// variant of their program.
static LogicalResult dispatch(GridOp grid, DenseSet<Location> &warned) {
  FailureOr<int64_t> warps = chooseWarps(grid);
  if (failed(warps))
    return failure();
  OpBuilder builder(grid);
  auto launch = LaunchOp::create(builder, grid.getLoc(), *warps);
  grid->moveBefore(launch.getBody(), launch.getBody()->end());
  grid.removeWarpsAttr();
  explainChoice(grid, "grid uses " + Twine(*warps) + " warps");
  if (failed(pinOccupancy(launch, grid)))
    return failure();

  // The last index of a grid whose loops are shared counts a cluster's blocks.
  if (!grid.getOps<AllGatherOp>().empty()) {
    launch.setClusterSize(grid.getStaticBounds().back());
    launch.setClusterDim(grid.getSteps().size() - 1);
  }

  Facts facts;
  llvm::for_each(collect<GemmOp>(grid), widenOperands);
  staggerOperands(launch, facts);
  SmallVector<CarefulProduct> careful = expandMasks(grid, facts);
  skipIdleSelects(grid, facts);
  SmallVector<GemmOp> gemms = collect<GemmOp>(grid);
  for (const CarefulProduct &product : careful)
    llvm::erase(gemms, product.slice);
  for (GemmOp gemm : gemms) {
    bool isPinned = gemm.getVia().has_value();
    if (failed(dispatchGemm(gemm, facts)))
      return failure();
    if (!isPinned && gemm.getVia() == GemmFamily::Fma &&
        warned.insert(gemm.getLoc()).second)
      warnIfMendable(gemm, facts);
  }
  for (GemmOp gemm : gemms)
    placeTcgen05Operand(gemm, facts);
  // These come last, so that they take no tensor memory from the others.
  for (auto [slice, whole] : careful) {
    slice.setVia(whole.getVia());
    if (failed(dispatchGemm(slice, facts)))
      return failure();
    placeTcgen05Operand(slice, facts);
  }
  if (failed(dispatchCopies(launch, facts)))
    return failure();
  if (gemms.empty() && !launch.getPersistent())
    rotateRows(grid);
  GridOp clearing = addTileQueue(launch, grid);
  return clearing ? dispatch(clearing, warned) : success();
}

namespace {
struct DispatchPass : tile::impl::DispatchPassBase<DispatchPass> {
  LogicalResult run(ModuleOp module) override {
    // These belong to loops that have not been split.
    for (MergeOp merge : collect<MergeOp>(module)) {
      merge->replaceAllUsesWith(merge.getState());
      merge.erase();
    }
    DenseSet<Location> warned;
    for (GridOp grid : collect<GridOp>(module))
      if (failed(dispatch(grid, warned)))
        return failure();
    return success();
  }
};
} // namespace
