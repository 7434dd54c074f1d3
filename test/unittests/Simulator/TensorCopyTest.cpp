//===- TensorCopyTest.cpp - im2col, and copies with traversal strides -----===//

#include "Harness.h"

#include <numeric>
#include <random>

using namespace tile;
using namespace tile::sim;

using Words = std::vector<uint32_t>;

namespace {
/// One copy between shared memory and a dense tensor of 4-byte elements, which
/// are numbered from 1.
struct TensorCopy {
  size_t countTileWords() const;
  std::string getPtx() const;
  /// Returns the tile of each block after a load, or the tensor after a store.
  Result<Words> run(Harness &&harness = Harness()) const;

  /// Without a base or strides.
  TensorMapSpec spec;
  std::vector<int> origin, offsets = {};
  bool isStore = false;
  /// The first block of the cluster loads for all.
  unsigned blocks = 1;
  std::string target = "sm_90a", modifier = {};
};
} // namespace

static std::string join(const auto &values) {
  std::string text;
  for (const auto &value : values)
    text += concat(text.empty() ? "{" : ", ", value);
  return text + "}";
}

size_t TensorCopy::countTileWords() const {
  if (spec.im2col)
    return spec.im2col->channelsPerPixel * spec.im2col->pixelsPerColumn;
  size_t words = 1;
  for (size_t axis = 0; axis < spec.box.size(); ++axis)
    words *= (spec.box[axis] - 1) / spec.traversalStrides[axis] + 1;
  return words;
}

std::string TensorCopy::getPtx() const {
  size_t bytes = 4 * countTileWords();
  auto forEachWord = [&](std::string_view code) {
    return concat("mov.b32 %r0, 0; word: add.u32 %r1, %smem, %r0;", code,
                  "add.u32 %r0, %r0, 4; setp.lt.u32 %p1, %r0, ", bytes,
                  "; @%p1 bra word;");
  };
  std::string opcode = concat("cp.async.bulk.tensor.", origin.size(), "d");
  std::string tensor = concat("[%rd0, ", join(origin), "]");
  std::string barrier = concat("[%smem+", bytes, "]");
  std::string body = "cvta.param.u64 %rd0, map;";
  if (isStore) {
    body += concat(forEachWord("not.b32 %r2, %r0; st.shared.b32 [%r1], %r2;"),
                   "fence.proxy.async;", opcode, ".global.shared::cta",
                   spec.im2col ? ".im2col_no_offs" : "", ".bulk_group ", tensor,
                   ", [%smem]; cp.async.bulk.commit_group;"
                   "cp.async.bulk.wait_group 0;");
  } else {
    constexpr const char *meet =
        "barrier.cluster.arrive; barrier.cluster.wait;";
    std::vector<std::string> registers;
    for (int offset : offsets) {
      registers.push_back(concat("%h", registers.size() + 1));
      body += concat("mov.b16 ", registers.back(), ", ", offset, ";");
    }
    body += concat(
        "mbarrier.init.shared.b64 ", barrier,
        ", 1; fence.mbarrier_init.release.cluster; fence.proxy.async;"
        "mbarrier.arrive.expect_tx.shared.b64 %rd1, ",
        barrier, ", ", bytes, ";", meet, "mov.b16 %h0, ", (1 << blocks) - 1,
        "; setp.eq.u32 %p0, %block, 0; @%p0 ", opcode,
        ".shared::cluster.global", offsets.empty() ? "" : ".im2col",
        ".mbarrier::complete_tx::bytes",
        blocks > 1 ? ".multicast::cluster" : "", modifier, " [%smem], ", tensor,
        ", ", barrier, offsets.empty() ? "" : ", " + join(registers),
        blocks > 1 ? ", %h0" : "",
        // A wrong count of bytes must not hang a GPU.
        "; mov.b32 %r3, 0; again: add.u32 %r3, %r3, 1;"
        "setp.gt.u32 %p2, %r3, 1000000; @%p2 trap;"
        "mbarrier.test_wait.shared.b64 %p0, ",
        barrier, ", %rd1; @!%p0 bra again;", "mad.wide.u32 %a, %block, ", bytes,
        ", %a;",
        forEachWord("ld.shared.b32 %r2, [%r1]; st.global.b32 [%a], %r2;"
                    "add.u64 %a, %a, 4;"),
        meet);
  }
  return makeKernel(target, body, ", .param .align 64 .b8 map[128]");
}

Result<Words> TensorCopy::run(Harness &&harness) const {
  TensorMapSpec map = spec;
  uint64_t words = 1;
  for (uint64_t size : spec.sizes)
    map.strides.push_back(4 * (words *= size));
  map.strides.pop_back();
  Words tensor(words);
  std::iota(tensor.begin(), tensor.end(), 1);
  map.base = harness.upload(std::as_bytes(std::span(tensor)));
  if (Result<TensorMap> encoded = harness.device->encodeTensorMap(map);
      !encoded)
    return encoded.error();
  uint32_t tileWords = countTileWords();
  DeviceAddress tiles = harness.addZeros(size_t(4) * tileWords * blocks);
  harness.addTensorMap(map);
  std::string error =
      harness.run(getPtx(), {1, 4 * tileWords + 8, blocks}, blocks);
  if (!error.empty())
    return Error{error};
  return isStore ? harness.download<uint32_t>(map.base, words)
                 : harness.download<uint32_t>(tiles, tileWords * blocks);
}

static TensorCopy makeIm2col(std::vector<uint64_t> sizes,
                             Im2colWindow<int64_t> window,
                             std::vector<int> origin, std::vector<int> offsets,
                             Words steps = {}) {
  return {
      {0, 4, std::move(sizes), {}, {}, 0, std::move(steps), std::move(window)},
      std::move(origin),
      std::move(offsets)};
}

/// For a tensor of four channels: the number of each pixel from 1, or 0.
static Words getPixels(const TensorCopy &copy) {
  Result<Words> words = copy.run();
  if (!words)
    return ADD_FAILURE() << words.error().message, Words();
  Words pixels;
  for (size_t last = 3; last < words->size(); last += 4)
    pixels.push_back((*words)[last] / 4);
  return pixels;
}

TEST(TensorCopyTest, Im2colWrapsRoundRowsAndImages) {
  EXPECT_EQ(getPixels(makeIm2col({4, 4, 4, 2}, {{-1, -1}, {-1, -1}, 4, 16},
                                 {0, 2, 1, 0}, {0, 0})),
            (Words{7, 0, 9, 10, 11, 0, 0, 0, 0, 0, 17, 18, 19, 0, 21, 22}));
  // The places are -2, 0 and 2, and the tap is one further.
  EXPECT_EQ(getPixels(makeIm2col({4, 5, 2}, {{-2}, {-1}, 4, 7}, {0, 0, 0}, {1},
                                 {1, 2, 1})),
            (Words{2, 4, 0, 7, 9, 0, 0}));
  EXPECT_EQ(
      getPixels(makeIm2col({4, 2, 2, 3, 2}, {{0, 0, 0}, {-1, 0, -1}, 4, 5},
                           {0, 0, 1, 0, 0}, {1, 0, 1})),
      (Words{8, 10, 12, 18, 20}));
}

TEST(TensorCopyTest, Im2colReachesEveryBlockOfAMulticast) {
  TensorCopy copy = makeIm2col({4, 3, 1}, {{-1}, {0}, 4, 3}, {0, -1, 0}, {0});
  copy.blocks = 2;
  EXPECT_EQ(getPixels(copy), (Words{0, 1, 2, 0, 1, 2}));
  copy.target = "sm_100a";
  copy.modifier = ".cta_group::1";
  EXPECT_EQ(getPixels(copy), (Words{0, 1, 2, 0, 1, 2}));
}

TEST(TensorCopyTest, ATraversalStrideSkipsRows) {
  TensorCopy copy{{0, 4, {4, 6, 3}, {}, {4, 5, 3}, 0, {1, 3, 2}}, {0, 3, 0}};
  EXPECT_EQ(getPixels(copy), (Words{4, 0, 16, 0}));
  copy.isStore = true;
  Words written = getPixels(copy);
  for (uint32_t pixel = 1; pixel <= written.size(); ++pixel)
    EXPECT_EQ(written[pixel - 1] != pixel, pixel == 4 || pixel == 16) << pixel;
}

TEST(TensorCopyTest, EnforcesTheLimitsOfIm2col) {
  const std::vector<uint64_t> sizes = {4, 4, 4, 2};
  auto withWindow = [&](Im2colWindow<int64_t> window, Words steps = {}) {
    return makeIm2col(sizes, std::move(window), {0, 0, 0, 0}, {0, 0},
                      std::move(steps));
  };
  const Im2colWindow<int64_t> window = {{-1, 0}, {-1, 0}, 4, 8};
  TensorCopy store = withWindow(window);
  store.isStore = true;
  const std::pair<TensorCopy, std::string_view> cases[] = {
      {withWindow({{-129, 0}, {0, 0}, 4, 8}), "-129 is not from -128 to 127"},
      {withWindow({{2, 0}, {-2, 0}, 4, 8}), "leave nothing of the size 4"},
      {withWindow({{0}, {0}, 4, 8}), "two corners fewer"},
      {withWindow({{0, 0}, {0, 0}, 260, 8}), "260 channels"},
      {withWindow({{0, 0}, {0, 0}, 4, 1025}), "1025 pixels"},
      {withWindow(window, {1, 9, 1, 1}), "traversal stride 9"},
      {withWindow(window, {2, 1, 1, 1}), "of axis 0 is not 1"},
      {makeIm2col({4, 4, 4, 4, 1}, {{0, 0, 0}, {0, 0, 16}, 4, 8}, {}, {}),
       "16 is not from -16 to 15"},
      {makeIm2col(sizes, window, {0, 3, 0, 0}, {0, 0}),
       "3 of axis 1 is not from -1 to 2"},
      {makeIm2col(sizes, window, {0, 0, 0, 0}, {0, 256}), "more than 8 bits"},
      {makeIm2col(sizes, window, {0, 0, 0, 0}, {}),
       "the tensor map is for im2col"},
      {store, "corners lie outside"}};
  for (const auto &[copy, problem] : cases) {
    Result<Words> words = copy.run();
    ASSERT_FALSE(words) << problem;
    EXPECT_TRUE(mentions(words.error().message, {problem}));
  }
}

/// With unequal corners and strides, a walk that may pass the last image, and
/// channels that may overhang.
static TensorCopy makeRandomCopy(unsigned seed) {
  std::mt19937 generator(seed);
  auto pick = [&](int least, int most) {
    return least + int(generator() % (most - least + 1));
  };
  TensorCopy copy;
  TensorMapSpec &spec = copy.spec;
  copy.isStore = seed % 5 == 4;
  copy.blocks = copy.isStore ? 1 : pick(1, 2);
  uint32_t channels = 4 << pick(0, 3);
  spec.elementBytes = 4;
  spec.swizzleBytes = channels > 4 && pick(0, 1) ? 4 * channels : 0;
  spec.sizes = {4ul * pick(1, 9)};
  spec.traversalStrides = {1};
  copy.origin = {4 * pick(0, 2)};
  if (seed % 3)
    spec.im2col = {{}, {}, channels, 8u * pick(1, 16)};
  else
    spec.box = {channels};
  for (int axes = pick(1, 3); axes > 0; --axes) {
    int size = pick(3, 9), step = pick(1, 3);
    int lower = copy.isStore ? pick(0, 1) : pick(-3, 1);
    int upper = copy.isStore ? pick(-1, 0) : pick(-1, 3);
    spec.sizes.push_back(size);
    spec.traversalStrides.push_back(step);
    copy.origin.push_back(lower +
                          step * pick(0, (size - 1 + upper - lower) / step));
    if (!spec.im2col) {
      spec.box.push_back(pick(1, 5));
      continue;
    }
    spec.im2col->lower.push_back(lower);
    spec.im2col->upper.push_back(upper);
    copy.offsets.push_back(pick(0, 3));
  }
  spec.sizes.push_back(pick(2, 5));
  spec.traversalStrides.push_back(1);
  copy.origin.push_back(pick(0, 1));
  if (!spec.im2col)
    spec.box.push_back(2);
  // A swizzle needs whole groups of eight rows.
  if (copy.countTileWords() % (8 * channels))
    spec.swizzleBytes = 0;
  return copy;
}

TEST(TensorCopyTest, RandomCopiesRunAndAgreeWithTheGpu) {
  for (unsigned seed = 0; seed < 90; ++seed) {
    TensorCopy copy = makeRandomCopy(seed);
    Result<Words> simulated = copy.run();
    ASSERT_TRUE(simulated) << seed << ": " << simulated.error().message;
    if (!getHopper())
      continue;
    Result<Words> real = copy.run(Harness(getHopper()));
    ASSERT_TRUE(real) << seed << ": " << real.error().message;
    EXPECT_EQ(*real, *simulated) << seed << ": " << copy.getPtx();
  }
  if (!getHopper())
    GTEST_SKIP() << "there is no Hopper GPU to compare with";
}
