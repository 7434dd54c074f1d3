//===- TensorMemory.cpp - Allocating, moving and ordering tensor memory ---===//

#include "TensorMemory.h"
#include "Mbarrier.h"

#include <cstring>

using namespace tile::sim;

static TensorMemory::Cell &getCell(Block &block, unsigned lane,
                                   unsigned column) {
  return block.tensorMemory
      .cells[lane / TensorMemory::lanesPerCell * TensorMemory::columns +
             column];
}

static std::string describeCell(const Block &block, TensorCell cell) {
  return concat("lane ", cell.lane, ", column ", cell.column,
                " of the tensor memory of ", block.describe());
}

Access tile::sim::makeTensorAccess(Warp &warp, Mask lanes, AsyncStream &stream,
                                   Effect effect) {
  if (!stream.actor)
    warp.team.tensorStreams.push_back(warp.open(stream, lanes, 3).actor);
  return {Record(stream.actor, 1, stream.now, warp.pc, effect), lanes, 1, true};
}

static void checkOrder(Warp &warp, const Block &block, TensorCell where,
                       const Record &earlier, const Access &access) {
  Team &team = warp.team;
  Actor actor = earlier.getActor();
  if (!warp.knows(access.viewers, earlier))
    return team.reportRace(describeCell(block, where), earlier, access.record);
  if (actor == access.record.getActor() || actor == warp.tensorLoads.actor ||
      actor == warp.tensorStores.actor ||
      !team.isStream(access.record.getActor()) ||
      warp.knows(access.viewers, actor + fencedAfter, earlier.getTime()) ||
      team.omittedFenceSites.contains(warp.pc))
    return;
  bool hasFirst =
      warp.knows(access.viewers, actor + fencedBefore, earlier.getTime());
  team.reportOmittedFence(
      warp.pc,
      concat("missing tcgen05.fence::", hasFirst ? "after" : "before",
             "_thread_sync on ", describeCell(block, where), "\n  ",
             team.describe(earlier), "\n  ", team.describe(access.record)));
}

static bool isAllocated(const TensorMemory &memory, unsigned first,
                        unsigned columns) {
  for (unsigned end = first + columns; first < end;) {
    auto range = memory.allocations.upper_bound(first);
    if (range == memory.allocations.begin())
      return false;
    --range;
    if (range->first + range->second.columns <= first ||
        range->second.isFreedByPeer)
      return false;
    first = range->first + range->second.columns;
  }
  return true;
}

bool tile::sim::trackTensorCells(Warp &warp, Block &block, TensorCell first,
                                 unsigned columns, const Access &access,
                                 uint64_t accumulatorKey) {
  Team &team = warp.team;
  if (first.lane >= TensorMemory::lanes ||
      !isAllocated(block.tensorMemory, first.column, columns))
    warp.fail(access.viewers,
              "access to tensor memory outside a live allocation",
              concat(columns, " columns from ", describeCell(block, first)));
  if (team.hasFailed() || !team.checksRaces)
    return !team.hasFailed();
  for (TensorCell at = first; at.column < first.column + columns; ++at.column) {
    TensorMemory::Cell &cell = getCell(block, at.lane, at.column);
    bool isPipelined = accumulatorKey &&
                       cell.accumulatorKey == accumulatorKey &&
                       cell.records.getActor() == access.record.getActor();
    if (cell.records && !isPipelined)
      checkOrder(warp, block, at, cell.records, access);
    if (!isWrite(access.record.getEffect())) {
      team.records.add(cell.records, access.record);
      continue;
    }
    for (uint32_t read = cell.records.next; read;
         read = team.records[read].next)
      checkOrder(warp, block, at, team.records[read], access);
    team.records.replace(cell.records, access.record);
    cell.accumulatorKey = accumulatorKey;
  }
  return !team.hasFailed();
}

unsigned tile::sim::takeCtaGroup(Decoder &d) {
  unsigned group = 1 + d.expectOneOf({"cta_group::1", "cta_group::2"});
  unsigned previous = std::exchange(d.builder.kernel.ctaGroup, group);
  d.check(!previous || previous == group,
          "a kernel must use one cta_group throughout");
  return group;
}

static uint32_t readColumnCount(Warp &warp, Slot slot) {
  uint32_t columns =
      warp.readUniform(slot, allLanes, 32, "the number of columns");
  if (columns < 32 || columns > TensorMemory::columns ||
      !std::has_single_bit(columns))
    warp.fail(allLanes, concat(columns, " columns of tensor memory are not a "
                                        "power of two from 32 to 512"));
  return columns;
}

/// Takes the highest free columns, so that code cannot get by assuming zero.
static std::optional<uint32_t> findFreeColumns(const TensorMemory &memory,
                                               uint32_t columns) {
  uint32_t end = TensorMemory::columns;
  for (auto range = memory.allocations.rbegin();
       range != memory.allocations.rend() &&
       range->first + range->second.columns + columns > end;
       ++range)
    end = range->first;
  return end >= columns ? std::optional(end - columns) : std::nullopt;
}

static Action decodeAllocate(Decoder &d) {
  unsigned group = takeCtaGroup(d);
  Space space = d.takeSpace();
  d.expect("b32");
  Address address = d.address(space);
  d.info.explainStall = [](Warp &, Mask) {
    return "for columns of tensor memory to become free";
  };
  return [=, count = d.source()](Warp &warp, Mask lanes) {
    TensorMemory &memory = warp.block.tensorMemory;
    uint32_t columns = readColumnCount(warp, count);
    if (warp.block.cluster->blocks.size() % group)
      warp.fail(lanes, "cta_group::2 needs a cluster of whole pairs");
    if (memory.isRelinquished)
      warp.fail(lanes, "tcgen05.alloc after tcgen05.relinquish_alloc_permit");
    if (columns > memory.lastColumns)
      warp.fail(lanes, concat("an allocation of ", columns,
                              " columns is larger than the earlier one of ",
                              memory.lastColumns));
    warp.readUniform(address.base, lanes, 32, "an address");
    Place place = warp.locate(space, warp.read(address, 0), 4, 4, 0);
    if (warp.team.hasFailed())
      return;
    std::optional<uint32_t> first = findFreeColumns(memory, columns);
    if (!first)
      return warp.stall(lanes);

    memory.data.resize(size_t(TensorMemory::lanes) * TensorMemory::columns);
    memory.cells.resize(memory.data.size() / TensorMemory::lanesPerCell);
    memory.allocations[*first] = {columns, warp.pc};
    memory.lastColumns = columns;
    for (unsigned lane = 0; lane < TensorMemory::lanes; ++lane)
      std::fill_n(&memory.at(lane, *first), columns, UINT32_MAX);
    warp.track(place, 4, warp.makeAccess(lanes, Effect::Write));
    std::memcpy(place.data, &*first, 4);
  };
}

/// Checks that all work on a block's allocation is over. Returns it, or null.
static TensorMemory::Range *retire(Warp &warp, Block &block, uint32_t first,
                                   uint32_t columns) {
  auto range = block.tensorMemory.allocations.find(first);
  if (range == block.tensorMemory.allocations.end() ||
      range->second.columns != columns) {
    warp.fail(allLanes, concat("no allocation of ", columns,
                               " columns of tensor memory starts at ",
                               Hex{first}, " in ", block.describe()));
    return nullptr;
  }
  for (unsigned lane = 0;
       lane < TensorMemory::lanes && !range->second.isFreedByPeer;
       lane += TensorMemory::lanesPerCell) {
    trackTensorCells(warp, block, {lane, first}, columns,
                     warp.makeAccess(allLanes, Effect::Write));
    for (unsigned column = first; column < first + columns; ++column)
      getCell(block, lane, column) = {};
  }
  return &range->second;
}

static Action decodeDeallocate(Decoder &d) {
  unsigned group = takeCtaGroup(d);
  d.expect("b32");
  Slot address = d.source(), count = d.source();
  return [=](Warp &warp, Mask lanes) {
    Block &block = warp.block;
    uint32_t first = warp.readUniform(address, lanes, 32, "an address");
    uint32_t columns = readColumnCount(warp, count);
    TensorMemory::Range *own = retire(warp, block, first, columns);
    if (!own)
      return;
    // The first block of a pair to come here may free the columns of both.
    if (group == 2 && !own->isFreedByPeer)
      if (TensorMemory::Range *other = retire(
              warp, block.cluster->blocks[block.rank ^ 1], first, columns))
        other->isFreedByPeer = true;
    block.tensorMemory.allocations.erase(first);
    ++warp.team.signals;
  };
}

namespace {
struct Transfer {
  void operator()(Warp &warp, Mask lanes) const;

  bool isStore;
  TransferShape shape;
  /// Two if a register holds the low halves of two columns.
  unsigned packing = 1;
  /// Of the whole transfer, or of each half of a 16x32bx2.
  unsigned columns = 0;
  unsigned split = 0;
  Address address;
  std::vector<Slot> registers;
};
} // namespace

void Transfer::operator()(Warp &warp, Mask lanes) const {
  warp.readUniform(address.base, lanes, 32, "an address in tensor memory");
  TensorCell base = decodeTensorAddress(warp.read(address, 0));
  unsigned height = shape == TransferShape::Lanes32Bits32 ? 32 : 16;
  unsigned own = warp.index % 4 * warpSize;
  if (base.lane % 16 || base.lane < own || base.lane + height > own + warpSize)
    return warp.fail(
        lanes, "access to tensor memory outside the warp's quadrant",
        concat(height, " lanes from lane ", base.lane,
               ", but the warp has lanes ", own, " to ", own + 31));

  Access access = makeTensorAccess(
      warp, lanes, isStore ? warp.tensorStores : warp.tensorLoads,
      isStore ? Effect::Write : Effect::Read);
  for (unsigned lane = base.lane; lane < base.lane + height; lane += 16)
    if (!trackTensorCells(warp, warp.block, {lane, base.column}, columns,
                          access))
      return;
  if (shape == TransferShape::Lanes16Bits32Twice &&
      !trackTensorCells(warp, warp.block, {base.lane, base.column + split},
                        columns, access))
    return;

  for (unsigned index = 0; index < registers.size(); ++index) {
    for (unsigned lane = 0; lane < warpSize; ++lane) {
      TensorCell at = locateInTransfer(shape, lane, index);
      uint32_t *cell = &warp.block.tensorMemory.at(
          base.lane + at.lane,
          base.column + at.column * packing + lane / 16 * split);
      uint64_t &value = warp[registers[index]][lane];
      if (!isStore) {
        value = packing == 1 ? cell[0] : (cell[0] & 0xffff) | cell[1] << 16;
      } else if (packing == 1) {
        cell[0] = value;
      } else {
        cell[0] = uint16_t(value);
        cell[1] = uint16_t(value >> 16);
      }
    }
  }
}

static Action decodeTransfer(Decoder &d, bool isStore) {
  static constexpr unsigned registersPerStep[] = {1, 1, 2, 4, 1};
  static constexpr unsigned columnsPerStep[] = {1, 2, 4, 8, 1};
  int shape =
      d.expectOneOf({"32x32b", "16x64b", "16x128b", "16x256b", "16x32bx2"});
  unsigned steps =
      1 << d.expectOneOf({"x1", "x2", "x4", "x8", "x16", "x32", "x64", "x128"});
  unsigned count = steps * registersPerStep[shape];
  d.check(count <= 128, "it would move more than 128 registers");
  d.expect("b32");
  Transfer transfer{isStore, TransferShape(shape)};
  transfer.packing += d.take(isStore ? "unpack::16b" : "pack::16b");
  transfer.columns = steps * columnsPerStep[shape] * transfer.packing;
  if (!isStore)
    transfer.registers = d.results(count);
  transfer.address = d.address(Space::Shared);
  if (transfer.shape == TransferShape::Lanes16Bits32Twice)
    transfer.split = d.integer(0, TensorMemory::columns);
  if (isStore)
    transfer.registers = d.sources(count);
  return transfer;
}

static Action decodeCommit(Decoder &d) {
  takeCtaGroup(d);
  d.expect("mbarrier::arrive::one");
  d.expect("b64");
  // Compilers pass shared addresses even where they leave the space out.
  d.take("shared::cluster");
  Address address = d.address(Space::SharedCluster);
  Slot blockMask = d.take("multicast::cluster") ? d.source(u16Type) : sinkSlot;
  return [=](Warp &warp, Mask lanes) {
    for (unsigned lane : Lanes(lanes)) {
      Mask own = laneBit(lane);
      AsyncStream &stream = warp.threadStreams[lane].tensorCore;
      uint32_t at = warp.read(address, lane);
      Mask blocks =
          blockMask == sinkSlot ? 1 : readBlockMask(warp, blockMask, lane);
      for (unsigned rank : Lanes(blocks)) {
        Mbarrier *barrier =
            useMbarrier(warp, own, Space::SharedCluster,
                        blockMask == sinkSlot ? at : moveToRank(at, rank));
        if (!barrier)
          return;
        warp.release(own, barrier->gathered);
        if (stream.actor)
          for (Actor stage : {0u, fencedBefore})
            barrier->gathered.seen.raise(stream.actor + stage, stream.now);
        arrive(warp, own, *barrier, 1);
      }
      ++stream.now;
    }
  };
}

static Action decodeTcgen05(Decoder &d) {
  const PtxTarget &target = d.builder.target;
  d.requireTarget(target.number >= 100 && target.number < 120 && target.suffix,
                  "sm_100a or another target with tensor memory");
  if (d.take("mma"))
    return decodeTensorProduct(d);
  if (d.take("commit"))
    return decodeCommit(d);
  if (int fence = d.takeOneOf(
          {"fence::before_thread_sync", "fence::after_thread_sync"});
      fence >= 0)
    return [stage = fence ? fencedAfter : fencedBefore](Warp &warp,
                                                        Mask lanes) {
      warp.updateClocks(lanes, [&](Clock &clock) {
        for (Actor actor : warp.team.tensorStreams)
          clock.seen.raise(actor + stage, clock.seen.get(actor + stage - 1));
      });
    };

  enum { alloc, dealloc, relinquish, load, store, waitLoads };
  int operation = d.takeOneOf({"alloc", "dealloc", "relinquish_alloc_permit",
                               "ld", "st", "wait::ld", "wait::st"});
  if (operation < 0)
    return d.fail("unknown instruction");
  d.expectFullWarp();
  switch (operation) {
  case alloc:
    return decodeAllocate(d);
  case dealloc:
    return decodeDeallocate(d);
  case relinquish:
    takeCtaGroup(d);
    return
        [](Warp &warp, Mask) { warp.block.tensorMemory.isRelinquished = true; };
  case load:
  case store:
    return decodeTransfer(d, operation == store);
  default:
    return [=](Warp &warp, Mask lanes) {
      AsyncStream &stream =
          operation == waitLoads ? warp.tensorLoads : warp.tensorStores;
      if (stream.actor)
        warp.learn(lanes, stream.actor, stream.now++);
    };
  }
}

void tile::sim::addTcgen05Instructions(InstructionTable &table) {
  table["tcgen05"] = decodeTcgen05;
}
