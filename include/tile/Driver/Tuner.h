//===- Tuner.h - Finds a kernel's fastest parameters on a GPU ---*- C++ -*-===//

#ifndef TILE_DRIVER_TUNER_H
#define TILE_DRIVER_TUNER_H

#include "tile/Compiler/Compiler.h"
#include "tile/Language/Parameters.h"
#include "tile/Runtime/CudaDevice.h"

#include <functional>

namespace tile {

/// The cost model's best `count` settings of all that `source` leaves open, and
/// of the parameters that list candidates. Needs no GPU.
Result<std::vector<ParameterValues>>
listSettings(const Source &source, const CompileOptions &options, size_t count);

constexpr size_t kUsualCandidates = 16;

struct TuneOptions {
  /// What to try. By default, `count` from `listSettings`, and every
  /// combination of listed candidates if there are no more than that.
  std::vector<ParameterValues> candidates;
  size_t count = kUsualCandidates;
  /// Searches even if a winner is remembered.
  bool searchAgain = false;
  /// Makes a candidate's source, if that is more than a setting of parameters.
  std::function<Source(const ParameterValues &)> getSource;
  /// Called before each step of a search, and with `done == total` at its end,
  /// even if it fails.
  std::function<void(size_t done, size_t total)> onProgress;
};

struct Trial {
  ParameterValues parameters;
  double microseconds = 0;
  /// Why the candidate was skipped. Empty if it ran.
  std::string failure;
};

struct Tuning {
  /// The winner, together with the parameters that the source had set.
  ParameterValues parameters;
  /// Fastest first, then those skipped. Empty if the winner was remembered.
  std::vector<Trial> trials;
};

/// Times the candidates of `source` on copies of the arguments that it writes,
/// so the caller's buffers do not change. What `source.parameters` fix stays as
/// it is. Fails if no candidate runs, or if one faults. `findTunedSettings`
/// then gives the winner.
Result<Tuning> tune(CudaDevice &device, const Source &source,
                    const CompileOptions &compileOptions,
                    std::span<const Argument> arguments,
                    const TuneOptions &options = {});

} // namespace tile

#endif // TILE_DRIVER_TUNER_H
