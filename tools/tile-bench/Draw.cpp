//===- Draw.cpp - Random workloads with the shapes of real networks -------===//
//
// A row is a network of some family and scale, one of its layers, and a batch.
// One that is too large is drawn again. No expression draws twice, since C++
// leaves the order of operands to the compiler.
//
//===----------------------------------------------------------------------===//

#include "Draw.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <random>

using namespace tile;
using llvm::alignTo;
using llvm::formatv;
using llvm::StringRef;

namespace {

/// The standard fixes the sequence of its engines, but not its distributions.
class Dice {
public:
  explicit Dice(std::seed_seq &&seeds) : engine(seeds) {}

  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine() % (high - low + 1));
  }
  bool chance(int percent) { return between(1, 100) <= percent; }
  int64_t pick(llvm::ArrayRef<int64_t> values) { return pickFrom(values); }
  StringRef pickWord(llvm::ArrayRef<StringRef> words) {
    return pickFrom(words);
  }
  template <typename T>
  const T &pickFrom(llvm::ArrayRef<T> values) {
    return values[between(0, std::ssize(values) - 1)];
  }

  /// From `low` to `high`, which are powers of two.
  int64_t powerOfTwo(int64_t low, int64_t high) {
    return low << between(0, llvm::Log2_64(high / low));
  }
  /// The same range, even on a logarithmic scale. Users choose round counts,
  /// but a server's batch or a packed one has any size.
  int64_t count(int64_t low, int64_t high) {
    int64_t power = powerOfTwo(low, high);
    if (power == high || chance(50))
      return power;
    return chance(60) ? power * between(5, 7) / 4
                      : between(power, 2 * power - 1);
  }

private:
  std::mt19937_64 engine;
};

struct Layer {
  std::string name;
  StringRef dtype;
  std::string shape;
};

struct TransformerFamily {
  StringRef name;
  std::vector<int64_t> widths, headSizes;
  /// The MLP's width over the model's, in twenty-fourths.
  std::vector<int64_t> expansions;
  /// Empty if each head has its own keys.
  std::vector<int64_t> kvHeads;
  std::vector<int64_t> vocabularies;
  /// Those that an encoder sees. A decoder has none: it takes any length.
  std::vector<int64_t> lengths = {};
  std::vector<int64_t> experts = {};
};

struct Transformer {
  static Transformer draw(Dice &dice);

  bool isDecoder() const { return family->lengths.empty(); }
  int64_t drawLength(Dice &dice) const {
    return isDecoder() ? dice.count(128, 16384) : dice.pick(family->lengths);
  }
  std::string getName(StringRef layer) const {
    return (family->name + "-" + layer).str();
  }

  const TransformerFamily *family;
  int64_t width, headSize, heads, kvHeads, mlp, vocabulary;
};

/// A product's weights, as they are stored: [outputs, inputs].
struct Linear {
  StringRef name;
  int64_t outputs, inputs;
};

/// A convolution with as many outputs as its stride leaves of the image.
struct Conv {
  std::string name;
  int64_t batch;
  std::vector<int64_t> image;
  int64_t inputs, outputs;
  int64_t filter = 3, stride = 1, dilation = 1;
};

} // namespace

Transformer Transformer::draw(Dice &dice) {
  // clang-format off
  static const std::vector<TransformerFamily> families = {
      {"bert", {256, 384, 512, 768, 1024}, {64}, {96}, {},
       {30522, 50265, 250002}, {128, 256, 384, 512}},
      {"vit", {192, 384, 768, 1024, 1280, 1536}, {64}, {96}, {},
       {1000, 21843}, {197, 257, 577, 1025, 1370}},
      {"dit", {1152, 1536, 1920, 3072}, {64, 128}, {96}, {},
       {8192, 16384}, {256, 1024, 4096, 4608, 16384}},
      {"gpt", {768, 1024, 1280, 1600, 2048, 2560, 6144, 12288}, {64, 128},
       {96}, {}, {50257, 51865}},
      {"llama", {2048, 3072, 4096, 5120, 8192, 16384}, {128}, {64, 78, 84},
       {8}, {32000, 32001, 128256, 131072}},
      {"qwen", {896, 1536, 2048, 2560, 3584, 5120}, {64, 128}, {91, 127, 130},
       {2, 4, 8}, {151665, 151936}},
      {"phi", {2560, 3072, 5120}, {80, 96, 128}, {64, 84, 96}, {8, 10, 32},
       {32064, 100352, 200019}},
      {"gemma", {2048, 2304, 3584, 3840, 5376}, {128, 256}, {96, 144},
       {1, 4, 8}, {256000, 262144}},
      {"moe", {2048, 2880, 4096, 6144, 7168}, {64, 128}, {7, 9, 16, 24, 84},
       {4, 8}, {102400, 129280, 201088}, {}, {8, 16, 32, 64, 128, 256}},
  };
  // clang-format on
  Transformer model{&dice.pickFrom<TransformerFamily>(families)};
  const TransformerFamily &family = *model.family;
  model.width = dice.pick(family.widths);
  model.headSize = dice.pick(family.headSizes);
  model.heads = llvm::divideCeil(model.width, model.headSize);
  model.kvHeads = family.kvHeads.empty()
                      ? model.heads
                      : std::min(model.heads, dice.pick(family.kvHeads));
  model.heads = alignTo(model.heads, model.kvHeads);
  model.mlp = alignTo(model.width * dice.pick(family.expansions) / 24, 128);
  model.vocabulary = dice.pick(family.vocabularies);
  // Tensor parallelism gives each GPU a share of the heads and of the MLP.
  int64_t shards = model.width >= 4096 ? dice.pick({1, 1, 2, 4, 8}) : 1;
  if (model.kvHeads % shards == 0)
    for (int64_t *size : {&model.heads, &model.kvHeads, &model.mlp})
      *size /= shards;
  return model;
}

static StringRef drawHalfType(Dice &dice) {
  return dice.chance(65) ? "bf16" : "f16";
}

static Linear drawLinear(Dice &dice, const Transformer &model) {
  // Where heads share keys, the MLP is gated too.
  int64_t gates = model.family->kvHeads.empty() ? 1 : dice.between(1, 2);
  return dice.pickFrom<Linear>(
      {{"qkv", (model.heads + 2 * model.kvHeads) * model.headSize, model.width},
       {"out", model.width, model.heads * model.headSize},
       {"up", gates * model.mlp, model.width},
       {"down", model.width, model.mlp},
       {"logits", model.vocabulary, model.width}});
}

/// The forward product of a layer, or one of its two gradients.
static Layer drawPass(Dice &dice, const Transformer &model,
                      const Linear &linear) {
  Layer layer{model.getName(linear.name), drawHalfType(dice)};
  auto set = [&](int64_t m, int64_t n, int64_t k, StringRef layout) {
    layer.shape = formatv("m={0} n={1} k={2} layout={3}", m, n, k, layout);
  };
  if (dice.chance(60)) {
    int64_t tokens = dice.count(model.isDecoder() ? 1 : 128, 65536);
    set(tokens, linear.outputs, linear.inputs, "nt");
    return layer;
  }
  int64_t tokens = dice.count(1024, 65536);
  if (dice.chance(50)) {
    layer.name += "-dgrad";
    set(tokens, linear.inputs, linear.outputs, "nn");
  } else {
    layer.name += "-wgrad";
    set(linear.outputs, linear.inputs, tokens, "tn");
  }
  return layer;
}

/// One of the two products of an attention that is not fused.
static Layer drawHeadProduct(Dice &dice, const Transformer &model,
                             int64_t length) {
  int64_t batch = model.heads * dice.powerOfTwo(1, 64);
  bool isScores = dice.chance(50);
  return {model.getName(isScores ? "scores" : "values"), drawHalfType(dice),
          formatv(isScores ? "batch={0} m={1} n={1} k={2} layout=nt"
                           : "batch={0} m={1} n={2} k={1} layout=nn",
                  batch, length, model.headSize)};
}

static Layer drawGemm(Dice &dice) {
  Transformer model = Transformer::draw(dice);
  if (dice.chance(8))
    return drawHeadProduct(dice, model, alignTo(model.drawLength(dice), 8));
  model.vocabulary = alignTo(model.vocabulary, 64);
  Linear linear = drawLinear(dice, model);
  if (!model.family->experts.empty() &&
      llvm::is_contained({"up", "down"}, linear.name)) {
    int64_t experts = dice.pick({4, 8, 16, 32});
    int64_t tokens = dice.count(8, 4096);
    return {model.getName("experts-" + linear.name.str()), drawHalfType(dice),
            formatv("batch={0} m={1} n={2} k={3} layout=nt", experts, tokens,
                    linear.outputs, linear.inputs)};
  }
  Layer layer = drawPass(dice, model, linear);
  if (layer.shape.ends_with("nt") && dice.chance(15))
    layer.dtype = dice.pickWord({"e4m3", "e4m3", "i8", "tf32"});
  return layer;
}

/// Rows that are no multiple of 16 bytes come from a class token, a vocabulary
/// that nobody padded, or a pruned MLP.
static Layer drawOddGemm(Dice &dice) {
  while (true) {
    Transformer model = Transformer::draw(dice);
    int64_t length = model.drawLength(dice);
    if (length % 8 != 0 && dice.chance(30))
      return drawHeadProduct(dice, model, length);
    model.mlp = model.mlp * dice.between(50, 95) / 100;
    Linear linear = drawLinear(dice, model);
    if (linear.outputs % 8 != 0 || linear.inputs % 8 != 0)
      return drawPass(dice, model, linear);
  }
}

static Conv drawResNetLayer(Dice &dice) {
  int64_t stage = dice.between(0, 3);
  int64_t side = dice.pick({160, 224, 224, 256, 288, 384}) / 4 >> stage;
  int64_t width = 64 << stage;
  int64_t inner = width * dice.pick({1, 1, 1, 2});
  int64_t batch = dice.count(1, 256);
  std::vector<int64_t> image(2, side), before(2, 2 * side);
  return dice.pickFrom<Conv>(
      {{"resnet-3x3", batch, image, inner, inner},
       {"resnet-3x3", batch, image, width, width},
       {"resnet-reduce", batch, image, 4 * width, inner, 1},
       {"resnet-expand", batch, image, inner, 4 * width, 1},
       {"resnet-down", batch, before, inner, inner, 3, 2},
       {"resnet-shortcut", batch, before, 2 * width, 4 * width, 1, 2}});
}

static Conv drawVggLayer(Dice &dice) {
  int64_t stage = dice.between(1, 4);
  int64_t side = 224 >> stage;
  int64_t outputs = std::min<int64_t>(64 << stage, 512);
  int64_t inputs = dice.chance(40) ? 32 << stage : outputs;
  return {"vgg", dice.count(1, 128), {side, side}, inputs, outputs};
}

static Conv drawUNetLayer(Dice &dice) {
  int64_t level = dice.between(0, 3);
  int64_t side = dice.pick({32, 64, 96, 128, 256}) >> level;
  int64_t width = dice.pick({64, 128, 192, 320}) << std::min<int64_t>(level, 2);
  int64_t batch = dice.count(1, 64);
  std::vector<int64_t> image(2, side);
  return dice.pickFrom<Conv>({{"unet-3x3", batch, image, width, width},
                              {"unet-join", batch, image, 2 * width, width},
                              {"unet-skip", batch, image, 2 * width, width, 1},
                              {"unet-down", batch, image, width, width, 3, 2}});
}

/// Detection and segmentation: a few large images that need not be square.
static Conv drawDenseLayer(Dice &dice) {
  int64_t level = dice.between(0, 3);
  std::vector<int64_t> image = dice.pickFrom<std::vector<int64_t>>(
      {{512, 512}, {640, 640}, {800, 1344}, {512, 1024}});
  for (int64_t &side : image)
    side /= 4 << level;
  int64_t width = dice.pick({32, 48, 64, 80}) << level;
  int64_t dilation = dice.pick({2, 4, 6});
  int64_t batch = dice.count(1, 32);
  return dice.pickFrom<Conv>(
      {{"fpn-3x3", batch, image, 256, 256},
       {"fpn-lateral", batch, image, 256 << level, 256, 1},
       {"yolo-3x3", batch, image, width, width},
       {"yolo-down", batch, image, width, 2 * width, 3, 2},
       {"deeplab", batch, image, 128 << level, 256, 3, 1, dilation}});
}

static Conv drawVideoLayer(Dice &dice) {
  int64_t stage = dice.between(0, 3);
  int64_t frames = dice.pick({16, 32}) >> stage;
  int64_t side = dice.pick({56, 64}) >> stage;
  int64_t width = 64 << stage;
  return {"video", dice.count(1, 32), {frames, side, side}, width, width};
}

static Conv drawAudioLayer(Dice &dice) {
  int64_t width = dice.pick({256, 384, 512, 768, 1024, 1280});
  int64_t frames = 100 * dice.between(5, 30);
  int64_t filter = dice.pick({3, 3, 5, 7});
  int64_t stride = dice.between(1, 2);
  return {"audio", dice.count(1, 64), {frames}, width, width, filter, stride};
}

static Layer drawConv(Dice &dice) {
  Conv conv = dice.pickFrom<Conv (*)(Dice &)>(
      {drawResNetLayer, drawResNetLayer, drawResNetLayer, drawResNetLayer,
       drawVggLayer, drawUNetLayer, drawUNetLayer, drawDenseLayer,
       drawDenseLayer, drawVideoLayer, drawAudioLayer})(dice);
  StringRef pass = dice.pickWord({"fprop", "dgrad", "wgrad"});
  std::vector<int64_t> filter(conv.image.size(), conv.filter);
  return {conv.name, drawHalfType(dice),
          formatv("pass={0} n={1} in={2:$[x]} c={3} k={4} filter={5:$[x]} "
                  "stride={6} dilation={7} pad={8}",
                  pass, conv.batch, llvm::iterator_range(conv.image),
                  conv.inputs, conv.outputs, llvm::iterator_range(filter),
                  conv.stride, conv.dilation, conv.filter / 2 * conv.dilation)};
}

static Layer drawAttention(Dice &dice) {
  Transformer model = Transformer::draw(dice);
  StringRef phase =
      model.isDecoder()
          ? dice.pickWord({"prefill", "prefill", "chunk", "decode", "decode"})
          : "encoder";
  int64_t batch = dice.count(1, phase == "decode" ? 256 : 32);
  int64_t queries = model.drawLength(dice), keys = queries;
  if (phase == "chunk") {
    queries = dice.powerOfTwo(64, 2048);
    keys = queries + dice.count(512, 32768);
  } else if (phase == "decode") {
    // Speculative decoding checks a few tokens at once.
    queries = dice.chance(80) ? 1 : dice.between(2, 8);
    keys = dice.count(256, 131072);
  }
  return {model.getName(phase), drawHalfType(dice),
          formatv("batch={0} heads={1} kv_heads={2} seq={3} kv_seq={4} dim={5} "
                  "causal={6}",
                  batch, model.heads, model.kvHeads, queries, keys,
                  model.headSize, model.isDecoder() && queries > 1 ? 1 : 0)};
}

static Layer drawRowKernel(Dice &dice) {
  Transformer model = Transformer::draw(dice);
  int64_t tokens = dice.count(16, 65536);
  int64_t length = model.drawLength(dice);
  int64_t heads = model.heads * dice.powerOfTwo(1, 32);
  struct Rows {
    StringRef name;
    int64_t rows, cols;
  };
  std::vector<Rows> choices = {
      {"scores-softmax", heads * length, length},
      {"logits-softmax", tokens, model.vocabulary},
      {"rmsnorm", tokens, model.width},
      {"rmsnorm", tokens, model.width},
      {"head-rmsnorm", tokens * model.heads, model.headSize},
      {"tokens-transpose", static_cast<int64_t>(alignTo(tokens, 8)),
       model.width},
      {"weights-transpose", model.mlp, model.width}};
  if (!model.family->experts.empty())
    choices.push_back(
        {"router-softmax", tokens, dice.pick(model.family->experts)});
  const Rows &rows = dice.pickFrom<Rows>(choices);
  StringRef dtype = dice.pickWord({"bf16", "bf16", "f16", "f32"});
  // The probabilities of a vocabulary are below the normal range of f16.
  if (dtype == "f16" && rows.name == "logits-softmax")
    dtype = "f32";
  return {model.getName(rows.name), dtype,
          formatv("rows={0} cols={1}", rows.rows, rows.cols)};
}

/// True for up to 2 GB, and `maxFlops` at the rate of 16-bit types.
static bool isAffordable(const Request &request, double maxFlops) {
  constexpr int64_t maxBytes = 2'000'000'000;
  std::vector<Operand> operands = request.getOperands();
  int64_t bytes = 0;
  for (const Operand &operand : operands)
    bytes += llvm::product_of(operand.shape) * getElementBytes(operand.type);
  return bytes <= maxBytes &&
         request.getFlops() * getElementBytes(operands[0].type) <= 2 * maxFlops;
}

std::vector<Workload> tile::drawWorkloads(size_t count, uint64_t seed) {
  struct Suite {
    StringRef name;
    Layer (*draw)(Dice &);
    /// Keeps both sides within about 3 ms on an H100.
    double maxFlops;
  };
  constexpr Suite gemm{"gemm", drawGemm, 1.8e12},
      odd{"gemm-odd", drawOddGemm, 4e11}, conv{"conv", drawConv, 5e11},
      attention{"attention", drawAttention, 1.2e12},
      rows{"rowwise", drawRowKernel, 1e12};
  constexpr Suite turns[] = {gemm, conv, attention, rows, gemm, odd,
                             conv, gemm, attention, rows, gemm};

  std::vector<Workload> workloads;
  for (size_t row = 1; row <= count; ++row) {
    const Suite &suite = turns[(row - 1) % std::size(turns)];
    Dice dice(std::seed_seq{seed, seed >> 32, uint64_t{row}});
    while (workloads.size() < row) {
      Layer layer = suite.draw(dice);
      Status added =
          addWorkloads(formatv("seed {0}, row {1}", seed, row),
                       {suite.name.str(), formatv("{0}-{1}", row, layer.name),
                        layer.dtype.str(), layer.shape},
                       workloads);
      if (!added || !isAffordable(*workloads.back().request, suite.maxFlops))
        workloads.resize(row - 1);
    }
  }
  return workloads;
}
