//===- Reals.cpp - Random computations on real numbers --------------------===//
//
// Each value carries a bound on how far two right ways to compute it may be
// apart. The bounds are worst cases, so no right result exceeds them. Ops that
// the language defines exactly add nothing to an error of zero.
//
//===----------------------------------------------------------------------===//

#include "ProgramBuilder.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tile;
using namespace tile::fuzz;

/// Tensor cores add up to this many fp8 products at a time, and cut each to a
/// multiple of this share of the largest sum.
constexpr double kFp8Run = 128;
constexpr double kFp8Step = 0x1p-13;
/// What a tf32 operand may lose, as a share of its magnitude.
constexpr double kTf32Step = 0x1p-10;

/// The largest distance between neighbouring values up to `bound`.
static double getSpacing(Type type, double bound) {
  const llvm::fltSemantics &format = cast<FloatType>(type).getFloatSemantics();
  double normal = APFloat::getSmallestNormalized(format).convertToDouble();
  return std::ldexp(std::max(bound, normal),
                    1 - static_cast<int>(APFloat::semanticsPrecision(format)));
}

/// The result of an op that rounds once. Unequal numbers may round apart.
static Real rounded(Value value, double bound, double error) {
  double spacing = getSpacing(getElementTypeOrSelf(value), bound);
  return {value, bound + spacing, error > 0 ? error + spacing : 0};
}

/// A sum in any order, in which each addition may truncate.
static Real summed(Value value, double terms, double bound, double error) {
  double lost =
      2 * terms * getSpacing(getElementTypeOrSelf(value), terms * bound);
  return {value, (terms * bound) + lost, (terms * error) + lost};
}

Real ProgramBuilder::convertReal(Real x, Type type) {
  auto from = cast<ShapedType>(x.value.getType());
  if (from.getElementType() == type)
    return x;
  charge(from.getShape(), type);
  unsigned width = type.getIntOrFloatBitWidth();
  if (width == from.getElementTypeBitWidth())
    return convertReal(convertReal(x, b.getF32Type()), type);
  if (width > from.getElementTypeBitWidth())
    return {arith::ExtFOp::create(b, from.clone(type), x.value), x.bound,
            x.error};
  return rounded(arith::TruncFOp::create(b, from.clone(type), x.value), x.bound,
                 x.error);
}

Real ProgramBuilder::makeReal(Shape shape, Type type, int depth) {
  charge(shape, type);
  auto operand = [&] { return makeReal(shape, type, depth - 1); };
  int deep = depth > 0 ? 1 : 0;
  return random.weighted<Real>(
      {{4, [&] { return Real{LoadOp::create(b, makeInput(shape, type))}; }},
       {deep * 2,
        [&] {
          Real x = operand();
          Real y = operand();
          return rounded(arith::AddFOp::create(b, x.value, y.value),
                         x.bound + y.bound, x.error + y.error);
        }},
       {deep * 2,
        [&] {
          Real x = operand();
          Real y = operand();
          return rounded(arith::MulFOp::create(b, x.value, y.value),
                         x.bound * y.bound,
                         (x.error * y.bound) + (y.error * x.bound));
        }},
       {deep * 2,
        [&] {
          Type other = random.oneOf<Type>({b.getF16Type(), b.getBF16Type(),
                                           b.getF32Type(), b.getF64Type()});
          return convertReal(makeReal(shape, other, depth - 1), type);
        }},
       {deep * 1,
        [&] {
          // Its slope is at most 1, and it is within 4 steps of the truth.
          Real x = makeReal(shape, b.getF32Type(), depth - 1);
          double lost = 5 * getSpacing(b.getF32Type(), 1);
          return convertReal(
              {math::TanhOp::create(b, x.value), 1 + lost, x.error + lost},
              type);
        }},
       {deep * (shape.size() == 1 ? 6 : 0), [&] {
          int64_t terms = pickExtent();
          Real x = makeReal({shape.front(), terms}, b.getF32Type(), 0);
          Value sum =
              ReduceOp::create(b, RankedTensorType::get(shape, b.getF32Type()),
                               Combiner::Add, x.value, 1);
          // The mean keeps what follows within the range of any type.
          Real total =
              summed(sum, static_cast<double>(terms), x.bound, x.error);
          Value mean =
              arith::DivFOp::create(b, sum, getSplat(sum.getType(), terms));
          auto count = static_cast<double>(terms);
          return convertReal(
              rounded(mean, total.bound / count, total.error / count), type);
        }}});
}

Real ProgramBuilder::makeRealProduct(Shape shape) {
  Type type = types.front().isFloat() ? types.front() : b.getF16Type();
  auto sums =
      RankedTensorType::get(shape, type.isF64() ? type : b.getF32Type());
  bool isTf32 = type.isF32() && random.percent(50);
  int64_t k = extents[2];
  LoopPlan plan = planLoop(k);
  Real left;
  auto step = [&](const Index &index, ValueRange carried) {
    auto stage = [&](int64_t rows) {
      Value buffer = allocate({rows, k}, type);
      charge({rows, k}, type);
      CopyOp::create(b, makeInput({rows, k}, type, {Index(), index}),
                     TileWindow::getWhole(buffer));
      return buffer;
    };
    left = random.percent(75) ? Real{stage(shape[0])}
                              : makeReal({shape[0], k}, type, 1);
    Value right = stage(shape[1]);
    bool isCheap = isTidy && (type.isF16() || target.capability >= 89) &&
                   (type.getIntOrFloatBitWidth() <= 16 || isTf32);
    charge(shape, sums, 1 + (k / (isCheap ? 64 : 4)));
    auto product = GemmOp::create(
        b, TypeRange(sums), ValueRange{left.value, right, carried.front()});
    product.setTransposeB(true);
    product.setTf32(isTf32);
    return SmallVector<Value>{product};
  };
  Value sum =
      buildLoop(plan, getSplat(sums, 0), step, /*mayEndEarly=*/false).front();

  auto terms = static_cast<double>(k * plan.trips);
  double lost = isTf32 ? 2 * kTf32Step * left.bound : 0;
  if (type.getIntOrFloatBitWidth() == 8)
    lost = kFp8Step * std::min(terms, kFp8Run) * left.bound;
  return summed(sum, terms, left.bound + lost, left.error + lost);
}

void ProgramBuilder::buildRealOutput() {
  // Real numbers and the integers of other statements stay apart.
  llvm::SaveAndRestore noTensors(fuel, 0);
  llvm::SaveAndRestore noInputs(inputs, {});
  llvm::SaveAndRestore reals(leastReal,
                             std::optional<int64_t>(random.between(-1, 0)));
  Type type = random.percent(70)
                  ? b.getF32Type()
                  : random.oneOf<Type>({b.getF16Type(), b.getBF16Type()});
  Coordinates shape = {extents[0], extents[1]};
  Real result;
  if (random.percent(70)) {
    result = makeRealProduct(shape);
  } else {
    shape.truncate(random.between(1, 2));
    result = makeReal(shape, type, 3);
  }
  result = convertReal(result, type);
  TileWindow output = makeOwned(shape, type).window;
  StoreOp::create(b, result.value, output);

  Value root = output.memref;
  while (Operation *view = root.getDefiningOp())
    root = view->getOperand(0);
  function.setArgAttr(cast<BlockArgument>(root).getArgNumber(), kToleranceAttr,
                      b.getF64FloatAttr(result.error));
}
