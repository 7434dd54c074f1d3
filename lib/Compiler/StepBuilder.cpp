//===- StepBuilder.cpp - Builds the steps of a launch plan ----------------===//

#include "tile/Compiler/StepBuilder.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Twine.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tile;
using plan::Slot;

Slot StepBuilder::getConstant(int64_t value) {
  auto [entry, isNew] = slotOfConstant.try_emplace(value);
  if (isNew) {
    entry->second = createSlot();
    constantOfSlot[entry->second] = value;
    variant.constants.push_back({entry->second, value});
  }
  return entry->second;
}

std::optional<int64_t> StepBuilder::matchConstant(Slot slot) const {
  auto entry = constantOfSlot.find(slot);
  if (entry == constantOfSlot.end())
    return std::nullopt;
  return entry->second;
}

std::optional<Slot> StepBuilder::fold(const plan::Compute &step) {
  auto [a, b, c] = step.operands;
  std::optional<int64_t> x = matchConstant(a);
  std::optional<int64_t> y = matchConstant(b);
  if (step.op == Operator::Select) {
    if (x || b == c)
      return x == 0 ? c : b;
    return std::nullopt;
  }
  if (x && (y || plan::getNumOperands(step.op) == 1))
    if (std::optional<int64_t> value = evaluate(step, *x, y.value_or(0), 0))
      return getConstant(*value);
  if (isFloat(step.type))
    return std::nullopt;

  // What commutative operators do with their neutral and absorbing elements.
  std::optional<int64_t> constant = x ? x : y;
  auto simplify = [&](int64_t neutral,
                      std::optional<int64_t> absorbing) -> std::optional<Slot> {
    if (constant == neutral)
      return x ? b : a;
    if (constant && constant == absorbing)
      return x ? a : b;
    return std::nullopt;
  };
  switch (step.op) {
  case Operator::Add:
    return simplify(0, std::nullopt);
  case Operator::Mul:
    return simplify(1, 0);
  case Operator::And:
    return simplify(-1, 0);
  case Operator::Or:
    return simplify(0, -1);
  case Operator::Equal:
    return a == b ? std::optional(getConstant(-1)) : std::nullopt;
  default:
    return std::nullopt;
  }
}

Slot StepBuilder::compute(Operator op, ArrayRef<Slot> operands,
                          ElementType type, ElementType to) {
  assert(operands.size() == plan::getNumOperands(op) && "wrong operand count");
  plan::Compute step{.op = op, .type = type, .to = to};
  llvm::copy(operands, step.operands.begin());
  if (std::optional<Slot> folded = fold(step))
    return *folded;
  step.result = createSlot();
  steps->push_back({step, plan::isDivision(op) ? location : std::string()});
  return step.result;
}

void StepBuilder::assign(ArrayRef<Slot> targets, ArrayRef<Slot> sources) {
  auto copy = [&](Slot target, Slot source) {
    if (target != source)
      steps->push_back({plan::Compute{.result = target, .operands = {source}}});
    return target;
  };
  SmallVector<Slot> saved;
  for (auto [target, source] : llvm::zip_equal(targets, sources))
    saved.push_back(source != target && llvm::is_contained(targets, source)
                        ? copy(createSlot(), source)
                        : source);
  for (auto [target, source] : llvm::zip_equal(targets, saved))
    copy(target, source);
}

void StepBuilder::check(Slot condition, const Twine &message,
                        ArrayRef<Slot> values) {
  if (matchConstant(condition).value_or(0) == 0)
    append(plan::Check{condition, message.str(), values.vec()});
}

LogicalResult StepBuilder::buildInto(std::vector<plan::Step> &nested,
                                     function_ref<LogicalResult()> build) {
  llvm::SaveAndRestore restore(steps, &nested);
  return build();
}
