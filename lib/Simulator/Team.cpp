//===- Team.cpp - Running the blocks that can synchronise -----------------===//

#include "Machine.h"

using namespace tile::sim;

/// How often mbarrier waits may time out, with no signal in between, before
/// that counts as deadlock.
constexpr unsigned maxTimeouts = 64;

static std::string describeBlock(const std::array<uint32_t, 3> &id) {
  return concat("block (", id[0], ", ", id[1], ", ", id[2], ")");
}

static std::string_view describeEffect(Effect effect) {
  constexpr std::string_view names[] = {"read", "atomic read", "write",
                                        "atomic write", "atomic update"};
  return names[unsigned(effect)];
}

std::string Block::describe() const { return describeBlock(id); }

void Block::mustOutlive(const Record &record) {
  obligations[record.getActor()] = record;
}

void Block::finish(Warp &last, Mask lanes) {
  Team &team = last.team;
  if (!tensorMemory.allocations.empty())
    last.fail(lanes, "a block exits with tensor memory allocated",
              concat("allocated by ",
                     team.launch.describe(
                         tensorMemory.allocations.begin()->second.site)));
  for (const auto &[actor, record] : obligations)
    if (team.checksRaces && exitClock.seen.get(actor) < record.getTime())
      last.fail(lanes,
                "a block exits while an access to its shared memory may be in "
                "flight",
                concat("none of its threads has waited for the ",
                       team.describe(record)));
}

Team::Team(Launch &launch, uint64_t index, std::vector<Row> &registers,
           SimulatorCounters &counters)
    : launch(launch), counters(counters),
      checksRaces(launch.options.checkRaces), index(index),
      clusters(launch.blocksPerTeam / launch.shape.block.clusterSize),
      blocks(launch.blocksPerTeam) {
  auto [threads, dynamicBytes, clusterSize] = launch.shape.block;
  const PtxKernel &kernel = launch.kernel;
  size_t warpsPerBlock = (threads + warpSize - 1) / warpSize;
  warps.reserve(blocks.size() * warpsPerBlock);
  registers.resize(blocks.size() * warpsPerBlock * kernel.slotCount);
  size_t sharedEnd = dynamicBytes
                         ? kernel.getDynamicSharedStart() + dynamicBytes
                         : sharedStart + kernel.staticSharedBytes;

  for (size_t i = 0; i < blocks.size(); ++i) {
    Block &block = blocks[i];
    uint64_t rest = index * blocks.size() + i;
    for (unsigned axis = 0; axis < 3; ++axis) {
      block.id[axis] = rest % launch.shape.grid[axis];
      rest /= launch.shape.grid[axis];
    }
    block.rank = i % clusterSize;
    block.cluster = &clusters[i / clusterSize];
    block.cluster->blocks = {&blocks[i - block.rank], clusterSize};
    block.cluster->liveThreads += threads;
    block.shared.assign(sharedEnd, std::byte(0xff));
    block.shadow.resize(sharedEnd / ShadowPage::bytes + 1);
    block.liveWarps = warpsPerBlock;
    for (unsigned warp = 0; warp < warpsPerBlock; ++warp)
      warps.emplace_back(*this, block, warp, 2 * warps.size(),
                         &registers[warps.size() * kernel.slotCount]);
    block.warps = std::span(warps).last(warpsPerBlock);
  }
  firstStream = 2 * warps.size();
  if (launch.shape.startsEarly && checksRaces)
    previousGrid = addActors(1, "the previous launch");
}

std::optional<std::string> Team::run() {
  uint64_t reported = counters.instructions, signalsAtTimeout = 0;
  unsigned timeouts = 0;
  for (bool isRunning = true; isRunning && !failure;) {
    if (launch.firstFailedTeam < index)
      return std::nullopt;
    isRunning = madeProgress = false;
    for (Warp &warp : warps) {
      if (warp.live)
        warp.run();
      warp.timedOut = 0;
      isRunning |= warp.live != 0;
    }
    if (counters.instructions - reported > 100'000 || !isRunning) {
      launch.reportProgress(counters.instructions - reported);
      reported = counters.instructions;
    }
    if (madeProgress || failure)
      continue;
    // A thread that only peeks at an mbarrier goes on if the wait fails.
    timeouts = signals == signalsAtTimeout ? timeouts + 1 : 0;
    signalsAtTimeout = signals;
    if (timeouts == maxTimeouts)
      reportDeadlock();
    for (Warp &warp : warps)
      warp.timedOut = allLanes;
  }
  if (uninitializedRead)
    failure = failure ? concat(*failure, "\nthis may follow from an earlier ",
                               *uninitializedRead)
                      : uninitializedRead;
  if (!failure)
    settleWithLedger();
  return failure;
}

void Team::reportDeadlock() {
  std::vector<std::pair<std::string, std::string>> stalls;
  for (Warp &warp : warps) {
    warp.reportDivergence();
    warp.describeStalls(stalls);
  }
  std::string report = "deadlock";
  for (size_t i = 0, end; i < stalls.size(); i = end) {
    for (end = i + 1;
         end < stalls.size() && stalls[end].second == stalls[i].second;)
      ++end;
    report += concat("\n  ", stalls[i].first,
                     end - i > 1 ? concat(" and ", end - i - 1, " more") : "",
                     ": ", stalls[i].second);
  }
  fail(report);
}

void Team::settleWithLedger() {
  if (launch.totalBlocks == blocks.size())
    return;
  std::vector<Ledger::Entry> entries;
  for (auto &[number, page] : globalShadow) {
    entries.clear();
    auto note = [&](const Record &record, size_t cell) {
      auto entry = std::ranges::find_if(entries, [&](const Ledger::Entry &e) {
        return e.site == record.getSite() && e.effect == record.getEffect();
      });
      if (entry == entries.end()) {
        Actor actor = record.getActor();
        const Block &block = isStream(actor) ? blocks[0] : getWarp(actor).block;
        entry = entries.insert(
            entry, {{}, block.id, record.getSite(), record.getEffect()});
      }
      for (size_t i = cell << page.shift; i < (cell + 1) << page.shift; ++i)
        entry->bytes[i] = true;
    };
    for (size_t i = 0; i < page.cells.size(); ++i) {
      if (page.cells[i])
        note(page.cells[i], i);
      for (uint32_t at = page.cells[i].next; at; at = records[at].next)
        note(records[at], i);
    }
    std::optional<Ledger::Conflict> conflict =
        launch.ledger.add(number, entries);
    if (!conflict)
      continue;
    std::string report = concat("data race between blocks on ",
                                launch.memory.describe(conflict->address));
    for (const Ledger::Entry &entry : {conflict->earlier, conflict->later})
      report +=
          concat("\n  ", describeEffect(entry.effect), " by ",
                 describeBlock(entry.block), ": ", launch.describe(entry.site));
    if (!launch.kernel.synchronizesGrid)
      return fail(report);
    launch.warn(conflict->later.site,
                concat("possible ", report,
                       "\n  the grid is too large for the simulator to follow "
                       "fences between blocks"));
  }
}

void Team::fail(std::string report) {
  if (!failure)
    failure = std::move(report);
}

void Team::reportOmittedFence(uint32_t site, std::string report) {
  if (!launch.options.allowOmittedFences)
    return fail(std::move(report));
  omittedFenceSites.insert(site);
  launch.warn(site, report);
}

void Team::reportRace(std::string_view where, const Record &earlier,
                      const Record &later) {
  if (failure)
    return;
  uninitializedRead.reset();
  auto isAsync = [&](const Record &record) {
    return isStream(record.getActor()) || record.getActor() % 2;
  };
  std::string_view cause =
      "no barrier, or release and acquire, orders the two accesses";
  if (launch.kernel.info[earlier.getSite()].opcode.starts_with("mbarrier.init"))
    cause = "the mbarrier is used before its initialisation is visible";
  else if (isAsync(earlier))
    cause = "the first may still be in flight: no wait for it happens before "
            "the second";
  else if (isAsync(later))
    cause = "no barrier or wait keeps the first out of the time in which the "
            "second is in flight";
  fail(concat("data race on ", where, "\n  ", describe(earlier), "\n  ",
              describe(later), "\n  ", cause));
}

Actor Team::addActors(unsigned count, const std::string &owner) {
  Actor first = firstStream + streamOwners.size();
  if (first + count > maxActors) {
    fail("more threads issue asynchronous operations than the simulator can "
         "follow");
    return firstStream;
  }
  streamOwners.insert(streamOwners.end(), count, owner);
  return first;
}

std::string Team::describe(const Record &record) {
  Actor actor = record.getActor();
  return concat(describeEffect(record.getEffect()), " by ",
                isStream(actor) ? streamOwners[actor - firstStream]
                                : getWarp(actor).describe(record.lanes),
                ": ", launch.describe(record.getSite()));
}

std::string Team::describe(const Place &place) const {
  if (place.allocation)
    return launch.memory.describe(place.address);
  if (!place.block)
    return concat("address ", place.address);
  return concat("byte ", place.address - sharedStart,
                " of the shared memory of ", place.block->describe());
}

ShadowPage &Team::getGlobalPage(DeviceAddress address) {
  uint64_t number = address / ShadowPage::bytes;
  if (number != lastGlobalPage.first)
    lastGlobalPage = {number, &globalShadow[number]};
  return *lastGlobalPage.second;
}
