//===- DeviceData.h - Makes and compares large arrays on a GPU --*- C++ -*-===//

#ifndef TILE_TOOLS_TILE_BENCH_DEVICEDATA_H
#define TILE_TOOLS_TILE_BENCH_DEVICEDATA_H

#include "tile/Runtime/Argument.h"
#include "tile/Runtime/CudaDevice.h"

namespace tile {

/// From an array's first element to its last.
size_t getBytes(const Argument &array);

/// Uniform over [-bound, bound], or over its upper half. Integers take any
/// value of their type.
struct Distribution {
  bool isPositive = false;
  double bound = 1;
};

/// Fills `memory` with random values. They repeat with a long prime period, so
/// that the device does most of the work and no two nearby rows are alike.
Status fillRandom(CudaDevice &device, const DeviceMemory &memory,
                  ElementType type, uint64_t seed,
                  Distribution distribution = {});

/// What `fillRandom` puts in an array, by position.
class RandomData {
public:
  static constexpr int64_t kPeriod = 262139;
  static Result<RandomData> create(const Argument &array, uint64_t seed,
                                   Distribution distribution);
  double operator[](uint64_t position) const {
    return values[position % kPeriod];
  }

private:
  std::vector<double> values;
};

/// Fills `memory` with NaNs, or with -1 if it holds integers.
Status poison(CudaDevice &device, const DeviceMemory &memory);

/// Bounds on the two measures of a `Difference`.
struct Tolerance {
  /// The largest of a billion normal errors is under 7 standard deviations.
  Tolerance(double relative) : relative(relative), outlier(8 * relative) {}

  double relative, outlier;
};

struct Difference {
  /// True if the arrays agree as a whole and in every element.
  bool isWithin(const Tolerance &tolerance) const {
    return relative <= tolerance.relative && outlier <= tolerance.outlier;
  }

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

/// What one element of an array should be.
struct Sample {
  int64_t position;
  double value;
};

Result<Difference> compareSamples(Device &device, const Argument &actual,
                                  std::span<const Sample> samples);

} // namespace tile

#endif // TILE_TOOLS_TILE_BENCH_DEVICEDATA_H
