//===- SkewProducts.cpp - Moves a loop's last product to the next trip ----===//
//
// In a loop of the form
//
//   s = a * b;  p, c = f(s, c);  c += p * d
//
// the tensor cores would idle during f. Skewed, an iteration starts its own
// first product and then the last one of the iteration before, and computes f
// while that runs. Warpgroups start the pair in turns, so that each group's f
// also falls into the time of the others' products.
//
//===----------------------------------------------------------------------===//

#include "PassSupport.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_SKEWPRODUCTSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

static constexpr int64_t kGroupWarps = 4;
/// What addresses, descriptors and counters take.
static constexpr int64_t kWorkingRegisters = 16;

namespace {

using Ops = llvm::SetVector<Operation *>;

class Skewer {
public:
  Skewer(scf::ForOp loop, GemmOp first, GemmOp last)
      : loop(loop), first(first), last(last), builder(loop),
        loc(loop.getLoc()) {}

  /// Divides the body into its parts, or says why the loop must stay as it is.
  llvm::Error plan(int64_t registers);
  /// `groups` warpgroups run the loop.
  void rewrite(int64_t groups);

private:
  llvm::Error findDelayed();
  void orderTheRest();
  int64_t countLiveRegisters();

  void clone(ArrayRef<Operation *> ops, IRMapping &mapping) {
    for (Operation *op : ops)
      builder.clone(*op, mapping);
  }
  /// A state is what the loop carried, with the last product's accumulator in
  /// place of its result, and then that product's A.
  SmallVector<Value> getState(const IRMapping &mapping);
  Value runDelayed(ValueRange state);

  scf::ForOp loop;
  GemmOp first;
  GemmOp last;
  OpBuilder builder;
  Location loc;
  /// Which of the carried values is the last product's result.
  unsigned sum = 0;
  /// The body: up to the first product, the last one with its slots, and what
  /// is left.
  SmallVector<Operation *> leading;
  SmallVector<Operation *> delayed;
  SmallVector<Operation *> rest;
};

} // namespace

/// The ops of `block` that depend on `value`.
static Ops getDependents(Value value, Block *block) {
  Ops ops;
  auto addUsers = [&](auto users) {
    for (Operation *user : users)
      ops.insert(block->findAncestorOpInBlock(*user));
  };
  addUsers(value.getUsers());
  size_t visited = 0;
  while (visited < ops.size())
    addUsers(ops[visited++]->getUsers());
  return ops;
}

llvm::Error Skewer::findDelayed() {
  Ops ops;
  ops.insert(last);
  if (!loop.isDefinedOutsideOfLoop(last.getB())) {
    auto slot = last.getB().getDefiningOp<SlotOp>();
    auto receive = slot ? slot.getIndex().getDefiningOp<ReceiveOp>() : nullptr;
    if (!receive || !loop->isAncestor(receive) || !slot->hasOneUse() ||
        !receive->hasOneUse())
      return refuse("the last product's B is not a slot of its own");
    // The producer may have to fill the next one before what the first product
    // waits for.
    if (receive.getChannel().getDefiningOp<ChannelOp>().getSlots() < 2)
      return refuse("the last product's B has only one slot");
    ops.insert_range(std::array<Operation *, 2>{slot, receive});
    for (ReleaseOp release : loop.getOps<ReleaseOp>())
      if (release.getChannel() == receive.getChannel())
        ops.insert(release);
  }

  // The first product's slots are released as soon as it alone has finished.
  Operation *split = first->getNextNode();
  while (isa<ReleaseOp>(split))
    split = split->getNextNode();
  for (Operation &op : loop.getBody()->without_terminator())
    (ops.contains(&op)           ? delayed
     : op.isBeforeInBlock(split) ? leading
                                 : rest)
        .push_back(&op);
  return llvm::Error::success();
}

/// The running product owns the registers of its accumulator and of its A, so
/// what computes their next values comes last.
void Skewer::orderTheRest() {
  Ops needSum = getDependents(loop.getRegionIterArg(sum), loop.getBody());
  Ops makeA;
  Operation *op = last.getA().getDefiningOp();
  for (; op && op->getNumOperands() == 1 && op->hasOneUse() &&
         llvm::is_contained(rest, op);
       op = op->getOperand(0).getDefiningOp()) {
    makeA.insert(op);
    if (op->hasTrait<OpTrait::Elementwise>())
      break;
  }
  auto getRank = [&](Operation *part) {
    return makeA.contains(part) ? 2 : needSum.contains(part);
  };
  if (llvm::all_of(rest, [&](Operation *part) {
        return getRank(part) == 0 || isMemoryEffectFree(part);
      }))
    llvm::sort(rest, [&](Operation *a, Operation *b) {
      return getRank(a) == getRank(b) ? a->isBeforeInBlock(b)
                                      : getRank(a) < getRank(b);
    });
}

int64_t Skewer::countLiveRegisters() {
  SmallVector<Value> live = {first, first.getA(), last.getA()};
  llvm::append_range(live, loop.getRegionIterArgs());
  int64_t count = 0;
  for (Value value : live)
    if (isa<TensorType>(value.getType()))
      count += countRegisters(getLayout(value), value.getType());
  return count;
}

llvm::Error Skewer::plan(int64_t registers) {
  if (loop.getUnsignedCmp())
    return refuse("its index is unsigned");
  if (!collect<BarrierOp>(loop).empty() ||
      llvm::any_of(getMemoryUses(loop), [](const MemoryUse &use) {
        return use.isWrite && use.isShared();
      }))
    return refuse("its warps exchange data");
  if (!isa<TensorType>(last.getA().getType()))
    return refuse("the last product's A is not in registers");
  if (!last->hasOneUse() ||
      *last->user_begin() != loop.getBody()->getTerminator())
    return refuse("the last product's result is needed in its own iteration");
  sum = last->use_begin()->getOperandNumber();
  if (!last.getC().hasOneUse() || (isa<BlockArgument>(last.getC()) &&
                                   last.getC() != loop.getRegionIterArg(sum)))
    return refuse("the last product's accumulator is also needed elsewhere");
  if (llvm::Error error = findDelayed())
    return error;
  Ops needSum = getDependents(loop.getRegionIterArg(sum), loop.getBody());
  if (llvm::any_of(leading,
                   [&](Operation *op) { return needSum.contains(op); }))
    return refuse("the first product waits for the last one's result");
  if (int64_t needed = countLiveRegisters() + kWorkingRegisters;
      needed > registers)
    return refuse("that needs {0} registers, but the limit is {1}", needed,
                  registers);
  orderTheRest();
  return llvm::Error::success();
}

SmallVector<Value> Skewer::getState(const IRMapping &mapping) {
  SmallVector<Value> state(loop.getYieldedValues());
  state[sum] = last.getC();
  state.push_back(last.getA());
  for (Value &value : state)
    value = mapping.lookupOrDefault(value);
  return state;
}

Value Skewer::runDelayed(ValueRange state) {
  IRMapping mapping;
  clone(delayed, mapping);
  auto product = mapping.lookup(last.getResult()).getDefiningOp<GemmOp>();
  product.getAMutable().assign(state.back());
  product.getCMutable().assign(state[sum]);
  return product;
}

void Skewer::rewrite(int64_t groups) {
  Value lower = loop.getLowerBound();
  Value upper = loop.getUpperBound();
  Facts facts;
  Value runs = facts.get(lower).max < facts.get(upper).min
                   ? createInteger(builder, loc, builder.getI1Type(), -1)
                   : arith::CmpIOp::create(
                         builder, loc, arith::CmpIPredicate::slt, lower, upper);
  auto branch = scf::IfOp::create(builder, loc, loop.getResultTypes(), runs,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  builder.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(builder, loc, loop.getInitArgs());

  builder.setInsertionPointToStart(branch.thenBlock());
  IRMapping start;
  start.map(loop.getInductionVar(), lower);
  start.map(loop.getRegionIterArgs(), loop.getInitArgs());
  clone(leading, start);
  clone(rest, start);

  auto buildBody = [&](OpBuilder &, Location, Value index, ValueRange state) {
    IRMapping mapping;
    mapping.map(loop.getInductionVar(), index);
    mapping.map(loop.getRegionIterArgs(), state.drop_back());
    clone(leading, mapping);
    mapping.map(loop.getRegionIterArg(sum), runDelayed(state));
    if (groups > 1) {
      OpBuilder turn(mapping.lookup(first.getOperation()));
      TakeTurnOp::create(turn, loc, groups);
      PassTurnOp::create(builder, loc, groups);
    }
    clone(rest, mapping);
    scf::YieldOp::create(builder, loc, getState(mapping));
  };
  Value second =
      builder.createOrFold<arith::AddIOp>(loc, lower, loop.getStep());
  auto skewed = scf::ForOp::create(builder, loc, second, upper, loop.getStep(),
                                   getState(start), buildBody);

  SmallVector<Value> results(skewed.getResults().drop_back());
  results[sum] = runDelayed(skewed.getResults());
  scf::YieldOp::create(builder, loc, results);
  loop->replaceAllUsesWith(branch);
  loop.erase();
}

/// Returns true if the loop was skewed.
static bool skewLoop(scf::ForOp loop, int64_t groups, int64_t registers) {
  SmallVector<GemmOp> gemms = collect<GemmOp>(loop);
  if (gemms.size() != 2 || !llvm::all_of(gemms, [&](GemmOp gemm) {
        return isAsynchronous(gemm) && gemm->getParentOp() == loop;
      }))
    return false;
  if (!getDependents(gemms[0], loop.getBody())
           .contains(gemms[1].getA().getDefiningOp()))
    return false;
  Skewer skewer(loop, gemms[0], gemms[1]);
  if (llvm::Error error = skewer.plan(registers)) {
    explainRefusal(loop, "the products are not skewed: " +
                             llvm::toString(std::move(error)));
    return false;
  }
  explainChoice(loop, "the last product runs during the next iteration");
  skewer.rewrite(groups);
  return true;
}

static LogicalResult skewProducts(LaunchOp launch) {
  for (RolesOp roles : launch.getOps<RolesOp>()) {
    int64_t groups = roles.getWarps().front() / kGroupWarps;
    int64_t registers = roles.getRegisters()
                            ? roles.getRegisters()->front()
                            : getRegisterLimit(launch.getThreads());
    bool isSkewed = false;
    for (scf::ForOp loop : collect<scf::ForOp>(roles))
      isSkewed |= skewLoop(loop, groups, registers);
    if (!isSkewed || groups == 1)
      continue;
    Block &consumers = roles.getRegion(0).front();
    auto builder = OpBuilder::atBlockBegin(&consumers);
    PassTurnOp::create(builder, roles.getLoc(), groups, /*outermost=*/true);
    builder.setInsertionPointToEnd(&consumers);
    TakeTurnOp::create(builder, roles.getLoc(), groups, /*outermost=*/true);
  }
  return success();
}

namespace {
struct SkewProductsPass : tile::impl::SkewProductsPassBase<SkewProductsPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, skewProducts);
  }
};
} // namespace
