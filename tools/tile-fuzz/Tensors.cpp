//===- Tensors.cpp - Random values in registers ---------------------------===//

#include "ProgramBuilder.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tile;
using namespace tile::fuzz;

Type Bounded::getElementType() const { return getElementTypeOrSelf(value); }

double ProgramBuilder::getExactLimit(Type type) {
  return std::ldexp(
      1.0, static_cast<int>(cast<FloatType>(type).getFPMantissaWidth()));
}

/// Floats stay within this, so they stay finite and f32 holds them exactly.
/// Integers wrap at it.
static double getCeiling(Type type) {
  if (auto real = dyn_cast<FloatType>(type))
    return std::min(
        0x1p23,
        APFloat::getLargest(real.getFloatSemantics()).convertToDouble() / 2);
  return std::ldexp(1.0, static_cast<int>(type.getIntOrFloatBitWidth()) - 1);
}

/// A result whose exact value is within `bound`, and which has been rounded or
/// has wrapped.
static Bounded rounded(Value value, double bound) {
  Type type = getElementTypeOrSelf(value);
  if (type.isInteger())
    return {value, std::min(bound, getCeiling(type))};
  return {value, bound > 8 ? bound * 1.125 : bound};
}

template <typename... Ops>
static Value createOneOf(ImplicitLocOpBuilder &b, Random &random,
                         ValueRange operands) {
  StringRef name = random.oneOf<StringRef>({Ops::getOperationName()...});
  return b
      .OpBuilder::create(b.getLoc(), b.getStringAttr(name), operands,
                         operands.front().getType())
      ->getResult(0);
}

Value ProgramBuilder::getSplat(Type type, int64_t value) {
  Type element = getElementTypeOrSelf(type);
  TypedAttr number =
      b.getIntegerAttr(element.isFloat() ? b.getI64Type() : element, value);
  if (element.isFloat())
    number = b.getFloatAttr(element, static_cast<double>(value));
  if (auto shaped = dyn_cast<ShapedType>(type))
    number = SplatElementsAttr::get(shaped, Attribute(number));
  return arith::ConstantOp::create(b, number);
}

Bounded ProgramBuilder::makeScalar(Type type) {
  int64_t value = random.between(-kMemoryBound, kMemoryBound);
  return {random.weighted<Value>(
      {{3, [&] { return getSplat(type, value); }},
       {2, [&] { return addScalarArgument(type, value); }},
       {fuel > 0 && !type.isInteger(4) ? 2 : 0, [&]() -> Value {
          --fuel;
          return tensor::ExtractOp::create(b, limit(makeTensor({}, type)).value,
                                           ValueRange());
        }}})};
}

Bounded ProgramBuilder::load(const TileWindow &window) {
  Value fill = pickFill(window.getType().getElementType());
  return {LoadOp::create(b, window, Attribute(), fill)};
}

Bounded ProgramBuilder::convert(Bounded tensor, Type type) {
  Type from = tensor.getElementType();
  if (from == type)
    return tensor;
  unsigned fromWidth = from.getIntOrFloatBitWidth();
  unsigned width = type.getIntOrFloatBitWidth();
  if (type.isFloat())
    tensor = limit(tensor, getCeiling(type));
  if (type.isFloat() && from.isFloat() && width == fromWidth)
    return convert(convert(tensor, b.getF32Type()), type);

  auto shaped = cast<ShapedType>(tensor.value.getType());
  charge(shaped.getShape(), type);
  StringRef name;
  if (type.isFloat() != from.isFloat())
    name = type.isFloat() ? "arith.sitofp" : "arith.fptosi";
  else if (type.isFloat())
    name = width > fromWidth ? "arith.extf" : "arith.truncf";
  else
    name = width > fromWidth ? "arith.extsi" : "arith.trunci";
  Operation *op = b.OpBuilder::create(b.getLoc(), b.getStringAttr(name),
                                      tensor.value, shaped.clone(type));
  return rounded(op->getResult(0), tensor.bound);
}

Bounded ProgramBuilder::limit(Bounded tensor, double bound) {
  if (tensor.bound <= std::max<double>(bound, kMemoryBound))
    return tensor;
  // Unlike a clamp, a remainder still shows any wrong operand.
  Type type = tensor.getElementType();
  Value whole = convert(tensor, type.isFloat() ? b.getI32Type() : type).value;
  charge(cast<ShapedType>(whole.getType()).getShape(), whole.getType(), 2);
  Value modulus = getSplat(whole.getType(), kMemoryBound + 1);
  return convert({arith::RemSIOp::create(b, whole, modulus)}, type);
}

Bounded ProgramBuilder::add(Bounded x, Bounded y) {
  Type type = x.getElementType();
  if (type.isInteger())
    return rounded(createOneOf<arith::AddIOp, arith::SubIOp>(
                       b, random, {x.value, y.value}),
                   x.bound + y.bound);
  x = limit(x, getCeiling(type) / 2);
  y = limit(y, getCeiling(type) / 2);
  return rounded(
      createOneOf<arith::AddFOp, arith::SubFOp>(b, random, {x.value, y.value}),
      x.bound + y.bound);
}

Bounded ProgramBuilder::combine(Bounded x, Bounded y) {
  using namespace arith;
  Type type = x.getElementType();
  bool isFloat = type.isFloat();
  double larger = std::max(x.bound, y.bound);
  SmallVector<Value> both = {x.value, y.value};
  return random.weighted<Bounded>(
      {{8, [&] { return add(x, y); }},
       {isFloat && x.bound * (y.bound + 1) <= getCeiling(type) ? 4 : 0,
        [&] {
          Value product =
              random.percent(70)
                  ? Value(MulFOp::create(b, x.value, y.value))
                  : math::FmaOp::create(b, x.value, y.value, x.value);
          return rounded(product, x.bound * (y.bound + 1));
        }},
       {isFloat ? 2 : 0,
        [&] {
          return Bounded{
              createOneOf<MaximumFOp, MinimumFOp, MaxNumFOp, MinNumFOp>(
                  b, random, both),
              larger};
        }},
       {isFloat ? 0 : 3,
        [&] {
          return rounded(MulIOp::create(b, x.value, y.value),
                         x.bound * y.bound);
        }},
       {isFloat ? 0 : 4,
        [&] {
          return rounded(createOneOf<MaxSIOp, MinSIOp, MaxUIOp, MinUIOp, AndIOp,
                                     OrIOp, XOrIOp>(b, random, both),
                         4 * larger);
        }},
       // Layout padding may still hold a zero divisor.
       {isFloat ? 0 : 2, [&] {
          Value positive =
              MaxSIOp::create(b, y.value, getSplat(y.value.getType(), 1));
          return Bounded{
              createOneOf<DivSIOp, RemSIOp, FloorDivSIOp, CeilDivSIOp>(
                  b, random, {x.value, positive}),
              x.bound};
        }}});
}

Bounded ProgramBuilder::makeConstant(Shape shape, Type type) {
  auto tensor = RankedTensorType::get(shape, type);
  return random.weighted<Bounded>(
      {{2, [&] { return Bounded{getSplat(tensor, random.between(-3, 3))}; }},
       {3,
        [&] {
          return Bounded{
              tensor::SplatOp::create(b, makeScalar(type).value, tensor)};
        }},
       {shape.empty() ? 0 : 4,
        [&] {
          auto dim =
              static_cast<uint32_t>(random.between(0, std::ssize(shape) - 1));
          return Bounded{IotaOp::create(b, tensor.clone(b.getI32Type()), dim),
                         static_cast<double>(shape[dim])};
        }},
       {computeProduct(shape) <= 64 ? 1 : 0, [&] {
          SmallVector<int32_t> values(computeProduct(shape));
          for (int32_t &value : values)
            value = static_cast<int32_t>(
                random.between(-kMemoryBound, kMemoryBound));
          return Bounded{arith::ConstantOp::create(
              b, DenseElementsAttr::get(tensor.clone(b.getI32Type()),
                                        ArrayRef(values)))};
        }}});
}

Bounded ProgramBuilder::makeUnary(Shape shape, Type type) {
  Bounded x = makeTensor(shape, type);
  x.value = type.isFloat()
                ? createOneOf<arith::NegFOp, math::AbsFOp, math::FloorOp>(
                      b, random, x.value)
                : math::AbsIOp::create(b, x.value);
  return x;
}

/// Takes a function at 1/4 to 7/4, and rounds eight times its value to an
/// integer. None of those lies within 0.001 of where the rounding steps.
Bounded ProgramBuilder::makeFunction(Shape shape, Type type) {
  Value x = makeTensor(shape, b.getF32Type()).value;
  auto real = [&](float value) -> Value {
    return arith::ConstantOp::create(
        b, SplatElementsAttr::get(cast<ShapedType>(x.getType()), value));
  };
  x = arith::MinNumFOp::create(b, math::AbsFOp::create(b, x), real(6));
  x = math::FmaOp::create(b, x, real(0.25), real(0.25));
  x = createOneOf<math::ExpOp, math::Exp2Op, math::LogOp, math::RsqrtOp,
                  math::TanhOp, math::ErfOp, math::AsinhOp, math::AtanOp,
                  math::CbrtOp, math::ErfcOp>(b, random, x);
  x = math::FloorOp::create(b, math::FmaOp::create(b, x, real(8), real(0.3F)));
  return convert({x, 47}, type);
}

Bounded ProgramBuilder::makeSelection(Shape shape, Type type) {
  auto compareValues = [&]() -> Value {
    Type compared = pickType();
    Value x = makeTensor(shape, compared).value;
    Value y = makeTensor(shape, compared).value;
    if (compared.isFloat())
      return arith::CmpFOp::create(b, arith::CmpFPredicate::OLT, x, y);
    return arith::CmpIOp::create(b, arith::CmpIPredicate::sge, x, y);
  };
  // A causal mask, or one for a tail.
  auto compareCoordinates = [&]() -> Value {
    auto indices = RankedTensorType::get(shape, b.getIndexType());
    charge(shape, indices);
    Value last = IotaOp::create(b, indices, shape.size() - 1);
    Value edge = tensor::SplatOp::create(
        b, makeSize(random.between(0, shape.back())), indices);
    if (random.percent(50))
      edge = arith::AddIOp::create(b, edge, IotaOp::create(b, indices, 0));
    return arith::CmpIOp::create(b, arith::CmpIPredicate::slt, last, edge);
  };
  Value condition =
      random.weighted<Value>({{2, compareValues},
                              {shape.empty() ? 0 : 3, compareCoordinates},
                              {1, [&] { return makeCondition(); }}});
  // The mask itself may have to change its layout.
  if (shape.size() == 2 && shape[0] == shape[1] &&
      isa<TensorType>(condition.getType()) && random.percent(30))
    condition =
        TransposeOp::create(b, condition.getType(), condition, Shape({1, 0}));
  Bounded x = makeTensor(shape, type);
  Bounded y = makeTensor(shape, type);
  return {arith::SelectOp::create(b, condition, x.value, y.value),
          std::max(x.bound, y.bound)};
}

std::pair<Coordinates, uint32_t> ProgramBuilder::pickReducedShape(Shape shape) {
  auto dim = static_cast<uint32_t>(random.between(0, std::ssize(shape)));
  int64_t length = shape.size() < 2 ? pickExtent() : random.between(1, 5);
  Coordinates wide(shape);
  wide.insert(wide.begin() + dim, length);
  return {wide, dim};
}

Combiner ProgramBuilder::pickCombiner(Bounded &source, int64_t length) {
  using enum Combiner;
  Type type = source.getElementType();
  Combiner combiner = type.isFloat()
                          ? random.oneOf({Add, Add, AddF, AddF, MaximumF,
                                          MinimumF, MaxNumF, MinNumF})
                          : random.oneOf({Add, Add, AddI, Mul, MaxSI, MinSI,
                                          MaxUI, MinUI, AndI, OrI, XOrI});
  auto terms = static_cast<double>(length);
  if (type.isFloat() && (combiner == Add || combiner == AddF)) {
    if (terms * kMemoryBound > getExactLimit(type))
      source = convert(source, type = b.getF32Type());
    source =
        limit(source, std::min(getExactLimit(type), getCeiling(type)) / terms);
    source.bound *= terms;
  } else if (type.isInteger()) {
    source = rounded(source.value,
                     combiner == Mul ? INFINITY : source.bound * 4 * terms);
  }
  return combiner;
}

Bounded ProgramBuilder::makeReduction(Shape shape, Type type) {
  if (random.percent(20))
    return makeArgmax(shape, type);
  auto [wide, dim] = pickReducedShape(shape);
  Bounded source = makeTensor(wide, type);
  Combiner combiner = pickCombiner(source, wide[dim]);
  return {
      ReduceOp::create(b, RankedTensorType::get(shape, source.getElementType()),
                       combiner, source.value, dim),
      source.bound};
}

Bounded ProgramBuilder::makeRearrangement(Shape shape, Type type) {
  int64_t rank = std::ssize(shape);
  auto result = RankedTensorType::get(shape, type);
  Coordinates from(shape);
  Bounded source;
  auto makeSource = [&] { return (source = makeTensor(from, type)).value; };
  Value value = random.weighted<Value>(
      {{rank > 0 ? 5 : 0,
        [&]() -> Value {
          auto dim = static_cast<uint32_t>(random.between(0, rank - 1));
          from.erase(from.begin() + dim);
          // A row's statistic, spread back over the row.
          if (rank == 2 && random.percent(50))
            source = convert(makeReduction(from, type), type);
          else
            makeSource();
          return BroadcastOp::create(b, result, source.value, dim);
        }},
       {rank > 1 ? 3 : 0,
        [&]() -> Value {
          Coordinates order =
              rank == 2 ? Coordinates{1, 0} : random.sample(rank, rank);
          applyPermutationToVector(from, invertPermutationVector(order));
          return TransposeOp::create(b, result, makeSource(), order);
        }},
       {rank > 0 ? 3 : 0,
        [&]() -> Value {
          Coordinates offsets(rank, 0);
          int64_t dim = random.between(0, rank - 1);
          int64_t more =
              random.percent(60) ? from[dim] : random.between(1, from[dim]);
          from[dim] += more;
          offsets[dim] = random.percent(70) ? more * random.percent(60)
                                            : random.between(0, more);
          return SliceOp::create(b, result, makeSource(), offsets);
        }},
       {rank > 0 ? 1 : 0,
        [&]() -> Value {
          from[random.between(0, rank - 1)] += random.between(0, 9);
          SmallVector<Value> offsets;
          for (int64_t size : from)
            offsets.push_back(random.percent(50)
                                  ? loadInteger(b.getIndexType())
                                  : makeSize(random.between(0, size / 2)));
          return DynamicSliceOp::create(b, result, makeSource(), offsets);
        }},
       {rank == 2 && !type.isInteger(4) ? 1 : 0,
        [&] { return (source = makeBatchedProduct(shape, type)).value; }},
       {1, [&]() -> Value {
          return ConvertLayoutOp::create(b, result, makeSource());
        }}});
  return {value, source.bound};
}

Bounded ProgramBuilder::makeCall(Shape shape, Type type) {
  Bounded x = makeTensor(shape, type);
  Bounded y = makeTensor(shape, type);
  Type tensor = x.value.getType();
  OpBuilder::InsertPoint caller = b.saveInsertionPoint();
  b.setInsertionPoint(function);
  auto helper = func::FuncOp::create(
      b, "helper" + std::to_string(module.getBody()->getOperations().size()),
      b.getFunctionType({tensor, tensor}, tensor));
  helper.setPrivate();
  b.setInsertionPointToStart(helper.addEntryBlock());
  Bounded result = combine({helper.getArgument(0), x.bound},
                           {helper.getArgument(1), y.bound});
  func::ReturnOp::create(b, result.value);
  b.restoreInsertionPoint(caller);
  result.value =
      func::CallOp::create(b, helper, {x.value, y.value}).getResult(0);
  return result;
}

Bounded ProgramBuilder::makeLoopResult(Shape shape, Type type) {
  SmallVector<Value> initial;
  for (int64_t i = random.oneOf({1, 1, 2}); i > 0; --i)
    initial.push_back(limit(makeTensor(shape, type)).value);
  auto body = [&](const Index &, ValueRange carried) {
    for (Value value : carried)
      scope.tensors.push_back({value});
    if (random.percent(30))
      buildStatement();
    // With two values, they trade places in each trip.
    SmallVector<Value> next(carried.drop_front());
    next.push_back(
        limit(combine({carried.front()}, makeTensor(shape, type))).value);
    if (random.percent(30))
      buildStatement();
    return next;
  };
  return {buildLoop(planLoop(pickExtent()), initial, body).back()};
}

/// A loop whose copies read what earlier or later trips write, which a
/// pipeline must not reorder.
Bounded ProgramBuilder::makeRecurrence(Shape shape, Type type) {
  LoopPlan plan = planLoop(1);
  TileWindow rows = makeOwned(shape, type, plan.trips + 2).window;
  auto getRow = [&](const Index &index) {
    TileWindow row = rows;
    row.memref = pickAlias(rows.memref);
    row.indices.front() = index.value;
    return row;
  };
  Value buffer = allocate(shape, type, plan.stages);
  TileWindow whole = TileWindow::getWhole(buffer);
  overwrite(whole);
  int64_t distance = random.oneOf({-1, 0, 1, 1, 2, 3});
  bool readsFirst = random.percent(25);
  auto body = [&](const Index &index, ValueRange carried) {
    if (!readsFirst)
      buildCopy(getRow(index), whole);
    Value next = limit(add({carried.front()}, load(whole))).value;
    if (readsFirst)
      buildCopy(getRow(index), whole);
    StoreOp::create(b, next, getRow(shift(index, distance)));
    return SmallVector<Value>{next};
  };
  Value initial = limit(makeTensor(shape, type)).value;
  Value result = buildLoop(plan, initial, body).front();
  scope.buffers.push_back(buffer);
  return {result};
}

/// The result may have another element type.
Bounded ProgramBuilder::produce(Shape shape, Type type) {
  int deep = --fuel > 0 ? 1 : 0;
  int loops = scope.loops < 2 ? deep : 0;
  int hasRank = shape.empty() ? 0 : 1;
  int isMatrix = shape.size() == 2 ? 1 : 0;
  auto makeBinary = [&] {
    Bounded x = makeTensor(shape, type);
    return combine(x, makeTensor(shape, type));
  };
  auto makeBranches = [&] {
    double bound = 0;
    ValueRange results = buildIf(RankedTensorType::get(shape, type), [&] {
      if (random.percent(25))
        buildStatement();
      Bounded tensor = makeTensor(shape, type);
      bound = std::max(bound, tensor.bound);
      return SmallVector<Value>{tensor.value};
    });
    return Bounded{results.front(), bound};
  };
  auto loadShared = [&] {
    Value buffer = makeBuffer(shape, type);
    return load(random.percent(75) ? TileWindow::getWhole(buffer)
                                   : pickWindow(buffer, shape));
  };
  return random.weighted<Bounded>(
      {{8, [&] { return load(makeInput(shape, type)); }},
       {5, loadShared},
       {2, [&] { return makeConstant(shape, type); }},
       {deep * 7, makeBinary},
       {deep * 1, [&] { return makeUnary(shape, type); }},
       {deep * 2, [&] { return makeFunction(shape, type); }},
       {deep * 2, [&] { return makeTensor(shape, pickType()); }},
       {deep * 3, [&] { return makeSelection(shape, type); }},
       {deep * (shape.size() < 2 ? 14 : 1) * (shape.size() < 3),
        [&] { return makeReduction(shape, type); }},
       {deep * 10, [&] { return makeRearrangement(shape, type); }},
       {deep * hasRank * 3, [&] { return makeScan(shape, type); }},
       {deep * 3, [&] { return makeReshape(shape, type); }},
       {deep * hasRank * 3, [&] { return makeJoin(shape, type); }},
       {deep * hasRank * 1, [&] { return makeSplit(shape, type); }},
       {deep * 3, [&] { return makeGather(shape, type); }},
       {2, [&] { return makeUnpacked(shape, type); }},
       {deep * 1, [&] { return makeCall(shape, type); }},
       {deep * 2, makeBranches},
       {loops * 3, [&] { return makeLoopResult(shape, type); }},
       {loops * (hasAliases ? 12 : 2),
        [&] { return makeRecurrence(shape, type); }},
       {deep * isMatrix * 8, [&] { return makeProduct(shape, false); }},
       {loops * isMatrix * 4, [&] { return makeProduct(shape, true); }}});
}

Bounded ProgramBuilder::makeTensor(Shape shape, Type type) {
  for (const Bounded &tensor : llvm::reverse(scope.tensors))
    if (cast<ShapedType>(tensor.value.getType()).getShape() == shape &&
        random.percent(15))
      return convert(tensor, type);
  charge(shape, type);
  scope.tensors.push_back(produce(shape, type));
  return convert(scope.tensors.back(), type);
}
