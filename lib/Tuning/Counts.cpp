//===- Counts.cpp - How often the parts of a program run ------------------===//

#include "Counts.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tile/Compiler/HostArithmetic.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tile;
using namespace tile::tuning;
using plan::Operator;
using plan::Slot;

/// Stands for a length that is loaded, and that no array's size bounds.
constexpr double kTypicalLength = 2048;
constexpr int64_t kTypicalBatch = 16;
constexpr int64_t kTypicalRows = 4096;
constexpr unsigned kMostDepth = 200;

Counts::Scalar Counts::evaluate(OpFoldResult given, Place place) {
  if (std::optional<int64_t> constant = getConstantIntValue(given))
    return {builder.getConstant(*constant)};
  auto value = cast<Value>(given);
  if (auto found = known[Middle].find(value);
      found != known[Middle].end() && !found->second.dependsOnPlace)
    return found->second;
  if (auto found = known[place].find(value); found != known[place].end())
    return found->second;
  if (!value.getType().isIntOrIndex() || depth > kMostDepth)
    return {};
  llvm::SaveAndRestore deeper(depth, depth + 1);
  auto result = dyn_cast<OpResult>(value);
  Scalar scalar = result ? evaluateResult(result, place)
                         : evaluateArgument(cast<BlockArgument>(value), place);
  return known[scalar.dependsOnPlace ? place : Middle][value] = scalar;
}

Counts::Scalar Counts::evaluateTrips(OpFoldResult lower, OpFoldResult upper,
                                     OpFoldResult step, Place place) {
  Scalar from = evaluate(lower, place);
  Scalar to = evaluate(upper, place);
  Scalar by = evaluate(step, place);
  if (!from.slot || !to.slot || !by.slot)
    return {};
  Slot length = builder.matchConstant(*from.slot) == 0
                    ? *to.slot
                    : builder.compute(Operator::Sub, {*to.slot, *from.slot});
  length = builder.compute(Operator::Max, {length, builder.getConstant(0)});
  return {builder.matchConstant(*by.slot) == 1
              ? length
              : builder.compute(Operator::CeilDiv, {length, *by.slot}),
          from.dependsOnPlace || to.dependsOnPlace};
}

Counts::Scalar Counts::evaluateArgument(BlockArgument argument, Place place) {
  Operation *owner = argument.getOwner()->getParentOp();
  unsigned number = argument.getArgNumber();
  if (auto function = dyn_cast<func::FuncOp>(owner))
    return function.isPublic() ? Scalar{signature.getFirstSlot(number)}
                               : Scalar();

  Builder attributes(owner);
  OpFoldResult lower = attributes.getIndexAttr(0);
  OpFoldResult upper;
  OpFoldResult step;
  if (auto grid = dyn_cast<GridOp>(owner)) {
    upper = grid.getBounds()[number];
    step = attributes.getIndexAttr(grid.getSteps()[number]);
  } else if (auto loop = dyn_cast<scf::ForOp>(owner); loop && number == 0) {
    lower = loop.getLowerBound();
    upper = loop.getUpperBound();
    step = loop.getStep();
  } else {
    return {};
  }
  Scalar trips = evaluateTrips(lower, upper, step, place);
  if (!trips.slot)
    return {};
  Slot trip = builder.getConstant(0);
  if (place == Middle || !isa<GridOp>(owner))
    trip =
        builder.compute(Operator::Shr, {*trips.slot, builder.getConstant(1)});
  else if (place == Last)
    trip = builder.add(*trips.slot, builder.getConstant(-1));
  return {builder.add(*evaluate(lower, place).slot,
                      builder.mul(trip, *evaluate(step, place).slot)),
          true};
}

Counts::Scalar Counts::evaluateResult(OpResult result, Place place) {
  Operation *op = result.getOwner();
  if (auto assume = dyn_cast<AssumeOp>(op))
    return evaluate(assume.getValue(), place);
  if (isa<memref::ExtractAlignedPointerAsIndexOp>(op))
    return {builder.getConstant(0)};
  if (auto dim = dyn_cast<memref::DimOp>(op); dim && dim.getConstantIndex())
    return evaluateSize(dim.getSource(), *dim.getConstantIndex(), place);
  if (auto parts = dyn_cast<memref::ExtractStridedMetadataOp>(op)) {
    auto argument = dyn_cast<BlockArgument>(parts.getSource());
    if (!argument || !isa<func::FuncOp>(argument.getOwner()->getParentOp()))
      return {};
    // A base and an offset come before the sizes and the strides.
    unsigned number = result.getResultNumber();
    return {number == 1
                ? builder.getConstant(0)
                : signature.getFirstSlot(argument.getArgNumber()) + number - 1};
  }

  Scalar scalar;
  SmallVector<Slot> operands;
  for (Value operand : op->getOperands()) {
    Scalar input = evaluate(operand, place);
    if (!input.slot)
      return {};
    operands.push_back(*input.slot);
    scalar.dependsOnPlace |= input.dependsOnPlace;
  }
  if (isa<arith::SelectOp>(op))
    scalar.slot = builder.select(operands[0], operands[1], operands[2]);
  else if (auto results = buildArithmetic(builder, op, operands);
           succeeded(results))
    scalar.slot = (*results)[result.getResultNumber()];
  return scalar;
}

Counts::Scalar Counts::evaluateSize(Value memref, int64_t axis, Place place) {
  auto type = cast<MemRefType>(memref.getType());
  if (axis < 0 || axis >= type.getRank())
    return {};
  if (!type.isDynamicDim(axis))
    return {builder.getConstant(type.getDimSize(axis))};
  if (auto argument = dyn_cast<BlockArgument>(memref)) {
    auto function = dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp());
    if (!function || !function.isPublic())
      return {};
    if (isBlindToBatch && axis == 0 &&
        (type.getRank() > 1 ||
         signature.arguments[argument.getArgNumber()].isWritten))
      return {builder.getConstant(type.getRank() > 2 ? kTypicalBatch
                                                     : kTypicalRows)};
    return {static_cast<Slot>(signature.getFirstSlot(argument.getArgNumber()) +
                              1 + axis)};
  }

  Operation *op = memref.getDefiningOp();
  if (auto alloc = dyn_cast<memref::AllocOp>(op))
    return evaluate(alloc.getMixedSizes()[axis], place);
  if (auto view = dyn_cast<ViewOp>(op))
    return evaluate(view.getSizes()[type.getDynamicDimIndex(axis)], place);
  if (auto select = dyn_cast<arith::SelectOp>(op))
    return evaluateSize(select.getTrueValue(), axis, place);
  auto view = dyn_cast<ViewLikeOpInterface>(op);
  auto source =
      view ? dyn_cast<MemRefType>(view.getViewSource().getType()) : nullptr;
  bool hasSameAxes = source && source.getRank() == type.getRank();
  if (auto part = dyn_cast<OffsetSizeAndStrideOpInterface>(op);
      part && std::ssize(part.getMixedSizes()) == type.getRank())
    if (Scalar size = evaluate(part.getMixedSizes()[axis], Last);
        size.slot || !hasSameAxes)
      return size;
  // A part of unknown length counts as the whole.
  return hasSameAxes && !isa<memref::TransposeOp>(op)
             ? evaluateSize(view.getViewSource(), axis, place)
             : Scalar();
}

std::optional<Quantity> Counts::getSize(Value memref, int64_t axis) {
  if (auto found = sizes.find({memref, axis}); found != sizes.end())
    return found->second;
  std::optional<Quantity> size;
  if (std::optional<Slot> slot = evaluateSize(memref, axis, Last).slot)
    size = Quantity::ofInteger(builder, *slot);
  return sizes[{memref, axis}] = size;
}

std::optional<Quantity> Counts::getTruth(Value condition) {
  Scalar truth = evaluate(condition, Middle);
  if (!truth.slot || truth.dependsOnPlace)
    return std::nullopt;
  return Quantity::ofInteger(builder,
                             builder.both(*truth.slot, builder.getConstant(1)));
}

Quantity Counts::guessLength(Value index) {
  // With each value: whether a loaded start has been added to it.
  SmallVector<std::pair<Value, bool>> derived = {{index, false}};
  for (size_t next = 0; next < derived.size() && next < kMostDepth; ++next) {
    auto [value, isPart] = derived[next];
    for (Operation *user : value.getUsers()) {
      if (isa<arith::AddIOp, arith::IndexCastOp>(user))
        derived.emplace_back(user->getResult(0),
                             isPart || isa<arith::AddIOp>(user));
      auto access = dyn_cast<AccessOpInterface>(user);
      if (!access || !isGlobalMemRef(access.getWindow().getType()))
        continue;
      TileWindow window = access.getWindow();
      const auto *axis = llvm::find(window.indices, value);
      std::optional<Quantity> size =
          getSize(window.memref, axis - window.indices.begin());
      if (!size)
        continue;
      // The ranges of a ragged grid share the axis out among them.
      Operation *owner = index.getParentBlock()->getParentOp();
      if (auto outer = owner->getParentOfType<GridOp>();
          outer && isPart && isa<GridOp>(owner) && !outer.getSteps().empty())
        return *size / max(countTiles(outer).front(), 1);
      return isPart ? min(*size, kTypicalLength) : *size;
    }
  }
  return kTypicalLength;
}

SmallVector<Quantity> Counts::countTiles(GridOp grid) {
  Builder attributes(grid);
  SmallVector<Quantity> counts;
  for (auto [index, bound, step] : llvm::zip_equal(
           grid.getBody()->getArguments(), grid.getBounds(), grid.getSteps())) {
    Scalar count = evaluateTrips(attributes.getIndexAttr(0), bound,
                                 attributes.getIndexAttr(step), Middle);
    // Of lengths that differ, the last tile is half empty.
    auto size = static_cast<double>(step);
    counts.push_back(
        count.slot ? Quantity::ofInteger(builder, *count.slot)
                   : max((guessLength(index) + (size - 1) / 2) / size, 1));
  }
  return counts;
}

std::optional<Spread> Counts::countTrips(scf::ForOp loop) {
  SmallVector<Quantity, 3> trips;
  for (Place place : {Middle, First, Last}) {
    Scalar count = evaluateTrips(loop.getLowerBound(), loop.getUpperBound(),
                                 loop.getStep(), place);
    if (!count.slot)
      return std::nullopt;
    trips.push_back(Quantity::ofInteger(builder, *count.slot));
    if (!count.dependsOnPlace)
      return Spread{trips[0]};
  }
  return Spread{(trips[0] + trips[1] + trips[2]) / 3,
                max(trips[0], max(trips[1], trips[2]))};
}

Spread Counts::guessTrips(scf::ForOp loop) {
  if (std::optional<Spread> trips = countTrips(loop))
    return *trips;
  auto step =
      static_cast<double>(getConstantIntValue(loop.getStep()).value_or(1));
  // Single indices with a loaded bound are usually few.
  constexpr double fewTrips = 8;
  Quantity length = guessLength(loop.getInductionVar());
  if (step <= 1)
    return {min(length, fewTrips)};
  Quantity mean = max((length + (step - 1) / 2) / step, 1);
  return {mean, 1.5 * mean};
}
