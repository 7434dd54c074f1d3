//===- Facts.cpp - Ranges, divisors and alignments of values --------------===//

#include "tile/Dialect/Tile/Analysis/Facts.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"
#include "tile/Dialect/Tile/IR/ArgumentFacts.h"
#include "tile/Dialect/Tile/IR/TileOps.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

#include <numeric>

using namespace mlir;
using namespace tile;

/// Longer chains of definitions are cut off, to bound the recursion.
static constexpr unsigned kMaxDepth = 200;
static constexpr int64_t kWorkspaceAlignment = 256;

/// Arithmetic that may wrap keeps only a divisor's powers of two.
static int64_t afterWrapping(int64_t divisor) { return divisor & -divisor; }

static int64_t multiplyDivisors(int64_t a, int64_t b) {
  int64_t product = 0;
  return llvm::MulOverflow(a, b, product) ? std::max(a, b) : product;
}

Fact Fact::getConstant(int64_t value) {
  return {value, value, value == Fact().min ? 1 : std::abs(value)};
}

Fact Fact::join(const Fact &other) const {
  return {std::min(min, other.min), std::max(max, other.max),
          std::gcd(divisor, other.divisor)};
}

Fact Fact::operator+(const Fact &other) const {
  Fact sum{.divisor = std::gcd(divisor, other.divisor)};
  if (llvm::AddOverflow(min, other.min, sum.min) ||
      llvm::AddOverflow(max, other.max, sum.max))
    return {.divisor = afterWrapping(sum.divisor)};
  return sum.getValue() ? getConstant(sum.min) : sum;
}

Fact Fact::operator*(const Fact &other) const {
  Fact product{Fact().max, Fact().min,
               multiplyDivisors(divisor, other.divisor)};
  for (int64_t a : {min, max})
    for (int64_t b : {other.min, other.max}) {
      int64_t corner = 0;
      if (llvm::MulOverflow(a, b, corner))
        return {.divisor = afterWrapping(product.divisor)};
      product.min = std::min(product.min, corner);
      product.max = std::max(product.max, corner);
    }
  return product;
}

/// What holds after an arithmetic shift to the right by one.
static Fact halve(const Fact &fact) {
  return {fact.min >> 1, fact.max >> 1,
          fact.isMultipleOf(2) ? fact.divisor / 2 : 1};
}

static unsigned getBits(Type type) {
  return ConstantIntRanges::getStorageBitwidth(type);
}

static Fact getAnyValue(Type type) {
  if (!type.isIntOrIndex() || getBits(type) >= 64)
    return {};
  return {llvm::minIntN(getBits(type)), llvm::maxIntN(getBits(type))};
}

/// `fact`, which was computed without a limit, in a type that wraps.
static Fact wrap(Fact fact, Type type) {
  Fact limits = getAnyValue(type);
  if (fact.min >= limits.min && fact.max <= limits.max)
    return fact;
  limits.divisor = afterWrapping(fact.divisor);
  return limits;
}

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
  scf::ForOp loop = scf::getForInductionVarOwner(index);
  return loop && !loop.getUnsignedCmp() ? loop.getUpperBound() : OpFoldResult();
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
    if (OpFoldResult upper = getUpperBound(argument))
      return getInduction(get(loop.getLowerBound()), get(upper),
                          get(loop.getStep()));
    // A counter keeps the divisors that its start and its increment share.
    OpOperand *next = loop.getTiedLoopYieldedValue(argument);
    auto sum = next ? next->get().getDefiningOp<arith::AddIOp>() : nullptr;
    if (sum && llvm::is_contained(sum->getOperands(), argument))
      fact.divisor = afterWrapping(std::gcd(
          get(loop.getTiedLoopInit(argument)->get()).divisor,
          get(sum->getOperand(sum.getLhs() == argument ? 1 : 0)).divisor));
  }
  return fact;
}

Fact Facts::deriveResult(OpResult result) {
  Operation *op = result.getOwner();
  Type type = result.getType();
  auto operand = [&](unsigned index) { return get(op->getOperand(index)); };
  if (isa<arith::AddIOp>(op))
    return wrap(operand(0) + operand(1), type);
  if (isa<arith::SubIOp>(op))
    return wrap(operand(0) + operand(1) * Fact::getConstant(-1), type);
  if (isa<arith::MulIOp>(op))
    return wrap(operand(0) * operand(1), type);
  if (isa<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>(op))
    return wrap(operand(0), type);
  if (isa<arith::SelectOp>(op))
    return operand(1).join(operand(2));
  if (isa<arith::ShLIOp>(op) && operand(1).getValue() && operand(1).min >= 0 &&
      operand(1).min < 32)
    return wrap(operand(0) * Fact::getConstant(int64_t{1} << operand(1).min),
                type);
  if (isa<arith::ShRSIOp>(op) && operand(1).getValue() == 1)
    return halve(operand(0));
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return get(branch.thenYield().getOperand(result.getResultNumber()))
        .join(get(branch.elseYield().getOperand(result.getResultNumber())));
  if (auto dim = dyn_cast<memref::DimOp>(op)) {
    MemRefFacts memref = getMemRef(dim.getSource());
    std::optional<int64_t> axis = dim.getConstantIndex();
    return axis && *axis >= 0 && *axis < std::ssize(memref.sizes)
               ? memref.sizes[*axis]
               : Fact{.min = 0};
  }

  Fact fact = getAnyValue(type);
  auto ranged = dyn_cast<InferIntRangeInterface>(op);
  if (!ranged || !llvm::all_of(op->getOperandTypes(),
                               [](Type type) { return type.isIntOrIndex(); }))
    return fact;
  auto ranges = llvm::map_to_vector(op->getOperands(), [&](Value value) {
    unsigned bits = getBits(value.getType());
    return ConstantIntRanges::fromSigned(
        APInt(bits, get(value).min, /*isSigned=*/true),
        APInt(bits, get(value).max, /*isSigned=*/true));
  });
  ranged.inferResultRanges(
      ranges, [&](Value value, const ConstantIntRanges &range) {
        if (value == result)
          fact = {range.smin().getSExtValue(), range.smax().getSExtValue()};
      });
  if (isa<arith::MinSIOp, arith::MaxSIOp, arith::RemSIOp>(op))
    fact.divisor = std::gcd(operand(0).divisor, operand(1).divisor);
  if (isa<arith::MinUIOp, arith::MaxUIOp, arith::RemUIOp>(op))
    fact.divisor =
        afterWrapping(std::gcd(operand(0).divisor, operand(1).divisor));
  if (isa<arith::AndIOp>(op))
    fact.divisor = std::max(afterWrapping(operand(0).divisor),
                            afterWrapping(operand(1).divisor));
  return fact;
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
        .Case([&](memref::CastOp op) { facts = getMemRef(op.getSource()); })
        .Case([&](ViewOp op) {
          for (OpFoldResult size : op.getMixedSizes())
            facts.sizes.push_back(get(size));
        })
        .Case([&](memref::ReinterpretCastOp op) {
          // The offset counts from the start of the allocation, where a memref
          // without a layout starts too.
          auto source = dyn_cast<MemRefType>(op.getSource().getType());
          if (op.getSource().getDefiningOp<memref::AllocOp>() ||
              (source && source.getLayout().isIdentity())) {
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
        .Case([&](BytesOp op) {
          facts = getMemRef(op.getSource());
          facts.offset = halve(facts.offset);
          facts.sizes[op.getAxis()] = halve(facts.sizes[op.getAxis()]);
          llvm::transform(facts.strides, facts.strides.begin(), halve);
        })
        .Case([&](memref::SubViewOp op) {
          MemRefFacts parent = getMemRef(op.getSource());
          facts.baseAlignment = parent.baseAlignment;
          facts.offset = parent.offset;
          llvm::SmallBitVector dropped = op.getDroppedDims();
          for (auto [axis, offset, size, step] :
               llvm::enumerate(op.getMixedOffsets(), op.getMixedSizes(),
                               op.getMixedStrides())) {
            facts.offset = facts.offset + get(offset) * parent.strides[axis];
            if (dropped[axis])
              continue;
            // A subview fits its parent.
            Fact &extent = facts.sizes.emplace_back(get(size));
            extent.max = std::min(extent.max, parent.sizes[axis].max);
            facts.strides.push_back(get(step) * parent.strides[axis]);
          }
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
  // An index that is below the size is below it by their common divisor.
  auto bound =
      dyn_cast_if_present<Value>(index ? getUpperBound(index) : OpFoldResult());
  auto dim = bound ? bound.getDefiningOp<memref::DimOp>() : nullptr;
  return dim && dim.getSource() == memref && dim.getConstantIndex() == axis &&
         extent <= std::gcd(start.divisor, size.divisor);
}
