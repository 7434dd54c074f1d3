//===- RetryBlocks.cpp - Repeats a block whose first attempt failed -------===//

#include "PassSupport.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_RETRYBLOCKSPASS
#include "tile/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace tile

static void replaceAttempts(Operation *root, Value isFirst) {
  for (FirstAttemptOp attempt : collect<FirstAttemptOp>(root)) {
    attempt.replaceAllUsesWith(isFirst);
    attempt.erase();
  }
}

/// Puts a role's share of the grid in a loop that runs once or twice.
static void repeatIfNeeded(Operation *work) {
  ImplicitLocOpBuilder b(work->getLoc(), work);
  Value yes = arith::ConstantOp::create(b, b.getBoolAttr(true));
  Value no = arith::ConstantOp::create(b, b.getBoolAttr(false));
  auto loop = scf::WhileOp::create(b, TypeRange(), yes);

  Block *body = b.createBlock(&loop.getBefore(), {}, b.getI1Type(), b.getLoc());
  Value isFirst = body->getArgument(0);
  work->moveBefore(body, body->end());
  replaceAttempts(work, isFirst);
  auto again = scf::IfOp::create(
      b, isFirst,
      [](OpBuilder &then, Location loc) {
        scf::YieldOp::create(
            then, loc,
            MustRetryOp::create(then, loc, then.getI1Type()).getResult());
      },
      [&](OpBuilder &otherwise, Location loc) {
        scf::YieldOp::create(otherwise, loc, no);
      });
  scf::ConditionOp::create(b, again.getResult(0), ValueRange());

  b.createBlock(&loop.getAfter());
  scf::YieldOp::create(b, no);
}

static LogicalResult retryBlocks(LaunchOp launch) {
  if (collect<FirstAttemptOp>(launch).empty())
    return success();
  if (launch.getClusterSize() > 1) {
    auto b =
        ImplicitLocOpBuilder::atBlockBegin(launch.getLoc(), launch.getBody());
    replaceAttempts(launch, arith::ConstantOp::create(b, b.getBoolAttr(false)));
    for (ExpectFiniteOp check : collect<ExpectFiniteOp>(launch))
      check.erase();
    return success();
  }
  explainChoice(launch, "masked products assume finite values, and a block "
                        "that meets others starts again");
  // Every warp is in one role, and each role has one copy of the grid.
  for (Operation *work : collect<GridOp>(launch)) {
    while (!isa<LaunchOp, RolesOp>(work->getParentOp()))
      work = work->getParentOp();
    repeatIfNeeded(work);
  }
  return success();
}

namespace {
struct RetryBlocksPass : tile::impl::RetryBlocksPassBase<RetryBlocksPass> {
  void runOnOperation() override {
    if (failed(forEachLaunch(getOperation(), Decided::Accesses, retryBlocks)))
      signalPassFailure();
  }
};
} // namespace
