//===- DiskCache.cpp - A bounded folder that processes share --------------===//

#include "tile/Compiler/DiskCache.h"

#include "llvm/ADT/STLExtras.h"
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

DiskCache DiskCache::getDefault(std::string_view section) {
  SmallString<128> folder(sys::Process::GetEnv("TILE_CACHE_DIR").value_or(""));
  if (folder.empty()) {
    if (!sys::path::cache_directory(folder))
      return {};
    sys::path::append(folder, "tile");
  }
  sys::path::append(folder, section);
  uint64_t bytes = 0;
  if (!to_integer(sys::Process::GetEnv("TILE_CACHE_BYTES").value_or(""), bytes,
                  10))
    bytes = kDefaultBytes;
  return {std::string(folder), bytes};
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
  return folder + '/' + std::string(key);
}

/// Marks an entry as just used. The file system's own clock is too coarse to
/// tell successive uses apart.
static void touch(const std::string &path) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  utimensat(AT_FDCWD, path.c_str(), std::array{now, now}.data(), 0);
}

std::optional<std::string> DiskCache::load(std::string_view key) const {
  std::string path = getPath(key);
  sys::fs::file_status status;
  if (!isEnabled() || sys::fs::status(path, status) ||
      !sys::fs::is_regular_file(status) || status.getSize() > maxBytes)
    return std::nullopt;
  // A mapped file would raise a signal if someone truncated it.
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false,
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
      sys::fs::create_directories(folder))
    return;
  // The folder's name may hold the '%' of a pattern, so only ours is expanded.
  SmallString<16> suffix;
  sys::fs::createUniquePath(".%%%%%%%%%%%%", suffix, /*MakeAbsolute=*/false);
  std::string path = getPath(key), temporary = path + std::string(suffix);
  int descriptor = -1;
  if (sys::fs::openFileForWrite(temporary, descriptor, sys::fs::CD_CreateNew))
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
  for (sys::fs::directory_iterator entry(folder, error), end;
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
