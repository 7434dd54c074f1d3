//===- FoldExponents.cpp - Gives a softmax one instruction before its exp -===//
//
// exp(x * c - max) takes a product, a difference and another product with
// log2(e). It becomes exp2(fma(x, f, -o)), with f and o computed for each row.
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "tile/Dialect/Tile/Transforms/Passes.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"

#include <numbers>

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_FOLDEXPONENTSPASS
#include "tile/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace tile

/// The fma does not cancel the rounding of the maximum. Beyond this magnitude
/// that could overflow, so such a row's exponents are scaled down to it. Only
/// differences of a few units in the last place then count for less.
static constexpr float kLargestMaximum = 0x1p23F;
/// The reciprocal of anything larger may be flushed to zero.
static constexpr float kLargestDivisor = 0x1p126F;
/// Between these, a factor neither overflows nor vanishes in that scaling.
static constexpr float kLeastFactor = 0x1p-20F;
static constexpr float kLargestFactor = 0x1p100F;

namespace {

/// `tile * factor`, with a positive factor.
struct Scaled {
  Value tile;
  float factor = 1;
};

class ExponentFolder {
public:
  void fold(math::ExpOp exp);

private:
  Scaled unscale(Value tile);
  bool hoistFactors(Value maximum, int depth = 0);

  DenseMap<Value, Scaled> known;
};

} // namespace

static Value createConstant(ImplicitLocOpBuilder &b, Type type, float value) {
  return arith::ConstantOp::create(
      b, DenseElementsAttr::get(cast<ShapedType>(type), value));
}

static std::optional<float> getFactor(Value tile) {
  if (auto splat = tile.getDefiningOp<tensor::SplatOp>())
    tile = splat.getInput();
  APFloat constant(0.0F);
  if (!matchPattern(tile, m_ConstantFloat(&constant)))
    return std::nullopt;
  float factor = constant.convertToFloat();
  return factor >= kLeastFactor && factor <= kLargestFactor
             ? std::optional(factor)
             : std::nullopt;
}

/// Scores that a product has rounded lose nothing by one more rounding of their
/// maximum. Loaded ones are exact, and their kernel waits for memory anyway.
static bool comesFromProduct(Value tile) {
  constexpr size_t mostOps = 32;
  llvm::SetVector<Value> reached;
  reached.insert(tile);
  for (size_t next = 0; next < std::min(reached.size(), mostOps); ++next) {
    Operation *op = reached[next].getDefiningOp();
    if (isa_and_present<GemmOp>(op))
      return true;
    if (op && (op->hasTrait<OpTrait::Elementwise>() || isa<TransposeOp>(op)))
      for (Value operand : op->getOperands())
        if (isa<FloatType>(getElementTypeOrSelf(operand)))
          reached.insert(operand);
  }
  return false;
}

/// A positive factor passes through masks that give -inf.
Scaled ExponentFolder::unscale(Value tile) {
  if (auto found = known.find(tile); found != known.end())
    return found->second;
  Scaled scaled = {tile};
  if (auto product = tile.getDefiningOp<arith::MulFOp>()) {
    for (int side : {0, 1})
      if (std::optional<float> factor = getFactor(product.getOperand(side)))
        scaled = {product.getOperand(1 - side), *factor};
  } else if (auto select = tile.getDefiningOp<arith::SelectOp>()) {
    for (int side : {1, 2}) {
      if (!matchPattern(select.getOperand(3 - side), m_NegInfFloat()))
        continue;
      Scaled inner = unscale(select.getOperand(side));
      if (inner.factor == 1)
        continue;
      Operation *copy = OpBuilder(select).clone(*select);
      copy->setOperand(side, inner.tile);
      scaled = {copy->getResult(0), inner.factor};
    }
  }
  return known[tile] = scaled;
}

/// True if a maximum along a tile goes into the value. Those maxima are then
/// taken before the tile is scaled, which gives the same bits.
bool ExponentFolder::hoistFactors(Value maximum, int depth) {
  constexpr int mostSteps = 4;
  Operation *op = maximum.getDefiningOp();
  if (!op || depth > mostSteps)
    return false;
  if (isa<arith::MaximumFOp, arith::MaxNumFOp, arith::SelectOp, arith::MulFOp>(
          op))
    return llvm::count_if(llvm::to_vector(op->getOperands()),
                          [&](Value operand) {
                            return hoistFactors(operand, depth + 1);
                          }) > 0;
  auto reduce = dyn_cast<ReduceOp>(op);
  if (!reduce || !reduce.getType().getElementType().isF32() ||
      !llvm::is_contained(
          {arith::AtomicRMWKind::maximumf, arith::AtomicRMWKind::maxnumf},
          reduce.getArithKind()))
    return false;
  if (auto [tile, factor] = unscale(reduce.getSource()); factor != 1) {
    reduce.getSourceMutable().assign(tile);
    ImplicitLocOpBuilder b(reduce.getLoc(), reduce->getNextNode());
    auto scaled = arith::MulFOp::create(
        b, reduce, createConstant(b, reduce.getType(), factor));
    reduce.getResult().replaceAllUsesExcept(scaled, scaled);
  }
  return true;
}

void ExponentFolder::fold(math::ExpOp exp) {
  using enum arith::FastMathFlags;
  auto difference = exp.getOperand().getDefiningOp<arith::SubFOp>();
  if (!difference)
    return;
  // Fused with a product before it, the difference would miss the rounding that
  // the maximum had, and a huge score would not cancel.
  difference.setFastmath(bitEnumClear(difference.getFastmath(), contract));
  auto spread = difference.getRhs().getDefiningOp<BroadcastOp>();
  if (!spread || !getElementTypeOrSelf(exp).isF32() ||
      !bitEnumContainsAll(exp.getFastmath(), afn | contract) ||
      !comesFromProduct(difference.getLhs()) ||
      !hoistFactors(spread.getSource()))
    return;
  explainChoice(exp, "factors are folded into the exponential");
  auto [tile, factor] = unscale(difference.getLhs());
  Value maximum = spread.getSource();
  ImplicitLocOpBuilder b(exp.getLoc(), exp);
  auto constant = [&](float value) {
    return createConstant(b, maximum.getType(), value);
  };
  auto broadcast = [&](Value row) {
    return BroadcastOp::create(b, spread.getType(), row, spread.getDim());
  };
  Value divisor = math::AbsFOp::create(b, maximum);
  divisor = arith::MaxNumFOp::create(b, divisor, constant(kLargestMaximum));
  divisor = arith::MinNumFOp::create(b, divisor, constant(kLargestDivisor));
  Value unit = arith::DivFOp::create(
      b, constant(-kLargestMaximum * std::numbers::log2e_v<float>), divisor,
      afn);
  Value factors = broadcast(arith::MulFOp::create(b, unit, constant(-factor)));
  Value offsets = broadcast(arith::MulFOp::create(b, unit, maximum));
  exp.replaceAllUsesWith(
      math::Exp2Op::create(b, math::FmaOp::create(b, tile, factors, offsets),
                           exp.getFastmath())
          .getResult());
}

/// True of `exp(c - maxnum(c, x))` with a finite c, which lies from 0 to 1. By
/// this the first step of an online softmax scales its empty total.
static bool isFirstDecay(Value value) {
  auto exp = value.getDefiningOp<math::ExpOp>();
  auto difference =
      exp ? exp.getOperand().getDefiningOp<arith::SubFOp>() : nullptr;
  auto maximum = difference
                     ? difference.getRhs().getDefiningOp<arith::MaxNumFOp>()
                     : nullptr;
  APFloat floor(0.0F);
  return maximum &&
         llvm::is_contained(maximum->getOperands(), difference.getLhs()) &&
         matchPattern(difference.getLhs(), m_ConstantFloat(&floor)) &&
         floor.isFinite();
}

namespace {
struct FoldExponentsPass
    : tile::impl::FoldExponentsPassBase<FoldExponentsPass> {
  LogicalResult run(ModuleOp module) override {
    module.walk([](arith::MulFOp product) {
      for (int side : {0, 1})
        if (isZero(product.getOperand(side)) &&
            isFirstDecay(product.getOperand(1 - side)))
          product.replaceAllUsesWith(product.getOperand(side));
    });
    ExponentFolder folder;
    for (math::ExpOp exp : collect<math::ExpOp>(module))
      folder.fold(exp);
    eraseDeadOps(module);
    return success();
  }
};
} // namespace
