//===- Scalars.cpp - Random integers of any magnitude ---------------------===//
//
// Nothing bounds these values: they wrap, divide by zero and shift too far, and
// each has one right result all the same.
//
//===----------------------------------------------------------------------===//

#include "ProgramBuilder.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::arith;
using namespace tile;
using namespace tile::fuzz;

static unsigned getBits(Type type) {
  return type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
}

/// A small number, or one near the end of some type.
static int64_t pickNumber(Random &random, Type type) {
  uint64_t number = random.between(-12, 12);
  if (random.percent(25))
    number *= random.oneOf({3, 4, 8, 24});
  else if (random.percent(30))
    number += uint64_t{1} << random.oneOf({7, 15, 30, 31, 32, 62, 63});
  return llvm::SignExtend64(number, getBits(type));
}

Type ProgramBuilder::pickIntegerType() {
  if (random.percent(50))
    return b.getIndexType();
  return b.getIntegerType(random.oneOf({8, 8, 16, 32, 32, 64}));
}

Value ProgramBuilder::castInteger(Value value, Type type) {
  Type from = value.getType();
  if (from == type)
    return value;
  bool isSigned = random.percent(70);
  if (from.isIndex() || type.isIndex())
    return isSigned ? Value(IndexCastOp::create(b, type, value))
                    : IndexCastUIOp::create(b, type, value);
  if (getBits(type) < getBits(from))
    return TruncIOp::create(b, type, value);
  return isSigned ? Value(ExtSIOp::create(b, type, value))
                  : ExtUIOp::create(b, type, value);
}

/// A number up to `kMemoryBound` in magnitude, which only the device knows.
Value ProgramBuilder::loadInteger(Type type) {
  Value table = addMemRefArgument({6}, type.isIndex() ? b.getI32Type() : type);
  Value loaded =
      memref::LoadOp::create(b, table, getConstant(random.between(-1, 6)));
  return type.isIndex() ? IndexCastOp::create(b, type, loaded) : loaded;
}

/// Something that may well be false, of a value that no launch can check.
Value ProgramBuilder::makeAssumed(Value value) {
  Type type = value.getType();
  Value unseen = AddIOp::create(b, value, loadInteger(type));
  int64_t divisor = random.oneOf({1, 2, 3, 8, 12});
  auto pickBound = [&](int64_t sign) {
    return random.percent(50)
               ? b.getI64IntegerAttr(sign * random.between(0, 40))
               : nullptr;
  };
  IntegerAttr min = pickBound(-1);
  IntegerAttr max = pickBound(1);
  return AssumeOp::create(b, type, unseen, min, max,
                          b.getI64IntegerAttr(divisor));
}

Value ProgramBuilder::makeIntegerOp(Type type, int depth) {
  Value x = makeInteger(type, depth - 1);
  if (random.percent(8))
    return makeAssumed(x);
  Value y = makeInteger(type, random.percent(50) ? 0 : depth - 1);
  if (type.isIndex() && random.percent(10)) {
    AffineExpr sum = b.getAffineDimExpr(0) + b.getAffineDimExpr(1);
    int64_t by = random.between(1, 9);
    return affine::AffineApplyOp::create(
        b,
        AffineMap::get(
            2, 0, random.oneOf({sum % by, sum.floorDiv(by), sum.ceilDiv(by)})),
        ValueRange{x, index::XOrOp::create(b, x, y)});
  }
  auto create = [&](std::initializer_list<StringRef> names) {
    StringAttr name = b.getStringAttr("arith." + random.oneOf(names));
    return b.OpBuilder::create(b.getLoc(), name, {x, y}, type)->getResult(0);
  };
  if (random.percent(60))
    return create({"addi", "addi", "subi", "muli", "muli", "andi", "ori",
                   "xori", "minsi", "maxsi", "minui", "maxui"});
  // Because this may discard the result, no launch refuses the operands.
  Value result =
      create({"divsi", "divui", "ceildivsi", "ceildivui", "floordivsi", "remsi",
              "remui", "shli", "shrsi", "shrui"});
  auto predicate = static_cast<CmpIPredicate>(
      random.between(1, getMaxEnumValForCmpIPredicate()));
  Value keeps = CmpIOp::create(b, predicate, x, y);
  return SelectOp::create(b, keeps, result, random.percent(50) ? result : x);
}

Value ProgramBuilder::makeIntegerLoop(Type type, int depth) {
  Type counter = pickIntegerType();
  unsigned bits = getBits(counter);
  auto makeNumber = [&](uint64_t number) {
    int64_t value = llvm::SignExtend64(number, bits);
    return random.percent(70) ? getSplat(counter, value)
                              : addScalarArgument(counter, value);
  };
  // A few trips, which may end so near the type's end that one more step wraps.
  bool isUnsigned = random.percent(25);
  uint64_t stride =
      random.percent(85) ? random.between(1, 9) : uint64_t{1} << (bits - 3);
  uint64_t length = (random.between(0, 3) * stride) + random.between(0, 2);
  uint64_t first = random.between(isUnsigned ? 0 : -9, 9);
  if (random.percent(25))
    first = (isUnsigned ? llvm::maxUIntN(bits) : llvm::maxIntN(bits)) - length;
  Value lower = makeNumber(first);
  Value upper = makeNumber(first + length);
  Value step = stride < 10 && !isUnsigned && random.percent(25)
                   ? loadInteger(counter)
                   : makeNumber(stride);

  Value initial = makeInteger(type, depth - 1);
  auto advance = [&](Value index, Value carried) -> Value {
    llvm::SaveAndRestore outer(integers);
    integers.insert(integers.end(), {index, carried});
    Value next = makeInteger(type, random.percent(50) ? 0 : depth - 1);
    if (random.percent(25))
      return next;
    return random.percent(70) ? Value(AddIOp::create(b, carried, next))
                              : SubIOp::create(b, carried, next);
  };
  if (random.percent(75)) {
    auto loop = scf::ForOp::create(
        b, lower, upper, step, initial,
        [&](OpBuilder &, Location, Value index, ValueRange carried) {
          scf::YieldOp::create(b, advance(index, carried.front()));
        });
    loop.setUnsignedCmp(isUnsigned);
    return loop.getResult(0);
  }
  SmallVector<Value> state = {initial, getConstant(random.between(0, 4))};
  return scf::WhileOp::create(
             b, ValueRange(state).getTypes(), state,
             [&](OpBuilder &, Location, ValueRange values) {
               Value goesOn = CmpIOp::create(b, CmpIPredicate::sgt, values[1],
                                             getConstant(0));
               scf::ConditionOp::create(b, goesOn, values);
             },
             [&](OpBuilder &, Location, ValueRange values) {
               Value next = advance(values[1], values[0]);
               Value left = SubIOp::create(b, values[1], getConstant(1));
               scf::YieldOp::create(b, ValueRange{next, left});
             })
      .getResult(0);
}

Value ProgramBuilder::makeInteger(Type type, int depth) {
  int deep = depth > 0 ? 1 : 0;
  return random.weighted<Value>(
      {{4, [&] { return getSplat(type, pickNumber(random, type)); }},
       {1, [&] { return addScalarArgument(type, pickNumber(random, type)); }},
       {1, [&] { return loadInteger(type); }},
       {integers.empty() ? 0 : 4,
        [&] { return castInteger(random.from(integers), type); }},
       {deep * 4,
        [&] {
          return castInteger(makeInteger(pickIntegerType(), depth - 1), type);
        }},
       {deep * 24,
        [&] { return integers.emplace_back(makeIntegerOp(type, depth)); }},
       {deep * 6,
        [&] { return integers.emplace_back(makeIntegerLoop(type, depth)); }}});
}

/// A subview or a view of a new argument, which the device may find to break
/// its rules.
Value ProgramBuilder::makeMisfit(int64_t size, Type type) {
  Value parent = addMemRefArgument({size + 2}, type);
  Value loaded = loadInteger(b.getIndexType());
  Value length =
      MulIOp::create(b, loadInteger(b.getIndexType()), getConstant(size / 2));
  if (random.percent(35)) {
    AffineExpr place = b.getAffineDimExpr(0);
    AffineExpr by = b.getAffineSymbolExpr(0);
    return ViewOp::create(
        b,
        MemRefType::get({ShapedType::kDynamic}, type,
                        MemRefLayoutAttrInterface(), b.getAttr<ViewAttr>()),
        parent, length, loaded,
        AffineMap::get(1, 1,
                       random.percent(50) ? place % by : place.ceilDiv(by)));
  }
  OpFoldResult extent = b.getIndexAttr(size);
  if (random.percent(50))
    extent = length;
  OpFoldResult step = b.getIndexAttr(1);
  if (random.percent(30))
    step = loadInteger(b.getIndexType());
  return memref::SubViewOp::create(b, parent, OpFoldResult(loaded), extent,
                                   step);
}

/// Stores an integer, and a tile that it is the index of.
void ProgramBuilder::buildIntegers() {
  llvm::SaveAndRestore noTensors(fuel, 0);
  integers.clear();
  for (const Index &index : scope.indices)
    integers.push_back(index.value);
  Value value = makeInteger(pickIntegerType(), 3);
  Value wide = castInteger(value, b.getI64Type());
  TileWindow place = makeOwned({}, wide.getType()).window;
  place.indices.resize(place.getType().getRank(), getConstant(0));
  memref::StoreOp::create(b, wide, place.memref, place.indices);

  int64_t size = random.oneOf({4, 8, 12});
  Type type = pickType();
  charge(size, type);
  Value source = random.percent(60) ? addMemRefArgument({4 * size}, type)
                                    : makeMisfit(size, type);
  Value index = castInteger(value, b.getIndexType());
  if (random.percent(50))
    index = RemSIOp::create(b, index, getConstant(size));
  Value tile = load({source, index, size}).value;
  StoreOp::create(b, tile, makeOwned(size, type).window);
}
