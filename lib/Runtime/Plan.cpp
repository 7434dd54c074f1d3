//===- Plan.cpp - Compiled programs, with all that launching them needs ---===//

#include "tile/Runtime/Plan.h"

#include <algorithm>
#include <bit>

using namespace tile;
using namespace tile::plan;

static std::string formatExtent(int64_t extent) {
  return extent == kDynamic ? "?" : std::to_string(extent);
}

std::string ArgumentType::str() const {
  if (!isBuffer)
    return std::string(getName(element));
  std::string text = "memref<";
  for (int64_t size : sizes)
    text += formatExtent(size) + "x";
  text += getName(element);
  if (isRowMajor)
    return text + ">";
  text += ", strided<[";
  for (size_t axis = 0; axis < strides.size(); ++axis)
    text += (axis ? ", " : "") + formatExtent(strides[axis]);
  return text + "]>>";
}

Slot Entry::getFirstSlot(size_t argument) const {
  Slot slot = 0;
  for (const ArgumentType &type : std::span(arguments).first(argument))
    slot += 1 + (2 * type.sizes.size());
  return slot;
}

std::string_view tile::getPtxTarget(std::string_view ptx) {
  constexpr std::string_view directive = "\n.target ";
  size_t start = ptx.find(directive);
  if (start == std::string_view::npos)
    return {};
  ptx.remove_prefix(start + directive.size());
  return ptx.substr(0, ptx.find_first_of(", \t\r\n"));
}

Result<const Entry *> Plan::getEntry(std::string_view name) const {
  if (name.empty() && entries.size() == 1)
    return entries.data();
  std::string names;
  for (const Entry &entry : entries) {
    if (entry.name == name)
      return &entry;
    names += (names.empty() ? "" : ", ") + entry.name;
  }
  if (entries.empty())
    return Error{"there is no program, which is a public function"};
  if (name.empty())
    return Error{"there are several programs, so an entry must pick one of " +
                 names};
  return Error{"there is no program '" + std::string(name) +
               "'; the known ones are " + names};
}

namespace {

/// Tells whether the steps of a variant are safe to run.
struct StepVerifier {
  bool has(Slot slot) const { return slot < numSlots; }
  bool has(std::span<const Slot> slots) const {
    return std::ranges::all_of(slots, [&](Slot slot) { return has(slot); });
  }
  static bool isScalarSize(uint32_t bytes) {
    return std::has_single_bit(bytes) && bytes <= sizeof(int64_t);
  }

  bool operator()(const Compute &step) const {
    return has(step.result) && has(step.operands);
  }
  bool operator()(const Check &step) const {
    return has(step.condition) && has(step.values);
  }
  bool operator()(const Allocate &step) const {
    return has(step.result) && has(step.sizes) &&
           isScalarSize(step.elementBytes);
  }
  bool operator()(const Release &step) const { return has(step.address); }
  bool operator()(const EncodeMap &step) const {
    return step.result < numTensorMaps && has(step.address) &&
           has(step.sizes) && has(step.strides) &&
           isScalarSize(step.elementBytes) &&
           step.sizes.size() == step.strides.size() + 1 &&
           (step.traversalStrides.empty() ||
            step.traversalStrides.size() == step.sizes.size()) &&
           (step.im2col
                ? step.box.empty() && fits(*step.im2col, step.sizes.size())
                : step.sizes.size() == step.box.size());
  }
  bool fits(const Im2colWindow<Slot> &window, size_t rank) const {
    return has(window.lower) && has(window.upper) &&
           window.lower.size() + 2 == rank && window.upper.size() + 2 == rank;
  }
  bool operator()(const KernelParameter &parameter) const {
    if (parameter.bytes == sizeof(TensorMap))
      return parameter.source < numTensorMaps;
    return has(parameter.source) && isScalarSize(parameter.bytes);
  }
  bool operator()(const Launch &step) const {
    return has(step.blocks) && step.block.clusterSize > 0 &&
           std::ranges::all_of(step.parameters, *this);
  }
  bool operator()(const CountMultiprocessors &step) const {
    return has(step.result);
  }
  bool operator()(const Share &step) const {
    return has(step.costs) &&
           has(std::array{step.tiles, step.trips, step.residentBlocks,
                          step.sharedTiles, step.ranges, step.time});
  }
  bool operator()(const If &step) const {
    return has(step.condition) && (*this)(step.then) && (*this)(step.otherwise);
  }
  bool operator()(const Loop &step) const {
    return has(step.condition) && (*this)(step.test) && (*this)(step.body);
  }
  bool operator()(const std::vector<Step> &steps) const {
    return std::ranges::all_of(steps, [&](const Step &step) {
      return std::visit(*this, step.action);
    });
  }

  uint32_t numSlots;
  uint32_t numTensorMaps;
};

} // namespace

static bool isWellFormed(const ArgumentType &type) {
  auto isExtent = [](int64_t x) { return x >= 0 || x == kDynamic; };
  return type.sizes.size() == type.strides.size() &&
         (type.isBuffer || type.sizes.empty()) &&
         std::ranges::all_of(type.sizes, isExtent);
}

static bool isWellFormed(const Fact &fact, const Entry &entry) {
  if (fact.argument >= entry.arguments.size() ||
      (fact.relation == Fact::Relation::MultipleOf && fact.operand < 1) ||
      fact.operand < 0)
    return false;
  const ArgumentType &type = entry.arguments[fact.argument];
  if (fact.subject >= Fact::Subject::Size)
    return fact.axis < type.sizes.size();
  return type.isBuffer == (fact.subject == Fact::Subject::Address);
}

/// Of a variant or an estimate.
static const char *findProblem(const Entry &entry, const auto &routine,
                               uint32_t numTensorMaps) {
  constexpr uint32_t maxSlots = 1U << 22;
  constexpr uint32_t maxTensorMaps = 1U << 16;
  if (routine.numSlots > maxSlots || numTensorMaps > maxTensorMaps)
    return "has too many slots or tensor maps";
  if (routine.numSlots < entry.getFirstSlot(entry.arguments.size()) ||
      std::ranges::any_of(
          routine.constants,
          [&](const Constant &constant) {
            return constant.slot >= routine.numSlots;
          }))
    return "has too few slots for its arguments and constants";
  if (!StepVerifier{routine.numSlots, numTensorMaps}(routine.steps))
    return "has a step with a slot or a size that is out of range";
  return nullptr;
}

static bool onlyComputes(const Estimate &estimate) {
  return estimate.microseconds < estimate.numSlots &&
         std::ranges::all_of(
             estimate.steps,
             [](const Step &step) {
               return std::holds_alternative<Compute>(step.action) ||
                      std::holds_alternative<CountMultiprocessors>(
                          step.action) ||
                      std::holds_alternative<Share>(step.action);
             });
}

static const char *findProblem(const Entry &entry) {
  if (entry.variants.empty())
    return "has no variant";
  for (const ArgumentType &type : entry.arguments)
    if (!isWellFormed(type))
      return "has a malformed argument type";
  for (const Variant &variant : entry.variants) {
    for (const Fact &fact : variant.facts)
      if (!isWellFormed(fact, entry))
        return "has a fact that fits no argument";
    if (const char *problem =
            findProblem(entry, variant, variant.numTensorMaps))
      return problem;
    if (!variant.estimate)
      continue;
    if (!onlyComputes(*variant.estimate))
      return "has an estimate that does more or less than compute a time";
    if (const char *problem = findProblem(entry, *variant.estimate, 0))
      return problem;
  }
  return nullptr;
}

Status Plan::verify() const {
  for (const Entry &entry : entries)
    if (const char *problem = findProblem(entry))
      return Error{"the plan of '" + entry.name + "' " + problem};
  return {};
}
