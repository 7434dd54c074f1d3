//===- IndexedOps.cpp - Gathers, scatters and atomics ---------------------===//

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "tile/Dialect/Tile/IR/IndexedAccess.h"
#include "tile/Dialect/Tile/IR/Verifiers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tile;

static ArrayRef<int64_t> getShape(Value shaped) {
  return cast<ShapedType>(shaped.getType()).getShape();
}

template <typename OpT>
static IndexedAccess describe(OpT op, Value memref, Value shaped,
                              OpOperand *rows) {
  ArrayRef<int64_t> shape = getShape(shaped);
  Coordinates spanned(shape);
  if (rows) {
    ArrayRef<int64_t> leading = getShape(rows->get());
    spanned = {computeProduct(leading)};
    llvm::append_range(spanned, shape.drop_front(leading.size()));
  }
  return {isa<TensorType>(shaped.getType()) ? shaped : Value(), shape, rows,
          TileWindow(memref, op.getIndices(), spanned, op.getDims())};
}

std::optional<IndexedAccess> IndexedAccess::match(Operation *op) {
  return llvm::TypeSwitch<Operation *, std::optional<IndexedAccess>>(op)
      .Case([](GatherOp gather) {
        return describe(gather, gather.getSource(), gather.getResult(),
                        &gather.getRowsMutable());
      })
      .Case([](GatherCopyOp copy) {
        return describe(copy, copy.getSource(), copy.getTarget(),
                        &copy.getRowsMutable());
      })
      .Case([](ScatterOp scatter) {
        return describe(scatter, scatter.getTarget(), scatter.getValue(),
                        &scatter.getRowsMutable());
      })
      .Case<AtomicOp, AtomicRMWOp>([](auto atomic) {
        return describe(atomic, atomic.getTarget(), atomic.getValue(),
                        atomic.getRows() ? &atomic.getRowsMutable()[0]
                                         : nullptr);
      })
      .Default(std::nullopt);
}

int IndexedAccess::getRowRank() const {
  return rows ? static_cast<int>(getShape(rows->get()).size()) : 0;
}

TileWindow IndexedAccess::getRowWindow() const {
  TileWindow row = window;
  if (rows) {
    row.shape.erase(row.shape.begin());
    row.dims.erase(row.dims.begin());
  }
  return row;
}

Layout IndexedAccess::getRowsLayout(Layout layout) const {
  while (layout.getRank() > getRowRank())
    layout = layout.withoutDim(layout.getRank() - 1);
  return layout;
}

static LogicalResult verifyAccess(Operation *op, Value shaped, Value rows,
                                  Value fill = {}) {
  if (rows &&
      getShape(shaped).take_front(getShape(rows).size()) != getShape(rows))
    return op->emitOpError()
           << "needs a tile whose shape starts with that of its rows, "
           << rows.getType() << ", not " << shaped.getType();
  TileWindow window = IndexedAccess::match(op)->window;
  if (isTmemRef(window.getType()) || isView(window.getType()))
    return op->emitOpError(
        "cannot reach tensor memory, or through a tile.view");
  if (rows && std::ssize(window.shape) > window.getType().getRank())
    return op->emitOpError()
           << "needs " << window.shape.size()
           << " axes, one to count rows and the rest for a row, but "
           << window.getType() << " has fewer";
  return verifyWindow(op, window, fill);
}

LogicalResult GatherOp::verify() {
  return verifyAccess(*this, getResult(), getRows(), getFill());
}

LogicalResult GatherCopyOp::verify() {
  if (!getTarget().getType().hasStaticShape())
    return emitOpError() << "needs a target of static shape, not "
                         << getTarget().getType();
  return verifyAccess(*this, getTarget(), getRows(), getFill());
}

LogicalResult ScatterOp::verify() {
  return verifyAccess(*this, getValue(), getRows());
}

template <typename OpT>
static LogicalResult verifyAtomic(OpT op) {
  constexpr unsigned leastBits = 16;
  Type element = op.getTarget().getType().getElementType();
  if (element.getIntOrFloatBitWidth() < leastBits)
    return op.emitOpError() << "needs a memref whose elements have at least "
                            << leastBits << " bits, not " << element;
  if (std::optional<Combiner> combiner = op.getCombiner();
      combiner && failed(verifyCombiner(op, *combiner, element)))
    return failure();
  return verifyAccess(op, op.getValue(), op.getRows());
}

LogicalResult AtomicOp::verify() {
  if (getValue().getType().getElementType().isIndex())
    return emitOpError("takes integers or floats: cast the index tile first");
  return verifyAtomic(*this);
}

void AtomicOp::setStaged(bool staged) {
  if (staged)
    (*this)->setDiscardableAttr(kStagedAttr, UnitAttr::get(getContext()));
  else
    (*this)->removeDiscardableAttr(kStagedAttr);
}

LogicalResult AtomicRMWOp::verify() {
  if (getCombiner() && getExpected())
    return emitOpError("takes a combiner or an expected value, but not both");
  return verifyAtomic(*this);
}
