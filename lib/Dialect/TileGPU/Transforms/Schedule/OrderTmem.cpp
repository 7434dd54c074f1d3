//===- OrderTmem.cpp - Orders the accesses to tensor memory ---------------===//
//
// A barrier follows every load and store. Products run until the next barrier,
// which is also where their operands may first be overwritten, or until the
// next access that the hardware would not keep in order.
//
//===----------------------------------------------------------------------===//

#include "PassSupport.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_ORDERTMEMPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// Instructions of one kind and shape accumulate in the order of their issue.
static bool staysInOrder(TmemGemmOp first, TmemGemmOp second) {
  return first.getAddress() == second.getAddress() &&
         first.getInstruction() == second.getInstruction() &&
         first.getLayout() == second.getLayout() &&
         first.getElement() == second.getElement() &&
         first.getB().getType().getElementType() ==
             second.getB().getType().getElementType();
}

static bool needsFinishedProducts(Operation *op) {
  return isa<BarrierOp, BlockSyncOp, TmemLoadOp, TmemStoreOp, FreeTmemOp>(op);
}

/// One of the loop's products, if no iteration need wait for any of them.
static TmemGemmOp findChain(scf::ForOp loop) {
  SmallVector<TmemGemmOp> gemms = collect<TmemGemmOp>(loop);
  bool isChain =
      !gemms.empty() && loop.isDefinedOutsideOfLoop(gemms[0].getAddress()) &&
      llvm::all_of(
          gemms,
          [&](TmemGemmOp gemm) { return staysInOrder(gemms[0], gemm); }) &&
      llvm::none_of(collect<Operation *>(loop), needsFinishedProducts);
  return isChain ? gemms[0] : TmemGemmOp();
}

static void orderBlock(Block &block, Value channel) {
  // A thread that multiplies alone has been given its order already.
  if (isa<SingleThreadOp>(block.getParentOp()))
    return;
  TmemGemmOp running;
  auto awaitBefore = [&](Block::iterator place) {
    OpBuilder builder(&block, place);
    if (running)
      AwaitTmemGemmsOp::create(builder, running.getLoc(), channel);
    running = nullptr;
  };
  for (Operation &op : llvm::make_early_inc_range(block)) {
    auto loop = dyn_cast<scf::ForOp>(op);
    if (TmemGemmOp gemm = loop ? findChain(loop) : dyn_cast<TmemGemmOp>(op)) {
      if (running && !staysInOrder(running, gemm))
        awaitBefore(op.getIterator());
      running = gemm;
    } else if (needsFinishedProducts(&op) || op.getNumRegions() > 0 ||
               op.hasTrait<OpTrait::IsTerminator>()) {
      awaitBefore(op.getIterator());
      for (Region &region : op.getRegions())
        for (Block &nested : region)
          orderBlock(nested, channel);
    }
    if (running)
      op.walk([](ReleaseOp release) { release.setAfterGemms(true); });
    if (isa<TmemLoadOp, TmemStoreOp>(op)) {
      OpBuilder builder(&block, std::next(op.getIterator()));
      createBarrier(builder, op.getLoc());
    }
  }
  awaitBefore(block.end());
}

static LogicalResult orderTmem(LaunchOp launch) {
  for (ReserveTmemOp reserve : collect<ReserveTmemOp>(launch)) {
    orderBlock(*launch.getBody(), reserve.getChannel());
    // Two clusters on the same multiprocessors could each hold the columns that
    // the other waits for. Taking over half of shared memory keeps them apart.
    if (launch.getClusterSize() > 1)
      launch.setSharedBytes(std::max<int64_t>(
          launch.getSharedBytesAttr().getInt(),
          getTarget(launch).sharedBytes / 2 + Target::kReservedSharedBytes));
  }
  return success();
}

namespace {
struct OrderTmemPass : tile::impl::OrderTmemPassBase<OrderTmemPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, orderTmem);
  }
};
} // namespace
