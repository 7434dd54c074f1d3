//===- SharedMemory.cpp - Where a launch's buffers go in shared memory ----===//

#include "tile/Dialect/TileGPU/Analysis/SharedMemory.h"

#include "mlir/Interfaces/LoopLikeInterface.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Products.h"

using namespace mlir;
using namespace tile;

namespace {

/// A closed range of op numbers.
struct Interval {
  bool overlaps(const Interval &other) const {
    return first <= other.last && other.first <= last;
  }

  int64_t first = std::numeric_limits<int64_t>::max();
  int64_t last = 0;
};

struct Buffer {
  Operation *op;
  int64_t bytes;
  int64_t alignment;
  Interval live;
  bool standsApart = false;
  int64_t offset = 0;
};

} // namespace

using Numbering = DenseMap<Operation *, Interval>;

/// Numbers ops in order; an op's interval covers all that it holds.
static Numbering numberOps(Operation *root) {
  Numbering numbers;
  int64_t next = 0;
  root->walk([&](Operation *op, const WalkStage &stage) {
    if (stage.isBeforeAllRegions())
      numbers[op].first = next++;
    if (stage.isAfterAllRegions())
      numbers[op].last = next - 1;
  });
  return numbers;
}

/// From the first access to the last. A buffer that a loop or a role uses but
/// does not define is live throughout it.
static Interval getLiveRange(AllocOp alloc, const Numbering &numbers) {
  Interval live;
  for (Value alias : getAliases(alloc))
    for (Operation *user : alias.getUsers()) {
      if (isMemoryEffectFree(user))
        continue;
      // Another block may write to it at any time.
      if (isa<AllGatherOp>(user))
        return numbers.at(user->getParentOfType<LaunchOp>());
      Operation *span = user;
      for (Operation *parent = user->getParentOp(); !parent->isAncestor(alloc);
           parent = parent->getParentOp())
        if (isa<LoopLikeOpInterface, GridOp, RolesOp>(parent))
          span = parent;
      live.first = std::min(live.first, numbers.at(span).first);
      // A copy writes until the wait that follows it.
      if (isa<GatherCopyOp>(span) ||
          (isa<CopyOp>(span) && cast<CopyOp>(span).getVia()))
        while (!isa<AwaitCopiesOp>(span) && span->getNextNode())
          span = span->getNextNode();
      live.last = std::max(live.last, numbers.at(span).last);
    }
  return live;
}

/// Gives each buffer the first offset that is free while it is live.
static int64_t place(MutableArrayRef<Buffer> buffers, const Numbering &numbers,
                     llvm::MapVector<Operation *, int64_t> &offsets) {
  // Strict alignments first, so that no gaps open.
  llvm::sort(buffers, [&](const Buffer &a, const Buffer &b) {
    return std::tuple(b.alignment, b.bytes, numbers.at(a.op).first) <
           std::tuple(a.alignment, a.bytes, numbers.at(b.op).first);
  });

  int64_t bytes = 0;
  SmallVector<Buffer> byOffset;
  for (Buffer &buffer : buffers) {
    for (const Buffer &other : byOffset)
      if ((buffer.live.overlaps(other.live) ||
           (buffer.standsApart && other.standsApart)) &&
          other.offset < buffer.offset + buffer.bytes)
        buffer.offset = std::max(
            buffer.offset, llvm::divideCeilSigned(other.offset + other.bytes,
                                                  buffer.alignment) *
                               buffer.alignment);
    byOffset.insert(llvm::partition_point(byOffset,
                                          [&](const Buffer &other) {
                                            return other.offset < buffer.offset;
                                          }),
                    buffer);
    offsets[buffer.op] = buffer.offset;
    bytes = std::max(bytes, buffer.offset + buffer.bytes);
  }
  return bytes;
}

static int64_t getBytes(ChannelOp channel) {
  int64_t slots = channel.getSlotsAttr().getInt();
  // A queue's slots hold a word each, beside their barriers.
  return getChannelBytes(slots) +
         (channel.getCounter() ? slots * kMbarrierBytes : 0);
}

SharedMemoryPlan::SharedMemoryPlan(LaunchOp launch) {
  Numbering numbers = numberOps(launch);
  SmallVector<Buffer> buffers;
  launch.walk([&](Operation *op) {
    if (auto alloc = dyn_cast<AllocOp>(op))
      buffers.push_back({op,
                         static_cast<int64_t>(alloc.getSlots().value_or(1)) *
                             getBufferBytes(alloc.getType()),
                         getBufferAlignment(alloc.getType()),
                         getLiveRange(alloc, numbers)});
    else if (auto channel = dyn_cast<ChannelOp>(op))
      buffers.push_back(
          {op, getBytes(channel), kMbarrierBytes, numbers.at(launch)});
    else if (isa<AllGatherOp>(op))
      buffers.push_back(
          {op, kMbarrierBytes, kMbarrierBytes, numbers.at(launch)});
  });
  bytes = place(buffers, numbers, offsets);
}

int64_t tile::getResidentThreads(const Target &target) {
  if (target.capability == 75)
    return 1024;
  // The chips for data centres.
  return llvm::is_contained({70, 80, 90, 100, 103}, target.capability) ? 2048
                                                                       : 1536;
}

int64_t tile::getSharedLimit(const Target &target, int64_t blocks) {
  constexpr int64_t granule = 128;
  return (target.sharedBytes - (blocks - 1) * Target::kReservedSharedBytes) /
         blocks / granule * granule;
}

int64_t tile::getSharedLimit(LaunchOp launch) {
  return getSharedLimit(getTarget(launch),
                        static_cast<int64_t>(launch.getBlocksPerSm()));
}

int64_t tile::placeColumns(LaunchOp launch,
                           ArrayRef<std::pair<AllocOp, int64_t>> columns,
                           ArrayRef<AllocOp> apart,
                           llvm::MapVector<Operation *, int64_t> &offsets) {
  Numbering numbers = numberOps(launch);
  SmallVector<Buffer> buffers;
  for (auto [alloc, count] : columns)
    buffers.push_back({alloc, count, /*alignment=*/1,
                       getLiveRange(alloc, numbers),
                       llvm::is_contained(apart, alloc)});
  return place(buffers, numbers, offsets);
}
