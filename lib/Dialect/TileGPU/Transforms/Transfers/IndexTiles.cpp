//===- IndexTiles.cpp - Makes a gather's rows in another layout -----------===//

#include "Transfers/IndexTiles.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Builders.h"
#include "tile/Dialect/Tile/Analysis/IndexedAnalysis.h"
#include "tile/Dialect/Tile/Analysis/Products.h"

using namespace mlir;
using namespace tile;

namespace {
struct Rematerializer {
  explicit Rematerializer(Facts &facts) : facts(facts) {}
  Value get(Value tile, const Layout &layout);
  Value remake(Operation *op, const Layout &layout);

  Facts &facts;
  DenseMap<std::pair<Value, Type>, Value> made;
};
} // namespace

Value Rematerializer::remake(Operation *op, const Layout &layout) {
  Layout ofOperands = layout;
  if (auto broadcast = dyn_cast<BroadcastOp>(op))
    ofOperands = layout.withoutDim(static_cast<int>(broadcast.getDim()));
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return isa<TensorType>(operand.getType()) ? get(operand, ofOperands)
                                              : operand;
  });
  if (isa<ConvertLayoutOp>(op))
    return operands.front();
  ShapedType type = withLayout(op->getResultTypes().front(), layout);
  if (type == op->getResultTypes().front() &&
      llvm::equal(operands, op->getOperands()))
    return op->getResult(0);

  Operation *clone =
      OpBuilder(op->getBlock(), std::next(op->getIterator())).clone(*op);
  clone->setOperands(operands);
  clone->getResult(0).setType(type);
  if (auto constant = dyn_cast<arith::ConstantOp>(clone))
    constant.setValueAttr(
        cast<DenseElementsAttr>(constant.getValue()).reshape(type));
  else if (auto load = dyn_cast<LoadOp>(clone); load && load.getAccess())
    load.setAccessAttr(planAccess(load.getWindow(),
                                  WindowAnalysis(load.getWindow(), facts),
                                  layout, /*isStore=*/false, getTarget(load)));
  else if (auto gather = dyn_cast<GatherOp>(clone);
           gather && gather.getAccess())
    planIndexedAccess(gather, facts);
  return clone->getResult(0);
}

Value Rematerializer::get(Value tile, const Layout &layout) {
  std::pair<Value, Type> key(tile, withLayout(tile.getType(), layout));
  if (Value known = made.lookup(key))
    return known;
  Value result = tile;
  if (layout.getRank() > 0) {
    result = remake(tile.getDefiningOp(), layout);
  } else if (key.second != tile.getType()) {
    // Every thread holds a scalar, wherever it comes from.
    OpBuilder builder(tile.getContext());
    builder.setInsertionPointAfterValue(tile);
    result = tensor::SplatOp::create(
        builder, tile.getLoc(), key.second,
        tensor::ExtractOp::create(builder, tile.getLoc(), tile, ValueRange()),
        ValueRange());
  }
  return made[key] = result;
}

Value tile::rematerialize(Value tile, const Layout &layout, Facts &facts) {
  return Rematerializer(facts).get(tile, layout);
}
