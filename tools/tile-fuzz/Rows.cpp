//===- Rows.cpp - Random grids that go over their rows several times ------===//
//
// Loops gather statistics of a row, and a last one applies them. Now and then
// the loops differ a little, or the row is overwritten, so that a tile must not
// be kept.
//
//===----------------------------------------------------------------------===//

#include "ProgramBuilder.h"
#include "tile/Dialect/Tile/IR/ClusterHint.h"

using namespace mlir;
using namespace tile;
using namespace tile::fuzz;

/// A hash in wrapping integers, and its factor, so the order of parts matters.
static SmallVector<Value> appendHash(ImplicitLocOpBuilder &b, ValueRange first,
                                     ValueRange second) {
  Value scaled = arith::MulIOp::create(b, first[0], second[1]);
  Value hash = arith::AddIOp::create(b, scaled, second[0]);
  return {hash, arith::MulIOp::create(b, first[1], second[1])};
}

struct ProgramBuilder::Row {
  Value memref;
  Coordinates shape;
  Value lower, upper;
  int64_t step;
  Value fill;
};

ValueRange ProgramBuilder::buildRowLoop(
    const Row &row, ValueRange initial,
    function_ref<SmallVector<Value>(Value, Value, ValueRange)> body) {
  Value upper = row.upper;
  if (random.percent(5))
    upper = arith::SubIOp::create(b, upper, getConstant(row.step));
  auto loop = scf::ForOp::create(
      b, row.lower, upper, getConstant(row.step), initial,
      [&](OpBuilder &, Location, Value index, ValueRange carried) {
        Value place = index;
        if (random.percent(5))
          place = arith::SubIOp::create(b, index, getConstant(row.step));
        Value tile = LoadOp::create(
            b, TileWindow(row.memref, {gridIndices[0].value, place}, row.shape),
            Attribute(), random.percent(95) ? row.fill : Value());
        tile = convert({tile}, b.getI32Type()).value;
        if (random.percent(30))
          tile = arith::MulIOp::create(b, tile,
                                       IotaOp::create(b, tile.getType(), 1));
        scf::YieldOp::create(b, body(index, tile, carried));
      });
  if (int64_t stages = random.oneOf({0, 0, 0, 1, 3}))
    loop->setAttr(kStagesAttr, b.getI64IntegerAttr(stages));
  if (!initial.empty() && random.percent(80))
    loop->setAttr(kSplitAttr, b.getI64IntegerAttr(random.oneOf({1, 1, 1, 3})));
  return loop.getResults();
}

/// One number for each row, which also depends on `earlier` if there is one.
Value ProgramBuilder::buildRowStatistic(const Row &row, Value earlier) {
  auto type = RankedTensorType::get({row.shape[0]}, b.getI32Type());
  bool merges = random.percent(50);
  SmallVector<Value> initial = {
      getSplat(type, merges ? 0 : random.between(0, 1))};
  if (merges)
    initial.push_back(getSplat(type, 1));
  ValueRange state =
      buildRowLoop(row, initial, [&](Value, Value tile, ValueRange carried) {
        if (earlier)
          tile = arith::XOrIOp::create(
              b, tile, BroadcastOp::create(b, tile.getType(), earlier, 1));
        Value sum = ReduceOp::create(b, type, Combiner::Add, tile, 1);
        if (merges)
          return appendHash(b, carried, {sum, getSplat(type, 3)});
        return SmallVector<Value>{arith::AddIOp::create(b, carried[0], sum)};
      });
  if (!merges)
    return state[0];
  auto merge = MergeOp::create(b, state.getTypes(), state);
  OpBuilder::InsertionGuard guard(b);
  Block *body = b.createBlock(&merge.getRegion(), {}, {type, type, type, type},
                              SmallVector<Location>(4, b.getLoc()));
  YieldOp::create(b, appendHash(b, body->getArguments().take_front(2),
                                body->getArguments().take_back(2)));
  return merge.getResult(0);
}

void ProgramBuilder::buildRowGrid() {
  Coordinates shape = {random.oneOf({1, 1, 2, 3, 8}),
                       random.oneOf({7, 32, 100, 256, 256, 1024})};
  // Few warps get so little shared memory that not all of a row is kept.
  warps = random.oneOf({1, 1, 1, 2, 4, 0});
  // Long rows of narrow elements and of any static length can be rotated.
  bool isOdd = random.percent(35);
  if (isOdd)
    shape = {1, random.oneOf({2048, 2048, 2064, 2077})};
  int64_t step = shape[1] + (random.percent(10) ? 8 : 0);
  int64_t trips = random.oneOf({0, 1, 1, 2, 3, 4, 6, 8, 11, 16, 19});
  if (isOdd)
    trips = random.oneOf({1, 1, 2, 3, 6});
  int64_t first = random.percent(85) ? 0 : pickOffset();
  int64_t end = first + trips * step -
                (random.percent(50) ? random.between(0, step - 1) : 0);
  Coordinates sizes = {random.between(1, 3 * shape[0]),
                       pickSize(std::max<int64_t>(end, 1))};
  Type type = pickType();
  if (isOdd) {
    sizes[0] = random.between(1, 9);
    type = random.oneOf<Type>({b.getF16Type(), b.getI16Type(), b.getI8Type()});
  }
  auto makeArray = [&](Type element) {
    return isOdd ? addArgument(MemRefType::get(sizes, element), {})
                 : makeGlobal(sizes, element);
  };
  Row row = {makeArray(type), shape, getConstant(first), makeSize(end), step};
  if (random.percent(10))
    row.lower = makeSize(first);
  if (random.percent(30))
    row.upper =
        AssumeOp::create(b, b.getIndexType(), row.upper, /*min=*/nullptr,
                         b.getI64IntegerAttr(end + random.between(0, step)),
                         /*multiple_of=*/nullptr);

  enterGrid(sizes.front(), shape.front(), [&] {
    if (random.percent(60))
      b.getBlock()->getParentOp()->setAttr(
          kClusterAttr, b.getI64IntegerAttr(random.oneOf({2, 2, 3, 4, 8, 16})));
    scope.repeats *= std::max<int64_t>(trips, 1);
    charge(shape, type);
    row.fill = pickFill(type);
    auto overwriteRow = [&](Value index, Value tile) {
      Value small = convert(limit({tile, /*bound=*/1e9}), type).value;
      StoreOp::create(b, small,
                      {pickAlias(cast<TypedValue<MemRefType>>(row.memref)),
                       {gridIndices[0].value, index},
                       shape});
    };
    Value statistic = buildRowStatistic(row, /*earlier=*/{});
    if (random.percent(8))
      overwriteRow(row.lower,
                   getSplat(RankedTensorType::get(shape, b.getI32Type()), 1));
    if (random.percent(30))
      statistic = buildRowStatistic(row, statistic);
    if (random.percent(30))
      buildOutput({statistic, /*bound=*/0x1p31});

    Value output =
        random.percent(85) ? makeArray(isOdd ? type : b.getI32Type()) : Value();
    buildRowLoop(row, {}, [&](Value index, Value tile, ValueRange) {
      tile = arith::AddIOp::create(
          b, tile, BroadcastOp::create(b, tile.getType(), statistic, 1));
      if (output && isOdd)
        tile = convert(limit({tile, /*bound=*/1e9}), type).value;
      if (output)
        StoreOp::create(b, tile,
                        {output, {gridIndices[0].value, index}, shape});
      else
        overwriteRow(index, tile);
      return SmallVector<Value>();
    });
  });
}
