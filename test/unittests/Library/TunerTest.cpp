//===- TunerTest.cpp - Tests of the tuner ---------------------------------===//

#include "tile/Driver/Tuner.h"

#include "../Expect.h"
#include "SimulatedGpu.h"
#include "tile/Driver/TuningCache.h"
#include "tile/Library/Generate.h"
#include "llvm/Support/FileSystem.h"
#include "gtest/gtest.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>

using namespace tile;

namespace {

/// Adds 1 to its argument. A tile of 0 does not compile, and 512 is ruled out.
constexpr const char *kKernel = R"(
$param TILE = 32 in [0, 128, 64, 512]
$param WARPS = 1
$require TILE < 512
!tile = tensor<${TILE}xf32>
func.func @increment(%x: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  tile.grid (%i) to (%n) step (${TILE}) warps ${WARPS} {
    %one = arith.constant dense<1.0> : !tile
    %old = tile.load %x[%i] : memref<?xf32> -> !tile
    %new = arith.addf %old, %one : !tile
    tile.store %new, %x[%i] : !tile, memref<?xf32>
  }
  return
})";

class TunerTest : public testing::Test {
protected:
  void SetUp() override {
    ASSERT_FALSE(llvm::sys::fs::createUniqueDirectory("tile-tuner", folder));
    ASSERT_FALSE(
        llvm::sys::fs::setPermissions(folder, llvm::sys::fs::owner_all));
    setenv("TILE_CACHE_DIR", folder.c_str(), /*replace=*/1);
    unsetenv("TILE_CACHE_BYTES");
  }
  void TearDown() override { std::filesystem::remove_all(folder.c_str()); }

  Result<Tuning> run(const TuneOptions &options = {}) {
    return tune(gpu, source, {.arch = arch}, {&argument, 1}, options);
  }
  /// True if the tuner found no remembered winner.
  bool searches() {
    Result<Tuning> tuning = run();
    EXPECT_TRUE(tuning) << tuning.error().message;
    return tuning && !tuning->trials.empty();
  }

  llvm::SmallString<128> folder;
  SimulatedGpu gpu;
  Source source{kKernel};
  std::string arch = "sm_80";
  Array array = *Array::create(ElementType::F32, {256});
  DeviceMemory memory = std::move(*DeviceMemory::upload(gpu, array));
  Argument argument = memory.getArgument(array);
};

} // namespace

TEST_F(TunerTest, RanksCandidatesAndSkipsBrokenOnes) {
  Result<Tuning> tuning = run();
  ASSERT_TRUE(tuning) << tuning.error().message;
  EXPECT_EQ(formatParameters(tuning->parameters), "TILE=128");
  std::vector<double> times;
  times.reserve(tuning->trials.size());
  for (const Trial &trial : tuning->trials)
    times.push_back(trial.microseconds);
  ASSERT_EQ(times, (std::vector<double>{2, 4, 8, 0}));
  EXPECT_NE(tuning->trials.back().failure.find("error"), std::string::npos);
}

TEST_F(TunerTest, LeavesTheCallersBuffersAlone) {
  ASSERT_TRUE(searches());
  ASSERT_TRUE(memory.download(array));
  array.forEachPosition([&](int64_t i) { EXPECT_EQ(array.getReal(i), 0); });
}

TEST_F(TunerTest, RunsAtomicsOnCopiesToo) {
  constexpr std::string_view store = "tile.store %new";
  source.contents.replace(source.contents.find(store), store.size(),
                          "tile.atomic <add> %one");
  ASSERT_TRUE(searches());
  ASSERT_TRUE(memory.download(array));
  array.forEachPosition([&](int64_t i) { EXPECT_EQ(array.getReal(i), 0); });
}

TEST_F(TunerTest, KeepsWhatTheCallerSet) {
  source.parameters = {{"WARPS", "2"}};
  Result<Tuning> tuning = run(
      {.candidates = {{{"TILE", "16"}, {"WARPS", "4"}}, {{"TILE", "256"}}}});
  ASSERT_TRUE(tuning) << tuning.error().message;
  EXPECT_EQ(formatParameters(tuning->parameters), "TILE=256 WARPS=2");
  EXPECT_EQ(formatParameters(tuning->trials[1].parameters), "TILE=16 WARPS=2");
}

TEST_F(TunerTest, FailsIfNothingRuns) {
  source.parameters = {{"TILE", "0"}};
  EXPECT_FALSE(run());
}

TEST_F(TunerTest, RemembersUntilSomethingChanges) {
  EXPECT_TRUE(searches());
  EXPECT_FALSE(searches());
  EXPECT_EQ(formatParameters(run()->parameters), "TILE=128");
  EXPECT_FALSE(run({.searchAgain = true})->trials.empty());

  std::function<void()> changes[] = {[&] { source.contents += "\n"; },
                                     [&] { source.parameters["WARPS"] = "2"; },
                                     [&] { arch = "sm_75"; },
                                     [&] { gpu.name = "another"; },
                                     [&] { argument.sizes = {200}; },
                                     [&] { argument.bits += 4; }};
  for (const auto &change : changes) {
    change();
    EXPECT_TRUE(searches()) << "change " << &change - changes;
  }
}

TEST_F(TunerTest, GivesCompilationsTheWinnerForTheirArguments) {
  auto find = [&](const std::optional<std::vector<Argument>> &arguments) {
    auto found =
        findTunedSettings(source, {.arch = arch, .arguments = arguments});
    return found ? formatParameters(*found) : found.error().message;
  };
  EXPECT_TRUE(find({}).starts_with("'increment' has not been tuned for sm_80"));
  ASSERT_TRUE(searches());
  Argument first = argument, untuned = argument;
  argument.sizes = {200};
  untuned.sizes = {100};
  ASSERT_TRUE(run({.candidates = {{{"TILE", "16"}}}}));
  EXPECT_EQ(find({{first}}), "TILE=128");
  EXPECT_EQ(find({{untuned}}), "TILE=16");
  EXPECT_EQ(find({}), "TILE=16");

  // A winner that is only recalled is the latest again.
  argument = first;
  ASSERT_FALSE(searches());
  EXPECT_EQ(find({}), "TILE=128");
  arch = "sm_90";
  EXPECT_TRUE(find({}).starts_with("'increment' has not"));
}

TEST_F(TunerTest, SearchesWhatAKernelLeavesOpen) {
  source = {"kernel twice(x: f32[N]) {\n"
            "  grid i in tiles(N) { x[i] = 2; }\n"
            "}\n"};
  std::vector<std::pair<size_t, size_t>> steps;
  Tuning tuning =
      take(run({.count = 3, .onProgress = [&](size_t done, size_t total) {
                  steps.emplace_back(done, total);
                }}));
  ASSERT_EQ(tuning.trials.size(), 3U);
  EXPECT_NE(tuning.trials[0].parameters, tuning.trials[1].parameters);
  EXPECT_EQ(steps, (decltype(steps){{0, 4}, {1, 4}, {2, 4}, {3, 4}, {4, 4}}));
  ASSERT_TRUE(succeeds(useTunedSettings(source, {.arch = arch})));
  EXPECT_EQ(source.parameters, tuning.parameters);
}

TEST_F(TunerTest, KeepsANarrowedRangeFromOtherLaunches) {
  Source kernel = source;
  auto getSource = [&](const ParameterValues &candidate) {
    return Source{kernel.contents, kernel.name, {*candidate.find("TILE")}};
  };
  Tuning tuning = take(
      run({.candidates = {{{"TILE", "256"}, {"N", "0..256"}}, {{"TILE", "64"}}},
           .getSource = getSource}));
  EXPECT_EQ(formatParameters(tuning.parameters), "N=0..256 TILE=256");
  EXPECT_EQ(formatParameters(take(findTunedSettings(source, {.arch = arch}))),
            "TILE=64");
}

TEST_F(TunerTest, FindsTheWinnerOfARequest) {
  auto request = take(Request::parse("softmax", {"rows=2", "cols=8"}));
  const Machine machine = take(Machine::get(arch));
  ParameterValues fixed;
  EXPECT_FALSE(useTunedSettings(*request, machine, fixed));
  TuningCacheEntry(getTuningSubject(*request, {}),
                   {.arch = arch, .entry = "softmax"})
      .store({{"BM", "2"}});
  ParameterValues other = {{"WARPS", "1"}};
  EXPECT_FALSE(useTunedSettings(*request, machine, other));
  EXPECT_TRUE(succeeds(useTunedSettings(*request, machine, fixed)));
  EXPECT_EQ(formatParameters(fixed), "BM=2");
}

TEST_F(TunerTest, SurvivesABadCache) {
  EXPECT_TRUE(searches());
  std::filesystem::path tuning =
      std::filesystem::path(folder.c_str()) / "tuning";
  for (const auto &entry : std::filesystem::directory_iterator(tuning))
    std::ofstream(entry.path()) << "tile tuning 2\nTILE=64\n";
  EXPECT_FALSE(findTunedSettings(source, {.arch = arch}));
  EXPECT_TRUE(searches());
  EXPECT_FALSE(searches());

  std::filesystem::remove_all(tuning);
  std::ofstream(tuning) << "a file where the folder should be";
  EXPECT_TRUE(searches());
  EXPECT_TRUE(searches());
}
