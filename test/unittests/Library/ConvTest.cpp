//===- ConvTest.cpp - Chosen convolutions against nested loops ------------===//

#include "Convolution.h"
#include "tile/Runtime/CudaDevice.h"
#include "tile/Simulator/Simulator.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace tile;

namespace {

class Conv : public testing::TestWithParam<std::string> {
protected:
  testing::AssertionResult isRight(StringRef text) {
    return Convolution(text).isRight(*createSimulator(), GetParam());
  }
};

} // namespace

// ptxas regroups the products with which these divide, if it is let.
TEST(ConvHardware, PhasesWithOddTapCountsOnAGpu) {
  auto gpu = CudaDevice::open();
  if (!gpu || (*gpu)->getCapability() != 90)
    GTEST_SKIP() << "needs a GPU that runs sm_90";
  for (std::string shape :
       {"n=3 c=60 k=2 layout=nchw dilation=3x1 filter=5x2 in=13x8 pad=0x2 "
        "stride=2x3 out=f32",
        "n=1 c=128 k=11 dilation=1x3 filter=7x3 in=26x4 pad=3 pad_after=0x3 "
        "stride=4x3 dtype=tf32",
        "n=1 c=24 k=4 layout=nchw dilation=3x1x1 filter=4x1x5 in=13x2x7 "
        "pad=10x0x0 pad_after=0 stride=3x2x1"})
    EXPECT_TRUE(
        Convolution("pass=dgrad CELL=0 " + shape).isRight(**gpu, "sm_90"));
}

TEST_P(Conv, DilationShrinksTheOutput) {
  for (auto [shape, height] : {std::pair("in=8x8 filter=3x3 dilation=2", 4),
                               {"in=1x8 filter=1x3 dilation=3", 1}}) {
    Convolution conv(std::string("n=2 c=8 k=8 ") + shape);
    EXPECT_EQ(conv.arguments.back().getShape()[1], height);
    EXPECT_TRUE(conv.isRight(*createSimulator(), GetParam()));
  }
}

TEST_P(Conv, DgradWritesZerosWhereTheFilterNeverLands) {
  Convolution conv("pass=dgrad n=1 c=64 k=64 in=8x8 filter=1x1 stride=2");
  ASSERT_TRUE(conv.isRight(*createSimulator(), GetParam()));
  for (int64_t pixel : seq(8 * 8))
    if (pixel % 2 == 1 || pixel / 8 % 2 == 1)
      for (int64_t channel : seq(64))
        ASSERT_EQ(conv.arguments.back().getBits(pixel * 64 + channel), 0U);
}

TEST_P(Conv, ShortPixelsAtAStride) {
  for (std::string pass : {"fprop", "wgrad"})
    EXPECT_TRUE(isRight(
        "n=2 c=40 k=72 in=17x19 filter=3x3 pad=1 stride=2 pass=" + pass));
}

/// Odd channels are repacked, and TMA reads the zeros behind them.
TEST_P(Conv, RepackedPixelsWithoutPadding) {
  EXPECT_TRUE(isRight("n=2 c=67 k=16 in=24x24 filter=3x3 layout=nchw HALO=1"));
}

TEST_P(Conv, PhasesOfManyTiles) {
  Convolution dynamic(
      "pass=dgrad n=1 c=32 k=16 in=9x9 filter=3x3 stride=2 CELL=0");
  dynamic.compiled.n = kDynamicSize;
  EXPECT_TRUE(
      dynamic.isRight(*createSimulator(), GetParam(), /*specialize=*/false));
  for (std::string form : {"c=32 CELL=0", "c=3 CELL=3"})
    EXPECT_TRUE(isRight("pass=dgrad n=5 k=16 in=25x27 filter=3x3 pad=1 "
                        "stride=2 BM=128 " +
                        form));
}

TEST_P(Conv, GroupedStridedWgrad) {
  EXPECT_TRUE(isRight("pass=wgrad dtype=bf16 n=1 in=48x32 c=288 k=24 groups=3 "
                      "filter=3x3 pad=1 stride=2"));
}

TEST_P(Conv, TermsPastTheFilterDoNotWrapOntoPixels) {
  Convolution conv("n=1 c=8 k=16 in=12x12 filter=3x3 BK=64 UNIT=8 CELL=0");
  conv.arguments.front().setReal((5 * 12 + 5) * 8, NAN);
  EXPECT_TRUE(conv.isRight(*createSimulator(), GetParam()));
}

TEST_P(Conv, FewChannelsAsRuns) {
  for (std::string pass : {"fprop CELL=4", "dgrad CELL=3", "wgrad CELL=4"}) {
    Convolution conv("n=2 c=3 k=32 in=13x21 filter=5x7 stride=2 pad=3 pass=" +
                     pass);
    conv.arguments.front().setReal(500, NAN);
    EXPECT_TRUE(conv.isRight(*createSimulator(), GetParam()));
  }
}

TEST_P(Conv, LargeFiltersOnFewChannels) {
  for (std::string pass : {"fprop", "wgrad"})
    for (std::string channels : {"c=3 k=24", "c=6 k=100 stride=1x3",
                                 "c=1 k=24 stride=2", "c=1 k=24 dtype=tf32"})
      EXPECT_TRUE(isRight(
          formatv("pass={0} n=2 in=13x21 filter=9x9 pad=4 {1}", pass, channels)
              .str()));
}

TEST_P(Conv, ResidentFilter) {
  for (std::string form : {"CELL=0", "CELL=4"}) {
    Convolution conv("n=2 c=3 k=24 in=19x21 filter=3x5 pad=1x2 RESIDENT=3 " +
                     form);
    conv.arguments.front().setReal(500, NAN);
    EXPECT_TRUE(conv.isRight(*createSimulator(), GetParam()));
  }
}

TEST_P(Conv, ResidentFilterOnWordsOfChannels) {
  for (std::string shape :
       {"c=12 filter=3x3 pad=1", "c=10 filter=3x3 stride=2",
        "c=3 filter=5x5 pad=2 dtype=tf32", "c=1 filter=7x7 stride=2 pad=3",
        "c=1 filter=9x9 pad=4"}) {
    Convolution conv("n=2 k=24 in=19x21 " + shape);
    conv.arguments.front().setReal(500, NAN);
    EXPECT_TRUE(conv.isRight(*createSimulator(), GetParam()));
  }
}

/// A NaN in dy must not meet the zeros that pad a phase or the filter.
TEST_P(Conv, PhasesCountAsChannels) {
  for (std::string shape :
       {"c=1 in=300 filter=70 stride=24 pad=29",
        "c=3 in=9x50 filter=3x8 stride=2x4 pad=1x6",
        "c=24 in=5x31 filter=3x3 stride=1x2 pad=1 layout=nchw",
        "c=5 in=40 filter=2 stride=5 pad=1 dtype=f32"}) {
    Convolution conv("pass=dgrad MERGED=1 n=2 k=40 " + shape);
    conv.arguments.front().setReal(170, NAN);
    EXPECT_TRUE(conv.isRight(*createSimulator(), GetParam()));
  }
}

TEST_P(Conv, DgradOfAFilterWithOnePlace) {
  for (std::string shape :
       {"c=40 k=24 in=4x4 filter=4x4", "c=40 k=24 in=5x9 filter=5x3 stride=2x1",
        "c=8 k=3 in=2x3 filter=3x4 pad=1 pad_after=0",
        "c=32 k=32 groups=32 in=7x7 filter=7x7"})
    EXPECT_TRUE(isRight("pass=dgrad n=3 " + shape));
}

TEST_P(Conv, FewChannelsOnBothSides) {
  for (std::string pass : {"fprop", "dgrad", "wgrad"})
    for (std::string shape :
         {"c=1 k=1 filter=5x5 pad=2", "c=3 k=3 filter=3x3 pad=1 stride=2",
          "c=3 k=3 groups=3 filter=3x3 dilation=2", "c=1 k=1 filter=12x11"}) {
      Convolution conv(formatv("n=2 in=14x19 pass={0} {1}", pass, shape).str());
      const Array &input = conv.arguments.front();
      input.setReal(input.getNumElements() / 2 - 1, HUGE_VAL);
      EXPECT_TRUE(conv.isRight(*createSimulator(), GetParam()));
    }
}

TEST_P(Conv, FewFiltersInTheMirror) {
  for (std::string pass : {"fprop", "dgrad", "wgrad", "fprop layout=nchw"})
    EXPECT_TRUE(isRight("n=2 c=32 k=3 in=9x11 filter=2x3 pad=0x1 pad_after=2x0 "
                        "dilation=2x1 out=f32 pass=" +
                        pass));
}

/// An infinity in a corner of x meets only one of the taps.
TEST_P(Conv, WgradMultipliesNoPadding) {
  for (std::string form :
       {"k=3", "k=3 layout=nchw", "k=24", "k=72 pad_after=0x2 dilation=2x1",
        "k=3 out=f32", "k=40 HALO=1", "k=16 HALO=1 SPLIT=3 dilation=1x2",
        "k=3 dtype=tf32", "k=3 acc=f16"})
    for (double value : {1.0, HUGE_VAL}) {
      Convolution conv("pass=wgrad n=2 c=32 in=9x11 filter=3x3 pad=1 " + form);
      const Array &x = conv.arguments.front();
      x.setReal(0, value);
      x.setReal(x.getNumElements() - 1, -value);
      EXPECT_TRUE(conv.isRight(*createSimulator(), GetParam()));
    }
}

TEST_P(Conv, WgradWithAHaloSumsForSeveralTaps) {
  for (std::string shape :
       {"in=40 filter=2", "in=5x21 filter=2x5 pad=1x4 pad_after=0 SPLIT=2",
        "in=3x4x9 filter=2x1x7 pad=0x0x3"})
    EXPECT_TRUE(isRight("pass=wgrad HALO=1 n=2 c=48 k=72 " + shape));
}

TEST_P(Conv, TapsShareAHalo) {
  for (std::string pass : {"fprop", "dgrad"})
    for (std::string shape :
         {"HALO=1 c=64 k=40 in=7x13 filter=3x3 pad=1",
          "HALO=1 c=16 k=24 in=7x13 filter=3x3 pad=1 SWAP=1",
          "HALO=1 c=32 k=8 in=9x8 filter=2x4 pad=2x0 pad_after=5 dilation=3x2",
          "HALO=1 c=32 k=64 groups=2 in=3x5x6 filter=2x3x3 pad=0x4x3",
          "HALO=1 c=19 k=21 in=150 filter=5 dilation=3 dtype=tf32"}) {
      Convolution conv(formatv("n=3 pass={0} {1}", pass, shape).str());
      // The last pixel of an image lies just before the next image's first.
      const Array &input = conv.arguments.front();
      input.setReal(input.getNumElements() / 3 - 1, NAN);
      EXPECT_TRUE(conv.isRight(*createSimulator(), GetParam()));
    }
}

TEST_P(Conv, Depthwise) {
  for (std::string pass : {"fprop", "dgrad", "wgrad"})
    EXPECT_TRUE(isRight("n=2 c=40 k=80 groups=40 in=9x8 filter=3x3 pad=1 "
                        "stride=2x1 SLIDE=0 pass=" +
                        pass));
}

/// The last strip overhangs each row, and the last band each image. An infinity
/// in a corner reaches only some taps, and no other group.
TEST_P(Conv, StripsMultiplyOnlyWhatBelongsTogether) {
  for (std::string pass : {"fprop", "dgrad", "wgrad"})
    for (std::string groups :
         {"groups=24 DIRECT=1", "groups=6 DIRECT=1 stride=2",
          "groups=3 DIRECT=0"}) {
      if (GetParam() == "sm_70" && groups.ends_with("DIRECT=0"))
        continue;
      Convolution conv(
          formatv(
              "n=2 c=24 k=24 in=7x9 filter=3x3 pad=1 SLIDE=3 BK=2 pass={0} {1}",
              pass, groups)
              .str());
      const Array &input = conv.arguments.front();
      input.setReal(0, HUGE_VAL);
      input.setReal(input.getNumElements() - 1, -HUGE_VAL);
      EXPECT_TRUE(conv.isRight(*createSimulator(), GetParam()));
    }
}

TEST(ConvForms, StripsServeSmallGroupsOfKnownSize) {
  auto choose = [](const std::string &text) {
    Convolution conv("n=0 in=20x20 filter=3x3 " + text);
    conv.request.n = kDynamicSize;
    return conv.request.chooseParameters(take(Machine::get("sm_90")),
                                         conv.fixed, 1);
  };
  for (const char *text :
       {"c=64 k=64 groups=64", "c=64 k=128 groups=4 stride=2",
        "c=64 k=64 groups=64 layout=nchw pad=1", "c=16 k=24"})
    EXPECT_NE(take(choose(text)).front().at("SLIDE"), "0") << text;
  for (const char *text :
       {"c=256 k=256 groups=2", "c=64 k=64 groups=64 stride=2 dilation=2",
        "c=64 k=64 groups=64 BM=32", "c=64 k=64 groups=64 WARPS=32",
        "c=64 k=64 groups=64 layout=nchw pad_after=1"})
    EXPECT_EQ(take(choose(text)).front().at("SLIDE"), "0") << text;
  for (const char *text :
       {"c=64 k=64 groups=64 stride=2 dilation=2",
        "c=64 k=64 groups=64 DIRECT=0", "c=64 k=64 groups=64 BM=3 BN=5",
        "c=256 k=256 groups=2"})
    EXPECT_TRUE(
        StringRef(choose(text + std::string(" SLIDE=4")).error().message)
            .starts_with("parameter 'SLIDE' needs"))
        << text;
}

/// Large enough for repacking, for many tiles and for a split sum.
TEST_P(Conv, OddChannels) {
  for (std::string pass : {"fprop", "dgrad", "wgrad SPLIT=3"})
    EXPECT_TRUE(
        isRight("n=2 c=67 k=19 in=13x12 filter=3x3 pad=1 pass=" + pass));
}

TEST_P(Conv, OddChannelsInF32) {
  for (std::string pass : {"fprop", "dgrad stride=2", "wgrad"})
    EXPECT_TRUE(isRight(
        "dtype=f32 n=2 c=35 k=67 in=9x8 filter=3x3 pad=1 pass=" + pass));
}

/// The NaN lies at a pixel's end, in the vector that the next pixel starts in.
TEST_P(Conv, OneTapWithOddChannels) {
  for (std::string form :
       {"fprop POINTWISE=1 RESIDENT=2", "fprop RESIDENT=0 POINTWISE=1",
        "dgrad POINTWISE=1 RESIDENT=2", "wgrad POINTWISE=1 SPLIT=2"}) {
    Convolution conv("n=2 c=35 k=21 in=11x13 filter=1x1 pass=" + form);
    const Array &input = conv.arguments.front();
    input.setReal(5 * input.getShape().back() - 1, NAN);
    EXPECT_TRUE(conv.isRight(*createSimulator(), GetParam()));
  }
}

TEST_P(Conv, OneTapWithMoreChannelsThanTypical) {
  Convolution conv("n=1 c=301 k=9 in=70 filter=1 POINTWISE=1");
  conv.compiled.c = kDynamicSize;
  EXPECT_TRUE(conv.isRight(*createSimulator(), GetParam()));
}

TEST_P(Conv, OneTapOnPlanes) {
  for (std::string pass : {"fprop", "dgrad", "wgrad"})
    for (std::string image : {"in=8x11 POINTWISE=1", "in=3x5x5 POINTWISE=1",
                              "in=14x17 stride=2x3"}) {
      Convolution conv(
          formatv("n=2 c=24 k=40 layout=nchw pass={0} {1} filter={2}", pass,
                  image, image.starts_with("in=3x5x5") ? "1x1x1" : "1x1")
              .str());
      conv.arguments.front().setReal(150, NAN);
      EXPECT_TRUE(conv.isRight(*createSimulator(), GetParam()));
    }
}

// ptxas unrolls this loop, and would swap the difference that cuts its last
// copy.
TEST(ConvHardware, LastStepOfStaggeredRowsOnAGpu) {
  auto gpu = CudaDevice::open();
  if (!gpu || (*gpu)->getCapability() != 90)
    GTEST_SKIP() << "needs a GPU that runs sm_90";
  EXPECT_TRUE(Convolution("pass=dgrad n=1 c=256 k=255 in=16x16 filter=1x1 "
                          "POINTWISE=1 RESIDENT=0 "
                          "BM=128 BN=128 BK=64 WARPS=8 STAGES=3")
                  .isRight(**gpu, "sm_90"));
}

TEST(ConvForms, AreChosenOnlyWhereTheyFit) {
  for (auto [arch, text] :
       {std::pair("sm_120", "n=1 c=128 k=48 in=6x6 filter=3x3 pad=1 dtype=i8"),
        {"sm_90", "pass=dgrad n=1 c=1 k=512 in=140 filter=129"},
        {"sm_90", "pass=dgrad n=1 c=32 k=64 in=20x20 filter=3x3 stride=16"},
        {"sm_80", "pass=dgrad n=1 c=16 k=8 in=70 filter=3 stride=32"},
        {"sm_90",
         "pass=wgrad n=1 c=1 k=8 in=9x9 filter=3x3 dtype=e4m3 dtype_b=f16"},
        {"sm_86", "n=1 c=3 k=128 in=9x9 filter=7x7 dtype=tf32"},
        {"sm_120", "n=1 c=12 k=128 in=9x9 filter=5x5"},
        {"sm_90", "pass=dgrad n=2 c=32 k=8 in=9 filter=3 stride=4000"},
        {"sm_90",
         "n=1 c=40 k=8 in=5x7 filter=3x3 stride=2 x_strides=1435x287x41x1"},
        {"sm_90", "pass=wgrad n=1 c=40 k=8 in=5x7 filter=3x3 stride=2 "
                  "x_strides=1400x7x1x35"},
        {"sm_90", "n=1 c=8 k=8 in=9 filter=3 WARPS=2"}})
    EXPECT_TRUE(Convolution(text).isRight(*createSimulator(), arch));
}

TEST_P(Conv, WideResultsFitTheRegisters) {
  for (std::string shape : {"n=1 c=35 k=255 in=8x8 filter=1x1",
                            "n=2 c=24 k=256 in=300 filter=1 stride=2",
                            "pass=wgrad n=1 c=3 k=64 in=9x9 filter=7x7"})
    EXPECT_TRUE(isRight("out=f64 " + shape));
}

TEST_P(Conv, StripsOfShortPixels) {
  for (std::string pass : {"fprop", "dgrad", "wgrad"})
    for (const char *shape : {" c=3 k=3 groups=3 in=6x20 filter=3x3 pad=1 BK=4",
                              " c=3 k=3 groups=3 in=6x19 filter=3x3 pad=1 BK=4",
                              " c=3 k=2 in=7x22 filter=2x3 stride=2 pad=1 BK=2",
                              " c=2 k=3 in=5x9 filter=1x2 pad=1 BK=3",
                              " c=3 k=1 in=300 filter=5 pad=3 BK=2"})
      EXPECT_TRUE(isRight("n=2 SLIDE=4 PLANAR=1 pass=" + pass + shape));
}

static Result<ParameterValues> choose(StringRef text) {
  Convolution conv(text);
  auto choices =
      conv.request.chooseParameters(take(Machine::get("sm_90")), conv.fixed, 1);
  if (!choices)
    return choices.error();
  return choices->front();
}

TEST(ConvForms, IgnoreNoParameter) {
  std::string shape = "n=8 c=64 k=64 in=56x56 filter=3x3 pad=1";
  EXPECT_NE(take(choose(shape)).at("HALO"), "0");
  EXPECT_EQ(take(choose(shape + " SPLIT=2")).at("HALO"), "0");
  Result<ParameterValues> refused = choose(shape + " SPLIT=2 HALO=1");
  ASSERT_FALSE(refused);
  EXPECT_EQ(refused.error().message,
            "parameter 'SPLIT' has no meaning beside 'HALO' in this pass");
}

TEST(ConvForms, FillTheProductsOfFewChannels) {
  for (auto [text, form] :
       {std::pair("c=1 k=1 filter=5x5", "PLANAR"),
        {"c=3 k=3 filter=1x1", "PLANAR"},
        {"c=1 k=1 filter=15x15", "DIRECT"},
        {"c=12 k=32 filter=3x3", "RESIDENT"},
        {"c=3 k=32 filter=3x3 dtype=tf32", "RESIDENT"},
        {"c=1 k=32 filter=41x11 stride=2", "CACHED"},
        {"pass=dgrad c=32 k=64 filter=8x8 stride=8", "MERGED"}})
    EXPECT_NE(take(choose(std::string("n=2 in=64x64 ") + text)).at(form), "0")
        << text;
  EXPECT_EQ(take(choose("pass=dgrad n=2 in=9000 c=32 k=8 filter=3 stride=4000"))
                .at("MERGED"),
            "0");
  // The product of strips would be padded with a second group.
  EXPECT_EQ(
      take(choose("pass=wgrad n=2 in=64x64 c=12 k=32 filter=3x3")).at("SLIDE"),
      "0");
}

TEST(ConvForms, NameWhatTheyNeed) {
  for (auto [text, message] :
       {std::pair("HALO=1 stride=2", "parameter 'HALO' needs"),
        {"HALO=1 pass=wgrad groups=2", "parameter 'HALO' needs"},
        {"MERGED=1 stride=2", "parameter 'MERGED' needs dgrad"},
        {"MERGED=1 pass=dgrad", "parameter 'MERGED' needs dgrad"},
        {"MERGED=1 pass=dgrad stride=2 CELL=8",
         "parameters 'CELL' and 'MERGED' exclude each other"},
        {"CACHED=1 DIRECT=1",
         "parameters 'CACHED' and 'DIRECT' exclude each other"},
        {"RESIDENT=1 DIRECT=1",
         "parameters 'DIRECT' and 'RESIDENT' exclude each other"},
        {"RESIDENT=1 pass=wgrad stride=2", "parameter 'RESIDENT' needs fprop"},
        {"RESIDENT=1 pass=dgrad", "parameter 'RESIDENT' needs fprop"},
        {"PLANAR=1", "parameter 'PLANAR' needs 'SLIDE'"}}) {
    Result<ParameterValues> refused =
        choose(std::string("n=1 c=8 k=8 in=20x20 filter=4x4 ") + text);
    ASSERT_FALSE(refused) << text;
    EXPECT_TRUE(StringRef(refused.error().message).starts_with(message))
        << text;
  }
}

TEST(ConvForms, NameTheProblemThatStandsIn) {
  for (auto [text, ending] :
       {std::pair("c=64 k=3 in=20x20 filter=3x3 CELL=64",
                  "exactly c) (this convolution is computed as its mirror, "
                  "with pass=dgrad c=3 k=64)"),
        {"pass=dgrad c=64 k=64 in=7x9 filter=7x3 HALO=1",
         "one group (this convolution is computed with stride=7x1)"},
        {"c=64 k=64 in=20x20 filter=3x3 CELL=8", "exactly c)"}}) {
    Result<ParameterValues> refused = choose(std::string("n=1 ") + text);
    ASSERT_FALSE(refused) << text;
    EXPECT_TRUE(StringRef(refused.error().message).ends_with(ending))
        << refused.error().message;
  }
}

TEST(ConvForms, FilterWithOnePlaceHasAPhaseForEachTap) {
  Source kernel =
      Convolution::parse("pass=dgrad n=2 c=64 k=64 in=7x9 filter=7x3")
          .getTemplate();
  EXPECT_TRUE(StringRef(kernel.contents).contains("stride = [1, 7, 1]"));
}

TEST(ConvForms, DoNotDependOnSpelling) {
  std::string shape = "pass=wgrad n=32 c=64 k=8 in=56x56 filter=3x3 pad=1";
  EXPECT_EQ(take(choose(shape)), take(choose(shape + " dtype_b=f16")));
}

TEST_P(Conv, DepthwiseWithADilationOrADepth) {
  for (std::string pass : {"fprop", "dgrad", "wgrad"})
    for (std::string shape : {"in=17x17 filter=3x3 dilation=2 pad=2",
                              "in=17x17 filter=3x3 dilation=36 pad=36",
                              "in=3x5x7 filter=3x3x3 pad=1"})
      EXPECT_TRUE(isRight(
          formatv("pass={0} n=1 c=16 k=16 groups=16 {1}", pass, shape).str()));
}

TEST_P(Conv, NoChannelsOrNoPixels) {
  for (std::string pass : {"fprop", "dgrad", "wgrad"})
    for (std::string shape : {"c=0 k=8 in=5", "c=8 k=0 in=5", "c=40 k=40 in=0"})
      EXPECT_TRUE(isRight(
          formatv("pass={0} n=2 filter=3 pad=2 {1}", pass, shape).str()));
}

TEST_P(Conv, EmptyBatch) {
  for (std::string pass : {"fprop", "dgrad", "wgrad"})
    for (const char *form : {"", " SLIDE=0"})
      EXPECT_TRUE(
          isRight("n=0 c=16 k=16 in=5x5 filter=3x3 pad=1 pass=" + pass + form));
}

TEST_P(Conv, OneKernelServesEverySize) {
  Convolution conv("n=2 c=5 k=9 in=7x6 filter=3x2 stride=2x1 pad=1");
  conv.compiled = take(ConvRequest::parse(
      {"n=?", "c=?", "k=?", "in=?x?", "filter=?x?", "stride=2x1", "pad=1"}));
  EXPECT_TRUE(
      conv.isRight(*createSimulator(), GetParam(), /*specialize=*/false));
}

INSTANTIATE_TEST_SUITE_P(, Conv, getGenerations());
