//===- AlignmentBranches.cpp - Wide accesses where a launch allows --------===//

#include "Dispatch/AlignmentBranches.h"

#include "Dispatch/AlignmentTest.h"
#include "PassSupport.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Transforms/ViewSupport.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace tile;

namespace {
/// How an access's memref derives from a plain one that the host knows.
struct Derivation {
  static std::optional<Derivation> find(Value memref, GridOp grid);
  /// The same memref, of another base.
  Value replay(OpBuilder &builder, Value newBase) const;

  Value base;
  /// The last comes first.
  SmallVector<Operation *> steps;
};

class Brancher {
public:
  /// Branches on each of the memrefs in turn.
  void branch(Operation *access, ArrayRef<unsigned> operands);

private:
  Facts facts;
  /// For a base and a grid: whether it is aligned, and its aligned view.
  DenseMap<std::pair<Value, Operation *>, std::pair<Value, Value>> tests;
};
} // namespace

std::optional<Derivation> Derivation::find(Value memref, GridOp grid) {
  Derivation found{memref};
  while (isView(found.base.getType()) || !isKnownToHost(found.base, grid)) {
    Operation *step = found.base.getDefiningOp();
    if (!isa_and_present<ViewOp, memref::SubViewOp>(step))
      return std::nullopt;
    found.steps.push_back(step);
    found.base = step->getOperand(0);
  }
  return found;
}

Value Derivation::replay(OpBuilder &builder, Value newBase) const {
  for (Operation *step : llvm::reverse(steps)) {
    Operation *copy = builder.clone(*step);
    copy->setOperand(0, newBase);
    newBase = copy->getResult(0);
    if (auto part = dyn_cast<memref::SubViewOp>(copy)) {
      // Unlike upstream's inference, this drops the same axes as before.
      llvm::SmallBitVector dropped =
          cast<memref::SubViewOp>(step).getDroppedDims();
      auto [all, offset] = memref::SubViewOp::inferResultType(
                               part.getSourceType(), part.getMixedOffsets(),
                               part.getMixedSizes(), part.getMixedStrides())
                               .getStridesAndOffset();
      SmallVector<int64_t> kept;
      for (auto [axis, stride] : llvm::enumerate(all))
        if (!dropped[axis])
          kept.push_back(stride);
      newBase.setType(MemRefType(MemRefType::Builder(part.getType())
                                     .setLayout(StridedLayoutAttr::get(
                                         builder.getContext(), offset, kept))));
    }
  }
  return newBase;
}

void Brancher::branch(Operation *access, ArrayRef<unsigned> operands) {
  if (operands.empty())
    return;
  unsigned operand = operands.consume_front();
  auto grid = access->getParentOfType<GridOp>();
  std::optional<Derivation> derived =
      Derivation::find(access->getOperand(operand), grid);
  auto type = derived ? cast<MemRefType>(derived->base.getType()) : nullptr;
  if (!type || type.getRank() == 0 ||
      llvm::is_contained(
          {RowAlignment::Never, RowAlignment::Always},
          getRowAlignment(derived->base, getInnerAxis(type), facts)))
    return branch(access, operands);

  ImplicitLocOpBuilder builder(access->getLoc(), grid);
  auto &[isAligned, view] = tests[{derived->base, grid}];
  if (!view) {
    AlignmentTest test(builder, derived->base, getInnerAxis(type));
    isAligned = test.isAligned;
    view = test.buildView();
  }
  explainChoice(access, "the access is wide if the launch finds its rows "
                        "aligned");
  builder.setInsertionPoint(access);
  auto choice = scf::IfOp::create(builder, access->getResultTypes(), isAligned,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  access->replaceAllUsesWith(choice);
  builder.setInsertionPointToStart(choice.thenBlock());
  Value aligned = derived->replay(builder, view);
  Operation *wide = builder.clone(*access);
  wide->setOperand(operand, aligned);
  access->moveBefore(choice.elseBlock(), choice.elseBlock()->end());
  for (Operation *arm : {wide, access}) {
    builder.setInsertionPointAfter(arm);
    scf::YieldOp::create(builder, arm->getResults());
    branch(arm, operands);
  }
}

void tile::branchOnAlignment(ArrayRef<OpOperand *> uses) {
  llvm::MapVector<Operation *, SmallVector<unsigned>> operandsOf;
  for (OpOperand *use : uses)
    operandsOf[use->getOwner()].push_back(use->getOperandNumber());
  Brancher brancher;
  for (const auto &[access, operands] : operandsOf)
    brancher.branch(access, operands);
}
