//===- Accesses.cpp - Reads, writes and atomic updates of arrays ----------===//

#include "Builder/Accesses.h"

#include "Builder/Arithmetic.h"
#include "Builder/Edges.h"
#include "Builder/Places.h"
#include "Builder/Shapes.h"
#include "Builder/Types.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/IR/CacheHint.h"
#include "tile/Dialect/Tile/IR/Rules.h"
#include "tile/Dialect/Tile/Transforms/Hoist.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace tile;
using namespace tile::language;

namespace {

/// What reads, writes and atomics have in common.
struct Access {
  static FailureOr<Access> get(Emitter &e, const Memory &array,
                               const Arguments &arguments, AccessKind kind,
                               ArrayRef<StringRef> optionNames);

  Type getElementType() const {
    return getRegisterType(subscript.array.getType().getElementType());
  }
  Coordinates getShape() const;
  DenseI64ArrayAttr getDims(Emitter &e) const;
  TileWindow getWindow() const {
    return {place.memref, place.indices, getShape(), ArrayRef(place.dims)};
  }
  /// A value to write, as the op takes it.
  Value toOperand(Emitter &e, const Object &value) const;
  /// What the op has read, with the subscript's axes.
  Tile fromResult(Emitter &e, Value tensor) const;

  Subscript subscript;
  Place place;
  SmallVector<Object> options;
};

} // namespace

static Value getRoot(Value memref) { return getRoots(memref).front(); }

FailureOr<Access> Access::get(Emitter &e, const Memory &array,
                              const Arguments &arguments, AccessKind kind,
                              ArrayRef<StringRef> optionNames) {
  if (failed(e.requireGrid("read and write arrays")))
    return failure();
  FailureOr<SmallVector<Object>> options =
      bindArguments(e, "this access", optionNames, {{}, arguments.named});
  FailureOr<Subscript> subscript =
      Subscript::get(e, array, splice(arguments.positional));
  if (failed(options) || failed(subscript))
    return failure();
  FailureOr<Place> place = Place::find(e, *subscript, kind);
  if (failed(place))
    return failure();
  if (isTmemRef(array.getType()) &&
      (place->rows || place->cutMemref || kind == AccessKind::Atomic))
    return e.fail("tensor memory is only read and written in whole windows");
  e.sizes.noteAccess(subscript->axes);
  if (kind != AccessKind::Read)
    e.written.insert(getRoot(array.memref));
  // What lies past a range's end in a buffer may never have been written.
  if (place->cutMemref &&
      (kind != AccessKind::Read || !isGlobalMemRef(array.getType())))
    place->memref = place->cutMemref;
  return Access{*subscript, *place, *options};
}

Coordinates Access::getShape() const {
  return llvm::map_to_vector<4>(
      place.order, [&](int64_t axis) { return subscript.axes[axis].size; });
}

DenseI64ArrayAttr Access::getDims(Emitter &e) const {
  return TileWindow(place.memref, place.indices, Coordinates(place.dims.size()),
                    ArrayRef(place.dims))
      .getDimsAttr();
}

Value Access::toOperand(Emitter &e, const Object &value) const {
  Tile tile = broadcastTo(e, convert(e, value, getElementType()),
                          subscript.axes, "the target");
  if (!tile)
    return {};
  // A buffer that runs along a range always has zeros past its end.
  for (auto [number, axis] : llvm::enumerate(subscript.axes))
    if (axis.range && llvm::is_contained(subscript.array.axes, axis))
      tile = padWithZeros(e, tile, number);
  return toStorage(e, getFullTensor(e, rearrange(e, tile, place.order)));
}

Tile Access::fromResult(Emitter &e, Value tensor) const {
  Axes axes;
  Coordinates order(subscript.axes.size(), -1);
  for (auto [dim, axis] : llvm::enumerate(place.order)) {
    axes.push_back(subscript.axes[axis]);
    order[axis] = static_cast<int64_t>(dim);
  }
  Tile tile = makeTile(e, fromStorage(e, tensor), axes);
  return broadcastTo(e, rearrange(e, tile, order), subscript.axes);
}

static LogicalResult setCache(Emitter &e, Operation *op, const Object &cache) {
  if (cache.is<None>())
    return success();
  std::optional<size_t> hint = expectWord(
      e, "'cache'", cache, {"evict_first", "evict_normal", "evict_last"});
  if (!hint)
    return failure();
  if (llvm::none_of(op->getOperandTypes(), isGlobalMemRef))
    return e.fail("'cache' is for global memory, not for a buffer");
  setCacheHint(op, static_cast<CacheHint>(*hint));
  return success();
}

Tile language::load(Emitter &e, const Memory &array, const Arguments &indices) {
  FailureOr<Access> access =
      Access::get(e, array, indices, AccessKind::Read, {"cache?", "fill?"});
  if (failed(access))
    return nullptr;
  const Place &place = access->place;
  Value fill;
  if (const Object &given = access->options[1]; !given.is<None>()) {
    Tile scalar =
        broadcastTo(e, widen(e, given, access->getElementType(), "the array"),
                    {}, "'fill'");
    if (!scalar)
      return nullptr;
    fill = toStorage(e, scalar->value);
  }
  Operation *read = nullptr;
  if (place.rows)
    read = GatherOp::create(
        e,
        RankedTensorType::get(access->getShape(),
                              array.getType().getElementType()),
        place.memref, place.indices, place.rows, fill, access->getDims(e),
        /*access=*/nullptr);
  else
    read = LoadOp::create(e, access->getWindow(), /*layout=*/nullptr, fill);
  if (failed(setCache(e, read, access->options[0])))
    return nullptr;

  const OptionalCut *cut = nullptr;
  if (place.cutMemref && isGlobalMemRef(array.getType()))
    cut = &e.cuts.emplace_back(read, place.cutMemref, getRoot(array.memref),
                               place.isSlowToCut);
  Tile tile = access->fromResult(e, read->getResult(0));
  if (fill)
    return tile;
  for (int64_t axis : place.order) {
    if (!llvm::is_contained(place.cutAxes, axis))
      tile->padding[axis] = {Padding::Zero};
    else if (cut)
      tile->padding[axis] = {Padding::Zero, {cut}};
  }
  return tile;
}

bool language::isUnchangedSince(Operation *op, Block *block,
                                Block::iterator point) {
  constexpr int farthest = 256;
  if (isMemoryEffectFree(op))
    return true;
  if (op->getBlock() != block)
    return false;
  int distance = 0;
  return llvm::all_of(llvm::make_range(std::next(op->getIterator()), point),
                      [&](Operation &between) {
                        return ++distance < farthest &&
                               (isMemoryEffectFree(&between) ||
                                isa<AllocOp>(between) ||
                                hasSingleEffect<MemoryEffects::Read>(&between));
                      });
}

/// Null unless `tensor` has just been read, and either side is a shared buffer.
static CopyOp createCopy(Emitter &e, Value tensor, const TileWindow &target) {
  auto read = tensor.getDefiningOp<LoadOp>();
  if (!read || !isUnchangedSince(read, e.getBlock(), e.getInsertionPoint()))
    return {};
  std::array types = {read.getSource().getType(), target.getType()};
  if (llvm::none_of(types, isSharedMemRef) || llvm::any_of(types, isTmemRef))
    return {};
  for (const OptionalCut &cut : llvm::reverse(e.cuts))
    if (cut.read == read) {
      cut.apply();
      break;
    }
  auto copy =
      CopyOp::create(e, read.getWindow(),
                     target.isWhole() && !target.getDimsAttr() &&
                             target.shape.size() == target.indices.size()
                         ? TileWindow::getWhole(target.memref)
                         : target,
                     read.getFill());
  inheritCacheHint(copy, read);
  return copy;
}

void language::store(Emitter &e, const Memory &array, const Arguments &indices,
                     const Object &value) {
  FailureOr<Access> access =
      Access::get(e, array, indices, AccessKind::Write, {"cache?", "via?"});
  Value tensor = failed(access) ? Value() : access->toOperand(e, value);
  if (!tensor)
    return;
  const Place &place = access->place;
  Operation *write = nullptr;
  if (place.rows)
    write =
        ScatterOp::create(e, tensor, place.memref, place.indices, place.rows,
                          access->getDims(e), /*access=*/nullptr);
  else
    write = createCopy(e, tensor, access->getWindow());
  if (!write)
    write = StoreOp::create(e, tensor, access->getWindow());
  const Object &via = access->options[1];
  if (failed(setCache(e, write, access->options[0])) || via.is<None>() ||
      !expectWord(e, "'via'", via, {"registers", "cp_async", "tma"}))
    return;
  if (auto copy = dyn_cast<CopyOp>(write))
    copy.setVia(symbolizeCopyFamily(via.get<Word>()->text));
  else
    e.error(
        "'via' pins a copy between a window of an array and a shared "
        "buffer of the same type, as in 's[:, :, via = \"tma\"] = x[i, k]'");
}

static std::optional<Combiner> findCombiner(StringRef name, Type type) {
  bool isFloat = isa<FloatType>(type);
  if (isFloat && (name == "&" || name == "|" || name == "^"))
    return std::nullopt;
  return llvm::StringSwitch<std::optional<Combiner>>(name)
      .Cases({"+", "-"}, Combiner::Add)
      .Case("*", Combiner::Mul)
      .Case("max", isFloat ? Combiner::MaximumF : Combiner::MaxSI)
      .Case("min", isFloat ? Combiner::MinimumF : Combiner::MinSI)
      .Case("&", Combiner::AndI)
      .Case("|", Combiner::OrI)
      .Case("^", Combiner::XOrI)
      .Default(std::nullopt);
}

Object language::updateAtomically(Emitter &e, const Memory &array,
                                  const Arguments &indices, StringRef name,
                                  const Object &value, bool returnsOld) {
  FailureOr<Access> access = Access::get(e, array, indices, AccessKind::Atomic,
                                         {"order?", "expected?"});
  if (failed(access))
    return nullptr;
  Type type = access->getElementType();
  if (getBits(type) < 16)
    return e.error("'atomic' needs elements of at least 16 bits, not " +
                   describe(type));
  std::optional<Combiner> combiner = findCombiner(name, type);
  if (!combiner && !name.empty())
    return e.error("'atomic' has no '" + name + "=' for " + describe(type) +
                   "; it has +=, -=, *=, max=, min= and =, and for integers "
                   "&=, |= and ^=");
  Object term = convert(e, value, type);
  Value tensor =
      access->toOperand(e, name == "-" ? applyUnary(e, "-", term) : term);
  if (!tensor)
    return nullptr;

  const Place &place = access->place;
  const Object &order = access->options[0];
  const Object &expected = access->options[1];
  if (combiner && !returnsOld && order.is<None>() && expected.is<None>()) {
    AtomicOp::create(e, *combiner, tensor, place.memref, place.indices,
                     place.rows, access->getDims(e), /*access=*/nullptr);
    return None();
  }
  if (combiner && !expected.is<None>())
    return e.error(
        "'expected' goes only with an exchange, which is written '='");
  Value old = expected.is<None>() ? Value() : access->toOperand(e, expected);
  std::optional<size_t> ordering =
      order.is<None>()
          ? 0
          : expectWord(e, "'order'", order,
                       {"relaxed", "acquire", "release", "acq_rel"});
  if (!ordering || (!old && !expected.is<None>()))
    return nullptr;
  return access->fromResult(
      e, AtomicRMWOp::create(
             e, tensor.getType(),
             combiner ? e.getAttr<CombinerAttr>(*combiner) : nullptr, tensor,
             place.memref, place.indices, place.rows, old,
             static_cast<MemoryOrder>(*ordering), access->getDims(e),
             /*access=*/nullptr));
}

void language::finishReads(Emitter &e, Operation *kernel) {
  // What lies past a range's end may be another iteration's to write.
  for (const OptionalCut &cut : e.cuts)
    if (e.written.contains(cut.root))
      cut.apply();

  // A gather runs ahead of its loop best if its rows are known before that.
  auto isMovable = [&](Operation *op) {
    if (!isa<LoadOp, GatherOp>(op))
      return isPure(op) && !isDivision(op) && !isShift(op);
    return !e.written.contains(getRoot(op->getOperand(0)));
  };
  for (GatherOp gather : collect<GatherOp>(kernel))
    if (auto loop = dyn_cast<scf::ForOp>(gather->getParentOp());
        loop && loop->getParentOfType<GridOp>())
      hoist(gather.getRows(), loop, isMovable);
}
