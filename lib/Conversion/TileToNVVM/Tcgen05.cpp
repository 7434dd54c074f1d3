//===- Tcgen05.cpp - Tensor memory, and products into it ------------------===//
//
// Every access follows the fence that comes after a barrier, and a load or a
// store ends with its wait and the fence that comes before one. So any barrier
// between two accesses orders them.
//
//===----------------------------------------------------------------------===//

#include "Descriptors.h"
#include "Lowering.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Target/TensorMemory.h"

using namespace mlir;
using namespace tile;

static constexpr unsigned kTensorSpace = 6;
/// What one lane adds to an address.
static constexpr int64_t kLaneStep = int64_t{1} << 16;
/// ptxas must fit each transfer in the registers that a kernel starts with.
static constexpr int64_t kMostRegisters = 64;

static Value toPointer(Emitter &emitter, const Int &address) {
  return LLVM::IntToPtrOp::create(
      emitter, LLVM::LLVMPointerType::get(emitter.getContext(), kTensorSpace),
      emitter.i32(address));
}

static void fenceBeforeSync(Emitter &emitter) {
  NVVM::Tcgen05FenceOp::create(emitter,
                               NVVM::Tcgen05FenceKind::BEFORE_THREAD_SYNC);
}

static void fenceAfterSync(Emitter &emitter) {
  NVVM::Tcgen05FenceOp::create(emitter,
                               NVVM::Tcgen05FenceKind::AFTER_THREAD_SYNC);
}

static Value readAddress(Emitter &emitter, ValueRange mailbox) {
  fenceAfterSync(emitter);
  return LLVM::LoadOp::create(emitter, emitter.getI32Type(), mailbox.front());
}

static Values lowerReserve(ReserveTmemOp op, Operands<ReserveTmemOp> operands,
                           Emitter &emitter) {
  emitter.when(equals(emitter.getUniformWarp(), 0), [&] {
    emitter.syncWarp();
    NVVM::Tcgen05AllocOp::create(emitter, operands.getMailbox().front(),
                                 emitter.i32(op.getColumnsAttr().getInt()));
    NVVM::Tcgen05RelinquishAllocPermitOp::create(emitter);
  });
  fenceBeforeSync(emitter);
  NVVM::BarrierOp::create(emitter);
  return {readAddress(emitter, operands.getMailbox())};
}

static void lowerFree(FreeTmemOp op, Operands<FreeTmemOp> operands,
                      Emitter &emitter) {
  emitter.when(equals(emitter.getUniformWarp(), 0), [&] {
    emitter.syncWarp();
    Value first = toPointer(
        emitter, emitter.wrap(readAddress(emitter, operands.getMailbox())));
    NVVM::Tcgen05DeallocOp::create(emitter, first,
                                   emitter.i32(op.getColumnsAttr().getInt()));
  });
}

static NVVM::Tcgen05MMAKind toNVVM(tmem::Kind kind) {
  using enum NVVM::Tcgen05MMAKind;
  return std::array{F16, TF32, F8F6F4, I8}[static_cast<size_t>(kind)];
}

static void issueProduct(TmemGemmOp op, Operands<TmemGemmOp> operands,
                         Emitter &emitter) {
  MemRefType aType = op.getA().getType();
  MemRefType bType = op.getB().getType();
  ProductTypes types =
      getProductTypes(aType, bType, op.getElement(), /*tf32=*/true).value();
  int aSummed = op.getTransposeA() ? 0 : 1;
  int bSummed = op.getTransposeB() ? 1 : 0;
  Descriptors a(emitter, op.getA(), aSummed, operands.getA());
  Descriptors b(emitter, op.getB(), bSummed, operands.getB());
  ArrayRef<int64_t> instruction = op.getInstruction();
  Value descriptor = emitter.i32(
      tmem::getInstructionDescriptor(types, instruction[0], instruction[1],
                                     a.isTransposed(), b.isTransposed()));
  Int address = emitter.wrap(operands.getAddress().front());

  fenceAfterSync(emitter);
  Coordinates shape = {aType.getDimSize(1 - aSummed),
                       bType.getDimSize(1 - bSummed),
                       aType.getDimSize(aSummed)};
  for (SmallVector<int64_t> start : StaticTileOffsetRange(shape, instruction)) {
    int64_t column =
        op.getLayout().getValue().locate({start[0], start[1]})[Axis::Offset];
    Value sum = toPointer(emitter, address + column);
    Value left = a.get(start[0], start[2], Descriptors::kTcgen05Bits);
    Value right = b.get(start[1], start[2], Descriptors::kTcgen05Bits);
    NVVM::Tcgen05MMAOp::create(
        emitter, toNVVM(tmem::getKind(types).value()),
        NVVM::CTAGroupKind::CTA_1, NVVM::Tcgen05MMACollectorOp::DISCARD,
        /*aShift=*/false, sum, left, right, descriptor,
        emitter.i1(op.getClear() && start[2] == 0 ? 0 : 1),
        /*scaleInputD=*/nullptr, /*disableOutputLane=*/nullptr);
  }
}

static void lowerGemm(TmemGemmOp op, Operands<TmemGemmOp> operands,
                      Emitter &emitter) {
  if (op.getAlone())
    return issueProduct(op, operands, emitter);
  emitter.when(equals(emitter.getUniformWarp(), 0), [&] {
    emitter.when(emitter.elect(), [&] { issueProduct(op, operands, emitter); });
    emitter.syncWarp();
  });
}

/// Calls `move` with the address and the registers of each instruction that
/// moves this warp's part of a tile, and then waits for them.
static void forEachTransfer(
    Emitter &emitter, const Layout &registers, const Layout &buffer,
    Value start, NVVM::Tcgen05WaitKind wait,
    function_ref<void(NVVM::Tcgen05LdStShape, Value, int64_t, int64_t)> move) {
  bool isD = tmem::getRows(buffer) == tmem::kRowsOfD;
  Int warp = emitter.getUniformWarp() % registers.getSize(Axis::Warp);
  Int address =
      emitter.wrap(start) + warp % tmem::kQuarters * (kWarpSize * kLaneStep) +
      locate(buffer, Axis::Offset, Thread{0, warp}.getCoordinates(registers));
  int64_t total = registers.getSize(Axis::Register);
  // An instruction fills its registers from neighbouring columns of one block.
  auto isOneTransfer = [&](int64_t first, int64_t count) {
    Coordinates last = registers.getCoordinates(Axis::Register, first);
    last[0] += isD ? 0 : 8;
    last[1] += isD ? count - 1 : 2 * count - 7;
    return first + count <= total &&
           registers.getCoordinates(Axis::Register, first + count - 1) == last;
  };

  emitter.syncWarp();
  fenceAfterSync(emitter);
  for (int64_t first = 0; first < total;) {
    int64_t count = kMostRegisters;
    while (!isOneTransfer(first, count))
      count /= 2;
    int64_t column = buffer.locate(
        registers.getCoordinates(Axis::Register, first))[Axis::Offset];
    move(isD ? NVVM::Tcgen05LdStShape::SHAPE_32X32B
             : NVVM::Tcgen05LdStShape::SHAPE_16X256B,
         toPointer(emitter, address + column), first, count);
    first += count;
  }
  NVVM::Tcgen05WaitOp::create(emitter, wait);
  fenceBeforeSync(emitter);
}

static Values lowerLoad(TmemLoadOp op, Operands<TmemLoadOp> operands,
                        Emitter &emitter) {
  Type element = op.getType().getElementType();
  Values scalars;
  auto load = [&](NVVM::Tcgen05LdStShape shape, Value pointer, int64_t,
                  int64_t count) {
    Value cells = NVVM::Tcgen05LdOp::create(
        emitter, VectorType::get({count}, emitter.getI32Type()),
        /*pack=*/false, shape, pointer, /*offset=*/nullptr);
    for (Value cell : emitter.unpack(cells, emitter.getI32Type())) {
      // An f16 takes the low half of a whole cell.
      if (element.isF16())
        cell = LLVM::TruncOp::create(emitter, emitter.getI16Type(), cell);
      scalars.push_back(emitter.bitcast(cell, element));
    }
  };
  forEachTransfer(emitter, getLayout(op), op.getLayout().getValue(),
                  operands.getAddress().front(), NVVM::Tcgen05WaitKind::LOAD,
                  load);
  return emitter.pack(scalars, op.getType());
}

static void lowerStore(TmemStoreOp op, Operands<TmemStoreOp> operands,
                       Emitter &emitter) {
  Values scalars = emitter.unpack(operands.getValue(), op.getValue().getType());
  auto store = [&](NVVM::Tcgen05LdStShape shape, Value pointer, int64_t first,
                   int64_t count) {
    Value cells = LLVM::PoisonOp::create(
        emitter, VectorType::get({count}, emitter.getI32Type()));
    for (int64_t index : llvm::seq(count)) {
      Value cell = emitter.toWords(scalars[first + index]).front();
      if (!cell.getType().isInteger(32))
        cell = LLVM::ZExtOp::create(emitter, emitter.getI32Type(), cell);
      cells = LLVM::InsertElementOp::create(emitter, cells, cell,
                                            emitter.i32(index));
    }
    NVVM::Tcgen05StOp::create(emitter, /*unpack=*/false, shape, pointer, cells,
                              /*offset=*/nullptr);
  };
  forEachTransfer(emitter, getLayout(op.getValue()), op.getLayout().getValue(),
                  operands.getAddress().front(), NVVM::Tcgen05WaitKind::STORE,
                  store);
}

void tile::addTcgen05Lowerings(Lowerings &lowerings) {
  lowerings.add(lowerReserve);
  lowerings.add(lowerFree);
  lowerings.add(lowerGemm);
  lowerings.add(lowerLoad);
  lowerings.add(lowerStore);
}
