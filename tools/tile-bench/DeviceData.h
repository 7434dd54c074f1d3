//===- DeviceData.h - Makes and compares large arrays on a GPU --*- C++ -*-===//

#ifndef TILE_TOOLS_TILE_BENCH_DEVICEDATA_H
#define TILE_TOOLS_TILE_BENCH_DEVICEDATA_H

#include "tile/Runtime/Argument.h"
#include "tile/Runtime/CudaDevice.h"

namespace tile {

/// Fills `memory` with random values. They repeat with a long prime period, so
/// that the device does most of the work and no two nearby rows are alike.
Status fillRandom(CudaDevice &device, const DeviceMemory &memory,
                  ElementType type, uint64_t seed);

/// Fills `memory` with NaNs, or with -1 if it holds integers.
Status poison(CudaDevice &device, const DeviceMemory &memory);

struct Difference {
  /// True if the arrays agree as a whole and in every element.
  bool isWithin(double tolerance) const;

  /// The norm of the difference over that of the expected array.
  double relative = 0;
  /// The largest difference in one element beyond one rounding of it, over the
  /// expected elements' root mean square.
  double outlier = 0;
  /// Where that is, in elements, and the two values there.
  int64_t position = 0;
  double actual = 0;
  double expected = 0;
};

Result<Difference> compareOnAllCores(Device &device, const DeviceMemory &actual,
                                     const DeviceMemory &expected,
                                     ElementType type);

} // namespace tile

#endif // TILE_TOOLS_TILE_BENCH_DEVICEDATA_H
