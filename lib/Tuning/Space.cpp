//===- Space.cpp - The values that are worth trying -----------------------===//

#include "Space.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;
using namespace tile;
using namespace tile::tuning;
using Kind = Knob::Kind;

/// What a block can hold of one row, and an instruction of one side.
constexpr int64_t kLongestTile = 1 << 16;
constexpr int64_t kLongestSide = 256;
constexpr int64_t kClusters[] = {2, 4, 8, 16};

static SmallVector<int64_t> listSizes(const language::OpenValue &open,
                                      bool mayShare, bool isDynamic) {
  SmallVector<int64_t> sizes;
  auto addUpTo = [&](int64_t first, int64_t last, auto getNext) {
    for (int64_t size = first; size <= last; size = getNext(size)) {
      sizes.push_back(size);
      if (open.extent > 0 && size >= open.extent)
        return;
    }
  };
  auto twice = [](int64_t size) { return 2 * size; };
  // Tensor cores sum 32 bytes at a time.
  int64_t unit =
      open.summedBits ? std::max<int64_t>(256 / open.summedBits, 8) : 8;
  if (open.isInResult) {
    addUpTo(unit, kLongestSide, [&](int64_t size) {
      return size + std::max<int64_t>(unit, size < 16 ? 8 : 16);
    });
    // The sizes between pay only by filling the last wave of one launch, and
    // would use up the search's effort.
    if (int64_t whole = sizes.back(); isDynamic)
      erase_if(sizes, [&](int64_t size) {
        return size != whole && !isPowerOf2_64(size);
      });
    // Padding may be worth a faster instruction.
    for (int64_t size : {16, 64, 128})
      if (size > sizes.back())
        sizes.push_back(size);
  } else if (open.summedBits) {
    addUpTo(unit, 16 * unit, twice);
  } else {
    addUpTo(1, open.extent > 0 ? kLongestTile : kLongestSide, twice);
    if (open.extent > 0)
      sizes.back() = std::min(sizes.back(), open.extent);
    // Each block of a cluster may take one tile.
    constexpr int64_t shortestShare = 2048;
    for (int64_t blocks : kClusters)
      if (int64_t share = alignTo(divideCeil(open.extent, blocks), 8);
          mayShare && share >= shortestShare && share <= kLongestTile &&
          !is_contained(sizes, share))
        sizes.insert(upper_bound(sizes, share), share);
  }
  erase_if(sizes, [&](int64_t size) { return size < open.least; });
  return sizes;
}

static SmallVector<int64_t> listHints(Kind kind) {
  if (kind == Kind::Warps)
    return {1, 2, 4, 8, 12, 16, 32};
  if (kind == Kind::Stages)
    return {1, 2, 3, 4, 6};
  return SmallVector<int64_t>(ArrayRef(kClusters));
}

uint8_t Knob::find(int64_t wanted) const {
  auto getDistance = [&](const std::string &text) {
    int64_t value = 0;
    return StringRef(text).getAsInteger(10, value) ? INT64_MAX
                                                   : std::abs(value - wanted);
  };
  return std::ranges::min_element(values, {}, getDistance) - values.begin();
}

Space::Space(ArrayRef<language::OpenValue> open, const ParameterValues &fixed,
             bool isDynamic)
    : fixed(fixed) {
  bool hasCluster = any_of(open, [](const language::OpenValue &value) {
    return value.kind == Kind::Cluster;
  });
  for (const language::OpenValue &value : open) {
    Knob &knob = knobs.emplace_back(value, value.listed);
    if (knob.kind == Kind::Listed) {
      knob.values.resize(std::min<size_t>(knob.values.size(), UINT8_MAX));
      continue;
    }
    bool isSize = knob.kind == Kind::Size;
    if (knob.kind == Kind::Cluster)
      knob.values.emplace_back("1");
    else if (!isSize)
      knob.values.emplace_back();
    for (int64_t size :
         isSize ? listSizes(value, hasCluster && value.isOfLoop, isDynamic)
                : listHints(knob.kind))
      knob.values.push_back(std::to_string(size));
    // A product's loop gains nothing from having one trip.
    if (knob.loopAxis && !knob.isInResult && !knob.summedBits) {
      knob.firstWhole = knob.values.size();
      append_range(knob.values, std::vector(knob.values));
    }
  }
}

Point Space::getUsual() const {
  Point point;
  for (const Knob &knob : knobs)
    point.push_back(knob.kind == Kind::Size ? knob.find(knob.usual) : 0);
  return point;
}

Point Space::getSmallest() const {
  Point point;
  for (const Knob &knob : knobs)
    point.push_back(knob.kind == Kind::Listed ? knob.find(0) : 0);
  return point;
}

Point Space::getShape(Point point) const {
  for (auto [knob, number] : zip_equal(knobs, point))
    number = knob.shapes() ? number : 0;
  return point;
}

ParameterValues Space::getSettings(const Point &point) const {
  ParameterValues settings;
  for (auto [knob, number] : zip_equal(knobs, point)) {
    const std::string &value = knob.values[number];
    if (!value.empty())
      settings[knob.name] = value;
    if (number < knob.firstWhole)
      continue;
    // The size keeps the range that the user has stated.
    int64_t least = 0;
    int64_t most = std::stoll(value);
    for (const ParameterValues &earlier : {fixed, settings})
      if (auto stated = earlier.find(knob.loopAxis->name);
          stated != earlier.end() && StringRef(stated->second).contains("..")) {
        auto [low, high] = StringRef(stated->second).split("..");
        least = std::stoll(low.str());
        most = std::min<int64_t>(most, std::stoll(high.str()));
      }
    settings[knob.loopAxis->name] =
        std::to_string(least) + ".." + std::to_string(most);
  }
  return settings;
}

std::vector<plan::Fact> Space::getFacts(const Point &point) const {
  std::vector<plan::Fact> facts;
  for (auto [knob, number] : zip_equal(knobs, point))
    if (number >= knob.firstWhole)
      facts.push_back({knob.loopAxis->argument, plan::Fact::Subject::Size,
                       knob.loopAxis->axis, plan::Fact::Relation::AtMost,
                       std::stoll(knob.values[number])});
  return facts;
}
