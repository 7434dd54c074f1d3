//===- Expressions.cpp - Evaluates expressions and calls ------------------===//

#include "Builder/Accesses.h"
#include "Builder/Arithmetic.h"
#include "Builder/Builtins.h"
#include "Builder/Evaluator.h"
#include "Builder/Products.h"
#include "Builder/Shapes.h"
#include "Builder/Types.h"
#include "Builder/UntypedTiles.h"
#include "Parser.h"
#include "tile/Language/Limits.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tile;
using namespace tile::language;

bool Evaluator::mayDescend() {
  if (depth > kMaxInlinedDepth)
    e.stop("calls, blocks and expressions are nested more deeply than the "
           "limit of " +
           Twine(kMaxInlinedDepth) +
           "; a function cannot call itself, even through an argument");
  return e.takeStep();
}

/// The op before the place where the next one goes, if there is any.
static Operation *getPreviousOp(Emitter &e) {
  Block::iterator place = e.getInsertionPoint();
  return place == e.getBlock()->begin() ? nullptr : &*std::prev(place);
}

static bool hasWrittenSince(Emitter &e, Operation *before) {
  for (Operation *op = getPreviousOp(e); op && op != before;
       op = op->getPrevNode())
    if (auto effects = getEffectsRecursively(op);
        !effects || llvm::any_of(*effects, [](const auto &effect) {
          return isa<MemoryEffects::Write>(effect.getEffect());
        }))
      return true;
  return false;
}

const Object *Evaluator::findValue(const Declaration *name) const {
  for (const Frame *outer = frame; outer; outer = outer->parent)
    if (auto found = outer->values.find(name); found != outer->values.end())
      return &found->second;
  return nullptr;
}

Object Evaluator::evaluate(const Expr &expr) {
  // Half of all expressions are names, which build nothing and need no place.
  if (expr.kind == Expr::Name && expr.declaration)
    if (const Object *value = findValue(expr.declaration))
      return e.takeStep() ? *value : nullptr;
  Emitter::PlaceGuard place(e, expr.token);
  llvm::SaveAndRestore nested(depth, depth + 1);
  return mayDescend() ? evaluateKind(expr) : nullptr;
}

Object Evaluator::evaluateKind(const Expr &expr) {
  ArrayRef<Expr *> operands = expr.operands;
  switch (expr.kind) {
  case Expr::Number: {
    auto number = *parseNumber(expr.token);
    const auto *integer = std::get_if<int64_t>(&number);
    return integer ? Object(Integer{*integer}) : std::get<double>(number);
  }
  case Expr::Word:
    return Word{expr.token.str()};
  case Expr::Name:
    return evaluateName(expr);
  case Expr::Whole:
    return Whole();
  case Expr::List: {
    std::optional<Arguments> items = evaluateArguments(operands, {});
    return items ? makeList(e, items->positional) : nullptr;
  }
  case Expr::Unary: {
    Object operand = evaluate(*operands[0]);
    return keepUntyped(e, operand,
                       [&] { return applyUnary(e, expr.token, operand); });
  }
  case Expr::Binary:
    return evaluateBinary(expr);
  case Expr::Conditional: {
    Object condition = evaluate(*operands[0]);
    if (std::optional<bool> truth = condition.getTruth())
      return evaluate(*operands[*truth ? 1 : 2]);
    Operation *before = getPreviousOp(e);
    std::optional<Arguments> both =
        condition ? evaluateArguments(operands.drop_front(), {}) : std::nullopt;
    if (hasWrittenSince(e, before))
      return e.error(
          "both sides of this '?' would run, and one has effects; use 'if'");
    if (!both)
      return nullptr;
    const Object &a = both->positional[0];
    const Object &b = both->positional[1];
    return keepUntyped(e, {condition, a, b},
                       [&] { return applyWhere(e, condition, a, b); });
  }
  case Expr::Call:
  case Expr::Method: {
    bool isMethod = expr.kind == Expr::Method;
    Object callee = isMethod ? evaluateName(expr) : evaluate(*operands[0]);
    std::optional<Arguments> arguments =
        evaluateArguments(operands.drop_front(isMethod ? 0 : 1), expr.options);
    // To those who know C, this would be the larger of two values.
    if (const auto *builtin = callee.get<const Builtin *>();
        builtin && !isMethod && operands.size() > 2 &&
        llvm::is_contained({"max", "min"}, (*builtin)->name))
      return e.error(
          llvm::formatv("to compare two values, write '{0}imum(a, b)'; to "
                        "reduce along an axis, 'x.{0}(axis)'",
                        (*builtin)->name));
    return arguments ? call(callee, *arguments) : nullptr;
  }
  case Expr::Member: {
    Object object = evaluate(*operands[0]);
    auto get = [&] { return getMember(e, object, expr.token); };
    return expr.token == "dtype" ? get() : keepUntyped(e, object, get);
  }
  case Expr::Index:
    return evaluateIndex(expr);
  case Expr::Lambda:
    return Closure{expr.function, frame};
  case Expr::Atomic:
    return evaluateAtomic(expr, /*isUsed=*/true);
  }
  llvm_unreachable("unknown expression");
}

Object Evaluator::evaluateName(const Expr &name) {
  if (!name.declaration)
    return getPredefined(name.token, e.getContext());
  if (const Object *value = findValue(name.declaration))
    return *value;
  if (name.declaration->kind != Declaration::Size)
    return e.error("'" + name.token + "' has no value yet; declare it earlier");
  return e.error(
      "no argument's shape gives the size '" + name.token +
      "'; let it stand alone in some brackets, or make it a 'param'");
}

/// An integer literal or a scalar i64, of which nothing untyped is made.
static bool isIndex(const Object &object) {
  const Tile *tile = object.get<Tile>();
  return tile ? (*tile)->value.getType().isIndex() && !(*tile)->isUntyped
              : object.is<Integer>();
}

Object Evaluator::evaluateBinary(const Expr &expr) {
  StringRef op = expr.token;
  Object left = evaluate(*expr.operands[0]);
  if ((op == "&&" || op == "||") && left.getTruth()) {
    if (*left.getTruth() == (op == "||"))
      return op == "||";
    left = *left.getTruth();
  }
  Object right = evaluate(*expr.operands[1]);
  if (isIndex(left) && isIndex(right) && op != ".." && op != "@")
    return applyBinary(e, op, left, right);
  if (op != "..")
    return keepUntyped(e, {left, right}, [&] {
      return op == "@" ? multiply(e, left, right)
                       : applyBinary(e, op, left, right);
    });
  Span span{toIndex(e, "a range's start", left),
            toIndex(e, "a range's end", right)};
  return span.lo && span.hi ? Object(span) : nullptr;
}

Object Evaluator::evaluateIndex(const Expr &expr) {
  Object base = evaluate(*expr.operands[0]);
  std::optional<Arguments> indices =
      evaluateArguments(ArrayRef(expr.operands).drop_front(), expr.options);
  if (!base || !indices)
    return nullptr;
  if (const auto *array = base.get<Memory>())
    return load(e, *array, *indices);
  if (!indices->named.empty())
    return e.error("only an access to an array takes options");
  if (base.is<List>()) {
    std::optional<size_t> number = expectItem(e, base, indices->positional);
    return number ? base.getItems()[*number] : nullptr;
  }
  if (!base.is<Tile, const TileRange *, Span>())
    return e.error("cannot index " + describe(base));
  return keepUntyped(e, base, [&] {
    Tile tile = toTile(e, base);
    return tile ? indexTile(e, tile, splice(indices->positional)) : nullptr;
  });
}

Object Evaluator::evaluateAtomic(const Expr &expr, bool isUsed) {
  const Expr &target = *expr.operands[0];
  Object base = evaluate(*target.operands[0]);
  std::optional<Arguments> indices =
      evaluateArguments(ArrayRef(target.operands).drop_front(), target.options);
  Object value = evaluate(*expr.operands[1]);
  Emitter::PlaceGuard place(e, target.token);
  const auto *array = base.get<Memory>();
  if (!array)
    return e.refuse("the target of 'atomic'", "an array", base);
  if (!indices || !value)
    return nullptr;
  return updateAtomically(e, *array, *indices, expr.token, value, isUsed);
}

std::optional<Arguments>
Evaluator::evaluateArguments(ArrayRef<Expr *> positional,
                             const Options &named) {
  Arguments arguments;
  bool isValid = true;
  for (const Expr *expr : positional)
    isValid &=
        static_cast<bool>(arguments.positional.emplace_back(evaluate(*expr)));
  for (const Option &option : named) {
    Object value = option.value ? evaluate(*option.value) : true;
    isValid &= static_cast<bool>(value);
    arguments.named.emplace_back(option.name, value);
  }
  return isValid ? std::optional(std::move(arguments)) : std::nullopt;
}

SmallVector<Object> Evaluator::evaluateHints(const Options &hints,
                                             const Twine &owner,
                                             ArrayRef<StringRef> names) {
  SmallVector<Object> none(names.size(), None());
  std::optional<Arguments> given = evaluateArguments({}, hints);
  return given ? bindArguments(e, owner, names, *given).value_or(none) : none;
}

Object Evaluator::call(const Object &callee, const Arguments &arguments) {
  if (const auto *closure = callee.get<Closure>())
    return inlineCall(*closure, arguments);
  if (const auto *type = callee.get<Type>()) {
    auto values = bindArguments(e, "a conversion", {"x"}, arguments);
    if (failed(values))
      return nullptr;
    // Whoever converts a rounded quotient means it.
    const auto *integer = values->front().get<Integer>();
    return convert(e, integer ? Integer{integer->value} : values->front(),
                   *type);
  }
  if (!callee.is<const Builtin *>())
    return e.refuse("what is called", "a function or a type", callee);
  const Builtin &builtin = **callee.get<const Builtin *>();
  auto values =
      bindArguments(e, "'" + builtin.name + "'", builtin.parameters, arguments);
  if (failed(values) || !llvm::all_of(*values, [](const Object &value) {
        return static_cast<bool>(value);
      }))
    return nullptr;
  auto invoke = [&](const Object &function, const Arguments &given) {
    return call(function, given);
  };
  return keepUntyped(e, *values, [&] {
    return builtin.run({e, builtin.name, *values, invoke});
  });
}

Object Evaluator::inlineCall(const Closure &closure,
                             const Arguments &arguments) {
  const Routine &function = *closure.function;
  auto names = llvm::map_to_vector(function.parameters, [](const auto &each) {
    return each.name->name.str() + (each.defaultValue ? "?" : "");
  });
  auto values = bindArguments(e, "'" + function.name + "'",
                              llvm::to_vector_of<StringRef>(names), arguments);
  if (failed(values))
    return nullptr;
  llvm::SaveAndRestore inside(frame, &frames.emplace_back(closure.frame));
  llvm::SaveAndRestore fast(e.isFast, e.isFast || function.isFast);
  e.enterCall();
  for (auto [parameter, value] :
       llvm::zip_equal(function.parameters, *values)) {
    if (value.is<None>() && parameter.defaultValue)
      value = evaluate(*parameter.defaultValue);
    frame->values[parameter.name] = value;
  }
  run(function.body);
  e.leaveCall();
  // An error may have hidden its `return`.
  return frame->result.value_or(e.hasErrors() ? Object() : None());
}
