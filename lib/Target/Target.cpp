//===- Target.cpp - What each generation of GPU has -----------------------===//

#include "tile/Target/Target.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace tile;

ArrayRef<Target> Target::getAll() {
  constexpr int64_t kib = 1024;
  constexpr int64_t mib = kib * kib;
  static constexpr Target targets[] = {
      {"sm_70", "sm_70", 70, 70, 96 * kib, 80, 6 * mib},
      {"sm_75", "sm_75", 75, 70, 64 * kib, 68, 5 * mib},
      {"sm_80", "sm_80", 80, 78, 163 * kib, 108, 40 * mib},
      {"sm_86", "sm_86", 86, 78, 99 * kib, 82, 6 * mib},
      {"sm_89", "sm_89", 89, 84, 99 * kib, 128, 72 * mib},
      {"sm_90", "sm_90a", 90, 84, 227 * kib, 132, 50 * mib},
      {"sm_100", "sm_100a", 100, 87, 227 * kib, 148, 126 * mib},
      {"sm_120", "sm_120", 120, 87, 99 * kib, 170, 96 * mib},
  };
  return targets;
}

Expected<const Target &> Target::lookup(StringRef name) {
  for (const Target &target : getAll())
    if (name == target.name || name == target.chip)
      return target;
  auto names =
      map_range(getAll(), [](const Target &target) { return target.name; });
  return createStringError(
      formatv("unknown arch '{0}'; the known ones are {1}", name, names).str());
}
