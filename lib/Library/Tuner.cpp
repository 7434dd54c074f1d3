//===- Tuner.cpp - Finds a kernel's fastest parameters on a GPU -----------===//

#include "tile/Library/Tuner.h"

#include "TuningCache.h"
#include "tile/Language/Language.h"
#include "tile/Library/Measurement.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/ThreadPool.h"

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

static Result<std::vector<ParameterValues>>
getCandidates(const Source &source, const TuneOptions &options) {
  if (options.candidates.empty())
    return language::getCandidates(source.contents, source.name,
                                   source.parameters);
  std::vector<ParameterValues> candidates;
  for (const ParameterValues &candidate : options.candidates)
    candidates.emplace_back(source.parameters)
        .insert(candidate.begin(), candidate.end());
  return candidates;
}

static std::vector<std::string>
getCacheKey(const CudaDevice &device, const Source &source,
            const CompileOptions &options, std::span<const Argument> arguments,
            llvm::ArrayRef<ParameterValues> candidates) {
  std::vector<std::string> key = {source.contents, options.arch, options.entry,
                                  device.getName(),
                                  std::to_string(device.getMultiprocessors())};
  for (const auto &file : language::readImports(source.contents, source.name))
    key.push_back(file.contents);
  for (const Argument &argument : arguments) {
    // An integer may be a size; a float is only data.
    uint64_t value = argument.isBuffer        ? argument.bits % kAlignment
                     : isFloat(argument.type) ? 0
                                              : argument.bits;
    key.push_back(formatv("{0} {1} {2} {3}", getName(argument.type), value,
                          formatShape(argument.sizes),
                          formatShape(argument.strides)));
  }
  for (const ParameterValues &candidate : candidates)
    key.push_back(formatParameters(candidate));
  return key;
}

static std::vector<Result<Program>> buildAll(CudaDevice &device,
                                             llvm::ArrayRef<Source> candidates,
                                             const CompileOptions &options) {
  std::vector<Result<Program>> programs;
  while (programs.size() < candidates.size())
    programs.emplace_back(Error{});
  llvm::DefaultThreadPool threads;
  for (size_t i = 0; i < candidates.size(); ++i)
    threads.async(
        [&, i] { programs[i] = buildProgram(device, candidates[i], options); });
  threads.wait();
  return programs;
}

/// The trials, fastest first.
static Result<std::vector<Trial>>
runTrials(CudaDevice &device, llvm::ArrayRef<ParameterValues> candidates,
          llvm::ArrayRef<Result<Program>> programs,
          std::span<const Argument> arguments) {
  ScratchArguments scratch(device, arguments);
  std::vector<Contender> contenders;
  std::vector<const ParameterValues *> running;
  std::vector<Trial> skipped;
  for (auto [candidate, program] : llvm::zip_equal(candidates, programs)) {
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
  auto candidates = getCandidates(source, options);
  if (!candidates)
    return candidates.error();
  std::vector<Source> sources;
  for (const ParameterValues &candidate : *candidates)
    sources.push_back(options.getSource
                          ? options.getSource(candidate)
                          : Source{source.contents, source.name, candidate});
  TuningCacheEntry cache(
      getCacheKey(device, source, compileOptions, arguments, *candidates));
  if (!options.searchAgain)
    if (const ParameterValues *winner = cache.load(*candidates))
      return Tuning{*winner};

  CompileOptions forArguments = compileOptions;
  forArguments.arguments.emplace(arguments.begin(), arguments.end());
  auto trials = runTrials(device, *candidates,
                          buildAll(device, sources, forArguments), arguments);
  if (!trials)
    return trials.error();
  cache.store(trials->front().parameters);
  return Tuning{trials->front().parameters, *trials};
}
