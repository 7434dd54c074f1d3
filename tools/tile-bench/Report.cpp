//===- Report.cpp - The tables that the benchmark writes ------------------===//

#include "Report.h"

#include "Csv.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace llvm;
using namespace tile;

constexpr unsigned kProgressWidth = 8;

Report::Report(raw_ostream &os, ArrayRef<Workload> workloads)
    : os(os), totalRows(workloads.size()),
      csv("suite,name,pass,microseconds,tflops,peer,peer_microseconds,speedup,"
          "relative_error\n") {
  for (const Workload &workload : workloads) {
    labelWidth = std::max(labelWidth, workload.getLabel().size());
    ++getSuite(workload).rows;
  }
}

Report::Suite &Report::getSuite(const Workload &workload) {
  auto found = std::ranges::find(suites, workload.suite, &Suite::name);
  if (found != suites.end())
    return *found;
  return suites.emplace_back(Suite{workload.suite});
}

void Report::printHeader() {
  os.indent(kProgressWidth + labelWidth)
      << formatv("{0,10}{1,9}{2,10}{3,9}{4,10}  parameters\n", "us", "TFLOP/s",
                 "peer us", "speedup", "error");
  os.flush();
}

void Report::startRow(const Workload &workload) {
  os << left_justify(formatv("{0}/{1}", ++finishedRows, totalRows).str(),
                     kProgressWidth)
     << left_justify(workload.getLabel(), labelWidth);
}

void Report::print(const Measurement &measurement,
                   const ParameterValues &parameters) {
  os << format("%10.1f%9.1f", measurement.microseconds, measurement.teraflops);
  if (measurement.hasPeer())
    os << format("%10.1f%9.3f", measurement.peerMicroseconds,
                 measurement.getSpeedup());
  else
    os << formatv("{0,10}{0,9}", "-");
  os << format("%10.1e  ", measurement.relativeError)
     << formatParameters(parameters) << '\n';
  os.flush();
}

void Report::addMeasurement(const Workload &workload,
                            const Measurement &measurement,
                            const ParameterValues &parameters) {
  startRow(workload);
  print(measurement, parameters);
  std::string comparison = ",,";
  if (measurement.hasPeer())
    comparison =
        formatv("{0},{1:f2},{2:f4}", measurement.peer,
                measurement.peerMicroseconds, measurement.getSpeedup());
  csv += formatv("{0},{1},{2},{3:f2},{4:f2},{5},{6:e2}\n",
                 quoteCsv(workload.suite), quoteCsv(workload.name),
                 workload.pass, measurement.microseconds, measurement.teraflops,
                 comparison, measurement.relativeError);
  getSuite(workload).measured.push_back(
      {workload.getNameAndPass(), measurement});
}

void Report::addRunnerUp(const Measurement &measurement,
                         const ParameterValues &parameters) {
  os.indent(kProgressWidth + labelWidth);
  print(measurement, parameters);
}

void Report::addNote(StringRef note) {
  os.indent(kProgressWidth + labelWidth)
      << "  " << note.split('\n').first << '\n';
}

void Report::addSkipped(const Workload &workload, StringRef reason) {
  startRow(workload);
  os << "  skipped: " << reason << '\n';
  os.flush();
}

void Report::addFailure(const Workload &workload, const tile::Error &error) {
  startRow(workload);
  os << "  FAILED\n";
  os.flush();
  recordFailure(workload, error);
}

void Report::recordFailure(const Workload &workload, const tile::Error &error) {
  failures.push_back(formatv("{0}: error: {1}: {2}", workload.location,
                             workload.getNameAndPass(),
                             StringRef(error.message).rtrim()));
}

void Report::addTrials(const Workload &workload, ArrayRef<Trial> trials,
                       const ParameterValues &modelChoice) {
  trialLog += workload.getLabel() + ": " + workload.request->str() + '\n';
  for (const Trial &trial : trials) {
    ParameterValues chosen;
    for (const auto &[name, value] : trial.parameters)
      if (modelChoice.contains(name))
        chosen.emplace(name, value);
    std::string outcome = trial.failure.empty()
                              ? formatv("{0:f1} us", trial.microseconds).str()
                              : "skipped";
    trialLog += formatv("{0,12}  {1}", outcome, formatParameters(chosen));
    if (chosen == modelChoice)
      trialLog += "  (the model's choice)";
    if (!trial.failure.empty())
      trialLog += "  " + StringRef(trial.failure).split('\n').first.str();
    trialLog += '\n';
  }
}

std::optional<double> Report::Suite::getGeometricMean() const {
  double logarithms = 0, count = 0;
  for (const Row &row : measured) {
    if (row.measurement.hasPeer()) {
      logarithms += std::log(row.measurement.getSpeedup());
      ++count;
    }
  }
  return count ? std::optional(std::exp(logarithms / count)) : std::nullopt;
}

void Report::printSummary() {
  os << '\n';
  for (const Suite &suite : suites) {
    os << formatv("{0}: {1} of {2} measured", suite.name, suite.measured.size(),
                  suite.rows);
    if (std::optional<double> mean = suite.getGeometricMean()) {
      auto hasPeer = [](const Row &row) { return row.measurement.hasPeer(); };
      if (size_t alone =
              suite.measured.size() - count_if(suite.measured, hasPeer))
        os << " (" << alone << " without a peer)";
      const Row &worst =
          *std::ranges::min_element(suite.measured, {}, [&](const Row &row) {
            return hasPeer(row) ? row.measurement.getSpeedup() : INFINITY;
          });
      os << formatv(", geometric mean {0:f3}, worst {1:f3} ({2})", *mean,
                    worst.measurement.getSpeedup(), worst.name);
    }
    os << '\n';
  }
  os.flush();
}

Status Report::getStatus() const {
  if (!failures.empty())
    return tile::Error{join(failures, "\n")};
  if (all_of(suites, [](const Suite &suite) { return suite.measured.empty(); }))
    return tile::Error{"no row could be measured"};
  return {};
}
