//===- MaskBounds.cpp - Whether a mask can hide anything ------------------===//

#include "Dispatch/MaskBounds.h"

#include "PassSupport.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Dialect/TileGPU/Analysis/Marks.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tile;
using Predicate = arith::CmpIPredicate;
using Values = SmallVector<Value>;

namespace {

/// The integers from `first` to `first + length`, which may wrap round.
struct Span {
  Value first;
  int64_t length;
};

class MaskBounder {
public:
  MaskBounder(ImplicitLocOpBuilder &builder, Facts &facts)
      : builder(builder), facts(facts) {}

  Value buildAllTrue(Value mask);

private:
  /// Holds every element of a tile, provided that `assumed` is true.
  std::optional<Span> getSpan(Value tile, Value &assumed);
  std::optional<Span> deriveSpan(Operation *op, Value &assumed);
  /// Adds to `assumed` that the span does not wrap.
  void assumeOrdered(Span span, bool isUnsigned, Value &assumed);
  Value compareAll(arith::CmpIOp compare);

  template <typename OpT, typename... Args>
  Value fold(Args... args) {
    return builder.createOrFold<OpT>(args...);
  }
  Value getConstant(Type type, int64_t value) {
    return createInteger(builder, builder.getLoc(), getElementTypeOrSelf(type),
                         value);
  }
  Value getTruth(bool value) {
    return getConstant(builder.getI1Type(), value ? -1 : 0);
  }
  Value getLast(Span span) {
    return fold<arith::AddIOp>(span.first,
                               getConstant(span.first.getType(), span.length));
  }

  ImplicitLocOpBuilder &builder;
  Facts &facts;
  /// How many more ops may be looked at. Shared operands count each time.
  int budget = 64;
};

} // namespace

static unsigned getWidth(Value value) {
  return 8 * getElementBytes(value.getType());
}

/// The value of a constant tile whose elements are one small, positive number.
static std::optional<int64_t> matchSmallPositive(Value tile) {
  APInt value;
  if (matchPattern(tile, m_ConstantInt(&value)) && value.isStrictlyPositive() &&
      value.isIntN(31))
    return value.getSExtValue();
  return std::nullopt;
}

void MaskBounder::assumeOrdered(Span span, bool isUnsigned, Value &assumed) {
  Fact first = facts.get(span.first);
  if (first.max <= llvm::maxIntN(getWidth(span.first)) - span.length &&
      (!isUnsigned || first.min >= 0))
    return;
  assumed = fold<arith::AndIOp>(
      assumed, fold<arith::CmpIOp>(isUnsigned ? Predicate::ule : Predicate::sle,
                                   span.first, getLast(span)));
}

std::optional<Span> MaskBounder::deriveSpan(Operation *op, Value &assumed) {
  Type type = getElementTypeOrSelf(op->getResult(0));
  if (APInt value; matchPattern(op, m_ConstantInt(&value)))
    return Span{getConstant(type, value.getSExtValue()), 0};
  if (auto splat = dyn_cast<tensor::SplatOp>(op))
    return Span{splat.getInput(), 0};
  if (auto iota = dyn_cast<IotaOp>(op))
    return Span{getConstant(type, 0),
                iota.getType().getDimSize(iota.getDim()) - 1};
  if (auto remainder = dyn_cast<arith::RemUIOp>(op)) {
    std::optional<Span> divisor = getSpan(remainder.getRhs(), assumed);
    if (!divisor || divisor->length > 0 || facts.get(divisor->first).min < 1)
      return std::nullopt;
    return Span{getConstant(type, 0), facts.get(divisor->first).max - 1};
  }
  if (!isa<BroadcastOp, TransposeOp, arith::AddIOp, arith::SubIOp,
           arith::MulIOp, arith::ExtSIOp, arith::IndexCastOp>(op))
    return std::nullopt;

  std::optional<Span> left = getSpan(op->getOperand(0), assumed);
  std::optional<Span> right =
      op->getNumOperands() > 1 ? getSpan(op->getOperand(1), assumed) : left;
  if (!left || !right)
    return std::nullopt;
  return llvm::TypeSwitch<Operation *, std::optional<Span>>(op)
      .Case([&](arith::AddIOp) {
        return Span{fold<arith::AddIOp>(left->first, right->first),
                    left->length + right->length};
      })
      .Case([&](arith::SubIOp) {
        return Span{fold<arith::SubIOp>(left->first, getLast(*right)),
                    left->length + right->length};
      })
      .Case([&](arith::MulIOp product) -> std::optional<Span> {
        std::optional<int64_t> factor = matchSmallPositive(product.getRhs());
        if (!factor)
          return std::nullopt;
        return Span{fold<arith::MulIOp>(left->first, right->first),
                    left->length * *factor};
      })
      .Case<arith::ExtSIOp, arith::IndexCastOp>([&](auto cast) {
        assumeOrdered(*left, /*isUnsigned=*/false, assumed);
        return Span{fold<decltype(cast)>(type, left->first), left->length};
      })
      .Default(left);
}

std::optional<Span> MaskBounder::getSpan(Value tile, Value &assumed) {
  Operation *op = tile.getDefiningOp();
  if (!op || --budget < 0 || getElementTypeOrSelf(tile).isInteger(1))
    return std::nullopt;
  std::optional<Span> span = deriveSpan(op, assumed);
  // A longer one could wrap all the way round.
  if (span && span->length > llvm::maxIntN(std::min(getWidth(tile), 32U)))
    return std::nullopt;
  return span;
}

Value MaskBounder::compareAll(arith::CmpIOp compare) {
  Predicate predicate = compare.getPredicate();
  Value assumed = getTruth(true);
  std::optional<Span> left = getSpan(compare.getLhs(), assumed);
  std::optional<Span> right = getSpan(compare.getRhs(), assumed);
  auto isOneOf = [&](std::initializer_list<Predicate> predicates) {
    return llvm::is_contained(predicates, predicate);
  };
  if (!left || !right || isOneOf({Predicate::eq, Predicate::ne}))
    return getTruth(false);
  for (Span span : {*left, *right})
    assumeOrdered(span,
                  isOneOf({Predicate::ult, Predicate::ule, Predicate::ugt,
                           Predicate::uge}),
                  assumed);
  bool isLess =
      isOneOf({Predicate::slt, Predicate::sle, Predicate::ult, Predicate::ule});
  Value nearest = isLess ? getLast(*left) : left->first;
  return fold<arith::AndIOp>(
      assumed, fold<arith::CmpIOp>(predicate, nearest,
                                   isLess ? right->first : getLast(*right)));
}

Value MaskBounder::buildAllTrue(Value mask) {
  Operation *op = mask.getDefiningOp();
  if (!op || --budget < 0)
    return getTruth(false);
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case([&](tensor::SplatOp splat) { return splat.getInput(); })
      .Case<BroadcastOp, TransposeOp>(
          [&](auto moved) { return buildAllTrue(moved.getSource()); })
      .Case<arith::AndIOp, arith::OrIOp>([&](auto logic) {
        Value left = buildAllTrue(logic.getLhs());
        return fold<decltype(logic)>(left, buildAllTrue(logic.getRhs()));
      })
      .Case([&](arith::CmpIOp compare) { return compareAll(compare); })
      .Default(
          [&](Operation *) { return getTruth(matchPattern(op, m_One())); });
}

ValueRange tile::branch(ImplicitLocOpBuilder &b, Value condition,
                        TypeRange types, function_ref<Values()> buildThen,
                        function_ref<Values()> buildElse) {
  auto op = scf::IfOp::create(b, types, condition, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(op.thenBlock());
  scf::YieldOp::create(b, buildThen());
  b.setInsertionPointToStart(op.elseBlock());
  scf::YieldOp::create(b, buildElse());
  return op.getResults();
}

Value tile::remakeIfCheap(OpBuilder &builder, Value mask) {
  IRMapping copies;
  return isCheapTile(mask) ? recompute(builder, mask, copies, isCheapTile)
                           : mask;
}

Value tile::boundMask(Value mask, Facts &facts) {
  ImplicitLocOpBuilder b(mask.getLoc(), mask.getContext());
  b.setInsertionPointAfterValue(mask);
  Value hidesNothing = MaskBounder(b, facts).buildAllTrue(mask);
  if (matchPattern(hidesNothing, m_Zero()))
    return hidesNothing;
  for (OpOperand *use :
       llvm::to_vector(llvm::make_pointer_range(mask.getUses()))) {
    auto select = dyn_cast<arith::SelectOp>(use->getOwner());
    if (!select || *use != select.getConditionMutable())
      continue;
    b.setInsertionPoint(select);
    select->replaceAllUsesWith(branch(
        b, hidesNothing, select.getType(),
        [&] { return Values{select.getTrueValue()}; },
        [&] {
          IRMapping mapping;
          for (Value input : {mask, Value(select.getFalseValue())})
            mapping.map(input, remakeIfCheap(b, input));
          return Values(b.clone(*select, mapping)->getResults());
        }));
  }
  return hidesNothing;
}

void tile::skipIdleSelects(GridOp grid, Facts &facts) {
  constexpr int64_t leastPerThread = 16;
  llvm::SetVector<Value> masks;
  for (arith::SelectOp select : collect<arith::SelectOp>(grid)) {
    auto type = dyn_cast<RankedTensorType>(select.getType());
    if (type && type.getElementType().isFloat() &&
        isa<scf::ForOp>(select->getParentOp()) && !isCold(select) &&
        isa<TensorType>(select.getCondition().getType()) &&
        select.getCondition().getDefiningOp() &&
        type.getNumElements() >= leastPerThread * getWarps(select) * kWarpSize)
      masks.insert(select.getCondition());
  }
  if (masks.empty())
    return;
  for (Value mask : masks)
    if (matchPattern(boundMask(mask, facts), m_Zero()))
      explainRefusal(mask.getDefiningOp(),
                     "the mask is applied in every tile: no scalar test shows "
                     "where it hides nothing");
    else
      explainChoice(mask.getDefiningOp(),
                    "the mask is skipped in tiles where it hides nothing");
  eraseDeadOps(grid);
  // It may remember values that are gone.
  facts = {};
}
