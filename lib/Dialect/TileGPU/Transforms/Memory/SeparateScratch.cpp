//===- SeparateScratch.cpp - Spends spare memory to save barriers ---------===//

#include "Memory/SeparateScratch.h"

#include "PassSupport.h"
#include "Schedule/Rings.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/PatternMatch.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Analysis/SharedMemory.h"

using namespace mlir;
using namespace tile;

/// The most bytes with which as many blocks stay resident as do now.
static int64_t getFreeLimit(LaunchOp launch) {
  const Target &target = getTarget(launch);
  int64_t blocks = getResidentThreads(target) / launch.getThreads();
  if (launch.getPersistent())
    blocks = static_cast<int64_t>(launch.getBlocksPerSm());
  while (blocks > 1 &&
         std::cmp_less(getSharedLimit(target, blocks), launch.getSharedBytes()))
    --blocks;
  return getSharedLimit(target, blocks);
}

/// Moves a buffer to the end of the launch's memory, if `slots` of it fit.
static bool moveToEnd(AllocOp buffer, int64_t slots, int64_t limit) {
  auto launch = buffer->getParentOfType<LaunchOp>();
  uint64_t offset = llvm::alignTo(launch.getSharedBytes(),
                                  getBufferAlignment(buffer.getType()));
  uint64_t end = offset + slots * getBufferBytes(buffer.getType());
  if (std::cmp_greater(end, limit))
    return false;
  buffer.setOffset(offset);
  launch.setSharedBytes(end);
  return true;
}

/// True of a buffer that only threads write, and that no view hides.
static bool isScratch(AllocOp buffer) {
  return isSharedMemRef(buffer.getType()) && !buffer.getSlots() &&
         !buffer->use_empty() &&
         llvm::all_of(buffer->getUsers(),
                      llvm::IsaPred<StoreOp, LoadOp, ProductOpInterface>);
}

namespace {
/// Stores to some buffers, and then loads from them.
struct Exchange {
  llvm::SetVector<AllocOp> buffers;
  Operation *firstLoad = nullptr;
};
} // namespace

/// The one exchange in each trip of a loop, unless there is another barrier.
static std::optional<Exchange> findOnlyExchange(scf::ForOp loop,
                                                ArrayRef<AllocOp> scratch) {
  Exchange exchange;
  for (Operation &op : *loop.getBody()) {
    if (isa<BarrierOp>(op))
      return std::nullopt;
    if (!isa<LoadOp, StoreOp>(op))
      continue;
    auto buffer =
        cast<AccessOpInterface>(op).getWindow().memref.getDefiningOp<AllocOp>();
    if (!llvm::is_contained(scratch, buffer))
      continue;
    // Two stores to one buffer may overlap, and then need a barrier between.
    if (isa<StoreOp>(op) &&
        (exchange.firstLoad || exchange.buffers.contains(buffer)))
      return std::nullopt;
    if (isa<StoreOp>(op))
      exchange.buffers.insert(buffer);
    else if (!exchange.firstLoad && exchange.buffers.contains(buffer))
      exchange.firstLoad = &op;
  }
  // Each is new in every trip, and so holds nothing of an earlier one.
  auto isPrivate = [&](AllocOp buffer) {
    return buffer->getBlock() == loop.getBody() &&
           getBufferBytes(buffer.getType()) <= kSmallScratchBytes &&
           llvm::all_of(buffer->getUsers(), [&](Operation *user) {
             return user->getBlock() == loop.getBody() &&
                    (isa<StoreOp>(user) ||
                     (isa<LoadOp>(user) &&
                      !user->isBeforeInBlock(exchange.firstLoad)));
           });
  };
  if (!exchange.firstLoad || !llvm::all_of(exchange.buffers, isPrivate))
    return std::nullopt;
  return exchange;
}

/// A slot is written again only after the barrier of the trip in between, which
/// every thread reaches after it has read.
static void alternate(scf::ForOp loop, const Exchange &exchange) {
  IRRewriter rewriter(loop);
  Location loc = exchange.firstLoad->getLoc();
  explainChoice(exchange.firstLoad,
                "trips alternate between two buffers, to save a barrier");
  // A loop that runs again may start with the slot that it has ended with.
  if (getLoopDepth(loop) > 0 ||
      loop->getParentOfType<LaunchOp>().getPersistent())
    createBarrier(rewriter, loc);
  Value zero = createInteger(rewriter, loc, rewriter.getI32Type(), 0);
  Value one = createInteger(rewriter, loc, rewriter.getI32Type(), 1);
  DictionaryAttr hints = loop->getDiscardableAttrDictionary();
  loop = cast<scf::ForOp>(*loop.replaceWithAdditionalYields(
      rewriter, zero, /*replaceInitOperandUsesInLoop=*/false,
      [&](OpBuilder &builder, Location, ArrayRef<BlockArgument> slot) {
        return SmallVector<Value>{
            arith::XOrIOp::create(builder, loc, slot.front(), one)};
      }));
  loop->setDiscardableAttrs(hints);
  for (AllocOp buffer : exchange.buffers) {
    buffer.setSlots(2);
    rewriter.setInsertionPointAfter(buffer);
    auto slot =
        SlotOp::create(rewriter, loc, buffer, loop.getRegionIterArgs().back());
    buffer.getResult().replaceAllUsesExcept(slot, slot);
  }
  rewriter.setInsertionPoint(exchange.firstLoad);
  createBarrier(rewriter, loc);
}

void tile::separateScratch(LaunchOp launch) {
  int64_t limit = getFreeLimit(launch);
  SmallVector<AllocOp> all = collect<AllocOp>(launch);
  llvm::erase_if(
      all, [](AllocOp buffer) { return !isSharedMemRef(buffer.getType()); });
  SmallVector<AllocOp> scratch = llvm::filter_to_vector(all, isScratch);

  for (scf::ForOp loop : collect<scf::ForOp>(launch))
    if (std::optional<Exchange> exchange = findOnlyExchange(loop, scratch);
        exchange && llvm::all_of(exchange->buffers, [&](AllocOp buffer) {
          return moveToEnd(buffer, /*slots=*/2, limit);
        }))
      alternate(loop, *exchange);

  // Outside loops, a large buffer is not worth its bytes.
  for (AllocOp buffer : scratch) {
    bool isSmall = getBufferBytes(buffer.getType()) <= kSmallScratchBytes;
    auto competes = [&](AllocOp other) {
      return other != buffer && mayOverlap(buffer, other) &&
             (isSmall || (getLoopDepth(buffer) > 0 &&
                          other->getBlock() == buffer->getBlock()));
    };
    if (!buffer.getSlots() && llvm::any_of(all, competes))
      moveToEnd(buffer, /*slots=*/1, limit);
  }
}
