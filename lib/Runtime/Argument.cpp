//===- Argument.cpp - What a launch is given ------------------------------===//

#include "tile/Runtime/Argument.h"

#include <algorithm>

using namespace tile;

Argument Argument::getBuffer(ElementType type, DeviceAddress address,
                             std::vector<int64_t> sizes,
                             std::vector<int64_t> strides) {
  if (strides.empty())
    strides = getRowMajorStrides(sizes);
  return {type, true, address, std::move(sizes), std::move(strides)};
}

Argument Argument::getBuffer(const Array &array, DeviceAddress base) {
  return getBuffer(array.getType(),
                   base + getStorageBytes(array.getType(), array.getOffset()),
                   array.getShape(), array.getStrides());
}

Result<DeviceMemory> DeviceMemory::allocate(Device &device, size_t bytes) {
  // The driver refuses to allocate nothing.
  Result<DeviceAddress> address = device.allocate(std::max<size_t>(bytes, 1));
  if (!address)
    return address.error();
  DeviceMemory memory;
  memory.device = &device;
  memory.address = *address;
  memory.bytes = bytes;
  return memory;
}

DeviceMemory &DeviceMemory::operator=(DeviceMemory &&other) noexcept {
  std::swap(device, other.device);
  std::swap(address, other.address);
  std::swap(bytes, other.bytes);
  return *this;
}

DeviceMemory::~DeviceMemory() {
  if (device)
    device->release(address);
}

Result<DeviceMemory> DeviceMemory::upload(Device &device, const Array &array) {
  std::span<std::byte> storage = array.getStorage();
  Result<DeviceMemory> memory = allocate(device, storage.size());
  if (!memory || storage.empty())
    return memory;
  for (auto [start, size] : array.getOccupiedRanges())
    if (Status status =
            device.write(memory->address + start, storage.subspan(start, size));
        !status)
      return status.error();
  return memory;
}

Status DeviceMemory::download(const Array &array) const {
  std::span<std::byte> storage = array.getStorage();
  assert(storage.size() == bytes && "not a copy of this array's storage");
  if (storage.empty())
    return {};
  for (auto [start, size] : array.getOccupiedRanges())
    if (Status status =
            device->read(storage.subspan(start, size), address + start);
        !status)
      return status;
  return {};
}
