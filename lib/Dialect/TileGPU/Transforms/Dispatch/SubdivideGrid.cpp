//===- SubdivideGrid.cpp - Gives an elementwise grid smaller tiles --------===//

#include "Dispatch/SplitReduction.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"

using namespace mlir;
using namespace tile;

namespace {

/// Which coordinate of each tile of a grid is cut, if those that it stores are
/// cut along their first.
class Cuts {
public:
  /// A tile that every band needs whole.
  static constexpr int64_t kWhole = -1;

  static std::optional<Cuts> find(GridOp grid);

  /// The shape of the tiles that are stored.
  ArrayRef<int64_t> getShape() const { return shape; }
  /// How many of their rows may lie inside their memrefs.
  int64_t countLiveRows() const;
  /// Narrows the tiles to `rows`, starting at `offset`.
  void apply(GridOp grid, Value offset, int64_t rows) const;
  DenseMap<Value, int64_t> getCutAxes() const;

private:
  struct Access {
    TileWindow window;
    int64_t cut;
    SmallVector<MemoryUse> uses;
  };

  int64_t getCut(Value value) const { return cuts.lookup_or(value, kWhole); }
  bool require(Value value, int64_t cut);
  bool visit(Operation *op);
  bool visit(MergeOp merge);
  bool areBandsIndependent() const;

  ArrayRef<int64_t> shape;
  DenseMap<Value, int64_t> cuts;
  SmallVector<Access, 4> accesses;
};

} // namespace

bool Cuts::require(Value value, int64_t cut) {
  if (!isa<RankedTensorType>(value.getType()))
    return true;
  return !getLayoutAttr(value.getType()) &&
         cuts.try_emplace(value, cut).first->second == cut;
}

/// Passes the cut of an op's result on to its operands.
bool Cuts::visit(Operation *op) {
  if (auto store = dyn_cast<StoreOp>(op)) {
    ArrayRef<int64_t> stored = store.getValue().getType().getShape();
    if (accesses.empty())
      shape = stored;
    accesses.push_back({store.getWindow(), 0, getMemoryUses(op)});
    return !stored.empty() && stored == shape && require(store.getValue(), 0);
  }
  if (auto merge = dyn_cast<MergeOp>(op))
    return visit(merge);
  if (op->getNumResults() != 1 || op->getNumRegions() != 0)
    return false;
  int64_t cut = getCut(op->getResult(0));
  if (auto load = dyn_cast<LoadOp>(op)) {
    accesses.push_back({load.getWindow(), cut, getMemoryUses(op)});
    return true;
  }
  if (!isMemoryEffectFree(op))
    return false;
  auto join = dyn_cast<JoinOp>(op);
  if (cut == kWhole || op->hasTrait<OpTrait::Elementwise>() ||
      (join && std::cmp_not_equal(join.getDim(), cut)))
    return llvm::all_of(op->getOperands(),
                        [&](Value operand) { return require(operand, cut); });
  if (auto transpose = dyn_cast<TransposeOp>(op))
    return require(transpose.getSource(), transpose.getOrder()[cut]);
  if (auto broadcast = dyn_cast<BroadcastOp>(op)) {
    int64_t added = broadcast.getDim();
    return require(broadcast.getSource(),
                   cut == added ? kWhole : cut - (cut > added));
  }
  SplatElementsAttr splat;
  return isa<tensor::SplatOp>(op) || matchPattern(op, m_Constant(&splat));
}

/// Each part of the state is cut alike wherever it stands. One that only the
/// merge itself reads gets its cut from there.
bool Cuts::visit(MergeOp merge) {
  Block *body = merge.getBody();
  auto passOn = [&](ValueRange from, ValueRange to) {
    return llvm::all_of(llvm::zip(from, to), [&](auto pair) {
      auto [known, other] = pair;
      return !cuts.contains(known) || require(other, getCut(known));
    });
  };
  ValueRange yielded = body->getTerminator()->getOperands();
  ValueRange earlier = body->getArguments().take_front(yielded.size());
  ValueRange later = body->getArguments().take_back(yielded.size());
  auto visitBody = [&](bool onlyKnown) {
    return llvm::all_of(llvm::reverse(body->without_terminator()),
                        [&](Operation &op) {
                          return (onlyKnown && op.getNumResults() == 1 &&
                                  !cuts.contains(op.getResult(0))) ||
                                 visit(&op);
                        });
  };
  if (!passOn(merge.getResults(), yielded))
    return false;
  for (size_t known = 0; std::exchange(known, cuts.size()) < cuts.size();)
    if (!visitBody(/*onlyKnown=*/true) || !passOn(earlier, yielded) ||
        !passOn(later, yielded))
      return false;
  if (!visitBody(/*onlyKnown=*/false))
    return false;
  for (Value result : yielded)
    (void)require(result, getCut(result));
  return passOn(yielded, earlier) && passOn(yielded, later) &&
         passOn(yielded, merge.getResults()) &&
         passOn(yielded, merge.getState());
}

int64_t Cuts::countLiveRows() const {
  Facts facts;
  int64_t live = 1;
  for (const Access &access : accesses) {
    if (llvm::none_of(access.uses, std::mem_fn(&MemoryUse::isWrite)))
      continue;
    int64_t axis = access.window.dims.front();
    Value first = access.window.getIndex(axis);
    if (first && facts.get(first).min < 0)
      return shape.front();
    live =
        std::max(live, facts.getMemRef(access.window.memref).sizes[axis].max);
  }
  return std::min(live, shape.front());
}

DenseMap<Value, int64_t> Cuts::getCutAxes() const {
  DenseMap<Value, int64_t> axes;
  for (const Access &access : accesses)
    if (access.cut != kWhole)
      axes[access.window.memref] = access.window.dims[access.cut];
  return axes;
}

/// Bands run concurrently, so none may touch what another one stores.
bool Cuts::areBandsIndependent() const {
  auto touchAlike = [](const Access &first, const Access &second) {
    const TileWindow &x = first.window;
    const TileWindow &y = second.window;
    return x.memref == y.memref && x.indices == y.indices && x.dims == y.dims &&
           x.shape == y.shape && first.cut == second.cut;
  };
  for (const Access &first : accesses)
    for (const Access &second : accesses)
      if (!touchAlike(first, second) && conflict(first.uses, second.uses))
        return false;
  return true;
}

std::optional<Cuts> Cuts::find(GridOp grid) {
  Cuts found;
  for (Operation &op : llvm::reverse(*grid.getBody()))
    if (!found.visit(&op))
      return std::nullopt;
  if (found.shape.empty() || !found.areBandsIndependent())
    return std::nullopt;
  return found;
}

template <typename AccessOp>
static void shiftWindow(AccessOp op, int64_t coordinate, Value offset) {
  OpBuilder builder(op);
  TileWindow window = op.getWindow();
  if (window.indices.empty())
    window.indices.assign(
        window.getType().getRank(),
        arith::ConstantIndexOp::create(builder, op.getLoc(), 0));
  Value &index = window.indices[window.dims[coordinate]];
  index = builder.createOrFold<arith::AddIOp>(op.getLoc(), index, offset);
  op.getIndicesMutable().assign(window.indices);
}

void Cuts::apply(GridOp grid, Value offset, int64_t rows) const {
  for (auto [value, cut] : cuts) {
    if (cut == kWhole)
      continue;
    auto type = cast<RankedTensorType>(value.getType());
    SmallVector<int64_t> narrowed(type.getShape());
    narrowed[cut] = rows;
    Value(value).setType(type.clone(narrowed));
    if (auto constant = value.getDefiningOp<arith::ConstantOp>())
      constant.setValueAttr(cast<SplatElementsAttr>(constant.getValue())
                                .resizeSplat(type.clone(narrowed)));
  }
  for (Operation &op : *grid.getBody()) {
    if (auto store = dyn_cast<StoreOp>(op))
      shiftWindow(store, 0, offset);
    else if (auto load = dyn_cast<LoadOp>(op); load && getCut(load) != kWhole)
      shiftWindow(load, getCut(load), offset);
  }
}

std::optional<Bands> tile::subdivideElementwiseGrid(GridOp grid,
                                                    int64_t bandElements) {
  std::optional<Cuts> cuts = Cuts::find(grid);
  if (!cuts)
    return std::nullopt;
  int64_t height = cuts->getShape().front();
  int64_t width = llvm::product_of(cuts->getShape().drop_front());
  int64_t rows = 1;
  while (rows < height && (height % rows != 0 || rows * width < bandElements))
    ++rows;
  if (rows == height)
    return std::nullopt;
  Bands bands = {llvm::divideCeilSigned(cuts->countLiveRows(), rows) * rows,
                 cuts->getCutAxes()};
  cuts->apply(grid,
              appendIndex(grid, Builder(grid).getIndexAttr(bands.rows), rows),
              rows);
  return bands;
}
