//===- StandardLibraryTest.cpp - The standard modules' functions ----------===//

#include "Harness.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

using namespace tile;
using enum ElementType;

namespace {
class StandardLibrary : public OnPlatform {};
} // namespace

INSTANTIATE_TEST_SUITE_P(, StandardLibrary,
                         testing::ValuesIn(getMainPlatforms()),
                         getPlatformName);

TEST_P(StandardLibrary, Activations) {
  const char *text = R"(
    import activations;
    kernel activate(x: f32[N], y: f32[8, N]) {
      let functions = [relu, leaky_relu, sigmoid, silu, gelu, gelu_tanh, softplus,
                       fn(v) { return softcap(v, 3); }];
      grid i in tiles(N, 32) {
        unroll for n in 0..len(functions) {
          y[n, i] = functions[n](x[i]);
        }
      }
    })";
  auto value = [](const Index &x) {
    return std::pow(static_cast<double>(x.back() - 20) / 4, 3);
  };
  auto y = [&](const Index &place) {
    double x = value(place);
    double inner =
        std::sqrt(2 / std::numbers::pi) * (x + (0.044715 * x * x * x));
    return std::array{std::max(x, 0.0),
                      x < 0 ? x / 100 : x,
                      1 / (1 + std::exp(-x)),
                      x / (1 + std::exp(-x)),
                      x * (1 + std::erf(x / std::numbers::sqrt2)) / 2,
                      x * (1 + std::tanh(inner)) / 2,
                      std::log1p(std::exp(x)),
                      3 * std::tanh(x / 3)}[place[0]];
  };
  run(text, {makeArray(F32, {41}, value), makeOutput(F32, {8, 41})},
      {{1, y, 1e-6}});
}

/// The known answers of Random123's Philox 4x32-10.
TEST_P(StandardLibrary, Philox) {
  const char *text = R"(
    import random;
    kernel known(y: i32[3, 4]) {
      grid n in 0..1 {
        y[0, :] = stack(philox(n, n), 0);
        y[1, :] = stack(philox(n - 1, -1, -1), 0);
        y[2, :] = stack(philox(0x299f31d0a4093822, 0x85a308d3243f6a88 + n, 0x0370734413198a2e), 0);
      }
    })";
  static constexpr uint32_t words[3][4] = {
      {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8},
      {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd},
      {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}};
  run(text, {makeOutput(I32, {3, 4})},
      {{0, [](const Index &x) {
          return static_cast<int32_t>(words[x[0]][x[1]]);
        }}});
}

TEST_P(StandardLibrary, RandomNumbersHaveTheirMoments) {
  const char *text = R"(
    import random;
    let COUNT = 20000;
    kernel moments(y: f32[6]) {
      grid {
        var sums = zeros(6);
        for i in tiles(COUNT, 512) {
          let u, z = uniform(7, i), normal(7, i, 1);
          let kept = dropout(ones(i), 0.25, 8, i);
          sums += stack([u, u * u, z, z * z, kept, f32(kept == 0)], 0).sum(1);
        }
        y[:] = sums / COUNT;
      }
    })";
  // Three standard deviations of the least certain, z * z.
  run(text, {makeOutput(F32, {6})},
      {{0,
        [](const Index &x) {
          return std::array{0.5, 1.0 / 3, 0.0, 1.0, 1.0, 0.25}[x[0]];
        },
        0.015}});
}

TEST_P(StandardLibrary, TopK) {
  const char *text = R"(
    import topk;
    kernel best(x: f32[4, 50], n: i64, values: f32[4, 3], places: i32[4, 4]) {
      grid {
        var top = zeros(4, 3), full(-1, 4, 3, dtype = i64);
        for j in tiles(n, 16) {
          top = topk_merge(top, topk(x[:, j], 3));
        }
        values[:, :] = where(top[1] < 0, 99, top[0]);
        places[:, 0..3] = top[1];
        for j in tiles(n, 64) {
          places[:, 3] = argmax(x[:, j]);
        }
      }
    })";
  // Ties, a NaN, and a row of -inf.
  auto value = [](const Index &x) -> double {
    if (x[1] >= 34)
      return 1000;
    if (x[0] == 3 || (x[0] == 2 && x[1] == 20))
      return x[0] == 3 ? -INFINITY : NAN;
    return static_cast<double>(((x[1] * 7) + x[0]) % 13);
  };
  for (int64_t n : {34, 2}) {
    auto place = [&](const Index &x) -> int64_t {
      std::vector<std::pair<double, int64_t>> order;
      order.reserve(n);
      for (int64_t j = 0; j < n; ++j)
        order.emplace_back(
            std::isnan(value({x[0], j})) ? -INFINITY : -value({x[0], j}), j);
      std::ranges::sort(order);
      return x[1] % 3 < n ? order[x[1] % 3].second : -1;
    };
    run(text,
        {makeArray(F32, {4, 50}, value), Array::createScalar(I64, n),
         makeOutput(F32, {4, 3}), makeOutput(I32, {4, 4})},
        {{2,
          [&](const Index &x) {
            return place(x) < 0 ? 99 : value({x[0], place(x)});
          }},
         {3, place}});
  }
}

TEST_P(StandardLibrary, OnlineSoftmaxTakesEmptyAndMaskedParts) {
  const char *text = R"(
    import softmax;
    kernel mean(s: f32[16, 60], v: f16[60, 16], o: f32[16, 16], lse: f32[16], p: f32[2, 16, 60]) {
      grid {
        let rows = arange(16)[:, None];
        fn part(keys) {
          var state = softmax_start(16, 16);
          for j in tiles(keys, 16) {
            state = softmax_step(state, s[:, j], v[j, :], j < 3 * rows);
          }
          return state;
        }
        let state = softmax_merge(softmax_merge(part(0..0), part(0..21)),
                                  softmax_merge(part(21..50), part(9..3)));
        o[:, :] = softmax_mean(state);
        lse[:] = softmax_logsumexp(state);
        for j in tiles(50, 64) {
          let seen = where(j < 3 * rows, s[:, j], -inf);
          p[0, :, j] = softmax(seen);
          p[1, :, j] = softmax_weights(softmax_merge(softmax_step(softmax_start(16), seen), softmax_start(16)), seen);
        }
      }
    })";
  // Row i sees 3 * i keys. The others' scores are NaN, and so are unseen
  // values.
  Array finite = makeRandom(F32, {16, 60});
  Array s = makeArray(F32, {16, 60}, [&](const Index &x) {
    return x[1] < 3 * x[0] ? (4 * at(finite, x)) + 200 : NAN;
  });
  Array v = makeArray(F16, {60, 16}, [&](const Index &x) {
    return x[0] < 45 ? at(finite, {x[1], x[0]}) : NAN;
  });
  auto total = [&](int64_t i) {
    return sumOver(3 * i, [&](int64_t j) { return std::exp(at(s, {i, j})); });
  };
  auto weight = [&](int64_t i, int64_t j) {
    return j < 3 * i ? std::exp(at(s, {i, j})) / total(i) : 0;
  };
  auto o = [&](const Index &x) {
    return sumOver(3 * x[0], [&](int64_t j) {
      return weight(x[0], j) * at(v, {j, x[1]});
    });
  };
  run(text,
      {s, v, makeOutput(F32, {16, 16}), makeOutput(F32, {16}),
       makeOutput(F32, {2, 16, 60})},
      {{2, o, 1e-3},
       {3, [&](const Index &x) { return std::log(total(x[0])); }, 1e-6},
       {4, [&](const Index &x) { return x[2] < 50 ? weight(x[1], x[2]) : NAN; },
        1e-6}});
}

TEST_P(StandardLibrary, ALoopIsSplitByItsMerge) {
  const char *text = R"(
    import softmax;
    kernel logsumexp(x: f32[M, V], y: f32[M]) {
      grid i in tiles(M, 2) {
        var state = softmax_start(i);
        for j in tiles(V, 64) with(split = 5, merge = softmax_merge) {
          state = softmax_step(state, x[i, j]);
        }
        y[i] = softmax_logsumexp(state);
      }
    })";
  // Two of the parts are empty.
  Array x = makeRandom(F32, {3, 150});
  auto y = [&](const Index &i) {
    return std::log(
        sumOver(150, [&](int64_t j) { return std::exp(at(x, {i[0], j})); }));
  };
  run(text, {x, makeOutput(F32, {3})}, {{1, y, 1e-6}});
  EXPECT_NE(take(compile({text}, {.explain = true}))
                .explanation.find("split into 5 parts"),
            std::string::npos);
}
