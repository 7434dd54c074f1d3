//===- Tiling.cpp - Building register layouts from parts ------------------===//

#include "tile/Layout/Tiling.h"

#include "tile/Layout/Shared.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

using namespace llvm;
using namespace tile;

Layout tile::multiply(const Layout &fragment, const Layout &arrangement,
                      ArrayRef<int64_t> shape) {
  SmallVector<Digit> digits(fragment.getDigits());
  for (Digit digit : arrangement.getDigits()) {
    if (!digit.isReplicated())
      digit.stride *= fragment.getExtent(digit.dim);
    digits.push_back(digit);
  }
  return cantFail(Layout::create(shape, digits));
}

std::optional<Layout> tile::divide(const Layout &layout,
                                   const Layout &fragment) {
  SmallVector<Digit> digits;
  for (Digit digit : layout.getDigits()) {
    int64_t taken = fragment.getSize(digit.axis);
    if (digit.weight * digit.size <= taken)
      continue;
    // A digit may have merged with the fragment's most significant one.
    int64_t inside = divideCeilSigned(taken, digit.weight);
    digit.size /= inside;
    if (!digit.isReplicated())
      digit.stride = digit.stride * inside / fragment.getExtent(digit.dim);
    digits.push_back(digit);
  }
  Coordinates counts;
  for (int dim : seq(layout.getRank()))
    counts.push_back(
        divideCeilSigned(layout.getShape()[dim], fragment.getExtent(dim)));

  std::optional<Layout> arrangement =
      expectedToOptional(Layout::create(counts, digits));
  if (arrangement &&
      multiply(fragment, *arrangement, layout.getShape()) == layout)
    return arrangement;
  return std::nullopt;
}

Layout tile::shrink(const Layout &layout, ArrayRef<int64_t> shape) {
  // Registers below a lane or a warp digit must stay, or it would move.
  Coordinates fixed(shape.size(), 1);
  for (const Digit &digit : layout.getDigits())
    if (!digit.isReplicated() && digit.axis != Axis::Register)
      fixed[digit.dim] = std::max(fixed[digit.dim], digit.stride * digit.size);
  return layout.mapDigits(shape, [&](Digit &digit) {
    if (!digit.isReplicated() && digit.stride >= fixed[digit.dim])
      digit.size = std::min(digit.size,
                            divideCeilSigned(shape[digit.dim], digit.stride));
  });
}

/// Gives `count` positions of `axis` to the coordinates that they pad least,
/// preferring those early in `order`.
static void spread(Layout &layout, Axis axis, int64_t count,
                   ArrayRef<int> order) {
  for (int64_t factor = 2; count > 1;) {
    if (count % factor != 0) {
      ++factor;
      continue;
    }
    count /= factor;
    int best = Digit::kReplicated;
    auto leastPadding = static_cast<double>(factor);
    for (int dim : order) {
      int64_t left =
          divideCeilSigned(layout.getShape()[dim], layout.getExtent(dim));
      double padding = static_cast<double>(alignTo(left, factor)) /
                       static_cast<double>(left);
      if (padding < leastPadding) {
        leastPadding = padding;
        best = dim;
      }
    }
    layout.extend(axis, best, factor);
  }
}

Layout tile::getCoalescedLayout(ArrayRef<int64_t> shape, int dim, int64_t width,
                                int64_t elementBytes, int64_t warps) {
  Layout layout(shape);
  SmallVector<int> innerFirst;
  if (!shape.empty()) {
    innerFirst.push_back(dim);
    for (int other : reverse(seq(layout.getRank())))
      if (other != dim)
        innerFirst.push_back(other);

    // Lanes that divide the row are best, if they still fill a cache line.
    int64_t vectors = divideCeilSigned(shape[dim], width);
    int64_t lanes = std::gcd(vectors, kWarpSize);
    if (lanes * width * elementBytes < kCacheLineBytes)
      lanes = std::min<int64_t>(kWarpSize, PowerOf2Ceil(vectors));
    layout.extend(Axis::Register, dim, width).extend(Axis::Lane, dim, lanes);
  }
  spread(layout, Axis::Lane, kWarpSize / layout.getSize(Axis::Lane),
         innerFirst);
  // Warps take rows first, so that a row's reduction stays within one warp.
  spread(layout, Axis::Warp, warps, to_vector(reverse(innerFirst)));
  for (int covered : innerFirst)
    layout.cover(Axis::Register, covered);
  return layout;
}

int64_t tile::getCoalescedLength(const Layout &layout, int dim,
                                 int64_t maxWidth) {
  int64_t length = std::gcd(layout.getRunLength(Axis::Register, dim), maxWidth);
  for (const Digit &digit : layout.getDigitsOfDim(dim))
    if (digit.axis == Axis::Lane && digit.stride == length)
      length *= digit.size;
  return length;
}

SmallVector<SmallVector<int64_t>> tile::getVectors(const Layout &layout,
                                                   int dim, int64_t width) {
  SmallVector<SmallVector<int64_t>> vectors;
  for (int64_t first : seq(layout.getSize(Axis::Register))) {
    Coordinates coordinates = layout.getCoordinates(Axis::Register, first);
    if (width > 1 && coordinates[dim] % width != 0)
      continue;
    SmallVector<int64_t> &vector = vectors.emplace_back(1, first);
    while (std::ssize(vector) < width) {
      ++coordinates[dim];
      vector.push_back(layout.locate(coordinates)[Axis::Register]);
    }
  }
  return vectors;
}

SmallVector<WarpRow> tile::getWarpRows(const Layout &layout, int dim,
                                       int64_t width) {
  bool lanesAdjoin =
      layout.getRank() > 0 &&
      any_of(layout.getDigitsOfDim(dim), [&](const Digit &digit) {
        return digit.axis == Axis::Lane && digit.stride == width &&
               digit.size == kWarpSize;
      });
  SmallVector<WarpRow> rows;
  Coordinates next;
  for (SmallVector<int64_t> &vector : getVectors(layout, dim, width)) {
    Coordinates start = layout.getCoordinates(Axis::Register, vector.front());
    if (!lanesAdjoin || start != next)
      rows.emplace_back();
    rows.back().push_back(std::move(vector));
    next = start;
    if (lanesAdjoin)
      next[dim] += width * kWarpSize;
  }
  return rows;
}
