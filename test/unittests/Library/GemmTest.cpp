//===- GemmTest.cpp - Tests of gemm requests and their parameters ---------===//

#include "tile/Library/Gemm.h"

#include "llvm/ADT/StringExtras.h"
#include "gtest/gtest.h"

using namespace tile;

static Result<GemmRequest> parse(llvm::StringRef keys) {
  std::vector<std::string> words;
  for (llvm::StringRef word : llvm::split(keys, ' '))
    words.push_back(word.str());
  return GemmRequest::parse(words);
}

/// The canonical request, or the error.
static std::string describe(llvm::StringRef keys) {
  Result<GemmRequest> request = parse(keys);
  return request ? request->str() : request.error().message;
}

namespace {

struct Choice {
  explicit Choice(const ParameterValues &values)
      : m(std::stoll(values.at("BM"))), n(std::stoll(values.at("BN"))),
        k(std::stoll(values.at("BK"))), stages(std::stoll(values.at("STAGES"))),
        split(std::stoll(values.at("SPLIT"))), swap(values.at("SWAP") == "1") {}

  int64_t m, n, k, stages, split;
  bool swap;
};

} // namespace

static Choice choose(llvm::StringRef keys, const Machine &machine,
                     const ParameterValues &fixed = {}) {
  return Choice(parse(keys)->chooseParameters(machine, fixed, 1)->front());
}

TEST(GemmRequest, FillsInDefaults) {
  EXPECT_EQ(describe("k=? n=0 m=1"),
            "gemm m=1 n=0 k=? layout=nt dtype=f16 acc=f32 out=f16");
  for (auto [dtype, rest] : {std::pair("bf16", "acc=f32 out=bf16"),
                             {"tf32", "acc=f32 out=f32"},
                             {"f64", "acc=f64 out=f64"},
                             {"e5m2", "acc=f32 out=bf16"},
                             {"i8", "acc=i32 out=i32"}}) {
    std::string keys =
        std::string("batch=4 m=1 n=2 k=3 layout=tn dtype=") + dtype;
    EXPECT_EQ(describe(keys), "gemm " + keys + " " + rest);
  }
}

TEST(GemmRequest, NamesTheKeyThatIsWrong) {
  for (auto [keys, message] :
       {std::pair("m=1 n=1", "key 'k' is missing"),
        {"m=1 n=1 k=1 m=2", "key 'm' is given twice"},
        {"m=1 n=-1 k=1", "key 'n' takes a size"},
        {"m=1 n=1 k=99999999999999999999", "key 'k' takes a size"},
        {"m=1 n=1 k=1 layout=x", "key 'layout' takes one of nn, nt, tn, tt"},
        {"m=1 n=1 k=1 rows=1", "unknown key 'rows'"},
        {"m=1 n=1 k", "expected key=value, not 'k'"},
        {"m=1 n=1 k=1 dtype=bf16 acc=f16", "key 'acc': f16 cannot accumulate"},
        {"m=1 n=1 k=1 dtype=i8 acc=f32", "key 'acc': f32 cannot accumulate"},
        {"m=1 n=1 k=1 dtype=tf32 acc=f64", "keys 'dtype' and 'acc'"},
        {"m=1 n=1 k=1 out=i8", "key 'out': f32 sums cannot be stored as i8"},
        {"m=1 n=4294967296 k=4294967296", "keys 'n' and 'k' make b larger"}})
    EXPECT_TRUE(describe(keys).starts_with(message)) << describe(keys);
}

TEST(GemmRequest, VerifiesFieldsThatAreSetDirectly) {
  GemmRequest request;
  EXPECT_TRUE(request.verify());
  request.batch = -2;
  EXPECT_EQ(request.generate(*Machine::get("sm_90")).error().message,
            "key 'batch' is negative: -2");
}

TEST(GemmRequest, DescribesItsOperands) {
  auto operands =
      parse("batch=2 m=3 n=4 k=5 layout=tn dtype=i8")->getOperands();
  EXPECT_EQ(formatShape(operands[0].shape), "2x5x3");
  EXPECT_EQ(formatShape(operands[1].shape), "2x5x4");
  EXPECT_EQ(formatShape(operands[2].shape), "2x3x4");
  EXPECT_EQ(operands[2].type, ElementType::I32);
}

TEST(GemmModel, EveryCandidateFitsSharedMemory) {
  for (const Target &target : Target::getAll())
    for (const char *dtype : {"f16", "tf32", "f32", "f64", "e4m3", "i8"})
      for (const char *shape :
           {"m=0 n=0 k=0", "m=? n=? k=?", "m=3 n=9000 k=7000",
            "m=1000000000 n=1 k=100000000"}) {
        auto request = parse(std::string(shape) + " dtype=" + dtype);
        auto choices =
            request->chooseParameters(*Machine::get(target.name), {}, 30);
        ASSERT_FALSE(choices->empty());
        for (const ParameterValues &values : *choices) {
          Choice choice(values);
          EXPECT_LE((choice.m + choice.n) * choice.k * choice.stages *
                        getElementBytes(request->dtype),
                    target.sharedBytes)
              << request->str() << " " << formatParameters(values);
        }
      }
}

TEST(GemmModel, FillsTheLastWave) {
  // Tiles of 128x256 would leave a fifth of the multiprocessors idle.
  Machine machine = *Machine::get("sm_90");
  machine.multiprocessors = 100;
  Choice choice = choose("m=1280 n=2080 k=4096", machine);
  EXPECT_EQ(choice.m * choice.n, 128 * 208);
}

TEST(GemmModel, SplitsOnlyLongSumsOfFewTiles) {
  for (const char *arch : {"sm_80", "sm_90"}) {
    Machine machine = *Machine::get(arch);
    EXPECT_GT(choose("m=200 n=200 k=100000", machine).split, 4);
    EXPECT_EQ(choose("m=200 n=200 k=200", machine).split, 1);
    EXPECT_EQ(choose("m=9000 n=9000 k=9000", machine).split, 1);
  }
}

TEST(GemmModel, SwapsOperandsForFewRows) {
  Machine machine = *Machine::get("sm_90");
  EXPECT_TRUE(choose("m=5 n=30000 k=3000", machine).swap);
  EXPECT_FALSE(choose("m=30000 n=5 k=3000", machine).swap);
}

TEST(GemmModel, PlansForPairsAndTwoAccumulatorsOnBlackwell) {
  Machine machine = *Machine::get("sm_100");
  Choice choice = choose("m=16384 n=16384 k=2048", machine);
  EXPECT_EQ(choice.m % 128, 0);
  EXPECT_EQ(choice.m / 128 * choice.n, 256);
}

TEST(GemmModel, EveryCandidateFitsTensorMemory) {
  for (const char *shape :
       {"m=? n=? k=?", "m=64 n=9000 k=7000", "m=9000 n=8 k=64"}) {
    auto choices =
        parse(shape)->chooseParameters(*Machine::get("sm_100"), {}, 100);
    ASSERT_FALSE(choices->empty());
    for (const ParameterValues &values : *choices) {
      Choice choice(values);
      int64_t rows = choice.swap ? choice.n : choice.m;
      EXPECT_EQ(rows % 64, 0) << formatParameters(values);
      EXPECT_LE(choice.m * choice.n / std::min<int64_t>(rows, 128), 512)
          << formatParameters(values);
    }
  }
}

TEST(GemmModel, ChoosesAroundFixedParameters) {
  Machine machine = *Machine::get("sm_80");
  Choice choice = choose("m=? n=? k=?", machine, {{"BM", "48"}, {"BK", "256"}});
  EXPECT_EQ(choice.m, 48);
  EXPECT_EQ(choice.k, 256);
  EXPECT_LE((48 + choice.n) * 512 * choice.stages, machine.target->sharedBytes);

  GemmRequest request;
  EXPECT_EQ(request.generate(machine, {{"BM", "0"}}).error().message,
            "parameter 'BM' takes an integer from 1 to 4096, not '0'");
  EXPECT_EQ(request.generate(machine, {{"M", "1"}}).error().message,
            "gemm has no parameter 'M'; it has BM, BN, BK, WARPS, STAGES, "
            "SPLIT, SWAP");
}
