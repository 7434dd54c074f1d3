//===- Sharing.cpp - How blocks share the loops of a grid's tiles ---------===//

#include "tile/Runtime/Sharing.h"

#include <algorithm>
#include <cmath>
#include <numeric>

using namespace tile;

/// A block takes at most this many parts, one after another.
constexpr int64_t kMostRounds = 4;
/// The costs are estimates, so sharing must save this part of the time.
constexpr double kLeastGain = 0.02;

namespace {

/// The time of the tiles that whole waves leave over.
struct LastWave {
  double getTrip(int64_t active) const {
    return std::max<double>(costs.trip, 1.0 * active * costs.memory);
  }
  double getWhole(int64_t active) const {
    return costs.tile + (trips * getTrip(active));
  }
  double getSecondLaunch(int64_t states) const {
    return costs.launch + (1.0 * states * costs.read) +
           (1.0 * states / tiles * costs.join);
  }
  double getSplit(int64_t parts) const {
    int64_t states = tiles * parts;
    auto getRound = [&](int64_t active) {
      return 1.0 * costs.tile + costs.write +
             (std::ceil(trips / parts) * getTrip(active));
    };
    int64_t fullRounds = (states - 1) / blocks;
    return (fullRounds * getRound(blocks)) +
           getRound(states - (fullRounds * blocks)) + getSecondLaunch(states);
  }
  double getStream() const {
    return (2 * (1.0 * costs.tile + costs.write)) +
           (std::ceil(trips * tiles / blocks) * getTrip(blocks)) +
           getSecondLaunch(tiles + blocks - std::gcd(tiles, blocks));
  }

  int64_t tiles;
  double trips;
  int64_t blocks;
  const SharingCosts &costs;
};

} // namespace

Sharing tile::chooseSharing(int64_t tiles, int64_t trips,
                            int64_t residentBlocks, const SharingCosts &costs,
                            SharingScope scope) {
  if (tiles <= 0)
    return {};
  int64_t blocks = std::max<int64_t>(residentBlocks, 1);
  int64_t waves = tiles / blocks;
  LastWave last{tiles % blocks, std::max<double>(trips, 0), blocks, costs};
  double before = waves * last.getWhole(blocks);
  if (last.tiles == 0)
    return {.time = before};

  Sharing best{.time = before + last.getWhole(last.tiles)};
  if (scope < (waves > 0 ? SharingScope::LastWave : SharingScope::FewTiles) ||
      tiles > Sharing::kMaxTiles || blocks > Sharing::kMaxRanges / kMostRounds)
    return best;
  double toBeat = best.time * (1 - kLeastGain);
  auto consider = [&](int64_t ranges, double time) {
    if (before + time >= toBeat)
      return;
    toBeat = before + time;
    best = {last.tiles, ranges, toBeat};
  };

  // Every launch runs this, so large counts advance by an eighth, stopping at
  // the one that just fills the GPU.
  int64_t filling = blocks / last.tiles;
  int64_t most = std::min(trips, filling < 2 * kMostRounds
                                     ? kMostRounds * blocks / last.tiles
                                     : filling);
  for (int64_t parts = 2;
       parts <= most &&
       before + last.getSecondLaunch(last.tiles * parts) < toBeat;) {
    consider(last.tiles * parts, last.getSplit(parts));
    int64_t next = parts + 1 + (parts / 8);
    parts = parts < filling ? std::min(next, filling) : next;
  }
  if (scope == SharingScope::Stream && trips > filling)
    consider(blocks, last.getStream());
  return best;
}
