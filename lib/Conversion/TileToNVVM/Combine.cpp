//===- Combine.cpp - Scans, and reductions by a region --------------------===//

#include "Lowering.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace tile;

using Line = SmallVector<int64_t>;

/// A thread's registers, in lines that differ only along `dim` and are in its
/// order. Lines are numbered as the registers of a layout without `dim`.
static SmallVector<Line> getLines(const Layout &layout, int dim,
                                  bool isReversed = false) {
  Layout reduced = layout.withoutDim(dim);
  SmallVector<Line> lines(reduced.getSize(Axis::Register));
  for (int64_t reg : llvm::seq(layout.getSize(Axis::Register))) {
    Coordinates element = layout.getCoordinates(Axis::Register, reg);
    element.erase(element.begin() + dim);
    lines[reduced.locate(element)[Axis::Register]].push_back(reg);
  }
  for (Line &line : lines)
    llvm::sort(line, [&](int64_t a, int64_t b) {
      if (isReversed)
        std::swap(a, b);
      return layout.getCoordinates(Axis::Register, a)[dim] <
             layout.getCoordinates(Axis::Register, b)[dim];
    });
  return lines;
}

static SmallVector<Values>
unpackAll(Emitter &emitter, ArrayRef<ValueRange> lowered, TypeRange types) {
  SmallVector<Values> tiles;
  for (auto [registers, type] : llvm::zip_equal(lowered, types))
    tiles.push_back(emitter.unpack(registers, type));
  return tiles;
}

static SmallVector<Values> packAll(Emitter &emitter, SmallVector<Values> tiles,
                                   TypeRange types) {
  for (auto [scalars, type] : llvm::zip_equal(tiles, types))
    scalars = emitter.pack(scalars, type);
  return tiles;
}

static Values getElements(ArrayRef<Values> tiles, int64_t reg) {
  return llvm::map_to_vector(
      tiles, [&](const Values &scalars) { return scalars[reg]; });
}

static Values applyRegion(Emitter &emitter, Block &body, ValueRange first,
                          ValueRange second) {
  IRMapping mapping;
  mapping.map(body.getArguments(), llvm::concat<Value>(first, second));
  for (Operation &nested : body.without_terminator())
    emitter.clone(nested, mapping);
  return llvm::map_to_vector(
      body.getTerminator()->getOperands(),
      [&](Value yielded) { return mapping.lookupOrDefault(yielded); });
}

namespace {

/// Lowers a `tile.combine`. Padding comes last, so whenever two parts meet,
/// either the later one starts with a real element or it can be ignored.
class Reducer {
public:
  Reducer(CombineOp op, Emitter &emitter)
      : op(op), emitter(emitter), layout(getLayout(op.getSources().front())),
        dim(static_cast<int>(op.getDim())), thread(emitter.getThread(layout)),
        first(thread.getCoordinates(layout)[dim]) {}

  SmallVector<Values> run(ArrayRef<ValueRange> lowered);

private:
  /// `start` is the coordinate of the first element that `later` stands for.
  Values combine(ValueRange earlier, ValueRange later, const Int &start);
  Values reduceRegisters(ArrayRef<int64_t> line);
  Values reduceLanes(Values own);

  CombineOp op;
  Emitter &emitter;
  const Layout &layout;
  int dim;
  Thread thread;
  Int first;
  SmallVector<Values> sources;
};

/// Lowers a `tile.scan` a digit at a time. A null value is an empty sum.
class Scanner {
public:
  Scanner(ScanOp op, Emitter &emitter)
      : op(op), emitter(emitter), element(op.getType().getElementType()),
        kind(getArithKind(op.getCombiner(), element)),
        lane(emitter.getThread(getLayout(op)).lane) {}

  Values run(ValueRange lowered);

private:
  Value combine(Value a, Value b) {
    return a && b ? arith::getReductionOp(kind, emitter, op.getLoc(), a, b)
                  : (a ? a : b);
  }
  Value orIdentity(Value sum) {
    return sum ? sum
               : arith::ConstantOp::create(
                     emitter, getIdentityAttr(op.getCombiner(), element));
  }
  /// The sum of all before each of `parts`, which `digits` tell apart.
  Values sumBefore(ArrayRef<Value> parts, ArrayRef<Digit> digits);

  ScanOp op;
  Emitter &emitter;
  Type element;
  arith::AtomicRMWKind kind;
  Int lane;
};

/// Lowers a `tile.associative_scan` a digit at a time. With no identity, and an
/// order to keep, Kogge and Stone's scan of lanes is cheaper than a butterfly.
class RegionScanner {
public:
  RegionScanner(AssociativeScanOp op, Emitter &emitter)
      : op(op), emitter(emitter),
        lane(emitter.getThread(getLayout(op.getResult(0))).lane) {}

  SmallVector<Values> run(ArrayRef<ValueRange> lowered);

private:
  /// The combination of some elements, in the threads where there are any.
  struct Prefix {
    Values values;
    Int exists;
  };
  using Prefixes = SmallVector<Prefix, 0>;

  Prefix merge(const Prefix &first, const Prefix &second);
  Values shuffle(NVVM::ShflKind kind, ValueRange values, const Int &operand);
  /// What the lane has that the scan has met `steps` earlier along `digit`.
  Prefix lookBack(const Prefix &own, const Digit &digit, int64_t steps);
  /// Scans `parts`, which all exist and which `digits` tell apart.
  Prefixes scan(Prefixes parts, ArrayRef<Digit> digits, bool isExclusive);

  AssociativeScanOp op;
  Emitter &emitter;
  Int lane;
};

} // namespace

Values Reducer::combine(ValueRange earlier, ValueRange later,
                        const Int &start) {
  Int isReal = layout.isPadded(dim) ? start < layout.getShape()[dim] : 1;
  if (isReal.is(0))
    return earlier;
  Values results = applyRegion(emitter, *op.getBody(), earlier, later);
  for (auto [result, old] : llvm::zip_equal(results, earlier))
    result = emitter.choose(isReal, result, old);
  return results;
}

Values Reducer::reduceRegisters(ArrayRef<int64_t> line) {
  if (line.size() == 1)
    return getElements(sources, line.front());
  size_t half = line.size() / 2;
  Values earlier = reduceRegisters(line.take_front(half));
  Values later = reduceRegisters(line.drop_front(half));
  return combine(earlier, later,
                 first +
                     layout.getCoordinates(Axis::Register, line[half])[dim]);
}

/// Only the first lane meets its operands in their order. The others take its
/// result, and so agree to the bit.
Values Reducer::reduceLanes(Values own) {
  Int leader = thread.lane;
  bool isShared = false;
  auto shuffle = [&](NVVM::ShflKind kind, const Int &operand) {
    return llvm::map_to_vector(own, [&](Value value) {
      return emitter.shuffle(kind, value, operand);
    });
  };
  for (const Digit &digit : layout.getDigits(Axis::Lane)) {
    if (digit.dim != dim)
      continue;
    for (int64_t step = 1; step < digit.size; step *= 2)
      own = combine(own, shuffle(NVVM::ShflKind::bfly, digit.weight * step),
                    first + digit.stride * step);
    leader = leader - thread.lane / digit.weight % digit.size * digit.weight;
    isShared = true;
  }
  return isShared ? shuffle(NVVM::ShflKind::idx, leader) : own;
}

SmallVector<Values> Reducer::run(ArrayRef<ValueRange> lowered) {
  sources = unpackAll(emitter, lowered, op.getSources().getTypes());
  SmallVector<Values> results(sources.size());
  for (const Line &line : getLines(layout, dim))
    for (auto [scalars, scalar] :
         llvm::zip_equal(results, reduceLanes(reduceRegisters(line))))
      scalars.push_back(scalar);
  return packAll(emitter, results, op.getResultTypes());
}

Values Scanner::sumBefore(ArrayRef<Value> parts, ArrayRef<Digit> digits) {
  Values before(parts.size());
  // Any warps that are left along the coordinate hold only padding.
  if (digits.empty() || digits.front().axis == Axis::Warp)
    return before;

  const Digit &digit = digits.front();
  size_t perTotal = digit.axis == Axis::Register ? digit.size : 1;
  Values totals(parts.size() / perTotal);
  for (auto [index, part] : llvm::enumerate(parts)) {
    Value &total = totals[index / perTotal];
    before[index] = std::exchange(total, combine(total, part));
    for (int64_t step = 1; digit.axis == Axis::Lane && step < digit.size;
         step *= 2) {
      Value other =
          emitter.shuffle(NVVM::ShflKind::bfly, total, digit.weight * step);
      Value more = combine(other, before[index]);
      Value same = orIdentity(before[index]);
      before[index] = emitter.choose(
          equals(lane / (digit.weight * step) % 2, op.getReverse() ? 0 : 1),
          more, same);
      total = combine(total, other);
    }
  }
  Values outer = sumBefore(totals, digits.drop_front());
  for (auto [index, sum] : llvm::enumerate(before))
    sum = combine(outer[index / perTotal], sum);
  return before;
}

Values Scanner::run(ValueRange lowered) {
  const Layout &layout = getLayout(op);
  auto dim = static_cast<int>(op.getDim());
  Values scalars = emitter.unpack(lowered, op.getType());
  for (const Line &line : getLines(layout, dim, op.getReverse()))
    for (auto [reg, before] :
         llvm::zip_equal(line, sumBefore(gather(scalars, line),
                                         layout.getDigitsOfDim(dim))))
      scalars[reg] = op.getExclusive() ? orIdentity(before)
                                       : combine(before, scalars[reg]);
  return emitter.pack(scalars, op.getType());
}

RegionScanner::Prefix RegionScanner::merge(const Prefix &first,
                                           const Prefix &second) {
  if (first.exists.is(0) || second.exists.is(0))
    return first.exists.is(0) ? second : first;
  Values merged =
      applyRegion(emitter, *op.getBody(), first.values, second.values);
  for (auto [both, a, b] : llvm::zip_equal(merged, first.values, second.values))
    both =
        emitter.choose(first.exists, emitter.choose(second.exists, both, a), b);
  return {merged, select(first.exists, 1, second.exists)};
}

Values RegionScanner::shuffle(NVVM::ShflKind kind, ValueRange values,
                              const Int &operand) {
  return llvm::map_to_vector(values, [&](Value value) {
    return emitter.shuffle(kind, value, operand);
  });
}

RegionScanner::Prefix
RegionScanner::lookBack(const Prefix &own, const Digit &digit, int64_t steps) {
  Int place = lane / digit.weight % digit.size;
  if (op.getReverse())
    return {shuffle(NVVM::ShflKind::down, own.values, steps * digit.weight),
            place < digit.size - steps};
  return {shuffle(NVVM::ShflKind::up, own.values, steps * digit.weight),
          Int(steps - 1) < place};
}

RegionScanner::Prefixes
RegionScanner::scan(Prefixes parts, ArrayRef<Digit> digits, bool isExclusive) {
  // Any warps that are left along the coordinate hold only padding.
  auto isDone = [](ArrayRef<Digit> left) {
    return left.empty() || left.front().axis == Axis::Warp;
  };
  if (isDone(digits))
    return isExclusive ? Prefixes(parts.size()) : parts;

  const Digit &digit = digits.front();
  size_t perTotal = digit.axis == Axis::Register ? digit.size : 1;
  Prefixes totals(parts.size() / perTotal);
  for (auto [index, part] : llvm::enumerate(parts)) {
    Prefix &total = totals[index / perTotal];
    Prefix before = std::exchange(total, merge(total, part));
    if (digit.axis == Axis::Register) {
      part = isExclusive ? before : total;
      continue;
    }
    for (int64_t steps = 1; steps < digit.size; steps *= 2)
      total = merge(lookBack(total, digit, steps), total);
    part = isExclusive ? lookBack(total, digit, 1) : total;
    if (isDone(digits.drop_front()))
      continue;
    Int first = lane - lane / digit.weight % digit.size * digit.weight;
    total.values = shuffle(
        NVVM::ShflKind::idx, total.values,
        first + (op.getReverse() ? 0 : (digit.size - 1) * digit.weight));
  }
  Prefixes outer = scan(totals, digits.drop_front(), /*isExclusive=*/true);
  for (auto [index, part] : llvm::enumerate(parts))
    part = merge(outer[index / perTotal], part);
  return parts;
}

SmallVector<Values> RegionScanner::run(ArrayRef<ValueRange> lowered) {
  const Layout &layout = getLayout(op.getResult(0));
  auto dim = static_cast<int>(op.getDim());
  SmallVector<Values> tiles =
      unpackAll(emitter, lowered, op.getSources().getTypes());
  for (const Line &line : getLines(layout, dim, op.getReverse())) {
    Prefixes parts;
    for (int64_t reg : line)
      parts.push_back({getElements(tiles, reg), 1});
    for (auto [reg, prefix] : llvm::zip_equal(
             line, scan(parts, layout.getDigitsOfDim(dim), op.getShifted())))
      for (auto [scalars, value] : llvm::zip(tiles, prefix.values))
        scalars[reg] = value;
  }
  return packAll(emitter, tiles, op.getResultTypes());
}

static SmallVector<Values> lowerRegionScan(AssociativeScanOp op,
                                           Operands<AssociativeScanOp> operands,
                                           Emitter &emitter) {
  return RegionScanner(op, emitter).run(operands.getSources());
}

static SmallVector<Values>
lowerCombine(CombineOp op, Operands<CombineOp> operands, Emitter &emitter) {
  return Reducer(op, emitter).run(operands.getSources());
}

static Values lowerScan(ScanOp op, Operands<ScanOp> operands,
                        Emitter &emitter) {
  return Scanner(op, emitter).run(operands.getSource());
}

void tile::addCombineLowerings(Lowerings &lowerings) {
  lowerings.add(lowerCombine);
  lowerings.add(lowerScan);
  lowerings.add(lowerRegionScan);
}
