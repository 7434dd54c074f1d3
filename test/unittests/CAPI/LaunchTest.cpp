//===- LaunchTest.cpp - The C API's arguments, on the simulator -----------===//

#include "Client.h"

#include <cmath>
#include <thread>

#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif

using namespace tile;

namespace {
class CLaunch : public CounterTest {
protected:
  void SetUp() override {
    ASSERT_OK(tileDeviceOpenSimulator(90, device.reset()));
    load();
  }
};
} // namespace

TEST_F(CLaunch, ConvertsScalarsThatFit) {
  EXPECT_OK(launch(getBuffer(counter), tileInteger(127)));
  EXPECT_OK(launch(getBuffer(counter), tileInteger(-128)));
  EXPECT_OK(launch(getBuffer(counter), tileInteger(255)));
  EXPECT_ERROR(launch(getBuffer(counter), tileInteger(256)),
               "argument 1 of 'count' has type i8, but was given 256");
  EXPECT_ERROR(launch(getBuffer(counter), tileInteger(-129)), "given -129");
  EXPECT_ERROR(launch(getBuffer(counter), tileReal(1)), "given a real number");
  EXPECT_EQ(read(), -2);
}

TEST_F(CLaunch, RefusesScalarsThatOverflow) {
  ASSERT_OK(compile("func.func @f(%x: f16) { return }", plan));
  ASSERT_OK(tileProgramLoad(device, plan, nullptr, program.reset()));
  auto give = [&](TileArgument x) {
    return tileProgramLaunch(program, &x, 1, nullptr);
  };
  EXPECT_OK(give(tileReal(65519)));
  EXPECT_OK(give(tileReal(-HUGE_VAL)));
  EXPECT_ERROR(give(tileReal(70000)), "has type f16, but was given 70000");
  EXPECT_ERROR(give(tileInteger(70000)), "has type f16, but was given 70000");
}

TEST_F(CLaunch, RefusesMalformedArguments) {
  EXPECT_ERROR(launch(tileInteger(1)),
               "memref<1xi32>, but was given an integer");
  EXPECT_ERROR(launch(TileArgument{}), "has the unknown kind 0");
  EXPECT_ERROR(launch(getBuffer(nullptr)), "address is null");
  EXPECT_ERROR(launch(tileBuffer(TILE_TYPE_I32, counter, 1, nullptr, nullptr)),
               "has no sizes");
  EXPECT_ERROR(launch(tileBuffer(TILE_TYPE_I32, counter, -1, &size, nullptr)),
               "has a rank that is not");
  EXPECT_ERROR(launch(TileArgument{TILE_ARGUMENT_BUFFER}),
               "has the unknown type 0");
  EXPECT_ERROR(tileProgramLaunch(program, nullptr, 0, nullptr),
               "takes 2 arguments, but was given 0");
  EXPECT_EQ(read(), 0);
}

TEST_F(CLaunch, TakesDLPackTensors) {
#ifndef DLPACK_DLPACK_H_
  GTEST_SKIP() << "DLPack's header is not installed";
#else
  DLTensor tensor = {.data = static_cast<char *>(counter) - 8,
                     .device = {kDLCUDA, 0},
                     .ndim = 1,
                     .dtype = {kDLInt, 32, 1},
                     .shape = &size,
                     .byte_offset = 8};
  EXPECT_OK(launch(tileDLTensor(&tensor)));
  tensor.dtype.code = kDLFloat;
  EXPECT_ERROR(launch(tileDLTensor(&tensor)), "an array of f32");
  tensor.dtype = {kDLBfloat, 16, 1};
  EXPECT_ERROR(launch(tileDLTensor(&tensor)), "an array of bf16");
  tensor.dtype = {kDLUInt, 32, 1};
  EXPECT_OK(launch(tileDLTensor(&tensor)));
  tensor.dtype = {kDLUInt, 8, 1};
  EXPECT_ERROR(launch(tileDLTensor(&tensor)), "an array of i8");
  tensor.dtype = {kDLUInt, 32, 2};
  EXPECT_ERROR(launch(tileDLTensor(&tensor)), "code 1, bits 32, lanes 2");
  tensor.device.device_type = kDLCPU;
  EXPECT_ERROR(launch(tileDLTensor(&tensor)), "not in CUDA's memory");
  EXPECT_ERROR(launch(tileDLTensor(nullptr)), "is a null DLTensor");
  EXPECT_EQ(read(), 2);
#endif
}

TEST_F(CLaunch, DescribesItsArguments) {
  ASSERT_EQ(tileProgramGetNumArguments(program), 2U);
  TileArgument argument;
  ASSERT_OK(tileProgramGetArgument(program, 0, &argument));
  argument.data = counter;
  EXPECT_OK(launch(argument));
  ASSERT_OK(tileProgramGetArgument(program, 1, &argument));
  EXPECT_EQ(argument.kind, TILE_ARGUMENT_INTEGER);
  EXPECT_EQ(argument.type, TILE_TYPE_I8);
  EXPECT_ERROR(tileProgramGetArgument(program, 2, &argument), "does not exist");
}

TEST_F(CLaunch, UsesTheCallersWorkspace) {
  TileLaunchOptions options = TILE_LAUNCH_OPTIONS_INIT;
  const TileArgument arguments[] = {getBuffer(counter), tileInteger(42)};
  ASSERT_OK(tileProgramGetWorkspaceBytes(program, arguments, 2,
                                         &options.workspaceBytes));
  ASSERT_EQ(options.workspaceBytes, 4U);
  ASSERT_OK(tileDeviceAllocate(device, 4, &options.workspace));
  ASSERT_OK(tileProgramLaunch(program, arguments, 2, &options));
  int32_t copy = 0;
  ASSERT_OK(tileDeviceRead(device, &copy, options.workspace, 4));
  EXPECT_EQ(copy, 42);
  options.workspaceBytes = 3;
  EXPECT_ERROR(launch(&options), "needs 4 bytes of workspace");
}

TEST_F(CLaunch, TakesTheOptionsOfOtherReleases) {
  struct {
    TileLaunchOptions known;
    int64_t later;
  } options = {{sizeof options}};
  EXPECT_OK(launch(&options.known));
  options.later = 1;
  EXPECT_ERROR(launch(&options.known), "only a later release has");
  options.known.size = 0;
  EXPECT_ERROR(launch(&options.known), "TILE_LAUNCH_OPTIONS_INIT");
}

TEST_F(CLaunch, LetsThreadsShareTheSimulator) {
  {
    std::array<std::jthread, 4> threads;
    for (std::jthread &thread : threads)
      thread = std::jthread([&] {
        for (int round = 0; round < 25; ++round)
          EXPECT_OK(launch());
      });
  }
  EXPECT_EQ(read(), 100);
}

TEST_F(CLaunch, OutlivesItsDeviceAndPlan) {
  device.reset();
  plan.reset();
  EXPECT_ERROR(launch(), "which is in no allocation");
}

TEST_F(CLaunch, NamesTheArchsOfStoredPlans) {
  const TileStoredPlan plans[] = {{120, INT32_MAX, "", 0}, {80, 80, "", 0}};
  EXPECT_ERROR(
      tileProgramLoadStored(device, plans, 2, nullptr, program.reset()),
      "which is an sm_90, only for sm_120, sm_80");
}

TEST_F(CLaunch, CompilesForTheDeviceAndWarnsIfItIsUnknown) {
  OptionsOwner options(tileCompileOptionsCreate());
  std::string warnings;
  tileCompileOptionsSetDiagnosticHandler(
      options,
      [](TileSeverity, const char *message, void *all) {
        *static_cast<std::string *>(all) += message;
      },
      &warnings);
  auto getArch = [&](int capability) -> std::string {
    EXPECT_OK(tileDeviceOpenSimulator(capability, device.reset()));
    tileCompileOptionsSetDevice(options, device);
    EXPECT_OK(compile(kCounter, plan, options));
    return tilePlanGetArch(plan);
  };
  for (int capability : {87, 100, 103, 110, 121})
    EXPECT_EQ(getArch(capability), "sm_" + std::to_string(capability));
  EXPECT_EQ(getArch(107), "sm_103");
  EXPECT_EQ(warnings, "");
  EXPECT_EQ(getArch(130), "sm_121");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "warning: the GPU is an sm_130",
                      warnings);
}
