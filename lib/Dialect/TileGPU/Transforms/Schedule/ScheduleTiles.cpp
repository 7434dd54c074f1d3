//===- ScheduleTiles.cpp - Pipelines a block's loop over its tiles --------===//
//
// The loop is scheduled like any other, in two stages. The second holds the end
// of a tile's epilogue, and runs where the next tile waits for its products.
//
//===----------------------------------------------------------------------===//

#include "PassSupport.h"
#include "Schedule/Expander.h"
#include "Schedule/Latencies.h"
#include "Schedule/OpEffects.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Analysis/Marks.h"
#include "tile/Dialect/TileGPU/Analysis/Registers.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_SCHEDULETILESPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// What addresses, descriptors and counters take, for two tiles at once.
static constexpr int64_t kWorkingRegisters = 40;

/// The op from which on the stores after `host` take their arithmetic along.
/// It hides the most cycles among those whose inputs fit in `registers`.
static Operation *chooseCut(scf::ForOp host, int64_t registers) {
  Block *body = host->getBlock();
  llvm::SetVector<Value> held;
  std::function<void(Value)> hold = [&](Value value) {
    Operation *op = value.getDefiningOp();
    if (!isa<TensorType>(value.getType()) || value.getParentBlock() != body)
      return;
    if (op && isRematerializable(op))
      llvm::for_each(op->getOperands(), hold);
    else
      held.insert(value);
  };

  Operation *best = nullptr;
  int64_t mostHidden = -1;
  int64_t hidden = 0;
  for (Operation *op = body->getTerminator(); op != host;
       op = op->getPrevNode()) {
    if (OpEffects(op).isWarpLocal()) {
      best = nullptr;
      mostHidden = -1;
    } else if (!op->hasTrait<OpTrait::Elementwise>() ||
               !isMemoryEffectFree(op) || !held.remove(op->getResult(0))) {
      continue;
    }
    llvm::for_each(op->getOperands(), hold);
    hidden += estimateIssueCycles(op);
    int64_t taken = 0;
    int64_t gain = hidden;
    for (Value value : held) {
      taken += countRegisters(value);
      // The next tile needs the accumulator's own registers.
      if (isa_and_present<AwaitGemmsOp>(value.getDefiningOp()))
        gain -= estimateMoveCycles(value);
    }
    if (taken <= registers && gain > mostHidden) {
      best = op;
      mostHidden = gain;
    }
  }
  return best;
}

static llvm::Error deferEpilogue(scf::ForOp tiles, scf::ForOp host) {
  Operation *cut =
      chooseCut(host, getRegisterBudget(tiles) - kWorkingRegisters -
                          countPeakRegisters(host.getBody()) -
                          countLiveThrough(tiles.getBody()));
  if (!cut)
    return refuse("no registers are left to hold it");
  TaskGraph graph(tiles, host, cut);
  unsigned hostTask = graph.taskOf.at(host);
  unsigned first = hostTask;
  while (!OpEffects(graph.tasks[first].getLast()).isWarpLocal())
    ++first;
  Schedule program(graph);
  std::optional<Schedule> schedule =
      program.move(first, program.getLength() + program.getTime(hostTask) + 1);
  if (!schedule || !schedule->fitsInHost())
    return refuse("something else must wait for its stores");
  expandSchedule(*schedule);
  return llvm::Error::success();
}

/// The first loop of a tile, if its warps idle and staged stores follow it.
static scf::ForOp findHost(scf::ForOp tiles) {
  auto loops = tiles.getOps<scf::ForOp>();
  if (loops.empty() || !findIdleWait(*loops.begin()))
    return {};
  scf::ForOp host = *loops.begin();
  return llvm::any_of(tiles.getOps<AwaitStoresOp>(),
                      [&](Operation *op) { return host->isBeforeInBlock(op); })
             ? host
             : nullptr;
}

static LogicalResult scheduleTiles(LaunchOp launch) {
  // A block with one tile has no next one.
  if (!launch.getBlocks() ||
      Facts().get(launch.getBlocks()).max <= getTarget(launch).multiprocessors)
    return success();
  for (RolesOp roles : launch.getOps<RolesOp>())
    for (scf::ForOp tiles :
         llvm::to_vector(roles.getRegion(0).getOps<scf::ForOp>())) {
      scf::ForOp host = findHost(tiles);
      if (!host)
        continue;
      if (llvm::Error error = deferEpilogue(tiles, host)) {
        explainRefusal(launch, "a tile is stored before the next one starts: " +
                                   llvm::toString(std::move(error)));
        continue;
      }
      explainChoice(launch,
                    "each tile is stored during the next one's products");
      launch->setAttr(kOverlapsTilesAttr, UnitAttr::get(launch.getContext()));
    }
  return success();
}

namespace {
struct ScheduleTilesPass
    : tile::impl::ScheduleTilesPassBase<ScheduleTilesPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, scheduleTiles);
  }
};
} // namespace
