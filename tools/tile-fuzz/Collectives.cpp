//===- Collectives.cpp - Random scans, combiners, reshapes and joins ------===//

#include "ProgramBuilder.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <numeric>

using namespace mlir;
using namespace tile;
using namespace tile::fuzz;

Bounded ProgramBuilder::makeScan(Shape shape, Type type) {
  if (random.percent(35))
    return makeRegionScan(shape, type);
  auto dim = static_cast<uint32_t>(random.between(0, std::ssize(shape) - 1));
  Bounded source = makeTensor(shape, type);
  Combiner combiner = pickCombiner(source, shape[dim]);
  charge(shape, source.getElementType(), 4);
  // Other identities are beyond any bound.
  bool isExclusive =
      llvm::is_contained({Combiner::Add, Combiner::AddF, Combiner::AddI,
                          Combiner::Mul, Combiner::AndI, Combiner::OrI},
                         combiner) &&
      random.percent(40);
  return {ScanOp::create(b, source.value.getType(), combiner, source.value, dim,
                         isExclusive, /*reverse=*/random.percent(40)),
          source.bound};
}

/// The last value so far that is not zero, which shows operands that are
/// swapped, and a count of the elements, in which any padding would show.
Bounded ProgramBuilder::makeRegionScan(Shape shape, Type type) {
  using namespace arith;
  auto dim = static_cast<uint32_t>(random.between(0, std::ssize(shape) - 1));
  Bounded values = makeTensor(shape, type);
  auto counts = RankedTensorType::get(shape, b.getI32Type());
  charge(shape, counts, 10);
  SmallVector<Value> sources = {values.value, getSplat(counts, 1)};
  auto op =
      AssociativeScanOp::create(b, ValueRange(sources).getTypes(), sources, dim,
                                /*reverse=*/random.percent(50));

  OpBuilder::InsertionGuard guard(b);
  Block *body = b.createBlock(&op.getCombiner());
  for (Type element :
       {type, counts.getElementType(), type, counts.getElementType()})
    body->addArgument(element, b.getLoc());
  ValueRange x = body->getArguments().take_front(2);
  ValueRange y = body->getArguments().take_back(2);
  Value zero = getSplat(type, 0);
  Value isBlank = type.isFloat()
                      ? Value(CmpFOp::create(b, CmpFPredicate::OEQ, y[0], zero))
                      : CmpIOp::create(b, CmpIPredicate::eq, y[0], zero);
  YieldOp::create(b, ValueRange{SelectOp::create(b, isBlank, x[0], y[0]),
                                AddIOp::create(b, x[1], y[1])});
  if (random.percent(70))
    return {op.getResult(0), values.bound};
  return {op.getResult(1), static_cast<double>(shape[dim])};
}

/// The largest of a few products of that shape.
Bounded ProgramBuilder::makeBatchedProduct(Shape shape, Type type) {
  int64_t batch = random.between(1, 3);
  int64_t k = random.oneOf({3, 16});
  bool transposesB = random.percent(50);
  auto makeOperand = [&](Shape sizes) {
    return random.percent(50) ? makeBuffer(sizes, b.getF16Type())
                              : limit(makeTensor(sizes, b.getF16Type())).value;
  };
  Value left = makeOperand({batch, shape[0], k});
  Value right = makeOperand(
      {batch, transposesB ? shape[1] : k, transposesB ? k : shape[1]});
  auto sums =
      RankedTensorType::get({batch, shape[0], shape[1]}, b.getF32Type());
  charge(sums.getShape(), sums, k);
  auto product = GemmOp::create(b, TypeRange(sums),
                                ValueRange{left, right, getSplat(sums, 0)});
  product.setTransposeB(transposesB);
  Value largest =
      ReduceOp::create(b, sums.clone(shape), Combiner::MaximumF, product, 0);
  return convert(
      {largest, static_cast<double>(k * kMemoryBound * kMemoryBound)}, type);
}

/// The largest value and its first place, and a count of the elements, in which
/// any padding would show.
Bounded ProgramBuilder::makeArgmax(Shape shape, Type type) {
  using namespace arith;
  auto [wide, dim] = pickReducedShape(shape);
  Bounded values = makeTensor(wide, type);
  auto places = RankedTensorType::get(wide, b.getI32Type());
  charge(wide, places, 6);
  SmallVector<Value> sources = {values.value, IotaOp::create(b, places, dim),
                                getSplat(places, 1)};
  auto results = llvm::map_to_vector(sources, [&](Value source) -> Type {
    return cast<ShapedType>(source.getType()).clone(shape);
  });
  auto op = CombineOp::create(b, results, sources, dim);

  OpBuilder::InsertionGuard guard(b);
  Block *body = b.createBlock(&op.getCombiner());
  for (Type element : {type, places.getElementType(), places.getElementType(),
                       type, places.getElementType(), places.getElementType()})
    body->addArgument(element, b.getLoc());
  ValueRange x = body->getArguments().take_front(3);
  ValueRange y = body->getArguments().take_back(3);
  auto compare = [&](CmpFPredicate ofFloats,
                     CmpIPredicate ofIntegers) -> Value {
    if (type.isFloat())
      return CmpFOp::create(b, ofFloats, x[0], y[0]);
    return CmpIOp::create(b, ofIntegers, x[0], y[0]);
  };
  Value isTie = compare(CmpFPredicate::OEQ, CmpIPredicate::eq);
  Value isLarger = compare(CmpFPredicate::OGT, CmpIPredicate::sgt);
  Value isEarlier = CmpIOp::create(b, CmpIPredicate::slt, x[1], y[1]);
  Value wins = SelectOp::create(b, isTie, isEarlier, isLarger);
  YieldOp::create(b, ValueRange{SelectOp::create(b, wins, x[0], y[0]),
                                SelectOp::create(b, wins, x[1], y[1]),
                                AddIOp::create(b, x[2], y[2])});
  int64_t chosen = random.between(0, 2);
  return {op.getResult(chosen),
          chosen == 0 ? values.bound : static_cast<double>(wide[dim])};
}

Bounded ProgramBuilder::makeReshape(Shape shape, Type type) {
  Coordinates from = {computeProduct(shape)};
  for (int64_t cuts = random.between(0, 2); cuts > 0; --cuts) {
    int64_t factor = std::gcd(
        from.back(), random.percent(50) ? pickExtent() : random.between(1, 12));
    int64_t rest = std::exchange(from.back(), factor) / factor;
    from.insert(from.end() - random.between(0, 1), rest);
  }
  Bounded source = makeTensor(from, type);
  return {
      ReshapeOp::create(b, RankedTensorType::get(shape, type), source.value),
      source.bound};
}

/// Sizes for two or three parts that add up to `size`, or for one.
Coordinates ProgramBuilder::pickParts(int64_t size) {
  Coordinates sizes = {size};
  for (int64_t cuts = random.between(1, 2); cuts > 0 && sizes.back() > 1;
       --cuts) {
    int64_t last = random.percent(60) ? sizes.back() / 2
                                      : random.between(1, sizes.back() - 1);
    sizes.back() -= last;
    sizes.push_back(last);
  }
  return sizes;
}

Bounded ProgramBuilder::makeJoin(Shape shape, Type type) {
  auto dim = static_cast<uint32_t>(random.between(0, std::ssize(shape) - 1));
  SmallVector<Value> parts;
  double bound = 0;
  for (int64_t size : pickParts(shape[dim])) {
    Coordinates ofPart(shape);
    ofPart[dim] = size;
    Bounded part = makeTensor(ofPart, type);
    parts.push_back(part.value);
    bound = std::max(bound, part.bound);
  }
  return {JoinOp::create(b, RankedTensorType::get(shape, type), parts, dim),
          bound};
}

Bounded ProgramBuilder::makeSplit(Shape shape, Type type) {
  auto dim = static_cast<uint32_t>(random.between(0, std::ssize(shape) - 1));
  Coordinates sizes = pickParts(shape[dim]);
  int64_t wanted = random.between(0, std::ssize(sizes));
  sizes.insert(sizes.begin() + wanted, shape[dim]);
  Coordinates whole(shape);
  auto parts = llvm::map_to_vector(sizes, [&](int64_t size) -> Type {
    whole[dim] = size;
    return RankedTensorType::get(whole, type);
  });
  whole[dim] = 2 * shape[dim];
  Bounded source = makeTensor(whole, type);
  return {SplitOp::create(b, parts, source.value, dim).getResult(wanted),
          source.bound};
}

/// Integers, because the sign of a float zero is left open.
void ProgramBuilder::buildPrint() {
  SmallVector<Value> values;
  for (const Index &index : gridIndices)
    values.push_back(index.value);
  Coordinates shape;
  for (int64_t rank = random.between(0, 3); rank > 0; --rank)
    shape.push_back(random.between(1, rank == 1 ? 20 : 4));
  if (random.percent(80))
    values.push_back(makeTensor(shape, b.getI32Type()).value);
  charge(shape, b.getI32Type(), 20);
  PrintOp::create(b, "seen", values);
}
