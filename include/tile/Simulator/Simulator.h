//===- Simulator.h - A device that runs and checks PTX on the CPU -*- C++ -*-=//

#ifndef TILE_SIMULATOR_SIMULATOR_H
#define TILE_SIMULATOR_SIMULATOR_H

#include "tile/Runtime/Device.h"

#include <functional>
#include <map>

namespace tile {

struct SimulatorProgress {
  std::string_view kernel;
  uint64_t finishedBlocks = 0;
  uint64_t totalBlocks = 0;
  /// Instructions run so far in this launch, counted once for a warp.
  uint64_t instructions = 0;
};

struct SimulatorOptions {
  /// How many instructions the warps of one block may run, all together, before
  /// the block counts as endless.
  uint64_t stepLimit = 200'000'000;
  /// Makes the fences that other compilers leave out (a proxy fence after
  /// `cp.async`, the `tcgen05.fence` pair) warnings rather than errors.
  bool allowOmittedFences = false;
  /// Turning this off leaves the checks of bounds, alignment and barriers.
  bool checkRaces = true;
  /// The answer of `Kernel::getResidentBlocks`, rounded to whole clusters. It
  /// is small so that persistent kernels loop even on small problems. It is
  /// also the number of multiprocessors.
  uint32_t residentBlocks = 4;
  /// Zero means one for each core.
  unsigned workerThreads = 0;
  /// Called about once a second, by launches that take longer than that.
  std::function<void(const SimulatorProgress &)> onProgress;
  /// Called once for each distinct warning of a launch.
  std::function<void(std::string_view)> onWarning;
  /// Takes the text of each `vprintf`, from one thread at a time.
  std::function<void(std::string_view)> onPrint;
  /// Programs must fit the shared memory of a GPU of this compute capability.
  /// With zero, they need only fit their own target.
  unsigned capability = 0;
};

/// The traffic to one memory in one direction.
struct SimulatorTraffic {
  uint64_t bytes = 0;
  /// Entry i counts the accesses of 2^i bytes by single threads.
  std::array<uint64_t, 6> accessesByWidth{};
  /// The part of `bytes` that bulk copies and tensor cores moved.
  uint64_t bulkBytes = 0;
};

/// Totals over launches. Instructions are counted once for a warp.
struct SimulatorCounters {
  uint64_t launches = 0;
  uint64_t blocks = 0;
  uint64_t instructions = 0;
  SimulatorTraffic globalLoads, globalStores;
  SimulatorTraffic sharedLoads, sharedStores;
  uint64_t localBytes = 0;
  uint64_t atomics = 0;
  /// Extra passes through shared memory that bank conflicts cost.
  uint64_t bankConflicts = 0;
  uint64_t barriers = 0;
  uint64_t mbarrierWaits = 0;
  uint64_t shuffles = 0;
  /// By name and shape, as in "mma.m16n8k16". A wgmma counts once for its
  /// warpgroup.
  std::map<std::string, uint64_t> tensorInstructions;

  SimulatorCounters &operator+=(const SimulatorCounters &other);
  /// A table for people, one counter a line.
  std::string format() const;
};

/// A kernel that some PTX defines.
struct PtxEntry {
  struct Parameter {
    std::string name;
    /// As declared, without the dot: "u64", "f32", or "b8" for an array.
    std::string type;
    size_t bytes = 0;
  };
  std::string name;
  std::vector<Parameter> parameters;
};

/// A device whose launches run to their end before they return. A launch that
/// breaks a rule fails with a message that names the accesses involved, their
/// lines of PTX and, where the PTX has `.loc`, their source lines.
class Simulator : public Device {
public:
  virtual const SimulatorCounters &getCounters() const = 0;
  virtual void resetCounters() = 0;

  /// The kernels of a module that this simulator loaded.
  virtual std::vector<PtxEntry> getEntries(const Module &module) const = 0;
};

std::unique_ptr<Simulator> createSimulator(SimulatorOptions options = {});

} // namespace tile

#endif // TILE_SIMULATOR_SIMULATOR_H
