//===- FoldViews.cpp - Finds the plain windows behind views ---------------===//

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/Transforms/Passes.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"
#include "tile/Dialect/Tile/Transforms/ViewSupport.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_FOLDVIEWSPASS
#include "tile/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace tile

using Place = ViewWindow::Place;

namespace {

class Folder {
public:
  Folder(const WindowUse &use, unsigned keptDigits, Facts &facts)
      : use(use), view(use.window, facts, {}, keptDigits),
        covered(view.position) {}

  /// Returns false, and changes nothing, unless the tile is a plain window.
  bool run();

private:
  std::optional<Place> join(const Place &outer, const Place &inner);
  void joinAxes();
  std::optional<Coordinates> findDims() const;

  const WindowUse &use;
  ViewWindow view;
  /// The axes of the memref that each of `view.position` now stands for.
  SmallVector<ReassociationIndices> groups;
  /// What the plain window's own bounds test.
  SmallVector<Place, 0> covered;
};

} // namespace

/// One place for two whose values are neighbouring digits of one number.
std::optional<Place> Folder::join(const Place &outer, const Place &inner) {
  IndexAlgebra &algebra = view.algebra;
  if (outer == Place{0, 1} || inner == Place{0, 1})
    return outer == Place{0, 1} ? inner : outer;
  const IndexLeaf *low = algebra.match(inner.value, IndexLeaf::Kind::Digit);
  const IndexLeaf *high = algebra.match(outer.value, IndexLeaf::Kind::Digit);
  if (!low || !high || !low->coordinates || low->radix != inner.limit ||
      high->operand != low->operand ||
      high->divisor != low->divisor * low->radix)
    return std::nullopt;
  Place both = {
      algebra.getDigit(low->operand, low->divisor, low->radix * high->radix),
      outer.limit * inner.limit};
  // TMA could not index such an axis, but can walk its parts as an image.
  if (isa<CopyOp>(use.op) && getTarget(use.op).hasTma() &&
      !algebra.getFact(both.limit).fitsIn32Bits())
    return std::nullopt;
  return both;
}

void Folder::joinAxes() {
  for (int64_t axis : llvm::seq(std::ssize(view.position)))
    groups.push_back({axis});
  if (!isKnownToHost(view.memref, getLaunchOrGrid(use.op)))
    return;
  for (size_t inner = groups.size(); inner-- > 1;) {
    std::optional<Place> both =
        join(view.position[inner - 1], view.position[inner]);
    SmallVector<ReassociationIndices> fewer = groups;
    llvm::append_range(fewer[inner - 1], groups[inner]);
    fewer.erase(&fewer[inner]);
    if (!both || !memref::CollapseShapeOp::isGuaranteedCollapsible(
                     view.memref.getType(), fewer))
      continue;
    groups = fewer;
    view.position.erase(&view.position[inner]);
    view.position[inner - 1] = covered.emplace_back(*both);
  }
}

std::optional<Coordinates> Folder::findDims() const {
  Coordinates dims(use.window.shape.size(), -1);
  for (auto [dim, extent] : llvm::enumerate(use.window.shape)) {
    if (extent == 1)
      continue;
    std::optional<int64_t> axis = view.findAxisOf(static_cast<int>(dim));
    if (!axis)
      return std::nullopt;
    dims[dim] = *axis;
  }
  // A coordinate of extent 1 can lie along any axis that is left.
  for (int64_t axis : llvm::seq(std::ssize(view.position)))
    if (auto *open = llvm::find(dims, -1);
        open != dims.end() && !llvm::is_contained(dims, axis))
      *open = axis;
  if (llvm::is_contained(dims, -1) || view.position.empty())
    return std::nullopt;
  return dims;
}

bool Folder::run() {
  joinAxes();
  std::optional<Coordinates> dims = findDims();
  llvm::erase_if(view.guards, [&](const ViewWindow::Guard &guard) {
    return llvm::any_of(
        covered, [&](const Place &place) { return view.tests(guard, place); });
  });
  if (!dims || !llvm::all_of(view.guards, [&](const ViewWindow::Guard &guard) {
        return view.isUniform(guard.value);
      }))
    return false;

  Location loc = use.op->getLoc();
  Value memref = view.memref;
  OpBuilder builder(getLaunchOrGrid(use.op));
  if (std::ssize(groups) < view.memref.getType().getRank())
    memref = memref::CollapseShapeOp::create(builder, loc, memref, groups);
  builder.setInsertionPoint(use.op);
  IndexBuilder indexBuilder(view.algebra, builder, use.op);
  auto indices = llvm::map_to_vector(view.position, [&](const Place &place) {
    return indexBuilder.build(view.algebra.getUniform(place.value));
  });
  // A tile that is outside some step of the view starts past the memref's end.
  if (Value exists = indexBuilder.buildCondition(view.guards))
    indices.front() = builder.createOrFold<arith::SelectOp>(
        loc, exists, indices.front(),
        builder.createOrFold<memref::DimOp>(loc, memref, 0));
  use.redirect({memref, indices, use.window.shape, ArrayRef(*dims)});
  return true;
}

namespace {
struct FoldViewsPass : tile::impl::FoldViewsPassBase<FoldViewsPass> {
  LogicalResult run(ModuleOp module) override {
    Facts facts;
    SmallVector<WindowUse, 0> uses = WindowUse::collectViews(module);
    // Digits are joined if they are kept, and may vanish if they are not.
    for (const WindowUse &use : uses)
      for (unsigned keptDigits : {~0U, 0U, 1U, 2U})
        if (getLaunchOrGrid(use.op) && Folder(use, keptDigits, facts).run()) {
          explainChoice(use.op, "the tile of the view is a plain window");
          break;
        }
    if (!uses.empty())
      eraseDeadOps(module);
    return success();
  }
};
} // namespace
