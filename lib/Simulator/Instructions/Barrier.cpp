//===- Barrier.cpp - Barriers of warps, blocks and clusters; fences -------===//

#include "../Decoder.h"
#include "../Machine.h"

using namespace tile::sim;

/// Counts the warps whose live lanes have all arrived.
static uint32_t countArrivals(const Block &block, const NamedBarrier &barrier) {
  uint32_t threads = 0;
  for (const Warp &warp : block.warps)
    if (Mask arrivals = barrier.arrivals[warp.index];
        arrivals && !(warp.live & ~arrivals))
      threads += warpSize;
  return threads;
}

static uint32_t getExpected(const Block &block, const NamedBarrier &barrier) {
  return barrier.expected ? barrier.expected : block.liveWarps * warpSize;
}

static void completeIfFull(Block &block, NamedBarrier &barrier) {
  if (!barrier.isInUse ||
      countArrivals(block, barrier) < getExpected(block, barrier))
    return;
  for (Warp &warp : block.warps) {
    Mask waiters = barrier.waiters[warp.index];
    if (!waiters)
      continue;
    warp.adopt(waiters, barrier.clock);
    warp.barrierVotes = barrier.votes;
    warp.unpark(waiters);
  }
  Launch &launch = block.warps.front().team.launch;
  if (!barrier.expected && block.liveWarps &&
      block.liveWarps < block.warps.size())
    launch.warn(
        barrier.site,
        concat("divergent barrier: ", block.warps.size() - block.liveWarps,
               " warps of ", block.describe(), " exit without reaching ",
               launch.describe(barrier.site)));
  barrier = {};
}

static void completeIfFull(Cluster &cluster) {
  if (!cluster.arrived || cluster.arrived < cluster.liveThreads)
    return;
  cluster.completed = cluster.gathered;
  cluster.arrived = 0;
  ++cluster.phase;
}

void Block::updateBarriers() {
  for (NamedBarrier &barrier : barriers)
    completeIfFull(*this, barrier);
  completeIfFull(*cluster);
}

static void synchronizeLanes(Warp &warp, Slot members, Mask lanes) {
  warp.atWarpBarrier |= warp.park(lanes);
  for (Mask rest = lanes & warp.atWarpBarrier; rest;) {
    unsigned lane = firstLane(rest);
    Mask group = warp[members][lane] & warp.live;
    if (!(group & laneBit(lane)))
      return warp.fail(laneBit(lane), "a thread is not in its own member mask");
    rest &= ~group;
    if (group & ~warp.atWarpBarrier)
      continue;
    Clock clock;
    warp.release(group, clock);
    warp.adopt(group, clock);
    warp.atWarpBarrier &= ~group;
    warp.unpark(group);
  }
  warp.leave(lanes);
}

static Action decodeClusterBarrier(Decoder &d) {
  d.require(90);
  bool waits = d.expectOneOf({"arrive", "wait"});
  if (d.take("aligned"))
    d.instruction.convergence = Convergence::Aligned;
  if (waits) {
    d.take("acquire");
    return [](Warp &warp, Mask lanes) {
      Cluster &cluster = *warp.block.cluster;
      if (Mask early = lanes & ~warp.atClusterBarrier)
        return warp.fail(early,
                         "a wait on the cluster barrier with no arrival");
      for (unsigned lane : Lanes(lanes))
        if (warp.clusterPhases[lane] == cluster.phase)
          return warp.stall(lanes);
      warp.atClusterBarrier &= ~lanes;
      warp.acquire(lanes, cluster.completed);
    };
  }
  bool isRelaxed = d.takeOneOf({"release", "relaxed"}) == 1;
  return [=](Warp &warp, Mask lanes) {
    Cluster &cluster = *warp.block.cluster;
    if (Mask again = lanes & warp.atClusterBarrier)
      return warp.fail(again,
                       "a second arrival at the cluster barrier, with no "
                       "wait in between");
    warp.atClusterBarrier |= lanes;
    for (unsigned lane : Lanes(lanes))
      warp.clusterPhases[lane] = cluster.phase;
    if (isRelaxed)
      warp.releaseRelaxedToCluster(lanes, cluster.gathered);
    else
      warp.release(lanes, cluster.gathered);
    cluster.arrived += std::popcount(lanes);
    ++warp.team.signals;
    ++warp.team.counters.barriers;
    completeIfFull(cluster);
  };
}

namespace {
struct BlockBarrier {
  enum Reduction : int8_t { None = -1, Count, All, Any };

  void operator()(Warp &warp, Mask lanes) const;
  void arrive(Warp &warp, Mask lanes) const;

  bool waits = true;
  Reduction reduction = None;
  Slot result = sinkSlot, id = sinkSlot, threads = sinkSlot;
  Predicate vote;
};
} // namespace

void BlockBarrier::arrive(Warp &warp, Mask lanes) const {
  uint64_t index = warp.readUniform(id, lanes, 32, "the barrier's number");
  if (index >= warp.block.barriers.size())
    return warp.fail(lanes, concat("there is no barrier ", index));
  uint32_t expected = 0;
  if (threads != sinkSlot) {
    expected = warp.readUniform(threads, lanes, 32, "the barrier's count");
    if (!expected || expected % warpSize)
      return warp.fail(lanes, concat("the barrier's count, ", expected,
                                     ", is not a positive multiple of 32"));
  }
  NamedBarrier &barrier = warp.block.barriers[index];
  auto orAll = [&](uint32_t count) {
    return count ? count : warp.block.warps.size() * warpSize;
  };
  if (barrier.isInUse && orAll(barrier.expected) != orAll(expected))
    return warp.fail(
        lanes, concat("threads disagree on the count of barrier ", index),
        concat("it is ", orAll(expected), " here and ", orAll(barrier.expected),
               " in ", warp.team.launch.describe(barrier.site)));
  if (barrier.arrivals[warp.index] & lanes)
    return warp.fail(lanes, concat("a second arrival at barrier ", index,
                                   " before it has completed"));
  barrier.isInUse = true;
  barrier.expected = expected;
  barrier.site = warp.pc;
  barrier.arrivals[warp.index] |= lanes;
  if (waits)
    barrier.waiters[warp.index] |= lanes;
  barrier.votes[0] += std::popcount(lanes & warp.read(vote));
  barrier.votes[1] += std::popcount(lanes & ~warp.read(vote));
  warp.release(lanes, barrier.clock);
  ++warp.team.counters.barriers;
  ++warp.team.signals;
  completeIfFull(warp.block, barrier);
}

void BlockBarrier::operator()(Warp &warp, Mask lanes) const {
  if (!waits)
    return arrive(warp, lanes);
  if (Mask fresh = warp.park(lanes))
    arrive(warp, fresh);
  Mask freed = warp.leave(lanes);
  auto [ayes, noes] = warp.barrierVotes;
  if (reduction == Count)
    for (unsigned lane : Lanes(freed))
      warp[result][lane] = ayes;
  else if (reduction != None)
    warp.writePredicate(result, freed,
                        (reduction == All ? !noes : ayes != 0) ? allLanes : 0);
}

static Action decodeBarrier(Decoder &d) {
  bool isLegacy = d.getName() == "bar";
  if (isLegacy && d.take("warp")) {
    d.expect("sync");
    return [members = d.source()](Warp &warp, Mask lanes) {
      synchronizeLanes(warp, members, lanes);
    };
  }
  if (!isLegacy && d.take("cluster"))
    return decodeClusterBarrier(d);

  enum { sync, arrive, reduce };
  d.take("cta");
  int mode = d.expectOneOf({"sync", "arrive", "red"});
  if (isLegacy || d.take("aligned"))
    d.instruction.convergence = Convergence::Aligned;
  BlockBarrier barrier{mode != arrive};
  if (mode == reduce) {
    barrier.reduction =
        BlockBarrier::Reduction(d.expectOneOf({"popc", "and", "or"}));
    bool counts = barrier.reduction == BlockBarrier::Count;
    d.expect(counts ? "u32" : "pred");
    barrier.result = counts ? d.result() : d.predicateResult();
  }
  barrier.id = d.source();
  if (mode == arrive || d.countOperands() > (mode == reduce))
    barrier.threads = d.source();
  if (mode == reduce)
    barrier.vote = d.predicate();
  d.info.explainStall = [id = barrier.id](Warp &warp, Mask lanes) {
    unsigned index = warp[id][firstLane(lanes)] % warp.block.barriers.size();
    const NamedBarrier &state = warp.block.barriers[index];
    return concat("barrier ", index, ", at which ",
                  countArrivals(warp.block, state), " of ",
                  getExpected(warp.block, state), " threads have arrived");
  };
  return barrier;
}

/// Makes the mbarriers that `lanes` know of fit for use by other blocks.
static void publishMbarriers(Warp &warp, Mask lanes) {
  for (auto &[address, barrier] : warp.block.mbarriers)
    for (unsigned lane : Lanes(lanes))
      barrier.isPublished =
          barrier.isPublished || warp.knows(laneBit(lane), barrier.init);
}

static Action decodeProxyFence(Decoder &d) {
  if (!d.take("async")) {
    // The simulator keeps no cache of tensor maps or aliases to invalidate.
    if (d.expectOneOf({"alias", "tensormap::generic"}) == 1) {
      d.require(90);
      bool acquires = d.expectOneOf({"release", "acquire"});
      d.expectOneOf({"cta", "cluster", "gpu", "sys"});
      if (acquires) {
        d.address(Space::Generic);
        d.integer(128, 128);
      }
    }
    return [](Warp &, Mask) {};
  }
  d.require(90);
  d.takeOneOf({"global", "shared::cta", "shared::cluster"});
  return [](Warp &warp, Mask lanes) { warp.fenceProxy(lanes); };
}

static Action decodeFence(Decoder &d) {
  if (d.take("proxy"))
    return decodeProxyFence(d);
  enum { block, cluster };
  d.takeOneOf({"sc", "acq_rel", "acquire", "release"});
  d.takeOneOf({"mbarrier_init", "sync_restrict::shared::cta",
               "sync_restrict::shared::cluster"});
  int scope = d.expectOneOf({"cta", "cluster", "gpu", "gl", "sys"});
  if (scope == cluster)
    d.require(90);
  d.builder.kernel.synchronizesGrid |= scope > cluster;
  return [=](Warp &warp, Mask lanes) {
    if (scope != block)
      publishMbarriers(warp, lanes);
    warp.fence(lanes);
  };
}

void tile::sim::addBarrierInstructions(InstructionTable &table) {
  table["bar"] = table["barrier"] = decodeBarrier;
  table["fence"] = table["membar"] = decodeFence;
}
