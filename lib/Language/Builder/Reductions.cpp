//===- Reductions.cpp - Reductions and scans along an axis ----------------===//

#include "Builder/Reductions.h"

#include "Builder/Arithmetic.h"
#include "Builder/Edges.h"
#include "Builder/Shapes.h"
#include "Builder/Types.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"

using namespace mlir;
using namespace tile;
using namespace tile::language;

/// Narrow types are summed in 32 bits, as products are.
static Tile widenFor(Emitter &e, Reduction kind, const Tile &tile) {
  if (kind == Reduction::Any || kind == Reduction::All)
    return toMask(e, "the operand of 'any' or 'all'", tile);
  Type type = tile->getElementType();
  bool compares = kind == Reduction::Max || kind == Reduction::Min;
  if (getBits(type) >= (compares ? 16 : 32))
    return tile;
  return convert(e, tile,
                 isa<FloatType>(type) ? Type(e.getF32Type()) : e.getI32Type());
}

static Combiner getCombiner(Emitter &e, Reduction kind, Type type) {
  bool isFloat = isa<FloatType>(type);
  switch (kind) {
  case Reduction::Sum:
    return Combiner::Add;
  case Reduction::Product:
    return Combiner::Mul;
  case Reduction::Max:
    return !isFloat   ? Combiner::MaxSI
           : e.isFast ? Combiner::MaxNumF
                      : Combiner::MaximumF;
  case Reduction::Min:
    return !isFloat   ? Combiner::MinSI
           : e.isFast ? Combiner::MinNumF
                      : Combiner::MinimumF;
  case Reduction::Any:
    return Combiner::OrI;
  case Reduction::All:
    return Combiner::AndI;
  }
  llvm_unreachable("unknown reduction");
}

static TypedAttr getIdentity(Combiner combiner, Type type) {
  // An infinity serves both kinds of maximum, and matches a program's masks.
  if (combiner == Combiner::MaxNumF || combiner == Combiner::MinNumF)
    combiner =
        combiner == Combiner::MaxNumF ? Combiner::MaximumF : Combiner::MinimumF;
  return getIdentityAttr(combiner, type);
}

static RankedTensorType dropDim(Value tensor, unsigned dim) {
  return RankedTensorType::Builder(cast<RankedTensorType>(tensor.getType()))
      .dropDim(dim);
}

Tile language::reduce(Emitter &e, Reduction kind, Tile tile, unsigned axis) {
  Type given = tile->getElementType();
  tile = widenFor(e, kind, tile);
  if (!tile || failed(e.requireGrid("reduce a tile")))
    return nullptr;
  if (!tile->axes[axis].isUnit()) {
    Type type = tile->getElementType();
    Combiner combiner = getCombiner(e, kind, type);
    Value source =
        toStorage(e, pad(e, tile, axis, getIdentity(combiner, type))->value);
    unsigned dim = tile->getDim(axis);
    Axes axes = tile->axes;
    axes[axis] = {};
    Value result =
        ReduceOp::create(e, dropDim(source, dim), combiner, source, dim);
    tile = makeTile(e, fromStorage(e, result), axes);
  }
  return kind == Reduction::Max || kind == Reduction::Min
             ? convert(e, tile, given)
             : tile;
}

Tile language::scan(Emitter &e, Reduction kind, Tile tile, unsigned axis,
                    bool isReversed, bool isExclusive) {
  if (failed(e.requireGrid("scan a tile")))
    return nullptr;
  tile = widenFor(e, kind, tile);
  Type type = tile->getElementType();
  Combiner combiner = getCombiner(e, kind, type);
  if (isReversed)
    tile = pad(e, tile, axis, getIdentity(combiner, type));
  Value source = toStorage(e, getFullTensor(e, tile));
  Value result = ScanOp::create(e, source.getType(), combiner, source, axis,
                                isExclusive, isReversed);
  return makeTile(e, fromStorage(e, result), tile->axes);
}

/// With `isMasked`, the last source says which elements are not padding.
static LogicalResult buildCombiner(Emitter &e, Operation *op, bool isMasked,
                                   Combination combination) {
  OpBuilder::InsertionGuard guard(e);
  Block *block = e.createBlock(&op->getRegion(0));
  std::array<SmallVector<Tile>, 2> sides;
  for (SmallVector<Tile> &side : sides)
    for (Type type : op->getOperandTypes()) {
      Value element =
          block->addArgument(getElementTypeOrSelf(type), e.getLoc());
      side.push_back(makeTile(e, fromStorage(e, element), {}));
    }
  auto &[first, second] = sides;
  Value hasFirst = isMasked ? first.pop_back_val()->value : nullptr;
  Value hasSecond = isMasked ? second.pop_back_val()->value : nullptr;
  SmallVector<Tile> results = combination(first, second);
  if (results.empty())
    return failure();
  if (!llvm::all_of(*block, [](Operation &inner) {
        return (inner.getNumRegions() == 0 && isOpTriviallyDead(&inner)) ||
               (isa<arith::ArithDialect, math::MathDialect>(
                    inner.getDialect()) &&
                llvm::none_of(inner.getResultTypes(),
                              llvm::IsaPred<ShapedType>));
      }))
    return e.fail("a function that combines elements can only do arithmetic on "
                  "scalars; use 'where' for a condition");

  SmallVector<Value> yielded;
  for (auto [result, a, b] : llvm::zip_equal(results, first, second)) {
    Value value = result->value;
    if (isMasked)
      value =
          e.select(hasSecond, e.select(hasFirst, value, b->value), a->value);
    yielded.push_back(toStorage(e, value));
  }
  if (isMasked)
    yielded.push_back(e.apply<arith::OrIOp>(hasFirst, hasSecond));
  YieldOp::create(e, yielded);
  return success();
}

SmallVector<Tile> language::combine(Emitter &e, Sweep sweep,
                                    ArrayRef<Tile> tiles, unsigned axis,
                                    Combination combination) {
  if (failed(e.requireGrid("combine a tile's elements")))
    return {};
  Axes axes = tiles.front()->axes;
  if (axes[axis].isUnit())
    return SmallVector<Tile>(tiles);
  auto sources = llvm::map_to_vector(
      tiles, [&](const Tile &tile) { return toStorage(e, tile->value); });
  // A scan from the start meets the padding last.
  bool isMasked = axes[axis].mayBePadded() && sweep != Sweep::Scan;
  if (isMasked)
    sources.push_back(buildInsideMask(e, axes, axis));

  unsigned dim = tiles.front()->getDim(axis);
  Operation *op = nullptr;
  if (sweep == Sweep::Reduce) {
    auto types = llvm::map_to_vector(
        sources, [&](Value source) -> Type { return dropDim(source, dim); });
    op = CombineOp::create(e, types, sources, dim);
    axes[axis] = {};
  } else {
    op = AssociativeScanOp::create(e, ValueRange(sources).getTypes(), sources,
                                   dim, sweep == Sweep::ReverseScan);
  }
  if (failed(buildCombiner(e, op, isMasked, combination)))
    return {};
  return llvm::map_to_vector(
      op->getResults().take_front(tiles.size()),
      [&](Value result) { return makeTile(e, fromStorage(e, result), axes); });
}
