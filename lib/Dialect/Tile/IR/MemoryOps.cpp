//===- MemoryOps.cpp - Buffers, copies, loads and stores ------------------===//

#include "mlir/IR/Builders.h"
#include "mlir/IR/Matchers.h"
#include "tile/Dialect/Tile/IR/SourceRules.h"
#include "tile/Dialect/Tile/IR/TileOps.h"
#include "tile/Dialect/Tile/IR/Verifiers.h"
#include "llvm/ADT/SmallSet.h"
#include "llvm/Support/InterleavedRange.h"

using namespace mlir;
using namespace tile;

static Coordinates getTrailingAxes(int64_t rank, int64_t count) {
  return llvm::to_vector<4>(llvm::seq(rank - count, rank));
}

static std::string toString(ArrayRef<int64_t> shape) {
  return llvm::interleaved(shape, "x").str();
}

TileWindow::TileWindow(Value memref, ValueRange indices,
                       ArrayRef<int64_t> shape,
                       std::optional<ArrayRef<int64_t>> dims)
    : memref(cast<TypedValue<MemRefType>>(memref)), indices(indices),
      shape(shape),
      dims(dims ? Coordinates(*dims)
                : getTrailingAxes(getType().getRank(), std::ssize(shape))) {}

TileWindow TileWindow::getWhole(Value memref) {
  return {memref, {}, cast<MemRefType>(memref.getType()).getShape()};
}

int64_t TileWindow::getExtent(int64_t axis) const {
  const auto *dim = llvm::find(dims, axis);
  return dim == dims.end() ? 1 : shape[dim - dims.begin()];
}

bool TileWindow::isWhole() const {
  return llvm::all_of(llvm::seq(getType().getRank()), [&](int64_t axis) {
    return getExtent(axis) == getType().getDimSize(axis) &&
           (!getIndex(axis) || matchPattern(getIndex(axis), m_Zero()));
  });
}

DenseI64ArrayAttr TileWindow::getDimsAttr() const {
  if (dims == getTrailingAxes(getType().getRank(), std::ssize(shape)))
    return {};
  return DenseI64ArrayAttr::get(memref.getContext(), dims);
}

LogicalResult tile::verifyWindow(Operation *op, const TileWindow &window,
                                 Value fill) {
  MemRefType type = window.getType();
  if (!isGlobalMemRef(type) && !isSharedMemRef(type) && !isTmemRef(type))
    return op->emitOpError() << "cannot reach the memory space of " << type;
  if (!window.indices.empty() && std::ssize(window.indices) != type.getRank())
    return op->emitOpError()
           << "needs an index for each of the " << type.getRank() << " axes of "
           << type << ", but has " << window.indices.size();
  if (llvm::any_of(window.shape, [](int64_t size) { return size < 1; }))
    return op->emitOpError()
           << "needs a tile of positive sizes, not " << toString(window.shape);
  if (std::ssize(window.shape) > type.getRank())
    return op->emitOpError() << "has a tile of rank " << window.shape.size()
                             << ", but " << type << " has fewer axes";
  if (window.dims.size() != window.shape.size())
    return op->emitOpError()
           << "has a tile of rank " << window.shape.size()
           << ", but 'dims' names " << window.dims.size() << " axes";
  llvm::SmallSet<int64_t, 4> seen;
  for (int64_t axis : window.dims)
    if (axis < 0 || axis >= type.getRank() || !seen.insert(axis).second)
      return op->emitOpError() << "'dims' must name different axes of " << type;
  if (fill && fill.getType() != type.getElementType())
    return op->emitOpError() << "needs a fill of type " << type.getElementType()
                             << ", not " << fill.getType();
  return success();
}

LogicalResult AllocOp::verify() {
  MemRefType type = getType();
  if (!type.hasStaticShape() || llvm::is_contained(type.getShape(), 0))
    return emitOpError() << "needs static, positive sizes, not " << type;
  if (!type.getLayout().isIdentity())
    return emitOpError("takes no strides: pin a layout in #tile.shared");
  if (getDatapath() && !isTmemRef(type))
    return emitOpError("takes a datapath only for #tile.tmem");
  if (isTmemRef(type) &&
      (type.getRank() != 2 || !suitsTensorMemory(type.getElementType())))
    return emitOpError() << "puts only matrices of f32, f16 or i32 in tensor "
                            "memory, and for A also "
                            "of bf16, fp8 or i8, not "
                         << type;
  LayoutAttr layout = getLayoutAttr(type);
  if (layout && layout.getValue().getShape() != type.getShape())
    return emitOpError() << "has shape " << toString(type.getShape())
                         << ", but its layout is for "
                         << toString(layout.getValue().getShape());
  return success();
}

void CopyOp::build(OpBuilder &builder, OperationState &state,
                   const TileWindow &source, const TileWindow &target,
                   Value fill) {
  auto givesShape = [](const TileWindow &window) {
    return window.indices.empty() && !window.getDimsAttr() &&
           window.getType().getShape() == ArrayRef(window.shape);
  };
  bool needsShape = !(givesShape(source) && !target.indices.empty()) &&
                    !(givesShape(target) && !source.indices.empty());
  build(builder, state, source.memref, source.indices, target.memref,
        target.indices, fill, source.getDimsAttr(), target.getDimsAttr(),
        needsShape ? builder.getDenseI64ArrayAttr(source.shape) : nullptr,
        /*via=*/nullptr, /*layout=*/nullptr, /*access=*/nullptr);
}

ArrayRef<int64_t> CopyOp::getTileShape() {
  if (getShape())
    return *getShape();
  MemRefType source = getSource().getType();
  bool sourceIsWhole = getSourceIndices().empty() && source.hasStaticShape();
  return (sourceIsWhole ? source : getTarget().getType()).getShape();
}

TileWindow CopyOp::getSourceWindow() {
  return {getSource(), getSourceIndices(), getTileShape(), getSourceDims()};
}

TileWindow CopyOp::getTargetWindow() {
  return {getTarget(), getTargetIndices(), getTileShape(), getTargetDims()};
}

LogicalResult CopyOp::verify() {
  if (!getShape()) {
    MemRefType source = getSource().getType();
    MemRefType target = getTarget().getType();
    bool fromWhole = getSourceIndices().empty() && source.hasStaticShape();
    bool toWhole = getTargetIndices().empty() && target.hasStaticShape();
    if (!fromWhole && !toWhole)
      return emitOpError("needs 'shape [...]', or one side of static shape "
                         "without indices");
    if (fromWhole && toWhole && source.getShape() != target.getShape())
      return emitOpError() << "copies a whole " << toString(source.getShape())
                           << " tile to a whole " << toString(target.getShape())
                           << " tile";
  }
  return success(succeeded(verifyWindow(*this, getSourceWindow(), getFill())) &&
                 succeeded(verifyWindow(*this, getTargetWindow())));
}

void LoadOp::build(OpBuilder &builder, OperationState &state,
                   const TileWindow &source, Attribute layout, Value fill) {
  auto type = RankedTensorType::get(source.shape,
                                    source.getType().getElementType(), layout);
  build(builder, state, type, source.memref, source.indices, fill,
        source.getDimsAttr(), /*access=*/nullptr);
}

TileWindow LoadOp::getWindow() {
  return {getSource(), getIndices(), getType().getShape(), getDims()};
}

LogicalResult LoadOp::verify() {
  return verifyWindow(*this, getWindow(), getFill());
}

void StoreOp::build(OpBuilder &builder, OperationState &state, Value value,
                    const TileWindow &target) {
  build(builder, state, value, target.memref, target.indices,
        target.getDimsAttr(), /*access=*/nullptr);
}

TileWindow StoreOp::getWindow() {
  return {getTarget(), getIndices(), getValue().getType().getShape(),
          getDims()};
}

LogicalResult StoreOp::verify() { return verifyWindow(*this, getWindow()); }
