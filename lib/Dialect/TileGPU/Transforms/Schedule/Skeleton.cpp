//===- Skeleton.cpp - Copies the control flow that a role needs -----------===//

#include "Schedule/Skeleton.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;

namespace {

struct SkeletonCloner {
  void cloneBlock(Block &block);
  void cloneRegionOp(Operation *op);
  /// Of `values`, those at the places where the slice has one of `a` or of `b`.
  SmallVector<Value> keep(ValueRange values, ValueRange a,
                          ValueRange b = {}) const;
  SmallVector<Value> remap(ValueRange values) const {
    return llvm::map_to_vector(
        values, [&](Value value) { return mapping.lookupOrDefault(value); });
  }

  OpBuilder &builder;
  const ScalarSlice &slice;
  function_ref<void(Operation *, IRMapping &)> visit;
  IRMapping mapping;
};

} // namespace

SmallVector<Value> SkeletonCloner::keep(ValueRange values, ValueRange a,
                                        ValueRange b) const {
  SmallVector<Value> kept;
  for (auto [index, value] : llvm::enumerate(values))
    if (slice.contains(a[index]) || (!b.empty() && slice.contains(b[index])))
      kept.push_back(value);
  return kept;
}

void SkeletonCloner::cloneBlock(Block &block) {
  for (Operation &op : block) {
    if (op.hasTrait<OpTrait::IsTerminator>())
      break;
    if (!slice.contains(&op))
      visit(&op, mapping);
    else if (op.getNumRegions() == 0)
      builder.clone(op, mapping);
    else
      cloneRegionOp(&op);
  }
}

void SkeletonCloner::cloneRegionOp(Operation *op) {
  Location loc = op->getLoc();
  // Values enter a region by `forward`, and leave the op by `outward`.
  ValueRange entering;
  ValueRange leaving;
  auto loop = dyn_cast<scf::ForOp>(op);
  auto whileLoop = dyn_cast<scf::WhileOp>(op);
  if (loop) {
    entering = leaving = loop.getRegionIterArgs();
  } else if (whileLoop) {
    entering = whileLoop.getBeforeArguments();
    leaving = whileLoop.getAfterArguments();
  }
  auto outward = [&](ValueRange values) {
    return keep(values, op->getResults(), leaving);
  };
  auto forward = [&](ValueRange values) {
    return whileLoop ? keep(values, entering) : outward(values);
  };

  size_t control = op->getNumOperands() - entering.size();
  SmallVector<Value> operands = remap(op->getOperands().take_front(control));
  llvm::append_range(operands,
                     remap(forward(op->getOperands().drop_front(control))));
  SmallVector<Value> results = outward(op->getResults());
  OperationState state(loc, op->getName(), operands,
                       ValueRange(results).getTypes());
  for (size_t i = 0; i < op->getNumRegions(); ++i)
    state.addRegion();
  Operation *clone = builder.create(state);
  if (loop)
    cast<scf::ForOp>(clone).setUnsignedCmp(loop.getUnsignedCmp());
  mapping.map(results, clone->getResults());

  OpBuilder::InsertionGuard guard(builder);
  for (auto [from, to] :
       llvm::zip_equal(op->getRegions(), clone->getRegions())) {
    if (from.empty())
      continue;
    SmallVector<Value> arguments;
    if (loop)
      arguments.push_back(loop.getInductionVar());
    llvm::append_range(arguments, from.getRegionNumber() == 0
                                      ? forward(entering)
                                      : outward(leaving));
    Block *block = builder.createBlock(&to);
    for (Value argument : arguments)
      mapping.map(argument, block->addArgument(argument.getType(), loc));
    cloneBlock(from.front());
    Operation *terminator = from.front().getTerminator();
    if (auto condition = dyn_cast<scf::ConditionOp>(terminator))
      scf::ConditionOp::create(
          builder, loc, mapping.lookupOrDefault(condition.getCondition()),
          remap(outward(condition.getArgs())));
    else
      scf::YieldOp::create(builder, loc,
                           remap(forward(terminator->getOperands())));
  }
}

void tile::cloneSkeleton(OpBuilder &builder, GridOp grid,
                         const ScalarSlice &slice,
                         function_ref<void(Operation *, IRMapping &)> visit) {
  auto clone =
      GridOp::create(builder, grid.getLoc(), grid.getBounds(), grid.getSteps());
  SkeletonCloner cloner{builder, slice, visit, {}};
  cloner.mapping.map(grid.getBody()->getArguments(),
                     clone.getBody()->getArguments());
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(clone.getBody());
  cloner.cloneBlock(*grid.getBody());
}
