//===- CandidatesTest.cpp - What the tuner tries of a .tile file ----------===//

#include "../Expect.h"
#include "tile/Language/Language.h"

using namespace tile;

static constexpr const char *kKernel = R"(
  param ROWS = 32 in [16, 32, 64];
  param T = f16 in [f16, f32];
  param UNLISTED = 1;
  assert ROWS * bits(T) <= 1024, "too large";
  kernel fill(y: T[N]) { grid i in tiles(N, ROWS) { y[i] = UNLISTED; } })";

static std::vector<std::string> list(const ParameterValues &fixed) {
  std::vector<std::string> settings;
  for (const ParameterValues &values :
       take(language::getCandidates(kKernel, "k.tile", fixed)))
    settings.push_back(formatParameters(values));
  return settings;
}

TEST(Candidates, StartWithTheDefaultsAndMeetTheAssertions) {
  EXPECT_EQ(list({}), (std::vector<std::string>{
                          "ROWS=32 T=f16", "ROWS=32 T=f32", "ROWS=16 T=f16",
                          "ROWS=16 T=f32", "ROWS=64 T=f16"}));
}

TEST(Candidates, KeepWhatIsFixed) {
  EXPECT_EQ(list({{"ROWS", "64"}, {"N", "9"}}),
            std::vector<std::string>{"N=9 ROWS=64 T=f16"});
}

TEST(Candidates, FailIfNoneIsLeftOrTheFileIsWrong) {
  EXPECT_TRUE(
      failsWith(language::getCandidates(kKernel, "k.tile", {{"ROWS", "128"}}),
                "k.tile:5:3: error: assertion failed: too large"));
  EXPECT_TRUE(failsWith(
      language::getCandidates(kKernel, "k.tile", {{"UNLISTED", "some"}}),
      "takes an integer"));
}
