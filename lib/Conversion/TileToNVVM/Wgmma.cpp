//===- Wgmma.cpp - Products by wgmma --------------------------------------===//
//
// NVVM's op takes A only from shared memory, and LLVM does not know that the
// registers of a running wgmma are in use. So the product is inline PTX, and
// empty statements tie those registers to the fence and to the wait.
//
//===----------------------------------------------------------------------===//

#include "Descriptors.h"
#include "Fragments.h"
#include "Lowering.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>

using namespace mlir;
using namespace tile;

static std::string listOperands(size_t first, size_t count) {
  return "{" +
         llvm::join(llvm::map_range(llvm::seq(first, first + count),
                                    [](size_t index) {
                                      return "$" + std::to_string(index);
                                    }),
                    ", ") +
         "}";
}

/// Inline PTX that both reads and writes `registers`, which are $0 and up, and
/// which then reads `inputs`, numbered from twice as many.
static Values runOnRegisters(Emitter &emitter, StringRef text,
                             ValueRange registers, ValueRange inputs = {}) {
  auto getConstraint = [](Value value) {
    return value.getType().isF32()
               ? "f"
               : (value.getType().isInteger(64) ? "l" : "r");
  };
  SmallVector<std::string> constraints;
  for (Value reg : registers)
    constraints.push_back(std::string("=") + getConstraint(reg));
  for (size_t index : llvm::seq(registers.size()))
    constraints.push_back(std::to_string(index));
  for (Value input : inputs)
    constraints.emplace_back(getConstraint(input));
  return emitter.inlinePtx(
      text, llvm::join(constraints, ","),
      llvm::to_vector(llvm::concat<Value>(registers, inputs)),
      registers.getTypes());
}

/// Accumulator elements as whole registers, and back.
static Values toRegisters(Emitter &emitter, ValueRange elements) {
  return elements.front().getType().isF16() ? emitter.toWords(elements)
                                            : Values(elements);
}

static Values fromRegisters(Emitter &emitter, ValueRange registers,
                            Type element) {
  return element.isF16() ? emitter.fromWords(registers, element)
                         : Values(registers);
}

/// Passes tiles through an empty statement, which no use can move across.
static SmallVector<Values>
tieThrough(Emitter &emitter, ArrayRef<ValueRange> lowered, TypeRange types) {
  Values registers;
  SmallVector<size_t> counts;
  for (auto [tile, type] : llvm::zip_equal(lowered, types)) {
    Values part = toRegisters(emitter, emitter.unpack(tile, type));
    counts.push_back(part.size());
    llvm::append_range(registers, part);
  }
  Values tied =
      registers.empty() ? Values() : runOnRegisters(emitter, "", registers);
  ValueRange left = tied;
  SmallVector<Values> results;
  for (auto [count, type] : llvm::zip_equal(counts, types)) {
    Type element = cast<ShapedType>(type).getElementType();
    results.push_back(emitter.pack(
        fromRegisters(emitter, left.take_front(count), element), type));
    left = left.drop_front(count);
  }
  return results;
}

static Values lowerWgmma(GemmOp op, Operands<GemmOp> operands,
                         Emitter &emitter) {
  const Layout &layout = getLayout(op);
  ProductTypes types = getProductTypes(op).value();
  Fragments fragments(emitter, op, operands.getA(), operands.getB(),
                      operands.getC());
  const MatrixInstruction &instruction = fragments.instruction;
  SmallVector<Fragments::Step> steps = fragments.getSteps();

  int64_t groups = layout.getSize(Axis::Warp) / 4;
  Int group = groups == 1 ? Int(0) : emitter.getUniformWarp() / 4 % groups;
  Ints groupStart = Thread{0, group * 4}.getCoordinates(layout);
  std::optional<Descriptors> a;
  if (isa<MemRefType>(op.getA().getType()))
    a.emplace(emitter, op.getA(), op.getKDim(0), operands.getA(),
              groupStart[0]);
  Descriptors b(emitter, op.getB(), op.getKDim(1), operands.getB(),
                groupStart[1]);

  // A's registers must be final before the fence.
  Values aWords;
  if (!a)
    for (const Fragments::Step &step : steps)
      if (step.n == 0)
        llvm::append_range(aWords,
                           emitter.toWords(fragments.getOperand(0, step)));
  if (!aWords.empty())
    aWords = runOnRegisters(emitter, "", aWords);
  for (const Fragments::Step &step : steps) {
    if (step.k != 0)
      break;
    MutableArrayRef<Value> sums = fragments.getAccumulator(step);
    llvm::copy(
        fromRegisters(emitter,
                      runOnRegisters(emitter, "", toRegisters(emitter, sums)),
                      op.getType().getElementType()),
        sums.begin());
  }
  NVVM::WgmmaFenceAlignedOp::create(emitter);

  // After scale-d: the signs of A and B, and whether each is transposed.
  std::string options = types.a == Element::S8 ? "" : ", 1, 1";
  if (getElementBytes(op.getB().getType()) == 2) {
    if (a)
      options += a->isTransposed() ? ", 1" : ", 0";
    options += b.isTransposed() ? ", 1" : ", 0";
  }
  ValueRange nextWords = aWords;
  std::map<std::pair<int64_t, int64_t>, ValueRange> aRegisters;
  for (const Fragments::Step &step : steps) {
    constexpr size_t wordsOfA = 4;
    Values inputs;
    if (a) {
      inputs.push_back(a->get(step.m, step.k));
    } else {
      if (step.n == 0) {
        aRegisters[{step.m, step.k}] = nextWords.take_front(wordsOfA);
        nextWords = nextWords.drop_front(wordsOfA);
      }
      inputs = aRegisters.at({step.m, step.k});
    }
    inputs.push_back(b.get(step.n, step.k));

    MutableArrayRef<Value> sums = fragments.getAccumulator(step);
    Values registers = toRegisters(emitter, sums);
    size_t first = 2 * registers.size();
    std::string text = llvm::formatv(
        "wgmma.mma_async.sync.aligned.m64n{0}k{1}.{2}.{3}.{4} {5}, {6}, ${7}, "
        "1{8};",
        instruction.getN(), instruction.getK(),
        getElementName(types.accumulator), getElementName(types.a),
        getElementName(types.b), listOperands(0, registers.size()),
        a ? "$" + std::to_string(first) : listOperands(first, wordsOfA),
        first + inputs.size() - 1, options);
    llvm::copy(fromRegisters(emitter,
                             runOnRegisters(emitter, text, registers, inputs),
                             op.getType().getElementType()),
               sums.begin());
  }
  NVVM::WgmmaGroupSyncAlignedOp::create(emitter);
  return fragments.packResult();
}

static SmallVector<Values>
lowerAwait(AwaitGemmsOp op, Operands<AwaitGemmsOp> operands, Emitter &emitter) {
  // After a loop, ptxas would hoist the wait above the loads that are to run
  // beside the last products. It moves nothing across a profiler's event.
  if (!op.getValues().empty() &&
      op->getBlock()->getOps<NVVM::WgmmaFenceAlignedOp>().empty())
    emitter.inlinePtx("pmevent 0;", "", {}, {});
  // LLVM may copy a tied register just before its statement, which must
  // therefore come after the wait.
  NVVM::WgmmaWaitGroupSyncOp::create(emitter, op.getPending());
  return tieThrough(emitter, operands.getValues(), op.getResultTypes());
}

void tile::addWgmmaLowerings(Lowerings &lowerings) {
  lowerings.add(
      lowerWgmma, +[](GemmOp op) { return op.getVia() == GemmFamily::Wgmma; });
  lowerings.add(lowerAwait);
}
