//===- Plan.h - Compiled programs, with all that launching them needs -----===//
//
// The host part of a program is a list of steps over numbered 64-bit slots. A
// slot holds the bits of a float, or a sign-extended integer.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_RUNTIME_PLAN_H
#define TILE_RUNTIME_PLAN_H

#include "tile/Runtime/Device.h"
#include "tile/Runtime/ElementType.h"
#include "tile/Runtime/Sharing.h"

#include <limits>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace tile {
namespace plan {

/// A size or stride that only a launch gives.
constexpr int64_t kDynamic = std::numeric_limits<int64_t>::min();

/// The type of one of a program's arguments.
struct ArgumentType {
  /// As in "memref<?x64xf16>".
  std::string str() const;

  ElementType element = ElementType::I64;
  bool isBuffer = false;
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;
  /// The strides follow from the sizes.
  bool isRowMajor = false;
  bool isWritten = false;
  bool mayAlias = false;
};

/// A condition on an argument.
struct Fact {
  enum class Subject : uint8_t { Value, Address, Size, Stride };
  enum class Relation : uint8_t { MultipleOf, Equals, AtMost };

  uint32_t argument = 0;
  Subject subject = Subject::Value;
  /// Of a size or a stride.
  uint32_t axis = 0;
  /// `AtMost` bounds the magnitude.
  Relation relation = Relation::MultipleOf;
  int64_t operand = 1;

  bool operator==(const Fact &) const = default;
};

using Slot = uint32_t;

/// What a slot holds for a value with these bits. True is -1.
int64_t toSlot(ElementType type, uint64_t bits);

/// Named after the `arith` ops. `Less` and its kin are signed, or ordered.
enum class Operator : uint8_t {
  Copy,
  Select,
  Add,
  Sub,
  Mul,
  Div,
  DivU,
  Rem,
  RemU,
  CeilDiv,
  CeilDivU,
  FloorDiv,
  MulHigh,
  MulHighU,
  Min,
  MinU,
  Max,
  MaxU,
  MinNum,
  MaxNum,
  And,
  Or,
  Xor,
  Shl,
  Shr,
  ShrU,
  Neg,
  Equal,
  Less,
  LessU,
  Unordered,
  Convert,
  ConvertU,
  Bitcast,
};

std::string_view getName(Operator op);
unsigned getNumOperands(Operator op);
constexpr bool isDivision(Operator op) {
  return op >= Operator::Div && op <= Operator::FloorDiv;
}

struct Compute {
  Operator op = Operator::Copy;
  /// Of the operands.
  ElementType type = ElementType::I64;
  /// Of the result of a conversion or a bitcast.
  ElementType to = ElementType::I64;
  Slot result = 0;
  std::array<Slot, 3> operands = {};
};

/// The step's result for these operands, or nothing for a division by zero.
std::optional<int64_t> evaluate(const Compute &step, int64_t a, int64_t b,
                                int64_t c);

/// Fails the launch unless the condition holds. Each "{}" of the message stands
/// for the next of `values`.
struct Check {
  Slot condition = 0;
  std::string message;
  std::vector<Slot> values;
};

constexpr uint64_t kWorkspaceAlignment = 256;

/// Takes workspace for a dense array.
struct Allocate {
  Slot result = 0;
  uint32_t elementBytes = 1;
  std::vector<Slot> sizes;
};

struct Release {
  Slot address = 0;
};

/// Encodes tensor map number `result`. Axis 0 has stride 1, and `strides` holds
/// those of the others, in elements. The rest is as in `TensorMapSpec`.
struct EncodeMap {
  uint32_t result = 0;
  Slot address = 0;
  uint32_t elementBytes = 1;
  std::vector<Slot> sizes;
  std::vector<Slot> strides;
  std::vector<uint32_t> box;
  uint32_t swizzleBytes = 0;
  bool isWritten = false;
  std::vector<uint32_t> traversalStrides = {};
  std::optional<Im2colWindow<Slot>> im2col = {};
  bool hasWideAtoms = false;
  std::optional<ElementType> sumType = {};
};

/// The low `bytes` of a slot or, for 128 bytes, a tensor map.
struct KernelParameter {
  uint32_t source = 0;
  uint32_t bytes = 8;
};

struct Launch {
  std::string kernel;
  Slot blocks = 0;
  BlockShape block;
  /// Takes no more blocks than the device runs at once.
  bool isPersistent = false;
  bool startsEarly = false;
  std::vector<KernelParameter> parameters;
};

/// Gives the device's number of multiprocessors.
struct CountMultiprocessors {
  Slot result = 0;
};

/// Calls `chooseSharing`. The time is rounded down, and at most 2^62.
struct Share {
  Slot tiles = 0;
  Slot trips = 0;
  Slot residentBlocks = 0;
  std::array<Slot, SharingCosts::List().size()> costs = {};
  SharingScope scope = SharingScope::Stream;
  Slot sharedTiles = 0;
  Slot ranges = 0;
  Slot time = 0;
};

struct Step;

struct If {
  Slot condition = 0;
  std::vector<Step> then;
  std::vector<Step> otherwise;
};

/// Runs `test`, stops unless the condition holds, runs `body`, and repeats.
struct Loop {
  std::vector<Step> test;
  Slot condition = 0;
  std::vector<Step> body;
  /// Workspace that a trip takes may outlive the trip.
  bool carriesBuffers = false;
};

struct Step {
  std::variant<Compute, Check, Allocate, Release, EncodeMap, Launch, If, Loop,
               CountMultiprocessors, Share>
      action;
  /// "file:line:column", where the step can fail.
  std::string location;
};

struct Constant {
  Slot slot = 0;
  int64_t value = 0;
};

/// Steps that only compute how long a variant should take. Their first slots
/// hold the arguments too.
struct Estimate {
  /// Variants with the same tile sizes are neighbours, and share this number.
  uint32_t tiling = 0;
  std::vector<Constant> constants;
  uint32_t numSlots = 0;
  std::vector<Step> steps;
  /// An f64.
  Slot microseconds = 0;
};

/// One way to run a program. The first slots hold the arguments: a scalar's
/// value, or a buffer's address, sizes and strides.
struct Variant {
  std::string name;
  std::vector<Fact> facts;
  std::vector<Constant> constants;
  uint32_t numSlots = 0;
  uint32_t numTensorMaps = 0;
  std::vector<Step> steps;
  std::optional<Estimate> estimate = {};
};

/// A program. A launch takes the first variant whose facts hold. Where variants
/// have estimates, it takes the fastest among the first of each tiling.
struct Entry {
  /// Of an argument or, given their number, the first after them all.
  Slot getFirstSlot(size_t argument) const;

  Status checkArgumentCount(size_t count) const;
  /// "argument 2 of 'name' " and `problem`, at the program's location.
  Error getArgumentError(size_t argument, const std::string &problem) const;

  std::string name;
  std::string location;
  std::vector<ArgumentType> arguments;
  std::vector<Variant> variants;
};

} // namespace plan

/// What the `.target` of PTX names, as in "sm_100f". Empty if it has none.
std::string_view getPtxTarget(std::string_view ptx);

struct Plan {
  /// The newest version of the JSON form. A plan is written in the oldest one
  /// that can hold it.
  static constexpr int kVersion = 4;

  /// Reads JSON, and verifies the plan.
  static Result<Plan> parse(std::string_view json);
  std::string toJson() const;

  /// Checks that running the plan stays within its slots and arguments.
  Status verify() const;

  /// An empty name stands for the only entry.
  Result<const plan::Entry *> getEntry(std::string_view name = {}) const;

  std::string arch;
  std::string ptx;
  std::vector<plan::Entry> entries;
};

} // namespace tile

#endif // TILE_RUNTIME_PLAN_H
