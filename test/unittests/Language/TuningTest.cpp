//===- TuningTest.cpp - Tests of the choices that are left open -----------===//

#include "Harness.h"
#include "tile/Language/Parameters.h"
#include "tile/Runner/Run.h"
#include "tile/Simulator/Simulator.h"
#include "tile/Tuning/Candidates.h"
#include "tile/Tuning/Fit.h"

#include <cmath>
#include <set>

using namespace tile;

constexpr const char *kNormalize = R"(
kernel normalize(x: f32[M, N], y: f32[M, N]) {
  grid i in tiles(M) {
    var total = zeros(i);
    for j in tiles(N) {
      total += (x[i, j] * x[i, j]).sum(1);
    }
    for j in tiles(N) {
      y[i, j] = x[i, j] * rsqrt(total)[:, None];
    }
  }
})";

static Source getMatmul(Definitions definitions = {}) {
  return readExample("matmul.tile", std::move(definitions));
}

static Source getMatmul(int m, int n, int k) {
  return getMatmul({{"M", std::to_string(m)},
                    {"N", std::to_string(n)},
                    {"K", std::to_string(k)}});
}

static int choose(const Source &source, const std::string &name,
                  const CompileOptions &options = {}) {
  return std::stoi(take(rankSettings(source, options, 1))[0].settings.at(name));
}

TEST(CostModel, SuitsTheTilesToTheProblem) {
  for (const char *arch : {"sm_80", "sm_90", "sm_100"}) {
    SCOPED_TRACE(arch);
    Source large = getMatmul(8192, 8192, 8192);
    EXPECT_GE(choose(large, "i", {arch}) * choose(large, "j", {arch}), 16384);
    EXPECT_LE(choose(getMatmul(512, 512, 256), "i", {arch}), 128);
    EXPECT_LE(choose(getMatmul(4, 8192, 8192), "i", {arch}), 64);
  }
}

TEST(CostModel, ExpectsMoreOfALargerGpu) {
  auto expect = [](const CompileOptions &options) {
    return take(rankSettings(getMatmul(4096, 4096, 4096), options, 1))[0]
        .microseconds;
  };
  double usual = expect({.arch = "sm_80"});
  EXPECT_GT(expect({.arch = "sm_80", .multiprocessors = 27}), 3 * usual);
  EXPECT_LT(expect({.arch = "sm_80", .chip = "sm_90"}), usual);
}

TEST(CostModel, ReadsALongRowOnce) {
  Source source{kNormalize, "rows.tile", {{"M", "512"}, {"N", "150000"}}};
  EXPECT_GE(choose(source, "CLUSTER"), 4);
}

TEST(CostModel, ListsOnlySettingsThatCompile) {
  for (const char *arch : {"sm_70", "sm_75", "sm_90", "sm_100", "sm_120"}) {
    Source source = getMatmul(1000, 520, 2000);
    std::vector<Candidate> candidates = take(rankSettings(source, {arch}, 5));
    EXPECT_EQ(candidates.size(), 5U) << arch;
    for (const Candidate &candidate : candidates) {
      Source settled = source;
      settled.parameters.insert(candidate.settings.begin(),
                                candidate.settings.end());
      EXPECT_TRUE(succeeds(compile(settled, {arch}, Stage::NVVM)))
          << arch << " " << formatParameters(candidate.settings);
    }
  }
}

TEST(CostModel, NamesTheFixedSizeThatIsInTheWay) {
  Source source = getMatmul({{"M", "4096"}, {"N", "4096"}, {"k", "16384"}});
  source.parameters["K"] = "65536";
  EXPECT_TRUE(failsWith(compile(source, {"sm_75"}),
                        "no choice fits sm_75 with k=16384; one does with k="));
}

TEST(CostModel, GivesEachGridItsOwnSizes) {
  Source source{R"(
kernel two(x: f32[4096, 8], y: f32[4096, 8], u: f32[8, 65536], v: f32[8, 65536]) {
  grid i in tiles(4096), j in tiles(8) { y[i, j] = x[i, j]; }
  grid i in tiles(8), j in tiles(65536) { v[i, j] = u[i, j]; }
})",
                "two.tile"};
  EXPECT_LE(choose(source, "j@3"), 8);
  EXPECT_GE(choose(source, "j@4"), 64);
}

TEST(CostModel, SettlesAnAxisThatIsOpen) {
  Source source{R"(
param B = auto;
kernel fill(y: f32[N, 64, 64, 16]) {
  grid n in 0..ceildiv(N, B) { y[n * B + arange(B), :, :, :] = full(2.0, B, 64, 64, 16); }
})",
                "fill.tile",
                {{"N", "3"}}};
  expectResults("sm_90", source,
                {makeOutput(ElementType::F32, {3, 64, 64, 16})},
                {{0, [](const Index &) { return 2; }}});
}

namespace {

/// A plan that has been stored, on a simulator with so many multiprocessors.
class StoredPlan {
public:
  StoredPlan(const Source &source, const std::string &arch,
             uint32_t multiprocessors = 4)
      : plan(take(Plan::parse(take(compile(source, {arch})).plan.toJson()))),
        device(createSimulator({.residentBlocks = multiprocessors})),
        program(take(Program::load(*device, plan))) {}

  /// Returns the tiling that has run.
  uint32_t run(const std::vector<Array> &arrays) {
    DeviceArguments uploaded = take(
        DeviceArguments::upload(*device, arrays, plan.entries[0].arguments));
    EXPECT_TRUE(succeeds(program.launch(uploaded.get())));
    EXPECT_TRUE(succeeds(uploaded.download()));
    const plan::Variant &taken = *take(program.selectVariant(uploaded.get()));
    return taken.estimate ? taken.estimate->tiling : 0;
  }

  size_t countTilings() const {
    std::set<uint32_t> tilings;
    for (const plan::Variant &variant : plan.entries[0].variants)
      tilings.insert(variant.estimate ? variant.estimate->tiling : 0);
    return tilings.size();
  }

  Plan plan;
  std::unique_ptr<Device> device;
  Program program;
};

} // namespace

TEST(Tilings, ServeProductsOfAnyShape) {
  StoredPlan stored(getMatmul(), "sm_90");
  std::set<uint32_t> taken;
  for (auto [m, n, k] : {std::array<int64_t, 3>{1, 256, 1024},
                         {512, 512, 128},
                         {40, 24, 4096},
                         {300, 8, 64},
                         {33, 65, 77},
                         {0, 8, 8},
                         {8, 8, 0}}) {
    Array a = makeRandom(ElementType::F16, {m, k});
    Array b = makeRandom(ElementType::F16, {n, k});
    Array c = makeOutput(ElementType::F32, {m, n});
    taken.insert(stored.run({a, b, c}));
    for (int64_t i = 0; i < m; i += 1 + i / 4)
      for (int64_t j = n - 1; j >= 0; j -= 7)
        ASSERT_NEAR(
            at(c, {i, j}),
            sumOver(k,
                    [&](int64_t p) { return at(a, {i, p}) * at(b, {j, p}); }),
            1e-3)
            << m << "x" << n << "x" << k;
  }
  EXPECT_GE(taken.size(), 3U);
}

TEST(Tilings, ServeRowsOfAnyLength) {
  StoredPlan stored({kNormalize, "rows.tile"}, "sm_90");
  std::set<uint32_t> taken;
  for (int64_t n : {1, 32, 127, 128, 129, 1024, 1025, 5000, 70000}) {
    int64_t m = 1 + 40000 / n;
    Array x = makeRandom(ElementType::F32, {m, n});
    Array y = makeOutput(ElementType::F32, {m, n});
    taken.insert(stored.run({x, y}));
    double norm = std::sqrt(
        sumOver(n, [&](int64_t j) { return std::pow(at(x, {m - 1, j}), 2); }));
    for (int64_t j = 0; j < n; ++j)
      ASSERT_NEAR(at(y, {m - 1, j}), at(x, {m - 1, j}) / norm, 1e-5) << n;
  }
  EXPECT_GE(taken.size(), 3U);
}

TEST(Tilings, AreFewerForAStatedRange) {
  Definitions fixed = {{"N", "4096"}, {"K", "4096"}};
  size_t all = StoredPlan(getMatmul(fixed), "sm_90").countTilings();
  fixed["M"] = "1..16";
  StoredPlan few(getMatmul(fixed), "sm_90");
  EXPECT_LT(few.countTilings(), all);

  auto describe = [](ElementType type, DeviceAddress address, int64_t rows) {
    return Argument::getBuffer(type, address << 40, {rows, 4096});
  };
  std::array arguments = {describe(ElementType::F16, 1, 17),
                          describe(ElementType::F16, 2, 4096),
                          describe(ElementType::F32, 3, 17)};
  EXPECT_TRUE(failsWith(few.program.getWorkspaceBytes(arguments),
                        "M must be from 1 to 16"));
  EXPECT_TRUE(failsWith(compile(getMatmul({{"M", "9..3"}}), {}),
                        "its least and its greatest size"));
}

TEST(Tilings, GiveARowTheSameBitsAtEveryBatchSizeWithoutSplits) {
  constexpr int64_t length = 3000;
  Array weights = makeRandom(ElementType::F16, {24, length});
  StoredPlan matmul(getMatmul({{"SPLIT", "1"}, {"N", "24"}}), "sm_90");
  StoredPlan rows({kNormalize, "rows.tile", {{"SPLIT", "1"}}}, "sm_90");
  auto wave = [](const Index &index) {
    return std::sin(static_cast<double>(index[0] + 3 * index[1]));
  };
  std::set<std::vector<double>> results;
  for (int64_t m : {1, 9, 70, 600}) {
    Array c = makeOutput(ElementType::F32, {m, 24});
    Array y = makeOutput(ElementType::F32, {m, length});
    matmul.run({makeArray(ElementType::F16, {m, length}, wave), weights, c});
    rows.run({makeArray(ElementType::F32, {m, length}, wave), y});
    std::vector<double> first;
    for (int64_t j = 0; j < 24; ++j)
      first.insert(first.end(), {at(c, {0, j}), at(y, {0, j})});
    results.insert(first);
  }
  EXPECT_EQ(results.size(), 1U);
}

TEST(Tilings, AreTheSameForEveryBatchOfARowSumWithoutSplits) {
  constexpr const char *sum = R"(
kernel sum(x: f32[M, 20000], y: f32[M]) {
  grid i in tiles(M) {
    var s = zeros(i);
    for j in tiles(20000) with(split = 1) { s += x[i, j].sum(1); }
    y[i] = s;
  }
})";
  std::set<ParameterValues> settings;
  for (const char *m : {"1", "16384", "32768", "1..64", "?"})
    settings.insert(
        take(rankSettings({sum, "sum.tile", {{"M", m}}}, {"sm_90"}, 1))[0]
            .settings);
  EXPECT_EQ(settings.size(), 1U);
}

TEST(Fitter, FindsTheConstantThatTimingsCameFrom) {
  std::vector<Timing> timings;
  for (int rows : {1024, 4096, 16384, 65536})
    timings.push_back({std::to_string(rows),
                       {"kernel copy(x: f32[M, 4096], y: f32[M, 4096]) {"
                        "  grid i in 0..M { y[i, :] = x[i, :]; } }",
                        "copy.tile",
                        {{"M", std::to_string(rows)}}},
                       1});
  const Chip &start = Chip::get(llvm::cantFail(Target::lookup("sm_90")));
  Chip slow = start;
  slow.dramBytes /= 2;
  std::vector<double> wanted = Fitter(timings, {}).predict(slow);
  for (auto [timing, time] : llvm::zip_equal(timings, wanted))
    timing.microseconds = time;
  Fitter fitter(timings, {});
  Chip fitted = take(Chip::parse(fitter.fit(start).toJson()));
  EXPECT_LT(fitter.predict(start).back(), 0.6 * wanted.back());
  EXPECT_GT(fitter.predict(fitted).back(), 1.1 * fitter.predict(start).back());
}
