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
#include "tile/Target/MatrixDescriptor.h"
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

static NVVM::CTAGroupKind getGroup(bool isPair) {
  return isPair ? NVVM::CTAGroupKind::CTA_2 : NVVM::CTAGroupKind::CTA_1;
}

static Value readAddress(Emitter &emitter, ValueRange mailbox) {
  fenceAfterSync(emitter);
  return LLVM::LoadOp::create(emitter, emitter.getI32Type(), mailbox.front());
}

static Values lowerReserve(ReserveTmemOp op, Operands<ReserveTmemOp> operands,
                           Emitter &emitter) {
  // A pair allocates together, so the other block must have started.
  if (op.getPair()) {
    NVVM::ClusterArriveRelaxedOp::create(emitter, emitter.getUnitAttr());
    NVVM::ClusterWaitOp::create(emitter, emitter.getUnitAttr());
  }
  NVVM::CTAGroupKind group = getGroup(op.getPair());
  emitter.when(equals(emitter.getUniformWarp(), 0), [&] {
    emitter.syncWarp();
    NVVM::Tcgen05AllocOp::create(emitter, operands.getMailbox().front(),
                                 emitter.i32(op.getColumnsAttr().getInt()),
                                 group);
    NVVM::Tcgen05RelinquishAllocPermitOp::create(emitter, group);
  });
  fenceBeforeSync(emitter);
  NVVM::BarrierOp::create(emitter);
  return {readAddress(emitter, operands.getMailbox())};
}

static void lowerFree(FreeTmemOp op, Operands<FreeTmemOp> operands,
                      Emitter &emitter) {
  if (op.getPair()) {
    NVVM::ClusterArriveOp::create(emitter, emitter.getUnitAttr());
    NVVM::ClusterWaitOp::create(emitter, emitter.getUnitAttr());
  }
  emitter.when(equals(emitter.getUniformWarp(), 0), [&] {
    emitter.syncWarp();
    Value first = toPointer(
        emitter, emitter.wrap(readAddress(emitter, operands.getMailbox())));
    NVVM::Tcgen05DeallocOp::create(emitter, first,
                                   emitter.i32(op.getColumnsAttr().getInt()),
                                   getGroup(op.getPair()));
  });
}

static NVVM::Tcgen05MMAKind toNVVM(tmem::Kind kind) {
  using enum NVVM::Tcgen05MMAKind;
  return std::array{F16, TF32, F8F6F4, I8}[static_cast<size_t>(kind)];
}

/// The address of an element of the tile that starts at `start`.
static Value locateCell(Emitter &emitter, ValueRange start, LayoutAttr buffer,
                        ArrayRef<int64_t> element) {
  return toPointer(emitter,
                   emitter.wrap(start.front()) +
                       buffer.getValue().locate(element)[Axis::Offset]);
}

static void issueProduct(TmemGemmOp op, Operands<TmemGemmOp> operands,
                         Emitter &emitter) {
  auto aType =
      op.getA() ? op.getA().getType() : cast<MemRefType>(*op.getAType());
  MemRefType bType = op.getB().getType();
  ProductTypes types =
      getProductTypes(aType, bType, op.getElement(), /*tf32=*/true).value();
  NVVM::Tcgen05MMAKind kind = toNVVM(tmem::getKind(types).value());
  int aSummed = op.getTransposeA() ? 0 : 1;
  int bSummed = op.getTransposeB() ? 1 : 0;
  std::optional<Descriptors> a;
  if (op.getA())
    a.emplace(emitter, op.getA(), aSummed, operands.getA());
  Descriptors b(emitter, op.getB(), bSummed, operands.getB());
  Coordinates instruction(op.getInstruction());
  Value descriptor = emitter.i32(
      tmem::getInstructionDescriptor(types, instruction[0], instruction[1],
                                     a && a->isTransposed(), b.isTransposed()));

  // The same addresses serve both blocks of a pair.
  const Layout &layout = op.getLayout().getValue();
  int64_t blocks = layout.getSize(Axis::Block);
  instruction[0] /= blocks;
  Coordinates shape = {aType.getDimSize(1 - aSummed),
                       blocks * bType.getDimSize(1 - bSummed),
                       aType.getDimSize(aSummed)};
  fenceAfterSync(emitter);
  for (SmallVector<int64_t> start : StaticTileOffsetRange(shape, instruction)) {
    Value sum = locateCell(emitter, operands.getAddress(), op.getLayout(),
                           {start[0], start[1]});
    Value left = a ? a->get(start[0], start[2], kTcgen05DescriptorBit)
                   : locateCell(emitter, operands.getAAddress(),
                                op.getALayoutAttr(), {start[0], start[2]});
    Value right = b.get(start[1], start[2], kTcgen05DescriptorBit);
    Value accumulates = emitter.i1(op.getClear() && start[2] == 0 ? 0 : 1);
    if (tmem::isTwoByTwo(layout) && blocks == 1)
      NVVM::Tcgen05MMAWsOp::create(
          emitter, kind, NVVM::Tcgen05MMACollectorBBuffer::B0,
          NVVM::Tcgen05MMACollectorOp::DISCARD, sum, left, right, descriptor,
          accumulates, /*zeroColMask=*/nullptr);
    else
      NVVM::Tcgen05MMAOp::create(emitter, kind, getGroup(blocks > 1),
                                 NVVM::Tcgen05MMACollectorOp::DISCARD,
                                 /*aShift=*/false, sum, left, right, descriptor,
                                 accumulates, /*scaleInputD=*/nullptr,
                                 /*disableOutputLane=*/nullptr);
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

/// Calls `move` with the address and the range of cells of each instruction
/// that moves this warp's part of a tile, and then waits for them.
static void forEachTransfer(
    Emitter &emitter, const Layout &registers, const Layout &buffer,
    Value start, NVVM::Tcgen05WaitKind wait,
    function_ref<void(NVVM::Tcgen05LdStShape, Value, int64_t, int64_t)> move) {
  struct Shape {
    NVVM::Tcgen05LdStShape name;
    /// Of one repetition.
    int64_t cells, columns;
  };
  using enum NVVM::Tcgen05LdStShape;
  constexpr Shape shapes[] = {
      {SHAPE_32X32B, 1, 1}, {SHAPE_16X128B, 2, 4}, {SHAPE_16X256B, 4, 8}};
  Shape shape = shapes[static_cast<size_t>(tmem::getTransferShape(buffer))];
  Int warp = emitter.getUniformWarp() % registers.getSize(Axis::Warp);
  Int address =
      emitter.wrap(start) + warp % tmem::kQuarters * (kWarpSize * kLaneStep) +
      locate(buffer, Axis::Offset, Thread{0, warp}.getCoordinates(registers));
  int64_t perCell = buffer.getSize(Axis::Register);
  int64_t total = registers.getSize(Axis::Register) / perCell;
  auto getColumn = [&](int64_t cell) {
    return buffer.locate(
        registers.getCoordinates(Axis::Register, cell * perCell))[Axis::Offset];
  };
  // An instruction repeats its shape over neighbouring columns.
  auto isOneTransfer = [&](int64_t first, int64_t count) {
    return first + count <= total &&
           getColumn(first + count - shape.cells) - getColumn(first) ==
               (count / shape.cells - 1) * shape.columns;
  };

  emitter.syncWarp();
  fenceAfterSync(emitter);
  for (int64_t first = 0; first < total;) {
    int64_t count = kMostRegisters;
    while (!isOneTransfer(first, count))
      count /= 2;
    move(shape.name, toPointer(emitter, address + getColumn(first)), first,
         count);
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
      // An f16 accumulator takes the low half of a whole cell.
      if (element.isF16() &&
          op.getLayout().getValue().getSize(Axis::Register) == 1)
        cell = LLVM::TruncOp::create(emitter, emitter.getI16Type(), cell);
      llvm::append_range(scalars, emitter.fromWords(cell, element));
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
  int64_t perCell = op.getLayout().getValue().getSize(Axis::Register);
  auto store = [&](NVVM::Tcgen05LdStShape shape, Value pointer, int64_t first,
                   int64_t count) {
    Value cells = LLVM::PoisonOp::create(
        emitter, VectorType::get({count}, emitter.getI32Type()));
    for (int64_t index : llvm::seq(count)) {
      Value cell = emitter
                       .toWords(ValueRange(scalars).slice(
                           (first + index) * perCell, perCell))
                       .front();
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
