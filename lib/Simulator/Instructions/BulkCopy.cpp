//===- BulkCopy.cpp - The copies of the tensor memory accelerator ---------===//

#include "BulkCopy.h"
#include "../Layouts.h"
#include "../TensorMaps.h"
#include "Combine.h"
#include "Mbarrier.h"

#include <cstring>

using namespace tile;
using namespace tile::sim;

constexpr unsigned chunkBytes = 16;

namespace {

/// 16 bytes of shared memory, and where they come from or go to.
struct Chunk {
  /// From the shared address of the instruction.
  uint32_t offset;
  /// How many of the bytes lie inside the tensor.
  uint32_t inside;
  uint64_t address;
  /// Of the elements, for a reduction.
  Type type;
};

struct BulkCopy {
  void operator()(Warp &warp, Mask lanes) const;
  /// Returns nothing, and fails the launch, if the operands are invalid.
  std::vector<Chunk> listChunks(Warp &warp, unsigned lane) const;
  std::vector<Chunk> listBox(Warp &warp, unsigned lane,
                             const EncodedMap &map) const;
  Place locateTile(Warp &warp, unsigned lane, Space space, uint64_t address,
                   std::span<const Chunk> chunks) const;
  void load(Warp &warp, unsigned lane, std::span<const Chunk> chunks,
            uint64_t to, uint64_t barrierAddress) const;
  void store(Warp &warp, unsigned lane, std::span<const Chunk> chunks) const;

  bool isLoad = false;
  /// The space of the tile in shared memory, and of the other end.
  Space tileSpace = Space::Shared, otherSpace = Space::Global;
  /// `other` is the tensor map, if there are coordinates.
  Address tile, other, barrier;
  std::vector<Slot> coordinates, offsets;
  Slot size = sinkSlot, blockMask = sinkSlot;
  bool isPair = false, isIm2col = false;
  std::optional<Combiner> combiner;
  Type type;
};

} // namespace

std::vector<Chunk> BulkCopy::listBox(Warp &warp, unsigned lane,
                                     const EncodedMap &map) const {
  EncodedMap::Coordinates origin{}, tap{};
  for (size_t axis = 0; axis < coordinates.size(); ++axis)
    origin[axis] = int32_t(warp[coordinates[axis]][lane]);
  for (size_t axis = 0; axis < offsets.size(); ++axis)
    tap[axis + 1] = uint16_t(warp[offsets[axis]][lane]);
  int64_t firstByte = origin[0] * map.elementBytes;
  uint32_t rowBytes = map.getRowBytes();
  uint64_t bytes = rowBytes * map.countRows();

  std::string problem;
  if (firstByte % chunkBytes)
    problem = concat("misaligned tensor coordinate: ", origin[0],
                     " elements are not a multiple of 16 bytes");
  else if (!isLoad && std::ranges::min(origin) < 0)
    problem = "a tensor store at a negative coordinate";
  else if (!isLoad &&
           (std::ranges::min(map.lower) < 0 || std::ranges::max(map.upper) > 0))
    problem = "an im2col store whose corners lie outside the tensor";
  else if (bytes > warp.block.shared.size())
    problem = concat("out-of-bounds access to shared memory by a box of ",
                     bytes, " bytes");
  auto rows = problem.empty() ? map.listRows(origin, tap) : Error{problem};
  if (!rows) {
    warp.fail(laneBit(lane), rows.error().message);
    return {};
  }

  std::vector<Chunk> chunks;
  chunks.reserve(bytes / chunkBytes);
  uint32_t start = warp.read(tile, lane);
  auto extent = static_cast<int64_t>(map.sizes[0] * map.elementBytes);
  for (uint32_t row = 0; row < rows->size(); ++row) {
    std::optional<DeviceAddress> address = (*rows)[row];
    for (uint32_t at = 0; at < rowBytes; at += chunkBytes) {
      int64_t byte = firstByte + at;
      int64_t inside = address && byte >= 0 ? extent - byte : 0;
      uint32_t plain = start + row * rowBytes + at;
      chunks.push_back(
          {(map.atomBytes == 32 ? swizzleWideAtoms(plain)
                                : swizzle(plain, map.swizzleBytes)) -
               start,
           uint32_t(std::clamp<int64_t>(inside, 0, chunkBytes)),
           address.value_or(0) + byte,
           Type{map.kind, uint8_t(8 * map.elementBytes)}});
    }
  }
  return chunks;
}

std::vector<Chunk> BulkCopy::listChunks(Warp &warp, unsigned lane) const {
  uint64_t address = warp.read(other, lane);
  if (coordinates.empty()) {
    uint32_t bytes = warp[size][lane];
    std::vector<Chunk> chunks;
    if (bytes % chunkBytes || bytes >> 20)
      warp.fail(laneBit(lane),
                concat("a bulk copy cannot move ", bytes, " bytes"));
    else
      for (uint32_t at = 0; at < bytes; at += chunkBytes)
        chunks.push_back({at, chunkBytes, address + at, type});
    return chunks;
  }

  Space space = getSpaceOfGeneric(address);
  // A map in global memory is constant, and may be read before the launch's
  // predecessor ends.
  Place place =
      warp.locate(space == Space::Global ? Space::Const : Space::Generic,
                  address, sizeof(TensorMap), alignof(TensorMap), lane);
  if (!place)
    return {};
  EncodedMap map;
  std::memcpy(&map, place.data, sizeof(map));
  if (space == Space::Shared || space == Space::Local)
    warp.fail(laneBit(lane),
              "a tensor map must be a parameter, or in global or "
              "constant memory");
  else if (!map.isValid())
    warp.fail(laneBit(lane), "the operand is not a tensor map");
  else if (map.rank != coordinates.size())
    warp.fail(laneBit(lane), concat("the tensor map has rank ", map.rank));
  else if (bool(map.isIm2col) != isIm2col)
    warp.fail(laneBit(lane), concat("the tensor map is ",
                                    isIm2col ? "not " : "", "for im2col"));
  else if (combiner && map.kind == Kind::Unsigned && map.elementBytes < 4)
    warp.fail(laneBit(lane), "a reduction takes no integers under 32 bits");
  else
    return listBox(warp, lane, map);
  return {};
}

Place BulkCopy::locateTile(Warp &warp, unsigned lane, Space space,
                           uint64_t address,
                           std::span<const Chunk> chunks) const {
  uint32_t last = std::ranges::max(chunks, {}, &Chunk::offset).offset;
  return warp.locate(space, address, last + chunkBytes,
                     coordinates.empty() ? chunkBytes : 128, lane);
}

static Place advance(Place place, uint32_t offset) {
  place.data += offset;
  place.address += offset;
  return place;
}

static Access makeAccess(Warp &warp, unsigned lane, Actor actor, Time time,
                         Effect effect) {
  return {Record(actor, 1, time, warp.pc, effect), laneBit(lane), 1, true};
}

void BulkCopy::load(Warp &warp, unsigned lane, std::span<const Chunk> chunks,
                    uint64_t to, uint64_t barrierAddress) const {
  Place target = locateTile(warp, lane, tileSpace, to, chunks);
  Mbarrier *signal =
      useMbarrier(warp, laneBit(lane), tileSpace, barrierAddress);
  if (!target || !signal)
    return;
  if ((uint32_t(to ^ barrierAddress) >> rankShift) > isPair)
    return warp.fail(laneBit(lane),
                     "the mbarrier is not in the block that receives the data");
  Time time = signal->start + signal->phase + 1;
  Access read = makeAccess(warp, lane, signal->actor, time, Effect::Read);
  Access write = makeAccess(warp, lane, signal->actor, time, Effect::Write);
  for (auto [offset, inside, address, element] : chunks) {
    Place part = advance(target, offset);
    warp.track(part, chunkBytes, write);
    std::memset(part.data, 0, chunkBytes);
    if (!inside)
      continue;
    Place source = warp.locate(otherSpace, address, inside, chunkBytes, lane);
    if (!source)
      return;
    warp.track(source, inside, read);
    std::memcpy(part.data, source.data, inside);
  }
  target.block->mustOutlive(write.record);
  countBulk(warp.team.counters.sharedStores, chunks.size() * chunkBytes);
  warp.releaseRelaxed(laneBit(lane), signal->gathered);
  expectBytes(warp, laneBit(lane), *signal,
              -int64_t(chunks.size() * chunkBytes));
}

void BulkCopy::store(Warp &warp, unsigned lane,
                     std::span<const Chunk> chunks) const {
  Place source =
      locateTile(warp, lane, tileSpace, warp.read(tile, lane), chunks);
  if (!source)
    return;
  AsyncStream &stream =
      warp.open(warp.threadStreams[lane].bulk, laneBit(lane), 2);
  Access read = makeAccess(warp, lane, stream.actor, stream.now, Effect::Read);
  Access write = makeAccess(warp, lane, stream.actor + 1, stream.now,
                            combiner ? Effect::AtomicUpdate : Effect::Write);
  std::unique_lock lock(warp.team.launch.atomicMutex, std::defer_lock);
  if (combiner)
    lock.lock();
  for (auto [offset, inside, address, element] : chunks) {
    if (!inside)
      continue;
    // The hardware writes all 16 bytes, even past the end of a ragged row.
    Place part = advance(source, offset);
    Place target =
        warp.locate(Space::Global, address, chunkBytes, chunkBytes, lane);
    if (!target)
      return;
    warp.track(part, inside, read);
    warp.track(target, chunkBytes, write);
    countBulk(warp.team.counters.sharedLoads, chunkBytes);
    countBulk(warp.team.counters.globalStores, chunkBytes);
    if (!combiner) {
      std::memcpy(target.data, part.data, chunkBytes);
      continue;
    }
    for (unsigned at = 0, step = element.getBytes(); at < chunkBytes;
         at += step) {
      uint64_t old = 0, value = 0;
      std::memcpy(&old, target.data + at, step);
      std::memcpy(&value, part.data + at, step);
      value = combine(*combiner, element, old, value);
      std::memcpy(target.data + at, &value, step);
    }
  }
  warp.block.mustOutlive(read.record);
}

void BulkCopy::operator()(Warp &warp, Mask lanes) const {
  for (unsigned lane : Lanes(lanes)) {
    std::vector<Chunk> chunks = listChunks(warp, lane);
    if (chunks.empty())
      continue;
    if (!isLoad) {
      store(warp, lane, chunks);
      continue;
    }
    SimulatorCounters &counters = warp.team.counters;
    for (const Chunk &chunk : chunks)
      countBulk(otherSpace == Space::Global ? counters.globalLoads
                                            : counters.sharedLoads,
                chunk.inside);
    uint64_t to = warp.read(tile, lane), signal = warp.read(barrier, lane);
    if (blockMask == sinkSlot) {
      load(warp, lane, chunks, to, signal);
      continue;
    }
    // Each pair hears of its data in the block that the address picks.
    unsigned side = uint32_t(signal) >> rankShift & 1;
    for (unsigned rank : Lanes(readBlockMask(warp, blockMask, lane)))
      load(warp, lane, chunks, moveToRank(to, rank),
           moveToRank(signal, isPair ? (rank & ~1u) | side : rank));
  }
}

static void commitGroup(Warp &warp, Mask lanes) {
  for (auto &[lane, streams] : warp.threadStreams)
    if (lanes & laneBit(lane))
      streams.bulk.commit();
}

static Action decodeWait(Decoder &d) {
  bool onlyReads = d.take("read");
  return [=, pending = d.integer(0, INT32_MAX)](Warp &warp, Mask lanes) {
    for (auto &[lane, streams] : warp.threadStreams) {
      const AsyncStream &stream = streams.bulk;
      if (!(lanes & laneBit(lane)) || !stream.actor)
        continue;
      warp.learn(laneBit(lane), stream.actor, stream.getDoneTime(pending));
      if (!onlyReads)
        warp.learn(laneBit(lane), stream.actor + 1,
                   stream.getDoneTime(pending));
    }
  };
}

Action tile::sim::decodeBulkCopy(Decoder &d) {
  d.require(90);
  if (d.take("commit_group"))
    return commitGroup;
  if (d.take("wait_group"))
    return decodeWait(d);

  BulkCopy copy;
  size_t rank = 0;
  bool hasOffsets = false;
  if (d.take("tensor")) {
    rank = 1 + d.expectOneOf({"1d", "2d", "3d", "4d", "5d"});
    int mode = d.takeOneOf({"tile", "im2col", "im2col_no_offs"});
    copy.isIm2col = mode > 0;
    hasOffsets = mode == 1 && rank >= 3;
    d.check(!copy.isIm2col || rank >= 3, "im2col needs 3 to 5 dimensions");
  }
  bool hasPolicy = d.takeCacheHints(), prefetches = d.take("prefetch");
  auto takeOther = [&] {
    copy.other = rank ? d.address(Space::Generic, &copy.coordinates)
                      : d.address(copy.otherSpace);
    d.check(copy.coordinates.size() == rank, "wrong number of coordinates");
  };

  auto takeOffsets = [&] {
    if (hasOffsets)
      copy.offsets = d.sources(rank - 2, u16Type);
  };

  Space to = d.takeSpace(), from = d.takeSpace();
  copy.isLoad = to != Space::Global;
  d.check(!copy.isIm2col || hasOffsets == (copy.isLoad || prefetches),
          "loads take .im2col, and stores .im2col_no_offs");
  if (prefetches) {
    d.expect("L2");
    takeOther();
    takeOffsets();
  } else if (copy.isLoad) {
    d.check((to == Space::Shared || to == Space::SharedCluster) &&
            (from == Space::Global || (from == Space::Shared && !rank)));
    d.expect("mbarrier::complete_tx::bytes");
    copy.tileSpace = to;
    copy.otherSpace = from;
    copy.tile = d.address(to);
    takeOther();
  } else {
    d.check(from == Space::Shared);
    d.expect("bulk_group");
    takeOther();
    d.flow.storesThrough = copy.other.base;
    copy.tile = d.address(from);
    if (d.take("reduce")) {
      copy.combiner = takeCombiner(d);
      d.take("noftz");
      copy.type = rank ? u32Type : d.takeType();
      d.check(copy.type.bits >= 16 && *copy.combiner <= Combiner::Dec);
    }
  }
  if (!rank)
    copy.size = d.source();
  if (copy.isLoad) {
    copy.barrier = d.address(to);
    takeOffsets();
    if (d.take("multicast::cluster"))
      copy.blockMask = d.source(u16Type);
    if (int group = d.takeOneOf({"cta_group::1", "cta_group::2"}); group >= 0) {
      d.require(100);
      copy.isPair = group == 1;
    }
  }
  if (hasPolicy)
    d.source(u64Type);
  if (prefetches)
    return [](Warp &, Mask) {};
  return copy;
}
