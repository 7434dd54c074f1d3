//===- StageStores.cpp - Sends register tiles out through TMA -------------===//

#include "PassSupport.h"
#include "Transfers/TmaLegality.h"
#include "tile/Dialect/Tile/Analysis/Access.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"
#include "tile/Layout/Tiling.h"

#include <map>

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_STAGESTORESPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

namespace {

/// The buffers and the tensor map for the chunks of one shape.
struct Ring {
  AllocOp buffers;
  MappedWindow mapped;
  int64_t used = 0;
};

} // namespace

static void stageStore(StoreOp store, LaunchOp launch, int64_t budget,
                       Facts &facts) {
  Location loc = store.getLoc();
  TileWindow window = store.getWindow();
  Type element = window.getType().getElementType();
  int64_t elementBytes = getElementBytes(element);
  int inner = WindowAnalysis(window, facts).dim;
  const Layout &registers = getLayout(store.getValue());
  StoreChunks plan =
      StoreChunks::plan(registers, inner, elementBytes, budget).value();
  int64_t spareBytes = budget - plan.leastBytes;
  explainChoice(store,
                "store uses TMA, in " + Twine(plan.chunks.size()) + " chunks");

  OpBuilder builder(store);
  std::map<Coordinates, Ring> rings;
  // The previous tile's stores have long been read.
  AwaitStoresOp::create(builder, loc, 0);
  for (const StoreChunks::Chunk &chunk : plan.chunks) {
    if (!rings.contains(chunk.shape)) {
      Panels panels{inner, 1 - inner, chunk.box[inner] * elementBytes};
      auto outside = OpBuilder::atBlockBegin(launch.getBody());
      AllocOp buffers = createBuffer(outside, loc, chunk.shape, element);
      buffers.getResult().setType(cast<MemRefType>(withLayout(
          buffers.getType(), panels.getLayout(chunk.shape, elementBytes))));
      int64_t bytes = getBufferBytes(buffers.getType());
      int64_t slots = std::min<int64_t>(
          1 + spareBytes / bytes,
          llvm::count_if(plan.chunks, [&](const StoreChunks::Chunk &other) {
            return other.shape == chunk.shape;
          }));
      spareBytes -= (slots - 1) * bytes;
      buffers.setSlots(slots);
      rings.emplace(chunk.shape,
                    Ring{buffers, MappedWindow(window, panels, chunk.box,
                                               /*isStore=*/true, launch)});
    }
    Ring &ring = rings.at(chunk.shape);
    int64_t slots = ring.buffers.getSlotsAttr().getInt();
    if (ring.used >= slots)
      AwaitStoresOp::create(builder, loc, slots - 1);
    Value buffer = SlotOp::create(
        builder, loc, ring.buffers,
        createInteger(builder, loc, builder.getI32Type(), ring.used++ % slots));
    auto writers =
        LayoutAttr::get(builder.getContext(), shrink(registers, chunk.shape));
    Value part = SliceOp::create(
        builder, loc, RankedTensorType::get(chunk.shape, element, writers),
        store.getValue(), chunk.offsets);
    StoreOp::create(builder, loc, part, TileWindow::getWhole(buffer));
    TmaStoreOp::create(
        builder, loc, buffer, chunk.box, ring.mapped.map,
        ring.mapped.getCoordinates(builder, window, chunk.offsets), writers);
  }
  store.erase();
}

static LogicalResult stageStores(LaunchOp launch) {
  Facts facts;
  int64_t budget = getStagingBudget(launch);
  bool isStaging = false;
  for (StoreOp store : collect<StoreOp>(launch))
    if (store.getStaged()) {
      stageStore(store, launch, budget, facts);
      isStaging = true;
    }
  // The buffers must outlast the stores that read them.
  if (isStaging) {
    auto builder = OpBuilder::atBlockEnd(launch.getBody());
    AwaitStoresOp::create(builder, launch.getLoc(), 0);
  }
  return success();
}

namespace {
struct StageStoresPass : tile::impl::StageStoresPassBase<StageStoresPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, stageStores);
  }
};
} // namespace
