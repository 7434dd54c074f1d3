//===- Fusion.cpp - Elementwise ops that share one launch -----------------===//
//
// The ops of a group run one tile at a time, and so give the same result as one
// after the other only if none uses another element of what any of them writes.
//
//===----------------------------------------------------------------------===//

#include "Fusion.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "tile/Dialect/Tile/IR/ArgumentFacts.h"

using namespace mlir;
using namespace tile;
using Access = Elementwise::Operand;

static Value getRoot(Value memref) {
  while (auto view = memref.getDefiningOp<ViewLikeOpInterface>())
    memref = view.getViewSource();
  return memref;
}

static bool mayAlias(Value first, Value second) {
  if (!isa<MemRefType>(first.getType()) || !isa<MemRefType>(second.getType()))
    return false;
  first = getRoot(first);
  second = getRoot(second);
  auto isFresh = [](Value root) {
    return isa_and_present<memref::AllocOp, AllocOp>(root.getDefiningOp());
  };
  auto getFunction = [](Value root) {
    return isa<BlockArgument>(root)
               ? dyn_cast<func::FuncOp>(root.getParentBlock()->getParentOp())
               : nullptr;
  };
  // A launch checks that such arguments do not overlap.
  auto isExclusive = [&](Value root) {
    func::FuncOp function = getFunction(root);
    return function.isPublic() &&
           !function.getArgAttr(cast<BlockArgument>(root).getArgNumber(),
                                kMayAliasAttr);
  };
  for (Value root : {first, second})
    if (!isFresh(root) && !getFunction(root))
      return true;
  return first == second || !(isFresh(first) || isFresh(second) ||
                              (isExclusive(first) && isExclusive(second)));
}

/// True if `accesses` give the same result before and after `op`.
static bool commutes(ArrayRef<Access> accesses, Operation *op) {
  if (isa<cf::AssertOp>(op))
    return true;
  auto effects = getEffectsRecursively(op);
  return effects && llvm::all_of(*effects, [&](const auto &effect) {
           return isa<MemoryEffects::Allocate>(effect.getEffect()) ||
                  (effect.getValue() &&
                   llvm::none_of(accesses, [&](const Access &access) {
                     return (access.isWritten ||
                             !isa<MemoryEffects::Read>(effect.getEffect())) &&
                            mayAlias(access.value, effect.getValue());
                   }));
         });
}

namespace {

class Group {
public:
  /// `anchor` writes `space`, and is not one of the members.
  Group(Operation *anchor, Value space, ValueRange inputs)
      : space(space), last(anchor), ops({anchor}) {
    accesses.push_back({space, getIdentity(), /*isWritten=*/true});
    for (Value input : inputs)
      accesses.push_back({input, AffineMap(), /*isWritten=*/false});
  }
  explicit Group(const Elementwise &first)
      : space(first.operands.back().value), last(first.op) {
    add(first, consumers);
  }

  /// Takes the op that sets the anchor's output, if it can move down.
  void addProducer(ArrayRef<TileSite> sites);
  /// Takes the ops that follow over the same space.
  void addConsumers(ArrayRef<TileSite> sites);

  /// Has each launch check that the members' sizes agree.
  void checkSizes(ImplicitLocOpBuilder &builder) const;
  /// Finishes the tile. `result` is the anchor's, if there is an anchor.
  void emit(ImplicitLocOpBuilder &builder, TileSite &site, Value result = {},
            bool accumulates = false) const;
  /// Notes the memrefs that only the group uses, before its code is made.
  void findTemporaries(function_ref<bool(Operation *)> isOwn);
  SmallVector<Operation *> erase() {
    llvm::for_each(ops, std::mem_fn(&Operation::erase));
    return ops;
  }

  /// Where the group's code goes.
  Operation *getLast() const { return last; }

private:
  AffineMap getIdentity() const {
    return AffineMap::getMultiDimIdentityMap(
        cast<MemRefType>(space.getType()).getRank(), space.getContext());
  }
  std::optional<Elementwise> admit(Operation *op,
                                   ArrayRef<TileSite> sites) const;
  void add(const Elementwise &member, SmallVector<Elementwise, 1> &list) {
    list.push_back(member);
    accesses.append(member.operands);
    ops.push_back(member.op);
  }

  Value space;
  Operation *last;
  SmallVector<Operation *> ops;
  SmallVector<Elementwise, 1> producers, consumers;
  SmallVector<Access> accesses;
  DenseSet<Value> temporaries;
};

} // namespace

std::optional<Elementwise> Group::admit(Operation *op,
                                        ArrayRef<TileSite> sites) const {
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (!structured)
    return std::nullopt;
  Result<Elementwise> member = Elementwise::match(structured);
  if (!member)
    return std::nullopt;
  AffineMap identity = getIdentity();
  bool sharesSpace = false;
  SmallVector<Access> all = accesses;
  all.append(member->operands);
  for (const Access &own : member->operands)
    for (const Access &other : all) {
      bool isSameElement = own.value == other.value && own.map == identity &&
                           other.map == identity;
      sharesSpace |= isSameElement && other.isWritten &&
                     &other < all.begin() + accesses.size();
      if ((own.isWritten || other.isWritten) && !isSameElement &&
          mayAlias(own.value, other.value))
        return std::nullopt;
    }
  if (!sharesSpace || !llvm::all_of(sites, [&](const TileSite &site) {
        return site.admits(*member);
      }))
    return std::nullopt;
  return *member;
}

void Group::addProducer(ArrayRef<TileSite> sites) {
  const Access output = accesses.front();
  Operation *op = last->getPrevNode();
  while (op && commutes(output, op))
    op = op->getPrevNode();
  std::optional<Elementwise> member = op ? admit(op, sites) : std::nullopt;
  if (!member)
    return;
  for (op = op->getNextNode(); op != last; op = op->getNextNode())
    if (!commutes(member->operands, op))
      return;
  add(*member, producers);
}

void Group::addConsumers(ArrayRef<TileSite> sites) {
  // Releasing memory can always wait.
  SmallVector<Operation *> releases;
  for (Operation *op = last->getNextNode(); op; op = op->getNextNode()) {
    if (std::optional<Elementwise> member = admit(op, sites)) {
      add(*member, consumers);
      last = op;
      for (Operation *release : std::exchange(releases, {}))
        release->moveAfter(last);
    } else if (isa<memref::DeallocOp>(op)) {
      releases.push_back(op);
    } else if (!commutes(accesses, op)) {
      return;
    }
  }
}

void Group::findTemporaries(function_ref<bool(Operation *)> isOwn) {
  for (const Access &access : accesses) {
    // From another block, it could carry values between a loop's iterations.
    auto alloc = access.value.getDefiningOp<memref::AllocOp>();
    if (alloc && alloc->getBlock() == last->getBlock() &&
        llvm::all_of(alloc->getUsers(), [&](Operation *user) {
          return isa<memref::DimOp, memref::DeallocOp>(user) ||
                 llvm::is_contained(ops, user) || isOwn(user);
        }))
      temporaries.insert(alloc);
  }
}

void Group::checkSizes(ImplicitLocOpBuilder &builder) const {
  for (const Elementwise &member :
       llvm::concat<const Elementwise>(producers, consumers)) {
    builder.setLoc(member.op->getLoc());
    for (auto [index, access] : llvm::enumerate(member.operands))
      for (auto [dim, result] : llvm::enumerate(access.map.getResults())) {
        auto axis = dyn_cast<AffineDimExpr>(result);
        if (!axis)
          continue;
        Value own = builder.createOrFold<memref::DimOp>(access.value, dim);
        Value wanted =
            builder.createOrFold<memref::DimOp>(space, axis.getPosition());
        if (access.value != space && !isEqualConstantIntOrValue(own, wanted))
          cf::AssertOp::create(builder,
                               arith::CmpIOp::create(builder,
                                                     arith::CmpIPredicate::eq,
                                                     own, wanted),
                               ("axis " + Twine(dim) + " of operand " +
                                Twine(index) + " has the wrong size")
                                   .str());
      }
  }
}

/// `sum + initial`, rounded once to their type.
static Value addTiles(ImplicitLocOpBuilder &builder, Value sum, Value initial) {
  if (matchPattern(initial, m_Zero()) ||
      matchPattern(initial, m_AnyZeroFloat()))
    return sum;
  if (isa<IntegerType>(getElementTypeOrSelf(sum)))
    return arith::AddIOp::create(builder, sum, initial);
  auto rounding = sum.getDefiningOp<arith::TruncFOp>();
  if (!rounding)
    return arith::AddFOp::create(builder, sum, initial);
  Value wide = rounding.getIn();
  return arith::TruncFOp::create(
      builder, sum.getType(),
      arith::AddFOp::create(
          builder, wide,
          arith::ExtFOp::create(builder, wide.getType(), initial)));
}

void Group::emit(ImplicitLocOpBuilder &builder, TileSite &site, Value result,
                 bool accumulates) const {
  for (const Elementwise &member : producers)
    site.apply(builder, member);
  if (accumulates)
    result =
        addTiles(builder, result, site.read(builder, space, getIdentity()));
  if (result)
    site.write(space, result);
  for (const Elementwise &member : consumers)
    site.apply(builder, member);
  site.flush(builder,
             [&](Value memref) { return !temporaries.contains(memref); });
}

SmallVector<Operation *> tile::replaceByGrid(const Elementwise &first) {
  Group group(first);
  group.addConsumers({});
  group.findTemporaries([](Operation *) { return false; });
  ImplicitLocOpBuilder builder(first.op->getLoc(), group.getLast());
  group.checkSizes(builder);
  TileSite site = createGrid(builder, first);
  group.emit(builder, site);
  return group.erase();
}

/// Copies a function's body, and those of the functions that it calls. Returns
/// its results.
static SmallVector<Value> inlineBody(ImplicitLocOpBuilder &builder,
                                     func::FuncOp function,
                                     ValueRange arguments) {
  IRMapping mapping;
  mapping.map(function.getArguments(), arguments);
  for (Operation &original : function.front().without_terminator()) {
    Operation *copy = builder.clone(original, mapping);
    copy->walk([&](Operation *op) {
      op->setLoc(builder.getLoc());
      for (Region &region : op->getRegions())
        for (BlockArgument argument : region.getArguments())
          argument.setLoc(builder.getLoc());
      auto call = dyn_cast<func::CallOp>(op);
      if (!call)
        return;
      ImplicitLocOpBuilder nested(builder.getLoc(), op);
      SmallVector<Value> results =
          inlineBody(nested,
                     SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
                         function, call.getCalleeAttr()),
                     call.getOperands());
      if (op == copy)
        mapping.map(original.getResults(), results);
      op->replaceAllUsesWith(results);
      op->erase();
    });
  }
  return llvm::map_to_vector(
      function.front().getTerminator()->getOperands(),
      [&](Value value) { return mapping.lookup(value); });
}

LogicalResult tile::replaceByKernel(Operation *op, const Problem &problem,
                                    func::FuncOp kernel) {
  Block body;
  ImplicitLocOpBuilder builder(op->getLoc(), op->getContext());
  builder.setInsertionPointToEnd(&body);
  inlineBody(builder, kernel, problem.arguments);

  SmallVector<StoreOp> stores;
  std::vector<TileSite> sites;
  DenseSet<Operation *> own;
  bool writesOtherwise = false;
  body.walk([&](Operation *inner) {
    own.insert(inner);
    for (Value operand : inner->getOperands())
      writesOtherwise |= !isa<StoreOp>(inner) &&
                         isa<MemoryEffectOpInterface>(inner) &&
                         hasEffect<MemoryEffects::Write>(inner, operand) &&
                         getRoot(operand) == getRoot(problem.output);
    if (auto store = dyn_cast<StoreOp>(inner))
      if (auto site = TileSite::get(problem.output, store.getWindow())) {
        stores.push_back(store);
        sites.push_back(*site);
      }
  });
  if (stores.empty() || (writesOtherwise && problem.accumulates))
    return refuse(op) << "its kernel does not store from registers";

  Group group(op, problem.output, ValueRange(problem.arguments).drop_back());
  // Other ops could not follow what a scatter or a copy writes.
  if (!writesOtherwise) {
    group.addProducer(sites);
    group.addConsumers(sites);
  }
  Operation *view = problem.arguments.back().getDefiningOp();
  group.findTemporaries(
      [&](Operation *user) { return own.contains(user) || user == view; });
  builder.setInsertionPoint(group.getLast());
  group.checkSizes(builder);
  op->getBlock()->getOperations().splice(group.getLast()->getIterator(),
                                         body.getOperations());
  for (auto [store, site] : llvm::zip_equal(stores, sites)) {
    builder.setInsertionPoint(store);
    builder.setLoc(op->getLoc());
    group.emit(builder, site, store.getValue(), problem.accumulates);
    store.erase();
  }
  group.erase();
  return success();
}
