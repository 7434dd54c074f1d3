//===- Rereading.cpp - How often a grid reads the same memory -------------===//

#include "Dispatch/Rereading.h"

#include "Grid/Clusters.h"
#include "Transfers/HostWindow.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Rereads.h"
#include "tile/Dialect/Tile/Transforms/ViewSupport.h"
#include "tile/Layout/Shared.h"

using namespace mlir;
using namespace tile;

/// The loop that counts or carries `value`, or null.
static scf::ForOp getLoopThatChanges(Value value) {
  return isa<BlockArgument>(value)
             ? dyn_cast<scf::ForOp>(value.getParentBlock()->getParentOp())
             : nullptr;
}

llvm::SetVector<Value> tile::getAddressInputs(ValueRange places) {
  llvm::SetVector<Value> inputs;
  inputs.insert_range(places);
  for (size_t next = 0; next < inputs.size(); ++next) {
    Value value = inputs[next];
    if (Operation *op = value.getDefiningOp())
      inputs.insert_range(op->getOperands());
    inputs.insert_range(getOrigins(value));
  }
  return inputs;
}

bool tile::slides(CopyOp copy, GridOp grid) {
  return llvm::any_of(copy.getSourceWindow().indices, [&](Value index) {
    llvm::SetVector<Value> inputs = getAddressInputs(index);
    return llvm::any_of(inputs, getLoopThatChanges) &&
           llvm::any_of(grid.getBody()->getArguments(),
                        [&](Value tile) { return inputs.contains(tile); });
  });
}

bool tile::straddlesLines(CopyOp copy) {
  int64_t elementBytes = getElementBytes(copy.getSource().getType());
  return llvm::any_of(
      Facts().getMemRef(getViewedMemRef(copy.getSource())).strides,
      [&](const Fact &stride) {
        return stride.getValue() != 1 &&
               !stride.isMultipleOf(kCacheLineBytes / elementBytes);
      });
}

namespace {

/// How expressions change when one counter takes a step.
class Stepping {
public:
  Stepping(Operation *user, Value counter, Facts &facts);

  /// True if a tile of `extent` at `index` moves clear of where it was.
  bool movesClear(const IndexExpr &index, int64_t extent);
  /// True if the digits among these leaves spell all of a number that moves.
  bool hasAllDigits(ArrayRef<unsigned> leaves);

  IndexAlgebra algebra;

private:
  IndexExpr getNext(const IndexExpr &expr);
  bool dealsOutRanges(scf::ForOp loop);

  Value counter;
  IndexExpr step;
};

} // namespace

Stepping::Stepping(Operation *user, Value counter, Facts &facts)
    : algebra(user, facts), counter(counter) {
  if (scf::ForOp loop = getLoopThatChanges(counter))
    step = algebra.get(loop.getStep());
  else
    step = cast<GridOp>(counter.getParentBlock()->getParentOp())
               .getSteps()[cast<BlockArgument>(counter).getArgNumber()];
}

IndexExpr Stepping::getNext(const IndexExpr &expr) {
  IndexExpr next;
  for (const auto &[monomial, coefficient] : expr.getTerms()) {
    IndexExpr product = coefficient;
    for (unsigned number : monomial) {
      const IndexLeaf &leaf = algebra[number];
      IndexExpr factor({number}, 1);
      if (leaf.kind == IndexLeaf::Kind::Digit) {
        if (IndexExpr operand = getNext(leaf.operand); operand != leaf.operand)
          factor = algebra.getDigit(operand, leaf.divisor, leaf.radix);
      } else if (leaf.value == counter) {
        factor = factor + step;
      }
      product = product * factor;
    }
    next = next + product;
  }
  return next;
}

/// The terms of a maximum or a minimum of those kinds, or else the value.
template <typename... Ops>
static SmallVector<Value> getTerms(Value value) {
  Operation *op = value.getDefiningOp();
  return isa_and_present<Ops...>(op) ? SmallVector<Value>(op->getOperands())
                                     : SmallVector<Value>{value};
}

/// True if the loop ends where it starts after the step, or before that.
bool Stepping::dealsOutRanges(scf::ForOp loop) {
  for (Value lower : getTerms<arith::MaxSIOp>(loop.getLowerBound())) {
    IndexExpr start = algebra.get(lower);
    IndexExpr next = getNext(start);
    for (Value upper :
         getTerms<arith::MinSIOp, arith::MinUIOp>(loop.getUpperBound()))
      if (next != start && algebra.getFact(next - algebra.get(upper)).min >= 0)
        return true;
  }
  return false;
}

bool Stepping::movesClear(const IndexExpr &index, int64_t extent) {
  IndexExpr advance = getNext(index) - index;
  if (std::optional<int64_t> distance = advance.getConstant()) {
    if (*distance != 0)
      return std::abs(*distance) >= extent;
    return llvm::any_of(index.getTerms(), [&](const auto &term) {
      return llvm::any_of(term.first, [&](unsigned number) {
        Value value = algebra[number].value;
        scf::ForOp loop = value ? getLoopThatChanges(value) : nullptr;
        return loop && value == loop.getInductionVar() && dealsOutRanges(loop);
      });
    });
  }
  // A size that is not known is taken to be a whole tile, but a quotient may
  // well stay the same.
  return getNext(advance) == advance;
}

bool Stepping::hasAllDigits(ArrayRef<unsigned> leaves) {
  for (unsigned first : leaves) {
    const IndexLeaf *digit = &algebra[first];
    if (digit->kind != IndexLeaf::Kind::Digit || digit->divisor != 1 ||
        !movesClear(digit->operand, 1))
      continue;
    for (size_t left = leaves.size(); digit && digit->radix != 0 && left > 0;
         --left) {
      const auto *higher = llvm::find_if(leaves, [&](unsigned leaf) {
        return algebra[leaf].operand == digit->operand &&
               algebra[leaf].divisor == digit->divisor * digit->radix;
      });
      digit = higher == leaves.end() ? nullptr : &algebra[*higher];
    }
    if (digit && digit->radix == 0)
      return true;
  }
  return false;
}

bool tile::movesWith(AccessOpInterface access, Value counter, Facts &facts) {
  TileWindow window = access.getWindow();
  std::optional<SubviewChain> chain = llvm::expectedToOptional(
      SubviewChain::trace(window.memref, getLaunchOrGrid(access)));
  if (!chain || isView(window.getType()))
    return false;
  Stepping stepping(access, counter, facts);
  SmallVector<unsigned> leaves;
  for (auto [axis, offsets] : llvm::enumerate(chain->offsets)) {
    IndexExpr index;
    int64_t extent = 1;
    if (const auto *kept = llvm::find(chain->axes, axis);
        kept != chain->axes.end()) {
      index = stepping.algebra.get(window.getIndex(kept - chain->axes.begin()));
      extent = window.getExtent(kept - chain->axes.begin());
    }
    for (OpFoldResult offset : offsets)
      index = index + stepping.algebra.get(offset);
    if (stepping.movesClear(index, extent))
      return true;
    for (const auto &term : index.getTerms())
      llvm::append_range(leaves, term.first);
  }
  return stepping.hasAllDigits(leaves);
}

int64_t tile::countSharers(AccessOpInterface access, GridOp grid,
                           Facts &facts) {
  int64_t sharers = 1;
  for (auto [dim, index] : llvm::enumerate(grid.getBody()->getArguments()))
    if (int64_t tiles = countTiles(grid, dim);
        tiles > 1 && !movesWith(access, index, facts) &&
        llvm::MulOverflow(sharers, tiles, sharers))
      return Fact().max;
  return sharers;
}

double tile::countTrips(scf::ForOp loop, Facts &facts) {
  return static_cast<double>(getMostTrips(loop, facts).value_or(Fact().max));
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
       loop = loop->getParentOfType<scf::ForOp>())
    count *= countTrips(loop, facts);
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
