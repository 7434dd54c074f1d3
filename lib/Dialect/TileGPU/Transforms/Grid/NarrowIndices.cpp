//===- NarrowIndices.cpp - Computes indices in 32 bits --------------------===//

#include "PassSupport.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_NARROWINDICESPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// True if `op` computes the same in 32 bits as it does on indices.
static bool canNarrow(Operation *op, Facts &facts) {
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return loop.getInductionVar().getType().isIndex() &&
           !loop.getUnsignedCmp() &&
           facts.get(loop.getLowerBound()).fitsIn32Bits() &&
           facts.get(loop.getUpperBound()).fitsIn32Bits() &&
           facts.get(loop.getStep()).fitsIn32Bits() &&
           (facts.get(loop.getUpperBound()) + facts.get(loop.getStep()))
               .fitsIn32Bits();
  bool isUnsigned = isa<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp>(op);
  // Sign extension keeps both the signed and the unsigned order.
  if (!isUnsigned &&
      !isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::DivSIOp,
           arith::RemSIOp, arith::CeilDivSIOp, arith::FloorDivSIOp,
           arith::MinSIOp, arith::MaxSIOp, arith::MinUIOp, arith::MaxUIOp,
           arith::CmpIOp, arith::SelectOp>(op))
    return false;
  return op->getOperands().back().getType().isIndex() &&
         llvm::all_of(llvm::concat<Value>(op->getOperands(), op->getResults()),
                      [&](Value value) {
                        Fact fact = facts.get(value);
                        return fact.fitsIn32Bits() &&
                               (!isUnsigned || fact.min >= 0);
                      });
}

static void narrow(Operation *op) {
  OpBuilder builder(op);
  Type i32 = builder.getI32Type();
  auto loop = dyn_cast<scf::ForOp>(op);
  for (OpOperand &operand : op->getOpOperands().take_front(
           loop ? loop.getNumControlOperands() : op->getNumOperands())) {
    if (!operand.get().getType().isIndex())
      continue;
    auto widened = operand.get().getDefiningOp<arith::IndexCastOp>();
    operand.set(widened && widened.getIn().getType() == i32
                    ? widened.getIn()
                    : builder.createOrFold<arith::IndexCastOp>(
                          op->getLoc(), i32, operand.get()));
  }
  Value defined = loop ? loop.getInductionVar() : op->getResult(0);
  if (!defined.getType().isIndex())
    return;
  defined.setType(i32);
  builder.setInsertionPointAfterValue(defined);
  auto widened = arith::IndexCastOp::create(builder, op->getLoc(),
                                            builder.getIndexType(), defined);
  defined.replaceAllUsesExcept(widened, widened);
}

static LogicalResult narrowIndices(LaunchOp launch) {
  Facts facts;
  SmallVector<Operation *> ops;
  launch.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (canNarrow(op, facts))
      ops.push_back(op);
  });
  llvm::for_each(ops, narrow);
  eraseDeadOps(launch);
  return success();
}

namespace {
struct NarrowIndicesPass
    : tile::impl::NarrowIndicesPassBase<NarrowIndicesPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, narrowIndices);
  }
};
} // namespace
