//===- DeferStores.cpp - Stores a tile during the next one ----------------===//

#include "PassSupport.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Analysis/Registers.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_DEFERSTORESPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// What addresses, descriptors and counters take.
static constexpr int64_t kWorkingRegisters = 40;

namespace {

class StoreDeferrer {
public:
  explicit StoreDeferrer(scf::ForOp tiles)
      : tiles(tiles), rewriter(tiles), loc(tiles.getLoc()) {}

  /// Finds the product loop and the staged stores that end the body.
  bool match(int64_t registers);
  void rewrite();

private:
  Value compare(arith::CmpIPredicate predicate, Value a, Value b) {
    return rewriter.createOrFold<arith::CmpIOp>(loc, predicate, a, b);
  }
  /// True if `value` is computed among the stores' ops.
  bool isDeferred(Value value) {
    Operation *op = value.getDefiningOp();
    return op && op->getBlock() == tiles.getBody() &&
           !op->isBeforeInBlock(parts.front().front());
  }

  /// Runs a copy of `ops` on `values`, which stand for what is held.
  void cloneWhen(Value condition, ArrayRef<Operation *> ops, ValueRange values);

  scf::ForOp tiles;
  IRRewriter rewriter;
  Location loc;
  scf::ForOp products;
  /// Where the product loop waits for the tensor cores.
  AwaitGemmsOp idle;
  /// The stores' ops, cut before each wait for their buffers.
  SmallVector<SmallVector<Operation *>> parts;
  /// What those need of the iteration that they belong to.
  llvm::SetVector<Value> held;
};

} // namespace

static bool isPartOfStagedStore(Operation *op) {
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return !branch.elseBlock() &&
           llvm::all_of(branch.thenBlock()->without_terminator(),
                        llvm::IsaPred<TmaStoreOp>);
  auto store = dyn_cast<StoreOp>(op);
  return isa<AwaitStoresOp, TmaStoreOp>(op) ||
         (op->getNumRegions() == 0 && isPure(op)) ||
         (store && store.getTarget().getDefiningOp<SlotOp>());
}

bool StoreDeferrer::match(int64_t registers) {
  for (Operation &op : tiles.getBody()->without_terminator()) {
    if (isa<AwaitStoresOp>(op))
      parts.emplace_back();
    if (!parts.empty())
      parts.back().push_back(&op);
    else if (auto loop = dyn_cast<scf::ForOp>(op); loop && !products)
      products = loop;
  }
  if (parts.empty() || tiles.getNumResults() > 0 || !products ||
      products.getUnsignedCmp())
    return false;
  for (AwaitGemmsOp await : products.getOps<AwaitGemmsOp>())
    idle = await;
  if (!idle || idle.getPending() == 0)
    return false;

  for (ArrayRef<Operation *> part : parts)
    for (Operation *op : part) {
      if (!isPartOfStagedStore(op))
        return false;
      op->walk([&](Operation *nested) {
        for (Value operand : nested->getOperands())
          if (!tiles.isDefinedOutsideOfLoop(operand) && !isDeferred(operand))
            held.insert(operand);
      });
    }
  for (Value value : llvm::concat<Value>(ValueRange(held.getArrayRef()),
                                         products.getResults())) {
    if (isa<MemRefType>(value.getType()))
      return false;
    if (isa<TensorType>(value.getType()))
      registers -= countRegisters(getLayout(value), value.getType());
  }
  return registers >= kWorkingRegisters &&
         !held.contains(tiles.getInductionVar());
}

void StoreDeferrer::cloneWhen(Value condition, ArrayRef<Operation *> ops,
                              ValueRange values) {
  if (matchPattern(condition, m_Zero()))
    return;
  auto branch = scf::IfOp::create(rewriter, loc, condition);
  OpBuilder::InsertionGuard guard(rewriter);
  rewriter.setInsertionPointToStart(branch.thenBlock());
  IRMapping mapping;
  mapping.map(held.getArrayRef(), values);
  // A part may use what an earlier one computed.
  for (Operation *op : ops)
    cloneWithInputs(rewriter, op, mapping,
                    [&](Value value) { return isDeferred(value); });
}

void StoreDeferrer::rewrite() {
  using Predicate = arith::CmpIPredicate;
  SmallVector<Value> nothing;
  for (Value value : held)
    nothing.push_back(arith::ConstantOp::create(
        rewriter, loc, rewriter.getZeroAttr(value.getType())));
  nothing.push_back(createInteger(rewriter, loc, rewriter.getI1Type(), 0));
  SmallVector<Value> yielded(held.getArrayRef());
  yielded.push_back(createInteger(rewriter, loc, rewriter.getI1Type(), -1));
  tiles = cast<scf::ForOp>(**tiles.replaceWithAdditionalYields(
      rewriter, nothing, /*replaceInitOperandUsesInLoop=*/false,
      [&](OpBuilder &, Location, ArrayRef<BlockArgument>) { return yielded; }));
  ValueRange previous = tiles.getRegionIterArgs().take_back(nothing.size());
  ValueRange last = tiles.getResults().take_back(nothing.size());

  // Part i goes into iteration i of the product loop, or behind a shorter loop.
  Value lower = products.getLowerBound();
  Value upper = products.getUpperBound();
  Operation *afterProducts = products->getNextNode();
  while (isa<AwaitGemmsOp>(afterProducts))
    afterProducts = afterProducts->getNextNode();
  for (auto [index, part] : llvm::enumerate(parts)) {
    rewriter.setInsertionPoint(products);
    Value offset = rewriter.createOrFold<arith::MulIOp>(
        loc, products.getStep(),
        createInteger(rewriter, loc, lower.getType(), index));
    Value turn = rewriter.createOrFold<arith::AddIOp>(loc, lower, offset);
    Value isMissed = rewriter.createOrFold<arith::OrIOp>(
        loc, compare(Predicate::sge, lower, upper),
        compare(Predicate::uge, offset,
                rewriter.createOrFold<arith::SubIOp>(loc, upper, lower)));
    auto ifHeld = [&](Value condition) {
      return rewriter.createOrFold<arith::AndIOp>(loc, previous.back(),
                                                  condition);
    };
    rewriter.setInsertionPoint(idle);
    cloneWhen(ifHeld(compare(Predicate::eq, products.getInductionVar(), turn)),
              part, previous.drop_back());
    rewriter.setInsertionPoint(afterProducts);
    cloneWhen(ifHeld(isMissed), part, previous.drop_back());
  }

  auto ops = llvm::to_vector(llvm::make_pointer_range(
      llvm::make_range(parts.front().front()->getIterator(),
                       tiles.getBody()->getTerminator()->getIterator())));
  rewriter.setInsertionPointAfter(tiles);
  cloneWhen(last.back(), ops, last.drop_back());
  for (Operation *op : llvm::reverse(ops))
    rewriter.eraseOp(op);
}

static LogicalResult deferStores(LaunchOp launch) {
  // A block with one tile has no next one.
  if (!launch.getBlocks() ||
      Facts().get(launch.getBlocks()).max <= getTarget(launch).multiprocessors)
    return success();
  for (RolesOp roles : launch.getOps<RolesOp>()) {
    for (scf::ForOp tiles :
         llvm::to_vector(roles.getRegion(0).getOps<scf::ForOp>())) {
      StoreDeferrer deferrer(tiles);
      if (!deferrer.match(getRegisterBudget(tiles)))
        continue;
      explainChoice(launch,
                    "each tile is stored during the next one's products");
      deferrer.rewrite();
    }
  }
  return success();
}

namespace {
struct DeferStoresPass : tile::impl::DeferStoresPassBase<DeferStoresPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, deferStores);
  }
};
} // namespace
