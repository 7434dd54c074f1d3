//===- Parsers.h - Our parsers, as targets for a fuzzer ---------*- C++ -*-===//

#ifndef TILE_TEST_UNITTESTS_FUZZ_PARSERS_H
#define TILE_TEST_UNITTESTS_FUZZ_PARSERS_H

#include <span>
#include <string_view>

namespace tile {

struct FuzzedParser {
  /// Also of its folder of seeds.
  std::string_view name;
  /// Parses any bytes, and uses the result as the tools would. Returns whether
  /// they were accepted, and aborts if the result is inconsistent.
  bool (*run)(std::string_view input);
};

std::span<const FuzzedParser> getFuzzedParsers();

} // namespace tile

#endif // TILE_TEST_UNITTESTS_FUZZ_PARSERS_H
