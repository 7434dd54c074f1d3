//===- Access.cpp - Contiguity, alignment and bounds of an access ---------===//

#include "tile/Dialect/Tile/Analysis/Access.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "tile/Dialect/Tile/Analysis/SharedView.h"
#include "tile/Dialect/Tile/Analysis/ViewWindow.h"
#include "tile/Layout/Shared.h"
#include "tile/Layout/Tiling.h"

#include <numeric>

using namespace mlir;
using namespace tile;

/// A divisor of the element offset of every vector along `dim`, or nothing if
/// global memory is not contiguous there.
static std::optional<int64_t> getGlobalAlignment(const TileWindow &window,
                                                 int dim, Facts &facts) {
  MemRefFacts memref = facts.getMemRef(window.memref);
  if (memref.strides[window.dims[dim]].getValue() != 1)
    return std::nullopt;
  int64_t alignment =
      facts.getAlignment(window.memref) / getElementBytes(window.getType());
  for (auto [axis, stride] : llvm::enumerate(memref.strides)) {
    auto index = static_cast<int64_t>(axis);
    alignment = std::gcd(alignment,
                         (facts.get(window.getIndex(index)) * stride).divisor);
    if (index != window.dims[dim] && window.getExtent(index) > 1)
      alignment = std::gcd(alignment, stride.divisor);
  }
  return alignment;
}

/// The same for a shared memref whose buffer has the layout `buffer`.
static std::optional<int64_t> getSharedAlignment(const TileWindow &window,
                                                 int dim, Facts &facts,
                                                 const Layout &buffer) {
  SharedView view(window.getType(), buffer.getShape());
  int64_t axis = window.dims[dim];
  int64_t run = buffer.getRunLength(Axis::Offset, view.dims[axis]);
  if (run == 1 || view.steps[axis] != 1)
    return std::nullopt;
  Fact start = SharedView::getOrigin(window.memref, facts)[view.dims[axis]] +
               facts.get(window.getIndex(axis));
  // A run that is the whole buffer puts no later row out of line.
  if (run == buffer.getSize(Axis::Offset))
    run = kVectorBytes;
  return std::gcd(run, start.divisor);
}

/// True if all such vectors are contiguous and aligned, and an edge can only
/// cut their ends off.
static bool isVector(ViewWindow &vector, int dim, int64_t width, Facts &facts) {
  MemRefFacts memref = facts.getMemRef(vector.memref);
  if (facts.getAlignment(vector.memref) <
      width * getElementBytes(vector.memref.getType()))
    return false;
  auto getStart = [&](const IndexExpr &expr) {
    return vector.algebra.getFact(vector.algebra.getUniform(expr));
  };
  // A vector may run on from the end of one axis into the next row.
  IndexExpr offset;
  for (auto [place, stride] :
       llvm::zip_equal(vector.position, memref.strides)) {
    if (vector.isUniform(place.value)) {
      if (!(getStart(place.value) * stride).isMultipleOf(width))
        return false;
    } else if (std::optional<int64_t> step = stride.getValue()) {
      offset = offset + vector.algebra.expandRemainders(place.value) * *step;
    } else {
      return false;
    }
  }
  return vector.follows(offset, dim) && getStart(offset).isMultipleOf(width) &&
         llvm::all_of(vector.guards, [&](const ViewWindow::Guard &guard) {
           return !guard.mayCut ||
                  (vector.follows(guard.value, dim) &&
                   (getStart(guard.value).min >= 0 ||
                    getStart(guard.value).isMultipleOf(width)));
         });
}

void WindowAnalysis::analyzeView(const TileWindow &window, Facts &facts) {
  ViewWindow whole(window, facts);
  for (const ViewWindow::Guard &guard : whole.guards)
    above.push_back(guard.number);
  unsigned contiguous = 0;
  for (auto [place, stride] :
       llvm::zip_equal(whole.position, facts.getMemRef(whole.memref).strides))
    if (stride.getValue() == 1)
      contiguous |= whole.algebra.getCoordinates(place.value);

  dim = std::max(0, static_cast<int>(window.shape.size()) - 1);
  for (int candidate : llvm::seq<int>(std::ssize(window.shape))) {
    if (!(contiguous & 1U << candidate))
      continue;
    int64_t widest = 1;
    Coordinates cuttingWidest;
    int64_t uncut = std::gcd(kVectorBytes / getElementBytes(window.getType()),
                             window.shape[candidate]);
    for (; uncut > 1; uncut /= 2) {
      ViewWindow vector = getVectorOfView(window, candidate, uncut, facts);
      if (!isVector(vector, candidate, uncut, facts))
        continue;
      Coordinates numbers;
      for (const ViewWindow::Guard &guard : vector.guards)
        if (guard.mayCut)
          numbers.push_back(guard.number);
      if (uncut > widest) {
        widest = uncut;
        cuttingWidest = numbers;
      }
      if (numbers.empty())
        break;
    }
    if (widest < interiorWidth)
      continue;
    dim = candidate;
    isContiguous = true;
    interiorWidth = widest;
    width = uncut;
    cutting = cuttingWidest;
  }
  std::optional<int64_t> axis = whole.findAxisOf(dim);
  hasWholeRows =
      axis && facts.getMemRef(whole.memref).strides[*axis].getValue() == 1;
}

WindowAnalysis::WindowAnalysis(const TileWindow &window, Facts &facts,
                               const Layout *buffer) {
  if (isView(window.getType())) {
    analyzeView(window, facts);
    return;
  }
  for (int64_t axis : llvm::seq(window.getType().getRank())) {
    Value index = window.getIndex(axis);
    if (facts.get(index).min < 0)
      below.push_back(axis);
    if (!facts.endsInside(index, window.getExtent(axis), window.memref, axis))
      above.push_back(axis);
  }
  if (window.shape.empty())
    return;

  bool isShared = isSharedMemRef(window.getType());
  if (isShared && !buffer)
    buffer = &getLayout(window.memref);
  dim = static_cast<int>(llvm::max_element(window.dims) - window.dims.begin());
  for (int candidate : llvm::seq<int>(std::ssize(window.shape))) {
    std::optional<int64_t> alignment =
        isShared ? getSharedAlignment(window, candidate, facts, *buffer)
                 : getGlobalAlignment(window, candidate, facts);
    if (!alignment || window.shape[candidate] == 1)
      continue;
    dim = candidate;
    isContiguous = true;
    int64_t widest = kVectorBytes / getElementBytes(window.getType());
    interiorWidth = std::gcd(std::gcd(widest, *alignment), window.shape[dim]);
  }

  hasWholeRows = isContiguous && !isShared;

  // The edges of the memref must fall between vectors.
  width = interiorWidth;
  int64_t axis = window.dims[dim];
  if (llvm::is_contained(below, axis) || llvm::is_contained(above, axis))
    width = std::gcd(width, facts.get(window.getIndex(axis)).divisor);
  if (llvm::is_contained(above, axis))
    width = std::gcd(width, facts.getMemRef(window.memref).sizes[axis].divisor);
}

AccessAttr tile::planAccess(const TileWindow &window,
                            const WindowAnalysis &memory,
                            const Layout &registers, bool isStore,
                            const Target &target) {
  int64_t elementBytes = getElementBytes(window.getType());
  MatrixForm form = MatrixForm::None;
  if (isSharedMemRef(window.getType()) && !memory.isGuarded() &&
      memory.width * elementBytes == kVectorBytes &&
      (isStore ? target.hasStmatrix() : target.hasLdmatrix()))
    form = matchMatrices(registers, memory.dim, elementBytes);
  // A whole warp stores, so no lane can sit out for padding or for a replica.
  if (isStore && computeProduct(window.shape) !=
                     registers.getSize(Axis::Register) * kWarpSize *
                         registers.getSize(Axis::Warp))
    form = MatrixForm::None;

  int64_t run = registers.getRunLength(Axis::Register, memory.dim);
  int64_t interiorWidth = std::gcd(memory.interiorWidth, run);
  // L2 is slow to write parts of sectors. Realigning leaves only two for a row,
  // but takes one more instruction.
  constexpr size_t leastVectors = 4;
  bool realigned =
      isStore && memory.hasWholeRows &&
      memory.interiorWidth * elementBytes < kVectorBytes &&
      getWarpRows(registers, memory.dim, interiorWidth).front().size() >=
          leastVectors;
  return AccessAttr::get(window.memref.getContext(), memory.dim,
                         std::gcd(memory.width, run), interiorWidth,
                         static_cast<unsigned>(form), memory.below,
                         memory.above, realigned);
}

Layout tile::getCoalescedLayout(const TileWindow &window,
                                const WindowAnalysis &memory, int64_t warps) {
  // Idle threads cost more than narrow vectors.
  int64_t width = memory.interiorWidth;
  while (width > 1 && width * warps * kWarpSize > computeProduct(window.shape))
    width /= 2;
  return getCoalescedLayout(window.shape, memory.dim, width,
                            getElementBytes(window.getType()), warps);
}
