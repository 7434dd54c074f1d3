//===- OverlapTest.cpp - Written arguments that overlap themselves --------===//

#include "../Expect.h"
#include "tile/Runtime/Program.h"

#include <random>
#include <set>

using namespace tile;
using Extents = std::vector<int64_t>;

static Status check(const Extents &sizes, const Extents &strides,
                    plan::ArgumentType type = {.isWritten = true}) {
  type.element = ElementType::F32;
  type.isBuffer = true;
  type.sizes = type.strides = Extents(sizes.size(), plan::kDynamic);
  return checkArguments(
      {.name = "f", .arguments = {type}, .variants = {{}}},
      std::array{Argument::getBuffer(type.element, 256, sizes, strides)});
}

TEST(SelfOverlap, NamesTheArgument) {
  EXPECT_TRUE(
      failsWith(check({4, 8}, {0, 1}),
                "argument 0 of 'f' is written, but some of its elements "
                "share memory: its shape is 4x8, and its strides are "
                "0x1"));
  EXPECT_FALSE(check({4, 8}, {0, 1}, {.isWritten = true, .mayAlias = true}));
  EXPECT_TRUE(succeeds(check({4, 8}, {0, 1}, {.isWritten = false})));
}

TEST(SelfOverlap, IsFoundExactly) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a test must repeat.
  std::mt19937 random(1);
  for (int round = 0; round < 20'000; ++round) {
    Extents sizes(random() % 5), strides(sizes.size());
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      sizes[axis] = static_cast<int64_t>(random() % 6);
      strides[axis] = static_cast<int64_t>(random() % 40);
    }
    Array array = take(Array::createStrided(ElementType::F32, sizes, strides));
    std::set<int64_t> places;
    array.forEachPosition([&](int64_t position) { places.insert(position); });
    ASSERT_EQ(bool(check(sizes, strides)),
              std::ssize(places) == array.getNumElements())
        << formatShape(sizes) << " at " << formatShape(strides);
  }
}

TEST(SelfOverlap, IsFoundExactlyInLargeArrays) {
  constexpr int64_t n = 50'000'000;
  EXPECT_TRUE(succeeds(check({n, n}, {n + 1, n})));
  EXPECT_TRUE(failsWith(check({n + 1, n + 2}, {n + 1, n}), "elements share"));
  EXPECT_TRUE(succeeds(check({n, 2}, {2, 3})));
  EXPECT_TRUE(succeeds(check({2, n, 3}, {3 * n, 3, 1})));
  EXPECT_TRUE(
      failsWith(check({2, n, 3}, {(3 * n) - 1, 3, 1}), "elements share"));
  EXPECT_TRUE(succeeds(check({999, 1000, 1001}, {1001000, 999999, 999000})));
}
