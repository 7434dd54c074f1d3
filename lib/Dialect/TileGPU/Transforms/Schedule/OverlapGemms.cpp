//===- OverlapGemms.cpp - Lets wgmma run until it is needed ---------------===//

#include "PassSupport.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_OVERLAPGEMMSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

static bool canRunOn(Operation *op) {
  auto gemm = dyn_cast_if_present<GemmOp>(op);
  return gemm && isAsynchronous(gemm);
}

/// True if `op` may let a buffer change that a running product reads.
static bool endsUseOfBuffers(Operation *op) {
  return op
      ->walk([](Operation *nested) {
        bool ends =
            isa<BarrierOp, ReleaseOp, BlockSyncOp, AwaitGemmsOp>(nested);
        return ends ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

/// The last of the loads after `loop` that can start while its last products
/// run, or else the loop itself.
static Operation *findLastEarlyLoad(scf::ForOp loop) {
  Operation *last = loop;
  for (Operation *op = loop->getNextNode(); op; op = op->getNextNode()) {
    auto load = dyn_cast<LoadOp>(op);
    if (load && isGlobalMemRef(load.getSource().getType()))
      last = op;
    else if (op->getNumRegions() > 0 || !isMemoryEffectFree(op) ||
             isa<GemmOp>(op) ||
             llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>))
      break;
  }
  return last;
}

namespace {

/// Places the waits of one block. Products finish in order, so a wait names how
/// many of the newest may still run.
class Overlapper {
public:
  explicit Overlapper(Block *block) : block(block) {}
  void run();

private:
  /// How many of the oldest running products `op` must wait for.
  size_t countNeeded(Operation *op);
  void awaitOldest(size_t count, Block::iterator place);
  bool keepRunningAcross(scf::ForOp loop);

  Block *block;
  SmallVector<GemmOp> running;
  /// Releases that wait for that many of the oldest running products.
  SmallVector<std::pair<ReleaseOp, size_t>> deferred;
};

} // namespace

/// The op that writes the next iteration's value into the registers of a loop's
/// carried operand, or null.
static Operation *findOverwriter(Value operand, Block *block) {
  auto loop = dyn_cast<scf::ForOp>(block->getParentOp());
  auto carried = dyn_cast<BlockArgument>(operand);
  if (!loop || !carried || carried.getOwner() != block)
    return nullptr;
  Operation *op = loop.getTiedLoopYieldedValue(carried)->get().getDefiningOp();
  // A change of layout may only rename registers.
  while (isa_and_present<ConvertLayoutOp>(op))
    op = op->getOperand(0).getDefiningOp();
  return op;
}

size_t Overlapper::countNeeded(Operation *op) {
  auto product = dyn_cast<GemmOp>(op);
  // A wgmma that promotes its sums waits for all products by itself.
  if (endsUseOfBuffers(op) || op->hasTrait<OpTrait::IsTerminator>() ||
      (product && product.getVia() == GemmFamily::Wgmma && !canRunOn(op)) ||
      (op->getNumRegions() > 0 && !collect<GemmOp>(op).empty()))
    return running.size();
  size_t count = 0;
  for (auto [index, gemm] : llvm::enumerate(running))
    for (OpOperand &use : gemm->getUses()) {
      // Instructions of one shape may accumulate one after the other.
      bool chains = canRunOn(op) && use == product.getCMutable() &&
                    gemm->hasOneUse() &&
                    product.getInstruction() == gemm.getInstruction();
      if (op->isAncestor(use.getOwner()) && !chains)
        count = index + 1;
    }
  for (auto [index, gemm] : llvm::enumerate(running))
    if (op == findOverwriter(gemm.getA(), block))
      count = std::max(count, index + 1);
  // A product that is being accumulated onto has no registers of its own left.
  for (size_t index = 0; index < count; ++index)
    for (Operation *user : running[index]->getUsers())
      if (const auto *later = llvm::find(running, user); later != running.end())
        count = std::max<size_t>(count, later - running.begin() + 1);
  return count;
}

void Overlapper::awaitOldest(size_t count, Block::iterator place) {
  if (count == 0)
    return;
  SmallVector<Value> results;
  for (GemmOp gemm : ArrayRef(running).take_front(count))
    if (llvm::none_of(gemm->getUsers(), [&](Operation *user) {
          return llvm::is_contained(running, user);
        }))
      results.push_back(gemm);
  OpBuilder builder(block, place);
  auto await = AwaitGemmsOp::create(builder, running.front().getLoc(),
                                    ValueRange(results).getTypes(), results,
                                    running.size() - count);
  for (auto [result, done] : llvm::zip_equal(results, await.getResults()))
    result.replaceAllUsesExcept(done, await);
  running.erase(running.begin(), running.begin() + count);
  for (auto &[release, needed] : deferred) {
    needed -= std::min(needed, count);
    if (needed == 0)
      release->moveBefore(block, place);
  }
  llvm::erase_if(deferred, [](auto entry) { return entry.second == 0; });
}

/// At the end of a loop's body: if the running products only feed those of the
/// next iteration, waits for the previous iteration's instead, and releases the
/// previous slots.
bool Overlapper::keepRunningAcross(scf::ForOp loop) {
  auto releases = llvm::to_vector(llvm::make_first_range(deferred));
  // Holding a slot for longer needs another for the producer to fill.
  if (running.size() != collect<GemmOp>(loop).size() ||
      !collect<BarrierOp>(loop).empty() ||
      releases.size() != collect<ReleaseOp>(loop).size() ||
      llvm::any_of(releases, [](ReleaseOp release) {
        return release.getChannel().getDefiningOp<ChannelOp>().getSlots() < 2;
      }))
    return false;
  SmallVector<unsigned> carried;
  for (GemmOp gemm : running) {
    if (!isa<MemRefType>(gemm.getA().getType()) || !gemm->hasOneUse() ||
        !gemm.getC().hasOneUse() ||
        gemm.getInstruction() != running[0].getInstruction())
      return false;
    OpOperand &use = *gemm->use_begin();
    if (llvm::is_contained(running, use.getOwner()))
      continue;
    Value start = gemm;
    while (canRunOn(start.getDefiningOp()) && start.getParentBlock() == block)
      start = start.getDefiningOp<GemmOp>().getC();
    if (use.getOwner() != block->getTerminator() ||
        start != loop.getRegionIterArg(use.getOperandNumber()))
      return false;
    carried.push_back(use.getOperandNumber());
  }

  OpBuilder builder(block->getTerminator());
  Location loc = loop.getLoc();
  AwaitGemmsOp::create(builder, loc, TypeRange(), ValueRange(), running.size());
  auto isPastStart = [&](Value index) -> Value {
    return arith::CmpIOp::create(builder, loc,
                                 loop.getUnsignedCmp()
                                     ? arith::CmpIPredicate::ugt
                                     : arith::CmpIPredicate::sgt,
                                 index, loop.getLowerBound());
  };
  Value isLater = isPastStart(loop.getInductionVar());
  builder.setInsertionPointAfter(findLastEarlyLoad(loop));
  auto results = llvm::map_to_vector(
      carried, [&](unsigned index) -> Value { return loop.getResult(index); });
  auto await = AwaitGemmsOp::create(builder, loc,
                                    ValueRange(results).getTypes(), results, 0);
  for (auto [result, done] : llvm::zip_equal(results, await.getResults()))
    result.replaceAllUsesExcept(done, await);
  Value hasRun = isPastStart(loop.getUpperBound());
  for (ReleaseOp release : releases) {
    cast<ReleaseOp>(builder.clone(*release))
        .getConditionMutable()
        .assign(hasRun);
    release.getConditionMutable().assign(isLater);
    release->moveBefore(block->getTerminator());
  }
  running.clear();
  deferred.clear();
  return true;
}

void Overlapper::run() {
  auto loop = dyn_cast<scf::ForOp>(block->getParentOp());
  for (Operation &op : *block) {
    if (running.empty() && !canRunOn(&op))
      continue;
    if (auto release = dyn_cast<ReleaseOp>(op))
      deferred.emplace_back(release, running.size());
    else if (!(loop && isa<scf::YieldOp>(op) && keepRunningAcross(loop)))
      awaitOldest(countNeeded(&op), op.getIterator());
    if (canRunOn(&op) && !cast<GemmOp>(op).getInFlight()) {
      running.push_back(cast<GemmOp>(op));
      running.back().setInFlight(true);
    }
  }
  awaitOldest(running.size(), block->end());
}

static LogicalResult overlapGemms(LaunchOp launch) {
  launch.walk([](Block *block) { Overlapper(block).run(); });
  return success();
}

namespace {
struct OverlapGemmsPass : tile::impl::OverlapGemmsPassBase<OverlapGemmsPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, overlapGemms);
  }
};
} // namespace
