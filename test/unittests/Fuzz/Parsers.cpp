//===- Parsers.cpp - Our parsers, as targets for a fuzzer -----------------===//

#include "Parsers.h"

#include "Workload.h"
#include "tile/Language/Language.h"
#include "tile/Runtime/Npy.h"
#include "tile/Runtime/Program.h"
#include "tile/Simulator/Simulator.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ErrorHandling.h"

using namespace tile;
using llvm::StringRef;

static void require(bool holds, const char *property) {
  if (!holds)
    llvm::reportFatalInternalError(llvm::Twine("it is untrue that ") +
                                   property);
}

/// Each kernel also runs briefly, with a pointer in every parameter.
static bool runPtx(std::string_view input) {
  auto simulator = createSimulator({.stepLimit = 2000, .workerThreads = 1});
  auto module = simulator->load(input, "fuzz.ptx");
  if (!module)
    return false;
  DeviceAddress buffer = *simulator->allocate(4096);
  for (const PtxEntry &entry : simulator->getEntries(**module)) {
    std::vector<std::vector<std::byte>> values;
    for (const PtxEntry::Parameter &parameter : entry.parameters) {
      std::vector<std::byte> &value =
          values.emplace_back(std::min<size_t>(parameter.bytes, 4096));
      std::copy_n(std::as_bytes(std::span(&buffer, 1)).begin(),
                  std::min(value.size(), sizeof buffer), value.begin());
    }
    std::vector<std::span<const std::byte>> parameters(values.begin(),
                                                       values.end());
    if (auto kernel = (*module)->getKernel(entry.name))
      std::ignore = (*kernel)->launch({.block = {128, 4096}}, parameters);
  }
  return true;
}

static bool runNpy(std::string_view input) {
  Result<Array> array = parseNpy(input, UnsignedIntegers::KeepValue);
  if (!array)
    return false;
  std::string written = *formatNpy(*array);
  Result<Array> again = parseNpy(written, UnsignedIntegers::KeepValue);
  require(again && again->getShape() == array->getShape() &&
              *formatNpy(*again) == written,
          "an array reads as it was written");
  return true;
}

static Result<std::unique_ptr<Request>> parseRequest(StringRef text) {
  llvm::SmallVector<StringRef> words;
  llvm::SplitString(text, words);
  if (words.empty())
    return Error{};
  return Request::parse(
      words[0], std::vector<std::string>(words.begin() + 1, words.end()));
}

/// A request, and on a second line a target and the parameters to fix.
static bool runRequest(std::string_view input) {
  auto [text, rest] = StringRef(input).split('\n');
  auto request = parseRequest(text);
  if (!request)
    return false;
  auto again = parseRequest((*request)->str());
  require(again && (*again)->str() == (*request)->str(),
          "a request reads as it prints");

  llvm::SmallVector<StringRef> words;
  llvm::SplitString(rest, words);
  if (words.empty())
    return true;
  ParameterValues fixed;
  for (StringRef word : llvm::drop_begin(words))
    if (!parseParameterDefinition(word, fixed))
      return false;
  Result<Machine> machine = Machine::get(words[0]);
  return machine && (*request)->generate(*machine, fixed);
}

static bool runParameters(std::string_view input) {
  Result<KernelTemplate> kernel = KernelTemplate::parse(input, "fuzz.mlir");
  if (!kernel)
    return false;
  Result<std::string> text = kernel->expand();
  require(!text || StringRef(*text).count('\n') == StringRef(input).count('\n'),
          "expansion keeps every line in its place");
  // Thousands of combinations are legal, and only slow.
  if (StringRef(input).count(',') < 12)
    std::ignore = kernel->getCandidates();
  return bool(text);
}

namespace {

/// Accepts every module and every launch.
class IdleDevice final : public Device {
  struct IdleKernel final : Kernel {
    Result<uint32_t> getResidentBlocks(const BlockShape &) override {
      return 4;
    }
    Status launch(const LaunchShape &,
                  std::span<const std::span<const std::byte>>) override {
      return {};
    }
  };
  struct IdleModule final : Module {
    Result<std::unique_ptr<Kernel>> getKernel(std::string_view) override {
      return {std::make_unique<IdleKernel>()};
    }
  };

  std::string getName() const override { return "idle"; }
  Result<DeviceAddress> allocate(size_t) override { return 256; }
  void release(DeviceAddress) override {}
  Status write(DeviceAddress, std::span<const std::byte>) override {
    return {};
  }
  Status read(std::span<std::byte>, DeviceAddress) override { return {}; }
  Status synchronize() override { return {}; }
  Result<TensorMap> encodeTensorMap(const TensorMapSpec &spec) override {
    return simulator->encodeTensorMap(spec);
  }
  Result<std::unique_ptr<Module>> load(std::string_view,
                                       std::string_view) override {
    return {std::make_unique<IdleModule>()};
  }

  std::unique_ptr<Simulator> simulator = createSimulator();
};

} // namespace

static std::vector<Argument> makeArguments(const plan::Entry &entry) {
  auto settle = [](std::vector<int64_t> extents) {
    std::ranges::replace(extents, plan::kDynamic, 16);
    return extents;
  };
  std::vector<Argument> arguments;
  arguments.reserve(entry.arguments.size());
  for (const plan::ArgumentType &type : entry.arguments)
    arguments.push_back({type.element, type.isBuffer,
                         (arguments.size() + 1) << 32, settle(type.sizes),
                         settle(type.strides)});
  return arguments;
}

static bool runPlan(std::string_view input) {
  Result<Plan> plan = Plan::parse(input);
  if (!plan)
    return false;
  std::string json = plan->toJson();
  Result<Plan> again = Plan::parse(json);
  require(again && again->toJson() == json, "a plan reads as it was written");
  // A loop need not end.
  if (StringRef(json).contains("\"loop\""))
    return true;
  IdleDevice device;
  for (const plan::Entry &entry : plan->entries)
    if (Result<Program> program = Program::load(device, *plan, entry.name))
      std::ignore = program->launch(makeArguments(program->getEntry()));
  return true;
}

static bool runLanguage(std::string_view input) {
  // A file that it imports could be any on this machine.
  if (StringRef(input).contains("import") && StringRef(input).contains('"'))
    return false;
  std::vector<llvm::SMDiagnostic> errors =
      language::diagnose(input, "fuzz.tile");
  for (const llvm::SMDiagnostic &error : errors)
    require(!error.getMessage().starts_with("internal error"),
            "the IR that is built is valid");
  return errors.empty();
}

static bool runWorkloads(std::string_view input) {
  return bool(readWorkloads(input, "fuzz.csv"));
}

std::span<const FuzzedParser> tile::getFuzzedParsers() {
  static constexpr FuzzedParser parsers[] = {
      {"ptx", runPtx},          {"npy", runNpy},
      {"request", runRequest},  {"parameters", runParameters},
      {"plan", runPlan},        {"workloads", runWorkloads},
      {"language", runLanguage}};
  return parsers;
}

static const FuzzedParser *chosen = nullptr;

// NOLINTBEGIN(readability-*): libFuzzer fixes these names and signatures.
extern "C" int LLVMFuzzerInitialize(int *count, char ***words) {
  // libFuzzer leaves alone the options that have two dashes.
  for (StringRef word : std::span(*words, *count))
    for (const FuzzedParser &parser : getFuzzedParsers())
      if (word == "--parser=" + std::string(parser.name))
        chosen = &parser;
  if (!chosen)
    llvm::reportFatalUsageError("--parser=NAME must name a folder of seeds");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  chosen->run({reinterpret_cast<const char *>(data), size});
  return 0;
}
// NOLINTEND(readability-*)
