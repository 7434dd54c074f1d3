//===- SharedView.cpp - How a shared memref lies in its buffer ------------===//

#include "tile/Dialect/Tile/Analysis/SharedView.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"

using namespace mlir;
using namespace tile;

SharedView::SharedView(MemRefType type, ArrayRef<int64_t> bufferShape)
    : bufferShape(bufferShape) {
  SmallVector<int64_t> dense = computeSuffixProduct(bufferShape);
  auto [strides, offset] = type.getStridesAndOffset();
  bool keepsRank = strides.size() == dense.size();
  for (auto [axis, stride] : llvm::enumerate(strides)) {
    // Axes of size one may match several coordinates, but never move.
    size_t dim = axis;
    if (!keepsRank)
      for (dim = 0; dim + 1 < dense.size() &&
                    (dense[dim] > stride || bufferShape[dim] == 1);)
        ++dim;
    dims.push_back(static_cast<int>(dim));
    steps.push_back(stride / dense[dim]);
  }
  if (ShapedType::isStatic(offset))
    staticOrigin = Coordinates(ArrayRef<int64_t>(delinearize(offset, dense)));
}

SharedView SharedView::get(Value memref) {
  auto buffer = cast<MemRefType>(getRoots(memref).front().getType());
  return {cast<MemRefType>(memref.getType()), buffer.getShape()};
}

SmallVector<Fact> SharedView::getOrigin(Value memref, Facts &facts) {
  SharedView view = get(memref);
  if (view.staticOrigin)
    return llvm::map_to_vector(*view.staticOrigin, Fact::getConstant);
  auto subview = memref.getDefiningOp<memref::SubViewOp>();
  if (!subview)
    return llvm::map_to_vector(view.bufferShape,
                               [](int64_t size) { return Fact{0, size - 1}; });
  SmallVector<Fact> origin = getOrigin(subview.getSource(), facts);
  SharedView parent = get(subview.getSource());
  for (auto [offset, dim, step] :
       llvm::zip_equal(subview.getMixedOffsets(), parent.dims, parent.steps))
    origin[dim] = origin[dim] + facts.get(offset) * Fact::getConstant(step);
  return origin;
}

void tile::setBufferLayout(Value memref, const Layout &layout) {
  for (Value alias : getAliases(memref))
    alias.setType(withLayout(alias.getType(), layout));
}
