//===- FactCheck.cpp - Compares facts with the values of a run ------------===//

#include "FactCheck.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Compiler/Frontend.h"
#include "tile/Dialect/Tile/Analysis/IndexExpr.h"
#include "tile/Dialect/Tile/IR/TileOps.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tile;
using namespace tile::fuzz;

FactCheck::FactCheck(func::FuncOp program) : program(program) {
  program.walk([&](Operation *op) {
    for (Value result : op->getResults())
      if (result.getType().isIndex()) {
        IndexAlgebra algebra(op, facts);
        traced[result] = algebra.getTightFact(algebra.get(result));
      }
  });
}

void FactCheck::check(Value value, const Twine &what, const Fact &fact,
                      int64_t actual) {
  if (!breach.empty() || (actual >= fact.min && actual <= fact.max &&
                          (fact.divisor ? actual % fact.divisor : actual) == 0))
    return;
  breach = llvm::formatv(
      "{0}: {1} is {2}, and not a multiple of {3} from {4} to {5}",
      formatLocation(value.getLoc()), what.str(), actual, fact.divisor,
      fact.min, fact.max);
}

void FactCheck::check(Value memref, const MemRefPlacement &actual) {
  MemRefFacts claimed = facts.getMemRef(memref);
  for (auto [axis, fact, size] : llvm::enumerate(claimed.sizes, actual.sizes))
    check(memref, "the size of axis " + Twine(axis), fact, size);
  // Where no element depends on a stride or an address, it may be anything.
  if (llvm::is_contained(actual.sizes, 0) || !isGlobalMemRef(memref.getType()))
    return;
  for (auto [axis, fact, stride] :
       llvm::enumerate(claimed.strides, actual.strides))
    if (actual.sizes[axis] > 1)
      check(memref, "the stride of axis " + Twine(axis), fact, stride);
  check(memref, "the address", {.divisor = facts.getAlignment(memref)},
        getElementTypeOrSelf(memref).isInteger(4)
            ? actual.offset / 2
            : actual.offset * getElementBytes(memref.getType()));
}

void FactCheck::listenTo(InterpreterOptions &options) {
  // The compiler sees helpers only once they are inlined.
  auto isAnalyzed = [this](Value value) {
    return program.getBody().isAncestor(value.getParentRegion());
  };
  options.onInteger = [=, this](Value value, int64_t actual) {
    if (isAnalyzed(value))
      check(value, "the value", facts.get(value), actual);
    if (auto found = traced.find(value); found != traced.end())
      check(value, "the traced value", found->second, actual);
  };
  options.onMemRef = [=, this](Value memref, const MemRefPlacement &actual) {
    if (isAnalyzed(memref))
      check(memref, actual);
  };
}
