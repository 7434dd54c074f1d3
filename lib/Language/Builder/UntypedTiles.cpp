//===- UntypedTiles.cpp - Tiles that are made of literals -----------------===//

#include "Builder/UntypedTiles.h"

#include "Builder/Shapes.h"
#include "Builder/Types.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tile;
using namespace tile::language;

static bool onlyMoves(Operation *op) {
  return isa_and_present<arith::ConstantOp, arith::SelectOp, tensor::SplatOp,
                         BroadcastOp, TransposeOp>(op);
}

/// The ops that make the tile from its literals, each after its operands.
static SmallVector<Operation *> getRecipe(const Tile &untyped) {
  SmallVector<Operation *> recipe;
  DenseSet<Operation *> seen;
  // A chain may be too long for recursion. An op comes up again when its
  // operands are done.
  SmallVector<std::pair<Operation *, bool>> pending = {
      {untyped->value.getDefiningOp(), false}};
  while (!pending.empty()) {
    auto [op, isDone] = pending.pop_back_val();
    if (isDone)
      recipe.push_back(op);
    if (isDone || !seen.insert(op).second)
      continue;
    pending.emplace_back(op, true);
    for (Value operand : op->getOperands())
      if (getElementTypeOrSelf(operand) == untyped->getElementType())
        pending.emplace_back(operand.getDefiningOp(), false);
  }
  return recipe;
}

/// True if a result could have its type from this operand.
static bool mayGiveType(const Object &operand) {
  if (operand.is<List>())
    return llvm::any_of(operand.getItems(), mayGiveType);
  if (const Tile *tile = operand.get<Tile>())
    return !(*tile)->isUntyped && !(*tile)->getElementType().isIntOrIndex();
  return operand.is<Type, Memory, Closure, const Builtin *>();
}

/// Integers stay untyped only while they are chosen and moved: a quotient, or a
/// sum that wraps, depends on the type.
static bool onlyMovesIntegers(const Tile &result, ArrayRef<Object> operands) {
  auto isTypedInteger = [](const Object &operand) {
    const Tile *tile = operand.get<Tile>();
    return tile && !(*tile)->isUntyped && isInteger((*tile)->getElementType());
  };
  auto isChoice = [](const Object &operand) {
    const Tile *tile = operand.get<Tile>();
    return tile &&
           ((*tile)->isUntyped || (*tile)->getElementType().isInteger(1));
  };
  Operation *op = result->value.getDefiningOp();
  return onlyMoves(op) && !isa<arith::ConstantOp>(op) &&
         llvm::any_of(operands, isChoice) &&
         llvm::all_of(operands,
                      [&](const Object &operand) {
                        return operand.is<Tile>()
                                   ? !isTypedInteger(operand)
                                   : operand.is<Integer, None, Whole>();
                      }) &&
         llvm::all_of(getRecipe(result), onlyMoves);
}

static Object markUntyped(Emitter &e, const Object &result,
                          ArrayRef<Object> operands) {
  if (result.is<List>())
    return makeList(
        e, llvm::map_to_vector(result.getItems(), [&](const Object &item) {
          return markUntyped(e, item, operands);
        }));
  const Tile *tile = result.get<Tile>();
  if (!tile || !((*tile)->getElementType().isF64() ||
                 ((*tile)->getElementType().isIndex() &&
                  onlyMovesIntegers(*tile, operands))))
    return result;
  auto marked = std::make_shared<TileState>(**tile);
  marked->isUntyped = true;
  return marked;
}

Object language::keepUntyped(Emitter &e, ArrayRef<Object> operands,
                             function_ref<Object()> operation) {
  if (llvm::any_of(operands, mayGiveType))
    return operation();
  llvm::SaveAndRestore untyped(e.isUntyped, true);
  return markUntyped(e, operation(), operands);
}

/// Invalid unless `op` is a constant.
static Object getLiteral(Operation *op) {
  if (APFloat real(0.0); matchPattern(op, m_ConstantFloat(&real)))
    return real.convertToDouble();
  if (APInt integer; matchPattern(op, m_ConstantInt(&integer)))
    return Integer{integer.getSExtValue()};
  return nullptr;
}

SmallVector<Object> language::getLiterals(const Tile &untyped) {
  SmallVector<Object> literals;
  for (Operation *op : getRecipe(untyped))
    if (Object literal = getLiteral(op))
      literals.push_back(literal);
  return literals;
}

Tile language::giveType(Emitter &e, const Tile &untyped, Type element) {
  if (element == untyped->getElementType()) {
    auto typed = std::make_shared<TileState>(*untyped);
    typed->isUntyped = false;
    return typed;
  }
  if (element.isInteger(4))
    return convert(e, giveType(e, untyped, e.getI8Type()), element);
  SmallVector<Operation *> recipe = getRecipe(untyped);
  // Arithmetic on literals is never less precise than f32.
  if (getBits(element) < 32 && !llvm::all_of(recipe, onlyMoves))
    return convert(e, giveType(e, untyped, e.getF32Type()), element);

  IRMapping typed;
  for (Operation *op : recipe) {
    OpBuilder::InsertionGuard guard(e);
    e.setInsertionPoint(op);
    Type type = withElementType(op->getResultTypes()[0], element);
    if (Object literal = getLiteral(op))
      typed.map(op->getResult(0),
                e.getSplat(type, getConstant(literal, element)));
    else
      e.clone(*op, typed)->getResult(0).setType(type);
  }
  return makeTile(e, typed.lookup(untyped->value), untyped->axes);
}
