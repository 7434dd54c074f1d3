//===- Channels.cpp - The mbarriers that hand slots over ------------------===//

#include "Channels.h"

#include "Lowering.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;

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

Value tile::toBlock(Emitter &emitter, Value pointer, const Int &block) {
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

void tile::waitForPhase(Emitter &emitter, Value barrier, const Int &parity,
                        NVVM::MemScopeKind scope) {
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

Int tile::getRank(Emitter &emitter, int64_t blocks) {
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
  waitForPhase(emitter, channel.getEmpty(slot), parity ^ 1);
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
  waitForPhase(emitter, channel.getFull(slot), parity);
  return {emitter.i32(slot)};
}

static Values lowerAwaitRelease(AwaitReleaseOp,
                                Operands<AwaitReleaseOp> operands,
                                Emitter &emitter) {
  Channel channel(emitter, operands.getChannel());
  auto [slot, parity] = channel.advance(Channel::Received);
  waitForPhase(emitter, channel.getEmpty(slot), parity,
               channel.blocks > 1 ? NVVM::MemScopeKind::CLUSTER
                                  : NVVM::MemScopeKind::CTA);
  return {emitter.i32(slot)};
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

static void lowerAwaitTmemGemms(AwaitTmemGemmsOp op,
                                Operands<AwaitTmemGemmsOp> operands,
                                Emitter &emitter) {
  Channel channel(emitter, operands.getChannel());
  auto [next, parity] = channel.advance(Channel::Released, /*condition=*/0);
  // The round before the first counts as over.
  int64_t back = op.getPendingAttr().getInt() + 1;
  Int wraps = next < back;
  waitForPhase(emitter,
               channel.getEmpty(next - back + select(wraps, channel.slots, 0)),
               parity ^ wraps);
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

static Values lowerNextTile(NextTileOp op, Operands<NextTileOp> operands,
                            Emitter &emitter) {
  Channel channel(emitter, operands.getChannel());
  auto getWord = [&](const Int &slot) {
    return channel.getEmpty(slot + channel.slots);
  };
  auto elect = [&] { return op.getAlone() ? Int(1) : emitter.elect(); };
  auto converge = [&] {
    if (!op.getAlone())
      emitter.syncWarp();
  };
  auto [slot, parity] = channel.advance(Channel::Received);
  if (IntegerAttr dealer = op.getDealerAttr()) {
    converge();
    emitter.when(equals(emitter.getUniformWarp(), dealer.getInt()) & elect(),
                 [&] {
                   Value number = LLVM::AtomicRMWOp::create(
                       emitter, LLVM::AtomicBinOp::add,
                       operands.getCounter().front(), Int(1).get(emitter, 64),
                       LLVM::AtomicOrdering::monotonic, "device");
                   waitForPhase(emitter, channel.getEmpty(slot), parity ^ 1);
                   LLVM::StoreOp::create(emitter, number, getWord(slot));
                   channel.arrive(channel.getFull(slot), /*block=*/0);
                 });
  }
  waitForPhase(emitter, channel.getFull(slot), parity);
  Value number = LLVM::LoadOp::create(emitter, op.getType(), getWord(slot));
  converge();
  emitter.when(elect(),
               [&] { channel.arrive(channel.getEmpty(slot), /*block=*/0); });
  // A shuffle shows ptxas that the number is uniform.
  return {op.getAlone() ? number
                        : emitter.shuffle(NVVM::ShflKind::idx, number, 0)};
}

void tile::addChannelLowerings(Lowerings &lowerings) {
  lowerings.add(lowerChannel);
  lowerings.add(lowerAcquire);
  lowerings.add(lowerSignalCopies);
  lowerings.add(lowerReceive);
  lowerings.add(lowerRelease);
  lowerings.add(lowerAwaitRelease);
  lowerings.add(lowerAwaitTmemGemms);
  lowerings.add(lowerNextTile);
}
