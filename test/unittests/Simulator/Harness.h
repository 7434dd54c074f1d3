//===- Harness.h - Running PTX in the simulator's tests ---------*- C++ -*-===//

#ifndef TILE_TEST_SIMULATOR_HARNESS_H
#define TILE_TEST_SIMULATOR_HARNESS_H

#include "Simulator/Numeric.h"
#include "Simulator/Text.h"
#include "tile/Simulator/Simulator.h"

#include <gtest/gtest.h>

namespace tile::sim {

using Bytes = std::vector<std::byte>;

/// Null if this machine has none.
Device *getHopper();

/// A simulator, and the parameters of the next launch.
class Harness {
public:
  explicit Harness(SimulatorOptions options = {});
  /// Runs on `gpu` instead.
  explicit Harness(Device *gpu) : Harness() { device = gpu; }

  DeviceAddress upload(std::span<const std::byte> bytes);
  /// Each of these appends a parameter.
  DeviceAddress addBuffer(std::span<const std::byte> bytes);
  DeviceAddress addZeros(size_t bytes) { return addBuffer(Bytes(bytes)); }
  void addPointer(DeviceAddress address);
  void addTensorMap(const TensorMapSpec &spec);

  /// Loads `ptx` as "test.ptx" and launches its first kernel. Returns the
  /// error, or nothing.
  std::string run(std::string_view ptx, BlockShape block, uint32_t blocks = 1);

  template <typename T>
  std::vector<T> download(DeviceAddress address, size_t count) {
    std::vector<T> values(count);
    EXPECT_TRUE(
        device->read(std::as_writable_bytes(std::span(values)), address));
    return values;
  }

  std::unique_ptr<Simulator> simulator;
  Device *device;
  std::vector<Bytes> parameters;
  std::vector<std::string> warnings;
  bool startsEarly = false;
};

/// A kernel around `body`, with the registers %p, %h, %r, %f, %rd and %q, and
/// these set: %t, %lane, %warp, %block, %first (thread 0), %smem (dynamic
/// shared memory), %a (the first parameter, a pointer).
std::string makeKernel(std::string_view target, std::string_view body,
                       std::string_view moreParameters = "",
                       std::string_view attributes = "");

/// Replaces `part`, which must occur in `text`, at its first occurrence or at
/// all.
std::string replace(std::string text, std::string_view part,
                    std::string_view by, bool everywhere = false);

/// A change to correct PTX, and words from the report that it must draw.
struct Mutation {
  std::string_view part, by, report;
};

testing::AssertionResult
mentions(const std::string &message,
         std::initializer_list<std::string_view> parts);

/// Small integers, which every input type holds exactly.
struct Matrix {
  static Matrix random(unsigned rows, unsigned columns, unsigned seed);
  Matrix transpose() const;
  Matrix operator*(const Matrix &other) const;
  Bytes encode(Type type) const;

  unsigned rows, columns;
  std::vector<float> values;
};

/// The contents of a file under TILE_TEST_DATA, if that folder is given.
std::optional<std::string> readTestData(std::string_view path);

struct CsvRow : std::map<std::string, std::string> {
  uint32_t getNumber(const std::string &column) const {
    return std::stoul(at(column), nullptr, 0);
  }
};
/// Empty if the folder is not given.
std::vector<CsvRow> readTable(std::string_view path);

} // namespace tile::sim

#endif // TILE_TEST_SIMULATOR_HARNESS_H
