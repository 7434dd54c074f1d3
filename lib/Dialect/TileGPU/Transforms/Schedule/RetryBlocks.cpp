//===- RetryBlocks.cpp - Repeats a block whose first attempt failed -------===//

#include "PassSupport.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/TileGPU/Analysis/Marks.h"
#include "tile/Dialect/TileGPU/Analysis/SharedMemory.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_RETRYBLOCKSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// Leaves in `root` only what the first attempt does, or only the second.
static void keepAttempt(Operation *root, bool isFirst) {
  IRRewriter rewriter(root->getContext());
  for (FirstAttemptOp attempt : collect<FirstAttemptOp>(root)) {
    rewriter.setInsertionPoint(attempt);
    rewriter.replaceOpWithNewOp<arith::ConstantOp>(
        attempt, rewriter.getBoolAttr(isFirst));
  }
  // A branch comes after those that it holds, and those that decide it.
  for (scf::IfOp branch : collect<scf::IfOp>(root)) {
    std::optional<int64_t> condition =
        getConstantIntValue(branch.getCondition());
    if (!condition || branch.getNumResults() == 0)
      continue;
    Block *arm = *condition ? branch.thenBlock() : branch.elseBlock();
    Operation *yield = arm->getTerminator();
    rewriter.inlineBlockBefore(arm, branch);
    rewriter.replaceOp(branch, yield->getOperands());
    rewriter.eraseOp(yield);
  }
  if (!isFirst)
    for (ExpectFiniteOp check : collect<ExpectFiniteOp>(root))
      check.erase();
  eraseDeadOps(root);
}

/// Follows a role's work by a second copy. A loop round one copy would cost the
/// first attempt its overlap and its uniform registers.
static void repeatIfNeeded(ArrayRef<Operation *> work, IntegerAttr voteOffset) {
  ImplicitLocOpBuilder b(work.back()->getLoc(), work.back()->getContext());
  b.setInsertionPointAfter(work.back());
  auto retry =
      scf::IfOp::create(b, MustRetryOp::create(b, b.getI1Type(), voteOffset));
  markCold(retry);
  b.setInsertionPointToStart(retry.thenBlock());
  for (Operation *part : work) {
    keepAttempt(b.clone(*part), /*isFirst=*/false);
    keepAttempt(part, /*isFirst=*/true);
  }
}

/// Blocks that share loads start again together, and need a word to agree on
/// that. Returns its offset, which is null for a block that runs alone.
static llvm::Expected<IntegerAttr> reserveVote(LaunchOp launch) {
  constexpr int64_t wordBytes = 4;
  if (launch.getClusterSize() == 1)
    return IntegerAttr();
  if (llvm::any_of(launch.getOps<ReserveTmemOp>(),
                   std::mem_fn(&ReserveTmemOp::getPair)))
    return refuse("its block shares products with another");
  auto offset =
      static_cast<int64_t>(llvm::alignTo(launch.getSharedBytes(), wordBytes));
  if (offset + wordBytes > getSharedLimit(launch))
    return refuse("its pair of blocks has no shared memory left to vote in");
  launch.setSharedBytes(offset + wordBytes);
  return Builder(launch).getI64IntegerAttr(offset);
}

static LogicalResult retryBlocks(LaunchOp launch) {
  if (collect<FirstAttemptOp>(launch).empty())
    return success();
  llvm::Expected<IntegerAttr> voteOffset = reserveVote(launch);
  if (!voteOffset) {
    explainRefusal(launch, "a masked product inspects B in each tile where it "
                           "hides something, since " +
                               llvm::toString(voteOffset.takeError()));
    keepAttempt(launch, /*isFirst=*/false);
    return success();
  }
  explainChoice(launch, "masked products assume finite values, and a block "
                        "that meets others starts again");
  // Every warp is in one role, and votes once. A role has a copy of the grid
  // for each of its warps that works alone.
  llvm::MapVector<Block *, SmallVector<Operation *>> workOfRole;
  for (Operation *part : collect<GridOp>(launch)) {
    while (!isa<LaunchOp, RolesOp>(part->getParentOp()))
      part = part->getParentOp();
    workOfRole[part->getBlock()].push_back(part);
  }
  for (const auto &[role, work] : workOfRole)
    repeatIfNeeded(work, *voteOffset);
  return success();
}

namespace {
struct RetryBlocksPass : tile::impl::RetryBlocksPassBase<RetryBlocksPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, retryBlocks);
  }
};
} // namespace
