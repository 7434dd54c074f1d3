//===- Argument.h - What a launch is given ----------------------*- C++ -*-===//

#ifndef TILE_RUNTIME_ARGUMENT_H
#define TILE_RUNTIME_ARGUMENT_H

#include "tile/Runtime/Array.h"
#include "tile/Runtime/Device.h"

namespace tile {

/// A scalar, or an array in a device's memory.
struct Argument {
  /// `strides` are in elements, and default to row-major.
  static Argument getBuffer(ElementType type, DeviceAddress address,
                            std::vector<int64_t> sizes,
                            std::vector<int64_t> strides = {});
  /// The view that `array` is of its storage, with that storage at `base`.
  static Argument getBuffer(const Array &array, DeviceAddress base);
  static Argument getScalar(ElementType type, uint64_t bits) {
    return {.type = type, .bits = bits};
  }

  ElementType type = ElementType::I64;
  bool isBuffer = false;
  /// A scalar's bits, or the address of a buffer's first element.
  uint64_t bits = 0;
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;
};

/// Device memory that is released with this object, before the device ends.
class DeviceMemory {
public:
  DeviceMemory() = default;
  static Result<DeviceMemory> allocate(Device &device, size_t bytes);

  DeviceMemory(DeviceMemory &&other) noexcept { *this = std::move(other); }
  DeviceMemory &operator=(DeviceMemory &&other) noexcept;
  ~DeviceMemory();

  /// Allocates a copy of an array's storage.
  static Result<DeviceMemory> upload(Device &device, const Array &array);
  Argument getArgument(const Array &array) const {
    return Argument::getBuffer(array, address);
  }
  /// Overwrites the array's storage with this memory.
  Status download(const Array &array) const;

  DeviceAddress getAddress() const { return address; }
  size_t getBytes() const { return bytes; }

private:
  Device *device = nullptr;
  DeviceAddress address = 0;
  size_t bytes = 0;
};

} // namespace tile

#endif // TILE_RUNTIME_ARGUMENT_H
