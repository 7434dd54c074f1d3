//===- SharingTest.cpp - The choice of how blocks share loops -------------===//

#include "tile/Runtime/Sharing.h"

#include "gtest/gtest.h"

using namespace tile;

/// About those of 128x256x64 tiles on an H100.
constexpr SharingCosts kCosts = {.trip = 600'000,
                                 .tile = 1'000'000,
                                 .write = 2'500'000,
                                 .read = 70'000,
                                 .join = 40'000,
                                 .launch = 2'000'000};

TEST(Sharing, LeavesFullWavesAndShortLoopsAlone) {
  for (auto [tiles, trips] :
       {std::pair(264, 1000), {131, 100}, {4, 6}, {0, 9}}) {
    Sharing sharing = chooseSharing(tiles, trips, 132, kCosts);
    EXPECT_EQ(sharing.tiles, 0);
    EXPECT_EQ(sharing.ranges, 0);
    EXPECT_EQ(sharing.time,
              (tiles + 131) / 132 * (kCosts.tile + trips * kCosts.trip));
  }
}

TEST(Sharing, FillsTheGpuWithFewTiles) {
  Sharing sharing = chooseSharing(2, 4096, 132, kCosts);
  EXPECT_EQ(sharing.tiles, 2);
  EXPECT_EQ(sharing.ranges, 132);
}

TEST(Sharing, SharesOnlyTheLastWave) {
  Sharing sharing = chooseSharing(136, 96, 132, kCosts);
  EXPECT_EQ(sharing.tiles, 4);
  // The second wave costs under a third of the first.
  double wave = chooseSharing(132, 96, 132, kCosts).time;
  EXPECT_GT(sharing.time, wave);
  EXPECT_LT(sharing.time, wave * 4 / 3);
  for (SharingScope scope : {SharingScope::None, SharingScope::FewTiles})
    EXPECT_EQ(chooseSharing(136, 96, 132, kCosts, scope).tiles, 0);
}

TEST(Sharing, CrossesTilesOnlyWhereAllowed) {
  EXPECT_EQ(chooseSharing(70, 400, 132, kCosts).ranges, 132);
  Sharing parts = chooseSharing(70, 400, 132, kCosts, SharingScope::LastWave);
  EXPECT_EQ(parts.tiles, 70);
  EXPECT_EQ(parts.ranges % 70, 0);
}

TEST(Sharing, GainsNothingOnceMemoryIsTheLimit) {
  SharingCosts costs = kCosts;
  costs.memory = costs.trip / 40;
  EXPECT_EQ(chooseSharing(66, 400, 132, kCosts).ranges, 132);
  EXPECT_EQ(chooseSharing(66, 400, 132, costs).ranges, 0);
}

/// Kernels rely on all of this.
TEST(Sharing, KeepsItsPromisesForAnyInput) {
  constexpr int64_t huge = INT64_MAX;
  for (const SharingCosts &costs :
       {kCosts, SharingCosts{.trip = 1}, SharingCosts{huge, huge, -huge, huge}})
    for (int64_t blocks : std::array<int64_t, 7>{-1, 0, 1, 4, 132, 2048, huge})
      for (int64_t trips : std::array<int64_t, 6>{-5, 0, 1, 3, 500, huge})
        for (int64_t tiles = -1; tiles < 300; ++tiles) {
          Sharing sharing = chooseSharing(tiles, trips, blocks, costs);
          if (sharing.tiles == 0) {
            ASSERT_EQ(sharing.ranges, 0);
            continue;
          }
          ASSERT_EQ(sharing.tiles, tiles % blocks);
          ASSERT_GT(sharing.ranges, sharing.tiles);
          ASSERT_LE(sharing.ranges, Sharing::kMaxRanges);
        }
}
