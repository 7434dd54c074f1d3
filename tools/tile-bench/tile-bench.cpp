//===- tile-bench.cpp - Checks and times library kernels ------------------===//
//-===//

#include "Common/Tool.h"
#include "Report.h"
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
    if (!llvm::is_contained(known, workload.*field))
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
  /// The model's choices; after tuning, the winner is first.
  std::vector<ParameterValues> choices;
  Result<Program> program = Error{};
};

/// What every row uses.
struct Bench {
  CudaDevice &device;
  std::string arch;
  Report &report;
};

} // namespace

static Result<std::vector<Job>> planJobs(llvm::ArrayRef<Workload> workloads,
                                         const Machine &machine) {
  std::vector<Job> jobs;
  for (const Workload &workload : workloads) {
    jobs.push_back({&workload});
    if (!workload.request)
      continue;
    auto choices = workload.request->chooseParameters(
        machine, workload.parameters, isTuning() ? candidates : 1u);
    if (!choices)
      return Error{workload.location + ": error: " + choices.error().message};
    jobs.back().choices = std::move(*choices);
  }
  return jobs;
}

static std::string describeMissing(const Workload &workload) {
  return "the library has no '" + workload.operation + "'";
}

static void list(llvm::ArrayRef<Job> jobs) {
  for (const Job &job : jobs) {
    const Workload &workload = *job.workload;
    llvm::outs() << formatv("{0}/{1}: {2}\n", workload.suite, workload.name,
                            workload.request
                                ? workload.request->str() + " " +
                                      formatParameters(job.choices.front())
                                : describeMissing(workload));
  }
}

static void build(const Bench &bench, Job &job) {
  const Request &request = *job.workload->request;
  Source source = request.getTemplate();
  source.parameters.insert(job.choices[0].begin(), job.choices[0].end());
  job.program = buildProgram(
      bench.device, source,
      {.arch = bench.arch, .arguments = Problem::describeArguments(request)});
}

static Status tuneAndBuild(const Bench &bench, Job &job,
                           const Problem &problem) {
  Result<Tuning> tuning =
      tune(bench.device, job.workload->request->getTemplate(),
           {.arch = bench.arch}, problem.getArguments(),
           {.candidates = job.choices, .searchAgain = !tuneLog.empty()});
  if (!tuning)
    return tuning.error();
  bench.report.addTrials(*job.workload, tuning->trials, job.choices.front());
  for (auto &[name, value] : job.choices.front())
    value = tuning->parameters[name];
  build(bench, job);
  return {};
}

static Status measure(const Bench &bench, Job &job, Peer &peer) {
  auto problem = Problem::create(bench.device, *job.workload->request);
  if (!problem)
    return problem.error();
  if (isTuning())
    if (Status tuned = tuneAndBuild(bench, job, *problem); !tuned)
      return tuned;
  if (!job.program)
    return job.program.error();
  auto measurement = problem->measure(*job.program, peer);
  if (!measurement)
    return measurement.error();
  if (*measurement)
    bench.report.addMeasurement(*job.workload, **measurement, job.choices[0]);
  else
    bench.report.addSkipped(*job.workload, peer.getName() + " cannot run it");
  return {};
}

static Status measureAll(const Bench &bench, std::span<Job> jobs) {
  // The peer is slow to load, so the kernels compile meanwhile.
  llvm::DefaultThreadPool threads;
  for (Job &job : jobs)
    if (job.workload->request && !isTuning())
      threads.async([&] { build(bench, job); });
  Result<std::unique_ptr<Peer>> peer = openCublasLt(bench.device);
  threads.wait();
  if (!peer)
    return peer.error();

  bench.report.printHeader();
  for (Job &job : jobs) {
    if (!job.workload->request) {
      bench.report.addSkipped(*job.workload, describeMissing(*job.workload));
      continue;
    }
    Status measured = measure(bench, job, **peer);
    if (measured)
      continue;
    bench.report.addFailure(
        *job.workload,
        {formatv("with {0}: {1}", formatParameters(job.choices[0]),
                 measured.error().message)});
    // After a fault, nothing more can run in this process.
    if (!bench.device.synchronize())
      break;
  }
  bench.report.printSummary();
  return {};
}

static Status run() {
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
  llvm::outs() << formatv("{0}, {1} code\n", gpu.getName(), *target);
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
  Status written = writeFiles(files);
  return outcome ? written : outcome;
}

int main(int argc, char **argv) {
  if (!parseCommandLine(argc, argv, category,
                        "Checks and times library kernels beside cuBLAS\n"))
    return 1;
  return finish(run());
}
