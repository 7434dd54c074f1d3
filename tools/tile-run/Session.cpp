//===- Session.cpp - The parts of a run that all kinds of input share -----===//

#include "Session.h"

#include "Common/Tool.h"
#include "tile/Driver/Measurement.h"
#include "tile/Runner/Arrays.h"
#include "tile/Runtime/Npy.h"
#include "tile/Target/Target.h"
#include "llvm/Support/FormatVariadic.h"

using namespace tile;
using llvm::ArrayRef;
using llvm::formatv;
using llvm::outs;
using llvm::StringRef;

static Result<std::unique_ptr<CudaDevice>> openGpu(StringRef arch) {
  Result<int> capability = CudaDevice::queryCapability();
  if (!capability)
    return capability.error();
  if (!arch.empty() && !cantFail(Target::lookup(arch)).runsOn(*capability))
    return Error{formatv("the GPU is an sm_{0}, which cannot run code for {1}",
                         *capability, arch)};
  return CudaDevice::open();
}

Result<Executor> Executor::open(DeviceKind kind, StringRef arch,
                                const SimulatorOptions &options) {
  Executor executor;
  if (kind != DeviceKind::Simulator) {
    Result<std::unique_ptr<CudaDevice>> gpu = openGpu(arch);
    if (gpu)
      executor.gpu = std::move(*gpu);
    else if (kind == DeviceKind::Gpu)
      return gpu.error();
  }
  if (!executor.gpu)
    executor.simulator = createSimulator(options);
  return executor;
}

Device &Executor::getDevice() const {
  return gpu ? static_cast<Device &>(*gpu) : *simulator;
}

void Executor::announce(StringRef what) const {
  outs() << "ran " << what << " on the "
         << (gpu ? "GPU, " + gpu->getName() : "simulator") << "\n";
}

Status Executor::bench(const std::function<Status()> &launch) const {
  if (simulator) {
    outs() << simulator->getCounters().format();
    return {};
  }
  constexpr int rounds = 31;
  Result<std::vector<double>> medians =
      timeInTurn(*gpu, std::array{Contender{launch}}, rounds);
  if (!medians)
    return medians.error();
  outs() << formatv("time: {0:f2} microseconds (the median of {1} runs, each "
                    "from a flushed L2)\n",
                    medians->front(), rounds);
  return {};
}

namespace {
struct Save {
  size_t index = 0;
  StringRef path;
};
} // namespace

static std::optional<Save> parseSave(StringRef text) {
  auto [index, path] = text.split('=');
  Save save{.path = path};
  if (index.getAsInteger(10, save.index) || path.empty())
    return std::nullopt;
  return save;
}

Status tile::checkOutputs(const RunOptions &options, size_t numArguments,
                          std::vector<PathOption> inputs) {
  std::vector<size_t> indices(options.prints.begin(), options.prints.end());
  inputs.push_back({"the program", options.path});
  std::vector<PathOption> outputs;
  for (auto [index, text] : llvm::enumerate(options.arguments))
    if (std::optional<StringRef> path = getArgumentFile(text))
      inputs.push_back({formatv("argument {0}", index), path->str()});
  for (StringRef text : options.saves) {
    std::optional<Save> save = parseSave(text);
    if (!save)
      return Error{formatv("--save takes INDEX=FILE.npy, and not '{0}'", text)};
    indices.push_back(save->index);
    outputs.push_back({formatv("--save {0}", save->index), save->path.str()});
  }
  for (size_t index : indices)
    if (index >= numArguments)
      return Error{formatv("there is no argument {0} to save or print: there "
                           "are {1}, counted from 0",
                           index, numArguments)};
  return checkDistinctFiles(inputs, outputs);
}

void tile::printArguments(const RunOptions &options,
                          ArrayRef<Array> arguments) {
  for (unsigned index : options.prints)
    outs() << "argument " << index << ": " << formatArray(arguments[index]);
  // What goes to standard error next must follow this.
  outs().flush();
}

Status tile::saveArguments(const RunOptions &options,
                           ArrayRef<Array> arguments) {
  std::vector<OutputFile> files;
  for (StringRef text : options.saves) {
    Save save = *parseSave(text);
    Result<std::string> contents = formatNpy(arguments[save.index]);
    if (!contents)
      return contents.error();
    files.push_back({save.path.str(), std::move(*contents)});
  }
  return writeFiles(files);
}
