//===- CacheTest.cpp - Plan keys, and the caches in memory and on disk ----===//

#include "tile/Compiler/PlanCache.h"

#include "../Expect.h"
#include "tile/Library/Request.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

#include <filesystem>
#include <fstream>
#include <set>
#include <sys/resource.h>
#include <thread>
#include <unistd.h>

using namespace tile;
namespace fs = std::filesystem;

/// No test of this program uses the user's cache, however it is started.
static const bool isCacheOff = [] {
  setenv("TILE_CACHE_BYTES", "0", /*replace=*/1);
  PlanCache::getDefault();
  return true;
}();

constexpr const char *kKernel = R"(
$param TILE = 32
func.func @fill(%x: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  tile.grid (%i) to (%n) step (${TILE}) {
    %one = arith.constant dense<1.0> : tensor<${TILE}xf32>
    tile.store %one, %x[%i] : tensor<${TILE}xf32>, memref<?xf32>
  }
  return
})";

TEST(PlanKey, ChangesWithEachInputOfTheCompiler) {
  Source source{kKernel};
  CompileOptions options;
  std::string compiler = getCompilerIdentity();
  std::set<std::string> keys = {getPlanKey(source, options)};
  auto argument = [&]() -> Argument & { return options.arguments->front(); };
  const std::function<void()> changes[] = {
      [&] { source.contents += " "; },
      [&] { source.name = "other"; },
      [&] { source.parameters["TILE"] = "64"; },
      [&] { source.parameters["TILE"] = "16"; },
      [&] { source.parameters = {{"TILE1", "6"}}; },
      [&] { options.arch = "sm_80"; },
      [&] { options.arch = "sm_100"; },
      [&] { options.arch = "sm_100a"; },
      [&] { options.entry = "fill"; },
      [&] { options.explain = true; },
      [&] { options.arguments.emplace(); },
      [&] {
        options.arguments = {Argument::getBuffer(ElementType::F32, 256, {8})};
      },
      [&] { argument().bits += 4; },
      [&] { argument().sizes = {9}; },
      [&] { argument().strides = {2}; },
      [&] { argument().type = ElementType::I32; },
      [&] { argument() = Argument::getScalar(ElementType::I32, 3); },
      [&] { argument().bits = 4; },
      [&] { compiler += "+"; }};
  for (const auto &change : changes) {
    change();
    EXPECT_TRUE(keys.insert(getPlanKey(source, options, compiler)).second)
        << "change " << &change - changes;
  }
}

TEST(PlanKey, IgnoresWhatDoesNotChangeTheCode) {
  auto getKey = [](const char *arch, DeviceAddress address) {
    return getPlanKey(
        {kKernel},
        {.arch = arch,
         .arguments = {{Argument::getBuffer(ElementType::F32, address, {8})}}});
  };
  EXPECT_EQ(getKey("sm_90", 512), getKey("sm_90a", 1 << 20));
  EXPECT_EQ(getCompilerIdentity().find("unknown"), std::string::npos);
}

/// `changes` each replace or add one word of `request`.
static void expectDistinctKeys(llvm::StringRef operation,
                               llvm::StringRef request,
                               llvm::StringRef changes) {
  auto describe = [&](llvm::StringRef change, llvm::StringRef arch = "sm_90") {
    std::vector<std::string> words;
    for (llvm::StringRef word : llvm::split(request, ' '))
      if (word.split('=').first != change.split('=').first)
        words.push_back(word.str());
    ParameterValues fixed;
    if (Request::hasParameter(operation, change.split('=').first))
      take(parseParameterDefinition(change, fixed));
    else if (!change.empty())
      words.push_back(change.str());
    return take(take(Request::parse(operation, words))
                    ->describe(*Machine::get(arch), fixed));
  };
  std::set<std::string> keys = {describe("").planKey, describe("").planKey,
                                describe("", "sm_80").planKey};
  EXPECT_EQ(keys.size(), 2U);
  for (llvm::StringRef change : llvm::split(changes, ' '))
    EXPECT_TRUE(keys.insert(describe(change).planKey).second)
        << operation.str() << " " << change.str();
}

TEST(PlanKey, ChangesWithEachKeyOfARequest) {
  expectDistinctKeys(
      "gemm", "m=64 n=64 k=64 dtype=f16 acc=f32 out=f16",
      "m=65 n=65 k=65 k=? batch=1 batch=2 layout=nn layout=tt dtype=bf16 "
      "dtype=f32 dtype=tf32 acc=f16 out=f32 BK=16 epilogue=bias epilogue=relu "
      "epilogue=gelu");
  expectDistinctKeys(
      "conv",
      "n=2 c=16 k=16 in=8x8 filter=3x3 dtype=f16 dtype_b=f16 acc=f32 out=f16",
      "pass=dgrad pass=wgrad n=3 n=? c=32 k=32 in=9x8 in=8x9 filter=2x3 "
      "filter=3x2 "
      "stride=2x1 stride=1x2 pad=1x0 pad=0x1 pad_after=1x0 pad_after=0x1 "
      "dilation=2x1 "
      "dilation=1x2 groups=2 layout=nchw dtype=bf16 dtype_b=bf16 acc=f16 "
      "out=f32 "
      "x_strides=2048x128x16x1 w_strides=160x48x16x1 y_strides=1024x96x16x1 "
      "STAGES=1");
  expectDistinctKeys("attention",
                     "batch=1 heads=4 seq=64 dim=64 dtype=f16 out=f16",
                     "batch=2 heads=2 seq=65 dim=80 causal=1 kv_seq=65 "
                     "kv_heads=2 scale=0.5 dtype=bf16 out=f32");
  for (const char *operation : {"softmax", "transpose"})
    expectDistinctKeys(operation, "rows=8 cols=8 dtype=f16 out=f16",
                       "rows=9 cols=9 dtype=bf16 out=f32");
  expectDistinctKeys("rmsnorm", "rows=8 cols=8", "eps=1e-5");
}

TEST(Request, DescribesItsKernel) {
  auto request =
      take(Request::parse("gemm", {"m=3", "n=5", "k=?", "dtype=i8"}));
  Machine machine = *Machine::get("sm_80");
  KernelDescription kernel = take(request->describe(machine));
  EXPECT_EQ(kernel.kind, Request::Kind::Gemm);
  EXPECT_EQ(kernel.operands[1].shape, (std::vector<int64_t>{5, kDynamicSize}));
  EXPECT_EQ(kernel.accumulator, ElementType::I32);
  EXPECT_EQ(kernel.arch, "sm_80");
  EXPECT_EQ(take(readSignature(kernel.source)).name, kernel.kernelName);
}

namespace {
class CacheTest : public testing::Test {
protected:
  void SetUp() override {
    llvm::SmallString<128> path;
    ASSERT_FALSE(llvm::sys::fs::createUniqueDirectory("tile-cache", path));
    root = path.str();
    folder = root + "/100%";
  }
  void TearDown() override { fs::remove_all(root); }

  static std::string getKey(int number) {
    return DiskCache::makeKey(std::array{std::to_string(number)});
  }
  size_t countFiles() const {
    return std::distance(fs::directory_iterator(folder), {});
  }
  /// Whether a new process would have to compile.
  bool misses() {
    PlanCache cache(folder);
    EXPECT_EQ(take(cache.compile(source, {})).plan.toJson(), expected);
    return cache.getCounts().misses == 1;
  }

  std::string root, folder;
  Source source{kKernel};
  std::string expected = take(compile(source, {})).plan.toJson();
};
} // namespace

TEST_F(CacheTest, GivesWhatTheCompilerGave) {
  const CompileOptions options{.explain = true};
  Compilation direct = take(compile(source, options));
  ASSERT_FALSE(direct.explanation.empty());
  PlanCache first(folder), second(folder);
  for (PlanCache *cache : {&first, &first, &second, &second}) {
    Compilation cached = take(cache->compile(source, options));
    EXPECT_EQ(cached.plan.toJson(), direct.plan.toJson());
    EXPECT_EQ(cached.explanation, direct.explanation);
  }
  EXPECT_EQ(first.getCounts().misses, 1U);
  EXPECT_EQ(first.getCounts().memoryHits, 1U);
  EXPECT_EQ(second.getCounts().diskHits, 1U);
  EXPECT_EQ(second.getCounts().memoryHits, 1U);
  EXPECT_TRUE(failsWith(first.compile({"nonsense"}, {}), "error"));
}

TEST_F(CacheTest, ServesRequests) {
  auto request = take(Request::parse("gemm", {"m=16", "n=16", "k=16"}));
  Machine machine = *Machine::get("sm_80");
  PlanCache cache(folder);
  take(request->compile(machine, {}, &cache));
  take(request->compile(machine, {}, &cache));
  EXPECT_EQ(cache.getCounts().memoryHits, 1U);
  EXPECT_TRUE(
      fs::exists(folder + "/" + take(request->describe(machine)).planKey));
}

TEST_F(CacheTest, BoundsItsMemory) {
  PlanCache cache({}, expected.size() * 3 / 2);
  for (const char *name : {"a", "a", "b", "a"})
    take(cache.compile({kKernel, name}, {}));
  EXPECT_EQ(cache.getCounts().memoryHits, 1U);
}

TEST_F(CacheTest, RebuildsADamagedEntry) {
  ASSERT_TRUE(misses());
  DiskCache disk(folder);
  const std::string key = getPlanKey(source, {}), good = *disk.load(key);
  std::string flipped = good;
  flipped[flipped.find(".entry")] ^= 1;
  const Source other{kKernel, "other"};
  take(PlanCache(folder).compile(other, {}));
  for (const std::string &bad : {std::string(), good.substr(0, good.size() / 2),
                                 flipped, *disk.load(getPlanKey(other, {}))}) {
    std::ofstream(folder + "/" + key) << bad;
    EXPECT_TRUE(misses());
    EXPECT_FALSE(misses());
  }
}

TEST_F(CacheTest, CompilesWithoutADisk) {
  std::ofstream(folder) << "a file where the folder should be";
  EXPECT_TRUE(misses());
  EXPECT_TRUE(misses());
  fs::remove(folder);

  // Writes fail half way, as on a full disk.
  rlimit original{};
  getrlimit(RLIMIT_FSIZE, &original);
  const rlimit small{100, original.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  bool missed = misses();
  setrlimit(RLIMIT_FSIZE, &original);
  EXPECT_TRUE(missed);
  EXPECT_EQ(countFiles(), 0U);
}

TEST_F(CacheTest, LoadsNothingThatOthersCouldHaveWritten) {
  DiskCache disk(folder);
  disk.store(getKey(0), "x");
  const std::string entry = folder + "/" + getKey(0);
  for (const std::string &path : {folder, entry}) {
    for (fs::perms write : {fs::perms::group_write, fs::perms::others_write}) {
      fs::permissions(path, write, fs::perm_options::add);
      EXPECT_FALSE(disk.load(getKey(0))) << path;
      fs::permissions(path, write, fs::perm_options::remove);
      EXPECT_TRUE(disk.load(getKey(0))) << path;
    }
  }
  fs::create_symlink(entry, folder + "/" + getKey(1));
  EXPECT_FALSE(disk.load(getKey(1)));
}

TEST_F(CacheTest, LoadsNothingOfAnotherUsers) {
  if (geteuid() != 0)
    GTEST_SKIP() << "only root can give a file away";
  DiskCache disk(folder);
  disk.store(getKey(0), "x");
  for (const std::string &path : {folder, folder + "/" + getKey(0)}) {
    ASSERT_EQ(chown(path.c_str(), 1, 0), 0);
    EXPECT_FALSE(disk.load(getKey(0))) << path;
    ASSERT_EQ(chown(path.c_str(), 0, 0), 0);
    EXPECT_TRUE(disk.load(getKey(0))) << path;
  }
}

TEST_F(CacheTest, RemovesWhatWasUsedLongestAgo) {
  DiskCache disk(folder, 3 * 4096);
  for (int number : {0, 1, 2})
    disk.store(getKey(number), "x");
  std::ofstream(folder + "/notes") << "the user's own";
  EXPECT_TRUE(disk.load(getKey(0)));
  disk.store(getKey(3), "x");
  disk.store(getKey(4), std::string(4 * 4096, 'x'));
  for (int number = 0; number <= 4; ++number)
    EXPECT_EQ(disk.load(getKey(number)).has_value(),
              number != 1 && number != 4);
  EXPECT_EQ(countFiles(), 4U);
}

TEST_F(CacheTest, ReadersNeverSeePartOfAnEntry) {
  // The cache keeps no state in the process, so threads race as processes do.
  constexpr size_t bytes = 100'000;
  std::vector<std::jthread> threads;
  for (char letter : {'a', 'b', 'c'})
    threads.emplace_back([this, letter] {
      DiskCache disk(folder, 3 * bytes);
      for (int round = 0; round < 100; ++round) {
        disk.store(getKey(round % 4), std::string(bytes, letter));
        if (auto entry = disk.load(getKey(round % 3)))
          EXPECT_TRUE(*entry == std::string(bytes, (*entry)[0]));
      }
    });
  threads.clear();
  EXPECT_LE(countFiles(), 2U);
}
