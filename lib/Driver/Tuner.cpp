//===- Tuner.cpp - Finds a kernel's fastest parameters on a GPU -----------===//

#include "tile/Driver/Tuner.h"

#include "tile/Driver/ProgramQueue.h"
#include "tile/Driver/TuningCache.h"
#include "tile/Language/Language.h"
#include "tile/Tuning/Candidates.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FormatVariadic.h"

using namespace tile;
using llvm::formatv;

/// Of every allocation. An address matters to the code only modulo this.
constexpr uint64_t kAlignment = 256;

namespace {

/// The caller's arguments, with copies for the buffers that a program writes.
class ScratchArguments {
public:
  ScratchArguments(CudaDevice &device, std::span<const Argument> originals)
      : device(device), originals(originals),
        arguments(originals.begin(), originals.end()) {}

  /// Adds a copy of each buffer that `entry` writes, unless there is one.
  Status protectFrom(const plan::Entry &entry);
  /// Gives the copies the contents of the originals.
  Status reset() const;

  std::span<const Argument> get() const { return arguments; }

private:
  struct Copy {
    DeviceMemory memory;
    DeviceAddress from;
    DeviceAddress to;
    size_t bytes;
  };

  CudaDevice &device;
  std::span<const Argument> originals;
  std::vector<Argument> arguments;
  std::vector<Copy> copies;
};

} // namespace

Status ScratchArguments::protectFrom(const plan::Entry &entry) {
  for (auto [type, original, argument] :
       llvm::zip(entry.arguments, originals, arguments)) {
    if (!type.isWritten || !original.isBuffer ||
        argument.bits != original.bits || llvm::is_contained(original.sizes, 0))
      continue;
    int64_t before = 0;
    int64_t after = 1;
    for (auto [size, stride] : llvm::zip(original.sizes, original.strides))
      (stride < 0 ? before : after) += (size - 1) * std::abs(stride);
    before = getStorageBytes(original.type, before);
    after = getStorageBytes(original.type, after);

    DeviceAddress from = original.bits - before;
    size_t bytes = before + after;
    auto memory = DeviceMemory::allocate(device, from % kAlignment + bytes);
    if (!memory)
      return memory.error();
    DeviceAddress to = memory->getAddress() + from % kAlignment;
    argument.bits = to + before;
    copies.push_back({std::move(*memory), from, to, bytes});
  }
  return {};
}

Status ScratchArguments::reset() const {
  for (const Copy &copy : copies)
    if (Status copied = device.copy(copy.to, copy.from, copy.bytes); !copied)
      return copied;
  return {};
}

static std::vector<ParameterDeclaration> getParameters(const Source &source) {
  if (language::isLanguage(source.contents))
    return language::KernelFile(source.contents, source.name).getParameters();
  auto kernel = KernelTemplate::parse(source.contents, source.name);
  return kernel ? kernel->getParameters() : std::vector<ParameterDeclaration>();
}

Result<std::vector<ParameterValues>>
tile::listSettings(const Source &source, const CompileOptions &options,
                   size_t count) {
  Source open = source;
  for (const ParameterDeclaration &parameter : getParameters(source))
    if (!parameter.candidates.empty())
      open.parameters.emplace(parameter.name, "auto");
  Result<std::vector<Candidate>> ranked = rankSettings(open, options, count);
  if (!ranked)
    return ranked.error();
  std::vector<ParameterValues> settings;
  for (Candidate &candidate : *ranked)
    settings.push_back(std::move(candidate.settings));
  return settings;
}

static bool isRange(llvm::StringRef value) { return value.contains(".."); }

/// The source's parameters, with `settings` for those that they leave open.
static ParameterValues settle(ParameterValues given,
                              const ParameterValues &settings) {
  for (const auto &[name, value] : settings)
    if (std::string &old = given.emplace(name, value).first->second;
        old == "auto" || isRange(old))
      old = value;
  return given;
}

static Result<std::vector<ParameterValues>>
getCandidates(const Source &source, const CompileOptions &compileOptions,
              const TuneOptions &options) {
  Result<std::vector<ParameterValues>> candidates = options.candidates;
  if (candidates->empty())
    candidates = listSettings(source, compileOptions, options.count);
  if (!candidates)
    return candidates;
  for (ParameterValues &candidate : *candidates)
    candidate = settle(source.parameters, candidate);
  if (!options.candidates.empty())
    return candidates;

  // What the author has listed may matter in a way that the model cannot see.
  ParameterValues fixed = source.parameters;
  std::erase_if(fixed, [](const auto &pair) { return pair.second == "auto"; });
  auto listed = language::getCandidates(source.contents, source.name, fixed);
  if (!listed || listed->size() < 2 || listed->size() > options.count)
    return candidates;
  for (const ParameterValues &combination : *listed) {
    auto hasIt = [&](const ParameterValues &candidate) {
      return llvm::all_of(combination, [&](const auto &pair) {
        return isRange(pair.second) || llvm::is_contained(candidate, pair);
      });
    };
    if (llvm::none_of(*candidates, hasIt))
      candidates->push_back(settle(source.parameters, combination));
  }
  return candidates;
}

/// The trials, fastest first.
static Result<std::vector<Trial>>
runTrials(CudaDevice &device, const Source &source,
          const CompileOptions &compileOptions,
          llvm::ArrayRef<ParameterValues> candidates,
          const TuneOptions &options) {
  ProgramQueue queue(device);
  std::vector<std::shared_ptr<PendingProgram>> programs;
  for (const ParameterValues &candidate : candidates)
    programs.push_back(queue.add(
        [&] {
          return options.getSource
                     ? options.getSource(candidate)
                     : Source{source.contents, source.name, candidate};
        },
        compileOptions));
  // The race is the last step.
  size_t steps = candidates.size() + 1;
  auto report = [&](size_t done) {
    if (options.onProgress)
      options.onProgress(done, steps);
  };
  llvm::scope_exit finish([&] { report(steps); });

  ScratchArguments scratch(device, *compileOptions.arguments);
  std::vector<Contender> contenders;
  std::vector<const ParameterValues *> running;
  std::vector<Trial> skipped;
  for (auto [done, candidate] : llvm::enumerate(candidates)) {
    report(done);
    const Result<Program> &program = programs[done]->get();
    if (!program) {
      skipped.push_back({candidate, 0, program.error().message});
      continue;
    }
    Status ready = scratch.protectFrom(program->getEntry());
    if (ready)
      ready = scratch.reset();
    if (!ready)
      return ready.error();

    const Program *loaded = &*program;
    Contender contender{
        [&scratch, loaded] { return loaded->launch(scratch.get()); },
        [&scratch] { return scratch.reset(); }};
    Status launched = contender.submit();
    if (Status finished = device.synchronize(); !finished)
      return Error{formatv("with {0}: {1}", formatParameters(candidate),
                           finished.error().message)};
    if (!launched) {
      skipped.push_back({candidate, 0, launched.error().message});
      continue;
    }
    contenders.push_back(std::move(contender));
    running.push_back(&candidate);
  }
  if (contenders.empty())
    return Error{skipped.front().failure};

  report(candidates.size());
  Result<std::vector<Standing>> standings = race(device, contenders);
  if (!standings)
    return standings.error();
  std::vector<Trial> trials;
  for (const Standing &standing : *standings)
    trials.push_back({*running[standing.contender], standing.microseconds});
  llvm::append_range(trials, skipped);
  return trials;
}

Result<Tuning> tile::tune(CudaDevice &device, const Source &source,
                          const CompileOptions &compileOptions,
                          std::span<const Argument> arguments,
                          const TuneOptions &options) {
  CompileOptions forAny = compileOptions;
  forAny.arguments.reset();
  if (forAny.entry.empty()) {
    Result<plan::Entry> only = readSignature(source);
    if (!only)
      return only.error();
    forAny.entry = only->name;
  }
  CompileOptions forArguments = forAny;
  forArguments.arguments.emplace(arguments.begin(), arguments.end());
  auto candidates = getCandidates(source, forArguments, options);
  if (!candidates)
    return candidates.error();

  std::vector<std::string> search = {
      device.getName(), std::to_string(device.getMultiprocessors())};
  for (const ParameterValues &candidate : *candidates)
    search.push_back(formatParameters(candidate));
  TuningCacheEntry ofSearch(source, forArguments, search);
  std::optional<ParameterValues> remembered = ofSearch.load();
  Tuning tuning;
  if (!options.searchAgain && remembered &&
      llvm::is_contained(*candidates, *remembered)) {
    tuning.parameters = *remembered;
  } else {
    auto trials = runTrials(device, source, forArguments, *candidates, options);
    if (!trials)
      return trials.error();
    tuning = {trials->front().parameters, *trials};
    ofSearch.store(tuning.parameters);
  }
  TuningCacheEntry(source, forArguments).store(tuning.parameters);

  // A setting that narrows the range of a size would refuse other launches.
  auto servesAny = [&](const Trial &trial) {
    return trial.failure.empty() &&
           llvm::all_of(trial.parameters, [&](const auto &pair) {
             return !isRange(pair.second) ||
                    llvm::is_contained(source.parameters, pair);
           });
  };
  std::vector<Trial> ranking = {{tuning.parameters}};
  llvm::append_range(ranking, tuning.trials);
  if (auto best = llvm::find_if(ranking, servesAny); best != ranking.end())
    TuningCacheEntry(source, forAny).store(best->parameters);
  return tuning;
}
