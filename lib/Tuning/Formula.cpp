//===- Formula.cpp - Builds the estimate of a plan ------------------------===//

#include "Formula.h"

#include <numeric>

using namespace tile;
using namespace tile::tuning;
using plan::Slot;

Formula::Formula(const plan::Entry &signature, bool isBlindToBatch)
    : numArguments(signature.getFirstSlot(signature.arguments.size())),
      counts(signature, builder, isBlindToBatch) {
  steps.numSlots = numArguments;
}

namespace {
/// The slots of a step that an estimate may have.
struct StepSlots {
  explicit StepSlots(plan::Step &step) {
    if (auto *compute = std::get_if<plan::Compute>(&step.action)) {
      for (unsigned number : llvm::seq(getNumOperands(compute->op)))
        inputs.push_back(&compute->operands[number]);
      outputs = {&compute->result};
    } else if (auto *share = std::get_if<plan::Share>(&step.action)) {
      inputs = {&share->tiles, &share->trips, &share->residentBlocks};
      llvm::append_range(inputs, llvm::make_pointer_range(share->costs));
      outputs = {&share->sharedTiles, &share->ranges, &share->time};
    } else {
      outputs = {&std::get<plan::CountMultiprocessors>(step.action).result};
    }
  }

  llvm::SmallVector<Slot *, 3> inputs, outputs;
};
} // namespace

plan::Estimate Formula::finish(llvm::MutableArrayRef<Slot> results) const {
  std::vector<plan::Step> all = steps.steps;
  std::vector<bool> isLive(steps.numSlots);
  for (Slot result : results)
    isLive[result] = true;
  auto isNeeded = [&](const StepSlots &slots) {
    return llvm::any_of(
        slots.outputs, [&](const Slot *slot) -> bool { return isLive[*slot]; });
  };
  for (plan::Step &step : llvm::reverse(all))
    if (StepSlots slots(step); isNeeded(slots))
      for (const Slot *input : slots.inputs)
        isLive[*input] = true;

  plan::Estimate estimate{.numSlots = numArguments};
  std::vector<Slot> renamed(steps.numSlots);
  std::iota(renamed.begin(), renamed.end(), 0);
  for (auto [slot, value] : steps.constants)
    if (isLive[slot])
      estimate.constants.push_back(
          {renamed[slot] = estimate.numSlots++, value});
  llvm::DenseMap<std::tuple<unsigned, Slot, Slot, Slot>, Slot> computed;
  for (plan::Step &step : all) {
    StepSlots slots(step);
    if (!isNeeded(slots))
      continue;
    for (Slot *input : slots.inputs)
      *input = renamed[*input];
    if (auto *compute = std::get_if<plan::Compute>(&step.action)) {
      auto [a, b, c] = compute->operands;
      unsigned kind = static_cast<unsigned>(compute->op) << 16 |
                      static_cast<unsigned>(compute->type) << 8 |
                      static_cast<unsigned>(compute->to);
      auto [entry, isNew] =
          computed.try_emplace({kind, a, b, c}, estimate.numSlots);
      if (!isNew) {
        renamed[compute->result] = entry->second;
        continue;
      }
    }
    for (Slot *output : slots.outputs)
      *output = renamed[*output] = estimate.numSlots++;
    estimate.steps.push_back(std::move(step));
  }
  for (Slot &result : results)
    result = renamed[result];
  estimate.microseconds = results.front();
  return estimate;
}
