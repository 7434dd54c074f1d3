//===- Tuner.h - Finds a kernel's fastest parameters on a GPU ---*- C++ -*-===//

#ifndef TILE_LIBRARY_TUNER_H
#define TILE_LIBRARY_TUNER_H

#include "tile/Compiler/Compiler.h"
#include "tile/Language/Parameters.h"
#include "tile/Runtime/CudaDevice.h"

#include <functional>

namespace tile {

struct TuneOptions {
  /// What to try. By default, every combination that the source declares.
  std::vector<ParameterValues> candidates;
  /// Searches even if a winner is remembered.
  bool searchAgain = false;
  /// Makes a candidate's source, if that is more than a setting of parameters.
  std::function<Source(const ParameterValues &)> getSource;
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
/// so the caller's buffers do not change. `source.parameters` stay as they are.
/// Fails if no candidate runs, or if one faults.
Result<Tuning> tune(CudaDevice &device, const Source &source,
                    const CompileOptions &compileOptions,
                    std::span<const Argument> arguments,
                    const TuneOptions &options = {});

} // namespace tile

#endif // TILE_LIBRARY_TUNER_H
