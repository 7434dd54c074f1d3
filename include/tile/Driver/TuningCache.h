//===- TuningCache.h - Winners that the tuner remembers on disk -*- C++ -*-===//

#ifndef TILE_DRIVER_TUNINGCACHE_H
#define TILE_DRIVER_TUNINGCACHE_H

#include "tile/Compiler/Compiler.h"
#include "tile/Compiler/DiskCache.h"
#include "tile/Language/Parameters.h"

namespace tile {

/// One file in the disk cache. If it is damaged or cannot be written, that
/// costs only another search.
class TuningCacheEntry {
public:
  /// For a source with its imports and parameters, and the target, entry and
  /// any arguments of `options`. `more` is whatever else the winner depends on.
  TuningCacheEntry(const Source &source, const CompileOptions &options,
                   llvm::ArrayRef<std::string> more = {});

  std::optional<ParameterValues> load() const;
  void store(const ParameterValues &winner) const;

private:
  DiskCache cache = DiskCache::getDefault("tuning");
  std::string name;
};

/// The parameters of the latest winner for these arguments, or else for any, on
/// any GPU. The error says why there is none, as a warning should.
Result<ParameterValues> findTunedSettings(const Source &source,
                                          const CompileOptions &options);

/// Gives `source` those parameters. If it fails, `source` is still good.
Status useTunedSettings(Source &source, const CompileOptions &options);

} // namespace tile

#endif // TILE_DRIVER_TUNINGCACHE_H
