//===- Wgmma.cpp - Products by wgmma --------------------------------------===//
//
// NVVM's op takes A only from shared memory, and LLVM does not know that the
// registers of a running wgmma are in use. So the product is inline PTX, and so
// are the fence and the wait, with those registers tied through them.
//
//===----------------------------------------------------------------------===//

#include "Fragments.h"
#include "Lowering.h"
#include "MemRefs.h"
#include "tile/Dialect/Tile/Analysis/SharedView.h"
#include "tile/Layout/Shared.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tile;

namespace {

/// Makes the descriptors of one shared operand.
class Descriptors {
public:
  Descriptors(Emitter &emitter, GemmOp gemm, unsigned operand,
              ValueRange lowered, const Int &groupStart);

  /// For the instruction whose row or column, and K, start there.
  Value get(int64_t start, int64_t k);
  bool isTransposed() const { return panels.inner != kDim; }

private:
  Emitter &emitter;
  const Layout &buffer;
  int64_t elementBytes;
  Panels panels;
  int kDim;
  int otherDim;
  Value pointer;
  Ints origin;
};

} // namespace

Descriptors::Descriptors(Emitter &emitter, GemmOp gemm, unsigned operand,
                         ValueRange lowered, const Int &groupStart)
    : emitter(emitter), buffer(getLayout(gemm->getOperand(operand))),
      elementBytes(getElementBytes(gemm->getOperand(operand).getType())),
      panels(Panels::match(buffer, elementBytes).value()) {
  MemRef memref(emitter, gemm->getOperand(operand).getType(), lowered);
  SharedView view(memref.type, buffer.getShape());
  kDim = view.dims[gemm.getKDim(operand)];
  otherDim = view.dims[1 - gemm.getKDim(operand)];
  pointer = memref.pointer;
  for (const Int &coordinate : memref.origin)
    origin.push_back(coordinate.withBits(32));
  origin[otherDim] += groupStart;
}

Value Descriptors::get(int64_t start, int64_t k) {
  constexpr int64_t unit = 16;
  constexpr int64_t addressMask = 0x3FFFF;
  // Rows are evenly spaced, so a step along them is a constant, as is one that
  // leaves a constant column. The hardware swizzles the final address.
  Ints base = origin;
  Coordinates step(origin.size(), 0);
  step[otherDim] = start;
  step[kDim] = k;
  if (origin[panels.inner].getConstant() || !isTransposed()) {
    base[panels.inner] += std::exchange(step[panels.inner], 0);
  }
  Int offset = locate(buffer, Axis::Offset, base) * elementBytes;
  Int address(emitter,
              LLVM::PtrToIntOp::create(emitter, emitter.getI32Type(), pointer));
  Int field = (address & addressMask) / unit + offset / unit +
              buffer.locate(step)[Axis::Offset] * elementBytes / unit;

  int64_t nextPanel =
      isTransposed() ? panels.bytes * buffer.getExtent(panels.rows) : unit;
  int64_t nextRows = 8 * panels.bytes;
  int64_t swizzle = 8 - llvm::Log2_64(panels.bytes);
  Values halves = {emitter.i32(field + (nextPanel / unit << 16)),
                   emitter.i32(nextRows / unit | swizzle << 30)};
  Value high = LLVM::ShlOp::create(
      emitter, LLVM::ZExtOp::create(emitter, emitter.getI64Type(), halves[1]),
      Int(32).get(emitter, 64));
  return LLVM::OrOp::create(
      emitter, high,
      LLVM::ZExtOp::create(emitter, emitter.getI64Type(), halves[0]));
}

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

/// Passes tiles through one instruction, so that no use can move across it.
static SmallVector<Values> tieThrough(Emitter &emitter, StringRef text,
                                      ArrayRef<ValueRange> lowered,
                                      TypeRange types) {
  Values registers;
  SmallVector<size_t> counts;
  for (auto [tile, type] : llvm::zip_equal(lowered, types)) {
    Values part = toRegisters(emitter, emitter.unpack(tile, type));
    counts.push_back(part.size());
    llvm::append_range(registers, part);
  }
  Values tied = runOnRegisters(emitter, text, registers);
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
    a.emplace(emitter, op, 0, operands.getA(), groupStart[0]);
  Descriptors b(emitter, op, 1, operands.getB(), groupStart[1]);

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
  return tieThrough(
      emitter,
      llvm::formatv("wgmma.wait_group.sync.aligned {0};", op.getPending())
          .str(),
      operands.getValues(), op.getResultTypes());
}

void tile::addWgmmaLowerings(Lowerings &lowerings) {
  lowerings.add(
      lowerWgmma, +[](GemmOp op) { return op.getVia() == GemmFamily::Wgmma; });
  lowerings.add(lowerAwait);
}
