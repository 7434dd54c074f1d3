//===- Harness.h - Runs .tile programs against definitions ------*- C++ -*-===//

#ifndef TILE_TEST_UNITTESTS_LANGUAGE_HARNESS_H
#define TILE_TEST_UNITTESTS_LANGUAGE_HARNESS_H

#include "../Expect.h"
#include "tile/Compiler/Compiler.h"
#include "tile/Runtime/Array.h"

#include <functional>

namespace tile {

using Index = std::vector<int64_t>;
using Definition = std::function<double(const Index &)>;
using Definitions = std::map<std::string, std::string>;

Source readExample(const std::string &name, Definitions definitions = {});

/// A slice of a larger array. Each axis goes on past its end, with NaN for
/// floats, and `gap` elements follow each row.
Array makeArray(ElementType type, const Index &shape, const Definition &values,
                int64_t gap = 8);
/// The same, with values from -1 to 1.
Array makeRandom(ElementType type, const Index &shape, int64_t gap = 8);
/// The same, with NaN or -77 in every element.
Array makeOutput(ElementType type, const Index &shape, int64_t gap = 8);
Array makeIntegers(const std::vector<int> &values);

double at(const Array &array, const Index &index);
double sumOver(int64_t count, const std::function<double(int64_t)> &term);

/// Elements must be within `tolerance` times 1 plus their magnitude.
struct Expectation {
  size_t argument;
  Definition values;
  double tolerance = 0;
};

/// The interpreter, and then each target's code on the simulator.
std::vector<std::string> getEveryPlatform();
/// The interpreter, and one target of each generation.
std::vector<std::string> getMainPlatforms();

/// Runs a program on copies of the arguments. All but the elements that are
/// expected must stay as they are.
void expectResults(const std::string &platform, const Source &source,
                   const std::vector<Array> &arguments,
                   const std::vector<Expectation> &expectations,
                   bool specialize = true);

/// A test that runs on each of some platforms.
class OnPlatform : public testing::TestWithParam<std::string> {
protected:
  static void run(const std::string &text, const std::vector<Array> &arguments,
                  const std::vector<Expectation> &expectations,
                  const Definitions &definitions = {}) {
    expectResults(GetParam(), {text, "test.tile", definitions}, arguments,
                  expectations);
  }
};

inline std::string
getPlatformName(const testing::TestParamInfo<std::string> &info) {
  return info.param;
}

} // namespace tile

#endif // TILE_TEST_UNITTESTS_LANGUAGE_HARNESS_H
