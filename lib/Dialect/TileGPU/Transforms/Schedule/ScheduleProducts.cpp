//===- ScheduleProducts.cpp - Overlaps products with other work -----------===//

#include "PassSupport.h"
#include "Schedule/Expander.h"
#include "Schedule/Scheduler.h"
#include "tile/Dialect/TileGPU/Analysis/Marks.h"
#include "tile/Dialect/TileGPU/Analysis/Registers.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_SCHEDULEPRODUCTSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// What a task does, in a word or two, and the line of its last op.
static std::string describe(const Task &task) {
  Operation *op = task.getLast();
  StringRef name = "compute";
  if (task.product)
    name = "product";
  else if (isa<TmaStoreOp>(op))
    name = "store";
  else if (op->getNumRegions() == 0 && !isMemoryEffectFree(op))
    name = op->getName().stripDialect();
  auto place = op->getLoc()->findInstanceOf<FileLineColLoc>();
  return place ? llvm::formatv("{0}@{1}", name, place.getLine()) : name.str();
}

static void explain(const ChosenSchedule &chosen) {
  const Schedule &schedule = chosen.schedule;
  const Estimate &estimate = chosen.estimate;
  Operation *loop = schedule.getGraph().loop;
  SmallVector<std::string> steps;
  for (unsigned task : schedule.getOrder()) {
    std::string step = describe(schedule.getGraph().tasks[task]);
    if (schedule.getStage(task) > 0)
      step.insert(0, "previous ");
    if (steps.empty() || steps.back() != step)
      steps.push_back(std::move(step));
  }
  explainChoice(loop, "each iteration runs " + llvm::join(steps, ", "));
  explainChoice(loop, llvm::formatv("expect about {0} cycles, of which tensor "
                                    "cores work {1}",
                                    estimate.cycles,
                                    schedule.getGraph().tensorCycles));
  if (schedule.getGraph().groups > 1)
    explainChoice(loop, "warpgroups take turns to start their products");
  else if (schedule.getGraph().needsBarriers && getWarps(loop) > kGroupWarps)
    explainRefusal(loop, "warpgroups do not take turns: they meet at barriers");
  if (chosen.spilling)
    explainRefusal(loop, llvm::formatv("a schedule of {0} cycles is declined: "
                                       "it needs {1} registers",
                                       chosen.spilling->cycles,
                                       chosen.spilling->registers));
  if (estimate.brokenPins > 0)
    explainRefusal(loop, "the pinned schedule is declined: dependences, or "
                         "rings with too few slots, forbid it");
}

static void record(Operation *loop, const Estimate &estimate) {
  Builder builder(loop);
  loop->setAttr(kCyclesAttr, builder.getI64IntegerAttr(estimate.cycles));
  // Its budget is what the tiles around the loop leave.
  loop->setAttr(kRegistersAttr,
                builder.getI64IntegerAttr(estimate.registers -
                                          estimate.registerBudget +
                                          getRegisterBudget(loop)));
}

/// The last group lets the first begin, and the first takes the last turn.
static void openAndCloseTurns(RolesOp roles) {
  SmallVector<TakeTurnOp> turns = collect<TakeTurnOp>(roles);
  if (turns.empty())
    return;
  uint64_t groups = turns.front().getGroups();
  Block &consumers = roles.getRegion(0).front();
  auto builder = OpBuilder::atBlockBegin(&consumers);
  PassTurnOp::create(builder, roles.getLoc(), groups, /*outermost=*/true);
  builder.setInsertionPointToEnd(&consumers);
  TakeTurnOp::create(builder, roles.getLoc(), groups, /*outermost=*/true);
}

/// Of the warps that compute, in their first attempt.
static void explainRegisters(LaunchOp launch) {
  if (!launch.getContext()->getRemarkEngine())
    return;
  SmallVector<GridOp> grids = collect<GridOp>(launch);
  if (grids.empty())
    return;
  int64_t needed = estimateRegisters(grids[0].getBody());
  int64_t budget = getRegisterBudget(grids[0]);
  explainChoice(launch,
                llvm::formatv("a thread needs about {0} of its {1} registers, "
                              "so expect {2}",
                              needed, budget,
                              needed > budget + kRegisterDoubt ? "spills"
                              : needed > budget - kRegisterDoubt
                                  ? "spills only if ptxas is unlucky"
                                  : "no spills"));
}

static void declineIdleHints(LaunchOp launch) {
  for (Operation *product : collect<ProductOpInterface>(launch))
    if ((product->hasAttr(kDelayAttr) || product->hasAttr(kOrderAttr)) &&
        !isAsyncProduct(product))
      explainRefusal(product, "the pinned schedule is declined: warps wait for "
                              "this product, so nothing can run beside it");
}

static void scheduleProducts(LaunchOp launch) {
  declineIdleHints(launch);
  // Inner blocks come first, and those around them may then be copied.
  SmallVector<Block *> blocks;
  launch.walk([&](Block *block) {
    if (llvm::any_of(llvm::make_pointer_range(*block), isAsyncProduct))
      blocks.push_back(block);
  });
  if (blocks.empty())
    return;
  // Buffers have their places, and so belong to no iteration.
  for (AllocOp buffer : collect<AllocOp>(launch))
    buffer->moveBefore(launch.getBody(), launch.getBody()->begin());

  for (Block *block : blocks) {
    TaskGraph graph(block);
    if (isCold(block->getParentOp())) {
      expandSchedule(Schedule(graph));
      continue;
    }
    ChosenSchedule chosen = chooseSchedule(graph);
    if (graph.loop) {
      explain(chosen);
      record(graph.loop, chosen.estimate);
    }
    expandSchedule(chosen.schedule);
  }
  llvm::for_each(collect<RolesOp>(launch), openAndCloseTurns);
  eraseDeadOps(launch);
}

namespace {
struct ScheduleProductsPass
    : tile::impl::ScheduleProductsPassBase<ScheduleProductsPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, [](LaunchOp launch) {
      scheduleProducts(launch);
      explainRegisters(launch);
      return success();
    });
  }
};
} // namespace
