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
#include "mlir/IR/Matchers.h"
#include "tile/Dialect/TileGPU/Analysis/Registers.h"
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

static const char *getConstraint(Value value) {
  Type type = value.getType();
  if (type.isF32())
    return "f";
  return type.isInteger(64) ? "l" : "r";
}

/// Inline PTX that writes `registers`, which are $0 and up. If it also reads
/// them they take as many numbers again, and `inputs` follow.
static Values runOnRegisters(Emitter &emitter, StringRef text,
                             ValueRange registers, ValueRange inputs = {},
                             bool readsRegisters = true) {
  SmallVector<std::string> constraints;
  for (Value reg : registers)
    constraints.push_back(std::string("=") + getConstraint(reg));
  ValueRange tied = readsRegisters ? registers : ValueRange();
  for (size_t index : llvm::seq(tied.size()))
    constraints.push_back(std::to_string(index));
  for (Value input : inputs)
    constraints.emplace_back(getConstraint(input));
  return emitter.inlinePtx(text, llvm::join(constraints, ","),
                           llvm::to_vector(llvm::concat<Value>(tied, inputs)),
                           registers.getTypes());
}

/// Copies that LLVM cannot see, and ptxas mostly removes. They keep LLVM from
/// coalescing a product's registers with other values, which it would then
/// write or copy while the product runs.
static Values copyRegisters(Emitter &emitter, ValueRange registers) {
  std::string text;
  for (size_t index : llvm::seq(registers.size()))
    text += llvm::formatv("mov.b32 ${0}, ${1};\n\t", index,
                          registers.size() + index);
  return runOnRegisters(emitter, StringRef(text).rtrim(), registers, registers,
                        /*readsRegisters=*/false);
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

/// Passes tiles through a statement that no use can move across.
static SmallVector<Values> tieThrough(Emitter &emitter,
                                      ArrayRef<ValueRange> lowered,
                                      TypeRange types, bool copies) {
  Values registers;
  SmallVector<size_t> counts;
  for (auto [tile, type] : llvm::zip_equal(lowered, types)) {
    Values part = toRegisters(emitter, emitter.unpack(tile, type));
    counts.push_back(part.size());
    llvm::append_range(registers, part);
  }
  Values tied = registers.empty() ? Values()
                : copies          ? copyRegisters(emitter, registers)
                                  : runOnRegisters(emitter, "", registers);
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

namespace {

/// The instructions of one product.
class WgmmaIssuer {
public:
  WgmmaIssuer(GemmOp op, Operands<GemmOp> operands, Emitter &emitter);

  /// Starts all instructions on the accumulator, as one group.
  Values start();
  /// Runs them a few at a time on partial sums, and adds those up.
  Values runPromoted();

private:
  using Step = Fragments::Step;

  void describeOperands(Operands<GemmOp> operands);
  /// Returns the new `registers`. Without `accumulates`, it ignores the old.
  Values issue(const Step &step, ValueRange registers, bool accumulates);
  /// Passes an instruction's part of the accumulator through `update`.
  void updateSums(const Step &step, function_ref<Values(ValueRange)> update);
  void pinSums(const Step &step);

  GemmOp op;
  Emitter &emitter;
  Fragments fragments;
  SmallVector<Step> steps;
  std::optional<Descriptors> a;
  std::optional<Descriptors> b;
  /// An A in registers, by the row and the K of each instruction.
  std::map<std::pair<int64_t, int64_t>, Values> aRegisters;
};

} // namespace

static constexpr size_t kWordsOfA = 4;

void WgmmaIssuer::describeOperands(Operands<GemmOp> operands) {
  // This work is best done while the warpgroup waits for its turn.
  OpBuilder::InsertionGuard guard(emitter);
  if (auto turn = dyn_cast_if_present<NVVM::BarrierOp>(op->getPrevNode()))
    emitter.setInsertionPoint(turn);
  const Layout &layout = getLayout(op);
  int64_t groups = layout.getSize(Axis::Warp) / 4;
  Int group = groups == 1 ? Int(0) : emitter.getUniformWarp() / 4 % groups;
  Ints groupStart = Thread{0, group * 4}.getCoordinates(layout);
  if (isa<MemRefType>(op.getA().getType()))
    a.emplace(emitter, op.getA(), op.getKDim(0), operands.getA(),
              groupStart[0]);
  b.emplace(emitter, op.getB(), op.getKDim(1), operands.getB(), groupStart[1]);
}

WgmmaIssuer::WgmmaIssuer(GemmOp op, Operands<GemmOp> operands, Emitter &emitter)
    : op(op), emitter(emitter),
      fragments(emitter, op, operands.getA(), operands.getB(), operands.getC()),
      steps(fragments.getSteps()) {
  describeOperands(operands);
  if (a)
    return;

  // A's registers must be final before the fence.
  auto firstColumn = llvm::make_filter_range(
      steps, [](const Step &step) { return step.n == 0; });
  Values words;
  for (const Step &step : firstColumn)
    llvm::append_range(words, emitter.toWords(fragments.getOperand(0, step)));
  // An f32 may also be an accumulator, whose registers ptxas fails to copy.
  // Clearing the bits that tf32 ignores gives it new ones.
  constexpr int32_t tf32Bits = -0x2000;
  if (getElementBytes(op.getA().getType()) == 4)
    for (Value &word : words)
      word = LLVM::AndOp::create(emitter, word, emitter.i32(tf32Bits));
  words = copyRegisters(emitter, words);
  for (auto [index, step] : llvm::enumerate(firstColumn))
    aRegisters[{step.m, step.k}] =
        ValueRange(words).slice(index * kWordsOfA, kWordsOfA);
}

Values WgmmaIssuer::issue(const Step &step, ValueRange registers,
                          bool accumulates) {
  ProductTypes types = getProductTypes(op).value();
  // After scale-d: the signs of A and B, and whether each is transposed.
  std::string options = types.a == Element::S8 ? "" : ", 1, 1";
  if (getElementBytes(op.getB().getType()) == 2) {
    if (a)
      options += a->isTransposed() ? ", 1" : ", 0";
    options += b->isTransposed() ? ", 1" : ", 0";
  }
  Values inputs =
      a ? Values{a->get(step.m, step.k)} : aRegisters.at({step.m, step.k});
  inputs.push_back(b->get(step.n, step.k));

  size_t first = (accumulates ? 2 : 1) * registers.size();
  std::string text = llvm::formatv(
      "wgmma.mma_async.sync.aligned.m64n{0}k{1}.{2}.{3}.{4} {5}, {6}, ${7}, "
      "{8}{9};",
      fragments.instruction.getN(), fragments.instruction.getK(),
      getElementName(types.accumulator), getElementName(types.a),
      getElementName(types.b), listOperands(0, registers.size()),
      a ? "$" + std::to_string(first) : listOperands(first, kWordsOfA),
      first + inputs.size() - 1, accumulates ? 1 : 0, options);
  return runOnRegisters(emitter, text, registers, inputs,
                        /*readsRegisters=*/accumulates);
}

void WgmmaIssuer::updateSums(const Step &step,
                             function_ref<Values(ValueRange)> update) {
  MutableArrayRef<Value> sums = fragments.getAccumulator(step);
  llvm::copy(fromRegisters(emitter, update(toRegisters(emitter, sums)),
                           op.getType().getElementType()),
             sums.begin());
}

void WgmmaIssuer::pinSums(const Step &step) {
  updateSums(step, [&](ValueRange registers) {
    return runOnRegisters(emitter, "", registers);
  });
}

Values WgmmaIssuer::start() {
  // The first instructions can ignore their accumulator, which saves clearing
  // it.
  bool clears = llvm::all_of(steps, [&](const Step &step) {
    return step.k > 0 ||
           llvm::all_of(fragments.getAccumulator(step), [](Value sum) {
             return matchPattern(sum, m_PosZeroFloat()) ||
                    matchPattern(sum, m_Zero());
           });
  });
  for (const Step &step : steps) {
    if (step.k > 0 || clears)
      continue;
    if (op->hasAttr(kMovesSumsAttr))
      updateSums(step, [&](ValueRange registers) {
        return copyRegisters(emitter, registers);
      });
    else
      pinSums(step);
  }
  NVVM::WgmmaFenceAlignedOp::create(emitter);
  for (const Step &step : steps)
    updateSums(step, [&](ValueRange registers) {
      return issue(step, registers, /*accumulates=*/step.k > 0 || !clears);
    });
  NVVM::WgmmaGroupSyncAlignedOp::create(emitter);
  return fragments.packResult();
}

Values WgmmaIssuer::runPromoted() {
  for (Step step : steps) {
    if (step.k % kPromotionInterval != 0)
      continue;
    int64_t begin = step.k;
    int64_t end = std::min(begin + kPromotionInterval, op.getK());
    Values partial(fragments.getAccumulator(step));
    NVVM::WgmmaFenceAlignedOp::create(emitter);
    for (; step.k < end; step.k += fragments.instruction.getK())
      partial = issue(step, partial, /*accumulates=*/step.k > begin);
    NVVM::WgmmaGroupSyncAlignedOp::create(emitter);
    NVVM::WgmmaWaitGroupSyncOp::create(emitter, 0);
    fragments.promote(step, runOnRegisters(emitter, "", partial));
    // The next partial sums need these ones' registers.
    pinSums(step);
  }
  return fragments.packResult();
}

static Values lowerWgmma(GemmOp op, Operands<GemmOp> operands,
                         Emitter &emitter) {
  WgmmaIssuer issuer(op, operands, emitter);
  return needsPromotion(op) ? issuer.runPromoted() : issuer.start();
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
  return tieThrough(emitter, operands.getValues(), op.getResultTypes(),
                    /*copies=*/op->hasAttr(kMovesSumsAttr));
}

void tile::addWgmmaLowerings(Lowerings &lowerings) {
  lowerings.add(
      lowerWgmma, +[](GemmOp op) { return op.getVia() == GemmFamily::Wgmma; });
  lowerings.add(lowerAwait);
}
