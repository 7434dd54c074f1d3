//===- Machine.h - The state of a running launch ----------------*- C++ -*-===//
//
// A launch is cut into teams: blocks that run interleaved on one host thread,
// and whose accesses are ordered by clocks. A team is one cluster, or the whole
// grid if the kernel synchronises through global memory. Nothing orders two
// teams, so they meet only in the launch's ledger, when they end.
//
// Asynchronous operations take effect when they are issued. Their windows exist
// only in the clocks, which is why no report depends on the schedule.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_SIMULATOR_MACHINE_H
#define TILE_SIMULATOR_MACHINE_H

#include "GlobalMemory.h"
#include "Shadow.h"
#include "Text.h"

#include <bitset>
#include <chrono>
#include <mutex>
#include <set>
#include <unordered_map>
#include <utility>

namespace tile::sim {

struct Block;
class Team;

std::optional<unsigned> findSpecialRegister(std::string_view name);
uint64_t readSpecialRegister(unsigned index, const Warp &warp, unsigned lane);

/// Counts one access of `bytes` for each of `lanes`.
inline void countAccesses(SimulatorTraffic &traffic, Mask lanes,
                          unsigned bytes) {
  traffic.bytes += uint64_t(std::popcount(lanes)) * bytes;
  traffic.accessesByWidth[std::countr_zero(bytes)] += std::popcount(lanes);
}

inline void countBulk(SimulatorTraffic &traffic, uint64_t bytes) {
  traffic.bytes += bytes;
  traffic.bulkBytes += bytes;
}

struct alignas(64) Row {
  uint64_t &operator[](unsigned lane) { return lanes[lane]; }
  uint64_t operator[](unsigned lane) const { return lanes[lane]; }
  uint64_t lanes[warpSize];
};

/// An address that has passed the checks of bounds and alignment.
struct Place {
  explicit operator bool() const { return data != nullptr; }

  std::byte *data = nullptr;
  /// Global, or an offset into `block`'s shared memory.
  uint64_t address = 0;
  Block *block = nullptr;
  Allocation *allocation = nullptr;
};

struct Access {
  Record record;
  /// The lanes that must each know of every earlier, conflicting access.
  Mask viewers;
  /// How many warps, from the accessing one, they are lanes of.
  uint8_t warps = 1;
  /// It is made by a bulk copy or a tensor core.
  bool isAsyncProxy = false;
  /// It goes through a cache that sees no write of this launch.
  bool isNonCoherent = false;
};

/// Asynchronous operations that are committed in groups, and finish in order.
struct AsyncStream {
  void commit() { groups.push_back(now++); }
  /// The time up to which all is done once at most `pending` groups are not.
  Time getDoneTime(size_t pending) const {
    return groups.size() > pending ? groups[groups.size() - pending - 1] : 0;
  }

  /// Zero until it is first used.
  Actor actor = 0;
  Time now = 1;
  std::vector<Time> groups;
};

/// The streams that few threads have.
struct ThreadStreams {
  /// Bulk stores. The next actor stands for their writes, this for their reads.
  AsyncStream bulk;
  AsyncStream tensorCore;
  /// Accesses to other blocks, which must be over before those exit.
  AsyncStream remote;
};

/// What the last wgmma and the last other instruction did to a register.
struct RegisterWatch {
  Time wgmmaTime = 0;
  uint32_t wgmmaSite = 0;
  /// Zero if the wgmma only reads it.
  uint32_t accumulatorKey = 0;
  /// One more than the number of `wgmma.fence`s before the other access.
  uint32_t touchEpoch = 0;
  uint32_t touchSite = 0;
};

struct Warpgroup {
  AsyncStream wgmma;
  Time wgmmaDone = 0;
  uint32_t fences = 0;
  uint32_t registerLimit = 0;
  /// The warps that wait for the others, and where.
  Mask arrived = 0;
  uint32_t site = 0;
};

class Warp {
public:
  Warp(Team &team, Block &block, unsigned index, Actor actor, Row *registers);

  //===--------------------------------------------------------------------===//
  // Registers
  //===--------------------------------------------------------------------===//

  Row &operator[](Slot slot) { return registers[slot]; }
  Mask read(Predicate predicate) const {
    return Mask(registers[predicate.slot][0]) ^ -Mask(predicate.negated);
  }
  void writePredicate(Slot slot, Mask lanes, Mask value) {
    registers[slot][0] = (registers[slot][0] & ~lanes) | (value & lanes);
  }
  uint64_t read(const Address &address, unsigned lane) const {
    return (registers[address.base][lane] + address.offset) & address.widthMask;
  }
  /// The low `bits` of an operand in which `lanes` must agree.
  uint64_t readUniform(Slot slot, Mask lanes, unsigned bits,
                       std::string_view what);

  /// Sets `result` to `compute(lane)` in `lanes`.
  template <typename Compute>
  void assign(Slot result, Mask lanes, Compute compute) {
    if (lanes != allLanes) {
      for (unsigned lane : Lanes(lanes))
        registers[result][lane] = compute(lane);
      return;
    }
    // The copy tells the compiler that the result overlaps no operand.
    Row row;
    for (unsigned lane = 0; lane < warpSize; ++lane)
      row[lane] = compute(lane);
    registers[result] = row;
  }

  //===--------------------------------------------------------------------===//
  // Control (Warp.cpp)
  //===--------------------------------------------------------------------===//

  /// Runs until every lane is stalled, has exited or has had its turn.
  void run();
  void jump(Mask lanes, uint32_t target);
  void exit(Mask lanes);
  /// Makes `lanes` run the current instruction again later.
  void stall(Mask lanes);
  /// For instructions that arrive once and then wait: returns the lanes that
  /// are here for the first time.
  Mask park(Mask lanes);
  /// Lets the lanes go on that `unpark` has freed, stalls the rest, and returns
  /// the former.
  Mask leave(Mask lanes);
  void unpark(Mask lanes) { unparked |= lanes; }
  /// Waits for the other warps of the warpgroup. Returns true in the one warp
  /// that is to act for all four.
  bool meetWarpgroup();
  std::span<Warp> getWarpgroupWarps();
  Warpgroup &getWarpgroup();

  /// Ends the launch with a report on what `lanes` do at this instruction.
  void fail(Mask lanes, std::string_view title, std::string_view detail = "");
  std::string describe(Mask lanes) const;
  /// Adds a line for each place at which lanes are stalled.
  void describeStalls(std::vector<std::pair<std::string, std::string>> &lines);
  /// Reports lanes that wait in vain for the rest of the warp, if there are.
  void reportDivergence();

  //===--------------------------------------------------------------------===//
  // Happens-before (Ordering.cpp)
  //===--------------------------------------------------------------------===//

  /// Whether `record` happens before the next instruction of all `viewers`.
  bool knows(Mask viewers, const Record &record) const {
    return views.front().clock.seen.get(record.getActor()) >=
                       record.getTime() &&
                   views.size() == 1
               ? true
               : knowsInDetail(viewers, record, false);
  }
  /// With `proxied`, a proxy fence must lie in between too.
  bool knowsInDetail(Mask viewers, const Record &record, bool proxied) const;
  bool knows(Mask viewers, Actor stream, Time time) const {
    return knows(viewers, Record(stream, 1, time, 0, Effect::Read));
  }
  /// Adds to `clock` all that `lanes` have done and know.
  void release(Mask lanes, Clock &clock);
  /// Adds only their past up to their last fence, and the waits they know of.
  void releaseRelaxed(Mask lanes, Clock &clock);
  /// The same for a cluster's barrier, which overtakes accesses to other
  /// blocks.
  void releaseRelaxedToCluster(Mask lanes, Clock &clock);
  void acquire(Mask lanes, const Clock &clock);
  /// Like `acquire`, for a clock into which `lanes` have just released.
  void adopt(Mask lanes, const Clock &clock);
  void learn(Mask lanes, Actor stream, Time time);
  /// Applies `change` to the clocks of `lanes`.
  void updateClocks(Mask lanes, const std::function<void(Clock &)> &change);
  void fence(Mask lanes);
  void fenceProxy(Mask lanes);
  /// Gives `stream` its actors if it has none, and returns it.
  AsyncStream &open(AsyncStream &stream, Mask lanes, unsigned actors = 1);

  //===--------------------------------------------------------------------===//
  // Memory (Access.cpp)
  //===--------------------------------------------------------------------===//

  /// Checks bounds and alignment. Fails the launch if the result is empty.
  Place locate(Space space, uint64_t address, uint64_t bytes,
               unsigned alignment, unsigned lane);
  Access makeAccess(Mask lanes, Effect effect) const {
    return {Record(actor, lanes, now, pc, effect), lanes};
  }
  /// Checks an access against the earlier ones, and records it.
  void track(const Place &place, unsigned bytes, const Access &access);
  /// `track` without the check that the bytes hold no live mbarrier.
  void trackCells(const Place &place, unsigned bytes, const Access &access);
  /// Whether `earlier` happens before `access`.
  bool isOrdered(const Record &earlier, const Access &access) const;
  /// Notes that `lane` touches a block that may not be its own.
  void visit(Block &target, unsigned lane);
  /// Counts the bank conflicts of accesses of `bytes` at `offsets[lane]`.
  void countBankConflicts(const uint32_t *offsets, Mask lanes, unsigned bytes);

  Team &team;
  Block &block;
  /// In its block.
  const unsigned index;
  const Actor actor;
  /// The lanes that are threads of the block, and those that have not exited.
  const Mask existing;
  Mask live;
  uint32_t pc = 0;
  Time now = 1;

  /// The lanes whose next failed mbarrier wait returns instead of stalling.
  Mask timedOut = 0;
  Mask atWarpBarrier = 0;
  /// For each lane, how many phases of the cluster barrier it has waited for.
  std::array<uint32_t, warpSize> clusterPhases{};
  Mask atClusterBarrier = 0;
  /// The number of true and of false votes at the last `bar.red`.
  std::array<uint32_t, 2> barrierVotes{};
  Mask carry = 0;
  bool hasFenced = false;

  /// The open cp.async groups, oldest first, and what each lane has waited for.
  std::vector<std::pair<Time, Mask>> copyGroups;
  std::array<Time, warpSize> copiesDone{};
  /// What relaxed loads have read, which the next fence acquires.
  Clock observed;
  std::map<unsigned, ThreadStreams> threadStreams;
  AsyncStream tensorLoads, tensorStores;
  /// Counts its successful mbarrier waits. It has no lanes, because a warp that
  /// waits as one keeps up with a barrier if any of its lanes does.
  AsyncStream mbarrierWaits;
  std::vector<RegisterWatch> watches;

private:
  /// Lanes that are at the same instruction.
  struct Path {
    uint32_t pc;
    Mask lanes;
    bool isWaiting;
  };
  /// Lanes that know the same. What each knows of itself is not in the clock.
  struct View {
    Mask lanes;
    Clock clock;
  };

  void addPath(Path path);
  void runPath(uint32_t mergePoint);
  bool converge(const Instruction &instruction, Mask lanes);
  void failDivergent(Mask lanes, std::string_view detail);
  Mask getMissingLanes(const Instruction &instruction, Mask lanes) const;
  void touchWatched(const Instruction &instruction, Mask lanes);
  Time getOwnTime(bool ofCopies, bool proxied, unsigned lane) const;
  void checkCell(Record &cell, bool hasAtomics, const Place &place,
                 const Access &access);
  void checkProxy(const Record &earlier, const Place &place,
                  const Access &access);
  Place locateShared(Space space, uint64_t address, uint64_t bytes,
                     unsigned lane);

  Row *registers;
  std::vector<std::byte> localMemory;
  std::vector<Path> paths;
  Mask active = 0, stalled = 0, parked = 0, unparked = 0;
  uint64_t turnEnd = 0;

  std::vector<View> views;
  Clock fenced;
  /// Each lane's own accesses and copies that its last proxy fence followed.
  std::array<std::array<Time, warpSize>, 2> ownProxied{};
};

struct NamedBarrier {
  Clock clock;
  /// In threads, with every warp counted as full. Zero means the whole block.
  uint32_t expected = 0;
  bool isInUse = false;
  uint32_t site = 0;
  std::array<uint32_t, 2> votes{};
  /// By warp.
  std::array<Mask, 32> arrivals{}, waiters{};
};

struct Mbarrier {
  bool isLive = false;
  Actor actor = 0;
  /// Its actor's time when phase 0 began. Phase p ends at `start + p + 1`.
  Time start = 0;
  uint32_t phase = 0;
  int64_t expected = 0, pending = 0, bytes = 0;
  /// All that arrivals have released: so far, and up to the last phase change.
  Clock gathered, completed;
  Record init;
  uint32_t lastArrival = 0;
  /// The waits that have passed since the last phase change.
  std::vector<Record> waits;
  /// Whether a fence has published the initialisation to the cluster.
  bool isPublished = false;
};

struct TensorMemory {
  static constexpr unsigned lanes = 128, columns = 512;
  /// Every access covers whole groups of this many lanes.
  static constexpr unsigned lanesPerCell = 16;

  struct Cell {
    Record records;
    /// The address and shape of the accumulator that last wrote it.
    uint64_t accumulatorKey = 0;
  };
  struct Range {
    uint32_t columns, site;
    /// The other block of the pair has run its `tcgen05.dealloc`.
    bool isFreedByPeer = false;
  };

  uint32_t &at(unsigned lane, unsigned column) {
    return data[lane * columns + column];
  }

  /// Both are empty until the first allocation.
  std::vector<uint32_t> data;
  std::vector<Cell> cells;
  /// By first column.
  std::map<uint32_t, Range> allocations;
  uint32_t lastColumns = columns;
  bool isRelinquished = false;
};

struct Cluster {
  std::span<Block> blocks;
  /// The state of `barrier.cluster`.
  uint32_t phase = 0, arrived = 0, liveThreads = 0;
  Clock gathered, completed;
};

struct Block {
  std::string describe() const;
  /// Completes the barriers that no longer wait for anyone.
  void updateBarriers();
  void finish(Warp &last, Mask lanes);
  /// The block may not exit until one of its threads knows that `record` is
  /// over.
  void mustOutlive(const Record &record);

  std::array<uint32_t, 3> id{};
  uint32_t rank = 0;
  Cluster *cluster = nullptr;
  std::span<Warp> warps;
  uint32_t liveWarps = 0;
  uint64_t steps = 0;

  /// Indexed by shared address, without the rank.
  std::vector<std::byte> shared;
  std::vector<ShadowPage> shadow;
  std::array<NamedBarrier, 16> barriers;
  std::map<uint32_t, Mbarrier> mbarriers;
  /// A range of addresses that holds them all.
  uint32_t mbarriersBegin = UINT32_MAX, mbarriersEnd = 0;
  std::array<Warpgroup, 8> warpgroups;
  int64_t freeRegisters = 0;
  TensorMemory tensorMemory;

  /// What its threads knew when they exited.
  Clock exitClock;
  std::map<Actor, Record> obligations;
};

/// Which teams touched which bytes of global memory.
class Ledger {
public:
  struct Entry {
    std::bitset<ShadowPage::bytes> bytes;
    std::array<uint32_t, 3> block;
    uint32_t site : 24;
    Effect effect : 8;
  };
  struct Conflict {
    Entry earlier, later;
    DeviceAddress address;
  };

  /// Adds all of one team's accesses to a page.
  std::optional<Conflict> add(uint64_t page, std::span<const Entry> entries);

private:
  struct Shard {
    std::mutex mutex;
    std::unordered_map<uint64_t, std::vector<Entry>> pages;
  };
  std::array<Shard, 64> shards;
};

/// What the teams of a launch share.
struct Launch {
  /// Runs every team, and adds to `counters`.
  Status run(SimulatorCounters &counters);
  void warn(uint32_t site, std::string_view message);
  void reportProgress(uint64_t newInstructions);
  std::string describe(uint32_t site) const {
    return module.describe(kernel.info[site]);
  }

  const SimulatorOptions &options;
  GlobalMemory &memory;
  const PtxModule &module;
  const PtxKernel &kernel;
  LaunchShape shape;
  std::array<uint32_t, 3> blockExtents;
  std::vector<std::byte> parameters;

  uint64_t totalBlocks = 0;
  uint32_t blocksPerTeam = 1;
  Ledger ledger;
  /// Makes atomics on global memory atomic among the host's threads.
  std::mutex atomicMutex;
  /// Teams after this one give up.
  std::atomic<uint64_t> firstFailedTeam = UINT64_MAX;
  std::atomic<uint64_t> finishedBlocks = 0, instructions = 0;

  /// Guards the callbacks and all that follows.
  std::mutex mutex;
  std::set<uint32_t> warnedSites;
  std::chrono::steady_clock::time_point lastProgress;
};

class Team {
public:
  /// `registers` is scratch space, which a host thread keeps between teams.
  Team(Launch &launch, uint64_t index, std::vector<Row> &registers,
       SimulatorCounters &counters);

  /// Returns the report, if the team breaks a rule.
  std::optional<std::string> run();

  bool hasFailed() const { return failure.has_value(); }
  void fail(std::string report);
  /// An error for our own code, and a warning for foreign code.
  void reportOmittedFence(uint32_t site, std::string report);
  void reportRace(std::string_view where, const Record &earlier,
                  const Record &later);
  /// The first of `count` new actors, which reports call `owner`.
  Actor addActors(unsigned count, const std::string &owner);
  /// The actors that stand for accesses to other blocks.
  std::vector<Actor> remoteActors;
  bool isStream(Actor actor) const { return actor >= firstStream; }
  Warp &getWarp(Actor actor) { return warps[actor / 2]; }
  /// "write by thread 3 of block (0, 0, 0): 'st.shared.b32' at ..."
  std::string describe(const Record &record);
  std::string describe(const Place &place) const;
  ShadowPage &getGlobalPage(DeviceAddress address);

  Launch &launch;
  SimulatorCounters &counters;
  const bool checksRaces;
  Actor firstStream = 0;
  /// Known to the threads that come after a `griddepcontrol.wait`.
  Actor previousGrid = 0;
  /// The first of the three actors of each stream that touches tensor memory.
  std::vector<Actor> tensorStreams;
  RecordPool records;
  /// What release operations have left at each address.
  std::unordered_map<const std::byte *, Clock> releases;
  /// The first read of unwritten memory. It is held back, because the write
  /// may yet come, and then a race is the better report.
  std::optional<std::string> uninitializedRead;
  /// The instructions that have already drawn a warning for an omitted fence.
  std::set<uint32_t> omittedFenceSites;
  /// Whether anything moved in this round, and how often threads have signalled
  /// each other.
  bool madeProgress = false;
  uint64_t signals = 0;

private:
  void reportDeadlock();
  void settleWithLedger();

  uint64_t index;
  std::vector<Cluster> clusters;
  std::vector<Block> blocks;
  std::vector<Warp> warps;
  std::vector<std::string> streamOwners;
  std::unordered_map<uint64_t, ShadowPage> globalShadow;
  std::pair<uint64_t, ShadowPage *> lastGlobalPage{};
  std::optional<std::string> failure;
};

} // namespace tile::sim

#endif // TILE_SIMULATOR_MACHINE_H
