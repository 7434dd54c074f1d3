//===- GemmTest.cpp - Tests of gemm requests and their parameters ---------===//

#include "tile/Library/Gemm.h"

#include "../Expect.h"
#include "llvm/ADT/StringExtras.h"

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

TEST(GemmRequest, ChoosesAroundFixedParameters) {
  Machine machine = *Machine::get("sm_80");
  GemmRequest request = take(parse("m=3000 n=3000 k=3000"));
  ParameterValues chosen =
      take(request.chooseParameters(machine, {{"BM", "48"}, {"BK", "256"}}, 1))
          .front();
  EXPECT_EQ(chosen["BM"], "48");
  EXPECT_EQ(chosen["BK"], "256");
  EXPECT_LE((48 + std::stoi(chosen["BN"])) * 512, machine.target->sharedBytes);

  EXPECT_TRUE(
      failsWith(request.generate(machine, {{"BM", "0"}}), "must be from 1 to"));
  EXPECT_TRUE(failsWith(request.generate(machine, {{"M", "1"}}),
                        "gemm has no parameter 'M'; it has BM, BN, BK, WARPS, "
                        "STAGES, SPLIT, SWAP"));
}
