//===- MaterializeScratch.cpp - Crosses warps through shared memory -------===//

#include "Layouts/CrossWarps.h"
#include "Memory/SeparateScratch.h"
#include "PassSupport.h"
#include "Transfers/CopyFamilies.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Analysis/SharedMemory.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"
#include "tile/Layout/Reshape.h"
#include "tile/Layout/Transfer.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_MATERIALIZESCRATCHPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// How much scratch `op` may take. Memory that the program's buffers have left
/// is free; more than that would cost resident blocks, or not be there.
static int64_t getScratchBudget(Operation *op, ArrayRef<AllocOp> buffers) {
  constexpr int64_t least = 2048;
  constexpr int64_t cheap = 32768;
  auto grid = op->getParentOfType<GridOp>();
  Operation *place = grid.getBody()->findAncestorOpInBlock(*op);
  bool isPersistent = op->getParentOfType<LaunchOp>().getPersistent();
  int64_t live = least;
  int64_t dead = 0;
  for (AllocOp buffer : buffers) {

    Operation *last = getLastUse(buffer, grid.getBody());
    bool isDead = !isPersistent && (!last || last->isBeforeInBlock(place));
    (isDead ? dead : live) +=
        countSlots(buffer) * getBufferBytes(buffer.getType());
  }
  return std::max(
      least, std::min(getSharedLimit(op->getParentOfType<LaunchOp>()) - live,
                      std::max(cheap, dead)));
}

/// `offsets` as the indices at which a buffer sees a tile that starts earlier.
static TileWindow getShiftedWindow(OpBuilder &builder, Location loc,
                                   Value buffer, ArrayRef<int64_t> shape,
                                   ArrayRef<int64_t> offsets) {
  auto indices = llvm::map_to_vector(offsets, [&](int64_t offset) -> Value {
    return arith::ConstantIndexOp::create(builder, loc, -offset);
  });
  return {buffer, indices, shape};
}

/// The coordinate along which to cut a tile into about `parts` rounds. If both
/// layouts count those parts in registers, every thread works in each round,
/// and frees as many registers as it fills. Otherwise the rows stay whole.
static int chooseCut(const Layout &source, const Layout &target,
                     int64_t parts) {
  auto countsInRegisters = [&](const Layout &layout, int dim) {
    SmallVector<Digit> digits = layout.getDigitsOfDim(dim);
    return !digits.empty() && digits.back().axis == Axis::Register &&
           digits.back().size >= parts;
  };
  auto dims = llvm::to_vector(llvm::seq(target.getRank()));
  for (int dim : dims)
    if (countsInRegisters(source, dim) && countsInRegisters(target, dim))
      return dim;
  return dims.empty() ? 0 : *llvm::max_element(dims, [&](int a, int b) {
    return target.getShape()[a] < std::min(target.getShape()[b], 2 * parts);
  });
}

/// Memory holds no `index`.
static Value castIndices(OpBuilder &builder, Value tile, Type element) {
  auto type = cast<RankedTensorType>(tile.getType());
  if (type.getElementType() == element)
    return tile;
  return arith::IndexCastOp::create(builder, tile.getLoc(), type.clone(element),
                                    tile);
}

static Type getStoredElement(Value tile) {
  Type element = getElementTypeOrSelf(tile);
  return element.isIndex() ? IntegerType::get(tile.getContext(), 64) : element;
}

/// `round` where `places` is at least `start`, and `earlier` elsewhere.
static Value mergeRound(OpBuilder &builder, Value places, int64_t start,
                        Value round, Value earlier) {
  Location loc = round.getLoc();
  Value isNew = arith::CmpIOp::create(
      builder, loc, arith::CmpIPredicate::uge, places,
      createScalarOrSplatConstant(builder, loc, places.getType(), start));
  return arith::SelectOp::create(builder, loc, isNew, round, earlier);
}

static void replaceByStored(OpBuilder &builder, Operation *op, Value stored) {
  explainChoice(op, "layout conversion goes through shared memory");
  op->getResult(0).replaceAllUsesWith(
      castIndices(builder, stored, getElementTypeOrSelf(op->getResult(0))));
  op->erase();
}

/// Replaces a conversion, a slice or a join by rounds through a buffer, each of
/// which moves the part of the result that the buffer holds. The result starts
/// at `offsets` in each operand.
static void routeThroughShared(Operation *op, ArrayRef<Coordinates> offsets,
                               int64_t budget) {
  OpBuilder builder(op);
  Location loc = op->getLoc();
  auto type = cast<RankedTensorType>(op->getResultTypes()[0]);
  Type element = getStoredElement(op->getResult(0));
  auto sources = llvm::map_to_vector(op->getOperands(), [&](Value source) {
    return castIndices(builder, source, element);
  });

  Coordinates part(type.getShape());
  int dim = chooseCut(getLayout(sources.front()), getLayout(op->getResult(0)),
                      type.getNumElements() * getElementBytes(type) / budget);
  int64_t size = part.empty() ? 1 : part[dim];
  int64_t length = size;
  while (length > 1 &&
         type.getNumElements() / size * length * getElementBytes(type) > budget)
    length = static_cast<int64_t>(llvm::PowerOf2Ceil(length)) / 2;
  if (length < size)
    part[dim] = length;

  Value buffer = createBuffer(builder, loc, part, element);
  Value result;
  for (int64_t start = 0; start < size; start += length) {
    auto getWindow = [&](Value tile, Coordinates shift) {
      if (start > 0)
        shift[dim] += start;
      return getShiftedWindow(builder, loc, buffer, getLayout(tile).getShape(),
                              shift);
    };
    for (auto [source, shift] : llvm::zip_equal(sources, offsets))
      StoreOp::create(builder, loc, source, getWindow(source, shift));
    Value round = LoadOp::create(
        builder, loc, getWindow(op->getResult(0), Coordinates(part.size(), 0)),
        type.getEncoding());
    result =
        result
            ? mergeRound(builder,
                         IotaOp::create(builder, loc,
                                        type.clone(builder.getI32Type()), dim),
                         start, round, result)
            : round;
  }
  replaceByStored(builder, op, result);
}

/// The row-major number of each element of a tile like this one.
static Value numberElements(OpBuilder &builder, Value tile) {
  Location loc = tile.getLoc();
  RankedTensorType type =
      cast<RankedTensorType>(tile.getType()).clone(builder.getI32Type());
  Value number = createScalarOrSplatConstant(builder, loc, type, 0);
  for (auto [dim, size] : llvm::enumerate(type.getShape())) {
    number = arith::MulIOp::create(
        builder, loc, number,
        createScalarOrSplatConstant(builder, loc, type, size));
    number = arith::AddIOp::create(builder, loc, number,
                                   IotaOp::create(builder, loc, type, dim));
  }
  return number;
}

/// Replaces a reshape between unrelated layouts by rounds through a flat
/// buffer.
static void reshapeThroughShared(ReshapeOp op, int64_t budget) {
  OpBuilder builder(op);
  Location loc = op.getLoc();
  Type element = getStoredElement(op);
  Value source = castIndices(builder, op.getSource(), element);
  Value from = numberElements(builder, source);
  Value to = numberElements(builder, op);
  int64_t size = op.getType().getNumElements();
  int64_t length = std::min(size, budget / getElementBytes(element));
  Value buffer = createBuffer(builder, loc, {length}, element);
  Value result;
  for (int64_t start = 0; start < size; start += length) {
    Value shift = arith::ConstantIndexOp::create(builder, loc, -start);
    ScatterOp::create(builder, loc, source, buffer, shift, from,
                      /*dims=*/nullptr, /*access=*/nullptr);
    Value round = GatherOp::create(
        builder, loc, op.getType().clone(element), buffer, shift, to,
        /*fill=*/nullptr, /*dims=*/nullptr, /*access=*/nullptr);
    result = result ? mergeRound(builder, to, start, round, result) : round;
  }
  replaceByStored(builder, op, result);
}

/// Where the result of a conversion, a slice or a join starts in each operand.
static SmallVector<Coordinates> getResultOffsets(Operation *op) {
  if (auto slice = dyn_cast<SliceOp>(op))
    return {Coordinates(slice.getOffsets())};
  auto join = dyn_cast<JoinOp>(op);
  if (!join)
    return {Coordinates(getLayout(op->getResult(0)).getRank(), 0)};
  SmallVector<Coordinates> offsets = join.getOffsets();
  for (Coordinates &part : offsets)
    part[join.getDim()] *= -1;
  return offsets;
}

/// Of the threads that hold an element, only the first updates memory, and
/// stores what it has found for the others.
static void shareOldValues(AtomicRMWOp atomic) {
  if (llvm::none_of(getLayout(atomic).getDigits(),
                    [](const Digit &digit) { return digit.isReplicated(); }))
    return;
  OpBuilder builder(atomic->getBlock(), std::next(atomic->getIterator()));
  Value buffer = stageInShared(builder, atomic.getLoc(), atomic);
  Operation *store = *buffer.user_begin();
  atomic.getResult().replaceAllUsesExcept(
      LoadOp::create(builder, atomic.getLoc(), TileWindow::getWhole(buffer),
                     atomic.getType().getEncoding()),
      store);
}

/// Moves a load from scratch, and what needs it, past a later store to other
/// scratch, so that one barrier serves both. It does not if that would pass any
/// real work, or if the store needs the load.
static void delayPast(LoadOp load, Operation *store) {
  llvm::SetVector<Operation *> delayed;
  delayed.insert(load);
  for (Operation &op : llvm::make_range(std::next(load->getIterator()),
                                        std::next(store->getIterator()))) {
    if (isa<RegionBranchOpInterface, GemmOp>(op))
      return;
    auto needsDelayed = [&](Operation *nested) {
      return WalkResult(
          success(llvm::none_of(nested->getOperands(), [&](Value operand) {
            return delayed.contains(operand.getDefiningOp());
          })));
    };
    if (!op.walk(needsDelayed).wasInterrupted())
      continue;
    if (!isMemoryEffectFree(&op))
      return;
    delayed.insert(&op);
  }
  for (Operation *op : llvm::reverse(delayed))
    op->moveAfter(store);
}

/// Lets the small exchanges of a block that are independent share a barrier.
static void batchExchanges(LaunchOp launch, ArrayRef<AllocOp> others) {
  llvm::SmallPtrSet<Operation *, 8> isOther(others.begin(), others.end());
  SmallVector<std::pair<Operation *, LoadOp>> exchanges;
  for (AllocOp buffer : collect<AllocOp>(launch)) {
    if (isOther.contains(buffer) || !buffer.getResult().hasNUses(2) ||
        getBufferBytes(buffer.getType()) > kSmallScratchBytes)
      continue;
    auto users = llvm::to_vector(buffer->getUsers());
    if (users[1]->isBeforeInBlock(users[0]))
      std::swap(users[0], users[1]);
    if (auto load = dyn_cast<LoadOp>(users[1]))
      exchanges.emplace_back(users[0], load);
  }
  // From the back, each load joins those that have been delayed before.
  Operation *lastStore = nullptr;
  for (auto [store, load] : llvm::reverse(exchanges)) {
    if (lastStore && lastStore->getBlock() == load->getBlock() &&
        load->isBeforeInBlock(lastStore))
      delayPast(load, lastStore);
    if (!lastStore || load->getPrevNode() != lastStore)
      lastStore = store;
  }
}

static LogicalResult materializeScratch(LaunchOp launch) {
  SmallVector<AllocOp> buffers = collect<AllocOp>(launch);
  splitAmongWarps(launch);
  for (AtomicRMWOp atomic : collect<AtomicRMWOp>(launch))
    if (!atomic.use_empty())
      shareOldValues(atomic);
  for (ReshapeOp op : collect<ReshapeOp>(launch))
    if (!op.getPadded() && !isReshape(getLayout(op.getSource()), getLayout(op)))
      reshapeThroughShared(op, getScratchBudget(op, buffers));

  for (Operation *op : collect<Operation *>(launch)) {
    if (!isa<ConvertLayoutOp, SliceOp, JoinOp>(op))
      continue;
    SmallVector<Coordinates> offsets = getResultOffsets(op);
    bool staysInWarps = true;
    bool shuffles = false;
    for (auto [source, shift] : llvm::zip_equal(op->getOperands(), offsets)) {
      std::optional<Transfer> transfer =
          Transfer::plan(getLayout(source), getLayout(op->getResult(0)), shift);
      staysInWarps &= transfer.has_value();
      shuffles |= transfer && transfer->needsShuffles();
    }
    if (!staysInWarps)
      routeThroughShared(op, offsets, getScratchBudget(op, buffers));
    else if (shuffles && !isa<SliceOp>(op))
      explainChoice(op, "layout conversion uses shuffles");
  }
  batchExchanges(launch, buffers);
  return success();
}

namespace {
struct MaterializeScratchPass
    : tile::impl::MaterializeScratchPassBase<MaterializeScratchPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, materializeScratch);
  }
};
} // namespace
