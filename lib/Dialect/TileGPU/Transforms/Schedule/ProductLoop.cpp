//===- ProductLoop.cpp - A grid whose tcgen05 loop can run alone ----------===//

#include "Schedule/ProductLoop.h"

#include "Grid/Clusters.h"
#include "PassSupport.h"
#include "tile/Target/TensorMemory.h"

using namespace mlir;
using namespace tile;

/// True if an op of the loop needs no other thread. Adds its inputs to `slice`.
static bool canRunAlone(Operation &op, scf::ForOp loop, ScalarSlice &slice) {
  auto isDelivered = [&](Value buffer) {
    CopyOp copy = findProducedCopy(buffer);
    return copy && copy->getParentOp() == loop && !buffer.hasOneUse();
  };
  if (auto copy = dyn_cast<CopyOp>(op))
    return isDelivered(copy.getTarget());
  if (auto alloc = dyn_cast<AllocOp>(op))
    return isDelivered(alloc);
  if (isa<ReceiveOp, ReleaseOp>(op))
    return llvm::all_of(op.getOperand(0).getUsers(), [&](Operation *user) {
      return !isa<ReceiveOp, ReleaseOp>(user) || user->getParentOp() == loop;
    });
  if (op.getNumRegions() > 0 ||
      !(isa<TmemGemmOp>(op) || isMemoryEffectFree(&op)) ||
      llvm::any_of(op.getResultTypes(), llvm::IsaPred<TensorType>))
    return false;
  return llvm::all_of(op.getOperands(), [&](Value operand) {
    return operand.getParentBlock() == loop.getBody() || isDelivered(operand) ||
           succeeded(slice.add(operand));
  });
}

static DenseElementsAttr getSplat(Value tile) {
  if (auto convert = tile.getDefiningOp<ConvertLayoutOp>())
    tile = convert.getSource();
  auto constant = tile.getDefiningOp<arith::ConstantOp>();
  return constant ? dyn_cast<SplatElementsAttr>(constant.getValue()) : nullptr;
}

llvm::Expected<ProductLoop> ProductLoop::match(GridOp grid,
                                               ReserveTmemOp reserve) {
  ScalarSlice slice(grid);
  SmallVector<TmemGemmOp> gemms = collect<TmemGemmOp>(grid);
  scf::ForOp loop;
  if (gemms.size() == 1)
    loop = dyn_cast<scf::ForOp>(gemms[0]->getParentOp());
  if (!loop || loop->getParentOp() != grid || loop.getNumResults() > 0 ||
      gemms[0].getAddress() != reserve.getAddress() || !gemms[0].getA() ||
      failed(slice.addControlOf(gemms[0])) ||
      !llvm::all_of(*loop.getBody(), [&](Operation &op) {
        return canRunAlone(op, loop, slice);
      }))
    return refuse("no single loop only multiplies what the producer delivers");

  SmallVector<TmemStoreOp> stores = collect<TmemStoreOp>(grid);
  SmallVector<TmemLoadOp> loads = collect<TmemLoadOp>(grid);
  DenseElementsAttr initial;
  if (stores.size() == 1)
    initial = getSplat(stores[0].getValue());
  if (!initial || stores[0]->getParentOp() != grid ||
      !stores[0]->isBeforeInBlock(loop) ||
      stores[0].getAddress() != reserve.getAddress() || loads.empty() ||
      llvm::any_of(loads, [&](TmemLoadOp load) {
        return load->getParentOp() != grid || load->isBeforeInBlock(loop);
      }))
    return refuse("the accumulator is not a constant before the loop, and only "
                  "read after it");

  if (reserve->getParentOfType<LaunchOp>().getBlocksPerSm() * kAccumulators *
          reserve.getColumns() >
      tmem::kColumns)
    return refuse("two accumulators do not fit in tensor memory");
  return ProductLoop{std::move(slice), gemms[0], loop,
                     stores[0],        initial,  loads};
}
