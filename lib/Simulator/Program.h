//===- Program.h - PTX, decoded for execution -------------------*- C++ -*-===//

#ifndef TILE_SIMULATOR_PROGRAM_H
#define TILE_SIMULATOR_PROGRAM_H

#include "Numeric.h"
#include "tile/Simulator/Simulator.h"

namespace tile::sim {

class GlobalMemory;
class Warp;

constexpr unsigned warpSize = 32;

/// A set of a warp's lanes.
using Mask = uint32_t;
constexpr Mask allLanes = ~Mask(0);

/// Iterates over the set bits of a mask, lowest first.
class Lanes {
public:
  explicit Lanes(Mask rest) : rest(rest) {}
  Lanes begin() const { return *this; }
  Lanes end() const { return Lanes(0); }
  bool operator==(const Lanes &) const = default;
  unsigned operator*() const { return std::countr_zero(rest); }
  void operator++() { rest &= rest - 1; }

private:
  Mask rest;
};

inline unsigned firstLane(Mask lanes) { return std::countr_zero(lanes); }
inline Mask laneBit(unsigned lane) { return Mask(1) << lane; }

/// A row of a warp's register file: 64 bits for each lane. Literals and special
/// registers have rows too, so that instructions see one kind of operand. A
/// predicate keeps its mask in the row's first word; b128 takes two rows.
using Slot = uint32_t;
/// Takes the results that are written to `_`.
constexpr Slot sinkSlot = 0;

struct Predicate {
  Slot slot = sinkSlot;
  bool negated = false;
};

enum class Space : uint8_t {
  Generic,
  Global,
  Const,
  Shared,
  SharedCluster,
  Local,
  Param
};

struct Address {
  Slot base = sinkSlot;
  uint64_t offset = 0;
  /// The bits that the base register has.
  uint64_t widthMask = ~uint64_t(0);
};

/// Shared addresses start here, as they do behind the hardware's reserved
/// kilobyte. The bits from `rankShift` up name a block of the cluster.
constexpr uint32_t sharedStart = 1024;
constexpr unsigned rankShift = 24;

/// The same place as the shared or generic `address`, in the block of `rank`.
inline uint64_t moveToRank(uint64_t address, unsigned rank) {
  return (address & ~(uint64_t(0xff) << rankShift)) | uint64_t(rank)
                                                          << rankShift;
}

/// A row whose value is known when its warp starts.
struct Preset {
  enum Source : uint8_t {
    Literal,
    StaticShared,
    DynamicShared,
    /// `value` is an index into the kernel's parameters.
    Parameter,
    /// `value` is an index for `readSpecialRegister`.
    Special
  };
  Source source;
  uint64_t value;
  Slot slot;
};

/// Which lanes must meet at an instruction before it runs.
enum class Convergence : uint8_t {
  None,
  /// Those that `Instruction::members` names, unless they have exited.
  Members,
  /// All that the warp has, which may be fewer than 32.
  Aligned,
  FullWarp
};

using Action = std::function<void(Warp &, Mask)>;

struct Instruction {
  Action run;
  /// Absent if its slot is the sink.
  Predicate guard;
  Convergence convergence = Convergence::None;
  Slot members = sinkSlot;
  /// The registers it touches that some wgmma uses too.
  std::vector<Slot> watched;
};

/// What reports say about an instruction.
struct InstructionInfo {
  std::string opcode;
  unsigned line = 0;
  /// An index into `PtxModule::locations`.
  unsigned location = 0;
  /// Says what the lanes that are stalled here are waiting for.
  std::function<std::string(Warp &, Mask)> explainStall;
};

struct SourceLocation {
  unsigned file = 0, line = 0, column = 0;
  unsigned inlinedAt = 0;
};

struct PtxTarget {
  std::string name;
  unsigned number = 0;
  /// 'a', 'f' or zero.
  char suffix = 0;

  uint32_t getSharedLimit() const;
};

struct PtxKernel {
  PtxEntry entry;
  std::vector<uint32_t> parameterOffsets;
  uint32_t parameterBytes = 0;
  /// Bit i is set if a store's address may come from parameter i. The top bit
  /// stands for any address at all.
  uint64_t storedParameters = 0;

  std::vector<Instruction> code;
  std::vector<InstructionInfo> info;
  std::vector<uint32_t> labels;
  std::vector<Preset> presets;
  std::map<Slot, std::string> watchedNames;
  Slot slotCount = 1;

  uint32_t staticSharedBytes = 0;
  uint32_t dynamicSharedAlignment = 16;
  uint32_t localBytes = 0;
  /// Zero where the kernel does not say.
  std::array<uint32_t, 3> requiredThreads{}, requiredCluster{};
  uint32_t maxThreads = 0, minBlocks = 0, maxRegisters = 0;
  /// The `cta_group` of its tcgen05 instructions.
  unsigned ctaGroup = 0;
  /// It can order its accesses against another cluster's.
  bool synchronizesGrid = false;

  uint32_t getDynamicSharedStart() const {
    uint32_t mask = dynamicSharedAlignment - 1;
    return (sharedStart + staticSharedBytes + mask) & ~mask;
  }
};

struct PtxModule {
  std::string name;
  PtxTarget target;
  std::vector<std::unique_ptr<PtxKernel>> kernels;
  /// The allocations of its `.global` and `.const` variables.
  std::vector<DeviceAddress> variables;
  std::map<unsigned, std::string> files;
  /// Entry 0 is the unknown location.
  std::vector<SourceLocation> locations{1};

  /// "'st.shared.b32' at a.ptx:12 (a.mlir:3:5)"
  std::string describe(const InstructionInfo &info) const;
};

/// Fills `module`, whose name is set, and allocates its variables.
Status parsePtx(std::string_view text, GlobalMemory &memory, PtxModule &module);

} // namespace tile::sim

#endif // TILE_SIMULATOR_PROGRAM_H
