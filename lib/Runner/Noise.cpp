//===- Noise.cpp - How far a correct result may be from the reference's ---===//

#include "Noise.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Compiler/Frontend.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace tile;

/// Zero for anything but floats.
static double getEpsilonOf(Value value) {
  std::optional<ElementType> type = getRuntimeType(getElementTypeOrSelf(value));
  return type && isFloat(*type) ? getEpsilon(*type) : 0;
}

/// Roundings to nearest add up like a random walk. This is about ten standard
/// deviations of it.
static double getSumNoise(double epsilon, double terms) {
  return epsilon * (4 + (1.5 * std::sqrt(terms)));
}

template <typename ProductOp>
static double getProductNoise(ProductOp op, double terms) {
  double epsilon = getEpsilonOf(op.getC());
  if (epsilon == 0)
    return 0;
  terms = std::max<double>(
      terms, llvm::max_element(op.getA().getType().getShape())[0]);
  // Tensor cores truncate each instruction's sum, so those errors have one
  // sign. For fp8 inputs, some keep only 13 bits of its fraction, for as long
  // as it is not promoted.
  double truncation =
      std::min(epsilon, getEpsilon(ElementType::F32)) * terms / 4;
  double unpromoted =
      op.isFast() ? terms : std::min<double>(terms, kPromotionInterval);
  if (getElementBytes(op.getA().getType()) == 1)
    truncation += 0x1p-13 * (8 + (unpromoted / 32));
  return getSumNoise(epsilon, terms) + truncation +
         (op.getTf32() ? 4 * 0x1p-10 : 0);
}

/// The error of combining that many elements like those of `value`.
static double getCombinerNoise(Combiner combiner, Value value, int64_t terms) {
  arith::AtomicRMWKind kind =
      getArithKind(combiner, getElementTypeOrSelf(value));
  bool rounds =
      kind == arith::AtomicRMWKind::addf || kind == arith::AtomicRMWKind::mulf;
  return rounds ? getSumNoise(getEpsilonOf(value), static_cast<double>(terms))
                : 0;
}

/// A region that only compares and selects gives the same in any order.
template <typename OpT>
static double getRegionNoise(OpT op) {
  double epsilon = 0;
  op.getBody()->walk([&](Operation *nested) {
    if (isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::DivFOp,
            math::FmaOp, math::SqrtOp>(nested))
      epsilon = std::max(epsilon, getEpsilonOf(nested->getResult(0)));
  });
  auto source = cast<ShapedType>(op.getSources().front().getType());
  return getSumNoise(epsilon,
                     static_cast<double>(source.getDimSize(op.getDim())));
}

/// The error that `op` may add to exact operands.
static double getOwnNoise(Operation *op, double terms) {
  if (auto atomic = dyn_cast<AtomicOp>(op))
    return getCombinerNoise(atomic.getCombiner(), atomic.getTarget(),
                            static_cast<int64_t>(terms));
  if (op->getNumResults() == 0)
    return 0;
  double epsilon = getEpsilonOf(op->getResult(0));
  if (auto fast = dyn_cast<arith::ArithFastMathInterface>(op)) {
    arith::FastMathFlagsAttr flags = fast.getFastMathFlagsAttr();
    if (epsilon > 0 && flags && flags.getValue() != arith::FastMathFlags::none)
      // The hardware's least accurate function, tanh, has 11 good bits.
      return (8 * epsilon) + (isa<math::MathDialect>(op->getDialect()) &&
                                      epsilon > getEpsilon(ElementType::F64)
                                  ? 0x1p-10
                                  : 0);
  }
  return llvm::TypeSwitch<Operation *, double>(op)
      .Case<GemmOp, GemmAsyncOp>(
          [&](auto product) { return getProductNoise(product, terms); })
      .Case<ReduceOp, ScanOp>([&](auto along) {
        return getCombinerNoise(
            along.getCombiner(), along,
            along.getSource().getType().getDimSize(along.getDim()));
      })
      .Case<CombineOp, AssociativeScanOp>(
          [](auto along) { return getRegionNoise(along); })
      .Case([&](AtomicRMWOp atomic) {
        return atomic.getCombiner()
                   ? getCombinerNoise(*atomic.getCombiner(), atomic,
                                      static_cast<int64_t>(terms))
                   : 0;
      })
      .Case<math::AbsFOp, math::CeilOp, math::CopySignOp, math::FloorOp,
            math::FmaOp, math::RoundEvenOp, math::RoundOp, math::SqrtOp,
            math::TruncOp>([](auto) { return 0; })
      .Default([&](Operation *op) {
        // Narrow types are computed in f32, and then rounded.
        return isa<math::MathDialect>(op->getDialect())
                   ? epsilon +
                         (8 * std::min(epsilon, getEpsilon(ElementType::F32)))
                   : 0;
      });
}

/// True if `user` makes new numbers of its operands, and does not just move
/// them.
static bool computes(Operation *user) {
  if (auto copy = dyn_cast<CopyOp>(user))
    return getEpsilonOf(copy.getSource()) != getEpsilonOf(copy.getTarget());
  return isa<ProductOpInterface, ReduceOp, ScanOp, AtomicOp, AtomicRMWOp>(
             user) ||
         isa<arith::ArithDialect, math::MathDialect>(user->getDialect());
}

namespace {

/// The float values and memrefs that depend on some value, and the coarsest
/// rounding on the way to anything that is computed from them.
class Influence {
public:
  explicit Influence(ValueRange sources) {
    add(sources);
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
    for (size_t next = 0; next < reached.size(); ++next) {
      Value value = reached[next];
      for (OpOperand &use : value.getUses())
        follow(use);
      if (isa<MemRefType>(value.getType()))
        addParents(value);
    }
  }

  bool reaches(Value value) const { return reached.contains(value); }
  double getCoarsestEpsilon() const { return coarsestEpsilon; }

private:
  void add(ValueRange values) {
    for (Value value : values)
      if (getEpsilonOf(value) > 0 || isa<TokenType>(value.getType()))
        reached.insert(value);
  }

  void follow(OpOperand &use) {
    Operation *user = use.getOwner();
    if (isa<MemoryEffectOpInterface>(user) &&
        hasEffect<MemoryEffects::Write>(user, use.get()))
      return;
    if (computes(user))
      coarsestEpsilon = std::max(coarsestEpsilon, getEpsilonOf(use.get()));
    for (Value operand : user->getOperands())
      if (isa<MemoryEffectOpInterface>(user) &&
          hasEffect<MemoryEffects::Write>(user, operand))
        add(operand);

    if (user->hasTrait<OpTrait::IsTerminator>())
      user = user->getParentOp();
    if (!isa<RegionBranchOpInterface>(user))
      return add(user->getResults());
    // Loops and conditions pass values on without changing their types.
    auto addAlike = [&](ValueRange values) {
      for (Value value : values)
        if (value.getType() == use.get().getType())
          add(value);
    };
    addAlike(user->getResults());
    for (Region &region : user->getRegions())
      addAlike(region.getArguments());
  }

  /// What is written to a view is in its parent too.
  void addParents(Value memref) {
    Operation *maker = memref.getDefiningOp();
    if (!maker)
      maker = memref.getParentBlock()->getParentOp();
    auto addMemRefs = [&](Operation *op) {
      for (Value operand : op->getOperands())
        if (isa<MemRefType>(operand.getType()))
          add(operand);
    };
    addMemRefs(maker);
    for (Region &region : maker->getRegions())
      for (Block &block : region)
        addMemRefs(&block.back());
  }

  SetVector<Value> reached;
  double coarsestEpsilon = 0;
};

} // namespace

SmallVector<double> tile::estimateNoise(func::FuncOp program,
                                        int64_t longestSum) {
  SmallVector<double> noise(program.getNumArguments());
  SmallVector<double> coarsest(noise.size());
  program.walk([&](Operation *op) {
    double own = getOwnNoise(op, static_cast<double>(longestSum));
    if (own == 0)
      return;
    SmallVector<Value> outputs(op->getResults());
    if (auto atomic = dyn_cast<AtomicOp>(op))
      outputs = {atomic.getTarget()};
    else if (auto fetch = dyn_cast<AtomicRMWOp>(op))
      outputs.push_back(fetch.getTarget());
    else if (auto product = dyn_cast<GemmAsyncOp>(op);
             product && isTmemRef(product.getC().getType()))
      outputs = {product.getC()};
    const Influence influence(outputs);
    for (auto [index, argument] : llvm::enumerate(program.getArguments())) {
      if (!influence.reaches(argument))
        continue;
      noise[index] = std::hypot(noise[index], own);
      coarsest[index] =
          std::max(coarsest[index], influence.getCoarsestEpsilon());
    }
  });
  // The least error can tip the rounding of an intermediate value.
  for (auto [total, epsilon] : llvm::zip_equal(noise, coarsest))
    total += 4 * epsilon;
  return noise;
}
