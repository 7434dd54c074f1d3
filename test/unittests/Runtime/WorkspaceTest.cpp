//===- WorkspaceTest.cpp - A program's own workspaces ---------------------===//

#include "../Expect.h"
#include "StandInDriver.h"
#include "tile/Runtime/CudaDevice.h"
#include "tile/Runtime/Program.h"

#include <bit>
#include <latch>
#include <set>

using namespace tile;

static const auto kPerThread = std::bit_cast<Stream>(cuda::kStreamPerThread);

/// Leaves `value` in its workspace for some milliseconds, and then reports what
/// is there, and the workspace's address.
static constexpr std::string_view kKernel = R"(.version 7.0
.target sm_70
.address_size 64
.visible .entry hold(.param .u64 space, .param .u64 out, .param .u64 value) {
  .reg .b64 %space, %out, %value, %start, %spent;
  .reg .pred %waits;
  ld.param.u64 %space, [space];
  ld.param.u64 %out, [out];
  ld.param.u64 %value, [value];
  st.volatile.u64 [%space], %value;
  mov.u64 %start, %clock64;
wait:
  mov.u64 %spent, %clock64;
  sub.u64 %spent, %spent, %start;
  setp.lt.u64 %waits, %spent, 20000000;
  @%waits bra wait;
  ld.volatile.u64 %value, [%space];
  st.v2.u64 [%out], {%value, %space};
  ret;
})";

/// Its arguments are the bytes of workspace, and the kernel's `out` and
/// `value`.
static Program loadProgram(Device &device) {
  const plan::Launch launch{
      .kernel = "hold", .blocks = 3, .parameters = {{4}, {1}, {2}}};
  const plan::Variant variant{.constants = {{3, 1}},
                              .numSlots = 5,
                              .steps = {{plan::Allocate{4, 1, {0}}}, {launch}}};
  const plan::Entry entry{.arguments = {{}, {}, {}}, .variants = {variant}};
  return take(
      Program::load(device, {.ptx = std::string(kKernel), .entries = {entry}}));
}

static Status launch(const Program &program, Stream stream, uint64_t bytes,
                     DeviceAddress out = 0, uint64_t value = 0) {
  auto wrap = [](uint64_t bits) {
    return Argument::getScalar(ElementType::I64, bits);
  };
  return program.launch(std::array{wrap(bytes), wrap(out), wrap(value)},
                        {.stream = stream});
}

namespace {

class Workspace : public testing::Test {
protected:
  Workspace() { state.capacity = 10'000; }
  void TearDown() override {
    while (!state.graphObjects.empty())
      destroyGraph(state.graphObjects.begin()->first);
    state.capacity = cuda::StandInState().capacity;
  }

  /// The workspace that a launch gets.
  void *run(Stream on, uint64_t bytes = 100) {
    std::scoped_lock lock(mutex);
    take(launch(program, on, bytes));
    return (on && on == state.capturingStream ? state.graph : state.launches)
        .back()
        .counter;
  }

  /// Captures a launch of each size into a new graph.
  std::vector<void *> capture(const std::vector<uint64_t> &sizes) {
    state.capturingStream = stream;
    ++state.captureNumber;
    std::vector<void *> workspaces;
    workspaces.reserve(sizes.size());
    for (uint64_t bytes : sizes)
      workspaces.push_back(run(stream, bytes));
    state.capturingStream = nullptr;
    return workspaces;
  }

  void destroyGraph(uint64_t number) {
    while (auto node = state.graphObjects.extract(number))
      driver.releaseUserObject(node.mapped(), 1);
  }

  std::multiset<size_t> getSizes() const {
    std::multiset<size_t> sizes;
    for (auto [start, allocation] : state.allocations)
      sizes.insert(allocation.bytes);
    return sizes;
  }

  using Sizes = std::multiset<size_t>;
  cuda::StandInState &state = cuda::loadStandInState(STAND_IN_DRIVER);
  cuda::Driver driver = take(cuda::Driver::load(STAND_IN_DRIVER));
  std::unique_ptr<CudaDevice> gpu = take(CudaDevice::open(0, STAND_IN_DRIVER));
  Program program = loadProgram(*gpu);
  std::mutex mutex;
  Stream stream = &mutex;
};

} // namespace

TEST_F(Workspace, BelongsToOneStream) {
  void *first = run(stream);
  EXPECT_NE(run(nullptr), first);
  std::jthread([&] { EXPECT_EQ(run(stream), first); }).join();
}

TEST_F(Workspace, BelongsToOneThreadsStream) {
  void *first = run(kPerThread);
  std::jthread([&] { EXPECT_NE(run(kPerThread), first); }).join();
  EXPECT_EQ(run(kPerThread), first);
}

TEST_F(Workspace, IsNotInheritedWithAHandle) {
  run(stream, 1000);
  ++state.streamGeneration;
  run(stream, 100);
  EXPECT_EQ(getSizes(), Sizes{100});
}

TEST_F(Workspace, BelongsToOneGraph) {
  void *before = run(stream);
  std::vector<void *> first = capture({100, 100});
  std::vector<void *> second = capture({100});
  EXPECT_EQ(first[0], first[1]);
  EXPECT_EQ((std::set{before, first[0], second[0]}).size(), 3U);
  EXPECT_EQ(run(stream), before);
}

TEST_F(Workspace, LastsAsLongAsItsGraph) {
  capture({100, 1000});
  run(stream, 2000);
  EXPECT_EQ(getSizes(), (Sizes{100, 1000, 2000}));
  destroyGraph(state.captureNumber);
  run(stream, 3000);
  EXPECT_EQ(getSizes(), Sizes{3000});
}

TEST_F(Workspace, PassesFromADestroyedGraphToTheNext) {
  for (int round = 0; round < 5; ++round) {
    capture({4000});
    destroyGraph(state.captureNumber);
  }
  EXPECT_EQ(getSizes(), Sizes{4000});
  EXPECT_NE(capture({4000}), capture({4000}));
}

TEST_F(Workspace, GrowsInPlaceOfTheOldOne) {
  run(stream, 6000);
  state.synchronizedStreams.clear();
  run(stream, 6001);
  EXPECT_EQ(getSizes(), Sizes{7500});
  EXPECT_EQ(state.synchronizedStreams, std::vector{stream});
  run(stream, 9000);
  run(stream, 9999);
  EXPECT_EQ(getSizes(), Sizes{9999});
}

TEST_F(Workspace, TakesTheRoomOfOtherStreamsButNotOfGraphs) {
  capture({1000});
  run(nullptr, 6000);
  run(stream, 7000);
  EXPECT_EQ(getSizes(), (Sizes{1000, 7000}));
  EXPECT_TRUE(failsWith(launch(program, stream, 9500), "out of memory"));
  EXPECT_TRUE(succeeds(launch(program, stream, 100)));
}

namespace {

class WorkspaceOnGpu : public testing::Test {
protected:
  static constexpr int kReports = 64;
  struct Report {
    uint64_t value, workspace;
  };

  void SetUp() override {
    Result<std::unique_ptr<CudaDevice>> opened = CudaDevice::open(0, kLibrary);
    if (!opened)
      GTEST_SKIP() << "there is no GPU";
    gpu = std::move(*opened);
    take(gpu->makeCurrent());
    program = loadProgram(*gpu);
    reports = take(DeviceMemory::allocate(*gpu, kReports * sizeof(Report)));
    take(gpu->fill(reports.getAddress(), 0xff, reports.getBytes()));
    take(gpu->synchronize());
    constexpr unsigned nonBlocking = 1;
    for (Stream &stream : streams)
      call("cuStreamCreate", &stream, nonBlocking);
  }
  void TearDown() override {
    for (Stream stream : streams)
      if (stream)
        call("cuStreamDestroy_v2", stream);
  }

  template <typename... Arguments>
  static void call(const char *name, Arguments... arguments) {
    auto function = reinterpret_cast<cuda::Code (*)(Arguments...)>(
        dlsym(dlopen(kLibrary, RTLD_NOW), name));
    ASSERT_EQ(function(arguments...), cuda::kSuccess) << name;
  }

  /// Launches with the value `index`, for the report of that index.
  void start(Stream stream, uint64_t index, uint64_t bytes = 256) {
    EXPECT_TRUE(succeeds(launch(*program, stream, bytes,
                                reports.getAddress() + (index * sizeof(Report)),
                                index)));
  }

  /// The same, as an executable graph that alone holds on to the capture.
  cuda::Handle capture(Stream stream, uint64_t index) {
    constexpr cuda::Enum globalMode = 0;
    cuda::Handle graph = nullptr, executable = nullptr;
    call("cuStreamBeginCapture_v2", stream, globalMode);
    start(stream, index);
    call("cuStreamEndCapture", stream, &graph);
    call("cuGraphInstantiateWithFlags", &executable, graph, 0ULL);
    call("cuGraphDestroy", graph);
    return executable;
  }

  /// Checks the first reports, and counts the workspaces that they name.
  size_t finish(size_t count) {
    take(gpu->synchronize());
    std::vector<Report> seen(count);
    take(gpu->read(std::as_writable_bytes(std::span(seen)),
                   reports.getAddress()));
    std::set<uint64_t> workspaces;
    for (size_t index = 0; index < count; ++index) {
      EXPECT_EQ(seen[index].value, index);
      workspaces.insert(seen[index].workspace);
    }
    return workspaces.size();
  }

  static constexpr const char *kLibrary = "libcuda.so.1";
  std::unique_ptr<CudaDevice> gpu;
  std::optional<Program> program;
  DeviceMemory reports;
  std::array<Stream, 3> streams = {};
};

} // namespace

TEST_F(WorkspaceOnGpu, BelongsToOneThreadsStream) {
  constexpr int count = 4;
  std::latch launched(count);
  std::vector<std::jthread> threads(count);
  for (int index = 0; index < count; ++index)
    threads[index] = std::jthread([&, index] {
      start(kPerThread, index);
      launched.arrive_and_wait();
    });
  threads.clear();
  EXPECT_EQ(finish(count), size_t{count});
}

TEST_F(WorkspaceOnGpu, IsNotTakenFromAThreadThatEndedWithWorkInFlight) {
  for (int index = 0; index < 8; ++index)
    std::jthread([&] { start(kPerThread, index); }).join();
  finish(8);
}

TEST_F(WorkspaceOnGpu, BelongsToOneGraph) {
  const std::array graphs = {capture(streams[0], 0), capture(streams[0], 1)};
  start(streams[0], 2);
  call("cuGraphLaunch", graphs[0], streams[1]);
  call("cuGraphLaunch", graphs[1], streams[2]);
  EXPECT_EQ(finish(3), 3U);
  for (cuda::Handle graph : graphs)
    call("cuGraphExecDestroy", graph);
}

TEST_F(WorkspaceOnGpu, PassesFromADestroyedGraphToTheNext) {
  for (int index = 0; index < kReports; ++index) {
    cuda::Handle graph = capture(streams[0], index);
    call("cuGraphLaunch", graph, streams[1]);
    call("cuStreamSynchronize", streams[1]);
    call("cuGraphExecDestroy", graph);
  }
  // The driver tells of a graph's end some time after it.
  EXPECT_LT(finish(kReports), size_t{kReports / 2});
}

TEST_F(WorkspaceOnGpu, GrowsInPlaceOfTheOldOne) {
  size_t room = 0, total = 0;
  call("cuMemGetInfo_v2", &room, &total);
  start(streams[0], 0, room / 100 * 60);
  start(streams[0], 1, room / 100 * 85);
  start(streams[0], 2, room / 100 * 90);
  finish(3);
}
