//===- Transfers.cpp - Random page tables, lengths and parts of buffers ---===//
//
// One loop of products, whose tiles suit TMA in all but the ways in which they
// are found and brought. Tables also hold numbers that are far out of range.
//
//===----------------------------------------------------------------------===//

#include "ProgramBuilder.h"
#include "tile/Dialect/Tile/IR/CacheHint.h"

using namespace mlir;
using namespace tile;
using namespace tile::fuzz;

/// A table has an entry for each trip, part and tile, modulo this.
constexpr int64_t kTableSize = 8;

Value ProgramBuilder::lookUp(Value key, int64_t most, int64_t grain) {
  IntegerType type = b.getIntegerType(random.oneOf({32, 32, 64}));
  int64_t largest = llvm::maxIntN(type.getWidth());
  SmallVector<APInt> entries;
  while (std::ssize(entries) < kTableSize) {
    int64_t entry = random.between(0, most);
    // In 32 bits, the last of these would look like an entry that is in range.
    if (random.percent(12))
      entry = random.oneOf<int64_t>({-1, -5, most + 1, largest, largest - 3,
                                     -largest - 1, entry + (int64_t{1} << 32)});
    entries.push_back(APInt(64, entry).trunc(type.getWidth()));
  }
  Value table = addArgument(
      MemRefType::get({kTableSize}, type),
      {{kDataAttr, DenseElementsAttr::get(
                       RankedTensorType::get({kTableSize}, type), entries)}});
  Value place = arith::AndIOp::create(b, key, getConstant(kTableSize - 1));
  Value entry = arith::IndexCastOp::create(
      b, b.getIndexType(), memref::LoadOp::create(b, table, place));
  return b.createOrFold<arith::MulIOp>(entry, getConstant(grain));
}

/// A subview of the rows from one loaded number on, and as many as another.
Value ProgramBuilder::takeLoadedRows(Value parent, int64_t axis, Value key,
                                     int64_t rows) {
  SmallVector<OpFoldResult> sizes =
      memref::getMixedSizes(b, b.getLoc(), parent);
  SmallVector<OpFoldResult> offsets(sizes.size(), b.getIndexAttr(0));
  SmallVector<OpFoldResult> steps(sizes.size(), b.getIndexAttr(1));
  if (random.percent(85))
    offsets[axis] = lookUp(key, rows / 3);
  sizes[axis] = lookUp(key, rows * 3 / 4);
  return memref::SubViewOp::create(b, parent, offsets, sizes, steps);
}

/// `key` tells the trips and parts apart, and `along` is the index of the rows.
TileWindow ProgramBuilder::makeLookedUpWindow(Shape shape, Type type, Value key,
                                              const Index &along) {
  Value zero = getConstant(0);
  Value tile = gridIndices.front().value;
  // MLIR allows no subview of an empty axis.
  int64_t columns = std::max<int64_t>(pickSize(shape[1]), 1);
  int64_t rows = along.last + shape[0];
  auto page = [&](Value pages) -> TileWindow {
    return {pages, {lookUp(key, 4), zero, zero}, shape};
  };
  return random.weighted<TileWindow>(
      {{3,
        [&] { return page(addMemRefArgument({5, shape[0], columns}, type)); }},
       {1,
        [&] {
          Value pages = addMemRefArgument({6, shape[0], columns}, type);
          return page(takeLoadedRows(pages, 0, tile, 6));
        }},
       {1,
        [&]() -> TileWindow {
          Value memref = addMemRefArgument({rows, 2 * shape[1]}, type);
          Value row = lookUp(key, rows);
          return {memref, {row, lookUp(key, 4, 16)}, shape};
        }},
       {1,
        [&] {
          Value pages = addMemRefArgument({5, shape[0], shape[1]}, type);
          SmallVector<OpFoldResult> offsets = {
              lookUp(key, 4), b.getIndexAttr(0), b.getIndexAttr(0)};
          auto sizes =
              getAsIndexOpFoldResult(b.getContext(), {1, shape[0], shape[1]});
          SmallVector<OpFoldResult> steps(3, b.getIndexAttr(1));
          Value view = memref::SubViewOp::create(
              b,
              memref::SubViewOp::inferRankReducedResultType(
                  shape, cast<MemRefType>(pages.getType()), offsets, sizes,
                  steps),
              pages, offsets, sizes, steps);
          return TileWindow::getWhole(view);
        }},
       {5, [&]() -> TileWindow {
          bool hasHeads = random.percent(40);
          Value view = hasHeads ? addMemRefArgument({rows, 2, columns}, type)
                                : addMemRefArgument({rows, columns}, type);
          view = takeLoadedRows(view, 0, tile, rows);
          if (random.percent(15))
            view = takeLoadedRows(view, 0, key, rows / 2);
          if (!hasHeads)
            return {view, {along.value, zero}, shape};
          return {view, {along.value, tile, zero}, shape, Shape{0, 2}};
        }}});
}

void ProgramBuilder::addCacheHint(Operation *access) {
  if (random.percent(15))
    setCacheHint(access,
                 random.oneOf({CacheHint::EvictFirst, CacheHint::EvictNormal,
                               CacheHint::EvictLast}));
}

void ProgramBuilder::fillInParts(Value buffer, const Index &trip) {
  auto type = cast<MemRefType>(buffer.getType());
  int dim = random.percent(80) ? 0 : 1;
  int64_t parts = random.oneOf({2, 2, 4});
  Coordinates shape(type.getShape());
  shape[dim] /= parts;
  auto fillPart = [&](Value part, Value start) {
    Value key = arith::AddIOp::create(b, getOrdinal(trip).value, part);
    TileWindow source =
        makeLookedUpWindow(shape, type.getElementType(), key, trip);
    SmallVector<Value> indices(2, getConstant(0));
    indices[dim] = start;
    TileWindow target(buffer, indices, shape);
    if (random.percent(25))
      target = TileWindow::getWhole(memref::SubViewOp::create(
          b, buffer, getAsOpFoldResult(indices),
          getAsIndexOpFoldResult(b.getContext(), shape),
          getAsIndexOpFoldResult(b.getContext(), {1, 1})));
    auto copy = CopyOp::create(b, source, target);
    addCacheHint(copy);
    if (random.percent(5))
      copy.setVia(CopyFamily::Registers);
  };
  if (random.percent(40)) {
    Value count = getConstant(parts);
    Value one = getConstant(1);
    auto loop = scf::ForOp::create(b, getConstant(0), count, one);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(loop.getBody());
    Value part = loop.getInductionVar();
    return fillPart(part,
                    arith::MulIOp::create(b, part, getConstant(shape[dim])));
  }
  Coordinates order = random.sample(parts, parts);
  // The later of two parts at one place wins.
  if (random.percent(10))
    order.push_back(order.front());
  for (int64_t part : order) {
    Value number = getConstant(part);
    fillPart(number, getConstant(part * shape[dim]));
  }
}

/// With `wide`, a loaded value is extended to that type.
Value ProgramBuilder::makeLookedUpOperand(Shape shape, Type type, Type wide,
                                          const Index &trip) {
  charge(shape, type, 0);
  Value key = getOrdinal(trip).value;
  if (!wide && random.percent(55)) {
    Value buffer = allocate(shape, type);
    if (random.percent(50))
      fillInParts(buffer, trip);
    else
      addCacheHint(CopyOp::create(b, makeLookedUpWindow(shape, type, key, trip),
                                  TileWindow::getWhole(buffer)));
    return buffer;
  }
  bool isFlipped = random.percent(30);
  Coordinates loaded = {shape[isFlipped ? 1 : 0], shape[isFlipped ? 0 : 1]};
  Value tile = LoadOp::create(b, makeLookedUpWindow(loaded, type, key, trip));
  addCacheHint(tile.getDefiningOp());
  if (random.percent(15))
    tile =
        type.isInteger()
            ? b.createOrFold<arith::MaxSIOp>(tile, getSplat(tile.getType(), -1))
            : b.createOrFold<arith::NegFOp>(tile);
  else if (random.percent(15))
    StoreOp::create(b, tile, makeOwned(loaded, type).window);
  if (isFlipped)
    tile = TransposeOp::create(b, RankedTensorType::get(shape, type), tile,
                               Shape{1, 0});
  return wide ? convert({tile}, wide).value : tile;
}

void ProgramBuilder::buildTransferGrid() {
  Type type =
      random.oneOf<Type>({b.getF16Type(), b.getF16Type(), b.getF16Type(),
                          b.getBF16Type(), b.getI8Type()});
  Type sum = type.isInteger() ? Type(b.getI32Type()) : b.getF32Type();
  Type wide = random.percent(10) ? sum : Type();
  Coordinates shape = {random.oneOf({64, 64, 128})};
  shape.push_back(random.oneOf({32, 64, 64}));
  int64_t k = random.oneOf({32, 64});
  warps = random.oneOf({0, 4, 4, 8});
  enterGrid({random.between(1, 4)}, {1}, [&] {
    std::array<bool, 2> isTransposed = {random.percent(25), random.percent(50)};
    std::array<Coordinates, 2> shapes = {{{shape[0], k}, {k, shape[1]}}};
    std::array<Value, 2> invariants;
    for (int which : {0, 1}) {
      if (isTransposed[which])
        std::swap(shapes[which][0], shapes[which][1]);
      if (random.percent(15))
        invariants[which] =
            makeLookedUpOperand(shapes[which], type, wide, {getConstant(0)});
    }

    auto result = RankedTensorType::get(shape, sum);
    auto multiply = [&](const Index &trip, ValueRange carried) {
      SmallVector<Value> operands;
      for (int which : {0, 1})
        operands.push_back(
            invariants[which]
                ? invariants[which]
                : makeLookedUpOperand(shapes[which], type, wide, trip));
      operands.push_back(carried.front());
      charge(shape, result);
      auto gemm = GemmOp::create(b, TypeRange(result), operands);
      gemm.setTransposeA(isTransposed[0]);
      gemm.setTransposeB(isTransposed[1]);
      return SmallVector<Value>{gemm};
    };
    LoopPlan loop = {random.between(1, 5), k, random.oneOf({0, 2, 3, 3, 4})};
    Value total = buildLoop(loop, getSplat(result, 0), multiply).front();

    // Each tile stores some rows of a matrix of its own.
    Value tile = gridIndices.front().value;
    Value output = addMemRefArgument({4, 2 * shape[0], shape[1]}, sum);
    output = takeLoadedRows(output, 1, tile, 2 * shape[0]);
    addCacheHint(StoreOp::create(
        b, total,
        TileWindow(output, {tile, getConstant(0), getConstant(0)}, shape)));
  });
}
