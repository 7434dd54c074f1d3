//===- HeldOperands.cpp - Keeps an invariant A in registers ---------------===//
//
// A product that reads both operands from shared memory takes much of its
// bandwidth, or all. One that stays the same, as attention's queries do, need
// be read only once.
//
//===----------------------------------------------------------------------===//

#include "Layouts/HeldOperands.h"

#include "PassSupport.h"
#include "Transfers/TmaLegality.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Analysis/Marks.h"
#include "tile/Dialect/TileGPU/Analysis/Registers.h"

using namespace mlir;
using namespace tile;

static bool isInvariant(Value buffer, scf::ForOp loop) {
  return loop.isDefinedOutsideOfLoop(buffer) &&
         llvm::none_of(getRoots(buffer), [&](Value root) {
           return conflict(MemoryUse{root, /*isWrite=*/false},
                           getMemoryUses(loop));
         });
}

/// What a thread needs in the loop, if all its products are in flight at once.
static int64_t countBusyRegisters(scf::ForOp loop, bool isWgmma) {
  // Addresses and temporaries, and for mma.sync two slices of each operand.
  int64_t count = (isWgmma ? 28 : 68) + countLiveThrough(loop.getBody());
  for (Value carried : loop.getRegionIterArgs())
    count += countRegisters(carried);
  for (GemmOp gemm : collect<GemmOp>(loop)) {
    if (isCold(gemm))
      continue;
    if (isZero(gemm.getC()))
      count += countRegisters(gemm.getResult());
    if (!loop.isDefinedOutsideOfLoop(gemm.getA()))
      count += countRegisters(gemm.getA());
  }
  return count;
}

/// The warps have no roles yet, but will if the launch is persistent.
static int64_t getConsumerRegisters(LaunchOp launch) {
  auto warps = static_cast<int64_t>(launch.getWarps());
  auto blocks = static_cast<int64_t>(launch.getBlocksPerSm());
  return launch.getPersistent() ? getRoleRegisters(warps, blocks)[0]
                                : getRegisterLimit(blocks * warps * kWarpSize);
}

void tile::holdInvariantOperand(GemmOp gemm) {
  auto loop = gemm->getParentOfType<scf::ForOp>();
  Value buffer = gemm.getA();
  bool isWgmma = isAsynchronous(gemm);
  if (!(isWgmma || gemm.getVia() == GemmFamily::Mma) || isCold(gemm) ||
      !isSharedMemRef(buffer.getType()) || !loop ||
      !loop->getParentOfType<LaunchOp>() || !isInvariant(buffer, loop))
    return;
  Layout layout = getOperandLayout(gemm, getInstruction(gemm, getTarget(gemm)),
                                   /*operand=*/0, getLayout(gemm), gemm.getK());
  int64_t needed = countBusyRegisters(loop, isWgmma) +
                   countRegisters(layout, buffer.getType());
  if (needed > getConsumerRegisters(loop->getParentOfType<LaunchOp>()))
    return explainRefusal(gemm, "A is read in each iteration: to keep it, a "
                                "thread would need " +
                                    Twine(needed) + " registers");
  explainChoice(gemm, "A stays in registers for the whole loop");
  OpBuilder builder(loop);
  gemm.getAMutable().assign(
      LoadOp::create(builder, gemm.getLoc(), TileWindow::getWhole(buffer),
                     LayoutAttr::get(gemm.getContext(), layout)));
}
