//===- PipelineLoops.cpp - Runs a loop's copies ahead ---------------------===//
//
// With N slots, iteration i of the rewritten loop
//   - starts the fills of iteration i + N - 1, into the slot that i - 1 read;
//   - does its own work on its own slot;
//   - waits for the fills of i + 1 and meets the other warps at one barrier,
//     which also shows that all of them have finished reading this slot;
//   - loads the first operands of i + 1, and does its last product.
// What belongs to a later iteration stands under the condition that there is
// one, so any trip count is right.
//
//===----------------------------------------------------------------------===//

#include "PassSupport.h"
#include "Schedule/EarlyLoads.h"
#include "Schedule/Rings.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/PatternMatch.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Analysis/Registers.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_PIPELINELOOPSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// What the operands of products and the addresses take.
static constexpr int64_t kOperandRegisters = 100;
/// A load of no more than this is always worth holding.
static constexpr int64_t kFewRegisters = 4;

namespace {

/// One iteration of the loop, as seen from an earlier one.
struct Iteration {
  Value index;
  Value exists;
  /// Its values of the loop-carried scalars that the fills need.
  SmallVector<Value> scalars;
};

class Pipeliner {
public:
  Pipeliner(scf::ForOp loop, int64_t stages)
      : loop(loop), rewriter(loop), loc(loop.getLoc()), stages(stages) {}

  void run();

private:
  void findFills();
  void makeRings();
  void startLoadsEarly();
  void dropUnusedScalars();
  int64_t countHeldRegisters();
  SmallVector<LoadOp> findFirstOperands();

  Iteration getIteration(Value from, int64_t distance, ValueRange values);
  /// Builds `if (condition) build() else otherwise`.
  ValueRange when(Value condition, ValueRange otherwise,
                  function_ref<SmallVector<Value>()> build);
  IRMapping getMapping(const Iteration &iteration);
  auto isInLoop() {
    return [this](Value value) { return !loop.isDefinedOutsideOfLoop(value); };
  }
  Operation *cloneAhead(Operation *op, IRMapping &mapping) {
    return cloneWithInputs(rewriter, op, mapping, isInLoop());
  }
  Value zeros(Type type) {
    return arith::ConstantOp::create(rewriter, loc, rewriter.getZeroAttr(type));
  }
  Value getSlotIndex(int64_t index) {
    return createInteger(rewriter, loc, rewriter.getI32Type(), index);
  }

  Value startFill(const BufferFill &fill, const Iteration &iteration,
                  Value slot);
  void finishFill(const BufferFill &fill, const Iteration &iteration,
                  Value slot, Value staged);
  SmallVector<Value> advanceScalars(const Iteration &iteration);
  SmallVector<Value> loadFirstOperands(Value exists, Value slot);
  void commit();
  void synchronize(int64_t pending);

  SmallVector<Value> emitPrologue();
  void rewriteBody(ValueRange added);

  scf::ForOp loop;
  IRRewriter rewriter;
  Location loc;
  int64_t stages;
  SmallVector<BufferFill, 2> fills;
  bool hasAsyncFills = false;
  /// There are registers to hold tiles while the iteration's work is done.
  bool hasSpareRegisters = true;
  /// Which of the loop's carried values the fills depend on.
  SmallVector<unsigned> scalars;
  SmallVector<LoadOp> firstOperands;
};

} // namespace

/// A load fills whole registers, however narrow it is.
static int64_t countLoadRegisters(Operation *load) {
  Value tile = load->getResult(0);
  return std::max(countRegisters(getLayout(tile), tile.getType()),
                  getLayout(tile).getSize(Axis::Register) /
                      cast<AccessOpInterface>(load).getAccessAttr().getWidth());
}

void Pipeliner::findFills() {
  for (Operation &op : *loop.getBody()) {
    std::optional<BufferFill> fill = BufferFill::match(&op);
    if (!fill)
      continue;
    if (const char *reason = whyNotPipelined(*fill, loop)) {
      explainRefusal(&op, Twine("copy is not pipelined: ") + reason);
      continue;
    }
    hasAsyncFills |= !fill->getTile();
    fills.push_back(std::move(*fill));
  }
}

void Pipeliner::makeRings() {
  for (const BufferFill &fill : fills) {
    auto ring = fill.target.memref.getDefiningOp<AllocOp>();
    if (loop->isAncestor(ring))
      ring->moveBefore(loop);
    ring.setSlots(stages);
  }
  explainChoice(loop, "loop is pipelined in " + Twine(stages) + " stages" +
                          (hasAsyncFills ? "" : ", through registers"));
}

/// Starts the loads that stay in registers an iteration before they are needed,
/// which for an address is before the fill that it serves.
void Pipeliner::startLoadsEarly() {
  SmallVector<Operation *> reads = llvm::map_to_vector(
      fills, [](const BufferFill &fill) { return fill.getRead(); });
  SmallVector<Operation *> others;
  ScalarSlice addresses(loop);
  for (const BufferFill &fill : fills)
    (void)fill.addInputs(addresses);
  loop.getBody()->walk([&](Operation *op) {
    if (isGlobalLoad(op) && op->getParentOfType<scf::ForOp>() == loop &&
        !llvm::is_contained(reads, op) && !addresses.contains(op))
      others.push_back(op);
  });

  int64_t spare = getRegisterBudget(loop) - countHeldRegisters() -
                  (collect<GemmOp>(loop).empty() ? 0 : kOperandRegisters);
  SmallVector<Operation *> loads = findAddressLoads(loop, reads);
  for (Operation *load : others) {
    int64_t needed = countLoadRegisters(load);
    const char *reason = whyNotEarly(load, loop);
    // The old value is still in use, and so is what is computed from it.
    if (!reason && needed > kFewRegisters && 4 * needed > spare)
      reason = "there are too few registers to hold it";
    if (reason) {
      explainRefusal(load, Twine("load is not prefetched: ") + reason);
      continue;
    }
    spare -= 4 * needed;
    loads.push_back(load);
  }
  for (Operation *load : loads)
    explainChoice(load, "load starts an iteration early");
  loop = loadEarly(loop, loads);
}

/// What the loop carries, and what its fills would hold during an iteration.
int64_t Pipeliner::countHeldRegisters() {
  int64_t count = 0;
  for (Value carried : loop.getRegionIterArgs())
    if (isa<TensorType>(carried.getType()))
      count += countRegisters(getLayout(carried), carried.getType());
  for (const BufferFill &fill : fills)
    if (fill.getTile())
      count += countLoadRegisters(fill.getRead());
  return count;
}

/// The loads from the rings that the body's first tensor-core product waits
/// for.
SmallVector<LoadOp> Pipeliner::findFirstOperands() {
  auto gemms = loop.getBody()->getOps<GemmOp>();
  SmallVector<LoadOp> loads;
  if (gemms.empty() || (*gemms.begin()).getVia() != GemmFamily::Mma)
    return loads;
  for (Value operand : (*gemms.begin())->getOperands().take_front(2)) {
    auto load = operand.getDefiningOp<LoadOp>();
    auto isRing = [&](const BufferFill &fill) {
      return fill.target.memref == load.getSource();
    };
    if (load && llvm::any_of(fills, isRing) &&
        !llvm::is_contained(loads, load) &&
        llvm::all_of(load->getOperands().drop_front(), [](Value index) {
          return index.getDefiningOp<arith::ConstantOp>();
        }))
      loads.push_back(load);
  }
  return loads;
}

/// `from` must be the index of an iteration that exists, or the lower bound.
Iteration Pipeliner::getIteration(Value from, int64_t distance,
                                  ValueRange values) {
  using Predicate = arith::CmpIPredicate;
  Value offset = rewriter.createOrFold<arith::MulIOp>(
      loc, loop.getStep(),
      createInteger(rewriter, loc, from.getType(), distance));
  // The distance to the end cannot overflow as an unsigned number.
  Value left =
      rewriter.createOrFold<arith::SubIOp>(loc, loop.getUpperBound(), from);
  Value exists =
      rewriter.createOrFold<arith::CmpIOp>(loc, Predicate::ugt, left, offset);
  if (from == loop.getLowerBound())
    exists = rewriter.createOrFold<arith::AndIOp>(
        loc, exists,
        rewriter.createOrFold<arith::CmpIOp>(loc, Predicate::slt, from,
                                             loop.getUpperBound()));
  return {rewriter.createOrFold<arith::AddIOp>(loc, from, offset), exists,
          values};
}

ValueRange Pipeliner::when(Value condition, ValueRange otherwise,
                           function_ref<SmallVector<Value>()> build) {
  auto branch =
      scf::IfOp::create(rewriter, loc, otherwise.getTypes(), condition,
                        /*addThenBlock=*/true,
                        /*addElseBlock=*/!otherwise.empty());
  branch->setAttr(kSteadyAttr, rewriter.getUnitAttr());
  OpBuilder::InsertionGuard guard(rewriter);
  rewriter.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(rewriter, loc, build());
  if (!otherwise.empty()) {
    rewriter.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(rewriter, loc, otherwise);
  }
  return branch.getResults();
}

IRMapping Pipeliner::getMapping(const Iteration &iteration) {
  IRMapping mapping;
  mapping.map(loop.getInductionVar(), iteration.index);
  for (auto [index, value] : llvm::zip_equal(scalars, iteration.scalars))
    mapping.map(loop.getRegionIterArg(index), value);
  return mapping;
}

/// Starts a copy, or loads the tile and returns it.
Value Pipeliner::startFill(const BufferFill &fill, const Iteration &iteration,
                           Value slot) {
  SmallVector<Value> nothing;
  if (Value tile = fill.getTile())
    nothing.push_back(zeros(tile.getType()));
  ValueRange staged = when(iteration.exists, nothing, [&] {
    IRMapping mapping = getMapping(iteration);
    Value ring = fill.target.memref;
    if (nothing.empty())
      mapping.map(ring, SlotOp::create(rewriter, loc, ring, slot));
    return SmallVector<Value>(
        cloneAhead(fill.getRead(), mapping)->getResults());
  });
  return staged.empty() ? Value() : staged.front();
}

void Pipeliner::finishFill(const BufferFill &fill, const Iteration &iteration,
                           Value slot, Value staged) {
  if (!staged)
    return;
  when(iteration.exists, {}, [&] {
    IRMapping mapping;
    Value ring = fill.target.memref;
    mapping.map(fill.getRead()->getResult(0), staged);
    mapping.map(ring, SlotOp::create(rewriter, loc, ring, slot));
    cloneAhead(fill.getWrite(), mapping);
    return SmallVector<Value>();
  });
}

SmallVector<Value> Pipeliner::advanceScalars(const Iteration &iteration) {
  if (scalars.empty())
    return {};
  return when(iteration.exists, iteration.scalars, [&] {
    IRMapping mapping = getMapping(iteration);
    return llvm::map_to_vector(scalars, [&](unsigned index) {
      return recompute(rewriter, loop.getYieldedValues()[index], mapping,
                       isInLoop());
    });
  });
}

SmallVector<Value> Pipeliner::loadFirstOperands(Value exists, Value slot) {
  if (firstOperands.empty())
    return {};
  auto nothing = llvm::map_to_vector(
      firstOperands, [&](LoadOp load) { return zeros(load.getType()); });
  return when(exists, nothing, [&] {
    return llvm::map_to_vector(firstOperands, [&](LoadOp load) -> Value {
      IRMapping mapping;
      Value ring = load.getSource();
      mapping.map(ring, SlotOp::create(rewriter, loc, ring, slot));
      return cloneAhead(load, mapping)->getResult(0);
    });
  });
}

void Pipeliner::commit() {
  if (hasAsyncFills)
    CommitCopiesOp::create(rewriter, loc);
}

void Pipeliner::synchronize(int64_t pending) {
  if (hasAsyncFills)
    AwaitCopiesOp::create(rewriter, loc, pending);
  createBarrier(rewriter, loc);
}

/// Returns what the loop now also carries: the slot to read, the slot to fill,
/// the scalars of the iteration being filled, and the first operands.
SmallVector<Value> Pipeliner::emitPrologue() {
  auto values = llvm::map_to_vector(
      scalars, [&](unsigned index) { return loop.getInitArgs()[index]; });
  Value firstExists;
  for (int64_t stage : llvm::seq(stages - 1)) {
    Iteration iteration = getIteration(loop.getLowerBound(), stage, values);
    firstExists = stage == 0 ? iteration.exists : firstExists;
    Value slot = getSlotIndex(stage);
    auto staged = llvm::map_to_vector(fills, [&](const BufferFill &fill) {
      return startFill(fill, iteration, slot);
    });
    commit();
    for (auto [fill, tile] : llvm::zip_equal(fills, staged))
      finishFill(fill, iteration, slot, tile);
    values = advanceScalars(iteration);
  }
  synchronize(stages - 2);

  SmallVector<Value> carried = {getSlotIndex(0), getSlotIndex(stages - 1)};
  llvm::append_range(carried, values);
  llvm::append_range(carried, loadFirstOperands(firstExists, carried[0]));
  return carried;
}

void Pipeliner::rewriteBody(ValueRange added) {
  Block *body = loop.getBody();
  Value readSlot = added[0];
  Value fillSlot = added[1];
  ValueRange operands = added.take_back(firstOperands.size());

  // The barrier follows the last read of a ring, and as many products as can
  // leave one to hide the next operands' loads behind.
  Operation *lastRead = fills.back().getWrite();
  for (const BufferFill &fill : fills)
    if (Operation *last = getLastUse(fill.target.memref, body);
        lastRead->isBeforeInBlock(last))
      lastRead = last;
  auto gemms = llvm::to_vector(body->getOps<GemmOp>());
  Operation *meeting = body->getTerminator();
  if (!firstOperands.empty() && lastRead->isBeforeInBlock(gemms.back()))
    meeting = gemms.pop_back_val();

  rewriter.setInsertionPointToStart(body);
  Iteration ahead = getIteration(loop.getInductionVar(), stages - 1,
                                 added.slice(2, scalars.size()));
  Value nextExists = getIteration(loop.getInductionVar(), 1, {}).exists;
  Value wraps = arith::CmpIOp::create(rewriter, loc, arith::CmpIPredicate::eq,
                                      readSlot, getSlotIndex(stages - 1));
  Value nextSlot = arith::SelectOp::create(
      rewriter, loc, wraps, getSlotIndex(0),
      arith::AddIOp::create(rewriter, loc, readSlot, getSlotIndex(1)));
  SmallVector<Value> yielded = {nextSlot, readSlot};
  llvm::append_range(yielded, advanceScalars(ahead));
  auto views = llvm::map_to_vector(fills, [&](const BufferFill &fill) -> Value {
    return SlotOp::create(rewriter, loc, fill.target.memref, readSlot);
  });

  // Copies are spread among the products, which hide the cost of issuing them.
  // Loads into registers need all the time that they can get.
  Operation *top = &*rewriter.getInsertionPoint();
  SmallVector<Value> staged;
  for (auto [index, fill] : llvm::enumerate(fills)) {
    bool spreads = !fill.getTile() && !firstOperands.empty() && !gemms.empty();
    rewriter.setInsertionPoint(
        spreads ? gemms[index * gemms.size() / fills.size()] : top);
    staged.push_back(startFill(fill, ahead, fillSlot));
    if (!hasSpareRegisters)
      finishFill(fill, ahead, fillSlot, std::exchange(staged.back(), Value()));
  }
  rewriter.setInsertionPoint(meeting);
  commit();
  for (auto [fill, tile] : llvm::zip_equal(fills, staged))
    finishFill(fill, ahead, fillSlot, tile);
  synchronize(stages - 2);
  llvm::append_range(yielded, loadFirstOperands(nextExists, nextSlot));

  Operation *yield = body->getTerminator();
  yield->setOperands(yield->getNumOperands() - added.size(), added.size(),
                     yielded);
  for (auto [load, operand] : llvm::zip_equal(firstOperands, operands))
    rewriter.replaceOp(load, operand);
  for (const BufferFill &fill : fills)
    for (Operation *op : llvm::reverse(fill.ops))
      rewriter.eraseOp(op);
  for (auto [fill, view] : llvm::zip_equal(fills, views))
    fill.target.memref.replaceUsesWithIf(
        view, [](OpOperand &use) { return !isa<SlotOp>(use.getOwner()); });
}

/// The fills have their own copies of the scalars, so the loop may no longer
/// need to load the ones that it had.
void Pipeliner::dropUnusedScalars() {
  eraseDeadOps(loop);
  for (unsigned index : scalars)
    if (Value carried = loop.getRegionIterArg(index);
        carried.use_empty() && loop.getResult(index).use_empty())
      loop.getBody()->getTerminator()->setOperand(index, carried);
}

void Pipeliner::run() {
  findFills();
  startLoadsEarly();
  if (fills.empty())
    return;
  makeRings();
  ScalarSlice needed(loop);
  for (const BufferFill &fill : fills)
    (void)fill.addInputs(needed);
  for (auto [index, carried] : llvm::enumerate(loop.getRegionIterArgs()))
    if (needed.contains(carried))
      scalars.push_back(index);
  hasSpareRegisters =
      countHeldRegisters() + kOperandRegisters <=
      getRegisterLimit(loop->getParentOfType<LaunchOp>().getThreads());
  if (hasSpareRegisters)
    firstOperands = findFirstOperands();

  rewriter.setInsertionPoint(loop);
  SmallVector<Value> carried = emitPrologue();
  loop = cast<scf::ForOp>(**loop.replaceWithAdditionalIterOperands(
      rewriter, carried, /*replaceInitOperandUsesInLoop=*/false));
  rewriteBody(loop.getRegionIterArgs().take_back(carried.size()));
  dropUnusedScalars();
  // The last barrier followed every read, and only empty groups are left.
  rewriter.setInsertionPointAfter(loop);
  if (hasAsyncFills)
    AwaitCopiesOp::create(rewriter, loc, 0);
}

static LogicalResult pipelineLoops(LaunchOp launch) {
  for (scf::ForOp loop : collect<scf::ForOp>(launch)) {
    auto stages = cast_if_present<IntegerAttr>(loop->removeAttr(kStagesAttr));
    if (!stages || stages.getValue().isOne())
      continue;
    if (loop.getUnsignedCmp())
      explainRefusal(loop, "loop is not pipelined: its index is unsigned");
    else
      Pipeliner(loop, stages.getValue().getZExtValue()).run();
  }
  eraseDeadOps(launch);
  return success();
}

namespace {
struct PipelineLoopsPass
    : tile::impl::PipelineLoopsPassBase<PipelineLoopsPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, pipelineLoops);
  }
};
} // namespace
