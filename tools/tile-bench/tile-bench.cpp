//===- tile-bench.cpp - Checks and times library kernels ------------------===//

#include "Common/Tool.h"
#include "Plot.h"
#include "Report.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/ThreadPool.h"

using namespace tile;
namespace cl = llvm::cl;
using llvm::formatv;
using llvm::StringRef;

static cl::OptionCategory category("tile-bench options");
static cl::opt<std::string> input(cl::Positional, cl::Required,
                                  cl::desc("<workloads.csv>"),
                                  cl::cat(category));
static cl::opt<std::string> arch("arch",
                                 cl::desc("Target (default: the GPU present)"),
                                 cl::value_desc("sm_XX"), cl::cat(category));
static cl::list<std::string> suites("suite", cl::CommaSeparated,
                                    cl::desc("Run only these suites"),
                                    cl::cat(category));
static cl::list<std::string> names("name", cl::CommaSeparated,
                                   cl::desc("Run only the rows of these names"),
                                   cl::cat(category));
static cl::list<std::string>
    passes("pass", cl::CommaSeparated,
           cl::desc("Run only these passes of convolutions"),
           cl::cat(category));
static cl::list<std::string>
    attempts("try",
             cl::desc("Time each row with these parameters; may be repeated. "
                      "A list of values stands for each of them"),
             cl::value_desc("'A=1 B=2,3'"), cl::cat(category));
static cl::opt<unsigned>
    top("top", cl::init(1),
        cl::desc("Time the model's N most promising settings of each row"),
        cl::value_desc("N"), cl::cat(category));
namespace {
enum class Sides : uint8_t { Both, Ours, Theirs };
} // namespace
static cl::opt<Sides> sides(
    cl::values(clEnumValN(Sides::Ours, "no-peer", "Time our kernels alone"),
               clEnumValN(Sides::Theirs, "peer-only", "Time the peers alone")),
    cl::desc("Leave out one side:"), cl::init(Sides::Both), cl::cat(category));
static cl::list<std::string>
    definitions("D", cl::Prefix,
                cl::desc("Set a parameter in each row that does not set it"),
                cl::value_desc("NAME=VALUE"), cl::cat(category));
static cl::opt<bool> shouldTune("tune",
                                cl::desc("Search for the fastest parameters"),
                                cl::cat(category));
static cl::opt<unsigned>
    candidates("candidates", cl::init(16),
               cl::desc("How many settings --tune tries for a row"),
               cl::value_desc("N"), cl::cat(category));
static cl::opt<std::string>
    tuneLog("tune-log",
            cl::desc("Tune afresh, and write every candidate's time to a file"),
            cl::value_desc("file"), cl::cat(category));
static cl::opt<std::string> csv("csv", cl::desc("Write the results as CSV"),
                                cl::value_desc("file"), cl::cat(category));
static cl::opt<std::string> plot("plot", cl::desc("Draw the speedups as SVG"),
                                 cl::value_desc("file"), cl::cat(category));
static cl::opt<bool>
    shouldList("list",
               cl::desc("Print each row's request and parameters; run nothing"),
               cl::cat(category));

static bool isTuning() { return shouldTune || !tuneLog.empty(); }

/// Keeps the rows whose `field` is one of `wanted`, each of which must occur.
static Status select(std::vector<Workload> &workloads,
                     std::string Workload::*field, StringRef fieldName,
                     llvm::ArrayRef<std::string> wanted) {
  if (wanted.empty())
    return {};
  std::vector<std::string> known;
  for (const Workload &workload : workloads)
    if (!(workload.*field).empty() &&
        !llvm::is_contained(known, workload.*field))
      known.push_back(workload.*field);
  auto has = [](llvm::ArrayRef<std::string> list, StringRef value) {
    return llvm::any_of(
        list, [&](StringRef item) { return item.equals_insensitive(value); });
  };
  for (const std::string &value : wanted)
    if (!has(known, value))
      return Error{formatv("no row has the {0} '{1}'; there are {2}", fieldName,
                           value, llvm::join(known, ", "))};
  std::erase_if(workloads, [&](const Workload &workload) {
    return !has(wanted, workload.*field);
  });
  return {};
}

static Result<std::vector<Workload>> readSelectedWorkloads() {
  Result<std::string> contents = readFile(input);
  if (!contents)
    return contents.error();
  auto workloads = readWorkloads(*contents, input);
  if (!workloads)
    return workloads;
  Status status = select(*workloads, &Workload::suite, "suite", suites);
  if (status)
    status = select(*workloads, &Workload::name, "name", names);
  if (status)
    status = select(*workloads, &Workload::pass, "pass", passes);
  ParameterValues fixed;
  for (const std::string &definition : definitions)
    if (status)
      status = parseParameterDefinition(definition, fixed);
  if (!status)
    return status.error();
  for (Workload &workload : *workloads)
    workload.parameters.insert(fixed.begin(), fixed.end());
  return workloads;
}

namespace {

/// A row on its way to being measured.
struct Job {
  const Workload *workload;
  /// The settings to time. When tuning, the candidates, and then the winner.
  std::vector<ParameterValues> choices;
  /// One for each choice.
  std::vector<Result<Program>> programs;
  Peer *peer = nullptr;
};

/// What every row uses.
struct Bench {
  CudaDevice &device;
  std::string arch;
  Report &report;
};

} // namespace

/// What each `--try` fixes, or nothing if there is none.
static Result<std::vector<ParameterValues>> readAttempts() {
  std::vector<ParameterValues> all(attempts.empty() ? 1 : 0);
  for (const std::string &attempt : attempts) {
    ParameterValues lists;
    for (auto [word, rest] = llvm::getToken(attempt); !word.empty();
         std::tie(word, rest) = llvm::getToken(rest))
      if (Status parsed = parseParameterDefinition(word, lists); !parsed)
        return parsed.error();
    std::vector<ParameterValues> combinations(1);
    for (const auto &[name, list] : lists)
      for (const ParameterValues &others : std::exchange(combinations, {}))
        for (StringRef value : llvm::split(list, ','))
          combinations.emplace_back(others)[name] = value;
    llvm::append_range(all, combinations);
  }
  return all;
}

static Result<std::vector<Job>> planJobs(llvm::ArrayRef<Workload> workloads,
                                         const Machine &machine) {
  Result<std::vector<ParameterValues>> settings = readAttempts();
  if (!settings)
    return settings.error();
  std::vector<Job> jobs;
  for (const Workload &workload : workloads) {
    Job &job = jobs.emplace_back(Job{&workload});
    if (!workload.request || sides == Sides::Theirs)
      continue;
    // Of several settings, some may not suit this row.
    std::string refusal;
    for (ParameterValues fixed : *settings) {
      fixed.insert(workload.parameters.begin(), workload.parameters.end());
      auto choices = workload.request->chooseParameters(
          machine, fixed, std::max<unsigned>(isTuning() ? candidates : top, 1));
      if (!choices) {
        refusal = choices.error().message;
        continue;
      }
      for (const ParameterValues &choice : *choices)
        if (!llvm::is_contained(job.choices, choice))
          job.choices.push_back(choice);
    }
    if (job.choices.empty())
      return Error{workload.location + ": error: " + refusal};
  }
  return jobs;
}

static std::string describeMissing(const Workload &workload) {
  return "the library has no '" + workload.operation + "'";
}

static void list(llvm::ArrayRef<Job> jobs) {
  for (const Job &job : jobs) {
    const Workload &workload = *job.workload;
    std::string line = workload.getLabel() + ": " +
                       (workload.request ? workload.request->str()
                                         : describeMissing(workload));
    if (job.choices.empty())
      llvm::outs() << line << '\n';
    for (const ParameterValues &choice : job.choices)
      llvm::outs() << line << ' ' << formatParameters(choice) << '\n';
  }
}

static Result<Program> build(const Bench &bench, const Request &request,
                             const ParameterValues &choice) {
  return buildProgram(
      bench.device, request.getSource(choice),
      {.arch = bench.arch, .arguments = Problem::describeArguments(request)});
}

static Status tuneAndBuild(const Bench &bench, Job &job,
                           const Problem &problem) {
  const Request &request = *job.workload->request;
  Source kernel = request.getTemplate();
  auto getChoice = [&](ParameterValues candidate) {
    for (const auto &[name, value] : kernel.parameters)
      candidate.erase(name);
    return candidate;
  };
  Result<Tuning> tuning =
      tune(bench.device, kernel, {.arch = bench.arch}, problem.getArguments(),
           {.candidates = job.choices,
            .searchAgain = !tuneLog.empty(),
            .getSource = [&](const ParameterValues &candidate) {
              return request.getSource(getChoice(candidate));
            }});
  if (!tuning)
    return tuning.error();
  bench.report.addTrials(*job.workload, tuning->trials, job.choices.front());
  ParameterValues winner = getChoice(tuning->parameters);
  job.choices = {winner};
  job.programs.push_back(build(bench, request, winner));
  return {};
}

/// Reports the fastest setting as the row, and the others under it. Of several
/// settings some may fail to compile, but none may give a wrong result.
static Status measureChoices(const Bench &bench, const Job &job,
                             Problem &problem) {
  std::vector<const ParameterValues *> entered;
  std::vector<std::string> refused, wrong;
  for (auto [choice, program] : llvm::zip_equal(job.choices, job.programs)) {
    Status status = program ? problem.add(*program) : program.error();
    if (status) {
      entered.push_back(&choice);
      continue;
    }
    std::string message = formatv("with {0}: {1}", formatParameters(choice),
                                  status.error().message);
    if (!bench.device.synchronize())
      return Error{message};
    (program ? wrong : refused).push_back(message);
  }
  if (entered.empty())
    return Error{llvm::join(wrong.empty() ? refused : wrong, "\n")};

  Result<std::vector<Measurement>> measurements = problem.measure();
  if (!measurements)
    return measurements.error();
  auto order = llvm::to_vector(llvm::seq(entered.size()));
  std::ranges::sort(order, {},
                    [&](size_t i) { return (*measurements)[i].microseconds; });
  bench.report.addMeasurement(*job.workload, (*measurements)[order[0]],
                              *entered[order[0]]);
  for (size_t i : llvm::drop_begin(order))
    bench.report.addRunnerUp((*measurements)[i], *entered[i]);
  for (const std::string &message : refused)
    bench.report.addNote("skipped " + message);
  for (const std::string &message : wrong) {
    bench.report.addNote("FAILED " + message);
    bench.report.recordFailure(*job.workload, {message});
  }
  return {};
}

static Status measure(const Bench &bench, Job &job) {
  auto problem =
      Problem::create(bench.device, *job.workload->request, job.peer);
  if (!problem)
    return problem.error();
  if (sides != Sides::Theirs) {
    Status tuned = isTuning() ? tuneAndBuild(bench, job, *problem) : Status();
    return tuned ? measureChoices(bench, job, *problem) : tuned;
  }
  auto measurement = problem->measurePeer();
  if (!measurement)
    return measurement.error();
  if (*measurement)
    bench.report.addMeasurement(*job.workload, **measurement, {});
  else
    bench.report.addSkipped(*job.workload, "the peer cannot run it");
  return {};
}

using Peers = std::map<PeerOpener, std::unique_ptr<Peer>>;

/// Does on all cores whatever needs no timing: compiles our kernels, and
/// meanwhile loads the peers and lets them plan.
static Status prepareAll(const Bench &bench, std::span<Job> jobs,
                         Peers &peers) {
  llvm::DefaultThreadPool threads;
  for (Job &job : jobs) {
    while (!isTuning() && job.programs.size() < job.choices.size())
      job.programs.emplace_back(Error{});
    for (size_t i = 0; i < job.programs.size(); ++i)
      threads.async([&, i] {
        job.programs[i] = build(bench, *job.workload->request, job.choices[i]);
      });
  }
  for (Job &job : jobs) {
    if (!job.workload->request || sides == Sides::Ours)
      continue;
    PeerOpener open = getPeerOpener(job.workload->request->getKind());
    if (!peers.contains(open)) {
      Result<std::unique_ptr<Peer>> peer = open(bench.device);
      if (!peer)
        return peer.error();
      peers[open] = std::move(*peer);
    }
    job.peer = peers[open].get();
    threads.async([&] { job.peer->prepare(*job.workload->request); });
  }
  threads.wait();
  return {};
}

static Status measureAll(const Bench &bench, std::span<Job> jobs) {
  Peers peers;
  if (Status prepared = prepareAll(bench, jobs, peers); !prepared)
    return prepared;
  bench.report.printHeader();
  for (Job &job : jobs) {
    if (!job.workload->request) {
      bench.report.addSkipped(*job.workload, describeMissing(*job.workload));
      continue;
    }
    Status measured = measure(bench, job);
    if (measured)
      continue;
    bench.report.addFailure(*job.workload, measured.error());
    // After a fault, nothing more can run in this process.
    if (!bench.device.synchronize())
      break;
  }
  bench.report.printSummary();
  return {};
}

static Status run() {
  if (!plot.empty() && sides != Sides::Both)
    return Error{"--plot compares the two sides, so it needs both"};
  if (Status status = checkDistinctFiles(
          {{"the list of workloads", input}},
          {{"--tune-log", tuneLog}, {"--csv", csv}, {"--plot", plot}});
      !status)
    return status;
  auto workloads = readSelectedWorkloads();
  if (!workloads)
    return workloads.error();
  Result<std::string> target = resolveArch(arch);
  if (!target)
    return target.error();
  auto device = CudaDevice::open();
  auto machine = Machine::get(*target, device ? device->get() : nullptr);
  if (!machine)
    return machine.error();
  // Holds programs, so it must end before the device.
  auto jobs = planJobs(*workloads, *machine);
  if (!jobs)
    return jobs.error();
  if (shouldList) {
    list(*jobs);
    return {};
  }

  if (!device)
    return Error{"the benchmark needs a GPU: " + device.error().message};
  CudaDevice &gpu = **device;
  if (!machine->target->runsOn(gpu.getCapability()))
    return Error{formatv("{0} cannot run {1} code", gpu.getName(), *target)};
  std::string title = formatv("{0}, {1} code", gpu.getName(), *target);
  llvm::outs() << title << '\n';
  Report report(llvm::outs(), *workloads);
  if (Status ran = measureAll({gpu, *target, report}, *jobs); !ran)
    return ran;

  // The log explains failures too, but results come only from a clean run.
  Status outcome = report.getStatus();
  std::vector<OutputFile> files;
  if (!tuneLog.empty())
    files.push_back({tuneLog, report.getTrials()});
  if (outcome && !csv.empty())
    files.push_back({csv, report.getCsv()});
  if (outcome && !plot.empty())
    files.push_back({plot, drawPlot(title, report.getSuites())});
  Status written = writeFiles(files);
  return outcome ? written : outcome;
}

int main(int argc, char **argv) {
  if (!parseCommandLine(
          argc, argv, category,
          "Checks and times library kernels beside cuBLAS and cuDNN\n"))
    return 1;
  return finish(run());
}
