//===- Fit.h - Fits a chip's constants to timings ---------------*- C++ -*-===//

#ifndef TILE_TUNING_FIT_H
#define TILE_TUNING_FIT_H

#include "tile/Compiler/Compiler.h"
#include "tile/Tuning/Chip.h"

namespace tile {

/// One setting of a problem with static sizes, and how long a launch took.
struct Timing {
  std::string problem;
  Source source;
  double microseconds = 0;
};

class Fitter {
public:
  /// Runs the deciding passes on each, on all cores.
  Fitter(llvm::ArrayRef<Timing> timings, const CompileOptions &options);
  ~Fitter();

  /// In microseconds, for each timing. Zero for one that does not compile.
  std::vector<double> predict(const Chip &chip) const;

  /// Above all, it gets the order of each problem's fastest settings right. A
  /// constant that the timings say little about stays near `start`.
  Chip fit(const Chip &start) const;

private:
  struct Case;
  std::vector<double> getResiduals(const Chip &chip) const;

  std::vector<Case> cases;
  size_t numProblems = 0;
};

} // namespace tile

#endif // TILE_TUNING_FIT_H
