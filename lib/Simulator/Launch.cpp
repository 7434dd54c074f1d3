//===- Launch.cpp - Spreading a grid over the host's cores ----------------===//

#include "Machine.h"

#include <cstring>
#include <thread>

using namespace tile;
using namespace tile::sim;

/// The size up to which a grid that synchronises runs as one team.
constexpr uint64_t maxWarpsInTeam = 512;

std::optional<Ledger::Conflict> Ledger::add(uint64_t page,
                                            std::span<const Entry> entries) {
  Shard &shard = shards[page % shards.size()];
  std::scoped_lock lock(shard.mutex);
  std::vector<Entry> &known = shard.pages[page];
  size_t others = known.size();
  for (Entry entry : entries) {
    auto covered = decltype(entry.bytes)();
    for (const Entry &earlier : std::span(known).first(others)) {
      auto common = earlier.bytes & entry.bytes;
      if (common.any() && conflict(earlier.effect, entry.effect)) {
        unsigned byte = 0;
        while (!common[byte])
          ++byte;
        return Conflict{earlier, entry, page * ShadowPage::bytes + byte};
      }
      if (earlier.effect == entry.effect)
        covered |= common;
    }
    // One witness of each effect is enough for a byte.
    entry.bytes &= ~covered;
    if (entry.bytes.any())
      known.push_back(entry);
  }
  return std::nullopt;
}

void Launch::warn(uint32_t site, std::string_view message) {
  std::scoped_lock lock(mutex);
  if (warnedSites.insert(site).second && options.onWarning)
    options.onWarning(concat("in kernel '", kernel.entry.name, "': ", message));
}

void Launch::reportProgress(uint64_t newInstructions) {
  instructions += newInstructions;
  if (!options.onProgress)
    return;
  std::scoped_lock lock(mutex);
  auto now = std::chrono::steady_clock::now();
  if (now - lastProgress < std::chrono::seconds(1))
    return;
  lastProgress = now;
  options.onProgress(
      {kernel.entry.name, finishedBlocks, totalBlocks, instructions});
}

/// Marks the allocations that the kernel's stores can reach.
static void markWrittenAllocations(const Launch &launch) {
  const PtxKernel &kernel = launch.kernel;
  launch.memory.setAllWritten(kernel.storedParameters >> 63);
  auto mark = [&](DeviceAddress address) {
    if (Allocation *allocation = launch.memory.find(address))
      allocation->isWritten = true;
  };
  for (DeviceAddress variable : launch.module.variables)
    mark(variable);
  for (size_t i = 0; i < std::min<size_t>(kernel.parameterOffsets.size(), 63);
       ++i) {
    if (!(kernel.storedParameters >> i & 1))
      continue;
    // A structure, such as a tensor map, may hold pointers anywhere.
    for (size_t at = 0; at + 8 <= kernel.entry.parameters[i].bytes; at += 8) {
      DeviceAddress address;
      std::memcpy(&address, &launch.parameters[kernel.parameterOffsets[i] + at],
                  8);
      mark(address);
    }
  }
}

Status Launch::run(SimulatorCounters &counters) {
  totalBlocks = uint64_t(shape.grid[0]) * shape.grid[1] * shape.grid[2];
  uint64_t warpsPerBlock = (shape.block.threads + warpSize - 1) / warpSize;
  blocksPerTeam =
      kernel.synchronizesGrid && totalBlocks <= maxWarpsInTeam / warpsPerBlock
          ? totalBlocks
          : shape.block.clusterSize;
  uint64_t teams = totalBlocks / blocksPerTeam;
  markWrittenAllocations(*this);
  lastProgress = std::chrono::steady_clock::now();

  std::atomic<uint64_t> nextTeam = 0;
  std::string report;
  auto work = [&] {
    SimulatorCounters own;
    std::vector<Row> registers;
    for (uint64_t index;
         (index = nextTeam++) < std::min(teams, firstFailedTeam.load());) {
      std::optional<std::string> failure =
          Team(*this, index, registers, own).run();
      finishedBlocks += blocksPerTeam;
      own.blocks += blocksPerTeam;
      if (!failure)
        continue;
      std::scoped_lock lock(mutex);
      if (index < firstFailedTeam) {
        firstFailedTeam = index;
        report = std::move(*failure);
      }
    }
    std::scoped_lock lock(mutex);
    counters += own;
  };
  unsigned workers = options.workerThreads
                         ? options.workerThreads
                         : std::thread::hardware_concurrency();
  std::vector<std::thread> helpers;
  for (unsigned i = 1; i < std::min<uint64_t>(workers, teams); ++i)
    helpers.emplace_back(work);
  work();
  for (std::thread &helper : helpers)
    helper.join();

  ++counters.launches;
  if (report.empty())
    return {};
  return Error{concat("in kernel '", kernel.entry.name, "': ", report)};
}
