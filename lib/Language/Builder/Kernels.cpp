//===- Kernels.cpp - Builds a kernel's signature and its checks -----------===//

#include "Builder/Accesses.h"
#include "Builder/Evaluator.h"
#include "Builder/Products.h"
#include "Builder/Shapes.h"
#include "Builder/Types.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tile/Dialect/Tile/IR/ArgumentFacts.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"
#include "tile/Language/Limits.h"

using namespace mlir;
using namespace tile;
using namespace tile::language;

/// An axis of an argument whose size is known only at launch.
struct Evaluator::OpenSize {
  const Expr *size;
  int64_t axis;
  const Declaration *array = nullptr;
};

/// No memory is larger.
static constexpr int64_t kMaxSize = int64_t{1} << 60;

void Evaluator::defineGlobals() {

  frame = &frames.emplace_back();
  for (const std::unique_ptr<File> &file : files) {
    Body functions;
    Body others;
    for (Stmt *item : file->items)
      (item->token == "fn" ? functions : others).push_back(item);
    run(functions);
    run(others);
  }
}

bool Evaluator::hasUnboundName(const Expr &expr) const {
  const Declaration *name = expr.declaration;
  if (name &&
      (name->kind == Declaration::Size || name->kind == Declaration::Argument))
    return !frame->values.contains(name);
  return llvm::any_of(expr.operands, [&](const Expr *operand) {
    return hasUnboundName(*operand);
  });
}

LogicalResult Evaluator::addSizes(const Expr &size, Coordinates &shape,
                                  SmallVectorImpl<OpenSize> &open) {
  Emitter::PlaceGuard place(e, size.text);
  if (size.kind == Expr::List)
    return success(llvm::all_of(size.operands, [&](const Expr *item) {
      return succeeded(addSizes(*item, shape, open));
    }));
  if (size.kind == Expr::Conditional && !hasUnboundName(*size.operands[0])) {
    std::optional<bool> truth =
        expectFlag(e, "this condition", evaluate(*size.operands[0]));
    return truth ? addSizes(*size.operands[*truth ? 1 : 2], shape, open)
                 : failure();
  }
  if (hasUnboundName(size)) {
    open.push_back({&size, std::ssize(shape)});
    shape.push_back(ShapedType::kDynamic);
    return success();
  }
  for (const Object &item : splice(evaluate(size))) {
    std::optional<int64_t> value =
        expectInteger(e, "a size", item, 0, kMaxSize);
    if (!value)
      return failure();
    shape.push_back(*value);
  }
  return success();
}

static MemRefType getStridedType(Emitter &e, ArrayRef<int64_t> shape,
                                 Type element, ArrayRef<Object> given) {
  if (given.size() != shape.size())
    return e.error("'strides' needs one number or None for each axis");
  auto strides = llvm::map_to_vector(given, [&](const Object &stride) {
    return stride.is<None>()
               ? ShapedType::kDynamic
               : expectInteger(e, "a stride", stride, 0, kMaxSize).value_or(1);
  });
  return MemRefType::get(shape, element,
                         e.getAttr<StridedLayoutAttr>(0, strides));
}

/// By default an array may be a slice of a larger one, whose rows are
/// contiguous.
static MemRefType getArrayType(Emitter &e, ArrayRef<int64_t> shape,
                               Type element, const Object &layout) {
  enum Strides : uint8_t { Rows, Dense, Any };
  std::optional<size_t> kind =
      layout.is<None, List>()
          ? Rows
          : expectWord(e, "'strides'", layout, {"rows", "dense", "any"});
  double elements = 1;
  for (int64_t size : shape)
    elements *= static_cast<double>(std::max<int64_t>(size, 1));
  if (std::ssize(shape) > kMaxArrayRank ||
      elements > static_cast<double>(kMaxSize))
    return e.error("an array has at most " + Twine(kMaxArrayRank) +
                   " axes and 2^60 elements");
  if (!kind)
    return nullptr;
  if (layout.is<List>())
    return getStridedType(e, shape, element, layout.getItems());
  if (kind == Dense || shape.size() <= (kind == Rows ? 1U : 0U))
    return MemRefType::get(shape, element);
  Coordinates strides(shape.size(), ShapedType::kDynamic);
  if (kind == Rows)
    strides.back() = 1;
  return MemRefType::get(shape, element,
                         e.getAttr<StridedLayoutAttr>(0, strides));
}

/// One number stands for every size that is not static.
static void readDivisors(Emitter &e, StringRef name, const Object &given,
                         ArrayRef<int64_t> known,
                         MutableArrayRef<int64_t> divisors) {
  if (given.is<None>())
    return;
  if (given.is<List>() && given.getItems().size() != divisors.size()) {
    e.error("'" + name + "' needs one number, or one for each axis");
    return;
  }
  for (auto [axis, divisor] : llvm::enumerate(divisors))
    if (given.is<List>() || ShapedType::isDynamic(known[axis]))
      divisor = expectInteger(e, "'" + name + "'",
                              given.is<List>() ? given.getItems()[axis] : given,
                              1, ArgumentFacts::kSmall)
                    .value_or(1);
}

void Evaluator::addArgument(const Routine::Parameter &parameter, Block &entry,
                            SmallVectorImpl<OpenSize> &open) {
  Emitter::PlaceGuard place(e, parameter.name->name);
  if (parameter.condition &&
      expectFlag(e, "an argument's condition",
                 evaluate(*parameter.condition)) != true) {
    frame->values[parameter.name] = None();
    return;
  }
  const Expr &written = *parameter.type;
  bool isArray = written.kind == Expr::Index;
  Type type = expectType(e, "an argument's type",
                         evaluate(isArray ? *written.operands[0] : written));
  SmallVector<StringRef> names = {"multiple_of?", "at_most?"};
  if (isArray)
    names.append({"align?", "stride_multiple_of?", "may_alias?", "strides?"});
  else if (type && !isInteger(type))
    names.clear();
  SmallVector<Object> given =
      evaluateHints(parameter.facts, "this argument", names);

  Coordinates shape;
  SmallVector<OpenSize> own;
  for (const Expr *size :
       ArrayRef(written.operands)
           .drop_front(isArray ? 1 : written.operands.size()))
    if (failed(addSizes(*size, shape, own)))
      type = nullptr;
  if (!written.options.empty())
    type = e.error("facts about an argument follow its type, in 'with(...)'");
  if (type && isArray)
    type = getArrayType(e, shape, getStorageType(type), given[5]);
  for (OpenSize &size : own)
    open.emplace_back(size).array = parameter.name;
  if (!type) {
    frame->values[parameter.name] = nullptr;
    return;
  }

  unsigned number = entry.getNumArguments();
  Location loc =
      NameLoc::get(e.getStringAttr(parameter.name->name), e.getLoc());
  (void)program.insertArgument(number, type, {}, loc);
  if (isArray)
    frame->values[parameter.name] = Memory{entry.getArgument(number)};
  if (names.empty())
    return;
  ArgumentFacts facts(type);
  readDivisors(e, "multiple_of", given[0],
               isArray ? shape : Coordinates{ShapedType::kDynamic},
               facts.multipleOf);
  if (!given[1].is<None>())
    facts.atMost = expectInteger(e, "'at_most'", given[1], 0, kMaxSize);
  if (isArray && !given[2].is<None>()) {
    facts.alignment =
        expectInteger(e, "'align'", given[2], 1, ArgumentFacts::kSmall)
            .value_or(1);
    if (!llvm::isPowerOf2_64(facts.alignment))
      e.error("'align' must be a power of two");
  }
  if (isArray)
    readDivisors(e, "stride_multiple_of", given[3],
                 cast<MemRefType>(type).getStridesAndOffset().first,
                 facts.strideMultipleOf);
  facts.addTo(program, number);
  if (isArray && expectFlag(e, "'may_alias'", given[4]) == true) {
    program.setArgAttr(number, kMayAliasAttr, e.getUnitAttr());
    e.written.insert(entry.getArgument(number));
  }
}

/// Binds the one unknown name in a sum or product that equals `value`.
void Evaluator::solve(const Expr &size, Value value) {
  if (size.kind == Expr::Name) {
    if (auto range = settings.getRange(size.token)) {
      auto [least, most] = *range;
      Value isInside = arith::CmpIOp::create(
          e, arith::CmpIPredicate::ule,
          e.apply<arith::SubIOp>(value, e.getIndex(least)),
          e.getIndex(most - least));
      cf::AssertOp::create(
          e, isInside,
          llvm::formatv("{0} must be from {1} to {2}", size.token, least, most)
              .str());
      value = AssumeOp::create(e, value.getType(), value,
                               e.getI64IntegerAttr(least),
                               e.getI64IntegerAttr(most), IntegerAttr());
    }
    frame->values[size.declaration] = makeTile(e, value, {});
    return;
  }
  if (size.kind != Expr::Binary ||
      !llvm::is_contained({"+", "-", "*"}, size.token))
    return;
  bool isLeft = hasUnboundName(*size.operands[0]);
  if (isLeft == hasUnboundName(*size.operands[1]) ||
      (!isLeft && size.token == "-"))
    return;
  Value other = toIndex(e, "a size", evaluate(*size.operands[isLeft ? 1 : 0]));
  if (!other)
    return;
  if (size.token == "*")
    value = e.apply<arith::DivUIOp>(
        value, e.apply<arith::MaxSIOp>(other, e.getIndex(1)));
  else if (size.token == "-")
    value = e.apply<arith::AddIOp>(value, other);
  else // No size is negative, so the check of the sum then fails.
    value = e.apply<arith::MaxSIOp>(e.apply<arith::SubIOp>(value, other),
                                    e.getIndex(0));
  solve(*size.operands[isLeft ? 0 : 1], value);
}

/// Lets every later question for one of these sizes see its range.
static void shareRanges(func::FuncOp program,
                        ArrayRef<std::pair<Operation *, Value>> ranged) {
  program.walk([&](memref::DimOp dim) {
    for (auto [first, assumed] : ranged)
      if (auto size = dyn_cast<memref::DimOp>(first);
          size && size != dim && size.getSource() == dim.getSource() &&
          size.getConstantIndex() == dim.getConstantIndex())
        dim.replaceAllUsesWith(assumed);
  });
}

SmallVector<std::pair<Operation *, Value>>
Evaluator::bindSizes(ArrayRef<OpenSize> open) {
  SmallVector<std::pair<Operation *, Value>> ranged;
  SmallVector<std::pair<const OpenSize *, Value>> actual;
  for (const OpenSize &size : open) {
    Emitter::PlaceGuard place(e, size.size->text);
    // An argument that has had an error gives its sizes some value.
    Object array = frame->values.lookup(size.array);
    actual.emplace_back(
        &size,
        array ? memref::DimOp::create(e, array.get<Memory>()->memref, size.axis)
              : e.getIndex(1));
  }
  DenseMap<const Declaration *, StringRef> sources;
  for (bool isBare : {true, false})
    for (auto [size, value] : actual)
      if ((size->size->kind == Expr::Name) == isBare &&
          hasUnboundName(*size->size)) {
        Emitter::PlaceGuard place(e, size->size->text);
        solve(*size->size, value);
        sources[size->size->declaration] = size->array->name;
      }

  for (auto [size, value] : actual) {
    Emitter::PlaceGuard place(e, size->size->text);
    Value wanted = toIndex(e, "a size", evaluate(*size->size));
    if (size->size->kind == Expr::Name &&
        size->size->declaration->kind == Declaration::Size)
      e.sizes.noteSize(value, size->size->token);
    if (auto assume = wanted ? wanted.getDefiningOp<AssumeOp>() : nullptr) {
      ranged.emplace_back(value.getDefiningOp(), assume);
      wanted = assume.getValue();
    }
    if (!wanted || wanted == value)
      continue;
    std::string message =
        llvm::formatv("axis {0} of '{1}' must have the size {2}", size->axis,
                      size->array->name, size->size->text);
    if (const Declaration *name = size->size->declaration;
        name && sources.contains(name))
      message += llvm::formatv(", as '{0}' has it", sources[name]);
    // The analyses look for the argument's size on the left.
    cf::AssertOp::create(
        e, arith::CmpIOp::create(e, arith::CmpIPredicate::eq, value, wanted),
        message);
  }
  return ranged;
}

void Evaluator::buildKernel(const Routine &kernel, ModuleOp module) {
  Emitter::PlaceGuard place(e, kernel.name);
  e.setInsertionPointToEnd(module.getBody());
  program = func::FuncOp::create(e, kernel.name, e.getFunctionType({}, {}));
  Block *entry = program.addEntryBlock();
  e.entry = entry;
  e.setInsertionPointToStart(entry);
  defineGlobals();

  frame = &frames.emplace_back(frame);
  e.isFast = kernel.isFast;
  for (const Declaration *size : kernel.sizes)
    if (std::optional<int64_t> fixed =
            settings.getRange(size->name)
                ? std::nullopt
                : settings.getInteger(size->name, 0, kMaxSize))
      frame->values[size] = makeTile(e, e.getIndex(*fixed), {});
  SmallVector<OpenSize> open;
  SmallVector<std::pair<const Declaration *, Value>> scalars;
  for (const Routine::Parameter &parameter : kernel.parameters) {
    if (!e.takeStep())
      return;
    addArgument(parameter, *entry, open);
    if (!frame->values.contains(parameter.name))
      scalars.emplace_back(parameter.name, entry->getArguments().back());
  }
  for (auto [name, value] : scalars)
    frame->values[name] = makeTile(e, value, {});
  auto ranged = bindSizes(open);

  run(kernel.body);
  if (frame->result && *frame->result && !frame->result->is<None>())
    e.error("a kernel returns nothing; write its results to arrays");
  func::ReturnOp::create(e);
  if (e.hasErrors())
    return;
  finishReads(e, program);
  if (!ranged.empty())
    shareRanges(program, ranged);
  eraseDeadOps(program);
  fuseAccumulators(program);
  settings.applyHints(program);
}
