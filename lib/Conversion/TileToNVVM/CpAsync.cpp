//===- CpAsync.cpp - cp.async and its groups ------------------------------===//

#include "Addressing.h"
#include "Lowering.h"
#include "VectorAccess.h"
#include "tile/Layout/Shared.h"
#include "tile/Layout/Tiling.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tile;

/// Moves the aligned vectors that cover each row. In the buffer as in memory,
/// a row starts `pitch` elements after the one before, modulo a vector.
static void lowerStaggeredCopy(CopyOp op, Operands<CopyOp> operands,
                               Emitter &emitter) {
  const Layout &layout = op.getLayoutAttr().getValue();
  AccessAttr access = op.getAccessAttr();
  TileWindow window = op.getSourceWindow();
  MemRef source(emitter, window.getType(), operands.getSource());
  Ints indices = getIndices(emitter, operands.getSourceIndices(),
                            window.getType().getRank());
  int along = access.getDim();
  int across = 1 - along;
  int64_t elementBytes = getElementBytes(window.getType());
  int64_t width = access.getInteriorWidth();
  int64_t pitch = getLayout(op.getTarget()).getExtent(along);
  const Int &stride = source.strides[window.dims[across]];

  // How much of the tile lies inside the memref.
  auto countInside = [&](int64_t axis) -> Int {
    int64_t extent = window.getExtent(axis);
    if (!llvm::is_contained(access.getAbove(), axis))
      return extent;
    return clamp(source.sizes[axis] - indices[axis], 0, extent).withBits(32);
  };
  Int columns = countInside(window.dims[along]);
  Int rows = countInside(window.dims[across]);
  for (int64_t axis : access.getAbove())
    if (axis != window.dims[across])
      rows = select(0 < countInside(axis), rows, 0);

  Value corner = source.pointer;
  for (auto [index, step] : llvm::zip_equal(indices, source.strides))
    corner = emitter.addBytes(corner, index * (step * elementBytes));
  CpAsync instruction{kVectorBytes};
  Thread thread = emitter.getThread(layout);
  Ints first = thread.getCoordinates(layout);
  for (ArrayRef<int64_t> vector : getVectors(layout, along, width)) {
    Coordinates offsets = layout.getCoordinates(Axis::Register, vector[0]);
    Int row = first[across] + offsets[across];
    Int start =
        first[along] -
        (first[across] * pitch + offsets[across] * pitch % width) % width;
    Int column = start + offsets[along];
    // The thread's own part comes first, so that the rest is an immediate.
    auto getAddress = [&](Value base, const Int &step, unsigned bits) {
      Int own = first[across].withBits(bits) * step + start.withBits(bits);
      return emitter.addBytes(emitter.addBytes(base, own * elementBytes),
                              (step * offsets[across] + offsets[along]) *
                                  elementBytes);
    };
    Value from = getAddress(corner, stride, 64);
    Value to = getAddress(operands.getTarget().front(), pitch, 32);
    Value bytesRead = emitter.i32(select(
        row < rows, clamp(columns - column, 0, width) * elementBytes, 0));
    emitter.when(thread.isFirstReplica(layout) & (row < window.shape[across]) &
                     (column < window.shape[along]),
                 [&] { instruction.issue(emitter, to, from, bytesRead); });
  }
}

void CpAsync::issue(Emitter &emitter, Value to, Value from,
                    Value bytesRead) const {
  if (!rowsOverlap) {
    // Only whole vectors can bypass L1.
    auto cache = bytes == kVectorBytes ? NVVM::LoadCacheModifierKind::CG
                                       : NVVM::LoadCacheModifierKind::CA;
    NVVM::CpAsyncOp::create(emitter, to, from, bytes, cache, bytesRead);
    return;
  }
  // NVVM's op has no prefetch size.
  std::string text =
      llvm::formatv("cp.async.ca.shared.global.L2::128B [$0], [$1], {0}{1};",
                    bytes, bytesRead ? ", $2" : "");
  Values operands = {
      LLVM::PtrToIntOp::create(emitter, emitter.getI32Type(), to),
      LLVM::PtrToIntOp::create(emitter, emitter.getI64Type(), from)};
  if (bytesRead)
    operands.push_back(bytesRead);
  emitter.inlinePtx(text, bytesRead ? "r,l,r" : "r,l", operands, {});
}

static void lowerCopy(CopyOp op, Operands<CopyOp> operands, Emitter &emitter) {
  const Layout &layout = op.getLayoutAttr().getValue();
  if (layout.getShape() != ArrayRef<int64_t>(op.getTileShape()))
    return lowerStaggeredCopy(op, operands, emitter);
  AccessAttr access = op.getAccessAttr();
  Addressing source(emitter, op.getSourceWindow(), operands.getSource(),
                    operands.getSourceIndices(), layout, access);
  Addressing target(emitter, op.getTargetWindow(), operands.getTarget(),
                    operands.getTargetIndices(), layout, /*access=*/{});
  int64_t elementBytes = getElementBytes(op.getSource().getType());
  int64_t width = access.getInteriorWidth();
  int64_t bytes = width * elementBytes;
  CpAsync instruction{
      bytes,
      /*rowsOverlap=*/getLocatedAttr(op.getSource().getType()) != nullptr};

  Int isWriter = source.getThread().isFirstReplica(layout);
  for (ArrayRef<int64_t> vector : getVectors(layout, access.getDim(), width)) {
    Value from = source.getAddress(vector[0]);
    Value to = target.getAddress(vector[0]);
    // The instruction reads this many bytes, and fills the rest with zeros.
    Value bytesRead;
    if (access.getWidth() < width)
      bytesRead =
          emitter.i32(source.countInMemory(vector[0], access.getDim(), width) *
                      elementBytes);
    else if (access.isGuarded())
      bytesRead = emitter.i32(select(source.isInMemory(vector[0]), bytes, 0));
    emitter.when(isWriter & source.isInTile(vector[0]),
                 [&] { instruction.issue(emitter, to, from, bytesRead); });
  }
}

static void lowerCommit(CommitCopiesOp, Operands<CommitCopiesOp>,
                        Emitter &emitter) {
  NVVM::CpAsyncCommitGroupOp::create(emitter);
}

static void lowerAwait(AwaitCopiesOp op, Operands<AwaitCopiesOp>,
                       Emitter &emitter) {
  NVVM::CpAsyncWaitGroupOp::create(emitter, op.getPending());
}

void tile::addCpAsyncLowerings(Lowerings &lowerings) {
  lowerings.add(lowerCopy);
  lowerings.add(lowerCommit);
  lowerings.add(lowerAwait);
}
