//===- GlobalMemory.h - The device's allocations ----------------*- C++ -*-===//

#ifndef TILE_SIMULATOR_GLOBALMEMORY_H
#define TILE_SIMULATOR_GLOBALMEMORY_H

#include "Program.h"

#include <atomic>

namespace tile::sim {

/// Each allocation has a region of addresses to itself, so that an overrun
/// never lands in another. Region 0 holds the windows of the other spaces.
constexpr unsigned regionShift = 40;
constexpr unsigned windowShift = 32;

/// What `cvta` adds to an address in `space`.
constexpr uint64_t getGenericWindow(Space space) {
  if (space == Space::SharedCluster)
    space = Space::Shared;
  return space >= Space::Shared ? uint64_t(space) << windowShift : 0;
}

constexpr Space getSpaceOfGeneric(uint64_t address) {
  for (Space space : {Space::Shared, Space::Local, Space::Param})
    if (address >> windowShift == uint64_t(space))
      return space;
  return Space::Global;
}

struct Allocation {
  ~Allocation();

  bool contains(DeviceAddress address, uint64_t size) const {
    return address - base <= bytes && size <= bytes - (address - base);
  }

  DeviceAddress base = 0;
  size_t bytes = 0;
  std::byte *data = nullptr;
  /// Whether the running launch may write to it. Other memory cannot race, and
  /// has no shadow.
  std::atomic<bool> isWritten = false;
};

class GlobalMemory {
public:
  /// The memory is zero unless `poison`, which fills it with NaNs if that is
  /// cheap.
  Result<DeviceAddress> allocate(size_t bytes, bool poison);
  void release(DeviceAddress address);

  /// The allocation whose region holds `address`, even if it lies outside.
  Allocation *find(DeviceAddress address) const {
    uint64_t region = address >> regionShift;
    return region < regions.size() ? regions[region].get() : nullptr;
  }
  /// Where `address` lies: "at byte 8 of the allocation of 4 bytes at ...".
  std::string describe(DeviceAddress address) const;

  void setAllWritten(bool isWritten);

private:
  std::vector<std::unique_ptr<Allocation>> regions{1};
};

} // namespace tile::sim

#endif // TILE_SIMULATOR_GLOBALMEMORY_H
