//===- TensorMaps.h - What the simulator keeps in a tensor map --*- C++ -*-===//

#ifndef TILE_SIMULATOR_TENSORMAPS_H
#define TILE_SIMULATOR_TENSORMAPS_H

#include "Numeric.h"
#include "tile/Runtime/Device.h"

namespace tile::sim {

struct EncodedMap {
  static constexpr unsigned maxRank = 5;
  using Coordinates = std::array<int64_t, maxRank>;

  /// Fails, as the driver does, for a map that the hardware cannot use.
  static Result<EncodedMap> create(const TensorMapSpec &spec);
  /// For bytes that came from a kernel's memory.
  bool isValid() const { return tag == computeTag(); }

  uint32_t getRowBytes() const { return box[0] * elementBytes; }
  uint64_t countRows() const;
  /// The address of each row that a copy moves, at index 0 of axis 0, or
  /// nothing for a row outside the tensor. `offsets` are im2col's, by axis.
  Result<std::vector<std::optional<DeviceAddress>>>
  listRows(Coordinates origin, const Coordinates &offsets) const;

  uint64_t tag = 0;
  DeviceAddress base = 0;
  std::array<uint64_t, maxRank> sizes{};
  /// From axis 1 on.
  std::array<uint64_t, maxRank - 1> strides{};
  /// For im2col: channels, then pixels.
  std::array<uint16_t, maxRank> box{};
  std::array<uint16_t, maxRank> steps{};
  /// From axis 1 on.
  std::array<int16_t, maxRank - 2> lower{}, upper{};
  uint16_t rank = 0, swizzleBytes = 0;
  uint8_t elementBytes = 0;
  /// How a reduction reads the elements.
  Kind kind = Kind::Unsigned;
  uint8_t isIm2col = 0;
  /// The bytes that the swizzle moves together.
  uint8_t atomBytes = 16;

private:
  uint64_t computeTag() const;
};

} // namespace tile::sim

#endif // TILE_SIMULATOR_TENSORMAPS_H
