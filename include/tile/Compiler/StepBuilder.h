//===- StepBuilder.h - Builds the steps of a launch plan --------*- C++ -*-===//

#ifndef TILE_COMPILER_STEPBUILDER_H
#define TILE_COMPILER_STEPBUILDER_H

#include "mlir/Support/LLVM.h"
#include "tile/Runtime/Plan.h"
#include "llvm/ADT/DenseMap.h"

#include <map>

namespace tile {

/// Appends steps to a variant, and folds what is constant.
class StepBuilder {
public:
  using Slot = plan::Slot;
  using Operator = plan::Operator;

  explicit StepBuilder(plan::Variant &variant)
      : variant(variant), steps(&variant.steps) {}

  Slot createSlot() { return variant.numSlots++; }
  Slot getConstant(int64_t value);
  std::optional<int64_t> matchConstant(Slot slot) const;

  Slot compute(Operator op, llvm::ArrayRef<Slot> operands,
               ElementType type = ElementType::I64,
               ElementType to = ElementType::I64);

  Slot add(Slot a, Slot b) { return compute(Operator::Add, {a, b}); }
  Slot mul(Slot a, Slot b) { return compute(Operator::Mul, {a, b}); }
  Slot equal(Slot a, Slot b) { return compute(Operator::Equal, {a, b}); }
  Slot less(Slot a, Slot b) { return compute(Operator::Less, {a, b}); }
  Slot both(Slot a, Slot b) { return compute(Operator::And, {a, b}); }
  Slot either(Slot a, Slot b) { return compute(Operator::Or, {a, b}); }
  Slot negate(Slot a) { return compute(Operator::Xor, {a, getConstant(-1)}); }
  Slot select(Slot condition, Slot a, Slot b) {
    return compute(Operator::Select, {condition, a, b});
  }

  /// Sets all the targets at once, so that they may be among the sources.
  void assign(llvm::ArrayRef<Slot> targets, llvm::ArrayRef<Slot> sources);

  /// Each "{}" of the message stands for the next of `values`.
  void check(Slot condition, const llvm::Twine &message,
             llvm::ArrayRef<Slot> values = {});

  template <typename Action>
  void append(Action action) {
    steps->push_back({std::move(action), location});
  }

  /// Calls `build` with new steps going to `nested`.
  mlir::LogicalResult
  buildInto(std::vector<plan::Step> &nested,
            llvm::function_ref<mlir::LogicalResult()> build);

  /// Of the steps that are appended next.
  void setLocation(std::string text) { location = std::move(text); }

private:
  std::optional<Slot> fold(const plan::Compute &step);

  plan::Variant &variant;
  std::vector<plan::Step> *steps;
  std::string location;
  std::map<int64_t, Slot> slotOfConstant;
  llvm::DenseMap<Slot, int64_t> constantOfSlot;
};

} // namespace tile

#endif // TILE_COMPILER_STEPBUILDER_H
