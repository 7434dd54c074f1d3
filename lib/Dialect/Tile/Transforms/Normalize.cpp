//===- Normalize.cpp - Rewrites a program into fewer forms ----------------===//

#include "ExpandParts.h"
#include "FlattenGrids.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/RegionUtils.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/Tile/IR/CacheHint.h"
#include "tile/Dialect/Tile/Transforms/Passes.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_NORMALIZEPASS
#include "tile/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace tile

/// True if the host cannot compute `value`, or need not pass it.
static bool belongsOnDevice(Value value, DenseMap<Value, bool> &known) {
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumRegions() > 0 || isa<MemRefType>(value.getType()))
    return false;
  if (auto found = known.find(value); found != known.end())
    return found->second;
  bool belongs = isa<TensorType>(value.getType()) ||
                 isa<math::MathDialect>(op->getDialect()) ||
                 llvm::any_of(op->getOperands(), [&](Value operand) {
                   return belongsOnDevice(operand, known);
                 });
  return known[value] = belongs;
}

static void sinkIntoGrid(GridOp grid) {
  DenseMap<Value, bool> known;
  for (bool changed = true; changed;) {
    changed = false;
    llvm::SetVector<Value> captured;
    getUsedValuesDefinedAbove(grid.getRegion(), captured);
    for (Value value : captured) {
      if (!belongsOnDevice(value, known))
        continue;
      Operation *clone =
          OpBuilder::atBlockBegin(grid.getBody()).clone(*value.getDefiningOp());
      replaceAllUsesInRegionWith(
          value, clone->getResult(cast<OpResult>(value).getResultNumber()),
          grid.getRegion());
      changed = true;
    }
  }
}

/// Views do not exist at run time, so nothing can ask them for their sizes.
static void foldSizesOfViews(Operation *root) {
  for (memref::DimOp dim : collect<memref::DimOp>(root))
    if (auto view = dim.getSource().getDefiningOp<ViewOp>()) {
      IRRewriter rewriter(dim);
      rewriter.replaceOp(
          dim, getValueOrCreateConstantIndexOp(
                   rewriter, dim.getLoc(),
                   view.getMixedSizes()[dim.getConstantIndex().value()]));
    }
}

/// Replaces the integers that can have only one value, such as static sizes.
static void foldKnownIntegers(Operation *root) {
  Facts facts;
  SmallVector<std::pair<Value, int64_t>> known;
  root->walk([&](Operation *op) {
    for (Value result : op->getResults())
      if (result.getType().isIntOrIndex() &&
          !matchPattern(result, m_Constant()))
        if (std::optional<int64_t> value = facts.get(result).getValue())
          known.emplace_back(result, *value);
  });
  for (auto [result, value] : known) {
    OpBuilder builder(result.getDefiningOp());
    result.replaceAllUsesWith(
        createInteger(builder, result.getLoc(), result.getType(), value));
  }
}

/// Makes a subview that both steps and drops axes into two. Upstream finds the
/// dropped axes by their strides, and crashes if steps have changed those.
static void splitSteppedSubviews(Operation *root) {
  for (memref::SubViewOp view : collect<memref::SubViewOp>(root)) {
    int64_t rank = view.getSourceType().getRank();
    if (view.hasUnitStride() || view.getType().getRank() == rank)
      continue;
    IRRewriter rewriter(view);
    SmallVector<OpFoldResult> sizes = view.getMixedSizes();
    Value stepped = memref::SubViewOp::create(
        rewriter, view.getLoc(), view.getSource(), view.getMixedOffsets(),
        sizes, view.getMixedStrides());
    rewriter.replaceOp(view, createCorner(rewriter, view.getLoc(), stepped,
                                          sizes, view.getType()));
  }
}

/// Counts in `index`, where a last step past the bound cannot wrap.
static void widenLoop(scf::ForOp loop) {
  Value counter = loop.getInductionVar();
  Type type = counter.getType();
  if (type.isIndex() || type.isInteger(64))
    return;
  OpBuilder builder(loop);
  Type index = builder.getIndexType();
  for (OpOperand &bound :
       loop->getOpOperands().take_front(loop.getNumControlOperands()))
    bound.set(loop.getUnsignedCmp()
                  ? builder.createOrFold<arith::IndexCastUIOp>(
                        loop.getLoc(), index, bound.get())
                  : builder.createOrFold<arith::IndexCastOp>(
                        loop.getLoc(), index, bound.get()));
  loop.setUnsignedCmp(false);
  counter.setType(index);
  builder.setInsertionPointToStart(loop.getBody());
  auto narrow =
      arith::IndexCastOp::create(builder, loop.getLoc(), type, counter);
  counter.replaceAllUsesExcept(narrow, narrow);
}

static void rewriteScalarAccesses(GridOp grid) {
  IRRewriter rewriter(grid.getContext());
  for (memref::LoadOp load : collect<memref::LoadOp>(grid)) {
    rewriter.setInsertionPoint(load);
    Value tile = LoadOp::create(
        rewriter, load.getLoc(),
        TileWindow(load.getMemRef(), load.getIndices(), /*shape=*/{}));
    rewriter.replaceOpWithNewOp<tensor::ExtractOp>(load, tile, ValueRange());
  }
  for (memref::StoreOp store : collect<memref::StoreOp>(grid)) {
    rewriter.setInsertionPoint(store);
    Value scalar = store.getValueToStore();
    Value tile = tensor::SplatOp::create(
        rewriter, store.getLoc(), RankedTensorType::get({}, scalar.getType()),
        scalar, ValueRange());
    rewriter.replaceOpWithNewOp<StoreOp>(
        store, tile,
        TileWindow(store.getMemRef(), store.getIndices(), /*shape=*/{}));
  }
}

/// Replaces the ops that others can spell.
static void expandShorthands(GridOp grid) {
  IRRewriter rewriter(grid.getContext());
  for (SplitOp split : collect<SplitOp>(grid)) {
    rewriter.setInsertionPoint(split);
    for (auto [part, offsets] :
         llvm::zip_equal(split.getParts(), split.getOffsets()))
      part.replaceAllUsesWith(SliceOp::create(rewriter, split.getLoc(),
                                              part.getType(), split.getSource(),
                                              offsets));
    rewriter.eraseOp(split);
  }
  llvm::for_each(collect<DynamicSliceOp>(grid), expandDynamicSlice);
  for (GatherCopyOp copy : collect<GatherCopyOp>(grid)) {
    rewriter.setInsertionPoint(copy);
    TileWindow target = TileWindow::getWhole(copy.getTarget());
    Value tile = GatherOp::create(
        rewriter, copy.getLoc(),
        RankedTensorType::get(target.shape, target.getType().getElementType()),
        copy.getSource(), copy.getIndices(), copy.getRows(), copy.getFill(),
        copy.getDimsAttr(), /*access=*/nullptr);
    inheritCacheHint(tile.getDefiningOp(), copy);
    rewriter.replaceOpWithNewOp<StoreOp>(copy, tile, target);
  }
  for (AtomicOp atomic : collect<AtomicOp>(grid)) {
    rewriter.setInsertionPoint(atomic);
    atomic.getValueMutable().assign(
        convertElements(rewriter, atomic.getLoc(), atomic.getValue(),
                        atomic.getTarget().getType().getElementType()));
  }
}

/// The same product as a `tile.gemm`, added to `sum`.
static GemmOp createGemm(OpBuilder &builder, GemmAsyncOp start, Value sum) {
  auto gemm = GemmOp::create(
      builder, start.getLoc(), sum.getType(), start.getA(), start.getB(), sum,
      start.getMask(), start.getTransposeA(), start.getTransposeB(),
      start.getTf32(), start.getViaAttr(), /*instruction=*/nullptr);
  gemm->setDiscardableAttrs(start->getDiscardableAttrDictionary());
  return gemm;
}

/// Spells a product in tensor memory as a load, a `tile.gemm` and a store,
/// which `--tile-allocate-tmem` does in place again. Every later access is
/// ordered after it, so its token has nothing left to say.
static void replaceInPlaceProduct(GemmAsyncOp start, IRRewriter &rewriter) {
  Location loc = start.getLoc();
  TileWindow window = TileWindow::getWhole(start.getC());
  auto type =
      RankedTensorType::get(window.shape, window.getType().getElementType());
  Value sum;
  if (start.getClear())
    sum = arith::ConstantOp::create(rewriter, loc, rewriter.getZeroAttr(type));
  else
    sum = LoadOp::create(rewriter, loc, window);
  GemmOp gemm = createGemm(rewriter, start, sum);
  gemm.setVia(GemmFamily::Tcgen05);
  StoreOp::create(rewriter, loc, gemm, window);
  rewriter.replaceOp(start,
                     createInteger(rewriter, loc, rewriter.getI1Type(), 0));
}

/// Gives each token the type of the tile that it stands for, and drops the
/// difference between the two.
static LogicalResult replaceTokens(GridOp grid) {
  IRRewriter rewriter(grid.getContext());
  for (GemmAsyncOp start : collect<GemmAsyncOp>(grid)) {
    bool isInPlace = isTmemRef(start.getC().getType());
    Type type = isInPlace ? Type(rewriter.getI1Type()) : start.getC().getType();
    for (Value alias : getAliases(start->getResult(0))) {
      if (!isa<TokenType>(alias.getType()) &&
          isInPlace == isa<TensorType>(alias.getType()))
        return start.emitOpError(
            "has a token that stands both for tensor memory and for a tensor");
      if (!isa<TokenType>(alias.getType()) && alias.getType() != type)
        return start.emitOpError()
               << "has an accumulator of type " << type
               << ", but its token is mixed with one for " << alias.getType();
      alias.setType(type);
    }
    rewriter.setInsertionPoint(start);
    if (isInPlace) {
      replaceInPlaceProduct(start, rewriter);
      continue;
    }
    rewriter.replaceOp(start, createGemm(rewriter, start, start.getC()));
  }
  for (WaitOp wait : collect<WaitOp>(grid)) {
    Value product = wait->getOperand(0);
    if (wait.getResult() && !isa<TensorType>(product.getType()))
      return wait.emitOpError(
          "yields nothing for a product in tensor memory: load the buffer");
    if (wait.getResult() && wait.getResult().getType() != product.getType())
      return wait.emitOpError()
             << "yields " << wait.getResult().getType()
             << ", but the product's accumulator is " << product.getType();
    rewriter.replaceOp(wait,
                       wait.getResult() ? ValueRange(product) : ValueRange());
  }
  return success();
}

namespace {
struct NormalizePass : tile::impl::NormalizePassBase<NormalizePass> {
  LogicalResult run(ModuleOp module) override {
    for (GridOp grid :
         llvm::filter_to_vector(collect<GridOp>(module), [](GridOp grid) {
           return !grid->getParentOfType<GridOp>();
         }))
      flattenGrid(grid);
    splitSteppedSubviews(module);
    foldSizesOfViews(module);
    foldKnownIntegers(module);
    for (GridOp grid : collect<GridOp>(module)) {
      sinkIntoGrid(grid);
      rewriteScalarAccesses(grid);
      expandShorthands(grid);
      grid.walk(widenLoop);
      if (failed(replaceTokens(grid)))
        return failure();
      llvm::for_each(collect<GemmOp>(grid), expandBatch);
    }
    eraseDeadOps(module);
    return success();
  }
};
} // namespace
