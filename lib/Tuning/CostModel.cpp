//===- CostModel.cpp - How long work takes on a chip ----------------------===//
//
// A roofline with latencies. A tile takes as long as its computing warps need
// alone, or as its loads need to arrive. The tiles of a multiprocessor share
// its units, and all of them share L2 and DRAM.
//
//===----------------------------------------------------------------------===//

#include "CostModel.h"

#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Analysis/Registers.h"

#include <cmath>

using namespace tile;
using namespace tile::tuning;

/// Avoids a division by zero, among times in cycles and counts.
constexpr double kTiny = 1e-9;

namespace {

/// The time of two things that run at once, but not without friction.
struct Overlap {
  Quantity operator()(const Quantity &a, const Quantity &b) const {
    if (a.isZero() || b.isZero())
      return a + b;
    Quantity longer = max(a, b);
    Quantity shorter = min(a, b);
    Quantity ratio = shorter / (longer + kTiny);
    return longer + shorter * (always + peak * ratio * ratio * ratio);
  }

  double always, peak;
};

/// The cycles of one tile, or of some of its parts.
struct Cycles {
  void add(const Cycles &other, const Quantity &count);

  /// If nothing competed with its computing warps.
  Quantity alone;
  /// For the loads that run ahead to arrive, one after another.
  Quantity fetch;
  /// For which it occupies each unit of its multiprocessor.
  Quantity tensor, issue, special, shared, ingest;
  /// The bytes that it moves through L2.
  Quantity l2;
};

/// What a tile takes when it is alone, and what it adds to others.
struct Pace {
  Quantity latency, throughput;
};

class GridModel {
public:
  GridModel(const GridWork &grid, const Chip &chip,
            const Quantity &multiprocessors, StepBuilder &builder);

  /// Without the launch's own latency.
  Quantity getCycles(Prediction &prediction);

private:
  Cycles getDemand(const Part &part, Quantity &stored) const;
  Cycles price(const Part &part);
  double getHandicap() const;
  Pace getPace(const Cycles &cycles) const;
  Quantity getWaves(const Quantity &tiles, const Pace &pace) const;
  Quantity getDramBytes() const;
  Quantity getSharedWaves(const Quantity &memory, Prediction &prediction);

  const GridWork &grid;
  const Chip &chip;
  const Quantity &multiprocessors;
  StepBuilder &builder;
  Overlap units{chip.unitOverlap, chip.unitPeak};
  Overlap waits{chip.latencyOverlap, chip.latencyPeak};
  Overlap products{chip.productOverlap, chip.productPeak};
  Overlap fromL2{chip.l2Overlap, chip.l2Peak};
  Overlap fromDram{chip.memoryOverlap, chip.memoryPeak};
  /// Of an average tile, and the share of that in the loop that may be split.
  Cycles whole, inLoop;
  /// How many times as long as that the longest tile takes.
  Quantity stretch = 1;
  /// What the first tile waits for and the last one cannot hide.
  Quantity ends;
};

} // namespace

/// What each byte counts as, in pieces of that length.
static double getWaste(double piece, double overhead) {
  constexpr double sectorBytes = 32;
  return (std::max(piece, sectorBytes) + overhead) / piece;
}

void Cycles::add(const Cycles &other, const Quantity &count) {
  for (Quantity Cycles::*member :
       {&Cycles::alone, &Cycles::fetch, &Cycles::tensor, &Cycles::issue,
        &Cycles::special, &Cycles::shared, &Cycles::ingest, &Cycles::l2})
    this->*member += other.*member * count;
}

/// What a part asks of each unit, and the bytes that it stores.
Cycles GridModel::getDemand(const Part &part, Quantity &stored) const {
  const Usage &usage = part.usage;
  double instructions = usage.instructions * chip.elementwise +
                        usage.productInstructions * chip.productInstruction +
                        usage.globalAccesses * chip.globalAccess +
                        usage.guardedAccesses * chip.guard;
  if (!part.isConcurrent)
    instructions +=
        static_cast<double>(grid.warps) *
        (std::max(grid.spills, 0.0) * chip.spill +
         (part.isLoop ? chip.tripInstructions : chip.tileInstructions));
  Cycles cycles{
      .tensor = usage.asyncProducts / chip.asyncProducts +
                usage.asyncInstructions * chip.asyncInstruction +
                usage.mmaProducts / chip.mmaProducts,
      .issue = instructions / chip.instructions,
      .special = std::max(usage.specialFunctions / chip.specialFunctions,
                          usage.doubles / chip.doubles),
      .shared = usage.sharedBytes / chip.sharedBytes +
                usage.copiedBytes / chip.copiedBytes,
      .ingest = usage.slots > 0 ? usage.copiedBytes / chip.tmaBytes : 0};
  for (const Transfer &transfer : part.transfers) {
    double weight = getWaste(transfer.request, chip.requestBytes);
    if (transfer.isWrite) {
      stored += transfer.bytes * weight;
      weight *= chip.l2Write;
    } else {
      cycles.ingest += transfer.bytes * (weight / chip.ingestBytes);
      weight *= chip.multicast + (1 - chip.multicast) / transfer.receivers;
    }
    cycles.l2 += transfer.bytes * weight;
  }
  return cycles;
}

Cycles GridModel::price(const Part &part) {
  const Usage &usage = part.usage;
  Quantity stored;
  Cycles cycles = getDemand(part, stored);
  if (usage.slots > 0) {
    double filling = usage.copiedBytes / chip.fillBytes;
    cycles.fetch = (chip.ringLoad + filling) / usage.slots;
    ends += filling;
  } else if (usage.lookahead > 0) {
    cycles.fetch = chip.load / usage.lookahead;
  }
  if (part.isConcurrent) {
    cycles.fetch += usage.waitsForLoad ? chip.load : 0;
    return cycles;
  }

  // Each of four schedulers has a tensor core, and issues for its own warps.
  double warpsOfEach = static_cast<double>(grid.warps) / 4;
  Quantity busy =
      units(cycles.issue * std::max(1.0, chip.instruction / warpsOfEach),
            cycles.special);
  double mma = usage.mmaProducts / chip.mmaProducts;
  Quantity tensor = cycles.tensor + mma * std::max(1 / warpsOfEach - 1, 0.0);
  double waiting = usage.shuffles * chip.shuffle +
                   usage.productWaits * chip.productWait +
                   usage.promotions * chip.promotion;
  Quantity alone =
      units(products(tensor, busy), cycles.shared) +
      usage.barriers * chip.barrier +
      usage.clusterBarriers * chip.clusterBarrier +
      usage.handovers * chip.handover +
      (usage.waitsForLoad ? chip.load + cycles.ingest * chip.awaitedBytes : 0) +
      (part.isLoop ? chip.trip : 0) + stored * chip.storedByte;
  if (part.scheduledCycles > 0)
    alone += waiting * chip.scheduledWaits +
             max(part.scheduledCycles - tensor, 0) *
                 (warpsOfEach > 1 ? chip.stalls : chip.loneStalls);
  else
    alone += waiting + min(part.isLoop ? mma : tensor, busy) *
                           (chip.loneWarp / warpsOfEach);
  if (usage.turnsSums && grid.isPersistent)
    alone += cycles.issue * chip.turnedEpilogue;
  if (grid.overlapsTiles && !part.isLoop) {
    Quantity felt = tensor + (alone - tensor) * chip.overlappedEpilogue;
    ends += alone - felt;
    alone = felt;
  }
  cycles.alone = alone;
  return cycles;
}

GridModel::GridModel(const GridWork &grid, const Chip &chip,
                     const Quantity &multiprocessors, StepBuilder &builder)
    : grid(grid), chip(chip), multiprocessors(multiprocessors),
      builder(builder), ends(grid.isPersistent ? chip.persistentStart : 0) {
  Cycles outside{.alone = grid.isPersistent ? 0 : chip.block};
  Quantity excess;
  double slots = HUGE_VAL;
  for (const Part &part : grid.parts) {
    Cycles cycles = price(part);
    (part.isInSharedLoop ? inLoop : outside).add(cycles, part.count.mean);
    if (part.count.most)
      excess += (*part.count.most - part.count.mean) * cycles.alone;
    if (part.isLoop && part.usage.slots > 0)
      slots = std::min(slots, part.usage.slots);
  }
  // A slot cannot be filled while it is in use.
  for (Cycles *cycles : {&inLoop, &outside})
    cycles->fetch += cycles->alone * (chip.slotHold / slots);
  whole = inLoop;
  whole.add(outside, 1);
  stretch += excess / (whole.alone + kTiny);
}

/// A factor for what the counts do not show.
double GridModel::getHandicap() const {
  auto any = [&](auto holds) {
    return llvm::any_of(grid.parts,
                        [&](const Part &part) { return holds(part.usage); });
  };
  bool isAsync =
      any([](const Usage &usage) { return usage.asyncProducts > 0; });
  auto getCrowding = [&](double lack) {
    return 1 + chip.serialProducts / (1 + std::exp(-lack / chip.serialSpills));
  };
  // Other products want a quarter of the registers, to load operands ahead.
  double ahead =
      static_cast<double>(getRegisterLimit(grid.warps * kWarpSize)) / 4;
  if (!isAsync)
    return (any([](const Usage &usage) {
             return usage.productInstructions > 0;
           })
                ? getCrowding(grid.spills + ahead)
                : 1) *
           (any([](const Usage &usage) { return usage.mmaProducts > 0; })
                ? chip.withMma
                : 1) *
           std::pow(chip.withCluster, std::log2(grid.clusterSize));
  // ptxas serialises the products of a thread that is short of registers. It
  // needs more of them for reductions than tiles show.
  bool reduces = any([](const Usage &usage) { return usage.shuffles > 0; });
  double lack = grid.spills + (reduces ? chip.reducingRegisters : 0) -
                chip.spareRegisters;
  // A plain product holds both slots while it overlaps the one before it.
  bool starves =
      !reduces && any([](const Usage &usage) { return usage.slots == 2; });
  return (starves ? chip.withTwoSlots : 1) * getCrowding(lack) *
         (grid.isPersistent ? 1 : chip.withoutProducer) *
         (grid.clusterSize > 1 ? chip.inPairs : 1) *
         (grid.occupancy > 1 ? chip.withNeighbour
          : grid.warps == 4  ? chip.withOneGroup
          : grid.warps > 8   ? chip.withManyGroups
                             : 1);
}

Pace GridModel::getPace(const Cycles &cycles) const {
  return {
      waits(cycles.alone, cycles.fetch),
      max(units(products(cycles.tensor, units(cycles.issue, cycles.special)),
                cycles.shared),
          cycles.ingest)};
}

/// Of the multiprocessor that ends last.
Quantity GridModel::getWaves(const Quantity &tiles, const Pace &pace) const {
  Quantity mean = tiles / multiprocessors;
  Quantity most = roundUp(mean);
  Quantity rounds = roundUp(most / grid.occupancy);
  if (stretch.getConstant() != 1) {
    // Tiles of different lengths even the waves out.
    Quantity unevenness = min(2 * (stretch - 1), 1);
    Quantity least = min(tiles, 1) * stretch;
    Quantity spread = mean + min(tiles, 1) * chip.unevenTail;
    most = max(most + (spread - most) * unevenness, least);
    rounds =
        max(rounds + (spread / grid.occupancy - rounds) * unevenness, least);
  }
  return waits(most * pace.throughput, rounds * pace.latency);
}

Quantity GridModel::getDramBytes() const {
  Quantity resident = min(multiprocessors * grid.occupancy, grid.tiles);
  double capacity = chip.l2Capacity * chip.l2Share;
  Quantity first, again, rereads, footprint, held;
  for (const auto &[array, use] : grid.arrays) {
    for (bool isWrite : {false, true}) {
      Quantity perTile;
      double run = HUGE_VAL;
      bool splitsSectors = false;
      for (const Part &part : grid.parts)
        for (const Transfer &transfer : part.transfers)
          if (transfer.array == array && transfer.isWrite == isWrite) {
            perTile += part.count.mean * transfer.bytes;
            run = std::min(run, transfer.run);
            splitsSectors |= transfer.splitsSectors;
          }
      if (perTile.isZero())
        continue;
      Quantity all = perTile * grid.tiles;
      Quantity distinct = use.bytes ? min(all, *use.bytes) : all;
      double weight = getWaste(run, chip.runBytes) *
                      (isWrite ? chip.dramWrite : 1) *
                      (isWrite && splitsSectors ? chip.splitWrite : 1);
      first +=
          (use.isWorkspace ? max(distinct - capacity, 0) : distinct) * weight;
      if (isWrite)
        continue;
      footprint += distinct;
      (use.isReread ? rereads : again) += all - distinct;
      if (use.isReread)
        held += distinct / max(grid.tiles, 1) * resident;
    }
  }
  auto getMisses = [&](const Quantity &bytes) {
    return max(1 - capacity / (bytes + kTiny), 0);
  };
  // A wave covers a square patch of tiles, whose sides share their reads.
  constexpr double side = 12;
  return first + again * getMisses(footprint) * (chip.evictions / side) +
         rereads * getMisses(held);
}

/// Asks the runtime's rule how the loop is shared, and prices the outcome.
Quantity GridModel::getSharedWaves(const Quantity &memory,
                                   Prediction &prediction) {
  const OpenSplit &split = *grid.split;
  Pace all = getPace(whole);
  Pace loop = getPace(inLoop);
  Pace rest{max(all.latency - loop.latency, 0),
            max(all.throughput - loop.throughput, 0)};
  Quantity trips = max(split.trips, 1);
  double blocks = whole.tensor.isZero()
                      ? std::min<double>(grid.occupancy, kMaxOccupancy)
                      : 1;
  auto getAmong = [&](const Pace &pace) {
    return waits(pace.throughput * blocks,
                 pace.latency * (blocks / grid.occupancy));
  };
  double write = split.stateBytes * chip.stateWrite;
  double read = split.stateBytes * chip.stateRead;
  std::array<Quantity, kNumSplitCosts> costs = {
      getAmong(loop) / trips,
      memory / (trips * max(grid.tiles, 1)),
      getAmong(rest),
      write,
      read,
      chip.join,
      chip.laterLaunch};
  for (Quantity &cost : costs)
    cost *= 1000 / chip.gigahertz;
  costs.back() = blocks;
  prediction.splitCosts.emplace_back(split.place, costs);

  auto [shared, ranges] =
      chooseSharing(builder, grid.tiles, trips, multiprocessors * blocks,
                    llvm::ArrayRef(costs).drop_back(), split.scope);
  if (ranges.isZero())
    return getWaves(grid.tiles, all);
  Quantity parts = ranges / max(shared, 1);
  Quantity share = roundUp(trips / max(parts, 1)) / trips;
  // A range that goes on into the next tile has two ends.
  Quantity ends = 1 + min((roundUp(parts) - parts) * 1e3, 1);
  Pace range{(rest.latency + write) * ends + loop.latency * share,
             rest.throughput * ends + loop.throughput * share};
  return getWaves(grid.tiles - shared, all) + getWaves(ranges, range) +
         min(ranges, 1) * chip.laterLaunch + ranges * ends * read +
         parts * chip.join;
}

Quantity GridModel::getCycles(Prediction &prediction) {
  Quantity l2 = whole.l2 * grid.tiles / (multiprocessors * chip.l2Bytes);
  Quantity dram = getDramBytes() / chip.dramBytes;
  Quantity onChip = grid.split ? getSharedWaves(max(l2, dram), prediction)
                               : getWaves(grid.tiles, getPace(whole));
  // Memory idles while the first blocks start and the last ones end.
  if (!grid.isPersistent)
    ends += dram * (chip.drain * min(multiprocessors / max(grid.tiles, 1), 1));
  // Certain spills also hold up the loads and stores around them.
  double spilling = grid.spills > kRegisterDoubt ? 1 + chip.serialProducts : 1;
  return fromDram(fromL2(onChip * getHandicap(), l2 * spilling), dram) + ends;
}

Prediction tuning::predict(const Work &work, const Chip &chip,
                           const Quantity &multiprocessors,
                           StepBuilder &builder) {
  Prediction prediction;
  Quantity cycles = work.empty() ? 0 : chip.launch - chip.laterLaunch;
  for (const GridWork &grid : work)
    cycles +=
        (GridModel(grid, chip, multiprocessors, builder).getCycles(prediction) +
         chip.laterLaunch) *
        grid.launches * min(grid.tiles, 1);
  prediction.microseconds = max(cycles, 1) / (1000 * chip.gigahertz);
  return prediction;
}
