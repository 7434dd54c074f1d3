//===- PeelInterior.cpp - A path without guards for interior tiles --------===//

#include "Grid/Segments.h"
#include "PassSupport.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/PatternMatch.h"
#include "tile/Dialect/Tile/IR/IndexedAccess.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_PEELINTERIORPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

static AccessAttr getAccess(Operation *op) {
  return cast<AccessOpInterface>(op).getAccessAttr();
}

/// The window of a guarded access to global memory that some tile could pass
/// without its guards.
static std::optional<TileWindow> getGuardedWindow(Operation *op) {
  std::optional<TileWindow> window;
  if (auto access = dyn_cast<AccessOpInterface>(op);
      access && !IndexedAccess::match(op))
    window = access.getWindow();
  if (!window || !isGlobalMemRef(window->getType()) ||
      getLocatedAttr(window->getType()) || !getAccess(op).isGuarded() ||
      window->shape.empty())
    return std::nullopt;
  for (auto [axis, extent] : llvm::zip_equal(window->dims, window->shape))
    if (!window->getType().isDynamicDim(axis) &&
        window->getType().getDimSize(axis) < extent)
      return std::nullopt;
  return window;
}

static Value createInteriorTest(OpBuilder &builder, Operation *op,
                                const TileWindow &window) {
  auto extents =
      llvm::map_to_vector(llvm::seq(window.getType().getRank()),
                          [&](int64_t axis) { return window.getExtent(axis); });
  return InBoundsOp::create(builder, op->getLoc(), builder.getI1Type(),
                            window.memref, window.indices, extents,
                            getAccess(op));
}

static void dropGuards(Operation *op) {
  AccessAttr access = getAccess(op);
  cast<AccessOpInterface>(op).setAccessAttr(
      AccessAttr::get(op->getContext(), access.getDim(),
                      access.getInteriorWidth(), access.getInteriorWidth(),
                      access.getMatrix(), {}, {}, access.getRealigned()));
}

namespace {

/// Computes scalars of a loop's or a grid's body before that starts.
class StartValues {
public:
  explicit StartValues(Operation *scope) : scope(scope), rewriter(scope) {}

protected:
  bool isKnownAtStart(Value value);
  Value computeAtStart(Value value);
  /// True of a guarded access whose place is known.
  bool canTestAtStart(Operation *op);
  Value testAtStart(Operation *access);

  Operation *scope;
  IRRewriter rewriter;
  DenseMap<Value, bool> knownAtStart;
  IRMapping atStart;
};

/// Gives a grid that only loads, computes elementwise and stores a second body
/// without guards. A branch at each access would keep its loads apart.
class GridPeeler : StartValues {
public:
  using StartValues::StartValues;
  /// Returns the block that keeps the guards, or null if there is no gain.
  Block *run();
};

/// Puts a loop without guards in front of one that has them. The first runs for
/// as long as no guard would fail, and the second does what is left.
class LoopPeeler : StartValues {
public:
  explicit LoopPeeler(scf::ForOp loop) : StartValues(loop), loop(loop) {}

  /// Returns false if nothing could be gained.
  bool run();

private:
  Value createCondition(ArrayRef<Operation *> ops);

  scf::ForOp loop;
};

} // namespace

/// True if `value` can be computed before an iteration, whether or not it runs.
bool StartValues::isKnownAtStart(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || !scope->isAncestor(op))
    return true;
  if (auto found = knownAtStart.find(value); found != knownAtStart.end())
    return found->second;
  bool known =
      op->getNumRegions() == 0 && isPure(op) &&
      llvm::all_of(op->getOperands(), [&](Value operand) {
        return !isa<TensorType>(operand.getType()) && isKnownAtStart(operand);
      });
  return knownAtStart[value] = known;
}

Value StartValues::computeAtStart(Value value) {
  return recompute(rewriter, value, atStart, [&](Value input) {
    Operation *op = input.getDefiningOp();
    return op && scope->isProperAncestor(op);
  });
}

bool StartValues::canTestAtStart(Operation *op) {
  std::optional<TileWindow> window = getGuardedWindow(op);
  return window && isKnownAtStart(window->memref) &&
         llvm::all_of(window->indices,
                      [&](Value index) { return isKnownAtStart(index); });
}

Value StartValues::testAtStart(Operation *access) {
  TileWindow window = getGuardedWindow(access).value();
  window.memref = cast<TypedValue<MemRefType>>(computeAtStart(window.memref));
  for (Value &index : window.indices)
    index = computeAtStart(index);
  return createInteriorTest(rewriter, access, window);
}

Block *GridPeeler::run() {
  constexpr size_t leastAccesses = 3;
  Block *body = &scope->getRegion(0).front();
  auto ops = llvm::to_vector(llvm::make_pointer_range(*body));
  auto accesses = llvm::filter_to_vector(
      ops, [&](Operation *op) { return canTestAtStart(op); });
  if (accesses.size() < leastAccesses || llvm::any_of(ops, [](Operation *op) {
        return op->getNumRegions() > 0 ||
               isa<ReduceOp, ScanOp, ProductOpInterface>(op) ||
               !(isMemoryEffectFree(op) || isa<LoadOp, StoreOp>(op));
      }))
    return nullptr;
  Location loc = scope->getLoc();
  rewriter.setInsertionPointToStart(body);
  Value isInterior = testAtStart(accesses.front());
  for (Operation *access : llvm::drop_begin(accesses))
    isInterior =
        arith::AndIOp::create(rewriter, loc, isInterior, testAtStart(access));
  auto branch =
      scf::IfOp::create(rewriter, loc, isInterior, /*withElseRegion=*/true);
  rewriter.setInsertionPoint(branch.thenYield());
  IRMapping mapping;
  for (Operation *op : ops) {
    rewriter.clone(*op, mapping);
    op->moveBefore(branch.elseYield());
  }
  for (Operation *access : accesses)
    dropGuards(mapping.lookup(access));
  return branch.elseBlock();
}

Value LoopPeeler::createCondition(ArrayRef<Operation *> ops) {
  Value condition = arith::CmpIOp::create(
      rewriter, loop.getLoc(),
      loop.getUnsignedCmp() ? arith::CmpIPredicate::ult
                            : arith::CmpIPredicate::slt,
      atStart.lookup(loop.getInductionVar()), loop.getUpperBound());
  for (Operation *op : ops) {
    auto branch = dyn_cast<scf::IfOp>(op);
    Value holds =
        branch ? computeAtStart(branch.getCondition()) : testAtStart(op);
    condition =
        arith::AndIOp::create(rewriter, loop.getLoc(), condition, holds);
  }
  return condition;
}

bool LoopPeeler::run() {
  SmallVector<Operation *> ops;
  loop.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    // What stands under the program's own conditions may seldom run.
    if (auto branch = dyn_cast<scf::IfOp>(op)) {
      if (!op->hasAttr(kSteadyAttr) || !isKnownAtStart(branch.getCondition()))
        return WalkResult::skip();
      ops.push_back(op);
    } else if (canTestAtStart(op)) {
      ops.push_back(op);
    }
    return WalkResult::advance();
  });
  if (ops.empty())
    return false;

  auto inits = llvm::to_vector(llvm::concat<Value>(
      loop->getOperands().take_front(), loop.getInitArgs()));
  auto buildTest = [&](OpBuilder &, Location loc, ValueRange arguments) {
    atStart.map(loop.getBody()->getArguments(), arguments);
    scf::ConditionOp::create(rewriter, loc, createCondition(ops), arguments);
  };
  auto buildBody = [&](OpBuilder &, Location loc, ValueRange arguments) {
    IRMapping mapping;
    mapping.map(loop.getBody()->getArguments(), arguments);
    for (Operation &op : loop.getBody()->without_terminator())
      rewriter.clone(op, mapping);
    SmallVector<Value> next = {
        arith::AddIOp::create(rewriter, loc, arguments[0], loop.getStep())};
    for (Value value : loop.getYieldedValues())
      next.push_back(mapping.lookupOrDefault(value));
    scf::YieldOp::create(rewriter, loc, next);

    for (Operation *op : llvm::reverse(ops)) {
      auto branch = dyn_cast<scf::IfOp>(mapping.lookup(op));
      if (!branch) {
        dropGuards(mapping.lookup(op));
        continue;
      }
      scf::YieldOp yield = branch.thenYield();
      rewriter.inlineBlockBefore(branch.thenBlock(), branch);
      rewriter.replaceOp(branch, yield.getOperands());
      rewriter.eraseOp(yield);
    }
  };
  auto interior = scf::WhileOp::create(rewriter, loop.getLoc(),
                                       ValueRange(inits).getTypes(), inits,
                                       buildTest, buildBody);
  loop.setLowerBound(interior.getResult(0));
  loop.getInitArgsMutable().assign(interior.getResults().drop_front());
  return true;
}

/// Branches between an access and a copy of it without guards.
static void branchOnInterior(Operation *op, const TileWindow &window) {
  OpBuilder builder(op);
  auto branch = scf::IfOp::create(builder, op->getLoc(), op->getResultTypes(),
                                  createInteriorTest(builder, op, window),
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  for (Block *block : {branch.thenBlock(), branch.elseBlock()}) {
    builder.setInsertionPointToStart(block);
    scf::YieldOp::create(builder, op->getLoc(),
                         builder.clone(*op)->getResults());
  }
  dropGuards(&branch.thenBlock()->front());
  op->replaceAllUsesWith(branch);
  op->erase();
}

static LogicalResult peelInterior(LaunchOp launch) {
  // It is so short that fetching its code takes longer than running its guards.
  if (llvm::any_of(launch.getOps<GridOp>(), joinsSegments))
    return success();
  SmallVector<Operation *> ops = collect<Operation *>(launch);
  DenseSet<Block *> edges;
  // Peeling a loop of loops would double them too, for little.
  auto holdsLongLoop = [](scf::ForOp loop) {
    return loop.getBody()
        ->walk([](LoopLikeOpInterface inner) {
          return inner->walk([](Operation *op) {
            return getGuardedWindow(op) || op->hasAttr(kSteadyAttr) ||
                           isa<InBoundsOp>(op)
                       ? WalkResult::interrupt()
                       : WalkResult::advance();
          });
        })
        .wasInterrupted();
  };
  for (scf::ForOp loop : collect<scf::ForOp>(launch))
    if (!holdsLongLoop(loop) && LoopPeeler(loop).run())
      edges.insert(loop.getBody());
  for (GridOp grid : launch.getOps<GridOp>())
    if (Block *edge = GridPeeler(grid).run())
      edges.insert(edge);

  for (Operation *op : ops) {
    std::optional<TileWindow> window = getGuardedWindow(op);
    if (!window)
      continue;
    // A pipeline's ends and the code for edges run too seldom to be worth more
    // code, unless the guards also narrow the access.
    Operation *parent = op->getParentOp();
    if ((!isa<CopyOp>(op) &&
         getAccess(op).getWidth() < getAccess(op).getInteriorWidth()) ||
        !(edges.contains(op->getBlock()) || parent->hasAttr(kSteadyAttr)))
      branchOnInterior(op, *window);
  }
  eraseDeadOps(launch);
  return success();
}

namespace {
struct PeelInteriorPass : tile::impl::PeelInteriorPassBase<PeelInteriorPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, peelInterior);
  }
};
} // namespace
