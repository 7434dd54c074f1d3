//===- Access.cpp - The checks on every access to memory ------------------===//

#include "Machine.h"

using namespace tile::sim;

Place Warp::locateShared(Space space, uint64_t address, uint64_t bytes,
                         unsigned lane) {
  auto rank = static_cast<uint32_t>(address) >> rankShift;
  uint64_t offset = address & lowBits(rankShift);
  std::span<Block> blocks = block.cluster->blocks;
  size_t end = block.shared.size();
  if (rank >= blocks.size() || offset < sharedStart || offset + bytes > end) {
    fail(laneBit(lane), "out-of-bounds access to shared memory",
         concat(bytes, " bytes at byte ",
                int64_t(static_cast<int32_t>(address)) - sharedStart -
                    (block.rank << rankShift),
                ", but the block has ", end - sharedStart));
    return {};
  }
  if (rank != block.rank && space == Space::Shared) {
    fail(laneBit(lane), "a shared::cta access to another block's shared memory",
         concat("the address ", Hex{address}, " belongs to rank ", rank));
    return {};
  }
  if (!blocks[rank].liveWarps) {
    fail(laneBit(lane),
         "access to the shared memory of a block that has exited",
         blocks[rank].describe());
    return {};
  }
  return {&blocks[rank].shared[offset], offset, &blocks[rank]};
}

Place Warp::locate(Space space, uint64_t address, uint64_t bytes,
                   unsigned alignment, unsigned lane) {
  if (space == Space::Generic) {
    space = getSpaceOfGeneric(address);
    address -= getGenericWindow(space);
    if (space == Space::Shared)
      space = Space::SharedCluster;
  }
  Launch &launch = team.launch;
  Place place;
  if (space == Space::Shared || space == Space::SharedCluster) {
    place = locateShared(space, address, bytes, lane);
  } else if (space == Space::Global || space == Space::Const) {
    Allocation *allocation = launch.memory.find(address);
    if (allocation && allocation->contains(address, bytes))
      place = {allocation->data + (address - allocation->base), address,
               nullptr, allocation};
    else
      fail(laneBit(lane), "out-of-bounds access to global memory",
           concat(bytes, " bytes at ", launch.memory.describe(address)));
    if (team.previousGrid && space == Space::Global &&
        !knows(laneBit(lane), team.previousGrid, 1))
      fail(laneBit(lane), "global memory is touched before griddepcontrol.wait",
           "this launch may start while the previous one still runs");
  } else {
    bool isLocal = space == Space::Local;
    size_t size = isLocal ? launch.kernel.localBytes : launch.parameters.size();
    std::byte *start =
        isLocal ? localMemory.data() + size * lane : launch.parameters.data();
    if (address <= size && bytes <= size - address)
      place = {start + address, address};
    else
      fail(laneBit(lane),
           isLocal ? "out-of-bounds access to local memory"
                   : "out-of-bounds access to the parameters",
           concat(bytes, " bytes at byte ", int64_t(address), " of ", size));
  }
  if (!place || !(address & (alignment - 1)))
    return place;
  fail(
      laneBit(lane), "misaligned access",
      concat(team.describe(place), " is not aligned to ", alignment, " bytes"));
  return {};
}

bool Warp::isOrdered(const Record &earlier, const Access &access) const {
  const Warp *warps = this;
  bool known = true;
  for (unsigned i = 0; i < access.warps; ++i)
    known &= warps[i].knows(access.viewers, earlier);
  if (known)
    return true;
  // Accesses that a whole warp makes as one are in program order.
  const std::vector<Instruction> &code = team.launch.kernel.code;
  return earlier.getActor() == actor && access.record.getActor() == actor &&
         code[earlier.getSite()].convergence == Convergence::FullWarp &&
         code[pc].convergence == Convergence::FullWarp;
}

void Warp::checkProxy(const Record &earlier, const Place &place,
                      const Access &access) {
  if (!access.isAsyncProxy || team.isStream(earlier.getActor()))
    return;
  bool wasWrite = isWrite(earlier.getEffect());
  bool isOftenOmitted = !wasWrite || (earlier.getActor() & 1);
  if (isOftenOmitted && team.launch.options.allowOmittedFences &&
      team.omittedFenceSites.contains(pc))
    return;
  const Warp *warps = this;
  for (unsigned i = 0; i < access.warps; ++i) {
    if (warps[i].knowsInDetail(access.viewers, earlier, true))
      continue;
    std::string report =
        concat("missing fence.proxy.async on ", team.describe(place), "\n  ",
               team.describe(earlier), "\n  ", team.describe(access.record),
               "\n  the asynchronous proxy may ",
               wasWrite ? "not see the write" : "overtake the read",
               " without that fence");
    return isOftenOmitted ? team.reportOmittedFence(pc, report)
                          : team.fail(report);
  }
}

void Warp::checkCell(Record &cell, bool hasAtomics, const Place &place,
                     const Access &access) {
  Effect effect = access.record.getEffect();
  if (cell && !isOrdered(cell, access))
    return team.reportRace(team.describe(place), cell, access.record);
  if (cell && effect == Effect::Read)
    checkProxy(cell, place, access);

  if (cell && access.isNonCoherent)
    return fail(access.viewers,
                concat("ld.global.nc may miss this launch's write to ",
                       team.describe(place)),
                team.describe(cell));

  bool isInitialized = bool(cell);
  if (hasAtomics || isWrite(effect)) {
    for (uint32_t at = cell.next; at; at = team.records[at].next) {
      const Record &earlier = team.records[at];
      isInitialized |= isWrite(earlier.getEffect());
      if (conflict(earlier.getEffect(), effect) && !isOrdered(earlier, access))
        return team.reportRace(team.describe(place), earlier, access.record);
      if (place.block && effect == Effect::Write &&
          !isWrite(earlier.getEffect()))
        checkProxy(earlier, place, access);
    }
  }
  if (effect == Effect::Write)
    return team.records.replace(cell, access.record);
  team.records.add(cell, access.record);
  if (!isInitialized && place.block && effect != Effect::AtomicWrite &&
      !team.uninitializedRead)
    team.uninitializedRead =
        concat("read of uninitialised shared memory at ", team.describe(place),
               "\n  ", team.describe(access.record));
}

void Warp::trackCells(const Place &place, unsigned bytes,
                      const Access &access) {
  if (!team.checksRaces)
    return;
  Effect effect = access.record.getEffect();
  if (!place.block) {
    if (!place.allocation)
      return;
    if (!place.allocation->isWritten.load(std::memory_order_relaxed)) {
      if (!isWrite(effect))
        return;
      place.allocation->isWritten = true;
    }
  }
  for (Place part = place; bytes;) {
    ShadowPage &page =
        place.block ? place.block->shadow[part.address / ShadowPage::bytes]
                    : team.getGlobalPage(part.address);
    unsigned offset = part.address % ShadowPage::bytes;
    unsigned size = std::min(bytes, ShadowPage::bytes - offset);
    page.hasAtomics |= isAtomic(effect);
    for (Record &cell : page.getCells(offset, size, team.records)) {
      checkCell(cell, page.hasAtomics, part, access);
      part.address += uint64_t(1) << page.shift;
    }
    bytes -= size;
  }
}

void Warp::track(const Place &place, unsigned bytes, const Access &access) {
  if (Block *owner = place.block;
      owner && place.address < owner->mbarriersEnd &&
      place.address + bytes > owner->mbarriersBegin) {
    for (auto at = owner->mbarriers.lower_bound(place.address & ~7u);
         at != owner->mbarriers.end() && at->first < place.address + bytes;
         ++at)
      if (at->second.isLive)
        return fail(
            access.viewers,
            "a live mbarrier is accessed as data, without mbarrier.inval",
            concat("initialised by the ", team.describe(at->second.init)));
  }
  trackCells(place, bytes, access);
}

void Warp::visit(Block &target, unsigned lane) {
  if (&target == &block)
    return;
  AsyncStream &stream = threadStreams[lane].remote;
  if (!stream.actor)
    team.remoteActors.push_back(open(stream, laneBit(lane)).actor);
  learn(laneBit(lane), stream.actor, stream.now);
  target.mustOutlive(Record(stream.actor, 1, stream.now++, pc, Effect::Write));
}

void Warp::countBankConflicts(const uint32_t *offsets, Mask lanes,
                              unsigned bytes) {
  // One pass serves 128 bytes, so wide accesses go a part of a warp at a time.
  unsigned width = std::max(bytes, 4u), banks = 128 / width;
  unsigned shift = std::countr_zero(width);
  for (unsigned first = 0; first < warpSize; first += banks) {
    uint32_t words[warpSize][warpSize];
    uint8_t counts[warpSize] = {};
    unsigned passes = 1;
    for (unsigned lane : Lanes(lanes & Mask(lowBits(banks) << first))) {
      uint32_t word = offsets[lane] >> shift, bank = word & (banks - 1);
      uint32_t *end = words[bank] + counts[bank];
      if (std::find(words[bank], end, word) != end)
        continue;
      *end = word;
      passes = std::max<unsigned>(passes, ++counts[bank]);
    }
    team.counters.bankConflicts += passes - 1;
  }
}
