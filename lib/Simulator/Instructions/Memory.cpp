//===- Memory.cpp - Loads, stores, atomics and addresses ------------------===//

#include "Combine.h"
#include "Elementwise.h"
#include "Mbarrier.h"

#include <cstring>

using namespace tile;
using namespace tile::sim;

namespace {

/// What `ld`, `st`, `atom` and `red` share.
struct MemoryOperation {
  MemoryOperation(Decoder &d, Effect plainEffect);

  void takeValues(Decoder &d, std::vector<Slot> &slots, bool areResults) const;
  void takeAddress(Decoder &d);
  /// Checks and counts the access of each lane, and calls `move` to make it.
  template <typename Move>
  void forEachLane(Warp &warp, Mask lanes, Move move) const;
  void synchronize(Warp &warp, Mask lanes, const Place &place) const;
  void count(Warp &warp, Mask lanes, Mask shared, Mask global) const;

  Space space;
  /// Of one register; b128 counts as two of b64.
  Type type;
  bool isWide;
  unsigned elements, bytes;
  bool hasPolicy;
  bool acquires = false, releases = false, isNonCoherent = false;
  Effect effect;
  Address address;
};

} // namespace

MemoryOperation::MemoryOperation(Decoder &d, Effect plainEffect)
    : space(d.takeSpace()), type(d.takeType()), isWide(type.bits == 128),
      elements(1 << (1 + d.takeOneOf({"v2", "v4", "v8"}))),
      bytes(elements * type.getBytes()), hasPolicy(d.takeCacheHints()),
      effect(plainEffect) {
  d.check(bytes && bytes <= 32 && (!isWide || elements == 1));
  if (bytes == 32)
    d.require(100);
  if (isWide)
    type.bits = 64;

  enum { weak, isVolatile, relaxed, acquire, release, both };
  int order = d.takeOneOf(
      {"weak", "volatile", "relaxed", "acquire", "release", "acq_rel"});
  int scope = d.takeOneOf({"cta", "cluster", "gpu", "sys"});
  if (scope == 1)
    d.require(90);
  acquires = order == acquire || order == both;
  releases = order == release || order == both;
  if (order > weak && !isAtomic(effect))
    effect = effect == Effect::Read ? Effect::AtomicRead : Effect::AtomicWrite;
  d.builder.kernel.synchronizesGrid |=
      order > relaxed && space <= Space::Global && (scope < 0 || scope > 1);
  d.check(!isWrite(effect) || (space != Space::Const && space != Space::Param),
          "this space cannot be written");
}

void MemoryOperation::takeValues(Decoder &d, std::vector<Slot> &slots,
                                 bool areResults) const {
  d.check(!isWide ||
              (d.nextIs(Operand::Register) && d.peekOperand().bits == 128),
          "b128 goes with 128-bit registers");
  slots = areResults ? d.results(elements) : d.sources(elements, type);
  if (isWide)
    slots.push_back(slots[0] + 1);
  d.flow.loadsPointer |= areResults && type.bits == 64 && space != Space::Param;
}

void MemoryOperation::takeAddress(Decoder &d) {
  address = d.address(space);
  if (isWrite(effect) && space <= Space::Global)
    d.flow.storesThrough = address.base;
}

/// The lanes of one instruction release and acquire together, and addresses
/// beyond the first few share a clock. Both bound the clocks' memory, and can
/// only hide a race, never invent one.
void MemoryOperation::synchronize(Warp &warp, Mask lanes,
                                  const Place &place) const {
  constexpr size_t maxAddresses = 256;
  auto &released = warp.team.releases;
  const std::byte *key = place.data;
  if (released.size() >= maxAddresses && !released.contains(key))
    key = nullptr;
  if (auto left = released.find(key);
      left != released.end() && effect != Effect::AtomicWrite) {
    if (acquires)
      warp.acquire(lanes, left->second);
    else
      warp.observed.join(left->second);
  }
  if (releases)
    warp.release(lanes, released[key]);
  else if (isWrite(effect) && warp.hasFenced)
    warp.releaseRelaxed(lanes, released[key]);
}

void MemoryOperation::count(Warp &warp, Mask lanes, Mask shared,
                            Mask global) const {
  SimulatorCounters &counters = warp.team.counters;
  bool stores = isWrite(effect);
  countAccesses(stores ? counters.sharedStores : counters.sharedLoads, shared,
                bytes);
  countAccesses(stores ? counters.globalStores : counters.globalLoads, global,
                bytes);
  if (space != Space::Param)
    counters.localBytes +=
        uint64_t(std::popcount(lanes & ~shared & ~global)) * bytes;
  counters.atomics += effect == Effect::AtomicUpdate;
  // A loop that spins on memory is slow, and must still meet the limit soon.
  if (isAtomic(effect))
    warp.block.steps += std::popcount(lanes);
}

template <typename Move>
void MemoryOperation::forEachLane(Warp &warp, Mask lanes, Move move) const {
  uint32_t offsets[warpSize];
  Mask shared = 0, global = 0;
  for (unsigned lane : Lanes(lanes)) {
    Place place =
        warp.locate(space, warp.read(address, lane), bytes, bytes, lane);
    if (!place)
      return;
    if (place.block) {
      shared |= laneBit(lane);
      offsets[lane] = place.address;
      if (place.block != &warp.block)
        warp.visit(*place.block, lane);
    } else if (place.allocation) {
      global |= laneBit(lane);
    }
    Access access = warp.makeAccess(laneBit(lane), effect);
    access.isNonCoherent = isNonCoherent;
    warp.track(place, bytes, access);
    if (isAtomic(effect))
      synchronize(warp, lanes, place);
    move(lane, place);
  }
  if (shared)
    warp.countBankConflicts(offsets, shared, bytes);
  count(warp, lanes, shared, global);
}

static uint64_t loadElement(const std::byte *from, unsigned bytes) {
  uint64_t value = 0;
  if (bytes == 4)
    std::memcpy(&value, from, 4);
  else
    std::memcpy(&value, from, bytes);
  return value;
}

static void storeElement(std::byte *to, uint64_t value, unsigned bytes) {
  if (bytes == 4)
    std::memcpy(to, &value, 4);
  else
    std::memcpy(to, &value, bytes);
}

static Action decodeLoad(Decoder &d) {
  MemoryOperation load(d, Effect::Read);
  d.takeOneOf({"ca", "cg", "cs", "lu", "cv"});
  load.isNonCoherent = load.space == Space::Global && d.take("nc");
  std::vector<Slot> results;
  load.takeValues(d, results, true);
  load.takeAddress(d);
  if (load.hasPolicy)
    d.source(u64Type);
  unsigned size = load.type.getBytes();
  Type whole{load.type.kind, uint8_t(size * 8)};
  return [=](Warp &warp, Mask lanes) {
    load.forEachLane(warp, lanes, [&](unsigned lane, const Place &place) {
      for (size_t i = 0; i < results.size(); ++i)
        warp[results[i]][lane] =
            whole.extend(loadElement(place.data + i * size, size));
    });
  };
}

/// Only a wait on the mbarrier shows the data, and it shows nothing else that
/// the storing thread has done.
static Action decodeAsyncStore(Decoder &d) {
  d.require(90);
  d.expect("mbarrier::complete_tx::bytes");
  MemoryOperation store(d, Effect::Write);
  d.check(
      (store.space == Space::SharedCluster || store.space == Space::Generic) &&
      store.effect == Effect::Write && store.type.bits >= 32 && !store.isWide &&
      !store.hasPolicy && store.elements <= 4);
  store.takeAddress(d);
  std::vector<Slot> values;
  store.takeValues(d, values, false);
  Address barrier = d.address(store.space);
  unsigned size = store.type.getBytes();
  return [=](Warp &warp, Mask lanes) {
    if (warp.block.cluster->blocks.size() == 1)
      return warp.fail(lanes, "st.async needs a cluster of several blocks");
    for (unsigned lane : Lanes(lanes)) {
      Mask own = laneBit(lane);
      uint64_t signalAddress = warp.read(barrier, lane);
      Place place = warp.locate(store.space, warp.read(store.address, lane),
                                store.bytes, store.bytes, lane);
      Mbarrier *signal = useMbarrier(warp, own, store.space, signalAddress);
      if (!place || !signal)
        return;
      if (place.block !=
          warp.locate(store.space, signalAddress, 8, 8, lane).block)
        return warp.fail(
            own, "the mbarrier is not in the block that receives the data");
      Access write{Record(signal->actor, 1, signal->start + signal->phase + 1,
                          warp.pc, Effect::Write),
                   own};
      warp.track(place, store.bytes, write);
      for (size_t i = 0; i < values.size(); ++i)
        storeElement(place.data + i * size, warp[values[i]][lane], size);
      place.block->mustOutlive(write.record);
      warp.releaseRelaxed(own, signal->gathered);
      expectBytes(warp, own, *signal, -int64_t(store.bytes));
    }
    store.count(warp, lanes, /*shared=*/lanes, /*global=*/0);
  };
}

static Action decodeStore(Decoder &d) {
  if (d.take("async"))
    return decodeAsyncStore(d);
  MemoryOperation store(d, Effect::Write);
  d.takeOneOf({"wb", "cg", "cs", "wt"});
  store.takeAddress(d);
  std::vector<Slot> values;
  store.takeValues(d, values, false);
  if (store.hasPolicy)
    d.source(u64Type);
  unsigned size = store.type.getBytes();
  return [=](Warp &warp, Mask lanes) {
    store.forEachLane(warp, lanes, [&](unsigned lane, const Place &place) {
      for (size_t i = 0; i < values.size(); ++i)
        storeElement(place.data + i * size, warp[values[i]][lane], size);
    });
  };
}

static Action decodeAtomic(Decoder &d) {
  MemoryOperation atomic(d, Effect::AtomicUpdate);
  Combiner combiner = takeCombiner(d);
  Type type = atomic.type;
  if (type.isHalf())
    d.expect("noftz");
  if (type.kind == Kind::BF16 || atomic.elements > 1)
    d.require(90);
  d.check(type.bits >= 16 &&
          (type.isFloat() ? combiner == Combiner::Add ||
                                (type.isHalf() && atomic.elements > 1)
                          : atomic.elements == 1));
  std::vector<Slot> results(atomic.elements, sinkSlot), values;
  if (d.getName() == "atom")
    atomic.takeValues(d, results, true);
  atomic.takeAddress(d);
  atomic.takeValues(d, values, false);
  Slot replacement = combiner == Combiner::Cas ? d.source(type) : sinkSlot;
  if (atomic.hasPolicy)
    d.source(u64Type);
  unsigned size = type.getBytes();
  return [=](Warp &warp, Mask lanes) {
    std::scoped_lock lock(warp.team.launch.atomicMutex);
    atomic.forEachLane(warp, lanes, [&](unsigned lane, const Place &place) {
      // Global memory's f32 adder has no subnormals.
      auto flush = [&](uint64_t raw) {
        return type == f32Type && place.allocation ? flushSubnormal(type, raw)
                                                   : raw;
      };
      for (size_t i = 0; i < values.size(); ++i) {
        uint64_t old = loadElement(place.data + i * size, size);
        uint64_t updated =
            combine(combiner, type, flush(old), flush(warp[values[i]][lane]),
                    warp[replacement][lane]);
        storeElement(place.data + i * size, flush(updated), size);
        warp[results[i]][lane] = old;
      }
    });
  };
}

static Action decodeConvertAddress(Decoder &d) {
  bool leavesGeneric = d.take("to");
  Space space = d.takeSpace();
  d.check(space != Space::Generic, "it needs a state space");
  Type type = d.takeType();
  d.check(type == u64Type, "addresses have 64 bits");
  uint64_t window = getGenericWindow(space);
  uint64_t mask =
      window && !leavesGeneric ? lowBits(windowShift) : ~uint64_t(0);
  uint64_t shift = leavesGeneric ? -window : window;
  return mapLanes({d, {u32Type}},
                  [=](uint64_t a) { return (a & mask) + shift; });
}

static Action decodeIsInSpace(Decoder &d) {
  uint64_t window = getGenericWindow(d.takeSpace());
  Slot result = d.predicateResult(), address = d.source(u64Type);
  return [=](Warp &warp, Mask lanes) {
    Mask inside = 0;
    for (unsigned lane : Lanes(lanes))
      if (getGenericWindow(getSpaceOfGeneric(warp[address][lane])) == window)
        inside |= laneBit(lane);
    warp.writePredicate(result, lanes, inside);
  };
}

static Action decodeMapAddress(Decoder &d) {
  d.require(90);
  d.take("shared::cluster");
  Type type = d.takeType();
  // Only the use of an address in a block that does not exist is an error.
  return mapLanes({d, {type, u32Type}}, [](uint64_t address, uint64_t rank) {
    return moveToRank(address, std::min(uint32_t(rank), 0xffu));
  });
}

static Action decodeGetRank(Decoder &d) {
  d.require(90);
  d.take("shared::cluster");
  return mapLanes({d, {d.takeType()}},
                  [](uint64_t a) { return uint32_t(a) >> rankShift; });
}

static Action decodePrefetch(Decoder &d) {
  Space space = d.takeSpace();
  if (d.take("tensormap"))
    d.require(90);
  else
    d.expectOneOf({"L1", "L2", "L2::evict_last", "L2::evict_normal"});
  d.address(space);
  return [](Warp &, Mask) {};
}

static Action decodeCreatePolicy(Decoder &d) {
  d.require(80);
  d.expect("fractional");
  while (d.takeWithPrefix("L2::evict_"))
    ;
  d.expect("b64");
  Operands operands(d, {});
  if (d.countOperands())
    d.source(f32Type);
  return mapLanes(operands, [](uint64_t) { return 0; });
}

void tile::sim::addMemoryInstructions(InstructionTable &table) {
  table["ld"] = table["ldu"] = decodeLoad;
  table["st"] = decodeStore;
  table["atom"] = table["red"] = decodeAtomic;
  table["cvta"] = decodeConvertAddress;
  table["isspacep"] = decodeIsInSpace;
  table["mapa"] = decodeMapAddress;
  table["getctarank"] = decodeGetRank;
  table["prefetch"] = decodePrefetch;
  table["createpolicy"] = decodeCreatePolicy;
}
