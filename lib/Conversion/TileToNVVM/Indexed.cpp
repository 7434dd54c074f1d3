//===- Indexed.cpp - Gathers, scatters and atomics ------------------------===//

#include "Addressing.h"
#include "Lowering.h"
#include "VectorAccess.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/IndexedAnalysis.h"
#include "tile/Layout/Shared.h"
#include "tile/Layout/Tiling.h"

using namespace mlir;
using namespace tile;

namespace {

/// What one instruction of a thread moves.
struct Vector {
  ArrayRef<int64_t> registers;
  Value address;
  /// It is not padding.
  Int isInTile;
  Int isInMemory;
  /// No earlier thread holds the same elements.
  Int isFirstReplica;
};

/// The lowered operands that say where an op reaches memory.
struct Whereabouts {
  ValueRange memref;
  ArrayRef<ValueRange> indices;
  ValueRange rows;
};

} // namespace

/// Visits a thread's vectors. Each of its rows is a window of its own, whose
/// index differs from thread to thread.
static void forEachVector(Emitter &emitter, Operation *op,
                          const Whereabouts &lowered, const Layout &layout,
                          function_ref<void(const Vector &)> visit) {
  IndexedAccess access = IndexedAccess::match(op).value();
  AccessAttr plan = cast<AccessOpInterface>(op).getAccessAttr();
  int rowRank = access.getRowRank();
  Layout ofRows = access.getRowsLayout(layout);
  Layout ofRow = layout;
  for (int i = 0; i < rowRank; ++i)
    ofRow = ofRow.withoutDim(0);

  Values rows;
  if (access.rows)
    rows = emitter.unpack(lowered.rows, access.rows->get().getType());
  Ints start =
      getIndices(emitter, lowered.indices, access.window.getType().getRank());
  SmallVector<std::unique_ptr<Addressing>> windows(
      ofRows.getSize(Axis::Register));
  auto getWindow = [&](int64_t row) -> Addressing & {
    if (!windows[row]) {
      Ints moved = start;
      if (access.rows)
        moved[access.window.dims.front()] +=
            emitter.wrap(rows[row]).withBits(64);
      Values indices = llvm::map_to_vector(
          moved, [&](const Int &index) { return index.get(emitter, 64); });
      windows[row] = std::make_unique<Addressing>(
          emitter, access.getRowWindow(), lowered.memref,
          llvm::map_to_vector(
              indices, [](const Value &index) { return ValueRange(index); }),
          ofRow, plan);
    }
    return *windows[row];
  };

  Thread thread = emitter.getThread(layout);
  Ints first = thread.getCoordinates(layout);
  for (ArrayRef<int64_t> registers :
       getVectors(layout, plan.getDim(), plan.getWidth())) {
    Coordinates element =
        layout.getCoordinates(Axis::Register, registers.front());
    if (layout.isPadding(element))
      continue;
    Int isInTile = 1;
    for (auto [coordinate, offset, size] :
         llvm::zip_equal(first, element, layout.getShape()))
      isInTile &= coordinate < size - offset;
    Addressing &window = getWindow(
        ofRows.locate(ArrayRef(element).take_front(rowRank))[Axis::Register]);
    int64_t reg =
        ofRow.locate(ArrayRef(element).drop_front(rowRank))[Axis::Register];
    visit({registers, window.getAddress(reg), isInTile, window.isInMemory(reg),
           thread.isFirstReplica(layout)});
  }
}

static Values lowerGather(GatherOp op, Operands<GatherOp> operands,
                          Emitter &emitter) {
  Type element = op.getType().getElementType();
  Value fill =
      op.getFill() ? operands.getFill().front() : emitter.getZero(element);
  Values scalars(getLayout(op).getSize(Axis::Register), fill);
  Value policy = createCachePolicy(emitter, op);
  Values fillWords =
      emitter.toWords(Values(op.getAccessAttr().getWidth(), fill));
  forEachVector(
      emitter, op,
      {operands.getSource(), operands.getIndices(), operands.getRows()},
      getLayout(op), [&](const Vector &vector) {
        Values words = VectorAccess(emitter, vector.address, fillWords, policy)
                           .load(vector.isInTile & vector.isInMemory);
        for (auto [reg, scalar] : llvm::zip_equal(
                 vector.registers, emitter.fromWords(words, element)))
          scalars[reg] = scalar;
      });
  return emitter.pack(scalars, op.getType());
}

static void lowerGatherCopy(GatherCopyOp op, Operands<GatherCopyOp> operands,
                            Emitter &emitter) {
  const Layout &layout = op.getLayoutAttr().getValue();
  Addressing target(emitter, TileWindow::getWhole(op.getTarget()),
                    operands.getTarget(), {}, layout, /*access=*/{});
  int64_t bytes =
      op.getAccessAttr().getWidth() * getElementBytes(op.getSource().getType());
  CpAsync instruction{bytes};
  forEachVector(
      emitter, op,
      {operands.getSource(), operands.getIndices(), operands.getRows()}, layout,
      [&](const Vector &vector) {
        Value to = target.getAddress(vector.registers.front());
        Value bytesRead = emitter.i32(select(vector.isInMemory, bytes, 0));
        emitter.when(vector.isFirstReplica & vector.isInTile, [&] {
          instruction.issue(emitter, to, vector.address, bytesRead);
        });
      });
}

/// Visits the vector, the elements and the predicate of each write.
static void forEachWrite(
    Emitter &emitter, Operation *op, ValueRange value,
    const Whereabouts &lowered,
    function_ref<void(const Vector &, const Values &, const Int &)> write) {
  Value tile = op->getOperand(0);
  Values scalars = emitter.unpack(value, tile.getType());
  forEachVector(emitter, op, lowered, getLayout(tile),
                [&](const Vector &vector) {
                  Int predicate = vector.isFirstReplica & vector.isInTile &
                                  vector.isInMemory;
                  if (!predicate.is(0))
                    write(vector, gather(scalars, vector.registers), predicate);
                });
}

static void lowerScatter(ScatterOp op, Operands<ScatterOp> operands,
                         Emitter &emitter) {
  Value policy = createCachePolicy(emitter, op);
  forEachWrite(
      emitter, op, operands.getValue(),
      {operands.getTarget(), operands.getIndices(), operands.getRows()},
      [&](const Vector &vector, const Values &elements, const Int &predicate) {
        VectorAccess(emitter, vector.address, emitter.toWords(elements), policy)
            .store(predicate);
      });
}

/// The type of `red`, for words that hold `width` elements in all.
static std::string getReductionType(arith::AtomicRMWKind kind, Type element,
                                    int64_t width) {
  using Kind = arith::AtomicRMWKind;
  std::string bits = std::to_string(element.getIntOrFloatBitWidth());
  if (isa<FloatType>(element))
    return (element.isBF16() ? "bf" : "f") + bits +
           (bits == "16" && width > 1 ? "x2" : "");
  if (kind == Kind::maxs || kind == Kind::mins)
    return "s" + bits;
  return (llvm::is_contained({Kind::andi, Kind::ori, Kind::xori}, kind) ? "b"
                                                                        : "u") +
         bits;
}

/// How `atom` and `red` spell an operation on such elements.
static std::string getOperation(Operation *op, Type element) {
  StringRef operation = AtomicInstruction::get(op)->operation;
  return (operation +
          (operation == "add" && element.isFloat(16) ? ".noftz" : ""))
      .str();
}

/// Swaps the combination into one word until no other thread has come between,
/// and returns what the word held. Without a combiner the elements replace it.
/// Unless there is an order to keep, a word that would not change, as is usual
/// for a maximum, is only read.
static Value swapInLoop(Emitter &emitter, std::optional<Combiner> combiner,
                        MemoryOrder order, Value address,
                        const Values &elements) {
  Type type = elements.front().getType();
  VectorAccess word(emitter, address, emitter.toWords(elements));
  Value initial = word.loadRelaxed();
  auto loop = scf::WhileOp::create(emitter, initial.getType(), initial, nullptr,
                                   nullptr);
  OpBuilder::InsertionGuard guard(emitter);
  emitter.setInsertionPointToStart(loop.getBeforeBody());
  Value expected = loop.getBeforeArguments().front();
  Values combined = elements;
  if (combiner)
    for (auto [old, element] :
         llvm::zip_equal(emitter.fromWords(expected, type), combined))
      element = arith::getReductionOp(getArithKind(*combiner, type), emitter,
                                      emitter.getLoc(), old, element);
  auto differs = [&](Value other) -> Value {
    return LLVM::ICmpOp::create(emitter, LLVM::ICmpPredicate::ne, other,
                                expected);
  };
  Value wanted = emitter.toWords(combined).front();
  Value found = word.compareAndSwap(
      expected, wanted, stringifyMemoryOrder(order),
      order == MemoryOrder::Relaxed ? emitter.wrap(differs(wanted)) : 1);
  scf::ConditionOp::create(emitter, differs(found), found);
  emitter.setInsertionPointToStart(loop.getAfterBody());
  scf::YieldOp::create(emitter, loop.getAfterArguments());
  return loop.getResult(0);
}

static void lowerAtomic(AtomicOp op, Operands<AtomicOp> operands,
                        Emitter &emitter) {
  Type element = op.getTarget().getType().getElementType();
  arith::AtomicRMWKind kind = getArithKind(op.getCombiner(), element);
  std::string operation = getOperation(op, element);
  bool loops = operation.empty();
  forEachWrite(
      emitter, op, operands.getValue(),
      {operands.getTarget(), operands.getIndices(), operands.getRows()},
      [&](const Vector &vector, const Values &elements, const Int &predicate) {
        if (loops)
          emitter.when(predicate, [&] {
            swapInLoop(emitter, op.getCombiner(), MemoryOrder::Relaxed,
                       vector.address, elements);
          });
        else
          VectorAccess(emitter, vector.address, emitter.toWords(elements))
              .reduce(operation,
                      getReductionType(kind, element, std::ssize(elements)),
                      predicate);
      });
  // The lanes leave their loops at different times.
  if (loops)
    emitter.syncWarp();
}

/// Only the first of the threads that hold an element learns its old value.
static Values lowerAtomicRMW(AtomicRMWOp op, Operands<AtomicRMWOp> operands,
                             Emitter &emitter) {
  Type element = op.getType().getElementType();
  std::string operation = getOperation(op, element);
  StringRef order = stringifyMemoryOrder(op.getOrder());
  Values expected;
  if (op.getExpected())
    expected = emitter.unpack(operands.getExpected(), op.getType());

  auto fetch = [&](const Vector &vector, const Values &elements,
                   const Int &predicate) -> Values {
    Values words = emitter.toWords(elements);
    VectorAccess access(emitter, vector.address, words);
    if (op.getExpected())
      return {access.compareAndSwap(
          emitter.toWords(gather(expected, vector.registers)).front(),
          words.front(), order, predicate)};
    if (!operation.empty())
      return access.fetch(
          operation,
          op.getCombiner()
              ? getReductionType(getArithKind(*op.getCombiner(), element),
                                 element, std::ssize(elements))
              : "b" + std::to_string(element.getIntOrFloatBitWidth()),
          order, predicate);
    auto branch =
        scf::IfOp::create(emitter, words.front().getType(),
                          emitter.i1(predicate), /*withElseRegion=*/true);
    OpBuilder::InsertionGuard guard(emitter);
    emitter.setInsertionPointToStart(branch.thenBlock());
    scf::YieldOp::create(emitter,
                         swapInLoop(emitter, op.getCombiner(), op.getOrder(),
                                    vector.address, elements));
    emitter.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(emitter, words);
    return branch.getResults();
  };

  Values olds(getLayout(op).getSize(Axis::Register), emitter.getZero(element));
  forEachWrite(
      emitter, op, operands.getValue(),
      {operands.getTarget(), operands.getIndices(), operands.getRows()},
      [&](const Vector &vector, const Values &elements, const Int &predicate) {
        for (auto [reg, old] :
             llvm::zip_equal(vector.registers,
                             emitter.fromWords(
                                 fetch(vector, elements, predicate), element)))
          olds[reg] = emitter.choose(predicate, old, olds[reg]);
      });
  if (operation.empty())
    emitter.syncWarp();
  return emitter.pack(olds, op.getType());
}

void tile::addIndexedLowerings(Lowerings &lowerings) {
  lowerings.add(lowerGather);
  lowerings.add(lowerGatherCopy);
  lowerings.add(lowerScatter);
  lowerings.add(lowerAtomic);
  lowerings.add(lowerAtomicRMW);
}
