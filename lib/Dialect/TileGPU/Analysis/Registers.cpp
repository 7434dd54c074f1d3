//===- Registers.cpp - What tiles take of the register file ---------------===//

#include "tile/Dialect/TileGPU/Analysis/Registers.h"

#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mlir/Transforms/RegionUtils.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"
#include "tile/Dialect/TileGPU/Analysis/Marks.h"
#include "tile/Layout/Transfer.h"

using namespace mlir;
using namespace tile;

static bool onlyRenames(Operation *op) {
  if (isa<TransposeOp, ReshapeOp>(op))
    return true;
  if (!isa<ConvertLayoutOp, SliceOp>(op))
    return false;
  auto slice = dyn_cast<SliceOp>(op);
  std::optional<Transfer> transfer =
      Transfer::plan(getLayout(op->getOperand(0)), getLayout(op->getResult(0)),
                     slice ? slice.getOffsets() : ArrayRef<int64_t>());
  return transfer && !transfer->needsShuffles();
}

bool tile::isRematerializable(Operation *op) {
  if (op->getNumRegions() > 0 || op->getNumResults() == 0 ||
      !isMemoryEffectFree(op))
    return false;
  if (isa<TensorType>(op->getResultTypes()[0]))
    return isCheapTile(op->getResult(0)) || onlyRenames(op);
  return llvm::none_of(op->getOperandTypes(), llvm::IsaPred<TensorType>);
}

int64_t tile::countRegisters(Value value) {
  return isa<TensorType>(value.getType())
             ? countRegisters(getLayout(value), value.getType())
             : 0;
}

int64_t tile::getRegisterBudget(Operation *op) {
  for (Region *region = op->getParentRegion();;
       region = region->getParentRegion()) {
    auto roles = dyn_cast<RolesOp>(region->getParentOp());
    if (roles && roles.getRegisters())
      return (*roles.getRegisters())[region->getRegionNumber()];
    if (auto launch = dyn_cast<LaunchOp>(region->getParentOp()))
      return getRegisterLimit(launch.getThreads() *
                              launch.getBlocksPerSmAttr().getInt());
  }
}

int64_t tile::countLiveThrough(Block *block) {
  llvm::SetVector<Value> live;
  for (Operation *op = block->getParentOp(); !isa<LaunchOp>(op);
       op = op->getParentOp()) {
    Block *outer = op->getBlock();
    auto isUsedLater = [&](Operation *user) {
      Operation *place = outer->findAncestorOpInBlock(*user);
      return place == op ? user != op : op->isBeforeInBlock(place);
    };
    auto addIfLive = [&](Value value) {
      if (isa<TensorType>(value.getType()) &&
          llvm::any_of(value.getUsers(), isUsedLater))
        live.insert(value);
    };
    llvm::for_each(outer->getArguments(), addIfLive);
    for (Operation &earlier :
         llvm::make_range(outer->begin(), op->getIterator()))
      llvm::for_each(earlier.getResults(), addIfLive);
  }
  int64_t count = 0;
  for (size_t next = 0; next < live.size(); ++next) {
    Operation *op = live[next].getDefiningOp();
    if (op && isRematerializable(op))
      live.insert_range(op->getOperands());
    else
      count += countRegisters(live[next]);
  }
  return count;
}

namespace {
/// The tiles that are live at a point of a backward walk.
struct LiveTiles {
  /// True if the op's operands are live in place of its result.
  bool isRemade(Operation *op) const;
  void use(Value value);
  /// Moves the point to the start of `block`, and returns the peak on the way.
  int64_t walk(Block &block);

  /// Foresees how ptxas orders single instructions.
  bool isInterleaved = false;
  DenseSet<Value> live{};
  int64_t registers = 0;
};
} // namespace

/// True of a tile whose elements can be used as they are loaded or computed.
static bool isStreamed(Value tile) {
  Operation *op = tile.getDefiningOp();
  if (!op || !tile.hasOneUse())
    return false;
  Operation *user = *tile.user_begin();
  if (user->getBlock() != op->getBlock() ||
      (!user->hasTrait<OpTrait::Elementwise>() &&
       !isa<BroadcastOp, ReduceOp>(user)))
    return false;
  for (Operation *between = op->getNextNode(); between != user;
       between = between->getNextNode())
    if (!isa<LoadOp>(between) && !isMemoryEffectFree(between))
      return false;
  // A guarded load ends up in a branch of its own.
  if (auto load = dyn_cast<LoadOp>(op))
    return !load.getAccessAttr() || !load.getAccessAttr().isGuarded();
  return op->hasTrait<OpTrait::Elementwise>();
}

bool LiveTiles::isRemade(Operation *op) const {
  if (isRematerializable(op))
    return true;
  if (!isInterleaved || !op->hasTrait<OpTrait::Elementwise>() ||
      op->getNumResults() != 1)
    return false;
  // A mask mostly folds away, or costs ptxas less than a copy of the tile.
  auto masked = dyn_cast<arith::SelectOp>(op);
  return isStreamed(op->getResult(0)) ||
         (masked && isCheapTile(masked.getCondition()) &&
          isCheapTile(masked.getFalseValue()));
}

void LiveTiles::use(Value value) {
  if (!isa<TensorType>(value.getType()) ||
      (isInterleaved && value.getDefiningOp<LoadOp>() && isStreamed(value)) ||
      !live.insert(value).second)
    return;
  if (Operation *op = value.getDefiningOp(); op && isRemade(op))
    llvm::for_each(op->getOperands(), [&](Value operand) { use(operand); });
  else
    registers += countRegisters(value);
}

int64_t LiveTiles::walk(Block &block) {
  int64_t peak = 0;
  for (Operation &op : llvm::reverse(block)) {
    if (isRemade(&op))
      continue;
    // A product holds its A beside its sums, for as long as it runs.
    if (isInterleaved && isa<GemmOp, AwaitGemmsOp>(op)) {
      for (Value result : op.getResults())
        if (auto gemm =
                isa<GemmOp>(op)
                    ? cast<GemmOp>(op)
                    : op.getOperand(cast<OpResult>(result).getResultNumber())
                          .getDefiningOp<GemmOp>())
          use(gemm.getA());
      peak = std::max(peak, registers);
    }
    for (Value result : op.getResults())
      registers -= live.erase(result) ? countRegisters(result) : 0;
    auto useOuterValues = [&] {
      visitUsedValuesDefinedAbove(op.getRegions(),
                                  [&](OpOperand *inner) { use(inner->get()); });
    };
    // The next iteration needs them again.
    if (isa<LoopLikeOpInterface>(op))
      useOuterValues();
    for (Region &region : op.getRegions())
      for (Block &nested : region)
        peak = std::max(peak, LiveTiles(*this).walk(nested));
    useOuterValues();
    llvm::for_each(op.getOperands(), [&](Value operand) { use(operand); });
    peak = std::max(peak, registers);
  }
  return peak;
}

int64_t tile::countPeakRegisters(Block *block) {
  return LiveTiles().walk(*block);
}

int64_t tile::estimateRegisters(Block *block) {
  // The scheduler knows how long a running product holds its operands.
  int64_t scheduled = 0;
  block->walk([&](Operation *op) {
    if (auto count = op->getAttrOfType<IntegerAttr>(kRegistersAttr))
      scheduled = std::max(scheduled, count.getInt());
  });
  if (scheduled > 0)
    return scheduled;
  return LiveTiles{.isInterleaved = true}.walk(*block) + kScalarRegisters;
}
