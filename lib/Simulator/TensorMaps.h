//===- TensorMaps.h - What the simulator keeps in a tensor map --*- C++ -*-===//

#ifndef TILE_SIMULATOR_TENSORMAPS_H
#define TILE_SIMULATOR_TENSORMAPS_H

#include "tile/Runtime/Device.h"

namespace tile::sim {

struct TiledMap {
  static constexpr unsigned maxRank = 5;

  /// Fails, as the driver does, for a map that the hardware cannot use.
  static Result<TiledMap> create(const TensorMapSpec &spec);
  /// For bytes that came from a kernel's memory.
  bool isValid() const { return tag == computeTag(); }

  uint64_t tag = 0;
  DeviceAddress base = 0;
  std::array<uint64_t, maxRank> sizes{}, strides{};
  std::array<uint16_t, maxRank> box{};
  uint16_t rank = 0, elementBytes = 0, swizzleBytes = 0;

private:
  uint64_t computeTag() const;
};

} // namespace tile::sim

#endif // TILE_SIMULATOR_TENSORMAPS_H
