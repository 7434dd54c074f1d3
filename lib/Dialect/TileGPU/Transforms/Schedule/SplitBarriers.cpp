//===- SplitBarriers.cpp - Hands operands over among warpgroups -----------===//
//
// A barrier keeps warpgroups in step, so that all compute while the tensor
// cores idle. If each arrives when it has written its part of an operand, and
// waits only where it reads the others', they can run half an iteration apart.
//
//===----------------------------------------------------------------------===//

#include "PassSupport.h"
#include "Schedule/TaskGraph.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Analysis/Marks.h"
#include "tile/Dialect/TileGPU/Analysis/SharedMemory.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_SPLITBARRIERSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// The ops that use a buffer, in their order, if a loop's body stores to it
/// once and then only multiplies it.
static SmallVector<Operation *> matchOperand(AllocOp buffer) {
  auto users = llvm::to_vector(
      llvm::SetVector<Operation *>(buffer->user_begin(), buffer->user_end()));
  if (buffer.getSlots() || users.size() < 2 ||
      !isa<scf::ForOp>(users[0]->getParentOp()) ||
      llvm::any_of(users, [&](Operation *user) {
        return user->getBlock() != users[0]->getBlock();
      }))
    return {};
  llvm::sort(users,
             [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  auto store = dyn_cast<StoreOp>(users.front());
  if (!store || !store.getWindow().isWhole() ||
      !llvm::all_of(llvm::drop_begin(users), getAsyncWgmma))
    return {};
  return users;
}

static void handOver(AllocOp buffer, ArrayRef<Operation *> users,
                     RolesOp roles) {
  auto launch = roles->getParentOfType<LaunchOp>();
  auto b = ImplicitLocOpBuilder::atBlockBegin(users.front()->getLoc(),
                                              launch.getBody());
  auto createChannel = [&]() -> Value {
    return ChannelOp::create(b, /*slots=*/1, launch.getWarpsAttr().getInt());
  };
  Value emptied = createChannel();
  Value filled = createChannel();
  buffer.setSlots(1);
  b.setInsertionPointToStart(&roles.getRegion(0).front());
  ReleaseOp::create(b, emptied, Value());

  auto bracket = [&](ArrayRef<Operation *> ops, Value before, Value after) {
    b.setInsertionPoint(ops.front());
    Value slot = SlotOp::create(
        b, buffer, AwaitReleaseOp::create(b, b.getI32Type(), before));
    for (Operation *op : ops)
      op->replaceUsesOfWith(buffer, slot);
    b.setInsertionPointAfter(ops.back());
    return ReleaseOp::create(b, after, Value());
  };
  bracket(users.take_front(), emptied, filled).setProxyFence(true);
  bracket(users.drop_front(), filled, emptied);
}

static LogicalResult splitBarriers(LaunchOp launch) {
  if (launch.getWarps() <= kGroupWarps)
    return success();
  for (AllocOp buffer : collect<AllocOp>(launch)) {
    SmallVector<Operation *> users = matchOperand(buffer);
    auto roles = users.empty() ? nullptr : users[0]->getParentOfType<RolesOp>();
    if (!roles || isCold(users[0]))
      continue;
    // No barrier will order it with whatever else might take its bytes.
    Operation *place = buffer->getNextNode();
    if (Operation *loop = users[0]->getParentOp(); loop->isAncestor(buffer))
      buffer->moveBefore(loop);
    if (SharedMemoryPlan(launch).bytes + 2 * getChannelBytes(/*slots=*/1) >
        getSharedLimit(launch)) {
      buffer->moveBefore(place);
      explainRefusal(users[0], "warpgroups meet at barriers: shared memory has "
                               "no room for more mbarriers");
      continue;
    }
    explainChoice(users[0], "warpgroups hand the operand over by mbarriers");
    handOver(buffer, users, roles);
  }
  return success();
}

namespace {
struct SplitBarriersPass
    : tile::impl::SplitBarriersPassBase<SplitBarriersPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, splitBarriers);
  }
};
} // namespace
