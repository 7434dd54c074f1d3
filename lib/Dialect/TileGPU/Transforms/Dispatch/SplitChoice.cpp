//===- SplitChoice.cpp - Which loop is split, and who decides how ---------===//

#include "Dispatch/SplitReduction.h"

#include "Dispatch/Rereading.h"
#include "PassSupport.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"
#include "tile/Dialect/Tile/Analysis/IndexExpr.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/IR/SplitHints.h"
#include "tile/Dialect/TileGPU/Transforms/Splitting.h"

using namespace mlir;
using namespace tile;

/// Of a loop whose length the host cannot tell.
constexpr int64_t kAssumedTrips = 64;

static std::optional<int64_t> getRequestedParts(scf::ForOp loop) {
  auto parts = loop->getAttrOfType<IntegerAttr>(kSplitAttr);
  return parts ? std::optional<int64_t>(parts.getValue().getZExtValue())
               : std::nullopt;
}

/// The loops that say how to split them or, if none does, all at the top level.
static SmallVector<scf::ForOp> getCandidates(GridOp grid) {
  auto loops =
      llvm::filter_to_vector(collect<scf::ForOp>(grid), [](scf::ForOp loop) {
        return loop->hasAttr(kSplitAttr);
      });
  if (loops.empty())
    llvm::append_range(loops, grid.getOps<scf::ForOp>());
  return loops;
}

static StringRef findObstacleToOpenSplit(GridOp grid, scf::ForOp loop) {
  bool isRequested = loop->hasAttr(kSplitAttr);
  StringRef obstacle = findObstacleToSplit(grid, loop, isRequested);
  if (!obstacle.empty() || isRequested)
    return obstacle;
  for (Operation *op : collect<Operation *>(grid))
    if (!loop->isAncestor(op) &&
        (isa<GemmOp>(op) ||
         (isa<LoopLikeOpInterface>(op) &&
          grid.getBody()->findAncestorOpInBlock(*op)->isBeforeInBlock(loop))))
      return "a product outside it or a loop before it might cost more than "
             "that saves, which takes tile.split";
  return {};
}

/// What one multiprocessor does in a cycle.
static double getMultiplyAddRate(GemmOp gemm) {
  int64_t bytes = getElementBytes(gemm.getA().getType());
  if (bytes > 4 || (bytes == 4 && !gemm.getTf32()))
    return 512.0 / bytes;
  const Target &target = getTarget(gemm);
  double ofBytes = target.hasTensorMemory() ? 8192
                   : target.hasWgmma()      ? 4096
                                            : 1536;
  return ofBytes / bytes;
}

/// How often `op` runs in one trip of `loop`.
static double countRuns(Operation *op, scf::ForOp loop, Facts &facts) {
  double runs = 1;
  for (auto inner = op->getParentOfType<scf::ForOp>(); inner != loop;
       inner = inner->getParentOfType<scf::ForOp>())
    runs *= std::min<double>(countTrips(inner, facts), kAssumedTrips);
  return runs;
}

namespace {
struct LoopCosts {
  SharingCosts times;
  int64_t occupancy;
  /// What `times.memory` would be if no two blocks read the same at once.
  double skewedMemory;
};
} // namespace

/// Rough times from the IR, at the rates of an H100.
static LoopCosts estimateCosts(GridOp grid, scf::ForOp loop) {
  // In picoseconds.
  constexpr double cycle = 570;
  constexpr double blockByte = 11;
  constexpr double dramByte = 0.36;
  constexpr double writtenByte = 20;
  constexpr double roundTripByte = 0.55;
  constexpr int64_t fewRows = 32;

  Facts facts;
  double arithmetic = 0;
  // A tile with few rows suggests that no other reads the same columns.
  bool isThin = false;
  for (GemmOp gemm : collect<GemmOp>(loop)) {
    arithmetic += countRuns(gemm, loop, facts) * gemm.getM() * gemm.getN() *
                  gemm.getK() / getMultiplyAddRate(gemm) * cycle;
    isThin |= std::min(gemm.getM(), gemm.getN()) <= fewRows;
  }
  bool multiplies = arithmetic > 0;
  double bytes = 0;
  double ownBytes = 0;
  for (auto access : collect<AccessOpInterface>(loop)) {
    TileWindow window = access.getWindow();
    if (isSharedMemRef(window.getType()))
      continue;
    double read = countRuns(access, loop, facts) *
                  llvm::product_of(window.shape) *
                  getElementBytes(window.getType());
    bytes += read;
    if (isThin || !multiplies || countSharers(access, grid, facts) == 1)
      ownBytes += read;
  }
  double state = 0;
  for (Type type : loop.getResultTypes())
    state +=
        1.0 * getElementBytes(type) *
        (isa<TensorType>(type) ? cast<TensorType>(type).getNumElements() : 1);
  // Without a product, several blocks hide each other's waits for memory.
  double leastTrip = multiplies ? 60e3 : 400e3;
  auto round = [](double time) { return std::llround(std::min(time, 1e14)); };
  return {{.trip = round(std::max({arithmetic * (findMerge(loop) ? 1.5 : 1.1),
                                   bytes * blockByte, leastTrip})),
           .memory = round(ownBytes * dramByte),
           .tile = 1'000'000,
           .write = round(state * writtenByte),
           .read = round(state * roundTripByte),
           .join = 60'000,
           .launch = getTarget(grid).hasTma() ? 2'500'000 : 4'000'000},
          multiplies ? 1 : 4,
          bytes * dramByte};
}

static LoopCosts getCosts(GridOp grid, scf::ForOp loop) {
  LoopCosts costs = estimateCosts(grid, loop);
  if (auto given = loop->getAttrOfType<DenseI64ArrayAttr>(kSplitCostsAttr)) {
    SharingCosts::List list;
    static_assert(list.size() + 1 == kNumSplitCosts);
    llvm::copy(given.asArrayRef().drop_back(), list.begin());
    costs.times = SharingCosts::fromList(list);
    costs.occupancy = given.asArrayRef().back();
  }
  return costs;
}

static bool hasEvenLength(GridOp grid, scf::ForOp loop) {
  Facts facts;
  IndexAlgebra algebra(loop, facts);
  ScalarSlice inputs(grid);
  return (succeeded(inputs.add(loop.getLowerBound())) &&
          succeeded(inputs.add(loop.getUpperBound())) &&
          llvm::none_of(grid.getBody()->getArguments(),
                        [&](Value index) { return inputs.contains(index); })) ||
         (algebra.get(loop.getUpperBound()) - algebra.get(loop.getLowerBound()))
             .getConstant();
}

static SharingScope getScope(GridOp grid, scf::ForOp loop) {
  if (!hasEvenLength(grid, loop))
    return SharingScope::FewTiles;
  // Ranges that start anywhere in their tiles never read an operand at the same
  // time, so it all comes from DRAM. That makes a large tile of f16 three times
  // slower.
  auto [times, occupancy, skewedMemory] = getCosts(grid, loop);
  double blocks = 1.0 * getTarget(grid).multiprocessors * occupancy;
  bool bearsSkew = blocks * skewedMemory <=
                   1.1 * std::max<double>(times.trip, blocks * times.memory);
  return bearsSkew && getTarget(grid).hasTma() && !collect<GemmOp>(loop).empty()
             ? SharingScope::Stream
             : SharingScope::LastWave;
}

std::optional<std::pair<scf::ForOp, SharingScope>>
tile::findOpenSplit(GridOp grid) {
  for (scf::ForOp loop : getCandidates(grid))
    if (getRequestedParts(loop).value_or(kOpenSplit) == kOpenSplit &&
        findObstacleToOpenSplit(grid, loop).empty())
      return std::pair(loop, getScope(grid, loop));
  return std::nullopt;
}

/// True if the host can run `op`, and never fails on it.
static bool suitsHost(Operation *op) {
  using namespace arith;
  if (auto dim = dyn_cast<memref::DimOp>(op))
    return isa<BlockArgument>(dim.getSource()) && dim.getConstantIndex();
  if (!op->getResultTypes().front().isIntOrIndex())
    return false;
  if (isa<DivSIOp, DivUIOp, CeilDivSIOp, CeilDivUIOp, FloorDivSIOp, RemSIOp,
          RemUIOp>(op))
    return Facts().get(op->getOperand(1)).min > 0;
  return isa<ConstantOp, AddIOp, SubIOp, MulIOp, MinSIOp, MaxSIOp, MinUIOp,
             MaxUIOp, CmpIOp, SelectOp, IndexCastOp>(op);
}

/// Computes on the host what a scalar of the grid is in the tile that `known`
/// names. A minimum stands for its known term. Returns null if nothing is.
static Value estimateOnHost(ImplicitLocOpBuilder &b, GridOp grid, Value value,
                            DenseMap<Value, Value> &known) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  if (std::optional<int64_t> constant = Facts().get(value).getValue())
    return createInteger(b, b.getLoc(), value.getType(), *constant);
  if (!grid.getRegion().isAncestor(value.getParentRegion()))
    return value;
  Operation *op = value.getDefiningOp();
  if (!op || !suitsHost(op))
    return {};
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return estimateOnHost(b, grid, operand, known);
  });
  Value result;
  if (!llvm::is_contained(operands, Value())) {
    Operation *copy = b.clone(*op);
    copy->setOperands(operands);
    result = copy->getResult(0);
  } else if (isa<arith::MinSIOp, arith::MinUIOp>(op)) {
    result = operands[0] ? operands[0] : operands[1];
  }
  return known[value] = result;
}

/// The trips of the first tile or of the last, whichever has more.
static Value estimateTrips(ImplicitLocOpBuilder &b, GridOp grid,
                           scf::ForOp loop) {
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(b, value);
  };
  Value most;
  for (bool isLast : {false, true}) {
    DenseMap<Value, Value> known;
    for (auto [index, bound, step] : llvm::zip_equal(
             grid.getBody()->getArguments(), grid.getBounds(), grid.getSteps()))
      known[index] =
          isLast
              ? b.createOrFold<arith::SubIOp>(
                    b.createOrFold<arith::MaxSIOp>(
                        getValueOrCreateConstantIndexOp(b, b.getLoc(), bound),
                        constant(step)),
                    constant(step))
              : constant(0);
    Value lower = estimateOnHost(b, grid, loop.getLowerBound(), known);
    Value upper = estimateOnHost(b, grid, loop.getUpperBound(), known);
    Value step = estimateOnHost(b, grid, loop.getStep(), known);
    Facts facts;
    if (!lower || !upper || !step)
      return constant(std::llround(
          std::min<double>(countTrips(loop, facts), kAssumedTrips)));
    Value trips = countSteps(b, b.createOrFold<arith::SubIOp>(upper, lower),
                             b.createOrFold<arith::MaxSIOp>(step, constant(1)));
    most = most ? b.createOrFold<arith::MaxSIOp>(most, trips) : trips;
    if (hasEvenLength(grid, loop))
      break;
  }
  return most;
}

/// Sums leave tensor memory through registers. If they are many, code for both
/// whole tiles and parts spills, which a last wave is not worth.
static bool spillsParts(scf::ForOp loop) {
  return getTarget(loop).hasTensorMemory() &&
         llvm::any_of(loop.getResultTypes(), [](Type type) {
           auto tile = dyn_cast<RankedTensorType>(type);
           return tile &&
                  tile.getNumElements() > Target::kRegistersPerBlock / 4;
         });
}

/// Nothing, if no launch on the target's usual chip would gain.
static Split chooseOpenSplit(GridOp grid, scf::ForOp loop, bool isLegal) {
  constexpr int64_t longest = 1 << 24;
  ImplicitLocOpBuilder b(loop.getLoc(), grid);
  Operation *previous = grid->getPrevNode();
  Value tiles = arith::ConstantIndexOp::create(b, 1);
  for (Value count : countGridTiles(b, grid))
    tiles = b.createOrFold<arith::MulIOp>(tiles, count);
  Value trips = estimateTrips(b, grid, loop);

  auto [costs, occupancy, skewedMemory] = getCosts(grid, loop);
  SharingScope scope = getScope(grid, loop);
  Facts facts;
  std::optional<int64_t> knownTiles = facts.get(tiles).getValue();
  Sharing sharing = chooseSharing(
      knownTiles.value_or(1), std::min(facts.get(trips).max, longest),
      getTarget(grid).multiprocessors * occupancy, costs, scope);
  Split split;
  if (sharing.tiles > 0 &&
      (sharing.tiles == knownTiles.value_or(1) || !spillsParts(loop))) {
    split = {loop, sharing.ranges / sharing.tiles};
    // Constant parts make a simpler first launch, and a faster second one.
    if (isLegal &&
        (sharing.tiles != knownTiles || sharing.ranges % sharing.tiles != 0 ||
         !facts.get(trips).getValue())) {
      Value resident = b.createOrFold<arith::MulIOp>(
          MultiprocessorsOp::create(b, b.getIndexType()),
          arith::ConstantIndexOp::create(b, occupancy));
      split.sharing = ShareLoopOp::create(
          b, SmallVector<Type>(4, b.getIndexType()), tiles, trips, resident,
          ArrayRef<int64_t>(costs.toList()), static_cast<uint64_t>(scope));
    }
  }
  for (Operation *op = grid->getPrevNode(); op != previous;)
    if (Operation *made = std::exchange(op, op->getPrevNode());
        isOpTriviallyDead(made))
      made->erase();
  return split;
}

static std::string describe(const Split &split) {
  if (split.sharing)
    return "each launch chooses how blocks share the loops of its last tiles";
  return llvm::formatv(
      findMerge(split.loop)
          ? "the loop is split into {0} parts, which are merged"
          : "the sum is split into {0} parts",
      split.parts);
}

Split tile::chooseSplit(GridOp grid) {
  Split chosen;
  for (scf::ForOp loop : getCandidates(grid)) {
    std::optional<int64_t> wanted = getRequestedParts(loop);
    bool isOpen = wanted.value_or(kOpenSplit) == kOpenSplit;
    StringRef obstacle = chosen.loop ? "another loop of the grid is"
                         : isOpen    ? findObstacleToOpenSplit(grid, loop)
                                     : findObstacleToSplit(grid, loop, true);
    // Most loops are not meant to be split, and deserve no remark.
    if (!wanted && !obstacle.empty() && !findMerge(loop) &&
        collect<GemmOp>(loop).empty())
      continue;
    Split split;
    if (!isOpen) {
      int64_t parts = std::min(*wanted, getKnownTrips(loop).value_or(*wanted));
      split = {parts > 1 ? loop : nullptr, parts};
    } else if (loop->getParentOp() == grid &&
               loop.getInductionVar().getType().isIndex()) {
      split = chooseOpenSplit(grid, loop, obstacle.empty());
    } else {
      split.loop = loop;
    }
    if (split.loop && !obstacle.empty()) {
      explainRefusal(loop, "the sum is not split: " + obstacle);
    } else if (split.loop) {
      explainChoice(loop, describe(split));
      chosen = split;
    }
  }
  return chosen;
}
