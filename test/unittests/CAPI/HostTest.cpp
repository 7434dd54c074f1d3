//===- HostTest.cpp - The C API's threads, streams and contexts -----------===//

#include "../Runtime/StandInDriver.h"
#include "Client.h"

#include <dlfcn.h>
#include <thread>

using namespace tile;

namespace {
class CHost : public CounterTest {
protected:
  void SetUp() override {
    setenv("TILE_CUDA_DRIVER", STAND_IN_DRIVER, /*overwrite=*/1);
    state.launches.clear();
    ASSERT_OK(tileDeviceOpenGpu(0, device.reset()));
    load();
  }

  void *library = dlopen(STAND_IN_DRIVER, RTLD_NOW);
  cuda::StandInState &state = cuda::loadStandInState(STAND_IN_DRIVER);
  int stream = 0;
  TileLaunchOptions onStream = {sizeof(TileLaunchOptions), &stream};
};
} // namespace

TEST_F(CHost, LaunchesFromANewThread) {
  std::jthread([&] { EXPECT_OK(launch()); }).join();
  EXPECT_EQ(read(), 1);
}

TEST_F(CHost, NamesBothDevices) {
  DeviceOwner other;
  void *far = nullptr;
  ASSERT_OK(tileDeviceOpenGpu(1, other.reset()));
  ASSERT_OK(tileDeviceAllocate(other, 4, &far));
  EXPECT_ERROR(launch(getBuffer(far)),
               "is on GPU 1 (Stand-in B), but the "
               "program is loaded on GPU 0 (Stand-in A)");
  EXPECT_TRUE(state.launches.empty());
}

TEST_F(CHost, LaunchesOnTheCallersStream) {
  ASSERT_OK(launch(&onStream));
  EXPECT_EQ(state.launches.at(0).stream, &stream);
}

TEST_F(CHost, IsCapturedOnItsFirstLaunch) {
  state.capturingStream = &stream;
  EXPECT_OK(launch(&onStream));
  state.capturingStream = nullptr;
  EXPECT_EQ(read(), 0);
  ASSERT_EQ(state.graph.size(), 1U);
  EXPECT_EQ(state.graph[0].counter, counter);
}

TEST_F(CHost, WorksInTheCallersContext) {
  // To the stand-in, a context is the number of its GPU.
  static int context = 1;
  program.reset();
  ASSERT_OK(tileDeviceOpenContext(&context, device.reset()));
  EXPECT_STREQ(tileDeviceGetName(device), "Stand-in B");
  load();
  ASSERT_OK(launch());
  EXPECT_EQ(state.launches.at(0).context, &context);

  std::jthread([&] {
    DeviceOwner current;
    EXPECT_ERROR(tileDeviceOpenContext(nullptr, current.reset()),
                 "this thread has no current CUDA context");
    reinterpret_cast<decltype(cuda::Driver::setContext)>(
        dlsym(library, "cuCtxSetCurrent"))(&context);
    EXPECT_OK(tileDeviceOpenContext(nullptr, current.reset()));
    EXPECT_STREQ(tileDeviceGetName(current), "Stand-in B");
  }).join();
}
