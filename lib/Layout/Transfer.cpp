//===- Transfer.cpp - Moving a tile between two register layouts ----------===//

#include "tile/Layout/Transfer.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

using namespace llvm;
using namespace tile;

/// A trip through shared memory costs about as much as this many shuffles.
static constexpr size_t kMaxShufflesPerElement = 2;
static constexpr size_t kMaxSelectsPerElement = 8;

static Coordinates add(Coordinates a, ArrayRef<int64_t> b) {
  for (auto [sum, term] : zip(a, b))
    sum += term;
  return a;
}

static bool contains(const Layout &layout, ArrayRef<int64_t> element) {
  return !layout.isPadding(element) &&
         all_of(element, [](int64_t coordinate) { return coordinate >= 0; });
}

/// The case in which every thread merely renames its registers. Coordinates are
/// sums over the axes, so each axis can be checked alone.
static std::optional<Transfer> planRenaming(const Layout &source,
                                            const Layout &target,
                                            ArrayRef<int64_t> offsets) {
  for (Axis axis : {Axis::Lane, Axis::Warp})
    if (source.getDigits(axis) != target.getDigits(axis))
      return std::nullopt;
  Transfer transfer;
  for (int64_t index : seq(target.getSize(Axis::Register))) {
    Transfer::Source &from = transfer.sources.emplace_back();
    Coordinates element = target.getCoordinates(Axis::Register, index);
    if (target.isPadding(element))
      continue;
    Position position = source.locate(add(element, offsets));
    if (position[Axis::Lane] != 0 || position[Axis::Warp] != 0)
      return std::nullopt;
    from.registers.push_back(position[Axis::Register]);
  }
  return transfer;
}

std::optional<Transfer> Transfer::plan(const Layout &source,
                                       const Layout &target,
                                       ArrayRef<int64_t> offsets) {
  Coordinates last =
      add(Coordinates(target.getShape()), Coordinates(target.getRank(), -1));
  if (contains(source, add(Coordinates(last.size(), 0), offsets)) &&
      contains(source, add(last, offsets)))
    if (std::optional<Transfer> renaming =
            planRenaming(source, target, offsets))
      return renaming;

  Transfer transfer;
  transfer.sources.resize(target.getSize(Axis::Register));
  for (int64_t thread : seq(target.getSize(Axis::Warp) * kWarpSize)) {
    Position position;
    position[Axis::Lane] = thread % kWarpSize;
    position[Axis::Warp] = thread / kWarpSize;
    // The first of the threads that hold the same elements as this one.
    const Position replica = source.locate(source.getCoordinates(position));
    for (auto [index, from] : enumerate(transfer.sources)) {
      position[Axis::Register] = static_cast<int64_t>(index);
      Coordinates element = target.getCoordinates(position);
      if (target.isPadding(element) || !contains(source, add(element, offsets)))
        continue;
      Position found = source.locate(add(element, offsets));
      if (found[Axis::Warp] != replica[Axis::Warp])
        return std::nullopt;
      from.needsShuffle |= found[Axis::Lane] != replica[Axis::Lane];
      if (!is_contained(from.registers, found[Axis::Register]))
        from.registers.push_back(found[Axis::Register]);
      if (from.registers.size() >
          (from.needsShuffle ? kMaxShufflesPerElement : kMaxSelectsPerElement))
        return std::nullopt;
    }
  }
  return transfer;
}

bool Transfer::needsShuffles() const {
  return any_of(sources, [](const Source &from) { return from.needsShuffle; });
}
