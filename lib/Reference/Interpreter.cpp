//===- Interpreter.cpp - Arguments, control flow and grids ----------------===//

#include "Frame.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/IR/Rules.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/CheckedArithmetic.h"
#include "llvm/Support/Threading.h"

#include <atomic>
#include <mutex>
#include <thread>

using namespace mlir;
using namespace tile;
using namespace tile::reference;

constexpr unsigned kMaxCallDepth = 200;

std::optional<ElementType> reference::findElementType(Type type) {
  type = getElementTypeOrSelf(type);
  using enum ElementType;
  if (type.isIndex())
    return I64;
  for (ElementType integer : {I1, I4, I8, I16, I32, I64})
    if (type.isInteger(getBitWidth(integer)))
      return integer;
  return TypeSwitch<Type, std::optional<ElementType>>(type)
      .Case([](Float8E4M3FNType) { return E4M3; })
      .Case([](Float8E5M2Type) { return E5M2; })
      .Case([](Float16Type) { return F16; })
      .Case([](BFloat16Type) { return BF16; })
      .Case([](Float32Type) { return F32; })
      .Case([](Float64Type) { return F64; })
      .Default([](Type) { return std::nullopt; });
}

static Datum makeScalar(Type type, uint64_t bits) {
  return std::make_shared<const Tile>(Tile{type, {{bits}}});
}

void Frame::fail(const Twine &message) {
  if (!fault)
    fault = Fault{current, message.str()};
}

void Frame::failIfChecked(ValueRange inputs, const Twine &message) {
  if (seesLaunch() && isCheckedAtLaunch(current, inputs))
    fail(message);
}

void Frame::report(ValueRange range) const {
  const InterpreterOptions &options = run.options;
  if (fault || !(options.onInteger || options.onMemRef))
    return;
  for (Value value : range) {
    if (options.onInteger && value.getType().isIntOrIndex()) {
      if (Element element = getTile(value).elements.front(); element.isDefined)
        options.onInteger(
            value, llvm::SignExtend64(element.bits,
                                      getBitWidth(getElementType(value))));
    } else if (options.onMemRef && isa<MemRefType>(value.getType())) {
      if (const View &view = getView(value); !view.isVoid && !view.remap)
        options.onMemRef(value, {view.offset, view.sizes, view.strides});
    }
  }
}

const Datum &Frame::get(Value value) const {
  auto found = values.find(value);
  return found != values.end() ? found->second : parent->get(value);
}

Data Frame::get(ValueRange range) const {
  return llvm::map_to_vector<2>(range, [&](Value value) { return get(value); });
}

int64_t Frame::getInteger(Value value) {
  Element element = getTile(value).elements.front();
  if (!element.isDefined)
    fail("depends on an undefined value");
  return decodeInteger(getElementType(value), element.bits);
}

Coordinates Frame::getMixed(ArrayRef<int64_t> sizes, ValueRange dynamic) {
  Coordinates mixed(sizes);
  auto next = dynamic.begin();
  for (int64_t &size : mixed)
    if (ShapedType::isDynamic(size))
      size = getInteger(*next++);
  return mixed;
}

void Frame::set(ValueRange range, const Data &data) {
  for (auto [value, datum] : llvm::zip_equal(range, data))
    set(value, datum);
}

MutableArrayRef<Element> Frame::define(Value value) {
  auto tile = std::make_shared<Tile>();
  tile->type = value.getType();
  auto shaped = dyn_cast<ShapedType>(tile->type);
  tile->elements.resize(shaped ? shaped.getNumElements() : 1);
  set(value, tile);
  return tile->elements;
}

void Frame::runRegion(Region &region, Data &data) {
  if (region.empty())
    return;
  Operation *owner = current;
  Block &block = region.front();
  set(block.getArguments(), data);
  report(block.getArguments());
  data.clear();
  for (Operation &op : block) {
    if (fault)
      return;
    current = &op;
    if (isa<scf::YieldOp, scf::ConditionOp, func::ReturnOp, YieldOp>(op))
      data = get(op.getOperands());
    else
      execute(&op);
  }
  if (fault)
    return;
  for (AllocOp alloc : block.getOps<AllocOp>())
    getView(alloc).buffer->isLive = false;
  current = owner;
}

void Frame::execute(Operation *op) {
  if (!executeElementwise(op) && !executeOnMemory(op) && !executeOnTiles(op) &&
      !executeCollective(op) && !executeOnViews(op) && !executeControlFlow(op))
    fail("is not supported by the reference interpreter");
  report(op->getResults());
}

bool Frame::executeControlFlow(Operation *op) {
  Data data;
  bool isKnown = true;
  TypeSwitch<Operation *>(op)
      .Case([&](GridOp grid) { executeGrid(grid); })
      .Case([&](scf::IfOp branch) {
        runRegion(getInteger(branch.getCondition()) ? branch.getThenRegion()
                                                    : branch.getElseRegion(),
                  data);
      })
      .Case([&](scf::ForOp loop) {
        Type type = loop.getInductionVar().getType();
        ElementType counter = getElementType(loop.getInductionVar());
        auto getBound = [&](Value bound) -> __int128 {
          int64_t value = getInteger(bound);
          if (loop.getUnsignedCmp())
            return encodeInteger(counter, value);
          return value;
        };
        __int128 end = getBound(loop.getUpperBound());
        __int128 step = getBound(loop.getStep());
        if (step < 1)
          failIfChecked(loop.getStep(), "needs a positive step, not " +
                                            Twine(static_cast<int64_t>(step)));
        data = get(loop.getInitArgs());
        for (__int128 i = getBound(loop.getLowerBound());
             step > 0 && i < end && !fault; i += step) {
          uint64_t bits = encodeInteger(counter, static_cast<int64_t>(i));
          data.insert(data.begin(), makeScalar(type, bits));
          runRegion(loop.getRegion(), data);
        }
      })
      .Case([&](scf::WhileOp loop) {
        data = get(loop.getInits());
        while (!fault) {
          runRegion(loop.getBefore(), data);
          if (fault)
            return;
          data.erase(data.begin());
          if (!getInteger(loop.getConditionOp().getCondition()))
            return;
          runRegion(loop.getAfter(), data);
        }
      })
      .Case([&](func::CallOp call) {
        if (depth > kMaxCallDepth)
          return fail("nests calls too deeply");
        Frame callee(run, this);
        data = get(call.getOperands());
        callee.runRegion(
            run.symbols.lookup(call.getCalleeAttr().getAttr())->getRegion(0),
            data);
        fault = callee.fault;
      })
      .Case([&](cf::AssertOp check) {
        if (!getInteger(check.getArg()))
          fail("failed: " + check.getMsg());
      })
      .Default([&](Operation *) { isKnown = false; });
  if (isKnown && !fault)
    set(op->getResults(), data);
  return isKnown;
}

/// True if `root`, or a helper that it calls, has a `tile.atomic_rmw`.
static bool fetchesAtomically(Operation *root, const SymbolTable &symbols) {
  SetVector<Operation *> scopes;
  scopes.insert(root);
  bool fetches = false;
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (size_t next = 0; next < scopes.size(); ++next)
    scopes[next]->walk([&](Operation *op) {
      fetches |= isa<AtomicRMWOp>(op);
      if (auto call = dyn_cast<func::CallOp>(op))
        scopes.insert(symbols.lookup(call.getCalleeAttr().getAttr()));
    });
  return fetches;
}

void Frame::executeGrid(GridOp grid) {
  if (iteration && !isa<GridOp>(grid->getParentOp()))
    return fail("cannot run inside another grid");
  Coordinates counts =
      getMixed(grid.getStaticBounds(), grid.getDynamicBounds());
  if (fault || llvm::any_of(counts, [](int64_t bound) { return bound < 1; }))
    return;
  int64_t total = 1;
  for (auto [count, step] : llvm::zip_equal(counts, grid.getSteps())) {
    count = llvm::divideCeilSigned(count, step);
    if (llvm::MulOverflow(total, count, total))
      return fail("has more than 2^63 iterations");
  }

  std::atomic<int64_t> next = 0;
  std::mutex faultMutex;
  int64_t firstFaulty = total;
  auto work = [&] {
    for (int64_t ordinal = next++; ordinal < total; ordinal = next++) {
      Data indices(counts.size());
      int64_t rest = ordinal;
      for (size_t dim : llvm::reverse(llvm::seq(counts.size()))) {
        indices[dim] = makeScalar(grid.getBody()->getArgument(dim).getType(),
                                  rest % counts[dim] * grid.getSteps()[dim]);
        rest /= counts[dim];
      }
      Frame frame(run, this);
      frame.iteration = ++run.lastIteration;
      frame.runRegion(grid.getRegion(), indices);
      if (!frame.fault)
        continue;
      next = total;
      std::scoped_lock lock(faultMutex);
      if (ordinal < firstFaulty) {
        firstFaulty = ordinal;
        fault = frame.fault;
      }
    }
  };
  // The threads of the outermost grid share the work.
  if (iteration)
    return work();
  run.isSerial = fetchesAtomically(grid, run.symbols);
  int64_t threads = std::min<int64_t>(
      run.isSerial ? 1 : total,
      llvm::hardware_concurrency(run.options.threads).compute_thread_count());
  {
    std::vector<std::jthread> others;
    while (std::ssize(others) + 1 < threads)
      others.emplace_back(work);
    work();
  }
  run.firstIterationOfGrid = run.lastIteration + 1;
}

static bool isSupported(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    if (!tensor.hasStaticShape() || isTooLargeForTile(tensor.getShape()))
      return false;
  if (auto memref = dyn_cast<MemRefType>(type))
    if (!memref.isStrided())
      return false;
  if (isa<ShapedType>(type) && !isa<RankedTensorType, MemRefType>(type))
    return false;
  return isa<TokenType>(type) || findElementType(type);
}

/// Checks what frames rely on, in `entry` and in all that it calls.
static LogicalResult checkProgram(func::FuncOp entry,
                                  const SymbolTable &symbols) {
  SetVector<Operation *> functions;
  functions.insert(entry);
  auto check = [&](Operation *op) -> WalkResult {
    SmallVector<Type> types(op->getResultTypes());
    if (auto function = dyn_cast<func::FuncOp>(op)) {
      if (!function.getBody().hasOneBlock())
        return op->emitOpError("needs a body of one block to be run");
      llvm::append_range(types, function.getArgumentTypes());
    }
    if (auto call = dyn_cast<func::CallOp>(op))
      functions.insert(symbols.lookup(call.getCalleeAttr().getAttr()));
    for (Type type : types)
      if (!isSupported(type))
        return op->emitError("the reference interpreter has no values of type ")
               << type;
    return success();
  };
  // The list grows as calls are found.
  size_t next = 0;
  while (next < functions.size())
    if (functions[next++]->walk(check).wasInterrupted())
      return failure();
  return success();
}

/// Reads of what nothing writes need no record.
static bool mayBeWritten(Value memref) {
  return llvm::any_of(memref.getUses(), [](OpOperand &use) {
    Operation *user = use.getOwner();
    if (isa<ViewLikeOpInterface>(user))
      return mayBeWritten(user->getResult(0));
    if (isa<CopyOp, GatherCopyOp>(user))
      return use.getOperandNumber() != 0;
    return !isa<LoadOp, GatherOp, memref::LoadOp, memref::DimOp>(user);
  });
}

static FailureOr<Datum> bindArgument(BlockArgument argument,
                                     const Array &array) {
  Type type = argument.getType();
  if (array.getType() == findElementType(type)) {
    if (type.isIntOrIndexOrFloat() && array.getRank() == 0)
      return makeScalar(type, array.getBits(0));
    Buffer buffer = {
        array.getStorage().data(),
        getStorageElements(array.getType(), std::ssize(array.getStorage())),
        array.getOffset()};
    View view = {{array.getOffset(), llvm::to_vector<4>(array.getStrides())},
                 llvm::to_vector<4>(array.getShape()),
                 std::make_shared<Buffer>(buffer)};
    auto memref = dyn_cast<MemRefType>(type);
    if (memref && view.matches(memref)) {
      int64_t offset = memref.getStridesAndOffset().second;
      if (ShapedType::isStatic(offset))
        view.buffer->origin -= offset;
      return Datum(view);
    }
  }
  return emitError(argument.getLoc())
         << "argument " << argument.getArgNumber() << " has type " << type
         << ", but is given " << StringRef(getName(array.getType()))
         << " of shape " << formatShape(array.getShape()) << " and strides ["
         << ArrayRef(array.getStrides()) << "]";
}

/// Gives each storage that may be written one record, which the arguments that
/// view it share.
static LogicalResult trackTouches(func::FuncOp function, const Data &data) {
  for (auto [argument, datum] :
       llvm::zip_equal(function.getArguments(), data)) {
    const View *view = std::get_if<View>(&datum);
    if (!view || view->buffer->touches || !mayBeWritten(argument))
      continue;
    auto touches = allocateZeros(view->buffer->size, sizeof(uint64_t));
    if (!touches)
      return emitError(argument.getLoc(),
                       "no memory to check this argument for races");
    for (const Datum &other : data)
      if (const View *alias = std::get_if<View>(&other))
        if (alias->buffer->data == view->buffer->data)
          alias->buffer->touches = touches;
  }
  return success();
}

LogicalResult tile::interpret(func::FuncOp function, ArrayRef<Array> arguments,
                              const InterpreterOptions &options) {
  if (arguments.size() != function.getNumArguments())
    return function.emitOpError()
           << "takes " << function.getNumArguments()
           << " arguments, but is given " << arguments.size();
  Run run = {options,
             SymbolTable(SymbolTable::getNearestSymbolTable(function))};
  if (failed(checkProgram(function, run.symbols)))
    return failure();
  Data data;
  for (auto [argument, array] :
       llvm::zip_equal(function.getArguments(), arguments)) {
    FailureOr<Datum> datum = bindArgument(argument, array);
    if (failed(datum))
      return failure();
    data.push_back(*datum);
  }
  if (options.checkRaces && failed(trackTouches(function, data)))
    return failure();

  Frame frame(run);
  frame.runRegion(function.getBody(), data);
  if (frame.fault)
    return emitError(frame.fault->op->getLoc())
           << "'" << frame.fault->op->getName() << "' " << frame.fault->message;
  return success();
}
