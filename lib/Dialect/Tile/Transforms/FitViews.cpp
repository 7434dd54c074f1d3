//===- FitViews.cpp - Keeps views inside what they show -------------------===//

#include "RuleCheck.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/IndexExpr.h"
#include "tile/Dialect/Tile/IR/Rules.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::arith;
using namespace tile;

using Predicate = RuleCheck::Predicate;

/// True if `divisor` is a product of factors that are positive, or else zero
/// together with one of the view's sizes.
static bool isPositiveUnlessEmpty(AffineExpr divisor, ViewOp view,
                                  Facts &facts) {
  IndexAlgebra algebra(view, facts);
  auto trace = [&](Value value) { return algebra.get(value); };
  IndexExpr product = algebra.evaluate(
      divisor, {}, llvm::map_to_vector(view.getSymbols(), trace));
  int64_t least = algebra.getFact(product).min;
  if (least != 0 || product.getTerms().size() != 1)
    return least > 0;
  return llvm::all_of(product.getTerms().begin()->first, [&](unsigned leaf) {
    return algebra[leaf].fact.min > 0 ||
           llvm::any_of(view.getSizes(), [&](Value size) {
             return trace(size).factorOut({{leaf}, 1}).second == 0;
           });
  });
}

/// The value of a divisor, given that its own divisors are positive.
static Value evaluate(AffineExpr expr, ViewOp view, RuleCheck &check) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return check.getIndex(constant.getValue());
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return check.get(view.getSymbols()[symbol.getPosition()]);
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Value left = evaluate(binary.getLHS(), view, check);
  Value right = evaluate(binary.getRHS(), view, check);
  if (expr.getKind() == AffineExprKind::Add)
    return check.apply<AddIOp>(left, right);
  if (expr.getKind() == AffineExprKind::Mul)
    return check.apply<MulIOp>(left, right);
  right = check.apply<MaxSIOp>(right, check.getIndex(1));
  if (expr.getKind() == AffineExprKind::CeilDiv)
    return check.apply<CeilDivSIOp>(left, right);
  Value quotient = check.apply<FloorDivSIOp>(left, right);
  if (expr.getKind() == AffineExprKind::FloorDiv)
    return quotient;
  return check.apply<SubIOp>(left, check.apply<MulIOp>(quotient, right));
}

/// Gives the view a leading axis, which is empty unless `check` holds, and puts
/// a view that hides this axis in its place.
static void emptyUnless(RuleCheck &check, ViewOp view) {
  MemRefType type = view.getType();
  AffineMap map = view.getMap();
  Value one = check.getIndex(1);
  SmallVector<Value> sizes = {
      check.apply<SelectOp>(check.holds, one, check.getIndex(0))};
  llvm::append_range(sizes, view.getSizes());
  Coordinates shape = {ShapedType::kDynamic};
  llvm::append_range(shape, type.getShape());
  Value guarded = ViewOp::create(
      check.builder,
      MemRefType::get(shape, type.getElementType(), MemRefLayoutAttrInterface(),
                      type.getMemorySpace()),
      view.getSource(), sizes, view.getSymbols(), map.shiftDims(1));
  view.getSourceMutable().assign(guarded);
  view.getSymbolsMutable().clear();
  view.setMap(check.builder.getMultiDimIdentityMap(type.getRank())
                  .insertResult(check.builder.getAffineConstantExpr(0), 0));
}

void tile::enforceRules(ViewOp view, Facts &facts) {
  auto sizes = llvm::filter_to_vector(
      view.getSizes(), [&](Value size) { return facts.get(size).min < 0; });
  auto divisors =
      llvm::filter_to_vector(getDivisors(view.getMap()), [&](AffineExpr by) {
        return !isPositiveUnlessEmpty(by, view, facts);
      });
  // A negative size needs nothing more: no index is below it.
  for (Value size : sizes)
    if (isCheckedAtLaunch(view, size)) {
      RuleCheck check(view, /*atLaunch=*/true);
      Value given = check.get(size);
      check.require(given, Predicate::sge, check.getIndex(0),
                    "a view cannot have the size {}");
    }
  if (divisors.empty())
    return;

  RuleCheck check(view,
                  isCheckedAtLaunch(view, view->getOperands().drop_front()));
  for (OpFoldResult size : view.getMixedSizes()) {
    Value given = check.get(size);
    check.onlyIf(check.apply<CmpIOp>(Predicate::sgt, given, check.getIndex(0)));
  }
  for (AffineExpr divisor : divisors) {
    Value value = evaluate(divisor, view, check);
    check.require(value, Predicate::sgt, check.getIndex(0),
                  "a view's divisor must be positive, but it is {}");
  }
  if (check.holds)
    emptyUnless(check, view);
}

/// Puts `open` in the place of `fixed`, whose type has a size that `open`'s
/// leaves to run time, also in the control flow that carries it.
static LogicalResult replaceByOpen(Value fixed, Value open) {
  llvm::SetVector<Value> changed;
  changed.insert(fixed);
  llvm::SetVector<Value> aliases = getAliases(fixed);
  for (size_t next = 0; next < changed.size(); ++next)
    for (Value alias : aliases)
      if (llvm::any_of(getIncomingOperands(alias), [&](OpOperand *operand) {
            return operand->get() == changed[next];
          }))
        changed.insert(alias);

  auto type = cast<MemRefType>(open.getType());
  bool gainsAxis = type.getRank() > cast<MemRefType>(fixed.getType()).getRank();
  for (Value value : changed)
    for (Operation *user : value.getUsers()) {
      if (auto copy = dyn_cast<CopyOp>(user))
        copy.setShape(llvm::to_vector(copy.getTileShape()));
      else if (gainsAxis && !isa<LoadOp, StoreOp, AtomicOp, AtomicRMWOp>(user))
        return user->emitOpError(
            "cannot take a memref of rank 0 that is not sure to fit its "
            "parent: keep an axis of size 1");
    }
  fixed.replaceAllUsesWith(open);
  for (Value value : llvm::drop_begin(changed))
    value.setType(type);
  for (Value value : llvm::drop_begin(changed))
    for (OpOperand *operand : getIncomingOperands(value))
      if (operand->get().getType() != type) {
        OpBuilder builder(operand->getOwner());
        operand->set(memref::CastOp::create(builder, value.getLoc(), type,
                                            operand->get()));
      }
  return success();
}

static Value getZeroUnless(RuleCheck &check, Value value) {
  return check.apply<SelectOp>(check.holds, value, check.getIndex(0));
}

/// Makes a global memref empty unless `check` holds.
static LogicalResult emptyUnless(RuleCheck &check, memref::SubViewOp view) {
  for (OpOperand &size : view.getSizesMutable())
    size.set(getZeroUnless(check, size.get()));
  MemRefType type = view.getType();
  if (!type.hasStaticShape())
    return success();

  // The first axis that stays gets a size that can be zero.
  llvm::SmallBitVector dropped = view.getDroppedDims();
  int axis = std::max(dropped.find_first_unset(), 0);
  SmallVector<OpFoldResult> sizes = view.getMixedSizes();
  sizes[axis] = getZeroUnless(check, check.get(sizes[axis]));
  Coordinates shape(type.getShape());
  shape.resize(std::max<size_t>(shape.size(), 1));
  shape.front() = ShapedType::kDynamic;
  MemRefType open =
      type.getRank() > 0
          ? MemRefType(MemRefType::Builder(type).setShape(shape))
          : memref::SubViewOp::inferRankReducedResultType(
                shape, view.getSourceType(), view.getMixedOffsets(), sizes,
                view.getMixedStrides());
  return replaceByOpen(
      view, memref::SubViewOp::create(check.builder, open, view.getSource(),
                                      view.getMixedOffsets(), sizes,
                                      view.getMixedStrides()));
}

/// A buffer's type must keep its sizes, so this moves the subview to where it
/// fits unless `check` holds.
static LogicalResult moveToStartUnless(RuleCheck &check, memref::SubViewOp view,
                                       Facts &facts) {
  for (auto [offset, size, step, limit] : llvm::zip_equal(
           view.getStaticOffsets(), view.getStaticSizes(),
           view.getMixedStrides(), facts.getMemRef(view.getSource()).sizes))
    if (ShapedType::isStatic(size) &&
        (Fact::getConstant(std::max<int64_t>(offset, 0)) +
         Fact::getConstant(size - 1) * facts.get(step))
                .max >= limit.min)
      return view.emitOpError("takes a fixed size from a part of a buffer that "
                              "may be smaller: take it from the buffer itself");
  for (MutableOperandRange values :
       {view.getOffsetsMutable(), view.getSizesMutable()})
    for (OpOperand &value : values)
      value.set(getZeroUnless(check, value.get()));
  return success();
}

static bool isSureToFit(memref::SubViewOp view, int64_t axis, Facts &facts) {
  OpFoldResult offset = view.getMixedOffsets()[axis];
  OpFoldResult size = view.getMixedSizes()[axis];
  std::optional<int64_t> step =
      facts.get(view.getMixedStrides()[axis]).getValue();
  if (!step || *step < 1 || facts.get(offset).min < 0 ||
      facts.get(size).min < (*step == 1 ? 0 : 1))
    return false;
  IndexAlgebra algebra(view, facts);
  IndexExpr last = algebra.get(offset) + (algebra.get(size) - 1) * *step;
  return algebra.isBelow(last, algebra.getSize(view.getSource(), axis));
}

/// How many steps can start in a row of `limit` elements, from `offset` on.
static Value countPlaces(RuleCheck &check, Value offset, Value step,
                         Value limit) {
  Value zero = check.getIndex(0);
  Value one = check.getIndex(1);
  Value ahead = check.apply<SubIOp>(limit, offset);
  Value starts = check.apply<CmpIOp>(Predicate::sgt, ahead, zero);
  Value behind = check.apply<SelectOp>(
      check.apply<CmpIOp>(Predicate::eq, step, zero),
      check.getIndex(Fact().max), check.apply<AddIOp>(offset, one));
  behind = check.apply<SelectOp>(starts, behind, zero);
  Value isForward = check.apply<CmpIOp>(Predicate::sgt, step, zero);
  Value length =
      check.apply<SelectOp>(isForward, step, check.apply<SubIOp>(zero, step));
  Value room = check.apply<SelectOp>(isForward, ahead, behind);
  return check.apply<CeilDivUIOp>(room, check.apply<MaxUIOp>(length, one));
}

LogicalResult tile::enforceRules(memref::SubViewOp view, Facts &facts) {
  auto axes = llvm::filter_to_vector(
      llvm::seq(view.getSourceType().getRank()),
      [&](int64_t axis) { return !isSureToFit(view, axis, facts); });
  if (axes.empty())
    return success();
  RuleCheck check(view, isFitCheckedAtLaunch(view));
  for (int64_t axis : axes) {
    Value offset = check.get(view.getMixedOffsets()[axis]);
    Value size = check.get(view.getMixedSizes()[axis]);
    Value step = check.get(view.getMixedStrides()[axis]);
    Value limit = check.getSize(view.getSource(), axis);
    std::string start = "the subview does not fit its parent: along axis " +
                        std::to_string(axis);
    check.require(offset, Predicate::ule, limit,
                  start + " it starts at {}, but the parent has {} elements");
    check.require(size, Predicate::ule, countPlaces(check, offset, step, limit),
                  start + " it takes {} elements, but only {} are left");
  }
  if (!check.holds)
    return success();
  return isGlobalMemRef(view.getType()) ? emptyUnless(check, view)
                                        : moveToStartUnless(check, view, facts);
}

/// Only the host can ask a memref for a stride. Null if control flow in a grid
/// hides it.
static Value getStride(RuleCheck &check, Value memref, int64_t axis,
                       GridOp grid) {
  int64_t fixed =
      cast<MemRefType>(memref.getType()).getStridesAndOffset().first[axis];
  if (ShapedType::isStatic(fixed))
    return check.getIndex(fixed);
  if (!grid->isAncestor(memref.getParentRegion()->getParentOp())) {
    OpBuilder host(grid.getContext());
    host.setInsertionPointAfterValue(memref);
    return memref::ExtractStridedMetadataOp::create(host, memref.getLoc(),
                                                    memref)
        .getStrides()[axis];
  }
  if (auto view = memref.getDefiningOp<memref::CastOp>())
    return getStride(check, view.getSource(), axis, grid);
  auto view = memref.getDefiningOp<memref::SubViewOp>();
  if (!view)
    return {};
  llvm::SmallBitVector kept = ~view.getDroppedDims();
  int64_t from = *std::next(kept.set_bits_begin(), axis);
  Value stride = getStride(check, view.getSource(), from, grid);
  return stride ? check.apply<MulIOp>(stride,
                                      check.get(view.getMixedStrides()[from]))
                : stride;
}

static LogicalResult checkCast(RuleCheck &check, memref::CastOp view,
                               Facts &facts) {
  Value source = view.getSource();
  auto from = cast<MemRefType>(source.getType());
  auto to = cast<MemRefType>(view.getType());
  MemRefFacts known = facts.getMemRef(source);
  SmallVector<Value> sizes;
  Value least = check.getIndex(1);
  for (auto [axis, promised] : llvm::enumerate(to.getShape())) {
    sizes.push_back(check.getSize(source, static_cast<int64_t>(axis)));
    least = check.apply<MinSIOp>(least, sizes.back());
    if (ShapedType::isStatic(promised) &&
        known.sizes[axis].getValue() != promised)
      check.require(sizes.back(), Predicate::eq, check.getIndex(promised),
                    "along axis " + Twine(axis) +
                        " the size is {}, but the cast needs {}");
  }
  bool isDense = to.getLayout().isIdentity();
  if (isDense && from.getLayout().isIdentity())
    return success();

  Value dense = check.getIndex(1);
  for (int64_t axis : llvm::reverse(llvm::seq(to.getRank()))) {
    int64_t fixed = to.getStridesAndOffset().first[axis];
    Value promised = isDense ? dense : check.getIndex(fixed);
    dense = check.apply<MulIOp>(dense, sizes[axis]);
    if (ShapedType::isStatic(fixed) ? known.strides[axis].getValue() == fixed
                                    : !isDense)
      continue;
    Value stride =
        getStride(check, source, axis, view->getParentOfType<GridOp>());
    if (!stride)
      return view.emitOpError("promises a stride that control flow hides: cast "
                              "before the memref is selected or carried");
    // A stride matters only if some element is reached by it.
    Value matters = check.apply<CmpIOp>(Predicate::sgt,
                                        check.apply<MulIOp>(least, sizes[axis]),
                                        check.getIndex(1));
    check.require(check.apply<SelectOp>(matters, stride, promised),
                  Predicate::eq, promised,
                  "along axis " + Twine(axis) +
                      " the stride is {}, but the cast needs {}");
  }
  return success();
}

LogicalResult tile::enforceRules(memref::CastOp view, Facts &facts) {
  RuleCheck check(view, isFitCheckedAtLaunch(view));
  if (failed(checkCast(check, view, facts)))
    return failure();
  if (!check.holds)
    return success();
  auto type = cast<MemRefType>(view.getType());
  if (!isGlobalMemRef(type))
    return view.emitOpError("promises a size that only the device knows: take "
                            "a subview of that size instead");

  SmallVector<OpFoldResult> sizes;
  for (int64_t axis : llvm::seq(type.getRank()))
    sizes.push_back(
        getZeroUnless(check, check.getSize(view.getSource(), axis)));
  view.getSourceMutable().assign(
      createCorner(check.builder, view.getLoc(), view.getSource(), sizes));
  if (!type.hasStaticShape())
    return success();
  Coordinates shape(type.getShape());
  shape.front() = ShapedType::kDynamic;
  return replaceByOpen(
      view,
      memref::CastOp::create(
          check.builder, MemRefType(MemRefType::Builder(type).setShape(shape)),
          view.getSource()));
}

void tile::enforceRules(memref::ReinterpretCastOp view) {
  // Where control flow chooses the buffer, the source must hold the result.
  SmallVector<Value> roots = getRoots(view.getSource());
  Value buffer = view.getSource();
  if (roots.size() == 1 &&
      roots.front().getParentRegion()->isAncestor(view->getParentRegion()))
    buffer = roots.front();

  RuleCheck check(view, /*atLaunch=*/true);
  Value zero = check.getIndex(0);
  Value one = check.getIndex(1);
  for (OpFoldResult size : view.getMixedSizes())
    check.onlyIf(check.apply<CmpIOp>(Predicate::sgt, check.get(size), zero));
  auto whole = memref::ExtractStridedMetadataOp::create(check.builder, buffer);
  Value span = one;
  Value least = one;
  for (auto [size, stride] :
       llvm::zip_equal(whole.getConstifiedMixedSizes(),
                       whole.getConstifiedMixedStrides())) {
    least = check.apply<MinSIOp>(least, check.get(size));
    Value gaps = check.apply<SubIOp>(check.get(size), one);
    Value length = check.apply<MaxSIOp>(check.get(stride), zero);
    span = check.apply<AddIOp>(span, check.apply<MulIOp>(gaps, length));
  }
  Value start = check.get(whole.getConstifiedMixedOffset());
  Value end = check.apply<AddIOp>(start, check.apply<MulIOp>(span, least));

  // The elements that are still free before and after those that are taken.
  Value before = check.get(view.getMixedOffsets().front());
  check.require(before, Predicate::ult, end,
                "the view starts at {}, outside its buffer of {} elements");
  Value after = check.apply<SubIOp>(check.apply<SubIOp>(end, one), before);
  for (auto [axis, size, stride] :
       llvm::enumerate(view.getMixedSizes(), view.getMixedStrides())) {
    Value count = check.get(size);
    Value step = check.get(stride);
    Value limit = check.apply<AddIOp>(check.apply<AddIOp>(before, one), after);
    check.require(count, Predicate::ule,
                  countPlaces(check, before, step, limit),
                  "the view reaches outside its buffer: along axis " +
                      Twine(axis) + " it takes {} elements, but only {} fit");
    Value reach = check.apply<MulIOp>(check.apply<SubIOp>(count, one), step);
    before = check.apply<AddIOp>(before, check.apply<MinSIOp>(reach, zero));
    after = check.apply<SubIOp>(after, check.apply<MaxSIOp>(reach, zero));
  }
}
