//===- Emitter.cpp - The state of a kernel that is being built ------------===//

#include "Builder/Emitter.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Dialect/Tile/IR/SplitHints.h"
#include "tile/Language/Limits.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tile::language;

Emitter::Emitter(MLIRContext *context, Diagnostics &diagnostics,
                 TileSizes &sizes)
    : ImplicitLocOpBuilder(UnknownLoc::get(context), context), sizes(sizes),
      diagnostics(diagnostics) {
  setListener(this);
}

Emitter::PlaceGuard::PlaceGuard(Emitter &emitter, StringRef token)
    : emitter(emitter), earlier(emitter.position) {
  const Diagnostics &texts = emitter.diagnostics;
  if (!texts.standardBuffers.contains(
          texts.sources.FindBufferContainingLoc(getPlace(token))))
    emitter.position = {getPlace(token), emitter.calls.size()};
}

Location Emitter::locate(Position &where) {
  if (where.location)
    return where.location;
  if (!where.place.isValid())
    return getUnknownLoc();
  const char *start = where.place.getPointer();
  LocationAttr &known = locations[start];
  if (!known) {
    const llvm::SourceMgr &sources = diagnostics.sources;
    const auto &file =
        sources.getBufferInfo(sources.FindBufferContainingLoc(where.place));
    unsigned line = file.getLineNumber(start);
    known = FileLineColLoc::get(getContext(),
                                file.Buffer->getBufferIdentifier(), line,
                                start - file.getPointerForLineNumber(line) + 1);
  }
  where.location = known;
  if (where.depth > 0)
    where.location =
        CallSiteLoc::get(where.location, locate(calls[where.depth - 1]));
  return where.location;
}

void Emitter::notifyOperationInserted(Operation *op, InsertPoint) {
  ++ops;
  if (!isa<UnknownLoc>(op->getLoc()))
    return;
  Location loc = getLoc();
  op->setLoc(loc);
  for (Region &region : op->getRegions())
    for (Block &block : region) {
      for (BlockArgument argument : block.getArguments())
        argument.setLoc(loc);
      if (block.mightHaveTerminator())
        block.back().setLoc(loc);
    }
}

std::nullptr_t Emitter::error(const Twine &message) {
  constexpr size_t mostNotes = 4;
  if (hasStopped)
    return nullptr;
  SmallVector<Diagnostics::Message> notes;
  for (const Position &call : llvm::reverse(calls))
    if (notes.size() < mostNotes &&
        call.place != (notes.empty() ? position.place : notes.back().place))
      notes.push_back({call.place, "it is called from here"});
  diagnostics.report(position.place, message, notes);
  return nullptr;
}

LogicalResult Emitter::fail(const Twine &message) {
  error(message);
  return failure();
}

std::nullptr_t Emitter::refuse(const Twine &what, const Twine &wanted,
                               const Object &given) {
  if (!given)
    return nullptr;
  return error(what + " must be " + wanted + ", not " + describe(given));
}

void Emitter::stop(const Twine &message) {
  error(message);
  hasStopped = true;
}

bool Emitter::takeStep() {
  if (++steps > kMaxEvaluationSteps || ops > kMaxOps)
    stop("with its loops unrolled and its functions inlined, the kernel is "
         "larger than the limit of " +
         (ops > kMaxOps ? Twine(kMaxOps) + " operations"
                        : Twine(kMaxEvaluationSteps) + " expressions"));
  return !hasStopped && !diagnostics.isFull();
}

LogicalResult Emitter::requireGrid(const Twine &action) {
  if (grid)
    return success();
  return fail("only a grid can " + action + "; move this into one");
}

Value Emitter::apply(StringRef name, ValueRange operands) {
  Type type = operands.front().getType();
  Operation *op =
      OpBuilder::create(getLoc(), getStringAttr(name), operands, type);
  if (auto real = dyn_cast<arith::ArithFastMathInterface>(op)) {
    using enum arith::FastMathFlags;
    if (isFast)
      op->setAttr(real.getFastMathAttrName(),
                  getAttr<arith::FastMathFlagsAttr>(afn | contract));
    return op->getResult(0);
  }
  SmallVector<Value> folded;
  if (op->getNumResults() != 1 || failed(tryFold(op, folded)) || folded.empty())
    return op->getResult(0);
  op->erase();
  return folded.front();
}

Value Emitter::compare(arith::CmpIPredicate predicate, Value a, Value b) {
  return createOrFold<arith::CmpIOp>(predicate, a, b);
}

Value Emitter::select(Value condition, Value a, Value b) {
  if (a == b)
    return a;
  if (APInt truth; matchPattern(condition, m_ConstantInt(&truth)))
    return truth.isZero() ? b : a;
  return arith::SelectOp::create(*this, condition, a, b);
}

Value Emitter::getIndex(int64_t value) {
  Value &known = indices[value];
  if (!known) {
    InsertionGuard guard(*this);
    setInsertionPointToStart(entry);
    known = arith::ConstantIndexOp::create(*this, value);
  }
  return known;
}

Value Emitter::getSplat(Type type, Attribute value) {
  if (type.isIndex())
    return getIndex(cast<IntegerAttr>(value).getInt());
  if (auto tensor = dyn_cast<ShapedType>(type))
    value = DenseElementsAttr::get(tensor, value);
  return arith::ConstantOp::create(*this, cast<TypedAttr>(value));
}

Value Emitter::getSplat(Type type, int64_t value) {
  return getSplat(type, getIntegerAttr(getElementTypeOrSelf(type), value));
}

AffineExpr Emitter::getSymbol(Value index) {
  // Affine expressions fold their constants without a check for overflow.
  if (APInt value;
      matchPattern(index, m_ConstantInt(&value)) && value.isSignedIntN(32))
    return getAffineConstantExpr(value.getSExtValue());
  symbols.push_back(index);
  return getAffineSymbolExpr(symbols.size() - 1);
}

Object tile::language::makeList(Emitter &e, ArrayRef<Object> items) {
  int64_t weight = 0;
  for (const Object &item : items) {
    if (!item)
      return nullptr;
    weight += 1 + (item.is<List>() ? item.get<List>()->weight : 0);
  }
  if (weight > kMaxUnrolling)
    return e.error("a list holds at most " + Twine(kMaxUnrolling) + " values");
  return List{std::make_shared<std::vector<Object>>(items.vec()), weight};
}

std::optional<int64_t> tile::language::expectInteger(Emitter &e,
                                                     const Twine &name,
                                                     const Object &object,
                                                     int64_t least,
                                                     int64_t most) {
  std::optional<int64_t> value = object.getInteger();
  if (!value)
    e.refuse(name, "an integer that is known while compiling", object);
  else if (*value < least || *value > most)
    e.error(name + " must be from " + Twine(least) + " to " + Twine(most) +
            ", not " + Twine(*value));
  else
    return value;
  return std::nullopt;
}

std::optional<size_t> tile::language::expectWord(Emitter &e, const Twine &name,
                                                 const Object &object,
                                                 ArrayRef<StringRef> words) {
  if (const auto *word = object.get<Word>())
    if (const auto *found = llvm::find(words, word->text); found != words.end())
      return found - words.begin();
  e.refuse(name,
           "\"" + llvm::join(words.drop_back(), "\", \"") + "\" or \"" +
               words.back() + "\"",
           object);
  return std::nullopt;
}

std::optional<bool> tile::language::expectFlag(Emitter &e, const Twine &name,
                                               const Object &object) {
  std::optional<bool> truth = object.is<None>() ? false : object.getTruth();
  if (!truth)
    e.refuse(name, "true or false while compiling", object);
  return truth;
}

Type tile::language::expectType(Emitter &e, const Twine &name,
                                const Object &object, Type otherwise) {
  if (const auto *type = object.get<Type>())
    return *type;
  if (object.is<None>() && otherwise)
    return otherwise;
  return e.refuse(name, "a type such as f32", object);
}

std::optional<size_t> tile::language::expectItem(Emitter &e, const Object &list,
                                                 ArrayRef<Object> indices) {
  int64_t size = std::ssize(list.getItems());
  if (indices.size() != 1 || size == 0) {
    e.error(size == 0 ? "this list is empty" : "a list takes one index");
    return std::nullopt;
  }
  if (indices[0].is<Tile>() && !indices[0].getInteger()) {
    e.error("a list's index must be known while compiling; count it with "
            "'unroll for'");
    return std::nullopt;
  }
  std::optional<int64_t> number =
      expectInteger(e, "this list's index", indices[0], -size, size - 1);
  return number ? std::optional<size_t>((*number + size) % size) : std::nullopt;
}

LogicalResult tile::language::setCount(Emitter &e, Operation *op,
                                       StringRef attribute, const Object &value,
                                       int64_t least, int64_t most) {
  if (value.is<None>())
    return success();
  if (value.is<Integer>() && value.get<Integer>()->choice) {
    e.sizes.noteHint(value.get<Integer>()->choice);
    if (attribute == kSplitAttr)
      op->setAttr(attribute, e.getI64IntegerAttr(kOpenSplit));
    return success();
  }
  StringRef name = attribute.substr(attribute.find('.') + 1);
  std::optional<int64_t> count =
      expectInteger(e, "'" + name + "'", value, least, most);
  if (count)
    op->setAttr(attribute, e.getI64IntegerAttr(*count));
  return success(count.has_value());
}

FailureOr<SmallVector<Object>>
tile::language::bindArguments(Emitter &e, const Twine &callee,
                              ArrayRef<StringRef> names,
                              const Arguments &arguments) {
  auto plain = llvm::map_to_vector(
      names, [](StringRef name) { return name.trim("*?"); });
  SmallVector<std::optional<Object>> bound(names.size());
  ArrayRef<Object> left = arguments.positional;
  for (auto [name, value] : llvm::zip_equal(names, bound)) {
    if (name.starts_with("*"))
      value = makeList(e, splice(std::exchange(left, {})));
    else if (!left.empty())
      value = left.consume_front();
  }
  if (!left.empty())
    return e.fail(llvm::formatv("{0} takes {1} argument{2}, not {3}", callee,
                                names.size(), names.size() == 1 ? "" : "s",
                                arguments.positional.size()));
  for (const auto &[name, value] : arguments.named) {
    Emitter::PlaceGuard guard(e, name);
    size_t number = llvm::find(plain, name) - plain.begin();
    if (number == plain.size()) {
      std::string advice = suggest(name, plain);
      if (advice.empty() && !plain.empty())
        advice = "; it has " + llvm::join(plain, ", ");
      return e.fail(callee + " has no '" + name + "'" + advice);
    }
    if (bound[number])
      return e.fail("'" + name + "' is given twice");
    bound[number] = value;
  }
  SmallVector<Object> values;
  for (auto [name, value] : llvm::zip_equal(names, bound)) {
    if (!value && !name.ends_with("?"))
      return e.fail(callee + " needs the argument '" + name + "'");
    values.push_back(value.value_or(None()));
  }
  return values;
}
