//===- Compiler.cpp - The C API's compilation -----------------------------===//

#include "tile-c/Compiler.h"

#include "Guard.h"
#include "Handles.h"
#include "Isolation.h"
#include "tile/Compiler/PlanCache.h"
#include "tile/Driver/TuningCache.h"
#include "tile/Library/Generate.h"
#include "llvm/ADT/StringExtras.h"

using namespace tile;
using namespace tile::capi;
using llvm::StringRef;

struct TileCompileOptions {
  std::string arch;
  std::shared_ptr<SharedDevice> device;
  std::string entry;
  std::string sourceName;
  ParameterValues parameters;
  bool explain = false;
  bool caching = true;
  bool tuned = false;
  TileDiagnosticHandler handler = nullptr;
  void *userData = nullptr;
  /// A setter had no memory, which the next compilation reports.
  bool isIncomplete = false;
};

TileCompileOptions *tileCompileOptionsCreate() {
  return new (std::nothrow) TileCompileOptions;
}

void tileCompileOptionsDestroy(TileCompileOptions *options) { delete options; }

template <typename Change>
static void change(TileCompileOptions *options, const Change &apply) {
  if (!options)
    return;
  TileError *error = guard([&] {
    apply();
    return Status();
  });
  options->isIncomplete |= error != nullptr;
  tileErrorDestroy(error);
}

void tileCompileOptionsSetArch(TileCompileOptions *options, const char *arch) {
  change(options, [&] { options->arch = StringRef(arch); });
}

void tileCompileOptionsSetDevice(TileCompileOptions *options,
                                 const TileDevice *device) {
  change(options, [&] { options->device = device ? device->shared : nullptr; });
}

void tileCompileOptionsSetEntry(TileCompileOptions *options,
                                const char *entry) {
  change(options, [&] { options->entry = StringRef(entry); });
}

void tileCompileOptionsSetSourceName(TileCompileOptions *options,
                                     const char *name) {
  change(options, [&] { options->sourceName = StringRef(name); });
}

void tileCompileOptionsSetParameter(TileCompileOptions *options,
                                    const char *name, const char *value) {
  change(options, [&] {
    if (value)
      options->parameters[StringRef(name).str()] = value;
    else
      options->parameters.erase(StringRef(name).str());
  });
}

void tileCompileOptionsSetExplain(TileCompileOptions *options, int explain) {
  change(options, [&] { options->explain = explain; });
}

void tileCompileOptionsSetCaching(TileCompileOptions *options, int caching) {
  change(options, [&] { options->caching = caching; });
}

void tileCompileOptionsSetTuned(TileCompileOptions *options, int tuned) {
  change(options, [&] { options->tuned = tuned; });
}

void tileCompileOptionsSetDiagnosticHandler(TileCompileOptions *options,
                                            TileDiagnosticHandler handler,
                                            void *userData) {
  change(options, [&] {
    options->handler = handler;
    options->userData = userData;
  });
}

static Result<Target::Choice> chooseArch(const TileCompileOptions &options) {
  if (!options.arch.empty())
    return Target::Choice{options.arch};
  if (!options.device)
    return Target::Choice{Target::kDefaultName};
  if (std::optional<Target::Choice> choice =
          Target::choose(options.device->capability,
                         options.device->gpu ? CudaDevice::queryDriverVersion()
                                             : std::nullopt))
    return *choice;
  return Error{"the device (" + options.device->name + ") is an sm_" +
               std::to_string(options.device->capability) +
               ", and the oldest target is " +
               Target::getAll().front().name.str()};
}

/// Gives the program to compile for an arch. The status fails if tuned
/// settings are wanted, and there are none.
using SourceMaker = llvm::function_ref<Result<Source>(
    const TileCompileOptions &, const std::string &, Status &)>;

static Result<Compilation> compileWith(const TileCompileOptions &options,
                                       SourceMaker makeSource) {
  if (options.isIncomplete)
    return Error{"out of memory"};
  Result<Target::Choice> choice = chooseArch(options);
  if (!choice)
    return choice.error();
  std::string arch = choice->arch.str();
  Status foundTuned;
  Result<Source> source = makeSource(options, arch, foundTuned);
  if (!source)
    return source.error();
  if (!options.sourceName.empty())
    source->name = options.sourceName;
  Result<Machine> machine =
      Machine::get(arch, options.device ? options.device->gpu : nullptr);
  if (!machine)
    return machine.error();
  CompileOptions converted = machine->getOptions();
  converted.entry = options.entry;
  converted.explain = options.explain;
  Result<Compilation> compilation =
      options.caching ? PlanCache::getDefault().compile(*source, converted)
                      : compile(*source, converted);
  if (compilation && !choice->warning.empty())
    compilation->addWarning(choice->warning);
  if (compilation && !foundTuned)
    compilation->addWarning(foundTuned.error().message);
  return compilation;
}

static TileError *compileAndReport(const char *function, Required input,
                                   const TileCompileOptions *given,
                                   TilePlan **plan, SourceMaker makeSource) {
  const TileCompileOptions defaults;
  const TileCompileOptions &options = given ? *given : defaults;
  std::vector<std::pair<TileSeverity, std::string>> messages;
  auto run = [&]() -> Status {
    Result<Compilation> compilation = compileWith(options, makeSource);
    if (!compilation)
      return compilation.error();
    if (!compilation->warnings.empty())
      messages.emplace_back(TILE_SEVERITY_WARNING, compilation->warnings);
    for (StringRef line : llvm::split(compilation->explanation, '\n'))
      if (!line.empty())
        messages.emplace_back(TILE_SEVERITY_REMARK, line);
    *plan = new TilePlan{std::move(compilation->plan)};
    return {};
  };
  TileError *error =
      guard(function, {clearResult(plan), input}, [] { return Status(); });
  if (!error)
    error = runIsolated(std::ref(run));

  if (!options.handler)
    return error;
  for (const auto &[severity, message] : messages)
    options.handler(severity, message.c_str(), options.userData);
  if (error)
    options.handler(TILE_SEVERITY_ERROR, tileErrorGetMessage(error),
                    options.userData);
  return error;
}

TileError *tileCompile(const char *source, size_t bytes,
                       const TileCompileOptions *options, TilePlan **plan) {
  return compileAndReport(
      __func__, {"source", source != nullptr}, options, plan,
      [&](const TileCompileOptions &actual, const std::string &arch,
          Status &foundTuned) {
        Source program{.contents = {source, bytes},
                       .parameters = actual.parameters};
        // Its imports lie beside it.
        if (!actual.sourceName.empty())
          program.name = actual.sourceName;
        if (actual.tuned)
          foundTuned =
              useTunedSettings(program, {.arch = arch, .entry = actual.entry});
        return program;
      });
}

TileError *tileCompileRequest(const char *request,
                              const TileCompileOptions *options,
                              TilePlan **plan) {
  return compileAndReport(
      __func__, {"request", request != nullptr}, options, plan,
      [&](const TileCompileOptions &actual, const std::string &arch,
          Status &foundTuned) {
        const CudaDevice *gpu = actual.device ? actual.device->gpu : nullptr;
        return actual.tuned
                   ? generateTunedKernel(request, arch, actual.parameters, gpu,
                                         foundTuned)
                   : generateKernel(request, arch, actual.parameters, gpu);
      });
}
