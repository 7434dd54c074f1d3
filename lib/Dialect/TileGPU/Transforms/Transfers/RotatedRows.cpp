//===- RotatedRows.cpp - Wide accesses to long rows of odd length ---------===//

#include "Transfers/RotatedRows.h"

#include "PassSupport.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "tile/Dialect/Tile/Analysis/Access.h"
#include "tile/Dialect/Tile/IR/Rotation.h"
#include "tile/Layout/Shared.h"
#include "tile/Layout/Tiling.h"

using namespace mlir;
using namespace tile;

/// The ends of a row still move an element at a time.
constexpr int64_t kLeastRowBytes = 2048;

namespace {

/// Indices and their strides, whose products add up to how far a window starts
/// past a multiple of 16 bytes.
using Misalignment = SmallVector<std::pair<Value, int64_t>>;

class Rotator {
public:
  Rotator(GridOp grid, const TileWindow &reference)
      : grid(grid), reference(reference), length(reference.shape.back()),
        elementBytes(getElementBytes(reference.getType())),
        width(kVectorBytes / elementBytes) {}

  /// Null if there is none.
  const char *findObstacle();
  void run();

private:
  /// Every tile that has a coordinate of the rows' length counts as one.
  bool isRow(Type type) const {
    auto tile = dyn_cast<RankedTensorType>(type);
    return tile && llvm::is_contained(tile.getShape(), length);
  }
  std::optional<Misalignment> findMisalignment(const TileWindow &window);
  bool onlyHoldsRows(Value buffer);
  const char *findObstacleIn(Operation *op);
  Value buildRotation();
  void rotate(IotaOp iota, Value rotation);
  void rotateAccess(Operation *access);

  GridOp grid;
  TileWindow reference;
  int64_t length;
  int64_t elementBytes;
  int64_t width;
  Facts facts;
  Misalignment misalignment;
  /// The ops that make or use rows.
  SmallVector<Operation *> ops;
};

} // namespace

static TileWindow getWindow(Operation *access) {
  return cast<AccessOpInterface>(access).getWindow();
}

/// True if `value` is the same all through an iteration of the grid, and can be
/// computed at its start.
static bool isKnownAtStart(Value value, GridOp grid, int budget = 6) {
  if (!grid.getRegion().isAncestor(value.getParentRegion()))
    return true;
  Operation *op = value.getDefiningOp();
  if (!op)
    return value.getParentBlock() == grid.getBody();
  return budget > 0 && op->getNumRegions() == 0 && isPure(op) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return operand.getType().isIntOrIndex() &&
                  isKnownAtStart(operand, grid, budget - 1);
         });
}

std::optional<Misalignment>
Rotator::findMisalignment(const TileWindow &window) {
  MemRefFacts memref = facts.getMemRef(window.memref);
  if (isView(window.getType()) ||
      getElementBytes(window.getType()) != elementBytes ||
      memref.strides[window.dims.back()].getValue() != 1 ||
      facts.getAlignment(window.memref) < kVectorBytes)
    return std::nullopt;
  Misalignment terms;
  for (auto [index, stride] : llvm::zip(window.indices, memref.strides)) {
    if ((facts.get(index) * stride).isMultipleOf(width))
      continue;
    if (!stride.getValue() || !isKnownAtStart(index, grid))
      return std::nullopt;
    terms.emplace_back(index, stride.min % width);
  }
  return terms;
}

/// True of a shared buffer from which rows come back as they went in.
bool Rotator::onlyHoldsRows(Value buffer) {
  return buffer.getDefiningOp<AllocOp>() &&
         llvm::all_of(buffer.getUsers(), [&](Operation *user) {
           if (!isa<LoadOp, StoreOp>(user))
             return false;
           TileWindow window = getWindow(user);
           int64_t last = window.getType().getRank() - 1;
           return window.getExtent(last) == length &&
                  window.getType().getDimSize(last) == length &&
                  facts.get(window.getIndex(last)).getValue() == 0;
         });
}

const char *Rotator::findObstacleIn(Operation *op) {
  for (Type type : op->getResultTypes())
    if (auto tile = dyn_cast<RankedTensorType>(type);
        isRow(type) && (tile.getNumElements() != length ||
                        tile.getShape().back() != length || tile.getEncoding()))
      return "a tile has several of them, or a pinned layout";
  if (isa<LoadOp, StoreOp>(op)) {
    TileWindow window = getWindow(op);
    if (!isGlobalMemRef(window.getType()))
      return onlyHoldsRows(window.memref)
                 ? nullptr
                 : "a buffer that holds them is also used in another way";
    return findMisalignment(window) == misalignment
               ? nullptr
               : "they may start at different places in a vector";
  }
  bool isInvariant =
      op->hasTrait<OpTrait::Elementwise>() ||
      isa<BroadcastOp, ReduceOp, tensor::SplatOp, scf::ForOp, scf::IfOp,
          scf::YieldOp>(op) ||
      (isa<arith::ConstantOp>(op) &&
       isa<SplatElementsAttr>(cast<arith::ConstantOp>(op).getValue())) ||
      (isa<IotaOp>(op) && getElementBytes(op->getResultTypes()[0]) >= 4);
  return isInvariant ? nullptr : "an op depends on the order of their elements";
}

const char *Rotator::findObstacle() {
  std::optional<Misalignment> found = findMisalignment(reference);
  if (!found)
    return "that takes an aligned array, static strides, and a row that the "
           "grid's indices choose";
  misalignment = *found;
  auto isRowType = [&](Type type) { return isRow(type); };
  for (Operation *op : collect<Operation *>(grid)) {
    if (llvm::none_of(op->getOperandTypes(), isRowType) &&
        llvm::none_of(op->getResultTypes(), isRowType))
      continue;
    if (const char *obstacle = findObstacleIn(op))
      return obstacle;
    ops.push_back(op);
  }
  return nullptr;
}

/// How many elements of a row come before its first aligned one.
Value Rotator::buildRotation() {
  auto b = ImplicitLocOpBuilder::atBlockBegin(grid.getLoc(), grid.getBody());
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(b, value);
  };
  Value sum = constant(0);
  IRMapping mapping;
  for (auto [index, stride] : misalignment) {
    Value early = recompute(b, index, mapping, [&](Value input) {
      return input.getDefiningOp() && grid->isAncestor(input.getDefiningOp());
    });
    sum = arith::SubIOp::create(
        b, sum, arith::MulIOp::create(b, early, constant(stride)));
  }
  return arith::AndIOp::create(b, sum, constant(width - 1));
}

void Rotator::rotate(IotaOp iota, Value rotation) {
  ShapedType type = iota.getType();
  if (type.getDimSize(iota.getDim()) != length)
    return;
  ImplicitLocOpBuilder b(iota.getLoc(), iota);
  auto spread = [&](Value index) -> Value {
    Value scalar = getValueOrCreateCastToIndexLike(
        b, b.getLoc(), type.getElementType(), index);
    return tensor::SplatOp::create(b, type, scalar, ValueRange());
  };
  Value own = b.clone(*iota)->getResult(0);
  Value place = arith::AddIOp::create(b, own, spread(rotation));
  Value end = spread(arith::ConstantIndexOp::create(b, length));
  Value isInside =
      arith::CmpIOp::create(b, arith::CmpIPredicate::slt, place, end);
  Value wrapped = arith::SubIOp::create(b, place, end);
  iota.replaceAllUsesWith(
      arith::SelectOp::create(b, isInside, place, wrapped).getResult());
  iota.erase();
}

/// The window does not show inference which layout suits it, so that is pinned.
void Rotator::rotateAccess(Operation *access) {
  TileWindow window = getWindow(access);
  if (!isGlobalMemRef(window.getType()))
    return;
  OpBuilder builder(access);
  access->setAttr(kRotatedAttr, builder.getUnitAttr());
  Layout layout = getCoalescedLayout(window.shape,
                                     static_cast<int>(window.shape.size()) - 1,
                                     width, elementBytes, getWarps(access));
  if (auto store = dyn_cast<StoreOp>(access))
    return store.getValueMutable().assign(
        convertLayout(builder, store.getLoc(), store.getValue(), layout));
  Value tile = access->getResult(0);
  builder.setInsertionPointAfter(access);
  auto free =
      ConvertLayoutOp::create(builder, access->getLoc(), tile.getType(), tile);
  tile.replaceAllUsesExcept(free, free);
  tile.setType(withLayout(tile.getType(), layout));
}

void Rotator::run() {
  Value rotation = buildRotation();
  for (Operation *op : ops)
    if (auto iota = dyn_cast<IotaOp>(op))
      rotate(iota, rotation);
    else if (isa<LoadOp, StoreOp>(op))
      rotateAccess(op);
}

/// True of a load of one long row of narrow elements, at most a word at a time.
static bool gainsFromRotation(LoadOp load, Facts &facts) {
  TileWindow window = load.getWindow();
  int64_t bytes = getElementBytes(window.getType());
  if (!isGlobalMemRef(window.getType()) || window.shape.empty() ||
      bytes >= kWordBytes || window.getType().getElementType().isInteger(1) ||
      load.getType().getNumElements() != window.shape.back() ||
      window.shape.back() * bytes <
          std::max(kLeastRowBytes, getWarps(load) * kWarpSize * kVectorBytes))
    return false;
  WindowAnalysis memory(window, facts);
  return memory.isContiguous && memory.interiorWidth * bytes <= kWordBytes;
}

void tile::rotateRows(GridOp grid) {
  Facts facts;
  for (LoadOp load : collect<LoadOp>(grid)) {
    if (!gainsFromRotation(load, facts))
      continue;
    Rotator rotator(grid, load.getWindow());
    if (const char *obstacle = rotator.findObstacle())
      return explainRefusal(load,
                            Twine("odd rows are not rotated: ") + obstacle);
    explainChoice(load,
                  "odd rows are rotated, so that their vectors are aligned");
    return rotator.run();
  }
}
