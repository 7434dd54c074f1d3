//===- Rearrange.cpp - Moves and reductions among registers and lanes -----===//

#include "Lowering.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Layout/Transfer.h"

using namespace mlir;
using namespace tile;

/// Fills each register of the result from the source's register whose element
/// has the coordinates that `toSource` makes of its own.
static Values renameRegisters(Emitter &emitter, Operation *op,
                              ValueRange lowered,
                              function_ref<Coordinates(Coordinates)> toSource) {
  Value source = op->getOperand(0);
  Value result = op->getResult(0);
  Values scalars = emitter.unpack(lowered, source.getType());
  Values renamed;
  for (int64_t reg : llvm::seq(getLayout(result).getSize(Axis::Register)))
    renamed.push_back(scalars[getLayout(source).locate(
        toSource(getLayout(result).getCoordinates(Axis::Register,
                                                  reg)))[Axis::Register]]);
  return emitter.pack(renamed, result.getType());
}

static Values lowerBroadcast(BroadcastOp op, Operands<BroadcastOp> operands,
                             Emitter &emitter) {
  return renameRegisters(emitter, op, operands.getSource(),
                         [&](Coordinates element) {
                           element.erase(element.begin() + op.getDim());
                           return element;
                         });
}

/// The result's layout has the source's digits, under other coordinates.
template <typename OpT>
static Values lowerRelabelling(OpT, Operands<OpT> operands, Emitter &) {
  return operands.getSource();
}

/// The scalars of a tile in `target` that starts at `offsets` in `tile`.
static Values transferScalars(Emitter &emitter, Value tile, ValueRange lowered,
                              const Layout &target, ArrayRef<int64_t> offsets) {
  const Layout &source = getLayout(tile);
  Values scalars = emitter.unpack(lowered, tile.getType());
  Thread thread = emitter.getThread(target);
  Ints first = thread.getCoordinates(target);
  Transfer transfer = Transfer::plan(source, target, offsets).value();

  Values moved;
  for (auto [reg, from] : llvm::enumerate(transfer.sources)) {
    if (from.registers.size() <= 1 && !from.needsShuffle) {
      moved.push_back(scalars[from.registers.empty() ? 0 : from.registers[0]]);
      continue;
    }
    Coordinates added =
        target.getCoordinates(Axis::Register, static_cast<int64_t>(reg));
    Ints element = first;
    for (auto [dim, coordinate] : llvm::enumerate(element))
      coordinate += added[dim] + (offsets.empty() ? 0 : offsets[dim]);
    Int lane = locate(source, Axis::Lane, element);
    Int wanted = locate(source, Axis::Register, element);
    Value value;
    for (int64_t candidate : from.registers) {
      Value next = from.needsShuffle ? emitter.shuffle(NVVM::ShflKind::idx,
                                                       scalars[candidate], lane)
                                     : scalars[candidate];
      value = value ? arith::SelectOp::create(
                          emitter, emitter.i1(equals(wanted, candidate)), next,
                          value)
                    : next;
    }
    moved.push_back(value);
  }
  return moved;
}

static Values lowerConvert(ConvertLayoutOp op,
                           Operands<ConvertLayoutOp> operands,
                           Emitter &emitter) {
  return emitter.pack(transferScalars(emitter, op.getSource(),
                                      operands.getSource(), getLayout(op), {}),
                      op.getType());
}

static Values lowerSlice(SliceOp op, Operands<SliceOp> operands,
                         Emitter &emitter) {
  return emitter.pack(transferScalars(emitter, op.getSource(),
                                      operands.getSource(), getLayout(op),
                                      op.getOffsets()),
                      op.getType());
}

static Values lowerJoin(JoinOp op, Operands<JoinOp> operands,
                        Emitter &emitter) {
  const Layout &layout = getLayout(op);
  unsigned dim = op.getDim();
  Int first = emitter.getThread(layout).getCoordinates(layout)[dim];
  Values joined(layout.getSize(Axis::Register));
  for (auto [part, lowered, offsets] :
       llvm::zip_equal(op.getParts(), operands.getParts(), op.getOffsets())) {
    int64_t start = std::exchange(offsets[dim], -offsets[dim]);
    Values scalars = transferScalars(emitter, part, lowered, layout, offsets);
    for (int64_t reg : llvm::seq(std::ssize(joined)))
      joined[reg] = emitter.choose(
          first < start - layout.getCoordinates(Axis::Register, reg)[dim],
          joined[reg], scalars[reg]);
  }
  return emitter.pack(joined, op.getType());
}

/// The `redux.sync` that combines all 32 lanes for this reduction, if any.
static std::optional<NVVM::ReduxKind> findRedux(ReduceOp op) {
  using Kind = arith::AtomicRMWKind;
  using Redux = NVVM::ReduxKind;
  static constexpr std::pair<Kind, Redux> kinds[] = {
      {Kind::addi, Redux::ADD},  {Kind::maxs, Redux::MAX},
      {Kind::mins, Redux::MIN},  {Kind::maxu, Redux::UMAX},
      {Kind::minu, Redux::UMIN}, {Kind::andi, Redux::AND},
      {Kind::ori, Redux::OR},    {Kind::xori, Redux::XOR}};
  if (getTarget(op).capability < 80 ||
      !op.getType().getElementType().isInteger(32) ||
      llvm::any_of(
          getLayout(op.getSource()).getDigits(Axis::Lane),
          [&](const Digit &digit) {
            return std::cmp_not_equal(digit.dim, op.getDim());
          }))
    return std::nullopt;
  for (auto [kind, redux] : kinds)
    if (kind == op.getArithKind())
      return redux;
  return std::nullopt;
}

static Values lowerReduce(ReduceOp op, Operands<ReduceOp> operands,
                          Emitter &emitter) {
  const Layout &source = getLayout(op.getSource());
  const Layout &result = getLayout(op);
  auto dim = static_cast<int>(op.getDim());
  Type element = op.getType().getElementType();
  auto combine = [&](Value a, Value b) {
    return arith::getReductionOp(op.getArithKind(), emitter, op.getLoc(), a, b);
  };

  // Within the thread. Padding counts as the combiner's identity.
  Values scalars =
      emitter.unpack(operands.getSource(), op.getSource().getType());
  Int first = emitter.getThread(source).getCoordinates(source)[dim];
  Value identity;
  if (source.isPadded(dim))
    identity = arith::ConstantOp::create(
        emitter, getIdentityAttr(op.getCombiner(), element));
  SmallVector<Values> terms(result.getSize(Axis::Register));
  for (auto [reg, scalar] : llvm::enumerate(scalars)) {
    Coordinates coordinates =
        source.getCoordinates(Axis::Register, static_cast<int64_t>(reg));
    Int isReal = first < source.getShape()[dim] - coordinates[dim];
    if (isReal.is(0))
      continue;
    if (!isReal.is(1))
      scalar = arith::SelectOp::create(emitter, emitter.i1(isReal), scalar,
                                       identity);
    if (op.getPartial())
      coordinates[dim] = 0;
    else
      coordinates.erase(coordinates.begin() + dim);
    terms[result.locate(coordinates)[Axis::Register]].push_back(scalar);
  }

  std::optional<NVVM::ReduxKind> redux = findRedux(op);
  Values sums;
  for (Values &queue : terms) {
    // A tree has a shorter chain, and less rounding error, than a running sum.
    for (size_t next = 0; next + 1 < queue.size(); next += 2)
      queue.push_back(combine(queue[next], queue[next + 1]));
    Value sum = queue.back();
    if (redux) {
      sums.push_back(NVVM::ReduxOp::create(emitter, element, sum, *redux,
                                           emitter.i32(-1)));
      continue;
    }
    for (const Digit &digit : source.getDigits(Axis::Lane))
      for (int64_t step = 1; digit.dim == dim && step < digit.size; step *= 2)
        sum = combine(sum, emitter.shuffle(NVVM::ShflKind::bfly, sum,
                                           digit.weight * step));
    sums.push_back(sum);
  }
  return emitter.pack(sums, op.getType());
}

void tile::addRearrangeLowerings(Lowerings &lowerings) {
  lowerings.add(lowerBroadcast);
  lowerings.add(lowerRelabelling<TransposeOp>);
  lowerings.add(lowerRelabelling<ReshapeOp>);
  lowerings.add(lowerJoin);
  lowerings.add(lowerConvert);
  lowerings.add(lowerSlice);
  lowerings.add(lowerReduce);
}
