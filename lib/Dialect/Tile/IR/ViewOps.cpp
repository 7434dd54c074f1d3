//===- ViewOps.cpp - Views that remap coordinates -------------------------===//

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "tile/Dialect/Tile/IR/Rules.h"
#include "tile/Dialect/Tile/IR/TileOps.h"

using namespace mlir;
using namespace tile;

SmallVector<OpFoldResult> ViewOp::getMixedSizes() {
  return getMixedValues(getType().getShape(), getSizes(), getContext());
}

/// Checks that `map` leads from `op`'s result into its source.
template <typename OpT>
static LogicalResult verifyMap(OpT op, AffineMap map) {
  MemRefType source = op.getSource().getType();
  if (!isGlobalMemRef(source) || getLocatedAttr(source))
    return op.emitOpError()
           << "needs global memory or a view of it, not " << source;
  if (map.getNumDims() != op.getType().getRank() ||
      map.getNumResults() != source.getRank())
    return op.emitOpError()
           << "needs a map from " << op.getType().getRank()
           << " coordinates to " << source.getRank() << ", not from "
           << map.getNumDims() << " to " << map.getNumResults();
  if (map.getNumSymbols() != op.getSymbols().size())
    return op.emitOpError() << "gives " << op.getSymbols().size()
                            << " symbols to a map of " << map.getNumSymbols();
  if (llvm::any_of(getDivisors(map), [](AffineExpr divisor) {
        auto constant = dyn_cast<AffineConstantExpr>(divisor);
        return constant && constant.getValue() < 1;
      }))
    return op.emitOpError("has a map with a divisor that is not positive");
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
  return verifyMap(*this, getMap());
}

LogicalResult LocateOp::verify() {
  LocatedAttr located = getLocatedAttr(getType());
  if (!located || isView(getSource().getType()))
    return emitOpError("leads from a strided memref to one in #tile.located");
  return verifyMap(*this, located.getPosition().getValue());
}
