//===- TileQueue.cpp - Deals tiles out while a launch runs ----------------===//

#include "Grid/TileQueue.h"

#include "PassSupport.h"
#include "Schedule/Rings.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;

/// True if what a tile loads decides how often it multiplies.
static bool hasLoadedLength(GridOp grid) {
  ScalarSlice control(grid);
  for (Operation *product : collect<ProductOpInterface>(grid))
    if (getLoopDepth(product) > 0)
      (void)control.addControlOf(product);
  return llvm::any_of(collect<LoadOp>(grid), [&](LoadOp load) {
    return control.contains(load.getOperation());
  });
}

GridOp tile::addTileQueue(LaunchOp launch, GridOp grid) {
  if (!launch.getPersistent() || hasOneWave(grid) || !hasLoadedLength(grid))
    return {};
  if (!collect<FirstAttemptOp>(grid).empty()) {
    explainRefusal(launch, "tiles are not taken from a queue: a block may have "
                           "to repeat its own");
    return {};
  }
  explainChoice(launch,
                "tiles have loaded lengths, and are taken from a queue");
  ImplicitLocOpBuilder builder(launch.getLoc(), launch);
  Type i64 = builder.getI64Type();
  Value counter = memref::AllocOp::create(builder, MemRefType::get({}, i64));
  auto clearing =
      GridOp::create(builder, ArrayRef<OpFoldResult>(), ArrayRef<int64_t>(),
                     builder.getI64IntegerAttr(1));
  builder.setInsertionPointToStart(clearing.getBody());
  Value zero = arith::ConstantOp::create(
      builder, builder.getZeroAttr(RankedTensorType::get({}, i64)));
  StoreOp::create(builder, zero, TileWindow::getWhole(counter));

  builder.setInsertionPointToStart(launch.getBody());
  ChannelOp::create(builder, /*slots=*/2, launch.getWarpsAttr().getInt())
      .getCounterMutable()
      .assign(counter);
  return clearing;
}

ChannelOp tile::getTileQueue(LaunchOp launch) {
  for (ChannelOp channel : launch.getOps<ChannelOp>())
    if (channel.getCounter())
      return channel;
  return {};
}

int64_t tile::countTakers(GridOp grid) {
  if (auto some = dyn_cast<OnWarpsOp>(grid->getParentOp()))
    return some.getCountAttr().getInt();
  return isa<SingleThreadOp>(grid->getParentOp()) ? 1 : getWarps(grid);
}

Value tile::loopOverQueue(OpBuilder &builder, GridOp grid, bool deals,
                          Value block, Value blocks, Value tiles) {
  Location loc = grid.getLoc();
  ChannelOp queue = getTileQueue(grid->getParentOfType<LaunchOp>());
  auto thread = dyn_cast<SingleThreadOp>(grid->getParentOp());
  IntegerAttr firstWarp = builder.getI64IntegerAttr(0);
  if (thread)
    firstWarp = thread.getWarpAttr();
  else if (auto warps = dyn_cast<OnWarpsOp>(grid->getParentOp()))
    firstWarp = warps.getFirstAttr();

  NextTileOp next;
  auto loop = scf::WhileOp::create(
      builder, loc, block.getType(), block,
      [&](OpBuilder &inner, Location, ValueRange tile) {
        Value exists = arith::CmpIOp::create(
            inner, loc, arith::CmpIPredicate::ult, tile.front(), tiles);
        scf::ConditionOp::create(inner, loc, exists, tile);
      },
      [&](OpBuilder &inner, Location, ValueRange) {
        next = NextTileOp::create(
            inner, loc, inner.getI64Type(), queue, queue.getCounter(),
            deals ? firstWarp : nullptr, thread != nullptr);
        Value number = convertScalarToDtype(inner, loc, next, block.getType(),
                                            /*isUnsignedCast=*/true);
        scf::YieldOp::create(
            inner, loc,
            arith::AddIOp::create(inner, loc, number, blocks).getResult());
      });
  builder.setInsertionPoint(next);
  return loop.getAfterArguments().front();
}
