//===- RowwiseTest.cpp - Rowwise kernels against their definitions --------===//

#include "tile/Library/Rowwise.h"

#include "KernelRun.h"

using namespace tile;

static std::vector<KernelRun::Wanted> compute(const KernelRun &run) {
  using Operation = RowwiseRequest::Operation;
  const auto &request = llvm::cast<RowwiseRequest>(*run.request);
  const Array &x = run.arguments[0];
  int64_t cols = request.cols;
  double noise = 64 * getEpsilon(request.getAccumulatorType());
  std::vector<KernelRun::Wanted> wanted(x.getNumElements());
  for (int64_t row = 0; row < request.rows; ++row) {
    double exponentials = 0;
    double squares = 0;
    for (int64_t col = 0; col < cols; ++col) {
      double value = x.getReal(row * cols + col);
      exponentials += std::exp(value);
      squares += value * value;
    }
    for (int64_t col = 0; col < cols; ++col) {
      double value = x.getReal(row * cols + col);
      if (request.operation == Operation::Transpose) {
        wanted[col * request.rows + row] = {value};
        continue;
      }
      if (request.operation == Operation::Softmax)
        value = exponentials == 0 ? 0 : std::exp(value) / exponentials;
      else
        value *= run.arguments[1].getReal(col) /
                 std::sqrt(squares / static_cast<double>(cols) + request.eps);
      wanted[row * cols + col] = {value, noise * std::abs(value)};
    }
  }
  return wanted;
}

static testing::AssertionResult isRight(const std::string &text,
                                        const std::string &arch) {
  KernelRun run(text);
  if (isFloat(run.arguments[0].getType()))
    run.scale(0, 6);
  return run.gives(compute(run), arch);
}

using Rowwise = OnEachGeneration;
INSTANTIATE_TEST_SUITE_P(Library, Rowwise, getGenerations());

TEST_P(Rowwise, TakesAnyWidth) {
  for (std::string operation : {"softmax", "rmsnorm", "transpose"})
    for (const char *keys : {" rows=70 cols=1", " rows=131 cols=7",
                             " rows=9 cols=1000 dtype=bf16"})
      EXPECT_TRUE(isRight(operation + keys, GetParam()));
}

TEST_P(Rowwise, TakesRowsThatFitNoBlock) {
  for (std::string operation : {"softmax", "rmsnorm"})
    for (const char *keys :
         {" rows=1 cols=140001 dtype=bf16", " rows=3 cols=2500 BN=512 SPLIT=2",
          " rows=3 cols=2500 BN=512 SPLIT=1",
          " rows=3 cols=2500 BN=512 CLUSTER=3"})
      EXPECT_TRUE(isRight(operation + keys, GetParam()));
}

/// Each row starts at another place in a vector.
TEST_P(Rowwise, ReadsOddRowsFromAnAlignedStart) {
  EXPECT_TRUE(isRight("softmax rows=9 cols=1031 BM=1 WARPS=4", GetParam()));
}

TEST(Rowwise, TakesEveryType) {
  for (std::string operation : {"softmax", "rmsnorm", "transpose"})
    for (const char *keys : {"dtype=f32 eps=0.5", "dtype=f64", "out=f32"})
      EXPECT_TRUE(isRight(operation + " rows=4 cols=100 " + keys, "sm_90"));
  EXPECT_TRUE(isRight("transpose rows=200 cols=144 dtype=i8", "sm_90"));
  // The padding has no weight, although e4m3 has no -inf to fill it with.
  EXPECT_TRUE(isRight("softmax rows=4 cols=100 dtype=e4m3 BN=128", "sm_90"));
}

TEST(Rowwise, DoesNothingWithoutElements) {
  for (std::string operation : {"softmax", "rmsnorm", "transpose"})
    for (const char *keys : {" rows=0 cols=8", " rows=8 cols=0"})
      EXPECT_TRUE(isRight(operation + keys, "sm_80"));
}

TEST(Softmax, GivesMaskedElementsNoWeightAndSpreadsNaN) {
  for (const char *tiling : {"BN=300", "BN=128 SPLIT=1", "BN=128 SPLIT=3"}) {
    KernelRun run(std::string("softmax rows=3 cols=300 ") + tiling);
    // All of the first row, and most of the second.
    for (int64_t at = 0; at < 580; ++at)
      run.arguments[0].setReal(at, -INFINITY);
    run.arguments[0].setReal(700, NAN);
    EXPECT_TRUE(run.gives(compute(run), "sm_80"));
  }
}
