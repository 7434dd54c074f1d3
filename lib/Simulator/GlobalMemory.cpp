//===- GlobalMemory.cpp - The device's allocations ------------------------===//

#include "GlobalMemory.h"
#include "Text.h"

#include <cstring>
#include <sys/mman.h>

using namespace tile;
using namespace tile::sim;

/// In the middle of its region, no better aligned than promised, and just below
/// a multiple of 2^32, where 32-bit address arithmetic goes wrong.
constexpr uint64_t startInRegion = (uint64_t(1) << (regionShift - 1)) - 256;
constexpr size_t maxPoisonedBytes = 64 << 20;

Allocation::~Allocation() { munmap(data, bytes + 1); }

Result<DeviceAddress> GlobalMemory::allocate(size_t bytes, bool poison) {
  void *data = MAP_FAILED;
  if (bytes <= startInRegion && regions.size() >> (64 - regionShift) == 0)
    data = mmap(nullptr, bytes + 1, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED)
    return Error{concat("the simulator cannot allocate ", bytes, " bytes")};
  if (poison && bytes <= maxPoisonedBytes)
    std::memset(data, 0xff, bytes);
  auto allocation = std::make_unique<Allocation>();
  allocation->base = (regions.size() << regionShift) + startInRegion;
  allocation->bytes = bytes;
  allocation->data = static_cast<std::byte *>(data);
  return regions.emplace_back(std::move(allocation))->base;
}

void GlobalMemory::release(DeviceAddress address) {
  if (Allocation *allocation = find(address);
      allocation && allocation->base == address)
    regions[address >> regionShift].reset();
}

std::string GlobalMemory::describe(DeviceAddress address) const {
  const Allocation *allocation = find(address);
  if (!allocation)
    return concat("global address ", Hex{address},
                  ", which is in no allocation");
  return concat("byte ", static_cast<int64_t>(address - allocation->base),
                " of the global allocation of ", allocation->bytes,
                " bytes at ", Hex{allocation->base});
}

void GlobalMemory::setAllWritten(bool isWritten) {
  for (std::unique_ptr<Allocation> &allocation : regions)
    if (allocation)
      allocation->isWritten = isWritten;
}
