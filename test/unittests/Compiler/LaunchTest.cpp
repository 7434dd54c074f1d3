//===- LaunchTest.cpp - Host functions, as plans that run -----------------===//

#include "HostProgram.h"

#include <random>
#include <set>

using namespace tile;
using Launches = std::vector<RecordingDevice::Parameters>;

namespace {

class Launch : public testing::Test {
protected:
  void load(const std::string &text) {
    program = take(Program::load(device, take(emitPlan(text))));
  }
  void load(const std::string &arguments, const std::string &body) {
    load(makeVariant(arguments, body));
  }
  Status launch(const std::vector<Argument> &arguments,
                const LaunchOptions &options = {}) {
    device.launches.clear();
    return program->launch(arguments, options);
  }
  Launches run(const std::vector<Argument> &arguments) {
    EXPECT_TRUE(succeeds(launch(arguments)));
    return device.launches;
  }

  static Argument integer(int64_t value) {
    return Argument::getScalar(ElementType::I64, value);
  }
  static Argument floats(DeviceAddress address, std::vector<int64_t> sizes,
                         std::vector<int64_t> strides = {}) {
    return Argument::getBuffer(ElementType::F32, address, std::move(sizes),
                               std::move(strides));
  }

  RecordingDevice device;
  std::optional<Program> program;
};

} // namespace

static const std::string kAny = "memref<?x?xf32, strided<[?, ?], offset: ?>>";

TEST_F(Launch, PassesWhatTheTypeLeavesDynamic) {
  load("%x: memref<?x5x?xf32>, %flag: i1, %h: f16",
       "REPORT(%x, %flag, %h : memref<?x5x?xf32>, i1, f16)");
  EXPECT_EQ(
      run({floats(4096, {2, 5, 3}), Argument::getScalar(ElementType::I1, 1),
           Argument::getScalar(ElementType::F16, 0xbc00)}),
      (Launches{{4096, 2, 3, 15, 3, 1, 0xbc00}}));
}

TEST_F(Launch, ChecksArgumentsAgainstTheirTypes) {
  load("%x: memref<?x4xf32>", "REPORT(%x : memref<?x4xf32>)");
  EXPECT_TRUE(failsWith(launch({}), "'f' takes 1 arguments, but was given 0"));
  EXPECT_TRUE(failsWith(launch({floats(64, {3, 5})}),
                        "f.mlir:1:1: error: argument 0 of 'f' has type "
                        "memref<?x4xf32>, but the array's shape is 3x5"));
  EXPECT_TRUE(failsWith(launch({floats(64, {4})}), "shape is 4"));
  EXPECT_TRUE(failsWith(launch({integer(1)}), "given a scalar of type i64"));
  EXPECT_TRUE(failsWith(launch({floats(64, {3, 4}, {8, 1})}),
                        "axis 0 has stride 8 and not 4"));
  EXPECT_TRUE(failsWith(launch({floats(66, {3, 4})}), "not a multiple"));
  EXPECT_TRUE(failsWith(launch({floats(0, {3, 4})}), "address is null"));
  EXPECT_TRUE(failsWith(launch({floats(64, {-3, 4})}), "negative"));
}

TEST_F(Launch, IgnoresStridesThatNoElementDependsOn) {
  load("%x: memref<?x?xf32>", "REPORT(%x : memref<?x?xf32>)");
  EXPECT_EQ(run({floats(0, {128, 0}, {1, 1})}), (Launches{{0, 128, 0, 0}}));
  EXPECT_EQ(run({floats(64, {1, 6}, {99, 1})}), (Launches{{64, 1, 6, 6}}));
}

TEST_F(Launch, TakesTheFirstVariantWhoseFactsHold) {
  load(makeVariant("%x: " + kAny +
                       " {tile.align = 16, tile.unit_stride = 1, "
                       "tile.stride_multiple_of = [4, 1], tile.at_most = 9}, "
                       "%n: index {tile.multiple_of = 2}",
                   "REPORT(%c1 : index)") +
       makeVariant("%x: " + kAny +
                       " {tile.align = 8}, %n: index {tile.multiple_of = 2}",
                   "REPORT(%c2 : index)", "general"));
  EXPECT_EQ(run({floats(64, {9, 3}, {4, 1}), integer(-4)}), Launches{{1}});
  for (const Argument &slow :
       {floats(72, {9, 3}, {4, 1}), floats(64, {10, 3}, {4, 1}),
        floats(64, {9, 3}, {6, 1}), floats(64, {9, 3}, {8, 2})})
    EXPECT_EQ(run({slow, integer(0)}), Launches{{2}});
  EXPECT_TRUE(failsWith(launch({floats(68, {1, 1}), integer(0)}),
                        "argument 0 of 'f' must be aligned to 8 bytes, but its "
                        "address is 4 bytes past"));
  EXPECT_TRUE(
      failsWith(launch({floats(64, {1, 1}), integer(3)}),
                "argument 1 of 'f' must be a multiple of 2, but it is 3"));
}

TEST_F(Launch, FindsExactlyTheOverlapsOfWrittenArguments) {
  const std::string report = "REPORT(%x : " + kAny + ")";
  load("%x: " + kAny + ", %y: " + kAny, report);
  auto getBytes = [](const Argument &buffer) {
    std::set<uint64_t> starts;
    for (int64_t i = 0; i < buffer.sizes[0]; ++i)
      for (int64_t j = 0; j < buffer.sizes[1]; ++j)
        starts.insert(buffer.bits + (4 * ((i * buffer.strides[0]) +
                                          (j * buffer.strides[1]))));
    return starts;
  };
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a test must repeat.
  std::mt19937 random(1);
  auto draw = [&] {
    auto below = [&](int64_t n) { return static_cast<int64_t>(random() % n); };
    return floats(64 + (4 * below(20)), {below(4), below(4)},
                  {below(12), below(5)});
  };
  for (int round = 0; round < 5000; ++round) {
    Argument x = draw();
    Argument y = draw();
    bool overlap = llvm::any_of(
        getBytes(x), [&](uint64_t at) { return getBytes(y).contains(at); });
    ASSERT_EQ(bool(failsWith(launch({x, y}), "is written and overlaps")),
              overlap);
  }

  load("%x: " + kAny + " {tile.may_alias}, %y: " + kAny, report);
  EXPECT_TRUE(succeeds(launch({floats(64, {2, 2}), floats(64, {2, 2})})));
}

TEST_F(Launch, LowersTheNumberOfBlocks) {
  load("%n: index", R"(
    tile_gpu.call_kernel @kernels::@k blocks %n {threads = 32, shared_bytes = 0}
    tile_gpu.call_kernel @kernels::@k blocks %n
      {threads = 32, shared_bytes = 0, persistent, cluster_size = 2})");
  for (int64_t count : {int64_t{0}, int64_t{-1}, int64_t{3}, INT64_MAX})
    run({integer(count)});
  EXPECT_EQ(device.blocks, (std::vector<uint32_t>{3, 4, INT32_MAX, 6}));
}

TEST_F(Launch, StartsNothingIfAStepFails) {
  load("%n: index", R"(REPORT(%n : index)
    %quotient = arith.divsi %c2, %n : index
    %ok = arith.cmpi sgt, %quotient, %c0 : index
    cf.assert %ok, "n is 1 or 2")");
  EXPECT_TRUE(
      failsWith(launch({integer(0)}), "f.mlir:3:17: error: division by zero"));
  EXPECT_TRUE(failsWith(launch({integer(3)}),
                        "f.mlir:5:5: error: assertion failed: n is 1 or 2"));
  EXPECT_TRUE(device.launches.empty());
}

TEST_F(Launch, SwapsWhatALoopCarries) {
  load("%x: memref<?xf32>, %y: memref<?xf32>, %from: index, %n: index", R"(
    %r:2 = scf.for %i = %from to %n step %c2 iter_args(%a = %x, %b = %y)
        -> (memref<?xf32>, memref<?xf32>) {
      REPORT(%a, %i : memref<?xf32>, index)
      scf.yield %b, %a : memref<?xf32>, memref<?xf32>
    }
    REPORT(%r#0 : memref<?xf32>))");
  Argument x = floats(64, {1});
  Argument y = floats(128, {2});
  EXPECT_EQ(run({x, y, integer(-1), integer(4)}),
            (Launches{{64, 1, -1}, {128, 2, 1}, {64, 1, 3}, {128, 2}}));
  EXPECT_EQ(run({x, y, integer(4), integer(4)}), (Launches{{64, 1}}));
  EXPECT_EQ(run({x, y, integer(INT64_MAX - 1), integer(INT64_MAX)}).size(), 2U);
}

TEST_F(Launch, RunsConditionsAndWhileLoops) {
  load("%n: index", R"(
    %r:2 = scf.while (%v = %n, %steps = %c0) : (index, index) -> (index, index) {
      %more = arith.cmpi ne, %v, %c1 : index
      scf.condition(%more) %steps, %v : index, index
    } do {
    ^body(%steps: index, %v: index):
      %bit = arith.remsi %v, %c2 : index
      %odd = arith.cmpi eq, %bit, %c1 : index
      %next = scf.if %odd -> index {
        %twice = arith.muli %v, %c2 : index
        %thrice = arith.addi %twice, %v : index
        %up = arith.addi %thrice, %c1 : index
        scf.yield %up : index
      } else {
        %half = arith.divsi %v, %c2 : index
        scf.yield %half : index
      }
      %count = arith.addi %steps, %c1 : index
      scf.yield %next, %count : index, index
    }
    REPORT(%r#0, %r#1 : index, index))");
  EXPECT_EQ(run({integer(27)}), (Launches{{111, 1}}));
}

TEST_F(Launch, RefusesALoopThatCannotAdvance) {
  load("%n: index", "scf.for %i = %c0 to %c2 step %n {}");
  EXPECT_TRUE(failsWith(launch({integer(0)}), "must be positive, but it is 0"));
}

TEST_F(Launch, TakesSubviewsThatFit) {
  const std::string row = "memref<?xf32, strided<[?], offset: ?>>";
  load("%x: " + kAny + ", %at: index, %n: index, %step: index",
       "%v = memref.subview %x[%at, 2] [%n, 1] [%step, 1] : " + kAny + " to " +
           row + " REPORT(%v : " + row + ")");
  auto with = [](int64_t at, int64_t size, int64_t step) {
    return std::vector{floats(1000, {10, 3}, {5, 1}), integer(at),
                       integer(size), integer(step)};
  };
  EXPECT_EQ(run(with(1, 5, 2)), (Launches{{1028, 5, 10}}));
  EXPECT_EQ(run(with(10, 0, 1)), (Launches{{1208, 0, 5}}));
  EXPECT_TRUE(
      failsWith(launch(with(2, 5, 2)),
                "f.mlir:2:6: error: the subview does not fit its parent: "
                "along axis 0 it takes 5 elements from 2 in steps of 2, "
                "but the parent has 10"));
  for (const auto &outside : {with(-1, 1, 1), with(11, 0, 1), with(0, -1, 1),
                              with(10, 1, 1), with(0, 5, int64_t{1} << 62)})
    EXPECT_TRUE(failsWith(launch(outside), "does not fit"));
}

TEST_F(Launch, ReshapesViews) {
  load("%x: " + kAny + ", %n: index", R"(
    %flat = memref.collapse_shape %x [[0, 1]] : )" +
                                          kAny + R"(
      into memref<?xf32, strided<[?], offset: ?>>
    %pairs = memref.expand_shape %flat [[0, 1]] output_shape [%n, 2]
      : memref<?xf32, strided<[?], offset: ?>>
      into memref<?x2xf32, strided<[?, ?], offset: ?>>
    %turned = memref.transpose %pairs (i, j) -> (j, i)
      : memref<?x2xf32, strided<[?, ?], offset: ?>>
      to memref<2x?xf32, strided<[?, ?], offset: ?>>
    REPORT(%turned : memref<2x?xf32, strided<[?, ?], offset: ?>>))");
  EXPECT_EQ(run({floats(64, {2, 3}, {9, 3}), integer(3)}),
            (Launches{{64, 3, 3, 6}}));
  EXPECT_EQ(run({floats(64, {4, 1}, {5, 77}), integer(2)}),
            (Launches{{64, 2, 5, 10}}));
  EXPECT_TRUE(failsWith(launch({floats(64, {2, 3}, {4, 1}), integer(3)}),
                        "cannot collapse axis 0: its stride is 4, and not 3"));
  EXPECT_TRUE(failsWith(launch({floats(64, {2, 3}), integer(2)}),
                        "of size 6 into sizes whose product is 4"));
}

TEST_F(Launch, ChecksCasts) {
  load("%x: " + kAny, "%v = memref.cast %x : " + kAny + " to memref<2x?xf32>");
  EXPECT_TRUE(succeeds(launch({floats(64, {2, 3})})));
  EXPECT_TRUE(failsWith(launch({floats(64, {3, 3})}),
                        "needs a size of 2 along axis 0, but it is 3"));
  EXPECT_TRUE(failsWith(launch({floats(64, {2, 3}, {4, 1})}),
                        "needs a stride of 3 along axis 0, but it is 4"));
}

TEST_F(Launch, FindsTheBaseBeforeAStaticOffset) {
  load("%x: memref<?xf32, strided<[2], offset: 3>>", R"(
    %base, %offset, %size, %stride = memref.extract_strided_metadata %x
      : memref<?xf32, strided<[2], offset: 3>> -> memref<f32>, index, index, index
    %pointer = memref.extract_aligned_pointer_as_index %base
      : memref<f32> -> index
    %v = memref.reinterpret_cast %base to offset: [1], sizes: [%size],
      strides: [1] : memref<f32> to memref<?xf32, strided<[1], offset: 1>>
    REPORT(%pointer, %offset, %stride, %v
      : index, index, index, memref<?xf32, strided<[1], offset: 1>>))");
  EXPECT_EQ(run({floats(112, {5}, {2})}), (Launches{{100, 3, 2, 104, 5}}));
}

TEST_F(Launch, ReusesWorkspace) {
  load("%n: index", R"(
    %a = memref.alloc(%n) : memref<?xf32>
    %b = memref.alloc() : memref<3xf32>
    memref.dealloc %a : memref<?xf32>
    scf.for %i = %c0 to %c2 step %c1 {
      %c = memref.alloc() : memref<2xf32>
      REPORT(%b, %c : memref<3xf32>, memref<2xf32>)
    })");
  EXPECT_EQ(take(program->getWorkspaceBytes(std::array{integer(65)})), 524U);
  constexpr int64_t own = int64_t{1} << 32;
  EXPECT_EQ(run({integer(65)}), (Launches{{own + 512, own}, {own + 512, own}}));
  run({integer(1)});
  EXPECT_EQ(device.allocations, std::vector<size_t>{524});

  int stream = 0;
  take(launch({integer(1)}, {.stream = &stream}));
  EXPECT_EQ(device.launches[0][1], 2 * own);
  take(launch({integer(1)}, {.workspace = 4096, .workspaceBytes = 268}));
  EXPECT_EQ(device.launches[0][1], 4096);

  EXPECT_TRUE(
      failsWith(launch({integer(1)}, {.workspace = 4096, .workspaceBytes = 99}),
                "needs 268 bytes of workspace, but was given 99"));
  EXPECT_TRUE(failsWith(
      launch({integer(1)}, {.workspace = 4100, .workspaceBytes = 999}),
      "aligned to 256"));
  EXPECT_TRUE(failsWith(launch({integer(-1)}), "cannot have the size -1"));
  EXPECT_TRUE(failsWith(launch({integer(INT64_MAX)}), "larger than the limit"));
}

TEST_F(Launch, KeepsWorkspaceThatALoopCarries) {
  load("", R"(
    %first = memref.alloc() : memref<f32>
    %last = scf.for %i = %c0 to %c2 step %c1 iter_args(%old = %first)
        -> memref<f32> {
      %new = memref.alloc() : memref<f32>
      REPORT(%old, %new : memref<f32>, memref<f32>)
      memref.dealloc %old : memref<f32>
      scf.yield %new : memref<f32>
    })");
  take(launch({}, {.workspace = 1024, .workspaceBytes = 260}));
  EXPECT_EQ(device.launches, (Launches{{1024, 1280}, {1280, 1024}}));
}

TEST_F(Launch, GivesTensorMapsLegalShapes) {
  load("%x: " + kAny,
       "%in = tile_gpu.tensor_map %x axes [0, 1] box [8, 4] swizzle 32 : " +
           kAny +
           " %out = tile_gpu.tensor_map %x axes [0, 1] box [8, 4] swizzle 0 "
           "{written} : " +
           kAny +
           " REPORT(%in, %out : !tile_gpu.tensor_map, !tile_gpu.tensor_map)");
  using Numbers = std::vector<uint64_t>;
  run({floats(64, {5, 3}, {1, 12})});
  EXPECT_EQ(device.maps[0].base, 64U);
  EXPECT_EQ(device.maps[0].sizes, (Numbers{5, 3}));
  EXPECT_EQ(device.maps[0].strides, Numbers{48});
  EXPECT_EQ(device.maps[0].swizzleBytes, 32U);

  run({floats(64, {5, 1}, {1, 5})});
  EXPECT_EQ(device.maps[2].strides, Numbers{32});

  run({floats(64, {5, 0}, {1, 5})});
  EXPECT_EQ(device.allocations, (std::vector<size_t>{16, 16}));
  EXPECT_EQ(device.maps[4].sizes, (Numbers{1, 1}));
  EXPECT_EQ(device.maps[4].strides, Numbers{16});
  EXPECT_EQ(device.maps[4].base, uint64_t{1} << 32);
  EXPECT_EQ(device.maps[5].base, uint64_t{2} << 32);
}

TEST_F(Launch, RefusesWhatTheHostCannotRun) {
  EXPECT_TRUE(
      failsWith(emitPlan(makeVariant("%x: memref<f32>",
                                     "%v = memref.load %x[] : memref<f32>")),
                "f.mlir:2:6: error: 'memref.load' cannot run outside a grid"));
  EXPECT_TRUE(
      failsWith(emitPlan(makeVariant("", "%v = arith.constant 1 : i128")),
                "a value of type 'i128' cannot exist outside a grid"));
  EXPECT_TRUE(
      failsWith(emitPlan(makeVariant(
                    "", "%v = memref.alloc() : memref<2xf32, strided<[2]>>")),
                "workspace is dense"));
}

TEST_F(Launch, TakesWorkspaceOnlyToShareALoop) {
  struct : RecordingDevice {
    int getMultiprocessors() const override { return 10; }
  } gpu;
  Program shares = take(Program::load(
      gpu, take(emitPlan(makeVariant("%tiles: index, %trips: index", R"(
        %blocks = tile_gpu.multiprocessors
        %s:4 = tile_gpu.share_loop %tiles, %trips, %blocks
          costs [1000, 0, 0, 0, 1, 0, 0] scope 3
        %w = memref.alloc(%s#1) : memref<?xf32>
        REPORT(%s#0, %s#1 : index, index))")))));
  std::vector some = {integer(12), integer(100)};
  std::vector none = {integer(20), integer(100)};
  EXPECT_EQ(take(shares.getWorkspaceBytes(none)), 0U);
  EXPECT_TRUE(succeeds(shares.launch(none)));
  EXPECT_TRUE(gpu.allocations.empty());
  EXPECT_EQ(take(shares.getWorkspaceBytes(some)), 40U);
  EXPECT_TRUE(succeeds(shares.launch(some)));
  EXPECT_EQ(gpu.launches, (Launches{{0, 0}, {2, 10}}));
}
