//===- Harness.cpp - Runs .tile programs against definitions --------------===//

#include "Harness.h"

#include "tile/Runner/Arrays.h"
#include "tile/Runner/Run.h"
#include "tile/Simulator/Simulator.h"
#include "tile/Target/Target.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numeric>
#include <random>

using namespace tile;

Source tile::readExample(const std::string &name, Definitions definitions) {
  std::string path = TILE_EXAMPLES "/" + name;
  std::ifstream file(path);
  return {
      {std::istreambuf_iterator<char>(file), {}}, path, std::move(definitions)};
}

static int64_t getPosition(const Array &array, const Index &index) {
  return std::inner_product(index.begin(), index.end(),
                            array.getStrides().begin(), int64_t{0});
}

static void forEachIndex(const Array &array,
                         const std::function<void(const Index &)> &visit) {
  Index index(array.getRank());
  for (int64_t ordinal = 0; ordinal < array.getNumElements(); ++ordinal) {
    int64_t rest = ordinal;
    for (int64_t axis = array.getRank(); axis-- > 0;
         rest /= array.getShape()[axis])
      index[axis] = rest % array.getShape()[axis];
    visit(index);
  }
}

static double getPoison(ElementType type) { return isFloat(type) ? NAN : -77; }

Array tile::makeArray(ElementType type, const Index &shape,
                      const Definition &values, int64_t gap) {
  Index whole = shape;
  for (int64_t &size : whole)
    size += &size == &whole.back() ? gap : 1;
  constexpr int64_t margin = 256;
  Array array = take(Array::createStrided(
      type, shape, getRowMajorStrides(whole), margin, margin));
  int64_t span = *getSpan(array.getShape(), array.getStrides());
  for (int64_t position = -margin; position < span + margin; ++position)
    array.setReal(position, getPoison(type));
  forEachIndex(array, [&](const Index &index) {
    array.setReal(getPosition(array, index), values(index));
  });
  return array;
}

Array tile::makeRandom(ElementType type, const Index &shape, int64_t gap) {
  static std::mt19937
      random; // NOLINT(bugprone-random-generator-seed): tests repeat.
  return makeArray(
      type, shape,
      [](const Index &) {
        return std::uniform_real_distribution(-1.0, 1.0)(random);
      },
      gap);
}

Array tile::makeOutput(ElementType type, const Index &shape, int64_t gap) {
  return makeArray(
      type, shape, [&](const Index &) { return getPoison(type); }, gap);
}

Array tile::makeIntegers(const std::vector<int> &values) {
  return makeArray(ElementType::I32, {std::ssize(values)},
                   [&](const Index &index) { return values[index[0]]; });
}

double tile::at(const Array &array, const Index &index) {
  return array.getReal(getPosition(array, index));
}

double tile::sumOver(int64_t count,
                     const std::function<double(int64_t)> &term) {
  double sum = 0;
  for (int64_t n = 0; n < count; ++n)
    sum += term(n);
  return sum;
}

std::vector<std::string> tile::getEveryPlatform() {
  std::vector<std::string> platforms = {"reference"};
  for (const Target &target : Target::getAll())
    platforms.push_back(target.name.str());
  return platforms;
}

std::vector<std::string> tile::getMainPlatforms() {
  return {"reference", "sm_70", "sm_80", "sm_90", "sm_100"};
}

/// Also gives `result` the bits of `before` in each element.
static void checkElements(const Array &result, const Array &before,
                          const Expectation &expectation) {
  int wrong = 0;
  forEachIndex(result, [&](const Index &index) {
    double got = at(result, index);
    double wanted = expectation.values(index);
    bool isClose = std::isfinite(wanted) &&
                   std::abs(got - wanted) <=
                       expectation.tolerance * (1 + std::abs(wanted));
    if (got != wanted && !isClose && !(std::isnan(got) && std::isnan(wanted)) &&
        ++wrong <= 3)
      ADD_FAILURE() << "argument " << expectation.argument << " has " << got
                    << " at " << testing::PrintToString(index) << ", not "
                    << wanted;
    int64_t position = getPosition(result, index);
    result.setBits(position, before.getBits(position));
  });
}

void tile::expectResults(const std::string &platform, const Source &source,
                         const std::vector<Array> &arguments,
                         const std::vector<Expectation> &expectations,
                         bool specialize) {
  SCOPED_TRACE("on " + platform + " with " +
               testing::PrintToString(source.parameters));
  std::vector<Array> results = take(cloneArguments(arguments));
  ASSERT_TRUE(succeeds(platform == "reference"
                           ? runOnReference(source, {}, results)
                           : runOnDevice(*createSimulator(), source, {platform},
                                         results, specialize)));
  for (const Expectation &expectation : expectations)
    checkElements(results[expectation.argument],
                  arguments[expectation.argument], expectation);
  for (size_t number = 0; number < results.size(); ++number)
    EXPECT_TRUE(std::ranges::equal(results[number].getStorage(),
                                   arguments[number].getStorage()))
        << "argument " << number << " has changed where it should not";
}
