//===- Report.h - The tables that the benchmark writes ----------*- C++ -*-===//

#ifndef TILE_TOOLS_TILE_BENCH_REPORT_H
#define TILE_TOOLS_TILE_BENCH_REPORT_H

#include "Benchmark.h"
#include "Workload.h"
#include "tile/Driver/Tuner.h"
#include "llvm/Support/raw_ostream.h"

namespace tile {

/// Prints each row as it arrives, and keeps it for the summary and the files.
class Report {
public:
  struct Row {
    std::string name;
    Measurement measurement;
  };
  struct Suite {
    /// Of the speedups of the rows that have a peer.
    std::optional<double> getGeometricMean() const;

    std::string name;
    size_t rows = 0;
    std::vector<Row> measured;
  };

  Report(llvm::raw_ostream &os, llvm::ArrayRef<Workload> workloads,
         bool hasDynamic = false);

  void printHeader();
  void addMeasurement(const Workload &workload, const Measurement &measurement,
                      const ParameterValues &parameters);
  /// These two are printed under the last row, and not kept.
  void addRunnerUp(const Measurement &measurement,
                   const ParameterValues &parameters);
  void addNote(llvm::StringRef note);
  void addSkipped(const Workload &workload, llvm::StringRef reason);
  void addFailure(const Workload &workload, const Error &error);
  /// Fails the run, without printing a row.
  void recordFailure(const Workload &workload, const Error &error);
  /// `modelChoice` is what would have run without tuning.
  void addTrials(const Workload &workload, llvm::ArrayRef<Trial> trials,
                 const ParameterValues &modelChoice);

  /// In seconds: the whole run, and two parts in which the GPU was idle.
  void printDurations(double total, double forPeers, double forCompiler);
  /// The geometric mean and the worst row of each suite.
  void printSummary();
  /// Fails if any row did, or if none was measured.
  Status getStatus() const;

  llvm::ArrayRef<Suite> getSuites() const { return suites; }
  const std::string &getCsv() const { return csv; }
  const std::string &getTrials() const { return trialLog; }

private:
  Suite &getSuite(const Workload &workload);
  void startRow(const Workload &workload);
  void print(const Measurement &measurement, const ParameterValues &parameters);

  llvm::raw_ostream &os;
  /// There are columns for the plans with dynamic sizes.
  bool hasDynamic;
  std::vector<Suite> suites;
  size_t labelWidth = 0;
  size_t totalRows = 0;
  size_t finishedRows = 0;
  std::vector<std::string> failures;
  std::string csv;
  std::string trialLog;
};

} // namespace tile

#endif // TILE_TOOLS_TILE_BENCH_REPORT_H
