//===- DiskCache.cpp - A bounded folder that processes share --------------===//

#include "tile/Compiler/DiskCache.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/SHA256.h"
#include "llvm/Support/raw_ostream.h"

#include <csignal>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace llvm;
using namespace tile;

constexpr size_t kKeyLength = 64;

/// What a file takes on a usual disk.
static uint64_t getFootprint(uint64_t bytes) {
  constexpr uint64_t blockBytes = 4096;
  return alignTo(std::max<uint64_t>(bytes, 1), blockBytes);
}

/// Of an entry, or of one that a process did not finish. The user chooses the
/// folder, and may keep other files there.
static bool isOurName(StringRef name) {
  StringRef key = name.split('.').first;
  return key.size() == kKeyLength && all_of(key, isHexDigit);
}

/// By the XDG Base Directory Specification, which ignores a variable that is
/// empty or relative. Empty if the user has none.
static std::string getUserCacheFolder() {
  std::string chosen = sys::Process::GetEnv("XDG_CACHE_HOME").value_or("");
  if (sys::path::is_absolute(chosen))
    return chosen;
  SmallString<128> home;
  if (!sys::path::home_directory(home) || !sys::path::is_absolute(home))
    return {};
  return (home + "/.cache").str();
}

DiskCache DiskCache::getDefault(std::string_view section) {
  Folder root{sys::Process::GetEnv("TILE_CACHE_DIR").value_or("")};
  if (root.path.empty()) {
    std::string common = getUserCacheFolder();
    if (common.empty())
      return {};
    root = {common + "/tile", /*isOurs=*/true};
  }
  DiskCache cache;
  cache.folders = {root, {root.path + '/' + std::string(section), true}};
  if (!to_integer(sys::Process::GetEnv("TILE_CACHE_BYTES").value_or(""),
                  cache.maxBytes, 10))
    cache.maxBytes = kDefaultBytes;
  return cache;
}

static bool canOthersWrite(const struct stat &status) {
  return status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH));
}

static bool isShared(const std::string &folder) {
  struct stat status{};
  return stat(folder.c_str(), &status) == 0 && canOthersWrite(status);
}

std::optional<std::string> DiskCache::findSharedFolder() const {
  for (const Folder &folder : folders)
    if (isEnabled() && isShared(folder.path))
      return folder.path;
  return std::nullopt;
}

/// Leaves alone a link's target, and a folder of another user's.
static void makePrivate(const std::string &folder) {
  int descriptor =
      open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (descriptor < 0)
    return;
  struct stat status{};
  if (fstat(descriptor, &status) == 0 && status.st_uid == geteuid())
    fchmod(descriptor, status.st_mode & S_IRWXU);
  close(descriptor);
}

bool DiskCache::createFolders() const {
  return all_of(folders, [](const Folder &folder) {
    if (sys::fs::create_directories(folder.path, /*IgnoreExisting=*/true,
                                    sys::fs::owner_all))
      return false;
    if (folder.isOurs)
      makePrivate(folder.path);
    return !isShared(folder.path);
  });
}

std::string DiskCache::makeKey(std::span<const std::string> parts,
                               std::string_view prefix) {
  SHA256 hash;
  hash.update(prefix);
  for (const std::string &part : parts) {
    hash.update(std::to_string(part.size()) + ":");
    hash.update(part);
  }
  return toHex(hash.final(), /*LowerCase=*/true);
}

std::string DiskCache::getPath(std::string_view key) const {
  assert(isOurName(key) && "not a key");
  return getFolder() + '/' + std::string(key);
}

/// Marks an entry as just used. The file system's own clock is too coarse to
/// tell successive uses apart.
static void touch(const std::string &path) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  utimensat(AT_FDCWD, path.c_str(), std::array{now, now}.data(), 0);
}

std::optional<std::string> DiskCache::load(std::string_view key) const {
  if (!isEnabled() || findSharedFolder())
    return std::nullopt;
  // The open file is what is checked, since a path can be made to lead
  // elsewhere.
  std::string path = getPath(key);
  int descriptor =
      open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0)
    return std::nullopt;
  scope_exit closeFile([&] { close(descriptor); });
  struct stat status{};
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
      canOthersWrite(status) || std::cmp_greater(status.st_size, maxBytes))
    return std::nullopt;
  // A mapped file would raise a signal if someone truncated it.
  auto file = MemoryBuffer::getOpenFile(descriptor, path, status.st_size,
                                        /*RequiresNullTerminator=*/true,
                                        /*IsVolatile=*/true);
  if (!file)
    return std::nullopt;
  touch(path);
  return (*file)->getBuffer().str();
}

static bool writeAndClose(int descriptor, StringRef contents) {
  // A write beyond the limit on file sizes raises this, which ends the process.
  sigset_t tooLarge, original;
  sigemptyset(&tooLarge);
  sigaddset(&tooLarge, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &tooLarge, &original);
  raw_fd_ostream file(descriptor, /*shouldClose=*/true);
  file << contents;
  file.close();
  bool hasFailed = file.has_error();
  file.clear_error();
  if (const timespec now{}; hasFailed)
    sigtimedwait(&tooLarge, nullptr, &now);
  pthread_sigmask(SIG_SETMASK, &original, nullptr);
  return !hasFailed;
}

void DiskCache::store(std::string_view key, std::string_view contents) const {
  if (!isEnabled() || getFootprint(contents.size()) > maxBytes ||
      !createFolders())
    return;
  // The folder's name may hold the '%' of a pattern, so only ours is expanded.
  SmallString<16> suffix;
  sys::fs::createUniquePath(".%%%%%%%%%%%%", suffix, /*MakeAbsolute=*/false);
  std::string path = getPath(key), temporary = path + std::string(suffix);
  int descriptor = -1;
  if (sys::fs::openFileForWrite(temporary, descriptor, sys::fs::CD_CreateNew,
                                sys::fs::OF_None, S_IRUSR | S_IWUSR))
    return;
  bool isWritten = writeAndClose(descriptor, contents);
  touch(temporary);
  if (!isWritten || sys::fs::rename(temporary, path))
    std::ignore = sys::fs::remove(temporary);
  prune();
}

void DiskCache::prune() const {
  struct File {
    sys::TimePoint<> lastUse;
    uint64_t bytes;
    std::string path;
  };
  std::vector<File> files;
  uint64_t total = 0;
  std::error_code error;
  for (sys::fs::directory_iterator entry(getFolder(), error), end;
       !error && entry != end; entry.increment(error)) {
    if (!isOurName(sys::path::filename(entry->path())))
      continue;
    if (auto status = entry->status()) {
      files.push_back({status->getLastModificationTime(),
                       getFootprint(status->getSize()), entry->path()});
      total += files.back().bytes;
    }
  }
  std::ranges::sort(files, {}, &File::lastUse);
  for (const File &file : files) {
    if (total <= maxBytes)
      return;
    // If another process was quicker, the file is gone all the same.
    std::ignore = sys::fs::remove(file.path);
    total -= file.bytes;
  }
}
