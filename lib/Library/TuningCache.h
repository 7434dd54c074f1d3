//===- TuningCache.h - Winners that the tuner remembers on disk -*- C++ -*-===//

#ifndef TILE_LIB_LIBRARY_TUNINGCACHE_H
#define TILE_LIB_LIBRARY_TUNINGCACHE_H

#include "tile/Compiler/DiskCache.h"
#include "tile/Language/Parameters.h"
#include "llvm/ADT/ArrayRef.h"

namespace tile {

/// One file in the disk cache. If it is damaged or cannot be written, that
/// costs only another search.
class TuningCacheEntry {
public:
  /// `key` holds everything that the winner depends on, apart from the
  /// compiler's version.
  explicit TuningCacheEntry(llvm::ArrayRef<std::string> key);

  /// The one of `candidates` that was stored.
  const ParameterValues *load(llvm::ArrayRef<ParameterValues> candidates) const;
  void store(const ParameterValues &winner) const;

private:
  DiskCache cache = DiskCache::getDefault("tuning");
  std::string name;
};

} // namespace tile

#endif // TILE_LIB_LIBRARY_TUNINGCACHE_H
