//===- ConvTest.cpp - Convolutions against nested loops -------------------===//
//
// The inputs are small integers, so every result is exact. TILE_CONV_SEEDS sets
// how many random convolutions each of the groups of seeds has.
//
//===----------------------------------------------------------------------===//

#include "tile/Library/Conv.h"
#include "../Expect.h"
#include "tile/Runner/Run.h"
#include "tile/Runtime/CudaDevice.h"
#include "tile/Simulator/Simulator.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <random>

using namespace llvm;
using namespace tile;

using Tensor = ConvRequest::Tensor;

namespace {

/// A request, as `tile-gen conv` takes it but with no -D, and its arguments.
class Convolution {
public:
  explicit Convolution(StringRef text) : text(text) {
    for (StringRef word : split(text, ' '))
      if (isUpper(word.front()))
        fixed.emplace(word.split('='));
    compiled = request = parse(text);
    for (const Operand &operand : request.getOperands())
      arguments.push_back(create(operand));
  }

  static ConvRequest parse(StringRef text) {
    std::vector<std::string> keys;
    for (StringRef word : split(text, ' '))
      if (!isUpper(word.front()))
        keys.push_back(word.str());
    return take(ConvRequest::parse(keys));
  }

  /// Fills the gaps, and what lies around the array, with NaN or with 7.
  static Array create(const Operand &operand) {
    constexpr int64_t margin = 64;
    Array array = take(Array::createStrided(
        operand.type, operand.shape,
        operand.strides.empty() ? getRowMajorStrides(operand.shape)
                                : operand.strides,
        margin, margin));
    int64_t count =
        std::ssize(array.getStorage()) / getElementBytes(operand.type);
    for (int64_t at : seq(count))
      array.setBits(at - margin,
                    isFloat(operand.type) ? encodeReal(operand.type, NAN) : 7);
    if (!operand.isOutput)
      array.fillRandomIntegers(count, -2, 2);
    return array;
  }

  /// The output's storage as it should be afterwards.
  Array computeDirectly() const;
  testing::AssertionResult isRight(Device &device, const std::string &arch,
                                   bool specialize = true) const;

  std::string text;
  ParameterValues fixed;
  ConvRequest request;
  /// The same, perhaps with dynamic sizes.
  ConvRequest compiled;
  std::vector<Array> arguments;

private:
  int64_t getPosition(const Array &array, int64_t first, int64_t channel,
                      ArrayRef<int64_t> place) const {
    bool isLast = request.layout == ConvRequest::Layout::NHWC;
    ArrayRef<int64_t> strides = array.getStrides();
    int64_t position =
        first * strides[0] + channel * (isLast ? strides.back() : strides[1]);
    for (auto [index, stride] : zip(place, strides.drop_front(isLast ? 1 : 2)))
      position += index * stride;
    return position;
  }
};

} // namespace

Array Convolution::computeDirectly() const {
  std::array<Tensor, 3> tensors = request.getTensors();
  auto get = [&](Tensor tensor) -> const Array & {
    return arguments[find(tensors, tensor) - tensors.begin()];
  };
  const Array &output = arguments.back();
  std::vector<double> sums(output.getStorage().size());
  int64_t cg = request.c / request.groups;
  int64_t kg = request.k / request.groups;
  SmallVector<int64_t> in, tap, out;

  auto multiply = [&] {
    for (int64_t n : seq(request.n))
      for (int64_t k : seq(request.k))
        for (int64_t c : seq(cg)) {
          std::array at = {getPosition(get(Tensor::X), n, k / kg * cg + c, in),
                           getPosition(get(Tensor::W), k, c, tap),
                           getPosition(get(Tensor::Y), n, k, out)};
          sums[at[static_cast<size_t>(tensors[2])]] +=
              arguments[0].getReal(at[static_cast<size_t>(tensors[0])]) *
              arguments[1].getReal(at[static_cast<size_t>(tensors[1])]);
        }
  };
  auto walk = [&](auto &self) -> void {
    if (in.size() == request.axes.size())
      return multiply();
    const ConvRequest::Axis &axis = request.axes[in.size()];
    for (int64_t p : seq(axis.getOutput()))
      for (int64_t r : seq(axis.filter)) {
        int64_t pixel = p * axis.stride + r * axis.dilation - axis.pad;
        if (pixel < 0 || pixel >= axis.input)
          continue;
        in.push_back(pixel);
        tap.push_back(r);
        out.push_back(p);
        self(self);
        for (auto *place : {&in, &tap, &out})
          place->pop_back();
      }
  };
  walk(walk);

  Array wanted = take(output.clone());
  wanted.forEachPosition([&](int64_t at) { wanted.setReal(at, sums[at]); });
  return wanted;
}

testing::AssertionResult Convolution::isRight(Device &device,
                                              const std::string &arch,
                                              bool specialize) const {
  auto fail = [&] {
    return testing::AssertionFailure()
           << text << " as " << compiled.str() << " on " << arch << ": ";
  };
  Result<Source> source = compiled.generate(take(Machine::get(arch)), fixed);
  if (!source)
    return fail() << source.error().message;
  Array wanted = computeDirectly();
  if (Status ran =
          runOnDevice(device, *source, {.arch = arch}, arguments, specialize);
      !ran)
    return fail() << ran.error().message;
  const Array &output = arguments.back();
  int64_t count =
      std::ssize(output.getStorage()) / getElementBytes(output.getType());
  for (int64_t at : seq(-output.getOffset(), count - output.getOffset())) {
    double got = output.getReal(at);
    if (got != wanted.getReal(at) &&
        !(std::isnan(got) && std::isnan(wanted.getReal(at))))
      return fail() << "position " << at << " holds " << got << ", not "
                    << wanted.getReal(at);
  }
  return testing::AssertionSuccess();
}

namespace {

/// Draws convolutions of about `budget` multiplications at most.
class Generator {
public:
  Generator(uint64_t seed, double budget) : random(seed), budget(budget) {}

  Convolution draw() {
    std::string text = drawShape();
    while (Convolution::parse(text).getFlops() > 2 * budget)
      text = drawShape();
    text += drawTypes(text);
    if (oneIn(5))
      text += drawStrides(Convolution::parse(text));
    if (oneIn(3))
      text += drawForm(Convolution::parse(text));
    Convolution conv(text);
    // A NaN must reach just the results that depend on it.
    const Array &input = conv.arguments.front();
    if (oneIn(2) && isFloat(input.getType()) && input.getNumElements() > 0)
      input.setReal(input.getPosition(between(0, input.getNumElements() - 1)),
                    NAN);
    if (oneIn(4) && conv.fixed.empty())
      hideSizes(conv.compiled);
    return conv;
  }

  /// A filter of one tap, in either of its forms, beside a NaN.
  Convolution drawPointwise() {
    while (true) {
      bool isPlanar = oneIn(2);
      SmallVector<std::string> image, filter, strides;
      for (int64_t rank = pick({1, 2, 2, 3}); std::ssize(image) < rank;) {
        image.push_back(
            std::to_string(between(1, rank == 1 ? 200 : 40 / rank)));
        filter.push_back("1");
        strides.push_back(isPlanar   ? pick({"1", "1", "1", "2", "3"})
                          : oneIn(8) ? "2"
                                     : "1");
      }
      auto drawChannels = [&] {
        return pick({between(1, 9), between(1, 150), 8 * between(1, 9),
                     between(250, 300)});
      };
      StringRef pass = pick({"fprop", "dgrad", "wgrad"});
      std::string text =
          formatv("pass={0} layout={1} in={2} filter={3} stride={4}", pass,
                  isPlanar ? "nchw" : "nhwc", join(image, "x"),
                  join(filter, "x"), join(strides, "x"));
      text += formatv(" n={0}", oneIn(30) ? 0 : between(1, 5));
      for (StringRef key : {"c", "k"})
        text += formatv(" {0}={1}", key, drawChannels());
      if (Convolution::parse(text).getFlops() > 2 * budget)
        continue;
      text += drawTypes(text);
      if (oneIn(6))
        text += drawStrides(Convolution::parse(text));
      text += pick({"", " POINTWISE=1", " POINTWISE=1 STREAM=0"});
      Convolution conv(text);
      const Array &input = conv.arguments.front();
      if (isFloat(input.getType()) && input.getNumElements() > 0)
        input.setReal(input.getPosition(between(0, input.getNumElements() - 1)),
                      NAN);
      if (oneIn(4))
        hideSizes(conv.compiled, /*mayHideFilter=*/false);
      return conv;
    }
  }

  /// Small groups, in any tiling of strips, with a few values that are not
  /// finite.
  Convolution drawStrips(const Machine &machine) {
    constexpr size_t everyTiling = 100000;
    while (true) {
      std::string text = drawShape(/*hasSmallGroups=*/true);
      if (Convolution::parse(text).getFlops() > 2 * budget)
        continue;
      text += drawTypes(text);
      if (oneIn(5))
        text += drawStrides(Convolution::parse(text));
      ConvRequest compiled = Convolution::parse(text);
      if (oneIn(4))
        hideSizes(compiled);
      auto choices =
          compiled.chooseParameters(machine,
                                    {{"SLIDE", pick({"1", "2", "5", "64"})},
                                     {"DIRECT", pick({"0", "0", "1"})}},
                                    everyTiling);
      if (!choices)
        continue;
      Convolution conv(
          text + " " +
          formatParameters((*choices)[between(0, std::ssize(*choices) - 1)]));
      conv.compiled = compiled;
      const Array &input = conv.arguments.front();
      if (isFloat(input.getType()) && input.getNumElements() > 0)
        for (int64_t at : {int64_t{0}, input.getNumElements() - 1,
                           between(0, input.getNumElements() - 1)})
          input.setReal(input.getPosition(at), pick<double>({NAN, HUGE_VAL}));
      return conv;
    }
  }

private:
  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random() % (most - least + 1));
  }
  bool oneIn(int64_t count) { return between(1, count) == 1; }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  std::string drawShape(bool hasSmallGroups = false) {
    int64_t rank = pick({1, 2, 2, 2, 3});
    std::map<std::string, SmallVector<std::string>> lists;
    for ([[maybe_unused]] int64_t axis : seq(rank)) {
      int64_t filter = pick({1, 1, 2, 3, 3, 3, 4, 5, 7});
      int64_t dilation = pick({1, 1, 1, 1, 2, 3});
      int64_t span = (filter - 1) * dilation + 1;
      int64_t pad = pick({int64_t{0}, span / 2, between(0, span)});
      int64_t after = oneIn(3) ? between(0, 3) : pad;
      int64_t input = std::max<int64_t>(1, span - pad - after) +
                      between(0, pick<int64_t>({3, 12, 150 / rank / rank}));
      for (auto [key, value] : {std::pair("in", input),
                                {"filter", filter},
                                {"stride", pick({1, 1, 1, 2, 2, 3, 4})},
                                {"pad", pad},
                                {"pad_after", after},
                                {"dilation", dilation}})
        lists[key].push_back(std::to_string(value));
    }
    int64_t groups = hasSmallGroups ? pick({1, 2, 5, 8, 40})
                                    : pick({1, 1, 1, 1, 1, 2, 3, 24});
    auto drawChannels = [&] {
      if (hasSmallGroups)
        return groups * pick({1, 1, 1, 2, 3, 4, 8, 8, 16, 24});
      if (groups > 3)
        return groups * pick({1, 1, 1, 2, 4});
      return groups * pick({between(1, 4), between(1, 70), 8 * between(1, 9),
                            32 * between(1, 4)});
    };
    int64_t c = drawChannels();
    int64_t k = drawChannels();
    std::string text = "pass=" + std::string(pick({"fprop", "dgrad", "wgrad"}));
    text += formatv(" n={0} c={1} k={2} groups={3}",
                    oneIn(30) ? 0 : between(1, 5), c, k, groups);
    text += oneIn(4) ? " layout=nchw" : "";
    for (const auto &[key, list] : lists)
      text += " " + key + "=" + join(list, "x");
    return text;
  }

  std::string drawTypes(StringRef shape) {
    if (shape.starts_with("pass=fprop") && oneIn(6))
      return " dtype=i8";
    return pick({" dtype=f16", " dtype=f16", " dtype=f16 out=f32",
                 " dtype=bf16", " dtype=bf16 out=f16", " dtype=f32",
                 " dtype=f16 out=f64", " dtype=tf32",
                 " dtype=f16 dtype_b=f32 out=f32"});
  }

  /// One of those that small shapes rarely get by themselves, if it is legal.
  std::string drawForm(const ConvRequest &request) {
    bool stacks = request.pass == ConvRequest::Pass::Wgrad && oneIn(2);
    std::string name = stacks ? "STACK" : "HALO";
    std::string value = stacks ? pick({"16", "64"}) : pick({"1", "1", "2"});
    return request.chooseParameters(take(Machine::get("sm_90")),
                                    {{name, value}}, 1)
               ? " " + name + "=" + value
               : "";
  }

  std::string drawStrides(const ConvRequest &request) {
    int64_t tensor = between(0, 2);
    std::vector<int64_t> shape = request.getShape(static_cast<Tensor>(tensor));
    SmallVector<std::string> strides;
    int64_t gap = pick({1, 8});
    int64_t stride = oneIn(5) ? 2 : 1;
    for (int64_t size : reverse(shape)) {
      strides.insert(strides.begin(), std::to_string(stride));
      stride = stride * std::max<int64_t>(size, 1) + gap * between(0, 1);
    }
    return formatv(" {0}_strides={1}", "xwy"[tensor], join(strides, "x"));
  }

  void hideSizes(ConvRequest &request, bool mayHideFilter = true) {
    bool hidesImage = oneIn(2);
    bool hidesFilter = oneIn(3) && mayHideFilter;
    request.n = kDynamicSize;
    if (oneIn(3))
      request.c = request.k = kDynamicSize;
    for (ConvRequest::Axis &axis : request.axes) {
      axis.input = hidesImage ? kDynamicSize : axis.input;
      axis.filter = hidesFilter ? kDynamicSize : axis.filter;
    }
  }

  std::mt19937_64 random;
  double budget;
};

constexpr int kSeedGroups = 16;

enum class Draw : uint8_t { Any, Strips, Pointwise };

void checkRandom(Device &device, const std::string &arch, int group,
                 double budget, Draw draw = Draw::Any) {
  const char *wanted = std::getenv("TILE_CONV_SEEDS");
  int count = 1;
  ASSERT_FALSE(wanted && StringRef(wanted).getAsInteger(10, count));
  for (int index : seq(count)) {
    uint64_t seed =
        (index * kSeedGroups + group) * 1000 + std::stoi(arch.substr(3));
    Generator generator(seed, budget);
    Convolution conv = draw == Draw::Strips
                           ? generator.drawStrips(take(Machine::get(arch)))
                       : draw == Draw::Pointwise ? generator.drawPointwise()
                                                 : generator.draw();
    // The special forms must also serve sizes that the compiler does not know.
    EXPECT_TRUE(
        conv.isRight(device, arch, /*specialize=*/draw == Draw::Any ||
                                       conv.compiled.n != kDynamicSize));
  }
}

class RandomConv : public testing::TestWithParam<std::tuple<std::string, int>> {
};
class Conv : public testing::TestWithParam<std::string> {
protected:
  testing::AssertionResult isRight(StringRef text) {
    return Convolution(text).isRight(*createSimulator(), GetParam());
  }
};

} // namespace

TEST_P(RandomConv, MatchesNestedLoopsOnTheSimulator) {
  auto [arch, group] = GetParam();
  checkRandom(*createSimulator(), arch, group, 3e6);
}

TEST_P(RandomConv, StripsMatchNestedLoopsOnTheSimulator) {
  auto [arch, group] = GetParam();
  checkRandom(*createSimulator(), arch, group, 1e6, Draw::Strips);
}

TEST_P(RandomConv, OneTapMatchesNestedLoopsOnTheSimulator) {
  auto [arch, group] = GetParam();
  checkRandom(*createSimulator(), arch, group, 2e6, Draw::Pointwise);
}

TEST_P(RandomConv, MatchesNestedLoopsOnAGpu) {
  auto [arch, group] = GetParam();
  auto gpu = CudaDevice::open();
  if (!gpu || !take(Machine::get(arch)).target->runsOn((*gpu)->getCapability()))
    GTEST_SKIP() << "needs a GPU that runs " << arch;
  for (Draw draw : {Draw::Any, Draw::Strips})
    checkRandom(**gpu, arch, group, 3e7, draw);
}

TEST_P(RandomConv, OneTapMatchesNestedLoopsOnAGpu) {
  auto [arch, group] = GetParam();
  auto gpu = CudaDevice::open();
  if (!gpu || !take(Machine::get(arch)).target->runsOn((*gpu)->getCapability()))
    GTEST_SKIP() << "needs a GPU that runs " << arch;
  checkRandom(**gpu, arch, group, 6e6, Draw::Pointwise);
}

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
  EXPECT_TRUE(
      isRight("pass=wgrad n=2 c=40 k=72 in=17x19 filter=3x3 pad=1 stride=2"));
}

/// Odd channels are repacked, and TMA reads the zeros behind them.
TEST_P(Conv, RepackedPixelsWithoutPadding) {
  EXPECT_TRUE(isRight("n=2 c=67 k=16 in=24x24 filter=3x3 layout=nchw HALO=2"));
}

TEST_P(Conv, PhasesTakeTurnsOnBands) {
  Convolution dynamic(
      "pass=dgrad n=1 c=32 k=16 in=9x9 filter=3x3 stride=2 CELL=0 BAND=200");
  dynamic.compiled.n = kDynamicSize;
  EXPECT_TRUE(
      dynamic.isRight(*createSimulator(), GetParam(), /*specialize=*/false));
  for (std::string form : {"c=32 CELL=0", "c=3 CELL=3"})
    EXPECT_TRUE(isRight("pass=dgrad n=5 k=16 in=25x27 filter=3x3 pad=1 "
                        "stride=2 BM=128 BAND=2 " +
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

TEST_P(Conv, ResidentFilter) {
  for (std::string form : {"CELL=0", "CELL=4"}) {
    Convolution conv("n=2 c=3 k=24 in=19x21 filter=3x5 pad=1x2 RESIDENT=3 " +
                     form);
    conv.arguments.front().setReal(500, NAN);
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
TEST_P(Conv, WgradThatShiftsDyMultipliesNoPadding) {
  for (std::string form :
       {"k=3", "k=3 layout=nchw", "k=24 STACK=32",
        "k=72 STACK=16 pad_after=0x2 dilation=2x1", "k=3 STACK=16 out=f32",
        "k=40 HALO=1", "k=16 HALO=1 STACK=16 SPLIT=3 dilation=1x2",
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
          "HALO=2 c=16 k=24 in=7x13 filter=3x3 pad=1 SWAP=1",
          "HALO=2 c=32 k=8 in=9x8 filter=2x4 pad=2x0 pad_after=5 dilation=3x2",
          "HALO=2 c=32 k=64 groups=2 in=3x5x6 filter=2x3x3 pad=0x4x3",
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

/// The NaN lies at a pixel's end, in the vector that the next pixel starts in.
TEST_P(Conv, OneTapWithOddChannels) {
  for (std::string form : {"fprop STREAM=2", "fprop STREAM=0 POINTWISE=1",
                           "dgrad STREAM=2", "wgrad POINTWISE=1 SPLIT=2"}) {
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
    for (std::string image : {"in=8x11", "in=3x5x5", "in=14x17 stride=2x3"}) {
      Convolution conv(
          formatv(
              "n=2 c=24 k=40 layout=nchw POINTWISE=1 pass={0} {1} filter={2}",
              pass, image, image == "in=3x5x5" ? "1x1x1" : "1x1")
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
  EXPECT_TRUE(
      Convolution(
          "pass=dgrad n=1 c=256 k=255 in=16x16 filter=1x1 POINTWISE=1 STREAM=0 "
          "BM=128 BN=128 BK=64 WARPS=8 STAGES=3")
          .isRight(**gpu, "sm_90"));
}

TEST(ConvForms, AreChosenOnlyWhereTheyFit) {
  for (auto [arch, text] :
       {std::pair("sm_120", "n=1 c=128 k=48 in=6x6 filter=3x3 pad=1 dtype=i8"),
        {"sm_90", "pass=dgrad n=1 c=1 k=512 in=140 filter=129"},
        {"sm_90", "pass=dgrad n=1 c=32 k=64 in=20x20 filter=3x3 stride=16"},
        {"sm_80", "pass=dgrad n=1 c=16 k=8 in=70 filter=3 stride=32"},
        {"sm_90", "n=1 c=8 k=8 in=9 filter=3 WARPS=2"}})
    EXPECT_TRUE(Convolution(text).isRight(*createSimulator(), arch));
}

TEST_P(Conv, WideResultsFitTheRegisters) {
  for (std::string shape : {"n=1 c=35 k=255 in=8x8 filter=1x1",
                            "n=2 c=24 k=256 in=300 filter=1 stride=2",
                            "pass=wgrad n=1 c=3 k=64 in=9x9 filter=7x7"})
    EXPECT_TRUE(isRight("out=f64 " + shape));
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

TEST(ConvForms, DoNotDependOnSpelling) {
  std::string shape = "pass=wgrad n=32 c=64 k=8 in=56x56 filter=3x3 pad=1";
  EXPECT_EQ(take(choose(shape)), take(choose(shape + " dtype_b=f16")));
}

TEST(ConvForms, StripsWalkNoEmptyImages) {
  std::string shape = "n=1 c=256 k=256 groups=256 in=17x17 filter=3x3 ";
  EXPECT_NE(take(choose(shape + "dilation=2 pad=2")).at("SLIDE"), "0");
  EXPECT_EQ(take(choose(shape + "dilation=36 pad=36")).at("SLIDE"), "0");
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

static auto getGenerations() {
  return testing::Values("sm_70", "sm_80", "sm_90", "sm_100");
}

INSTANTIATE_TEST_SUITE_P(, Conv, getGenerations());
INSTANTIATE_TEST_SUITE_P(, RandomConv,
                         testing::Combine(getGenerations(),
                                          testing::Range(0, kSeedGroups)));
