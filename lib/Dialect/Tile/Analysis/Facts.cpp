//===- Facts.cpp - Ranges, divisors and alignments of values --------------===//

#include "tile/Dialect/Tile/Analysis/Facts.h"

#include "FactArithmetic.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Dialect/Tile/IR/ArgumentFacts.h"
#include "tile/Dialect/Tile/IR/SplitHints.h"
#include "tile/Dialect/Tile/IR/TileOps.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

#include <numeric>

using namespace mlir;
using namespace tile;

/// Longer chains of definitions are cut off, to bound the recursion.
static constexpr unsigned kMaxDepth = 200;
static constexpr int64_t kWorkspaceAlignment = 256;

/// The values of an index that starts at `lower` and stays below `upper`.
static Fact getInduction(Fact lower, Fact upper, Fact step) {
  Fact fact{lower.min, upper.max > lower.min ? upper.max - 1 : lower.min,
            std::gcd(lower.divisor, step.divisor)};
  if (fact.divisor > 1 && fact.max > 0)
    fact.max = std::max(fact.min, fact.max - fact.max % fact.divisor);
  return fact;
}

OpFoldResult tile::getUpperBound(Value index) {
  auto argument = dyn_cast<BlockArgument>(index);
  if (!argument)
    return {};
  if (auto grid = dyn_cast<GridOp>(argument.getOwner()->getParentOp()))
    return grid.getBounds()[argument.getArgNumber()];
  // A loop's other arguments are what it carries.
  auto loop = dyn_cast<scf::ForOp>(argument.getOwner()->getParentOp());
  return loop && index == loop.getInductionVar() && !loop.getUnsignedCmp()
             ? getWholeBound(loop.getUpperBound())
             : OpFoldResult();
}

/// True if the loop compares its bounds as the signed numbers that facts are.
static bool countsSigned(scf::ForOp loop, Facts &facts) {
  return !loop.getUnsignedCmp() || (facts.get(loop.getLowerBound()).min >= 0 &&
                                    facts.get(loop.getUpperBound()).min >= 0);
}

/// How many trips may have ended, before one that begins or after the loop.
static Fact countEndedTrips(scf::ForOp loop, bool isAfter, Facts &facts) {
  Fact length =
      facts.get(loop.getUpperBound()) + negate(facts.get(loop.getLowerBound()));
  if (!countsSigned(loop, facts) || length.max == Fact().max)
    return {};
  int64_t trips = llvm::divideCeilSigned(
      length.max, std::max<int64_t>(facts.get(loop.getStep()).min, 1));
  return {0, std::max<int64_t>(trips, 1) - (isAfter ? 0 : 1)};
}

/// What has been added to `start` to make `value`, if that is how it is made.
static std::optional<Fact> findIncrement(Value value, Value start, Facts &facts,
                                         int budget = 6) {
  if (value == start)
    return Fact::getConstant(0);
  if (budget == 0)
    return std::nullopt;
  auto find = [&](Value from) {
    return findIncrement(from, start, facts, budget - 1);
  };
  auto findEither = [&](Value a, Value b) {
    std::optional<Fact> first = find(a);
    std::optional<Fact> second = first ? find(b) : first;
    return second ? first->join(*second) : second;
  };
  auto result = dyn_cast<OpResult>(value);
  if (!result) {
    auto argument = cast<BlockArgument>(value);
    auto loop = dyn_cast<scf::WhileOp>(argument.getOwner()->getParentOp());
    // Within one trip, the body gets what the test has passed on.
    if (loop && argument.getOwner() == loop.getAfterBody() &&
        start.getParentBlock() == loop.getBeforeBody())
      return find(loop.getConditionOp().getArgs()[argument.getArgNumber()]);
    return std::nullopt;
  }

  Operation *op = result.getOwner();
  unsigned number = result.getResultNumber();
  if (isa<arith::AddIOp, arith::SubIOp>(op)) {
    bool adds = isa<arith::AddIOp>(op);
    if (std::optional<Fact> sum = find(op->getOperand(0))) {
      Fact term = facts.get(op->getOperand(1));
      return *sum + (adds ? term : negate(term));
    }
    if (std::optional<Fact> sum = adds ? find(op->getOperand(1)) : std::nullopt)
      return *sum + facts.get(op->getOperand(0));
  } else if (auto select = dyn_cast<arith::SelectOp>(op)) {
    return findEither(select.getTrueValue(), select.getFalseValue());
  } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
    return findEither(branch.thenYield().getOperand(number),
                      branch.elseYield().getOperand(number));
  } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
    std::optional<Fact> before = find(loop.getInitArgs()[number]);
    std::optional<Fact> each =
        findIncrement(loop.getYieldedValues()[number],
                      loop.getRegionIterArg(number), facts, budget - 1);
    if (before && each)
      return *before + *each * countEndedTrips(loop, /*isAfter=*/true, facts);
  }
  return std::nullopt;
}

/// What a loop carries once `trips` have ended. It starts as `first`, and each
/// trip takes it as `argument` and replaces it by `next`.
static Fact getCarried(Value first, Value argument, Value next, Fact trips,
                       Facts &facts) {
  if (std::optional<Fact> increment = findIncrement(next, argument, facts))
    return wrap(facts.get(first) + *increment * trips, argument.getType());
  return facts.get(first).join(facts.get(next));
}

static Fact getCarried(scf::ForOp loop, unsigned number, bool isAfter,
                       Facts &facts) {
  return getCarried(loop.getInitArgs()[number], loop.getRegionIterArg(number),
                    loop.getYieldedValues()[number],
                    countEndedTrips(loop, isAfter, facts), facts);
}

Fact Facts::get(OpFoldResult value) {
  if (auto attribute = dyn_cast<Attribute>(value))
    return Fact::getConstant(cast<IntegerAttr>(attribute).getInt());
  return get(cast<Value>(value));
}

Fact Facts::get(Value value) {
  if (!value)
    return Fact::getConstant(0);
  if (auto found = known.find(value); found != known.end())
    return found->second;
  if (depth > kMaxDepth || !value.getType().isIntOrIndex())
    return getAnyValue(value.getType());
  llvm::SaveAndRestore nested(depth, depth + 1);
  // A value that depends on itself sees that nothing is known.
  known[value] = getAnyValue(value.getType());
  Fact fact = derive(value);
  if (fact.getValue())
    fact = Fact::getConstant(fact.min);
  known[value] = fact;
  return fact;
}

Fact Facts::derive(Value value) {
  if (APInt constant; matchPattern(value, m_ConstantInt(&constant)))
    return Fact::getConstant(constant.getSExtValue());
  if (auto argument = dyn_cast<BlockArgument>(value))
    return deriveArgument(argument);
  return deriveResult(cast<OpResult>(value));
}

Fact Facts::deriveArgument(BlockArgument argument) {
  Fact fact = getAnyValue(argument.getType());
  Operation *owner = argument.getOwner()->getParentOp();
  unsigned number = argument.getArgNumber();
  if (auto function = dyn_cast<FunctionOpInterface>(owner)) {
    ArgumentFacts stated = ArgumentFacts::get(function, number);
    fact.divisor = stated.multipleOf.front();
    if (stated.atMost && *stated.atMost < fact.max) {
      fact.max = *stated.atMost;
      fact.min = -fact.max;
    }
  } else if (auto grid = dyn_cast<GridOp>(owner)) {
    fact = getInduction(Fact::getConstant(0), get(getUpperBound(argument)),
                        Fact::getConstant(grid.getSteps()[number]));
  } else if (auto loop = dyn_cast<scf::ForOp>(owner)) {
    if (argument != loop.getInductionVar())
      return getCarried(loop, number - 1, /*isAfter=*/false, *this);
    if (countsSigned(loop, *this))
      return getInduction(get(loop.getLowerBound()), get(loop.getUpperBound()),
                          get(loop.getStep()));
  } else if (auto loop = dyn_cast<scf::WhileOp>(owner)) {
    if (argument.getOwner() == loop.getAfterBody())
      return get(loop.getConditionOp().getArgs()[number]);
    return getCarried(loop.getInits()[number], argument,
                      loop.getYieldOp().getOperand(number), Fact(), *this);
  }
  return fact;
}

Fact Facts::deriveResult(OpResult result) {
  Operation *op = result.getOwner();
  unsigned number = result.getResultNumber();
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return get(branch.thenYield().getOperand(number))
        .join(get(branch.elseYield().getOperand(number)));
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return getCarried(loop, number, /*isAfter=*/true, *this);
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return get(loop.getConditionOp().getArgs()[number]);
  if (auto dim = dyn_cast<memref::DimOp>(op)) {
    MemRefFacts memref = getMemRef(dim.getSource());
    std::optional<int64_t> axis = dim.getConstantIndex();
    if (!axis || *axis < 0 || *axis >= std::ssize(memref.sizes))
      return {.min = 0};
    // A view reports the size that it was given, even a negative one.
    if (auto view = dim.getSource().getDefiningOp<ViewOp>())
      return get(view.getMixedSizes()[*axis]);
    return isView(dim.getSource().getType()) ? Fact() : memref.sizes[*axis];
  }
  if (auto layout = dyn_cast<memref::ExtractStridedMetadataOp>(op);
      layout && isa<BlockArgument>(layout.getSource()))
    for (auto [stride, fact] : llvm::zip_equal(
             layout.getStrides(), getMemRef(layout.getSource()).strides))
      if (stride == result)
        return fact;
  if (op->getNumOperands() == 0 ||
      !llvm::all_of(op->getOperandTypes(),
                    [](Type type) { return type.isIntOrIndex(); }))
    return getAnyValue(result.getType());
  return applyArithmetic(
      result, llvm::map_to_vector(op->getOperands(),
                                  [&](Value value) { return get(value); }));
}

/// Adds what the type says, which is exact.
static void applyType(MemRefFacts &facts, MemRefType type) {
  facts.sizes.resize(type.getRank());
  facts.strides.resize(type.getRank());
  SmallVector<int64_t> strides = type.getStridesAndOffset().first;
  Fact dense = Fact::getConstant(1);
  for (int64_t axis : llvm::reverse(llvm::seq(type.getRank()))) {
    Fact &size = facts.sizes[axis];
    Fact &stride = facts.strides[axis];
    size.min = std::max<int64_t>(size.min, 0);
    size.max = std::max<int64_t>(size.max, 0);
    if (!type.isDynamicDim(axis))
      size = Fact::getConstant(type.getDimSize(axis));
    if (ShapedType::isStatic(strides[axis]))
      stride = Fact::getConstant(strides[axis]);
    else if (type.getLayout().isIdentity())
      stride = {dense.min, dense.max, std::max(dense.divisor, stride.divisor)};
    dense = stride * size;
  }
}

static MemRefFacts getStatedFacts(FunctionOpInterface function,
                                  unsigned index) {
  ArgumentFacts stated = ArgumentFacts::get(function, index);
  MemRefFacts facts{.baseAlignment = stated.alignment};
  for (auto [size, stride] :
       llvm::zip_equal(stated.multipleOf, stated.strideMultipleOf)) {
    facts.sizes.push_back({0, stated.atMost.value_or(Fact().max), size});
    facts.strides.push_back({.divisor = stride});
  }
  if (stated.unitStride)
    facts.strides[*stated.unitStride] = Fact::getConstant(1);
  return facts;
}

static MemRefFacts collapse(const MemRefFacts &source,
                            ArrayRef<ReassociationIndices> groups) {
  MemRefFacts facts{source.offset, source.baseAlignment};
  for (ArrayRef<int64_t> group : groups) {
    Fact size = Fact::getConstant(1);
    Fact stride = source.strides[group.back()];
    for (int64_t axis : llvm::reverse(group)) {
      // The innermost axis that is longer than 1 gives the stride.
      if (size.getValue() == 1)
        stride = source.strides[axis];
      else if (size.min <= 1 && size.divisor == 1)
        stride = stride.join(source.strides[axis]);
      size = size * source.sizes[axis];
    }
    facts.sizes.push_back(size);
    facts.strides.push_back(stride);
  }
  return facts;
}

static bool isSureToFit(const Fact &offset, const Fact &size, const Fact &step,
                        const Fact &limit) {
  return offset.min >= 0 && size.min >= 0 && step.min > 0 &&
         offset.max <= limit.min &&
         (offset + (size + Fact::getConstant(-1)) * step).max < limit.min;
}

static bool isSureToMatch(const MemRefFacts &facts, MemRefType type) {
  auto matches = [](const Fact &fact, int64_t promised) {
    return ShapedType::isDynamic(promised) || fact.getValue() == promised;
  };
  SmallVector<int64_t> strides = type.getStridesAndOffset().first;
  return !(type.getLayout().isIdentity() &&
           ShapedType::isDynamicShape(strides)) &&
         llvm::equal(facts.sizes, type.getShape(), matches) &&
         llvm::equal(facts.strides, strides, matches);
}

/// In a grid, a subview that does not fit and a cast that is untrue have zero
/// for each size that their type leaves open.
static void allowEmpty(MemRefFacts &facts) {
  for (Fact &size : facts.sizes)
    size.min = 0;
}

MemRefFacts Facts::getMemRef(Value memref) {
  auto type = cast<MemRefType>(memref.getType());
  MemRefFacts facts{.baseAlignment = getElementBytes(type)};
  llvm::SaveAndRestore nested(depth, depth + 1);
  auto join = [&](Value a, Value b) {
    // Two branches at each level would take exponential time.
    depth += kMaxDepth / 8;
    facts = getMemRef(a);
    MemRefFacts other = getMemRef(b);
    facts.offset = facts.offset.join(other.offset);
    facts.baseAlignment = std::min(facts.baseAlignment, other.baseAlignment);
    for (int64_t axis : llvm::seq(type.getRank())) {
      facts.sizes[axis] = facts.sizes[axis].join(other.sizes[axis]);
      facts.strides[axis] = facts.strides[axis].join(other.strides[axis]);
    }
  };

  if (auto argument = dyn_cast<BlockArgument>(memref)) {
    if (auto function =
            dyn_cast<FunctionOpInterface>(argument.getOwner()->getParentOp()))
      facts = getStatedFacts(function, argument.getArgNumber());
  } else if (depth <= kMaxDepth) {
    llvm::TypeSwitch<Operation *>(memref.getDefiningOp())
        .Case([&](memref::AllocOp op) {
          facts.baseAlignment = kWorkspaceAlignment;
          for (OpFoldResult size : op.getMixedSizes())
            facts.sizes.push_back(get(size));
        })
        .Case([&](memref::CastOp op) {
          facts = getMemRef(op.getSource());
          if (op->getParentOfType<GridOp>() && !isSureToMatch(facts, type))
            allowEmpty(facts);
        })
        .Case([&](memref::AssumeAlignmentOp op) {
          facts = getMemRef(op.getMemref());
          facts.offset = Fact::getConstant(0);
          facts.baseAlignment = op.getAlignment();
        })
        .Case([&](ViewOp op) {
          for (OpFoldResult size : op.getMixedSizes())
            facts.sizes.push_back(get(size));
        })
        .Case([&](memref::ReinterpretCastOp op) {
          // The offset counts from the start of the allocation, where a memref
          // without an offset starts too.
          auto source = dyn_cast<MemRefType>(op.getSource().getType());
          if (op.getSource().getDefiningOp<memref::AllocOp>() ||
              (source && source.getStridesAndOffset().second == 0)) {
            facts.baseAlignment = getAlignment(op.getSource());
            facts.offset = get(op.getMixedOffsets().front());
          }
          for (auto [size, stride] :
               llvm::zip_equal(op.getMixedSizes(), op.getMixedStrides())) {
            facts.sizes.push_back(get(size));
            facts.strides.push_back(get(stride));
          }
        })
        .Case([&](memref::CollapseShapeOp op) {
          facts =
              collapse(getMemRef(op.getSrc()), op.getReassociationIndices());
        })
        .Case<memref::ExpandShapeOp, memref::TransposeOp>([&](Operation *op) {
          facts.baseAlignment = getAlignment(op->getOperand(0));
        })
        .Case([&](PackedViewOpInterface op) {
          facts = getMemRef(op->getOperand(0));
          facts.offset = halve(facts.offset);
          facts.sizes[op.getAxis()] = halve(facts.sizes[op.getAxis()]);
          llvm::transform(facts.strides, facts.strides.begin(), halve);
        })
        .Case([&](memref::SubViewOp op) {
          // Upstream may then take the wrong axes for the dropped ones.
          if (!op.hasUnitStride() &&
              type.getRank() < op.getSourceType().getRank())
            return;
          MemRefFacts parent = getMemRef(op.getSource());
          facts.baseAlignment = parent.baseAlignment;
          facts.offset = parent.offset;
          llvm::SmallBitVector dropped = op.getDroppedDims();
          bool fits = true;
          for (auto [axis, offset, size, step] :
               llvm::enumerate(op.getMixedOffsets(), op.getMixedSizes(),
                               op.getMixedStrides())) {
            facts.offset = facts.offset + get(offset) * parent.strides[axis];
            fits &= isSureToFit(get(offset), get(size), get(step),
                                parent.sizes[axis]);
            if (dropped[axis])
              continue;
            // Only with a step of zero can it be longer than its parent.
            Fact &extent = facts.sizes.emplace_back(get(size));
            if (get(step).min > 0)
              extent.max = std::min(extent.max, parent.sizes[axis].max);
            extent.min = std::min(extent.min, extent.max);
            facts.strides.push_back(get(step) * parent.strides[axis]);
          }
          if (op->getParentOfType<GridOp>() && !fits)
            allowEmpty(facts);
        })
        .Case([&](arith::SelectOp op) {
          join(op.getTrueValue(), op.getFalseValue());
        })
        .Case([&](scf::IfOp op) {
          unsigned number = cast<OpResult>(memref).getResultNumber();
          join(op.thenYield().getOperand(number),
               op.elseYield().getOperand(number));
        });
  }
  applyType(facts, type);
  return facts;
}

int64_t Facts::getAlignment(Value memref) {
  MemRefFacts facts = getMemRef(memref);
  if (getElementTypeOrSelf(memref).isInteger(4))
    facts.offset = halve(facts.offset);
  return std::gcd(facts.baseAlignment,
                  std::gcd(facts.baseAlignment, facts.offset.divisor) *
                      getElementBytes(memref.getType()));
}

bool Facts::endsInside(Value index, int64_t extent, Value memref,
                       int64_t axis) {
  Fact start = get(index);
  Fact size = getMemRef(memref).sizes[axis];
  if (start.max <= size.min - extent)
    return true;
  // There is a slot for every segment.
  if (Operation *op = memref.getDefiningOp();
      op && axis == 0 && op->hasAttr(kPartialStatesAttr))
    return true;
  // An index that is below the size is below it by their common divisor.
  auto bound =
      dyn_cast_if_present<Value>(index ? getUpperBound(index) : OpFoldResult());
  auto dim = bound ? bound.getDefiningOp<memref::DimOp>() : nullptr;
  return dim && dim.getSource() == memref && dim.getConstantIndex() == axis &&
         extent <= std::gcd(start.divisor, size.divisor);
}
