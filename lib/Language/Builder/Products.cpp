//===- Products.cpp - Matrix products -------------------------------------===//

#include "Builder/Products.h"

#include "Builder/Accesses.h"
#include "Builder/Arithmetic.h"
#include "Builder/Edges.h"
#include "Builder/Shapes.h"
#include "Builder/Types.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/Tile/IR/AttributeRules.h"
#include "tile/Dialect/Tile/IR/SourceRules.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"

using namespace mlir;
using namespace tile;
using namespace tile::language;

static Type getAccumulatorType(Emitter &e, Type a, Type b,
                               const Object &dtype) {
  bool isFloat = isa<FloatType>(a);
  if (isFloat != isa<FloatType>(b) ||
      llvm::any_of(ArrayRef{a, b}, [](Type type) {
        return type.isInteger(1) || type.isIndex();
      }))
    return e.error("cannot multiply matrices of " + describe(a) + " and " +
                   describe(b) +
                   "; convert them to floats, or to integers of up to 32 bits");
  Type usual = !isFloat                 ? Type(e.getI32Type())
               : a.isF64() || b.isF64() ? e.getF64Type()
                                        : e.getF32Type();
  Type type = expectType(e, "'dtype'", dtype, usual);
  if (type && (isa<FloatType>(type) != isFloat || getBits(type) < 16 ||
               !holdsEveryValue(type, a) || !holdsEveryValue(type, b)))
    return e.error("products of " + describe(a) + " and " + describe(b) +
                   " cannot be summed in " + describe(type));
  return type;
}

/// Gives both operands the same leading axes, and returns the result's axes.
static FailureOr<Axes> matchAxes(Emitter &e, Tile &a, Tile &b) {
  ArrayRef<TileAxis> left = ArrayRef(a->axes).take_back(2);
  ArrayRef<TileAxis> right = ArrayRef(b->axes).take_back(2);
  auto advise = [](const std::string &which, const Tile &tile) {
    return "; transpose the " + which +
           (tile->axes.size() > 2 ? " with '.mT'" : " with '.T'");
  };
  if (left[1] != right[0])
    return e.fail("cannot multiply " + describe(a->axes) + " by " +
                  describe(b->axes) +
                  ": the columns of the first must be the rows of the second" +
                  (left[1] == right[1]   ? advise("second", b)
                   : left[0] == right[0] ? advise("first", a)
                                         : ""));
  FailureOr<Axes> batch = broadcastAxes(e, Axes(ArrayRef(a->axes).drop_back(2)),
                                        Axes(ArrayRef(b->axes).drop_back(2)));
  if (failed(batch))
    return failure();
  int64_t matrices = 1;
  for (const TileAxis &axis : *batch)
    matrices *= axis.range && axis.range->choice ? 1 : axis.size;
  if (matrices > kMaxBatch)
    return e.fail("a product takes at most " + Twine(kMaxBatch) +
                  " matrices at once; use a loop for more");
  auto extend = [&](TileAxis rows, TileAxis columns) {
    Axes axes = *batch;
    axes.append({rows, columns});
    return axes;
  };
  std::array axes = {extend(left[0], left[1]), extend(right[0], right[1]),
                     extend(left[0], right[1])};
  if (llvm::any_of(axes,
                   [&](Axes &each) { return failed(checkSize(e, each)); }))
    return failure();
  a = broadcastTo(e, a, axes[0]);
  b = broadcastTo(e, b, axes[1]);
  return axes[2];
}

static Value stripTranspose(Value matrix) {
  auto transpose = matrix.getDefiningOp<TransposeOp>();
  return transpose && transpose.getOrder().size() == 2 ? transpose.getSource()
                                                       : matrix;
}

/// Keeps the terms past the end of the summed range out of the product. Zeros
/// in one operand are not enough, since zero times NaN is NaN.
static void leaveOutPadding(Emitter &e, Tile &a, Tile &b, Tile &mask) {
  unsigned columns = a->axes.size() - 1;
  unsigned rows = columns - 1;
  if (!a->axes[columns].mayBePadded())
    return;
  const Padding &ofB = b->padding[rows];
  bool isSlowToCut = llvm::any_of(
      ofB.cuts, [](const OptionalCut *cut) { return cut->isSlow; });
  // A mask takes A into registers, which costs nothing if it is there already.
  bool isLoaded = isa_and_present<LoadOp, GatherOp>(
      stripTranspose(a->value).getDefiningOp());
  if (!mask && (isLoaded || !isSlowToCut)) {
    a = padWithZeros(e, a, columns);
    b = padWithZeros(e, b, rows);
    return;
  }
  Tile inside = makeTile(e, buildInsideMask(e, a->axes, columns), a->axes);
  mask = mask ? toTile(e, applyBinary(e, "&", mask, inside)) : inside;
}

/// The part of a shared buffer that an operand has just been read from, or else
/// the operand.
static Value findBuffer(Emitter &e, Value operand, bool &isTransposed) {
  auto load = stripTranspose(operand).getDefiningOp<LoadOp>();
  if (!load || !isSharedMemRef(load.getSource().getType()) ||
      !isUnchangedSince(load, e.getBlock(), e.getInsertionPoint()))
    return operand;
  TileWindow window = load.getWindow();
  ArrayRef<int64_t> shape = window.getType().getShape();
  SmallVector<OpFoldResult> extents;
  Facts facts;
  for (auto [axis, index] : llvm::enumerate(window.indices)) {
    int64_t extent = window.getExtent(axis);
    if (facts.get(index).min < 0 || facts.get(index).max > shape[axis] - extent)
      return operand;
    extents.push_back(e.getIndexAttr(extent));
  }
  if (!llvm::is_sorted(window.dims))
    return operand;
  isTransposed = load != operand.getDefiningOp();
  if (ArrayRef(window.shape) == shape)
    return window.memref;
  SmallVector<OpFoldResult> offsets = getAsOpFoldResult(window.indices);
  SmallVector<OpFoldResult> ones(shape.size(), e.getIndexAttr(1));
  return memref::SubViewOp::create(
      e,
      memref::SubViewOp::inferRankReducedResultType(
          window.shape, window.getType(), offsets, extents, ones),
      window.memref, offsets, extents, ones);
}

static LogicalResult applyOptions(Emitter &e, GemmOp gemm,
                                  const ProductOptions &options) {
  if (!options.precision.is<None>()) {
    std::optional<size_t> precision = expectWord(
        e, "'precision'", options.precision, {"full", "tf32", kFastPrecision});
    if (!precision)
      return failure();
    gemm.setTf32(precision == 1);
    if (precision == 2)
      gemm->setAttr(kPrecisionAttr, e.getStringAttr(kFastPrecision));
    if (gemm.getTf32() && !(gemm.getA().getType().getElementType().isF32() &&
                            gemm.getB().getType().getElementType().isF32()))
      return e.fail("the precision \"tf32\" is for operands of f32");
  }
  if (!options.via.is<None>()) {
    std::optional<size_t> family =
        expectWord(e, "'via'", options.via, {"fma", "mma", "wgmma", "tcgen05"});
    if (!family)
      return failure();
    gemm.setVia(symbolizeGemmFamily(options.via.get<Word>()->text));
  }
  if (!options.swap.is<None>()) {
    std::optional<bool> swaps = expectFlag(e, "'swap'", options.swap);
    if (!swaps)
      return failure();
    gemm->setAttr(kSwapAttr, e.getBoolAttr(*swaps));
  }
  return success(
      succeeded(setCount(e, gemm, kDelayAttr, options.delay, 0, 1)) &&
      succeeded(setCount(e, gemm, kOrderAttr, options.order, 0, 1000)));
}

Tile language::multiply(Emitter &e, const Object &left, const Object &right,
                        const ProductOptions &options) {
  auto getType = [](const Object &other) {
    return other.is<Tile>() && !other.isUntyped()
               ? (*other.get<Tile>())->getElementType()
               : Type();
  };
  Tile a = toTile(e, left, getType(right));
  Tile b = toTile(e, right, getType(left));
  if (!a || !b || failed(e.requireGrid("multiply matrices")))
    return nullptr;
  if (a->axes.empty() || b->axes.empty())
    return e.error(
        "'@' multiplies matrices and vectors; for a scalar write '*'");
  // As in NumPy, a vector is a row on the left and a column on the right.
  bool isRow = a->axes.size() == 1;
  bool isColumn = b->axes.size() == 1;
  a = isRow ? rearrange(e, a, {-1, 0}) : a;
  b = isColumn ? rearrange(e, b, {0, -1}) : b;
  Type type = getAccumulatorType(e, a->getElementType(), b->getElementType(),
                                 options.dtype);
  FailureOr<Axes> axes = type ? matchAxes(e, a, b) : FailureOr<Axes>();
  if (failed(axes))
    return nullptr;
  Tile mask;
  if (!options.where.is<None>() && options.where.getTruth() != true) {
    mask = broadcastTo(e, toMask(e, "'where'", options.where), a->axes,
                       "the first operand");
    if (!mask)
      return nullptr;
  }
  e.sizes.noteProduct(*a, *b);
  leaveOutPadding(e, a, b, mask);

  bool transposesA = false;
  bool transposesB = false;
  Value first = getFullTensor(e, a);
  if (!mask)
    first = findBuffer(e, first, transposesA);
  Value second = findBuffer(e, getFullTensor(e, b), transposesB);
  Type sums = RankedTensorType::get(getSizes(*axes), getStorageType(type));
  Value zeros = e.getSplat(sums, e.getZeroAttr(getStorageType(type)));
  auto gemm = GemmOp::create(e, sums, first, second, zeros,
                             mask ? getFullTensor(e, mask) : nullptr,
                             transposesA, transposesB, /*tf32=*/false,
                             /*via=*/nullptr, /*instruction=*/nullptr);
  if (failed(applyOptions(e, gemm, options)))
    return nullptr;
  if (isRow)
    axes->erase(axes->end() - 2);
  if (isColumn)
    axes->pop_back();
  return makeTile(e, fromStorage(e, gemm), *axes);
}

void language::fuseAccumulators(Operation *root) {
  for (Operation *sum : collect<Operation *>(root)) {
    if (!isa<arith::AddFOp, arith::AddIOp>(sum))
      continue;
    for (unsigned side : {1, 0}) {
      auto gemm = sum->getOperand(side).getDefiningOp<GemmOp>();
      if (!gemm || !gemm->hasOneUse() || !isZero(gemm.getC()) ||
          gemm->getBlock() != sum->getBlock() ||
          !isUnchangedSince(gemm, sum->getBlock(), sum->getIterator()))
        continue;
      gemm->moveBefore(sum);
      Operation *zeros = gemm.getC().getDefiningOp();
      gemm.getCMutable().assign(sum->getOperand(1 - side));
      if (zeros->use_empty())
        zeros->erase();
      sum->replaceAllUsesWith(gemm);
      sum->erase();
      break;
    }
  }
}
