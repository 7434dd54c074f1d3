//===- RegisterOps.cpp - Reductions and rearrangements of register tiles --===//

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"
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

TypedAttr tile::getIdentityAttr(Combiner combiner, Type element) {
  OpBuilder builder(element.getContext());
  TypedAttr identity = arith::getIdentityValueAttr(
      getArithKind(combiner, element),
      element.isIndex() ? builder.getI64Type() : element, builder,
      builder.getUnknownLoc(),
      /*useOnlyFiniteValue=*/isa<Float8E4M3FNType>(element));
  if (element.isIndex())
    return builder.getIndexAttr(cast<IntegerAttr>(identity).getInt());
  return identity;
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

template <typename OpT>
static LogicalResult verifySliceRank(OpT op) {
  RankedTensorType source = op.getSource().getType();
  if (op.getType().getRank() == source.getRank() &&
      std::ssize(op.getOffsets()) == source.getRank())
    return success();
  return op.emitOpError()
         << "needs an offset and a size for each coordinate of " << source;
}

LogicalResult DynamicSliceOp::verify() { return verifySliceRank(*this); }

LogicalResult SliceOp::verify() {
  RankedTensorType source = getSource().getType();
  if (failed(verifySliceRank(*this)))
    return failure();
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

/// Checks that the sources of an op with a combiner region have one shape, and
/// each a result that `verifyResult` accepts.
static LogicalResult verifySources(
    Operation *op, StringRef verb,
    function_ref<LogicalResult(ShapedType, ShapedType)> verifyResult) {
  if (op->getNumOperands() == 0 || op->getNumOperands() != op->getNumResults())
    return op->emitOpError("needs at least one source, and a result for each");
  auto first = cast<ShapedType>(op->getOperandTypes().front());
  for (auto [source, result] :
       llvm::zip_equal(op->getOperandTypes(), op->getResultTypes())) {
    if (failed(verifyShape(op, "source", cast<ShapedType>(source),
                           first.getShape())) ||
        failed(verifyResult(first, cast<ShapedType>(result))))
      return failure();
    if (getElementTypeOrSelf(source) != getElementTypeOrSelf(result))
      return op->emitOpError()
             << "cannot " << verb << " " << source << " to " << result;
  }
  return success();
}

static LogicalResult verifyBinaryRegion(Operation *op,
                                        ArrayRef<Type> elements) {
  Block &body = op->getRegion(0).front();
  if (!llvm::equal(body.getArgumentTypes(),
                   llvm::concat<const Type>(elements, elements)))
    return op->emitOpError()
           << "needs a region that takes (" << elements << ") twice";
  auto yield = dyn_cast<YieldOp>(body.back());
  if (!yield || !llvm::equal(yield.getOperandTypes(), elements))
    return op->emitOpError() << "needs a region that ends in a tile.yield of ("
                             << elements << ")";
  return success();
}

static LogicalResult verifyCombinerRegion(Operation *op) {
  return verifyBinaryRegion(
      op, llvm::map_to_vector(op->getResultTypes(), [](Type type) {
        return getElementTypeOrSelf(type);
      }));
}

LogicalResult MergeOp::verifyRegions() {
  if (getState().empty() ||
      llvm::any_of(getResultTypes(), llvm::IsaPred<MemRefType, TokenType>))
    return emitOpError("needs a state of tiles and scalars");
  if (failed(verifyBinaryRegion(*this, llvm::to_vector(getResultTypes()))))
    return failure();
  for (Operation &op : *getBody())
    if (!isa<CallOpInterface>(op) && !isMemoryEffectFree(&op))
      return op.emitOpError("cannot stand in a merge, which touches no memory");
  return success();
}

LogicalResult CombineOp::verify() {
  return verifySources(
      *this, "reduce", [&](ShapedType source, ShapedType result) {
        return getPartial() ? verifyDim(*this, result, getDim())
                            : verifyDroppedDim(*this, "result", result, source,
                                               getDim());
      });
}

LogicalResult CombineOp::verifyRegions() { return verifyCombinerRegion(*this); }

LogicalResult AssociativeScanOp::verify() {
  return verifySources(
      *this, "scan", [&](ShapedType source, ShapedType result) {
        return success(
            succeeded(verifyDim(*this, source, getDim())) &&
            succeeded(verifyShape(*this, "result", result, source.getShape())));
      });
}

LogicalResult AssociativeScanOp::verifyRegions() {
  return verifyCombinerRegion(*this);
}

// Stored bytecode has one slot for flags, which holds `exclusive` or nothing. A
// reverse scan puts a Boolean there, which says whether it is exclusive.
void ScanOp::writeProperties(DialectBytecodeWriter &writer) {
  writer.writeAttribute(getCombinerAttr());
  writer.writeAttribute(getDimAttr());
  writer.writeOptionalAttribute(
      getReverse() ? Attribute(BoolAttr::get(getContext(), getExclusive()))
                   : getExclusiveAttr());
}

LogicalResult ScanOp::readProperties(DialectBytecodeReader &reader,
                                     OperationState &state) {
  auto &properties = state.getOrAddProperties<Properties>();
  Attribute flags;
  if (failed(reader.readAttribute(properties.combiner)) ||
      failed(reader.readAttribute(properties.dim)) ||
      failed(reader.readOptionalAttribute(flags)))
    return failure();
  auto reverse = dyn_cast_if_present<BoolAttr>(flags);
  if (reverse)
    properties.reverse = UnitAttr::get(state.getContext());
  if (reverse ? reverse.getValue() : flags != nullptr)
    properties.exclusive = UnitAttr::get(state.getContext());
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

std::pair<int64_t, int64_t> AssumeOp::getQuotientRange() {
  unsigned bits = ConstantIntRanges::getStorageBitwidth(getType());
  int64_t least = llvm::minIntN(bits);
  int64_t most = llvm::maxIntN(bits);
  if (getMin())
    least = std::max(least, getMinAttr().getInt());
  if (getMax())
    most = std::min(most, getMaxAttr().getInt());
  return {llvm::divideCeilSigned(least, getDivisor()),
          llvm::divideFloorSigned(most, getDivisor())};
}

LogicalResult AssumeOp::verify() {
  if (!getMin() && !getMax() && !getMultipleOf())
    return emitOpError("states nothing: it needs min, max or multiple_of");
  if (getDivisor() >
      llvm::maxIntN(ConstantIntRanges::getStorageBitwidth(getType())))
    return emitOpError() << "has a divisor that " << getType()
                         << " cannot hold";
  if (auto [least, most] = getQuotientRange(); least > most)
    return emitOpError() << "is true of no value of type " << getType();
  return success();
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
