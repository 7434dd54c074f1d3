//===- Collective.cpp - Shuffles and votes --------------------------------===//
//
// These exchange registers. None of them orders accesses to memory.
//
//===----------------------------------------------------------------------===//

#include "Combine.h"
#include "Elementwise.h"

using namespace tile::sim;

static Action decodeShuffle(Decoder &d) {
  enum { up, down, butterfly };
  d.expect("sync");
  int mode = d.expectOneOf({"up", "down", "bfly", "idx"});
  d.expect("b32");
  bool isPair = d.splitPair();
  Slot result = d.result(), inRange = isPair ? d.predicateResult() : sinkSlot;
  Slot value = d.source(), operand = d.source(), control = d.source();
  Slot members = d.members();
  return [=](Warp &warp, Mask lanes) {
    Row values = warp[value];
    Mask valid = 0;
    for (unsigned lane : Lanes(lanes)) {
      int own = static_cast<int>(lane), b = int(warp[operand][lane] & 31);
      int segment = int(warp[control][lane] >> 8 & 31);
      int limit = (own & segment) | (int(warp[control][lane] & 31) & ~segment);
      int from = mode == up          ? own - b
                 : mode == down      ? own + b
                 : mode == butterfly ? own ^ b
                                     : (own & segment) | (b & ~segment);
      bool isValid = mode == up ? from >= limit : from <= limit;
      valid |= Mask(isValid) << lane;
      from = isValid ? from : own;
      // What a lane outside the mask supplies is undefined.
      bool takesPart = (lanes & warp[members][lane]) >> from & 1;
      warp[result][lane] = takesPart ? values[from] : ~uint64_t(0);
    }
    warp.writePredicate(inRange, lanes, valid);
    ++warp.team.counters.shuffles;
  };
}

static Action decodeVote(Decoder &d) {
  enum { all, any, uniform, ballot };
  d.expect("sync");
  int mode = d.expectOneOf({"all", "any", "uni", "ballot"});
  d.expect(mode == ballot ? "b32" : "pred");
  Slot result = mode == ballot ? d.result() : d.predicateResult();
  Predicate vote = d.predicate();
  return [=, members = d.members()](Warp &warp, Mask lanes) {
    Mask votes = warp.read(vote), outcome = 0;
    for (unsigned lane : Lanes(lanes)) {
      Mask voters = lanes & warp[members][lane], ayes = votes & voters;
      if (mode == ballot)
        warp[result][lane] = ayes;
      else if (mode == any ? ayes != 0
                           : ayes == voters || (mode == uniform && !ayes))
        outcome |= laneBit(lane);
    }
    if (mode != ballot)
      warp.writePredicate(result, lanes, outcome);
  };
}

static Action decodeReduce(Decoder &d) {
  d.require(80);
  d.expect("sync");
  Combiner combiner = takeCombiner(d);
  Type type = d.takeType();
  d.check(combiner <= Combiner::Xor && type.bits == 32);
  if (type.isFloat())
    d.require(100);
  Operands operands(d, {type});
  return [=, members = d.members()](Warp &warp, Mask lanes) {
    Row values = warp[operands.sources[0]];
    for (unsigned lane : Lanes(lanes)) {
      uint64_t total = values[lane];
      for (unsigned other : Lanes(lanes & warp[members][lane] & ~laneBit(lane)))
        total = combine(combiner, type, total, values[other]);
      warp[operands.result][lane] = total;
    }
  };
}

static Action decodeMatch(Decoder &d) {
  d.expect("sync");
  bool needsAll = d.expectOneOf({"any", "all"});
  Type type = d.takeType();
  bool isPair = needsAll && d.splitPair();
  Slot result = d.result(), agree = isPair ? d.predicateResult() : sinkSlot;
  Slot value = d.source(type), members = d.members();
  return [=](Warp &warp, Mask lanes) {
    Row values = warp[value];
    for (unsigned lane : Lanes(lanes)) {
      Mask group = lanes & warp[members][lane], same = 0;
      for (unsigned other : Lanes(group))
        same |= Mask(type.extend(values[other] ^ values[lane]) == 0) << other;
      warp[result][lane] = needsAll && same != group ? 0 : same;
      warp.writePredicate(agree, laneBit(lane), same == group ? allLanes : 0);
    }
  };
}

static Action decodeElect(Decoder &d) {
  d.require(90);
  d.expect("sync");
  d.check(d.splitPair(), "expected 'lane|predicate' as the result");
  Slot result = d.result(), isLeader = d.predicateResult();
  return [=, members = d.members()](Warp &warp, Mask lanes) {
    Mask leaders = 0;
    for (unsigned lane : Lanes(lanes)) {
      unsigned leader = firstLane(lanes & warp[members][lane]);
      warp[result][lane] = leader;
      leaders |= laneBit(leader);
    }
    warp.writePredicate(isLeader, lanes, leaders);
  };
}

static Action decodeActiveMask(Decoder &d) {
  d.expect("b32");
  return [result = d.result()](Warp &warp, Mask lanes) {
    for (unsigned lane : Lanes(lanes))
      warp[result][lane] = lanes;
  };
}

void tile::sim::addWarpInstructions(InstructionTable &table) {
  table["shfl"] = decodeShuffle;
  table["vote"] = decodeVote;
  table["redux"] = decodeReduce;
  table["match"] = decodeMatch;
  table["elect"] = decodeElect;
  table["activemask"] = decodeActiveMask;
}
