//===- Lowering.cpp - How ops are lowered, family by family ---------------===//

#include "Lowering.h"

using namespace mlir;
using namespace tile;

static bool isBundle(Operation *op) {
  return isa_and_present<UnrealizedConversionCastOp>(op) &&
         op->getNumResults() > 1 &&
         op->getOperandTypes() == op->getResultTypes();
}

void tile::replaceByBundles(Operation *op, ArrayRef<Values> results,
                            ConversionPatternRewriter &rewriter) {
  OpBuilder builder(op);
  SmallVector<ValueRange> bundles(results.begin(), results.end());
  for (ValueRange &values : bundles)
    if (values.size() > 1)
      values = UnrealizedConversionCastOp::create(builder, op->getLoc(),
                                                  values.getTypes(), values)
                   .getResults();
  rewriter.replaceOpWithMultiple(op, bundles);
}

ValueRange tile::unbundle(ValueRange values) {
  Operation *source = values.empty() ? nullptr : values.front().getDefiningOp();
  if (isBundle(source) && llvm::equal(source->getResults(), values))
    return source->getOperands();
  return values;
}

void tile::removeBundles(Operation *root) {
  root->walk([](Operation *op) {
    if (!isBundle(op))
      return;
    op->replaceAllUsesWith(op->getOperands());
    op->erase();
  });
}
