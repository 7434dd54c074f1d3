//===- RaiseAccesses.cpp - Finds the windows behind index tiles -----------===//
//
// An index tile that counts along its coordinates needs no register for each
// row. Consecutive rows are a window, which can use TMA, and any other steps
// are a view, which can use vectors. A mask, which selects a negative row, then
// becomes the size of that view or of a subview.
//
//===----------------------------------------------------------------------===//

#include "AffineTile.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"
#include "tile/Dialect/Tile/IR/CacheHint.h"
#include "tile/Dialect/Tile/IR/IndexedAccess.h"
#include "tile/Dialect/Tile/Transforms/Passes.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_RAISEACCESSESPASS
#include "tile/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace tile

namespace {

class Raiser {
public:
  Raiser(Operation *op, const IndexedAccess &access, Facts &facts)
      : op(op), access(access), axis(access.window.dims.front()),
        builder(op->getLoc(), op), facts(facts), tracer(builder, facts) {}

  void run();

private:
  Value stripMask(Value rows);
  TileWindow createWindow(Value first);
  TileWindow createView(const AffineTile &rows);
  void replaceAccess(const TileWindow &window);
  Value getIndex(int64_t value) {
    return arith::ConstantIndexOp::create(builder, value);
  }

  Operation *op;
  IndexedAccess access;
  /// The axis along which rows are counted.
  int64_t axis;
  ImplicitLocOpBuilder builder;
  Facts &facts;
  TileTracer tracer;
  /// How much of each coordinate of the index tile the mask leaves, or null.
  SmallVector<Value> sizes;
};

} // namespace

Value Raiser::stripMask(Value rows) {
  sizes.resize(access.getRowRank());
  auto select = rows.getDefiningOp<arith::SelectOp>();
  APInt nowhere;
  if (!select || !matchPattern(select.getFalseValue(), m_ConstantInt(&nowhere)))
    return rows;
  Fact row = facts.get(access.window.getIndex(axis)) +
             Fact::getConstant(nowhere.getSExtValue());
  std::optional<SmallVector<Value>> found =
      row.max < 0 ? tracer.traceMask(select.getCondition()) : std::nullopt;
  if (!found)
    return rows;
  sizes = *found;
  return select.getTrueValue();
}

TileWindow Raiser::createWindow(Value first) {
  TileWindow window = access.window;
  window.indices[axis] = first;
  if (!sizes.front())
    return window;
  // The rows up to the last one that the mask leaves, as far as there are any.
  SmallVector<OpFoldResult> kept =
      memref::getMixedSizes(builder, builder.getLoc(), window.memref);
  Value end = arith::AddIOp::create(builder, first, sizes.front());
  end = arith::MaxSIOp::create(builder, end, getIndex(0));
  kept[axis] = builder.createOrFold<arith::MinSIOp>(
      end, builder.createOrFold<memref::DimOp>(window.memref, axis));
  window.memref = createCorner(builder, builder.getLoc(), window.memref, kept);
  return window;
}

TileWindow Raiser::createView(const AffineTile &rows) {
  SmallVector<Value> symbols = access.window.indices;
  symbols[axis] = rows.base;
  auto places = llvm::map_to_vector(
      llvm::seq<unsigned>(symbols.size()),
      [&](unsigned number) { return builder.getAffineSymbolExpr(number); });
  Coordinates shape(access.shape);
  for (auto [dim, step] : llvm::enumerate(rows.steps)) {
    if (sizes[dim])
      shape[dim] = ShapedType::kDynamic;
    if (!step)
      continue;
    places[axis] =
        places[axis] + builder.getAffineDimExpr(dim) *
                           builder.getAffineSymbolExpr(symbols.size());
    symbols.push_back(step);
  }
  for (auto [number, along] : llvm::enumerate(access.getRowWindow().dims))
    places[along] =
        places[along] + builder.getAffineDimExpr(rows.steps.size() + number);
  llvm::erase(sizes, Value());
  Value view = ViewOp::create(
      builder,
      MemRefType::get(shape, access.window.getType().getElementType(),
                      MemRefLayoutAttrInterface(), builder.getAttr<ViewAttr>()),
      access.window.memref, sizes, symbols,
      AffineMap::get(shape.size(), symbols.size(), places, op->getContext()));
  return {view, SmallVector<Value>(shape.size(), getIndex(0)), access.shape};
}

void Raiser::replaceAccess(const TileWindow &window) {
  if (auto atomic = dyn_cast<AtomicOp>(op)) {
    atomic.getTargetMutable().assign(window.memref);
    atomic.getIndicesMutable().assign(window.indices);
    return atomic.getRowsMutable().clear();
  }
  auto gather = dyn_cast<GatherOp>(op);
  auto store = dyn_cast_if_present<StoreOp>(op->getNextNode());
  Operation *raised = nullptr;
  if (!gather) {
    raised = StoreOp::create(builder, access.tile, window);
  } else if (store && store.getValue() == access.tile && op->hasOneUse() &&
             isSharedMemRef(store.getTarget().getType())) {
    raised =
        CopyOp::create(builder, window, store.getWindow(), gather.getFill());
    store.erase();
  } else {
    raised = LoadOp::create(builder, window, gather.getType().getEncoding(),
                            gather.getFill());
    op->replaceAllUsesWith(raised);
  }
  inheritCacheHint(raised, op);
  op->erase();
}

void Raiser::run() {
  // MLIR allows no subview of an empty axis.
  if (llvm::is_contained(access.window.getType().getShape(), 0))
    return;
  std::optional<AffineTile> rows = tracer.trace(stripMask(access.rows->get()));
  if (!rows)
    return;
  bool isWindow =
      rows->steps.size() == 1 && facts.get(rows->steps[0]).getValue() == 1;
  if (!isWindow && isa<AtomicOp>(op))
    return;
  if (!tracer.isExact(*rows, access.shape.take_front(access.getRowRank())))
    return explainRefusal(op, "index tile is not raised: it may wrap round");
  explainChoice(op, Twine("index tile is raised to a ") +
                        (isWindow ? "window" : "view"));

  rows = tracer.convert(*rows, builder.getIndexType());
  TileWindow &given = access.window;
  if (given.indices.empty())
    given.indices.assign(given.getType().getRank(), getIndex(0));
  rows->base =
      builder.createOrFold<arith::AddIOp>(given.indices[axis], rows->base);
  replaceAccess(isWindow ? createWindow(rows->base) : createView(*rows));
}

namespace {
struct RaiseAccessesPass
    : tile::impl::RaiseAccessesPassBase<RaiseAccessesPass> {
  LogicalResult run(ModuleOp module) override {
    SmallVector<Operation *> ops;
    module.walk([&](Operation *op) {
      if (isa<GatherOp, ScatterOp, AtomicOp>(op))
        ops.push_back(op);
    });
    for (Operation *op : ops) {
      IndexedAccess access = IndexedAccess::match(op).value();
      Facts facts;
      if (access.getRowRank() > 0 && isGlobalMemRef(access.window.getType()))
        Raiser(op, access, facts).run();
    }
    if (!ops.empty())
      eraseDeadOps(module);
    return success();
  }
};
} // namespace
