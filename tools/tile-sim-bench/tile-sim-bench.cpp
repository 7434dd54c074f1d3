//===- tile-sim-bench.cpp - The simulator's time and memory on a GEMM -----===//

#include "Common/Tool.h"
#include "tile/Runner/Run.h"
#include "tile/Simulator/Simulator.h"
#include "llvm/Support/FormatVariadic.h"

#include <chrono>
#include <sys/resource.h>

using namespace tile;
namespace cl = llvm::cl;

static cl::OptionCategory category("tile-sim-bench options");
static cl::opt<std::string> input(cl::Positional, cl::Required,
                                  cl::desc("<matmul.mlir>"), cl::cat(category));
static cl::opt<std::string> arch("arch", cl::init("sm_80"), cl::desc("Target"),
                                 cl::value_desc("sm_XX"), cl::cat(category));
static cl::opt<unsigned> size("size", cl::init(512), cl::desc("M, N and K"),
                              cl::cat(category));

static double measureSeconds(llvm::function_ref<void()> work) {
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

static std::vector<float> toFloats(const Array &array) {
  std::vector<float> values;
  array.forEachPosition([&](int64_t position) {
    values.push_back(static_cast<float>(array.getReal(position)));
  });
  return values;
}

static void multiply(const float *a, const float *b, float *c, size_t side) {
  for (size_t i = 0; i < side; ++i) {
    for (size_t j = 0; j < side; ++j) {
      float sum = 0;
      for (size_t k = 0; k < side; ++k)
        sum += a[i * side + k] * b[j * side + k];
      c[i * side + j] = sum;
    }
  }
}

/// Returns the time of loading the PTX and running it.
static Result<double> simulate(const Source &source,
                               llvm::ArrayRef<Array> arrays) {
  Result<plan::Entry> signature = readSignature(source);
  if (!signature)
    return signature.error();
  if (signature->arguments.size() != arrays.size())
    return Error{"the program must take a, b and c"};
  std::unique_ptr<Simulator> device = createSimulator();
  auto arguments =
      DeviceArguments::upload(*device, arrays, signature->arguments);
  if (!arguments)
    return arguments.error();
  auto compilation =
      compile(source, {.arch = arch, .arguments = arguments->get()});
  if (!compilation)
    return compilation.error();

  Status status;
  double seconds = measureSeconds([&] {
    Result<Program> program = Program::load(*device, compilation->plan);
    status = program ? program->launch(arguments->get()) : program.error();
  });
  if (status)
    status = arguments->download();
  if (!status)
    return status.error();
  return seconds;
}

static Status run() {
  Result<Source> source = readSource(input, {});
  if (!source)
    return source.error();
  std::vector<Array> arrays;
  size_t argumentBytes = 0;
  for (ElementType type :
       {ElementType::F16, ElementType::F16, ElementType::F32}) {
    Result<Array> array = Array::create(type, {size, size});
    if (!array)
      return array.error();
    // Small integers make the product exact in any order of summation.
    array->fillRandomIntegers(arrays.size(), -3, 3);
    argumentBytes += array->getStorage().size();
    arrays.push_back(*array);
  }

  Result<double> simulated = simulate(*source, arrays);
  if (!simulated)
    return simulated.error();
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);

  std::vector<float> a = toFloats(arrays[0]), b = toFloats(arrays[1]),
                     c(a.size());
  double plain =
      measureSeconds([&] { multiply(a.data(), b.data(), c.data(), size); });
  if (c != toFloats(arrays[2]))
    return Error{"the simulated product differs from the plain loop's"};
  llvm::outs() << llvm::formatv("{0} size {1}: simulator {2:f3} s, plain loop "
                                "{3:f3} s, ratio {4:f1}; peak "
                                "memory {5} MiB, arguments {6} MiB\n",
                                arch.getValue(), size.getValue(), *simulated,
                                plain, *simulated / plain,
                                usage.ru_maxrss >> 10, argumentBytes >> 20);
  return {};
}

int main(int argc, char **argv) {
  if (!parseCommandLine(
          argc, argv, category,
          "Times the simulator on an f16 program for c = a * b^T, "
          "beside a plain loop\n"))
    return 1;
  return finish(run());
}
