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

static std::string getLabel(const Workload &workload) {
  return workload.suite + "/" + workload.name;
}

Report::Report(raw_ostream &os, ArrayRef<Workload> workloads)
    : os(os), totalRows(workloads.size()),
      csv("suite,name,pass,microseconds,tflops,peer,peer_microseconds,speedup,"
          "relative_error\n") {
  for (const Workload &workload : workloads) {
    labelWidth = std::max(labelWidth, getLabel(workload).size());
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
     << left_justify(getLabel(workload), labelWidth);
}

void Report::addMeasurement(const Workload &workload,
                            const Measurement &measurement,
                            const ParameterValues &parameters) {
  startRow(workload);
  os << format("%10.1f%9.1f%10.1f%9.3f%10.1e  ", measurement.microseconds,
               measurement.teraflops, measurement.peerMicroseconds,
               measurement.getSpeedup(), measurement.relativeError)
     << formatParameters(parameters) << '\n';
  os.flush();
  csv += formatv("{0},{1},,{2:f2},{3:f2},{4},{5:f2},{6:f4},{7:e2}\n",
                 quoteCsv(workload.suite), quoteCsv(workload.name),
                 measurement.microseconds, measurement.teraflops,
                 measurement.peer, measurement.peerMicroseconds,
                 measurement.getSpeedup(), measurement.relativeError);
  getSuite(workload).speedups.emplace_back(measurement.getSpeedup(),
                                           workload.name);
  ++measuredRows;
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
  failures.push_back(formatv("{0}: error: {1}: {2}", workload.location,
                             workload.name, StringRef(error.message).rtrim()));
}

void Report::addTrials(const Workload &workload, ArrayRef<Trial> trials,
                       const ParameterValues &modelChoice) {
  trialLog += getLabel(workload) + ": " + workload.request->str() + '\n';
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

void Report::printSummary() {
  os << '\n';
  for (const Suite &suite : suites) {
    os << formatv("{0}: {1} of {2} measured", suite.name, suite.speedups.size(),
                  suite.rows);
    if (!suite.speedups.empty()) {
      double logarithms = 0;
      for (const auto &[speedup, name] : suite.speedups)
        logarithms += std::log(speedup);
      auto [worst, worstName] = std::ranges::min(suite.speedups);
      os << formatv(", geometric mean {0:f3}, worst {1:f3} ({2})",
                    std::exp(logarithms / suite.speedups.size()), worst,
                    worstName);
    }
    os << '\n';
  }
  os.flush();
}

Status Report::getStatus() const {
  if (!failures.empty())
    return tile::Error{join(failures, "\n")};
  if (measuredRows == 0)
    return tile::Error{"no row could be measured"};
  return {};
}
