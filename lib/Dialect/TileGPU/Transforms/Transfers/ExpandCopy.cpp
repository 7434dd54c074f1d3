//===- ExpandCopy.cpp - Copies a tile through registers -------------------===//

#include "PassSupport.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/IR/CacheHint.h"
#include "tile/Target/TensorMemory.h"

using namespace mlir;
using namespace tile;

constexpr int64_t kMostBytesPerThread = 512;
/// More pieces than this are moved by a loop.
constexpr int64_t kMostUnrolledPieces = 8;

namespace {

class CopyExpander {
public:
  CopyExpander(CopyOp copy, LayoutAttr layout)
      : copy(copy), layout(layout), builder(copy.getLoc(), copy) {}

  void moveWhole(const TileWindow &source, const TileWindow &target);
  /// Cuts a tile that would crowd the registers along coordinate `dim`, and if
  /// need be along the later ones.
  void moveInPieces(const TileWindow &source, const TileWindow &target,
                    size_t dim);

private:
  Value constant(int64_t value) {
    return arith::ConstantIndexOp::create(builder, value);
  }
  /// The part of a window that starts `start` into coordinate `dim`.
  TileWindow getPiece(TileWindow window, size_t dim, Value start,
                      int64_t length);

  CopyOp copy;
  LayoutAttr layout;
  ImplicitLocOpBuilder builder;
};

} // namespace

TileWindow CopyExpander::getPiece(TileWindow window, size_t dim, Value start,
                                  int64_t length) {
  if (length == window.shape[dim])
    return window;
  if (window.indices.empty())
    window.indices.assign(window.getType().getRank(), constant(0));
  Value &index = window.indices[window.dims[dim]];
  index = builder.createOrFold<arith::AddIOp>(index, start);
  window.shape[dim] = length;
  return window;
}

void CopyExpander::moveWhole(const TileWindow &source,
                             const TileWindow &target) {
  auto load = LoadOp::create(builder, source, layout, copy.getFill());
  inheritCacheHint(load, copy);
  Value tile = convertElements(builder, copy.getLoc(), load,
                               target.getType().getElementType());
  inheritCacheHint(StoreOp::create(builder, tile, target), copy);
}

void CopyExpander::moveInPieces(const TileWindow &source,
                                const TileWindow &target, size_t dim) {
  int64_t warps = getWarps(copy);
  int64_t bytes = computeProduct(source.shape) *
                  std::max(getElementBytes(source.getType()),
                           getElementBytes(target.getType()));
  int64_t most = kMostBytesPerThread * kWarpSize * std::min<int64_t>(warps, 8);
  // Tensor memory is small, and is cut only into rows at constant places.
  bool hasTmem = isTmemRef(source.getType()) || isTmemRef(target.getType());
  if (bytes <= most || (hasTmem && dim > 0))
    return moveWhole(source, target);

  int64_t size = source.shape[dim];
  int64_t step = std::max<int64_t>(1, size * (most / 2) / bytes);
  // An odd number of warpgroups may be able to share only rows.
  if (hasTmem)
    step = llvm::alignTo(
        step, tmem::kRowsOfD * (warps >> llvm::countr_zero<uint64_t>(warps)));
  auto movePiece = [&](Value start, int64_t length) {
    TileWindow from = getPiece(source, dim, start, length);
    moveInPieces(from, getPiece(target, dim, start, length), dim + 1);
  };
  int64_t start = 0;
  if (!hasTmem && size > 1 && bytes > kMostUnrolledPieces * most / 2) {
    start = size / step * step;
    Value from = constant(0);
    Value to = constant(start);
    auto loop = scf::ForOp::create(builder, from, to, constant(step));
    builder.setInsertionPointToStart(loop.getBody());
    movePiece(loop.getInductionVar(), step);
    builder.setInsertionPointAfter(loop);
  }
  for (; start < size; start += step)
    movePiece(constant(start), std::min(step, size - start));
}

void tile::expandCopy(CopyOp copy, LayoutAttr layout) {
  CopyExpander expander(copy, layout);
  // A tile must be read whole before it is overwritten.
  if (layout || isWrittenIn(copy.getSource(), copy))
    expander.moveWhole(copy.getSourceWindow(), copy.getTargetWindow());
  else
    expander.moveInPieces(copy.getSourceWindow(), copy.getTargetWindow(), 0);
  copy.erase();
}
