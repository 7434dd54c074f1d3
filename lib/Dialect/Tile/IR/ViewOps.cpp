//===- ViewOps.cpp - Views that remap coordinates -------------------------===//

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "tile/Dialect/Tile/IR/Rules.h"
#include "tile/Dialect/Tile/IR/Verifiers.h"

using namespace mlir;
using namespace tile;

SmallVector<OpFoldResult> ViewOp::getMixedSizes() {
  return getMixedValues(getType().getShape(), getSizes(), getContext());
}

LogicalResult tile::verifyMap(Operation *op, AffineMap map,
                              ValueRange symbols) {
  auto source = cast<MemRefType>(op->getOperandTypes()[0]);
  int64_t rank = cast<MemRefType>(op->getResultTypes()[0]).getRank();
  if (!isGlobalMemRef(source) || getLocatedAttr(source))
    return op->emitOpError()
           << "needs global memory or a view of it, not " << source;
  if (map.getNumDims() != rank || map.getNumResults() != source.getRank())
    return op->emitOpError()
           << "needs a map from " << rank << " coordinates to "
           << source.getRank() << ", not from " << map.getNumDims() << " to "
           << map.getNumResults();
  if (map.getNumSymbols() != symbols.size())
    return op->emitOpError() << "gives " << symbols.size()
                             << " symbols to a map of " << map.getNumSymbols();
  if (llvm::any_of(getDivisors(map), [](AffineExpr divisor) {
        auto constant = dyn_cast<AffineConstantExpr>(divisor);
        return constant && constant.getValue() < 1;
      }))
    return op->emitOpError("has a map with a divisor that is not positive");
  return success();
}

LogicalResult ViewOp::verify() {
  MemRefType type = getType();
  if (!isView(type) || !type.getLayout().isIdentity())
    return emitOpError()
           << "yields a memref in #tile.view without strides, not " << type;
  if (type.getNumDynamicDims() != getSizes().size())
    return emitOpError() << "gives " << getSizes().size() << " sizes to "
                         << type << ", which leaves "
                         << type.getNumDynamicDims() << " open";
  return verifyMap(*this, getMap(), getSymbols());
}
