//===- Session.h - One run of the benchmark over a list of workloads ------===//

#ifndef TILE_TOOLS_TILE_BENCH_SESSION_H
#define TILE_TOOLS_TILE_BENCH_SESSION_H

#include "Report.h"
#include "Timings.h"

namespace tile {

enum class Sides : uint8_t { Both, Ours, Theirs };

struct SessionOptions {
  Sides sides = Sides::Both;
  /// Each fixes some parameters, beside those of a row.
  std::vector<ParameterValues> attempts = {{}};
  /// How many of the model's settings to take for each attempt.
  size_t top = 1;
  /// Only the tuner's winner among them is checked and reported.
  bool tune = false;
  bool tuneAfresh = false;
  std::function<void(size_t done, size_t total)> onProgress;
  /// Each row also runs through the plan of its dynamic request.
  bool dynamic = false;
  Effort effort = Effort::Full;
  TimingLog *timings = nullptr;
};

/// A row on its way to being measured.
struct Job {
  const Workload *workload;
  std::vector<ParameterValues> choices;
  /// Fails if no setting suits the row.
  Status status;
  /// Why the row is left out, if it is.
  std::string skipped;
};

/// Chooses the settings of all rows, on all cores. Fails if no row has one.
Result<std::vector<Job>> planJobs(llvm::ArrayRef<Workload> workloads,
                                  const Machine &machine,
                                  const SessionOptions &options);

/// Checks and times the rows in order, while the other cores compile ahead.
/// What goes wrong in a row goes to `report`, and only a fault ends the run.
Status runJobs(CudaDevice &device, const Machine &machine,
               llvm::ArrayRef<Job> jobs, const SessionOptions &options,
               Report &report);

} // namespace tile

#endif // TILE_TOOLS_TILE_BENCH_SESSION_H
