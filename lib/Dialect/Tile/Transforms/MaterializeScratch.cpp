//===- MaterializeScratch.cpp - Crosses warps through shared memory -------===//

#include "CopyFamilies.h"
#include "PassSupport.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/Transforms/Passes.h"
#include "tile/Layout/Transfer.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_MATERIALIZESCRATCHPASS
#include "tile/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace tile

/// Reduces within each warp, and then has every thread combine the warps'
/// results.
static void splitReduction(ReduceOp reduce) {
  const Layout &source = getLayout(reduce.getSource());
  auto dim = static_cast<int>(reduce.getDim());
  Coordinates shape(source.getShape());
  shape[dim] = 1;
  Layout partial = source.mapDigits(shape, [&](Digit &digit) {
    if (digit.dim != dim)
      return;
    if (digit.axis == Axis::Register) {
      digit.size = 1;
    } else if (digit.axis == Axis::Lane) {
      digit.dim = Digit::kReplicated;
    } else {
      digit.stride = shape[dim];
      shape[dim] *= digit.size;
    }
  });
  if (shape[dim] == 1)
    return;

  OpBuilder builder(reduce);
  auto type = RankedTensorType::get(
      shape, reduce.getType().getElementType(),
      LayoutAttr::get(reduce.getContext(), partial.withShape(shape)));
  Value sums = ReduceOp::create(builder, reduce.getLoc(), type,
                                reduce.getCombiner(), reduce.getSource(), dim,
                                /*partial=*/true);
  reduce.getSourceMutable().assign(convertLayout(
      builder, reduce.getLoc(), sums,
      getLayout(reduce).withDim(dim, shape[dim]).cover(Axis::Register, dim)));
}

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
      least, std::min(getTarget(op).sharedBytes - live, std::max(cheap, dead)));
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

/// Replaces a conversion or a slice by rounds through a buffer, each of which
/// moves the part of the result that the buffer holds.
static void routeThroughShared(Operation *op, ArrayRef<int64_t> offsets,
                               int64_t budget) {
  OpBuilder builder(op);
  Location loc = op->getLoc();
  Value source = op->getOperand(0);
  auto type = cast<RankedTensorType>(op->getResultTypes()[0]);
  Type element = type.getElementType();
  if (element.isIndex())
    source = arith::IndexCastOp::create(
        builder, loc,
        cast<RankedTensorType>(source.getType()).clone(builder.getI64Type()),
        source);
  auto sourceType = cast<RankedTensorType>(source.getType());

  Coordinates part(type.getShape());
  int dim = chooseCut(getLayout(source), getLayout(op->getResult(0)),
                      type.getNumElements() * getElementBytes(type) / budget);
  int64_t size = part.empty() ? 1 : part[dim];
  int64_t length = size;
  while (length > 1 &&
         type.getNumElements() / size * length * getElementBytes(type) > budget)
    length = static_cast<int64_t>(llvm::PowerOf2Ceil(length)) / 2;
  if (length < size)
    part[dim] = length;
  explainChoice(op, "layout conversion goes through shared memory");

  Value buffer = createBuffer(builder, loc, part, sourceType.getElementType());
  Value result;
  for (int64_t start = 0; start < size; start += length) {
    Coordinates inResult(part.size(), 0);
    Coordinates inSource(offsets);
    if (start > 0) {
      inResult[dim] = start;
      inSource[dim] += start;
    }
    StoreOp::create(builder, loc, source,
                    getShiftedWindow(builder, loc, buffer,
                                     sourceType.getShape(), inSource));
    Value round = LoadOp::create(
        builder, loc,
        getShiftedWindow(builder, loc, buffer, type.getShape(), inResult),
        type.getEncoding());
    if (result) {
      RankedTensorType counts = type.clone(builder.getI32Type());
      Value isNew = arith::CmpIOp::create(
          builder, loc, arith::CmpIPredicate::uge,
          IotaOp::create(builder, loc, counts, dim),
          arith::ConstantOp::create(
              builder, loc,
              DenseElementsAttr::get(counts, static_cast<int32_t>(start))));
      round = arith::SelectOp::create(builder, loc, isNew, round, result);
    }
    result = round;
  }
  if (element.isIndex())
    result = arith::IndexCastOp::create(builder, loc, type, result);
  op->getResult(0).replaceAllUsesWith(result);
  op->erase();
}

static LogicalResult materializeScratch(LaunchOp launch) {
  SmallVector<AllocOp> buffers = collect<AllocOp>(launch);
  for (ReduceOp reduce : collect<ReduceOp>(launch))
    if (!reduce.getPartial())
      splitReduction(reduce);

  for (Operation *op : collect<Operation *>(launch)) {
    if (!isa<ConvertLayoutOp, SliceOp>(op))
      continue;
    const Layout &target = getLayout(op->getResult(0));
    auto slice = dyn_cast<SliceOp>(op);
    Coordinates offsets = slice ? Coordinates(slice.getOffsets())
                                : Coordinates(target.getRank(), 0);
    std::optional<Transfer> transfer =
        Transfer::plan(getLayout(op->getOperand(0)), target, offsets);
    if (!transfer)
      routeThroughShared(op, offsets, getScratchBudget(op, buffers));
    else if (transfer->needsShuffles() && !slice)
      explainChoice(op, "layout conversion uses shuffles");
  }
  return success();
}

namespace {
struct MaterializeScratchPass
    : tile::impl::MaterializeScratchPassBase<MaterializeScratchPass> {
  void runOnOperation() override {
    if (failed(forEachLaunch(getOperation(), Decided::Registers,
                             materializeScratch)))
      signalPassFailure();
  }
};
} // namespace
