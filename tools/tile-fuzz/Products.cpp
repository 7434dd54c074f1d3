//===- Products.cpp - Random matrix products, and loops of them -----------===//

#include "ProgramBuilder.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Dialect/Tile/IR/AttributeRules.h"

using namespace mlir;
using namespace tile;
using namespace tile::fuzz;

namespace {
/// How a product gets one of its operands.
struct OperandPlan {
  Type type;
  Coordinates shape;
  bool isTransposed = false;
  /// The coordinate that is summed over.
  int kDim = 0;
  /// A buffer from outside the loop, which each trip refills.
  Value buffer;
  /// The operand, if it is the same for each trip.
  Value invariant;
};
} // namespace

ProductTypes ProgramBuilder::pickProductTypes(int64_t terms) {
  ProductTypes picked;
  picked.a = random.percent(90) ? types.front() : types.back();
  picked.b = picked.a;
  Type other = pickType();
  if (other.isFloat() == picked.a.isFloat() && random.percent(10))
    picked.b = other;
  unsigned width = std::max(picked.a.getIntOrFloatBitWidth(),
                            picked.b.getIntOrFloatBitWidth());
  if (picked.a.isInteger()) {
    picked.accumulator =
        b.getIntegerType(random.percent(90) ? std::max(width, 32U) : width);
    picked.limit = INFINITY;
    return picked;
  }

  picked.accumulator = width == 64 ? b.getF64Type() : b.getF32Type();
  picked.limit = 0x1p22;
  bool fitsHalf = width <= 16 && !picked.a.isBF16() && !picked.b.isBF16() &&
                  terms * kMemoryBound * kMemoryBound <= 1024;
  if (fitsHalf && random.percent(30)) {
    picked.accumulator = b.getF16Type();
    picked.limit = getExactLimit(picked.accumulator);
  }
  picked.isFast = width == 8 && random.percent(30);
  if (picked.isFast)
    picked.limit = std::min(picked.limit, 0x1p13);
  picked.isTf32 = picked.a.isF32() && picked.b.isF32() && random.percent(50);
  return picked;
}

Value ProgramBuilder::makeMask(Shape shape, int kDim, const Index &index) {
  auto places = RankedTensorType::get(shape, b.getI32Type());
  auto compare = [&](Value left, Value right) -> Value {
    using enum arith::CmpIPredicate;
    return arith::CmpIOp::create(
        b, random.oneOf({slt, sle, sle, sgt, sge, ult, uge, ne}), left, right);
  };
  auto makeTriangle = [&] {
    Value start = arith::IndexCastOp::create(
        b, b.getI32Type(),
        index.value ? index.value : makeSize(random.between(-9, 9)));
    Value terms = arith::AddIOp::create(
        b, IotaOp::create(b, places, kDim),
        tensor::SplatOp::create(b, places, start, ValueRange()));
    Value rows = IotaOp::create(b, places, 1 - kDim);
    Value shift = getSplat(places, random.between(-1, 3) * shape[kDim]);
    return compare(terms, arith::AddIOp::create(b, rows, shift));
  };
  return random.weighted<Value>(
      {{4, makeTriangle},
       {1,
        [&]() -> Value {
          Value first = makeTriangle();
          return arith::AndIOp::create(b, first, makeTriangle());
        }},
       {2, [&] {
          Value values = makeTensor(shape, b.getI32Type()).value;
          return compare(values, getSplat(places, 1));
        }}});
}

void ProgramBuilder::hideSpecialValues(Value &operand, int operandKDim,
                                       Value &mask, int maskKDim) {
  auto type = cast<ShapedType>(operand.getType());
  int64_t visible = random.between(0, type.getDimSize(operandKDim) - 1);
  auto isVisible = [&](Value like, int dim) -> Value {
    auto places = RankedTensorType::get(
        cast<ShapedType>(like.getType()).getShape(), b.getI32Type());
    Value terms = IotaOp::create(b, places, dim);
    return arith::CmpIOp::create(b, arith::CmpIPredicate::slt, terms,
                                 getSplat(places, visible));
  };
  mask = arith::AndIOp::create(b, mask, isVisible(mask, maskKDim));

  const llvm::fltSemantics &format =
      cast<FloatType>(type.getElementType()).getFloatSemantics();
  APFloat special = APFloat::semanticsHasInf(format) && random.percent(50)
                        ? APFloat::getInf(format, random.percent(50))
                        : APFloat::getNaN(format);
  Value tile = operand;
  if (isa<MemRefType>(type))
    tile = LoadOp::create(b, TileWindow::getWhole(operand));
  Value specials = arith::ConstantOp::create(
      b, DenseElementsAttr::get(cast<ShapedType>(tile.getType()), special));
  operand =
      arith::SelectOp::create(b, isVisible(tile, operandKDim), tile, specials);
}

Bounded ProgramBuilder::makeProduct(Shape shape, bool inLoop) {
  int64_t k = random.percent(75) ? extents[2] : pickExtent();
  LoopPlan loop = inLoop ? planLoop(k) : LoopPlan{1, k, 0};
  int64_t terms = k * (loop.trips + 1);
  ProductTypes picked = pickProductTypes(terms);
  // Half of the limit is for the products, and one operand may use the slack.
  double slack = picked.limit / 2 / static_cast<double>(terms * kMemoryBound);
  isTooLarge |= slack < kMemoryBound && picked.limit > 2048;

  slack = std::min(slack, picked.isTf32 ? 1024 : 0x1p20);
  // Tensor cores keep 14 bits of a sum of up to 128 fp8 products.
  if (picked.a.isFloat(8))
    slack = std::min(slack, 0x1p13 / 128 / kMemoryBound);
  int wideOperand = random.percent(75) ? 0 : 1;
  double largest = kMemoryBound;

  std::array<OperandPlan, 2> plans = {{{picked.a}, {picked.b}}};
  auto makeOperand = [&](int which, const Index &index) -> Value {
    OperandPlan &plan = plans[which];
    if (plan.invariant)
      return plan.invariant;
    std::array<Index, 2> hints;
    hints[plan.kDim] = index;
    charge(plan.shape, plan.type, 0);
    if (which < std::ssize(gridIndices) &&
        gridIndices[which].step == shape[which])
      hints[1 - plan.kDim] = gridIndices[which];
    if (plan.buffer) {
      overwrite(TileWindow::getWhole(plan.buffer), hints);
      scope.buffers.push_back(plan.buffer);
      return plan.buffer;
    }
    if (random.percent(which == 0 ? 55 : 80))
      return makeBuffer(plan.shape, plan.type, hints);
    Bounded tensor = random.weighted<Bounded>(
        {{2, [&] { return load(makeInput(plan.shape, plan.type, hints)); }},
         {2, [&] { return makeTensor(plan.shape, plan.type); }},
         {fuel > 0 ? 2 : 0, [&] {
            fuel -= 2;
            return convert(makeProduct(plan.shape, false), plan.type);
          }}});
    tensor = limit(tensor, which == wideOperand ? slack : 0);
    largest = std::max(largest, tensor.bound);
    return tensor.value;
  };
  for (auto [which, plan] : llvm::enumerate(plans)) {
    plan.isTransposed = random.percent(which == 0 ? 20 : 55);
    plan.kDim = (which == 0) != plan.isTransposed ? 1 : 0;
    plan.shape = {shape[which], shape[which]};
    plan.shape[plan.kDim] = k;
    if (inLoop && random.percent(10)) {
      plan.invariant = makeOperand(static_cast<int>(which), {});
    } else if (inLoop && random.percent(55)) {
      plan.buffer = allocate(plan.shape, plan.type, loop.stages);
    }
  }

  auto type = RankedTensorType::get(shape, picked.accumulator);
  Bounded sum = {getSplat(type, 0), 0};
  if (random.percent(25))
    sum = limit(makeTensor(shape, picked.accumulator), picked.limit / 2);
  bool isPinned = random.percent(4);
  bool isMasked = random.percent(15);
  // Tensor cores take far less code and time than FMAs.
  bool isCheap = isTidy && !isPinned &&
                 (picked.a.isF16() || target.capability >= 80) &&
                 (picked.a.getIntOrFloatBitWidth() <= 16 || picked.isTf32);
  auto start = [&]<typename Op>(std::type_identity<Op>, Type result,
                                const Index &index,
                                function_ref<Value()> getSum) {
    Value a = makeOperand(0, index);
    Value other = makeOperand(1, index);
    charge(shape, type, 1 + k / (isCheap ? 64 : 4));
    Value mask;
    if (isMasked && random.percent(15)) {
      mask = makeCondition();
    } else if (isMasked) {
      mask = makeMask(plans[0].shape, plans[0].kDim, index);
      // The masked product holds A in registers, and B in shared memory.
      charge(plans[0].shape, b.getI32Type(), 2);
      (void)allocate(plans[1].shape, picked.b);
      if (picked.b.isFloat() && random.percent(50))
        hideSpecialValues(other, plans[1].kDim, mask, plans[0].kDim);
      if (picked.a.isFloat() && random.percent(20))
        hideSpecialValues(a, plans[0].kDim, mask, plans[0].kDim);
      // The compiler may rely on what the mask has put into A.
      if (isa<TensorType>(a.getType()) && random.percent(40))
        a = arith::SelectOp::create(b, mask, a,
                                    getSplat(a.getType(), random.percent(30)));
    }
    SmallVector<Value> operands = {a, other, getSum()};
    if (mask)
      operands.push_back(mask);
    auto op = Op::create(b, TypeRange(result), operands);
    if (picked.isFast)
      op->setAttr(kPrecisionAttr, b.getStringAttr(kFastPrecision));
    op.setTransposeA(plans[0].isTransposed);
    op.setTransposeB(plans[1].isTransposed);
    op.setTf32(picked.isTf32);
    if (isPinned)
      op.setVia(GemmFamily::Fma);
    if (random.percent(15))
      op->setAttr(kSwapAttr, b.getBoolAttr(true));
    // Whatever this overwrites, the product must have read first.
    if (fuel > 0 && random.percent(15))
      buildStatement();
    return op->getResult(0);
  };
  auto startAsync = [&](const Index &index, function_ref<Value()> getSum) {
    return start(std::type_identity<GemmAsyncOp>(), b.getType<TokenType>(),
                 index, getSum);
  };
  auto wait = [&](Value token) -> Value {
    return WaitOp::create(b, type, token).getResult();
  };
  auto step = [&](const Index &index, ValueRange carried) {
    auto getSum = [&] { return carried.front(); };
    return SmallVector<Value>{
        random.percent(85)
            ? start(std::type_identity<GemmOp>(), type, index, getSum)
            : wait(startAsync(index, getSum))};
  };

  if (!inLoop) {
    sum.value = step({}, sum.value).front();
  } else if (random.percent(15)) {
    Value token = startAsync({}, [&] { return sum.value; });
    auto body = [&](const Index &index, ValueRange carried) {
      return SmallVector<Value>{
          startAsync(index, [&] { return wait(carried.front()); })};
    };
    sum.value = wait(buildLoop(loop, token, body).front());
  } else {
    // After a trip, the buffers hold the last tiles.
    bool keepsBuffers = loop.trips > 0 && random.percent(30);
    sum.value = buildLoop(loop, sum.value, step, !keepsBuffers).front();
    for (const OperandPlan &plan : plans)
      if (keepsBuffers && plan.buffer)
        scope.buffers.push_back(plan.buffer);
  }
  sum.bound += static_cast<double>(terms * kMemoryBound) * largest;
  return sum;
}
