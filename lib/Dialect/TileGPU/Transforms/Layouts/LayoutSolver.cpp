//===- LayoutSolver.cpp - Chooses the layouts of register tiles -----------===//

#include "Layouts/LayoutSolver.h"

#include "Layouts/AccumulatorLayout.h"
#include "Layouts/LayoutCosts.h"
#include "PassSupport.h"
#include "Transfers/StagedStores.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "tile/Dialect/Tile/Analysis/Access.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/IndexedAnalysis.h"
#include "tile/Layout/Reshape.h"
#include "tile/Layout/Shared.h"
#include "tile/Layout/Tiling.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

#include <numeric>

using namespace mlir;
using namespace tile;

/// An operand that would take more registers than this is fed in slices.
static constexpr int64_t kMaxOperandRegisters = 64;

static bool isTile(Value value) { return isa<TensorType>(value.getType()); }

/// Sorts by a descending key, keeping the order of equals.
template <typename T, typename Key>
static void sortDescending(SmallVector<T> &items, Key getKey) {
  SmallVector<std::pair<int64_t, size_t>> order;
  for (auto [index, item] : llvm::enumerate(items))
    order.emplace_back(-getKey(item), index);
  llvm::sort(order);
  items = llvm::map_to_vector(order,
                              [&](auto entry) { return items[entry.second]; });
}

static int64_t countElements(Value tile) {
  return cast<ShapedType>(tile.getType()).getNumElements();
}

std::optional<Layout> tile::getSourceLayout(Operation *op,
                                            const Layout &result) {
  if (auto broadcast = dyn_cast<BroadcastOp>(op))
    return result.withoutDim(static_cast<int>(broadcast.getDim()));
  if (auto transpose = dyn_cast<TransposeOp>(op))
    return result.permute(invertPermutationVector(transpose.getOrder()));
  if (auto reshaping = dyn_cast<ReshapeOp>(op))
    return reshape(result, reshaping.getSource().getType().getShape());
  // Whole words are the cheapest to load, even if several threads share one.
  if (auto unpack = dyn_cast<UnpackOp>(op))
    for (int64_t group : {8, 4, 2})
      if (auto bytes =
              getPackedLayout(result, static_cast<int>(unpack.getDim()), group))
        return bytes;
  return std::nullopt;
}

/// The layout that costs an op nothing to produce, given its operand's.
static std::optional<Layout> getResultLayout(Operation *op,
                                             const Layout &source) {
  ArrayRef<int64_t> shape =
      cast<ShapedType>(op->getResultTypes()[0]).getShape();
  return llvm::TypeSwitch<Operation *, std::optional<Layout>>(op)
      .Case<ReduceOp, CombineOp>([&](auto reduction) {
        return source.withoutDim(static_cast<int>(reduction.getDim()));
      })
      .Case([&](TransposeOp transpose) {
        return source.permute(transpose.getOrder());
      })
      .Case([&](ReshapeOp) { return reshape(source, shape); })
      .Case([&](BroadcastOp broadcast) {
        return shape[broadcast.getDim()] == 1 ? reshape(source, shape)
                                              : std::nullopt;
      })
      .Case([&](UnpackOp unpack) {
        return getUnpackedLayout(source, static_cast<int>(unpack.getDim()));
      })
      .Case<SliceOp, ConvertLayoutOp>(
          [&](auto) { return shrink(source, shape); })
      .Default(std::nullopt);
}

bool tile::needsEqualLayouts(Operation *op) {
  return op->hasTrait<OpTrait::Elementwise>() ||
         isa<CombineOp, ScanOp, AssociativeScanOp>(op);
}

LayoutSolver::LayoutSolver(LaunchOp launch)
    : launch(launch), target(getTarget(launch)),
      warps(static_cast<int64_t>(launch.getWarps())) {}

void LayoutSolver::formClasses() {
  launch.walk<WalkOrder::PreOrder>([&](Operation *op) {
    SmallVector<Value> defined(op->getResults());
    for (Region &region : op->getRegions())
      llvm::append_range(defined, region.getArguments());
    for (Value tile : llvm::make_filter_range(defined, isTile)) {
      tiles.push_back(tile);
      classes.insert(tile);
      SmallVector<Value> tied = getOrigins(tile);
      if (op->hasTrait<OpTrait::Elementwise>())
        tied = llvm::to_vector_of<Value>(op->getResults());
      else if (auto gemm = dyn_cast<GemmOp>(op))
        tied = {gemm.getC()};
      else if (auto atomic = dyn_cast<AtomicRMWOp>(op))
        tied = {atomic.getValue(),
                atomic.getExpected() ? atomic.getExpected() : tile};
      for (Value other : llvm::make_filter_range(tied, isTile))
        classes.unionSets(tile, other);
    }
  });

  // The ties so far are between equal types. The rest yield to pins.
  DenseMap<Value, LayoutAttr> pins;
  for (Value tile : tiles)
    if (LayoutAttr pin = getLayoutAttr(tile.getType()))
      pins[classes.getLeaderValue(tile)] = pin;
  launch.walk([&](Operation *op) {
    if (!needsEqualLayouts(op))
      return;
    Value anchor = isa<CombineOp>(op) ? op->getOperand(0) : op->getResult(0);
    SmallVector<Value> others(op->getOperands());
    if (isa<AssociativeScanOp>(op))
      llvm::append_range(others, op->getResults());
    for (Value operand : llvm::make_filter_range(others, isTile)) {
      LayoutAttr own = pins.lookup(classes.getLeaderValue(operand));
      LayoutAttr other = pins.lookup(classes.getLeaderValue(anchor));
      if (!own || !other || own == other)
        pins[*classes.unionSets(anchor, operand)] = own ? own : other;
    }
  });
}

void LayoutSolver::findRelations() {
  DenseSet<Value> products;
  for (GemmOp gemm : collect<GemmOp>(launch))
    products.insert(classes.getLeaderValue(gemm));
  launch.walk([&](Operation *op) {
    auto getLeader = [&](Value tile) { return classes.getLeaderValue(tile); };
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](GemmOp gemm) {
          if (isTile(gemm.getA()) &&
              products.contains(getLeader(gemm.getA())) &&
              !gemm.getTransposeA())
            wantWholeRows.insert_range(
                std::array{getLeader(gemm.getA()), getLeader(gemm)});
        })
        .Case<ReduceOp, CombineOp, ScanOp, AssociativeScanOp>([&](auto along) {
          if (along.getDim() == 1)
            wantWholeRows.insert(getLeader(op->getOperand(0)));
        });
    if (isa<ReduceOp, CombineOp, BroadcastOp, TransposeOp, SliceOp,
            ConvertLayoutOp, ReshapeOp, JoinOp, UnpackOp, GatherOp, ScatterOp,
            AtomicOp, AtomicRMWOp>(op))
      for (Value value :
           llvm::concat<Value>(op->getOperands(), op->getResults()))
        if (isTile(value))
          getUses(value).relations.push_back(op);
  });
}

void LayoutSolver::findUses() {
  for (Value tile : tiles)
    getUses(tile).isFixed |= getLayoutAttr(tile.getType()) != nullptr;
  launch.walk([&](Operation *op) {
    SmallVector<Value> touched(op->getOperands());
    llvm::append_range(touched, op->getResults());
    llvm::erase_if(touched, std::not_fn(isTile));
    if (touched.empty())
      return;
    if (isa<ProductOpInterface>(op) || isa<TileGPUDialect>(op->getDialect()) ||
        isStaged(op))
      for (Value tile : touched)
        getUses(tile).isFixed = true;

    auto access = dyn_cast<AccessOpInterface>(op);
    std::optional<IndexedAccess> indexed = IndexedAccess::match(op);
    Value tile = indexed ? indexed->tile : touched.front();
    if (!tile)
      return;
    if (!access || !isGlobalMemRef(access.getWindow().getType())) {
      getUses(tile).work.push_back(op);
      return;
    }
    WindowAnalysis memory = indexed ? analyzeIndexedAccess(op, facts)
                                    : WindowAnalysis(access.getWindow(), facts);
    Layout coalesced =
        indexed ? getCoalescedLayout(*indexed, memory, warps)
                : getCoalescedLayout(access.getWindow(), memory, warps);
    getUses(tile).accesses.push_back(
        {op, tile.getType(), memory,
         LayoutAttr::get(op->getContext(), coalesced)});
  });
}

LayoutAttr LayoutSolver::lookup(Value tile) const {
  return layouts.lookup(classes.getLeaderValue(tile));
}

const Layout &LayoutSolver::get(Value tile) const {
  return lookup(tile).getValue();
}

void LayoutSolver::offer(Value tile, const Layout &layout) {
  Value leader = classes.getLeaderValue(tile);
  if (LayoutAttr &chosen = layouts[leader]; !chosen) {
    chosen = LayoutAttr::get(tile.getContext(), layout);
    llvm::append_range(worklist, getUses(tile).relations);
  }
  if (!isSpreading)
    spread();
}

void LayoutSolver::spread() {
  llvm::SaveAndRestore spreading(isSpreading, true);
  while (!worklist.empty())
    spreadThrough(worklist.pop_back_val());
}

bool LayoutSolver::crowdsRegisters(Value tile, const Layout &layout) const {
  // An operand's layout repeats elements in many threads, and its class may
  // have far wider elements than it has.
  bool repeats = layout.getSize(Axis::Register) * warps * kWarpSize >=
                 2 * countElements(tile);
  // The results of one op, such as what a loop carries, are live together.
  DenseMap<Operation *, int64_t> held;
  return repeats && llvm::any_of(classes.members(tile), [&](Value member) {
           Operation *op = member.getDefiningOp();
           return op && (held[op] += countRegisters(layout, member.getType())) >
                            2 * kMaxOperandRegisters;
         });
}

void LayoutSolver::suggest(Value tile, const Layout &layout) {
  if (!crowdsRegisters(tile, layout))
    offer(tile, layout);
}

void LayoutSolver::spreadThroughJoin(JoinOp join) {
  for (Value part : join.getParts())
    if (lookup(part) && !lookup(join))
      suggest(join,
              get(part)
                  .withShape(join.getType().getShape())
                  .cover(Axis::Register, static_cast<int>(join.getDim())));
  for (Value part : join.getParts())
    if (lookup(join) && !lookup(part))
      suggest(part,
              shrink(get(join), cast<ShapedType>(part.getType()).getShape()));
}

void LayoutSolver::spreadThrough(Operation *op) {
  if (auto join = dyn_cast<JoinOp>(op))
    return spreadThroughJoin(join);
  if (std::optional<IndexedAccess> access = IndexedAccess::match(op)) {
    if (access->rows && lookup(access->tile))
      suggest(access->rows->get(), access->getRowsLayout(get(access->tile)));
    return;
  }
  Value source = op->getOperand(0);
  for (Value result : op->getResults()) {
    if (lookup(result) && !lookup(source)) {
      if (isa<ConvertLayoutOp>(op))
        suggest(source, get(result));
      else if (std::optional<Layout> layout = getSourceLayout(op, get(result)))
        suggest(source, *layout);
    } else if (lookup(source) && !lookup(result)) {
      if (std::optional<Layout> layout = getResultLayout(op, get(source)))
        suggest(result, *layout);
    }
  }
}

Layout LayoutSolver::getAccumulatorLayout(GemmOp gemm) const {
  MatrixInstruction instruction = getInstruction(gemm, target);
  // A warpgroup cannot read operand rows that are only padding.
  if (LayoutAttr given = lookup(gemm);
      given && divide(given.getValue(), instruction.c) &&
      !(gemm.getVia() == GemmFamily::Wgmma &&
        (given.getValue().isPadded(0) || given.getValue().isPadded(1))))
    return given.getValue();
  return chooseAccumulatorLayout(
      gemm, instruction, warps,
      wantWholeRows.contains(classes.getLeaderValue(gemm)));
}

void LayoutSolver::offerToOperands(GemmOp gemm) {
  for (unsigned index : {0, 1}) {
    Value operand = gemm->getOperand(index);
    if (!isTile(operand))
      continue;
    Layout layout = getOperandLayout(gemm, getInstruction(gemm, target), index,
                                     getAccumulatorLayout(gemm), gemm.getK());
    if (countRegisters(layout, operand.getType()) <= kMaxOperandRegisters)
      suggest(operand, layout);
  }
}

int64_t LayoutSolver::getRelationCost(Operation *op) const {
  if (std::optional<IndexedAccess> access = IndexedAccess::match(op)) {
    Value rows = access->rows ? access->rows->get() : Value();
    if (!rows || !lookup(rows) || !lookup(access->tile))
      return 0;
    return getConversionCost(
        get(rows), access->getRowsLayout(get(access->tile)), rows.getType());
  }
  int64_t cost = 0;
  for (Value source : op->getOperands()) {
    Value result = op->getResult(0);
    if (!lookup(source) || !lookup(result))
      continue;
    Type type = source.getType();
    std::optional<Layout> needed = getSourceLayout(op, get(result));
    if (isa<JoinOp>(op))
      needed = shrink(get(result), cast<ShapedType>(type).getShape());
    if (needed)
      cost += getConversionCost(get(source), *needed, type);
    else if (std::optional<Layout> made = getResultLayout(op, get(source)))
      cost += getConversionCost(*made, get(result), type);
    else
      cost += getSharedRouteCost(get(source), get(result), type);
  }
  return cost;
}

int64_t LayoutSolver::getCost(Value tile, LayoutAttr candidate) {
  const Layout &layout = candidate.getValue();
  llvm::SaveAndRestore trial(layouts[classes.getLeaderValue(tile)], candidate);
  const Uses &used = getUses(tile);
  int64_t cost = 0;
  for (Operation *op : used.work)
    cost += estimateFrequency(op) * getWorkCost(op, layout);
  for (Operation *op : used.relations)
    cost += estimateFrequency(op) * getRelationCost(op);
  // Of a wide and a narrow access in a branch's two arms, the better counts.
  Operation *previous = nullptr;
  int64_t previousCost = 0;
  for (const GlobalAccess &access : used.accesses) {
    const Layout &own = access.coalesced.getValue();
    int64_t added =
        estimateFrequency(access.op) *
        std::min(getGlobalAccessCost(access.memory, layout, access.type),
                 getGlobalAccessCost(access.memory, own, access.type) +
                     getConversionCost(own, layout, access.type));
    if (previous && insideMutuallyExclusiveRegions(previous, access.op)) {
      added = std::min(added, previousCost);
      cost -= previousCost;
    }
    cost += added;
    previous = access.op;
    previousCost = added;
  }
  return cost;
}

LayoutAttr LayoutSolver::findCheapest(Value tile,
                                      ArrayRef<LayoutAttr> candidates) {
  if (candidates.size() == 1)
    return candidates.front();
  auto costs = llvm::map_to_vector(
      candidates, [&](LayoutAttr layout) { return getCost(tile, layout); });
  return candidates[llvm::min_element(costs) - costs.begin()];
}

/// The layout of a tile that no access to global memory has a claim on.
static Layout getPlainLayout(Value tile, int64_t warps) {
  ArrayRef<int64_t> shape = cast<ShapedType>(tile.getType()).getShape();
  int64_t bytes = getElementBytes(tile.getType());
  int64_t width =
      std::gcd(shape.empty() ? 1 : shape.back(), kVectorBytes / bytes);
  while (width > 1 && width * warps * kWarpSize > countElements(tile))
    width /= 2;
  return getCoalescedLayout(shape, static_cast<int>(shape.size()) - 1, width,
                            bytes, warps);
}

llvm::SetVector<LayoutAttr> LayoutSolver::getOwnCandidates(Value tile) {
  llvm::SetVector<LayoutAttr> candidates;
  for (const GlobalAccess &access : getUses(tile).accesses)
    candidates.insert(access.coalesced);
  if (candidates.empty())
    candidates.insert(
        LayoutAttr::get(tile.getContext(), getPlainLayout(tile, warps)));
  return candidates;
}

void LayoutSolver::improve(Value tile) {
  constexpr int64_t fewRegisters = 16;
  const Uses &used = getUses(tile);
  if (used.isFixed || (used.relations.empty() &&
                       countElements(tile) > fewRegisters * kWarpSize))
    return;
  LayoutAttr current = lookup(tile);
  llvm::SetVector<LayoutAttr> candidates = getOwnCandidates(tile);
  auto consider = [&](std::optional<Layout> layout) {
    if (layout &&
        layout->getSize(Axis::Register) <=
            std::max(fewRegisters, current.getValue().getSize(Axis::Register)))
      candidates.insert(LayoutAttr::get(tile.getContext(), *layout));
  };
  // If each warp has all of a small tile, it needs no barrier to scan or to
  // spread it.
  consider(getPlainLayout(tile, 1).replicate(Axis::Warp, warps));
  for (Operation *op : used.relations) {
    if (IndexedAccess::match(op))
      continue;
    if (classes.isEquivalent(tile, op->getOperand(0)))
      consider(getSourceLayout(op, get(op->getResult(0))));
    else if (classes.isEquivalent(tile, op->getResult(0)))
      consider(getResultLayout(op, get(op->getOperand(0))));
  }
  candidates.remove(current);
  if (candidates.empty())
    return;
  // The costs are too rough to follow them for less than a quarter.
  LayoutAttr best = findCheapest(tile, candidates.getArrayRef());
  if (4 * getCost(tile, best) < 3 * getCost(tile, current))
    layouts[classes.getLeaderValue(tile)] = best;
}

DenseMap<Value, int64_t> LayoutSolver::findJoinedSizes() {
  DenseMap<Value, int64_t> sizes;
  for (JoinOp join : collect<JoinOp>(launch)) {
    SmallVector<Value> parts(join.getParts());
    for (size_t next = 0; next < parts.size(); ++next) {
      Value part = parts[next];
      if (isa_and_present<JoinOp, ReshapeOp, BroadcastOp>(
              part.getDefiningOp())) {
        llvm::append_range(parts, part.getDefiningOp()->getOperands());
      } else if (!isCheapTile(part) && getUses(part).accesses.empty()) {
        int64_t &size = sizes[classes.getLeaderValue(part)];
        size = std::max(size, countElements(join));
      }
    }
  }
  // Parts that are cut from a tile and put together again follow that tile.
  for (SliceOp slice : collect<SliceOp>(launch))
    if (Value part = classes.getLeaderValue(slice);
        sizes.lookup(part) == countElements(slice.getSource()))
      sizes.erase(part);
  return sizes;
}

void LayoutSolver::solve() {
  formClasses();
  findRelations();
  findUses();
  // All pins are in place before any spreads.
  isSpreading = true;
  for (Value tile : tiles)
    if (LayoutAttr pin = getLayoutAttr(tile.getType()))
      offer(tile, pin.getValue());
  isSpreading = false;

  // Tensor cores are stricter than FMA, and inner loops matter most.
  SmallVector<GemmOp> gemms = collect<GemmOp>(launch);
  sortDescending(gemms, [](GemmOp gemm) {
    return (4 * getLoopDepth(gemm)) + static_cast<int64_t>(*gemm.getVia());
  });
  isSpreading = true;
  for (GemmOp gemm : gemms)
    offer(gemm, getAccumulatorLayout(gemm));
  isSpreading = false;
  spread();
  for (TmemLoadOp load : collect<TmemLoadOp>(launch))
    offer(load, get(load));
  for (GemmOp gemm : gemms)
    offerToOperands(gemm);

  // Large tiles choose first, and small ones follow them. But a join follows
  // its computed parts, which its lanes and warps would otherwise each repeat.
  DenseMap<Value, int64_t> joinedSizes = findJoinedSizes();
  SmallVector<Value> leaders;
  DenseSet<Value> seen;
  for (Value tile : tiles)
    if (seen.insert(classes.getLeaderValue(tile)).second)
      leaders.push_back(tile);
  sortDescending(leaders, [&](Value tile) {
    if (int64_t joined = joinedSizes.lookup(classes.getLeaderValue(tile)))
      return (3 * joined) + 2;
    return (3 * countElements(tile)) + (getUses(tile).accesses.empty() ? 0 : 1);
  });
  for (Value tile : leaders)
    if (!lookup(tile))
      offer(
          tile,
          findCheapest(tile, getOwnCandidates(tile).getArrayRef()).getValue());
  // A layout that has spread from the first neighbour may not suit the others.
  for (Value tile : leaders)
    improve(tile);
}
