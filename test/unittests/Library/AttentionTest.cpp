//===- AttentionTest.cpp - Attention against its definition ---------------===//

#include "tile/Library/Attention.h"

#include "KernelRun.h"

using namespace tile;

static std::vector<KernelRun::Wanted> attend(const KernelRun &run) {
  const auto &request = llvm::cast<AttentionRequest>(*run.request);
  const Array &q = run.arguments[0];
  const Array &k = run.arguments[1];
  const Array &v = run.arguments[2];
  int64_t dim = request.dim;
  int64_t kvSeq = request.getKvSeq();
  // The weights are rounded to the operands' type.
  double noise = std::max(getEpsilon(request.dtype), 1e-5);

  std::vector<KernelRun::Wanted> wanted;
  for (int64_t row = 0; row < q.getNumElements() / dim; ++row) {
    int64_t head = row / request.seq / (request.heads / request.getKvHeads());
    int64_t keys =
        request.causal ? row % request.seq + kvSeq - request.seq + 1 : kvSeq;
    std::vector<double> weights;
    double total = 0;
    for (int64_t key = 0; key < keys; ++key) {
      double score = 0;
      for (int64_t d = 0; d < dim; ++d)
        score += q.getReal(row * dim + d) *
                 k.getReal((head * kvSeq + key) * dim + d);
      weights.push_back(score * request.getScale());
    }
    double largest = weights.empty() ? 0 : *std::ranges::max_element(weights);
    for (double &weight : weights) {
      weight = std::exp(weight - largest);
      total += weight;
    }
    for (int64_t d = 0; d < dim; ++d) {
      KernelRun::Wanted &sum = wanted.emplace_back();
      for (int64_t key = 0; key < keys; ++key) {
        double term =
            weights[key] / total * v.getReal((head * kvSeq + key) * dim + d);
        sum.value += term;
        sum.slack += noise * std::abs(term);
      }
    }
  }
  return wanted;
}

/// Large queries make the maximum change often, and some keys matter most.
static testing::AssertionResult isRight(const std::string &keys,
                                        const std::string &arch) {
  KernelRun run("attention " + keys);
  run.scale(0, 8);
  return run.gives(attend(run), arch);
}

using Attention = OnEachGeneration;
INSTANTIATE_TEST_SUITE_P(Library, Attention, getGenerations());

TEST_P(Attention, TakesAnyLength) {
  for (const char *keys : {"batch=1 heads=1 seq=1 dim=32",
                           "batch=2 heads=2 seq=70 kv_seq=201 dim=64",
                           "batch=1 heads=1 seq=3 kv_seq=0 dim=32"})
    EXPECT_TRUE(isRight(keys, GetParam()));
}

TEST_P(Attention, MasksTheFutureAndGivesZerosWithoutKeys) {
  for (const char *keys : {"batch=1 heads=3 seq=200 dim=32 causal=1 SPLIT=1",
                           "batch=1 heads=1 seq=150 kv_seq=37 dim=80 causal=1",
                           "batch=1 heads=1 seq=33 kv_seq=190 dim=96 causal=1"})
    EXPECT_TRUE(isRight(keys, GetParam()));
}

/// Only the queries that see the spoilt key have a result that is not finite.
TEST_P(Attention, IsNotChangedByKeysThatAQueryDoesNotSee) {
  for (std::string keys :
       {"seq=200 dim=64", "seq=200 dim=37 dtype=bf16 SPLIT=2",
        "seq=60 kv_seq=200 dim=8 dtype=f32",
        "seq=300 dim=32 BM=128 BN=64 WARPS=8 SPLIT=1"}) {
    KernelRun run("attention batch=1 heads=1 causal=1 " + keys);
    const auto &request = llvm::cast<AttentionRequest>(*run.request);
    for (int64_t d = 0; d < request.dim; ++d) {
      run.arguments[2].setReal(170 * request.dim + d, d % 2 ? INFINITY : NAN);
      run.arguments[1].setReal(190 * request.dim + d, NAN);
    }
    EXPECT_TRUE(run.gives(attend(run), GetParam()));
  }
}

/// The scores are exact, and up to 10^10.
TEST_P(Attention, TakesHugeScores) {
  for (std::string keys : {"causal=1 SPLIT=1", "SPLIT=2"}) {
    KernelRun run("attention batch=1 heads=1 seq=9 kv_seq=300 dim=64 " + keys);
    for (size_t argument : {0, 1}) {
      run.arguments[argument].fillRandomIntegers(argument, -3, 3);
      run.scale(argument, 8192);
    }
    EXPECT_TRUE(run.gives(attend(run), GetParam()));
  }
}

TEST_P(Attention, SharesKeysAmongHeads) {
  for (const char *keys :
       {"batch=2 heads=6 kv_heads=2 seq=40 dim=32 causal=1 BM=32",
        "batch=2 heads=6 kv_heads=2 seq=40 kv_seq=30 dim=32 causal=1 BM=64",
        "batch=2 heads=6 kv_heads=2 seq=70 kv_seq=30 dim=32 BM=64"})
    EXPECT_TRUE(isRight(keys, GetParam()));
}

TEST_P(Attention, SplitsTheKeys) {
  EXPECT_TRUE(isRight("batch=1 heads=4 kv_heads=2 seq=1 kv_seq=700 dim=64 "
                      "causal=1 SPLIT=3",
                      GetParam()));
  // Some parts have no keys, and some queries have none in any part.
  EXPECT_TRUE(isRight("batch=1 heads=1 seq=90 kv_seq=70 dim=32 causal=1 "
                      "SPLIT=5",
                      GetParam()));
}

TEST_P(Attention, TakesLargeHeadsOfBf16) {
  for (const char *dim : {"128", "256"})
    EXPECT_TRUE(isRight(std::string("batch=1 heads=1 seq=40 kv_seq=100 "
                                    "dtype=bf16 dim=") +
                            dim,
                        GetParam()));
}

TEST_P(Attention, TakesOtherScalesAndTypes) {
  for (const char *keys :
       {"batch=1 heads=1 seq=20 dim=37 scale=-0.1 causal=1 out=f32",
        "batch=1 heads=1 seq=20 dim=8 scale=0 dtype=f32"})
    EXPECT_TRUE(isRight(keys, GetParam()));
}

TEST(Attention, ReachesVoltasTensorCoresThroughACast) {
  for (const char *dim : {"128", "256"})
    EXPECT_TRUE(isRight(std::string("batch=1 heads=1 seq=40 kv_seq=100 "
                                    "dtype=bf16 CAST=f16 dim=") +
                            dim,
                        "sm_70"));
}

/// More tiles than the simulator has blocks, so each block takes several.
TEST(Attention, TakesTurnsAmongWarpgroups) {
  for (const char *tiling :
       {"dim=128 BM=128 BN=128", "dim=64 BM=128 BN=80 causal=1",
        "dim=32 BM=192 BN=64 causal=1"})
    EXPECT_TRUE(isRight(
        std::string("batch=1 heads=3 seq=400 kv_seq=270 SPLIT=1 ") + tiling,
        "sm_90"));
}

TEST(Attention, SplitsTheKeysOfASingleQueryUnasked) {
  AttentionRequest request;
  request.batch = request.seq = 1;
  request.heads = 32;
  request.kvHeads = 8;
  request.kvSeq = 20000;
  for (const char *arch : {"sm_70", "sm_80", "sm_90", "sm_100"}) {
    std::string remarks =
        take(compile(take(request.generate(take(Machine::get(arch)))),
                     {.arch = arch, .explain = true}, Stage::NVVM))
            .explanation;
    EXPECT_NE(remarks.find("parts, which are merged"), std::string::npos)
        << arch;
  }
}
