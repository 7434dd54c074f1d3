//===- Maxima.cpp - Bounds that come from a tile's maximum ----------------===//

#include "tile/Dialect/Tile/Analysis/Maxima.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "tile/Dialect/Tile/IR/TileOps.h"

using namespace mlir;
using namespace tile;

static Value findAmongMaxima(Value bound, Value tile, unsigned dim,
                             int budget) {
  Operation *op = bound.getDefiningOp();
  if (isa_and_present<arith::MaximumFOp, arith::MaxNumFOp>(op) && budget > 0) {
    Value found = findAmongMaxima(op->getOperand(0), tile, dim, budget - 1);
    return found ? found
                 : findAmongMaxima(op->getOperand(1), tile, dim, budget - 1);
  }
  if (auto extract = dyn_cast_if_present<tensor::ExtractOp>(op))
    op = extract.getTensor().getDefiningOp();
  auto reduce = dyn_cast_if_present<ReduceOp>(op);
  if (reduce && reduce.getSource() == tile && reduce.getDim() == dim &&
      llvm::is_contained({Combiner::MaximumF, Combiner::MaxNumF},
                         reduce.getCombiner()))
    return bound;
  return {};
}

Value tile::findMaximum(Value bound, Value tile, unsigned dim) {
  constexpr int deepest = 3;
  Operation *op = bound.getDefiningOp();
  auto broadcast = dyn_cast_if_present<BroadcastOp>(op);
  if ((broadcast && broadcast.getDim() == dim) ||
      isa_and_present<tensor::SplatOp>(op))
    return findAmongMaxima(op->getOperand(0), tile, dim, deepest);
  return {};
}
