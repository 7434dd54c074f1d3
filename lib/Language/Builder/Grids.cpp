//===- Grids.cpp - Builds grids, and the ranges that they count -----------===//

#include "Builder/Edges.h"
#include "Builder/Evaluator.h"
#include "Builder/IndexForms.h"
#include "Builder/Shapes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tile/Dialect/Tile/IR/ClusterHint.h"
#include "tile/Dialect/Tile/IR/SourceRules.h"
#include "tile/Dialect/Tile/Transforms/Hoist.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tile;
using namespace tile::language;

std::optional<Iteration> Evaluator::evaluateIteration(const Stmt &statement,
                                                      size_t number,
                                                      const Object &range) {
  if (!range.is<Span, Iteration>()) {
    Emitter::PlaceGuard place(e, statement.values[number]->text);
    e.refuse("what an index counts", "'lo..hi' or 'tiles(...)'", range);
    return std::nullopt;
  }
  Iteration iteration = range.is<Span>() ? Iteration{*range.get<Span>()}
                                         : *range.get<Iteration>();
  const Declaration *name = statement.names[number];
  if (!iteration.isTiled)
    iteration.size = {1};
  if (iteration.size && !iteration.size->choice)
    settings.noteFixedRange(name->name);
  else if (auto given = settings.getTileSize(*name))
    iteration.size = {*given};
  else if (!iteration.size)
    iteration.size = e.sizes.get(name);
  e.sizes.noteRange(iteration.size->choice, iteration.span,
                    statement.kind == Stmt::For);
  return iteration;
}

void Evaluator::bindIndex(const Declaration &name, const Iteration &iteration,
                          Value position, bool isAbsolute) {
  const Span &span = iteration.span;
  int64_t size = iteration.size->value;
  if (iteration.isReversed) {
    // This way of counting back shows that the result is a natural multiple.
    Value last = e.apply<arith::SubIOp>(
        e.apply<arith::SubIOp>(span.hi, span.lo), e.getIndex(1));
    Value ahead = e.apply<arith::MaxSIOp>(
        e.apply<arith::SubIOp>(last, position), e.getIndex(0));
    position = e.apply<arith::MulIOp>(
        e.apply<arith::DivUIOp>(ahead, e.getIndex(size)), e.getIndex(size));
  }
  Value start = isAbsolute || span.lo == e.getIndex(0)
                    ? position
                    : e.apply<arith::AddIOp>(span.lo, position);
  if (!iteration.isTiled) {
    frame->values[&name] = makeTile(e, start, {});
    return;
  }
  const TileRange *range = &e.ranges.emplace_back(
      name.name, size, start, findLimit(e, span, size), iteration.size->choice);
  frame->values[&name] = range;
}

static GridOp openGrid(Emitter &e) {
  auto grid = GridOp::create(e, ArrayRef<OpFoldResult>(), ArrayRef<int64_t>());
  e.setInsertionPointToEnd(grid.getBody());
  return grid;
}

/// An index whose bound depends on memory or on an earlier index starts a grid
/// inside the present one.
void Evaluator::runGrid(const Stmt &statement) {
  if (e.grid) {
    e.error("a grid cannot stand inside another; add its indices to that one, "
            "or use 'for'");
    return;
  }
  SmallVector<Object> hints = evaluateHints(
      statement.hints, "a grid", {"warps?", "occupancy?", "cluster?"});
  OpBuilder::InsertionGuard guard(e);
  GridOp grid = openGrid(e);
  llvm::SaveAndRestore inside(e.grid, grid);
  e.sizes.startGrid();
  (void)setCount(e, grid, "warps", hints[0], 1, kMaxWarps);
  (void)setCount(e, grid, kOccupancyAttr, hints[1], 1, kMaxOccupancy);
  (void)setCount(e, grid, kClusterAttr, hints[2], 1, kMaxCluster);

  auto isArithmetic = [](Operation *op) {
    return isa<arith::ArithDialect>(op->getDialect()) ||
           isa<memref::DimOp, AssumeOp>(op);
  };
  for (auto [number, name] : llvm::enumerate(statement.names)) {
    Emitter::PlaceGuard place(e, name->name);
    std::optional<Iteration> range = evaluateIteration(
        statement, number, evaluate(*statement.values[number]));
    if (!range) {
      frame->values[name] = nullptr;
      continue;
    }
    Value bound = e.apply<arith::SubIOp>(range->span.hi, range->span.lo);
    if (!hoist(bound, grid, isArithmetic)) {
      if (!llvm::all_of(*grid.getBody(), mayPrecedeInnerGrid))
        e.error("a grid's bounds can only read memory");
      grid = openGrid(e);
    }
    bindIndex(*name, *range, appendIndex(grid, bound, range->size->value),
              /*isAbsolute=*/false);
  }
  runRegion(statement.body);
}
