//===- RunPtx.cpp - Runs one kernel of anyone's PTX -----------------------===//

#include "Common/Tool.h"
#include "Session.h"
#include "tile/Runner/Arrays.h"
#include "tile/Runner/Run.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace tile;
using llvm::formatv;
using llvm::StringRef;

/// The simulator's parser finds the parameters, whichever device runs the PTX.
static Result<PtxEntry> findEntry(const Source &source, StringRef name) {
  std::unique_ptr<Simulator> simulator = createSimulator();
  Result<std::unique_ptr<Module>> module =
      simulator->load(source.contents, source.name);
  if (!module)
    return module.error();
  std::vector<PtxEntry> entries = simulator->getEntries(**module);
  for (const PtxEntry &entry : entries)
    if (entry.name == name || (name.empty() && entries.size() == 1))
      return entry;
  return Error{formatv("--entry must name a kernel of {0}, which has: {1}",
                       source.name,
                       llvm::map_range(entries, [](const PtxEntry &entry) {
                         return StringRef(entry.name);
                       }))};
}

/// The type in which a parameter takes the number `text`.
static std::optional<ElementType>
getScalarType(const PtxEntry::Parameter &parameter, StringRef text) {
  int64_t integer = 0;
  bool isReal =
      parameter.type.starts_with('f') ||
      (parameter.type.starts_with('b') && text.getAsInteger(0, integer));
  return parseElementType((isReal ? "f" : "i") +
                          std::to_string(8 * parameter.bytes));
}

static Result<Array> parseParameter(const PtxEntry::Parameter &parameter,
                                    StringRef text,
                                    llvm::ArrayRef<Array> earlier,
                                    plan::ArgumentType &type, uint64_t seed) {
  double number = 0;
  type.isBuffer = !llvm::to_float(text, number);
  if (type.isBuffer && parameter.bytes == sizeof(DeviceAddress))
    return parseArgument(text, nullptr, earlier, seed);
  std::optional<ElementType> scalar = getScalarType(parameter, text);
  if (type.isBuffer || !scalar)
    return Error{formatv("the parameter has {0} bytes", parameter.bytes)};
  type.element = *scalar;
  return parseArgument(text, &type, earlier, seed);
}

static Status launchKernel(const RunOptions &options, const Source &source,
                           const PtxEntry &entry, llvm::ArrayRef<Array> arrays,
                           llvm::ArrayRef<plan::ArgumentType> types) {
  SimulatorOptions lenient = options.simulator;
  lenient.allowOmittedFences = true;
  Result<Executor> executor =
      Executor::open(options.device == DeviceKind::Gpu ? DeviceKind::Gpu
                                                       : DeviceKind::Simulator,
                     /*arch=*/{}, lenient);
  if (!executor)
    return executor.error();
  Device &device = executor->getDevice();
  Result<DeviceArguments> arguments =
      DeviceArguments::upload(device, arrays, types);
  if (!arguments)
    return arguments.error();
  Result<std::unique_ptr<Module>> module =
      device.load(source.contents, source.name);
  if (!module)
    return module.error();
  Result<std::unique_ptr<Kernel>> kernel = (*module)->getKernel(entry.name);
  if (!kernel)
    return kernel.error();

  std::vector<std::span<const std::byte>> parameters;
  for (auto [argument, parameter] :
       llvm::zip_equal(arguments->get(), entry.parameters))
    parameters.push_back(
        std::as_bytes(std::span(&argument.bits, 1)).first(parameter.bytes));
  LaunchShape shape{.block = options.block};
  llvm::copy(options.grid, shape.grid.begin());
  auto launch = [&] { return (*kernel)->launch(shape, parameters); };
  if (Status status = launch(); !status)
    return status;
  if (Status status = arguments->download(); !status)
    return status;
  executor->announce(entry.name);
  printArguments(options, arrays);
  return options.bench ? executor->bench(launch) : Status();
}

Status tile::runPtx(const RunOptions &options) {
  if (options.check || options.tune || options.tuned ||
      options.device == DeviceKind::Reference)
    return Error{"--check, tuning and the reference interpreter need tile IR, "
                 "and not PTX"};
  if (options.block.threads == 0 || options.block.clusterSize == 0 ||
      options.grid.size() > 3 || llvm::is_contained(options.grid, 0U))
    return Error{"PTX needs --block=N and --grid=X[,Y,Z], all positive"};
  Result<Source> source = readSource(options.path, {});
  if (!source)
    return source.error();
  Result<PtxEntry> entry = findEntry(*source, options.entry);
  if (!entry)
    return entry.error();
  if (options.arguments.size() != entry->parameters.size())
    return Error{formatv("'{0}' takes {1} arguments, but was given {2}",
                         entry->name, entry->parameters.size(),
                         options.arguments.size())};
  if (Status status = checkOutputs(options, options.arguments.size()); !status)
    return status;

  std::vector<Array> arrays;
  std::vector<plan::ArgumentType> types(options.arguments.size());
  for (auto [parameter, text, type] :
       llvm::zip_equal(entry->parameters, options.arguments, types)) {
    Result<Array> array =
        parseParameter(parameter, text, arrays, type, options.seed);
    if (!array)
      return Error{formatv("argument {0} of '{1}' cannot be '{2}': {3}",
                           arrays.size(), entry->name, text,
                           array.error().message)};
    arrays.push_back(*array);
  }
  Status status = launchKernel(options, *source, *entry, arrays, types);
  return status ? saveArguments(options, arrays) : status;
}
