//===- Device.h - What a launch plan runs on --------------------*- C++ -*-===//
//
// The interface that the CUDA driver and the simulator both implement.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_RUNTIME_DEVICE_H
#define TILE_RUNTIME_DEVICE_H

#include "tile/Runtime/ElementType.h"
#include "tile/Runtime/Result.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace tile {

/// An address in a device's global memory.
using DeviceAddress = uint64_t;

/// A `CUstream`, or null for the default one. A device without streams orders
/// all its work.
using Stream = void *;

/// What a `Stream` stands for, on this thread and at this moment.
struct StreamIdentity {
  /// Set if the handle names another stream on each thread.
  std::thread::id thread;
  /// Work goes into a graph, which may later run beside any other work.
  bool isCapturing = false;
  /// Of the capture, or else of the stream. Unlike a handle or a thread's id,
  /// it is never used again.
  uint64_t number = 0;
};

/// What an im2col map has in place of a box. Its axes are the channels, one to
/// three spatial ones, and the batch. Along a spatial axis of size `n`, the
/// filter's first tap goes from `lower` to `n - 1 + upper`.
template <typename Corner>
struct Im2colWindow {
  /// One for each spatial axis, the innermost first.
  std::vector<Corner> lower, upper;
  uint32_t channelsPerPixel = 0;
  uint32_t pixelsPerColumn = 0;
};

/// What a tensor map describes. Axis 0 is the innermost, as in the hardware.
struct TensorMapSpec {
  DeviceAddress base = 0;
  /// 1, 2, 4 or 8. Copies move bits, so the size is all that they need.
  unsigned elementBytes = 0;
  std::vector<uint64_t> sizes;
  /// In bytes, for every axis but the innermost.
  std::vector<uint64_t> strides;
  /// Empty for an im2col map.
  std::vector<uint32_t> box;
  /// 0, 32, 64 or 128.
  unsigned swizzleBytes = 0;
  /// How many elements a copy advances along each axis: 1 to 8, and 1 for axis
  /// 0. Empty stands for all ones.
  std::vector<uint32_t> traversalStrides = {};
  std::optional<Im2colWindow<int64_t>> im2col = {};
  /// The swizzle of 128 bytes moves 32 at a time rather than 16. From sm_100
  /// on.
  bool hasWideAtoms = false;
  /// Sums need to know the type. Without one, elements are unsigned integers.
  std::optional<ElementType> sumType = {};
};

/// An encoded tensor map, passed to a kernel by value.
struct alignas(64) TensorMap {
  std::array<std::byte, 128> bytes{};
};

/// The resources of a launch, apart from its number of blocks.
struct BlockShape {
  uint32_t threads = 1;
  /// Dynamic shared memory.
  uint32_t sharedBytes = 0;
  /// Blocks in a cluster, along x.
  uint32_t clusterSize = 1;
};

struct LaunchShape {
  std::array<uint32_t, 3> grid = {1, 1, 1};
  BlockShape block;
  /// The kernel may start before the previous one ends, because it runs
  /// `griddepcontrol.wait` before it touches global memory.
  bool startsEarly = false;
  Stream stream = nullptr;
};

/// A kernel of a loaded module, which must outlive it.
class Kernel {
public:
  virtual ~Kernel() = default;

  /// How many blocks of this shape the device can run at once.
  virtual Result<uint32_t> getResidentBlocks(const BlockShape &block) = 0;

  /// Starts the kernel, after all earlier work of its stream. `parameters`
  /// holds the bytes of each parameter.
  virtual Status
  launch(const LaunchShape &shape,
         std::span<const std::span<const std::byte>> parameters) = 0;
};

/// Code loaded on a device, which must outlive it.
class Module {
public:
  virtual ~Module() = default;
  virtual Result<std::unique_ptr<Kernel>> getKernel(std::string_view name) = 0;
};

class Device {
public:
  virtual ~Device() = default;

  /// For people: "NVIDIA H100 80GB HBM3", or "simulator".
  virtual std::string getName() const = 0;

  /// Plans share work out by this, so it never changes.
  virtual int getMultiprocessors() const { return 1; }

  /// The most shared memory that a block can have, if that is known without
  /// the code.
  virtual std::optional<uint32_t> getSharedLimit() const { return {}; }

  /// Returns uninitialised memory, aligned to 256 bytes.
  virtual Result<DeviceAddress> allocate(size_t bytes) = 0;
  /// Launches that may use the memory end first.
  virtual void release(DeviceAddress address) = 0;
  virtual Status write(DeviceAddress to, std::span<const std::byte> from) = 0;
  virtual Status read(std::span<std::byte> to, DeviceAddress from) = 0;

  /// Fails if kernels cannot reach the memory at `address`. The message lacks
  /// its subject, as in "is on another GPU".
  virtual Status checkReachable(DeviceAddress address) { return {}; }

  virtual Result<TensorMap> encodeTensorMap(const TensorMapSpec &spec) = 0;

  /// Loads PTX. Messages about it call it `name`.
  virtual Result<std::unique_ptr<Module>> load(std::string_view code,
                                               std::string_view name) = 0;

  /// Waits for all launches, and reports a failure of any.
  virtual Status synchronize() = 0;
  /// The same for one stream, which is not capturing.
  virtual Status synchronizeStream(Stream stream) { return synchronize(); }

  virtual Result<StreamIdentity> identify(Stream stream) {
    return StreamIdentity();
  }
  /// Keeps `object` for as long as the graph that the stream is capturing, or
  /// anything made from it, can run. Its destructor must not call the device.
  virtual Status attachToGraph(Stream stream,
                               const std::shared_ptr<void> &object) {
    return Error{getName() + " has no graphs"};
  }
};

} // namespace tile

#endif // TILE_RUNTIME_DEVICE_H
