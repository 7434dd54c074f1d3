//===- Measurement.cpp - Loads and times programs on a GPU ----------------===//

#include "tile/Driver/Measurement.h"

#include "tile/Compiler/PlanCache.h"
#include "tile/Target/Target.h"
#include "llvm/ADT/STLExtras.h"

using namespace tile;

Result<AssembledPlan> AssembledPlan::build(const CudaDevice &device,
                                           const Source &source,
                                           const CompileOptions &options) {
  Result<Compilation> compiled =
      PlanCache::getDefault().compile(source, options);
  if (!compiled)
    return compiled.error();
  AssembledPlan result{std::move(compiled->plan), options.entry};
  int capability = device.getCapability();
  for (const Target &target : Target::getAll())
    if (target.capability == capability && result.cubin.empty())
      if (Result<Cubin> cubin = assemble(result.plan.ptx, target.name))
        result.cubin = std::move(cubin->bytes);
  return result;
}

Result<Program> AssembledPlan::load(CudaDevice &device) const {
  if (!cubin.empty()) {
    Plan assembled = plan;
    assembled.ptx = cubin;
    // A toolkit that is newer than the driver makes code that it refuses.
    if (auto program = Program::load(device, assembled, entry))
      return program;
  }
  return Program::load(device, plan, entry);
}

Result<Program> tile::buildProgram(CudaDevice &device, const Source &source,
                                   const CompileOptions &options) {
  Result<AssembledPlan> plan = AssembledPlan::build(device, source, options);
  return plan ? plan->load(device) : plan.error();
}

static Result<double> timeOnce(CudaDevice &device, const Contender &contender) {
  Status ready = contender.prepare ? contender.prepare() : Status();
  if (ready)
    ready = device.flushL2();
  if (!ready)
    return ready.error();
  return device.time(contender.submit);
}

Result<std::vector<double>>
tile::timeInTurn(CudaDevice &device, std::span<const Contender> contenders,
                 int rounds) {
  std::vector<std::vector<double>> samples(contenders.size());
  for (int round = 0; round < rounds; ++round) {
    for (auto [contender, times] : llvm::zip_equal(contenders, samples)) {
      Result<double> time = timeOnce(device, contender);
      if (!time)
        return time.error();
      times.push_back(*time);
    }
  }
  std::vector<double> medians;
  for (std::vector<double> &times : samples) {
    llvm::sort(times);
    medians.push_back(times[times.size() / 2]);
  }
  return medians;
}

/// Times the contenders that `standings` names, and sorts it.
static Status runHeat(CudaDevice &device, std::span<const Contender> contenders,
                      std::span<Standing> standings, int rounds) {
  std::vector<Contender> runners;
  for (const Standing &standing : standings)
    runners.push_back(contenders[standing.contender]);
  Result<std::vector<double>> times = timeInTurn(device, runners, rounds);
  if (!times)
    return times.error();
  for (auto [standing, time] : llvm::zip_equal(standings, *times))
    standing.microseconds = time;
  std::ranges::sort(standings, {}, &Standing::microseconds);
  return {};
}

Result<std::vector<Standing>>
tile::race(CudaDevice &device, std::span<const Contender> contenders) {
  constexpr size_t finalists = 4;
  std::vector<Standing> standings;
  standings.reserve(contenders.size());
  for (size_t i = 0; i < contenders.size(); ++i)
    standings.push_back({i, 0});
  // One run shows who is hopeless, and those may be very slow.
  constexpr double hopeless = 2;
  Status status = runHeat(device, contenders, standings, /*rounds=*/1);
  size_t hopeful = llvm::count_if(standings, [&](const Standing &standing) {
    return standing.microseconds <= hopeless * standings.front().microseconds;
  });
  hopeful = std::max(hopeful, std::min(finalists, standings.size()));
  if (status)
    status = runHeat(device, contenders, std::span(standings).first(hopeful),
                     /*rounds=*/3);
  if (status && standings.size() > 1)
    status = runHeat(
        device, contenders,
        std::span(standings).first(std::min(finalists, standings.size())),
        /*rounds=*/9);
  if (!status)
    return status.error();
  return standings;
}
