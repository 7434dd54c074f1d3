//===- Warp.cpp - Running the lanes of a warp -----------------------------===//
//
// The lanes that are furthest behind in the code run first, which lets diverged
// lanes catch up and merge. Correctness does not rest on that: an instruction
// that needs other lanes waits for them.
//
//===----------------------------------------------------------------------===//

#include "Machine.h"

#include <cstring>

using namespace tile::sim;

/// How many instructions a warp may run before a loop makes it give way.
constexpr uint64_t turnLength = 4096;

Warp::Warp(Team &team, Block &block, unsigned index, Actor actor,
           Row *registers)
    : team(team), block(block), index(index), actor(actor),
      existing(lowBits(team.launch.shape.block.threads - index * warpSize)),
      live(existing), registers(registers), paths{{0, existing, false}},
      views{{allLanes, {}}} {
  const PtxKernel &kernel = team.launch.kernel;
  // All ones is a NaN in every format, so an unset register tends to show.
  std::memset(registers, 0xff, kernel.slotCount * sizeof(Row));
  localMemory.assign(size_t(kernel.localBytes) * warpSize, std::byte(0xff));
  if (!kernel.watchedNames.empty())
    watches.resize(kernel.watchedNames.rbegin()->first + 1);

  for (auto [source, value, slot] : kernel.presets) {
    if (source == Preset::Special) {
      for (unsigned lane = 0; lane < warpSize; ++lane)
        registers[slot][lane] = readSpecialRegister(value, *this, lane);
      continue;
    }
    if (source == Preset::Parameter)
      value = kernel.parameterOffsets[value];
    else if (source != Preset::Literal)
      value +=
          (block.rank << rankShift) + (source == Preset::StaticShared
                                           ? sharedStart
                                           : kernel.getDynamicSharedStart());
    std::fill_n(registers[slot].lanes, warpSize, value);
  }
}

void Warp::addPath(Path path) {
  auto at = std::ranges::lower_bound(paths, path.pc, {}, &Path::pc);
  if (at == paths.end() || at->pc != path.pc) {
    paths.insert(at, path);
    return;
  }
  at->lanes |= path.lanes;
  at->isWaiting &= path.isWaiting;
}

void Warp::run() {
  turnEnd = block.steps + turnLength;
  for (Path &path : paths)
    path.isWaiting = false;
  while (!team.hasFailed()) {
    auto path = std::ranges::find(paths, false, &Path::isWaiting);
    if (path == paths.end())
      break;
    pc = path->pc;
    active = path->lanes;
    path = paths.erase(path);
    runPath(path == paths.end() ? UINT32_MAX : path->pc);
  }

  uint64_t limit = team.launch.options.stepLimit;
  if (paths.empty() || (block.steps <= limit && now < maxTime / 2))
    return;
  pc = paths.front().pc;
  fail(paths.front().lanes, "step limit reached",
       block.steps > limit
           ? concat("the block has run more than ", limit,
                    " instructions; raise the step limit if this is no "
                    "endless loop")
           : "the warp has synchronised more often than the simulator can "
             "count");
}

void Warp::runPath(uint32_t mergePoint) {
  const Instruction *code = team.launch.kernel.code.data();
  const Mask path = active;
  uint64_t steps = 0;
  for (; active == path && pc != mergePoint && !team.hasFailed(); ++pc) {
    const Instruction &instruction = code[pc];
    Mask lanes = path;
    if (instruction.guard.slot != sinkSlot)
      lanes &= read(instruction.guard);
    ++steps;
    if (!lanes || (instruction.convergence != Convergence::None &&
                   !converge(instruction, lanes)))
      continue;
    if (!instruction.watched.empty())
      touchWatched(instruction, lanes);
    instruction.run(*this, lanes);
  }
  if (active)
    addPath({pc, active, false});
  steps -= stalled == path;
  stalled = 0;
  block.steps += steps;
  team.counters.instructions += steps;
  team.madeProgress |= steps != 0;
}

Mask Warp::getMissingLanes(const Instruction &instruction, Mask lanes) const {
  if (instruction.convergence != Convergence::Members)
    return ~lanes &
           (instruction.convergence == Convergence::Aligned    ? existing
            : instruction.convergence == Convergence::FullWarp ? allLanes
                                                               : 0);
  Mask members = 0;
  for (unsigned lane : Lanes(lanes))
    members |= registers[instruction.members][lane];
  return members & live & ~lanes;
}

bool Warp::converge(const Instruction &instruction, Mask lanes) {
  if (instruction.convergence == Convergence::Members)
    for (unsigned lane : Lanes(lanes))
      if (!(registers[instruction.members][lane] & laneBit(lane))) {
        fail(laneBit(lane), "a thread is not in its own member mask");
        return false;
      }
  if (!getMissingLanes(instruction, lanes))
    return true;
  if (lanes != active && instruction.convergence != Convergence::Members)
    failDivergent(lanes,
                  concat("its guard is false in ", describe(active & ~lanes)));
  stall(lanes);
  return false;
}

void Warp::failDivergent(Mask lanes, std::string_view detail) {
  fail(lanes,
       team.launch.kernel.info[pc].opcode.starts_with("bar")
           ? "divergent barrier"
           : "divergent warp at an instruction that needs all its lanes",
       detail);
}

void Warp::reportDivergence() {
  for (const Path &path : paths) {
    const Instruction &instruction = team.launch.kernel.code[path.pc];
    Mask missing = getMissingLanes(instruction, path.lanes);
    // Lanes that wait on an mbarrier are held up, not gone another way.
    for (const Path &other : paths)
      if (team.launch.kernel.info[other.pc].opcode.starts_with("mbarrier"))
        missing &= ~other.lanes;
    if (!missing)
      continue;
    std::string detail = "it needs the rest of the warp";
    if (missing & ~existing)
      detail += ", which is not full";
    if (Mask exited = missing & existing & ~live)
      detail += concat("\n  exited without it: ", describe(exited));
    for (const Path &other : paths)
      if (other.lanes & missing)
        detail += concat("\n  elsewhere: ", describe(other.lanes), ": ",
                         team.launch.describe(other.pc));
    pc = path.pc;
    return failDivergent(path.lanes, detail);
  }
}

void Warp::describeStalls(
    std::vector<std::pair<std::string, std::string>> &lines) {
  for (const Path &path : paths) {
    pc = path.pc;
    std::string place = team.launch.describe(pc);
    if (const auto &explain = team.launch.kernel.info[pc].explainStall)
      place += concat(", ", explain(*this, path.lanes));
    lines.emplace_back(describe(path.lanes), place);
  }
}

void Warp::touchWatched(const Instruction &instruction, Mask lanes) {
  const Warpgroup &group = getWarpgroup();
  for (Slot slot : instruction.watched) {
    RegisterWatch &watch = watches[slot];
    if (watch.wgmmaTime > group.wgmmaDone && team.checksRaces)
      return fail(lanes,
                  concat("use of ", team.launch.kernel.watchedNames.at(slot),
                         " while a wgmma on it is in flight"),
                  concat("no wgmma.wait_group has covered ",
                         team.launch.describe(watch.wgmmaSite)));
    watch.touchEpoch = group.fences + 1;
    watch.touchSite = pc;
  }
}

void Warp::jump(Mask lanes, uint32_t target) {
  active &= ~lanes;
  addPath({target, lanes, target <= pc && block.steps >= turnEnd});
}

void Warp::exit(Mask lanes) {
  active &= ~lanes;
  live &= ~lanes;
  ++team.signals;
  release(lanes, block.exitClock);
  block.cluster->liveThreads -= std::popcount(lanes);
  // An arrival of theirs at the cluster barrier must not count twice.
  for (unsigned lane : Lanes(lanes & atClusterBarrier))
    block.cluster->arrived -= clusterPhases[lane] == block.cluster->phase;
  block.liveWarps -= live == 0;
  block.updateBarriers();
  if (!block.liveWarps)
    block.finish(*this, lanes);
}

void Warp::stall(Mask lanes) {
  active &= ~lanes;
  stalled |= lanes;
  addPath({pc, lanes, true});
}

Mask Warp::park(Mask lanes) {
  Mask fresh = lanes & ~parked;
  parked |= lanes;
  team.madeProgress |= fresh != 0;
  team.signals += fresh != 0;
  return fresh;
}

Mask Warp::leave(Mask lanes) {
  Mask freed = lanes & unparked;
  parked &= ~freed;
  unparked &= ~freed;
  if (freed != lanes)
    stall(lanes & ~freed);
  return freed;
}

Warpgroup &Warp::getWarpgroup() { return block.warpgroups[index / 4]; }

std::span<Warp> Warp::getWarpgroupWarps() {
  return block.warps.subspan(index & ~3u, 4);
}

bool Warp::meetWarpgroup() {
  Warpgroup &group = getWarpgroup();
  bool isLast = false;
  if (park(allLanes)) {
    if ((index | 3) >= block.warps.size())
      fail(allLanes, "a warpgroup instruction in an incomplete warpgroup");
    else if (group.arrived && group.site != pc)
      fail(allLanes, "divergent warpgroup",
           concat("another of its warps is at ",
                  team.launch.describe(group.site)));
    group.site = pc;
    group.arrived |= laneBit(index % 4);
    isLast = group.arrived == 0xf && !team.hasFailed();
  }
  if (isLast) {
    group.arrived = 0;
    for (Warp &warp : getWarpgroupWarps())
      warp.unpark(allLanes);
  }
  leave(allLanes);
  return isLast;
}

uint64_t Warp::readUniform(Slot slot, Mask lanes, unsigned bits,
                           std::string_view what) {
  const Row &row = registers[slot];
  uint64_t value = row[firstLane(lanes)], differences = 0;
  for (unsigned lane : Lanes(lanes))
    differences |= row[lane] ^ value;
  if (differences & lowBits(bits))
    fail(lanes, concat("the threads of a warp disagree on ", what));
  return value & lowBits(bits);
}

std::string Warp::describe(Mask lanes) const {
  unsigned first = firstLane(lanes), count = std::popcount(lanes);
  unsigned thread = index * warpSize + first;
  std::string who = count == 1          ? concat("thread ", thread)
                    : lanes == existing ? concat("warp ", index)
                    : lanes >> first == lowBits(count)
                        ? concat("threads ", thread, " to ", thread + count - 1)
                        : concat("lanes ", Hex{lanes}, " of warp ", index);
  return concat(who, " of ", block.describe());
}

void Warp::fail(Mask lanes, std::string_view title, std::string_view detail) {
  if (!team.hasFailed())
    team.fail(concat(title, "\n  ", describe(lanes), ": ",
                     team.launch.describe(pc), detail.empty() ? "" : "\n  ",
                     detail));
}
