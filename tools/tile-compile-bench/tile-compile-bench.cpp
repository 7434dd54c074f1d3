//===- tile-compile-bench.cpp - What compiling and launching cost ---------===//

#include "Common/Tool.h"
#include "Launches.h"
#include "tile/Compiler/PlanCache.h"
#include "tile/Library/Generate.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

#include <ctime>
#include <fstream>
#include <sys/resource.h>
#include <unistd.h>

using namespace tile;
using llvm::formatv;
using llvm::outs;
using llvm::StringRef;
namespace cl = llvm::cl;

namespace {
enum Part : uint8_t { Frontend, Compile, Scaling, Growth, Launch };
} // namespace

static cl::OptionCategory category("tile-compile-bench options");
static cl::list<std::string>
    inputs(cl::Positional,
           cl::desc("[FILE or 'REQUEST']... (default: the library)"),
           cl::cat(category));
static cl::opt<std::string> arch("arch", cl::init("sm_90"), cl::desc("Target"),
                                 cl::value_desc("sm_XX"), cl::cat(category));
static cl::bits<Part> parts(
    "only", cl::CommaSeparated, cl::desc("What to measure (default: all)"),
    cl::values(clEnumValN(Frontend, "frontend", "from text to tile IR"),
               clEnumValN(Compile, "compile", "time and memory beside ptxas"),
               clEnumValN(Scaling, "scaling", "programs ten times as long"),
               clEnumValN(Growth, "growth", "memory over many compilations"),
               clEnumValN(Launch, "launch", "the host's time, on a GPU")),
    cl::cat(category));
static cl::opt<unsigned> rounds("rounds", cl::init(3),
                                cl::desc("Take the least time of this many"),
                                cl::cat(category));
static cl::opt<unsigned> compilations("compilations", cl::init(1000),
                                      cl::desc("How many, for the growth"),
                                      cl::cat(category));

static constexpr const char *kLibrary[] = {
    "gemm m=4096 n=4096 k=4096 dtype=bf16",
    "gemm m=4095 n=4097 k=4099 dtype=bf16",
    "gemm m=16 n=4096 k=4096 dtype=bf16",
    "gemm m=? n=? k=? dtype=bf16",
    "gemm m=4096 n=4096 k=4096 dtype=bf16 epilogue=bias_gelu",
    "conv pass=fprop n=32 c=128 k=128 in=28x28 filter=3x3 pad=1",
    "conv pass=dgrad n=32 c=128 k=128 in=28x28 filter=3x3 pad=1 stride=2",
    "conv pass=wgrad n=32 c=128 k=128 in=28x28 filter=3x3 pad=1",
    "conv n=32 c=128 k=128 groups=128 in=1024 filter=31 pad=15",
    "attention batch=4 heads=16 seq=4096 dim=128 causal=1",
    "softmax rows=4096 cols=4096",
    "rmsnorm rows=4096 cols=4096",
    "transpose rows=4096 cols=4096",
};

/// Of this process and the children that have ended.
static double getCpuMilliseconds() {
  timespec own{};
  rusage children{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &own);
  getrusage(RUSAGE_CHILDREN, &children);
  return (1e3 *
          (own.tv_sec + children.ru_utime.tv_sec + children.ru_stime.tv_sec)) +
         (1e-3 * (children.ru_utime.tv_usec + children.ru_stime.tv_usec)) +
         (1e-6 * own.tv_nsec);
}

static double getResidentMegabytes() {
  size_t total = 0;
  size_t resident = 0;
  std::ifstream("/proc/self/statm") >> total >> resident;
  return 1e-6 * resident * sysconf(_SC_PAGESIZE);
}

static double getPeakMegabytes() {
  rusage own{};
  getrusage(RUSAGE_SELF, &own);
  return 1024e-6 * own.ru_maxrss;
}

/// The last result of `work`, which took `milliseconds` of CPU at least.
template <typename Work>
static auto measure(double &milliseconds, const Work &work) {
  for (unsigned round = 0;; ++round) {
    double start = getCpuMilliseconds();
    auto result = work();
    double time = getCpuMilliseconds() - start;
    milliseconds = round ? std::min(milliseconds, time) : time;
    if (!result || round + 1 >= rounds)
      return result;
  }
}

static std::vector<std::string> getInputs() {
  if (inputs.empty())
    return {std::begin(kLibrary), std::end(kLibrary)};
  return {inputs.begin(), inputs.end()};
}

static Result<Source> getSource(StringRef input) {
  return input.ends_with(".mlir") || input.ends_with(".tile")
             ? readSource(input, {})
             : generateKernel(input, arch);
}

/// A kernel in the language with that many statements, each of which reads.
static Source makeKernel(int statements) {
  std::string text =
      "kernel steps(x: f16[S, M, N], y: f32[M, N]) {\n"
      "grid i in tiles(M), j in tiles(N) {\nvar sum = zeros(i, j);\n";
  for (int step = 0; step < statements; ++step)
    text += formatv(
        "sum += where(i[:, None] < j + {0}, x[{0}, i, j] * sum, 1);\n", step);
  return {text + "y[i, j] = sum; } }"};
}

static Status reportFrontend() {
  std::vector<std::pair<std::string, Result<Source>>> sources;
  for (const std::string &input : getInputs())
    sources.emplace_back(input, getSource(input));
  for (int statements : {0, 10, 100, 1000})
    sources.emplace_back(formatv("{0} statements", statements),
                         makeKernel(statements));
  outs() << "Milliseconds of CPU from text to verified tile IR, in a new "
            "context\n";
  for (const auto &[name, source] : sources) {
    if (!source)
      return source.error();
    double time = 0;
    if (auto signature = measure(time, [&] { return readSignature(*source); });
        !signature)
      return signature.error();
    outs() << formatv("{0,7:f2}  {1}\n", time, name);
  }
  return {};
}

static Status reportCompilation(StringRef input, const DiskCache &disk) {
  const CompileOptions options{.arch = arch};
  double making = 0, compiling = 0, assembling = 0, loading = 0, recalling = 0;
  Result<Source> source = measure(making, [&] { return getSource(input); });
  if (!source)
    return source.error();
  Result<Compilation> compiled =
      measure(compiling, [&] { return compile(*source, options); });
  if (!compiled)
    return compiled.error();
  Result<Cubin> cubin =
      measure(assembling, [&] { return assemble(compiled->plan.ptx, arch); });
  if (!cubin)
    return cubin.error();

  PlanCache cache(disk);
  auto lookUp = [&] { return cache.compile(*source, options); };
  if (!lookUp() || !measure(recalling, lookUp) || !measure(loading, [&] {
        return PlanCache(disk).compile(*source, options);
      }))
    return Error{"the cache failed to compile " + input.str()};
  outs() << formatv("{0,6:f1} {1,7:f1} {2,7:f1} {3,6:f2} {4,8:p1} {5,10:p1} "
                    "{6,8:f0}  {7}\n",
                    making, compiling, assembling, compiling / assembling,
                    loading / compiling, recalling / compiling,
                    getPeakMegabytes(), input);
  outs().flush();
  return {};
}

static Status reportCompilations() {
  llvm::SmallString<64> folder;
  if (std::error_code error =
          llvm::sys::fs::createUniqueDirectory("tile-cache", folder))
    return Error{"cannot make a temporary folder: " + error.message()};
  llvm::scope_exit remove(
      [&] { std::ignore = llvm::sys::fs::remove_directories(folder); });

  outs()
      << "Milliseconds of CPU for " << arch
      << ", and hits as a share of compiling\n"
         "source  to PTX   ptxas  ratio disk hit memory hit  peak MB  input\n";
  for (StringRef input : getInputs())
    if (Status status = reportCompilation(input, DiskCache(folder.str().str()));
        !status)
      return status;
  return {};
}

/// A program with `grids` grids, each of `steps` steps that update a tile of y.
static Source makeProgram(int grids, int steps, bool multiplies, int seed = 0) {
  std::string text = R"(
    !x = memref<?x?x32xf16>
    !y = memref<?x32xf32>
    !half = tensor<32x32xf16>
    !tile = tensor<32x32xf32>
    func.func @steps(%x: !x {tile.align = 16}, %y: !y {tile.align = 16}) {
      %c0 = arith.constant 0 : index
      %rows = memref.dim %y, %c0 : !y)";
  for (int grid = 0; grid < grids; ++grid) {
    text += R"(
      tile.grid (%i) to (%rows) step (32) {
        %y0 = tile.load %y[%i, %c0] : !y -> !tile)";
    for (int step = 1; step <= steps; ++step) {
      text += formatv(R"(
        %at{0} = arith.constant {1} : index
        %x{0} = tile.load %x[%at{0}, %i, %c0] : !x -> !half)",
                      step, step + seed);
      text += formatv(multiplies ? R"(
        %y{0} = tile.gemm %x{0}, %x{0}, %y{1} : !half, !half, !tile)"
                                 : R"(
        %wide{0} = arith.extf %x{0} : !half to !tile
        %y{0} = math.fma %wide{0}, %y{1}, %wide{0} : !tile)",
                      step, step - 1);
    }
    text += formatv("\ntile.store %y{0}, %y[%i, %c0] : !tile, !y }", steps);
  }
  return {text + "\nreturn }"};
}

static Status reportScaling() {
  struct Shape {
    const char *name;
    int grids, steps;
    bool multiplies;
  };
  outs() << "Milliseconds of CPU for a program, and for one ten times as long\n"
            "  short     long  ratio  what it has ten times of\n";
  for (auto [name, grids, steps, multiplies] :
       {Shape{"4 grids", 4, 1, true},
        Shape{"10 elementwise steps", 1, 10, false},
        Shape{"10 products", 1, 10, true}}) {
    std::array<double, 2> times{};
    for (auto [time, factor] : llvm::zip_equal(times, std::array{1, 10})) {
      Source source = grids > 1
                          ? makeProgram(grids * factor, steps, multiplies)
                          : makeProgram(grids, steps * factor, multiplies);
      Result<Compilation> compiled =
          measure(time, [&] { return compile(source, {.arch = arch}); });
      if (!compiled)
        return compiled.error();
    }
    outs() << formatv("{0,7:f1} {1,8:f1} {2,6:f1}  {3}\n", times[0], times[1],
                      times[1] / times[0], name);
    outs().flush();
  }
  return {};
}

static Status reportGrowth() {
  TileCompileOptions *options = tileCompileOptionsCreate();
  llvm::scope_exit destroy([&] { tileCompileOptionsDestroy(options); });
  tileCompileOptionsSetArch(options, arch.c_str());
  tileCompileOptionsSetCaching(options, 0);
  outs()
      << "Resident MB after compiling different programs, without the cache\n";
  for (unsigned done = 1; done <= compilations; ++done) {
    std::string text = makeProgram(1, 1, true, done).contents;
    TilePlan *plan = nullptr;
    Status status =
        toStatus(tileCompile(text.data(), text.size(), options, &plan));
    tilePlanDestroy(plan);
    if (!status)
      return status;
    if (done == 1 || done % std::max(compilations / 5, 1U) == 0)
      outs() << formatv("{0,7:f1}  after {1}\n", getResidentMegabytes(), done);
  }
  return {};
}

int main(int argc, char **argv) {
  if (!parseCommandLine(argc, argv, category,
                        "Measures what compiling and launching cost the host"))
    return 1;
  for (auto [part, report] : {std::pair(Frontend, &reportFrontend),
                              {Compile, &reportCompilations},
                              {Scaling, &reportScaling},
                              {Growth, &reportGrowth},
                              {Launch, &reportLaunches}})
    if (!parts.getBits() || parts.isSet(part))
      if (Status status = report(); !status)
        return finish(status);
  return finish({});
}
