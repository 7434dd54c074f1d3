//===- CheckTest.cpp - What the comparison lets pass, and what it catches -===//

#include "../Expect.h"
#include "tile/Runner/Arrays.h"
#include "tile/Runner/Run.h"

#include <cmath>

using namespace tile;

/// C = A * B^T, with the sum in type ACC and the result in type OUT.
static constexpr const char *kProduct = R"(
$param IN = f16
$param ACC = f32
$param OUT = f32
$param TF32 = 0
!in = memref<?x?x${IN}>
!out = memref<?x?x${OUT}, strided<[?, 1]>>
!tile = tensor<16x16x${IN}>
!acc = tensor<16x16x${ACC}>
func.func @product(%a: !in, %b: !in, %c: !out) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %k = memref.dim %a, %c1 : !in
  tile.grid () to () step () {
    %zero = arith.constant dense<0.0> : !acc
    %sum = scf.for %p = %c0 to %k step %c16 iter_args(%acc = %zero) -> !acc {
      %x = tile.load %a[%c0, %p] : !in -> !tile
      %y = tile.load %b[%c0, %p] : !in -> !tile
$if TF32
      %next = tile.gemm %x, %y, %acc {transpose_b, tf32} : !tile, !tile, !acc
$else
      %next = tile.gemm %x, %y, %acc {transpose_b} : !tile, !tile, !acc
$end
      scf.yield %next : !acc
    }
    %staged = tile.alloc : memref<16x16x${ACC}, #tile.shared>
    tile.store %sum, %staged : !acc, memref<16x16x${ACC}, #tile.shared>
    tile.copy %staged to %c[%c0, %c0]
      : memref<16x16x${ACC}, #tile.shared> to !out
  }
  return
})";

static constexpr const char *kCopy = R"(
$param T = f32
!m = memref<?x?x${T}, strided<[?, 1], offset: ?>>
func.func @copy(%x: !m, %y: !m) {
  tile.grid () to () step () {
    %v = tile.load %x : !m -> tensor<8x8x${T}>
    tile.store %v, %y : tensor<8x8x${T}>, !m
  }
  return
})";

namespace {

class Check : public testing::Test {
protected:
  /// Leaves the reference's own results in `results`.
  void prepare(const char *text, std::map<std::string, std::string> parameters,
               const std::vector<std::string> &arguments, uint64_t seed = 0) {
    source = {text, "f.mlir", std::move(parameters)};
    inputs = take(parseArguments(arguments, take(readSignature(source)), seed));
    results = take(cloneArguments(inputs));
    take(runOnReference(source, {}, results));
  }

  Result<CheckReport> check() {
    return checkResults(source, {}, inputs, results);
  }

  /// Computes the product as hardware may: the first `terms` of it, with each
  /// input and each partial sum passed through a rounding.
  void
  multiply(int64_t terms, const std::function<double(double)> &roundSum,
           const std::function<double(double)> &roundInput = std::identity()) {
    const Array &c = results[2];
    int64_t k = inputs[0].getShape()[1];
    for (int64_t i = 0; i < c.getShape()[0]; ++i) {
      for (int64_t j = 0; j < c.getShape()[1]; ++j) {
        double sum = 0;
        for (int64_t p = 0; p < terms; ++p)
          sum = roundSum(sum + (roundInput(inputs[0].getReal((i * k) + p)) *
                                roundInput(inputs[1].getReal((j * k) + p))));
        c.setReal((i * c.getStrides()[0]) + j, sum);
      }
    }
  }

  static std::function<double(double)> roundTo(ElementType type) {
    return [=](double x) { return decodeReal(type, encodeReal(type, x)); };
  }
  static std::function<double(double)> truncateTo(int fractionBits) {
    return [=](double x) {
      return std::bit_cast<double>(std::bit_cast<uint64_t>(x) &
                                   (~uint64_t{0} << (52 - fractionBits)));
    };
  }

  Source source;
  std::vector<Array> inputs;
  std::vector<Array> results;
};

const std::vector<std::string> kLong = {"random:16x1024", "random:16x1024",
                                        "zeros:16x16"};

} // namespace

TEST_F(Check, AllowsAnyRoundingOfASumButNoMissingTerm) {
  for (const char *out : {"f32", "f16", "bf16"}) {
    SCOPED_TRACE(out);
    prepare(kProduct, {{"OUT", out}}, kLong);
    multiply(1024, truncateTo(23));
    EXPECT_TRUE(succeeds(check()));
    multiply(1023, roundTo(ElementType::F32));
    EXPECT_TRUE(failsWith(check(), "argument 2 of 'product' differs"));
  }
}

TEST_F(Check, AllowsANarrowAccumulatorButNoMissingStep) {
  prepare(kProduct, {{"ACC", "f16"}}, kLong);
  multiply(1024, roundTo(ElementType::F16));
  EXPECT_TRUE(succeeds(check()));
  multiply(1024 - 16, roundTo(ElementType::F16));
  EXPECT_TRUE(failsWith(check(), "differs"));
}

TEST_F(Check, AllowsTf32OnlyOnRequest) {
  for (bool isRequested : {false, true}) {
    prepare(kProduct, {{"IN", "f32"}, {"TF32", isRequested ? "1" : "0"}},
            kLong);
    multiply(1024, roundTo(ElementType::F32), truncateTo(10));
    EXPECT_EQ(bool(check()), isRequested);
  }
  multiply(1023, roundTo(ElementType::F32), truncateTo(10));
  EXPECT_FALSE(check());
}

TEST_F(Check, AllowsForCancellationInALoneElement) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    prepare(kProduct, {{"IN", "f32"}, {"TF32", "1"}},
            {"random:1x64", "random:1x64", "zeros:1x1"}, seed);
    multiply(64, roundTo(ElementType::F32), truncateTo(10));
    EXPECT_TRUE(succeeds(check())) << seed;
  }
}

TEST_F(Check, FindsOneWrongElement) {
  prepare(kProduct, {}, kLong);
  double right = results[2].getReal(37);
  for (double wrong : {right + 0.01, std::nan(""), HUGE_VAL}) {
    results[2].setReal(37, wrong);
    EXPECT_TRUE(failsWith(check(), "in 1 of 256 elements:\n  [2, 5] is "));
  }
}

TEST_F(Check, DemandsEveryBitThatTheLanguageDefines) {
  for (const char *type : {"f32", "i64"}) {
    prepare(kCopy, {{"T", type}},
            {"fill=4611686018427387904:3x3", "zeros:3x3"});
    EXPECT_EQ(take(check()).elements, 9);
    results[1].setBits(4, results[1].getBits(4) + 1);
    EXPECT_TRUE(failsWith(check(), "[1, 1] is")) << type;
  }
}

TEST_F(Check, DemandsTheSameNaNsAndInfinities) {
  prepare(kCopy, {}, {"fill=nan,inf:1x2", "zeros:1x2"});
  results[1].setBits(0, 0xffc00001);
  EXPECT_TRUE(succeeds(check()));
  results[1].fill(0);
  EXPECT_TRUE(failsWith(check(), "in 2 of 2 elements"));
}

TEST_F(Check, FindsWritesToInputsAndGaps) {
  for (const char *type : {"f16", "f8E4M3FN", "i8"}) {
    // Before the array, between its rows, and behind it.
    for (int64_t gap : {-1, 3, 13}) {
      prepare(kCopy, {{"T", type}},
              {"random:3x3@pitch=5@offset=1@tail=1",
               "zeros:3x3@pitch=5@offset=1@tail=1"});
      EXPECT_TRUE(succeeds(check()));
      results[1].setBits(gap, results[0].getBits(gap));
      EXPECT_TRUE(failsWith(check(), "was written outside its elements"));
    }
  }
  prepare(kCopy, {}, {"ones:3x3", "zeros:3x3"});
  results[0].setReal(0, 2);
  EXPECT_TRUE(failsWith(check(), "argument 0 of 'copy' differs"));
}
