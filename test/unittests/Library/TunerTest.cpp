//===- TunerTest.cpp - Tests of the tuner ---------------------------------===//

#include "tile/Library/Tuner.h"

#include "SimulatedGpu.h"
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

TEST_F(TunerTest, StoresWinnersAsVersion1Did) {
  EXPECT_TRUE(searches());
  std::filesystem::directory_iterator entry(std::string(folder) + "/tuning");
  std::ofstream(entry->path()) << "tile tuning 1\nTILE=64\n";
  EXPECT_EQ(formatParameters(run()->parameters), "TILE=64");
}

TEST_F(TunerTest, SurvivesABadCache) {
  EXPECT_TRUE(searches());
  std::filesystem::path tuning =
      std::filesystem::path(folder.c_str()) / "tuning";
  for (const auto &entry : std::filesystem::directory_iterator(tuning))
    std::ofstream(entry.path()) << "tile tuning 1\nTILE=1";
  EXPECT_TRUE(searches());
  EXPECT_FALSE(searches());

  std::filesystem::remove_all(tuning);
  std::ofstream(tuning) << "a file where the folder should be";
  EXPECT_TRUE(searches());
  EXPECT_TRUE(searches());
}
