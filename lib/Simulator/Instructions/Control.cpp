//===- Control.cpp - Branches, exits and the resources of a launch --------===//

#include "../Decoder.h"
#include "../Machine.h"

using namespace tile::sim;

static Action decodeBranch(Decoder &d) {
  d.take("uni");
  return [label = d.label()](Warp &warp, Mask lanes) {
    warp.jump(lanes, warp.team.launch.kernel.labels[label]);
  };
}

static Action decodeIndexedBranch(Decoder &d) {
  d.expect("idx");
  d.take("uni");
  Slot index = d.source();
  return [=, labels = d.labelList()](Warp &warp, Mask lanes) {
    for (unsigned lane : Lanes(lanes)) {
      uint32_t choice = warp[index][lane];
      if (choice >= labels.size())
        return warp.fail(laneBit(lane),
                         concat("branch index ", choice, " is out of range"));
      warp.jump(laneBit(lane), warp.team.launch.kernel.labels[labels[choice]]);
    }
  };
}

static Action decodeExit(Decoder &d) {
  d.take("uni");
  return [](Warp &warp, Mask lanes) { warp.exit(lanes); };
}

static Action decodeTrap(Decoder &) {
  return [](Warp &warp, Mask lanes) { warp.fail(lanes, "trap"); };
}

static Action decodeSleep(Decoder &d) {
  d.expect("u32");
  d.source();
  return [](Warp &, Mask) {};
}

static Action decodeProfilerEvent(Decoder &d) {
  d.integer(0, d.take("mask") ? 0xFFFF : 15);
  return [](Warp &, Mask) {};
}

static Action decodeGridDependency(Decoder &d) {
  d.require(90);
  bool waits = d.expectOneOf({"launch_dependents", "wait"});
  return [=](Warp &warp, Mask lanes) {
    if (waits && warp.team.previousGrid)
      warp.learn(lanes, warp.team.previousGrid, 1);
  };
}

/// The registers of a thread when the kernel starts, or zero if they are open.
static uint32_t getInitialRegisters(const PtxKernel &kernel) {
  auto [x, y, z] = kernel.requiredThreads;
  uint32_t threads = x ? x * y * z : kernel.maxThreads;
  uint32_t limit = kernel.maxRegisters ? kernel.maxRegisters : 256;
  if (!threads)
    return kernel.maxRegisters;
  if (!kernel.maxRegisters && !kernel.minBlocks)
    return 0;
  // Registers are handed to four warps at a time.
  threads = (threads + 127) / 128 * 128;
  return std::min(limit,
                  65536 / threads / std::max(kernel.minBlocks, 1u) / 8 * 8);
}

static Action decodeSetRegisters(Decoder &d) {
  d.requireTarget(d.builder.target.number >= 90 && d.builder.target.suffix,
                  "sm_90a, or a later target with a suffix");
  bool increases = d.expectOneOf({"dec", "inc"});
  d.expectFullWarp();
  d.expect("u32");
  int64_t count = d.integer(24, 256);
  d.check(count % 8 == 0, "the count must be a multiple of 8");
  d.info.explainStall = [=](Warp &warp, Mask) {
    return warp.block.freeRegisters < 0
               ? concat("for which the block lacks ", -warp.block.freeRegisters,
                        " registers")
               : "for the rest of its warpgroup";
  };
  int64_t initial = getInitialRegisters(d.builder.kernel);
  return [=](Warp &warp, Mask lanes) {
    Launch &launch = warp.team.launch;
    if (!initial)
      return launch.warn(warp.pc,
                         concat(launch.describe(warp.pc),
                                " has no effect without .maxnreg, or .reqntid "
                                "and .minnctapersm"));
    Warpgroup &group = warp.getWarpgroup();
    // A debt in the pool holds back the warpgroups that have asked for more.
    if (increases && group.registerLimit == count &&
        warp.block.freeRegisters < 0)
      return warp.stall(lanes);
    if (!warp.meetWarpgroup())
      return;
    int64_t current = group.registerLimit ? group.registerLimit : initial;
    if (increases ? count < current : count > current)
      return warp.fail(lanes, concat("setmaxnreg goes the wrong way, from ",
                                     current, " registers to ", count));
    group.registerLimit = count;
    warp.block.freeRegisters += (current - count) * 4 * warpSize;
  };
}

void tile::sim::addControlInstructions(InstructionTable &table) {
  table["bra"] = decodeBranch;
  table["brx"] = decodeIndexedBranch;
  table["ret"] = table["exit"] = decodeExit;
  table["trap"] = decodeTrap;
  table["nanosleep"] = decodeSleep;
  table["pmevent"] = decodeProfilerEvent;
  table["griddepcontrol"] = decodeGridDependency;
  table["setmaxnreg"] = decodeSetRegisters;
}
