//===- Rereading.cpp - How often a grid reads the same memory -------------===//

#include "Dispatch/Rereading.h"

#include "Grid/Clusters.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"

#include <cmath>

using namespace mlir;
using namespace tile;

/// The loop that counts or carries `value`, or null.
static scf::ForOp getLoopThatChanges(Value value) {
  return isa<BlockArgument>(value)
             ? dyn_cast<scf::ForOp>(value.getParentBlock()->getParentOp())
             : nullptr;
}

llvm::SetVector<Value> tile::getAddressInputs(ValueRange places,
                                              bool withBounds) {
  llvm::SetVector<Value> inputs;
  inputs.insert_range(places);
  for (size_t next = 0; next < inputs.size(); ++next) {
    Value value = inputs[next];
    if (scf::ForOp loop = getLoopThatChanges(value);
        loop && withBounds && value == loop.getInductionVar())
      inputs.insert_range(
          std::array<Value, 2>{loop.getLowerBound(), loop.getStep()});
    else if (Operation *op = value.getDefiningOp())
      inputs.insert_range(op->getOperands());
    inputs.insert_range(getOrigins(value));
  }
  return inputs;
}

bool tile::slides(CopyOp copy, GridOp grid) {
  return llvm::any_of(copy.getSourceWindow().indices, [&](Value index) {
    llvm::SetVector<Value> inputs =
        getAddressInputs(index, /*withBounds=*/false);
    return llvm::any_of(inputs, getLoopThatChanges) &&
           llvm::any_of(grid.getBody()->getArguments(),
                        [&](Value tile) { return inputs.contains(tile); });
  });
}

double tile::countElements(Value memref, Facts &facts) {
  double count = 1;
  for (const Fact &size : facts.getMemRef(memref).sizes)
    count *= static_cast<double>(size.max);
  return count;
}

/// What one iteration of the grid reads through a copy, at most.
static double countReadsOfTile(CopyOp copy, GridOp grid, Facts &facts) {
  TileWindow window = copy.getSourceWindow();
  MemRefFacts known = facts.getMemRef(window.memref);
  double count = 1;
  for (auto [axis, side] : llvm::zip_equal(window.dims, window.shape))
    count *= static_cast<double>(std::min(side, known.sizes[axis].max));
  for (auto loop = copy->getParentOfType<scf::ForOp>();
       loop && grid->isAncestor(loop);
       loop = loop->getParentOfType<scf::ForOp>()) {
    double length = static_cast<double>(facts.get(loop.getUpperBound()).max) -
                    static_cast<double>(facts.get(loop.getLowerBound()).min);
    count *= std::ceil(std::max(length, 0.0) /
                       std::max<int64_t>(facts.get(loop.getStep()).min, 1));
  }
  return count;
}

std::optional<double> tile::estimateReads(CopyOp copy, GridOp grid,
                                          Facts &facts) {
  ScalarSlice inputs(grid);
  for (Value index : copy.getSourceIndices())
    if (failed(inputs.add(index)))
      return std::nullopt;
  if (failed(inputs.add(copy.getSource())))
    return std::nullopt;
  // Unless they slide, the tiles that differ cover the source once. A view may
  // show each element many times.
  bool overlap = slides(copy, grid);
  double reads = overlap ? countReadsOfTile(copy, grid, facts)
                         : countElements(copy.getSource(), facts);
  for (auto [dim, index] : llvm::enumerate(grid.getBody()->getArguments()))
    if (overlap || !inputs.contains(index))
      reads *= static_cast<double>(countTiles(grid, dim));
  return reads;
}
