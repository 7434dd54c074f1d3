//===- Dependences.cpp - Which ops touch the same memory ------------------===//

#include "tile/Dialect/Tile/Analysis/Dependences.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "tile/Dialect/Tile/IR/ArgumentFacts.h"
#include "tile/Dialect/Tile/IR/IndexedAccess.h"

using namespace mlir;
using namespace tile;

SmallVector<OpOperand *> tile::getIncomingOperands(Value value) {
  Operation *op = value.getDefiningOp();
  if (auto select = dyn_cast_if_present<arith::SelectOp>(op))
    return {&select.getTrueValueMutable(), &select.getFalseValueMutable()};
  auto branch = dyn_cast_if_present<RegionBranchOpInterface>(
      op ? op : value.getParentBlock()->getParentOp());
  if (!branch)
    return {};
  RegionBranchInverseSuccessorMapping incoming;
  branch.getSuccessorInputOperandMapping(incoming);
  SmallVector<OpOperand *> operands = incoming.lookup(value);
  // The mapping's order follows addresses, which would make compiling vary.
  llvm::sort(operands, [&](OpOperand *a, OpOperand *b) {
    auto getPlace = [&](Operation *owner) {
      return owner == branch ? 0
                             : 1 + owner->getParentRegion()->getRegionNumber();
    };
    return getPlace(a->getOwner()) < getPlace(b->getOwner());
  });
  return operands;
}

SmallVector<Value> tile::getOrigins(Value value) {
  Operation *op = value.getDefiningOp();
  if (isa_and_present<ViewLikeOpInterface, memref::TransposeOp>(op) &&
      !value.getType().isIndex())
    return {op->getOperand(0)};
  return llvm::map_to_vector(getIncomingOperands(value),
                             [](OpOperand *operand) { return operand->get(); });
}

SmallVector<Value> tile::getRoots(Value memref) {
  SmallVector<Value> roots;
  llvm::SmallSetVector<Value, 8> reached;
  reached.insert(memref);
  for (size_t next = 0; next < reached.size(); ++next) {
    SmallVector<Value> origins = getOrigins(reached[next]);
    if (origins.empty())
      roots.push_back(reached[next]);
    reached.insert_range(origins);
  }
  return roots;
}

llvm::SetVector<Value> tile::getAliases(Value memref) {
  llvm::SetVector<Value> aliases;
  aliases.insert(memref);
  for (size_t next = 0; next < aliases.size(); ++next) {
    Value value = aliases[next];
    aliases.insert_range(getOrigins(value));
    for (Operation *user : value.getUsers()) {
      Operation *op =
          user->hasTrait<OpTrait::IsTerminator>() ? user->getParentOp() : user;
      SmallVector<Value> defined(op->getResults());
      for (Region &region : op->getRegions())
        llvm::append_range(defined, region.getArguments());
      for (Value candidate : defined)
        if (llvm::is_contained(getOrigins(candidate), value))
          aliases.insert(candidate);
    }
  }
  return aliases;
}

static SmallVector<MemoryUse> getDeclaredUses(Operation *op) {
  SmallVector<MemoryUse> uses;
  op->walk([&](MemoryEffectOpInterface nested) {
    SmallVector<MemoryEffects::EffectInstance> effects;
    nested.getEffects(effects);
    for (const MemoryEffects::EffectInstance &effect : effects) {
      bool isWrite = isa<MemoryEffects::Write>(effect.getEffect());
      if (!effect.getValue() ||
          !(isWrite || isa<MemoryEffects::Read>(effect.getEffect())))
        continue;
      for (Value root : getRoots(effect.getValue()))
        if (MemoryUse use{root, isWrite}; !llvm::is_contained(uses, use))
          uses.push_back(use);
    }
  });
  return uses;
}

SmallVector<MemoryUse> tile::getMemoryUses(Operation *op) {
  SmallVector<MemoryUse> uses = getDeclaredUses(op);
  // An atomic with an order stands for what other iterations write, and so no
  // access to such memory may pass it.
  auto grid = op->getParentOfType<GridOp>();
  auto isOrdered = [](AtomicRMWOp atomic) {
    return WalkResult(success(atomic.getOrder() == MemoryOrder::Relaxed));
  };
  if (grid && !uses.empty() && op->walk(isOrdered).wasInterrupted())
    for (const MemoryUse &use : getDeclaredUses(grid))
      if (use.isWrite && isGlobalMemRef(use.root.getType()) &&
          !llvm::is_contained(uses, use))
        uses.push_back(use);
  return uses;
}

static bool isMarkedMayAlias(BlockArgument argument) {
  auto function =
      dyn_cast<FunctionOpInterface>(argument.getOwner()->getParentOp());
  return !function ||
         function.getArgAttr(argument.getArgNumber(), kMayAliasAttr);
}

bool tile::mayOverlap(Value a, Value b) {
  if (a == b)
    return true;
  if (isa<BlockArgument>(a) && isa<BlockArgument>(b))
    return isMarkedMayAlias(cast<BlockArgument>(a)) ||
           isMarkedMayAlias(cast<BlockArgument>(b));
  auto first = a.getDefiningOp<AllocOp>();
  auto second = b.getDefiningOp<AllocOp>();
  if (!first || !second || !first.getOffset() || !second.getOffset())
    return false;
  auto getEnd = [](AllocOp alloc) {
    return *alloc.getOffset() +
           alloc.getSlots().value_or(1) * getBufferBytes(alloc.getType());
  };
  return *first.getOffset() < getEnd(second) &&
         *second.getOffset() < getEnd(first);
}

bool tile::conflict(const MemoryUse &a, const MemoryUse &b) {
  return (a.isWrite || b.isWrite) && mayOverlap(a.root, b.root);
}

bool tile::conflict(ArrayRef<MemoryUse> a, ArrayRef<MemoryUse> b) {
  return llvm::any_of(a, [&](const MemoryUse &first) {
    return llvm::any_of(
        b, [&](const MemoryUse &second) { return conflict(first, second); });
  });
}

bool tile::isWrittenIn(Value memref, Operation *scope) {
  auto reads = llvm::map_to_vector(
      getRoots(memref), [](Value root) { return MemoryUse{root, false}; });
  return conflict(reads, getMemoryUses(scope));
}

LogicalResult ScalarSlice::addOperandsOf(Operation *op) {
  return success(llvm::all_of(
      op->getOperands(), [&](Value value) { return succeeded(add(value)); }));
}

LogicalResult ScalarSlice::addControlOf(Operation *op) {
  Operation *parent = op->getParentOp();
  if (parent == scope || !ops.insert(parent).second)
    return success();
  SmallVector<Value> control;
  if (auto loop = dyn_cast<scf::ForOp>(parent))
    control = {loop.getLowerBound(), loop.getUpperBound(), loop.getStep()};
  else if (auto whileLoop = dyn_cast<scf::WhileOp>(parent))
    control = {whileLoop.getConditionOp().getCondition()};
  else
    control = parent->getOperands();
  for (Value value : control)
    if (failed(add(value)))
      return failure();
  return addControlOf(parent);
}

static bool isTile(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.getRank() > 0;
}

/// True if any thread could make any element of `op`'s result by itself.
static bool needsNoOtherThread(Operation *op) {
  if (auto gather = dyn_cast<GatherOp>(op))
    return gather.getType().getShape() == gather.getRows().getType().getShape();
  if (isa<LoadOp, IotaOp, BroadcastOp, ConvertLayoutOp, tensor::SplatOp,
          arith::ConstantOp>(op))
    return true;
  return (op->hasTrait<OpTrait::Elementwise>() && op->getNumResults() == 1) ||
         (llvm::none_of(op->getOperandTypes(), isTile) &&
          llvm::none_of(op->getResultTypes(), isTile));
}

LogicalResult ScalarSlice::add(Value value) {
  if (!scope->isAncestor(value.getParentRegion()->getParentOp()) ||
      !values.insert(value).second)
    return success();
  if (isSharedMemRef(value.getType()) && !findsSlot)
    return failure();

  Operation *op = value.getDefiningOp();
  if (op && op->getNumRegions() == 0) {
    if (!needsNoOtherThread(op))
      return failure();
    ops.insert(op);
    if (isa<LoadOp, GatherOp>(op)
            ? isSharedMemRef(op->getOperand(0).getType()) ||
                  isWrittenIn(op->getOperand(0), scope)
            : !isMemoryEffectFree(op) && !(findsSlot && findsSlot(op)))
      return failure();
    return success(succeeded(addOperandsOf(op)) && succeeded(addControlOf(op)));
  }
  // Only the scope itself may carry a tile.
  if (isTile(value.getType()) &&
      (op || value.getParentRegion()->getParentOp() != scope))
    return failure();
  Block *block = op ? &op->getRegion(0).front() : value.getParentBlock();
  if (!block->empty() && failed(addControlOf(&block->front())))
    return failure();
  return success(llvm::all_of(
      getOrigins(value), [&](Value origin) { return succeeded(add(origin)); }));
}

std::optional<BufferFill> BufferFill::match(Operation *write) {
  std::optional<BufferFill> fill;
  if (auto copy = dyn_cast<CopyOp>(write)) {
    fill = {{write}, copy.getSourceWindow(), copy.getTargetWindow()};
  } else if (auto gather = dyn_cast<GatherCopyOp>(write)) {
    fill = {{write},
            IndexedAccess::match(write)->window,
            TileWindow::getWhole(gather.getTarget())};
  } else if (auto store = dyn_cast<StoreOp>(write)) {
    SmallVector<Operation *> ops = {write};
    while (Operation *op = ops.front()->getOperand(0).getDefiningOp()) {
      if (op->getBlock() != write->getBlock() || !op->hasOneUse())
        break;
      ops.insert(ops.begin(), op);
      if (auto load = dyn_cast<LoadOp>(op))
        fill = {ops, load.getWindow(), store.getWindow()};
      else if (isa<GatherOp>(op))
        fill = {ops, IndexedAccess::match(op)->window, store.getWindow()};
      if (!op->hasTrait<OpTrait::Elementwise>() || op->getNumOperands() != 1)
        break;
    }
  }
  if (fill && isGlobalMemRef(fill->source.getType()) &&
      isSharedMemRef(fill->target.getType()))
    return fill;
  return std::nullopt;
}

SmallVector<BufferFill, 1> BufferFill::getParts() const {
  SmallVector<BufferFill, 1> parts;
  for (Operation *user : target.memref.getUsers())
    if (std::optional<BufferFill> part = match(user);
        part && part->target.memref == target.memref &&
        user->getBlock() == getWrite()->getBlock())
      parts.push_back(std::move(*part));
  llvm::sort(parts, [](const BufferFill &a, const BufferFill &b) {
    return a.getWrite()->isBeforeInBlock(b.getWrite());
  });
  return parts;
}

LogicalResult BufferFill::addInputs(ScalarSlice &slice) const {
  for (const BufferFill &part : getParts())
    for (Value operand : part.getRead()->getOperands())
      if (operand != target.memref && failed(slice.add(operand)))
        return failure();
  return slice.addControlOf(getRead());
}

std::optional<Coordinates> tile::getConstantStart(const TileWindow &window) {
  Coordinates start;
  for (auto [axis, size] : llvm::enumerate(window.getType().getShape())) {
    Value index = window.getIndex(static_cast<int64_t>(axis));
    std::optional<int64_t> value = index ? getConstantIntValue(index) : 0;
    if (!value || *value < 0 || ShapedType::isDynamic(size) ||
        *value > size - window.getExtent(static_cast<int64_t>(axis)))
      return std::nullopt;
    start.push_back(*value);
  }
  return start;
}

/// Both windows must have a constant start.
static bool overlap(const TileWindow &a, const TileWindow &b) {
  Coordinates first = getConstantStart(a).value();
  Coordinates second = getConstantStart(b).value();
  return llvm::all_of(llvm::seq(a.getType().getRank()), [&](int64_t axis) {
    return first[axis] < second[axis] + b.getExtent(axis) &&
           second[axis] < first[axis] + a.getExtent(axis);
  });
}

const char *BufferFill::whyNotAhead(Operation *scope) const {
  Value buffer = target.memref;
  auto alloc = buffer.getDefiningOp<AllocOp>();
  if (!alloc || alloc.getSlots() || !getConstantStart(target))
    return "it does not fill a buffer, or a part at a constant place";
  SmallVector<BufferFill, 1> parts = getParts();
  for (auto [number, part] : llvm::enumerate(parts)) {
    if (isWrittenIn(part.source.memref, scope))
      return "its source may be written meanwhile";
    if (!getConstantStart(part.target) ||
        llvm::any_of(ArrayRef(parts).take_front(number),
                     [&](const BufferFill &earlier) {
                       return overlap(earlier.target, part.target);
                     }))
      return "its buffer has another writer";
  }
  // Then no value passes from one run of the fill's block to the next: what no
  // part covers is never defined.
  Operation *write = parts.back().getWrite();
  for (Value alias : getAliases(buffer)) {
    if (alias != buffer && !alias.getDefiningOp<memref::SubViewOp>())
      return "its buffer is selected or carried by control flow";
    for (Operation *user : alias.getUsers()) {
      if (llvm::any_of(parts, [&](const BufferFill &part) {
            return part.getWrite() == user;
          }))
        continue;
      Operation *ancestor = write->getBlock()->findAncestorOpInBlock(*user);
      if (!ancestor || !write->isBeforeInBlock(ancestor))
        return "its buffer is also used before it, or outside its block";
      if (isWrittenIn(buffer, user))
        return "its buffer has another writer";
    }
  }
  ScalarSlice slice(scope);
  if (failed(addInputs(slice)))
    return "where or whether it reads depends on computed tiles";
  return nullptr;
}

Operation *tile::getLastUse(Value memref, Block *block) {
  Operation *last = nullptr;
  for (Value alias : getAliases(memref))
    for (Operation *user : alias.getUsers())
      if (Operation *ancestor = block->findAncestorOpInBlock(*user))
        if (!last || last->isBeforeInBlock(ancestor))
          last = ancestor;
  return last;
}
