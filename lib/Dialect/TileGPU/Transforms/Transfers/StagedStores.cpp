//===- StagedStores.cpp - Which stores and atomics leave through TMA ------===//

#include "Transfers/StagedStores.h"

#include "Grid/Segments.h"
#include "PassSupport.h"
#include "Transfers/CopyFamilies.h"
#include "Transfers/TmaLegality.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Dialect/Tile/Analysis/Access.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/CheckedArithmetic.h"

#include <numeric>

using namespace mlir;
using namespace tile;

bool tile::isStaged(Operation *op) {
  return TypeSwitch<Operation *, bool>(op)
      .Case<StoreOp, AtomicOp>([](auto store) { return store.getStaged(); })
      .Default(false);
}

void tile::setStaged(Operation *op, bool staged) {
  TypeSwitch<Operation *>(op).Case<StoreOp, AtomicOp>(
      [&](auto store) { store.setStaged(staged); });
}

/// How much `value` grows from one iteration of `loop` to the next, if that is
/// a constant.
static std::optional<int64_t> getAdvance(Value value, scf::ForOp loop) {
  if (value == loop.getInductionVar())
    return getConstantIntValue(loop.getStep());
  if (loop.isDefinedOutsideOfLoop(value) || getConstantIntValue(value))
    return 0;
  Operation *op = value.getDefiningOp();
  if (!isa_and_present<arith::IndexCastOp, arith::AddIOp, arith::SubIOp,
                       arith::MulIOp, arith::DivUIOp>(op))
    return std::nullopt;
  std::optional<int64_t> left = getAdvance(op->getOperand(0), loop);
  if (!left || op->getNumOperands() == 1)
    return left;
  if (isa<arith::AddIOp, arith::SubIOp>(op)) {
    std::optional<int64_t> right = getAdvance(op->getOperand(1), loop);
    if (!right)
      return std::nullopt;
    return isa<arith::AddIOp>(op) ? llvm::checkedAdd(*left, *right)
                                  : llvm::checkedSub(*left, *right);
  }
  std::optional<int64_t> factor = getConstantIntValue(op->getOperand(1));
  if (factor && isa<arith::MulIOp>(op))
    return llvm::checkedMul(*left, *factor);
  if (factor > 0 && *left % *factor == 0)
    return *left / *factor;
  return std::nullopt;
}

/// True if each loop around a store moves it by a whole tile along some axis.
static bool writesOnce(Operation *store, const TileWindow &window) {
  for (Operation *parent = store->getParentOp(); !isa<GridOp>(parent);
       parent = parent->getParentOp()) {
    if (isa<scf::IfOp>(parent))
      continue;
    auto loop = dyn_cast<scf::ForOp>(parent);
    if (!loop || llvm::none_of(llvm::enumerate(window.indices), [&](auto axis) {
          int64_t advance = getAdvance(axis.value(), loop).value_or(0);
          int64_t extent = window.getExtent(static_cast<int64_t>(axis.index()));
          return advance >= extent || advance <= -extent;
        }))
      return false;
  }
  return true;
}

static bool isSum(Operation *op) {
  auto atomic = dyn_cast<AtomicOp>(op);
  return atomic &&
         llvm::is_contained({Combiner::Add, Combiner::AddF, Combiner::AddI},
                            atomic.getCombiner());
}

static llvm::Error checkAtomic(AtomicOp atomic) {
  Type element = atomic.getTarget().getType().getElementType();
  if (!isSum(atomic) || atomic.getRows())
    return refuse("it only adds, to consecutive rows");
  if (element != getElementTypeOrSelf(atomic.getValue()) || element.isF64() ||
      element.isInteger(16))
    return refuse("it only adds f16, bf16, f32, i32 or i64, to the same type");
  return llvm::Error::success();
}

/// Nothing waits for what goes out in the background, so nothing else may touch
/// its memory. Sums may land in any order.
static llvm::Error checkStaging(Operation *store, LaunchOp launch,
                                Facts &facts) {
  TileWindow window = cast<AccessOpInterface>(store).getWindow();
  if (storesPartialState(store))
    return refuse("whole tiles would lose shared memory to it");
  if (auto atomic = dyn_cast<AtomicOp>(store))
    if (llvm::Error error = checkAtomic(atomic))
      return error;
  if (llvm::Error error =
          checkTensorMap(window, /*isStore=*/true, launch, facts).takeError())
    return error;
  if (!isSum(store) && !writesOnce(store, window))
    return refuse("a loop may write the same elements again");
  SmallVector<MemoryUse> uses = getMemoryUses(store);
  if (llvm::any_of(collect<Operation *>(launch), [&](Operation *op) {
        return op != store && op->getNumRegions() == 0 &&
               !(isSum(op) && isSum(store)) &&
               !insideMutuallyExclusiveRegions(op, store) &&
               conflict(uses, getMemoryUses(op));
      }))
    return refuse("its memory is accessed more than once");
  return llvm::Error::success();
}

void tile::chooseStagedStores(LaunchOp launch, Facts &facts) {
  for (auto access : collect<AccessOpInterface>(launch)) {
    if (!isa<StoreOp, AtomicOp>(access) ||
        !isGlobalMemRef(access.getWindow().getType()))
      continue;
    if (llvm::Error error = checkStaging(access, launch, facts))
      explainRefusal(
          access, access->getName().stripDialect() +
                      " cannot use TMA: " + llvm::toString(std::move(error)));
    else
      setStaged(access, true);
  }
}

int64_t tile::getStagingBudget(Operation *store, int64_t slots) {
  constexpr int64_t barrierBytes = 1024;
  constexpr int64_t bytesPerWarp = 4096;
  auto launch = store->getParentOfType<LaunchOp>();
  // Stores in loops have a share of their own. Like tiles share their buffers.
  std::array<DenseSet<std::pair<Block *, Type>>, 2> kinds;
  launch.walk([&](Operation *op) {
    if (isStaged(op))
      kinds[getLoopDepth(op) > 0 ? 1 : 0].insert(
          {op->getBlock(), op->getOperandTypes()[0]});
  });
  int64_t shares = kinds[0].empty() || kinds[1].empty() ? 1 : 2;
  return std::min((countSpareBytes(launch, slots) - barrierBytes) / shares,
                  bytesPerWarp *
                      std::min<int64_t>(launch.getWarpsAttr().getInt(), 8)) /
         std::max<int64_t>(kinds[getLoopDepth(store) > 0 ? 1 : 0].size(), 1);
}

static std::optional<StoreChunks> planWithin(int64_t budget, Operation *store,
                                             Facts &facts) {
  TileWindow window = cast<AccessOpInterface>(store).getWindow();
  const Layout &registers = getLayout(store->getOperand(0));
  int inner = WindowAnalysis(window, facts).dim;
  int64_t elementBytes = getElementBytes(window.getType());
  // Along each coordinate: how far one warp's elements run on, and the least
  // part in which every thread has some.
  Coordinates owned(registers.getShape());
  Coordinates least(2, 1);
  for (const Digit &digit : registers.getDigits()) {
    if (digit.isReplicated() || registers.isPadded(digit.dim))
      return std::nullopt;
    if (digit.axis == Axis::Warp)
      owned[digit.dim] = std::min(owned[digit.dim], digit.stride);
    if (digit.axis != Axis::Register)
      least[digit.dim] = std::max(least[digit.dim], digit.stride * digit.size);
  }
  int rows = 1 - inner;
  int64_t columns = registers.getShape()[inner];
  bool warpsShareRows = owned[inner] < columns;
  StoreChunks::Chunk chunk{Coordinates(2), Coordinates(2), Coordinates(2)};
  chunk.shape[rows] =
      owned[rows] < registers.getShape()[rows] ? least[rows] : owned[rows];
  if (owned[rows] % kSwizzleRows != 0)
    return std::nullopt;
  // If warps lie side by side, only fewer rows make a chunk smaller.
  if (warpsShareRows && owned[rows] == registers.getShape()[rows])
    while (2 * chunk.shape[rows] * least[inner] * elementBytes > budget &&
           chunk.shape[rows] % (2 * std::lcm(least[rows], kSwizzleRows)) == 0)
      chunk.shape[rows] /= 2;
  chunk.box[rows] = getBoxRows(std::min(owned[rows], chunk.shape[rows]));
  // A box holds whole groups of lanes, or it would not be found by its corner.
  auto splitsLanes = [&](int dim) {
    return llvm::any_of(registers.getDigitsOfDim(dim), [&](const Digit &digit) {
      return digit.axis == Axis::Lane &&
             chunk.box[dim] % (digit.stride * digit.size) != 0;
    });
  };

  StoreChunks result{.budget = budget};
  for (int64_t column = 0; column < columns; column += chunk.shape[inner]) {
    const auto *bytes = llvm::find_if(kPanelWidths, [&](int64_t width) {
      return warpsShareRows ? owned[inner] * elementBytes % width == 0
                            : (columns - column) * elementBytes >= width;
    });
    if (bytes == kPanelWidths.end())
      return std::nullopt;
    chunk.box[inner] = *bytes / elementBytes;
    chunk.shape[inner] = warpsShareRows ? least[inner] : chunk.box[inner];
    if (result.chunks.empty() || result.chunks.back().shape != chunk.shape)
      result.leastBytes += computeProduct(chunk.shape) * elementBytes;
    if (splitsLanes(inner) || splitsLanes(rows) || result.leastBytes > budget)
      return std::nullopt;
    chunk.offsets[inner] = column;
    for (chunk.offsets[rows] = 0;
         chunk.offsets[rows] < registers.getShape()[rows];
         chunk.offsets[rows] += chunk.shape[rows])
      result.chunks.push_back(chunk);
  }
  return result;
}

std::optional<StoreChunks> tile::planChunks(Operation *store, Facts &facts) {
  // Smaller chunks cost less than a ring's third slot.
  for (int64_t slots : {3, 2})
    if (auto plan = planWithin(getStagingBudget(store, slots), store, facts))
      return plan;
  return std::nullopt;
}
