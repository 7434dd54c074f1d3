//===- IndexTracing.cpp - Symbolic indices from the ops that compute them -===//

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "tile/Dialect/Tile/Analysis/IndexExpr.h"
#include "tile/Dialect/Tile/IR/SplitHints.h"
#include "tile/Dialect/Tile/IR/TileOps.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tile;

using Kind = IndexLeaf::Kind;

/// Beyond these, a value is taken as it is.
static constexpr unsigned kMaxDepth = 24;
static constexpr size_t kMaxTerms = 64;
static constexpr size_t kMaxInputs = 256;

/// True if `index` is computed from nothing but sizes of memory, small
/// constants and the indices of loops over such numbers.
static bool followsFromSizes(Value index) {
  llvm::SetVector<Value> inputs;
  inputs.insert(index);
  for (size_t next = 0; next < inputs.size(); ++next) {
    if (next > kMaxInputs)
      return false;
    Value value = inputs[next];
    Operation *op = value.getDefiningOp();
    if (APInt constant; matchPattern(value, m_ConstantInt(&constant))) {
      if (!constant.isSignedIntN(32))
        return false;
    } else if (OpFoldResult bound = getUpperBound(value)) {
      if (auto dynamic = dyn_cast<Value>(bound))
        inputs.insert(dynamic);
      if (auto loop =
              dyn_cast<scf::ForOp>(value.getParentBlock()->getParentOp()))
        inputs.insert(getWholeBound(loop.getLowerBound()));
    } else if (op && isa<arith::ArithDialect>(op->getDialect())) {
      inputs.insert_range(op->getOperands());
    } else if (!isa_and_present<memref::DimOp>(op)) {
      return false;
    }
  }
  return true;
}

std::optional<IndexExpr> IndexAlgebra::trace(Operation *op) {
  if (auto dim = dyn_cast<memref::DimOp>(op)) {
    std::optional<int64_t> axis = dim.getConstantIndex();
    auto type = dyn_cast<MemRefType>(dim.getSource().getType());
    if (axis && isGlobalMemRef(dim.getSource().getType()) && *axis >= 0 &&
        *axis < type.getRank())
      return getSize(dim.getSource(), *axis);
    return std::nullopt;
  }
  if (op->getNumOperands() != 2 || !isa<arith::ArithDialect>(op->getDialect()))
    return std::nullopt;
  auto left = [&] { return get(op->getOperand(0)); };
  auto right = [&] { return get(op->getOperand(1)); };
  if (isa<arith::AddIOp>(op))
    return left() + right();
  if (isa<arith::SubIOp>(op))
    return left() - right();
  if (isa<arith::MulIOp>(op))
    return left() * right();

  if (facts.get(op->getOperand(1)).min < 1 ||
      (facts.get(op->getOperand(0)).min < 0 &&
       !isa<arith::FloorDivSIOp, arith::CeilDivSIOp>(op)))
    return std::nullopt;
  if (isa<arith::FloorDivSIOp, arith::DivSIOp, arith::DivUIOp>(op))
    return getDigit(left(), right());
  if (isa<arith::CeilDivSIOp, arith::CeilDivUIOp>(op))
    return getCeiling(left(), right());
  if (isa<arith::RemSIOp, arith::RemUIOp>(op))
    return getDigit(left(), 1, right());
  return std::nullopt;
}

IndexExpr IndexAlgebra::get(OpFoldResult value) {
  if (!value)
    return 0;
  Fact fact = facts.get(value);
  if (fact.getValue())
    return fact.min;
  auto symbol = cast<Value>(value);
  if (auto found = traced.find(symbol); found != traced.end())
    return found->second;

  llvm::SaveAndRestore nested(depth, depth + 1);
  std::optional<IndexExpr> expr;
  if (Operation *op = symbol.getDefiningOp(); op && depth <= kMaxDepth)
    expr = trace(op);
  if (!expr || expr->getTerms().size() > kMaxTerms ||
      llvm::any_of(expr->getTerms(), [](const auto &term) {
        return term.first.size() > kMaxDepth;
      }))
    expr = intern({.kind = Kind::Symbol,
                   .value = symbol,
                   .fact = fact,
                   .isArbitrary = !followsFromSizes(symbol)});
  known.emplace_back(*expr, fact);
  return traced[symbol] = *expr;
}

/// What the program has asserted an argument's size to equal, or null.
Value IndexAlgebra::findAssertedSize(Value memref, int64_t axis) const {
  Operation *outermost = memref.getParentBlock()->findAncestorOpInBlock(*user);
  for (cf::AssertOp check : memref.getParentBlock()->getOps<cf::AssertOp>()) {
    if (!outermost || !check->isBeforeInBlock(outermost))
      break;
    auto equality = check.getArg().getDefiningOp<arith::CmpIOp>();
    if (!equality || equality.getPredicate() != arith::CmpIPredicate::eq)
      continue;
    auto dim = equality.getLhs().getDefiningOp<memref::DimOp>();
    if (dim && dim.getSource() == memref && dim.getConstantIndex() == axis)
      return equality.getRhs();
  }
  return {};
}

IndexExpr IndexAlgebra::getSize(Value memref, int64_t axis) {
  auto type = cast<MemRefType>(memref.getType());
  if (!type.isDynamicDim(axis))
    return type.getDimSize(axis);
  llvm::SaveAndRestore nested(depth, depth + 1);
  OpFoldResult given;
  if (Operation *op = memref.getDefiningOp())
    llvm::TypeSwitch<Operation *>(op)
        .Case<ViewOp, memref::AllocOp, memref::ReinterpretCastOp>(
            [&](auto sized) { given = sized.getMixedSizes()[axis]; })
        .Case([&](memref::SubViewOp view) {
          given = view.getSizes()[type.getDynamicDimIndex(axis)];
        });
  else if (depth <= kMaxDepth)
    given = findAssertedSize(memref, axis);
  if (isView(type))
    return get(given);

  Fact fact = facts.getMemRef(memref).sizes[axis];
  if (!given || fact.getValue())
    return getOpaque(
        {.kind = Kind::Size, .value = memref, .axis = axis, .fact = fact});
  IndexExpr size = get(given);
  known.emplace_back(size, fact);
  return size;
}
