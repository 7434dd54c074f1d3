//===- StageStores.cpp - Sends register tiles out through TMA -------------===//

#include "PassSupport.h"
#include "Transfers/StagedStores.h"
#include "Transfers/TmaLegality.h"
#include "tile/Dialect/Tile/Analysis/Access.h"
#include "tile/Dialect/Tile/IR/CacheHint.h"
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

/// The buffers for the chunks of one shape.
struct Ring {
  AllocOp buffers;
  /// The group of TMA stores that each use so far belongs to.
  SmallVector<int64_t> groups = {};
};

/// Stages the stores of one block, whose groups follow one another.
class Stager {
public:
  Stager(LaunchOp launch, Facts &facts) : launch(launch), facts(facts) {}
  void stage(Operation *store, const StoreChunks &plan);

private:
  Value takeBuffer(OpBuilder &builder, Location loc, Ring &ring);

  LaunchOp launch;
  Facts &facts;
  /// By the types of a tile and of its chunk, in which a warp always has the
  /// same part.
  DenseMap<std::pair<Type, Type>, Ring> rings;
  int64_t groups = 0;
};

} // namespace

/// Waits until TMA has read the ring's next buffer.
Value Stager::takeBuffer(OpBuilder &builder, Location loc, Ring &ring) {
  int64_t slots = ring.buffers.getSlotsAttr().getInt();
  int64_t used = std::ssize(ring.groups);
  // What the block sent when it last ran has long been read.
  if (groups == 0)
    AwaitStoresOp::create(builder, loc, 0);
  else if (used >= slots)
    AwaitStoresOp::create(builder, loc, groups - ring.groups[used - slots] - 1);
  ring.groups.push_back(groups++);
  return SlotOp::create(
      builder, loc, ring.buffers,
      createInteger(builder, loc, builder.getI32Type(), used % slots));
}

void Stager::stage(Operation *store, const StoreChunks &plan) {
  Location loc = store->getLoc();
  TileWindow window = cast<AccessOpInterface>(store).getWindow();
  Value tile = store->getOperand(0);
  Type element = window.getType().getElementType();
  int64_t elementBytes = getElementBytes(element);
  int inner = WindowAnalysis(window, facts).dim;
  int64_t spareBytes = plan.budget - plan.leastBytes;
  bool adds = isa<AtomicOp>(store);
  explainChoice(store, store->getName().stripDialect() + " uses TMA, in " +
                           Twine(plan.chunks.size()) + " chunks");

  OpBuilder builder(store);
  std::map<Coordinates, MappedWindow> maps;
  for (const StoreChunks::Chunk &chunk : plan.chunks) {
    Panels panels{inner, 1 - inner, chunk.box[inner] * elementBytes};
    auto type = cast<MemRefType>(withLayout(
        MemRefType::get(chunk.shape, element, MemRefLayoutAttrInterface(),
                        SharedAttr::get(builder.getContext(), {})),
        panels.getLayout(chunk.shape, elementBytes)));
    Ring &ring = rings[{tile.getType(), type}];
    if (!ring.buffers) {
      auto outside = OpBuilder::atBlockBegin(launch.getBody());
      ring.buffers = AllocOp::create(outside, loc, type);
      int64_t slots = std::min<int64_t>(
          1 + spareBytes / getBufferBytes(type),
          llvm::count_if(plan.chunks, [&](const StoreChunks::Chunk &other) {
            return other.shape == chunk.shape;
          }));
      spareBytes -= (slots - 1) * getBufferBytes(type);
      ring.buffers.setSlots(slots);
    }
    const MappedWindow &mapped =
        maps.try_emplace(chunk.shape, window, panels, chunk.box,
                         /*isStore=*/true, launch)
            .first->second;
    mapped.map.getDefiningOp<TensorMapOp>().setAdds(adds);

    Value buffer = takeBuffer(builder, loc, ring);
    auto writers = LayoutAttr::get(builder.getContext(),
                                   shrink(getLayout(tile), chunk.shape));
    Value part = SliceOp::create(
        builder, loc, RankedTensorType::get(chunk.shape, element, writers),
        tile, chunk.offsets);
    StoreOp::create(builder, loc, part, TileWindow::getWhole(buffer));
    auto transfer = TmaStoreOp::create(
        builder, loc, buffer, chunk.box, mapped.map,
        mapped.getCoordinates(builder, window, chunk.offsets), writers);
    transfer.setAdds(adds);
    inheritCacheHint(transfer, store);
  }
  store->erase();
}

static LogicalResult stageStores(LaunchOp launch) {
  Facts facts;
  // The budgets are those of the launch before it has any buffers for this.
  SmallVector<std::pair<Operation *, StoreChunks>, 0> plans;
  launch.walk([&](Operation *op) {
    if (std::optional<StoreChunks> plan =
            isStaged(op) ? planChunks(op, facts) : std::nullopt)
      plans.emplace_back(op, std::move(*plan));
  });
  std::map<Block *, Stager> stagers;
  for (const auto &[store, plan] : plans)
    stagers.try_emplace(store->getBlock(), launch, facts)
        .first->second.stage(store, plan);
  // The buffers must outlast the stores that read them.
  if (!plans.empty()) {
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
