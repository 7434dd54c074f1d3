//===- TuningCache.cpp - Winners that the tuner remembers on disk ---------===//

#include "tile/Driver/TuningCache.h"

#include "tile/Language/Language.h"
#include "tile/Target/Target.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace tile;

constexpr StringLiteral kHeader = "tile tuning 2\n";
constexpr StringLiteral kFooter = "end\n";

static std::string describe(const Argument &argument) {
  constexpr uint64_t alignment = 256;
  // An integer may be a size; a float is only data.
  uint64_t value = argument.isBuffer        ? argument.bits % alignment
                   : isFloat(argument.type) ? 0
                                            : argument.bits;
  return formatv("{0} {1} {2} {3}", getName(argument.type), value,
                 formatShape(argument.sizes), formatShape(argument.strides));
}

/// "sm_90a" is "sm_90".
static std::string getTargetName(StringRef arch) {
  Expected<const Target &> target = Target::lookup(arch);
  if (target)
    return target->name.str();
  consumeError(target.takeError());
  return arch.str();
}

TuningCacheEntry::TuningCacheEntry(const Source &source,
                                   const CompileOptions &options,
                                   ArrayRef<std::string> more) {
  std::vector<std::string> key = {source.contents,
                                  formatParameters(source.parameters),
                                  getTargetName(options.arch), options.entry};
  for (const auto &file : language::readImports(source.contents, source.name))
    key.push_back(file.contents);
  key.emplace_back(options.arguments ? "for arguments" : "for any");
  if (options.arguments)
    for (const Argument &argument : *options.arguments)
      key.push_back(describe(argument));
  append_range(key, more);
  // A winner stays a good choice when the compiler is rebuilt, so unlike a plan
  // it depends only on the version.
  name = DiskCache::makeKey(key, TILE_VERSION " " LLVM_VERSION_STRING " ");
}

std::optional<ParameterValues> TuningCacheEntry::load() const {
  std::string contents = cache.load(name).value_or("");
  StringRef rest = contents;
  if (!rest.consume_front(kHeader) || !rest.consume_back(kFooter))
    return std::nullopt;
  ParameterValues winner;
  for (StringRef line; !rest.empty();) {
    std::tie(line, rest) = rest.split('\n');
    if (!parseParameterDefinition(line, winner))
      return std::nullopt;
  }
  return winner;
}

void TuningCacheEntry::store(const ParameterValues &winner) const {
  std::string contents = kHeader.str();
  for (const auto &[parameter, value] : winner)
    contents += formatv("{0}={1}\n", parameter, value);
  cache.store(name, contents + kFooter.str());
}

Result<ParameterValues> tile::findTunedSettings(const Source &source,
                                                const CompileOptions &options) {
  CompileOptions wanted = options;
  if (wanted.entry.empty()) {
    Result<plan::Entry> only = readSignature(source);
    if (!only)
      return tile::Error{
          "tuned settings belong to one program, and no entry is "
          "named, so none are used"};
    wanted.entry = only->name;
  }
  std::optional<ParameterValues> winner =
      TuningCacheEntry(source, wanted).load();
  if (!winner && std::exchange(wanted.arguments, {}))
    winner = TuningCacheEntry(source, wanted).load();
  if (winner)
    return *winner;
  return tile::Error{
      formatv("'{0}' has not been tuned for {1} with this text and "
              "these parameters, so it keeps its usual settings",
              wanted.entry, getTargetName(wanted.arch))};
}

Status tile::useTunedSettings(Source &source, const CompileOptions &options) {
  Result<ParameterValues> winner = findTunedSettings(source, options);
  if (!winner)
    return winner.error();
  source.parameters = std::move(*winner);
  return {};
}
