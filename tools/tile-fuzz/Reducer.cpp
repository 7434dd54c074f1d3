//===- Reducer.cpp - Shrinks a failing program ----------------------------===//

#include "Reducer.h"
#include "Generator.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "tile/Dialect/Tile/IR/TileOps.h"

using namespace mlir;
using namespace tile;
using namespace tile::fuzz;

/// Simplifies one op, or returns false. The result may be an invalid program.
using Simplification = bool (*)(Operation *);

static bool erase(Operation *op) {
  if (!op->use_empty() || op->hasTrait<OpTrait::IsTerminator>() ||
      isa<func::FuncOp>(op))
    return false;
  op->erase();
  return true;
}

static bool replaceByLoad(Operation *op) {
  if (op->getNumResults() != 1 || isa<arith::ConstantOp>(op))
    return false;
  auto type = dyn_cast<RankedTensorType>(op->getResultTypes().front());
  auto function = op->getParentOfType<func::FuncOp>();
  auto load = dyn_cast<LoadOp>(op);
  if (!type || type.getElementType().isIndex() || !function.isPublic() ||
      (load && load->getNumOperands() == 1 &&
       isa<BlockArgument>(load.getSource())))
    return false;
  IRRewriter rewriter(op);
  (void)function.insertArgument(
      function.getNumArguments(),
      MemRefType::get(type.getShape(), type.getElementType()), {},
      op->getLoc());
  rewriter.replaceOpWithNewOp<LoadOp>(
      op, TileWindow::getWhole(function.getArguments().back()));
  return true;
}

static bool replaceByOperand(Operation *op) {
  if (op->getNumResults() != 1)
    return false;
  const auto &found = llvm::find_if(op->getOperands(), [&](Value operand) {
    return operand.getType() == op->getResultTypes().front();
  });
  if (found == op->operand_end())
    return false;
  IRRewriter(op).replaceOp(op, *found);
  return true;
}

/// Keeps one trip of a loop, or the first branch of a condition.
static bool inlineBody(Operation *op) {
  SmallVector<Value> arguments;
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    arguments.push_back(loop.getLowerBound());
    llvm::append_range(arguments, loop.getInitArgs());
  } else if (isa<scf::WhileOp>(op)) {
    llvm::append_range(arguments, op->getOperands());
  } else if (!isa<scf::IfOp>(op)) {
    return false;
  }
  Block &body = op->getRegion(isa<scf::WhileOp>(op) ? 1 : 0).front();
  Operation *yield = body.getTerminator();
  if (body.getNumArguments() != arguments.size() ||
      yield->getNumOperands() != op->getNumResults())
    return false;
  IRRewriter rewriter(op);
  rewriter.inlineBlockBefore(&body, op, arguments);
  rewriter.replaceOp(op, yield->getOperands());
  rewriter.eraseOp(yield);
  return true;
}

static bool dropOption(Operation *op) {
  if (auto grid = dyn_cast<GridOp>(op))
    return bool(grid.removeWarpsAttr());
  return op->removeAttr(kStagesAttr) || op->removeAttr(kSplitAttr) ||
         op->removeAttr(kGeneralAttr);
}

static void removeDeadCode(ModuleOp module) {
  module.walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    auto function = dyn_cast<func::FuncOp>(op);
    if (function && function.isPublic()) {
      BitVector unused;
      for (Value argument : function.getArguments())
        unused.push_back(argument.use_empty());
      (void)function.eraseArguments(unused);
    } else if (function ? function.symbolKnownUseEmpty(module)
                        : op != module && isOpTriviallyDead(op)) {
      op->erase();
    }
  });
}

/// Later ops come first, since removing them leaves earlier ones dead.
static SmallVector<Operation *> listOps(ModuleOp module) {
  SmallVector<Operation *> ops;
  module.getBody()->walk<WalkOrder::PreOrder, ReverseIterator>(
      [&](Operation *op) { ops.push_back(op); });
  return ops;
}

std::string fuzz::reduce(const std::string &program,
                         function_ref<bool(const std::string &)> stillFails) {
  DialectRegistry registry;
  registerProgramDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  ScopedDiagnosticHandler quiet(&context, [](Diagnostic &) {});
  OwningOpRef<ModuleOp> best = parseSourceString<ModuleOp>(program, &context);
  std::string bestText = program;

  auto attempt = [&](Simplification simplify, size_t index) {
    OwningOpRef<ModuleOp> candidate = best->clone();
    if (!simplify(listOps(*candidate)[index]) || failed(verify(*candidate)))
      return false;
    removeDeadCode(*candidate);
    std::string text;
    llvm::raw_string_ostream stream(text);
    candidate->print(stream);
    if (text == bestText || !stillFails(text))
      return false;
    best = std::move(candidate);
    bestText = text;
    return true;
  };
  for (bool hasShrunk = bool(best); std::exchange(hasShrunk, false);)
    for (Simplification simplify :
         {dropOption, erase, replaceByLoad, inlineBody, replaceByOperand})
      for (size_t index = 0; index < listOps(*best).size();) {
        if (attempt(simplify, index))
          hasShrunk = true;
        else
          ++index;
      }
  return bestText;
}
