//===- Mma.cpp - mma.sync, ldmatrix and stmatrix --------------------------===//

#include "../Decoder.h"
#include "Matrix.h"

#include <cmath>
#include <cstring>

using namespace tile::sim;

namespace {
struct Mma {
  void operator()(Warp &warp, Mask lanes) const;

  ProductShape shape;
  /// Four for m8n8k4 on f16, whose matrices lie one behind the other.
  unsigned products;
  bool isDouble, saturates;
  std::string name;
  Fragment d, a, b, c;
  std::optional<TruncatingAdder> adder;
};
} // namespace

void Mma::operator()(Warp &warp, Mask) const {
  double left[16 * 32], right[32 * 8], sums[4 * 8 * 8];
  a.gather(warp, left);
  b.gather(warp, right);
  c.gather(warp, sums);
  auto [m, n, depth] = shape;
  if (isDouble)
    for (unsigned i = 0; i < m * n; ++i)
      for (unsigned k = 0; k < depth; ++k)
        sums[i] =
            std::fma(left[i / n * depth + k], right[k * n + i % n], sums[i]);
  else if (adder)
    adder->multiplyAdd(shape, left, right, sums);
  else
    for (size_t i = 0; i < products; ++i)
      multiplyAdd(shape, left + i * m * depth, right + i * depth * n,
                  sums + i * m * n);
  d.scatter(warp, sums, saturates);
  ++warp.team.counters.tensorInstructions[name];
}

/// The first target that has this product, or zero if none does.
static unsigned getFirstTarget(ProductShape shape, Type input) {
  auto [m, n, k] = shape;
  bool isByte = input.bits == 8;
  if (n != 8 || input.count != 1 || input.kind <= Kind::Bits)
    return 0;
  if (m == 8)
    return k == 4 && input == f16Type              ? 70
           : k == 4 && input == f64Type            ? 80
           : k == 16 && isByte && !input.isFloat() ? 75
                                                   : 0;
  if (m != 16)
    return 0;
  if (input == f64Type)
    return k == 4 || k == 8 || k == 16 ? 90 : 0;
  if (!isByte && !input.isHalf() && input != tf32Type)
    return 0;
  if (k != 128 / input.bits && k != 256 / input.bits)
    return 0;
  return input == f16Type && k == 8 ? 75 : 80;
}

static bool canAccumulate(Type input, Type sum) {
  if (!input.isFloat())
    return sum == s32Type;
  if (input == f64Type)
    return sum == f64Type;
  return sum == f32Type ||
         (sum == f16Type && (input == f16Type || input.bits == 8));
}

static Action decodeMma(Decoder &d) {
  d.expectFullWarp();
  std::optional<ProductShape> parsed =
      ProductShape::parse(d.takeWithPrefix("m").value_or(""));
  bool isARowMajor = d.expectOneOf({"col", "row"});
  bool isBRowMajor = d.expectOneOf({"col", "row"});
  Type typeD = d.takeType(), typeA = d.takeType(), typeB = d.takeType(),
       typeC = d.takeType();
  unsigned target = parsed ? getFirstTarget(*parsed, typeA) : 0;
  if (!parsed || !target)
    return d.fail("there is no such shape for this type");
  d.require(target);
  ProductShape shape = *parsed;
  bool usesQuadPairs = target == 70;
  d.check(usesQuadPairs || (isARowMajor && !isBRowMajor),
          "this shape is .row.col only");
  d.check(canAccumulate(typeA, typeC) && canAccumulate(typeB, typeD) &&
          (typeA == typeB ||
           (typeA.bits == 8 && typeB.bits == 8 && typeB.count == 1)) &&
          (typeC == typeD || (usesQuadPairs && typeD == f32Type)));
  if (typeA == f64Type)
    d.take("rn");
  if (d.hasFailed())
    return {};

  Mma mma{shape, usesQuadPairs ? 4u : 1u, typeA == f64Type,
          !typeA.isFloat() && d.take("satfinite"), "mma." + shape.getName()};
  // Hopper widens the operands of this instruction to f16, and so keeps more.
  if (typeA.isFloat() && typeA.bits == 8 && d.builder.target.number == 89)
    mma.adder = {typeA, typeB, typeD, /*termsPerRun=*/16};
  auto take = [&](Type type, unsigned rows, unsigned columns, bool isResult,
                  const std::function<Position(unsigned, unsigned)> &locate) {
    unsigned count =
        Fragment::countRegisters(type, mma.products * rows * columns);
    return Fragment(type, isResult ? d.results(count) : d.sources(count, type),
                    [&](unsigned lane, unsigned i) {
                      auto [row, column] = locate(lane, i);
                      unsigned product = usesQuadPairs ? getQuadPair(lane) : 0;
                      return (product * rows + row) * columns + column;
                    });
  };
  auto takeAccumulator = [&](Type type, bool isResult) {
    return take(
        type, shape.m, shape.n, isResult, [&](unsigned lane, unsigned i) {
          return usesQuadPairs
                     ? locateInQuadPairAccumulator(type == f32Type, lane, i)
                     : locateInAccumulator(lane, i);
        });
  };
  mma.d = takeAccumulator(typeD, true);
  mma.a = take(typeA, shape.m, shape.k, false, [&](unsigned lane, unsigned i) {
    return usesQuadPairs ? locateInQuadPairA(isARowMajor, lane, i)
                         : locateInA(typeA.bits, shape.m, lane, i);
  });
  mma.b = take(typeB, shape.k, shape.n, false, [&](unsigned lane, unsigned i) {
    return usesQuadPairs ? locateInQuadPairB(isBRowMajor, lane, i)
                         : locateInB(typeB.bits, lane, i);
  });
  mma.c = takeAccumulator(typeC, false);
  return mma;
}

namespace {
/// An 8x8 matrix of 16-bit elements, of which each lane holds two.
struct SmallMatrix {
  void transpose() {
    for (unsigned row = 0; row < 8; ++row)
      for (unsigned column = 0; column < row; ++column)
        std::swap(elements[row][column], elements[column][row]);
  }
  void readFrom(const Row &row) {
    for (size_t lane = 0; lane < warpSize; ++lane)
      std::memcpy(&elements[lane / 4][lane % 4 * 2], &row.lanes[lane], 4);
  }
  void writeTo(Row &row) const {
    for (size_t lane = 0; lane < warpSize; ++lane)
      std::memcpy(&row[lane], &elements[lane / 4][lane % 4 * 2], 4);
  }

  uint16_t elements[8][8];
};

struct MatrixMove {
  void operator()(Warp &warp, Mask lanes) const;

  bool isStore, transposes;
  Space space;
  Address address;
  std::vector<Slot> registers;
};
} // namespace

void MatrixMove::operator()(Warp &warp, Mask lanes) const {
  unsigned rows = 8 * registers.size();
  // Turing looks at the addresses of the lanes that it does not need, too.
  unsigned checked =
      warp.team.launch.module.target.number < 80 ? warpSize : rows;
  Access access =
      warp.makeAccess(lanes, isStore ? Effect::Write : Effect::Read);
  std::byte *data[warpSize];
  uint32_t offsets[warpSize];
  for (unsigned lane = 0; lane < checked; ++lane) {
    Place place = warp.locate(space, warp.read(address, lane), 16, 16, lane);
    if (!place || place.block != &warp.block)
      return warp.fail(laneBit(lane),
                       "a matrix row outside the block's shared memory");
    if (isStore && std::count(data, data + lane, place.data))
      return warp.fail(lanes,
                       concat("data race: two rows of one stmatrix go to ",
                              warp.team.describe(place)));
    if (lane < rows)
      warp.track(place, 16, access);
    data[lane] = place.data;
    offsets[lane] = place.address;
  }
  for (size_t i = 0; i < registers.size(); ++i) {
    SmallMatrix matrix;
    if (isStore)
      matrix.readFrom(warp[registers[i]]);
    else
      for (unsigned row = 0; row < 8; ++row)
        std::memcpy(matrix.elements[row], data[8 * i + row], 16);
    if (transposes)
      matrix.transpose();
    if (isStore)
      for (unsigned row = 0; row < 8; ++row)
        std::memcpy(data[8 * i + row], matrix.elements[row], 16);
    else
      matrix.writeTo(warp[registers[i]]);
  }
  tile::SimulatorCounters &counters = warp.team.counters;
  countAccesses(isStore ? counters.sharedStores : counters.sharedLoads,
                lowBits(rows), 16);
  warp.countBankConflicts(offsets, lowBits(rows), 16);
}

static Action decodeMatrixMove(Decoder &d) {
  MatrixMove move{d.getName() == "stmatrix", d.take("trans"), d.takeSpace()};
  d.require(move.isStore ? 90 : 75);
  d.expectFullWarp();
  d.expect("m8n8");
  d.expect("b16");
  unsigned count = 1 << d.expectOneOf({"x1", "x2", "x4"});
  if (!move.isStore)
    move.registers = d.results(count);
  move.address = d.address(move.space);
  if (move.isStore)
    move.registers = d.sources(count);
  return move;
}

static Action decodeTranspose(Decoder &d) {
  d.require(75);
  d.expectFullWarp();
  for (const char *modifier : {"m8n8", "trans", "b16"})
    d.expect(modifier);
  Slot result = d.result();
  return [=, source = d.source()](Warp &warp, Mask) {
    SmallMatrix matrix;
    matrix.readFrom(warp[source]);
    matrix.transpose();
    matrix.writeTo(warp[result]);
  };
}

void tile::sim::addMmaInstructions(InstructionTable &table) {
  table["mma"] = decodeMma;
  table["ldmatrix"] = table["stmatrix"] = decodeMatrixMove;
  table["movmatrix"] = decodeTranspose;
}
