//===- Measurement.h - Loads and times programs on a GPU --------*- C++ -*-===//

#ifndef TILE_DRIVER_MEASUREMENT_H
#define TILE_DRIVER_MEASUREMENT_H

#include "tile/Compiler/Compiler.h"
#include "tile/Runtime/CudaDevice.h"
#include "tile/Runtime/Program.h"

namespace tile {

/// A plan that is ready for one GPU. Where ptxas is installed it assembles the
/// code, so that threads need not take turns in the driver's compiler.
struct AssembledPlan {
  static Result<AssembledPlan> build(const CudaDevice &device,
                                     const Source &source,
                                     const CompileOptions &options);
  Result<Program> load(CudaDevice &device) const;

  Plan plan;
  std::string entry;
  /// Empty without ptxas.
  std::string cubin;
};

/// Builds such a plan, and loads it.
Result<Program> buildProgram(CudaDevice &device, const Source &source,
                             const CompileOptions &options);

/// Work to time.
struct Contender {
  /// Puts the work on the default stream.
  std::function<Status()> submit;
  /// Runs before each `submit`, and is not timed. It may be empty.
  std::function<Status()> prepare;
};

/// Runs the contenders in turn, `rounds` times over and each from a flushed L2.
/// Returns each one's median, in microseconds.
Result<std::vector<double>> timeInTurn(CudaDevice &device,
                                       std::span<const Contender> contenders,
                                       int rounds);

struct Standing {
  size_t contender;
  double microseconds;
};

/// Orders the contenders, fastest first: one run of all, a short heat of those
/// in reach, and a longer final of the best few.
Result<std::vector<Standing>> race(CudaDevice &device,
                                   std::span<const Contender> contenders);

} // namespace tile

#endif // TILE_DRIVER_MEASUREMENT_H
