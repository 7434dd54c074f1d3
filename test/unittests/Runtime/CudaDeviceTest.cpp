//===- CudaDeviceTest.cpp - The GPU device, on a stand-in driver ----------===//

#include "tile/Runtime/CudaDevice.h"

#include "../Expect.h"
#include "StandInDriver.h"
#include "tile/Runtime/Program.h"

#include <thread>

using namespace tile;

namespace {

class Cuda : public testing::Test {
protected:
  Cuda() {
    state.launches.clear();
    state.graph.clear();
    state.maxSharedBytes = 48 * 1024;
  }

  /// A program of one buffer, which takes workspace and then launches.
  static Plan getPlan(plan::Launch launch, int64_t blocks = 1) {
    launch.blocks = 1;
    launch.parameters = {{0}};
    plan::Variant variant{.constants = {{1, blocks}},
                          .numSlots = 3,
                          .steps = {{plan::Allocate{2, 4}}, {launch}}};
    plan::Entry entry{
        .name = "count",
        .arguments = {{.element = ElementType::I32, .isBuffer = true}},
        .variants = {variant}};
    return {.entries = {entry}};
  }
  Program load(const plan::Launch &launch, int64_t blocks = 1) {
    return take(Program::load(*gpu, getPlan(launch, blocks)));
  }

  std::array<Argument, 1> getArguments() const {
    return {counter.getArgument(zero)};
  }

  uint64_t readCounter() const {
    take(counter.download(zero));
    return zero.getBits(0);
  }

  cuda::StandInState &state = cuda::loadStandInState(STAND_IN_DRIVER);
  std::unique_ptr<CudaDevice> gpu = take(CudaDevice::open(0, STAND_IN_DRIVER));
  Array zero = Array::createScalar(ElementType::I32, 0);
  DeviceMemory counter = take(DeviceMemory::upload(*gpu, zero));
};

} // namespace

TEST_F(Cuda, SaysWhyThereIsNoGpu) {
  EXPECT_TRUE(failsWith(CudaDevice::open(0, "/nonexistent/libcuda.so.1"),
                        "the NVIDIA driver is missing"));
  EXPECT_TRUE(failsWith(CudaDevice::open(0, "libm.so.6"), "lacks cuInit"));
  EXPECT_TRUE(failsWith(CudaDevice::open(2, STAND_IN_DRIVER),
                        "there is no GPU 2; the driver has 2"));
}

TEST_F(Cuda, PassesOnTheDriversErrors) {
  EXPECT_TRUE(failsWith(gpu->load("broken", "a.ptx"), "line 1: syntax error"));
  EXPECT_TRUE(failsWith(gpu->allocate(size_t{1} << 40),
                        "1099511627776 bytes on GPU 0 (Stand-in A): out of"));
}

TEST_F(Cuda, LaunchesFromThreadsThatHaveMadeNoCall) {
  Program program = load({});
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread &thread : threads)
      thread = std::jthread([&] {
        for (int round = 0; round < 100; ++round)
          EXPECT_TRUE(succeeds(program.launch(getArguments())));
      });
  }
  EXPECT_EQ(readCounter(), 400U);
}

TEST_F(Cuda, GivesAThreadItsContextBack) {
  Program program = load({});
  take(program.launch(getArguments()));
  auto other = take(CudaDevice::open(1, STAND_IN_DRIVER));
  take(other->makeCurrent());
  const cuda::Driver driver = take(cuda::Driver::load(STAND_IN_DRIVER));
  cuda::Handle before = nullptr;
  cuda::Handle after = nullptr;
  driver.getContext(&before);
  take(program.launch(getArguments()));
  driver.getContext(&after);
  EXPECT_EQ(before, after);
  EXPECT_EQ(state.launches[1].context, state.launches[0].context);
  EXPECT_NE(state.launches[1].context, before);
}

TEST_F(Cuda, RefusesMemoryThatIsElsewhere) {
  Program program = load({});
  auto other = take(CudaDevice::open(1, STAND_IN_DRIVER));
  DeviceMemory far = take(DeviceMemory::upload(*other, zero));
  EXPECT_TRUE(failsWith(program.launch(std::array{far.getArgument(zero)}),
                        "argument 0 of 'count' is on GPU 1 (Stand-in B), but "
                        "the program is loaded on GPU 0 (Stand-in A)"));
  EXPECT_TRUE(
      failsWith(program.launch(getArguments(), {.workspace = far.getAddress(),
                                                .workspaceBytes = 4}),
                "the workspace is on GPU 1"));
  auto host = reinterpret_cast<DeviceAddress>(zero.getData());
  EXPECT_TRUE(
      failsWith(program.launch(std::array{Argument::getBuffer(zero, host)}),
                "is not in memory that GPU 0 (Stand-in A) can reach"));
  EXPECT_TRUE(state.launches.empty());
}

TEST_F(Cuda, LaunchesOnTheCallersStream) {
  int stream = 0;
  take(load({}).launch(getArguments(), {.stream = &stream}));
  EXPECT_EQ(state.launches.at(0).stream, &stream);
}

TEST_F(Cuda, CanBeCapturedOnItsFirstLaunch) {
  Program program = load({.block = {.sharedBytes = 100'000}});
  int stream = 0;
  state.capturingStream = &stream;
  Status status = program.launch(getArguments(), {.stream = &stream});
  state.capturingStream = nullptr;
  EXPECT_TRUE(succeeds(status));
  EXPECT_EQ(readCounter(), 0U);
  for (int replay = 0; replay < 2; ++replay)
    for (const cuda::StandInState::Launch &launch : state.graph)
      ++*launch.counter;
  EXPECT_EQ(readCounter(), 2U);
}

TEST_F(Cuda, ChecksSharedMemoryAtLoad) {
  auto loadWith = [&](uint32_t bytes) {
    return Program::load(
        *gpu, getPlan({.kernel = "k", .block = {.sharedBytes = bytes}}));
  };
  EXPECT_TRUE(succeeds(loadWith(232'448)));
  EXPECT_TRUE(
      failsWith(loadWith(232'449),
                "'k' needs 232449 bytes of shared memory, and the limit "
                "of the device (Stand-in A) is 232448"));
}

TEST_F(Cuda, SizesPersistentGridsByOccupancy) {
  take(load({.block = {.sharedBytes = 100'000}, .isPersistent = true}, 1000)
           .launch(getArguments()));
  take(load({.block = {.clusterSize = 2},
             .isPersistent = true,
             .startsEarly = true},
            1000)
           .launch(getArguments()));
  ASSERT_EQ(state.launches.size(), 2U);
  EXPECT_EQ(state.launches[0].blocks, 20U);
  EXPECT_FALSE(state.launches[0].startsEarly);
  EXPECT_EQ(state.launches[1].blocks, 6U);
  EXPECT_EQ(state.launches[1].clusterSize, 2U);
  EXPECT_TRUE(state.launches[1].startsEarly);
}

TEST_F(Cuda, EncodesTensorMaps) {
  using namespace cuda;
  take(gpu->encodeTensorMap({4096, 2, {100, 7}, {208}, {64, 8}, 128}));
  EXPECT_EQ(state.tensorMap,
            (std::vector<uint64_t>{kTensorMapUint16, 100, 7, 208, 64, 8, 1, 1,
                                   kInterleaveNone, kSwizzle128,
                                   kL2Promotion128, kFillZero}));
  take(gpu->encodeTensorMap({4096, 8, {9}, {}, {4}, 32}));
  EXPECT_EQ(state.tensorMap,
            (std::vector<uint64_t>{kTensorMapUint64, 9, 4, 1, kInterleaveNone,
                                   kSwizzle32, kL2Promotion128, kFillZero}));
  take(gpu->encodeTensorMap({4096, 4, {99}, {}, {32}, 128, {}, {}, true}));
  EXPECT_EQ(
      state.tensorMap,
      (std::vector<uint64_t>{kTensorMapUint32, 99, 32, 1, kInterleaveNone,
                             kSwizzle128Atom32, kL2Promotion128, kFillZero}));
  EXPECT_TRUE(failsWith(gpu->encodeTensorMap({4100, 4, {9}, {}, {4}, 0}),
                        "a base 4 bytes past a 16-byte boundary"));
}

TEST_F(Cuda, EncodesIm2colMaps) {
  using namespace cuda;
  TensorMapSpec spec{4096, 2,   {64, 9, 7, 2}, {128, 1152, 8064},
                     {},   128, {1, 2, 3, 1},  {{{1, 2}, {3, 4}, 64, 96}}};
  take(gpu->encodeTensorMap(spec));
  EXPECT_EQ(state.tensorMap, (std::vector<uint64_t>{kTensorMapUint16,
                                                    64,
                                                    9,
                                                    7,
                                                    2,
                                                    128,
                                                    1152,
                                                    8064,
                                                    64,
                                                    96,
                                                    0,
                                                    0,
                                                    1,
                                                    2,
                                                    3,
                                                    1,
                                                    kInterleaveNone,
                                                    kSwizzle128,
                                                    kL2Promotion128,
                                                    kFillZero,
                                                    1,
                                                    2,
                                                    3,
                                                    4}));
  spec.im2col->upper.pop_back();
  EXPECT_TRUE(failsWith(gpu->encodeTensorMap(spec), "corners [1, 2] and [3]"));
}

TEST_F(Cuda, GivesIm2colMapsLegalShapesEvenIfNothingIsRead) {
  using namespace plan;
  const std::vector<int64_t> dynamic(3, kDynamic);
  // The slots are the address, the sizes N, W and C, the strides, and two
  // corners.
  const EncodeMap step{.elementBytes = 2,
                       .sizes = {3, 2, 1},
                       .strides = {5, 4},
                       .traversalStrides = {1, 2, 1},
                       .im2col = {{{7}, {8}, 8, 16}}};
  const Plan plan{
      .entries = {{.arguments = {{ElementType::F16, true, dynamic, dynamic}},
                   .variants = {{.constants = {{7, 1}, {8, -2}},
                                 .numSlots = 9,
                                 .numTensorMaps = 1,
                                 .steps = {{step}}}}}}};
  Program program = take(Program::load(*gpu, plan));
  DeviceMemory memory = take(DeviceMemory::allocate(*gpu, 4096));
  auto encode = [&](std::vector<int64_t> sizes) {
    take(program.launch(std::array{Argument::getBuffer(
        ElementType::F16, memory.getAddress(), std::move(sizes))}));
    const std::vector<uint64_t> &seen = state.tensorMap;
    // The sizes, the stride of W, and the corners.
    return std::vector<int64_t>{int64_t(seen[1]),        int64_t(seen[2]),
                                int64_t(seen[3]),        int64_t(seen[4]),
                                int64_t(seen.end()[-2]), int64_t(seen.back())};
  };
  EXPECT_EQ(encode({2, 9, 8}), (std::vector<int64_t>{8, 9, 2, 16, 1, -2}));
  EXPECT_EQ(encode({0, 9, 8}), (std::vector<int64_t>{1, 9, 1, 0, 1, -2}));
  EXPECT_EQ(encode({2, 2, 8}), (std::vector<int64_t>{8, 2, 2, 16, 1, 0}));
}

TEST_F(Cuda, RepairsTheMapsOfSmallTensors) {
  auto getByte = [&](uint64_t rows) {
    return take(gpu->encodeTensorMap({4096, 2, {64, rows}, {128}, {64, 8}, 0}))
        .bytes[10];
  };
  EXPECT_EQ(getByte(1023), std::byte{0xdf});
  EXPECT_EQ(getByte(1024), std::byte{0xff});
}

TEST_F(Cuda, TimesWhatIsSubmitted) {
  Program program = load({});
  auto launch = [&] { return program.launch(getArguments()); };
  take(launch());
  take(gpu->flushL2());
  EXPECT_NEAR(take(gpu->time(launch)), 5, 1e-3);
  EXPECT_TRUE(failsWith(gpu->time([] { return Error{"no"}; }), "no"));
}

TEST_F(Cuda, ReleasesAllThatItAllocates) {
  size_t before = state.allocations.size();
  take(load({}).launch(getArguments()));
  take(take(CudaDevice::open(1, STAND_IN_DRIVER))->flushL2());
  EXPECT_EQ(state.allocations.size(), before);
}
