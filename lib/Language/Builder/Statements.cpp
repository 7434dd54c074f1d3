//===- Statements.cpp - Runs the statements that make no regions ----------===//

#include "Builder/Accesses.h"
#include "Builder/Arithmetic.h"
#include "Builder/Evaluator.h"
#include "Builder/IndexForms.h"
#include "Builder/Types.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "tile/Language/Limits.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tile;
using namespace tile::language;

void Evaluator::run(const Body &body) {
  for (const Stmt *statement : body) {
    Emitter::PlaceGuard place(e, statement->token);
    llvm::SaveAndRestore nested(depth, depth + 1);
    if (frame->result || !mayDescend())
      return;
    run(*statement);
  }
}

void Evaluator::run(const Stmt &statement) {
  switch (statement.kind) {
  case Stmt::Import:
  case Stmt::Kernel:
    return;
  case Stmt::Param: {
    const Declaration *name = statement.names[0];
    Object usual = evaluate(*statement.values[0]);
    Emitter::PlaceGuard place(e, name->name);
    frame->values[name] = settings.getParameter(e, *name, usual);
    return;
  }
  case Stmt::Let:
    return runLet(statement);
  case Stmt::Assign:
    return runAssign(statement);
  case Stmt::If:
    return runIf(statement);
  case Stmt::For:
    return runFor(statement);
  case Stmt::UnrolledFor:
    return runUnrolled(statement, evaluate(*statement.values[0]));
  case Stmt::Grid:
    return runGrid(statement);
  case Stmt::While:
    return runWhile(statement);
  case Stmt::Fastmath: {
    llvm::SaveAndRestore fast(e.isFast, true);
    return run(statement.body);
  }
  case Stmt::Return:
    return runReturn(statement);
  case Stmt::Assert:
    return runAssert(statement);
  case Stmt::Expression:
    if (statement.values[0]->kind == Expr::Atomic)
      evaluateAtomic(*statement.values[0], /*isUsed=*/false);
    else
      evaluate(*statement.values[0]);
    return;
  }
}

/// Each is invalid unless `value` is a list of that many.
static SmallVector<Object> unpack(Emitter &e, const Object &value,
                                  size_t count) {
  if (value.is<List>() && value.getItems().size() == count)
    return SmallVector<Object>(value.getItems());
  e.refuse("the value for " + Twine(count) + " names", "a list of as many",
           value);
  return SmallVector<Object>(count);
}

/// A variable has a type from the start, so that loops can carry it.
static Object toVariable(Emitter &e, const Object &value) {
  if (value.is<List>())
    return makeList(
        e, llvm::map_to_vector(value.getItems(), [&](const Object &item) {
          return toVariable(e, item);
        }));
  if (!value.isLiteral() && !value.is<Tile, const TileRange *, Span>())
    return e.refuse("a 'var'", "a number, a tile or a list of them", value);
  return toTile(e, value);
}

void Evaluator::runLet(const Stmt &let) {
  SmallVector<Object> values = {evaluate(*let.values[0])};
  if (let.names.size() > 1)
    values = unpack(e, values.front(), let.names.size());
  for (auto [name, value] : llvm::zip_equal(let.names, values))
    frame->values[name] =
        name->kind == Declaration::Var ? toVariable(e, value) : value;
}

void Evaluator::assign(const Expr &target, const Object &value) {
  if (target.kind == Expr::List) {
    for (auto [part, item] : llvm::zip_equal(
             target.operands, unpack(e, value, target.operands.size())))
      assign(*part, item);
    return;
  }
  if (target.kind != Expr::Index) {
    // The checker has reported any other target.
    auto variable = frame->values.find(target.declaration);
    if (variable != frame->values.end() &&
        target.declaration->kind == Declaration::Var)
      if (Object next =
              conform(e, value, variable->second, "'" + target.token + "'"))
        variable->second = next;
    return;
  }

  const Expr &holder = *target.operands[0];
  Object base = evaluate(holder);
  std::optional<Arguments> indices =
      evaluateArguments(ArrayRef(target.operands).drop_front(), target.options);
  Emitter::PlaceGuard place(e, target.token);
  if (!base || !indices)
    return;
  if (const auto *array = base.get<Memory>())
    return store(e, *array, *indices, value);
  const Expr *name = &holder;
  while (name->kind == Expr::Index)
    name = name->operands[0];
  if (base.is<Tile>()) {
    e.error(
        "a tile's elements cannot be assigned; make a new tile with 'where'");
  } else if (!base.is<List>()) {
    e.refuse("the target", "an array or a list", base);
  } else if (!name->declaration ||
             name->declaration->kind != Declaration::Var) {
    e.error("cannot assign an item of this list; declare it with 'var'");
  } else if (std::optional<size_t> number =
                 expectItem(e, base, indices->positional)) {
    SmallVector<Object> items(base.getItems());
    items[*number] = value;
    assign(holder, makeList(e, items));
  }
}

void Evaluator::runAssign(const Stmt &assignment) {
  const Expr &target = *assignment.values[0];
  StringRef op = assignment.token.drop_back();
  const Expr &source = *assignment.values[1];
  if (op.empty())
    return assign(target, evaluate(source));
  Object base =
      target.kind == Expr::Index ? evaluate(*target.operands[0]) : None();
  if (!base.is<Memory>()) {
    Object old = evaluate(target);
    return assign(target, applyBinary(e, op, old, evaluate(source)));
  }
  // The indices are evaluated once, since an atomic may stand among them.
  std::optional<Arguments> indices =
      evaluateArguments(ArrayRef(target.operands).drop_front(), target.options);
  Object value = evaluate(source);
  if (Tile old = indices ? load(e, *base.get<Memory>(), *indices) : nullptr)
    store(e, *base.get<Memory>(), *indices, applyBinary(e, op, old, value));
}

Value Evaluator::toCondition(const Expr &expr, const Object &object) {
  Emitter::PlaceGuard place(e, expr.token);
  if (std::optional<bool> truth = object.getTruth())
    return toTile(e, *truth)->value;
  Tile condition = toMask(e, "a condition", object);
  if (condition && !condition->axes.empty())
    return e.error(
        "a condition must be a scalar, not " + describe(condition) +
        "; choose elements with 'where', or reduce it with '.any()'");
  return condition ? condition->value : nullptr;
}

void Evaluator::runAssert(const Stmt &check) {
  Object condition = evaluate(*check.values[0]);
  Object message = check.values.size() > 1 ? evaluate(*check.values[1])
                                           : Word{check.values[0]->text.str()};
  if (!message.is<Word>()) {
    e.refuse("the message", "text in quotes", message);
    return;
  }
  const std::string &text = message.get<Word>()->text;
  if (std::optional<bool> truth = condition.getTruth()) {
    settings.breaksAssertion |= !*truth;
    if (!*truth)
      e.stop("assertion failed: " + text);
  } else if (Value holds = toCondition(*check.values[0], condition);
             holds && e.grid) {
    e.error("a launch checks an 'assert', so it stands outside a grid; inside "
            "one, state facts with 'assume'");
  } else if (holds) {
    cf::AssertOp::create(e, holds, text);
  }
}

void Evaluator::runReturn(const Stmt &exit) {
  Object value = exit.values.empty() ? None() : evaluate(*exit.values[0]);
  if (frame->regions > 0)
    e.error("'return' cannot leave a grid, a loop, or an 'if' that is decided "
            "at run time; assign a 'var', or use 'where'");

  else
    frame->result = value;
}

void Evaluator::runUnrolled(const Stmt &loop, const Object &sequence) {
  Emitter::PlaceGuard place(e, loop.values[0]->text);
  const Declaration &index = *loop.names[0];
  auto runOnce = [&] {
    if (frame->result || !e.takeStep())
      return false;
    run(loop.body);
    return true;
  };
  if (sequence.is<List>()) {
    for (const Object &item : sequence.getItems())
      if (frame->values[&index] = item; !runOnce())
        break;
    return;
  }

  std::optional<Iteration> range = evaluateIteration(loop, 0, sequence);
  if (!range)
    return;
  std::optional<int64_t> length = getStaticLength(e, range->span);
  int64_t step = range->size->value;
  if (!length)
    e.error("an unrolled loop needs a length that is known while compiling");
  else if (*length > kMaxUnrolling * step)
    e.error("a loop is unrolled at most " + Twine(kMaxUnrolling) + " times");
  else
    for (int64_t position = 0; position < *length; position += step) {
      bindIndex(index, *range, e.getIndex(position), /*isAbsolute=*/false);
      // Like a parameter, it takes the type of what it meets.
      if (std::optional<int64_t> known = frame->values[&index].getInteger())
        frame->values[&index] = Integer{*known};
      if (!runOnce())
        break;
    }
}
