//===- CudaDriverTest.cpp - Our declarations against the toolkit's --------===//

#include "Runtime/CudaDriver.h"

#include <gtest/gtest.h>

#if __has_include(<cuda.h>)
#include <cuda.h>
#include <cudaTypedefs.h>

// Every driver has it, and CUDA 12.0 no later one, but newer headers omit it.
extern "C" std::remove_pointer_t<PFN_cuStreamGetCaptureInfo_v11030>
    cuStreamGetCaptureInfo_v2; // NOLINT(readability-identifier-naming)

using namespace tile::cuda;

/// Whether the two types are passed alike, and point to data that is alike.
template <typename Ours, typename Theirs>
static constexpr bool isCompatible() {
  if constexpr (std::is_enum_v<Theirs>)
    return std::is_same_v<Ours, std::underlying_type_t<Theirs>>;
  else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>)
    return isCompatible<std::remove_cv_t<std::remove_pointer_t<Ours>>,
                        std::remove_cv_t<std::remove_pointer_t<Theirs>>>();
  else if constexpr (std::is_class_v<Theirs>)
    return std::is_void_v<Ours> || (std::is_same_v<Ours, LaunchConfig> &&
                                    std::is_same_v<Theirs, CUlaunchConfig>);
  else
    return std::is_same_v<Ours, Theirs>;
}

template <typename... Ours, typename... Theirs>
static constexpr bool areCompatible(Code (*)(Ours...),
                                    CUresult (*)(Theirs...)) {
  return (isCompatible<Ours, Theirs>() && ...);
}

#define TILE_SPELL(symbol) #symbol

TEST(CudaDriver, DeclaresTheToolkitsFunctions) {
  // The header renames a function whose ABI has changed. Only that of the
  // elapsed time has a newer name that we avoid, because CUDA 12.0 lacks it.
#define TILE_COMPARE(member, symbol, ...)                                      \
  EXPECT_TRUE(areCompatible(Driver().member, decltype (&(symbol))()))          \
      << #symbol;                                                              \
  EXPECT_TRUE(std::string_view(#symbol) == TILE_SPELL(symbol) ||               \
              std::string_view(#symbol) == "cuEventElapsedTime")               \
      << #symbol;
  TILE_CUDA_FUNCTIONS(TILE_COMPARE)
}

TEST(CudaDriver, LaysOutLaunchesAsTheToolkitDoes) {
  EXPECT_EQ(sizeof(LaunchAttribute), sizeof(CUlaunchAttribute));
  EXPECT_EQ(offsetof(LaunchAttribute, value),
            offsetof(CUlaunchAttribute, value));
  EXPECT_EQ(sizeof(LaunchConfig), sizeof(CUlaunchConfig));
  EXPECT_EQ(offsetof(LaunchConfig, block), offsetof(CUlaunchConfig, blockDimX));
  EXPECT_EQ(offsetof(LaunchConfig, sharedBytes),
            offsetof(CUlaunchConfig, sharedMemBytes));
  EXPECT_EQ(offsetof(LaunchConfig, stream), offsetof(CUlaunchConfig, hStream));
  EXPECT_EQ(offsetof(LaunchConfig, attributes),
            offsetof(CUlaunchConfig, attrs));
  EXPECT_EQ(offsetof(LaunchConfig, numAttributes),
            offsetof(CUlaunchConfig, numAttrs));
}

TEST(CudaDriver, HasTheToolkitsConstants) {
  const std::vector<std::pair<unsigned, unsigned>> pairs = {
      {kSuccess, CUDA_SUCCESS},
      {kErrorUnsupportedPtxVersion, CUDA_ERROR_UNSUPPORTED_PTX_VERSION},
      {kDeviceMultiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
      {kDeviceL2Bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE},
      {kDeviceMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
      {kDeviceMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
      {kDeviceMaxSharedBytes,
       CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN},
      {kPointerMemoryType, CU_POINTER_ATTRIBUTE_MEMORY_TYPE},
      {kPointerIsManaged, CU_POINTER_ATTRIBUTE_IS_MANAGED},
      {kPointerDevice, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL},
      {kMemoryTypeDevice, CU_MEMORYTYPE_DEVICE},
      {kFunctionStaticSharedBytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES},
      {kFunctionMaxDynamicSharedBytes,
       CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES},
      {kJitErrorLog, CU_JIT_ERROR_LOG_BUFFER},
      {kJitErrorLogBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES},
      {kCaptureModeRelaxed, CU_STREAM_CAPTURE_MODE_RELAXED},
      {kCaptureStatusNone, CU_STREAM_CAPTURE_STATUS_NONE},
      {kCaptureStatusActive, CU_STREAM_CAPTURE_STATUS_ACTIVE},
      {kStreamPerThread, reinterpret_cast<uintptr_t>(CU_STREAM_PER_THREAD)},
      {kUserObjectNoDestructorSync, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC},
      {kLaunchClusterDimension, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION},
      {kLaunchProgrammaticSerialization,
       CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION},
      {kTensorMapUint8, CU_TENSOR_MAP_DATA_TYPE_UINT8},
      {kTensorMapUint16, CU_TENSOR_MAP_DATA_TYPE_UINT16},
      {kTensorMapUint32, CU_TENSOR_MAP_DATA_TYPE_UINT32},
      {kTensorMapUint64, CU_TENSOR_MAP_DATA_TYPE_UINT64},
      {kInterleaveNone, CU_TENSOR_MAP_INTERLEAVE_NONE},
      {kSwizzleNone, CU_TENSOR_MAP_SWIZZLE_NONE},
      {kSwizzle32, CU_TENSOR_MAP_SWIZZLE_32B},
      {kSwizzle64, CU_TENSOR_MAP_SWIZZLE_64B},
      {kSwizzle128, CU_TENSOR_MAP_SWIZZLE_128B},
      {kSwizzle128Atom32, CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B},
      {kL2Promotion128, CU_TENSOR_MAP_L2_PROMOTION_L2_128B},
      {kFillZero, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE}};
  for (size_t row = 0; row < pairs.size(); ++row)
    EXPECT_EQ(pairs[row].first, pairs[row].second) << "in row " << row;
}

#else

TEST(CudaDriver, MatchesTheToolkit) { GTEST_SKIP() << "there is no cuda.h"; }

#endif
