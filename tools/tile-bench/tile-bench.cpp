//===- tile-bench.cpp - Checks and times library kernels ------------------===//

#include "Common/Progress.h"
#include "Common/Tool.h"
#include "Draw.h"
#include "Plot.h"
#include "Session.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace tile;
namespace cl = llvm::cl;
using llvm::formatv;
using llvm::StringRef;

static cl::OptionCategory category("tile-bench options");
static cl::opt<std::string> input(cl::Positional, cl::desc("<workloads.csv>"),
                                  cl::cat(category));
static cl::opt<unsigned>
    draw("draw", cl::desc("Draw N layers of real networks, in place of a list"),
         cl::value_desc("N"), cl::cat(category));
static cl::opt<uint64_t> seed("seed", cl::init(1),
                              cl::desc("Which draw to make (default: 1)"),
                              cl::value_desc("S"), cl::cat(category));
static cl::opt<bool>
    dynamic("dynamic",
            cl::desc("Also time each row through a plan for dynamic sizes"),
            cl::cat(category));
static cl::opt<bool>
    quick("quick", cl::desc("Check a few samples, and time a few rounds"),
          cl::cat(category));
static cl::opt<std::string>
    timings("timings", cl::desc("Append the time of every setting to a file"),
            cl::value_desc("file"), cl::cat(category));
static cl::opt<bool>
    resume("resume",
           cl::desc("Leave out the settings that the file of --timings has"),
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
    candidates("candidates", cl::init(kUsualCandidates),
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

static Result<std::vector<Workload>> readOrDrawWorkloads() {
  constexpr unsigned mostRows = 100000;
  if (input.empty() == (draw.getNumOccurrences() == 0))
    return Error{"give either a list of workloads or --draw=N"};
  if (input.empty() && (draw == 0 || draw > mostRows))
    return Error{formatv("--draw takes a count from 1 to {0}", mostRows)};
  if (input.empty())
    return drawWorkloads(draw, seed);
  if (seed.getNumOccurrences())
    return Error{"--seed needs --draw"};
  Result<std::string> contents = readFile(input);
  if (!contents)
    return contents.error();
  return readWorkloads(*contents, input);
}

static Result<std::vector<Workload>> readSelectedWorkloads() {
  auto workloads = readOrDrawWorkloads();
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

static Result<SessionOptions> readOptions() {
  if (!plot.empty() && sides != Sides::Both)
    return Error{"--plot compares the two sides, so it needs both"};
  if (dynamic && sides == Sides::Theirs)
    return Error{"--dynamic times our kernels, which --peer-only leaves out"};
  if (resume && timings.empty())
    return Error{"--resume needs --timings"};
  Result<std::vector<ParameterValues>> settings = readAttempts();
  if (!settings)
    return settings.error();
  bool isTuning = shouldTune || !tuneLog.empty();
  return SessionOptions{.sides = sides,
                        .attempts = *settings,
                        .top = std::max<size_t>(isTuning ? candidates : top, 1),
                        .tune = isTuning,
                        .tuneAfresh = !tuneLog.empty(),
                        .onProgress = showTuningProgress,
                        .dynamic = dynamic,
                        .effort = quick ? Effort::Quick : Effort::Full};
}

static Status list(llvm::ArrayRef<Job> jobs) {
  std::vector<std::string> refusals;
  for (const Job &job : jobs) {
    const Workload &workload = *job.workload;
    std::string line =
        workload.getLabel() + ": " +
        (job.skipped.empty() ? workload.request->str() : job.skipped);
    if (job.choices.empty())
      llvm::outs() << line << '\n';
    for (const ParameterValues &choice : job.choices)
      llvm::outs() << line << ' ' << formatParameters(choice) << '\n';
    if (dynamic && job.skipped.empty())
      llvm::outs() << "  dynamic: " << workload.getDynamicRequest() << '\n';
    if (!job.status)
      refusals.push_back(workload.location +
                         ": error: " + job.status.error().message);
  }
  return refusals.empty() ? Status() : Error{llvm::join(refusals, "\n")};
}

static Status run() {
  Result<SessionOptions> options = readOptions();
  if (!options)
    return options.error();
  if (Status status = checkDistinctFiles({{"the list of workloads", input}},
                                         {{"--tune-log", tuneLog},
                                          {"--timings", timings},
                                          {"--csv", csv},
                                          {"--plot", plot}});
      !status)
    return status;
  auto workloads = readSelectedWorkloads();
  if (!workloads)
    return workloads.error();
  Result<TimingLog> log = TimingLog();
  if (!timings.empty()) {
    log = TimingLog::open(timings, resume);
    if (!log)
      return log.error();
    options->timings = &*log;
  }
  Result<std::string> target = resolveArch(arch);
  if (!target)
    return target.error();
  auto device = CudaDevice::open();
  auto machine = Machine::get(*target, device ? device->get() : nullptr);
  if (!machine)
    return machine.error();
  auto jobs = planJobs(*workloads, *machine, *options);
  if (!jobs)
    return jobs.error();
  if (shouldList)
    return list(*jobs);

  if (!device)
    return Error{"the benchmark needs a GPU: " + device.error().message};
  CudaDevice &gpu = **device;
  if (!machine->target->runsOn(gpu.getCapability()))
    return Error{formatv("{0} cannot run {1} code", gpu.getName(), *target)};
  std::string title = formatv("{0}, {1} code", gpu.getName(), *target);
  llvm::outs() << title << '\n';
  Report report(llvm::outs(), *workloads, dynamic);
  if (Status ran = runJobs(gpu, *machine, *jobs, *options, report); !ran)
    return ran;

  // The log explains failures too, but results come only from a clean run.
  Status outcome = log->getStatus() ? report.getStatus() : log->getStatus();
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
