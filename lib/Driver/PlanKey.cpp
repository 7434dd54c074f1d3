//===- PlanKey.cpp - What a compilation depends on ------------------------===//

#include "tile/Compiler/PlanCache.h"
#include "tile/Language/Language.h"
#include "tile/Target/Target.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <cstring>
#include <link.h>
#include <random>

using namespace llvm;
using namespace tile;

/// The linker's digest of a binary, among the notes of one of its segments.
static StringRef findBuildId(StringRef notes, uint64_t alignment) {
  constexpr StringRef owner("GNU\0", 4);
  ElfW(Nhdr) note;
  while (notes.size() >= sizeof note) {
    std::memcpy(&note, notes.data(), sizeof note);
    uint64_t start = alignTo(sizeof note + note.n_namesz, alignment);
    if (note.n_type == NT_GNU_BUILD_ID &&
        notes.substr(sizeof note, note.n_namesz) == owner)
      return notes.substr(start, note.n_descsz);
    notes = notes.substr(alignTo(start + note.n_descsz, alignment));
  }
  return {};
}

/// Of the program or shared library that this function is in. Reading it at run
/// time costs the build nothing, and covers the linked MLIR and LLVM too.
static std::string getOwnBuildId() {
  std::string id;
  auto visit = [](dl_phdr_info *binary, size_t, void *result) {
    auto here = reinterpret_cast<uintptr_t>(&getOwnBuildId);
    bool isOurs = false;
    StringRef found;
    for (const auto &segment :
         ArrayRef(binary->dlpi_phdr, binary->dlpi_phnum)) {
      uintptr_t start = binary->dlpi_addr + segment.p_vaddr;
      isOurs |= segment.p_type == PT_LOAD && here - start < segment.p_memsz;
      if (segment.p_type == PT_NOTE && found.empty())
        found = findBuildId(
            {reinterpret_cast<const char *>(start), segment.p_memsz},
            std::max<uint64_t>(segment.p_align, 4));
    }
    if (isOurs)
      *static_cast<std::string *>(result) = toHex(found, /*LowerCase=*/true);
    return int{isOurs};
  };
  dl_iterate_phdr(visit, &id);
  return id;
}

const std::string &tile::getCompilerIdentity() {
  static const std::string identity = [] {
    std::string build = getOwnBuildId();
    // A binary without one cannot tell which entries are its own.
    if (build.empty()) {
      std::random_device random;
      build =
          formatv("unknown-{0:x-}{1:x-}{2:x-}", random(), random(), random());
    }
    return "tile " TILE_VERSION ", LLVM " LLVM_VERSION_STRING ", build " +
           build;
  }();
  return identity;
}

/// What `specialize` can observe of an argument.
static std::string describe(const Argument &argument) {
  constexpr uint64_t maxAlignment = 256;
  uint64_t value = argument.isBuffer ? MinAlign(argument.bits, maxAlignment)
                   : isFloat(argument.type) ? 0
                                            : argument.bits;
  return formatv("{0} {1} {2} {3} {4}", getName(argument.type),
                 argument.isBuffer, value, formatShape(argument.sizes),
                 formatShape(argument.strides));
}

std::string tile::getPlanKey(const Source &source,
                             const CompileOptions &options,
                             std::string_view compiler) {
  // These stop compiling when a member is added, which must then join the key.
  const auto &[contents, name, parameters] = source;
  const auto &[arch, entry, explain, arguments, skippedPasses, chip,
               multiprocessors] = options;

  // "sm_90a" is "sm_90".
  std::string targetName = arch;
  if (Expected<const Target &> target = Target::lookup(arch))
    targetName = target->chip;
  else
    consumeError(target.takeError());

  std::vector<std::string> parts = {
      std::string(compiler),
      contents,
      name,
      targetName,
      entry,
      join(skippedPasses, " "),
      chip,
      formatv("{0} {1} {2} {3}", explain, multiprocessors,
              arguments.has_value(), parameters.size())};
  for (const auto &[parameter, value] : parameters)
    parts.insert(parts.end(), {parameter, value});
  for (const auto &[path, text] : language::readImports(contents, name))
    parts.insert(parts.end(), {path, text});
  if (arguments)
    for (const Argument &argument : *arguments)
      parts.push_back(describe(argument));
  return DiskCache::makeKey(parts);
}
