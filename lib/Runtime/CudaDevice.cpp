//===- CudaDevice.cpp - A GPU, through the CUDA driver --------------------===//

#include "tile/Runtime/CudaDevice.h"

#include "CudaDriver.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <utility>

using namespace tile;
using namespace tile::cuda;

namespace {

/// A GPU and a context on it.
struct Gpu {
  std::string getName(int device) const {
    std::array<char, 256> name = {};
    driver.getDeviceName(name.data(), name.size() - 1, device);
    return name.data();
  }
  std::string describe(int number) const {
    int device = 0;
    driver.getDevice(&device, number);
    return "GPU " + std::to_string(number) + " (" + getName(device) + ")";
  }
  int getAttribute(Enum attribute) const {
    int value = 0;
    driver.getDeviceAttribute(&value, attribute, handle);
    return value;
  }
  int getCapability() const {
    return (10 * getAttribute(kDeviceMajor)) + getAttribute(kDeviceMinor);
  }

  /// Calls a driver function in the context. A thread that had another context
  /// gets it back.
  template <typename... Parameters>
  Code call(Code (*Driver::*function)(Parameters...),
            std::type_identity_t<Parameters>... arguments) const {
    Handle previous = nullptr;
    Code code = driver.getContext(&previous);
    if (code == kSuccess && previous != context)
      code = driver.setContext(context);
    if (code == kSuccess)
      code = (driver.*function)(arguments...);
    if (previous && previous != context)
      driver.setContext(previous);
    return code;
  }

  Status check(Code code, const char *action) const {
    return driver.check(code, action);
  }

  Driver driver;
  int ordinal = 0;
  int handle = 0;
  Handle context = nullptr;
  /// 1000 * major + 10 * minor.
  int driverVersion = 0;
  /// The context is not the caller's, but a reference to the primary one.
  bool isRetained = false;
};

/// Lets this thread allocate and load while a graph is being captured.
class RelaxedCapture {
public:
  explicit RelaxedCapture(const Gpu &gpu) : gpu(gpu) { exchange(); }
  RelaxedCapture(const RelaxedCapture &) = delete;
  RelaxedCapture &operator=(const RelaxedCapture &) = delete;
  ~RelaxedCapture() { exchange(); }

private:
  void exchange() { gpu.call(&Driver::exchangeCaptureMode, &mode); }

  const Gpu &gpu;
  Enum mode = kCaptureModeRelaxed;
};

/// A `LaunchShape` in the driver's terms.
class LaunchDescription {
public:
  explicit LaunchDescription(const LaunchShape &shape)
      : config{.grid = shape.grid,
               .block = {shape.block.threads, 1, 1},
               .sharedBytes = shape.block.sharedBytes,
               .stream = shape.stream,
               .attributes = attributes.data()} {
    if (shape.block.clusterSize > 1)
      attributes[config.numAttributes++] = {kLaunchClusterDimension,
                                            {shape.block.clusterSize, 1, 1}};
    if (shape.startsEarly)
      attributes[config.numAttributes++] = {kLaunchProgrammaticSerialization,
                                            {1}};
  }
  LaunchDescription(const LaunchDescription &) = delete;
  LaunchDescription &operator=(const LaunchDescription &) = delete;

  const LaunchConfig *get() const { return &config; }

private:
  std::array<LaunchAttribute, 2> attributes;
  LaunchConfig config;
};

class CudaKernel final : public Kernel {
public:
  CudaKernel(const Gpu &gpu, Handle function, std::string name)
      : gpu(gpu), function(function), name(std::move(name)) {}

  Result<uint32_t> getResidentBlocks(const BlockShape &block) override;
  Status
  launch(const LaunchShape &shape,
         std::span<const std::span<const std::byte>> parameters) override;

private:
  Status allow(const BlockShape &block);
  Status allowSharedBytes(uint32_t bytes);

  const Gpu &gpu;
  Handle function;
  std::string name;
  /// A kernel must opt in to more.
  std::atomic<uint32_t> allowedSharedBytes = 48 * 1024;
  std::atomic<uint32_t> allowedClusterSize = 8;
};

class CudaModule final : public Module {
public:
  CudaModule(const Gpu &gpu, Handle module) : gpu(gpu), module(module) {}
  ~CudaModule() override { gpu.call(&Driver::unloadModule, module); }

  Result<std::unique_ptr<Kernel>> getKernel(std::string_view name) override {
    std::string symbol(name);
    Handle function = nullptr;
    RelaxedCapture relaxed(gpu);
    if (Code code =
            gpu.call(&Driver::getFunction, &function, module, symbol.c_str()))
      return Error{"cannot find the kernel '" + symbol +
                   "': " + gpu.driver.describe(code)};
    return std::unique_ptr<Kernel>(
        std::make_unique<CudaKernel>(gpu, function, symbol));
  }

private:
  const Gpu &gpu;
  Handle module;
};

class DriverDevice final : public CudaDevice {
public:
  explicit DriverDevice(const Gpu &gpu) : gpu(gpu) {}
  ~DriverDevice() override {
    if (flushBuffer)
      release(flushBuffer);
    if (gpu.isRetained)
      gpu.driver.releaseContext(gpu.handle);
  }

  std::string getName() const override { return gpu.getName(gpu.handle); }
  int getCapability() const override { return gpu.getCapability(); }
  int getMultiprocessors() const override {
    return gpu.getAttribute(kDeviceMultiprocessors);
  }
  std::optional<uint32_t> getSharedLimit() const override {
    return gpu.getAttribute(kDeviceMaxSharedBytes);
  }
  Status makeCurrent() override {
    return gpu.check(gpu.driver.setContext(gpu.context), "use the GPU");
  }

  Result<DeviceAddress> allocate(size_t bytes) override;
  void release(DeviceAddress address) override {
    RelaxedCapture relaxed(gpu);
    gpu.call(&Driver::free, address);
  }
  Status write(DeviceAddress to, std::span<const std::byte> from) override;
  Status read(std::span<std::byte> to, DeviceAddress from) override {
    return gpu.check(gpu.call(&Driver::copyToHost, to.data(), from, to.size()),
                     "copy from the GPU");
  }
  Status copy(DeviceAddress to, DeviceAddress from, size_t bytes,
              Stream stream) override {
    return gpu.check(gpu.call(&Driver::copyAsync, to, from, bytes, stream),
                     "copy on the GPU");
  }
  Status fill(DeviceAddress to, uint8_t value, size_t bytes,
              Stream stream) override {
    return gpu.check(gpu.call(&Driver::fillAsync, to, value, bytes, stream),
                     "fill memory on the GPU");
  }
  Status flushL2(Stream stream) override;
  Status checkReachable(DeviceAddress address) override;

  Result<TensorMap> encodeTensorMap(const TensorMapSpec &spec) override;
  Result<std::unique_ptr<Module>> load(std::string_view code,
                                       std::string_view name) override;

  Status synchronize() override {
    return gpu.check(gpu.call(&Driver::synchronizeContext),
                     "finish the GPU's work");
  }
  Status synchronizeStream(Stream stream) override {
    RelaxedCapture relaxed(gpu);
    return gpu.check(gpu.call(&Driver::synchronizeStream, stream),
                     "finish the stream's work");
  }
  Result<StreamIdentity> identify(Stream stream) override;
  Status attachToGraph(Stream stream,
                       const std::shared_ptr<void> &object) override;
  Result<double> time(const std::function<Status()> &submit,
                      Stream stream) override;

private:
  const Gpu gpu;
  std::mutex flushMutex;
  DeviceAddress flushBuffer = 0;
};

} // namespace

Status CudaKernel::allow(const BlockShape &block) {
  if (block.clusterSize > allowedClusterSize) {
    if (Code code = gpu.call(&Driver::setFunctionAttribute, function,
                             kFunctionAllowsLargeClusters, 1))
      return gpu.check(code, "allow a kernel clusters of over 8 blocks");
    allowedClusterSize = block.clusterSize;
  }
  return allowSharedBytes(block.sharedBytes);
}

Status CudaKernel::allowSharedBytes(uint32_t bytes) {
  if (bytes <= allowedSharedBytes)
    return {};
  // Other threads and other `CudaKernel`s may share the function. They all ask
  // for the most, so that none lowers what another needs.
  int limit = gpu.getAttribute(kDeviceMaxSharedBytes);
  if (std::cmp_greater(bytes, limit))
    return Error{"'" + name + "' needs " + std::to_string(bytes) +
                 " bytes of shared memory, and the limit of " +
                 gpu.describe(gpu.ordinal) + " is " + std::to_string(limit)};
  int staticBytes = 0;
  Code code = gpu.call(&Driver::getFunctionAttribute, &staticBytes,
                       kFunctionStaticSharedBytes, function);
  if (code == kSuccess)
    code = gpu.call(&Driver::setFunctionAttribute, function,
                    kFunctionMaxDynamicSharedBytes, limit - staticBytes);
  if (code == kSuccess)
    allowedSharedBytes = limit;
  return gpu.check(code, "raise a kernel's limit of shared memory");
}

Result<uint32_t> CudaKernel::getResidentBlocks(const BlockShape &block) {
  if (Status status = allow(block); !status)
    return status.error();
  int count = 0;
  Code code = kSuccess;
  uint32_t factor = block.clusterSize;
  if (block.clusterSize > 1) {
    LaunchDescription launch(
        {.grid = {block.clusterSize, 1, 1}, .block = block});
    code = gpu.call(&Driver::getActiveClusters, &count, function, launch.get());
  } else {
    code = gpu.call(&Driver::getActiveBlocks, &count, function,
                    static_cast<int>(block.threads), block.sharedBytes);
    factor = gpu.getAttribute(kDeviceMultiprocessors);
  }
  if (code != kSuccess)
    return Error{"cannot find the occupancy of '" + name +
                 "': " + gpu.driver.describe(code)};
  return count * factor;
}

Status
CudaKernel::launch(const LaunchShape &shape,
                   std::span<const std::span<const std::byte>> parameters) {
  if (Status status = allow(shape.block); !status)
    return status;
  std::vector<void *> pointers;
  pointers.reserve(parameters.size());
  for (std::span<const std::byte> parameter : parameters)
    pointers.push_back(const_cast<std::byte *>(parameter.data()));
  LaunchDescription launch(shape);
  if (Code code = gpu.call(&Driver::launch, launch.get(), function,
                           pointers.data(), nullptr))
    return Error{"cannot launch '" + name + "' with " +
                 std::to_string(shape.block.threads) + " threads and " +
                 std::to_string(shape.block.sharedBytes) +
                 " bytes of shared memory: " + gpu.driver.describe(code)};
  return {};
}

Result<DeviceAddress> DriverDevice::allocate(size_t bytes) {
  RelaxedCapture relaxed(gpu);
  Pointer address = 0;
  if (Code code = gpu.call(&Driver::allocate, &address, bytes))
    return Error{"cannot allocate " + std::to_string(bytes) + " bytes on " +
                 gpu.describe(gpu.ordinal) + ": " + gpu.driver.describe(code)};
  return DeviceAddress{address};
}

Status DriverDevice::write(DeviceAddress to, std::span<const std::byte> from) {
  Code code = gpu.call(&Driver::copyToDevice, to, from.data(), from.size());
  // The copy may return before its data arrives, and other streams do not wait.
  if (code == kSuccess)
    code = gpu.call(&Driver::synchronizeStream, nullptr);
  return gpu.check(code, "copy to the GPU");
}

Status DriverDevice::flushL2(Stream stream) {
  constexpr size_t leastBytes = size_t{256} << 20;
  size_t bytes =
      std::max(leastBytes, size_t{4} * gpu.getAttribute(kDeviceL2Bytes));
  std::scoped_lock lock(flushMutex);
  if (!flushBuffer) {
    Result<DeviceAddress> address = allocate(bytes);
    if (!address)
      return address.error();
    flushBuffer = *address;
  }
  return fill(flushBuffer, 0, bytes, stream);
}

Status DriverDevice::checkReachable(DeviceAddress address) {
  Enum memoryType = 0;
  unsigned isManaged = 0;
  int owner = 0;
  std::array attributes = {kPointerMemoryType, kPointerIsManaged,
                           kPointerDevice};
  std::array<void *, 3> values = {&memoryType, &isManaged, &owner};
  if (Code code = gpu.call(&Driver::getPointerAttributes, attributes.size(),
                           attributes.data(), values.data(), address))
    return Error{"cannot be examined: " + gpu.driver.describe(code)};
  if (memoryType == 0)
    return Error{"is not in memory that " + gpu.describe(gpu.ordinal) +
                 " can reach"};
  if (memoryType == kMemoryTypeDevice && !isManaged && owner != gpu.ordinal)
    return Error{"is on " + gpu.describe(owner) +
                 ", but the program is loaded on " + gpu.describe(gpu.ordinal)};
  return {};
}

static std::string formatList(const auto &values) {
  std::string text;
  for (auto value : values)
    text += (text.empty() ? "" : ", ") + std::to_string(value);
  return "[" + text + "]";
}

static std::string describe(const TensorMapSpec &spec) {
  std::string text = std::to_string(spec.elementBytes) +
                     "-byte elements with sizes " + formatList(spec.sizes) +
                     ", byte strides " + formatList(spec.strides);
  if (const auto &window = spec.im2col)
    text += ", corners " + formatList(window->lower) + " and " +
            formatList(window->upper) + ", " +
            std::to_string(window->pixelsPerColumn) + " pixels of " +
            std::to_string(window->channelsPerPixel) + " channels";
  else
    text += ", box " + formatList(spec.box);
  if (!spec.traversalStrides.empty())
    text += ", traversal strides " + formatList(spec.traversalStrides);
  return text + ", swizzle " + std::to_string(spec.swizzleBytes) +
         " and a base " + std::to_string(spec.base % 16) +
         " bytes past a 16-byte boundary";
}

/// Whether the driver can be handed the lists of `spec`. It checks their
/// values.
static bool hasListsOfOneRank(const TensorMapSpec &spec) {
  size_t rank = spec.sizes.size();
  auto fits = [&](const std::vector<int64_t> &corner) {
    return corner.size() + 2 == rank &&
           std::ranges::all_of(corner, std::in_range<int, int64_t>);
  };
  return spec.strides.size() + 1 == rank &&
         (spec.traversalStrides.empty() ||
          spec.traversalStrides.size() == rank) &&
         (spec.im2col ? fits(spec.im2col->lower) && fits(spec.im2col->upper)
                      : spec.box.size() == rank);
}

/// Drivers up to CUDA 13.1 can set a bit that is wrong for a tensor under
/// 128 KiB. CUTLASS clears it too.
static void repairSmallMap(TensorMap &map, const TensorMapSpec &spec,
                           int driverVersion) {
  constexpr size_t bit = 64 + 21;
  uint64_t bytes = spec.sizes[0] * spec.elementBytes;
  for (size_t axis = 1; axis < spec.sizes.size(); ++axis)
    bytes += (spec.sizes[axis] - 1) * spec.strides[axis - 1];
  if (driverVersion <= 13010 && bytes < uint64_t{128} << 10)
    map.bytes[bit / 8] &= ~(std::byte{1} << bit % 8);
}

Result<TensorMap> DriverDevice::encodeTensorMap(const TensorMapSpec &spec) {
  auto refuse = [&](const std::string &cause) {
    return Error{"cannot make a tensor map of " + describe(spec) + ": " +
                 cause};
  };
  constexpr size_t maxRank = 5;
  constexpr std::array types = {kTensorMapUint8, kTensorMapUint16,
                                kTensorMapUint32, kTensorMapUint64};
  constexpr std::array swizzles = {kSwizzleNone, kSwizzle32, kSwizzle64,
                                   kSwizzle128};
  size_t rank = spec.sizes.size();
  size_t type = std::countr_zero(spec.elementBytes);
  size_t swizzle = std::bit_width(spec.swizzleBytes / 32);
  if (rank > maxRank || !hasListsOfOneRank(spec) || type >= types.size() ||
      swizzle >= swizzles.size() ||
      (spec.sumType &&
       std::cmp_not_equal(getElementBytes(*spec.sumType), spec.elementBytes)) ||
      (spec.hasWideAtoms && spec.swizzleBytes != 128))
    return refuse("the hardware has no such map");

  Enum dataType = spec.sumType == ElementType::F16    ? kTensorMapFloat16
                  : spec.sumType == ElementType::BF16 ? kTensorMapBfloat16
                  : spec.sumType == ElementType::F32  ? kTensorMapFloat32
                                                      : types[type];

  // The driver wants a list of strides even for one axis, which has none.
  std::array<uint64_t, maxRank> strides = {};
  std::ranges::copy(spec.strides, strides.begin());
  std::array<uint32_t, maxRank> steps = {1, 1, 1, 1, 1};
  std::ranges::copy(spec.traversalStrides, steps.begin());
  void *base = std::bit_cast<void *>(spec.base);
  // Since CUDA 13 the driver's own type has this alignment.
  alignas(128) TensorMap map;
  Enum mode = spec.hasWideAtoms ? kSwizzle128Atom32 : swizzles[swizzle];
  Code code = kSuccess;
  if (const auto &window = spec.im2col) {
    std::array<int, maxRank> lower = {}, upper = {};
    std::ranges::copy(window->lower, lower.begin());
    std::ranges::copy(window->upper, upper.begin());
    code = gpu.call(&Driver::encodeIm2colMap, &map, dataType, rank, base,
                    spec.sizes.data(), strides.data(), lower.data(),
                    upper.data(), window->channelsPerPixel,
                    window->pixelsPerColumn, steps.data(), kInterleaveNone,
                    mode, kL2Promotion128, kFillZero);
  } else {
    code = gpu.call(&Driver::encodeTensorMap, &map, dataType, rank, base,
                    spec.sizes.data(), strides.data(), spec.box.data(),
                    steps.data(), kInterleaveNone, mode, kL2Promotion128,
                    kFillZero);
  }
  if (code != kSuccess)
    return refuse(gpu.driver.describe(code));
  repairSmallMap(map, spec, gpu.driverVersion);
  return map;
}

Result<std::unique_ptr<Module>> DriverDevice::load(std::string_view code,
                                                   std::string_view name) {
  constexpr size_t logBytes = 16384;
  std::vector<char> log(logBytes + 1);
  std::array options = {kJitErrorLog, kJitErrorLogBytes};
  std::array<void *, 2> values = {log.data(), std::bit_cast<void *>(logBytes)};
  const std::string terminated(code);
  Handle module = nullptr;
  RelaxedCapture relaxed(gpu);
  Code result = gpu.call(&Driver::loadModule, &module, terminated.c_str(),
                         options.size(), options.data(), values.data());
  if (result == kSuccess)
    return std::unique_ptr<Module>(std::make_unique<CudaModule>(gpu, module));

  std::string message = "cannot load " + std::string(name) + " on " +
                        gpu.describe(gpu.ordinal) + ": " +
                        gpu.driver.describe(result);
  if (result == kErrorUnsupportedPtxVersion)
    message += "; the driver is too old for it";
  if (log.front())
    message += std::string("\n") + log.data();
  return Error{message};
}

Result<StreamIdentity> DriverDevice::identify(Stream stream) {
  StreamIdentity identity;
  if (std::bit_cast<uintptr_t>(stream) == kStreamPerThread)
    identity.thread = std::this_thread::get_id();
  Enum status = kCaptureStatusNone;
  Code code = gpu.call(&Driver::getCapture, stream, &status, &identity.number,
                       nullptr, nullptr, nullptr);
  identity.isCapturing = status == kCaptureStatusActive;
  if (code == kSuccess && status == kCaptureStatusNone) {
    unsigned long long number = 0;
    code = gpu.call(&Driver::getStreamId, stream, &number);
    identity.number = number;
  } else if (code == kSuccess && !identity.isCapturing) {
    return Error{"an earlier error has invalidated the stream's capture"};
  }
  if (code != kSuccess)
    return gpu.check(code, "examine the stream").error();
  return identity;
}

Status DriverDevice::attachToGraph(Stream stream,
                                   const std::shared_ptr<void> &object) {
  using Reference = std::shared_ptr<void>;
  auto drop = [](void *held) { delete static_cast<Reference *>(held); };
  Enum status = kCaptureStatusNone;
  Handle graph = nullptr, owner = nullptr;
  Code code = gpu.call(&Driver::getCapture, stream, &status, nullptr, &graph,
                       nullptr, nullptr);
  auto *held = new Reference(object);
  if (code == kSuccess)
    code = gpu.call(&Driver::createUserObject, &owner, held, drop, 1,
                    kUserObjectNoDestructorSync);
  if (code == kSuccess) {
    code = gpu.call(&Driver::retainInGraph, graph, owner, 1, 0);
    gpu.call(&Driver::releaseUserObject, owner, 1);
  } else {
    drop(held);
  }
  return gpu.check(code, "tie memory to the graph");
}

Result<double> DriverDevice::time(const std::function<Status()> &submit,
                                  Stream stream) {
  auto destroy = [&](Handle event) { gpu.call(&Driver::destroyEvent, event); };
  std::vector<std::unique_ptr<void, decltype(destroy)>> events;
  Code code = kSuccess;
  while (events.size() < 2 && code == kSuccess) {
    Handle event = nullptr;
    code = gpu.call(&Driver::createEvent, &event, 0);
    events.emplace_back(event, destroy);
  }
  Handle start = events.front().get();
  Handle stop = events.back().get();

  if (code == kSuccess)
    code = gpu.call(&Driver::recordEvent, start, stream);
  if (code == kSuccess) {
    if (Status status = submit(); !status)
      return status.error();
    code = gpu.call(&Driver::recordEvent, stop, stream);
  }
  if (code == kSuccess)
    code = gpu.call(&Driver::synchronizeEvent, stop);
  float milliseconds = 0;
  if (code == kSuccess)
    code = gpu.call(&Driver::getElapsedTime, &milliseconds, start, stop);
  if (Status status = gpu.check(code, "time the GPU's work"); !status)
    return status.error();
  return 1000.0 * milliseconds;
}

/// The result has no context yet.
static Result<Gpu> findGpu(int ordinal, std::string library) {
  if (library.empty()) {
    const char *chosen = std::getenv("TILE_CUDA_DRIVER");
    library = chosen && *chosen ? chosen : "libcuda.so.1";
  }
  Result<Driver> driver = Driver::load(library);
  if (!driver)
    return driver.error();

  Gpu gpu{*driver, ordinal};
  int count = 0;
  Code code = driver->getDeviceCount(&count);
  if (code == kSuccess && (ordinal < 0 || ordinal >= count))
    return Error{"there is no GPU " + std::to_string(ordinal) +
                 "; the driver has " + std::to_string(count)};
  if (code == kSuccess)
    code = driver->getDevice(&gpu.handle, ordinal);
  if (code == kSuccess)
    code = driver->getVersion(&gpu.driverVersion);
  if (Status status = gpu.check(code, "find the GPU"); !status)
    return status.error();
  return gpu;
}

Result<int> CudaDevice::queryCapability() {
  Result<Gpu> gpu = findGpu(0, {});
  if (!gpu)
    return gpu.error();
  return gpu->getCapability();
}

std::optional<int> CudaDevice::queryDriverVersion() {
  Result<Gpu> gpu = findGpu(0, {});
  return gpu ? std::optional(gpu->driverVersion) : std::nullopt;
}

Result<std::unique_ptr<CudaDevice>> CudaDevice::open(int ordinal,
                                                     std::string library) {
  Result<Gpu> gpu = findGpu(ordinal, std::move(library));
  if (!gpu)
    return gpu.error();
  if (Status status =
          gpu->check(gpu->driver.retainContext(&gpu->context, gpu->handle),
                     "open the GPU");
      !status)
    return status.error();
  gpu->isRetained = true;
  return std::unique_ptr<CudaDevice>(std::make_unique<DriverDevice>(*gpu));
}

Result<std::unique_ptr<CudaDevice>>
CudaDevice::openContext(void *context, std::string library) {
  Result<Gpu> gpu = findGpu(0, std::move(library));
  if (!gpu)
    return gpu.error();
  gpu->context = context;
  if (!context && (gpu->driver.getContext(&gpu->context) || !gpu->context))
    return Error{"this thread has no current CUDA context"};
  int wanted = 0;
  Code code = gpu->call(&Driver::getContextDevice, &wanted);
  while (code == kSuccess && gpu->handle != wanted)
    code = gpu->driver.getDevice(&gpu->handle, ++gpu->ordinal);
  if (Status status = gpu->check(code, "use the CUDA context"); !status)
    return status.error();
  return std::unique_ptr<CudaDevice>(std::make_unique<DriverDevice>(*gpu));
}
