//===- Mbarrier.cpp - Barriers in shared memory ---------------------------===//

#include "Mbarrier.h"
#include "../Decoder.h"

using namespace tile::sim;

constexpr int64_t maxCount = (1 << 20) - 1;

static Place locateMbarrier(Warp &warp, Mask lanes, Space space,
                            uint64_t address) {
  Place place = warp.locate(space, address, 8, 8, firstLane(lanes));
  if (!place || place.block)
    return place;
  warp.fail(lanes, "an mbarrier must be in shared memory");
  return {};
}

static Mbarrier *findLive(const Place &place) {
  auto entry = place.block->mbarriers.find(place.address);
  return entry != place.block->mbarriers.end() && entry->second.isLive
             ? &entry->second
             : nullptr;
}

Mbarrier *tile::sim::useMbarrier(Warp &warp, Mask lanes, Space space,
                                 uint64_t address) {
  Place place = locateMbarrier(warp, lanes, space, address);
  if (!place)
    return nullptr;
  Team &team = warp.team;
  Mbarrier *barrier = findLive(place);
  if (!barrier) {
    warp.fail(lanes, "an mbarrier is used before its initialisation is visible",
              concat("there is no live mbarrier at ", team.describe(place)));
    return nullptr;
  }
  warp.trackCells(place, 8, warp.makeAccess(lanes, Effect::Read));
  if (place.block == &warp.block)
    return barrier;
  for (unsigned lane : Lanes(lanes))
    warp.visit(*place.block, lane);
  if (!barrier->isPublished && team.checksRaces)
    team.reportOmittedFence(
        warp.pc,
        concat("missing fence.mbarrier_init before another block uses "
               "the mbarrier at ",
               team.describe(place), "\n  ", team.describe(barrier->init),
               "\n  use by ", warp.describe(lanes), ": ",
               team.launch.describe(warp.pc)));
  return barrier;
}

static std::string describeState(const Mbarrier &barrier) {
  return concat("phase ", barrier.phase, " waits for ", barrier.pending, " of ",
                barrier.expected, " arrivals and ", barrier.bytes, " bytes");
}

/// A wait knows only a phase's parity, so it hangs if the next one ends first.
static void checkWaitsKeepUp(Team &team, Mbarrier &barrier, uint32_t site) {
  for (const Record &wait : barrier.waits)
    if (barrier.gathered.seen.get(wait.getActor()) < wait.getTime())
      return team.fail(concat(
          "a wait may fall two phases behind its mbarrier, and deadlock\n  ",
          team.describe(wait),
          "\n  nothing makes it come before the end of phase ", barrier.phase,
          ": ", team.launch.describe(site)));
  barrier.waits.clear();
}

static void noteWait(Warp &warp, Mask lanes, Mbarrier &barrier) {
  AsyncStream &stream = warp.open(warp.mbarrierWaits, warp.existing);
  warp.learn(lanes, stream.actor, stream.now);
  std::erase_if(barrier.waits, [&](const Record &wait) {
    return wait.getActor() == stream.actor;
  });
  barrier.waits.emplace_back(stream.actor, 1, stream.now++, warp.pc,
                             Effect::Read);
}

static void advanceIfComplete(Warp &warp, Mbarrier &barrier) {
  Team &team = warp.team;
  ++team.signals;
  if (barrier.pending || barrier.bytes)
    return;
  checkWaitsKeepUp(team, barrier, warp.pc);
  barrier.gathered.seen.raise(barrier.actor, barrier.start + ++barrier.phase);
  barrier.completed = barrier.gathered;
  barrier.pending = barrier.expected;
}

void tile::sim::arrive(Warp &warp, Mask lanes, Mbarrier &barrier,
                       int64_t count) {
  if (count < 1 || count > barrier.pending)
    return warp.fail(
        lanes, concat("mbarrier count out of range: ", count, " arrivals"),
        describeState(barrier));
  if (barrier.phase && warp.team.checksRaces &&
      !warp.knows(lanes, barrier.actor, barrier.start + barrier.phase))
    return warp.fail(lanes,
                     concat("an arrival in phase ", barrier.phase,
                            " of an mbarrier, before any wait has seen phase ",
                            barrier.phase - 1, " finish"),
                     concat("the arrival before it: ",
                            warp.team.launch.describe(barrier.lastArrival)));
  barrier.lastArrival = warp.pc;
  barrier.pending -= count;
  advanceIfComplete(warp, barrier);
}

void tile::sim::expectBytes(Warp &warp, Mask lanes, Mbarrier &barrier,
                            int64_t bytes) {
  barrier.bytes += bytes;
  if (barrier.bytes > maxCount || barrier.bytes < -maxCount)
    return warp.fail(lanes, "mbarrier byte count out of range",
                     describeState(barrier));
  advanceIfComplete(warp, barrier);
}

Mask tile::sim::readBlockMask(Warp &warp, Slot slot, unsigned lane) {
  Mask blocks = warp[slot][lane] & 0xffff;
  size_t size = warp.block.cluster->blocks.size();
  if (blocks && !(blocks >> size))
    return blocks;
  warp.fail(laneBit(lane), concat("the multicast mask ", Hex{blocks},
                                  " does not fit a cluster of ", size));
  return 0;
}

/// Calls `visit(lanes, address)` for each set of lanes that name one mbarrier.
template <typename Visit>
static void forEachAddress(Warp &warp, Mask lanes, const Address &address,
                           Visit visit) {
  while (lanes && !warp.team.hasFailed()) {
    uint64_t value = warp.read(address, firstLane(lanes));
    Mask same = 0;
    for (unsigned lane : Lanes(lanes))
      same |= Mask(warp.read(address, lane) == value) << lane;
    lanes &= ~same;
    visit(same, value);
  }
}

static void initialize(Warp &warp, Mask lane, const Place &place,
                       int64_t count) {
  Block &block = *place.block;
  Mbarrier &barrier = block.mbarriers[place.address];
  Access access = warp.makeAccess(lane, Effect::Write);
  warp.trackCells(place, 8, access);
  if (barrier.isLive)
    return warp.fail(lane,
                     "an mbarrier is initialised again without mbarrier.inval",
                     concat("first by the ", warp.team.describe(barrier.init)));
  if (count < 1 || count > maxCount)
    return warp.fail(lane, concat("mbarrier count out of range: ", count));
  Actor actor = barrier.actor;
  if (!actor)
    actor = warp.team.addActors(
        1, concat("a copy on the mbarrier at ", warp.team.describe(place)));
  barrier = {true, actor, barrier.start + barrier.phase + 1, 0, count, count};
  barrier.init = access.record;
  block.mbarriersBegin =
      std::min<uint32_t>(block.mbarriersBegin, place.address);
  block.mbarriersEnd =
      std::max<uint32_t>(block.mbarriersEnd, place.address + 8);
}

static Action decodeLifetime(Decoder &d, Space space, bool initializes) {
  Address address = d.address(space);
  Slot count = initializes ? d.source() : sinkSlot;
  return [=](Warp &warp, Mask lanes) {
    for (unsigned lane : Lanes(lanes)) {
      Mask own = laneBit(lane);
      Place place = locateMbarrier(warp, own, space, warp.read(address, lane));
      if (!place)
        return;
      if (initializes) {
        initialize(warp, own, place, uint32_t(warp[count][lane]));
        continue;
      }
      warp.trackCells(place, 8, warp.makeAccess(own, Effect::Write));
      Mbarrier *barrier = findLive(place);
      if (!barrier)
        return warp.fail(own, concat("there is no live mbarrier at ",
                                     warp.team.describe(place)));
      barrier->isLive = false;
    }
  };
}

static int64_t sumOver(Warp &warp, Slot slot, Mask lanes) {
  int64_t sum = 0;
  for (unsigned lane : Lanes(lanes))
    sum += uint32_t(warp[slot][lane]);
  return sum;
}

static Action decodeArrive(Decoder &d, Space space, bool drops,
                           bool isRelaxed) {
  bool expects = d.take("expect_tx"), mayComplete = !d.take("noComplete");
  Slot state = d.nextIs(Operand::Memory) ? sinkSlot : d.result();
  Address address = d.address(space);
  Slot amount = d.builder.getPreset(Preset::Literal, 1);
  if (expects || d.countOperands()) {
    d.require(mayComplete ? 90 : 80);
    amount = d.source();
  }
  return [=](Warp &warp, Mask all) {
    forEachAddress(warp, all, address, [&](Mask lanes, uint64_t at) {
      Mbarrier *barrier = useMbarrier(warp, lanes, space, at);
      if (!barrier)
        return;
      int64_t count = sumOver(warp, amount, lanes);
      if (expects)
        expectBytes(warp, lanes, *barrier,
                    std::exchange(count, std::popcount(lanes)));
      for (unsigned lane : Lanes(lanes))
        warp[state][lane] = barrier->phase;
      if (isRelaxed)
        warp.releaseRelaxed(lanes, barrier->gathered);
      else
        warp.release(lanes, barrier->gathered);
      if (drops)
        barrier->expected -= count;
      arrive(warp, lanes, *barrier, count);
    });
  };
}

static Action decodeBytes(Decoder &d, Space space, int sign) {
  d.require(90);
  Address address = d.address(space);
  return [=, bytes = d.source()](Warp &warp, Mask all) {
    forEachAddress(warp, all, address, [&](Mask lanes, uint64_t at) {
      if (Mbarrier *barrier = useMbarrier(warp, lanes, space, at))
        expectBytes(warp, lanes, *barrier, sign * sumOver(warp, bytes, lanes));
    });
  };
}

/// A wait that no lane passes stalls, rather than letting its loop spin. It
/// fails only when nothing else in the team can move.
static Action decodeWait(Decoder &d, Space space, bool mayBlock) {
  d.check(space != Space::SharedCluster,
          "only a block's own mbarriers can be waited on");
  if (mayBlock)
    d.require(90);
  bool byParity = d.take("parity");
  Slot result = d.predicateResult();
  Address address = d.address(space);
  Slot phase = d.source();
  if (mayBlock && d.countOperands())
    d.source();
  d.info.explainStall = [=](Warp &warp, Mask lanes) -> std::string {
    unsigned lane = firstLane(lanes);
    Place place = locateMbarrier(warp, lanes, space, warp.read(address, lane));
    Mbarrier *barrier = place ? findLive(place) : nullptr;
    if (!barrier)
      return "on an mbarrier that is not live";
    return concat("on the mbarrier at byte ", place.address - sharedStart,
                  ", whose ", describeState(*barrier));
  };
  return [=](Warp &warp, Mask all) {
    Mask passed = 0;
    forEachAddress(warp, all, address, [&](Mask lanes, uint64_t at) {
      if (uint32_t(at) >> rankShift != warp.block.rank)
        return warp.fail(lanes, "a wait on an mbarrier outside its own block");
      Mbarrier *barrier = useMbarrier(warp, lanes, space, at);
      if (!barrier)
        return;
      Mask done = 0;
      for (unsigned lane : Lanes(lanes)) {
        uint32_t wanted = warp[phase][lane];
        if (byParity && wanted > 1)
          return warp.fail(laneBit(lane),
                           concat("the parity ", wanted, " is not 0 or 1"));
        done |= Mask((wanted ^ barrier->phase) & 1) << lane;
      }
      if (done && warp.team.checksRaces) {
        warp.acquire(done, barrier->completed);
        noteWait(warp, done, *barrier);
      }
      passed |= done;
    });
    if (!passed && !(all & warp.timedOut))
      return warp.stall(all);
    warp.timedOut &= ~all;
    warp.writePredicate(result, all, passed);
    warp.team.counters.mbarrierWaits += passed != 0;
  };
}

static Action decodeMbarrier(Decoder &d) {
  enum { init, inval, arrive, drop, testWait, tryWait, expect };
  d.require(80);
  int operation =
      d.expectOneOf({"init", "inval", "arrive", "arrive_drop", "test_wait",
                     "try_wait", "expect_tx", "complete_tx"});
  Space space = d.takeSpace();
  d.expect("b64");
  if (operation <= inval)
    return decodeLifetime(d, space, operation == init);
  bool isRelaxed = d.takeOneOf({"relaxed", "release", "acquire"}) == 0;
  if (d.takeOneOf({"cta", "cluster"}) == 1 || isRelaxed)
    d.require(90);
  if (operation <= drop)
    return decodeArrive(d, space, operation == drop, isRelaxed);
  if (operation <= tryWait)
    return decodeWait(d, space, operation == tryWait);
  return decodeBytes(d, space, operation == expect ? 1 : -1);
}

void tile::sim::addMbarrierInstructions(InstructionTable &table) {
  table["mbarrier"] = decodeMbarrier;
}
