//===- TuningCache.cpp - Winners that the tuner remembers on disk ---------===//

#include "TuningCache.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/SHA256.h"

using namespace llvm;
using namespace tile;

static std::string formatEntry(const ParameterValues &winner) {
  return "tile tuning 1\n" + formatParameters(winner) + "\n";
}

TuningCacheEntry::TuningCacheEntry(ArrayRef<std::string> key) {
  SmallString<128> folder(sys::Process::GetEnv("TILE_CACHE_DIR").value_or(""));
  if (folder.empty()) {
    if (!sys::path::cache_directory(folder))
      return;
    sys::path::append(folder, "tile");
  }
  SHA256 hash;
  hash.update(TILE_VERSION " " LLVM_VERSION_STRING " ");
  for (const std::string &part : key) {
    hash.update(std::to_string(part.size()) + ":");
    hash.update(part);
  }
  sys::path::append(folder, "tuning", toHex(hash.final(), /*LowerCase=*/true));
  path = folder.str();
}

const ParameterValues *
TuningCacheEntry::load(ArrayRef<ParameterValues> candidates) const {
  auto file = MemoryBuffer::getFile(path);
  if (!file)
    return nullptr;
  for (const ParameterValues &candidate : candidates)
    if ((*file)->getBuffer() == formatEntry(candidate))
      return &candidate;
  return nullptr;
}

void TuningCacheEntry::store(const ParameterValues &winner) const {
  int descriptor = -1;
  SmallString<128> temporary;
  if (path.empty() ||
      sys::fs::create_directories(sys::path::parent_path(path)) ||
      sys::fs::createUniqueFile(path + ".%%%%%%%%", descriptor, temporary))
    return;
  raw_fd_ostream file(descriptor, /*shouldClose=*/true);
  file << formatEntry(winner);
  file.close();
  // Readers see the whole file or none of it.
  if (file.has_error() || sys::fs::rename(temporary, path))
    std::ignore = sys::fs::remove(temporary);
  file.clear_error();
}
