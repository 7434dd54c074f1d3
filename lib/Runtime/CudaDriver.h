//===- CudaDriver.h - The part of the CUDA driver's ABI that tile uses ----===//
//
// Declared here so that building needs no toolkit. Where there is one, a test
// compares these declarations with its own.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_LIB_RUNTIME_CUDADRIVER_H
#define TILE_LIB_RUNTIME_CUDADRIVER_H

#include "tile/Runtime/Result.h"

#include <array>
#include <cstddef>
#include <cstdint>

namespace tile::cuda {

/// A `CUresult`.
using Code = unsigned;
/// Any of the driver's other enumerations.
using Enum = unsigned;
/// A context, module, function, stream, event, graph or user object.
using Handle = void *;
using Pointer = unsigned long long;

constexpr Code kSuccess = 0;
constexpr Code kErrorUnsupportedPtxVersion = 222;
constexpr Enum kDeviceMultiprocessors = 16;
constexpr Enum kDeviceL2Bytes = 38;
constexpr Enum kDeviceMajor = 75;
constexpr Enum kDeviceMinor = 76;
constexpr Enum kDeviceMaxSharedBytes = 97;
constexpr Enum kPointerMemoryType = 2;
constexpr Enum kPointerIsManaged = 8;
constexpr Enum kPointerDevice = 9;
constexpr Enum kMemoryTypeDevice = 2;
constexpr Enum kFunctionStaticSharedBytes = 1;
constexpr Enum kFunctionMaxDynamicSharedBytes = 8;
constexpr Enum kFunctionAllowsLargeClusters = 14;
constexpr Enum kJitErrorLog = 5;
constexpr Enum kJitErrorLogBytes = 6;
constexpr Enum kCaptureModeRelaxed = 2;
constexpr Enum kCaptureStatusNone = 0;
constexpr Enum kCaptureStatusActive = 1;
constexpr uintptr_t kStreamPerThread = 2;
constexpr Enum kUserObjectNoDestructorSync = 1;
constexpr Enum kLaunchClusterDimension = 4;
constexpr Enum kLaunchProgrammaticSerialization = 6;
constexpr Enum kTensorMapUint8 = 0;
constexpr Enum kTensorMapUint16 = 1;
constexpr Enum kTensorMapUint32 = 2;
constexpr Enum kTensorMapUint64 = 4;
constexpr Enum kTensorMapFloat16 = 6;
constexpr Enum kTensorMapFloat32 = 7;
constexpr Enum kTensorMapBfloat16 = 9;
constexpr Enum kInterleaveNone = 0;
constexpr Enum kSwizzleNone = 0;
constexpr Enum kSwizzle32 = 1;
constexpr Enum kSwizzle64 = 2;
constexpr Enum kSwizzle128 = 3;
constexpr Enum kSwizzle128Atom32 = 4;
constexpr Enum kL2Promotion128 = 2;
constexpr Enum kFillZero = 0;

struct LaunchAttribute {
  Enum id = 0;
  alignas(8) std::array<unsigned, 16> value = {};
};

struct LaunchConfig {
  std::array<unsigned, 3> grid = {};
  std::array<unsigned, 3> block = {};
  unsigned sharedBytes = 0;
  Handle stream = nullptr;
  LaunchAttribute *attributes = nullptr;
  unsigned numAttributes = 0;
};

/// Expands `X(member, symbol, parameters...)` for each function.
#define TILE_CUDA_FUNCTIONS(X)                                                 \
  X(init, cuInit, unsigned)                                                    \
  X(getVersion, cuDriverGetVersion, int *)                                     \
  X(getErrorName, cuGetErrorName, Code, const char **)                         \
  X(getErrorString, cuGetErrorString, Code, const char **)                     \
  X(getDeviceCount, cuDeviceGetCount, int *)                                   \
  X(getDevice, cuDeviceGet, int *, int)                                        \
  X(getDeviceName, cuDeviceGetName, char *, int, int)                          \
  X(getDeviceAttribute, cuDeviceGetAttribute, int *, Enum, int)                \
  X(retainContext, cuDevicePrimaryCtxRetain, Handle *, int)                    \
  X(releaseContext, cuDevicePrimaryCtxRelease_v2, int)                         \
  X(getContext, cuCtxGetCurrent, Handle *)                                     \
  X(setContext, cuCtxSetCurrent, Handle)                                       \
  X(getContextDevice, cuCtxGetDevice, int *)                                   \
  X(synchronizeContext, cuCtxSynchronize)                                      \
  X(synchronizeStream, cuStreamSynchronize, Handle)                            \
  X(exchangeCaptureMode, cuThreadExchangeStreamCaptureMode, Enum *)            \
  X(getStreamId, cuStreamGetId, Handle, unsigned long long *)                  \
  X(getCapture, cuStreamGetCaptureInfo_v2, Handle, Enum *, uint64_t *,         \
    Handle *, const Handle **, size_t *)                                       \
  X(createUserObject, cuUserObjectCreate, Handle *, void *, void (*)(void *),  \
    unsigned, unsigned)                                                        \
  X(releaseUserObject, cuUserObjectRelease, Handle, unsigned)                  \
  X(retainInGraph, cuGraphRetainUserObject, Handle, Handle, unsigned,          \
    unsigned)                                                                  \
  X(allocate, cuMemAlloc_v2, Pointer *, size_t)                                \
  X(free, cuMemFree_v2, Pointer)                                               \
  X(copyToDevice, cuMemcpyHtoD_v2, Pointer, const void *, size_t)              \
  X(copyToHost, cuMemcpyDtoH_v2, void *, Pointer, size_t)                      \
  X(copyAsync, cuMemcpyDtoDAsync_v2, Pointer, Pointer, size_t, Handle)         \
  X(fillAsync, cuMemsetD8Async, Pointer, unsigned char, size_t, Handle)        \
  X(getPointerAttributes, cuPointerGetAttributes, unsigned, Enum *, void **,   \
    Pointer)                                                                   \
  X(loadModule, cuModuleLoadDataEx, Handle *, const void *, unsigned, Enum *,  \
    void **)                                                                   \
  X(unloadModule, cuModuleUnload, Handle)                                      \
  X(getFunction, cuModuleGetFunction, Handle *, Handle, const char *)          \
  X(getFunctionAttribute, cuFuncGetAttribute, int *, Enum, Handle)             \
  X(setFunctionAttribute, cuFuncSetAttribute, Handle, Enum, int)               \
  X(launch, cuLaunchKernelEx, const LaunchConfig *, Handle, void **, void **)  \
  X(getActiveBlocks, cuOccupancyMaxActiveBlocksPerMultiprocessor, int *,       \
    Handle, int, size_t)                                                       \
  X(getActiveClusters, cuOccupancyMaxActiveClusters, int *, Handle,            \
    const LaunchConfig *)                                                      \
  X(encodeTensorMap, cuTensorMapEncodeTiled, void *, Enum, uint32_t, void *,   \
    const uint64_t *, const uint64_t *, const uint32_t *, const uint32_t *,    \
    Enum, Enum, Enum, Enum)                                                    \
  X(encodeIm2colMap, cuTensorMapEncodeIm2col, void *, Enum, uint32_t, void *,  \
    const uint64_t *, const uint64_t *, const int *, const int *, uint32_t,    \
    uint32_t, const uint32_t *, Enum, Enum, Enum, Enum)                        \
  X(createEvent, cuEventCreate, Handle *, unsigned)                            \
  X(destroyEvent, cuEventDestroy_v2, Handle)                                   \
  X(recordEvent, cuEventRecord, Handle, Handle)                                \
  X(synchronizeEvent, cuEventSynchronize, Handle)                              \
  X(getElapsedTime, cuEventElapsedTime, float *, Handle, Handle)

struct Driver {
  /// Opens and initialises the library, which then stays loaded.
  static Result<Driver> load(const std::string &library);

  /// Success, or "cannot <action>: <the driver's words>".
  Status check(Code code, const char *action) const;
  std::string describe(Code code) const;

#define TILE_DECLARE(member, symbol, ...) Code (*member)(__VA_ARGS__) = nullptr;
  TILE_CUDA_FUNCTIONS(TILE_DECLARE)
#undef TILE_DECLARE
};

} // namespace tile::cuda

#endif // TILE_LIB_RUNTIME_CUDADRIVER_H
