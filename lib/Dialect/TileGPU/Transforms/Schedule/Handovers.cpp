//===- Handovers.cpp - Passes memory between two roles --------------------===//
//
// A resource goes round four states, and each step is a signal or a wait. Both
// roles follow the same control flow, so each wait is for a signal that comes
// earlier in the program, and they cannot deadlock. Nor can either signal twice
// before the other has waited, which an mbarrier would not count.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Handovers.h"

#include "PassSupport.h"
#include "Schedule/OpEffects.h"
#include "llvm/ADT/IntEqClasses.h"

using namespace mlir;
using namespace tile;

static bool mustSerialise(ArrayRef<Operation *> accesses) {
  SmallVector<std::pair<TmemGemmOp, OpEffects>, 0> products;
  for (Operation *op : accesses)
    if (auto gemm = dyn_cast<TmemGemmOp>(op))
      products.emplace_back(gemm, OpEffects(op));
  return llvm::any_of(products, [&](const auto &first) {
    return llvm::any_of(products, [&](const auto &second) {
      return first.second.conflictsInColumns(second.second) &&
             !accumulatesOnto(first.first, second.first);
    });
  });
}

Resource tile::getTensorMemory(GridOp grid) {
  Resource resource;
  grid.walk([&](Operation *op) {
    if (isa<TmemGemmOp, TmemLoadOp, TmemStoreOp>(op))
      resource.accesses.insert(op);
  });
  resource.serialises = mustSerialise(resource.accesses.getArrayRef());
  return resource;
}

/// Joins the products' operands that overlap, and adds the ops that touch each
/// group. `touches` is given the effects of an op, and one such operand.
template <typename Operand, typename Overlap, typename Touches>
static SmallVector<Resource, 0> group(GridOp grid, ArrayRef<Operand> operands,
                                      Overlap overlap, Touches touches) {
  llvm::IntEqClasses classes(operands.size());
  for (auto [i, first] : llvm::enumerate(operands))
    for (auto [j, second] : llvm::enumerate(operands.take_front(i)))
      if (overlap(first, second))
        classes.join(i, j);
  classes.compress();
  SmallVector<Resource, 0> resources(classes.getNumClasses());
  grid.walk([&](Operation *op) {
    if (op->getNumRegions() > 0 || isMemoryEffectFree(op))
      return;
    OpEffects effects(op);
    for (auto [index, operand] : llvm::enumerate(operands))
      if (touches(op, effects, operand))
        resources[classes[index]].accesses.insert(op);
  });
  return resources;
}

SmallVector<Resource, 0> tile::findResources(GridOp grid) {
  SmallVector<ColumnUse> columns;
  llvm::SetVector<Value> buffers;
  for (TmemGemmOp gemm : collect<TmemGemmOp>(grid)) {
    OpEffects effects(gemm);
    llvm::append_range(columns, effects.columns);
    for (const MemoryUse &use : effects.uses)
      if (!isRing(use.root))
        buffers.insert(use.root);
  }

  SmallVector<Resource, 0> resources = group<ColumnUse>(
      grid, columns, std::mem_fn(&ColumnUse::overlaps),
      [](Operation *, const OpEffects &effects, const ColumnUse &operand) {
        return llvm::any_of(effects.columns, [&](const ColumnUse &use) {
          return use.overlaps(operand);
        });
      });
  for (Resource &resource : resources)
    resource.serialises = mustSerialise(resource.accesses.getArrayRef());

  auto touches = [](Operation *op, const OpEffects &effects, Value buffer) {
    return conflict(effects.uses, {{buffer, isa<TmemGemmOp>(op)}});
  };
  for (Resource &resource :
       group<Value>(grid, buffers.getArrayRef(), mayOverlap, touches)) {
    resource.isShared = true;
    resources.push_back(std::move(resource));
  }
  return resources;
}

namespace {

enum State : uint8_t { WithConsumers, Ready, WithMultiplier, Done, NumStates };

class HandoverInserter {
public:
  HandoverInserter(GridOp grid, const Resource &resource, ChannelOp ready,
                   ChannelOp done);
  void run();

private:
  /// Who touches the resource in an op and its regions.
  struct Owners {
    State first;
    State last;
    /// The resource changes hands inside the op.
    bool alternate;
  };
  /// A state, and the op after which it may be left. Without one, that is at
  /// the start of the block.
  struct Position {
    State state;
    Operation *after = nullptr;
  };

  void advance(Position &position, State goal, Block *block,
               Block::iterator place);
  State getBoundary(Operation *op) const;
  void visit(Block &block, State boundary);

  GridOp grid;
  const Resource &resource;
  ChannelOp ready;
  ChannelOp done;
  DenseMap<Operation *, Owners> owners;
};

} // namespace

HandoverInserter::HandoverInserter(GridOp grid, const Resource &resource,
                                   ChannelOp ready, ChannelOp done)
    : grid(grid), resource(resource), ready(ready), done(done) {
  grid.walk([&](Operation *access) {
    if (!resource.accesses.contains(access))
      return;
    State owner = isa<TmemGemmOp>(access) ? WithMultiplier : WithConsumers;
    for (Operation *op = access; op != grid->getParentOp();
         op = op->getParentOp()) {
      Owners &found =
          owners.try_emplace(op, Owners{owner, owner, false}).first->second;
      found.alternate |=
          found.last != owner ||
          (resource.serialises && op != access && owner == WithMultiplier);
      found.last = owner;
    }
  });
}

/// Signals as early as possible, and waits at `place`.
void HandoverInserter::advance(Position &position, State goal, Block *block,
                               Block::iterator place) {
  auto &[state, after] = position;
  for (; state != goal; state = static_cast<State>((state + 1) % NumStates)) {
    ImplicitLocOpBuilder b(grid.getLoc(), block, place);
    if (state == Ready || state == Done) {
      after = AwaitReleaseOp::create(b, b.getI32Type(),
                                     state == Ready ? ready : done);
      continue;
    }
    if (after)
      b.setInsertionPointAfter(after);
    else
      b.setInsertionPointToStart(block);
    bool isMultiplier = state == WithMultiplier;
    after =
        ReleaseOp::create(b, isMultiplier ? done : ready,
                          /*condition=*/nullptr,
                          /*after_gemms=*/isMultiplier,
                          /*alone=*/isMultiplier,
                          /*proxy_fence=*/!isMultiplier && resource.isShared);
  }
}

/// The state in which control enters and leaves each region of `op`. Between
/// two owners it is the one in which neither has waited yet.
State HandoverInserter::getBoundary(Operation *op) const {
  auto [first, last, alternate] = owners.at(op);
  if (last == WithConsumers)
    return first == WithMultiplier ? Ready : WithConsumers;
  return first == WithConsumers || resource.serialises ? Done : WithMultiplier;
}

void HandoverInserter::visit(Block &block, State boundary) {
  Position position{boundary};
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    auto found = owners.find(op);
    if (found == owners.end())
      continue;
    State needed =
        found->second.alternate ? getBoundary(op) : found->second.first;
    // Only the consumers can tell that a product has finished.
    if (resource.serialises && position.state == WithMultiplier)
      advance(position, Done, &block, op->getIterator());
    advance(position, needed, &block, op->getIterator());
    position.after = op;
    if (found->second.alternate)
      for (Region &region : op->getRegions())
        if (!region.empty())
          visit(region.front(), needed);
  }
  advance(position, boundary, &block,
          block.mightHaveTerminator() ? block.getTerminator()->getIterator()
                                      : block.end());
}

/// No product outlasts its tile, but the next tile's may start before the
/// consumers come to it.
void HandoverInserter::run() {
  bool startsEarly = owners.at(grid).first == WithMultiplier;
  OpBuilder builder(grid);
  for (int64_t copy = 0; startsEarly && copy < resource.copies; ++copy)
    ReleaseOp::create(builder, grid.getLoc(), ready, /*condition=*/nullptr);
  visit(*grid.getBody(), startsEarly ? Ready : WithConsumers);
}

void tile::insertHandovers(GridOp grid, const Resource &resource,
                           ChannelOp ready, ChannelOp done) {
  HandoverInserter(grid, resource, ready, done).run();
}
