//===- SharedTest.cpp - Swizzles, panels and banks ------------------------===//

#include "tile/Layout/Shared.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include <gtest/gtest.h>
#include <set>

using namespace llvm;
using namespace tile;

static constexpr std::array<int64_t, 4> kWidths = {16, 32, 64, 128};

TEST(Swizzle, SwapsWholeChunksWithinARow) {
  for (int64_t bytes : kWidths) {
    Swizzle swizzle{bytes};
    for (int64_t address : seq<int64_t>(2048)) {
      int64_t moved = swizzle.apply(address);
      ASSERT_EQ(swizzle.apply(moved), address);
      ASSERT_EQ(moved / bytes, address / bytes);
      ASSERT_EQ(moved % 16, address % 16);
      ASSERT_EQ(swizzle.apply(address + swizzle.getPeriod()),
                moved + swizzle.getPeriod());
    }
  }
}

static void checkPanels(const Panels &panels, int64_t elementBytes) {
  Coordinates shape(2, 24);
  shape[panels.inner] = 384 / elementBytes;
  Layout layout = panels.getLayout(shape, elementBytes);
  std::optional<Panels> found = Panels::match(layout, elementBytes);
  ASSERT_TRUE(found && found->inner == panels.inner &&
              found->rows == panels.rows && found->bytes == panels.bytes);

  std::set<int64_t> addresses;
  Coordinates at(2);
  for (int64_t column : seq(shape[panels.inner])) {
    at[panels.inner] = column;
    auto rows = map_to_vector(seq(shape[panels.rows]), [&](int64_t row) {
      at[panels.rows] = row;
      return layout.getByteOffset(at, elementBytes);
    });
    addresses.insert(rows.begin(), rows.end());
    // `ldmatrix` reads 16 bytes from each of 8 rows.
    if (column * elementBytes % kVectorBytes == 0)
      EXPECT_EQ(countWavefronts(rows, kVectorBytes), 24 / 8);
  }
  EXPECT_EQ(std::ssize(addresses), shape[0] * shape[1]);
  EXPECT_EQ(*addresses.rbegin(), 24 * 384 - elementBytes);
}

TEST(Panels, AreDenseAndFreeOfBankConflicts) {
  for (int64_t bytes : kWidths)
    for (int64_t elementBytes : {1, 2, 4, 8})
      for (int inner : {0, 1}) {
        SCOPED_TRACE(testing::Message()
                     << bytes << " " << elementBytes << " " << inner);
        checkPanels({inner, 1 - inner, bytes}, elementBytes);
      }
}

TEST(Panels, DoNotMatchPitchedRows) {
  Layout layout = getPitchedLayout({8, 64}, 1, 72);
  EXPECT_EQ(layout.getByteOffset({3, 5}, 2), (3 * 72 + 5) * 2);
  EXPECT_FALSE(Panels::match(layout, 2));
}

TEST(Banks, CountTheFullestBankOfEachPhase) {
  auto count = [](int64_t stride, int64_t bytes) {
    return countWavefronts(
        map_to_vector(seq(kWarpSize),
                      [&](int64_t lane) { return lane * stride; }),
        bytes);
  };
  EXPECT_EQ(count(0, 4), 1);
  EXPECT_EQ(count(1, 1), 1);
  EXPECT_EQ(count(4, 4), 1);
  EXPECT_EQ(count(8, 4), 2);
  EXPECT_EQ(count(128, 4), 32);
  EXPECT_EQ(count(132, 4), 1);
  EXPECT_EQ(count(8, 8), 2);
  EXPECT_EQ(count(16, 16), 4);
  EXPECT_EQ(count(64, 16), 16);
}

TEST(Matrices, MatchFragmentsAlongEitherCoordinate) {
  Layout fragment = Layout({8, 8})
                        .extend(Axis::Register, 1, 2)
                        .extend(Axis::Lane, 1, 4)
                        .extend(Axis::Lane, 0, 8);
  EXPECT_EQ(matchMatrices(fragment, 1, 2), MatrixForm::Plain);
  EXPECT_EQ(matchMatrices(fragment, 0, 2), MatrixForm::Transposed);
  EXPECT_EQ(matchMatrices(fragment, 1, 4), MatrixForm::None);
  EXPECT_EQ(matchMatrices(fragment, 0, 1), MatrixForm::None);
}
