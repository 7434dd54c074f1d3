//===- PlanIndexedAccesses.cpp - Settles gathers, scatters and atomics ----===//

#include "PassSupport.h"
#include "Transfers/CopyFamilies.h"
#include "Transfers/IndexTiles.h"
#include "mlir/IR/Matchers.h"
#include "tile/Dialect/Tile/Analysis/IndexedAnalysis.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/IR/CacheHint.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

#include <numeric>

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_PLANINDEXEDACCESSESPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// The store into shared memory that is all that becomes of a gather, or null.
static StoreOp findStagingStore(GatherOp gather) {
  auto store = dyn_cast_if_present<StoreOp>(gather->getNextNode());
  if (store && store.getValue() == gather.getResult() && gather->hasOneUse() &&
      isGlobalMemRef(gather.getSource().getType()) &&
      isSharedMemRef(store.getTarget().getType()))
    return store;
  return {};
}

static llvm::Error checkCpAsync(GatherOp gather, StoreOp store) {
  if (!getTarget(gather).hasCpAsync())
    return refuse("cp.async needs sm_80 or later, not {0}",
                  getTarget(gather).name);
  if (Value fill = gather.getFill(); fill && !matchPattern(fill, m_Zero()) &&
                                     !matchPattern(fill, m_PosZeroFloat()))
    return refuse("cp.async can fill only with zeros");
  TileWindow target = store.getWindow();
  if (!target.isWhole() || target.getDimsAttr() ||
      target.getType().getShape() != gather.getType().getShape())
    return refuse("it does not fill the whole of its target");
  AccessAttr read = gather.getAccessAttr();
  AccessAttr write = store.getAccessAttr();
  int64_t bytes = read.getWidth() * getElementBytes(gather.getType());
  if (read.getDim() != write.getDim() || write.getWidth() < read.getWidth() ||
      bytes < kLeastCpAsyncBytes)
    return refuse("cp.async needs 4, 8 or 16 bytes in a row at both ends");
  return llvm::Error::success();
}

/// Joins a gather and its store into one asynchronous copy, if that is legal.
static void useCpAsync(GatherOp gather, StoreOp store) {
  if (llvm::Error error = checkCpAsync(gather, store))
    return explainRefusal(gather, "gather goes through registers: " +
                                      llvm::toString(std::move(error)));
  explainChoice(gather, "gather uses cp.async");
  OpBuilder builder(store);
  auto copy = GatherCopyOp::create(
      builder, gather.getLoc(), gather.getSource(), gather.getIndices(),
      gather.getRows(), store.getTarget(),
      /*fill=*/nullptr, gather.getDimsAttr(), getLayoutAttr(gather.getType()),
      gather.getAccessAttr());
  inheritCacheHint(copy, gather);
  store.erase();
  gather.erase();
}

void tile::planIndexedAccess(Operation *op, Facts &facts) {
  WindowAnalysis memory = analyzeIndexedAccess(op, facts);
  int64_t width =
      std::gcd(memory.width, getLayout(IndexedAccess::match(op)->tile)
                                 .getRunLength(Axis::Register, memory.dim));
  cast<AccessOpInterface>(op).setAccessAttr(
      AccessAttr::get(op->getContext(), memory.dim, width, width,
                      /*matrix=*/0, memory.below, memory.above,
                      /*realigned=*/false));
}

static void plan(Operation *op, Value tile, Facts &facts) {
  planIndexedAccess(op, facts);
  int64_t width = cast<AccessOpInterface>(op).getAccessAttr().getWidth();
  std::optional<AtomicInstruction> atomic = AtomicInstruction::get(op);
  bool loops = atomic && atomic->operation.empty();
  explainChoice(op, llvm::formatv("{0} moves {1} bytes at a time{2}",
                                  op->getName().stripDialect(),
                                  width * getElementBytes(tile.getType()),
                                  loops ? ", by compare-and-swap" : ""));
}

static LogicalResult planIndexedAccesses(LaunchOp launch) {
  Facts facts;
  launch.walk([&](Operation *op) {
    if (std::optional<IndexedAccess> access = IndexedAccess::match(op);
        access && access->tile)
      plan(op, access->tile, facts);
  });
  for (GatherOp gather : collect<GatherOp>(launch))
    if (StoreOp store = findStagingStore(gather); store && store.getAccess())
      useCpAsync(gather, store);
  return success();
}

namespace {
struct PlanIndexedAccessesPass
    : tile::impl::PlanIndexedAccessesPassBase<PlanIndexedAccessesPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, planIndexedAccesses);
  }
};
} // namespace
