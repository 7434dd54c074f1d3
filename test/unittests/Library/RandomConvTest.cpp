//===- RandomConvTest.cpp - Random convolutions against nested loops ------===//
//
// TILE_CONV_SEEDS sets how many convolutions each of the groups of seeds has.
//
//===----------------------------------------------------------------------===//

#include "Convolution.h"
#include "tile/Runtime/CudaDevice.h"
#include "tile/Simulator/Simulator.h"
#include "llvm/Support/FormatVariadic.h"

#include <random>

using namespace llvm;
using namespace tile;

using Tensor = ConvRequest::Tensor;

namespace {

enum class Draw : uint8_t { Any, FewChannels, Strips, Pointwise };

/// Draws convolutions of about `budget` multiplications at most.
class Generator {
public:
  Generator(uint64_t seed, double budget) : random(seed), budget(budget) {}

  Convolution draw(Draw kind) {
    std::string text = drawShape(kind);
    while (Convolution::parse(text).getFlops() > 2 * budget)
      text = drawShape(kind);
    text += drawTypes(text);
    if (oneIn(5))
      text += drawStrides(Convolution::parse(text));
    if (oneIn(3))
      text += askForForm(Convolution::parse(text));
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

  /// Has no arguments, so it ignores the budget.
  ConvRequest drawRequest() {
    std::string text =
        drawShape(pick({Draw::Any, Draw::FewChannels, Draw::Strips}));
    return Convolution::parse(text + drawTypes(text));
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
      if (std::ssize(strides) == count(strides, "1"))
        text += pick({"", " POINTWISE=1", " POINTWISE=1 RESIDENT=0"});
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
      std::string text = drawShape(Draw::Strips);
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

  std::string drawShape(Draw kind) {
    bool hasSmallGroups = kind == Draw::Strips;
    int64_t rank = pick({1, 2, 2, 2, 3});
    std::map<std::string, SmallVector<std::string>> lists;
    for ([[maybe_unused]] int64_t axis : seq(rank)) {
      int64_t filter = pick({1, 1, 2, 3, 3, 3, 4, 5, 7});
      int64_t stride = pick({1, 1, 1, 2, 2, 3, 4});
      if (kind == Draw::FewChannels && oneIn(4))
        std::tie(filter, stride) =
            std::pair{between(8, 40 / rank), pick({1, 2, 5, 8})};
      int64_t dilation = pick({1, 1, 1, 1, 2, 3});
      int64_t span = (filter - 1) * dilation + 1;
      int64_t pad = pick({int64_t{0}, span / 2, between(0, span)});
      int64_t after = oneIn(3) ? between(0, 3) : pad;
      int64_t input = std::max<int64_t>(1, span - pad - after) +
                      between(0, pick<int64_t>({3, 12, 150 / rank / rank}));
      for (auto [key, value] : {std::pair("in", input),
                                {"filter", filter},
                                {"stride", stride},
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
      if (kind == Draw::FewChannels && groups <= 3)
        return groups * pick({int64_t{1}, between(1, 8), between(1, 34)});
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
  static std::string askForForm(const ConvRequest &request) {
    bool hasPhases = request.pass == ConvRequest::Pass::Dgrad &&
                     request.axes.back().stride > 1;
    std::string name = hasPhases ? "MERGED" : "HALO";
    return request.chooseParameters(take(Machine::get("sm_90")), {{name, "1"}},
                                    1)
               ? " " + name + "=1"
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
                                                 : generator.draw(draw);
    // The special forms must also serve sizes that the compiler does not know.
    EXPECT_TRUE(
        conv.isRight(device, arch, /*specialize=*/draw == Draw::Any ||
                                       conv.compiled.n != kDynamicSize));
  }
}

class RandomConv : public testing::TestWithParam<std::tuple<std::string, int>> {
};

} // namespace

TEST_P(RandomConv, MatchesNestedLoopsOnTheSimulator) {
  auto [arch, group] = GetParam();
  checkRandom(*createSimulator(), arch, group, 3e6);
}

TEST_P(RandomConv, FewChannelsMatchNestedLoopsOnTheSimulator) {
  auto [arch, group] = GetParam();
  checkRandom(*createSimulator(), arch, group, 5e5, Draw::FewChannels);
}

TEST_P(RandomConv, StripsMatchNestedLoopsOnTheSimulator) {
  auto [arch, group] = GetParam();
  checkRandom(*createSimulator(), arch, group, 1e6, Draw::Strips);
}

TEST_P(RandomConv, OneTapMatchesNestedLoopsOnTheSimulator) {
  auto [arch, group] = GetParam();
  checkRandom(*createSimulator(), arch, group, 2e6, Draw::Pointwise);
}

// The tuner compiles each candidate by pinning all of its parameters.
TEST_P(RandomConv, EveryChoiceCanBePinned) {
  auto [arch, group] = GetParam();
  Machine machine = take(Machine::get(arch));
  Generator generator(group, /*budget=*/0);
  for (int problem = 0; problem < 8; ++problem) {
    ConvRequest request = generator.drawRequest();
    auto choices = take(request.chooseParameters(machine, {}, 8));
    for (const char *form : {"CACHED", "DIRECT", "HALO", "MERGED", "POINTWISE",
                             "RESIDENT", "SLIDE"})
      if (auto more = request.chooseParameters(machine, {{form, "1"}}, 4))
        append_range(choices, *more);
    for (const ParameterValues &choice : choices) {
      SCOPED_TRACE(request.str() + " " + formatParameters(choice));
      auto again = request.chooseParameters(machine, choice, 1);
      ASSERT_TRUE(again) << again.error().message;
      EXPECT_EQ(again->front(), choice);
    }
  }
}

TEST_P(RandomConv, MatchesNestedLoopsOnAGpu) {
  auto [arch, group] = GetParam();
  auto gpu = CudaDevice::open();
  if (!gpu || !take(Machine::get(arch)).target->runsOn((*gpu)->getCapability()))
    GTEST_SKIP() << "needs a GPU that runs " << arch;
  for (Draw draw : {Draw::Any, Draw::FewChannels, Draw::Strips})
    checkRandom(**gpu, arch, group, 3e7, draw);
}

TEST_P(RandomConv, OneTapMatchesNestedLoopsOnAGpu) {
  auto [arch, group] = GetParam();
  auto gpu = CudaDevice::open();
  if (!gpu || !take(Machine::get(arch)).target->runsOn((*gpu)->getCapability()))
    GTEST_SKIP() << "needs a GPU that runs " << arch;
  checkRandom(**gpu, arch, group, 6e6, Draw::Pointwise);
}

INSTANTIATE_TEST_SUITE_P(, RandomConv,
                         testing::Combine(getGenerations(),
                                          testing::Range(0, kSeedGroups)));
