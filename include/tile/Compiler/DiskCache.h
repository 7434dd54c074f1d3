//===- DiskCache.h - A bounded folder that processes share ------*- C++ -*-===//

#ifndef TILE_COMPILER_DISKCACHE_H
#define TILE_COMPILER_DISKCACHE_H

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tile {

/// Files by key. Any number of one user's threads and processes may use one
/// folder: a reader sees a whole entry or none. Nothing is loaded that another
/// user could have written. Nothing here fails, since an entry that cannot be
/// read or written is only a miss. Contents are the caller's to check.
class DiskCache {
public:
  static constexpr uint64_t kDefaultBytes = uint64_t{256} << 20;

  /// Stores nothing.
  DiskCache() = default;
  DiskCache(std::string folder, uint64_t maxBytes = kDefaultBytes)
      : folders{{std::move(folder)}}, maxBytes(maxBytes) {}

  /// The folder `section` of the environment's TILE_CACHE_DIR, else of "tile"
  /// in the user's cache folder. TILE_CACHE_BYTES bounds it, and 0 turns it
  /// off.
  static DiskCache getDefault(std::string_view section);

  /// 64 hexadecimal digits that depend on every part and on where each ends.
  static std::string makeKey(std::span<const std::string> parts,
                             std::string_view prefix = {});

  std::optional<std::string> load(std::string_view key) const;
  /// Then removes the entries that were used longest ago, until the rest fit.
  void store(std::string_view key, std::string_view contents) const;

  bool isEnabled() const { return maxBytes > 0 && !getFolder().empty(); }
  /// A folder that keeps the cache from being used, because others can write to
  /// it.
  std::optional<std::string> findSharedFolder() const;

private:
  struct Folder {
    std::string path;
    /// The user did not choose it, so its permissions are ours to set.
    bool isOurs = false;
  };

  const std::string &getFolder() const { return folders.back().path; }
  bool createFolders() const;
  std::string getPath(std::string_view key) const;
  void prune() const;

  /// Each lies in the one before it, and the last holds the entries.
  std::vector<Folder> folders;
  uint64_t maxBytes = 0;
};

} // namespace tile

#endif // TILE_COMPILER_DISKCACHE_H
