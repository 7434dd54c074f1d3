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
      {"sm_87", "sm_87", 87, 78, 163 * kib, 16, 4 * mib},
      {"sm_89", "sm_89", 89, 84, 99 * kib, 128, 72 * mib},
      {"sm_90", "sm_90a", 90, 84, 227 * kib, 132, 50 * mib},
      {"sm_100", "sm_100f", 100, 88, 227 * kib, 148, 126 * mib},
      {"sm_103", "sm_103f", 103, 88, 227 * kib, 148, 126 * mib},
      {"sm_110", "sm_110f", 110, 90, 227 * kib, 20, 32 * mib},
      {"sm_120", "sm_120", 120, 87, 99 * kib, 170, 96 * mib},
      {"sm_121", "sm_121", 121, 88, 99 * kib, 48, 24 * mib},
  };
  return targets;
}

/// The targets again, with each other suffix that PTX has for them.
static ArrayRef<Target> getOtherChips() {
  static const std::vector<Target> targets = [] {
    const std::pair<StringRef, int> chips[] = {
        {"sm_100a", 87}, {"sm_103a", 88}, {"sm_110a", 90}, {"sm_120a", 87},
        {"sm_120f", 88}, {"sm_121a", 88}, {"sm_121f", 88}};
    std::vector<Target> list;
    for (auto [chip, ptxVersion] : chips) {
      ArrayRef<Target> all = Target::getAll();
      list.push_back(*std::ranges::find(all, chip.drop_back(), &Target::name));
      list.back().chip = chip;
      list.back().ptxVersion = ptxVersion;
    }
    return list;
  }();
  return targets;
}

Expected<const Target &> Target::lookup(StringRef name) {
  for (ArrayRef<Target> targets : {getAll(), getOtherChips()})
    for (const Target &target : targets)
      if (name == target.name || name == target.chip)
        return target;
  auto names =
      map_range(getAll(), [](const Target &target) { return target.name; });
  return createStringError(
      formatv("unknown arch '{0}'; the known ones are {1}", name, names).str());
}

const Target &Target::getExactChip() const {
  return cantFail(lookup(name.str() + "a"));
}

static int getFamily(int capability) {
  // Before CUDA 13, sm_110 was called sm_101.
  return capability == 101 ? 11 : capability / 10;
}

bool Target::runsOn(int deviceCapability) const {
  if (chip.ends_with("a"))
    return deviceCapability == capability;
  return deviceCapability >= capability &&
         (!chip.ends_with("f") ||
          getFamily(deviceCapability) == getFamily(capability));
}

std::optional<Target::Choice> Target::choose(int deviceCapability,
                                             std::optional<int> driverVersion) {
  constexpr int firstDriverWithFamilies = 12090;
  // Every chip since Ampere has this much.
  constexpr int64_t usualSharedBytes = int64_t{99} * 1024;
  for (const Target &target : reverse(getAll())) {
    if (!target.runsOn(deviceCapability))
      continue;
    if (target.chip.ends_with("f")) {
      bool knowsFamilies =
          !driverVersion || *driverVersion >= firstDriverWithFamilies;
      return Choice{knowsFamilies ? target.name : target.getExactChip().chip};
    }
    if (target.capability == deviceCapability)
      return Choice{target.name};
    if (target.sharedBytes <= usualSharedBytes)
      return Choice{
          target.name,
          formatv("the GPU is an sm_{0}, which this release does not "
                  "know; it gets code for {1}, which may be slow on it",
                  deviceCapability, target.name)};
  }
  return std::nullopt;
}
