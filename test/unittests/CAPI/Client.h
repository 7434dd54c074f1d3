//===- Client.h - What the tests of the C API share -------------*- C++ -*-===//

#ifndef TILE_TEST_UNITTESTS_CAPI_CLIENT_H
#define TILE_TEST_UNITTESTS_CAPI_CLIENT_H

#include "tile-c/Compiler.h"

#include <gtest/gtest.h>
#include <memory>

namespace tile {

/// Adds `step` to a counter, by way of workspace. The stand-in driver instead
/// adds 1 to the first parameter of each kernel.
constexpr std::string_view kCounter = R"(
func.func @count(%counter: memref<1xi32>, %step: i8) {
  %copy = memref.alloc() : memref<1xi32>
  %c1 = arith.constant 1 : index
  tile.grid (%i) to (%c1) step (1) {
    %old = tile.load %counter[%i] : memref<1xi32> -> tensor<1xi32>
    %wide = arith.extsi %step : i8 to i32
    %steps = tensor.splat %wide : tensor<1xi32>
    %new = arith.addi %old, %steps : tensor<1xi32>
    tile.store %new, %counter[%i] : tensor<1xi32>, memref<1xi32>
    tile.store %new, %copy[%i] : tensor<1xi32>, memref<1xi32>
  }
  return
})";

/// Destroys the error, and gives its message. That is empty for success.
inline std::string takeMessage(TileError *error) {
  std::string message = tileErrorGetMessage(error);
  tileErrorDestroy(error);
  return message;
}

#define ASSERT_OK(call) ASSERT_EQ(takeMessage(call), "")
#define EXPECT_OK(call) EXPECT_EQ(takeMessage(call), "")
#define EXPECT_ERROR(call, words)                                              \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, words, takeMessage(call))

/// Holds a handle, and stands for the place that a function writes it to.
template <typename T, void (*destroy)(T *)>
struct Owner {
  Owner(T *handle = nullptr) : handle(handle) {}
  Owner(const Owner &) = delete;
  Owner &operator=(const Owner &) = delete;
  ~Owner() { destroy(handle); }

  operator T *() const { return handle; }
  T **reset() {
    destroy(handle);
    handle = nullptr;
    return &handle;
  }

  T *handle;
};

using DeviceOwner = Owner<TileDevice, tileDeviceDestroy>;
using OptionsOwner = Owner<TileCompileOptions, tileCompileOptionsDestroy>;
using PlanOwner = Owner<TilePlan, tilePlanDestroy>;
using ProgramOwner = Owner<TileProgram, tileProgramDestroy>;

inline TileError *compile(std::string_view text, PlanOwner &plan,
                          const TileCompileOptions *options = nullptr) {
  return tileCompile(text.data(), text.size(), options, plan.reset());
}

/// `kCounter` on a device, with a counter that starts at zero.
class CounterTest : public testing::Test {
protected:
  void load() {
    ASSERT_OK(compile(kCounter, plan));
    ASSERT_OK(tileProgramLoad(device, plan, nullptr, program.reset()));
    ASSERT_OK(tileDeviceAllocate(device, sizeof(int32_t), &counter));
    int32_t zero = 0;
    ASSERT_OK(tileDeviceWrite(device, counter, &zero, sizeof zero));
  }

  TileArgument getBuffer(void *data) const {
    return tileBuffer(TILE_TYPE_I32, data, 1, &size, nullptr);
  }

  TileError *launch(TileArgument buffer, TileArgument step = tileInteger(1),
                    const TileLaunchOptions *options = nullptr) const {
    const TileArgument arguments[] = {buffer, step};
    return tileProgramLaunch(program, arguments, 2, options);
  }

  TileError *launch(const TileLaunchOptions *options = nullptr) const {
    return launch(getBuffer(counter), tileInteger(1), options);
  }

  int32_t read() const {
    int32_t value = -1;
    EXPECT_OK(tileDeviceRead(device, &value, counter, sizeof value));
    return value;
  }

  DeviceOwner device;
  PlanOwner plan;
  ProgramOwner program;
  void *counter = nullptr;
  int64_t size = 1;
};

} // namespace tile

#endif // TILE_TEST_UNITTESTS_CAPI_CLIENT_H
