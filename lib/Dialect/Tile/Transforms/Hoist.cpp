//===- Hoist.cpp - Moves a value's computation out of an op ---------------===//

#include "tile/Dialect/Tile/Transforms/Hoist.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

static constexpr size_t kMaxHoistedOps = 256;

/// Adds the ops that compute `value`, each after those of its inputs.
static bool collectInputs(Value value, Operation *scope,
                          function_ref<bool(Operation *)> isMovable,
                          SetVector<Operation *> &ops, size_t depth = 0) {
  Operation *op = value.getDefiningOp();
  if (!scope->isAncestor(value.getParentRegion()->getParentOp()) ||
      ops.contains(op))
    return true;
  if (!op || op->getNumRegions() > 0 || !isMovable(op) ||
      ops.size() + depth > kMaxHoistedOps)
    return false;
  return llvm::all_of(op->getOperands(),
                      [&](Value operand) {
                        return collectInputs(operand, scope, isMovable, ops,
                                             depth + 1);
                      }) &&
         ops.insert(op);
}

bool tile::hoist(Value value, Operation *scope,
                 function_ref<bool(Operation *)> isMovable) {
  SetVector<Operation *> ops;
  if (!collectInputs(value, scope, isMovable, ops))
    return false;
  for (Operation *op : ops)
    op->moveBefore(scope);
  return true;
}
