//===- AllGather.cpp - Exchanges through distributed shared memory --------===//
//
// Each block pushes its words with `st.async`, which counts them on the
// receiver's mbarrier. That needs no fence on global memory, unlike a cluster
// barrier that releases. And a block may exit once it has its own words.
//
//===----------------------------------------------------------------------===//

#include "Channels.h"
#include "Lowering.h"
#include "tile/Layout/Shared.h"

using namespace mlir;
using namespace tile;

static int64_t countSliceWords(Value buffer) {
  auto type = cast<MemRefType>(buffer.getType());
  return type.getNumElements() / type.getDimSize(0) * getElementBytes(type) /
         kWordBytes;
}

static int64_t countBlocks(AllGatherOp op) {
  return cast<MemRefType>(op.getBuffers().front().getType()).getDimSize(0);
}

void tile::prepareAllGathers(LLVM::LLVMFuncOp kernel) {
  auto ops = llvm::to_vector(kernel.getOps<AllGatherOp>());
  if (ops.empty())
    return;
  Emitter emitter(kernel.getLoc(), &kernel.front().front());
  emitter.when(equals(emitter.getThreadIndex(), 0), [&] {
    for (AllGatherOp op : ops) {
      Value barrier = emitter.getSharedMemory(op.getOffsetAttr().getInt());
      int64_t words =
          llvm::sum_of(llvm::map_range(op.getBuffers(), countSliceWords));
      NVVM::MBarrierInitOp::create(emitter, barrier, emitter.i32(1), Value());
      NVVM::MBarrierArriveExpectTxOp::create(
          emitter, TypeRange(), barrier,
          emitter.i32((countBlocks(op) - 1) * words * kWordBytes),
          NVVM::MemScopeKind::CTA, /*relaxed=*/false, Value());
    }
    NVVM::FenceMbarrierInitOp::create(emitter);
  });
  emitter.syncWarp();
  // The other blocks have long arrived when this one first needs them.
  NVVM::ClusterArriveRelaxedOp::create(emitter, emitter.getUnitAttr());
  emitter.setInsertionPoint(ops.front());
  NVVM::ClusterWaitOp::create(emitter, emitter.getUnitAttr());
}

static void lowerAllGather(AllGatherOp op, Operands<AllGatherOp> operands,
                           Emitter &emitter) {
  int64_t blocks = countBlocks(op);
  int64_t threads =
      op->getParentOfType<LLVM::LLVMFuncOp>()->getAttrOfType<DenseI32ArrayAttr>(
          NVVM::NVVMDialect::getReqntidAttrName())[0];
  Int thread = emitter.getThreadIndex();
  Int rank = getRank(emitter, blocks);
  Value barrier = emitter.getSharedMemory(op.getOffsetAttr().getInt());
  Type i32 = emitter.getI32Type();
  auto getAddressIn = [&](const Int &block, Value pointer) -> Value {
    return LLVM::PtrToIntOp::create(emitter, i32,
                                    toBlock(emitter, pointer, block));
  };
  for (auto [buffer, lowered] :
       llvm::zip_equal(op.getBuffers(), operands.getBuffers())) {
    int64_t words = countSliceWords(buffer);
    int64_t stores = words * (blocks - 1);
    for (int64_t first = 0; first < stores; first += threads) {
      Int number = thread + first;
      emitter.when(number < stores, [&] {
        Int block = (rank + 1 + number / words) % blocks;
        Value place = emitter.addBytes(
            lowered.front(), (rank * words + number % words) * kWordBytes);
        Value word = LLVM::LoadOp::create(emitter, i32, place);
        emitter.inlinePtx(
            "st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 "
            "[$0], $1, [$2];",
            "r,r,r",
            {getAddressIn(block, place), word, getAddressIn(block, barrier)},
            {});
      });
    }
  }
  waitForPhase(emitter, barrier, /*parity=*/0, NVVM::MemScopeKind::CLUSTER);
  emitter.syncWarp();
}

void tile::addAllGatherLowerings(Lowerings &lowerings) {
  lowerings.add(lowerAllGather);
}
