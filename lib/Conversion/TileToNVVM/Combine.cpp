//===- Combine.cpp - Scans, and reductions by a region --------------------===//

#include "Lowering.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace tile;

using Line = SmallVector<int64_t>;

/// A thread's registers, in lines that differ only along `dim` and are in its
/// order. Lines are numbered as the registers of a layout without `dim`.
static SmallVector<Line> getLines(const Layout &layout, int dim) {
  Layout reduced = layout.withoutDim(dim);
  SmallVector<Line> lines(reduced.getSize(Axis::Register));
  for (int64_t reg : llvm::seq(layout.getSize(Axis::Register))) {
    Coordinates element = layout.getCoordinates(Axis::Register, reg);
    element.erase(element.begin() + dim);
    lines[reduced.locate(element)[Axis::Register]].push_back(reg);
  }
  for (Line &line : lines)
    llvm::sort(line, [&](int64_t a, int64_t b) {
      return layout.getCoordinates(Axis::Register, a)[dim] <
             layout.getCoordinates(Axis::Register, b)[dim];
    });
  return lines;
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
    return sum ? sum : createIdentity(emitter, kind, element);
  }
  /// The sum of all before each of `parts`, which `digits` tell apart.
  Values sumBefore(ArrayRef<Value> parts, ArrayRef<Digit> digits);

  ScanOp op;
  Emitter &emitter;
  Type element;
  arith::AtomicRMWKind kind;
  Int lane;
};

} // namespace

Values Reducer::combine(ValueRange earlier, ValueRange later,
                        const Int &start) {
  Int isReal = layout.isPadded(dim) ? start < layout.getShape()[dim] : 1;
  if (isReal.is(0))
    return earlier;
  IRMapping mapping;
  mapping.map(op.getBody()->getArguments(),
              llvm::concat<Value>(earlier, later));
  for (Operation &nested : op.getBody()->without_terminator())
    emitter.clone(nested, mapping);
  Values results;
  for (auto [yielded, old] :
       llvm::zip_equal(op.getBody()->getTerminator()->getOperands(), earlier))
    results.push_back(
        emitter.choose(isReal, mapping.lookupOrDefault(yielded), old));
  return results;
}

Values Reducer::reduceRegisters(ArrayRef<int64_t> line) {
  if (line.size() == 1)
    return llvm::map_to_vector(
        sources, [&](const Values &scalars) { return scalars[line.front()]; });
  size_t half = line.size() / 2;
  Values earlier = reduceRegisters(line.take_front(half));
  Values later = reduceRegisters(line.drop_front(half));
  return combine(earlier, later,
                 first +
                     layout.getCoordinates(Axis::Register, line[half])[dim]);
}

Values Reducer::reduceLanes(Values own) {
  Int start = first;
  for (const Digit &digit : layout.getDigits(Axis::Lane))
    for (int64_t step = 1; digit.dim == dim && step < digit.size; step *= 2) {
      // Both lanes take the operands in one order, and so agree to the bit.
      Int bit = thread.lane / (digit.weight * step) % 2;
      Int isLater = equals(bit, 1);
      Values earlier;
      Values later;
      for (Value value : own) {
        Value other =
            emitter.shuffle(NVVM::ShflKind::bfly, value, digit.weight * step);
        earlier.push_back(emitter.choose(isLater, other, value));
        later.push_back(emitter.choose(isLater, value, other));
      }
      start = start - bit * (digit.stride * step);
      own = combine(earlier, later, start + digit.stride * step);
    }
  return own;
}

SmallVector<Values> Reducer::run(ArrayRef<ValueRange> lowered) {
  for (auto [registers, type] :
       llvm::zip_equal(lowered, op.getSources().getTypes()))
    sources.push_back(emitter.unpack(registers, type));
  SmallVector<Values> results(sources.size());
  for (const Line &line : getLines(layout, dim))
    for (auto [scalars, scalar] :
         llvm::zip_equal(results, reduceLanes(reduceRegisters(line))))
      scalars.push_back(scalar);
  for (auto [scalars, type] : llvm::zip_equal(results, op.getResultTypes()))
    scalars = emitter.pack(scalars, type);
  return results;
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
          equals(lane / (digit.weight * step) % 2, 1), more, same);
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
  for (const Line &line : getLines(layout, dim))
    for (auto [reg, before] :
         llvm::zip_equal(line, sumBefore(gather(scalars, line),
                                         layout.getDigitsOfDim(dim))))
      scalars[reg] = op.getExclusive() ? orIdentity(before)
                                       : combine(before, scalars[reg]);
  return emitter.pack(scalars, op.getType());
}

Value tile::createIdentity(Emitter &emitter, arith::AtomicRMWKind kind,
                           Type element) {
  if (element.isIndex())
    return arith::IndexCastOp::create(
        emitter, element, createIdentity(emitter, kind, emitter.getI64Type()));
  bool lacksInfinity = isa<Float8E4M3FNType>(element);
  return arith::getIdentityValue(kind, element, emitter, emitter.getLoc(),
                                 lacksInfinity);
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
}
