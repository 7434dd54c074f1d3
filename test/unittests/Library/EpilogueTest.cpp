//===- EpilogueTest.cpp - A gemm's epilogues against their definitions ----===//

#include "KernelRun.h"
#include "tile/Library/Gemm.h"

#include <numbers>

using namespace tile;

static double activate(GemmEpilogue::Activation activation, double x) {
  switch (activation) {
  case GemmEpilogue::Activation::Relu:
    return std::max(x, 0.0);
  case GemmEpilogue::Activation::Gelu:
    return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2;
  case GemmEpilogue::Activation::Silu:
    return x / (1 + std::exp(-x));
  default:
    return x;
  }
}

/// For the default layout.
static testing::AssertionResult isRight(const std::string &keys,
                                        const std::string &arch) {
  KernelRun run("gemm " + keys);
  const auto &gemm = llvm::cast<GemmRequest>(*run.request);
  ElementType acc = gemm.getAccumulatorType();
  double noise = isFloat(acc) ? 8 * getEpsilon(acc) : 0;
  std::vector<KernelRun::Wanted> wanted;
  for (int64_t row = 0; row < gemm.batch.value_or(1) * gemm.m; ++row)
    for (int64_t col = 0; col < gemm.n; ++col) {
      double sum = gemm.epilogue.bias ? run.arguments[2].getReal(col) : 0;
      double size = std::abs(sum);
      for (int64_t k = 0; k < gemm.k; ++k) {
        double term = run.arguments[0].getReal(row * gemm.k + k) *
                      run.arguments[1].getReal(
                          (row / gemm.m * gemm.n + col) * gemm.k + k);
        sum += term;
        size += std::abs(term);
      }
      wanted.push_back({activate(gemm.epilogue.activation, sum), noise * size});
    }
  return run.gives(wanted, arch);
}

using Epilogue = OnEachGeneration;
INSTANTIATE_TEST_SUITE_P(Library, Epilogue, getGenerations());

TEST_P(Epilogue, AddsTheBiasAndActivates) {
  for (const char *keys : {"epilogue=bias", "epilogue=relu", "epilogue=silu",
                           "epilogue=bias_gelu SWAP=1"})
    EXPECT_TRUE(isRight(std::string("m=70 n=40 k=48 ") + keys, GetParam()));
}

TEST_P(Epilogue, RunsOnceAfterASplitSum) {
  for (const char *keys :
       {"epilogue=bias_gelu", "epilogue=bias_silu SWAP=1 batch=2"})
    EXPECT_TRUE(isRight(std::string("m=20 n=37 k=256 BK=32 SPLIT=4 ") + keys,
                        GetParam()));
}

TEST(Epilogue, TakesEveryType) {
  for (const char *keys :
       {"epilogue=bias_gelu dtype=f32", "epilogue=bias_gelu dtype=f64",
        "epilogue=bias_silu acc=f16 out=bf16", "epilogue=bias_relu dtype=i8",
        "epilogue=bias dtype=i8 out=f32", "epilogue=bias_relu out=e4m3"})
    EXPECT_TRUE(isRight(std::string("m=16 n=24 k=32 ") + keys, "sm_80"));
}

TEST(Epilogue, LoadsTheBiasBesideTheLastProductsOfEachTile) {
  EXPECT_TRUE(isRight("m=384 n=264 k=128 epilogue=bias_gelu dtype=bf16 BM=128 "
                      "BN=128 WARPS=8 SPLIT=1",
                      "sm_90"));
}
