//===- ArgumentFacts.cpp - What a program's arguments promise -------------===//

#include "tile/Dialect/Tile/IR/ArgumentFacts.h"

#include "mlir/IR/Builders.h"
#include "tile/Dialect/Tile/IR/AttributeRules.h"
#include "tile/Dialect/Tile/IR/TileDialect.h"

#include <numeric>

using namespace mlir;
using namespace tile;

static constexpr StringLiteral kAlign = "tile.align";
static constexpr StringLiteral kMultipleOf = "tile.multiple_of";
static constexpr StringLiteral kStrideMultipleOf = "tile.stride_multiple_of";
static constexpr StringLiteral kUnitStride = "tile.unit_stride";
static constexpr StringLiteral kAtMost = "tile.at_most";

ArgumentFacts::ArgumentFacts(Type type) {
  if (auto memref = dyn_cast<MemRefType>(type)) {
    alignment = getElementBytes(memref);
    multipleOf.assign(memref.getRank(), 1);
    strideMultipleOf = multipleOf;
  } else if (type.isIntOrIndex()) {
    multipleOf = {1};
  }
}

static std::optional<int64_t> getInteger(Attribute attribute) {
  if (auto integer = dyn_cast_if_present<IntegerAttr>(attribute);
      integer && !isa<BoolAttr>(integer))
    return integer.getValue().trySExtValue();
  return std::nullopt;
}

/// Reads a list of integers in either of MLIR's spellings. Anything else in a
/// list reads as zero, which is no valid divisor.
static std::optional<SmallVector<int64_t>> getIntegers(Attribute attribute) {
  if (auto dense = dyn_cast_if_present<DenseI64ArrayAttr>(attribute))
    return llvm::to_vector(dense.asArrayRef());
  if (auto array = dyn_cast_if_present<ArrayAttr>(attribute))
    return llvm::map_to_vector(
        array, [](Attribute entry) { return getInteger(entry).value_or(0); });
  return std::nullopt;
}

ArgumentFacts ArgumentFacts::get(FunctionOpInterface function, unsigned index) {
  Type type = function.getArgumentTypes()[index];
  auto attribute = [&](StringRef name) {
    return function.getArgAttr(index, name);
  };
  ArgumentFacts facts(type);
  facts.alignment =
      std::max(facts.alignment, getInteger(attribute(kAlign)).value_or(1));
  facts.unitStride = getInteger(attribute(kUnitStride));
  facts.atMost = getInteger(attribute(kAtMost));
  if (auto divisors = getIntegers(attribute(kStrideMultipleOf)))
    facts.strideMultipleOf = *divisors;
  if (auto divisors = getIntegers(attribute(kMultipleOf))) {
    facts.multipleOf = *divisors;
  } else if (auto divisor = getInteger(attribute(kMultipleOf))) {
    auto memref = dyn_cast<MemRefType>(type);
    for (auto [axis, entry] : llvm::enumerate(facts.multipleOf))
      if (!memref || memref.isDynamicDim(axis))
        entry = *divisor;
  }
  return facts;
}

void ArgumentFacts::addTo(FunctionOpInterface function, unsigned index) const {
  Builder builder(function.getContext());
  const ArgumentFacts old = get(function, index);
  auto setInteger = [&](StringRef name, int64_t value) {
    function.setArgAttr(index, name, builder.getI64IntegerAttr(value));
  };
  auto setDivisors = [&](StringRef name, ArrayRef<int64_t> known,
                         ArrayRef<int64_t> added) {
    SmallVector<int64_t> merged;
    for (auto [a, b] : llvm::zip_equal(known, added))
      merged.push_back(std::lcm(a, b) <= kSmall ? std::lcm(a, b) : a);
    if (known == ArrayRef(merged))
      return;
    if (isa<MemRefType>(function.getArgumentTypes()[index]))
      function.setArgAttr(index, name, builder.getI64ArrayAttr(merged));
    else
      setInteger(name, merged.front());
  };

  if (alignment > old.alignment)
    setInteger(kAlign, alignment);
  setDivisors(kMultipleOf, old.multipleOf, multipleOf);
  setDivisors(kStrideMultipleOf, old.strideMultipleOf, strideMultipleOf);
  if (unitStride && !old.unitStride)
    setInteger(kUnitStride, *unitStride);
  if (atMost && (!old.atMost || *atMost < *old.atMost))
    setInteger(kAtMost, *atMost);
}

SmallVector<StringRef> ArgumentFacts::getNames() {
  return {kAlign,      kMultipleOf, kStrideMultipleOf,
          kUnitStride, kAtMost,     kMayAliasAttr};
}

LogicalResult
ArgumentFacts::verify(NamedAttribute attribute, Type type,
                      function_ref<InFlightDiagnostic()> emitError) {
  StringRef name = attribute.getName();
  auto refuse = [&] { return emitError() << "'" << name << "' "; };
  if (!llvm::is_contained(getNames(), name))
    return emitError() << describeUnknownFact(name);
  if (name == kMayAliasAttr && !isa<UnitAttr>(attribute.getValue()))
    return emitError() << describeFlagWithValue(name);

  auto memref = dyn_cast<MemRefType>(type);
  bool suitsIntegers = name == kMultipleOf || name == kAtMost;
  if (!memref && !(suitsIntegers && type.isIntOrIndex()))
    return refuse() << "does not apply to an argument of type " << type;

  std::optional<int64_t> value = getInteger(attribute.getValue());
  auto isDivisor = [](int64_t divisor) {
    return divisor >= 1 && divisor <= kSmall;
  };
  if (name == kAlign &&
      !(value && isDivisor(*value) && llvm::isPowerOf2_64(*value)))
    return refuse() << "must be a power of two, up to 2^30";
  if (name == kAtMost && !(value && *value >= 0))
    return refuse() << "must be an integer that is not negative";
  if (name == kUnitStride &&
      !(value && *value >= 0 && *value < memref.getRank()))
    return refuse() << "must name an axis of " << type;
  if (name == kMultipleOf && value && isDivisor(*value))
    return success();
  if (name == kMultipleOf || name == kStrideMultipleOf) {
    auto divisors = getIntegers(attribute.getValue());
    if (!memref || !divisors || std::ssize(*divisors) != memref.getRank() ||
        !llvm::all_of(*divisors, isDivisor))
      return refuse() << "must hold a divisor from 1 to 2^30"
                      << (memref ? " for each axis" : "");
  }
  return success();
}
