//===- AsyncCopy.cpp - cp.async and its groups ----------------------------===//

#include "BulkCopy.h"
#include "Mbarrier.h"

#include <cstring>

using namespace tile::sim;

static void commitGroup(Warp &warp, Mask lanes) {
  warp.copyGroups.emplace_back(warp.now++, lanes);
}

static void waitForGroups(Warp &warp, Mask lanes, unsigned pending) {
  for (unsigned lane : Lanes(lanes)) {
    unsigned newer = 0;
    for (auto group = warp.copyGroups.rbegin(); group != warp.copyGroups.rend();
         ++group) {
      if (!(group->second & laneBit(lane)) || newer++ < pending)
        continue;
      warp.copiesDone[lane] = std::max(warp.copiesDone[lane], group->first);
      group->second &= ~laneBit(lane);
    }
  }
  std::erase_if(warp.copyGroups,
                [](const auto &group) { return !group.second; });
}

static Action decodeArriveWhenCopied(Decoder &d) {
  d.expect("arrive");
  bool isCounted = d.take("noinc");
  Space space = d.takeSpace();
  d.expect("b64");
  return [=, address = d.address(space)](Warp &warp, Mask lanes) {
    for (unsigned lane : Lanes(lanes)) {
      Mask own = laneBit(lane);
      Mbarrier *barrier =
          useMbarrier(warp, own, space, warp.read(address, lane));
      if (!barrier)
        return;
      warp.releaseRelaxed(own, barrier->gathered);
      barrier->gathered.seen.raise(warp.actor + 1, lane, warp.now);
      barrier->pending += !isCounted;
      arrive(warp, own, *barrier, 1);
    }
    ++warp.now;
  };
}

namespace {
struct AsyncCopy {
  void operator()(Warp &warp, Mask lanes) const;

  Address to, from;
  unsigned bytes;
  /// How much to read, or else a predicate that says to read nothing.
  Slot sourceBytes = sinkSlot;
  Predicate ignoresSource;
};
} // namespace

void AsyncCopy::operator()(Warp &warp, Mask lanes) const {
  tile::SimulatorCounters &counters = warp.team.counters;
  Mask ignored = ignoresSource.slot == sinkSlot ? 0 : warp.read(ignoresSource);
  uint32_t offsets[warpSize];
  for (unsigned lane : Lanes(lanes)) {
    Mask own = laneBit(lane);
    auto makeAccess = [&](Effect effect) {
      return Access{Record(warp.actor + 1, own, warp.now, warp.pc, effect),
                    own};
    };
    uint32_t size = ignored & own             ? 0
                    : sourceBytes == sinkSlot ? bytes
                                              : warp[sourceBytes][lane];
    if (size > bytes)
      return warp.fail(
          own, concat("cp.async reads ", size, " bytes for a copy of ", bytes));
    Place target =
        warp.locate(Space::Shared, warp.read(to, lane), bytes, bytes, lane);
    if (!target)
      return;
    warp.track(target, bytes, makeAccess(Effect::Write));
    offsets[lane] = target.address;
    std::memset(target.data, 0, bytes);
    if (!size)
      continue;
    Place source =
        warp.locate(Space::Global, warp.read(from, lane), size, bytes, lane);
    if (!source)
      return;
    warp.track(source, size, makeAccess(Effect::Read));
    std::memcpy(target.data, source.data, size);
    countAccesses(counters.globalLoads, own, bytes);
    counters.globalLoads.bytes -= bytes - size;
  }
  countAccesses(counters.sharedStores, lanes, bytes);
  warp.countBankConflicts(offsets, lanes, bytes);
}

static Action decodeCopy(Decoder &d) {
  d.expect("async");
  if (d.take("bulk"))
    return decodeBulkCopy(d);
  d.require(80);
  if (d.take("commit_group"))
    return commitGroup;
  if (d.take("wait_group"))
    return [pending = d.integer(0, INT32_MAX)](Warp &warp, Mask lanes) {
      waitForGroups(warp, lanes, pending);
    };
  if (d.take("wait_all"))
    return [](Warp &warp, Mask lanes) {
      commitGroup(warp, lanes);
      waitForGroups(warp, lanes, 0);
    };
  if (d.take("mbarrier"))
    return decodeArriveWhenCopied(d);

  bool bypassesL1 = d.expectOneOf({"ca", "cg"}), hasPolicy = d.takeCacheHints();
  d.expectOneOf({"shared", "shared::cta"});
  d.expect("global");
  AsyncCopy copy{d.address(Space::Shared), d.address(Space::Global),
                 unsigned(d.integer(1, 16))};
  d.check(copy.bytes == 16 ||
              (!bypassesL1 && (copy.bytes == 4 || copy.bytes == 8)),
          "the size must be 16, or with .ca also 4 or 8");
  if (d.nextIsPredicate())
    copy.ignoresSource = d.predicate();
  else if (d.countOperands() > hasPolicy)
    copy.sourceBytes = d.source();
  if (hasPolicy)
    d.source(u64Type);
  return copy;
}

void tile::sim::addCopyInstructions(InstructionTable &table) {
  table["cp"] = decodeCopy;
}
