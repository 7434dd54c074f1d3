//===- UnrollFills.cpp - Puts the parts of a buffer at constant places ----===//
//
// Copies into parts of one buffer can run ahead together if they stand in one
// block, at constant indices of the buffer itself. Programs also write them as
// a short loop over pages, or with a subview for each part.
//
//===----------------------------------------------------------------------===//

#include "Dispatch/Rereading.h"
#include "PassSupport.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Utils/Utils.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Transforms/ViewSupport.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_UNROLLFILLSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// A tile of 256 rows, in parts of 8.
static constexpr uint64_t kMostParts = 32;

/// True if the loop's index, and nothing else, moves a copy within its buffer.
static bool fillsPartByPart(CopyOp copy, scf::ForOp loop) {
  SmallVector<Value> places(copy.getTargetIndices());
  if (auto view = copy.getTarget().getDefiningOp<memref::SubViewOp>())
    llvm::append_range(places, view.getOffsets());
  llvm::SetVector<Value> inputs = getAddressInputs(places);
  return inputs.remove(loop.getInductionVar()) &&
         llvm::all_of(inputs, [](Value input) {
           Operation *op = input.getDefiningOp();
           return op && isa<arith::ArithDialect>(op->getDialect());
         });
}

/// True of a loop within another, which does nothing but fill buffers in parts.
static bool onlyFillsParts(scf::ForOp loop) {
  auto outer = loop->getParentOfType<scf::ForOp>();
  if (!outer || !outer->getParentOfType<GridOp>() || loop->hasAttr(kStagesAttr))
    return false;
  std::optional<APInt> trips = loop.getStaticTripCount();
  bool isOneTrip = trips && trips->isOne();
  bool fills = false;
  for (Operation &op : *loop.getBody()) {
    if (auto copy = dyn_cast<CopyOp>(op);
        copy && BufferFill::match(copy) &&
        (isOneTrip || fillsPartByPart(copy, loop))) {
      fills = true;
      continue;
    }
    auto isTile = [](Type type) {
      return isa<TensorType>(type) && cast<TensorType>(type).getRank() > 0;
    };
    if (op.getNumRegions() > 0 || llvm::any_of(op.getResultTypes(), isTile) ||
        !(isa<LoadOp>(op) || isMemoryEffectFree(&op)))
      return false;
  }
  return fills;
}

static void unroll(scf::ForOp loop) {
  std::optional<APInt> trips = loop.getStaticTripCount();
  if (!trips || trips->isZero() || trips->ugt(kMostParts))
    return explainRefusal(loop, "loop over a buffer's parts is not unrolled: "
                                "it needs a constant count of up to " +
                                    Twine(kMostParts));
  explainChoice(loop, "loop over a buffer's parts is unrolled");
  (void)loopUnrollFull(loop);
}

/// Restates a copy's target on the buffer, if its place there is constant.
static void foldTarget(CopyOp copy, Facts &facts) {
  TileWindow target = copy.getTargetWindow();
  auto view = target.memref.getDefiningOp<memref::SubViewOp>();
  Value buffer = view ? view.getSource() : Value(target.memref);
  if (!buffer.getDefiningOp<AllocOp>() || (!view && getConstantStart(target)))
    return;
  auto type = cast<MemRefType>(buffer.getType());
  if (view && (!view.hasUnitStride() || !view.getType().hasStaticShape() ||
               view.getType().getRank() != type.getRank()))
    return;

  Coordinates start;
  for (int64_t axis : llvm::seq(type.getRank())) {
    std::optional<int64_t> index = facts.get(target.getIndex(axis)).getValue();
    std::optional<int64_t> offset =
        view ? facts.get(view.getMixedOffsets()[axis]).getValue() : 0;
    // No edge may matter, and a subview that does not fit has its own rule.
    int64_t size = target.getType().getDimSize(axis);
    if (!index || !offset || *index < 0 || *offset < 0 ||
        *index > size - target.getExtent(axis) ||
        *offset > type.getDimSize(axis) - size)
      return;
    start.push_back(*offset + *index);
  }
  OpBuilder builder(copy);
  auto indices = llvm::map_to_vector(start, [&](int64_t index) -> Value {
    return arith::ConstantIndexOp::create(builder, copy.getLoc(), index);
  });
  WindowUse{copy, /*isWrite=*/true, target}.redirect(
      {buffer, indices, target.shape, ArrayRef(target.dims)});
}

namespace {
struct UnrollFillsPass : tile::impl::UnrollFillsPassBase<UnrollFillsPass> {
  LogicalResult run(ModuleOp module) override {
    for (scf::ForOp loop : collect<scf::ForOp>(module))
      if (onlyFillsParts(loop))
        unroll(loop);
    Facts facts;
    for (CopyOp copy : collect<CopyOp>(module))
      if (BufferFill::match(copy))
        foldTarget(copy, facts);
    eraseDeadOps(module);
    return success();
  }
};
} // namespace
