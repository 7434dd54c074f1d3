//===- SplitGemms.cpp - Feeds products a slice of K at a time -------------===//

#include "Dispatch/GemmFamilies.h"
#include "Layouts/HeldOperands.h"
#include "PassSupport.h"
#include "Transfers/CopyFamilies.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"
#include "tile/Layout/Shared.h"
#include "tile/Layout/Transfer.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_SPLITGEMMSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// Beyond this many multiply-adds in a thread, the slices form a loop.
static constexpr int64_t kMaxUnrolledFmas = 4096;
/// The registers that one slice of both FMA operands may take.
static constexpr int64_t kMaxSliceRegisters = 64;
/// What channels and the scratch of reductions may still need.
static constexpr int64_t kReservedBytes = 2048;

namespace {

class GemmSplitter {
public:
  explicit GemmSplitter(GemmOp gemm)
      : gemm(gemm), builder(gemm), loc(gemm.getLoc()),
        instruction(getInstruction(gemm, getTarget(gemm))),
        operands{gemm.getA(), gemm.getB()} {}

  void run();

private:
  using Slices = std::array<Value, 2>;

  Layout getSliceLayout(unsigned operand, int64_t length) {
    return getOperandLayout(gemm, instruction, operand, getLayout(gemm),
                            length);
  }
  Coordinates getOffsets(unsigned operand, int64_t start) {
    Coordinates offsets(2, 0);
    offsets[gemm.getKDim(operand)] = start;
    return offsets;
  }
  void feedWgmma();
  int64_t chooseStep();
  bool canSliceInRegisters(unsigned operand, int64_t step);
  Slices fetch(OpFoldResult start, int64_t length);
  Value multiply(const Slices &slices, Value accumulator);

  GemmOp gemm;
  OpBuilder builder;
  Location loc;
  MatrixInstruction instruction;
  std::array<Value, 2> operands;
};

} // namespace

/// Enough of K for the widest loads, if the registers allow.
int64_t GemmSplitter::chooseStep() {
  int64_t step = instruction.getK();
  auto countBoth = [&](int64_t length) {
    return countRegisters(getSliceLayout(0, length), operands[0].getType()) +
           countRegisters(getSliceLayout(1, length), operands[1].getType());
  };
  while (step * getElementBytes(operands[0].getType()) < kVectorBytes &&
         2 * step <= gemm.getK() && countBoth(2 * step) <= kMaxSliceRegisters)
    step *= 2;
  return step;
}

bool GemmSplitter::canSliceInRegisters(unsigned operand, int64_t step) {
  for (int64_t start = 0; start < gemm.getK(); start += step)
    if (!Transfer::plan(
            getLayout(operands[operand]),
            getSliceLayout(operand, std::min(step, gemm.getK() - start)),
            getOffsets(operand, start)))
      return false;
  return true;
}

GemmSplitter::Slices GemmSplitter::fetch(OpFoldResult start, int64_t length) {
  Slices slices;
  for (auto [index, operand] : llvm::enumerate(operands)) {
    Layout layout = getSliceLayout(index, length);
    auto encoding = LayoutAttr::get(gemm.getContext(), layout);
    if (auto tensor = dyn_cast<RankedTensorType>(operand.getType())) {
      slices[index] = SliceOp::create(
          builder, loc,
          RankedTensorType::get(layout.getShape(), tensor.getElementType(),
                                encoding),
          operand, getOffsets(index, *getConstantIntValue(start)));
      continue;
    }
    SmallVector<Value> indices(2,
                               arith::ConstantIndexOp::create(builder, loc, 0));
    indices[gemm.getKDim(index)] =
        getValueOrCreateConstantIndexOp(builder, loc, start);
    slices[index] = LoadOp::create(
        builder, loc, TileWindow(operand, indices, layout.getShape()),
        encoding);
  }
  return slices;
}

Value GemmSplitter::multiply(const Slices &slices, Value accumulator) {
  Operation *product = builder.clone(*gemm);
  product->setOperands({slices[0], slices[1], accumulator});
  return product->getResult(0);
}

/// An A that would have to pass through shared memory stays there.
void GemmSplitter::feedWgmma() {
  Value a = operands[0];
  if (!isa<TensorType>(a.getType()))
    return;
  Layout needed = getSliceLayout(0, gemm.getK());
  int64_t bytes = gemm.getM() * gemm.getK() * getElementBytes(a.getType());
  Facts facts;
  if (!Transfer::plan(getLayout(a), needed) &&
      bytes + kReservedBytes <=
          countSpareBytes(gemm->getParentOfType<LaunchOp>()) &&
      stageWgmmaOperand(gemm, facts))
    explainChoice(gemm, "A crosses warps, and is read from shared memory");
  else
    gemm.getAMutable().assign(convertLayout(builder, loc, a, needed));
}

void GemmSplitter::run() {
  if (gemm.getVia() == GemmFamily::Wgmma)
    return feedWgmma();

  int64_t k = gemm.getK();
  int64_t step = chooseStep();
  bool isFma = gemm.getVia() == GemmFamily::Fma;
  int64_t fmas = isFma ? getLayout(gemm).getSize(Axis::Register) * k : 0;
  for (auto [index, operand] : llvm::enumerate(operands))
    if (isa<TensorType>(operand.getType()) &&
        (fmas > 4 * kMaxUnrolledFmas || !canSliceInRegisters(index, step))) {
      explainChoice(gemm, Twine(index == 0 ? "A" : "B") +
                              " goes through shared memory to reach the "
                              "threads that multiply it");
      operand = stageInShared(builder, loc, operand);
    }

  Value sum = gemm.getC();
  int64_t start = 0;
  if (fmas > kMaxUnrolledFmas && llvm::all_of(operands, [](Value operand) {
        return isa<MemRefType>(operand.getType());
      })) {
    start = k - k % step;
    auto index = [&](int64_t value) -> Value {
      return arith::ConstantIndexOp::create(builder, loc, value);
    };
    auto loop = scf::ForOp::create(builder, loc, index(0), index(start),
                                   index(step), sum);
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(loop.getBody());
    scf::YieldOp::create(builder, loc,
                         multiply(fetch(loop.getInductionVar(), step),
                                  loop.getRegionIterArg(0)));
    sum = loop.getResult(0);
  }

  // Tensor cores are kept busy by fetching a slice before the previous one is
  // multiplied. FMA has no registers to spare for that.
  std::optional<Slices> fetched;
  for (; start < k; start += step) {
    if (fetched && isFma)
      sum = multiply(*fetched, sum);
    Slices next = fetch(builder.getIndexAttr(start), std::min(step, k - start));
    if (fetched && !isFma)
      sum = multiply(*fetched, sum);
    fetched = next;
  }
  gemm.replaceAllUsesWith(fetched ? multiply(*fetched, sum) : sum);
  gemm.erase();
}

static LogicalResult splitGemms(LaunchOp launch) {
  llvm::for_each(collect<GemmOp>(launch), holdInvariantOperand);
  for (GemmOp gemm : collect<GemmOp>(launch))
    GemmSplitter(gemm).run();
  return success();
}

namespace {
struct SplitGemmsPass : tile::impl::SplitGemmsPassBase<SplitGemmsPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, splitGemms);
  }
};
} // namespace
