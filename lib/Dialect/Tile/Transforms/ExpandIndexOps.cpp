//===- ExpandIndexOps.cpp - Affine and index ops as arith -----------------===//
//
// Upstream's lowering spells a rounding division as a chain of selects, through
// which no fact passes.
//
//===----------------------------------------------------------------------===//

#include "tile/Dialect/Tile/Transforms/ExpandIndexOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/IR/AffineExprVisitor.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tile;

namespace {

class AffineExpander : public AffineExprVisitor<AffineExpander, Value> {
public:
  AffineExpander(ImplicitLocOpBuilder &builder, AffineMap map,
                 ValueRange operands)
      : builder(builder), dims(operands.take_front(map.getNumDims())),
        symbols(operands.drop_front(map.getNumDims())) {}

  Value visitDimExpr(AffineDimExpr expr) { return dims[expr.getPosition()]; }
  Value visitSymbolExpr(AffineSymbolExpr expr) {
    return symbols[expr.getPosition()];
  }
  Value visitConstantExpr(AffineConstantExpr expr) {
    return getIndex(expr.getValue());
  }
  Value visitAddExpr(AffineBinaryOpExpr expr) {
    return apply<arith::AddIOp>(expr);
  }
  Value visitMulExpr(AffineBinaryOpExpr expr) {
    return apply<arith::MulIOp>(expr);
  }
  Value visitFloorDivExpr(AffineBinaryOpExpr expr) {
    return apply<arith::FloorDivSIOp>(expr);
  }
  Value visitCeilDivExpr(AffineBinaryOpExpr expr) {
    return apply<arith::CeilDivSIOp>(expr);
  }
  Value visitModExpr(AffineBinaryOpExpr expr);

private:
  Value getIndex(int64_t value) {
    return arith::ConstantIndexOp::create(builder, value);
  }
  template <typename OpT>
  Value apply(AffineBinaryOpExpr expr) {
    Value left = visit(expr.getLHS());
    return OpT::create(builder, left, visit(expr.getRHS()));
  }

  ImplicitLocOpBuilder &builder;
  ValueRange dims, symbols;
};

} // namespace

Value AffineExpander::visitModExpr(AffineBinaryOpExpr expr) {
  Value left = visit(expr.getLHS());
  if (auto constant = dyn_cast<AffineConstantExpr>(expr.getRHS());
      constant && constant.getValue() > 0 &&
      llvm::isPowerOf2_64(constant.getValue()))
    return arith::AndIOp::create(builder, left,
                                 getIndex(constant.getValue() - 1));
  // As unsigned numbers, the one of these two that is not negative is the less.
  Value right = visit(expr.getRHS());
  Value rest = arith::RemSIOp::create(builder, left, right);
  return arith::MinUIOp::create(builder, rest,
                                arith::AddIOp::create(builder, rest, right));
}

/// Combines the results of an op's map by `CombinerOp`.
template <typename CombinerOp, typename OpT>
static Value expandMap(ImplicitLocOpBuilder &builder, OpT op) {
  AffineExpander expander(builder, op.getMap(), op->getOperands());
  Value result;
  for (AffineExpr expr : op.getMap().getResults()) {
    Value next = expander.visit(expr);
    result = result ? CombinerOp::create(builder, result, next) : next;
  }
  return result;
}

template <typename OpT>
static Value rename(ImplicitLocOpBuilder &builder, Operation *op) {
  return OpT::create(builder, op->getResultTypes(), op->getOperands());
}

/// Null for an op of another kind.
static Value expand(Operation *op) {
  using namespace arith;
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  auto as = [&](Value (*create)(ImplicitLocOpBuilder &, Operation *)) {
    return [&, create](Operation *) { return create(builder, op); };
  };
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case<affine::AffineApplyOp, affine::AffineMinOp>(
          [&](auto map) { return expandMap<MinSIOp>(builder, map); })
      .Case([&](affine::AffineMaxOp map) {
        return expandMap<MaxSIOp>(builder, map);
      })
      .Case<index::AddOp>(as(rename<AddIOp>))
      .Case<index::SubOp>(as(rename<SubIOp>))
      .Case<index::MulOp>(as(rename<MulIOp>))
      .Case<index::DivSOp>(as(rename<DivSIOp>))
      .Case<index::DivUOp>(as(rename<DivUIOp>))
      .Case<index::CeilDivSOp>(as(rename<CeilDivSIOp>))
      .Case<index::CeilDivUOp>(as(rename<CeilDivUIOp>))
      .Case<index::FloorDivSOp>(as(rename<FloorDivSIOp>))
      .Case<index::RemSOp>(as(rename<RemSIOp>))
      .Case<index::RemUOp>(as(rename<RemUIOp>))
      .Case<index::MaxSOp>(as(rename<MaxSIOp>))
      .Case<index::MaxUOp>(as(rename<MaxUIOp>))
      .Case<index::MinSOp>(as(rename<MinSIOp>))
      .Case<index::MinUOp>(as(rename<MinUIOp>))
      .Case<index::ShlOp>(as(rename<ShLIOp>))
      .Case<index::ShrSOp>(as(rename<ShRSIOp>))
      .Case<index::ShrUOp>(as(rename<ShRUIOp>))
      .Case<index::AndOp>(as(rename<AndIOp>))
      .Case<index::OrOp>(as(rename<OrIOp>))
      .Case<index::XOrOp>(as(rename<XOrIOp>))
      .Case<index::CastSOp>(as(rename<IndexCastOp>))
      .Case<index::CastUOp>(as(rename<IndexCastUIOp>))
      .Case([&](index::CmpOp compare) {
        return CmpIOp::create(
            builder,
            symbolizeCmpIPredicate(stringifyEnum(compare.getPred())).value(),
            compare.getLhs(), compare.getRhs());
      })
      .Case<index::ConstantOp, index::BoolConstantOp>([&](auto constant) {
        return ConstantOp::create(builder, constant.getValueAttr());
      })
      .Case([&](index::SizeOfOp) {
        return ConstantIndexOp::create(builder,
                                       IndexType::kInternalStorageBitWidth);
      })
      .Default(Value());
}

void tile::expandIndexOps(Operation *root) {
  root->getContext()->loadDialect<arith::ArithDialect>();
  root->walk([](Operation *op) {
    if (Value result = expand(op)) {
      op->getResult(0).replaceAllUsesWith(result);
      op->erase();
    }
  });
}
