//===- Tma.cpp - TMA, and channels of mbarriers ---------------------------===//

#include "Lowering.h"
#include "MemRefs.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Layout/Shared.h"

using namespace mlir;
using namespace tile;

static constexpr int64_t kBarrierBytes = 8;
/// What `createpolicy.fractional.L2::evict_first` gives for the fraction 1.
static constexpr int64_t kEvictFirst = 0x12F0000000000000;

namespace {

/// A lowered channel: its barriers, this thread's cursors, and three constants.
class Channel {
public:
  enum Cursor : uint8_t { Acquired, Received, Released, NumCursors };

  Channel(Emitter &emitter, ValueRange values)
      : emitter(emitter), barriers(values[0]), cursors(values[1]),
        slots(emitter.wrap(values[2]).getMin()),
        blocks(emitter.wrap(values[3]).getMin()),
        isPair(emitter.wrap(values[4]).is(1)) {}

  Value getFull(const Int &slot) {
    return emitter.addBytes(barriers, slot * kBarrierBytes);
  }
  Value getEmpty(const Int &slot) { return getFull(slot + slots); }

  /// Returns the cursor's slot and the parity of its round, and moves it on if
  /// `condition` holds.
  std::pair<Int, Int> advance(Cursor cursor, const Int &condition = 1);
  /// Waits until the phase of that parity is over.
  void wait(Value barrier, const Int &parity,
            NVVM::MemScopeKind scope = NVVM::MemScopeKind::CTA);
  /// Arrives on `barrier` in that block of those that the channel joins.
  void arrive(Value barrier, const Int &block);
  /// Arrives in all of them, once this thread's tcgen05 products have finished.
  void commit(Value barrier);
  /// The barrier that a copy into `slot` counts towards, and the group that
  /// lets it lie in another block.
  std::pair<Value, NVVM::CTAGroupKindAttr> getSignal(const Int &slot);

  Emitter &emitter;
  Value barriers;
  Value cursors;
  int64_t slots;
  int64_t blocks;
  bool isPair;
};

} // namespace

std::pair<Int, Int> Channel::advance(Cursor cursor, const Int &condition) {
  auto getField = [&](int64_t field) {
    return emitter.addBytes(cursors, (2 * cursor + field) * 4);
  };
  auto read = [&](int64_t field, int64_t most) {
    return Int(
        emitter,
        LLVM::LoadOp::create(emitter, emitter.getI32Type(), getField(field)), 0,
        most);
  };
  Int slot = read(0, slots - 1);
  Int parity = read(1, 1);
  Int next = slot + condition;
  Int wraps = equals(next, slots);
  LLVM::StoreOp::create(emitter, emitter.i32(select(wraps, 0, next)),
                        getField(0));
  LLVM::StoreOp::create(emitter, emitter.i32(parity ^ wraps), getField(1));
  return {slot, parity};
}

static Value toBlock(Emitter &emitter, Value pointer, const Int &block) {
  return NVVM::MapaOp::create(
      emitter, LLVM::LLVMPointerType::get(emitter.getContext(), kClusterSpace),
      pointer, emitter.i32(block));
}

void Channel::arrive(Value barrier, const Int &block) {
  NVVM::MBarrierArriveOp::create(
      emitter, TypeRange(),
      blocks > 1 ? toBlock(emitter, barrier, block) : barrier,
      /*count=*/nullptr,
      isPair ? NVVM::MemScopeKind::CLUSTER : NVVM::MemScopeKind::CTA);
}

void Channel::commit(Value barrier) {
  int64_t receivers = isPair ? 2 : blocks;
  NVVM::Tcgen05CommitOp::create(
      emitter, barrier,
      receivers > 1 ? Int((1 << receivers) - 1).get(emitter, 16) : Value(),
      isPair ? NVVM::CTAGroupKind::CTA_2 : NVVM::CTAGroupKind::CTA_1);
}

std::pair<Value, NVVM::CTAGroupKindAttr> Channel::getSignal(const Int &slot) {
  Value barrier = getFull(slot);
  if (!isPair)
    return {barrier, nullptr};
  // NVVM takes the address in the cluster with the type of a block's own.
  Value address = LLVM::PtrToIntOp::create(emitter, emitter.getI32Type(),
                                           toBlock(emitter, barrier, 0));
  return {LLVM::IntToPtrOp::create(emitter, barrier.getType(), address),
          emitter.getAttr<NVVM::CTAGroupKindAttr>(NVVM::CTAGroupKind::CTA_2)};
}

void Channel::wait(Value barrier, const Int &parity, NVVM::MemScopeKind scope) {
  Value phase = emitter.i32(parity);
  scf::WhileOp::create(
      emitter, TypeRange(), ValueRange(),
      [&](OpBuilder &, Location, ValueRange) {
        Value isOver = NVVM::MBarrierTryWaitOp::create(
            emitter, emitter.getI1Type(), barrier, phase, /*ticks=*/nullptr,
            scope);
        scf::ConditionOp::create(
            emitter, LLVM::XOrOp::create(emitter, isOver, emitter.i1(1)),
            ValueRange());
      },
      [&](OpBuilder &, Location, ValueRange) {
        scf::YieldOp::create(emitter);
      });
}

static Values lowerChannel(ChannelOp op, Operands<ChannelOp>,
                           Emitter &emitter) {
  // LLVM turns the cursors into registers, and threads them through the loops.
  Value cursors;
  auto type = LLVM::LLVMArrayType::get(emitter.getI32Type(),
                                       uint64_t{2} * Channel::NumCursors);
  {
    OpBuilder::InsertionGuard guard(emitter);
    emitter.setInsertionPointToStart(
        &op->getParentOfType<LLVM::LLVMFuncOp>().front());
    cursors = LLVM::AllocaOp::create(
        emitter, LLVM::LLVMPointerType::get(op.getContext()), type,
        emitter.i32(1));
  }
  LLVM::StoreOp::create(emitter, LLVM::ZeroOp::create(emitter, type), cursors);

  Values values = {emitter.getSharedMemory(op.getOffsetAttr().getInt()),
                   cursors, emitter.i32(op.getSlotsAttr().getInt()),
                   emitter.i32(op.getBlocksAttr().getInt()),
                   emitter.i32(op.getPair() ? 1 : 0)};
  Channel channel(emitter, values);
  emitter.when(equals(emitter.getThreadIndex(), 0), [&] {
    for (int64_t slot : llvm::seq(channel.slots)) {
      NVVM::MBarrierInitOp::create(
          emitter, channel.getFull(slot),
          emitter.i32(1 + static_cast<int64_t>(op.getCopyWarps()) * kWarpSize),
          Value());
      NVVM::MBarrierInitOp::create(
          emitter, channel.getEmpty(slot),
          emitter.i32(op.getWarpsAttr().getInt() * channel.blocks), Value());
    }
    NVVM::FenceMbarrierInitOp::create(emitter);
  });
  return values;
}

/// This block's rank in a cluster of that many.
static Int getRank(Emitter &emitter, int64_t blocks) {
  if (blocks == 1)
    return 0;
  return {emitter, NVVM::ClusterId::create(emitter, emitter.getI32Type()), 0,
          blocks - 1};
}

static Values lowerAcquire(AcquireOp op, Operands<AcquireOp> operands,
                           Emitter &emitter) {
  Channel channel(emitter, operands.getChannel());
  auto [slot, parity] = channel.advance(Channel::Acquired);
  // In the first round this passes at once.
  channel.wait(channel.getEmpty(slot), parity ^ 1);
  // The first block of a pair expects the bytes of both.
  int64_t blocks = channel.isPair ? 2 : 1;
  Value full = channel.getFull(slot);
  Int announces = equals(getRank(emitter, blocks), 0);
  if (IntegerAttr leader = op.getLeaderAttr()) {
    announces &= equals(emitter.getUniformWarp(), leader.getInt());
    announces &= emitter.elect();
  }
  emitter.when(announces, [&] {
    NVVM::MBarrierArriveExpectTxOp::create(
        emitter, TypeRange(), full,
        emitter.i32(blocks * op.getBytesAttr().getInt()),
        NVVM::MemScopeKind::CTA, /*relaxed=*/false, Value());
  });
  return {emitter.i32(slot)};
}

static void lowerSignalCopies(SignalCopiesOp, Operands<SignalCopiesOp> operands,
                              Emitter &emitter) {
  Channel channel(emitter, operands.getChannel());
  NVVM::CpAsyncMBarrierArriveOp::create(
      emitter, channel.getFull(emitter.wrap(operands.getSlot().front())),
      /*noinc=*/true);
}

static Values lowerReceive(ReceiveOp, Operands<ReceiveOp> operands,
                           Emitter &emitter) {
  Channel channel(emitter, operands.getChannel());
  auto [slot, parity] = channel.advance(Channel::Received);
  channel.wait(channel.getFull(slot), parity);
  return {emitter.i32(slot)};
}

static Values lowerAwaitRelease(AwaitReleaseOp,
                                Operands<AwaitReleaseOp> operands,
                                Emitter &emitter) {
  Channel channel(emitter, operands.getChannel());
  auto [slot, parity] = channel.advance(Channel::Received);
  channel.wait(channel.getEmpty(slot), parity,
               channel.blocks > 1 ? NVVM::MemScopeKind::CLUSTER
                                  : NVVM::MemScopeKind::CTA);
  return {emitter.i32(slot)};
}

static Value toClusterSpace(Emitter &emitter, Value pointer) {
  return LLVM::AddrSpaceCastOp::create(
      emitter, LLVM::LLVMPointerType::get(emitter.getContext(), kClusterSpace),
      pointer);
}

/// Each warp arrives on `barrier`. The first does so through the thread that
/// issues `tcgen05.mma`, once its products have finished.
static void arriveAfterGemms(Channel &channel, Value barrier) {
  Emitter &emitter = channel.emitter;
  Int warp = emitter.getUniformWarp();
  emitter.syncWarp();
  emitter.when(emitter.elect(), [&] {
    emitter.when(equals(warp, 0), [&] { channel.commit(barrier); });
    emitter.when(0 < warp, [&] {
      for (int64_t block : llvm::seq(channel.blocks))
        channel.arrive(barrier, block);
    });
  });
  emitter.syncWarp();
}

static void lowerAwaitTmemGemms(AwaitTmemGemmsOp,
                                Operands<AwaitTmemGemmsOp> operands,
                                Emitter &emitter) {
  Channel channel(emitter, operands.getChannel());
  auto [slot, parity] = channel.advance(Channel::Released);
  arriveAfterGemms(channel, channel.getEmpty(slot));
  channel.wait(channel.getEmpty(slot), parity);
  emitter.syncWarp();
}

/// Lane b tells block b, once the whole warp is done with the slot.
static void lowerRelease(ReleaseOp op, Operands<ReleaseOp> operands,
                         Emitter &emitter) {
  Channel channel(emitter, operands.getChannel());
  Int condition = op.getCondition()
                      ? emitter.wrap(operands.getCondition().front())
                      : Int(1);
  Value barrier =
      channel.getEmpty(channel.advance(Channel::Released, condition).first);
  if (op.getProxyFence())
    emitter.fenceAsyncProxy();
  if (op.getAlone()) {
    emitter.when(condition, [&] { channel.commit(barrier); });
    return;
  }
  if (op.getAfterGemms()) {
    emitter.when(condition, [&] { arriveAfterGemms(channel, barrier); });
    return;
  }
  Int lane = emitter.getThreadIndex() % kWarpSize;
  emitter.syncWarp();
  // Unlike the lane's number, an election keeps no register through a loop.
  Int arrives = channel.blocks == 1 && !channel.isPair
                    ? emitter.elect()
                    : lane < (channel.isPair ? 1 : channel.blocks);
  emitter.when(condition & arrives, [&] { channel.arrive(barrier, lane); });
}

/// Calls `move` with the shared address and the map's coordinates of the box
/// that starts at `corner` of the buffer.
static void locateBox(Emitter &emitter, Value buffer, Value pointer,
                      ArrayRef<ValueRange> start, ArrayRef<Int> corner,
                      function_ref<void(Value, ValueRange)> move) {
  const Layout &layout = getLayout(buffer);
  int64_t elementBytes = getElementBytes(buffer.getType());
  Panels panels = Panels::match(layout, elementBytes).value();
  Values coordinates;
  for (auto [axis, index] : llvm::enumerate(start)) {
    Int coordinate = emitter.wrap(index.front()).withBits(32);
    if (axis < 2)
      coordinate += corner[axis == 0 ? panels.inner : panels.rows];
    coordinates.push_back(emitter.i32(coordinate));
  }
  move(emitter.addBytes(pointer,
                        locate(layout, Axis::Offset, corner) * elementBytes),
       coordinates);
}

static void lowerTmaLoad(TmaLoadOp op, Operands<TmaLoadOp> operands,
                         Emitter &emitter) {
  auto [barrier, group] =
      Channel(emitter, operands.getChannel())
          .getSignal(emitter.wrap(operands.getSlot().front()));
  const Layout &layout = getLayout(op.getBuffer());
  int rows = Panels::match(layout, getElementBytes(op.getBuffer().getType()))
                 .value()
                 .rows;
  int64_t blocks = op.getMulticastAttr().getInt();
  Coordinates share(layout.getShape());
  share[rows] /= blocks;
  Int firstRow = getRank(emitter, blocks) * share[rows];
  Value mask = blocks > 1 ? Int((1 << blocks) - 1).get(emitter, 16) : Value();
  Value policy = op.getStreams() ? Int(kEvictFirst).get(emitter, 64) : Value();
  // Where loads cannot cross blocks, naming the cluster's memory makes ptxas
  // call a routine of the driver's, which reserves much of the GPU's memory.
  bool staysInBlock = !getTarget(op).hasMulticast();

  auto load = [&](Value address, ValueRange coordinates) {
    auto taps = llvm::map_to_vector(operands.getTaps(), [&](ValueRange tap) {
      return emitter.wrap(tap.front()).get(emitter, 16);
    });
    NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp::create(
        emitter, staysInBlock ? address : toClusterSpace(emitter, address),
        operands.getMap().front(), coordinates, barrier, taps, mask, policy,
        taps.empty() ? NVVM::TMALoadMode::TILE : NVVM::TMALoadMode::IM2COL,
        /*isCTAOnly=*/staysInBlock, group, /*predicate=*/nullptr);
  };

  if (!op.getCorner().empty()) {
    Ints corner = getIndices(emitter, operands.getCorner(), 2);
    for (Int &index : corner)
      index = index.withBits(32);
    load(emitter.addBytes(operands.getBuffer().front(),
                          locate(layout, Axis::Offset, corner) *
                              getElementBytes(op.getBuffer().getType())),
         llvm::map_to_vector(operands.getCoordinates(), [&](ValueRange index) {
           return emitter.i32(emitter.wrap(index.front()));
         }));
    return;
  }
  for (SmallVector<int64_t> offsets :
       StaticTileOffsetRange(share, op.getBox())) {
    Ints corner(offsets.begin(), offsets.end());
    corner[rows] += firstRow;
    locateBox(emitter, op.getBuffer(), operands.getBuffer().front(),
              operands.getCoordinates(), corner, load);
  }
}

static void lowerTmaStore(TmaStoreOp op, Operands<TmaStoreOp> operands,
                          Emitter &emitter) {
  auto send = [&](ArrayRef<Int> corner) {
    locateBox(emitter, op.getBuffer(), operands.getBuffer().front(),
              operands.getCoordinates(), corner,
              [&](Value address, ValueRange coordinates) {
                NVVM::CpAsyncBulkTensorSharedCTAToGlobalOp::create(
                    emitter, operands.getMap().front(), address, coordinates,
                    /*l2CacheHint=*/nullptr, NVVM::TMAStoreMode::TILE,
                    /*predicate=*/nullptr);
              });
  };
  if (!op.getWriters()) {
    for (SmallVector<int64_t> corner : StaticTileOffsetRange(
             op.getBuffer().getType().getShape(), op.getBox()))
      send(Ints(corner.begin(), corner.end()));
    NVVM::CpAsyncBulkCommitGroupOp::create(emitter);
    NVVM::CpAsyncBulkWaitGroupOp::create(emitter, 0, /*read=*/nullptr);
    return;
  }

  const Layout &writers = op.getWritersAttr().getValue();
  Ints first = Thread{0, emitter.getUniformWarp() % writers.getSize(Axis::Warp)}
                   .getCoordinates(writers);
  emitter.fenceAsyncProxy();
  emitter.syncWarp();
  emitter.when(emitter.elect(), [&] {
    for (int64_t reg : llvm::seq(writers.getSize(Axis::Register))) {
      Coordinates offsets = writers.getCoordinates(Axis::Register, reg);
      if (!llvm::equal(offsets, op.getBox(), [](int64_t offset, int64_t side) {
            return offset % side == 0;
          }))
        continue;
      Ints corner = first;
      for (auto [coordinate, offset] : llvm::zip_equal(corner, offsets))
        coordinate += offset;
      send(corner);
    }
    NVVM::CpAsyncBulkCommitGroupOp::create(emitter);
  });
}

/// Lanes that have sent nothing pass at once, and then wait for the one that
/// has.
static void lowerAwaitStores(AwaitStoresOp op, Operands<AwaitStoresOp>,
                             Emitter &emitter) {
  NVVM::CpAsyncBulkWaitGroupOp::create(emitter, op.getPending(),
                                       /*read=*/emitter.getUnitAttr());
  emitter.syncWarp();
}

void tile::addTmaLowerings(Lowerings &lowerings) {
  lowerings.add(lowerChannel);
  lowerings.add(lowerAcquire);
  lowerings.add(lowerSignalCopies);
  lowerings.add(lowerReceive);
  lowerings.add(lowerRelease);
  lowerings.add(lowerAwaitRelease);
  lowerings.add(lowerAwaitTmemGemms);
  lowerings.add(lowerTmaLoad);
  lowerings.add(lowerTmaStore);
  lowerings.add(lowerAwaitStores);
}
