//===- StandInDriver.cpp - A library that plays the CUDA driver -----------===//

#include "StandInDriver.h"

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>

using namespace tile::cuda;

static constexpr Code kInvalidValue = 1;
static constexpr Code kOutOfMemory = 2;
static constexpr Code kInvalidContext = 201;
static constexpr Code kInvalidPtx = 218;
static constexpr Code kCaptureUnsupported = 900;

static StandInState state;
static std::array<int, 2> contexts = {0, 1};
static thread_local Handle current = nullptr;
static thread_local Enum captureMode = 0;

template <typename Action>
static Code inContext(Action action) {
  if (!current)
    return kInvalidContext;
  std::scoped_lock lock(state.mutex);
  if constexpr (std::is_void_v<decltype(action())>)
    return action(), kSuccess;
  else
    return action();
}

/// For calls that would break a capture.
template <typename Action>
static Code outsideCapture(Action action, bool mayRelax = false) {
  if (state.capturingStream &&
      !(mayRelax && captureMode == kCaptureModeRelaxed))
    return kCaptureUnsupported;
  return inContext(action);
}

template <typename T>
static Code give(T *result, std::type_identity_t<T> value) {
  *result = value;
  return kSuccess;
}

static int getSetting(const char *name, int usual) {
  const char *text = std::getenv(name);
  return text ? static_cast<int>(std::strtol(text, nullptr, 10)) : usual;
}

static bool isCapturing(Handle stream) {
  return stream && stream == state.capturingStream;
}

static void *toHost(Pointer address) {
  return reinterpret_cast<void *>(address);
}

static const std::array<unsigned, 16> *findAttribute(const LaunchConfig &config,
                                                     Enum id) {
  for (const LaunchAttribute &attribute :
       std::span(config.attributes, config.numAttributes))
    if (attribute.id == id)
      return &attribute.value;
  return nullptr;
}

// NOLINTBEGIN(readability-*): the driver fixes these names and signatures.
extern "C" {

#define TILE_DECLARE(member, symbol, ...) Code symbol(__VA_ARGS__);
TILE_CUDA_FUNCTIONS(TILE_DECLARE)
#undef TILE_DECLARE

StandInState *getStandInState() { return &state; }

Code cuInit(unsigned) { return kSuccess; }
Code cuDriverGetVersion(int *version) {
  return give(version, getSetting("STAND_IN_VERSION", 13000));
}
Code cuGetErrorName(Code, const char **name) {
  return give(name, "CUDA_ERROR");
}
Code cuGetErrorString(Code code, const char **text) {
  return give(text, code == kOutOfMemory ? "out of memory" : "refused");
}
Code cuDeviceGetCount(int *count) { return give(count, contexts.size()); }
Code cuDeviceGet(int *device, int ordinal) { return give(device, ordinal); }
Code cuDeviceGetName(char *name, int length, int device) {
  std::strncpy(name, device ? "Stand-in B" : "Stand-in A", length);
  return kSuccess;
}
Code cuDeviceGetAttribute(int *value, Enum attribute, int) {
  int capability = getSetting("STAND_IN_CAPABILITY", 90);
  const std::map<Enum, int> values = {{kDeviceMultiprocessors, 10},
                                      {kDeviceL2Bytes, 1 << 20},
                                      {kDeviceMajor, capability / 10},
                                      {kDeviceMinor, capability % 10},
                                      {kDeviceMaxSharedBytes, 227 * 1024}};
  return values.contains(attribute) ? give(value, values.at(attribute))
                                    : kInvalidValue;
}

Code cuDevicePrimaryCtxRetain(Handle *context, int device) {
  return give(context, &contexts[device]);
}
Code cuDevicePrimaryCtxRelease_v2(int) { return kSuccess; }
Code cuCtxGetCurrent(Handle *context) { return give(context, current); }
Code cuCtxSetCurrent(Handle context) { return give(&current, context); }
Code cuCtxGetDevice(int *device) {
  return inContext([&] { *device = *static_cast<int *>(current); });
}
Code cuCtxSynchronize() {
  return outsideCapture([] {});
}
Code cuStreamSynchronize(Handle stream) {
  return outsideCapture([&] { state.synchronizedStreams.push_back(stream); },
                        /*mayRelax=*/!isCapturing(stream));
}
Code cuStreamGetId(Handle stream, unsigned long long *id) {
  static std::atomic<uint64_t> threads;
  static thread_local const uint64_t thread = ++threads;
  return inContext([&] {
    if (isCapturing(stream))
      return kCaptureUnsupported;
    auto handle = reinterpret_cast<uintptr_t>(stream);
    return give(id, handle == kStreamPerThread
                        ? thread
                        : handle + (state.streamGeneration << 48));
  });
}
Code cuStreamGetCaptureInfo_v2(Handle stream, Enum *status, uint64_t *id,
                               Handle *graph, const Handle **, size_t *) {
  return inContext([&] {
    *status = isCapturing(stream) ? kCaptureStatusActive : kCaptureStatusNone;
    if (id && isCapturing(stream))
      *id = state.captureNumber;
    if (graph && isCapturing(stream))
      *graph = reinterpret_cast<Handle>(state.captureNumber);
  });
}
Code cuUserObjectCreate(Handle *object, void *data, void (*destroy)(void *),
                        unsigned count, unsigned flags) {
  if (flags != kUserObjectNoDestructorSync)
    return kInvalidValue;
  return give(object, new StandInState::UserObject{data, destroy, count});
}
Code cuUserObjectRelease(Handle handle, unsigned count) {
  auto *object = static_cast<StandInState::UserObject *>(handle);
  object->references -= count;
  if (object->references == 0) {
    object->destroy(object->data);
    delete object;
  }
  return kSuccess;
}
Code cuGraphRetainUserObject(Handle graph, Handle handle, unsigned count,
                             unsigned flags) {
  if (!graph || count != 1 || flags)
    return kInvalidValue;
  return inContext([&] {
    auto *object = static_cast<StandInState::UserObject *>(handle);
    ++object->references;
    state.graphObjects.emplace(reinterpret_cast<uint64_t>(graph), object);
  });
}
Code cuThreadExchangeStreamCaptureMode(Enum *mode) {
  return give(mode, std::exchange(captureMode, *mode));
}

Code cuMemAlloc_v2(Pointer *address, size_t bytes) {
  return outsideCapture(
      [&] {
        size_t room = state.capacity;
        for (auto [start, allocation] : state.allocations)
          room -= allocation.bytes;
        if (bytes == 0 || bytes > room)
          return bytes ? kOutOfMemory : kInvalidValue;
        *address = reinterpret_cast<Pointer>(
            std::aligned_alloc(256, (bytes + 255) / 256 * 256));
        state.allocations[*address] = {bytes, *static_cast<int *>(current)};
        return kSuccess;
      },
      /*mayRelax=*/true);
}
Code cuMemFree_v2(Pointer address) {
  return inContext([&] {
    state.allocations.erase(address);
    std::free(toHost(address));
  });
}
Code cuMemcpyHtoD_v2(Pointer to, const void *from, size_t bytes) {
  return outsideCapture([&] { std::memcpy(toHost(to), from, bytes); });
}
Code cuMemcpyDtoH_v2(void *to, Pointer from, size_t bytes) {
  return outsideCapture([&] { std::memcpy(to, toHost(from), bytes); });
}
Code cuMemcpyDtoDAsync_v2(Pointer to, Pointer from, size_t bytes, Handle) {
  return inContext([&] { std::memcpy(toHost(to), toHost(from), bytes); });
}
Code cuMemsetD8Async(Pointer to, unsigned char value, size_t bytes, Handle) {
  // Nobody reads the buffer that flushes L2, and filling it would be slow.
  return inContext([&] {
    std::memset(toHost(to), value, std::min<size_t>(bytes, 1 << 20));
  });
}
Code cuPointerGetAttributes(unsigned count, Enum *attributes, void **values,
                            Pointer address) {
  return inContext([&] {
    std::map<Enum, int> known;
    for (auto [start, allocation] : state.allocations)
      if (address - start < allocation.bytes)
        known = {{kPointerMemoryType, kMemoryTypeDevice},
                 {kPointerDevice, allocation.device}};
    for (unsigned index = 0; index < count; ++index)
      *static_cast<int *>(values[index]) = known[attributes[index]];
  });
}

Code cuModuleLoadDataEx(Handle *module, const void *image, unsigned count,
                        Enum *options, void **values) {
  return inContext([&] {
    if (std::string_view(static_cast<const char *>(image)) != "broken")
      return give(module, &state);
    if (count == 2 && options[0] == kJitErrorLog &&
        options[1] == kJitErrorLogBytes)
      std::strncpy(static_cast<char *>(values[0]), "line 1: syntax error",
                   reinterpret_cast<size_t>(values[1]));
    return kInvalidPtx;
  });
}
Code cuModuleUnload(Handle) {
  return inContext([] {});
}
Code cuModuleGetFunction(Handle *function, Handle module, const char *) {
  return inContext([&] { *function = module; });
}
Code cuFuncGetAttribute(int *value, Enum, Handle) { return give(value, 0); }
Code cuFuncSetAttribute(Handle, Enum attribute, int value) {
  return inContext([&] {
    if (attribute == kFunctionMaxDynamicSharedBytes)
      state.maxSharedBytes = value;
  });
}

Code cuLaunchKernelEx(const LaunchConfig *config, Handle, void **parameters,
                      void **) {
  return inContext([&] {
    StandInState::Launch launch{.context = current,
                                .stream = config->stream,
                                .blocks = config->grid[0],
                                .sharedBytes = config->sharedBytes,
                                .counter =
                                    *static_cast<int32_t **>(parameters[0])};
    if (const auto *cluster = findAttribute(*config, kLaunchClusterDimension))
      launch.clusterSize = (*cluster)[0] * (*cluster)[1] * (*cluster)[2];
    if (const auto *early =
            findAttribute(*config, kLaunchProgrammaticSerialization))
      launch.startsEarly = (*early)[0];
    if (std::cmp_greater(launch.sharedBytes, state.maxSharedBytes) ||
        launch.blocks % launch.clusterSize)
      return kInvalidValue;
    if (isCapturing(launch.stream)) {
      state.graph.push_back(launch);
    } else {
      state.launches.push_back(launch);
      ++*launch.counter;
    }
    return kSuccess;
  });
}
Code cuOccupancyMaxActiveBlocksPerMultiprocessor(int *count, Handle, int,
                                                 size_t sharedBytes) {
  return inContext([&] {
    *count = std::cmp_greater(sharedBytes, state.maxSharedBytes) ? 0 : 2;
  });
}
Code cuOccupancyMaxActiveClusters(int *count, Handle,
                                  const LaunchConfig *config) {
  return inContext([&] {
    return findAttribute(*config, kLaunchClusterDimension) ? give(count, 3)
                                                           : kInvalidValue;
  });
}

Code cuTensorMapEncodeTiled(void *map, Enum type, uint32_t rank, void *base,
                            const uint64_t *sizes, const uint64_t *strides,
                            const uint32_t *box, const uint32_t *steps,
                            Enum interleave, Enum swizzle, Enum promotion,
                            Enum fill) {
  return inContext([&] {
    if (reinterpret_cast<Pointer>(map) % 64 ||
        reinterpret_cast<Pointer>(base) % 16 || !strides)
      return kInvalidValue;
    std::memset(map, 0xff, 128);
    std::vector<uint64_t> &seen = state.tensorMap = {type};
    seen.insert(seen.end(), sizes, sizes + rank);
    seen.insert(seen.end(), strides, strides + rank - 1);
    seen.insert(seen.end(), box, box + rank);
    seen.insert(seen.end(), steps, steps + rank);
    seen.insert(seen.end(), {interleave, swizzle, promotion, fill});
    return kSuccess;
  });
}

Code cuTensorMapEncodeIm2col(void *map, Enum type, uint32_t rank, void *base,
                             const uint64_t *sizes, const uint64_t *strides,
                             const int *lower, const int *upper,
                             uint32_t channels, uint32_t pixels,
                             const uint32_t *steps, Enum interleave,
                             Enum swizzle, Enum promotion, Enum fill) {
  const std::array<uint32_t, 5> box = {channels, pixels};
  if (Code code = cuTensorMapEncodeTiled(map, type, rank, base, sizes, strides,
                                         box.data(), steps, interleave, swizzle,
                                         promotion, fill))
    return code;
  return inContext([&] {
    for (const int *corner : {lower, upper})
      state.tensorMap.insert(state.tensorMap.end(), corner, corner + rank - 2);
  });
}

// An event holds the number of launches so far, and each takes 5 microseconds.
Code cuEventCreate(Handle *event, unsigned) {
  return inContext([&] { *event = new size_t(); });
}
Code cuEventDestroy_v2(Handle event) {
  return inContext([&] { delete static_cast<size_t *>(event); });
}
Code cuEventRecord(Handle event, Handle) {
  return inContext(
      [&] { *static_cast<size_t *>(event) = state.launches.size(); });
}
Code cuEventSynchronize(Handle) { return cuCtxSynchronize(); }
Code cuEventElapsedTime(float *milliseconds, Handle start, Handle stop) {
  size_t launches =
      *static_cast<size_t *>(stop) - *static_cast<size_t *>(start);
  return give(milliseconds, 0.005F * static_cast<float>(launches));
}

} // extern "C"
// NOLINTEND(readability-*)
