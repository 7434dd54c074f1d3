//===- SpecializeWarps.cpp - Gives TMA loads to a producer ----------------===//
//
// The producer runs a copy of the grid's control flow, with only the loads. It
// fills each buffer's ring in program order, as far ahead as the ring allows,
// and so starts on the next tile while the consumers store this one. A consumer
// never waits for a slot before releasing all that precede its fill, so the two
// cannot deadlock.
//
//===----------------------------------------------------------------------===//

#include "Dispatch/Rereading.h"
#include "Grid/Clusters.h"
#include "PassSupport.h"
#include "Schedule/ProductLoop.h"
#include "Schedule/Skeleton.h"
#include "Transfers/CopyFamilies.h"
#include "Transfers/Im2col.h"
#include "Transfers/TmaLegality.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Analysis/SharedMemory.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_SPECIALIZEWARPSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

static constexpr int64_t kProducerWarps = 4;
static constexpr int64_t kClusterSize = 2;
/// Rings grow into spare memory until they hold this many slots.
static constexpr int64_t kAmpleSlots = 8;

namespace {

/// Copies that one channel hands over together.
struct Delivery {
  SmallVector<CopyOp> copies;
  Operation *firstUse;
  Operation *lastUse;
  ChannelOp channel;
};

class Specializer {
public:
  Specializer(LaunchOp launch, GridOp grid)
      : launch(launch), grid(grid),
        builder(OpBuilder::atBlockBegin(launch.getBody())),
        loc(launch.getLoc()), target(getTarget(launch)), slice(grid) {}

  void run();

private:
  void findDeliveries();
  void formCluster();
  void sizeRings();
  void issueInPlace(CopyOp copy);
  void issueLoad(CopyOp copy, Value buffer, Value channel, Value slot,
                 const IRMapping &mapping);
  void buildRoles();
  bool hasOneWave();
  bool isReadOnce(CopyOp copy);

  LaunchOp launch;
  GridOp grid;
  OpBuilder builder;
  Location loc;
  const Target &target;
  ScalarSlice slice;
  SmallVector<Delivery> deliveries;

  /// The copies that read the same tile in all blocks of a cluster.
  DenseSet<Operation *> multicast;
};

} // namespace

static Operation *getFirstUse(CopyOp copy) {
  Operation *op = copy->getNextNode();
  auto usesBuffer = [&](Operation *nested) {
    return llvm::is_contained(nested->getOperands(), copy.getTarget())
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  while (op && !op->walk(usesBuffer).wasInterrupted())
    op = op->getNextNode();
  return op;
}

void Specializer::findDeliveries() {
  for (CopyOp copy : collect<CopyOp>(grid)) {
    if (copy.getVia() != CopyFamily::Tma)
      continue;
    (void)BufferFill::match(copy)->addInputs(slice);
    Operation *firstUse = getFirstUse(copy);
    Operation *lastUse = getLastUse(copy.getTarget(), copy->getBlock());
    // Buffers whose uses interleave gain nothing from barriers of their own.
    Delivery *last = deliveries.empty() ? nullptr : &deliveries.back();
    if (!last || last->firstUse->getBlock() != copy->getBlock() ||
        last->firstUse->isBeforeInBlock(copy) ||
        last->lastUse->isBeforeInBlock(firstUse)) {
      deliveries.push_back({{copy}, firstUse, lastUse, {}});
      continue;
    }
    last->copies.push_back(copy);
    if (firstUse->isBeforeInBlock(last->firstUse))
      last->firstUse = firstUse;
    if (last->lastUse->isBeforeInBlock(lastUse))
      last->lastUse = lastUse;
  }
}

bool Specializer::hasOneWave() {
  Fact tiles = Fact::getConstant(1);
  for (size_t dim : llvm::seq(grid.getSteps().size()))
    tiles = tiles * Fact::getConstant(countTiles(grid, dim));
  return tiles.max <= target.multiprocessors;
}

/// True if a copy's rows start inside cache lines, which doubles its requests.
static bool straddlesLines(CopyOp copy) {
  int64_t elementBytes = getElementBytes(copy.getSource().getType());
  return llvm::any_of(
      Facts().getMemRef(getViewedMemRef(copy.getSource())).strides,
      [&](const Fact &stride) {
        return stride.getValue() != 1 &&
               !stride.isMultipleOf(kCacheLineBytes / elementBytes);
      });
}

/// True if what a copy loads is not needed again later: no other block reads
/// it, or just one that runs at the same time.
bool Specializer::isReadOnce(CopyOp copy) {
  llvm::SetVector<Value> inputs =
      getAddressInputs(copy->getOperands(), /*withBounds=*/true);
  int64_t readers = hasOneWave() || multicast.contains(copy) ? 2 : 1;
  for (auto [dim, index] : llvm::enumerate(grid.getBody()->getArguments()))
    if (!inputs.contains(index))
      readers /= countTiles(grid, dim);
  // An inner loop may also go over the same tiles again, and the next tile of a
  // row shares a cache line that this one straddles.
  auto loop = dyn_cast<scf::ForOp>(copy->getParentOp());
  return readers > 0 && !straddlesLines(copy) && !slides(copy, grid) &&
         getLoopDepth(copy) <= 1 &&
         (!loop || inputs.contains(loop.getInductionVar()));
}

/// Pairs blocks along the index that lets them share the most bytes.
void Specializer::formCluster() {
  // Forming clusters takes a microsecond, which one wave of tiles gains back
  // only if L2 is what limits it.
  bool strainsL2 = llvm::any_of(deliveries, [](const Delivery &delivery) {
    return llvm::any_of(delivery.copies, straddlesLines);
  });
  // A block that may have to start again needs its loads to itself.
  if (!target.hasMulticast() || launch.getClusterSize() > 1 ||
      !collect<FirstAttemptOp>(grid).empty() || (hasOneWave() && !strainsL2))
    return;
  int64_t mostBytes = 0;
  size_t rank = grid.getSteps().size();
  for (size_t dim : llvm::seq(rank - std::min<size_t>(rank, 2), rank)) {
    Value index = grid.getBody()->getArgument(dim);
    PairFit fit = getPairFit(grid, dim);
    bool inStep = fit >= PairFit::Nearly;
    int64_t bytes = 0;
    DenseSet<Operation *> shared;
    for (const Delivery &delivery : deliveries)
      for (CopyOp copy : delivery.copies) {
        ScalarSlice inputs(grid);
        (void)inputs.addControlOf(copy);
        inStep &= !inputs.contains(index);
        (void)BufferFill::match(copy)->addInputs(inputs);
        MemRefType type = copy.getTarget().getType();
        Panels panels =
            Panels::match(getLayout(copy.getTarget()), getElementBytes(type))
                .value();
        if (inputs.contains(index) || getStages(copy) == 1 ||
            type.getDimSize(panels.rows) % (8 * kClusterSize) != 0)
          continue;
        shared.insert(copy);
        bytes += getBufferBytes(type);
      }

    // Even counts first.
    bytes *= fit == PairFit::Exact ? 4 : 1;
    if (!inStep || bytes <= mostBytes)
      continue;
    mostBytes = bytes;
    multicast = std::move(shared);
    launch.setClusterSize(kClusterSize);
    launch.setClusterDim(dim);
  }
  if (mostBytes > 0)
    explainChoice(launch, "pairs of blocks along index " +
                              Twine(launch.getClusterDim()) +
                              " share loads by multicast");
}

/// Gives the rings the stages that their loops ask for, or fewer if those do
/// not fit, or more from memory that would otherwise lie idle.
void Specializer::sizeRings() {
  // What is loaded once for each tile holds up all of the next tile's loads
  // until it is released, unless it has a second slot.
  int64_t slotsForTile = 1;
  // The rings that the consumers fill get their slots from a later pass.
  int64_t laterBytes = 0;
  for (CopyOp copy : collect<CopyOp>(grid))
    if (copy.getVia() == CopyFamily::CpAsync &&
        copy.getTarget().getDefiningOp<AllocOp>())
      laterBytes +=
          (getStages(copy) - 1) * getBufferBytes(copy.getTarget().getType());
  auto getBytes = [&](int64_t extra) {
    for (Delivery &delivery : deliveries) {
      int64_t asked = getStages(delivery.copies.front());
      bool lastsTile = getLoopDepth(delivery.copies.front()) == 0 &&
                       !collect<GemmOp>(delivery.lastUse).empty();
      int64_t slots = asked == 1 ? (lastsTile ? slotsForTile : 1)
                                 : std::clamp(asked + extra, int64_t{1},
                                              std::max(asked, kAmpleSlots));
      delivery.channel.setSlots(slots);
      for (CopyOp copy : delivery.copies)
        copy.getTarget().getDefiningOp<AllocOp>().setSlots(slots);
    }
    return SharedMemoryPlan(launch).bytes;
  };

  // A lone warpgroup leaves the tensor cores idle while it stores. A second
  // block then uses them, if there are tiles and resources for two.
  int64_t limit = target.sharedBytes;
  int64_t half = (limit - Target::kReservedSharedBytes) / 2;
  int64_t entryRegisters = getRegisterLimit(2 * launch.getThreads());
  bool fitsTwice = llvm::all_of(collect<GemmOp>(grid), [&](GemmOp gemm) {
    return countRegisters(getLayout(gemm), gemm.getType()) <= 128 &&
           countRegisters(getInstruction(gemm, target).c, gemm.getType()) +
                   32 <=
               entryRegisters;
  });
  for (ReserveTmemOp reserve : launch.getOps<ReserveTmemOp>()) {
    fitsTwice &= reserve.getColumns() <= 128 && launch.getClusterSize() == 1;
    limit -= ProductLoop::kBarrierBytes;
    half -= ProductLoop::kBarrierBytes;
  }
  if (launch.getWarps() == 4 && target.hasSetMaxRegisters() && fitsTwice &&
      !hasOneWave() && getBytes(0) + laterBytes <= half) {
    launch.setBlocksPerSm(2);
    limit = half;
  }
  slotsForTile = hasOneWave() ? 1 : 2;
  if (getBytes(0) > limit)
    slotsForTile = 1;

  int64_t extra = kAmpleSlots;
  while (getBytes(extra) + (extra > 0 ? laterBytes : 0) > limit &&
         extra > -kMaxStages)
    --extra;
}

void Specializer::issueLoad(CopyOp copy, Value buffer, Value channel,
                            Value slot, const IRMapping &mapping) {
  TileWindow window = copy.getSourceWindow();
  for (Value &index : window.indices)
    index = mapping.lookupOrDefault(index);
  int64_t elementBytes = getElementBytes(buffer.getType());
  Panels panels = Panels::match(getLayout(buffer), elementBytes).value();
  int64_t blocks = multicast.contains(copy) ? kClusterSize : 1;
  if (Facts facts; isView(window.getType()))
    return llvm::cantFail(Im2colCopy::match(copy, panels, facts))
        .issue(builder, mapping, buffer, channel, slot, blocks);
  Coordinates box(2, panels.bytes / elementBytes);
  box[panels.rows] = getBoxRows(window.shape[panels.rows] / blocks);
  MappedWindow mapped(window, panels, box, /*isStore=*/false, launch);
  TmaLoadOp::create(builder, copy.getLoc(), mapped.map,
                    mapped.getCoordinates(builder, window), buffer, box,
                    channel, slot, /*taps=*/ValueRange(),
                    /*corner=*/ValueRange(), blocks,
                    /*streams=*/buffer != copy.getTarget() && isReadOnce(copy));
}

static int64_t getTileBytes(CopyOp copy) {
  MemRefType type = copy.getTarget().getType();
  return type.getNumElements() * getElementBytes(type);
}

/// A copy that no producer can take is issued where it stands, and waited for.
void Specializer::issueInPlace(CopyOp copy) {
  Location at = copy.getLoc();
  bool isStore = isSharedMemRef(copy.getSource().getType());
  Value channel;
  builder.setInsertionPointToStart(launch.getBody());
  if (!isStore)
    channel = ChannelOp::create(builder, at, builder.getType<ChannelType>(), 1,
                                launch.getWarps(), 1, nullptr);
  builder.setInsertionPoint(copy);
  builder.createBlock(&SingleThreadOp::create(builder, at, 0).getRegion());
  if (isStore) {
    TileWindow window = copy.getTargetWindow();
    int64_t elementBytes = getElementBytes(window.getType());
    Panels panels =
        Panels::match(getLayout(copy.getSource()), elementBytes).value();
    Coordinates box(2, panels.bytes / elementBytes);
    box[panels.rows] = getBoxRows(window.shape[panels.rows]);
    MappedWindow mapped(window, panels, box, /*isStore=*/true, launch);
    TmaStoreOp::create(builder, at, copy.getSource(), box, mapped.map,
                       mapped.getCoordinates(builder, window),
                       /*writers=*/nullptr);
  } else {
    Value slot = AcquireOp::create(builder, at, builder.getI32Type(), channel,
                                   getTileBytes(copy));
    issueLoad(copy, copy.getTarget(), channel, slot, IRMapping());
    builder.setInsertionPoint(copy);
    ReceiveOp::create(builder, at, builder.getI32Type(), channel);
    ReleaseOp::create(builder, at, channel, Value());
  }
  copy.erase();
}

/// Where threads access what is delivered, and not only tensor cores, an
/// arrival on an mbarrier can overtake their loads, and so can the refill.
/// Returns true if the release needs a fence for that. Branches get their own.
static bool fenceOrdinaryAccesses(const Delivery &delivery) {
  auto isOrdinary = [&](Operation *user) {
    return !usesAsyncProxy(user) && !isMemoryEffectFree(user);
  };
  Block *block = delivery.firstUse->getBlock();
  llvm::SetVector<Block *> arms;
  for (CopyOp copy : delivery.copies)
    for (Value alias : getAliases(copy.getTarget()))
      for (Operation *user :
           llvm::make_filter_range(alias.getUsers(), isOrdinary)) {
        auto branch = dyn_cast<scf::IfOp>(block->findAncestorOpInBlock(*user));
        if (!branch)
          return true;
        arms.insert(branch.thenBlock()->findAncestorOpInBlock(*user)
                        ? branch.thenBlock()
                        : branch.elseBlock());
      }
  for (Block *arm : arms) {
    auto builder = OpBuilder::atBlockTerminator(arm);
    ProxyFenceOp::create(builder, arm->getParentOp()->getLoc());
  }
  return false;
}

void Specializer::buildRoles() {
  auto warps = static_cast<int64_t>(launch.getWarps());
  auto blocks = static_cast<int64_t>(launch.getBlocksPerSm());
  // Registers are traded by whole warpgroups. Without that, one warp will do.
  DenseI64ArrayAttr registers;
  if (target.hasSetMaxRegisters() &&
      getRegisterLimit(blocks * launch.getThreads()) <
          Target::kRegistersPerThread)
    registers = builder.getDenseI64ArrayAttr(getRoleRegisters(warps, blocks));
  else
    launch.setAddedWarps(1);
  builder.setInsertionPoint(grid);
  auto roles =
      RolesOp::create(builder, loc,
                      builder.getDenseI64ArrayAttr(
                          {warps, launch.getAddedWarpsAttr().getInt()}),
                      registers, 2);

  builder.createBlock(&roles.getRegion(1));
  builder.createBlock(&SingleThreadOp::create(builder, loc, warps).getRegion());
  cloneSkeleton(builder, grid, slice, [&](Operation *op, IRMapping &mapping) {
    for (Delivery &delivery : deliveries) {
      if (delivery.copies.back() != op)
        continue;
      int64_t bytes = 0;
      for (CopyOp copy : delivery.copies)
        bytes += getTileBytes(copy);
      Value slot = AcquireOp::create(
          builder, op->getLoc(), builder.getI32Type(), delivery.channel, bytes);
      for (CopyOp copy : delivery.copies)
        issueLoad(
            copy,
            SlotOp::create(builder, copy.getLoc(), copy.getTarget(), slot),
            delivery.channel, slot, mapping);
    }
  });
  // A block must outlast its neighbour's releases, and the cluster's last
  // barrier can overtake them. So the producer waits until every slot is empty
  // again.
  for (Delivery &delivery : deliveries)
    if (delivery.channel.getBlocks() > 1)
      for ([[maybe_unused]] uint64_t slot :
           llvm::seq(delivery.channel.getSlots()))
        AcquireOp::create(builder, loc, builder.getI32Type(), delivery.channel,
                          /*bytes=*/0);

  for (Delivery &delivery : deliveries) {
    Location at = delivery.copies.front().getLoc();
    builder.setInsertionPointAfter(delivery.lastUse);
    ReleaseOp::create(builder, at, delivery.channel, Value())
        .setProxyFence(fenceOrdinaryAccesses(delivery));
    builder.setInsertionPoint(delivery.firstUse);
    Value slot =
        ReceiveOp::create(builder, at, builder.getI32Type(), delivery.channel);
    for (CopyOp copy : delivery.copies) {
      Value ring = copy.getTarget();
      copy.erase();
      ring.replaceUsesWithIf(
          SlotOp::create(builder, at, ring, slot),
          [](OpOperand &use) { return !isa<SlotOp>(use.getOwner()); });
    }
  }
  Block &consumers = roles.getRegion(0).emplaceBlock();
  consumers.getOperations().splice(
      consumers.end(), launch.getBody()->getOperations(), grid->getIterator(),
      launch.getBody()->end());
}

void Specializer::run() {
  for (CopyOp copy : collect<CopyOp>(grid)) {
    std::optional<BufferFill> fill = BufferFill::match(copy);
    if (copy.getVia() == CopyFamily::Tma &&
        (!launch.getPersistent() || !fill || fill->whyNotAhead(grid) ||
         !getFirstUse(copy)))
      issueInPlace(copy);
  }
  findDeliveries();
  if (!deliveries.empty()) {
    launch.setAddedWarps(kProducerWarps);
    formCluster();
    builder.setInsertionPoint(grid);
    for (Delivery &delivery : deliveries) {
      bool isShared = llvm::any_of(delivery.copies, [&](CopyOp copy) {
        return multicast.contains(copy);
      });
      delivery.channel = ChannelOp::create(
          builder, loc, builder.getType<ChannelType>(), 1, launch.getWarps(),
          isShared ? kClusterSize : 1, nullptr);
      for (CopyOp copy : delivery.copies)
        copy.getTarget().getDefiningOp()->moveBefore(grid);
    }
    sizeRings();
    for (Delivery &delivery : deliveries)
      explainChoice(delivery.copies.front(),
                    "a producer warp loads ahead, into " +
                        Twine(delivery.channel.getSlots()) + " stages");
  }
  if (launch.getOps<ChannelOp>().empty())
    return;

  bool isCluster = launch.getClusterSize() > 1;
  builder.setInsertionPoint(grid);
  BlockSyncOp::create(builder, loc, isCluster);
  if (!deliveries.empty())
    buildRoles();
  // The blocks of a cluster leave together.
  builder.setInsertionPointToEnd(launch.getBody());
  if (isCluster)
    BlockSyncOp::create(builder, loc, /*cluster=*/true);
}

static LogicalResult specializeWarps(LaunchOp launch) {
  for (GridOp grid : llvm::to_vector(launch.getOps<GridOp>()))
    Specializer(launch, grid).run();
  return success();
}

namespace {
struct SpecializeWarpsPass
    : tile::impl::SpecializeWarpsPassBase<SpecializeWarpsPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, specializeWarps);
  }
};
} // namespace
