//===- Session.h - The parts of a run that all kinds of input share -------===//

#ifndef TILE_TOOLS_TILE_RUN_SESSION_H
#define TILE_TOOLS_TILE_RUN_SESSION_H

#include "Common/Tool.h"
#include "Options.h"

namespace tile {

/// The GPU or the simulator.
class Executor {
public:
  /// `DeviceKind::Auto` takes the GPU if it runs `arch`. An empty `arch` is not
  /// checked.
  static Result<Executor> open(DeviceKind kind, llvm::StringRef arch,
                               const SimulatorOptions &options);

  Device &getDevice() const;
  /// Null for the simulator.
  CudaDevice *getGpu() const { return gpu.get(); }

  /// Says what ran `what`.
  void announce(llvm::StringRef what) const;

  /// Prints the time of `launch` on the GPU, or the counts of the one run that
  /// the simulator has made.
  Status bench(const std::function<Status()> &launch) const;

private:
  std::unique_ptr<CudaDevice> gpu;
  std::unique_ptr<Simulator> simulator;
};

/// Checks `--save` and `--print` before the run.
Status checkOutputs(const RunOptions &options, size_t numArguments,
                    std::vector<PathOption> inputs = {});
void printArguments(const RunOptions &options, llvm::ArrayRef<Array> arguments);
Status saveArguments(const RunOptions &options,
                     llvm::ArrayRef<Array> arguments);

/// Runs tile IR, or a launch plan.
Status runProgram(const RunOptions &options);
/// Runs one kernel of anyone's PTX.
Status runPtx(const RunOptions &options);

} // namespace tile

#endif // TILE_TOOLS_TILE_RUN_SESSION_H
