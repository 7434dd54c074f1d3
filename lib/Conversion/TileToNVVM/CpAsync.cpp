//===- CpAsync.cpp - cp.async and its groups ------------------------------===//

#include "Addressing.h"
#include "Lowering.h"
#include "tile/Layout/Shared.h"
#include "tile/Layout/Tiling.h"

using namespace mlir;
using namespace tile;

static void lowerCopy(CopyOp op, Operands<CopyOp> operands, Emitter &emitter) {
  const Layout &layout = op.getLayoutAttr().getValue();
  AccessAttr access = op.getAccessAttr();
  Addressing source(emitter, op.getSourceWindow(), operands.getSource(),
                    operands.getSourceIndices(), layout, access);
  Addressing target(emitter, op.getTargetWindow(), operands.getTarget(),
                    operands.getTargetIndices(), layout, /*access=*/{});
  int64_t elementBytes = getElementBytes(op.getSource().getType());
  int64_t width = access.getInteriorWidth();
  int64_t bytes = width * elementBytes;
  // Only whole vectors can bypass L1, and the tiles of a view tend to overlap.
  auto cache =
      bytes == kVectorBytes && !getLocatedAttr(op.getSource().getType())
          ? NVVM::LoadCacheModifierKind::CG
          : NVVM::LoadCacheModifierKind::CA;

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
    emitter.when(isWriter & source.isInTile(vector[0]), [&] {
      NVVM::CpAsyncOp::create(emitter, to, from, bytes, cache, bytesRead);
    });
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
