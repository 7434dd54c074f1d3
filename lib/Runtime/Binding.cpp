//===- Binding.cpp - Checks arguments and picks a variant -----------------===//

#include "Binding.h"

#include "tile/Runtime/Estimates.h"

#include <algorithm>

using namespace tile;
using namespace tile::plan;

Error plan::getLocatedError(const std::string &location,
                            const std::string &message) {
  return {location.empty() ? message : location + ": error: " + message};
}

Error Entry::getArgumentError(size_t argument,
                              const std::string &problem) const {
  return getLocatedError(location, "argument " + std::to_string(argument) +
                                       " of '" + name + "' " + problem);
}

/// Fills the slots of a buffer, or says how it differs from its type.
static std::string bindBuffer(const ArgumentType &type,
                              const Argument &argument,
                              std::span<int64_t> slots) {
  const std::vector<int64_t> &sizes = argument.sizes;
  size_t rank = sizes.size();
  if (!std::ranges::equal(type.sizes, sizes, [](int64_t wanted, int64_t size) {
        return wanted == kDynamic || wanted == size;
      }))
    return "the array's shape is " + formatShape(sizes);
  if (argument.strides.size() != rank)
    return "the array has " + std::to_string(argument.strides.size()) +
           " strides";
  std::optional<int64_t> span = getSpan(sizes, argument.strides);
  if (!span)
    return "the array has a size or a stride that is negative or too large";
  if (*span && argument.bits == 0)
    return "the array's address is null";
  if (argument.bits % getElementBytes(type.element))
    return "the array's address is not a multiple of an element's size";

  slots[0] = static_cast<int64_t>(argument.bits);
  int64_t dense = 1;
  for (size_t axis = rank; axis-- > 0;) {
    int64_t given = argument.strides[axis];
    int64_t stride = type.isRowMajor ? dense : type.strides[axis];
    if (stride == kDynamic)
      stride = given;
    // A stride that no element depends on may be anything.
    if (stride != given && *span && sizes[axis] > 1)
      return "the array's axis " + std::to_string(axis) + " has stride " +
             std::to_string(given) + " and not " + std::to_string(stride);
    slots[1 + axis] = sizes[axis];
    slots[1 + rank + axis] = stride;
    dense *= sizes[axis];
  }
  return {};
}

Status tile::bindArguments(const Entry &entry,
                           std::span<const Argument> arguments,
                           std::vector<int64_t> &slots) {
  if (Status status = entry.checkArgumentCount(arguments.size()); !status)
    return status;
  slots.resize(entry.getFirstSlot(arguments.size()));
  std::span<int64_t> rest = slots;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const ArgumentType &type = entry.arguments[index];
    const Argument &argument = arguments[index];
    std::string problem;
    if (argument.isBuffer != type.isBuffer || argument.type != type.element)
      problem = (argument.isBuffer ? "was given an array of "
                                   : "was given a scalar of type ") +
                std::string(getName(argument.type));
    else if (type.isBuffer)
      problem = bindBuffer(type, argument, rest);
    else
      rest[0] = toSlot(type.element, argument.bits);
    if (!problem.empty())
      return entry.getArgumentError(index, "has type " + type.str() + ", but " +
                                               problem);
    rest = rest.subspan(1 + (2 * type.sizes.size()));
  }
  return {};
}

Status Entry::checkArgumentCount(size_t count) const {
  if (count == arguments.size())
    return {};
  return getLocatedError(
      location, "'" + name + "' takes " + std::to_string(arguments.size()) +
                    " arguments, but was given " + std::to_string(count));
}

Status tile::checkArgumentTypes(const Entry &entry,
                                std::span<const Argument> arguments) {
  std::vector<int64_t> slots;
  return bindArguments(entry, arguments, slots);
}

Slot plan::getSlot(const Entry &entry, const Fact &fact) {
  Slot slot = entry.getFirstSlot(fact.argument);
  if (fact.subject >= Fact::Subject::Size)
    slot += 1 + fact.axis;
  if (fact.subject == Fact::Subject::Stride)
    slot += entry.arguments[fact.argument].sizes.size();
  return slot;
}

static bool holds(const Fact &fact, int64_t subject) {
  if (fact.relation == Fact::Relation::MultipleOf)
    return subject % fact.operand == 0;
  if (fact.relation == Fact::Relation::Equals)
    return subject == fact.operand;
  return subject >= -fact.operand && subject <= fact.operand;
}

static std::string describeBreach(const Fact &fact, int64_t subject) {
  std::string operand = std::to_string(fact.operand);
  if (fact.subject == Fact::Subject::Address)
    return "must be aligned to " + operand + " bytes, but its address is " +
           std::to_string(subject % std::max<int64_t>(fact.operand, 1)) +
           " bytes past such a boundary";
  std::string text = "must be ";
  if (fact.subject != Fact::Subject::Value)
    text = std::string("must have a ") +
           (fact.subject == Fact::Subject::Size ? "size" : "stride") +
           " along axis " + std::to_string(fact.axis) + " that is ";
  if (fact.relation == Fact::Relation::MultipleOf)
    text += "a multiple of ";
  if (fact.relation == Fact::Relation::AtMost)
    text += "of magnitude at most ";
  return text + operand + ", but it is " + std::to_string(subject);
}

/// The first fact that does not hold, or null.
static const Fact *findBreach(const Entry &entry, std::span<const Fact> facts,
                              std::span<const int64_t> slots) {
  auto breach = std::ranges::find_if(facts, [&](const Fact &fact) {
    return !holds(fact, slots[getSlot(entry, fact)]);
  });
  return breach == facts.end() ? nullptr : &*breach;
}

bool plan::holdsAll(const Entry &entry, std::span<const Fact> facts,
                    std::span<const int64_t> slots) {
  return !findBreach(entry, facts, slots);
}

Result<const Variant *> plan::selectVariant(const Entry &entry,
                                            std::span<const int64_t> slots) {
  for (const Variant &variant : entry.variants)
    if (holdsAll(entry, variant.facts, slots))
      return &variant;
  // The last variant needs only what the program itself demands.
  const Fact &fact = *findBreach(entry, entry.variants.back().facts, slots);
  return entry.getArgumentError(
      fact.argument, describeBreach(fact, slots[getSlot(entry, fact)]));
}

std::string plan::explainChoice(const Entry &entry, const Variant &chosen,
                                std::span<const int64_t> slots) {
  std::string prefix = entry.location.empty() ? "" : entry.location + ": ";
  std::string text;
  for (const Variant &variant : std::span(entry.variants.data(), &chosen)) {
    const Fact *fact = findBreach(entry, variant.facts, slots);
    if (!fact || (chosen.estimate && variant.estimate &&
                  variant.estimate->tiling != chosen.estimate->tiling))
      continue;
    text += prefix + "the launch cannot take " + variant.name + ": argument " +
            std::to_string(fact->argument) + " " +
            describeBreach(*fact, slots[getSlot(entry, *fact)]) + "\n";
  }
  return text + prefix + "the launch takes " + chosen.name + "\n";
}
