//===- KernelsTest.cpp - The examples against their mathematics -----------===//

#include "Harness.h"

#include <algorithm>
#include <cmath>

using namespace tile;
using enum ElementType;

namespace {
/// With the sizes that the compiler chooses.
class EveryTarget : public OnPlatform {};
/// With other sizes, and with none at all.
class MainTargets : public OnPlatform {};
} // namespace

INSTANTIATE_TEST_SUITE_P(, EveryTarget, testing::ValuesIn(getEveryPlatform()),
                         getPlatformName);
INSTANTIATE_TEST_SUITE_P(, MainTargets, testing::ValuesIn(getMainPlatforms()),
                         getPlatformName);

static void checkMatmul(const std::string &platform, int64_t m, int64_t n,
                        int64_t k, const Definitions &definitions = {},
                        bool specialize = true) {
  Array a = makeRandom(F16, {m, k}, 8 - (k % 8));
  Array b = makeRandom(F16, {n, k});
  auto c = [&](const Index &x) {
    return sumOver(
        k, [&](int64_t p) { return at(a, {x[0], p}) * at(b, {x[1], p}); });
  };
  expectResults(platform, readExample("matmul.tile", definitions),
                {a, b, makeOutput(F32, {m, n})}, {{2, c, 1e-5}}, specialize);
}

TEST_P(EveryTarget, Matmul) { checkMatmul(GetParam(), 131, 37, 72); }

TEST_P(MainTargets, Matmul) {
  checkMatmul(GetParam(), 67, 35, 53, {{"i", "64"}, {"j", "24"}, {"k", "16"}},
              false);
  checkMatmul(GetParam(), 20, 40, 200,
              {{"M", "20"},
               {"N", "40"},
               {"K", "200"},
               {"WARPS", "2"},
               {"STAGES", "2"},
               {"SPLIT", "3"}});
  checkMatmul(GetParam(), 5, 3, 0, {{"i", "16"}, {"j", "16"}});
  checkMatmul(GetParam(), 0, 3, 8, {{"M", "0"}, {"j", "16"}});
}

/// The mean of `value` over `count` keys, weighted by the softmax of their
/// scores with the query at `x`. The weights are kept for the rest of its row.
static double attend(const Array &q, const Index &x, int64_t count,
                     std::vector<double> &weights,
                     const std::function<double(int64_t, int64_t)> &key,
                     const std::function<double(int64_t)> &value) {
  if (count <= 0)
    return 0;
  int64_t dim = q.getShape()[3];
  weights.resize(count);
  for (int64_t j = 0; j < count && x[3] == 0; ++j) {
    double score = sumOver(dim, [&](int64_t d) {
      return at(q, {x[0], x[1], x[2], d}) * key(j, d);
    });
    weights[j] = std::exp(score / std::sqrt(dim));
  }
  return sumOver(count, [&](int64_t j) { return weights[j] * value(j); }) /
         sumOver(count, [&](int64_t j) { return weights[j]; });
}

static void checkAttention(const std::string &platform, const Index &shape,
                           const Definitions &definitions = {}) {
  Array q = makeRandom(BF16, shape);
  Array k = makeRandom(BF16, shape);
  Array v = makeRandom(BF16, shape);
  std::vector<double> weights;
  auto o = [&](const Index &x) {
    auto key = [&](int64_t j, int64_t d) { return at(k, {x[0], x[1], j, d}); };
    return attend(q, x, x[2] + 1, weights, key,
                  [&](int64_t j) { return at(v, {x[0], x[1], j, x[3]}); });
  };
  expectResults(platform, readExample("attention.tile", definitions),
                {q, k, v, makeOutput(BF16, shape)}, {{3, o, 5e-3}});
}

TEST_P(EveryTarget, Attention) { checkAttention(GetParam(), {1, 2, 71, 128}); }

TEST_P(MainTargets, Attention) {
  // The keys' range then ends inside a tile, and inside the array.
  checkAttention(GetParam(), {2, 1, 139, 32},
                 {{"D", "32"}, {"i", "64"}, {"j", "48"}});
  checkAttention(GetParam(), {1, 1, 0, 32}, {{"D", "32"}});
}

static void checkCrossEntropy(const std::string &platform, int64_t m, int64_t v,
                              const Definitions &definitions = {}) {
  Array finite = makeRandom(BF16, {m, v});
  // Whole tiles of the first row are -inf.
  Array logits = makeArray(BF16, {m, v}, [&](const Index &x) {
    return x[0] == 0 && x[1] < v - 2 ? -INFINITY : 8 * at(finite, x);
  });
  Array labels = makeArray(I32, {m}, [&](const Index &x) {
    return x[0] % 3 == 1 ? -100 : v - 1 - (x[0] * 7 % v);
  });
  auto loss = [&](const Index &x) {
    auto label = static_cast<int64_t>(at(labels, x));
    double total =
        sumOver(v, [&](int64_t j) { return std::exp(at(logits, {x[0], j})); });
    return label < 0 ? 0 : std::log(total) - at(logits, {x[0], label});
  };
  auto mean = [&](const Index &) {
    return 2 + sumOver(m, [&](int64_t i) {
             return loss({i}) / static_cast<double>(m);
           });
  };
  expectResults(platform, readExample("cross_entropy.tile", definitions),
                {logits, labels, makeOutput(F32, {m}),
                 makeArray(F32, {1}, [](const Index &) { return 2; })},
                {{2, loss, 1e-5}, {3, mean, 1e-5}});
}

TEST_P(EveryTarget, CrossEntropy) { checkCrossEntropy(GetParam(), 7, 1501); }

TEST_P(MainTargets, CrossEntropy) {
  checkCrossEntropy(GetParam(), 11, 250, {{"i", "3"}, {"WIDTH", "96"}});
  checkCrossEntropy(GetParam(), 2, 64, {{"i", "1"}, {"V", "64"}});
  checkCrossEntropy(GetParam(), 0, 5);
}

static void checkSwiglu(const std::string &platform,
                        const std::vector<int> &starts, int64_t rows,
                        const Definitions &definitions = {}) {
  constexpr int64_t count = 19, n = 40, k = 72;
  int64_t experts = std::ssize(starts) - 1;
  // The last token is NaN, and only entries of no expert name it.
  Array finite = makeRandom(BF16, {count, k});
  Array x = makeArray(BF16, {count, k}, [&](const Index &place) {
    return place[0] == count - 1 ? NAN : at(finite, place);
  });
  Array gate = makeRandom(BF16, {experts, n, k});
  Array up = makeRandom(BF16, {experts, n, k});
  auto isUsed = [&](int64_t r) {
    return r >= starts.front() && r < starts.back();
  };
  Array tokens = makeArray(I32, {rows}, [&](const Index &r) {
    return isUsed(r[0]) ? r[0] * 5 % (count - 1) : count - 1;
  });
  auto y = [&](const Index &place) -> double {
    if (!isUsed(place[0]))
      return NAN;
    int64_t e = std::ranges::upper_bound(starts, place[0]) - starts.begin() - 1;
    auto token = static_cast<int64_t>(at(tokens, {place[0]}));
    auto project = [&](const Array &weights) {
      return sumOver(k, [&](int64_t p) {
        return at(x, {token, p}) * at(weights, {e, place[1], p});
      });
    };
    return project(gate) / (1 + std::exp(-project(gate))) * project(up);
  };
  expectResults(
      platform, readExample("expert_swiglu.tile", definitions),
      {x, gate, up, makeIntegers(starts), tokens, makeOutput(BF16, {rows, n})},
      {{5, y, 5e-3}});
}

TEST_P(EveryTarget, ExpertSwiglu) {
  checkSwiglu(GetParam(), {2, 2, 133, 134, 134, 141}, 145);
}

TEST_P(MainTargets, ExpertSwiglu) {
  const Definitions small = {{"r", "16"}, {"j", "16"}, {"k", "32"}};
  checkSwiglu(GetParam(), {0, 33, 33, 49, 50}, 50, small);
  checkSwiglu(GetParam(), {3, 3, 3}, 5, small);
  checkSwiglu(GetParam(), {0}, 0, small);
}

static void checkPagedDecode(const std::string &platform,
                             const std::vector<int> &lengths, int64_t dim,
                             const Definitions &definitions = {}) {
  constexpr int64_t heads = 2, group = 4, page = 16, longest = 7;
  int64_t batch = std::ssize(lengths);
  int64_t count = batch * longest;
  // Pages lie backwards. The slots past a length hold NaN, and the table's
  // entries past it any number.
  auto findPage = [&](int64_t b, int64_t j) {
    return count - 1 - (b * longest) - (j / page);
  };
  Array pages = makeArray(I32, {batch, longest}, [&](const Index &x) {
    return x[1] * page < lengths[x[0]] ? findPage(x[0], x[1] * page)
                                       : (x[1] - 4) * 500'000'000;
  });
  auto makeCache = [&] {
    Array finite = makeRandom(BF16, {count, page, heads, dim});
    return makeArray(BF16, finite.getShape(), [&](const Index &x) {
      int64_t number = count - 1 - x[0];
      return (number % longest * page) + x[1] < lengths[number / longest]
                 ? at(finite, x)
                 : NAN;
    });
  };
  Array q = makeRandom(BF16, {batch, heads, group, dim});
  Array keys = makeCache();
  Array values = makeCache();
  std::vector<double> weights;
  auto o = [&](const Index &x) {
    auto read = [&](const Array &cache, int64_t j, int64_t d) {
      return at(cache, {findPage(x[0], j), j % page, x[1], d});
    };
    auto key = [&](int64_t j, int64_t d) { return read(keys, j, d); };
    return attend(q, x, lengths[x[0]], weights, key,
                  [&](int64_t j) { return read(values, j, x[3]); });
  };
  expectResults(platform, readExample("paged_decode.tile", definitions),
                {q, keys, values, pages, makeIntegers(lengths),
                 makeOutput(BF16, q.getShape())},
                {{5, o, 5e-3}});
}

TEST_P(EveryTarget, PagedDecode) {
  checkPagedDecode(GetParam(), {0, 75, 1}, 128);
}

TEST_P(MainTargets, PagedDecode) {
  // A tile of one page is a window, and the others are gathered.
  for (const char *keys : {"16", "48"})
    checkPagedDecode(GetParam(), {37, -3, 96}, 32, {{"D", "32"}, {"j", keys}});
  checkPagedDecode(GetParam(), {}, 32, {{"D", "32"}});
}
