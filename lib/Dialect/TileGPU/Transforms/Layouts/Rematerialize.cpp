//===- Rematerialize.cpp - Makes a tile again in another layout -----------===//

#include "Layouts/Rematerialize.h"

#include "Layouts/LayoutCosts.h"
#include "PassSupport.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "tile/Dialect/Tile/Analysis/Products.h"

using namespace mlir;
using namespace tile;

/// A second copy of a larger tile would crowd the registers.
static constexpr int64_t kMaxRegisters = 32;

void tile::setLayout(Value tile, const Layout &layout) {
  ShapedType type = withLayout(tile.getType(), layout);
  tile.setType(type);
  if (auto constant = tile.getDefiningOp<arith::ConstantOp>())
    constant.setValueAttr(
        cast<DenseElementsAttr>(constant.getValue()).reshape(type));
}

namespace {

/// The ops that make a tile, inputs first, as far as a budget lasts.
struct Slice {
  bool add(Value tile);

  const Layout &layout;
  const DenseSet<Value> &pinned;
  Facts &facts;
  int64_t budget;
  llvm::SetVector<Operation *> ops = {};
};

} // namespace

bool Slice::add(Value tile) {
  Operation *op = tile.getDefiningOp();
  if (!isa<TensorType>(tile.getType()) || getLayout(tile) == layout ||
      ops.contains(op))
    return true;
  if (!op || pinned.contains(tile) || op->getNumResults() != 1 ||
      countRegisters(layout, tile.getType()) > kMaxRegisters ||
      !(op->hasTrait<OpTrait::Elementwise>() ||
        isa<LoadOp, IotaOp, arith::ConstantOp, tensor::SplatOp,
            ConvertLayoutOp>(op)))
    return false;
  auto load = dyn_cast<LoadOp>(op);
  int64_t cost =
      load && isGlobalMemRef(load.getSource().getType())
          ? getGlobalAccessCost(WindowAnalysis(load.getWindow(), facts), layout,
                                tile.getType())
          : getWorkCost(op, layout);
  budget -= std::max<int64_t>(cost, 1) * estimateFrequency(op);
  if (budget < 0 ||
      !llvm::all_of(
          op->getOperands(), [&](Value operand) { return add(operand); }))
    return false;
  ops.insert(op);
  return true;
}

Value tile::rematerialize(Value tile, const Layout &layout,
                          const DenseSet<Value> &pinned, Facts &facts) {
  Operation *last = tile.getDefiningOp();
  if (!last)
    return {};
  Slice slice{layout, pinned, facts,
              getConversionCost(getLayout(tile), layout, tile.getType()) *
                  estimateFrequency(last)};
  if (!slice.add(tile))
    return {};
  // Beside the original, a load sees the same memory.
  IRMapping copies;
  for (Operation *op : slice.ops) {
    if (auto convert = dyn_cast<ConvertLayoutOp>(op))
      copies.map(convert.getResult(),
                 copies.lookupOrDefault(convert.getSource()));
    else
      setLayout(OpBuilder(op).clone(*op, copies)->getResult(0), layout);
  }
  return copies.lookupOrDefault(tile);
}
