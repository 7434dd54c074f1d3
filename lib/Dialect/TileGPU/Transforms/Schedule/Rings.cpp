//===- Rings.cpp - Rings of buffers, and their budget ---------------------===//
//
// A loop runs only as far ahead as its shallowest ring, so all rings grow and
// shrink together. Each trial is a real placement of all the launch's buffers.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Rings.h"

#include "Grid/Clusters.h"
#include "PassSupport.h"
#include "Schedule/Handovers.h"
#include "Transfers/CopyFamilies.h"
#include "Transfers/TmaLegality.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Analysis/Registers.h"
#include "tile/Dialect/TileGPU/Analysis/SharedMemory.h"
#include "tile/Layout/Shared.h"

using namespace mlir;
using namespace tile;

/// A producer's rings grow into spare memory until they hold this many slots.
static constexpr int64_t kAmpleSlots = 8;

SmallVector<CopyOp> Delivery::getTmaCopies() const {
  SmallVector<CopyOp> copies;
  for (const BufferFill &fill : fills)
    if (getAsyncUnit(fill.getWrite()) == AsyncUnit::Tma)
      copies.push_back(cast<CopyOp>(fill.getWrite()));
  return copies;
}

SmallVector<AllocOp> Delivery::getBuffers() const {
  llvm::SmallSetVector<AllocOp, 4> buffers;
  for (const BufferFill &fill : fills)
    buffers.insert(fill.target.memref.getDefiningOp<AllocOp>());
  return llvm::to_vector(buffers);
}

const char *tile::whyNotPipelined(const BufferFill &fill, scf::ForOp loop) {
  if (const char *reason = fill.whyNotAhead(loop))
    return reason;
  ScalarSlice slice(loop);
  (void)fill.addInputs(slice);
  if (llvm::any_of(*loop.getBody(), [&](Operation &op) {
        return op.getNumRegions() > 0 && slice.contains(&op);
      }))
    return "where it reads comes out of nested control flow";
  return nullptr;
}

bool tile::suitsProducer(ArrayRef<int64_t> shape, int64_t width,
                         int64_t elementBytes) {
  // Each of a warpgroup's threads then issues at most 16 wide copies, or 4
  // narrow ones.
  return llvm::product_of(shape) / width <=
         (width * elementBytes == kVectorBytes ? 2048 : 512);
}

bool tile::hasOneWave(GridOp grid) {
  Fact tiles = Fact::getConstant(1);
  for (size_t dim : llvm::seq(grid.getSteps().size()))
    tiles = tiles * Fact::getConstant(countTiles(grid, dim));
  return tiles.max <= getTarget(grid).multiprocessors;
}

std::optional<int64_t> tile::getOccupancy(GridOp grid) {
  if (auto pin = grid->getAttrOfType<IntegerAttr>(kOccupancyAttr))
    return static_cast<int64_t>(pin.getValue().getZExtValue());
  return std::nullopt;
}

/// The bytes that the buffers and channels so far may take.
static int64_t getLimit(LaunchOp launch, int64_t blocks) {
  return getSharedLimit(getTarget(launch), blocks) -
         std::ssize(collect<TmemGemmOp>(launch)) * kHandoverBytes;
}

namespace {

/// Buffers that have the same number of slots.
struct Ring {
  void setSlots(int64_t count);

  SmallVector<AllocOp> buffers;
  /// What fills them: a producer through a channel, or else a loop.
  ChannelOp channel;
  scf::ForOp loop;
  /// The buffers that the loop's body declares.
  SmallVector<AllocOp> local;
  Operation *anchor = nullptr;
  int64_t asked = 1;
  int64_t most = 1;
  int64_t slots = 1;
  /// It is filled once for each tile, and read by its products.
  bool lastsTile = false;
};

class Budget {
public:
  Budget(LaunchOp launch, GridOp grid, ArrayRef<Delivery> deliveries);
  void share();

private:
  void addLoop(scf::ForOp loop, const DenseSet<Operation *> &delivered);
  /// Gives each ring `extra` more slots than it asks for, and returns the
  /// bytes that the launch then takes.
  int64_t tryExtra(int64_t extra);
  bool gainsFromSecondBlock();

  LaunchOp launch;
  GridOp grid;
  bool hasProducer;
  SmallVector<Ring, 2> rings;
};

} // namespace

void Ring::setSlots(int64_t count) {
  slots = count;
  if (channel)
    channel.setSlots(count);
  for (AllocOp buffer : buffers)
    buffer.setSlots(channel || count > 1 ? std::optional<uint64_t>(count)
                                         : std::nullopt);
  // A ring lives through the whole loop, but a lone buffer may share its bytes.
  for (AllocOp buffer : llvm::reverse(local))
    buffer->moveBefore(&loop.getBody()->front());
  if (count > 1)
    for (AllocOp buffer : local)
      buffer->moveBefore(loop);
}

Budget::Budget(LaunchOp launch, GridOp grid, ArrayRef<Delivery> deliveries)
    : launch(launch), grid(grid), hasProducer(!deliveries.empty()) {
  DenseSet<Operation *> delivered;
  for (const Delivery &delivery : deliveries) {
    Ring &ring = rings.emplace_back();
    ring.buffers = delivery.getBuffers();
    ring.channel = delivery.channel;
    ring.anchor = delivery.fills.front().getWrite();
    ring.asked = getStages(ring.anchor);
    ring.most = ring.asked == 1 ? 1 : std::max(ring.asked, kAmpleSlots);
    ring.lastsTile = getLoopDepth(ring.anchor) == 0 &&
                     !collect<GemmOp>(delivery.lastUse).empty();
    for (const BufferFill &fill : delivery.fills)
      delivered.insert(fill.getWrite());
  }
  for (scf::ForOp loop : collect<scf::ForOp>(grid))
    if (loop->hasAttr(kStagesAttr) && getStages(loop) > 1 &&
        !loop.getUnsignedCmp())
      addLoop(loop, delivered);
}

void Budget::addLoop(scf::ForOp loop, const DenseSet<Operation *> &delivered) {
  Ring ring;
  ring.anchor = ring.loop = loop;
  for (Operation &op : *loop.getBody()) {
    std::optional<BufferFill> fill = BufferFill::match(&op);
    if (!fill || delivered.contains(&op) || whyNotPipelined(*fill, loop))
      continue;
    // Registers hold a tile for only one iteration, however many slots there
    // are.
    ring.most = ring.asked =
        std::max(ring.asked, fill->getTile() ? 2 : getStages(loop));
    auto buffer = fill->target.memref.getDefiningOp<AllocOp>();
    if (llvm::is_contained(ring.buffers, buffer))
      continue;
    ring.buffers.push_back(buffer);
    if (loop->isAncestor(buffer))
      ring.local.push_back(buffer);
  }
  if (!ring.buffers.empty())
    rings.push_back(std::move(ring));
}

int64_t Budget::tryExtra(int64_t extra) {
  for (Ring &ring : rings)
    ring.setSlots(ring.asked == 1
                      ? ring.most
                      : std::clamp(ring.asked + extra, int64_t{1}, ring.most));
  return SharedMemoryPlan(launch).bytes;
}

/// A lone warpgroup leaves the tensor cores idle while it stores. A second
/// block then uses them, if there are tiles and resources for two.
bool Budget::gainsFromSecondBlock() {
  const Target &target = getTarget(launch);
  if (!hasProducer || launch.getWarps() != 4 || !target.hasSetMaxRegisters() ||
      hasOneWave(grid))
    return false;
  if (countPeakRegisters(grid.getBody()) + 2 * kScalarRegisters >=
      getRoleRegisters(/*warps=*/4, /*blocks=*/2)[0])
    return false;
  for (GemmOp gemm : collect<GemmOp>(grid))
    if (countRegisters(getLayout(gemm), gemm.getType()) > 128 ||
        countRegisters(getInstruction(gemm, target).c, gemm.getType()) + 32 >
            getRegisterLimit(2 * launch.getThreads()))
      return false;
  for (ReserveTmemOp reserve : launch.getOps<ReserveTmemOp>())
    if (reserve.getColumns() > 128 || launch.getClusterSize() > 1)
      return false;
  // They also idle while it computes with a product's result, which is worth
  // all but two slots of the loop's rings.
  int64_t extra = 0;
  for (const Ring &ring : rings)
    if (auto loop = ring.anchor->getParentOfType<scf::ForOp>();
        loop && llvm::any_of(collect<GemmOp>(loop), [](GemmOp gemm) {
          return llvm::none_of(gemm->getUsers(),
                               llvm::IsaPred<scf::YieldOp, GemmOp>);
        }))
      extra = std::min(extra, 2 - ring.asked);
  return tryExtra(extra) <= getLimit(launch, 2);
}

void Budget::share() {
  if (!getOccupancy(grid) && gainsFromSecondBlock())
    launch.setBlocksPerSm(2);
  if (rings.empty())
    return;
  int64_t limit = getLimit(launch, launch.getBlocksPerSmAttr().getInt());

  // What is loaded once for each tile holds up all of the next tile's loads
  // until it is released, unless it has a second slot.
  auto setSlotsForTile = [&](int64_t slots) {
    for (Ring &ring : rings)
      if (ring.lastsTile)
        ring.most = slots;
  };
  if (hasProducer && !hasOneWave(grid)) {
    setSlotsForTile(2);
    if (tryExtra(0) > limit)
      setSlotsForTile(1);
  }

  int64_t extra = hasProducer ? kAmpleSlots : 0;
  while (tryExtra(extra) > limit && extra > -kMaxStages)
    --extra;
  // What is left goes round the rings that have less than they asked for.
  for (bool grew = extra < 0; std::exchange(grew, false);)
    for (Ring &ring : rings) {
      if (ring.slots >= ring.asked)
        continue;
      ring.setSlots(ring.slots + 1);
      if (SharedMemoryPlan(launch).bytes <= limit)
        grew = true;
      else
        ring.setSlots(ring.slots - 1);
    }

  for (Ring &ring : rings) {
    if (ring.slots < ring.asked)
      explainRefusal(ring.anchor,
                     llvm::formatv("{0} stages do not fit in shared memory: "
                                   "all buffers share {1} bytes, which leaves "
                                   "this ring {2}",
                                   ring.asked, limit, ring.slots));
    if (!ring.loop)
      continue;
    // The loop makes its rings itself.
    ring.loop->setAttr(kStagesAttr,
                       Builder(launch).getI64IntegerAttr(ring.slots));
    ring.setSlots(1);
  }
}

void tile::sizeRings(LaunchOp launch, GridOp grid,
                     ArrayRef<Delivery> deliveries) {
  Budget(launch, grid, deliveries).share();
}
