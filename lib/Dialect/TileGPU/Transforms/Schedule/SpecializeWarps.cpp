//===- SpecializeWarps.cpp - Gives copies to a producer -------------------===//
//
// The producer runs a copy of the grid's control flow, with only the loads. It
// fills each buffer's ring in program order, as far ahead as the ring allows,
// and so starts on the next tile while the consumers store this one. A consumer
// never waits for a slot before releasing all that precede its fill, so the two
// cannot deadlock.
//
// TMA needs one thread. If there are also vectors or gathered rows, whole warps
// run the copy, and their `cp.async` count towards the same mbarriers.
//
//===----------------------------------------------------------------------===//

#include "Dispatch/Rereading.h"
#include "Grid/Clusters.h"
#include "PassSupport.h"
#include "Schedule/EarlyLoads.h"
#include "Schedule/Rings.h"
#include "Schedule/Skeleton.h"
#include "Transfers/CacheHints.h"
#include "Transfers/CopyFamilies.h"
#include "Transfers/IndexTiles.h"
#include "Transfers/TmaLegality.h"
#include "Transfers/TmaLoads.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/IR/CacheHint.h"
#include "tile/Dialect/Tile/IR/IndexedAccess.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"
#include "tile/Layout/Tiling.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_SPECIALIZEWARPSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

static constexpr int64_t kProducerWarps = 4;
static constexpr int64_t kClusterSize = 2;

namespace {

class Specializer {
public:
  Specializer(LaunchOp launch, GridOp grid)
      : launch(launch), grid(grid),
        builder(OpBuilder::atBlockBegin(launch.getBody())),
        loc(launch.getLoc()), target(getTarget(launch)), slice(grid) {}

  void run();

private:
  const char *whyNotProduced(const BufferFill &fill);
  void findDeliveries();
  bool joinDelivery(const BufferFill &fill);
  void chooseCopyWarps();
  void formCluster();
  void issueInPlace(CopyOp copy);
  void issueCpAsync(const BufferFill &fill, Value buffer, IRMapping &mapping);
  void produce(Delivery &delivery, IRMapping &mapping);
  void buildProducer();
  void consume(Delivery &delivery);
  DenseI64ArrayAttr splitRegisters();
  void buildRoles();
  void explain(Delivery &delivery);

  LaunchOp launch;
  GridOp grid;
  OpBuilder builder;
  Location loc;
  const Target &target;
  ScalarSlice slice;
  SmallVector<Delivery, 0> deliveries;
  /// The producer's first warp, and how many run `cp.async`.
  int64_t leader = 0;
  int64_t copyWarps = 0;

  /// The copies that read the same tile in all blocks of a cluster.
  DenseSet<Operation *> multicast;
  /// For some copies, whether this launch reads their tiles only once.
  DenseMap<Operation *, Value> readOnce;
};

} // namespace

/// The first op after a fill that reads its buffer or takes a view of it.
static Operation *getFirstUse(const BufferFill &fill) {
  Operation *op = fill.getWrite()->getNextNode();
  auto usesBuffer = [&](Operation *nested) {
    return llvm::is_contained(nested->getOperands(), fill.target.memref) &&
                   !BufferFill::match(nested)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  while (op && !op->walk(usesBuffer).wasInterrupted())
    op = op->getNextNode();
  return op;
}

static bool isTma(const BufferFill &fill) {
  return getAsyncUnit(fill.getWrite()) == AsyncUnit::Tma;
}

/// The elements that each `cp.async` of a fill moves.
static int64_t getWidth(const BufferFill &fill) {
  return cast<AccessOpInterface>(fill.getWrite())
      .getAccessAttr()
      .getInteriorWidth();
}

/// The shape of the tile that a fill moves.
static ArrayRef<int64_t> getShape(const BufferFill &fill) {
  return fill.target.shape;
}

/// The layout in which `warps` warps run a fill's `cp.async`.
static Layout getCopyLayout(const BufferFill &fill, int64_t warps) {
  return getCoalescedLayout(
      getShape(fill),
      cast<AccessOpInterface>(fill.getWrite()).getAccessAttr().getDim(),
      getWidth(fill), getElementBytes(fill.source.getType()), warps);
}

/// Says why the producer cannot take a fill that does not use TMA.
const char *Specializer::whyNotProduced(const BufferFill &fill) {
  if (fill.getTile())
    return "it goes through registers";
  if (const char *reason = fill.whyNotAhead(grid))
    return reason;
  if (!getFirstUse(fill))
    return "nothing reads its buffer";
  // A staggered copy moves more than its tile.
  auto copy = dyn_cast<CopyOp>(fill.getWrite());
  if (getLocatedAttr(fill.source.getType()) ||
      (copy && copy.getLayoutAttr().getValue().getShape() != getShape(fill)))
    return "its addresses need more registers than a producer has";
  if (!suitsProducer(getShape(fill), getWidth(fill),
                     getElementBytes(fill.source.getType())))
    return "it would take the producer too many instructions";
  return nullptr;
}

/// A buffer that is only loaded into registers needs no barriers of its own, if
/// that can happen while another slot is held. Returns true if it can.
bool Specializer::joinDelivery(const BufferFill &fill) {
  Block *block = fill.getWrite()->getBlock();
  auto loads = llvm::to_vector(fill.target.memref.getUsers());
  llvm::erase(loads, fill.getWrite());
  Operation *needed = block->getTerminator();
  for (Operation *load : loads)
    for (Operation *user : load->getUsers())
      if (Operation *op = block->findAncestorOpInBlock(*user);
          op->isBeforeInBlock(needed))
        needed = op;

  Delivery *host = nullptr;
  for (Delivery &delivery : deliveries) {
    Block *other = delivery.firstUse->getBlock();
    // A slot cannot be filled out of turn with those of an inner loop.
    if (other != block && block->findAncestorOpInBlock(*delivery.firstUse))
      return false;
    if (other == block &&
        (!host || !needed->isBeforeInBlock(delivery.firstUse)))
      host = &delivery;
  }
  if (!host)
    return false;
  // The later the load, the less time it holds registers.
  for (Operation *load : loads) {
    load->moveBefore(needed->isBeforeInBlock(host->lastUse) ? needed
                                                            : host->lastUse);
    if (load->isBeforeInBlock(host->firstUse))
      host->firstUse = load;
  }
  host->fills.insert(
      llvm::partition_point(host->fills,
                            [&](const BufferFill &other) {
                              return other.getWrite()->isBeforeInBlock(
                                  fill.getWrite());
                            }),
      fill);
  return true;
}

/// True of a fill whose buffer is only loaded whole, in the same loop.
static bool isPrefetch(const BufferFill &fill) {
  Operation *write = fill.getWrite();
  return !isTma(fill) && isa<scf::ForOp>(write->getParentOp()) &&
         llvm::all_of(fill.target.memref.getUsers(), [&](Operation *user) {
           return user == write ||
                  (isa<LoadOp>(user) && user->getNumOperands() == 1 &&
                   user->getBlock() == write->getBlock());
         });
}

void Specializer::findDeliveries() {
  SmallVector<BufferFill, 0> fills;
  grid.walk([&](Operation *op) {
    if (std::optional<BufferFill> fill = BufferFill::match(op))
      fills.push_back(std::move(*fill));
  });
  if (llvm::none_of(fills, isTma))
    return;
  DenseSet<Value> declined;
  for (const BufferFill &fill : fills) {
    if (isTma(fill))
      continue;
    if (getStages(fill.getWrite()) == 1) {
      declined.insert(fill.target.memref);
    } else if (const char *reason = whyNotProduced(fill)) {
      explainRefusal(fill.getWrite(),
                     Twine("the producer does not take this copy: ") + reason);
      declined.insert(fill.target.memref);
    }
  }

  auto add = [&](const BufferFill &fill) {
    Operation *write = fill.getWrite();
    Operation *firstUse = getFirstUse(fill);
    Operation *lastUse = getLastUse(fill.target.memref, write->getBlock());
    auto *host = llvm::find_if(deliveries, [&](const Delivery &delivery) {
      return llvm::is_contained(delivery.getBuffers(),
                                fill.target.memref.getDefiningOp<AllocOp>());
    });
    // Buffers whose uses interleave gain nothing from barriers of their own.
    if (host == deliveries.end() && !deliveries.empty()) {
      Delivery &last = deliveries.back();
      if (last.firstUse->getBlock() == write->getBlock() &&
          last.fills.back().getWrite()->isBeforeInBlock(write) &&
          !last.firstUse->isBeforeInBlock(write) &&
          !last.lastUse->isBeforeInBlock(firstUse))
        host = &last;
    }
    if (host == deliveries.end()) {
      deliveries.push_back({{fill}, firstUse, lastUse, {}});
      return;
    }
    host->fills.push_back(fill);
    if (firstUse->isBeforeInBlock(host->firstUse))
      host->firstUse = firstUse;
    if (host->lastUse->isBeforeInBlock(lastUse))
      host->lastUse = lastUse;
  };
  SmallVector<BufferFill, 0> prefetches;
  for (const BufferFill &fill : fills) {
    if (!isTma(fill) && declined.contains(fill.target.memref))
      continue;
    (void)fill.addInputs(slice);
    if (isPrefetch(fill))
      prefetches.push_back(fill);
    else
      add(fill);
  }
  for (const BufferFill &fill : prefetches)
    if (!joinDelivery(fill))
      deliveries.push_back(
          {{fill},
           getFirstUse(fill),
           getLastUse(fill.target.memref, fill.getWrite()->getBlock()),
           {}});
}

/// One warp copies a few vectors, and the whole warpgroup more.
void Specializer::chooseCopyWarps() {
  constexpr int64_t mostForOneWarp = 8 * kWarpSize;
  leader = static_cast<int64_t>(launch.getWarps());
  int64_t vectors = 0;
  for (const Delivery &delivery : deliveries)
    for (const BufferFill &fill : delivery.fills)
      if (!isTma(fill))
        vectors += llvm::product_of(getShape(fill)) / getWidth(fill);
  copyWarps = vectors > mostForOneWarp ? kProducerWarps : vectors > 0;
  // The second warp may be wanted for tcgen05's products.
  if (copyWarps > 1 && !launch.getOps<ReserveTmemOp>().empty()) {
    leader += 2;
    copyWarps = 2;
  }
}

/// Pairs blocks along the index that lets them share the most bytes.
void Specializer::formCluster() {
  // Forming clusters takes a microsecond, which one wave of tiles gains back
  // only if L2 is what limits it.
  bool strainsL2 = llvm::any_of(deliveries, [](const Delivery &delivery) {
    return llvm::any_of(delivery.getTmaCopies(), straddlesLines);
  });
  // Beside cp.async, waiting for the other block costs more than it saves.
  if ((copyWarps > 0 && !strainsL2) || !target.hasMulticast() ||
      launch.getClusterSize() > 1 || (hasOneWave(grid) && !strainsL2))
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
      for (CopyOp copy : delivery.getTmaCopies()) {
        ScalarSlice inputs(grid);
        (void)inputs.addControlOf(copy);
        inStep &= !inputs.contains(index);
        (void)BufferFill::match(copy)->addInputs(inputs);
        MemRefType type = copy.getTarget().getType();
        Panels panels =
            Panels::match(getLayout(copy.getTarget()), getElementBytes(type))
                .value();
        if (inputs.contains(index) || getStages(copy) == 1 ||
            !copy.getTargetWindow().isWhole() ||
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

static int64_t getTileBytes(CopyOp copy) {
  return llvm::product_of(copy.getTileShape()) *
         getElementBytes(copy.getTarget().getType());
}

/// A copy that no producer can take is issued where it stands, and waited for.
void Specializer::issueInPlace(CopyOp copy) {
  Location at = copy.getLoc();
  bool isStore = isSharedMemRef(copy.getSource().getType());
  Value channel;
  builder.setInsertionPointToStart(launch.getBody());
  if (!isStore)
    channel = ChannelOp::create(builder, at, 1, launch.getWarpsAttr().getInt());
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
    inheritCacheHint(TmaStoreOp::create(builder, at, copy.getSource(), box,
                                        mapped.map,
                                        mapped.getCoordinates(builder, window),
                                        /*writers=*/nullptr),
                     copy);
  } else {
    Value slot = AcquireOp::create(builder, at, builder.getI32Type(), channel,
                                   getTileBytes(copy));
    issueTmaLoad(builder, copy, {copy.getTarget(), channel, slot}, IRMapping(),
                 /*blocks=*/1);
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
  for (CopyOp copy : delivery.getTmaCopies())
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

/// Clones a copy or a gather, for the producer's warps.
void Specializer::issueCpAsync(const BufferFill &fill, Value buffer,
                               IRMapping &mapping) {
  mapping.map(fill.target.memref, buffer);
  Operation *clone = builder.clone(*fill.getWrite(), mapping);
  mapping.erase(Value(fill.target.memref));
  Layout layout = getCopyLayout(fill, copyWarps);
  auto attribute = LayoutAttr::get(builder.getContext(), layout);
  if (auto copy = dyn_cast<CopyOp>(clone))
    return copy.setLayoutAttr(attribute);
  auto gather = cast<GatherCopyOp>(clone);
  gather.setLayoutAttr(attribute);
  Facts facts;
  gather.getRowsMutable().assign(rematerialize(
      gather.getRows(), IndexedAccess::match(gather)->getRowsLayout(layout),
      facts));
}

/// Builds the producer's side of a delivery.
void Specializer::produce(Delivery &delivery, IRMapping &mapping) {
  OpBuilder::InsertionGuard guard(builder);
  Location at = delivery.fills.back().getWrite()->getLoc();
  SmallVector<CopyOp> copies = delivery.getTmaCopies();
  bool isShared = delivery.channel.getCopyWarps() > 0;
  auto narrowToLeader = [&] {
    builder.createBlock(
        &SingleThreadOp::create(builder, at, leader).getRegion());
  };
  if (copyWarps > 0 && !isShared)
    narrowToLeader();
  int64_t bytes = 0;
  for (CopyOp copy : copies)
    bytes += getTileBytes(copy);
  auto slot = AcquireOp::create(builder, at, builder.getI32Type(),
                                delivery.channel, bytes);
  {
    OpBuilder::InsertionGuard inner(builder);
    if (isShared && !copies.empty())
      narrowToLeader();
    for (CopyOp copy : copies) {
      auto buffer =
          SlotOp::create(builder, copy.getLoc(), copy.getTarget(), slot);
      issueTmaLoad(builder, copy, {buffer, delivery.channel, slot}, mapping,
                   multicast.contains(copy) ? kClusterSize : 1);
      if (Value condition = readOnce.lookup(copy))
        evictFirstIf(condition, llvm::to_vector(buffer->getUsers()));
    }
  }
  if (!isShared)
    return;
  slot.setLeader(leader);
  for (const BufferFill &fill : delivery.fills)
    if (!isTma(fill))
      issueCpAsync(fill, SlotOp::create(builder, at, fill.target.memref, slot),
                   mapping);
  SignalCopiesOp::create(builder, at, delivery.channel, slot);
}

void Specializer::buildProducer() {
  Operation *producer =
      copyWarps > 0
          ? OnWarpsOp::create(builder, loc, leader, copyWarps).getOperation()
          : SingleThreadOp::create(builder, loc, leader);
  builder.createBlock(&producer->getRegion(0));
  cloneSkeleton(builder, grid, slice, [&](Operation *op, IRMapping &mapping) {
    for (Delivery &delivery : deliveries)
      if (delivery.fills.back().getWrite() == op)
        produce(delivery, mapping);
  });
  if (copyWarps > 0) {
    // The rows in the consumers' layouts are among what is dead.
    eraseDeadOps(producer);
    CommitCopiesOp::create(builder, loc);
    AwaitCopiesOp::create(builder, loc, 0);
  }

  // An address that is loaded when it is needed would let the ring run dry.
  for (scf::ForOp loop : collect<scf::ForOp>(producer)) {
    SmallVector<Operation *> accesses;
    loop.walk([&](Operation *op) {
      if (isa<AsyncOpInterface>(op) &&
          op->getParentOfType<scf::ForOp>() == loop)
        accesses.push_back(op);
    });
    SmallVector<Operation *> loads = findAddressLoads(loop, accesses);
    for (Operation *load : loads)
      explainChoice(load, "load starts an iteration early");
    loadEarly(loop, loads);
  }

  // A block must outlast its neighbour's releases, and the cluster's last
  // barrier can overtake them. So the producer waits until every slot is empty
  // again. That stands apart from the work which a block may repeat.
  if (!multicast.empty()) {
    builder.setInsertionPointAfter(producer);
    builder.createBlock(
        &SingleThreadOp::create(builder, loc, leader).getRegion());
  }
  for (Delivery &delivery : deliveries)
    if (delivery.channel.getBlocks() > 1)
      for ([[maybe_unused]] uint64_t slot :
           llvm::seq(delivery.channel.getSlots()))
        AcquireOp::create(builder, loc, builder.getI32Type(), delivery.channel,
                          /*bytes=*/0);
}

/// Builds the consumers' side of a delivery.
void Specializer::consume(Delivery &delivery) {
  Location at = delivery.fills.front().getWrite()->getLoc();
  builder.setInsertionPointAfter(delivery.lastUse);
  ReleaseOp::create(builder, at, delivery.channel, Value())
      .setProxyFence(fenceOrdinaryAccesses(delivery));
  builder.setInsertionPoint(delivery.firstUse);
  Value slot =
      ReceiveOp::create(builder, at, builder.getI32Type(), delivery.channel);
  // `cp.async` writes as threads do, which tensor cores see only after a fence.
  if (llvm::any_of(delivery.fills, [](const BufferFill &fill) {
        return !isTma(fill) &&
               llvm::any_of(getAliases(fill.target.memref), [](Value alias) {
                 return llvm::any_of(alias.getUsers(), usesAsyncProxy);
               });
      }))
    ProxyFenceOp::create(builder, at);
  for (const BufferFill &fill : delivery.fills)
    fill.getWrite()->erase();
  for (Value ring : delivery.getBuffers())
    ring.replaceUsesWithIf(
        SlotOp::create(builder, at, ring, slot),
        [](OpOperand &use) { return !isa<SlotOp>(use.getOwner()); });
}

/// Registers are traded by whole warpgroups. Where that is not needed or not
/// possible, the result is null.
DenseI64ArrayAttr Specializer::splitRegisters() {
  auto warps = static_cast<int64_t>(launch.getWarps());
  auto blocks = static_cast<int64_t>(launch.getBlocksPerSm());
  if (!target.hasSetMaxRegisters() ||
      getRegisterLimit(blocks * launch.getThreads()) ==
          Target::kRegistersPerThread)
    return nullptr;
  std::array<int64_t, 2> registers = getRoleRegisters(warps, blocks);

  // Each gathered row keeps an address, as far as the consumers can spare that.
  constexpr int64_t producerWorking = 32;
  constexpr int64_t consumerWorking = 64;
  constexpr int64_t granule = 8;
  int64_t wanted = producerWorking;
  for (const Delivery &delivery : deliveries)
    for (const BufferFill &fill : delivery.fills)
      if (auto gather = IndexedAccess::match(fill.getWrite()))
        wanted += 2 * gather->getRowsLayout(getCopyLayout(fill, copyWarps))
                          .getSize(Axis::Register);
  int64_t carried = 0;
  grid.walk([&](scf::ForOp loop) {
    int64_t count = 0;
    for (Value value : loop.getResults())
      if (isa<TensorType>(value.getType()))
        count += countRegisters(getLayout(value), value.getType());
    carried = std::max(carried, count);
  });
  int64_t entry = getRegisterLimit(blocks * launch.getThreads());
  int64_t gain = granule * warps / kProducerWarps;
  while (registers[1] < wanted &&
         registers[0] - granule >= carried + consumerWorking &&
         registers[1] + gain < entry && registers[0] - granule > entry) {
    registers[0] -= granule;
    registers[1] += gain;
  }
  return builder.getDenseI64ArrayAttr(registers);
}

void Specializer::buildRoles() {
  auto warps = static_cast<int64_t>(launch.getWarps());
  DenseI64ArrayAttr registers = splitRegisters();
  if (!registers)
    launch.setAddedWarps(leader - warps + std::max<int64_t>(copyWarps, 1));
  builder.setInsertionPoint(grid);
  auto roles =
      RolesOp::create(builder, loc,
                      builder.getDenseI64ArrayAttr(
                          {warps, launch.getAddedWarpsAttr().getInt()}),
                      registers, 2);

  builder.createBlock(&roles.getRegion(1));
  buildProducer();
  for (Delivery &delivery : deliveries)
    consume(delivery);
  // The consumers no longer need what only gave addresses.
  eraseDeadOps(grid);
  Block &consumers = roles.getRegion(0).emplaceBlock();
  consumers.getOperations().splice(
      consumers.end(), launch.getBody()->getOperations(), grid->getIterator(),
      launch.getBody()->end());
}

void Specializer::explain(Delivery &delivery) {
  explainChoice(delivery.fills.front().getWrite(),
                "a producer warp loads ahead, into " +
                    Twine(delivery.channel.getSlots()) + " stages");
  for (const BufferFill &fill : delivery.fills)
    if (Operation *op = fill.getWrite(); !isTma(fill))
      explainChoice(op, llvm::formatv("the producer {0} it into a slot, on {1} "
                                      "threads",
                                      isa<CopyOp>(op) ? "copies" : "gathers",
                                      copyWarps * kWarpSize));
}

void Specializer::run() {
  for (CopyOp copy : collect<CopyOp>(grid)) {
    std::optional<BufferFill> fill = BufferFill::match(copy);
    if (copy.getVia() == CopyFamily::Tma &&
        (!launch.getPersistent() || !fill || fill->whyNotAhead(grid) ||
         !getFirstUse(*fill) || !llvm::all_of(fill->getParts(), isTma)))
      issueInPlace(copy);
  }
  findDeliveries();
  if (!deliveries.empty()) {
    launch.setAddedWarps(kProducerWarps);
    chooseCopyWarps();
    formCluster();
    Facts facts;
    for (const Delivery &delivery : deliveries)
      for (CopyOp copy : delivery.getTmaCopies())
        readOnce[copy] = hintIfReadOnce(copy, multicast.contains(copy), facts);
  }
  builder.setInsertionPoint(grid);
  for (Delivery &delivery : deliveries) {
    bool isShared = llvm::any_of(delivery.getTmaCopies(), [&](CopyOp copy) {
      return multicast.contains(copy);
    });
    delivery.channel =
        ChannelOp::create(builder, loc, 1, launch.getWarpsAttr().getInt(),
                          isShared ? kClusterSize : 1);
    if (!llvm::all_of(delivery.fills, isTma))
      delivery.channel.setCopyWarps(copyWarps);
    for (AllocOp buffer : delivery.getBuffers())
      buffer->moveBefore(grid);
  }
  sizeRings(launch, grid, deliveries);
  for (Delivery &delivery : deliveries)
    explain(delivery);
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
