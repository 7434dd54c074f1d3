//===- FeaturesTest.cpp - What each part of the language means ------------===//

#include "Harness.h"

#include <cmath>

using namespace tile;
using enum ElementType;

namespace {
class Features : public OnPlatform {};
} // namespace

INSTANTIATE_TEST_SUITE_P(, Features, testing::ValuesIn(getMainPlatforms()),
                         getPlatformName);

static Array makeScalar(int64_t value) {
  return Array::createScalar(I64, static_cast<uint64_t>(value));
}

/// Small integers, whose sums are exact.
static double pattern(const Index &index) {
  int64_t mixed = 3;
  for (int64_t each : index)
    mixed = (mixed * 31) + (each * 7);
  return static_cast<double>((mixed % 9) - 4);
}

/// The pattern in the first `valid` columns, and NaN behind them.
static Array makeRows(ElementType type, int64_t rows, int64_t columns,
                      int64_t valid) {
  return makeArray(type, {rows, columns}, [&](const Index &x) {
    return x[1] < valid ? pattern(x) : NAN;
  });
}

TEST_P(Features, ReductionsStopAtTheEnd) {
  const char *text = R"(
    kernel reduce_all(x: f32[3, 40], n: i64, y: f32[9, 3]) {
      grid j in tiles(n, 32) {
        let v = x[:, j] - 5;
        y[0, :] = v.sum(1);
        y[1, :] = v.max(-1);
        y[2, :] = (-v).min(1);
        y[3, :] = where(v < -4, -1.0, 1.0).prod(1);
        y[4, :] = isnan(v).any(1);
        y[5, :] = (v < 0).all(1);
        y[6, :] = reduce(v, 1, fn(a, b) { return a + b + 1; });
        y[7, :] = i8(v).max(1, keepdims = true)[:, 0];
        y[8, :] = (v < 0).sum() + len(j);
      }
    })";
  auto y = [](const Index &x) {
    std::array<double, 9> results = {0, -9, 9, 1, 0, 1, -1, -9, 4 * 21};
    for (int64_t j = 0; j < 21; ++j) {
      double v = pattern({x[1], j}) - 5;
      results[0] += v;
      results[1] = results[7] = std::max(results[1], v);
      results[2] = std::min(results[2], -v);
      results[3] *= v < -4 ? -1 : 1;
      results[6] += v + 1;
    }
    return results[x[0]];
  };
  run(text, {makeRows(F32, 3, 40, 21), makeScalar(21), makeOutput(F32, {9, 3})},
      {{2, y}});
}

TEST_P(Features, TilesOfLiteralsTakeTheTypeThatTheyMeet) {
  const char *text = R"(
    kernel literals(x: f64[4], h: f16[4], y: f64[12, 4]) {
      grid {
        let odd = arange(4) % 2 == 1;
        let choice = where(odd, 0.1, 0.2);
        y[0, :] = choice;
        y[1, :] = x[:] * (odd ? 0.1 : 0.2);
        y[2, :] = odd * 0.1;
        y[3, :] = -choice / 3;
        y[4, :] = where(arange(4) < 2, choice, 0.3)[None, :].T[:, 0];
        y[5, :] = stack([0.1, 0.2, 0.1, 0.2], 0);
        y[6, :] = choice.sum();
        y[7, :] = fma(0.1, 2, 0);
        y[8, :] = x[:] * where(odd, 1, -1);
        // It is rounded once, where a type is written or met.
        y[9, :] = f32(choice);
        y[10, :] = h[:] * where(odd, 1.0 + 2.0 ** -11 + 2.0 ** -40, 2);
        var fixed = choice;
        y[11, :] = fixed;
      }
    })";
  auto y = [](const Index &x) {
    bool isOdd = x[1] % 2 == 1;
    double choice = isOdd ? 0.1 : 0.2;
    return std::array<double, 12>{choice,
                                  choice,
                                  isOdd ? 0.1 : 0,
                                  -choice / 3,
                                  x[1] < 2 ? choice : 0.3,
                                  isOdd ? 0.2 : 0.1,
                                  2 * (0.1 + 0.2),
                                  0.2,
                                  isOdd ? 1.0 : -1.0,
                                  static_cast<float>(choice),
                                  isOdd ? 1 + 0x1p-10 : 2,
                                  static_cast<float>(choice)}[x[0]];
  };
  auto one = [](const Index &) { return 1; };
  run(text,
      {makeArray(F64, {4}, one), makeArray(F16, {4}, one),
       makeOutput(F64, {12, 4})},
      {{2, y, 1e-15}});
}

TEST_P(Features, MaximaKeepNaNUnlessFast) {
  const char *text = R"(
    kernel maxima(x: f32[2, 8], y: f32[4]) {
      grid {
        y[0] = x[0, :].max();
        y[1] = maximum(x[0, 7], 1);
        y[2] = fmax(x[0, 7], 1);
        fastmath { y[3] = exp(x[0, 0] * 0 - inf); }
      }
    })";
  run(text, {makeRows(F32, 2, 8, 7), makeOutput(F32, {4})},
      {{1, [](const Index &x) {
          return std::array<double, 4>{NAN, NAN, 1, 0}[x[0]];
        }}});
}

TEST_P(Features, ScansStopAtTheEnd) {
  const char *text = R"(
    fn then(a, b) { return a[0] * b[0], a[1] * b[0] + b[1]; }
    kernel scans(x: f32[2, 40], n: i64, y: f32[4, 40]) {
      grid j in tiles(n, 32) {
        y[0, j] = x[0, j].cumsum(0);
        y[1, j] = x[0, j].cumsum(0, reverse = true, exclusive = true);
        let gates = where(x[1, j] < 0, -1.0, 1.0);
        y[2, j] = scan([gates, x[0, j]], 0, then)[1];
        y[3, j] = scan([gates, x[0, j]], 0, then, reverse = true)[1];
      }
    })";
  constexpr int64_t n = 19;
  auto y = [](const Index &x) -> double {
    double state = 0;
    bool isReversed = x[0] % 2 == 1;
    for (int64_t step = 0; step < n; ++step) {
      int64_t j = isReversed ? n - 1 - step : step;
      if (x[0] == 1 && j == x[1])
        return state;
      state =
          (x[0] >= 2 && pattern({1, j}) < 0 ? -state : state) + pattern({0, j});
      if (j == x[1])
        return state;
    }
    return NAN;
  };
  run(text, {makeRows(F32, 2, 40, n), makeScalar(n), makeOutput(F32, {4, 40})},
      {{2, y}});
}

TEST_P(Features, ProductsStopAtTheEnd) {
  const char *text = R"(
    kernel products(a: f16[M, 80], b: f16[N, 80], n: i64, c: f32[4, M, N]) {
      grid i in tiles(M, 16), j in tiles(N, 16) {
        var sums = [zeros(i, j)] * 4;
        for k in tiles(n, 32) {
          sums[0] += a[i, k] @ b[j, k].T;
          sums[1] += (a[i, k] + 1) @ b[j, k].T;
          sums[2] += matmul(a[i, k], (b[j, k] + 1).T, where = k[None, :] != i[:, None]);
          sums[3] += (a[i, k] @ b[0, k])[:, None];
        }
        unroll for t in 0..4 {
          c[t, i, j] = sums[t];
        }
      }
    })";
  auto c = [](const Index &x) {
    return sumOver(45, [&](int64_t k) {
      double a = pattern({x[1], k});
      double b = pattern({x[0] == 3 ? 0 : x[2], k});
      return std::array{a * b, (a + 1) * b, k == x[1] ? 0 : a * (b + 1),
                        a * b}[x[0]];
    });
  };
  run(text,
      {makeRows(F16, 19, 80, 45), makeRows(F16, 9, 80, 45), makeScalar(45),
       makeOutput(F32, {4, 19, 9})},
      {{3, c}});
}

TEST_P(Features, IndicesOfEveryKind) {
  const char *text = R"(
    kernel indices(x: f32[M, N], picks: i32[M], y: f32[9, M, N]) {
      grid i in tiles(M, 4), j in tiles(N, 8) {
        y[0, i, j] = x[i + 1, j - 2];
        y[1, i, j] = x[picks[i], j];
        y[2, i, j] = x[i, picks[i]][:, None];
        y[3, i, j] = x[i[:, None], (i[:, None] + 2 * j[None, :]) % N];
        y[4, i, j] = x[(i - 3) / 2 + 1, j % 3];
        y[5, i, j] = x[picks[j], i].T;
        y[6, i, j] = x[picks[i], picks[j], fill = 7];
        y[7, M - 1 - i, j] = x[i, i, None];
        y[8, where(i % 2 == 0, i, -1), j] = x[2, 1..4].sum() + f32(j);
      }
    })";
  constexpr int64_t m = 7, n = 11;
  const std::vector<int> picks = {3, -1, 6, 0, 10, 3, 99};
  auto pick = [&](int64_t i) { return i < m ? picks[i] : 0; };
  auto y = [&](const Index &place) {
    auto x = [](int64_t i, int64_t j, double outside = 0) {
      return i < 0 || i >= m || j < 0 || j >= n ? outside : pattern({i, j});
    };
    int64_t i = place[1], j = place[2];
    return std::array{x(i + 1, j - 2),
                      x(pick(i), j),
                      x(i, pick(i)),
                      x(i, (i + (2 * j)) % n),
                      x(((i + 1) / 2) - 1, j % 3),
                      x(pick(j), i),
                      x(pick(i), pick(j), 7),
                      x(m - 1 - i, m - 1 - i),
                      i % 2 ? NAN
                            : x(2, 1) + x(2, 2) + x(2, 3) +
                                  static_cast<double>(j)}[place[0]];
  };
  run(text,
      {makeArray(F32, {m, n}, pattern), makeIntegers(picks),
       makeOutput(F32, {9, m, n})},
      {{2, y}});
}

TEST_P(Features, DivisionRoundsDown) {
  const char *text = R"(
    kernel divide(by: i64, y: f32[8, 13]) {
      grid {
        let n = arange(13) - 6;
        y[0, :] = n / by;
        y[1, :] = n % by;
        y[2, :] = i32(n) / 4;
        y[3, :] = i32(n) % 4;
        y[4, :] = i8(n) % 3;
        y[5, :] = f32(n) % f32(by);
        y[6, :] = ceildiv(n, 4);
        y[7, :] = -7 / 2 + -7 % 4 * 10 + 2 ** 3 * 100;
      }
    })";
  auto y = [](const Index &x) {
    auto n = static_cast<double>(x[1] - 6);
    auto rest = [&](double by) { return n - (std::floor(n / by) * by); };
    return std::array{std::floor(n / -4),
                      rest(-4),
                      std::floor(n / 4),
                      rest(4),
                      rest(3),
                      rest(-4),
                      std::ceil(n / 4),
                      806.0}[x[0]];
  };
  run(text, {makeScalar(-4), makeOutput(F32, {8, 13})}, {{1, y}});
}

TEST_P(Features, FarIndicesCompareRightly) {
  const char *text = R"(
    kernel compare(far: i64, y: i32[4, 5]) {
      grid i in tiles(5, 4) {
        y[0, i] = i < far;
        y[1, i] = i > -far - 1;
        y[2, i] = i + 4294967296 == 2;
        y[3, i] = 3 - i >= i;
      }
    })";
  run(text,
      {makeScalar(std::numeric_limits<int64_t>::max()),
       makeOutput(I32, {4, 5})},
      {{1,
        [](const Index &x) { return x[0] < 2 || (x[0] == 3 && x[1] < 2); }}});
}

TEST_P(Features, TilesAreRearranged) {
  const char *text = R"(
    kernel rearrange(x: f32[M, 12], row: i64, y: f32[4, M, 12]) {
      grid i in tiles(M, 4) {
        let left, right = x[i, :].split(2, 1);
        y[0, i, :] = concatenate([right, left], 1);
        y[1, i, :] = stack([left, right], -1).reshape(i, 12);
        y[2, i, :] = x[i, :].reshape(i, 3, 4).transpose(0, 2, 1).reshape(i, 12);
        y[3, i, :] = x[i, :][:, row, None] + left[:, 2..3];
      }
    })";
  auto y = [](const Index &x) {
    int64_t j = x[2];
    if (x[0] == 3)
      return pattern({x[1], 7}) + pattern({x[1], 2});
    return pattern({x[1], std::array{(j + 6) % 12, (j / 2) + (j % 2 * 6),
                                     (j / 3) + (j % 3 * 4)}[x[0]]});
  };
  run(text,
      {makeArray(F32, {6, 12}, pattern), makeScalar(7),
       makeOutput(F32, {4, 6, 12})},
      {{2, y}});
}

TEST_P(Features, TransposesAreNumPys) {
  const char *text = R"(
    kernel flip(x: f16[B, 16, 16], y: f32[16, 16, B], z: f32[B, 16, 16]) {
      grid b in tiles(B, 2) {
        y[:, :, b] = x[b, :, :].T;
        var sum = full(x[0, 0, 0], b, 16, 16);
        sum += x[b, :, :] @ x[0, :, :] + x[b, :, :] @ x[b, :, :].mT;
        z[b, :, :] = sum;
      }
    })";
  auto z = [](const Index &x) {
    return pattern({0, 0, 0}) + sumOver(16, [&](int64_t k) {
             return pattern({x[0], x[1], k}) *
                    (pattern({0, k, x[2]}) + pattern({x[0], x[2], k}));
           });
  };
  run(text,
      {makeArray(F16, {3, 16, 16}, pattern), makeOutput(F32, {16, 16, 3}),
       makeOutput(F32, {3, 16, 16})},
      {{1, [](const Index &x) { return pattern({x[2], x[1], x[0]}); }},
       {2, z}});
}

TEST_P(Features, ControlFlowCarriesVariables) {
  const char *text = R"(
    fn twice(f, x) { return f(f(x)); }
    fn scale(by = 2) { return fn(x) { return x * by; }; }
    kernel control(y: i64[6, 3]) {
      for pass in 0..2 {
        grid b in reversed(3 * pass..3 * pass + 3) {
          var n, steps = b + 1, 0;
          while n != 1 {
            if n % 2 == 0 { n /= 2; } else { n = 3 * n + 1; }
            steps += 1;
          }
          var low, high, unchanged = 0, 1, 5;
          for t in 0..b {
            low, high = high, low + high;
            if false { unchanged = 0; }
          }
          var digits = 0;
          for k in reversed(tiles(b, 2)) { digits = digits * 10 + k.end; }
          y[b, 0] = steps;
          y[b, 1] = twice(scale(by = 3), low) + twice(scale(), unchanged);
          y[b, 2] = digits;
        }
      }
    })";
  static constexpr int expected[6][3] = {{0, 20, 0},  {1, 29, 1},
                                         {7, 29, 2},  {2, 38, 32},
                                         {5, 47, 42}, {8, 65, 542}};
  run(text, {makeOutput(I64, {6, 3})},
      {{0, [](const Index &x) { return expected[x[0]][x[1]]; }}});
}

TEST_P(Features, GridsAreRaggedAtAnyDepth) {
  const char *text = R"(
    kernel ragged(counts: i32[G], y: i32[G, 9, 9]) {
      grid g in 0..counts[0], i in 0..counts[g], j in tiles(i..9, 4) {
        atomic y[g, i, j] += 78 + j;
      }
    })";
  const std::vector<int> counts = {4, 0, 9, -2, 5};
  run(text, {makeIntegers(counts), makeOutput(I32, {5, 9, 9})},
      {{1, [&](const Index &x) {
          return x[0] < counts[0] && x[1] < counts[x[0]] && x[2] >= x[1]
                     ? 1 + x[2]
                     : -77;
        }}});
}

TEST_P(Features, RaggedGridsHaveManyGroupsAndTiles) {
  const char *text = R"(
    kernel ragged(starts: i32[G + 1], x: f32[N]) {
      grid g in 0..G, r in tiles(starts[g]..starts[g + 1], 2) with(warps = 1) {
        x[r] += f32(g);
      }
    })";
  std::vector<int> starts = {0};
  std::vector<int> groups;
  for (int group = 0; group < 1100; ++group) {
    groups.resize(groups.size() + (group % 11), group);
    starts.push_back(static_cast<int>(groups.size()));
  }
  run(text, {makeIntegers(starts), makeArray(F32, {starts.back()}, pattern)},
      {{1, [&](const Index &x) { return pattern(x) + groups[x[0]]; }}});
}

TEST_P(Features, AtomicsCombineAndFetch) {
  const char *text = R"(
    kernel atomics(x: i32[N], counts: i32[9], extremes: i32[3], next: i32[1], seen: i32[3]) {
      grid i in tiles(N, 8) {
        atomic counts[x[i] + 4] += 1;
        atomic extremes[0] max= x[i].max();
        atomic extremes[1 + 0 * i] -= x[i];
        atomic extremes[2, expected = -77] = 5;
        let ticket = atomic next[0, order = "acq_rel"] += 1;
        seen[ticket + 77] = 1;
      }
    })";
  constexpr int64_t n = 21;
  auto counts = [](const Index &x) {
    return sumOver(n,
                   [&](int64_t i) {
                     return pattern({i}) + 4 == static_cast<double>(x[0]);
                   }) -
           77;
  };
  auto extremes = [](const Index &x) {
    return std::array{4.0,
                      -77 - sumOver(n, [](int64_t i) { return pattern({i}); }),
                      5.0}[x[0]];
  };
  run(text,
      {makeArray(I32, {n}, pattern), makeOutput(I32, {9}), makeOutput(I32, {3}),
       makeOutput(I32, {1}), makeOutput(I32, {3})},
      {{1, counts},
       {2, extremes},
       {3, [](const Index &) { return -74; }},
       {4, [](const Index &) { return 1; }}});
}

TEST_P(Features, BuffersAndWorkspaceHoldTiles) {
  const char *text = R"(
    kernel buffers(a: f16[M, 96], b: f16[16, 96], n: i64, c: f32[M, 16]) {
      let parts = workspace(f32, M, 16);
      grid i in tiles(M, 64) with(warps = 4) {
        var sum = zeros(i, 16);
        for k in tiles(assume(n, min = 0, max = 96), 32) with(stages = 2) {
          let left, right = shared(f16, i, k), shared(f16, 16, k);
          left[:, :] = a[i, k, cache = "evict_first"];
          right[:, k, via = "registers"] = b[:, k];
          sum += left[:, :] @ right[:, :].T;
        }
        parts[i, :] = sum;
      }
      grid i in tiles(M, 8) {
        let kept = shared(f32, 8, 24);
        for j in tiles(16, 12) {
          kept[:, j] = parts[i.start..i.start + 8, j];
        }
        c[i.start..i.start + 8, :] = kept[:, 0..16] + 1;
      }
    })";
  auto c = [](const Index &x) {
    return 1 + sumOver(70, [&](int64_t k) {
             return pattern({x[0], k}) * pattern({x[1], k});
           });
  };
  run(text,
      {makeRows(F16, 21, 96, 70), makeRows(F16, 16, 96, 70), makeScalar(70),
       makeOutput(F32, {21, 16})},
      {{3, c}});
}

TEST_P(Features, ViewsRemapArrays) {
  const char *text = R"(
    kernel convolve(x: f16[W, C], w: f16[16, 3, C], y: f32[P, 16]) {
      let columns = view(x, [P, 3 * C], fn(p, k) { return 2 * p + k / C - 1, k % C; });
      grid p in tiles(P, 16) {
        var sum = zeros(p, 16);
        for k in tiles(3 * C, 16) {
          sum += columns[p, k] @ w[:, k / C, k % C].T;
        }
        y[p, :] = sum;
      }
    })";
  constexpr int64_t width = 37, channels = 7;
  auto y = [](const Index &x) {
    return sumOver(3 * channels, [&](int64_t k) {
      int64_t pixel = (2 * x[0]) + (k / channels) - 1;
      if (pixel < 0 || pixel >= width)
        return 0.0;
      return pattern({pixel, k % channels}) *
             pattern({x[1], k / channels, k % channels});
    });
  };
  run(text,
      {makeArray(F16, {width, channels}, pattern),
       makeArray(F16, {16, 3, channels}, pattern), makeOutput(F32, {19, 16})},
      {{2, y}});
}

TEST_P(Features, ParametersShapeTheSignature) {
  const char *text = R"(
    param FLIP = false;
    param BIAS = none;
    param SCALE = 0.5;
    kernel add(x: f32[FLIP ? [N, M] : [M, N]], bias: BIAS[N] if BIAS != "none",
               y: f32[M, 2 * N] with(align = 4)) {
      grid i in tiles(M), j in tiles(N) {
        var sum = (FLIP ? x[j, i].T : x[i, j]) * SCALE;
        if bias != None { sum += bias[j]; }
        y[i, 2 * j] = sum;
      }
    })";
  run(text, {makeArray(F32, {3, 5}, pattern), makeOutput(F32, {3, 10})},
      {{1, [](const Index &x) {
          return x[1] % 2 ? NAN : pattern({x[0], x[1] / 2}) / 2;
        }}});
  run(text,
      {makeArray(F32, {5, 3}, pattern), makeArray(BF16, {5}, pattern),
       makeOutput(F32, {3, 10})},
      {{2,
        [](const Index &x) {
          return x[1] % 2
                     ? NAN
                     : (3 * pattern({x[1] / 2, x[0]})) + pattern({x[1] / 2});
        }}},
      {{"FLIP", "1"},
       {"BIAS", "bf16"},
       {"SCALE", "3"},
       {"N", "5"},
       {"M", "?"}});
}

TEST_P(Features, WindowsOfBuffersAndStridesAreOperands) {
  const char *text = R"(
    kernel taps(x: f16[24, 16] with(strides = [None, 1]), w: f16[3, 16, 16], y: f32[2, 16, 16]) {
      let packed = workspace(f16, 24, 16);
      grid { packed[:, :] = x[:, :]; }
      let windows = as_strided(packed, [16, 48], [16, 1]);
      grid {
        let pixels, filter = shared(f16, 24, 16), shared(f16, 3, 16, 16);
        pixels[:, :] = x[:, :];
        filter[:, :, :] = w[:, :, :];
        var sum = zeros(16, 16);
        for s in 0..gcd(6, 9) {
          sum += pixels[s + arange(16), :] @ filter[s, :, :];
        }
        y[0, :, :] = sum;
        fastmath { y[1, :, :] = 2 * (windows[:, :] @ concatenate(map(0..3, fn(s) { return w[s, :, :]; }), 0)) / 2; }
      }
    })";
  auto y = [](const Index &x) {
    return sumOver(48, [&](int64_t k) {
      return pattern({x[1] + (k / 16), k % 16}) *
             pattern({k / 16, k % 16, x[2]});
    });
  };
  run(text,
      {makeArray(F16, {24, 16}, pattern), makeArray(F16, {3, 16, 16}, pattern),
       makeOutput(F32, {2, 16, 16})},
      {{2, y}});
}

TEST_P(Features, AnUpdateEvaluatesItsIndicesOnce) {
  const char *text = R"(
    param NOTHING = None;
    kernel update(next: i32[1], y: i32[2]) {
      grid { y[77 + (atomic next[0] += 1)] += NOTHING == None ? 2 : 3; }
    })";
  run(text, {makeOutput(I32, {1}), makeOutput(I32, {2})},
      {{0, [](const Index &) { return -76; }},
       {1, [](const Index &x) { return x[0] == 0 ? -75 : -77; }}});
}

TEST_P(Features, NarrowTypesConvertAndMultiply) {
  const char *text = R"(
    kernel narrow(a: i8[16, 32], w: i4[16, 32] with(strides = "dense"), x: e4m3[16, 32], y: f32[3, 16, 16]) {
      grid {
        y[0, :, :] = a[:, :] @ i8(w[:, :]).T;
        y[1, :, :] = x[:, :] @ x[:, :].T;
        y[2, :, :] = bitcast(bitcast(f32(x[:, 0..16] + a[:, 0..16]), i32) ^ i32(0x80000000), f32);
      }
    })";
  auto y = [](const Index &x) {
    if (x[0] == 2)
      return -2 * pattern({x[1], x[2]});
    return sumOver(
        32, [&](int64_t k) { return pattern({x[1], k}) * pattern({x[2], k}); });
  };
  Array w = take(makeArray(I8, {16, 32}, pattern).convertTo(I4));
  run(text,
      {makeArray(I8, {16, 32}, pattern), w, makeArray(E4M3, {16, 32}, pattern),
       makeOutput(F32, {3, 16, 16})},
      {{3, y}});
}
