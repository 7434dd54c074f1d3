//===- TuningCache.cpp - Winners that the tuner remembers on disk ---------===//

#include "TuningCache.h"

#include "llvm/Config/llvm-config.h"

using namespace llvm;
using namespace tile;

static std::string formatEntry(const ParameterValues &winner) {
  return "tile tuning 1\n" + formatParameters(winner) + "\n";
}

// A winner stays a good choice when the compiler is rebuilt, so unlike a plan
// it depends only on the version.
TuningCacheEntry::TuningCacheEntry(ArrayRef<std::string> key)
    : name(DiskCache::makeKey(key, TILE_VERSION " " LLVM_VERSION_STRING " ")) {}

const ParameterValues *
TuningCacheEntry::load(ArrayRef<ParameterValues> candidates) const {
  std::optional<std::string> contents = cache.load(name);
  for (const ParameterValues &candidate : candidates)
    if (contents == formatEntry(candidate))
      return &candidate;
  return nullptr;
}

void TuningCacheEntry::store(const ParameterValues &winner) const {
  cache.store(name, formatEntry(winner));
}
