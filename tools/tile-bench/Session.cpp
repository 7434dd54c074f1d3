//===- Session.cpp - One run of the benchmark over a list of workloads ----===//

#include "Session.h"

#include "tile/Driver/ProgramQueue.h"
#include "tile/Library/Generate.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace tile;
using llvm::formatv;

static void choose(Job &job, const Machine &machine,
                   const SessionOptions &options) {
  const Workload &workload = *job.workload;
  if (!workload.request) {
    job.skipped = "the library has no '" + workload.operation + "'";
    return;
  }
  if (options.sides == Sides::Theirs)
    return;
  // Of several attempts, some may not suit this row.
  Status refusal;
  for (ParameterValues fixed : options.attempts) {
    fixed.insert(workload.parameters.begin(), workload.parameters.end());
    auto choices =
        workload.request->chooseParameters(machine, fixed, options.top);
    if (!choices) {
      refusal = choices.error();
      continue;
    }
    for (const ParameterValues &choice : *choices)
      if (!llvm::is_contained(job.choices, choice))
        job.choices.push_back(choice);
  }
  if (job.choices.empty()) {
    job.status = refusal;
    return;
  }
  std::erase_if(job.choices, [&](const ParameterValues &choice) {
    return options.timings && options.timings->had(*workload.request, choice);
  });
  if (job.choices.empty())
    job.skipped = "it has been timed";
}

Result<std::vector<Job>> tile::planJobs(llvm::ArrayRef<Workload> workloads,
                                        const Machine &machine,
                                        const SessionOptions &options) {
  std::vector<Job> jobs;
  for (const Workload &workload : workloads)
    jobs.push_back({&workload});
  llvm::DefaultThreadPool threads;
  for (Job &job : jobs)
    threads.async([&] { choose(job, machine, options); });
  threads.wait();
  if (!jobs.empty() &&
      llvm::none_of(jobs, [](const Job &job) { return bool(job.status); }))
    return Error{jobs[0].workload->location +
                 ": error: " + jobs[0].status.error().message};
  return jobs;
}

namespace {

/// A job, with all that is being made for it.
struct Row {
  const Workload &workload;
  std::vector<ParameterValues> choices;
  /// One for each choice.
  std::vector<std::shared_ptr<PendingProgram>> programs;
  std::shared_ptr<PendingProgram> dynamic;
  Peer *peer = nullptr;
};

class Session {
public:
  Session(CudaDevice &device, const Machine &machine,
          const SessionOptions &options, Report &report)
      : device(device), machine(machine), options(options), report(report),
        queue(device) {}

  Status run(llvm::ArrayRef<Job> jobs);

private:
  std::shared_ptr<PendingProgram> compile(const Request &request,
                                          const ParameterValues &choice);
  std::shared_ptr<PendingProgram> compileDynamic(const Workload &workload);
  Status preparePeers(std::span<Row> rows);
  Status measure(Row &row);
  Status tuneRow(Row &row, const Problem &problem);
  Status measureChoices(Row &row, Problem &problem);

  CudaDevice &device;
  const Machine &machine;
  const SessionOptions &options;
  Report &report;
  std::map<PeerOpener, std::unique_ptr<Peer>> peers;
  /// By their requests and parameters.
  std::map<std::string, std::shared_ptr<PendingProgram>> dynamicPlans;
  ProgramQueue queue;
};

} // namespace

std::shared_ptr<PendingProgram>
Session::compile(const Request &request, const ParameterValues &choice) {
  CompileOptions forArguments = machine.getOptions();
  forArguments.arguments = Problem::describeArguments(request);
  return queue.add([&request, choice] { return request.getSource(choice); },
                   forArguments);
}

/// The plan knows nothing of the arguments, like one that a host stores.
std::shared_ptr<PendingProgram>
Session::compileDynamic(const Workload &workload) {
  std::string request = workload.getDynamicRequest();
  auto &plan =
      dynamicPlans[request + " " + formatParameters(workload.parameters)];
  if (!plan)
    plan = queue.add(
        [this, &workload, request]() -> Result<Source> {
          std::vector<std::string> words;
          for (llvm::StringRef word : llvm::split(request, ' '))
            words.push_back(word.str());
          auto parsed =
              Request::parse(words[0], llvm::ArrayRef(words).drop_front());
          if (!parsed)
            return parsed.error();
          return (*parsed)->generate(machine, workload.parameters);
        },
        machine.getOptions());
  return plan;
}

/// A peer loads code while it plans, which would disturb the timing. So all of
/// that comes first.
Status Session::preparePeers(std::span<Row> rows) {
  llvm::DefaultThreadPool threads;
  for (Row &row : rows) {
    if (!row.workload.request || options.sides == Sides::Ours)
      continue;
    PeerOpener open = getPeerOpener(row.workload.request->getKind());
    if (!peers.contains(open)) {
      Result<std::unique_ptr<Peer>> peer = open(device);
      if (!peer)
        return peer.error();
      peers[open] = std::move(*peer);
    }
    row.peer = peers[open].get();
    threads.async([&] { row.peer->prepare(*row.workload.request); });
  }
  threads.wait();
  return {};
}

Status Session::tuneRow(Row &row, const Problem &problem) {
  const Request &request = *row.workload.request;
  CompileOptions forKernel = machine.getOptions();
  forKernel.entry = request.getKernelName();
  Result<Tuning> tuning =
      tune(device, getTuningSubject(request, row.workload.parameters),
           forKernel, problem.getArguments(),
           {.candidates = row.choices,
            .searchAgain = options.tuneAfresh,
            .getSource =
                [&](const ParameterValues &candidate) {
                  return request.getSource(candidate);
                },
            .onProgress = options.onProgress});
  if (!tuning)
    return tuning.error();
  report.addTrials(row.workload, tuning->trials, row.choices.front());
  row.choices = {tuning->parameters};
  row.programs = {compile(request, row.choices.front())};
  return {};
}

/// Reports the fastest setting as the row, and the others under it. Of several
/// settings some may fail to compile, but none may give a wrong result.
Status Session::measureChoices(Row &row, Problem &problem) {
  const Request &request = *row.workload.request;
  std::vector<const ParameterValues *> entered;
  std::vector<std::string> refused, wrong;
  for (auto [choice, pending] : llvm::zip_equal(row.choices, row.programs)) {
    const Result<Program> &program = pending->get();
    Status status = program ? problem.add(*program) : program.error();
    if (status) {
      entered.push_back(&choice);
      continue;
    }
    if (options.timings)
      options.timings->addFailure(request, choice);
    std::string message = formatv("with {0}: {1}", formatParameters(choice),
                                  status.error().message);
    if (!device.synchronize())
      return Error{message};
    (program ? wrong : refused).push_back(message);
  }
  if (entered.empty())
    return Error{llvm::join(wrong.empty() ? refused : wrong, "\n")};
  if (row.dynamic) {
    const Result<Program> &program = row.dynamic->get();
    if (Status status = program ? problem.add(*program) : program.error();
        !status)
      wrong.push_back("with dynamic sizes: " + status.error().message);
    if (!device.synchronize())
      return Error{llvm::join(wrong, "\n")};
  }

  Result<std::vector<Measurement>> measurements = problem.measure();
  if (!measurements)
    return measurements.error();
  auto order = llvm::to_vector(llvm::seq(entered.size()));
  std::ranges::sort(order, {},
                    [&](size_t i) { return (*measurements)[i].microseconds; });
  Measurement best = (*measurements)[order[0]];
  if (measurements->size() > entered.size())
    best.dynamicMicroseconds = measurements->back().microseconds;
  report.addMeasurement(row.workload, best, *entered[order[0]]);
  for (size_t i : llvm::drop_begin(order))
    report.addRunnerUp((*measurements)[i], *entered[i]);
  if (options.timings)
    for (auto [choice, measurement] : llvm::zip(entered, *measurements))
      options.timings->add(request, *choice, measurement.microseconds);
  for (const std::string &message : refused)
    report.addNote("skipped " + message);
  for (const std::string &message : wrong) {
    report.addNote("FAILED " + message);
    report.recordFailure(row.workload, {message});
  }
  return {};
}

Status Session::measure(Row &row) {
  auto problem =
      Problem::create(device, *row.workload.request, row.peer, options.effort);
  if (!problem)
    return problem.error();
  if (options.sides != Sides::Theirs) {
    Status tuned = options.tune ? tuneRow(row, *problem) : Status();
    return tuned ? measureChoices(row, *problem) : tuned;
  }
  auto measurement = problem->measurePeer();
  if (!measurement)
    return measurement.error();
  if (*measurement)
    report.addMeasurement(row.workload, **measurement, {});
  else
    report.addSkipped(row.workload, "the peer cannot run it");
  return {};
}

Status Session::run(llvm::ArrayRef<Job> jobs) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
  std::vector<Row> rows;
  for (const Job &job : jobs) {
    Row &row = rows.emplace_back(Row{*job.workload, job.choices});
    if (options.dynamic && !job.choices.empty())
      row.dynamic = compileDynamic(row.workload);
    if (!options.tune)
      for (const ParameterValues &choice : job.choices)
        row.programs.push_back(compile(*row.workload.request, choice));
  }
  if (Status prepared = preparePeers(rows); !prepared)
    return prepared;
  std::chrono::duration<double> forPeers = Clock::now() - start;

  report.printHeader();
  for (auto [job, row] : llvm::zip_equal(jobs, rows)) {
    if (!job.skipped.empty()) {
      report.addSkipped(row.workload, job.skipped);
      continue;
    }
    Status measured = job.status ? measure(row) : job.status;
    row.programs.clear();
    if (measured)
      continue;
    report.addFailure(row.workload, measured.error());
    // After a fault, nothing more can run in this process.
    if (!device.synchronize())
      break;
  }
  report.printDurations(
      std::chrono::duration<double>(Clock::now() - start).count(),
      forPeers.count(), queue.getSecondsWaited());
  report.printSummary();
  return {};
}

Status tile::runJobs(CudaDevice &device, const Machine &machine,
                     llvm::ArrayRef<Job> jobs, const SessionOptions &options,
                     Report &report) {
  return Session(device, machine, options, report).run(jobs);
}
