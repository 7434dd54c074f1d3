//===- PlanCache.h - Compiles each program once -----------------*- C++ -*-===//

#ifndef TILE_COMPILER_PLANCACHE_H
#define TILE_COMPILER_PLANCACHE_H

#include "tile/Compiler/Compiler.h"
#include "tile/Compiler/DiskCache.h"

#include <list>
#include <mutex>
#include <unordered_map>

namespace tile {

/// tile's version, LLVM's, and the identity of the binary that holds the
/// compiler, which changes whenever its code does.
const std::string &getCompilerIdentity();

/// A digest of everything on which `compile(source, options)` depends.
std::string getPlanKey(const Source &source, const CompileOptions &options,
                       std::string_view compiler = getCompilerIdentity());

/// Compilations by their plan key: the latest in memory, and more on disk. Any
/// number of threads may use it.
class PlanCache {
public:
  static constexpr size_t kDefaultMemoryBytes = size_t{16} << 20;

  explicit PlanCache(DiskCache disk = {},
                     size_t memoryBytes = kDefaultMemoryBytes)
      : disk(std::move(disk)), maxBytes(memoryBytes) {}

  /// The process's own, on the user's disk cache.
  static PlanCache &getDefault();

  /// As `tile::compile` to PTX. A failure is not remembered.
  Result<Compilation> compile(const Source &source,
                              const CompileOptions &options);

  struct Counts {
    uint64_t memoryHits = 0, diskHits = 0, misses = 0;
  };
  Counts getCounts() const;

private:
  struct Entry {
    std::string key;
    Compilation compilation;
    size_t bytes;
  };

  std::optional<Compilation> recall(const std::string &key);
  /// Counts the lookup that led here in `outcome`.
  void remember(Entry entry, uint64_t Counts::*outcome);

  const DiskCache disk;
  const size_t maxBytes;

  mutable std::mutex mutex;
  /// The one used last comes first.
  std::list<Entry> entries;
  std::unordered_map<std::string_view, std::list<Entry>::iterator> byKey;
  size_t bytes = 0;
  Counts counts;
};

} // namespace tile

#endif // TILE_COMPILER_PLANCACHE_H
