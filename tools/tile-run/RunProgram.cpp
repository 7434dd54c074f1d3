//===- RunProgram.cpp - Runs tile IR, or a launch plan --------------------===//

#include "Common/Progress.h"
#include "Common/Tool.h"
#include "Session.h"
#include "tile/Compiler/PlanCache.h"
#include "tile/Driver/Tuner.h"
#include "tile/Driver/TuningCache.h"
#include "tile/Library/Machine.h"
#include "tile/Runner/Arrays.h"
#include "tile/Runner/Run.h"
#include "llvm/Support/FormatVariadic.h"

using namespace tile;
using llvm::formatv;
using llvm::outs;

namespace {

class ProgramRun {
public:
  explicit ProgramRun(const RunOptions &options) : options(options) {}

  Status read();
  Status run();

private:
  Status readPlan();
  Status runOnDevice();
  Status tuneParameters(CudaDevice &gpu, const CompileOptions &compileOptions,
                        std::span<const Argument> arguments);
  Status build(const Executor &executor, std::span<const Argument> arguments);
  Status check(llvm::ArrayRef<Array> inputs) const;

  const RunOptions &options;
  Source source;
  std::string arch;
  plan::Entry signature;
  std::optional<Plan> plan;
  std::vector<Array> arrays;
};

} // namespace

Status ProgramRun::readPlan() {
  if (options.check || options.tune || options.tuned ||
      options.device == DeviceKind::Reference)
    return Error{"--check, tuning and the reference interpreter need tile IR, "
                 "and not a launch plan"};
  Result<Plan> parsed = Plan::parse(source.contents);
  if (!parsed)
    return Error{source.name + ": " + parsed.error().message};
  plan = std::move(*parsed);
  Result<const plan::Entry *> entry = plan->getEntry(options.entry);
  if (!entry)
    return entry.error();
  signature = **entry;
  return {};
}

Status ProgramRun::read() {
  Result<Source> file = readSource(options.path, options.definitions);
  if (!file)
    return file.error();
  source = std::move(*file);
  if (llvm::StringRef(options.path).ends_with(".json")) {
    if (Status status = readPlan(); !status)
      return status;
  } else if (Result<plan::Entry> entry = readSignature(source, options.entry)) {
    signature = std::move(*entry);
  } else {
    return entry.error();
  }

  // A plan's PTX may be for one chip of its target's family.
  bool isExact = plan && getPtxTarget(plan->ptx) == plan->arch + "a";
  Result<std::string> target =
      resolveArch(plan ? plan->arch + (isExact ? "a" : "") : options.arch);
  if (!target)
    return target.error();
  arch = *target;
  Result<std::vector<Array>> arguments =
      parseArguments(options.arguments, signature, options.seed);
  if (!arguments)
    return arguments.error();
  arrays = std::move(*arguments);
  return checkOutputs(options, arrays.size(), listImports(source));
}

Status ProgramRun::tuneParameters(CudaDevice &gpu,
                                  const CompileOptions &compileOptions,
                                  std::span<const Argument> arguments) {
  Result<Tuning> tuning =
      tune(gpu, source, compileOptions, arguments,
           {.count = options.candidates, .onProgress = showTuningProgress});
  if (!tuning)
    return tuning.error();
  for (const Trial &trial : tuning->trials)
    outs() << "tried " << formatParameters(trial.parameters) << ": "
           << (trial.failure.empty()
                   ? formatv("{0:f2} microseconds", trial.microseconds).str()
                   : llvm::StringRef(trial.failure).split('\n').first.str())
           << "\n";
  outs() << (tuning->trials.empty() ? "remembered: " : "tuned: ")
         << formatParameters(tuning->parameters) << "\n";
  source.parameters = tuning->parameters;
  return {};
}

Status ProgramRun::build(const Executor &executor,
                         std::span<const Argument> arguments) {
  Result<Machine> machine = Machine::get(arch, executor.getGpu());
  if (!machine)
    return machine.error();
  CompileOptions compileOptions = machine->getOptions();
  compileOptions.entry = signature.name;
  if (!options.general)
    compileOptions.arguments.emplace(arguments.begin(), arguments.end());
  if (options.tune)
    if (Status status =
            tuneParameters(*executor.getGpu(), compileOptions, arguments);
        !status)
      return status;
  Status found = options.tuned && !options.tune
                     ? useTunedSettings(source, compileOptions)
                     : Status();
  compileOptions.explain = options.explain;
  Result<Compilation> compilation =
      PlanCache::getDefault().compile(source, compileOptions);
  if (!compilation)
    return compilation.error();
  if (!found)
    compilation->addWarning(found.error().message);
  printRemarks(*compilation);
  plan = std::move(compilation->plan);
  return {};
}

Status ProgramRun::check(llvm::ArrayRef<Array> inputs) const {
  Result<CheckReport> report =
      checkResults(source, signature.name, inputs, arrays);
  if (!report)
    return report.error();
  outs() << "check passed: " << report->elements
         << " elements match the reference interpreter";
  if (report->worstShare == 0)
    outs() << " exactly\n";
  else
    outs() << formatv("; the largest error is {0:f2} of its tolerance\n",
                      report->worstShare);
  return {};
}

Status ProgramRun::runOnDevice() {
  Result<Executor> executor = Executor::open(
      options.tune ? DeviceKind::Gpu : options.device, arch, options.simulator);
  if (!executor)
    return Error{(options.tune ? "--tune needs a GPU, but " : "") +
                 executor.error().message};
  Result<std::vector<Array>> inputs =
      cloneArguments(options.check ? arrays : std::vector<Array>());
  if (!inputs)
    return inputs.error();
  Device &device = executor->getDevice();
  Result<DeviceArguments> arguments =
      DeviceArguments::upload(device, arrays, signature.arguments);
  if (!arguments)
    return arguments.error();
  if (!plan)
    if (Status status = build(*executor, arguments->get()); !status)
      return status;
  Result<Program> program = Program::load(device, *plan, signature.name);
  if (!program)
    return program.error();

  if (options.explain)
    if (Result<std::string> choice = program->explainVariant(arguments->get()))
      llvm::errs() << *choice;
  auto launch = [&] { return program->launch(arguments->get()); };
  if (Status status = launch(); !status)
    return status;
  if (Status status = arguments->download(); !status)
    return status;
  const plan::Variant *variant = *program->selectVariant(arguments->get());
  executor->announce(variant->name + " for " + plan->arch);
  printArguments(options, arrays);
  if (options.check)
    if (Status status = check(*inputs); !status)
      return status;
  return options.bench ? executor->bench(launch) : Status();
}

Status ProgramRun::run() {
  if (options.device != DeviceKind::Reference) {
    Status status = runOnDevice();
    return status ? saveArguments(options, arrays) : status;
  }
  if (Status status =
          runOnReference(source, signature.name, arrays,
                         [](std::string_view text) { llvm::outs() << text; });
      !status)
    return status;
  outs() << "ran " << signature.name << " on the reference interpreter\n";
  printArguments(options, arrays);
  if (options.check)
    outs() << "nothing to check: these results are the reference\n";
  return saveArguments(options, arrays);
}

Status tile::runProgram(const RunOptions &options) {
  if (options.tune && options.device > DeviceKind::Gpu)
    return Error{"--tune needs a GPU, because only that has times"};
  if (options.bench && options.device == DeviceKind::Reference)
    return Error{"--bench needs a GPU or the simulator"};
  ProgramRun run(options);
  Status status = run.read();
  return status ? run.run() : status;
}
