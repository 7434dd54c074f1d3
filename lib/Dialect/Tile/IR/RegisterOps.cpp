//===- RegisterOps.cpp - Reductions and rearrangements of register tiles --===//

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Dialect/Tile/IR/TileOps.h"
#include "tile/Dialect/Tile/IR/Verifiers.h"

using namespace mlir;
using namespace tile;

LogicalResult tile::verifyDim(Operation *op, ShapedType type, uint32_t dim) {
  if (dim < type.getRank())
    return success();
  return op->emitOpError() << "dim " << static_cast<int32_t>(dim)
                           << " is not a coordinate of " << type;
}

LogicalResult tile::verifyShape(Operation *op, StringRef role, ShapedType type,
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

arith::AtomicRMWKind tile::getArithKind(Combiner combiner, Type element) {
  using Kind = arith::AtomicRMWKind;
  bool isFloat = isa<FloatType>(element);
  switch (combiner) {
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
    return arith::symbolizeAtomicRMWKind(stringifyCombiner(combiner)).value();
  }
}

LogicalResult tile::verifyCombiner(Operation *op, Combiner combiner,
                                   Type element) {
  bool combinesFloats =
      arith::stringifyAtomicRMWKind(getArithKind(combiner, element))
          .ends_with("f");
  if (combinesFloats == isa<FloatType>(element))
    return success();
  return op->emitOpError() << "<" << stringifyCombiner(combiner)
                           << "> does not apply to " << element;
}

arith::AtomicRMWKind ReduceOp::getArithKind() {
  return tile::getArithKind(getCombiner(), getType().getElementType());
}

LogicalResult ReduceOp::verify() {
  if (failed(verifyCombiner(*this, getCombiner(), getType().getElementType())))
    return failure();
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

LogicalResult CombineOp::verify() {
  if (getSources().empty() || getSources().size() != getNumResults())
    return emitOpError("needs at least one source, and a result for each");
  auto first = cast<ShapedType>(getSources().front().getType());
  for (auto [source, result] :
       llvm::zip_equal(getSources().getTypes(), getResultTypes())) {
    if (failed(verifyShape(*this, "source", cast<ShapedType>(source),
                           first.getShape())) ||
        failed(getPartial()
                   ? verifyDim(*this, cast<ShapedType>(result), getDim())
                   : verifyDroppedDim(*this, "result", cast<ShapedType>(result),
                                      first, getDim())))
      return failure();
    if (getElementTypeOrSelf(source) != getElementTypeOrSelf(result))
      return emitOpError() << "cannot reduce " << source << " to " << result;
  }
  return success();
}

LogicalResult CombineOp::verifyRegions() {
  auto elements = llvm::map_to_vector(
      getResultTypes(), [](Type type) { return getElementTypeOrSelf(type); });
  if (!llvm::equal(getBody()->getArgumentTypes(),
                   llvm::concat<Type>(elements, elements)))
    return emitOpError() << "needs a region that takes (" << elements
                         << ") twice";
  auto yield = dyn_cast<YieldOp>(getBody()->back());
  if (!yield || !llvm::equal(yield.getOperandTypes(), elements))
    return emitOpError() << "needs a region that ends in a tile.yield of ("
                         << elements << ")";
  return success();
}

LogicalResult ScanOp::verify() {
  return success(succeeded(verifyCombiner(*this, getCombiner(),
                                          getType().getElementType())) &&
                 succeeded(verifyDim(*this, getType(), getDim())) &&
                 succeeded(verifyShape(*this, "result", getType(),
                                       getSource().getType().getShape())));
}

LogicalResult ReshapeOp::verify() {
  int64_t count = getSource().getType().getNumElements();
  if (getPadded() || count == getType().getNumElements())
    return success();
  return emitOpError() << "cannot make " << getType() << " of " << count
                       << " elements";
}

/// Checks that `parts`, end to end along `dim`, make up `whole`.
static LogicalResult verifyParts(Operation *op, TypeRange parts,
                                 ShapedType whole, uint32_t dim) {
  if (failed(verifyDim(op, whole, dim)))
    return failure();
  int64_t total = 0;
  for (Type type : parts) {
    auto part = cast<ShapedType>(type);
    Coordinates expected(whole.getShape());
    if (part.getRank() == whole.getRank())
      expected[dim] = part.getDimSize(dim);
    if (failed(verifyShape(op, "part", part, expected)))
      return failure();
    if (part.getElementType() != whole.getElementType())
      return op->emitOpError()
             << "needs parts of " << whole.getElementType() << ", not " << part;
    total += expected[dim];
  }
  if (parts.empty() || total != whole.getDimSize(dim))
    return op->emitOpError()
           << "has parts of " << total << " elements in all along dim " << dim
           << ", unlike " << whole;
  return success();
}

static SmallVector<Coordinates> getPartOffsets(TypeRange parts, uint32_t dim) {
  int64_t start = 0;
  return llvm::map_to_vector(parts, [&](Type type) {
    auto part = cast<ShapedType>(type);
    Coordinates offsets(part.getRank(), 0);
    offsets[dim] = std::exchange(start, start + part.getDimSize(dim));
    return offsets;
  });
}

LogicalResult JoinOp::verify() {
  return verifyParts(*this, getParts().getTypes(), getType(), getDim());
}

SmallVector<Coordinates> JoinOp::getOffsets() {
  return getPartOffsets(getParts().getTypes(), getDim());
}

LogicalResult SplitOp::verify() {
  return verifyParts(*this, getResultTypes(), getSource().getType(), getDim());
}

SmallVector<Coordinates> SplitOp::getOffsets() {
  return getPartOffsets(getResultTypes(), getDim());
}

Value PrintOp::getTile() {
  if (getValues().empty() || !isa<TensorType>(getValues().back().getType()))
    return {};
  return getValues().back();
}

ValueRange PrintOp::getScalars() {
  return getValues().drop_back(getTile() ? 1 : 0);
}

LogicalResult PrintOp::verify() {
  if (std::ssize(getScalars()) > kMaxScalars ||
      llvm::any_of(getScalars().getTypes(), llvm::IsaPred<TensorType>))
    return emitOpError() << "takes up to " << kMaxScalars
                         << " scalars, and then at most one tile";
  if (getLabel().contains('\0'))
    return emitOpError("cannot have a null character in its label");
  return success();
}
