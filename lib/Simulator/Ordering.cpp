//===- Ordering.cpp - How threads learn of each other's accesses ----------===//

#include "Machine.h"

using namespace tile::sim;

Time Warp::getOwnTime(bool ofCopies, bool proxied, unsigned lane) const {
  return proxied    ? ownProxied[ofCopies][lane]
         : ofCopies ? copiesDone[lane]
                    : now;
}

bool Warp::knowsInDetail(Mask viewers, const Record &record,
                         bool proxied) const {
  Actor owner = record.getActor();
  Time time = record.getTime();
  for (const View &view : views) {
    const Times &times = proxied ? view.clock.proxied : view.clock.seen;
    Mask asking = view.lanes & viewers;
    if (!asking || times.get(owner) >= time)
      continue;
    if (team.isStream(owner))
      return false;
    for (unsigned lane : Lanes(record.lanes)) {
      bool isOwn = (owner & ~1u) == actor && asking == laneBit(lane);
      if (times.get(owner, lane) < time &&
          !(isOwn && getOwnTime(owner & 1, proxied, lane) >= time))
        return false;
    }
  }
  return true;
}

/// Teaches `times` that each of `lanes` has reached `own[lane]`.
static void publish(Times &times, Actor actor, Mask lanes, bool isWholeWarp,
                    const std::array<Time, warpSize> &own) {
  Time least = maxTime, most = 0;
  for (unsigned lane : Lanes(lanes)) {
    least = std::min(least, own[lane]);
    most = std::max(most, own[lane]);
  }
  if (isWholeWarp && least)
    times.raise(actor, least);
  if (most > times.get(actor))
    for (unsigned lane : Lanes(lanes))
      times.raise(actor, lane, own[lane]);
}

void Warp::release(Mask lanes, Clock &clock) {
  if (!team.checksRaces)
    return;
  for (const View &view : views)
    if (view.lanes & lanes)
      clock.join(view.clock);
  bool isWholeWarp = lanes == existing;
  if (isWholeWarp)
    clock.seen.raise(actor, now);
  else
    for (unsigned lane : Lanes(lanes))
      clock.seen.raise(actor, lane, now);
  publish(clock.seen, actor + 1, lanes, isWholeWarp, copiesDone);
  publish(clock.proxied, actor, lanes, isWholeWarp, ownProxied[0]);
  publish(clock.proxied, actor + 1, lanes, isWholeWarp, ownProxied[1]);
  ++now;
}

void Warp::releaseRelaxed(Mask lanes, Clock &clock) {
  clock.join(fenced);
  for (const View &view : views)
    if (view.lanes & lanes)
      clock.seen.joinStreams(view.clock.seen, team.firstStream);
}

void Warp::releaseRelaxedToCluster(Mask lanes, Clock &clock) {
  Clock known;
  releaseRelaxed(lanes, known);
  for (Actor actor : team.remoteActors)
    known.seen.forget(actor);
  clock.join(known);
  clock.join(fenced);
}

void Warp::updateClocks(Mask lanes,
                        const std::function<void(Clock &)> &change) {
  if (lanes == existing)
    lanes = allLanes;
  for (size_t i = 0, count = views.size(); i < count; ++i) {
    if (!(views[i].lanes & lanes))
      continue;
    if (Mask others = views[i].lanes & ~lanes) {
      views.push_back({others, views[i].clock});
      views[i].lanes &= lanes;
    }
    change(views[i].clock);
  }
}

void Warp::acquire(Mask lanes, const Clock &clock) {
  updateClocks(lanes, [&](Clock &own) { own.join(clock); });
}

void Warp::adopt(Mask lanes, const Clock &clock) {
  if (lanes == existing) {
    views.resize(1);
    views.front().lanes = allLanes;
    views.front().clock = clock;
    return;
  }
  for (View &view : views)
    view.lanes &= ~lanes;
  std::erase_if(views, [](const View &view) { return !view.lanes; });
  views.push_back({lanes, clock});
}

void Warp::learn(Mask lanes, Actor stream, Time time) {
  updateClocks(lanes, [&](Clock &own) { own.seen.raise(stream, time); });
}

void Warp::fence(Mask lanes) {
  acquire(lanes, observed);
  release(lanes, fenced);
  hasFenced = true;
}

void Warp::fenceProxy(Mask lanes) {
  updateClocks(lanes, [](Clock &own) { own.proxied.join(own.seen); });
  for (unsigned lane : Lanes(lanes)) {
    ownProxied[0][lane] = now;
    ownProxied[1][lane] = copiesDone[lane];
  }
  ++now;
}

AsyncStream &Warp::open(AsyncStream &stream, Mask lanes, unsigned actors) {
  if (!stream.actor)
    stream.actor = team.addActors(actors, describe(lanes));
  return stream;
}
