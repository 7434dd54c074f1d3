//===- Launches.cpp - The host's time for a launch ------------------------===//

#include "Launches.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FormatVariadic.h"

#include <chrono>
#include <dlfcn.h>
#include <functional>

using namespace tile;

Status tile::toStatus(TileError *error) {
  Status status = error ? Error{tileErrorGetMessage(error)} : Status();
  tileErrorDestroy(error);
  return status;
}

/// Returns false if it fails.
using Launcher = std::function<bool()>;

/// The thread must have a context.
static Result<Launcher> getBareLauncher() {
  constexpr const char *ptx = ".version 7.0\n.target sm_70\n.address_size 64\n"
                              ".visible .entry empty(.param .u64 p) { ret; }";
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  auto load = reinterpret_cast<int (*)(void **, const char *)>(
      dlsym(driver, "cuModuleLoadData"));
  auto find = reinterpret_cast<int (*)(void **, void *, const char *)>(
      dlsym(driver, "cuModuleGetFunction"));
  auto launch = reinterpret_cast<int (*)(void *, int, int, int, int, int, int,
                                         int, void *, void **, void **)>(
      dlsym(driver, "cuLaunchKernel"));
  void *module = nullptr;
  void *function = nullptr;
  if (!load || !find || !launch || load(&module, ptx) ||
      find(&function, module, "empty"))
    return Error{"cannot load an empty kernel through libcuda.so.1"};
  return Launcher([=] {
    uint64_t value = 0;
    void *parameter = &value;
    return !launch(function, 1, 1, 1, 32, 1, 1, 0, nullptr, &parameter,
                   nullptr);
  });
}

/// The median microseconds of each launcher, from batches that they take in
/// turn. A batch fits the driver's queue, so the host never waits for the GPU.
static Result<std::array<double, 2>>
timeLaunches(TileDevice *device, const std::array<Launcher, 2> &launchers) {
  constexpr int rounds = 101;
  constexpr int batch = 100;
  std::array<std::vector<double>, 2> times;
  for (int round = 0; round < rounds; ++round)
    for (auto [launch, samples] : llvm::zip_equal(launchers, times)) {
      auto start = std::chrono::steady_clock::now();
      for (int index = 0; index < batch; ++index)
        if (!launch())
          return Error{"a launch failed"};
      std::chrono::duration<double, std::micro> time =
          std::chrono::steady_clock::now() - start;
      samples.push_back(time.count() / batch);
      if (Status status = toStatus(tileDeviceSynchronize(device)); !status)
        return status.error();
    }
  llvm::for_each(times, std::ranges::sort);
  return std::array{times[0][rounds / 2], times[1][rounds / 2]};
}

static Status reportLaunch(TileDevice *device, const char *request) {
  TileCompileOptions *options = tileCompileOptionsCreate();
  TilePlan *plan = nullptr;
  TileProgram *program = nullptr;
  llvm::scope_exit destroy([&] {
    tileProgramDestroy(program);
    tilePlanDestroy(plan);
    tileCompileOptionsDestroy(options);
  });
  tileCompileOptionsSetDevice(options, device);
  TileError *error = tileCompileRequest(request, options, &plan);
  if (!error)
    error = tileProgramLoad(device, plan, nullptr, &program);

  static constexpr int64_t sizes[] = {128, 128};
  std::vector<TileArgument> arguments(tileProgramGetNumArguments(program));
  for (auto [index, argument] : llvm::enumerate(arguments)) {
    void *memory = nullptr;
    if (!error)
      error = tileProgramGetArgument(program, index, &argument);
    if (!error)
      error = tileDeviceAllocate(device, sizes[0] * sizes[1] * 4, &memory);
    argument.data = memory;
    argument.sizes = sizes;
  }
  auto launch = [&] {
    return tileProgramLaunch(program, arguments.data(), arguments.size(),
                             nullptr);
  };
  if (Status status = toStatus(error ? error : launch()); !status)
    return status;

  Result<Launcher> bare = getBareLauncher();
  if (!bare)
    return bare.error();
  auto times = timeLaunches(
      device, {[&] { return static_cast<bool>(toStatus(launch())); }, *bare});
  if (!times)
    return times.error();
  auto [ours, theirs] = *times;
  llvm::outs() << llvm::formatv("{0,7:f2} {1,15:f2} {2,6:f2}  {3}\n", ours,
                                theirs, ours / theirs, request);
  return {};
}

Status tile::reportLaunches() {
  TileDevice *device = nullptr;
  if (Status status = toStatus(tileDeviceOpenGpu(0, &device)); !status) {
    llvm::outs() << "Launches are not timed: " << status.error().message
                 << "\n";
    return {};
  }
  llvm::scope_exit destroy([&] { tileDeviceDestroy(device); });
  llvm::outs() << "The host's microseconds for a launch on the "
               << tileDeviceGetName(device)
               << "\n   tile  cuLaunchKernel  ratio  request\n";
  for (const char *request : {"gemm m=128 n=128 k=128 dtype=f32",
                              "gemm m=128 n=128 k=128", "gemm m=? n=? k=?"})
    if (Status status = reportLaunch(device, request); !status)
      return status;
  return {};
}
