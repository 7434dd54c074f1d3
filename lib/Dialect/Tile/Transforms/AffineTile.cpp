//===- AffineTile.cpp - Index tiles that count along coordinates ----------===//

#include "AffineTile.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"

using namespace mlir;
using namespace tile;

using PerCoordinate = SmallVector<Value>;

static ArrayRef<int64_t> getShape(Value tile) {
  return cast<ShapedType>(tile.getType()).getShape();
}

static unsigned getWidth(Type type) {
  return type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
}

static bool isUniform(const AffineTile &tile) {
  return llvm::count(tile.steps, Value()) == std::ssize(tile.steps);
}

/// Moves what belongs to each coordinate as a broadcast or a transpose does.
static void rearrange(PerCoordinate &values, Operation *op) {
  if (auto broadcast = dyn_cast<BroadcastOp>(op))
    values.insert(values.begin() + broadcast.getDim(), Value());
  else
    values = applyPermutation(values, cast<TransposeOp>(op).getOrder());
}

Value TileTracer::getIndex(int64_t value) {
  return arith::ConstantIndexOp::create(builder, value);
}

bool TileTracer::isExact(const AffineTile &tile, ArrayRef<int64_t> shape) {
  Fact base = facts.get(tile.base);
  // An aligned base leaves room below the type's limit.
  if (base.divisor > 1 && base.max > 0)
    base.max -= base.max % base.divisor;
  __int128 least = base.min;
  __int128 most = base.max;
  for (auto [step, extent] : llvm::zip_equal(tile.steps, shape)) {
    Fact known = facts.get(step);
    least += __int128{std::min<int64_t>(known.min, 0)} * (extent - 1);
    most += __int128{std::max<int64_t>(known.max, 0)} * (extent - 1);
  }
  unsigned width = getWidth(tile.base.getType());
  return least >= llvm::minIntN(width) && most <= llvm::maxIntN(width);
}

AffineTile TileTracer::convert(AffineTile tile, Type type) {
  auto cast = [&](Value scalar) {
    return scalar ? getValueOrCreateCastToIndexLike(builder, builder.getLoc(),
                                                    type, scalar)
                  : scalar;
  };
  return {cast(tile.base), llvm::map_to_vector(tile.steps, cast)};
}

std::optional<AffineTile> TileTracer::traceArithmetic(Operation *op) {
  std::optional<AffineTile> left = trace(op->getOperand(0));
  std::optional<AffineTile> right = left ? trace(op->getOperand(1)) : left;
  if (!left || !right)
    return std::nullopt;
  bool multiplies = isa<arith::MulIOp>(op);
  if (multiplies && isUniform(*left))
    std::swap(left, right);
  if (multiplies && !isUniform(*right))
    return std::nullopt;

  Value zero = createInteger(builder, op->getLoc(), left->base.getType(), 0);
  auto apply = [&](Value a, Value b) {
    if (multiplies)
      return builder.createOrFold<arith::MulIOp>(a, right->base);
    return isa<arith::AddIOp>(op) ? builder.createOrFold<arith::AddIOp>(a, b)
                                  : builder.createOrFold<arith::SubIOp>(a, b);
  };
  for (auto [step, other] : llvm::zip_equal(left->steps, right->steps))
    if (step || other)
      step = apply(step ? step : zero, other ? other : zero);
  left->base = apply(left->base, right->base);
  return left;
}

std::optional<AffineTile> TileTracer::trace(Value tile) {
  Operation *op = tile.getDefiningOp();
  Type type = getElementTypeOrSelf(tile);
  if (!op || --budget < 0 || !type.isIntOrIndex() || getWidth(type) < 8)
    return std::nullopt;
  auto constant = [&](int64_t value) {
    return createInteger(builder, op->getLoc(), type, value);
  };
  PerCoordinate steps(getShape(tile).size());
  if (APInt value; matchPattern(tile, m_ConstantInt(&value)))
    return AffineTile{constant(value.getSExtValue()), steps};
  if (auto splat = dyn_cast<tensor::SplatOp>(op))
    return AffineTile{splat.getInput(), steps};
  if (auto iota = dyn_cast<IotaOp>(op)) {
    steps[iota.getDim()] = constant(1);
    return AffineTile{constant(0), steps};
  }
  if (isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
    return traceArithmetic(op);
  if (!isa<BroadcastOp, TransposeOp, arith::ExtSIOp, arith::TruncIOp,
           arith::IndexCastOp>(op))
    return std::nullopt;

  std::optional<AffineTile> source = trace(op->getOperand(0));
  if (!source)
    return source;
  if (isa<BroadcastOp, TransposeOp>(op))
    rearrange(source->steps, op);
  else if (getWidth(type) > getWidth(source->base.getType()) &&
           !isExact(*source, getShape(tile)))
    return std::nullopt;
  return convert(*source, type);
}

std::optional<PerCoordinate> TileTracer::traceComparison(Operation *op) {
  using enum arith::CmpIPredicate;
  arith::CmpIPredicate predicate = cast<arith::CmpIOp>(op).getPredicate();
  if (!llvm::is_contained({slt, sle, sgt, sge}, predicate))
    return std::nullopt;
  bool isSwapped = predicate == sgt || predicate == sge;
  std::optional<AffineTile> counter = trace(op->getOperand(isSwapped ? 1 : 0));
  std::optional<AffineTile> limit = trace(op->getOperand(isSwapped ? 0 : 1));
  ArrayRef<int64_t> shape = getShape(op->getResult(0));
  if (!counter || !limit || !isUniform(*limit) || !isExact(*counter, shape) ||
      llvm::count(counter->steps, Value()) + 1 != std::ssize(shape))
    return std::nullopt;
  auto *step = llvm::find_if(counter->steps, [](Value by) { return by; });
  if (facts.get(*step).getValue() != 1)
    return std::nullopt;

  // The distance between the two is exact as an unsigned number.
  size_t dim = step - counter->steps.begin();
  Value first = convert(*counter, builder.getIndexType()).base;
  Value bound = convert(*limit, builder.getIndexType()).base;
  int64_t extra = predicate == sle || predicate == sge ? 1 : 0;
  Value size = arith::MinUIOp::create(
      builder, arith::SubIOp::create(builder, bound, first),
      getIndex(shape[dim] - extra));
  size = builder.createOrFold<arith::AddIOp>(size, getIndex(extra));
  PerCoordinate sizes(shape.size());
  sizes[dim] = arith::SelectOp::create(
      builder, arith::CmpIOp::create(builder, sle, first, bound), size,
      getIndex(0));
  return sizes;
}

std::optional<PerCoordinate> TileTracer::traceMask(Value mask) {
  Operation *op = mask.getDefiningOp();
  if (!op || --budget < 0 || !isa<TensorType>(mask.getType()))
    return std::nullopt;
  if (isa<arith::CmpIOp>(op))
    return traceComparison(op);
  if (!isa<BroadcastOp, TransposeOp, arith::AndIOp>(op))
    return std::nullopt;
  std::optional<PerCoordinate> sizes = traceMask(op->getOperand(0));
  if (!sizes)
    return sizes;
  if (!isa<arith::AndIOp>(op)) {
    rearrange(*sizes, op);
    return sizes;
  }
  std::optional<PerCoordinate> others = traceMask(op->getOperand(1));
  if (!others)
    return others;
  for (auto [size, other] : llvm::zip_equal(*sizes, *others))
    if (other)
      size = size ? arith::MinUIOp::create(builder, size, other) : other;
  return sizes;
}
