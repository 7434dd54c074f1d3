//===- Counters.cpp - Adding up and printing the simulator's counts -------===//

#include "Text.h"
#include "tile/Simulator/Simulator.h"

#include <algorithm>

using namespace tile;
using sim::concat;

static constexpr std::pair<std::string_view, uint64_t SimulatorCounters::*>
    totals[] = {{"launches", &SimulatorCounters::launches},
                {"blocks", &SimulatorCounters::blocks},
                {"warp instructions", &SimulatorCounters::instructions},
                {"barriers", &SimulatorCounters::barriers},
                {"mbarrier waits", &SimulatorCounters::mbarrierWaits},
                {"shuffles", &SimulatorCounters::shuffles},
                {"atomics", &SimulatorCounters::atomics},
                {"bank conflicts", &SimulatorCounters::bankConflicts},
                {"local bytes", &SimulatorCounters::localBytes}};

static constexpr std::pair<std::string_view,
                           SimulatorTraffic SimulatorCounters::*>
    traffics[] = {{"global bytes loaded", &SimulatorCounters::globalLoads},
                  {"global bytes stored", &SimulatorCounters::globalStores},
                  {"shared bytes loaded", &SimulatorCounters::sharedLoads},
                  {"shared bytes stored", &SimulatorCounters::sharedStores}};

SimulatorCounters &
SimulatorCounters::operator+=(const SimulatorCounters &other) {
  for (auto [name, total] : totals)
    this->*total += other.*total;
  for (auto [name, traffic] : traffics) {
    SimulatorTraffic &sum = this->*traffic;
    sum.bytes += (other.*traffic).bytes;
    sum.bulkBytes += (other.*traffic).bulkBytes;
    for (size_t i = 0; i < sum.accessesByWidth.size(); ++i)
      sum.accessesByWidth[i] += (other.*traffic).accessesByWidth[i];
  }
  for (const auto &[name, count] : other.tensorInstructions)
    tensorInstructions[name] += count;
  return *this;
}

std::string SimulatorCounters::format() const {
  std::string text;
  auto addLine = [&](std::string_view name, uint64_t count) {
    std::string digits = std::to_string(count);
    size_t used = std::min<size_t>(name.size() + digits.size(), 43);
    text += concat(name, std::string(44 - used, ' '), digits, "\n");
  };
  for (auto [name, total] : totals)
    addLine(name, this->*total);
  for (auto [name, member] : traffics) {
    const SimulatorTraffic &traffic = this->*member;
    addLine(name, traffic.bytes);
    for (size_t i = 0; i < traffic.accessesByWidth.size(); ++i)
      if (traffic.accessesByWidth[i])
        addLine(concat("  accesses of width ", 1 << i),
                traffic.accessesByWidth[i]);
    if (traffic.bulkBytes)
      addLine("  bytes in bulk", traffic.bulkBytes);
  }
  uint64_t tensorTotal = 0;
  for (const auto &[name, count] : tensorInstructions)
    tensorTotal += count;
  addLine("tensor-core instructions", tensorTotal);
  for (const auto &[name, count] : tensorInstructions)
    addLine(concat("  ", name), count);
  return text;
}
