//===- Streams.cpp - Random loops whose loads can all run ahead -----------===//
//
// Each trip adds a term that is scaled by what it loads. Its operands may be
// gathered, and their places may come out of tables.
//
//===----------------------------------------------------------------------===//

#include "ProgramBuilder.h"

using namespace mlir;
using namespace tile;
using namespace tile::fuzz;

/// An index with the same steps, whose ordinal is read from a table.
Index ProgramBuilder::lookUp(const Index &index) {
  TileWindow entry = makeInput({1}, b.getI32Type(), getOrdinal(index));
  Value loaded = tensor::ExtractOp::create(
      b, load({entry.memref, entry.indices, {}}).value, ValueRange());
  Value ordinal = arith::IndexCastOp::create(b, b.getIndexType(), loaded);
  // Most entries are then inside the memref.
  ordinal = arith::AddIOp::create(b, ordinal, getConstant(kMemoryBound - 1));
  Index found = {arith::MulIOp::create(b, ordinal, getConstant(index.step)),
                 (2 * kMemoryBound - 1) * index.step, index.step};
  return random.percent(20) ? lookUp(found) : found;
}

/// `count` rows that a table names, at a place that `index` moves.
Value ProgramBuilder::lookUpRows(int64_t count, const Index &index) {
  auto type = RankedTensorType::get({count}, b.getI32Type());
  TileWindow table = makeInput({count}, b.getI32Type(), index);
  Value places = IotaOp::create(b, type, 0);
  Value entries;
  if (random.percent(50))
    entries = load(table).value;
  else
    entries = GatherOp::create(
        b, type, table.memref, table.indices,
        arith::DivUIOp::create(b, places, getSplat(type, random.between(1, 9))),
        /*fill=*/nullptr, table.getDimsAttr(), /*access=*/nullptr);
  return arith::AddIOp::create(b, entries, places);
}

/// A scalar, a vector or a whole tile from memory, spread over `shape`.
Bounded ProgramBuilder::loadFactor(Shape shape, const Index &index) {
  Type f32 = b.getF32Type();
  auto type = RankedTensorType::get(shape, f32);
  Type stored = random.oneOf<Type>({f32, f32, b.getF16Type(), b.getI8Type()});
  Index ordinal = getOrdinal(index);
  auto loadRow = [&](Shape row) {
    Coordinates rows = {1};
    llvm::append_range(rows, row);
    TileWindow window = makeInput(rows, stored, ordinal);
    window.shape.erase(window.shape.begin());
    window.dims.erase(window.dims.begin());
    return convert(load(window), f32).value;
  };
  return {random.weighted<Value>(
      {{2,
        [&]() -> Value {
          Value scalar =
              tensor::ExtractOp::create(b, loadRow({}), ValueRange());
          return tensor::SplatOp::create(b, type, scalar, ValueRange());
        }},
       {4,
        [&]() -> Value {
          int64_t dim = random.between(0, 1);
          return BroadcastOp::create(b, type, loadRow(shape[1 - dim]), dim);
        }},
       {1, [&] { return loadRow(shape); }}})};
}

/// Each trip also turns the signs of some rows of the sum so far, so the order
/// in which parts are merged matters.
Value ProgramBuilder::buildMergedLoop(const LoopPlan &plan, Value zeros,
                                      Body addTerm) {
  auto type = cast<RankedTensorType>(zeros.getType());
  int64_t dim = random.between(0, 1);
  RankedTensorType row = type.clone({type.getDimSize(1 - dim)});
  Value ones = getSplat(row, 1);
  auto turn = [&](ValueRange state, Value signs) -> SmallVector<Value> {
    Value spread = BroadcastOp::create(b, type, signs, dim);
    return {arith::MulFOp::create(b, state[0], spread),
            arith::MulFOp::create(b, state[1], signs)};
  };
  auto step = [&](const Index &index, ValueRange carried) {
    Value loaded = load(makeInput(row.getShape(), b.getF32Type(), index)).value;
    Value isNegative = arith::CmpFOp::create(b, arith::CmpFPredicate::OLT,
                                             loaded, getSplat(row, 0));
    SmallVector<Value> next =
        turn(carried,
             arith::SelectOp::create(b, isNegative, getSplat(row, -1), ones));
    next[0] = addTerm(index, next[0]).front();
    return next;
  };
  ValueRange state =
      buildCountingLoop(plan, {zeros, ones}, step,
                        /*mayEndEarly=*/true, random.between(2, 9));
  auto merge = MergeOp::create(b, state.getTypes(), state);
  OpBuilder::InsertionGuard guard(b);
  Block *body = b.createBlock(&merge.getRegion(), {}, {type, row, type, row},
                              SmallVector<Location>(4, b.getLoc()));
  SmallVector<Value> joined = turn(body->getArguments(), body->getArgument(3));
  joined[0] = arith::AddFOp::create(b, joined[0], body->getArgument(2));
  YieldOp::create(b, joined);
  return merge.getResult(0);
}

Bounded ProgramBuilder::makeStreamedSum(Shape shape) {
  int64_t k = extents[2];
  LoopPlan plan = planLoop(k);
  plan.trips = random.oneOf({0, 1, 2, 3, 5, 9, 11});
  if (!multiplies && random.percent(50))
    plan = {random.between(2, 5), k, /*stages=*/0};
  auto type = RankedTensorType::get(shape, b.getF32Type());
  Value zeros = getSplat(type, 0);
  std::array<Value, 2> fixedRows;
  for (auto [rows, count] : llvm::zip_equal(fixedRows, shape))
    if (multiplies && random.percent(20))
      rows = lookUpRows(count, pickIndex(count));

  auto fillOperand = [&](int which, const Index &index) {
    Coordinates sizes = {shape[which], k};
    Value buffer = allocate(sizes, b.getF16Type());
    Value rows = fixedRows[which];
    if (!rows && random.percent(15))
      rows = lookUpRows(shape[which], index);
    std::array<Index, 2> hints = {Index(),
                                  random.percent(20) ? lookUp(index) : index};
    if (which < std::ssize(gridIndices))
      hints[0] = gridIndices[which];
    TileWindow source = makeInput(sizes, b.getF16Type(), hints);
    charge(sizes, b.getF16Type());
    if (rows)
      GatherCopyOp::create(b, source.memref, source.indices, rows, buffer,
                           /*fill=*/nullptr, source.getDimsAttr(),
                           /*layout=*/nullptr, /*access=*/nullptr);
    else
      CopyOp::create(b, source, TileWindow::getWhole(buffer));
    return buffer;
  };
  double largest = 0;
  auto step = [&](const Index &index, ValueRange carried) {
    Bounded term;
    if (multiplies) {
      SmallVector<Value> operands = {fillOperand(0, index)};
      operands.push_back(fillOperand(1, index));
      operands.push_back(zeros);
      charge(shape, type, 1 + k / (isTidy ? 64 : 4));
      auto product = GemmOp::create(b, TypeRange(type), operands);
      product.setTransposeB(true);
      term = {product, static_cast<double>(k * kMemoryBound * kMemoryBound)};
    } else {
      term = loadFactor(shape, index);
    }
    for (int64_t factors = random.between(0, 2); factors > 0; --factors) {
      Bounded factor =
          loadFactor(shape, random.percent(20) ? lookUp(index) : index);
      term = {arith::MulFOp::create(b, term.value, factor.value),
              term.bound * factor.bound};
    }
    largest = term.bound;
    charge(shape, type);
    return SmallVector<Value>{
        arith::AddFOp::create(b, carried.front(), term.value)};
  };
  Value sum = random.percent(25) ? buildMergedLoop(plan, zeros, step)
                                 : buildLoop(plan, zeros, step).front();
  return {sum, largest * static_cast<double>(plan.trips + 1)};
}
