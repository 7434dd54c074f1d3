//===- Clock.h - What a thread knows to have happened -----------*- C++ -*-===//
//
// Every access belongs to an actor and has a time. It happens before a thread's
// next instruction if the thread's clock has reached that time for that actor.
//
// Warp w is actor 2w, and its cp.async copies are actor 2w + 1; their lanes may
// be known up to different times. Every other asynchronous stream (an
// mbarrier's copies, a warpgroup's wgmmas) is an actor without lanes, whose
// time only a wait can teach a thread.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_SIMULATOR_CLOCK_H
#define TILE_SIMULATOR_CLOCK_H

#include "Program.h"

#include <algorithm>

namespace tile::sim {

using Actor = uint32_t;
/// Zero comes before everything.
using Time = uint32_t;

class Times {
public:
  /// The time that all lanes of `actor` are known to have reached.
  Time get(Actor actor) const { return at(actors, actor); }
  Time get(Actor actor, unsigned lane) const {
    return std::max(get(actor), at(lanes, actor * warpSize + lane));
  }

  void raise(Actor actor, Time time) { raiseAt(actors, actor, time); }
  void raise(Actor actor, unsigned lane, Time time) {
    if (time > get(actor))
      raiseAt(lanes, actor * warpSize + lane, time);
  }

  void forget(Actor actor) {
    if (actor < actors.size())
      actors[actor] = 0;
  }

  void join(const Times &other) {
    joinFrom(actors, other.actors, 0);
    joinFrom(lanes, other.lanes, 0);
  }
  /// Joins only the actors from `first` up, which have no lanes.
  void joinStreams(const Times &other, Actor first) {
    joinFrom(actors, other.actors, first);
  }

private:
  static Time at(const std::vector<Time> &times, size_t index) {
    return index < times.size() ? times[index] : 0;
  }
  static void raiseAt(std::vector<Time> &times, size_t index, Time time) {
    if (index >= times.size())
      times.resize(index + 1);
    times[index] = std::max(times[index], time);
  }
  static void joinFrom(std::vector<Time> &times, const std::vector<Time> &other,
                       size_t first) {
    if (times.size() < other.size())
      times.resize(other.size());
    for (size_t i = first, size = other.size(); i < size; ++i)
      times[i] = std::max(times[i], other[i]);
  }

  std::vector<Time> actors, lanes;
};

struct Clock {
  Times seen;
  /// The part of `seen` that a `fence.proxy.async` has followed.
  Times proxied;

  void join(const Clock &other) {
    seen.join(other.seen);
    proxied.join(other.proxied);
  }
};

} // namespace tile::sim

#endif // TILE_SIMULATOR_CLOCK_H
