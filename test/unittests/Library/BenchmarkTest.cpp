//===- BenchmarkTest.cpp - Tests of how the benchmark checks and times ----===//

#include "Benchmark.h"

#include "../Expect.h"
#include "DeviceData.h"
#include "Draw.h"
#include "Plot.h"
#include "Session.h"
#include "StandInCublasLt.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "gtest/gtest.h"

#include <cstdlib>

using namespace tile;

static std::vector<Workload> readRows(const std::string &rows) {
  return std::move(*readWorkloads("suite,name,dtype,shape\n" + rows, "w"));
}

namespace {

class BenchmarkTest : public testing::Test {
protected:
  void SetUp() override {
    standInGpu = &gpu;
    setenv("TILE_CUBLASLT", "", /*replace=*/1);
    auto opened = openCublasLt(gpu);
    ASSERT_TRUE(opened) << opened.error().message;
    peer = std::move(*opened);
  }

  /// Measures a row, with `from` replaced by `to` in its kernel.
  Result<Measurement> measure(const std::string &row,
                              const std::string &from = "",
                              const std::string &to = "") {
    std::vector<Workload> rows = readRows("gemm,row," + row);
    const Request &request = *rows[0].request;
    Source source = *request.generate(
        *Machine::get("sm_80"), {{"BM", "32"}, {"BN", "32"}, {"BK", "32"}});
    source.contents.replace(source.contents.find(from), from.size(), to);
    auto program = buildProgram(
        gpu, source,
        {.arch = "sm_80", .arguments = Problem::describeArguments(request)});
    if (!program)
      return program.error();
    Problem problem = take(Problem::create(gpu, request, peer.get(), effort));
    if (Status right = problem.add(*program); !right)
      return right.error();
    return take(problem.measure()).front();
  }

  Difference compare(const Array &actual, const Array &expected) {
    return *compareOnAllCores(gpu, *DeviceMemory::upload(gpu, actual),
                              *DeviceMemory::upload(gpu, expected),
                              expected.getType());
  }

  /// What a whole run prints, and then its errors.
  std::string runAll(const std::string &text, const SessionOptions &options) {
    std::vector<Workload> rows = readRows(text);
    Machine machine = *Machine::get("sm_80");
    std::string output;
    llvm::raw_string_ostream os(output);
    Report report(os, rows, options.dynamic);
    EXPECT_TRUE(
        succeeds(runJobs(gpu, machine, take(planJobs(rows, machine, options)),
                         options, report)));
    Status status = report.getStatus();
    return output + report.getCsv() + (status ? "" : status.error().message);
  }

  Effort effort = Effort::Full;
  SimulatedGpu gpu;
  std::unique_ptr<Peer> peer;
};

} // namespace

TEST_F(BenchmarkTest, AgreesWithAColumnMajorPeer) {
  for (const char *row :
       {"f16,m=5 n=9 k=12 layout=nn", "bf16,m=5 n=9 k=12 layout=nt",
        "f32,m=5 n=9 k=12 layout=tn", "f64,m=5 n=9 k=12 layout=tt",
        "i8,m=5 n=9 k=12", "e4m3,m=5 n=9 k=12", "tf32,m=5 n=9 k=12",
        "f16,batch=2 m=5 n=9 k=12 acc=f16"}) {
    auto measurement = measure(row);
    ASSERT_TRUE(measurement) << row << ": " << measurement.error().message;
    EXPECT_EQ(measurement->peer, "cublas") << row;
  }
}

TEST_F(BenchmarkTest, TimesThePeersFastestAlgorithm) {
  auto result = measure("f16,m=33 n=8 k=8");
  ASSERT_TRUE(result) << result.error().message;
  const Measurement &measurement = *result;
  EXPECT_EQ(measurement.microseconds, 2);
  EXPECT_EQ(measurement.peerMicroseconds, 10);
  EXPECT_DOUBLE_EQ(measurement.teraflops, 33 * 8 * 8 / 1e6);
}

TEST_F(BenchmarkTest, RejectsWrongKernels) {
  for (auto [from, to] : {std::pair("tiles(K, BK)", "tiles(1..K, BK)"),
                          {"c[at, i, j]", "c[at, i, j + 1]"}}) {
    auto measurement = measure("bf16,m=8 n=8 k=200", from, to);
    ASSERT_FALSE(measurement) << to;
    EXPECT_TRUE(measurement.error().message.starts_with("wrong result"))
        << measurement.error().message;
  }
}

TEST_F(BenchmarkTest, RejectsAnErrorThatOnlyPositiveInputsShow) {
  // Around a mean of zero, no sum of 1024 products comes near the cap.
  auto measurement = measure("bf16,m=8 n=8 k=1024", "swap = SWAP);",
                             "swap = SWAP); sum = minimum(sum, 100);");
  EXPECT_TRUE(failsWith(measurement, "wrong result for positive inputs"));
}

TEST_F(BenchmarkTest, ChecksByTheDefinitionWithoutAPeer) {
  peer = nullptr;
  for (const char *row :
       {"f16,m=5 n=9 k=12 layout=nn", "f32,batch=2 m=5 n=9 k=12 layout=tt",
        "i8,m=5 n=9 k=12 layout=tn"})
    EXPECT_TRUE(succeeds(measure(row))) << row;
  EXPECT_TRUE(failsWith(
      measure("bf16,m=8 n=8 k=200", "tiles(K, BK)", "tiles(1..K, BK)"),
      "where the definition has"));
  EXPECT_TRUE(
      failsWith(measure("bf16,m=8 n=8 k=200", "c[at, i, j]", "c[at, i, j + 1]"),
                "element [0, 0] is "));
}

/// Runs the library's kernel for the first row on the arguments of the last.
static Status checkByDefinition(SimulatedGpu &gpu, const std::string &text) {
  std::vector<Workload> rows = readRows(text);
  const Request &request = *rows.back().request;
  Program program = take(buildProgram(
      gpu, take(rows[0].request->generate(*Machine::get("sm_80"))),
      {.arch = "sm_80", .arguments = Problem::describeArguments(request)}));
  return take(Problem::create(gpu, request)).add(program);
}

TEST_F(BenchmarkTest, KnowsTheDefinitionOfEveryOperation) {
  const std::string conv = "c,c,f16,n=2 c=4 k=6 groups=2 in=7x5 filter=3x2 "
                           "stride=2x1 pad=1x0 pad_after=2x1 dilation=1x2 ";
  for (const std::string &row : std::vector<std::string>{
           conv + "pass=fprop layout=nchw", conv + "pass=dgrad",
           conv + "pass=wgrad",
           "c,c,i8,n=1 c=2 k=2 in=5 filter=2 y_strides=40x3x1 pass=fprop",
           "g,g,f16,m=5 n=9 k=12 epilogue=bias_gelu",
           "g,g,f32,m=5 n=9 k=12 epilogue=silu",
           "a,a,bf16,batch=2 heads=4 kv_heads=2 seq=9 kv_seq=7 dim=32 causal=1",
           "rowwise,softmax,f32,rows=3 cols=70",
           "rowwise,rmsnorm,bf16,rows=3 cols=70",
           "rowwise,transpose,f16,rows=3 cols=70"})
    EXPECT_TRUE(succeeds(checkByDefinition(gpu, row))) << row;
}

TEST_F(BenchmarkTest, TellsSimilarProblemsApart) {
  for (const auto &[row, one, other] :
       {std::tuple<std::string, std::string, std::string>{
            "c,c,f16,n=1 c=4 k=4 in=6 filter=3 pass=dgrad ", "pad=1",
            "pad=0 pad_after=2"},
        {"a,a,bf16,batch=1 heads=1 seq=40 dim=32 causal=1 ", "scale=0.2",
         "scale=0.25"},
        {"rowwise,rmsnorm,bf16,rows=3 cols=70 ", "eps=0", "eps=0.02"}})
    EXPECT_TRUE(
        failsWith(checkByDefinition(
                      gpu, (llvm::Twine(row) + one + "\n" + row + other).str()),
                  "where the definition has"))
        << row;
}

TEST_F(BenchmarkTest, CopiesAsManyBytesAsARowwiseKernelMoves) {
  std::vector<Workload> rows =
      readRows("rowwise,softmax,f16,rows=2 cols=8 out=f32");
  std::unique_ptr<Peer> copier =
      take(getPeerOpener(rows[0].request->getKind())(gpu));
  Problem problem = take(Problem::create(gpu, *rows[0].request, copier.get()));
  EXPECT_EQ(take(problem.measurePeer())->peer, "memcpy");
  EXPECT_EQ(gpu.lastCopyBytes, (32U + 64U) / 2);
}

TEST_F(BenchmarkTest, TimesAloneWhatThePeerLacks) {
  auto measurement = measure("e5m2,m=8 n=8 k=8");
  ASSERT_TRUE(measurement) << measurement.error().message;
  EXPECT_FALSE(measurement->hasPeer());
}

TEST_F(BenchmarkTest, FindsOneWrongElementAmongMillions) {
  Array expected = *Array::create(ElementType::F32, {5'000'000});
  DeviceMemory memory = std::move(*DeviceMemory::upload(gpu, expected));
  ASSERT_TRUE(fillRandom(gpu, memory, ElementType::F32, 1));
  ASSERT_TRUE(memory.download(expected));
  EXPECT_NE(expected.getReal(4'999'999), 0);

  Array actual = *expected.convertTo(ElementType::F32);
  EXPECT_TRUE(compare(actual, expected).isWithin(0));
  actual.setReal(4'999'999, expected.getReal(4'999'999) + 0.5);
  Difference difference = compare(actual, expected);
  EXPECT_LT(difference.relative, 1e-3);
  EXPECT_FALSE(difference.isWithin(1e-3));
  EXPECT_EQ(difference.position, 4'999'999);
}

TEST_F(BenchmarkTest, AQuickCheckStillRejectsWrongKernels) {
  effort = Effort::Quick;
  EXPECT_TRUE(succeeds(measure("bf16,m=8 n=8 k=200")));
  EXPECT_TRUE(failsWith(
      measure("bf16,m=8 n=8 k=200", "tiles(K, BK)", "tiles(1..K, BK)"),
      "where the definition has"));
}

TEST_F(BenchmarkTest, RunsRowsThroughADynamicPlan) {
  std::string output =
      runAll("g,one,f16,m=8 n=8 k=8 BM=32 BN=32 BK=32 SPLIT=1\n"
             "g,two,f16,m=40 n=8 k=16 BM=32 BN=32 BK=32 SPLIT=1\n"
             "rowwise,softmax,f32,rows=3 cols=70\n",
             {.dynamic = true});
  for (const char *part :
       {"g: 2 of 2 measured", "2 dynamic against static: geometric mean",
        "2 dynamic against the peer: geometric mean",
        "1 dynamic against static", "relative_error,dynamic_microseconds\n"})
    EXPECT_NE(output.find(part), std::string::npos) << part << " in " << output;
  EXPECT_EQ(output.find("FAILED"), std::string::npos) << output;
}

TEST_F(BenchmarkTest, LogsEverySettingAndResumes) {
  llvm::SmallString<64> path;
  ASSERT_FALSE(llvm::sys::fs::createTemporaryFile("timings", "", path));
  llvm::FileRemover remover(path);
  auto run = [&](std::vector<ParameterValues> attempts) {
    TimingLog log = take(TimingLog::open(path.c_str(), /*resumes=*/true));
    return runAll("g,bad,f16,m=64 n=8 k=8 WARPS=0\n"
                  "g,good,f16,m=64 n=8 k=8 BN=32 BK=32 SWAP=0\n",
                  {.sides = Sides::Ours,
                   .attempts = std::move(attempts),
                   .effort = Effort::Quick,
                   .timings = &log});
  };
  std::string output = run({{{"BM", "32"}}});
  EXPECT_NE(output.find("w:2: error: bad: "), std::string::npos) << output;
  run({{{"BM", "32"}}, {{"BM", "64"}}});
  output = run({{{"BM", "64"}}});
  EXPECT_NE(output.find("it has been timed"), std::string::npos) << output;

  auto file = llvm::MemoryBuffer::getFile(path);
  std::vector<llvm::StringRef> lines;
  for (llvm::StringRef line : llvm::split((*file)->getBuffer().rtrim(), '\n'))
    if (!line.starts_with("# failed\t"))
      lines.push_back(line);
  ASSERT_EQ(lines.size(), 2U);
  EXPECT_TRUE(lines[0].starts_with("2.00\tgemm m=64 n=8 k=8 "))
      << lines[0].str();
  EXPECT_TRUE(lines[0].contains(" BM=32 ")) << lines[0].str();
  EXPECT_TRUE(lines[1].starts_with("1.00\tgemm m=64 n=8 k=8 "))
      << lines[1].str();
}

TEST(Draw, KeepsItsSuitesApartAndItsRowsSmall) {
  for (const Workload &workload : drawWorkloads(2000, 5)) {
    int64_t bytes = 0;
    bool isAligned = true;
    for (const Operand &operand : workload.request->getOperands()) {
      int64_t size = getElementBytes(operand.type);
      bytes += llvm::product_of(operand.shape) * size;
      isAligned &= operand.shape.back() * size % 16 == 0;
    }
    std::string row = workload.request->str();
    EXPECT_LE(bytes, 2'000'000'000) << row;
    EXPECT_TRUE(workload.suite == "rowwise" ||
                isAligned == (workload.suite != "gemm-odd"))
        << row;
  }
}

TEST(Report, ComparesDynamicPlansWithBothSides) {
  std::vector<Workload> rows = readRows("gemm,a,f16,m=1 n=1 k=1\n"
                                        "gemm,b,f16,m=1 n=1 k=1\n");
  std::string text;
  llvm::raw_string_ostream os(text);
  Report report(os, rows, /*hasDynamic=*/true);
  report.addMeasurement(rows[0], {1, 0, "cublas", 8, 0, 4}, {});
  report.addMeasurement(rows[1], {3, 0, "", 0, 0, 3}, {});
  report.printSummary();
  EXPECT_TRUE(text.ends_with(
      "  2 dynamic against static: geometric mean 0.500, worst 0.250 (a)\n"
      "  1 dynamic against the peer: geometric mean 2.000, worst 2.000 (a)\n"))
      << text;
}

TEST(Report, SummarisesSuitesAndKeepsNamesAsText) {
  std::vector<Workload> rows = readRows("gemm,\"=a,\"\"b\",f16,m=1 n=1 k=1\n"
                                        "gemm,slow,f16,m=1 n=1 k=1\n"
                                        "gemm,wrong,f16,m=1 n=1 k=1\n");
  std::string text;
  llvm::raw_string_ostream os(text);
  Report report(os, rows);
  EXPECT_FALSE(report.getStatus());
  report.addMeasurement(rows[0], {1, 3, "cublas", 8, 0.001}, {});
  report.addMeasurement(rows[1], {2, 3, "cublas", 1, 0}, {});
  EXPECT_TRUE(report.getStatus());
  report.addFailure(rows[2], {"wrong result"});
  report.printSummary();

  EXPECT_EQ(report.getStatus().error().message,
            "w:4: error: wrong: wrong result");
  EXPECT_TRUE(text.ends_with(
      "gemm: 2 of 3 measured, geometric mean 2.000, worst 0.500 (slow)\n"))
      << text;
  EXPECT_EQ(report.getCsv(),
            "suite,name,pass,microseconds,tflops,peer,peer_microseconds,"
            "speedup,relative_error\n"
            "gemm,\"'=a,\"\"b\",,1.00,3.00,cublas,8.00,8.0000,1.00e-03\n"
            "gemm,slow,,2.00,3.00,cublas,1.00,0.5000,0.00e+00\n");
}

TEST(Report, PlotsSpeedupsAndKeepsNamesAsText) {
  const std::vector<Report::Suite> suites = {
      {"a&b",
       3,
       {{"<script>\xff\x01", {1, 0, "cudnn", 4}},
        {"slow", {2, 0, "cudnn", 1}},
        {"alone", {1}}}}};
  std::string svg = drawPlot("card", suites);
  // The axis goes from 1/2 to 4 over 362 pixels.
  for (const char *part : {"a&amp;b: geometric mean 1.41 against cudnn",
                           ">&lt;script&gt;\xef\xbf\xbd <",
                           R"(width="241.3" height="11" class="faster")",
                           R"(width="120.7" height="11" class="slower")"})
    EXPECT_NE(svg.find(part), std::string::npos) << part << " in " << svg;
  EXPECT_EQ(svg.find("alone"), std::string::npos);
}
