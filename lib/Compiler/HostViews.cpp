//===- HostViews.cpp - Memrefs in a launch plan ---------------------------===//

#include "HostViews.h"

#include "tile/Dialect/Tile/IR/TileDialect.h"
#include "llvm/ADT/SmallBitVector.h"

using namespace mlir;
using namespace tile;
using plan::Operator;
using plan::Slot;

HostView HostView::unpack(ArrayRef<Slot> slots) {
  size_t rank = (slots.size() / 2) - 1;
  return {slots[0], slots[1], llvm::to_vector(slots.slice(2, rank)),
          llvm::to_vector(slots.take_back(rank))};
}

SmallVector<Slot> HostView::pack() const {
  SmallVector<Slot> slots = {base, offset};
  llvm::append_range(slots, sizes);
  llvm::append_range(slots, strides);
  return slots;
}

HostView ViewBuilder::getArgument(MemRefType type, ArrayRef<Slot> slots) {
  // A launch gives the first element, so the base lies before it by any offset
  // that the type fixes.
  int64_t offset = type.getStridesAndOffset().second;
  if (ShapedType::isDynamic(offset))
    offset = 0;
  bool isPacked = type.getElementType().isInteger(4);
  Slot distance =
      builder.mul(builder.getConstant(isPacked ? offset / 2 : offset),
                  builder.getConstant(-getElementBytes(type)));
  SmallVector<Slot> packed = {builder.add(slots.front(), distance),
                              builder.getConstant(offset)};
  llvm::append_range(packed, slots.drop_front());
  return adopt(HostView::unpack(packed), type);
}

HostView ViewBuilder::getDense(Slot address, ArrayRef<Slot> sizes) {
  SmallVector<Slot> strides(sizes.size(), builder.getConstant(1));
  for (size_t axis = sizes.size(); axis-- > 1;)
    strides[axis - 1] = builder.mul(strides[axis], sizes[axis]);
  return {address, builder.getConstant(0), llvm::to_vector(sizes), strides};
}

Slot ViewBuilder::getAddress(const HostView &view, MemRefType type) {
  return builder.add(
      view.base,
      builder.mul(view.offset, builder.getConstant(getElementBytes(type))));
}

Slot ViewBuilder::isEmpty(const HostView &view) {
  Slot zero = builder.getConstant(0);
  Slot empty = zero;
  for (Slot size : view.sizes)
    empty = builder.either(empty, builder.equal(size, zero));
  return empty;
}

/// Whether `size` indices, `step` apart from `offset` on, are below `bound`.
static Slot fits(StepBuilder &builder, Slot offset, Slot size, Slot step,
                 Slot bound) {
  auto isWithin = [&](Slot value, Slot limit) {
    return builder.negate(builder.compute(Operator::LessU, {limit, value}));
  };
  Slot room = builder.compute(Operator::Sub, {bound, offset});
  if (builder.matchConstant(step) == 1)
    return builder.both(isWithin(offset, bound), isWithin(size, room));

  Slot zero = builder.getConstant(0);
  Slot gaps = builder.add(size, builder.getConstant(-1));
  Slot reach = builder.mul(gaps, step);
  Slot isExact = builder.equal(
      builder.compute(Operator::MulHigh, {gaps, step}),
      builder.compute(Operator::Shr, {reach, builder.getConstant(63)}));
  Slot endsFit = builder.both(
      builder.compute(Operator::LessU, {builder.add(offset, reach), bound}),
      builder.less(offset, bound));
  return builder.both(isWithin(offset, bound),
                      builder.select(builder.less(zero, size),
                                     builder.both(isExact, endsFit),
                                     builder.equal(size, zero)));
}

HostView ViewBuilder::slice(const HostView &parent, ArrayRef<Slot> offsets,
                            ArrayRef<Slot> sizes, ArrayRef<Slot> steps,
                            const llvm::SmallBitVector &droppedAxes) {
  HostView view{parent.base, parent.offset};
  for (auto [axis, offset, size, step, bound, stride] :
       llvm::enumerate(offsets, sizes, steps, parent.sizes, parent.strides)) {
    builder.check(fits(builder, offset, size, step, bound),
                  "the subview does not fit its parent: along axis " +
                      Twine(axis) +
                      " it takes {} elements from {} in steps of {}, but the "
                      "parent has {}",
                  {size, offset, step, bound});
    view.offset = builder.add(view.offset, builder.mul(offset, stride));
    if (droppedAxes.test(axis))
      continue;
    view.sizes.push_back(size);
    view.strides.push_back(builder.mul(stride, step));
  }
  return view;
}

HostView ViewBuilder::collapse(const HostView &source,
                               ArrayRef<SmallVector<int64_t, 2>> groups) {
  HostView view{source.base, source.offset};
  Slot one = builder.getConstant(1);
  Slot empty = isEmpty(source);
  for (ArrayRef<int64_t> group : groups) {
    Slot size = source.sizes[group.back()];
    Slot stride = source.strides[group.back()];
    for (int64_t axis : llvm::reverse(group.drop_back())) {
      // Axes of size 1 have no say in the stride.
      stride = builder.select(builder.equal(size, one), source.strides[axis],
                              stride);
      Slot dense = builder.mul(stride, size);
      builder.check(
          builder.either(
              builder.either(empty, builder.equal(source.sizes[axis], one)),
              builder.equal(source.strides[axis], dense)),
          "cannot collapse axis " + Twine(axis) +
              ": its stride is {}, and not {}",
          {source.strides[axis], dense});
      size = builder.mul(size, source.sizes[axis]);
    }
    view.sizes.push_back(size);
    view.strides.push_back(stride);
  }
  return view;
}

HostView ViewBuilder::expand(const HostView &source,
                             ArrayRef<SmallVector<int64_t, 2>> groups,
                             ArrayRef<Slot> sizes) {
  Slot zero = builder.getConstant(0);
  Slot one = builder.getConstant(1);
  HostView view{source.base, source.offset, llvm::to_vector(sizes),
                SmallVector<Slot>(sizes.size(), one)};
  for (auto [sourceAxis, group] : llvm::enumerate(groups)) {
    Slot count = one;
    Slot isNegative = zero;
    for (int64_t axis : llvm::reverse(group)) {
      view.strides[axis] = builder.mul(source.strides[sourceAxis], count);
      count = builder.mul(count, sizes[axis]);
      isNegative = builder.either(isNegative, builder.less(sizes[axis], zero));
    }
    builder.check(builder.negate(isNegative), "a size cannot be negative");
    builder.check(builder.equal(count, source.sizes[sourceAxis]),
                  "cannot expand axis " + Twine(sourceAxis) +
                      " of size {} into sizes whose product is {}",
                  {source.sizes[sourceAxis], count});
  }
  return view;
}

HostView ViewBuilder::getBytes(HostView view, size_t packedAxis) {
  Slot one = builder.getConstant(1);
  Slot empty = isEmpty(view);
  auto halve = [&](Slot &count, const Twine &what, Slot isExcused) {
    Slot half = builder.compute(Operator::Shr, {count, one});
    builder.check(builder.either(isExcused,
                                 builder.equal(builder.add(half, half), count)),
                  "the rows of a memref of i4 must be whole bytes, but its " +
                      what + " is {}, which is odd",
                  {count});
    count = half;
  };
  builder.check(
      builder.either(empty, builder.equal(view.strides[packedAxis], one)),
      "a memref of i4 needs a stride of 1 along axis " + Twine(packedAxis) +
          ", but it is {}",
      {view.strides[packedAxis]});
  halve(view.sizes[packedAxis], "size along axis " + Twine(packedAxis), empty);
  halve(view.offset, "offset", empty);
  for (auto [axis, size, stride] : llvm::enumerate(view.sizes, view.strides))
    if (axis != packedAxis)
      halve(stride, "stride along axis " + Twine(axis),
            builder.either(empty, builder.equal(size, one)));
  return view;
}

void ViewBuilder::checkCast(const HostView &view, MemRefType type) {
  HostView wanted = adopt(view, type);
  if (type.getLayout().isIdentity())
    wanted.strides = getDense(view.base, wanted.sizes).strides;
  auto check = [&](size_t axis, StringRef what, Slot actual, Slot promised,
                   Slot isExcused) {
    builder.check(builder.either(isExcused, builder.equal(actual, promised)),
                  "the cast needs a " + what + " of {} along axis " +
                      Twine(axis) + ", but it is {}",
                  {promised, actual});
  };
  for (auto [axis, size] : llvm::enumerate(view.sizes))
    check(axis, "size", size, wanted.sizes[axis], builder.getConstant(0));
  for (auto [axis, stride] : llvm::enumerate(view.strides))
    if (stride != wanted.strides[axis])
      check(
          axis, "stride", stride, wanted.strides[axis],
          builder.either(isEmpty(view), builder.equal(view.sizes[axis],
                                                      builder.getConstant(1))));
}

HostView ViewBuilder::adopt(HostView view, MemRefType type) {
  auto fix = [&](MutableArrayRef<Slot> slots, ArrayRef<int64_t> values) {
    for (auto [slot, value] : llvm::zip_equal(slots, values))
      if (ShapedType::isStatic(value))
        slot = builder.getConstant(value);
  };
  fix(view.sizes, type.getShape());
  fix(view.strides, type.getStridesAndOffset().first);
  return view;
}
