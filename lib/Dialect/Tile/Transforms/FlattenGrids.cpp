//===- FlattenGrids.cpp - Turns ragged grids into plain ones --------------===//
//
// An iteration of the outer grid is a group, and one of the inner grid a tile.
// One launch counts each group's tiles, and a second sums the counts up. The
// host never learns the total, so the third has a fixed number of workers. They
// take the tiles in turn, and find each one's group by bisection.
//
//===----------------------------------------------------------------------===//

#include "FlattenGrids.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/IR/SourceRules.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"
#include "tile/Target/Target.h"

using namespace mlir;
using namespace tile;

namespace {

class Flattener {
public:
  Flattener(GridOp outer, GridOp inner)
      : outer(outer), inner(inner), b(outer.getLoc(), outer) {}

  void run();

private:
  Value getIndex(int64_t value) {
    return arith::ConstantIndexOp::create(b, value);
  }
  /// How many steps a grid takes along each axis.
  SmallVector<Value> countSteps(GridOp grid);
  Value countIterations(GridOp grid);
  /// Maps a grid's indices to those of the iteration with that number.
  void mapIndices(GridOp grid, Value number);
  /// Repeats what the outer grid does before the inner one.
  void enterGroup(Value group);
  GridOp createGrid(ArrayRef<OpFoldResult> bounds, IntegerAttr warps);
  Value loadEnd(Value group);

  void countTiles();
  void sumCounts();
  Value findGroup(Value tile);
  void runTiles();

  GridOp outer;
  GridOp inner;
  ImplicitLocOpBuilder b;
  IRMapping mapping;
  Value groups;
  /// For each group, the number of tiles up to its end.
  Value ends;
};

} // namespace

SmallVector<Value> Flattener::countSteps(GridOp grid) {
  SmallVector<Value> counts;
  for (auto [bound, step] :
       llvm::zip_equal(grid.getBounds(), grid.getSteps())) {
    Value length = mapping.lookupOrDefault(
        getValueOrCreateConstantIndexOp(b, b.getLoc(), bound));
    length = b.createOrFold<arith::MaxSIOp>(length, getIndex(0));
    counts.push_back(
        b.createOrFold<arith::CeilDivUIOp>(length, getIndex(step)));
  }
  return counts;
}

Value Flattener::countIterations(GridOp grid) {
  Value product = getIndex(1);
  for (Value count : countSteps(grid))
    product = b.createOrFold<arith::MulIOp>(product, count);
  return product;
}

void Flattener::mapIndices(GridOp grid, Value number) {
  SmallVector<Value> counts = countSteps(grid);
  for (size_t axis : llvm::reverse(llvm::seq(counts.size()))) {
    Value count = b.createOrFold<arith::MaxSIOp>(counts[axis], getIndex(1));
    // The minimum changes nothing, but bounds the index as a remainder would.
    Value steps =
        axis > 0
            ? b.createOrFold<arith::RemUIOp>(number, count)
            : b.createOrFold<arith::MinUIOp>(
                  number, b.createOrFold<arith::SubIOp>(count, getIndex(1)));
    mapping.map(
        grid.getBody()->getArgument(axis),
        b.createOrFold<arith::MulIOp>(steps, getIndex(grid.getSteps()[axis])));
    number = b.createOrFold<arith::DivUIOp>(number, count);
  }
}

void Flattener::enterGroup(Value group) {
  mapIndices(outer, group);
  for (Operation &op : llvm::drop_end(*outer.getBody()))
    b.clone(op, mapping);
}

GridOp Flattener::createGrid(ArrayRef<OpFoldResult> bounds, IntegerAttr warps) {
  b.setInsertionPoint(outer);
  auto grid = GridOp::create(b, bounds, Coordinates(bounds.size(), 1), warps);
  b.setInsertionPointToStart(grid.getBody());
  return grid;
}

/// Zero before the first group.
Value Flattener::loadEnd(Value group) {
  return arith::IndexCastOp::create(b, b.getIndexType(),
                                    memref::LoadOp::create(b, ends, group));
}

void Flattener::countTiles() {
  GridOp grid = createGrid(getAsOpFoldResult(groups), b.getI64IntegerAttr(1));
  Value group = grid.getBody()->getArgument(0);
  enterGroup(group);
  memref::StoreOp::create(
      b, arith::IndexCastOp::create(b, b.getI64Type(), countIterations(inner)),
      ends, group);
}

void Flattener::sumCounts() {
  constexpr int64_t width = 512;
  createGrid({}, b.getI64IntegerAttr(4));
  auto type = RankedTensorType::get({width}, b.getI64Type());
  Value zero = createInteger(b, b.getLoc(), b.getI64Type(), 0);
  auto loop = scf::ForOp::create(b, getIndex(0), groups, getIndex(width), zero);
  loop->setAttr(kStagesAttr, b.getI64IntegerAttr(1));
  b.setInsertionPointToStart(loop.getBody());
  Value before = loop.getRegionIterArg(0);
  TileWindow window(ends, loop.getInductionVar(), {width});
  Value counts = LoadOp::create(b, window);
  Value sums = arith::AddIOp::create(
      b, ScanOp::create(b, type, Combiner::Add, counts, 0),
      tensor::SplatOp::create(b, type, before, ValueRange()));
  StoreOp::create(b, sums, window);
  Value total = ReduceOp::create(b, type.clone(ArrayRef<int64_t>()),
                                 Combiner::Add, counts, 0);
  Value after = arith::AddIOp::create(
      b, before, tensor::ExtractOp::create(b, total, ValueRange()));
  scf::YieldOp::create(b, after);
}

/// The first group that ends after the tile.
Value Flattener::findGroup(Value tile) {
  using enum arith::CmpIPredicate;
  SmallVector<Value> range = {getIndex(0),
                              arith::SubIOp::create(b, groups, getIndex(1))};
  auto search = scf::WhileOp::create(b, ValueRange(range).getTypes(), range,
                                     nullptr, nullptr);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(search.getBeforeBody());
  ValueRange tested = search.getBeforeArguments();
  scf::ConditionOp::create(
      b, arith::CmpIOp::create(b, slt, tested[0], tested[1]), tested);

  b.setInsertionPointToStart(search.getAfterBody());
  Value first = search.getAfterArguments()[0];
  Value last = search.getAfterArguments()[1];
  Value middle = arith::ShRUIOp::create(
      b, arith::AddIOp::create(b, first, last), getIndex(1));
  Value isBefore = arith::CmpIOp::create(b, slt, tile, loadEnd(middle));
  Value next = arith::AddIOp::create(b, middle, getIndex(1));
  first = arith::SelectOp::create(b, isBefore, first, next);
  last = arith::SelectOp::create(b, isBefore, middle, last);
  scf::YieldOp::create(b, ValueRange{first, last});
  return search.getResult(0);
}

/// Raggedness below the second level is left to each tile.
static void replaceByLoops(GridOp grid) {
  IRRewriter rewriter(grid);
  Location loc = grid.getLoc();
  SmallVector<Value> indices;
  for (auto [bound, step] :
       llvm::zip_equal(grid.getBounds(), grid.getSteps())) {
    Value zero = arith::ConstantIndexOp::create(rewriter, loc, 0);
    Value end = getValueOrCreateConstantIndexOp(rewriter, loc, bound);
    auto loop =
        scf::ForOp::create(rewriter, loc, zero, end,
                           arith::ConstantIndexOp::create(rewriter, loc, step));
    indices.push_back(loop.getInductionVar());
    rewriter.setInsertionPointToStart(loop.getBody());
  }
  rewriter.inlineBlockBefore(grid.getBody(), rewriter.getInsertionBlock(),
                             rewriter.getInsertionPoint(), indices);
  rewriter.eraseOp(grid);
}

void Flattener::runTiles() {
  // Enough to fill each multiprocessor, and few enough that idle ones cost
  // little.
  int64_t workers = getTarget(outer).multiprocessors *
                    (collect<ProductOpInterface>(inner).empty() ? 16 : 4);
  GridOp grid = createGrid({b.getIndexAttr(workers)}, outer.getWarpsAttr());
  grid->setDiscardableAttrs(outer->getDiscardableAttrDictionary());
  explainChoice(
      grid, "ragged grid's tiles are counted on the device, and dealt out to " +
                Twine(workers) + " workers");
  Value total = loadEnd(arith::SubIOp::create(b, groups, getIndex(1)));
  auto loop = scf::ForOp::create(b, grid.getBody()->getArgument(0), total,
                                 getIndex(workers));
  b.setInsertionPointToStart(loop.getBody());
  Value tile = loop.getInductionVar();
  Value group = findGroup(tile);
  Value first = loadEnd(arith::SubIOp::create(b, group, getIndex(1)));
  enterGroup(group);
  mapIndices(inner, arith::SubIOp::create(b, tile, first));
  for (Operation &op : *inner.getBody())
    if (auto deeper = dyn_cast<GridOp>(b.clone(op, mapping)))
      llvm::for_each(collect<GridOp>(deeper), replaceByLoops);
}

void Flattener::run() {
  groups = countIterations(outer);
  ends = memref::AllocOp::create(b, ArrayRef<OpFoldResult>(groups),
                                 b.getI64Type());
  countTiles();
  sumCounts();
  runTiles();
  outer.erase();
}

void tile::flattenGrid(GridOp outer) {
  if (outer.getBody()->empty())
    return;
  if (auto inner = dyn_cast<GridOp>(outer.getBody()->back()))
    Flattener(outer, inner).run();
}
