//===- LayoutSolver.cpp - Chooses the layouts of register tiles -----------===//

#include "Layouts/LayoutSolver.h"

#include "Layouts/AccumulatorLayout.h"
#include "PassSupport.h"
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
          relations[getLeader(value)].push_back(op);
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
  if (layouts.try_emplace(leader, LayoutAttr::get(tile.getContext(), layout))
          .second)
    llvm::append_range(worklist, relations.lookup(leader));
  if (!isSpreading)
    spread();
}

void LayoutSolver::spread() {
  llvm::SaveAndRestore spreading(isSpreading, true);
  while (!worklist.empty())
    spreadThrough(worklist.pop_back_val());
}

void LayoutSolver::suggest(Value tile, const Layout &layout) {
  // An operand's layout repeats elements in many threads, and its class may
  // have far wider elements than it has.
  bool repeats = layout.getSize(Axis::Register) * warps * kWarpSize >=
                 2 * countElements(tile);
  if (!repeats || llvm::all_of(classes.members(tile), [&](Value member) {
        return countRegisters(layout, member.getType()) <=
               2 * kMaxOperandRegisters;
      }))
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

Layout LayoutSolver::getCoalescedLayout(const TileWindow &window) {
  return tile::getCoalescedLayout(window, WindowAnalysis(window, facts), warps);
}

void LayoutSolver::solve() {
  formClasses();
  findRelations();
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

  DenseMap<Value, SmallVector<Layout, 0>> coalesced;
  launch.walk([&](Operation *op) {
    auto add = [&](Value tile, const TileWindow &window) {
      if (isGlobalMemRef(window.getType()))
        coalesced[classes.getLeaderValue(tile)].push_back(
            getCoalescedLayout(window));
    };
    if (auto load = dyn_cast<LoadOp>(op))
      add(load, load.getWindow());
    else if (auto store = dyn_cast<StoreOp>(op))
      add(store.getValue(), store.getWindow());
    else if (std::optional<IndexedAccess> access = IndexedAccess::match(op);
             access && access->tile && isGlobalMemRef(access->window.getType()))
      coalesced[classes.getLeaderValue(access->tile)].push_back(
          tile::getCoalescedLayout(*access, analyzeIndexedAccess(op, facts),
                                   warps));
  });

  // Large tiles choose first, and small ones follow them.
  SmallVector<Value> bySize = tiles;
  sortDescending(bySize, [&](Value tile) {
    return (2 * countElements(tile)) +
           (coalesced.contains(classes.getLeaderValue(tile)) ? 1 : 0);
  });
  for (Value tile : bySize) {
    if (lookup(tile))
      continue;
    auto wanted = coalesced.find(classes.getLeaderValue(tile));
    if (wanted != coalesced.end()) {
      // What most accesses want, so that one odd one does not narrow the rest.
      ArrayRef<Layout> votes = wanted->second;
      offer(tile,
            *llvm::max_element(votes, [&](const Layout &a, const Layout &b) {
              return llvm::count(votes, a) < llvm::count(votes, b);
            }));
      continue;
    }
    ArrayRef<int64_t> shape = cast<ShapedType>(tile.getType()).getShape();
    int64_t bytes = getElementBytes(tile.getType());
    int64_t width =
        std::gcd(shape.empty() ? 1 : shape.back(), kVectorBytes / bytes);
    while (width > 1 && width * warps * kWarpSize > countElements(tile))
      width /= 2;
    offer(tile,
          tile::getCoalescedLayout(shape, static_cast<int>(shape.size()) - 1,
                                   width, bytes, warps));
  }
}
