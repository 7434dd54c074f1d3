//===- ArrayTest.cpp - Host arrays ----------------------------------------===//

#include "../Expect.h"
#include "Values.h"

using namespace tile;
using enum ElementType;

TEST(Array, VisitsAStridedViewInRowMajorOrder) {
  Array array = take(Array::createStrided(I16, {2, 3}, {1, 4}, 5, 2));
  std::vector<int64_t> positions;
  array.forEachPosition([&](int64_t at) { positions.push_back(at); });
  EXPECT_EQ(positions, (std::vector<int64_t>{0, 4, 8, 1, 5, 9}));
  EXPECT_EQ(array.getStorage().size(), 2U * (5 + 10 + 2));
  EXPECT_EQ(array.getData() - array.getStorage().data(), 10);
}

TEST(Array, RefusesWhatCannotExist) {
  EXPECT_TRUE(failsWith(Array::create(F32, {1LL << 40, 1LL << 40}), "large"));
  EXPECT_TRUE(failsWith(Array::create(F32, {-1}), "negative"));
  EXPECT_TRUE(failsWith(Array::createStrided(F32, {2}, {-1}), "negative"));
  EXPECT_TRUE(failsWith(Array::create(F64, {1LL << 55}), "does not fit"));
  EXPECT_EQ(take(Array::create(F32, {3, 0})).getNumElements(), 0);
}

TEST(Array, ClonesASparseViewByItsPages) {
  Array array = take(Array::createStrided(I8, {4}, {600'000'000}));
  array.fillRandom(1);
  EXPECT_EQ(array.getOccupiedRanges().size(), 4U);
  Array copy = take(array.clone());
  EXPECT_NE(copy.getData(), array.getData());
  EXPECT_EQ(getValues(copy), getValues(array));
}

TEST(Array, DrawsTheSameValuesForAnyStridesAndLength) {
  Array large = take(Array::create(F16, {300, 300}));
  Array small = take(Array::createStrided(F16, {2, 300}, {1, 7}));
  large.fillRandom(3);
  small.fillRandom(3);
  Values values = getValues(large);
  EXPECT_EQ(getValues(small), Values(values.begin(), values.begin() + 600));
  small.fillRandom(4);
  EXPECT_NE(getValues(small), Values(values.begin(), values.begin() + 600));

  double sum = 0;
  double squares = 0;
  for (double value : values) {
    sum += value;
    squares += value * value;
  }
  EXPECT_NEAR(sum / 90000, 0, 0.01);
  EXPECT_NEAR(squares / 90000, 1.0 / 3, 0.01);
}
