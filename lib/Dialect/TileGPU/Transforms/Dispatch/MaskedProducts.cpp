//===- MaskedProducts.cpp - Products that leave terms out -----------------===//
//
// Zeros in A hide terms only while B is finite, since zero times infinity is
// NaN. So a masked product becomes
//
//   if (the mask may hide something) {
//     if (B is finite) a = mask ? a : 0;
//     else for each slice of K {
//       c += the visible terms whose factor in B is not finite;
//       c += (mask ? a : 0) * (b is finite ? b : its sign);
//     }
//   }
//   if (the loop has not run) c += a * b;
//
// The slices are those that the whole product would sum one after another, so
// an element that sees only finite values has the same bits either way.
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
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Analysis/Marks.h"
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

  /// `hidesNothing` is a scalar that implies the mask. Returns the product that
  /// runs if B is not finite, or null if it always is.
  GemmOp run(const MaskedProduct &product, Value hidesNothing);

private:
  Value buildMask(Value a);
  Value hideTerms(Value a);
  Value buildIsFinite(Value buffer);
  Value markHiddenTerms(Value a);
  Value getSlice(Value tile, Value start, int64_t length);
  Value loadFromB(Value buffer, Value start, std::optional<int64_t> length);
  Value addSpecialTerms(Value sum, Value marked, Value buffer, Value start);
  Value multiplyCarefully(Value a, Value buffer);

  Value getBits(Value tile);
  Value getSplat(Value like, const APInt &bits) {
    return createScalarOrSplatConstant(b, b.getLoc(), like.getType(), bits);
  }
  Value isSpecial(Value tile);
  Value replaceSpecials(Value tile);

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
  GemmOp careful;
};

} // namespace

static RankedTensorType getTileType(Value tile) {
  return cast<RankedTensorType>(tile.getType());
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

static const llvm::fltSemantics &getFormat(Value tile) {
  return cast<FloatType>(getElementTypeOrSelf(tile)).getFloatSemantics();
}

Value MaskExpander::getBits(Value tile) {
  RankedTensorType type = getTileType(tile);
  return arith::BitcastOp::create(
      b, type.clone(b.getIntegerType(type.getElementTypeBitWidth())), tile);
}

/// Whether each element is infinite or NaN.
Value MaskExpander::isSpecial(Value tile) {
  Value bits = getBits(tile);
  Value special = getSplat(bits, getSpecialBits(getFormat(tile)));
  return arith::CmpIOp::create(b, arith::CmpIPredicate::eq,
                               arith::AndIOp::create(b, bits, special),
                               special);
}

/// A one of the same sign, unlike a zero, agrees with an infinite factor in A.
Value MaskExpander::replaceSpecials(Value tile) {
  APInt one = APFloat::getOne(getFormat(tile)).bitcastToAPInt();
  Value bits = getBits(tile);
  Value sign = arith::AndIOp::create(
      b, bits, getSplat(bits, APInt::getSignMask(one.getBitWidth())));
  Value unit = arith::OrIOp::create(b, sign, getSplat(bits, one));
  return arith::BitcastOp::create(
      b, tile.getType(),
      arith::SelectOp::create(b, isSpecial(tile), unit, bits));
}

static APInt getMark(Value bits) {
  return APInt::getSignMask(getTileType(bits).getElementTypeBitWidth());
}

/// The bits of `a`, in which negative zeros stand for what is hidden and for
/// nothing else, so that the mask takes no registers.
Value MaskExpander::markHiddenTerms(Value a) {
  Value bits = getBits(a);
  Value mark = getSplat(bits, getMark(bits));
  Value looksHidden =
      arith::CmpIOp::create(b, arith::CmpIPredicate::eq, bits, mark);
  bits =
      arith::SelectOp::create(b, looksHidden, getZeros(bits.getType()), bits);
  return arith::SelectOp::create(b, buildMask(a), bits, mark);
}

/// The part along K of a tile like A, from a multiple of `length` on.
Value MaskExpander::getSlice(Value tile, Value start, int64_t length) {
  if (length == gemm.getK())
    return tile;
  int kDim = gemm.getKDim(0);
  Coordinates shape(getTileType(tile).getShape());
  shape[kDim] = length;
  auto type = RankedTensorType::get(shape, getElementTypeOrSelf(tile));
  Coordinates offsets = {0, 0};
  Value chosen = SliceOp::create(b, type, tile, offsets);
  while ((offsets[kDim] += length) < gemm.getK()) {
    Value isWanted = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, start,
                                           getIndex(offsets[kDim]));
    chosen = arith::SelectOp::create(
        b, isWanted, SliceOp::create(b, type, tile, offsets), chosen);
  }
  return chosen;
}

/// A slice of B along K or, without a length, one line of it.
Value MaskExpander::loadFromB(Value buffer, Value start,
                              std::optional<int64_t> length) {
  int kDim = gemm.getKDim(1);
  SmallVector<Value> corner(2, getIndex(0));
  corner[kDim] = start;
  if (!length)
    return LoadOp::create(
        b, TileWindow(buffer, corner, {gemm.getN()}, Coordinates{1 - kDim}));
  Coordinates shape(2, gemm.getN());
  shape[kDim] = *length;
  return LoadOp::create(b, TileWindow(buffer, corner, shape));
}

/// Adds the visible terms of a slice whose factor in B is not finite.
Value MaskExpander::addSpecialTerms(Value sum, Value marked, Value buffer,
                                    Value start) {
  using Predicate = arith::CmpIPredicate;
  RankedTensorType sums = gemm.getType();
  auto spread = [&](Value line, int dim) -> Value {
    return BroadcastOp::create(b, sums.clone(getElementTypeOrSelf(line)), line,
                               dim);
  };
  auto spreadFactor = [&](Value line, int dim) {
    return spread(convertElements(b, b.getLoc(), line, sums.getElementType()),
                  dim);
  };
  int kDim = gemm.getKDim(0);
  RankedTensorType slice = getTileType(marked);
  auto addTerms = [&](Value k, ValueRange carried) -> Values {
    RankedTensorType places = slice.clone(b.getI32Type());
    Value wanted = tensor::SplatOp::create(
        b, places, arith::IndexCastOp::create(b, b.getI32Type(), k),
        ValueRange());
    Value isWanted = arith::CmpIOp::create(
        b, Predicate::eq, IotaOp::create(b, places, kDim), wanted);
    auto line = RankedTensorType::get({gemm.getM()}, slice.getElementType());
    Value column = ReduceOp::create(
        b, line, Combiner::OrI,
        arith::SelectOp::create(b, isWanted, marked, getZeros(slice)), kDim);
    Value isVisible = arith::CmpIOp::create(b, Predicate::ne, column,
                                            getSplat(column, getMark(column)));
    Value left = arith::BitcastOp::create(
        b, line.clone(getElementTypeOrSelf(gemm.getA())), column);
    Value right =
        loadFromB(buffer, arith::AddIOp::create(b, start, k), std::nullopt);
    Value counts = arith::AndIOp::create(b, spread(isVisible, 1),
                                         spread(isSpecial(right), 0));
    Value rows = spreadFactor(left, 1);
    Value added =
        math::FmaOp::create(b, rows, spreadFactor(right, 0), carried[0]);
    return {arith::SelectOp::create(b, counts, added, carried[0])};
  };
  return loop(slice.getDimSize(kDim), 1, sum, addTerms)[0];
}

/// The shortest slices of K that no family's partial sums cross.
static int64_t getSliceLength(GemmOp gemm) {
  if (needsPromotion(gemm))
    return gemm.getK() % kPromotionInterval == 0 ? kPromotionInterval
                                                 : gemm.getK();
  return std::gcd(gemm.getK(),
                  getElementBytes(gemm.getB().getType()) == 1 ? 32 : 16);
}

Value MaskExpander::multiplyCarefully(Value a, Value buffer) {
  Value marked = markHiddenTerms(a);
  int64_t length = getSliceLength(gemm);
  auto addSlice = [&](Value start, ValueRange carried) -> Values {
    Value left = getSlice(marked, start, length);
    Value sum = addSpecialTerms(carried[0], left, buffer, start);
    Value right = stageInShared(
        b, b.getLoc(), replaceSpecials(loadFromB(buffer, start, length)));
    left = arith::BitcastOp::create(
        b, getTileType(left).clone(getElementTypeOrSelf(a)), left);
    careful = cast<GemmOp>(b.clone(*gemm));
    careful->setOperands({left, right, sum});
    return {careful};
  };
  Value sum = loop(gemm.getK(), length, gemm.getC(), addSlice)[0];
  markCold(sum.getDefiningOp());
  return sum;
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

GemmOp MaskExpander::run(const MaskedProduct &product, Value hidesNothing) {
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
  if (getElementTypeOrSelf(c).isInteger()) {
    gemm.getAMutable().assign(clear());
    return {};
  }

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
          Value sum = multiplyCarefully(a, buffer);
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
  return careful;
}

SmallVector<CarefulProduct> tile::expandMasks(GridOp grid, Facts &facts) {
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
    return {};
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
  SmallVector<CarefulProduct> careful;
  for (MaskedProduct &product : products) {
    Value mask = product.gemm.getMask();
    auto [bound, isNew] = bounds.try_emplace(mask);
    if (isNew)
      bound->second = boundMask(mask, facts);
    if (GemmOp slice = MaskExpander(product.gemm).run(product, bound->second))
      careful.push_back({slice, product.gemm});
  }
  eraseDeadOps(grid);
  // It may remember values that are gone.
  facts = {};
  return careful;
}
