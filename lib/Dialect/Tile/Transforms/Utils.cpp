//===- Utils.cpp - What rewrites of tile IR share -------------------------===//

#include "tile/Dialect/Tile/Transforms/Utils.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/Remarks.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tile;

static remark::RemarkOpts getRemarkOptions(Operation *op) {
  auto function = op->getParentOfType<func::FuncOp>();
  return remark::RemarkOpts::name(op->getName().stripDialect())
      .category("tile")
      .subCategory(
          function && function->hasAttr(kVariantOfAttr) ? kVariantOfAttr : "")
      .function(function ? function.getName() : "");
}

void tile::explainChoice(Operation *op, const Twine &text) {
  remark::passed(op->getLoc(), getRemarkOptions(op))
      << remark::add("{0}", text.str());
}

void tile::explainRefusal(Operation *op, const Twine &text) {
  remark::missed(op->getLoc(), getRemarkOptions(op))
      << remark::add("{0}", text.str());
}

void tile::eraseDeadOps(Operation *root) {
  SmallVector<Operation *> ops = collect<Operation *>(root);
  for (Operation *op : llvm::reverse(ops)) {
    // An op with regions is kept: its contents are later in this list.
    if (op != root && op->getNumRegions() == 0 && isOpTriviallyDead(op))
      op->erase();
  }
}

/// The most ops that are copied to make a cheap tile again, in any layout, from
/// scalars and smaller tiles.
static constexpr size_t kMaxRecomputedOps = 16;

bool tile::isCheapTile(Value value) {
  if (!isa<TensorType>(value.getType()))
    return false;
  llvm::SmallSetVector<Value, kMaxRecomputedOps> tiles;
  tiles.insert(value);
  for (size_t next = 0; next < tiles.size(); ++next) {
    Operation *op = tiles[next].getDefiningOp();
    if (isa_and_present<arith::ConstantOp, tensor::SplatOp, IotaOp,
                        BroadcastOp>(op))
      continue;
    if (!op || !op->hasTrait<OpTrait::Elementwise>() ||
        op->getNumResults() != 1)
      return false;
    for (Value operand : op->getOperands())
      if (isa<TensorType>(operand.getType()))
        tiles.insert(operand);
    if (tiles.size() > kMaxRecomputedOps)
      return false;
  }
  return true;
}

Value tile::recompute(OpBuilder &builder, Value value, IRMapping &mapping,
                      function_ref<bool(Value)> isStale) {
  if (!mapping.contains(value) && isStale(value))
    cloneWithInputs(builder, value.getDefiningOp(), mapping, isStale);
  return mapping.lookupOrDefault(value);
}

Operation *tile::cloneWithInputs(OpBuilder &builder, Operation *op,
                                 IRMapping &mapping,
                                 function_ref<bool(Value)> isStale) {
  op->walk([&](Operation *nested) {
    for (Value operand : nested->getOperands())
      recompute(builder, operand, mapping, isStale);
  });
  return builder.clone(*op, mapping);
}

Value tile::createInteger(OpBuilder &builder, Location loc, Type type,
                          int64_t value) {
  return arith::ConstantOp::create(builder, loc,
                                   builder.getIntegerAttr(type, value));
}

TypedValue<MemRefType> tile::createCorner(OpBuilder &builder, Location loc,
                                          Value memref,
                                          ArrayRef<OpFoldResult> sizes,
                                          MemRefType type) {
  auto source = cast<MemRefType>(memref.getType());
  // The verifier takes a static zero to be outside an empty axis.
  SmallVector<OpFoldResult> zeros;
  for (int64_t size : source.getShape())
    zeros.push_back(size == 0 ? OpFoldResult(createInteger(
                                    builder, loc, builder.getIndexType(), 0))
                              : builder.getIndexAttr(0));
  SmallVector<OpFoldResult> ones(sizes.size(), builder.getIndexAttr(1));
  if (!type)
    return memref::SubViewOp::create(builder, loc, memref, zeros, sizes, ones);
  Value corner = memref::SubViewOp::create(
      builder, loc,
      memref::SubViewOp::inferRankReducedResultType(type.getShape(), source,
                                                    zeros, sizes, ones),
      memref, zeros, sizes, ones);
  if (corner.getType() != type)
    corner = memref::CastOp::create(builder, loc, type, corner);
  return cast<TypedValue<MemRefType>>(corner);
}

Value tile::convertElements(OpBuilder &builder, Location loc, Value tensor,
                            Type element) {
  Type type = tensor.getType();
  Type from = getElementTypeOrSelf(type);
  if (from == element)
    return tensor;
  Type to =
      isa<ShapedType>(type) ? cast<ShapedType>(type).clone(element) : element;
  bool widens = element.getIntOrFloatBitWidth() > from.getIntOrFloatBitWidth();
  // Anything but zero is true, and a truth value counts as 1.
  if (element.isInteger(1)) {
    Value zero =
        arith::ConstantOp::create(builder, loc, builder.getZeroAttr(type));
    if (isa<FloatType>(from))
      return arith::CmpFOp::create(builder, loc, arith::CmpFPredicate::UNE,
                                   tensor, zero);
    return arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::ne, tensor,
                                 zero);
  }
  if (from.isInteger(1) && isa<FloatType>(element))
    return arith::UIToFPOp::create(builder, loc, to, tensor);
  if (from.isInteger(1))
    return arith::ExtUIOp::create(builder, loc, to, tensor);
  if (isa<IntegerType>(from)) {
    if (isa<FloatType>(element))
      return arith::SIToFPOp::create(builder, loc, to, tensor);
    if (widens)
      return arith::ExtSIOp::create(builder, loc, to, tensor);
    return arith::TruncIOp::create(builder, loc, to, tensor);
  }
  if (isa<IntegerType>(element))
    return arith::FPToSIOp::create(builder, loc, to, tensor);
  if (widens)
    return arith::ExtFOp::create(builder, loc, to, tensor);
  // Between floats of one width, f32 holds the value exactly on the way.
  if (element.getIntOrFloatBitWidth() == from.getIntOrFloatBitWidth())
    tensor = convertElements(builder, loc, tensor, builder.getF32Type());
  return arith::TruncFOp::create(builder, loc, to, tensor);
}

bool tile::isZero(Value value) {
  return matchPattern(value, m_Zero()) || matchPattern(value, m_PosZeroFloat());
}

Value tile::insertIndex(GridOp grid, unsigned dim, OpFoldResult bound,
                        int64_t step) {
  if (std::optional<int64_t> known = getConstantIntValue(bound))
    bound = Builder(grid).getIndexAttr(std::max<int64_t>(*known, 0));
  SmallVector<OpFoldResult> bounds = grid.getBounds();
  SmallVector<int64_t> steps(grid.getSteps());
  bounds.insert(bounds.begin() + dim, bound);
  steps.insert(steps.begin() + dim, step);
  auto [fixed, dynamic] = decomposeMixedValues(bounds);
  grid.setStaticBounds(fixed);
  grid.getDynamicBoundsMutable().assign(dynamic);
  grid.setSteps(steps);
  return grid.getBody()->insertArgument(dim, IndexType::get(grid.getContext()),
                                        grid.getLoc());
}

Value tile::appendIndex(GridOp grid, OpFoldResult bound, int64_t step) {
  return insertIndex(grid, grid.getSteps().size(), bound, step);
}
