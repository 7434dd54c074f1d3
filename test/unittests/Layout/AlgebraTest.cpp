//===- AlgebraTest.cpp - The laws of layouts, on random ones --------------===//

#include "tile/Layout/Reshape.h"
#include "tile/Layout/Tiling.h"
#include "tile/Layout/Transfer.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <gtest/gtest.h>
#include <map>
#include <numeric>
#include <random>
#include <set>

using namespace llvm;
using namespace tile;

static constexpr std::array kThreadAxes = {Axis::Register, Axis::Lane,
                                           Axis::Warp};

static std::vector<Position> getPositions(const Layout &layout) {
  std::vector<Position> positions(1);
  for (Axis axis : kAxes)
    for (Position position : std::exchange(positions, {}))
      for (; position[axis] < layout.getSize(axis); ++position[axis])
        positions.push_back(position);
  return positions;
}

/// The elements that each thread holds, by its warp and lane.
using Holdings = std::map<std::pair<int64_t, int64_t>, std::set<Coordinates>>;

static Holdings getHoldings(const Layout &layout,
                            function_ref<void(Coordinates &)> change = {}) {
  Holdings holdings;
  for (const Position &position : getPositions(layout)) {
    Coordinates element = layout.getCoordinates(position);
    if (layout.isPadding(element))
      continue;
    if (change)
      change(element);
    holdings[{position[Axis::Warp], position[Axis::Lane]}].insert(element);
  }
  return holdings;
}

static int64_t countHeldElements(const Layout &layout) {
  std::set<Coordinates> elements;
  for (auto &[thread, held] : getHoldings(layout))
    elements.merge(held);
  return std::ssize(elements);
}

namespace {
// NOLINTNEXTLINE(bugprone-random-generator-seed): each repetition sets a seed
class LayoutLaws : public testing::Test {
protected:
  void repeat(function_ref<void()> check) {
    constexpr int seeds = 200;
    for (int seed = 0; seed < seeds && !HasFailure(); ++seed) {
      SCOPED_TRACE(testing::Message() << "seed " << seed);
      random.seed(seed);
      check();
    }
  }

  /// The standard distributions differ between libraries.
  int pick(int64_t least, int64_t most) {
    return static_cast<int>(
        least + static_cast<int64_t>(random() % (most - least + 1)));
  }

  template <typename Range>
  void permuteRandomly(Range &range) {
    llvm::shuffle(range.begin(), range.end(), random);
  }

  /// Mixed radices and replicas, in any order along both axes and coordinates.
  Layout makeLayout(int rank, int count, bool mayPad) {
    Coordinates shape(rank, 1);
    SmallVector<Digit> digits;
    while (std::ssize(digits) < count) {
      Digit digit{kThreadAxes[pick(0, 2)], 0, 1, pick(2, 4)};
      digit.dim = pick(digit.axis == Axis::Register ? 0 : -1, rank - 1);
      if (!digit.isReplicated())
        digit.stride =
            std::exchange(shape[digit.dim], shape[digit.dim] * digit.size);
      digits.push_back(digit);
    }
    permuteRandomly(digits);
    for (int64_t &size : shape)
      size = mayPad ? pick(size / 2 + 1, size) : size;
    return cantFail(Layout::create(shape, digits));
  }

  Layout makeLayout() { return makeLayout(pick(1, 3), pick(0, 6), true); }

  /// Two warps, with five lane bits and three register bits in any order.
  Layout makeBlockLayout(ArrayRef<int64_t> shape, int warpDim) {
    SmallVector<Axis> bits(5, Axis::Lane);
    bits.append(3, Axis::Register);
    permuteRandomly(bits);
    Layout layout(shape);
    for (Axis axis : bits)
      layout.extend(axis, pick(axis == Axis::Lane ? -1 : 0, 1), 2);
    return layout.cover(Axis::Register, 0)
        .cover(Axis::Register, 1)
        .extend(Axis::Warp, warpDim, 2);
  }

private:
  std::mt19937 random;
};
} // namespace

TEST_F(LayoutLaws, LocateFindsTheFirstReplicaOfEveryElement) {
  repeat([&] {
    Layout layout = makeLayout();
    std::map<Coordinates, Position> first;
    for (const Position &position : getPositions(layout))
      first.try_emplace(layout.getCoordinates(position), position);
    for (const auto &[element, position] : first)
      ASSERT_EQ(layout.locate(element), position);
    ASSERT_EQ(countHeldElements(layout), product_of(layout.getShape()));
  });
}

TEST_F(LayoutLaws, CoordinatesAreSumsOverTheAxes) {
  repeat([&] {
    Layout layout = makeLayout();
    for (const Position &position : getPositions(layout)) {
      Coordinates sum(layout.getRank(), 0);
      for (Axis axis : kAxes)
        for (int dim : seq(layout.getRank()))
          sum[dim] += layout.getCoordinates(axis, position[axis])[dim];
      ASSERT_EQ(layout.getCoordinates(position), sum);
    }
  });
}

TEST_F(LayoutLaws, EqualMapsAreEqualValues) {
  repeat([&] {
    Layout layout = makeLayout();
    SmallVector<Digit> split;
    for (Digit digit : layout.getDigits()) {
      int64_t low = std::gcd(digit.size, 2);
      split.push_back({digit.axis, digit.dim, digit.stride, low});
      split.push_back(
          {digit.axis, digit.dim, digit.stride * low, digit.size / low});
    }
    Layout same = cantFail(Layout::create(layout.getShape(), split));
    ASSERT_EQ(same, layout);
    ASSERT_EQ(hash_value(same), hash_value(layout));
  });
}

TEST_F(LayoutLaws, MultiplyPlacesFragmentsAndDivideFindsThem) {
  repeat([&] {
    Layout fragment = makeLayout(2, pick(0, 3), false);
    Layout arrangement = makeLayout(2, pick(0, 3), true);
    Coordinates shape(arrangement.getShape());
    for (int dim : {0, 1})
      shape[dim] *= fragment.getShape()[dim];
    Layout product = multiply(fragment, arrangement, shape);
    for (const Position &position : getPositions(product)) {
      Position low;
      Position high;
      for (Axis axis : kAxes) {
        low[axis] = position[axis] % fragment.getSize(axis);
        high[axis] = position[axis] / fragment.getSize(axis);
      }
      for (int dim : {0, 1})
        ASSERT_EQ(product.getCoordinates(position)[dim],
                  fragment.getCoordinates(low)[dim] +
                      fragment.getShape()[dim] *
                          arrangement.getCoordinates(high)[dim]);
    }
    ASSERT_EQ(divide(product, fragment), arrangement);
  });
}

TEST_F(LayoutLaws, DivideFailsUnlessMultiplyUndoesIt) {
  int refused = 0;
  repeat([&] {
    Layout layout = makeLayout(2, 5, true);
    Layout fragment = makeLayout(2, pick(1, 2), false);
    std::optional<Layout> arrangement = divide(layout, fragment);
    if (!arrangement)
      ++refused;
    else
      EXPECT_EQ(multiply(fragment, *arrangement, layout.getShape()), layout);
  });
  EXPECT_GT(refused, 0);
}

TEST_F(LayoutLaws, ShrinkLeavesEachElementWithItsThreads) {
  repeat([&] {
    Layout layout = makeLayout();
    Coordinates shape(layout.getShape());
    for (int64_t &size : shape)
      size = pick(1, size);
    Layout small = shrink(layout, shape);
    ASSERT_EQ(getHoldings(small), getHoldings(layout.withShape(shape)));
    ASSERT_LE(small.getSize(Axis::Register), layout.getSize(Axis::Register));
  });
  Layout row = Layout({256}).extend(Axis::Lane, 0, 32).cover(Axis::Register, 0);
  EXPECT_EQ(shrink(row, {70}).getSize(Axis::Register), 3);
}

TEST_F(LayoutLaws, WithoutDimProjectsWhatEachThreadHolds) {
  repeat([&] {
    Layout layout = makeLayout(pick(1, 3), pick(0, 6), false);
    int dim = pick(0, layout.getRank() - 1);
    Layout reduced = layout.withoutDim(dim);
    ASSERT_EQ(getHoldings(reduced), getHoldings(layout, [&](Coordinates &at) {
                at.erase(at.begin() + dim);
              }));
    ASSERT_EQ(
        reduced.withDim(dim, 5).cover(Axis::Register, dim).withoutDim(dim),
        reduced);
  });
}

TEST_F(LayoutLaws, PermuteRenamesCoordinates) {
  repeat([&] {
    Layout layout = makeLayout();
    auto order = to_vector(seq<int64_t>(layout.getRank()));
    permuteRandomly(order);
    Layout permuted = layout.permute(order);
    for (const Position &position : getPositions(layout))
      for (auto [dim, from] : enumerate(order)) {
        ASSERT_EQ(permuted.getShape()[dim], layout.getShape()[from]);
        ASSERT_EQ(permuted.getCoordinates(position)[dim],
                  layout.getCoordinates(position)[from]);
      }
  });
}

/// The row-major number of the element at a position, or -1 for padding.
static int64_t getNumber(const Layout &layout, const Position &position) {
  Coordinates element = layout.getCoordinates(position);
  int64_t number = 0;
  for (auto [coordinate, size] : zip_equal(element, layout.getShape()))
    number = number * size + coordinate;
  return layout.isPadding(element) ? -1 : number;
}

TEST_F(LayoutLaws, ReshapeLeavesEachElementInPlace) {
  int reshaped = 0;
  repeat([&] {
    Layout layout = makeLayout(pick(1, 3), pick(0, 6), pick(0, 1));
    Coordinates shape = {product_of(layout.getShape())};
    for (int cuts = pick(0, 3); cuts > 0; --cuts) {
      int64_t factor = std::gcd(shape.front(), pick(1, 12));
      shape.front() /= factor;
      shape.insert(shape.begin() + 1, factor);
    }
    std::optional<Layout> result = reshape(layout, shape);
    if (!result)
      return;
    ++reshaped;
    EXPECT_TRUE(isReshape(*result, layout));
    for (const Position &position : getPositions(layout))
      ASSERT_EQ(getNumber(*result, position), getNumber(layout, position));
  });
  EXPECT_GT(reshaped, 50);
}

TEST_F(LayoutLaws, EachThreadHasTheBytesOfItsNibbles) {
  repeat([&] {
    Layout bytes = makeLayout();
    Layout nibbles = getUnpackedLayout(bytes, 0);
    EXPECT_EQ(getPackedLayout(nibbles, 0, 2), bytes);
    std::optional<Layout> words = getPackedLayout(nibbles, 0, 8);
    if (!words)
      return;
    Holdings held = getHoldings(*words);
    for (auto &[thread, needed] : getHoldings(bytes))
      EXPECT_TRUE(std::ranges::includes(held[thread], needed));
  });
}

TEST_F(LayoutLaws, CoalescedLayoutsCoverTheTileInVectors) {
  repeat([&] {
    Coordinates shape = {pick(1, 3), pick(1, 12), pick(1, 40)};
    int dim = pick(0, 2);
    int64_t width = int64_t{1} << pick(0, 3);
    int64_t warps = pick(1, 6);
    Layout layout = getCoalescedLayout(shape, dim, width, 2, warps);
    ASSERT_EQ(layout.getSize(Axis::Lane), kWarpSize);
    ASSERT_EQ(layout.getSize(Axis::Warp), warps);
    ASSERT_EQ(countHeldElements(layout), product_of(shape));
    ASSERT_GE(getCoalescedLength(layout, dim, width),
              std::min<int64_t>(shape[dim], 64 / 2));

    std::set<int64_t> registers;
    for (ArrayRef<int64_t> vector : getVectors(layout, dim, width)) {
      ASSERT_EQ(std::ssize(vector), width);
      Coordinates next = layout.getCoordinates(Axis::Register, vector.front());
      for (int64_t index : vector) {
        ASSERT_TRUE(registers.insert(index).second);
        ASSERT_EQ(layout.getCoordinates(Axis::Register, index), next);
        ++next[dim];
      }
    }
    ASSERT_EQ(std::ssize(registers), layout.getSize(Axis::Register));
  });
}

TEST(Tiling, WarpRowsNeedAllLanesSideBySide) {
  using Vectors = llvm::SmallVector<int64_t>;
  EXPECT_EQ(getWarpRows(getCoalescedLayout({2, 128}, 1, 2, 2, 1), 1, 2),
            (llvm::SmallVector<WarpRow>{{Vectors{0, 1}, Vectors{2, 3}},
                                        {Vectors{4, 5}, Vectors{6, 7}}}));
  // Half of a warp covers 48 vectors best.
  for (const WarpRow &row :
       getWarpRows(getCoalescedLayout({2, 192}, 1, 4, 2, 1), 1, 4))
    EXPECT_EQ(row.size(), 1U);
}

/// Checks that every thread finds each of its elements where the plan says.
static void checkTransfer(const Transfer &transfer, const Layout &source,
                          const Layout &target, ArrayRef<int64_t> offsets) {
  for (const Position &position : getPositions(target)) {
    Coordinates wanted = target.getCoordinates(position);
    if (target.isPadding(wanted))
      continue;
    for (auto [coordinate, offset] : zip_equal(wanted, offsets))
      coordinate += offset;
    const Transfer::Source &from = transfer.sources[position[Axis::Register]];
    auto holdsIt = [&](int64_t lane) {
      return any_of(from.registers, [&](int64_t index) {
        Position there = position;
        there[Axis::Lane] = lane;
        there[Axis::Register] = index;
        return source.getCoordinates(there) == wanted;
      });
    };
    ASSERT_TRUE(from.needsShuffle ? any_of(seq(kWarpSize), holdsIt)
                                  : holdsIt(position[Axis::Lane]));
  }
}

TEST_F(LayoutLaws, TransfersDeliverEveryElement) {
  std::array<int, 2> planned{};
  repeat([&] {
    Coordinates shape = {pick(1, 12), pick(1, 12)};
    Coordinates offsets = {pick(0, shape[0] - 1), pick(0, shape[1] - 1)};
    Coordinates part = {shape[0] - offsets[0], shape[1] - offsets[1]};
    Layout source = makeBlockLayout(shape, pick(-1, 1));
    for (const Layout &target :
         {shrink(source, part), makeBlockLayout(part, pick(-1, 1))})
      if (auto transfer = Transfer::plan(source, target, offsets)) {
        ++planned[transfer->needsShuffles()];
        checkTransfer(*transfer, source, target, offsets);
      }
  });
  EXPECT_GT(planned[0], 10);
  EXPECT_GT(planned[1], 10);
}

TEST(Transfer, NeverLeavesAWarp) {
  Layout byRows = Layout({2, 32}).extend(Axis::Lane, 1, 32);
  Layout everywhere = Layout(byRows).cover(Axis::Register, 0);
  byRows.cover(Axis::Warp, 0);
  everywhere.replicate(Axis::Warp, 2);
  EXPECT_FALSE(Transfer::plan(byRows, everywhere));
  EXPECT_TRUE(Transfer::plan(everywhere, byRows));
}

TEST(Layout, SaysWhyDigitsAreNotALayout) {
  auto why = [](ArrayRef<Digit> digits, Swizzle swizzle = {}) {
    return toString(Layout::create({8}, digits, swizzle).takeError());
  };
  EXPECT_EQ(why({{Axis::Lane, 0, 1, 8}}), "");
  EXPECT_EQ(why({{Axis::Lane, 0, 1, 4}}),
            "the digits of d0 cover 4 of its 8 elements");
  EXPECT_EQ(why({{Axis::Lane, 0, 1, 4}, {Axis::Warp, 0, 2, 4}}),
            "the digits of d0 leave a gap or overlap: expected stride 4, but "
            "found 2");
  EXPECT_EQ(why({{Axis::Lane, 1, 1, 8}}),
            "d1 is not a coordinate of a tile of rank 1");
  EXPECT_EQ(why({{Axis::Offset, 0, 1, 8}}, {48}),
            "a swizzle is 32, 64 or 128 bytes wide, not 48");
}
