//===- TuningCache.h - Winners that the tuner remembers on disk -*- C++ -*-===//

#ifndef TILE_LIB_LIBRARY_TUNINGCACHE_H
#define TILE_LIB_LIBRARY_TUNINGCACHE_H

#include "tile/Compiler/Parameters.h"
#include "llvm/ADT/ArrayRef.h"

#include <optional>

namespace tile {

/// One file in the user's cache folder: TILE_CACHE_DIR, else the system's.
/// A file that is damaged or cannot be written costs only another search.
class TuningCacheEntry {
public:
  /// `key` holds everything that the winner depends on, apart from the
  /// compiler's version.
  explicit TuningCacheEntry(llvm::ArrayRef<std::string> key);

  /// The one of `candidates` that was stored.
  const ParameterValues *load(llvm::ArrayRef<ParameterValues> candidates) const;
  void store(const ParameterValues &winner) const;

private:
  /// Empty if there is no cache folder.
  std::string path;
};

} // namespace tile

#endif // TILE_LIB_LIBRARY_TUNINGCACHE_H
