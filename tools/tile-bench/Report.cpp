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

/// One speed over another, if both were measured.
using Ratio = std::optional<double> (*)(const Measurement &);

static std::optional<double> divideTimes(double other, double own) {
  return other > 0 && own > 0 ? std::optional(other / own) : std::nullopt;
}
static std::optional<double> getStaticOverPeer(const Measurement &times) {
  return divideTimes(times.peerMicroseconds, times.microseconds);
}
static std::optional<double> getDynamicOverStatic(const Measurement &times) {
  return divideTimes(times.microseconds, times.dynamicMicroseconds);
}
static std::optional<double> getDynamicOverPeer(const Measurement &times) {
  return divideTimes(times.peerMicroseconds, times.dynamicMicroseconds);
}

namespace {
/// Of one ratio, over the rows of a suite that have it.
struct Summary {
  Summary(const Report::Suite &suite, Ratio ratio) {
    double logarithms = 0;
    for (const Report::Row &row : suite.measured) {
      std::optional<double> value = ratio(row.measurement);
      if (!value)
        continue;
      logarithms += std::log(*value);
      ++count;
      if (*value < worst)
        std::tie(worst, worstRow) = std::pair(*value, StringRef(row.name));
    }
    mean = count ? std::exp(logarithms / count) : 0;
  }
  std::string str() const {
    return formatv("geometric mean {0:f3}, worst {1:f3} ({2})", mean, worst,
                   worstRow);
  }

  size_t count = 0;
  double mean = 0, worst = INFINITY;
  StringRef worstRow;
};
} // namespace

Report::Report(raw_ostream &os, ArrayRef<Workload> workloads, bool hasDynamic)
    : os(os), hasDynamic(hasDynamic), totalRows(workloads.size()),
      csv("suite,name,pass,microseconds,tflops,peer,peer_microseconds,speedup,"
          "relative_error") {
  csv += hasDynamic ? ",dynamic_microseconds\n" : "\n";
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
      << formatv("{0,10}{1,9}{2,10}{3,9}{4,10}", "us", "TFLOP/s", "peer us",
                 "speedup", "error");
  if (hasDynamic)
    os << formatv("{0,12}{1,9}{2,9}", "dynamic us", "/ static", "/ peer");
  os << "  parameters\n";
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
  os << format("%10.1e", measurement.relativeError);
  if (hasDynamic) {
    double time = measurement.dynamicMicroseconds;
    os << right_justify(time > 0 ? formatv("{0:f1}", time).str() : "-", 12);
    for (Ratio ratio : {getDynamicOverStatic, getDynamicOverPeer}) {
      std::optional<double> value = ratio(measurement);
      os << right_justify(value ? formatv("{0:f3}", *value).str() : "-", 9);
    }
  }
  os << "  " << formatParameters(parameters) << '\n';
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
  csv +=
      formatv("{0},{1},{2},{3:f2},{4:f2},{5},{6:e2}", quoteCsv(workload.suite),
              quoteCsv(workload.name), workload.pass, measurement.microseconds,
              measurement.teraflops, comparison, measurement.relativeError);
  if (hasDynamic)
    csv += ',';
  if (measurement.dynamicMicroseconds > 0)
    csv += formatv("{0:f2}", measurement.dynamicMicroseconds);
  csv += '\n';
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
    std::string outcome = trial.failure.empty()
                              ? formatv("{0:f1} us", trial.microseconds).str()
                              : "skipped";
    trialLog +=
        formatv("{0,12}  {1}", outcome, formatParameters(trial.parameters));
    if (trial.parameters == modelChoice)
      trialLog += "  (the model's choice)";
    if (!trial.failure.empty())
      trialLog += "  " + StringRef(trial.failure).split('\n').first.str();
    trialLog += '\n';
  }
}

std::optional<double> Report::Suite::getGeometricMean() const {
  Summary speedups(*this, getStaticOverPeer);
  return speedups.count ? std::optional(speedups.mean) : std::nullopt;
}

void Report::printDurations(double total, double forPeers, double forCompiler) {
  os << formatv("\n{0:f1} s, of which {1:f1} for the peers to plan and {2:f1} "
                "waiting for the compiler\n",
                total, forPeers, forCompiler);
}

void Report::printSummary() {
  os << '\n';
  for (const Suite &suite : suites) {
    os << formatv("{0}: {1} of {2} measured", suite.name, suite.measured.size(),
                  suite.rows);
    if (Summary speedups(suite, getStaticOverPeer); speedups.count) {
      if (size_t alone = suite.measured.size() - speedups.count)
        os << " (" << alone << " without a peer)";
      os << ", " << speedups.str();
    }
    os << '\n';
    for (auto [ratio, other] :
         {std::pair<Ratio, StringRef>(getDynamicOverStatic, "static"),
          {getDynamicOverPeer, "the peer"}})
      if (Summary summary(suite, ratio); summary.count)
        os << formatv("  {0} dynamic against {1}: {2}\n", summary.count, other,
                      summary.str());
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
