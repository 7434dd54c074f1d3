//===- Rereads.cpp - Tiles that a later loop loads again ------------------===//

#include "tile/Dialect/Tile/Analysis/Rereads.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tile;

/// How far `end` lies beyond `start`, or zero. The largest integer stands for
/// any distance.
static Fact getDistance(Value start, Value end, Facts &facts) {
  auto subtract = [](int64_t a, int64_t b) {
    int64_t difference = 0;
    return a > b && llvm::SubOverflow(a, b, difference) ? Fact().max
                                                        : difference;
  };
  Fact from = facts.get(start);
  Fact to = facts.get(end);
  // Facts follow from an assumption only once it is enforced. Its minimum is
  // left out, so that a rewrite still needs the bound, and the launch checks
  // it.
  auto cast = end.getDefiningOp<arith::IndexCastOp>();
  if (auto assume = (cast ? cast.getIn() : end).getDefiningOp<AssumeOp>();
      assume && end.getType().isIndex())
    to.max = assume.getQuotientRange().second * assume.getDivisor();
  Fact distance{subtract(to.min, from.max), subtract(to.max, from.min)};
  // Ranges alone do not show that the end moves with the start.
  if (auto least = end.getDefiningOp<arith::MinSIOp>()) {
    Fact left = getDistance(start, least.getLhs(), facts);
    Fact right = getDistance(start, least.getRhs(), facts);
    return {std::min(left.min, right.min), std::min(left.max, right.max)};
  }
  auto sum = end.getDefiningOp<arith::AddIOp>();
  if (!sum || !llvm::is_contained(sum->getOperands(), start))
    return distance;
  Fact length = facts.get(sum.getLhs() == start ? sum.getRhs() : sum.getLhs());
  if (length.min < 0)
    return distance;
  bool mayWrap = !end.getType().isIndex() || from.max > Fact().max - length.max;
  return {mayWrap ? 0 : length.min, std::min(length.max, distance.max)};
}

int64_t tile::getLeastTrips(scf::ForOp loop, Facts &facts) {
  if (loop.getUnsignedCmp())
    return 0;
  return llvm::divideCeilSigned(
      getDistance(loop.getLowerBound(), loop.getUpperBound(), facts).min,
      std::max<int64_t>(facts.get(loop.getStep()).max, 1));
}

std::optional<int64_t> tile::getMostTrips(scf::ForOp loop, Facts &facts) {
  Value lower = loop.getLowerBound();
  Value upper = loop.getUpperBound();
  int64_t length = getDistance(lower, upper, facts).max;
  if (length == Fact().max ||
      (loop.getUnsignedCmp() &&
       std::min(facts.get(lower).min, facts.get(upper).min) < 0))
    return std::nullopt;
  return llvm::divideCeilSigned(
      length, std::max<int64_t>(facts.get(loop.getStep()).min, 1));
}

namespace {

/// Compares what two loops compute in the same trip.
class TripComparison {
public:
  TripComparison(scf::ForOp first, scf::ForOp later)
      : first(first), later(later) {}

  bool haveSameRange() {
    return isSame(first.getLowerBound(), later.getLowerBound()) &&
           isSame(first.getUpperBound(), later.getUpperBound()) &&
           isSame(first.getStep(), later.getStep());
  }
  /// The same op on the same operands, whatever memory holds.
  bool isAlike(Operation *a, Operation *b);

private:
  bool isSame(Value a, Value b);
  bool isRepeatable(Operation *op);

  scf::ForOp first;
  scf::ForOp later;
  DenseMap<std::pair<Value, Value>, bool> known;
  unsigned depth = 0;
};

} // namespace

bool TripComparison::isAlike(Operation *a, Operation *b) {
  return OperationEquivalence::isEquivalentTo(
      a, b, [&](Value x, Value y) { return success(isSame(x, y)); },
      /*markEquivalent=*/nullptr,
      OperationEquivalence::IgnoreLocations |
          OperationEquivalence::IgnoreDiscardableAttrs);
}

/// True if `op` has the same result wherever it stands, and no rule to break.
bool TripComparison::isRepeatable(Operation *op) {
  if (isa<LoadOp, GatherOp>(op))
    return isGlobalMemRef(op->getOperand(0).getType()) &&
           !isWrittenIn(op->getOperand(0), op->getParentOfType<GridOp>());
  return op->getNumRegions() == 0 && isPure(op) && !isa<AssumeOp>(op) &&
         llvm::none_of(op->getResultTypes(), llvm::IsaPred<MemRefType>);
}

bool TripComparison::isSame(Value a, Value b) {
  constexpr unsigned mostDepth = 32;
  if (a == b || (a == first.getInductionVar() && b == later.getInductionVar()))
    return true;
  if (auto found = known.find({a, b}); found != known.end())
    return found->second;
  llvm::SaveAndRestore nested(depth, depth + 1);
  auto x = dyn_cast<OpResult>(a);
  auto y = dyn_cast<OpResult>(b);
  bool same = x && y && depth <= mostDepth &&
              x.getResultNumber() == y.getResultNumber() &&
              isRepeatable(x.getOwner()) && isAlike(x.getOwner(), y.getOwner());
  return known[{a, b}] = same;
}

/// True if `op` comes after `load`, and stores to the tile that only this trip
/// loads.
static bool updatesInPlace(Operation *op, LoadOp load, scf::ForOp loop) {
  auto store = dyn_cast<StoreOp>(op);
  if (!store || !load->isBeforeInBlock(store))
    return false;
  TileWindow read = load.getWindow();
  TileWindow written = store.getWindow();
  auto *moved = llvm::find(read.indices, loop.getInductionVar());
  return read.memref == written.memref && !isView(read.getType()) &&
         read.indices == written.indices && read.shape == written.shape &&
         read.dims == written.dims && moved != read.indices.end() &&
         read.getExtent(moved - read.indices.begin()) <=
             getConstantIntValue(loop.getStep());
}

static bool readsAgain(LoadOp first, LoadOp load) {
  auto from = cast<scf::ForOp>(first->getParentOp());
  auto to = cast<scf::ForOp>(load->getParentOp());
  TripComparison comparison(from, to);
  if (from == to || !comparison.haveSameRange() ||
      !comparison.isAlike(first, load))
    return false;
  auto writes = [&](Operation &op) {
    return isWrittenIn(load.getSource(), &op);
  };
  return std::none_of(from->getIterator(), to->getIterator(), writes) &&
         llvm::none_of(*to.getBody(), [&](Operation &op) {
           return writes(op) && !updatesInPlace(&op, load, to);
         });
}

SmallVector<Reread> tile::findRereads(Block &block) {
  SmallVector<Reread> rereads;
  for (scf::ForOp loop : block.getOps<scf::ForOp>()) {
    if (loop.getUnsignedCmp() || !loop.getInductionVar().getType().isIndex() ||
        getConstantIntValue(loop.getStep()).value_or(0) <= 0)
      continue;
    for (LoadOp load : loop.getOps<LoadOp>()) {
      if (!isGlobalMemRef(load.getSource().getType()))
        continue;
      auto *found = llvm::find_if(rereads, [&](const Reread &reread) {
        return readsAgain(reread.first, load);
      });
      if (found == rereads.end())
        rereads.push_back({load});
      else
        found->later.push_back(load);
    }
  }
  llvm::erase_if(rereads,
                 [](const Reread &reread) { return reread.later.empty(); });
  return rereads;
}
