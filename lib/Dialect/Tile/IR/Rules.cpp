//===- Rules.cpp - Which rules a launch checks ----------------------------===//

#include "tile/Dialect/Tile/IR/Rules.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "tile/Dialect/Tile/IR/TileOps.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace tile;

/// A search gives up beyond this many values, and leaves the rule to the
/// device.
static constexpr size_t kMaxValues = 256;

bool tile::isDivision(Operation *op) {
  return isa<arith::DivSIOp, arith::DivUIOp, arith::CeilDivSIOp,
             arith::CeilDivUIOp, arith::FloorDivSIOp, arith::RemSIOp,
             arith::RemUIOp>(op);
}

bool tile::isShift(Operation *op) {
  return isa<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp>(op);
}

/// True of the ops in a grid that the host can repeat.
static bool isIntegerArithmetic(Operation *op) {
  return isa<memref::DimOp, AssumeOp>(op) ||
         (isa_and_present<arith::ArithDialect>(op->getDialect()) &&
          llvm::all_of(
              llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes()),
              [](Type type) { return type.isIntOrIndex(); }));
}

static bool areKnownToHost(llvm::SetVector<Value> values) {
  for (size_t next = 0; next < values.size(); ++next) {
    Value value = values[next];
    Operation *op = value.getDefiningOp();
    bool hasRoom = values.size() < kMaxValues;
    // Outside a grid, only what comes of `math` is left to the device.
    if (value.getParentRegion()->getParentOfType<GridOp>()
            ? !op || !isIntegerArithmetic(op) || !hasRoom
            : op && isa<math::MathDialect>(op->getDialect()))
      return false;
    if (op && hasRoom)
      values.insert_range(op->getOperands());
  }
  return true;
}

bool tile::isCheckedAtLaunch(Operation *op, ValueRange inputs) {
  llvm::SetVector<Value> needed(inputs.begin(), inputs.end());
  for (; op->getParentOp()->getParentOfType<GridOp>(); op = op->getParentOp()) {
    Operation *parent = op->getParentOp();
    if (auto branch = dyn_cast<scf::IfOp>(parent))
      needed.insert(branch.getCondition());
    else if (auto loop = dyn_cast<scf::ForOp>(parent))
      needed.insert_range(
          parent->getOperands().take_front(loop.getNumControlOperands()));
    else
      return false;
  }
  return areKnownToHost(std::move(needed));
}

bool tile::isFitCheckedAtLaunch(Operation *op) {
  bool needsOnlyType =
      isa<memref::SubViewOp>(op) &&
      cast<MemRefType>(op->getOperand(0).getType()).hasStaticShape();
  return isCheckedAtLaunch(op, op->getOperands().drop_front(needsOnlyType));
}

/// What leaves a region or enters a helper is not followed, and so may be.
static bool mayBeDiscarded(Value result) {
  llvm::SetVector<Value> reached;
  reached.insert(result);
  for (size_t next = 0; next < reached.size(); ++next)
    for (OpOperand &use : reached[next].getUses()) {
      Operation *user = use.getOwner();
      auto loop = dyn_cast<scf::ForOp>(user);
      if ((isa<arith::SelectOp>(user) && use.getOperandNumber() > 0) ||
          (loop && use.getOperandNumber() >= loop.getNumControlOperands()) ||
          isa<CallOpInterface, scf::WhileOp>(user) ||
          user->hasTrait<OpTrait::IsTerminator>() ||
          reached.size() > kMaxValues)
        return true;
      // An access needs its indices, whatever becomes of the tile.
      if (user->getNumRegions() == 0 && isMemoryEffectFree(user))
        reached.insert_range(user->getResults());
    }
  return false;
}

Value tile::getCheckedRightOperand(Operation *op) {
  Value right = op->getOperand(1);
  if (auto splat = right.getDefiningOp<tensor::SplatOp>())
    right = splat.getInput();
  return right.getType().isIntOrIndex() && isCheckedAtLaunch(op, right) &&
                 !mayBeDiscarded(op->getResult(0))
             ? right
             : Value();
}

SmallVector<AffineExpr> tile::getDivisors(AffineMap map) {
  llvm::SetVector<AffineExpr, SmallVector<AffineExpr>> divisors;
  map.walkExprs([&](AffineExpr expr) {
    if (auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
        binary && expr.getKind() != AffineExprKind::Add &&
        expr.getKind() != AffineExprKind::Mul)
      divisors.insert(binary.getRHS());
  });
  return divisors.takeVector();
}
