//===- Finite.cpp - Tests for infinities and NaNs -------------------------===//

#include "Channels.h"
#include "Lowering.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "tile/Dialect/Tile/Analysis/Products.h"

using namespace mlir;
using namespace tile;

/// Group g votes at this barrier plus g. Roles and turns use lower ones.
static constexpr int64_t kFirstVoteBarrier = 12;

/// Waits for `threads` at a barrier, and is true if all their votes are.
static Value voteAll(Emitter &emitter, Value vote, const Int &barrier,
                     const Int &threads) {
  Values inputs = {emitter.i32(barrier), emitter.i32(threads), vote};
  // Only the second vote tells ptxas that all lanes have the same answer.
  return emitter.inlinePtx(
      "bar.red.and.pred $0, $1, $2, $3; vote.sync.all.pred $0, $0, -1;",
      "=b,r,r,b", inputs, emitter.getI1Type())[0];
}

static Values lowerAllFinite(AllFiniteOp op, Operands<AllFiniteOp> operands,
                             Emitter &emitter) {
  // Adding the lowest of these bits carries into the sign if all are set.
  APInt special =
      getSpecialBits(cast<FloatType>(op.getSource().getType().getElementType())
                         .getFloatSemantics());
  unsigned width = special.getBitWidth();

  Values scalars =
      emitter.unpack(operands.getSource(), op.getSource().getType());
  scalars.resize(llvm::alignTo(scalars.size(), std::max(32 / width, 1U)),
                 scalars.front());
  Values words = emitter.toWords(scalars);
  Type type = words.front().getType();
  auto inEachElement = [&](const APInt &bits) -> Value {
    return LLVM::ConstantOp::create(
        emitter, type, APInt::getSplat(type.getIntOrFloatBitWidth(), bits));
  };
  Value mask = inEachElement(special);
  Value lowest = inEachElement(special & -special);
  Value zero = inEachElement(APInt::getZero(width));
  Value carries = zero;
  for (Value word : words)
    carries = LLVM::OrOp::create(
        emitter, carries,
        LLVM::AddOp::create(emitter, LLVM::AndOp::create(emitter, word, mask),
                            lowest));
  Value signs = LLVM::AndOp::create(emitter, carries,
                                    inEachElement(APInt::getSignMask(width)));
  Value isFinite =
      LLVM::ICmpOp::create(emitter, LLVM::ICmpPredicate::eq, signs, zero);

  int64_t warps = op.getWarpsAttr().getInt();
  return {voteAll(emitter, isFinite,
                  emitter.getUniformWarp() / warps + kFirstVoteBarrier,
                  warps * kWarpSize)};
}

/// The thread's variable that is true while all that it expected to be finite
/// has been.
static Value getExpectation(Operation *op) {
  constexpr StringLiteral marker = "all_were_finite";
  Block &entry = op->getParentOfType<LLVM::LLVMFuncOp>().front();
  for (LLVM::AllocaOp variable : entry.getOps<LLVM::AllocaOp>())
    if (variable->hasAttr(marker))
      return variable;
  Emitter emitter(op->getLoc(), &entry, entry.begin());
  auto variable = LLVM::AllocaOp::create(
      emitter, LLVM::LLVMPointerType::get(op->getContext()),
      emitter.getI1Type(), emitter.i32(1));
  variable->setAttr(marker, emitter.getUnitAttr());
  LLVM::StoreOp::create(emitter, emitter.i1(1), variable);
  return variable;
}

static void lowerExpectFinite(ExpectFiniteOp op,
                              Operands<ExpectFiniteOp> operands,
                              Emitter &emitter) {
  // Zero times a number is zero, or else NaN. Several chains hide the latency.
  constexpr size_t chains = 4;
  Values scalars =
      emitter.unpack(operands.getSource(), op.getSource().getType());
  Value zero = emitter.getZero(scalars.front().getType());
  Values sums(std::min(chains, scalars.size()), zero);
  for (auto [index, scalar] : llvm::enumerate(scalars))
    sums[index % chains] =
        math::FmaOp::create(emitter, scalar, zero, sums[index % chains]);
  Value variable = getExpectation(op);
  Value isFinite = LLVM::LoadOp::create(emitter, emitter.getI1Type(), variable);
  for (Value sum : sums)
    isFinite = LLVM::AndOp::create(
        emitter, isFinite,
        arith::CmpFOp::create(emitter, arith::CmpFPredicate::ORD, sum, sum));
  // LLVM would sink all this to the vote, and keep the tile alive until then.
  isFinite = emitter.inlinePtx("", "=b,0", isFinite, emitter.getI1Type())[0];
  LLVM::StoreOp::create(emitter, isFinite, variable);
}

/// True if both blocks of a pair vote so. Each has a word at `offset` of its
/// shared memory for the other's vote.
static Value voteInPair(Emitter &emitter, Value vote, int64_t offset) {
  Type i32 = emitter.getI32Type();
  Value word = emitter.getSharedMemory(offset);
  emitter.when(equals(emitter.getThreadIndex(), 0), [&] {
    Value remote = toBlock(emitter, word, getRank(emitter, /*blocks=*/2) ^ 1);
    LLVM::StoreOp::create(emitter, LLVM::ZExtOp::create(emitter, i32, vote),
                          remote);
  });
  emitter.syncWarp();
  NVVM::ClusterArriveOp::create(emitter, emitter.getUnitAttr());
  NVVM::ClusterWaitOp::create(emitter, emitter.getUnitAttr());
  Value other = LLVM::TruncOp::create(emitter, emitter.getI1Type(),
                                      LLVM::LoadOp::create(emitter, i32, word));
  return emitter.inlinePtx("vote.sync.all.pred $0, $1, -1;", "=b,b",
                           LLVM::AndOp::create(emitter, vote, other).getRes(),
                           emitter.getI1Type())[0];
}

static Values lowerMustRetry(MustRetryOp op, Operands<MustRetryOp>,
                             Emitter &emitter) {
  for (Operation *branch : op->getUsers())
    branch->setAttr(kSecondAttemptAttr, emitter.getUnitAttr());
  bool hasTma = getTarget(op).hasTma();
  if (hasTma)
    emitter.fenceAsyncProxy();
  Value allWereFinite = voteAll(
      emitter,
      LLVM::LoadOp::create(emitter, emitter.getI1Type(), getExpectation(op)),
      /*barrier=*/0,
      emitter.wrap(NVVM::BlockDimXOp::create(emitter, emitter.getI32Type())));
  if (IntegerAttr offset = op.getOffsetAttr())
    allWereFinite = voteInPair(emitter, allWereFinite, offset.getInt());
  Int mustRetry = equals(emitter.wrap(allWereFinite), 0);
  if (hasTma)
    emitter.when(mustRetry, [&] {
      NVVM::CpAsyncBulkWaitGroupOp::create(emitter, 0, /*read=*/nullptr);
      emitter.syncWarp();
    });
  return {emitter.i1(mustRetry)};
}

void tile::addFiniteLowerings(Lowerings &lowerings) {
  lowerings.add(lowerAllFinite);
  lowerings.add(lowerExpectFinite);
  lowerings.add(lowerMustRetry);
}
