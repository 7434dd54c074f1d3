//===- StaggeredRows.cpp - Asynchronous copies of rows of odd length ------===//

#include "Transfers/StaggeredRows.h"

#include "PassSupport.h"
#include "Transfers/CopyFamilies.h"
#include "tile/Dialect/Tile/Analysis/Access.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/Analysis/SharedView.h"
#include "tile/Layout/Shared.h"
#include "tile/Layout/Tiling.h"

using namespace mlir;
using namespace tile;

namespace {

/// Rows in global memory that follow each other without gaps, and of which the
/// tile's first is aligned. The vectors that cover them hold nothing foreign.
struct DenseRows {
  static std::optional<DenseRows> match(CopyOp copy, Facts &facts);

  /// The tile's coordinate along a row.
  int dim;
  /// In elements: of one vector, and the least pitch of a staggered buffer.
  int64_t vector, leastPitch;
};

} // namespace

std::optional<DenseRows> DenseRows::match(CopyOp copy, Facts &facts) {
  TileWindow source = copy.getSourceWindow();
  TileWindow target = copy.getTargetWindow();
  if (!getTarget(copy).hasCpAsync() || !BufferFill::match(copy) ||
      isView(source.getType()) || source.shape.size() != 2 ||
      source.getType().getElementType() != target.getType().getElementType() ||
      !target.memref.getDefiningOp<AllocOp>() || !target.isWhole() ||
      target.getType().getRank() != 2 || target.getDimsAttr() ||
      !fillsWithZeros(copy, facts) ||
      facts.getAlignment(source.memref) < kVectorBytes)
    return std::nullopt;
  WindowAnalysis memory(source, facts);
  MemRefFacts known = facts.getMemRef(source.memref);
  int64_t vector = kVectorBytes / getElementBytes(source.getType());
  std::optional<int64_t> length =
      known.sizes[source.dims[memory.dim]].getValue();
  if (!memory.isContiguous || !memory.below.empty() || !length ||
      known.strides[source.dims[1 - memory.dim]].getValue() != length ||
      *length % vector == 0 || source.shape[memory.dim] % vector != 0 ||
      isWrittenIn(source.memref, copy->getParentOfType<GridOp>()))
    return std::nullopt;
  for (auto [axis, stride] : llvm::enumerate(known.strides))
    if (!(facts.get(source.getIndex(static_cast<int64_t>(axis))) * stride)
             .isMultipleOf(vector))
      return std::nullopt;
  return DenseRows{memory.dim, vector,
                   source.shape[memory.dim] + vector + *length % vector};
}

bool tile::isStaggered(CopyOp copy, Facts &facts) {
  std::optional<DenseRows> rows = DenseRows::match(copy, facts);
  LayoutAttr buffer = getLayoutAttr(copy.getTarget().getType());
  if (!rows || !buffer)
    return false;
  int64_t pitch = buffer.getValue().getExtent(rows->dim);
  return pitch >= rows->leastPitch &&
         (pitch - rows->leastPitch) % rows->vector == 0 &&
         buffer.getValue() ==
             getPitchedLayout(copy.getTileShape(), rows->dim, pitch);
}

bool tile::wantsStagger(CopyOp copy, Facts &facts) {
  Value buffer = copy.getTarget();
  return !copy.getVia() && getStages(copy) > 1 &&
         !getLayoutAttr(buffer.getType()) && DenseRows::match(copy, facts) &&
         isTooNarrowToOverlap(*BufferFill::match(copy), facts) &&
         llvm::all_of(buffer.getUsers(), [&](Operation *user) {
           return user == copy || isa<GemmOp>(user);
         });
}

/// The pitch with the fewest bank conflicts for the fragments of tensor cores,
/// in which a warp reads four words of each of eight rows.
static int64_t choosePitch(const DenseRows &rows, int64_t elementBytes) {
  auto countCycles = [&](int64_t pitch) {
    auto addresses =
        llvm::map_to_vector(llvm::seq(kWarpSize), [&](int64_t lane) {
          return lane / 4 * pitch * elementBytes + lane % 4 * kWordBytes;
        });
    return countWavefronts(addresses, elementBytes);
  };
  int64_t best = rows.leastPitch;
  for (int64_t more : {1, 2, 3})
    if (int64_t pitch = rows.leastPitch + more * rows.vector;
        countCycles(pitch) < countCycles(best))
      best = pitch;
  return best;
}

/// Tensor cores that read shared memory by themselves need other layouts. A
/// goes to them from registers, and B through a second buffer.
static void loadOperands(Value buffer, int dim) {
  TileWindow whole = TileWindow::getWhole(buffer);
  int64_t elementBytes = getElementBytes(buffer.getType());
  for (OpOperand &use : llvm::make_early_inc_range(buffer.getUses())) {
    auto gemm = dyn_cast<GemmOp>(use.getOwner());
    if (!gemm)
      continue;
    OpBuilder builder(gemm);
    // With longer vectors, the lanes' narrow loads would meet in the banks.
    LayoutAttr words = LayoutAttr::get(
        builder.getContext(),
        getCoalescedLayout(whole.shape, dim, kWordBytes / elementBytes,
                           elementBytes, getWarps(gemm)));
    bool isA = &use == &gemm.getAMutable();
    Value tile = LoadOp::create(builder, gemm.getLoc(), whole,
                                isA ? LayoutAttr() : words);
    use.set(isA ? tile : stageInShared(builder, gemm.getLoc(), tile));
  }
}

void tile::staggerOperands(LaunchOp launch, Facts &facts) {
  const Target &target = getTarget(launch);
  int64_t spareBytes = countSpareBytes(launch);
  bool isAsynchronous = target.hasWgmma() || target.hasTensorMemory();
  for (CopyOp copy : collect<CopyOp>(launch)) {
    if (!wantsStagger(copy, facts))
      continue;
    DenseRows rows = DenseRows::match(copy, facts).value();
    Value buffer = copy.getTarget();
    int64_t elementBytes = getElementBytes(buffer.getType());
    Layout layout = getPitchedLayout(copy.getTileShape(), rows.dim,
                                     choosePitch(rows, elementBytes));
    int64_t plainBytes = getBufferBytes(copy.getTarget().getType());
    int64_t addedBytes =
        2 * (layout.getSize(Axis::Offset) * elementBytes - plainBytes) +
        (isAsynchronous ? plainBytes : 0);
    if (addedBytes > spareBytes) {
      explainRefusal(copy, "rows are not staggered: shared memory is short");
      continue;
    }
    spareBytes -= addedBytes;
    explainChoice(copy, "rows are staggered in shared memory as in global");
    setBufferLayout(buffer, layout);
    if (isAsynchronous)
      loadOperands(buffer, rows.dim);
  }
}
