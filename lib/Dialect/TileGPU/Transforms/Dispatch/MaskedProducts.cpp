//===- MaskedProducts.cpp - Products that leave terms out -----------------===//
//
// Zeros in A hide terms only while B is finite, since zero times infinity is
// NaN. So a masked product becomes
//
//   if (the mask may hide something) {
//     if (B is finite) a = mask ? a : 0;
//     else             c += the visible terms, one k at a time;
//   }
//   if (the loop has not run) c += a * b;
//
// Where a block can start again, only its second attempt does all that.
//
//===----------------------------------------------------------------------===//

#include "Dispatch/MaskedProducts.h"

#include "Dispatch/MaskBounds.h"
#include "Dispatch/MaskSpeculation.h"
#include "PassSupport.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Layout/Shared.h"
#include "tile/Layout/Tiling.h"

#include <numeric>

using namespace mlir;
using namespace tile;

namespace {

using Values = SmallVector<Value>;

/// A product with a tile for a mask, and what the program as written shows of
/// it.
struct MaskedProduct {
  GemmOp gemm;
  /// If it is not null, the first attempt checks this instead of B.
  Value finalSum;
  /// The first attempt need not clear A either.
  bool isClearEnough = false;
};

class MaskExpander {
public:
  explicit MaskExpander(GemmOp gemm)
      : gemm(gemm), b(gemm.getLoc(), gemm), mask(gemm.getMask()) {}

  /// `hidesNothing` is a scalar that implies the mask.
  void run(const MaskedProduct &product, Value hidesNothing);

private:
  Value buildMask(Value a);
  Value hideTerms(Value a);
  Value buildIsFinite(Value buffer);
  Value addVisibleTerms(Value a, Value buffer);

  Values loop(int64_t end, int64_t step, ValueRange initial,
              function_ref<Values(Value index, ValueRange carried)> buildBody);
  Value getIndex(int64_t value) {
    return arith::ConstantIndexOp::create(b, value);
  }
  Value getTrue() { return arith::ConstantOp::create(b, b.getBoolAttr(true)); }
  Value getZeros(Type type) {
    return arith::ConstantOp::create(b, b.getZeroAttr(type));
  }

  GemmOp gemm;
  ImplicitLocOpBuilder b;
  Value mask;
};

} // namespace

static RankedTensorType getTileType(Value tile) {
  return cast<RankedTensorType>(tile.getType());
}

static ValueRange branch(ImplicitLocOpBuilder &b, Value condition,
                         TypeRange types, function_ref<Values()> buildThen,
                         function_ref<Values()> buildElse) {
  auto op = scf::IfOp::create(b, types, condition, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(op.thenBlock());
  scf::YieldOp::create(b, buildThen());
  b.setInsertionPointToStart(op.elseBlock());
  scf::YieldOp::create(b, buildElse());
  return op.getResults();
}

Values MaskExpander::loop(int64_t end, int64_t step, ValueRange initial,
                          function_ref<Values(Value, ValueRange)> buildBody) {
  std::array bounds = {getIndex(0), getIndex(end), getIndex(step)};
  if (end <= step)
    return buildBody(bounds[0], initial);
  auto op = scf::ForOp::create(b, bounds[0], bounds[1], bounds[2], initial);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(op.getBody());
  scf::YieldOp::create(b,
                       buildBody(op.getInductionVar(), op.getRegionIterArgs()));
  return op.getResults();
}

/// A cheap mask is computed only in the branches that use it.
static Value remakeIfCheap(OpBuilder &builder, Value mask) {
  IRMapping copies;
  return isCheapTile(mask) ? recompute(builder, mask, copies, isCheapTile)
                           : mask;
}

/// The mask, in the layout of `a`.
Value MaskExpander::buildMask(Value a) {
  Value copy = remakeIfCheap(b, mask);
  Type type = getTileType(a).clone(b.getI1Type());
  return copy.getType() == type ? copy : ConvertLayoutOp::create(b, type, copy);
}

Value MaskExpander::hideTerms(Value a) {
  Value isVisible = buildMask(a);
  return arith::SelectOp::create(b, isVisible, a, getZeros(a.getType()));
}

Value MaskExpander::buildIsFinite(Value buffer) {
  constexpr int64_t groupWarps = 4;
  constexpr int64_t mostGroups = 4;
  constexpr int64_t bytesPerThread = 256;
  // Warpgroups look separately, so that they need not fall into step.
  int64_t warps = getWarps(gemm);
  int64_t voters = warps % groupWarps == 0 && warps <= mostGroups * groupWarps
                       ? groupWarps
                       : warps;
  auto type = cast<MemRefType>(buffer.getType());
  int64_t bytes = getElementBytes(type);
  int64_t rows = type.getDimSize(0);
  int64_t columns = type.getDimSize(1);
  Coordinates part = {
      std::clamp(bytesPerThread * voters * kWarpSize / (columns * bytes),
                 int64_t{1}, rows),
      columns};
  Layout layout = getCoalescedLayout(
      part, 1, std::gcd(columns, kVectorBytes / bytes), bytes, voters);
  layout.replicate(Axis::Warp, warps / voters);
  return loop(rows, part[0], getTrue(), [&](Value row, ValueRange soFar) {
    Value tile = LoadOp::create(b, TileWindow(buffer, {row, getIndex(0)}, part),
                                LayoutAttr::get(b.getContext(), layout));
    return Values{b.createOrFold<arith::AndIOp>(
        AllFiniteOp::create(b, b.getI1Type(), tile, voters), soFar[0])};
  })[0];
}

Value MaskExpander::addVisibleTerms(Value a, Value buffer) {
  using Predicate = arith::CmpIPredicate;
  unsigned width = getTileType(a).getElementTypeBitWidth();
  RankedTensorType bitsType = getTileType(a).clone(b.getIntegerType(width));
  auto getMark = [&](Type type) {
    return createScalarOrSplatConstant(b, b.getLoc(), type,
                                       APInt::getSignMask(width));
  };
  // Negative zeros mark what is hidden, so that the mask takes no registers.
  Value bits = arith::BitcastOp::create(b, bitsType, a);
  Value mark = getMark(bitsType);
  Value zeros = getZeros(bitsType);
  Value looksHidden = arith::CmpIOp::create(b, Predicate::eq, bits, mark);
  bits = arith::SelectOp::create(b, looksHidden, zeros, bits);
  bits = arith::SelectOp::create(b, buildMask(a), bits, mark);

  // Rounded to 16 bits after each term, a large sum would stop growing. So it
  // gets the tile's terms all at once, from f32 if the registers allow.
  constexpr int64_t mostSumsPerThread = 128;
  RankedTensorType sums = gemm.getType();
  bool isNarrow = sums.getElementTypeBitWidth() < 32;
  if (isNarrow &&
      sums.getNumElements() <= mostSumsPerThread * getWarps(gemm) * kWarpSize)
    sums = sums.clone(b.getF32Type());
  auto spread = [&](Value line, int dim) -> Value {
    Type element = getElementTypeOrSelf(line);
    return BroadcastOp::create(b, sums.clone(element), line, dim);
  };
  auto spreadFactor = [&](Value line, int dim) {
    return spread(convertElements(b, b.getLoc(), line, sums.getElementType()),
                  dim);
  };
  int kDim = gemm.getKDim(0);
  auto addTerms = [&](Value k, ValueRange carried) -> Values {
    Value sum = carried[0];
    Value unused = carried[1];
    RankedTensorType places = bitsType.clone(b.getI32Type());
    Value wanted = tensor::SplatOp::create(
        b, places, arith::IndexCastOp::create(b, b.getI32Type(), k),
        ValueRange());
    Value isWanted = arith::CmpIOp::create(
        b, Predicate::eq, IotaOp::create(b, places, kDim), wanted);
    auto line = RankedTensorType::get({gemm.getM()}, bitsType.getElementType());
    Value column = ReduceOp::create(
        b, line, Combiner::OrI,
        arith::SelectOp::create(b, isWanted, unused, zeros), kDim);
    Value isVisible =
        arith::CmpIOp::create(b, Predicate::ne, column, getMark(line));
    Value left =
        spreadFactor(arith::BitcastOp::create(
                         b, line.clone(getElementTypeOrSelf(a)), column),
                     1);

    SmallVector<Value> corner(2, getIndex(0));
    corner[gemm.getKDim(1)] = k;
    Value right = spreadFactor(
        LoadOp::create(b, TileWindow(buffer, corner, {gemm.getN()},
                                     Coordinates{1 - gemm.getKDim(1)})),
        0);
    Value added = math::FmaOp::create(b, left, right, sum);
    // An A that never changed would be unpacked before the loop, into more
    // registers. So the loop clears each column that it has used.
    return {arith::SelectOp::create(b, spread(isVisible, 1), added, sum),
            arith::SelectOp::create(b, isWanted, zeros, unused)};
  };
  if (!isNarrow)
    return loop(gemm.getK(), 1, {gemm.getC(), bits}, addTerms)[0];
  Value terms = loop(gemm.getK(), 1, {getZeros(sums), bits}, addTerms)[0];
  Value total = arith::AddFOp::create(
      b, convertElements(b, b.getLoc(), gemm.getC(), sums.getElementType()),
      terms);
  return convertElements(b, b.getLoc(), total, getElementTypeOrSelf(gemm));
}

/// Moves a product into a branch.
static void multiplyIf(Value condition, GemmOp gemm) {
  ImplicitLocOpBuilder b(gemm.getLoc(), gemm);
  auto op = scf::IfOp::create(b, gemm.getType(), condition,
                              /*withElseRegion=*/true);
  gemm->replaceAllUsesWith(op);
  gemm->moveBefore(op.thenBlock(), op.thenBlock()->end());
  b.setInsertionPointAfter(gemm);
  scf::YieldOp::create(b, gemm.getResult());
  b.setInsertionPointToStart(op.elseBlock());
  scf::YieldOp::create(b, gemm.getC());
}

void MaskExpander::run(const MaskedProduct &product, Value hidesNothing) {
  Value a = gemm.getA();
  if (isa<MemRefType>(a.getType()))
    a = LoadOp::create(b, TileWindow::getWhole(a));
  Value c = gemm.getC();
  gemm.getMaskMutable().clear();
  auto clear = [&] {
    return branch(
        b, hidesNothing, a.getType(), [&] { return Values{a}; },
        [&] { return Values{hideTerms(a)}; })[0];
  };
  if (getElementTypeOrSelf(c).isInteger())
    return gemm.getAMutable().assign(clear());

  if (!product.finalSum)
    explainRefusal(gemm, "a masked product inspects B in each tile where it "
                         "hides something, since its block cannot start anew");

  // Each of these gives A, the accumulator, and whether to multiply.
  SmallVector<Type> types = {a.getType(), c.getType(), b.getI1Type()};
  auto inspect = [&] {
    Value buffer = gemm.getB();
    if (isa<TensorType>(buffer.getType()))
      buffer = stageInShared(b, b.getLoc(), buffer);
    Value isFinite = buildIsFinite(buffer);
    Values results = branch(
        b, isFinite, TypeRange(types).drop_back(),
        [&] { return Values{hideTerms(a), c}; },
        [&] {
          Value sum = addVisibleTerms(a, buffer);
          return Values{getZeros(a.getType()), sum};
        });
    results.push_back(isFinite);
    return results;
  };
  auto takeCare = [&]() -> Values {
    return branch(
        b, hidesNothing, types, [&] { return Values{a, c, getTrue()}; },
        inspect);
  };
  auto speculate = [&] {
    return Values{product.isClearEnough ? a : clear(), c, getTrue()};
  };
  Values operands =
      product.finalSum
          ? Values(branch(b, FirstAttemptOp::create(b, b.getI1Type()), types,
                          speculate, takeCare))
          : takeCare();
  gemm.getAMutable().assign(operands[0]);
  gemm.getCMutable().assign(operands[1]);
  multiplyIf(operands[2], gemm);
}

/// Returns a scalar that implies the mask, and has each selection by the mask
/// skipped where that holds.
static Value boundMask(Value mask, Facts &facts) {
  ImplicitLocOpBuilder b(mask.getLoc(), mask.getContext());
  b.setInsertionPointAfterValue(mask);
  Value hidesNothing = buildAllTrue(b, mask, facts);
  if (matchPattern(hidesNothing, m_Zero()))
    return hidesNothing;
  for (OpOperand *use :
       llvm::to_vector(llvm::make_pointer_range(mask.getUses()))) {
    auto select = dyn_cast<arith::SelectOp>(use->getOwner());
    if (!select || *use != select.getConditionMutable())
      continue;
    b.setInsertionPoint(select);
    select->replaceAllUsesWith(branch(
        b, hidesNothing, select.getType(),
        [&] { return Values{select.getTrueValue()}; },
        [&] {
          IRMapping mapping;
          for (Value input : {mask, Value(select.getFalseValue())})
            mapping.map(input, remakeIfCheap(b, input));
          return Values(b.clone(*select, mapping)->getResults());
        }));
  }
  return hidesNothing;
}

void tile::expandMasks(GridOp grid, Facts &facts) {
  SmallVector<MaskedProduct> products;
  for (GemmOp gemm : collect<GemmOp>(grid)) {
    Value mask = gemm.getMask();
    if (mask && isa<TensorType>(mask.getType())) {
      products.push_back({gemm});
    } else if (mask) {
      gemm.getMaskMutable().clear();
      multiplyIf(mask, gemm);
    }
  }
  if (products.empty())
    return;
  if (isRepeatable(grid))
    for (MaskedProduct &product : products) {
      if (getElementTypeOrSelf(product.gemm).isInteger())
        continue;
      product.finalSum = findFinalSum(product.gemm);
      product.isClearEnough =
          product.finalSum && isZeroOrSpecialWhereHidden(product.gemm);
    }

  DenseSet<Value> checked;
  for (const MaskedProduct &product : products)
    if (product.finalSum && checked.insert(product.finalSum).second) {
      OpBuilder builder(grid);
      builder.setInsertionPointAfterValue(product.finalSum);
      ExpectFiniteOp::create(builder, product.gemm->getLoc(), product.finalSum);
    }
  DenseMap<Value, Value> bounds;
  for (MaskedProduct &product : products) {
    Value mask = product.gemm.getMask();
    auto [bound, isNew] = bounds.try_emplace(mask);
    if (isNew)
      bound->second = boundMask(mask, facts);
    MaskExpander(product.gemm).run(product, bound->second);
  }
  eraseDeadOps(grid);
  // It may remember values that are gone.
  facts = {};
}
