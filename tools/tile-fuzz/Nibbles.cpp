//===- Nibbles.cpp - Random loads, copies and stores of i4 ----------------===//

#include "ProgramBuilder.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace tile;
using namespace tile::fuzz;

static int64_t roundUpToEven(int64_t size) { return size + (size & 1); }

/// A window of a new argument, whose last axis has whole bytes.
TileWindow ProgramBuilder::makeNibbleWindow(ArrayRef<Index> indices,
                                            Shape shape, Shape dims) {
  Coordinates sizes;
  for (auto [axis, index] : llvm::enumerate(indices)) {
    const int64_t *dim = llvm::find(dims, axis);
    sizes.push_back(pickSize(
        index.last + (dim == dims.end() ? 1 : shape[dim - dims.begin()])));
  }
  sizes.back() = roundUpToEven(sizes.back());
  work += computeProduct(sizes) / 4;
  Coordinates pattern = sizes;
  for (int64_t &size : pattern)
    size = random.percent(50) ? ShapedType::kDynamic : size;
  int64_t offset = random.percent(80) ? 0 : 2 * random.between(1, 9);
  Value memref = addArgument(MemRefType::get(pattern, b.getI4Type()),
                             {{kShapeAttr, b.getI64ArrayAttr(sizes)},
                              {kOffsetAttr, b.getI64IntegerAttr(offset)}});
  return {memref,
          llvm::map_to_vector(indices,
                              [](const Index &index) { return index.value; }),
          shape, dims};
}

Bounded ProgramBuilder::makeUnpacked(Shape shape, Type type) {
  int64_t rank = std::max<int64_t>(1, std::ssize(shape) + random.percent(15));
  Coordinates dims = pickDims(std::ssize(shape), rank);
  SmallVector<Index> indices;
  for (int64_t axis : llvm::seq(rank)) {
    const int64_t *dim = llvm::find(dims, axis);
    indices.push_back(
        pickIndex(dim == dims.end() ? 1 : shape[dim - dims.begin()]));
  }
  TileWindow window = makeNibbleWindow(indices, shape, dims);
  if (!shape.empty() && shape.back() % 2 == 0 && random.percent(50)) {
    TileWindow buffer = TileWindow::getWhole(allocate(shape, b.getI4Type()));
    buildCopy(window, buffer);
    window = random.percent(75) ? buffer : pickWindow(buffer.memref, shape);
  }
  Value nibbles = load(window).value;
  charge(shape, type, 2);
  auto result = RankedTensorType::get(shape, type);
  StringRef name =
      type.isFloat() ? random.oneOf<StringRef>({"arith.sitofp", "arith.uitofp"})
                     : random.oneOf<StringRef>({"arith.extsi", "arith.extui"});
  return {
      b.OpBuilder::create(b.getLoc(), b.getStringAttr(name), nibbles, result)
          ->getResult(0),
      16};
}

/// The tile's last size must be even.
void ProgramBuilder::buildPacked(Bounded tensor) {
  auto type = cast<RankedTensorType>(tensor.value.getType());
  SmallVector<Index> indices;
  for (const Index &index : gridIndices)
    indices.push_back(getOrdinal(index));
  for (int64_t dim = 0; dim < type.getRank(); ++dim)
    indices.push_back({getConstant(2 * random.between(-1, 1))});
  TileWindow window = makeNibbleWindow(
      indices, type.getShape(),
      llvm::to_vector(llvm::seq(std::ssize(gridIndices), std::ssize(indices))));
  charge(type.getShape(), type, 3);
  Type nibbles = type.clone(b.getI4Type());
  StoreOp::create(b,
                  type.getElementType().isFloat()
                      ? Value(arith::FPToSIOp::create(b, nibbles, tensor.value))
                      : arith::TruncIOp::create(b, nibbles, tensor.value),
                  window);
}
