//===- MaskSpeculation.cpp - When a mask may be ignored at first ----------===//

#include "Dispatch/MaskSpeculation.h"

#include "PassSupport.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"

using namespace mlir;
using namespace tile;

bool tile::isRepeatable(GridOp grid) {
  SmallVector<MemoryUse> reads;
  SmallVector<MemoryUse> writes;
  for (const MemoryUse &use : getMemoryUses(grid))
    if (isGlobalMemRef(use.root.getType()))
      (use.isWrite ? writes : reads).push_back(use);
  if (conflict(reads, writes))
    return false;

  // No tile may decide which way control goes, or where a write does.
  ScalarSlice slice(grid);
  auto isIndependent = [&](Operation *op) {
    if (isa<AtomicOp, ScatterOp, PrintOp>(op) ||
        (!isa<CombineOp, AssociativeScanOp>(op->getParentOp()) &&
         failed(slice.addControlOf(op))))
      return false;
    return !isa<StoreOp, CopyOp>(op) ||
           llvm::all_of(op->getOperands(), [&](Value operand) {
             Type type = operand.getType();
             return !(type.isIndex() || isGlobalMemRef(type)) ||
                    succeeded(slice.add(operand));
           });
  };
  return llvm::all_of(llvm::drop_end(collect<Operation *>(grid)),
                      isIndependent);
}

/// True if an element of the result is not finite where the operand's is not.
static bool staysSpecial(OpOperand &use) {
  Operation *op = use.getOwner();
  if (auto gemm = dyn_cast<GemmOp>(op))
    return use == gemm.getCMutable();
  if (isa<arith::DivFOp>(op))
    return use.getOperandNumber() == 0;
  return isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::NegFOp,
             arith::ExtFOp, arith::TruncFOp, math::FmaOp, ConvertLayoutOp>(op);
}

/// True if what is not finite in `from` is still not finite in `to`.
static bool reachesSpecial(Value from, Value to) {
  llvm::SetVector<Value> reached;
  reached.insert(from);
  for (size_t next = 0; next < reached.size(); ++next)
    for (OpOperand &use : Value(reached[next]).getUses()) {
      if (staysSpecial(use))
        reached.insert(use.getOwner()->getResult(0));
      else if (auto inner = dyn_cast<scf::ForOp>(use.getOwner());
               inner &&
               reachesSpecial(inner.getTiedLoopRegionIterArg(&use),
                              inner
                                  .getTiedLoopYieldedValue(
                                      inner.getTiedLoopRegionIterArg(&use))
                                  ->get()))
        reached.insert(inner.getTiedLoopResult(&use));
    }
  return reached.contains(to);
}

Value tile::findFinalSum(GemmOp gemm) {
  Value sum = gemm;
  while (getLoopDepth(sum.getDefiningOp()) > 0) {
    auto loop = dyn_cast<scf::ForOp>(sum.getDefiningOp()->getParentOp());
    if (!loop)
      return {};
    // Later iterations must pass it on too.
    auto results = loop.getResults();
    auto kept = llvm::find_if(results, [&](OpResult result) {
      unsigned index = result.getResultNumber();
      Value yielded = loop.getYieldedValues()[index];
      return reachesSpecial(sum, yielded) &&
             reachesSpecial(loop.getRegionIterArg(index), yielded);
    });
    if (kept == results.end())
      return {};
    sum = *kept;
  }
  return sum;
}

namespace {
/// What is known of a tile's hidden elements. Each says more than the last.
enum class Hidden : uint8_t { Anything, ZeroOrSpecial, Special };
} // namespace

static Hidden classifyHidden(Value tile, Value mask, int &budget) {
  Operation *op = tile.getDefiningOp();
  if (!op || --budget < 0 || isa<GemmOp>(op))
    return Hidden::Anything;
  if (auto select = dyn_cast<arith::SelectOp>(op)) {
    APFloat fill(0.0);
    if (select.getCondition() != mask ||
        !matchPattern(select.getFalseValue(), m_ConstantFloat(&fill)))
      return Hidden::Anything;
    if (!fill.isFinite())
      return Hidden::Special;
    return fill.isZero() ? Hidden::ZeroOrSpecial : Hidden::Anything;
  }
  if (isa<math::ExpOp, math::Exp2Op>(op))
    return classifyHidden(op->getOperand(0), mask, budget) == Hidden::Special
               ? Hidden::ZeroOrSpecial
               : Hidden::Anything;

  bool keepsZeros = !isa<arith::AddFOp, arith::SubFOp, math::FmaOp>(op);
  Hidden most = Hidden::Anything;
  for (OpOperand &use : op->getOpOperands())
    if (staysSpecial(use))
      if (Hidden hidden = classifyHidden(use.get(), mask, budget);
          hidden == Hidden::Special || keepsZeros)
        most = std::max(most, hidden);
  return most;
}

bool tile::isZeroOrSpecialWhereHidden(GemmOp gemm) {
  // Operands that are shared are looked at each time.
  int budget = 64;
  return classifyHidden(gemm.getA(), gemm.getMask(), budget) !=
         Hidden::Anything;
}
