//===- Reshape.cpp - Dealing digits out to other coordinates --------------===//

#include "tile/Layout/Reshape.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

using namespace llvm;
using namespace tile;

/// Cuts in two the digit of `dim` that straddles the stride `boundary`. False
/// if its size does not divide there.
static bool cutAt(SmallVectorImpl<Digit> &digits, int dim, int64_t boundary) {
  auto *digit = find_if(digits, [&](const Digit &candidate) {
    return candidate.dim == dim && candidate.stride < boundary &&
           boundary < candidate.stride * candidate.size;
  });
  if (digit == digits.end())
    return true;
  int64_t low = boundary / digit->stride;
  if (boundary % digit->stride != 0 || digit->size % low != 0)
    return false;
  Digit high = {digit->axis, dim, boundary, digit->size / low};
  digit->size = low;
  digits.insert(std::next(digit), high);
  return true;
}

namespace {

/// Where a coordinate lies in a run of coordinates that counts the same
/// elements before and after a reshape.
struct Place {
  static constexpr int kUnit = -2;

  /// `kUnit` for a coordinate of size 1, which belongs to no run.
  int run = kUnit;
  int64_t stride = 1;
};

} // namespace

/// Divides two shapes of equal size into the shortest runs that match.
static std::array<SmallVector<Place>, 2>
findRuns(const std::array<ArrayRef<int64_t>, 2> &shapes) {
  std::array<SmallVector<Place>, 2> places = {
      SmallVector<Place>(shapes[0].size()),
      SmallVector<Place>(shapes[1].size())};
  std::array<size_t, 2> left = {shapes[0].size(), shapes[1].size()};
  std::array<int64_t, 2> counts = {1, 1};
  int run = 0;
  while (left[0] + left[1] > 0) {
    size_t side = left[0] == 0 || counts[1] < counts[0] ? 1 : 0;
    size_t dim = --left[side];
    if (shapes[side][dim] == 1)
      continue;
    places[side][dim] = {run, counts[side]};
    counts[side] *= shapes[side][dim];
    if (counts[0] == counts[1]) {
      counts = {1, 1};
      ++run;
    }
  }
  return places;
}

std::optional<Layout> tile::reshape(const Layout &layout,
                                    ArrayRef<int64_t> shape) {
  auto [from, to] = findRuns({layout.getShape(), shape});
  // Padding inside a run would come between its elements.
  for (int dim : seq(layout.getRank()))
    if (from[dim].run != Place::kUnit && layout.isPadded(dim) &&
        any_of(
            ArrayRef(from).take_front(dim),
            [&, run = from[dim].run](Place place) { return place.run == run; }))
      return std::nullopt;

  SmallVector<Digit> digits(layout.getDigits());
  for (Digit &digit : digits) {
    if (digit.isReplicated())
      continue;
    digit.stride *= from[digit.dim].stride;
    digit.dim = from[digit.dim].run;
  }
  for (Place place : to)
    if (place.run != Place::kUnit && !cutAt(digits, place.run, place.stride))
      return std::nullopt;

  Coordinates extents(shape.size(), 1);
  for (Digit &digit : digits) {
    if (digit.dim < 0)
      continue;
    const Place *place = find_if(to, [&](Place candidate) {
      return candidate.run == digit.dim && candidate.stride <= digit.stride;
    });
    digit.dim = static_cast<int>(place - to.begin());
    digit.stride /= place->stride;
    extents[digit.dim] *= digit.size;
  }
  // The digits of a coordinate of size 1 count only padding, and can do so at
  // the top of any other.
  const int64_t *unit = find(shape, 1);
  int spare = unit == shape.end() ? 0 : static_cast<int>(unit - shape.begin());
  for (Digit &digit : digits) {
    if (digit.dim != Place::kUnit)
      continue;
    if (shape.empty())
      return std::nullopt;
    digit.dim = spare;
    digit.stride = std::exchange(extents[spare], extents[spare] * digit.size);
  }
  return cantFail(Layout::create(shape, digits));
}

bool tile::isReshape(const Layout &a, const Layout &b) {
  return reshape(a, b.getShape()) == b || reshape(b, a.getShape()) == a;
}

Layout tile::getPartialLayout(const Layout &layout, int dim) {
  // In the order of their coordinates, the warps with only padding come last.
  SmallVector<Digit> warps = layout.getDigitsOfDim(dim);
  erase_if(warps, [](const Digit &digit) { return digit.axis != Axis::Warp; });
  Layout partial = layout.mapDigits(layout.getShape(), [&](Digit &digit) {
    if (digit.dim != dim)
      return;
    if (digit.axis == Axis::Register) {
      digit.size = 1;
    } else if (digit.axis == Axis::Lane) {
      digit.dim = Digit::kReplicated;
    } else {
      int64_t stride = 1;
      for (const Digit &lower : warps)
        stride *= lower.stride < digit.stride ? lower.size : 1;
      digit.stride = stride;
    }
  });
  Coordinates shape(layout.getShape());
  shape[dim] = 1;
  for (int64_t warp : seq(layout.getSize(Axis::Warp)))
    if (layout.getCoordinates(Axis::Warp, warp)[dim] < layout.getShape()[dim])
      shape[dim] = std::max(shape[dim],
                            partial.getCoordinates(Axis::Warp, warp)[dim] + 1);
  return partial.withShape(shape);
}

std::optional<Layout> tile::getPackedLayout(const Layout &nibbles, int dim,
                                            int64_t group) {
  SmallVector<Digit> digits(nibbles.getDigits());
  if (nibbles.getExtent(dim) % group != 0 || !cutAt(digits, dim, group))
    return std::nullopt;
  for (Digit &digit : digits) {
    if (digit.dim != dim)
      continue;
    if (digit.stride >= group)
      digit.stride /= 2;
    else if (digit.axis == Axis::Register)
      digit.size = 1;
    else
      digit.dim = Digit::kReplicated;
  }
  digits.insert(digits.begin(), {Axis::Register, dim, 1, group / 2});
  Coordinates shape(nibbles.getShape());
  shape[dim] /= 2;
  return cantFail(Layout::create(shape, digits));
}

Layout tile::getUnpackedLayout(const Layout &bytes, int dim) {
  SmallVector<Digit> digits = {{Axis::Register, dim, 1, 2}};
  for (Digit digit : bytes.getDigits()) {
    digit.stride *= digit.dim == dim ? 2 : 1;
    digits.push_back(digit);
  }
  Coordinates shape(bytes.getShape());
  shape[dim] *= 2;
  return cantFail(Layout::create(shape, digits));
}
