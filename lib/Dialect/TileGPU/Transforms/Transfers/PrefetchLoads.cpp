//===- PrefetchLoads.cpp - Routes a loop's loads through its rings --------===//
//
// Registers can hold a load for one iteration, which is often shorter than the
// way to memory. A ring covers as many as it has slots, and takes no registers.
//
//===----------------------------------------------------------------------===//

#include "PassSupport.h"
#include "Schedule/EarlyLoads.h"
#include "Schedule/Rings.h"
#include "Transfers/CopyFamilies.h"
#include "Transfers/IndexTiles.h"
#include "tile/Dialect/Tile/Analysis/Access.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/Analysis/SharedView.h"
#include "tile/Dialect/Tile/IR/Rotation.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"
#include "tile/Layout/Shared.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_PREFETCHLOADSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

namespace {

class Prefetcher {
public:
  Prefetcher(LaunchOp launch, GridOp grid)
      : launch(launch), grid(grid), addresses(grid) {}
  void run();

private:
  bool hasRing(scf::ForOp loop);
  llvm::Error check(LoadOp load);
  void routeThroughBuffer(LoadOp load);

  LaunchOp launch;
  GridOp grid;
  Facts facts;
  /// What decides where and whether global memory is read.
  ScalarSlice addresses;
  /// The reads that fill a buffer already.
  DenseSet<Operation *> fillReads;
};

} // namespace

/// True if the loop's loads have a ring to join, or are to run further ahead
/// than registers allow.
bool Prefetcher::hasRing(scf::ForOp loop) {
  if (launch.getPersistent())
    return true;
  if (!loop->hasAttr(kStagesAttr))
    return false;
  return getStages(loop) > 2 || llvm::any_of(*loop.getBody(), [&](auto &op) {
           std::optional<BufferFill> fill = BufferFill::match(&op);
           return fill && !whyNotPipelined(*fill, loop);
         });
}

llvm::Error Prefetcher::check(LoadOp load) {
  TileWindow window = load.getWindow();
  if (isView(window.getType()))
    return refuse("it reads through a view");
  if (load->hasAttr(kRotatedAttr))
    return refuse("its row is rotated");
  WindowAnalysis memory(window, facts);
  if (load.getFill() && !isZero(load.getFill()) && memory.isGuarded())
    return refuse("cp.async can fill only with zeros");
  int64_t elementBytes = getElementBytes(window.getType());
  int64_t width = getWidestCpAsync(window, memory);
  if (width * elementBytes < kLeastCpAsyncBytes)
    return refuse("cp.async copies 4, 8 or 16 bytes, but this load allows only "
                  "{0}",
                  width * elementBytes);

  if (launch.getPersistent()) {
    ScalarSlice slice(grid);
    if (isWrittenIn(window.memref, grid) || failed(slice.addControlOf(load)) ||
        llvm::any_of(load->getOperands(),
                     [&](Value operand) { return failed(slice.add(operand)); }))
      return refuse("it depends on what the multiplying warps compute");
    if (!suitsProducer(window.shape, width, elementBytes))
      return refuse("it would take the producer too many instructions");
  }

  // Scratch and barriers are yet to come.
  constexpr int64_t reservedBytes = 4096;
  int64_t bytes = load.getType().getNumElements() * elementBytes;
  if (2 * bytes + reservedBytes > countSpareBytes(launch))
    return refuse("shared memory has no room for two slots");
  return llvm::Error::success();
}

void Prefetcher::routeThroughBuffer(LoadOp load) {
  Location loc = load.getLoc();
  TileWindow source = load.getWindow();
  OpBuilder builder(load);
  Value buffer =
      createBuffer(builder, loc, source.shape, load.getType().getElementType());
  // Layouts are otherwise chosen among those along the last two coordinates.
  if (int dim = WindowAnalysis(source, facts).dim;
      dim + 2 < std::ssize(source.shape))
    setBufferLayout(buffer,
                    getPitchedLayout(source.shape, dim, source.shape[dim]));
  TileWindow whole = TileWindow::getWhole(buffer);
  auto copy = CopyOp::create(builder, loc, source, whole);
  copy.setVia(CopyFamily::CpAsync);
  copy->setDiscardableAttrs(load->getDiscardableAttrDictionary());
  explainChoice(load, "load is prefetched through shared memory");
  if (getTarget(launch).hasTma())
    explainRefusal(load, "load cannot use TMA: its buffer is laid out for the "
                         "threads that read it, and not in TMA's panels");

  // A buffer can be read in any layout.
  for (Operation *user : llvm::to_vector(load->getUsers()))
    if (auto convert = dyn_cast<ConvertLayoutOp>(user)) {
      convert.replaceAllUsesWith(
          LoadOp::create(builder, loc, whole, convert.getType().getEncoding())
              .getResult());
      convert.erase();
    }
  if (!load->use_empty())
    load.replaceAllUsesWith(
        LoadOp::create(builder, loc, whole, load.getType().getEncoding())
            .getResult());
  load.erase();
}

void Prefetcher::run() {
  // Rows that came through a conversion could not be known ahead.
  bool isChanged = false;
  for (GatherOp gather : collect<GatherOp>(grid)) {
    Value rows = gather.getRows();
    if (getStages(gather) == 1 || !isGlobalLoad(gather) ||
        failed(ScalarSlice(grid).add(rows)))
      continue;
    gather.getRowsMutable().assign(rematerialize(rows, getLayout(rows), facts));
    isChanged |= gather.getRows() != rows;
  }
  if (isChanged)
    eraseDeadOps(grid);

  SmallVector<LoadOp> loads;
  grid.walk([&](Operation *op) {
    if (std::optional<BufferFill> fill = BufferFill::match(op)) {
      (void)fill->addInputs(addresses);
      fillReads.insert(fill->getRead());
    }
    if (!isGlobalLoad(op))
      return;
    (void)addresses.addControlOf(op);
    for (Value operand : op->getOperands())
      (void)addresses.add(operand);
    if (auto load = dyn_cast<LoadOp>(op); load && getStages(op) > 1)
      loads.push_back(load);
  });
  for (LoadOp load : loads) {
    auto loop = dyn_cast<scf::ForOp>(load->getParentOp());
    if (!loop || fillReads.contains(load) ||
        addresses.contains(load.getResult()) || whyNotEarly(load, loop) ||
        !getTarget(launch).hasCpAsync() || !hasRing(loop))
      continue;
    if (llvm::Error error = check(load))
      explainRefusal(load, "load does not join a ring: " +
                               llvm::toString(std::move(error)));
    else
      routeThroughBuffer(load);
  }
}

static LogicalResult prefetchLoads(LaunchOp launch) {
  for (GridOp grid : launch.getOps<GridOp>())
    Prefetcher(launch, grid).run();
  return success();
}

namespace {
struct PrefetchLoadsPass
    : tile::impl::PrefetchLoadsPassBase<PrefetchLoadsPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, prefetchLoads);
  }
};
} // namespace
