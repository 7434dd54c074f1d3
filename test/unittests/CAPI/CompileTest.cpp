//===- CompileTest.cpp - Compiling through the C API ----------------------===//

#include "Client.h"

#include <pthread.h>
#include <thread>

using namespace tile;

namespace {

class CCompile : public testing::Test {
protected:
  CCompile() {
    tileCompileOptionsSetDiagnosticHandler(
        options,
        [](TileSeverity severity, const char *message, void *self) {
          static_cast<CCompile *>(self)->heard[severity] += message;
        },
        this);
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
  }
  void TearDown() override {
    std::string printed = testing::internal::GetCapturedStdout();
    EXPECT_EQ(printed + testing::internal::GetCapturedStderr(), "");
  }

  OptionsOwner options = tileCompileOptionsCreate();
  PlanOwner plan;
  std::map<TileSeverity, std::string> heard;
};

} // namespace

TEST_F(CCompile, GivesPtxAndAPlanThatParses) {
  tileCompileOptionsSetArch(options, "sm_80");
  ASSERT_OK(compile(kCounter, plan, options));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, ".target sm_80",
                      tilePlanGetPtx(plan));
  EXPECT_TRUE(heard.empty());

  std::string_view json = tilePlanGetJson(plan);
  PlanOwner copy;
  ASSERT_OK(tilePlanParse(json.data(), json.size(), copy.reset()));
  EXPECT_STREQ(tilePlanGetPtx(copy), tilePlanGetPtx(plan));
  EXPECT_STREQ(tilePlanGetArch(copy), "sm_80");
  EXPECT_STREQ(tilePlanGetEntry(copy, 0), "count");
  EXPECT_EQ(tilePlanGetEntry(copy, 1), nullptr);
  json = json.substr(0, 100);
  EXPECT_NE(takeMessage(tilePlanParse(json.data(), json.size(), copy.reset())),
            "");
}

TEST_F(CCompile, ReportsErrorsToTheHandlerToo) {
  tileCompileOptionsSetSourceName(options, "mine.mlir");
  std::string message = takeMessage(compile("\n  nonsense", plan, options));
  EXPECT_TRUE(message.starts_with("mine.mlir:2:3: error: ")) << message;
  EXPECT_EQ(heard[TILE_SEVERITY_ERROR], message);
  EXPECT_EQ(plan.handle, nullptr);

  tileCompileOptionsSetArch(options, "sm_61");
  EXPECT_ERROR(compile(kCounter, plan, options), "unknown arch 'sm_61'");
  tileCompileOptionsSetArch(options, nullptr);
  tileCompileOptionsSetEntry(options, "other");
  EXPECT_ERROR(compile(kCounter, plan, options), "no program 'other'");
}

TEST_F(CCompile, TakesRequestsWithParametersAndExplains) {
  DeviceOwner device;
  ASSERT_OK(tileDeviceOpenSimulator(86, device.reset()));
  tileCompileOptionsSetDevice(options, device);
  tileCompileOptionsSetExplain(options, 1);
  tileCompileOptionsSetParameter(options, "WARPS", "2");
  ASSERT_OK(
      tileCompileRequest(" gemm\tm=64 n=64  k=64\n", options, plan.reset()));
  EXPECT_STREQ(tilePlanGetArch(plan), "sm_86");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "ntid 64", tilePlanGetPtx(plan));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "mma", heard[TILE_SEVERITY_REMARK]);
  EXPECT_ERROR(tileCompileRequest("sort", options, plan.reset()),
               "the library has no 'sort'");
  EXPECT_ERROR(tileCompileRequest("", options, plan.reset()), "has no ''");
}

TEST_F(CCompile, SetsAndUnsetsParameters) {
  std::string_view text = "$param N = 1\n$require N == 1, \"not one\"\n"
                          "func.func @nothing() { return }";
  tileCompileOptionsSetParameter(options, "N", "2");
  EXPECT_ERROR(compile(text, plan, options), "not one");
  tileCompileOptionsSetParameter(options, "N", nullptr);
  EXPECT_OK(compile(text, plan, options));
}

TEST_F(CCompile, WarnsIfNothingHasBeenTuned) {
  tileCompileOptionsSetTuned(options, 1);
  ASSERT_OK(compile(kCounter, plan, options));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "has not been tuned for sm_90",
                      std::exchange(heard[TILE_SEVERITY_WARNING], {}));
  ASSERT_OK(tileCompileRequest("softmax rows=3 cols=7", options, plan.reset()));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "'softmax' has not been tuned",
                      heard[TILE_SEVERITY_WARNING]);
}

TEST_F(CCompile, NamesANullParameter) {
  EXPECT_ERROR(tileCompile(nullptr, 0, nullptr, plan.reset()),
               "tileCompile was given a null source");
  EXPECT_ERROR(tileCompileRequest("gemm", nullptr, nullptr), "null place");
  EXPECT_ERROR(tileProgramLaunch(nullptr, nullptr, 0, nullptr), "null program");
  EXPECT_ERROR(tileDeviceSynchronize(nullptr), "null device");
  tileCompileOptionsSetArch(nullptr, "sm_80");
}

TEST_F(CCompile, RunsOnManyThreadsAtOnce) {
  tileCompileOptionsSetCaching(options, 0);
  std::array<std::string, 4> results;
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (std::string &result : results)
      threads.emplace_back([&] {
        PlanOwner own;
        EXPECT_OK(compile(kCounter, own, options));
        result = tilePlanGetJson(own);
      });
  }
  for (const std::string &result : results)
    EXPECT_EQ(result, results[0]);
}

TEST_F(CCompile, NeedsLittleOfTheCallersStack) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, 64 << 10), 0);
  auto compileDeepProgram = [](void *) -> void * {
    std::string text = "func.func @deep(%c: i1) {";
    for (int depth = 0; depth < 100; ++depth)
      text += "scf.if %c {";
    PlanOwner own;
    EXPECT_OK(compile(text + std::string(100, '}') + "return }", own));
    return nullptr;
  };
  pthread_t thread;
  ASSERT_EQ(pthread_create(&thread, &attributes, compileDeepProgram, nullptr),
            0);
  pthread_join(thread, nullptr);
}

TEST_F(CCompile, TakesTheLanguage) {
  const char *kernel = R"(
    import activations;
    kernel rectify(x: f32[N]) { grid i in tiles(N) { x[i] = relu(x[i]); } })";
  tileCompileOptionsSetParameter(options, "i", "64");
  ASSERT_OK(compile(kernel, plan, options));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, ".entry rectify",
                      tilePlanGetPtx(plan));

  tileCompileOptionsSetParameter(options, "i", "many");
  tileErrorDestroy(compile(kernel, plan, options));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "'i' takes an integer",
                      heard[TILE_SEVERITY_ERROR]);
}
