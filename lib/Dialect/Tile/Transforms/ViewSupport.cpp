//===- ViewSupport.cpp - What the passes share for views ------------------===//

#include "tile/Dialect/Tile/Transforms/ViewSupport.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"

using namespace mlir;
using namespace tile;

using Kind = IndexLeaf::Kind;

SmallVector<WindowUse, 0> WindowUse::collectViews(Operation *root) {
  SmallVector<WindowUse, 0> uses;
  root->walk([&](Operation *op) {
    if (auto load = dyn_cast<LoadOp>(op))
      uses.push_back({op, false, load.getWindow()});
    if (auto store = dyn_cast<StoreOp>(op))
      uses.push_back({op, true, store.getWindow()});
    if (auto copy = dyn_cast<CopyOp>(op))
      uses.append({{op, false, copy.getSourceWindow()},
                   {op, true, copy.getTargetWindow()}});
  });
  llvm::erase_if(
      uses, [](const WindowUse &use) { return !isView(use.window.getType()); });
  return uses;
}

void WindowUse::redirect(const TileWindow &to) const {
  auto assign = [&](OpOperand &memref, MutableOperandRange indices) {
    memref.set(to.memref);
    indices.assign(to.indices);
  };
  if (auto load = dyn_cast<LoadOp>(op)) {
    assign(load.getSourceMutable(), load.getIndicesMutable());
    return load.setDimsAttr(to.getDimsAttr());
  }
  if (auto store = dyn_cast<StoreOp>(op)) {
    assign(store.getTargetMutable(), store.getIndicesMutable());
    return store.setDimsAttr(to.getDimsAttr());
  }
  auto copy = cast<CopyOp>(op);
  copy.setShape(to.shape);
  if (isWrite) {
    assign(copy.getTargetMutable(), copy.getTargetIndicesMutable());
    return copy.setTargetDimsAttr(to.getDimsAttr());
  }
  assign(copy.getSourceMutable(), copy.getSourceIndicesMutable());
  copy.setSourceDimsAttr(to.getDimsAttr());
}

Operation *tile::getLaunchOrGrid(Operation *op) {
  Operation *outermost = nullptr;
  while ((op = op->getParentWithTrait<RunsOnDevice>()))
    outermost = op;
  return outermost;
}

bool tile::isKnownToHost(Value value, Operation *launch) {
  return !launch->isAncestor(value.getParentRegion()->getParentOp());
}

bool tile::isKnownToHost(const IndexAlgebra &algebra, const IndexExpr &expr,
                         Operation *launch) {
  auto isKnown = [&](unsigned number) {
    const IndexLeaf &leaf = algebra[number];
    if (leaf.kind != Kind::Digit)
      return leaf.value && isKnownToHost(leaf.value, launch);
    return isKnownToHost(algebra, leaf.operand, launch) &&
           isKnownToHost(algebra, leaf.divisor, launch) &&
           isKnownToHost(algebra, leaf.radix, launch);
  };
  return llvm::all_of(expr.getTerms(), [&](const auto &term) {
    return llvm::all_of(term.first, isKnown);
  });
}

IndexBuilder::IndexBuilder(const IndexAlgebra &algebra, OpBuilder &builder,
                           Operation *access, const IRMapping &mapping)
    : algebra(algebra), builder(builder), launch(getLaunchOrGrid(access)),
      host(launch), loc(access->getLoc()), mapping(mapping) {}

OpBuilder &IndexBuilder::getPlace(const IndexExpr &expr) {
  return !expr.getConstant() && isKnownToHost(algebra, expr, launch) ? host
                                                                     : builder;
}

Value IndexBuilder::buildLeaf(const IndexLeaf &leaf, OpBuilder &at) {
  if (leaf.kind == Kind::Part)
    return arith::ConstantIndexOp::create(at, loc, partStart);
  if (leaf.kind == Kind::Symbol)
    return mapping.lookupOrDefault(leaf.value);
  if (leaf.kind == Kind::Size)
    return memref::DimOp::create(at, loc, mapping.lookupOrDefault(leaf.value),
                                 leaf.axis);
  assert(leaf.kind == Kind::Digit && "the expression is not uniform");
  auto buildDivisor = [&](const IndexExpr &divisor) {
    return divisor.getConstant() ? buildSum(divisor, at)
                                 : buildAtLeast(divisor, 1);
  };
  bool isSigned = leaf.dividend.min < 0;
  Value digit = leaf.operand.getConstant() ? buildSum(leaf.operand, at)
                                           : build(leaf.operand);
  if (leaf.divisor != 1) {
    Value divisor = buildDivisor(leaf.divisor);
    digit = isSigned ? at.createOrFold<arith::FloorDivSIOp>(loc, digit, divisor)
                     : at.createOrFold<arith::DivUIOp>(loc, digit, divisor);
  }
  if (leaf.radix == 0)
    return digit;
  Value radix = buildDivisor(leaf.radix);
  if (isSigned)
    digit = at.createOrFold<arith::AddIOp>(
        loc, at.createOrFold<arith::RemSIOp>(loc, digit, radix), radix);
  return at.createOrFold<arith::RemUIOp>(loc, digit, radix);
}

Value IndexBuilder::buildSum(const IndexExpr &expr, OpBuilder &at) {
  Value sum;
  for (const auto &[monomial, coefficient] : expr.getTerms()) {
    IndexExpr onHost = coefficient;
    SmallVector<Value> factors;
    for (unsigned leaf : monomial) {
      if (&at != &host && isKnownToHost(algebra, {{leaf}, 1}, launch))
        onHost = onHost * IndexExpr({leaf}, 1);
      else
        factors.push_back(buildLeaf(algebra[leaf], at));
    }
    Value product =
        onHost.getConstant()
            ? arith::ConstantIndexOp::create(at, loc, coefficient).getResult()
            : buildOnHost(onHost);
    for (Value factor : factors)
      product = at.createOrFold<arith::MulIOp>(loc, factor, product);
    sum = sum ? at.createOrFold<arith::AddIOp>(loc, product, sum) : product;
  }
  return sum ? sum : arith::ConstantIndexOp::create(at, loc, 0).getResult();
}

Value IndexBuilder::build(const IndexExpr &expr) {
  return buildSum(expr, getPlace(expr));
}

Value IndexBuilder::buildOnHost(const IndexExpr &expr) {
  return buildSum(expr, host);
}

Value IndexBuilder::buildAtLeast(const IndexExpr &expr, int64_t least) {
  if (std::optional<int64_t> constant = expr.getConstant())
    return build(std::max(*constant, least));
  OpBuilder &at = getPlace(expr);
  Value value = build(expr);
  return at.createOrFold<arith::MaxSIOp>(
      loc, value, arith::ConstantIndexOp::create(at, loc, least));
}

Value IndexBuilder::buildCondition(ArrayRef<ViewWindow::Guard> guards) {
  Value all;
  for (const ViewWindow::Guard &guard : guards) {
    Value value = build(guard.value);
    Value holds = builder.createOrFold<arith::CmpIOp>(
        loc, arith::CmpIPredicate::ult, value, buildAtLeast(guard.limit, 0));
    all = all ? builder.createOrFold<arith::AndIOp>(loc, all, holds) : holds;
  }
  return all;
}

Value tile::createReciprocal(Value divisor, unsigned bits) {
  OpBuilder builder(divisor.getContext());
  builder.setInsertionPointAfterValue(divisor);
  Location loc = divisor.getLoc();
  Type type = builder.getIntegerType(bits);
  if (divisor.getType() != type)
    divisor = arith::IndexCastOp::create(builder, loc, type, divisor);
  // It is computed whether or not anything is divided.
  divisor = arith::MaxUIOp::create(builder, loc, divisor,
                                   createInteger(builder, loc, type, 1));
  return arith::DivUIOp::create(builder, loc,
                                createInteger(builder, loc, type, -1), divisor);
}
