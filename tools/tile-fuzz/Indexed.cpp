//===- Indexed.cpp - Random gathers, scatters and atomics -----------------===//

#include "ProgramBuilder.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/SaveAndRestore.h"

#include <numeric>

using namespace mlir;
using namespace tile;
using namespace tile::fuzz;

/// Added to any index, this is outside any memref.
constexpr int64_t kNowhere = -30'000;

/// The window of `count` rows like those that follow `rowRank` coordinates.
static Coordinates getSpan(Shape shape, size_t rowRank, int64_t count) {
  Coordinates span = {count};
  llvm::append_range(span, shape.drop_front(rowRank));
  return span;
}

/// Different indices that count up to `count`, where a mask ends them. It may
/// also end each coordinate sooner.
Value ProgramBuilder::makeCountingRows(Shape shape, int64_t count) {
  using namespace arith;
  auto type = RankedTensorType::get(shape, b.getI32Type());
  auto makeUniform = [&](int64_t value) -> Value {
    Value scalar = IndexCastOp::create(b, b.getI32Type(), makeSize(value));
    return tensor::SplatOp::create(b, type, scalar, ValueRange());
  };
  int64_t step = random.percent(80) ? 1 : 2;
  int64_t first = random.percent(60) ? 0 : random.between(0, count - 1);
  Value rows = random.percent(70) ? getSplat(type, first) : makeUniform(first);
  int64_t room = count - 1 - first;
  Value mask;
  for (auto dim : llvm::reverse(llvm::seq<uint32_t>(shape.size()))) {
    Value counter = IotaOp::create(b, type, dim);
    rows = AddIOp::create(b, rows,
                          MulIOp::create(b, counter, getSplat(type, step)));
    int64_t last = std::min(shape[dim] - 1, room / step);
    if (random.percent(30))
      last = random.between(-2, last);
    room -= std::max<int64_t>(last, 0) * step;
    step *= shape[dim];
    if (last == shape[dim] - 1)
      continue;
    Value isSeen =
        random.percent(50)
            ? CmpIOp::create(b, CmpIPredicate::slt, counter,
                             makeUniform(last + 1))
            : CmpIOp::create(b, CmpIPredicate::sge, makeUniform(last), counter);
    mask = mask ? AndIOp::create(b, mask, isSeen) : isSeen;
  }
  return mask ? SelectOp::create(b, mask, rows, getSplat(type, kNowhere))
              : rows;
}

/// Indices below `count`, or nowhere. A tile of rank 1 that has no more than
/// `count` of them repeats none, unless it `mayRepeat`.
Value ProgramBuilder::makeRows(Shape shape, int64_t count, bool mayRepeat) {
  using namespace arith;
  auto type = RankedTensorType::get(shape, b.getI32Type());
  charge(shape, type, 4);
  if (random.percent(30))
    return makeCountingRows(shape, count);
  int64_t step = random.between(1, 9);
  while (!mayRepeat && std::gcd(step, count) > 1)
    ++step;
  Value rows = getSplat(type, random.between(0, count));
  for (auto dim : llvm::seq<uint32_t>(shape.size())) {
    Value counter = IotaOp::create(b, type, dim);
    rows = AddIOp::create(
        b, rows, MulIOp::create(b, counter, getSplat(type, step + dim)));
  }
  Value data =
      random.percent(70) ? makeTensor(shape, b.getI32Type()).value : Value();
  if (data && mayRepeat)
    rows = AddIOp::create(b, rows, data);
  rows = RemUIOp::create(b, rows, getSplat(type, count));
  if (data) {
    Value isMasked =
        CmpIOp::create(b, CmpIPredicate::eq, data, getSplat(type, 3));
    rows = SelectOp::create(b, isMasked, getSplat(type, kNowhere), rows);
  }
  if (random.percent(15))
    return IndexCastOp::create(b, type.clone(b.getIndexType()), rows);
  return convert({rows}, b.getIntegerType(random.oneOf({32, 32, 32, 16, 64})))
      .value;
}

size_t ProgramBuilder::pickRowRank(Shape shape) {
  return random.percent(75) ? std::min<size_t>(shape.size(), 1)
                            : random.between(0, std::ssize(shape));
}

Bounded ProgramBuilder::makeGather(Shape shape, Type type) {
  size_t rowRank = pickRowRank(shape);
  int64_t count = pickExtent();
  Coordinates span = getSpan(shape, rowRank, count);
  Value rows = makeRows(shape.take_front(rowRank), count, /*mayRepeat=*/true);
  TileWindow source = random.percent(75)
                          ? makeInput(span, type)
                          : pickWindow(makeBuffer(span, type), span);
  Value fill = pickFill(type);
  return {GatherOp::create(b, RankedTensorType::get(shape, type), source.memref,
                           source.indices, rows, fill, source.getDimsAttr(),
                           /*access=*/nullptr)};
}

void ProgramBuilder::buildGatherCopy(Value buffer, Hints hints) {
  auto type = cast<MemRefType>(buffer.getType());
  Shape shape = type.getShape();
  charge(shape, type);
  // Only rows that are known before a loop let it be pipelined.
  Value rows;
  {
    OpBuilder::InsertionGuard guard(b);
    llvm::SaveAndRestore outer(scope);
    if (auto loop =
            dyn_cast_if_present<scf::ForOp>(b.getBlock()->getParentOp());
        loop && !hints.empty()) {
      b.setInsertionPoint(loop);
      scope = {.indices = gridIndices,
               .repeats = scope.repeats,
               .loops = scope.loops};
    }
    rows = makeRows(shape.take_front(), shape.front(), /*mayRepeat=*/true);
  }
  TileWindow source = makeInput(shape, type.getElementType(), hints);
  Value fill = pickFill(type.getElementType());
  GatherCopyOp::create(b, source.memref, source.indices, rows, buffer, fill,
                       source.getDimsAttr(),
                       /*layout=*/nullptr, /*access=*/nullptr);
}

void ProgramBuilder::buildScatter(Bounded tensor) {
  Shape shape = cast<ShapedType>(tensor.value.getType()).getShape();
  Coordinates span = getSpan(shape, 1, shape.front() + random.between(0, 5));
  Value rows = makeRows(shape.take_front(), span.front(), /*mayRepeat=*/false);
  updateOutput(span, tensor.getElementType(), /*mayShare=*/false,
               [&](const TileWindow &target) {
                 ScatterOp::create(b, tensor.value, target.memref,
                                   target.indices, rows, target.getDimsAttr(),
                                   /*access=*/nullptr);
               });
}

void ProgramBuilder::buildAtomic(Bounded tensor) {
  using enum Combiner;
  Shape shape = cast<ShapedType>(tensor.value.getType()).getShape();
  Type type = random.percent(70) ? tensor.getElementType() : pickType();
  if (getElementBytes(type) == 1)
    type = b.getF32Type();
  tensor = limit(tensor);
  charge(shape, type, 6);

  Coordinates span(shape);
  Value rows;
  int64_t terms = scope.repeats + 1;
  if (random.percent(50)) {
    Shape leading = shape.take_front(pickRowRank(shape));
    span = getSpan(shape, leading.size(), pickExtent());
    rows = makeRows(leading, span.front(), /*mayRepeat=*/true);
    terms *= computeProduct(leading);
  }
  Combiner combiner = random.oneOf(
      {Add, Add, Add, Mul, MaxSI, MinSI, MaxUI, MinUI, AndI, OrI, XOrI});
  if (type.isFloat())
    combiner =
        static_cast<double>(terms * kMemoryBound) <= getExactLimit(type) &&
                random.percent(75)
            ? Add
            : random.oneOf({MaximumF, MinimumF, MaxNumF, MinNumF});
  if (!rows && random.percent(50))
    return buildAtomicRMW(convert(tensor, type), combiner);
  updateOutput(span, type, /*mayShare=*/true, [&](const TileWindow &target) {
    AtomicOp::create(b, combiner, tensor.value, target.memref, target.indices,
                     rows, target.getDimsAttr(),
                     /*access=*/nullptr);
  });
}

/// Stores the old values, which are fixed only where no other iteration comes.
void ProgramBuilder::buildAtomicRMW(Bounded tensor, Combiner combiner) {
  Shape shape = cast<ShapedType>(tensor.value.getType()).getShape();
  Type type = tensor.getElementType();
  CombinerAttr combines =
      random.percent(50) ? b.getAttr<CombinerAttr>(combiner) : nullptr;
  // Floats that are equal may differ in the sign of a zero.
  Value expected = !combines && type.isInteger() && random.percent(60)
                       ? limit(makeTensor(shape, type)).value
                       : Value();
  auto order = static_cast<MemoryOrder>(
      random.between(0, getMaxEnumValForMemoryOrder()));
  Value old;
  updateOutput(shape, type, /*mayShare=*/false, [&](const TileWindow &target) {
    old = AtomicRMWOp::create(b, tensor.value.getType(), combines, tensor.value,
                              target.memref, target.indices, /*rows=*/nullptr,
                              expected, order, target.getDimsAttr(),
                              /*access=*/nullptr);
  });
  StoreOp::create(b, old, makeOwned(shape, type).window);
}

/// Calls `update` on memory that nothing else reads: a part of a global memref,
/// which other iterations touch too if they `mayShare`, or a buffer on its way
/// there.
void ProgramBuilder::updateOutput(
    Shape shape, Type type, bool mayShare,
    function_ref<void(const TileWindow &)> update) {
  if (random.percent(20)) {
    TileWindow staging = TileWindow::getWhole(allocate(shape, type));
    overwrite(staging);
    update(staging);
    return buildCopy(staging, makeOwned(shape, type).window);
  }
  // Without the grid's indices, nothing keeps its iterations apart.
  llvm::SaveAndRestore apart(gridIndices);
  if (mayShare && random.percent(75))
    gridIndices.clear();
  update(makeOwned(shape, type).window);
}
