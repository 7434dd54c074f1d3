//===- Chip.h - The constants of the cost model -----------------*- C++ -*-===//

#ifndef TILE_TUNING_CHIP_H
#define TILE_TUNING_CHIP_H

#include "tile/Runtime/Result.h"
#include "tile/Target/Target.h"

namespace tile {

/// As `lib/Tuning/chips` has them for each generation.
struct Chip {
  struct Constant {
    llvm::StringLiteral name;
    double Chip::*member;
    /// False if timings cannot tell it from the others.
    bool isFitted = true;
  };
  static llvm::ArrayRef<Constant> getConstants();

  static const Chip &get(const Target &generation);
  /// What the JSON lacks comes from the generation that its "like" names.
  static Result<Chip> parse(llvm::StringRef text);
  std::string toJson() const;

  /// Where the constants come from, for people.
  std::string source;
  double l2Capacity = 0;

  /// Rates, for each cycle of one multiprocessor.
  double gigahertz = 0;
  double asyncProducts = 0;
  double mmaProducts = 0;
  double doubles = 0;
  double specialFunctions = 0;
  double instructions = 0;
  double sharedBytes = 0;
  double copiedBytes = 0;
  double ingestBytes = 0;
  double tmaBytes = 0;
  double fillBytes = 0;
  double l2Bytes = 0;

  /// The same for the whole chip.
  double dramBytes = 0;

  /// The share of L2 that keeps what is read again.
  double l2Share = 0;

  /// What counts as so many instructions.
  double globalAccess = 0;
  double guard = 0;
  double elementwise = 0;
  double productInstruction = 0;
  double spill = 0;
  double tripInstructions = 0;
  double tileInstructions = 0;

  /// Latencies, in cycles.
  double launch = 0;
  double laterLaunch = 0;
  double persistentStart = 0;
  double load = 0;
  double ringLoad = 0;
  double asyncInstruction = 0;
  double instruction = 0;
  double barrier = 0;
  double clusterBarrier = 0;
  double shuffle = 0;
  double productWait = 0;
  double promotion = 0;
  double handover = 0;
  double trip = 0;
  double block = 0;
  double storedByte = 0;

  /// What each request to L2, and each run in DRAM, costs beside its bytes.
  double requestBytes = 0;
  double runBytes = 0;

  /// What a written byte counts as: in L2, in DRAM, and in a part of a sector.
  double l2Write = 0;
  double dramWrite = 0;
  double splitWrite = 0;

  /// The share of its instructions that an epilogue adds if it transposes.
  double turnedEpilogue = 0;

  /// The share that is left of a read that blocks share, and of an epilogue
  /// that overlaps.
  double multicast = 0;
  double overlappedEpilogue = 0;

  /// The shares that are felt of the scheduler's stalls, of those of a lone
  /// warpgroup, and of the latencies in a scheduled loop.
  double stalls = 0;
  double loneStalls = 0;
  double scheduledWaits = 0;
  /// The share of the time for which a lone warp's products and other work do
  /// not overlap.
  double loneWarp = 0;

  /// Scales the reads that leave L2 again before the last block needs them.
  double evictions = 0;

  /// The tiles that an uneven grid ends late by.
  double unevenTail = 0;
  /// The share of a wave's time in DRAM for which memory idles at the ends.
  double drain = 0;
  /// Scales the transfer of a load that nothing overlaps.
  double awaitedBytes = 0;

  /// Cycles for each byte of a partial state: to write it, and to pass it
  /// through the GPU; and for each part of a tile in the second launch.
  double stateWrite = 0;
  double stateRead = 0;
  double join = 0;

  /// What the shorter of two overlapping times adds, as a share of itself:
  /// always, and further when they are equal.
  double unitOverlap = 0;
  double unitPeak = 0;
  double productOverlap = 0;
  double productPeak = 0;
  double l2Overlap = 0;
  double l2Peak = 0;
  double latencyOverlap = 0;
  double latencyPeak = 0;
  double memoryOverlap = 0;
  double memoryPeak = 0;

  /// For how many trips a slot of a ring is in use.
  double slotHold = 0;

  /// What spills add to asynchronous products at worst, as a share, and the
  /// registers that must be lacking for half of that.
  double serialProducts = 0;
  double serialSpills = 0;
  /// The registers that ptxas needs for reductions, and those that it finds
  /// beyond our count.
  double reducingRegisters = 0;
  double spareRegisters = 0;

  /// Factors for kinds of kernels. That of a cluster is for each doubling.
  double withMma = 0;
  double withCluster = 0;
  double withoutProducer = 0;
  double inPairs = 0;
  double withNeighbour = 0;
  double withOneGroup = 0;
  double withManyGroups = 0;
  double withTwoSlots = 0;
};

} // namespace tile

#endif // TILE_TUNING_CHIP_H
