//===- Space.h - The values that are worth trying ---------------*- C++ -*-===//

#ifndef TILE_LIB_TUNING_SPACE_H
#define TILE_LIB_TUNING_SPACE_H

#include "tile/Language/Language.h"
#include "tile/Runtime/Plan.h"

namespace tile::tuning {

/// For each knob, the number of its value.
using Point = std::vector<uint8_t>;

/// One thing that is open.
struct Knob : language::OpenValue {
  /// False of a hint that bounds know nothing of.
  bool shapes() const { return kind != Kind::Warps && kind != Kind::Stages; }
  /// The number of the value that is nearest to an integer.
  uint8_t find(int64_t wanted) const;

  /// Sizes ascend. The first value of warps and stages is empty, for bounds.
  std::vector<std::string> values;
  /// From this number on the sizes come again, but for loops of one trip.
  size_t firstWhole = SIZE_MAX;
};

class Space {
public:
  /// `fixed` has the values that the user gives.
  Space(llvm::ArrayRef<language::OpenValue> open, const ParameterValues &fixed,
        bool isDynamic);

  llvm::ArrayRef<Knob> getKnobs() const { return knobs; }
  /// The sizes that fit every target, and the least of all. No hint is set.
  Point getUsual() const;
  Point getSmallest() const;
  /// The same point with no hint set.
  Point getShape(Point point) const;

  ParameterValues getSettings(const Point &point) const;
  /// What a launch must meet to take the point.
  std::vector<plan::Fact> getFacts(const Point &point) const;

private:
  std::vector<Knob> knobs;
  ParameterValues fixed;
};

} // namespace tile::tuning

#endif // TILE_LIB_TUNING_SPACE_H
