//===- RegisterOps.cpp - Reductions and rearrangements of register tiles --===//

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "tile/Dialect/Tile/IR/TileOps.h"

using namespace mlir;
using namespace tile;

static LogicalResult verifyDim(Operation *op, ShapedType type, uint32_t dim) {
  if (dim < type.getRank())
    return success();
  return op->emitOpError() << "dim " << static_cast<int32_t>(dim)
                           << " is not a coordinate of " << type;
}

static LogicalResult verifyShape(Operation *op, StringRef role, ShapedType type,
                                 ArrayRef<int64_t> expected) {
  if (type.getShape() == expected)
    return success();
  return op->emitOpError() << "expects a " << role << " of shape [" << expected
                           << "], not " << type;
}

/// Checks that `narrow` is `wide` without its coordinate `dim`.
static LogicalResult verifyDroppedDim(Operation *op, StringRef role,
                                      ShapedType narrow, ShapedType wide,
                                      uint32_t dim) {
  if (failed(verifyDim(op, wide, dim)))
    return failure();
  Coordinates expected(wide.getShape());
  expected.erase(expected.begin() + dim);
  return verifyShape(op, role, narrow, expected);
}

arith::AtomicRMWKind ReduceOp::getArithKind() {
  using Kind = arith::AtomicRMWKind;
  bool isFloat = isa<FloatType>(getType().getElementType());
  switch (getCombiner()) {
  case Combiner::Add:
    return isFloat ? Kind::addf : Kind::addi;
  case Combiner::Mul:
    return isFloat ? Kind::mulf : Kind::muli;
  case Combiner::MaxSI:
    return Kind::maxs;
  case Combiner::MinSI:
    return Kind::mins;
  case Combiner::MaxUI:
    return Kind::maxu;
  case Combiner::MinUI:
    return Kind::minu;
  default:
    return arith::symbolizeAtomicRMWKind(stringifyCombiner(getCombiner()))
        .value();
  }
}

LogicalResult ReduceOp::verify() {
  Type element = getType().getElementType();
  bool combinesFloats =
      arith::stringifyAtomicRMWKind(getArithKind()).ends_with("f");
  if (combinesFloats != isa<FloatType>(element))
    return emitOpError() << "<" << stringifyCombiner(getCombiner())
                         << "> does not apply to " << element;
  if (getPartial())
    return verifyDim(*this, getType(), getDim());
  return verifyDroppedDim(*this, "result", getType(), getSource().getType(),
                          getDim());
}

LogicalResult BroadcastOp::verify() {
  return verifyDroppedDim(*this, "source", getSource().getType(), getType(),
                          getDim());
}

LogicalResult TransposeOp::verify() {
  ArrayRef<int64_t> shape = getSource().getType().getShape();
  if (getOrder().size() != shape.size() || !isPermutationVector(getOrder()))
    return emitOpError() << "needs a permutation of the " << shape.size()
                         << " coordinates, not [" << getOrder() << "]";
  return verifyShape(*this, "result", getType(),
                     applyPermutation(shape, getOrder()));
}

LogicalResult SliceOp::verify() {
  RankedTensorType source = getSource().getType();
  if (getType().getRank() != source.getRank() ||
      std::ssize(getOffsets()) != source.getRank())
    return emitOpError() << "needs an offset and a size for each coordinate of "
                         << source;
  for (auto [offset, size, limit] :
       llvm::zip_equal(getOffsets(), getType().getShape(), source.getShape()))
    if (offset < 0 || offset > limit - size)
      return emitOpError() << "takes " << size << " elements at offset "
                           << offset << ", outside " << source;
  return success();
}

LogicalResult ConvertLayoutOp::verify() {
  return verifyShape(*this, "result", getType(),
                     getSource().getType().getShape());
}

LogicalResult IotaOp::verify() { return verifyDim(*this, getType(), getDim()); }
