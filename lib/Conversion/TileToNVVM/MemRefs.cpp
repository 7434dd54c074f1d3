//===- MemRefs.cpp - Memrefs as pointers and integers ---------------------===//

#include "MemRefs.h"

#include "LocatedTile.h"
#include "Lowering.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tile/Dialect/Tile/Analysis/SharedView.h"

using namespace mlir;
using namespace tile;

static SharedView getView(MemRefType type) {
  return {type, getLayoutAttr(type).getValue().getShape()};
}

/// The parts that a type fixes, with `ShapedType::kDynamic` for the others.
static std::array<Coordinates, 3> getStaticParts(MemRefType type) {
  Coordinates sizes(type.getShape());
  if (isGlobalMemRef(type))
    return {sizes,
            Coordinates(ArrayRef<int64_t>(type.getStridesAndOffset().first)),
            {}};
  SharedView view = getView(type);
  return {sizes,
          {},
          view.staticOrigin.value_or(
              Coordinates(view.bufferShape.size(), ShapedType::kDynamic))};
}

MemRef::MemRef(Emitter &emitter, Type type, ValueRange values)
    : type(cast<MemRefType>(type)), pointer(values.front()) {
  auto next = std::next(values.begin());
  for (auto [part, fixed] : llvm::zip_equal(
           std::array{&sizes, &strides, &origin}, getStaticParts(this->type)))
    for (int64_t entry : fixed)
      part->push_back(ShapedType::isStatic(entry) ? Int(entry)
                                                  : emitter.wrap(*next++));
}

SmallVector<Type> MemRef::getLoweredTypes(MemRefType type) {
  SmallVector<Type> types = {LLVM::LLVMPointerType::get(
      type.getContext(), isGlobalMemRef(type) ? kGlobalSpace : kSharedSpace)};
  if (LocatedAttr located = getLocatedAttr(type))
    types.append(LocatedTile::countLoweredIntegers(located),
                 IntegerType::get(type.getContext(), 64));
  for (const Coordinates &fixed : getStaticParts(type))
    types.append(llvm::count(fixed, ShapedType::kDynamic),
                 IntegerType::get(type.getContext(), 64));
  return types;
}

Values MemRef::lower(Emitter &emitter, MemRefType as) const {
  Values values = {pointer};
  for (auto [part, fixed] : llvm::zip_equal(
           std::array{&sizes, &strides, &origin}, getStaticParts(as)))
    for (auto [value, entry] : llvm::zip_equal(*part, fixed))
      if (ShapedType::isDynamic(entry))
        values.push_back(value.get(emitter, 64));
  return values;
}

Ints tile::getIndices(Emitter &emitter, ArrayRef<ValueRange> indices,
                      int64_t rank) {
  Ints result(rank);
  for (auto [index, lowered] : llvm::zip(result, indices))
    index = emitter.wrap(lowered.front());
  return result;
}

Int tile::getByteOffset(const Layout &buffer, ArrayRef<Int> coordinates,
                        int64_t elementBytes) {
  Int offset = locate(buffer, Axis::Offset, coordinates) * elementBytes;
  Swizzle swizzle = buffer.getSwizzle();
  if (swizzle.isIdentity())
    return offset;
  return offset ^ (offset / (1 << swizzle.getShift()) & swizzle.getMask());
}

static Values lowerAlloc(AllocOp op, Operands<AllocOp>, Emitter &emitter) {
  return {emitter.getSharedMemory(op.getOffsetAttr().getInt())};
}

static Values lowerSlot(SlotOp op, Operands<SlotOp> operands,
                        Emitter &emitter) {
  return {emitter.addBytes(operands.getRing().front(),
                           emitter.wrap(operands.getIndex().front()) *
                               op.getStrideAttr().getInt())};
}

static Values lowerSubview(memref::SubViewOp op,
                           Operands<memref::SubViewOp> operands,
                           Emitter &emitter) {
  auto merge = [&](ArrayRef<int64_t> fixed, ArrayRef<ValueRange> dynamic) {
    return llvm::map_to_vector(fixed, [&](int64_t entry) {
      return ShapedType::isStatic(entry)
                 ? Int(entry)
                 : emitter.wrap(dynamic.consume_front().front());
    });
  };
  auto offsets = merge(op.getStaticOffsets(), operands.getOffsets());
  auto sizes = merge(op.getStaticSizes(), operands.getSizes());
  auto steps = merge(op.getStaticStrides(), operands.getStrides());

  const MemRef parent(emitter, op.getSourceType(), operands.getSource());
  MemRef view = parent;
  view.sizes.clear();
  view.strides.clear();
  llvm::SmallBitVector dropped = op.getDroppedDims();
  for (auto [axis, offset] : llvm::enumerate(offsets)) {
    if (!dropped[axis])
      view.sizes.push_back(sizes[axis]);
    if (isSharedMemRef(parent.type)) {
      SharedView inBuffer = getView(parent.type);
      view.origin[inBuffer.dims[axis]] += offset * inBuffer.steps[axis];
      continue;
    }
    view.pointer =
        emitter.addBytes(view.pointer, offset * parent.strides[axis] *
                                           getElementBytes(parent.type));
    if (!dropped[axis])
      view.strides.push_back(steps[axis] * parent.strides[axis]);
  }
  return view.lower(emitter, op.getType());
}

static Values lowerLocate(LocateOp op, Operands<LocateOp> operands,
                          Emitter &emitter) {
  MemRef source(emitter, op.getSource().getType(), operands.getSource());
  Values values = {source.pointer};
  for (const Int &stride : source.strides)
    values.push_back(stride.get(emitter, 64));
  for (ValueRange symbol : operands.getSymbols())
    values.push_back(emitter.wrap(symbol.front()).get(emitter, 64));
  return values;
}

static Values lowerCast(memref::CastOp op, Operands<memref::CastOp> operands,
                        Emitter &emitter) {
  return MemRef(emitter, op.getSource().getType(), operands.getSource())
      .lower(emitter, cast<MemRefType>(op.getType()));
}

static Values lowerDim(memref::DimOp op, Operands<memref::DimOp> operands,
                       Emitter &emitter) {
  MemRef memref(emitter, op.getSource().getType(), operands.getSource());
  return {arith::IndexCastOp::create(
      emitter, emitter.getIndexType(),
      memref.sizes[op.getConstantIndex().value()].get(emitter, 64))};
}

static Values lowerSelect(arith::SelectOp, Operands<arith::SelectOp> operands,
                          Emitter &emitter) {
  Values parts;
  for (auto [a, b] :
       llvm::zip_equal(operands.getTrueValue(), operands.getFalseValue()))
    parts.push_back(
        LLVM::SelectOp::create(emitter, operands.getCondition().front(), a, b));
  return parts;
}

static Values lowerInBounds(InBoundsOp op, Operands<InBoundsOp> operands,
                            Emitter &emitter) {
  MemRef memref(emitter, op.getMemref().getType(), operands.getMemref());
  Ints indices =
      getIndices(emitter, operands.getIndices(), memref.type.getRank());
  Int inside = 1;
  for (int64_t axis : op.getAccess().getBelow())
    inside &= -1 < indices[axis];
  for (int64_t axis : op.getAccess().getAbove())
    inside &= indices[axis] < memref.sizes[axis] - (op.getExtents()[axis] - 1);
  return {emitter.i1(inside)};
}

void tile::addMemRefLowerings(Lowerings &lowerings) {
  lowerings.add(lowerAlloc);
  lowerings.add(lowerSlot);
  lowerings.add(lowerSubview);
  lowerings.add(lowerLocate);
  lowerings.add(lowerCast);
  lowerings.add(lowerDim);
  lowerings.add(
      lowerSelect,
      +[](arith::SelectOp op) { return isa<MemRefType>(op.getType()); });
  lowerings.add(lowerInBounds);
}
