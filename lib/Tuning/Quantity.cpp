//===- Quantity.cpp - Numbers that may depend on a launch -----------------===//

#include "Quantity.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include <bit>
#include <cmath>

using namespace tile;
using namespace tile::tuning;
using plan::Operator;

constexpr ElementType kReal = ElementType::F64;
constexpr ElementType kInteger = ElementType::I64;

Quantity Quantity::ofInteger(StepBuilder &builder, plan::Slot integer) {
  if (std::optional<int64_t> constant = builder.matchConstant(integer))
    return static_cast<double>(*constant);
  return {builder,
          builder.compute(Operator::Convert, integer, kInteger, kReal)};
}

plan::Slot Quantity::getSlot(StepBuilder &steps) const {
  return builder ? slot : steps.getConstant(std::bit_cast<int64_t>(value));
}

plan::Slot Quantity::getInteger(StepBuilder &steps) const {
  return steps.compute(Operator::Convert, getSlot(steps), kReal, kInteger);
}

Quantity Quantity::apply(Operator op, const Quantity &a, const Quantity &b,
                         double folded) {
  StepBuilder *steps = a.builder ? a.builder : b.builder;
  if (!steps)
    return folded;
  return {*steps,
          steps->compute(op, {a.getSlot(*steps), b.getSlot(*steps)}, kReal)};
}

Quantity tuning::operator+(const Quantity &a, const Quantity &b) {
  if (a.isZero() || b.isZero())
    return a.isZero() ? b : a;
  return Quantity::apply(Operator::Add, a, b, a.value + b.value);
}

Quantity tuning::operator-(const Quantity &a, const Quantity &b) {
  return b.isZero() ? a
                    : Quantity::apply(Operator::Sub, a, b, a.value - b.value);
}

Quantity tuning::operator*(const Quantity &a, const Quantity &b) {
  if (a.isZero() || b.getConstant() == 1)
    return a;
  if (b.isZero() || a.getConstant() == 1)
    return b;
  return Quantity::apply(Operator::Mul, a, b, a.value * b.value);
}

Quantity tuning::operator/(const Quantity &a, const Quantity &b) {
  if (a.isZero() || b.getConstant() == 1)
    return a;
  return Quantity::apply(Operator::Div, a, b, a.value / b.value);
}

Quantity tuning::min(const Quantity &a, const Quantity &b) {
  return Quantity::apply(Operator::Min, a, b, std::min(a.value, b.value));
}

Quantity tuning::max(const Quantity &a, const Quantity &b) {
  return Quantity::apply(Operator::Max, a, b, std::max(a.value, b.value));
}

Quantity tuning::roundUp(const Quantity &x) {
  // Plans can only round towards zero.
  Quantity raised = x + (1 - 1e-7);
  if (!x.builder)
    return std::trunc(raised.value);
  return Quantity::ofInteger(*x.builder, raised.getInteger(*x.builder));
}

std::pair<Quantity, Quantity>
tuning::chooseSharing(StepBuilder &builder, const Quantity &tiles,
                      const Quantity &trips, const Quantity &residentBlocks,
                      llvm::ArrayRef<Quantity> costs, SharingScope scope) {
  llvm::SmallVector<Quantity, 10> inputs = {tiles, trips, residentBlocks};
  llvm::append_range(inputs, costs);
  if (llvm::all_of(inputs, [](const Quantity &x) { return x.getConstant(); })) {
    auto known = llvm::map_to_vector(inputs, [](const Quantity &x) {
      return static_cast<int64_t>(std::min(*x.getConstant(), 0x1p62));
    });
    SharingCosts::List list;
    llvm::copy(llvm::drop_begin(known, 3), list.begin());
    Sharing sharing = tile::chooseSharing(known[0], known[1], known[2],
                                          SharingCosts::fromList(list), scope);
    return {static_cast<double>(sharing.tiles),
            static_cast<double>(sharing.ranges)};
  }
  plan::Share step{.tiles = tiles.getInteger(builder),
                   .trips = trips.getInteger(builder),
                   .residentBlocks = residentBlocks.getInteger(builder),
                   .scope = scope,
                   .sharedTiles = builder.createSlot(),
                   .ranges = builder.createSlot(),
                   .time = builder.createSlot()};
  for (auto [slot, cost] : llvm::zip_equal(step.costs, costs))
    slot = cost.getInteger(builder);
  builder.append(step);
  return {Quantity::ofInteger(builder, step.sharedTiles),
          Quantity::ofInteger(builder, step.ranges)};
}
