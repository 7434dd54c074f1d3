//===- Variation.cpp - How neighbouring tiles differ ----------------------===//

#include "Grid/Variation.h"

#include "Grid/Segments.h"
#include "PassSupport.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/IndexExpr.h"
#include "tile/Dialect/Tile/IR/SplitHints.h"

using namespace mlir;
using namespace tile;

namespace {

/// The ways in which an integer may move as an index rises. Wrapping is left
/// out, since only the order of tiles depends on this.
enum Trend : uint8_t { Stays = 0, Rises = 1, Falls = 2, Either = 3 };

class Trends {
public:
  explicit Trends(Value index) { known[index] = Rises; }
  unsigned get(Value value);

private:
  DenseMap<Value, unsigned> known;
};

} // namespace

static unsigned reverse(unsigned trend) {
  return (trend & Rises ? Falls : Stays) | (trend & Falls ? Rises : Stays);
}

unsigned Trends::get(Value value) {
  using namespace arith;
  if (auto found = known.find(value); found != known.end())
    return found->second;
  Operation *op = value.getDefiningOp();
  if (!op)
    return Stays;
  if (Value whole = getWholeBound(value); whole != value)
    return get(whole);
  auto operands = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return get(operand); });
  unsigned trend = Stays;
  for (unsigned operand : operands)
    trend |= operand;
  if (isa<SubIOp>(op))
    trend = operands[0] | reverse(operands[1]);
  else if (isa<MulIOp, DivUIOp, DivSIOp, CeilDivUIOp, CeilDivSIOp,
               FloorDivSIOp>(op)
               ? getConstantIntValue(op->getOperand(1)).value_or(-1) < 0
               : !isa<AddIOp, MinSIOp, MaxSIOp, MinUIOp, MaxUIOp,
                      CastOpInterface, AssumeOp>(op))
    trend = trend == Stays ? Stays : Either;
  return known[value] = trend;
}

Variation::Variation(ArrayRef<GridOp> grids) {
  for (GridOp grid : grids) {
    if (grid.getSteps().size() <= (getSharing(grid) ? 1 : 0))
      continue;
    Value index = grid.getBody()->getArguments().back();
    Trends trends(index);
    auto varies = [&](ValueRange values) {
      ScalarSlice slice(grid);
      for (Value value : values)
        (void)slice.add(value);
      return slice.contains(index);
    };
    // A loop from the index to a fixed distance beyond it is always as long.
    auto variesInLength = [&](scf::ForOp loop) {
      Facts facts;
      IndexAlgebra algebra(loop, facts);
      Value lower = getWholeBound(loop.getLowerBound());
      Value upper = getWholeBound(loop.getUpperBound());
      return varies({lower, upper}) &&
             !(algebra.get(upper) - algebra.get(lower)).getConstant();
    };
    grid.walk([&](Operation *op) {
      if (getLoopDepth(op) == 0)
        return;
      if (auto loop = op->getParentOfType<scf::ForOp>();
          loop && isa<ProductOpInterface>(op) && variesInLength(loop)) {
        tripCounts = true;
        grows |= (trends.get(loop.getUpperBound()) |
                  reverse(trends.get(loop.getLowerBound()))) == Rises;
      }
      if (isa<CopyOp, LoadOp, TmaLoadOp>(op))
        operands |= varies(op->getOperands());
    });
  }
}
