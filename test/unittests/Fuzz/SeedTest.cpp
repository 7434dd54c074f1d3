//===- SeedTest.cpp - Replays the fuzzer's seeds --------------------------===//

#include "Parsers.h"

#include <filesystem>
#include <fstream>
#include <gtest/gtest.h>

using namespace tile;
namespace fs = std::filesystem;

TEST(Seeds, AreAcceptedUnlessTheirNamesStartWithBad) {
  for (const FuzzedParser &parser : getFuzzedParsers()) {
    int seeds = 0;
    for (const fs::path &path :
         fs::directory_iterator(fs::path(TILE_SEEDS) / parser.name)) {
      std::ifstream file(path, std::ios::binary);
      const std::string seed(std::istreambuf_iterator<char>(file), {});
      EXPECT_EQ(parser.run(seed), !path.filename().string().starts_with("bad"))
          << path;
      // A file that was cut short may be either, but must not crash.
      for (size_t length = 0; length < seed.size();
           length += 1 + seed.size() / 20)
        parser.run(seed.substr(0, length));
      ++seeds;
    }
    EXPECT_GT(seeds, 1) << parser.name;
  }
}
