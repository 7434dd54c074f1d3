//===- Search.h - Finds the fastest settings for some launches --*- C++ -*-===//

#ifndef TILE_LIB_TUNING_SEARCH_H
#define TILE_LIB_TUNING_SEARCH_H

#include "Prober.h"
#include "Space.h"

#include <deque>
#include <set>

namespace tile::tuning {

/// One variant of one point, which has passed the deciding passes.
struct Trial : Forecast {
  Point point;
  std::string suffix;
  /// It is the variant that the first sample takes.
  bool isUsual = false;
  /// For each sample. Infinite where its facts do not hold.
  std::vector<double> times;
};

/// Bounds many shapes without running a pass, and then tries the points that
/// promise most. Its effort is counted in ops, so that the outcome is the same
/// on every machine.
class Search {
public:
  Search(Prober &prober, const Space &space, llvm::ArrayRef<Sample> samples)
      : prober(prober), space(space), samples(samples), turns(samples.size()) {}

  /// Goes on past its budget until there are `count` trials, if it can.
  void run(size_t count);

  /// Tries all variants of a point that has been tried.
  void complete(const Point &point);

  const std::deque<Trial> &getTrials() const { return trials; }

private:
  struct Shape {
    /// Empty if it cannot fit.
    std::vector<double> bounds;
    /// With the warps that should suit it.
    Point start;
    /// Its loops then need at least two stages.
    bool multiplies = false;
    /// For each knob of warps, the values that are worth trying.
    std::map<size_t, llvm::SmallVector<uint8_t, 4>> warps;
    /// The knobs along which its neighbours have been bounded.
    std::set<size_t> swept;
  };
  struct Attempt {
    /// Empty if the point fails before it has any.
    std::vector<VariantOutline> variants;
    /// By the number of the variant. Null if it has failed.
    std::map<size_t, const Trial *> outcomes;
    /// The passes make of it what they make of another point.
    bool changesNothing = false;
  };
  using Promise = std::pair<double, Point>;

  std::vector<double> evaluate(const Forecast &forecast,
                               llvm::ArrayRef<plan::Fact> facts) const;
  Shape &bound(const Point &point);
  void sweep(size_t sample);

  std::optional<size_t> pickVariant(const Attempt &attempt,
                                    size_t sample) const;
  /// Nothing if it has not been tried, and infinite if that has failed.
  std::optional<double> getTime(const Point &point, size_t sample) const;
  void attempt(const Point &point,
               llvm::function_ref<std::optional<size_t>(const Attempt &)> pick);
  void addHintChanges(const Point &point, const Shape &shape, double promise,
                      std::vector<Promise> &promises) const;
  double getBest(size_t sample) const;
  bool advance(size_t sample, bool mustTry);

  Prober &prober;
  const Space &space;
  llvm::ArrayRef<Sample> samples;
  /// How often each sample has been advanced.
  std::vector<size_t> turns;
  std::map<Point, Shape> shapes;
  std::map<Point, Attempt> attempts;
  std::deque<Trial> trials;
  size_t boundingEffort = 0;
  size_t decidingEffort = 0;
};

} // namespace tile::tuning

#endif // TILE_LIB_TUNING_SEARCH_H
