//===- Facts.cpp - Facts, between a function's attributes and a launch ----===//

#include "tile/Compiler/Facts.h"

#include "tile/Dialect/Tile/IR/ArgumentFacts.h"
#include "tile/Dialect/Tile/IR/TileDialect.h"

#include <numeric>

using namespace mlir;
using namespace tile;
using Subject = plan::Fact::Subject;
using Relation = plan::Fact::Relation;

std::vector<plan::Fact> tile::getRequiredFacts(func::FuncOp variant) {
  std::vector<plan::Fact> required;
  for (uint32_t index = 0; index < variant.getNumArguments(); ++index) {
    Type type = variant.getArgumentTypes()[index];
    const ArgumentFacts facts = ArgumentFacts::get(variant, index);
    auto require = [&](Subject subject, size_t axis, Relation relation,
                       int64_t operand) {
      if (relation != Relation::MultipleOf || operand > 1)
        required.push_back(
            {index, subject, static_cast<uint32_t>(axis), relation, operand});
    };
    if (facts.alignment > ArgumentFacts(type).alignment)
      require(Subject::Address, 0, Relation::MultipleOf, facts.alignment);
    Subject extent = isa<MemRefType>(type) ? Subject::Size : Subject::Value;
    for (auto [axis, divisor] : llvm::enumerate(facts.multipleOf)) {
      require(extent, axis, Relation::MultipleOf, divisor);
      if (facts.atMost)
        require(extent, axis, Relation::AtMost, *facts.atMost);
    }
    if (facts.unitStride)
      require(Subject::Stride, *facts.unitStride, Relation::Equals, 1);
    for (auto [axis, divisor] : llvm::enumerate(facts.strideMultipleOf))
      require(Subject::Stride, axis, Relation::MultipleOf, divisor);
  }
  return required;
}

/// Larger divisors would only make more variants of the same code.
static int64_t getDivisor(int64_t value, int64_t limit = 128) {
  return std::gcd(value % limit, limit);
}

static bool isSmall(int64_t value) {
  return value >= -ArgumentFacts::kSmall && value <= ArgumentFacts::kSmall;
}

static ArgumentFacts observeMemRef(MemRefType type, ArrayRef<int64_t> slots) {
  ArrayRef<int64_t> sizes = slots.slice(1, type.getRank());
  ArrayRef<int64_t> strides = slots.take_back(type.getRank());
  SmallVector<int64_t> stridesInType = type.getStridesAndOffset().first;
  bool hasUnitStride = llvm::is_contained(stridesInType, 1);

  ArgumentFacts facts(type);
  facts.alignment = getDivisor(slots.front(), 16);
  for (auto [axis, size, stride] : llvm::enumerate(sizes, strides)) {
    if (type.isDynamicDim(axis))
      facts.multipleOf[axis] = getDivisor(size);
    if (ShapedType::isStatic(stridesInType[axis]))
      continue;
    facts.strideMultipleOf[axis] = getDivisor(stride);
    if (stride == 1 && !hasUnitStride &&
        (!facts.unitStride || size >= sizes[*facts.unitStride]))
      facts.unitStride = axis;
  }
  if (!type.hasStaticShape() && llvm::all_of(sizes, isSmall))
    facts.atMost = ArgumentFacts::kSmall;
  return facts;
}

static ArgumentFacts observe(Type type, ArrayRef<int64_t> slots) {
  if (auto memref = dyn_cast<MemRefType>(type))
    return observeMemRef(memref, slots);
  ArgumentFacts facts(type);
  if (type.isIntOrIndex() && !type.isInteger(1)) {
    facts.multipleOf = {getDivisor(slots.front())};
    if (isSmall(slots.front()))
      facts.atMost = ArgumentFacts::kSmall;
  }
  return facts;
}

Status tile::specialize(func::FuncOp program, const plan::Entry &signature,
                        std::span<const Argument> arguments) {
  std::vector<int64_t> slots;
  if (Status status = bindArguments(signature, arguments, slots); !status)
    return status;
  for (auto [index, type] : llvm::enumerate(program.getArgumentTypes()))
    observe(type, ArrayRef(slots)
                      .take_front(signature.getFirstSlot(index + 1))
                      .drop_front(signature.getFirstSlot(index)))
        .addTo(program, index);
  program->setAttr(kVariantOfAttr, program.getNameAttr());
  return {};
}
