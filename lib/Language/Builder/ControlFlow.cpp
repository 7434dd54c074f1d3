//===- ControlFlow.cpp - Builds branches and loops ------------------------===//
//
// While a loop is being built, placeholders stand for what it carries. The
// compiler's analyses, which the builder asks, then never enter half a loop.
//
//===----------------------------------------------------------------------===//

#include "Builder/Evaluator.h"
#include "Builder/Shapes.h"
#include "Builder/Types.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/PatternMatch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tile;
using namespace tile::language;

static SmallVector<Value> getValues(ArrayRef<Tile> tiles) {
  return llvm::map_to_vector(tiles,
                             [](const Tile &tile) { return tile->value; });
}

static SmallVector<Type> getTypes(ArrayRef<Tile> tiles) {
  return llvm::to_vector(ValueRange(getValues(tiles)).getTypes());
}

/// Tiles with the axes of `like`.
static SmallVector<Tile> wrap(Emitter &e, ValueRange values,
                              ArrayRef<Tile> like) {
  SmallVector<Tile> tiles;
  for (auto [value, model] : llvm::zip_equal(values, like))
    tiles.push_back(makeTile(e, value, model->axes));
  return tiles;
}

static Operation *createPlaceholders(Emitter &e, ArrayRef<Tile> like) {
  return UnrealizedConversionCastOp::create(e, getTypes(like), ValueRange());
}

static SmallVector<Tile> pick(ArrayRef<Tile> tiles, ArrayRef<size_t> numbers) {
  return llvm::map_to_vector(numbers,
                             [&](size_t number) { return tiles[number]; });
}

SmallVector<Tile> Evaluator::getState(const Stmt &statement) {
  SmallVector<Tile> tiles;
  for (const Declaration *name : statement.assigned)
    llvm::append_range(tiles, flatten(frame->values.lookup(name)));
  return tiles;
}

void Evaluator::setState(const Stmt &statement, ArrayRef<Tile> tiles) {
  for (const Declaration *name : statement.assigned)
    frame->values[name] = unflatten(frame->values.lookup(name), tiles);
}

void Evaluator::runRegion(const Body &body) {
  llvm::SaveAndRestore inside(frame->regions, frame->regions + 1);
  run(body);
}

void Evaluator::runIf(const Stmt &branch) {
  Object given = evaluate(*branch.values[0]);
  if (std::optional<bool> truth = given.getTruth())
    return run(*truth ? branch.body : branch.otherwise);
  Value condition = toCondition(*branch.values[0], given);
  if (!condition)
    return;

  SmallVector<Tile> state = getState(branch);
  auto draft = scf::IfOp::create(e, condition, /*withElseRegion=*/true);
  std::array<SmallVector<Tile>, 2> results;
  for (auto [region, result] : llvm::zip_equal(draft->getRegions(), results)) {
    e.setInsertionPointToStart(&region.front());
    runRegion(region.getRegionNumber() == 0 ? branch.body : branch.otherwise);
    result = getState(branch);
    setState(branch, state);
  }
  auto changed = llvm::filter_to_vector(llvm::seq(state.size()), [&](size_t n) {
    return results[0][n] != state[n] || results[1][n] != state[n];
  });
  e.setInsertionPointAfter(draft);
  auto op = scf::IfOp::create(e, getTypes(pick(state, changed)), condition,
                              /*addThenBlock=*/false, /*addElseBlock=*/false);
  for (unsigned side : {0, 1}) {
    if (side == 1 && changed.empty() && branch.otherwise.empty())
      break;
    op->getRegion(side).takeBody(draft->getRegion(side));
    op->getRegion(side).front().getTerminator()->setOperands(
        getValues(pick(results[side], changed)));
  }
  draft.erase();
  for (auto [number, result] : llvm::zip_equal(changed, op.getResults()))
    state[number] = makeTile(e, result, state[number]->axes);
  setState(branch, state);
}

void Evaluator::runWhile(const Stmt &loop) {
  SmallVector<Tile> initial = getState(loop);
  SmallVector<Type> types = getTypes(initial);
  auto op = scf::WhileOp::create(e, types, getValues(initial));
  e.sizes.noteCarried(initial);
  for (Region &region : op->getRegions()) {
    Block *block = e.createBlock(
        &region, {}, types, SmallVector<Location>(types.size(), e.getLoc()));
    Operation *placeholders = createPlaceholders(e, initial);
    setState(loop, wrap(e, placeholders->getResults(), initial));
    if (&region == &op.getBefore()) {
      Value condition = toCondition(*loop.values[0], evaluate(*loop.values[0]));
      scf::ConditionOp::create(e,
                               condition ? condition : toTile(e, false)->value,
                               placeholders->getResults());
    } else {
      runRegion(loop.body);
      scf::YieldOp::create(e, getValues(getState(loop)));
    }
    placeholders->replaceAllUsesWith(block->getArguments());
  }
  e.setInsertionPointAfter(op);
  setState(loop, wrap(e, op.getResults(), initial));
}

void Evaluator::addMerge(const Stmt &loop, const Object &merge) {
  SmallVector<Tile> state = getState(loop);
  auto variables =
      llvm::map_to_vector(loop.assigned, [&](const Declaration *name) {
        return frame->values.lookup(name);
      });
  Object model = variables.size() == 1 ? variables[0] : makeList(e, variables);
  if (model && state.empty())
    e.error("this loop assigns no 'var', so there is nothing to merge");
  if (!model || state.empty())
    return;

  auto op = MergeOp::create(e, getTypes(state), getValues(state));
  OpBuilder::InsertionGuard guard(e);
  Block *block = e.createBlock(&op.getRegion());
  auto addState = [&] {
    for (Type type : op.getResultTypes())
      block->addArgument(type, e.getLoc());
    SmallVector<Tile> tiles =
        wrap(e, block->getArguments().take_back(state.size()), state);
    ArrayRef<Tile> left = tiles;
    return unflatten(model, left);
  };
  Object merged = conform(e, call(merge, {{addState(), addState()}}), model,
                          "the merged state");
  if (!merged)
    return;
  YieldOp::create(e, getValues(flatten(merged)));
  if (!isMemoryEffectFree(op))
    e.error("a merge function cannot read or write arrays; read them before "
            "the loop");
  setState(loop, wrap(e, op.getResults(), state));
}

void Evaluator::runFor(const Stmt &loop) {
  Object sequence = evaluate(*loop.values[0]);
  if (sequence.is<List>() && loop.hints.empty())
    return runUnrolled(loop, sequence);
  SmallVector<Object> hints =
      evaluateHints(loop.hints, "a loop", {"stages?", "split?", "merge?"});
  if (!loop.hints.empty() && failed(e.requireGrid("pipeline or split a loop")))
    return;
  std::optional<Iteration> range = evaluateIteration(loop, 0, sequence);
  if (!range) {
    frame->values[loop.names[0]] = nullptr;
    return runRegion(loop.body);
  }

  Span span = range->span;
  if (range->isReversed)
    span = {e.getIndex(0), e.apply<arith::SubIOp>(span.hi, span.lo)};
  SmallVector<Tile> state = getState(loop);
  auto op =
      scf::ForOp::create(e, span.lo, span.hi, e.getIndex(range->size->value));
  e.setInsertionPointToStart(op.getBody());
  Operation *placeholders = createPlaceholders(e, state);
  SmallVector<Tile> before = wrap(e, placeholders->getResults(), state);
  setState(loop, before);
  bindIndex(*loop.names[0], *range, op.getInductionVar(), !range->isReversed);
  runRegion(loop.body);
  SmallVector<Tile> after = getState(loop);

  bool merges = !hints[2].is<None>();
  auto carried = llvm::filter_to_vector(llvm::seq(state.size()), [&](size_t n) {
    return merges || before[n] != after[n];
  });
  e.sizes.noteCarried(pick(state, carried));
  IRRewriter rewriter(e.getContext());
  op = cast<scf::ForOp>(*op.replaceWithAdditionalYields(
      rewriter, getValues(pick(state, carried)),
      /*replaceInitOperandUsesInLoop=*/false,
      [&](OpBuilder &, Location, ArrayRef<BlockArgument>) {
        return getValues(pick(after, carried));
      }));
  e.setInsertionPointAfter(op);
  SmallVector<Value> actual = getValues(state);
  for (auto [number, argument, result] :
       llvm::zip_equal(carried, op.getRegionIterArgs(), op.getResults())) {
    actual[number] = argument;
    state[number] = makeTile(e, result, state[number]->axes);
  }
  placeholders->replaceAllUsesWith(actual);
  setState(loop, state);

  (void)setCount(e, op, kStagesAttr, hints[0], 1, kMaxStages);
  (void)setCount(e, op, kSplitAttr, hints[1], 0, kMaxSplit);
  if (merges)
    addMerge(loop, hints[2]);
}
