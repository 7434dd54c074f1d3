//===- HostWindow.cpp - A window in a memref that the host knows ----------===//

#include "Transfers/HostWindow.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"
#include "tile/Dialect/Tile/Transforms/ViewSupport.h"
#include "tile/Layout/Shared.h"

using namespace mlir;
using namespace tile;

/// The length of a ragged map's long axis. That many strides of
/// `kWrappingBytes` are 2^64 bytes, and so lead back to the base.
static constexpr int64_t kLongAxis = int64_t{1} << 24;
static constexpr int64_t kWrappingBytes = int64_t{1} << 40;

llvm::Expected<SubviewChain> SubviewChain::trace(Value memref,
                                                 Operation *launch) {
  if (isKnownToHost(memref, launch)) {
    int64_t rank = cast<MemRefType>(memref.getType()).getRank();
    SubviewChain chain{.root = memref,
                       .axes = llvm::to_vector<4>(llvm::seq(rank))};
    chain.offsets.resize(rank);
    return chain;
  }
  if (auto cast = memref.getDefiningOp<memref::CastOp>())
    return trace(cast.getSource(), launch);
  auto view = memref.getDefiningOp<memref::SubViewOp>();
  if (!view)
    return refuse("the host must describe the memref, but the grid chooses it");
  if (!view.hasUnitStride())
    return refuse("the grid takes a subview with steps");
  llvm::Expected<SubviewChain> chain = trace(view.getSource(), launch);
  if (!chain)
    return chain;

  Coordinates parentAxes = std::exchange(chain->axes, {});
  chain->sizes.clear();
  llvm::SmallBitVector dropped = view.getDroppedDims();
  for (auto [number, axis, offset, size] : llvm::enumerate(
           parentAxes, view.getMixedOffsets(), view.getMixedSizes())) {
    if (!isZeroInteger(offset))
      chain->offsets[axis].push_back(offset);
    if (dropped[number])
      continue;
    chain->axes.push_back(axis);
    chain->sizes.push_back(size);
  }
  return chain;
}

/// The size that a subview has unless it is empty, as one that does not fit is.
static OpFoldResult getSizeUnlessEmpty(OpFoldResult size) {
  auto value = dyn_cast<Value>(size);
  auto select = value ? value.getDefiningOp<arith::SelectOp>() : nullptr;
  return select && isZero(select.getFalseValue()) ? select.getTrueValue()
                                                  : size;
}

HostWindow::Edge HostWindow::classifyEdge(const TileWindow &window,
                                          const SubviewChain &chain,
                                          int64_t axis, Operation *launch,
                                          Facts &facts) {
  ArrayRef<OpFoldResult> offsets = chain.offsets[chain.axes[axis]];
  OpFoldResult size = getSizeUnlessEmpty(chain.sizes[axis]);
  Value index = window.getIndex(axis);
  int64_t extent = window.getExtent(axis);

  IndexAlgebra algebra(launch, facts);
  IndexExpr end = algebra.get(size);
  bool endsInside = algebra.isBelow(algebra.get(index) + (extent - 1), end);
  for (OpFoldResult offset : offsets)
    end = end + algebra.get(offset);
  if ((offsets.empty() || facts.get(index).min >= 0) &&
      (endsInside || end == algebra.getSize(chain.root, chain.axes[axis])))
    return size == chain.sizes[axis] ? Edge::Inherited : Edge::MayBeEmpty;
  return extent == 1 ? Edge::Tested : Edge::Ragged;
}

llvm::Expected<HostWindow> HostWindow::match(const TileWindow &window,
                                             int inner, bool isStore,
                                             Operation *launch, Facts &facts) {
  llvm::Expected<SubviewChain> chain =
      SubviewChain::trace(window.memref, launch);
  if (!chain)
    return chain.takeError();
  HostWindow result;
  result.launch = launch;
  result.root = chain->root;
  result.isStore = isStore;
  for (int64_t axis : window.dims)
    result.dims.push_back(chain->axes[axis]);
  result.rowAxis = result.dims[1 - inner];

  for (auto [offsets, size] :
       llvm::zip_equal(chain->offsets, facts.getMemRef(chain->root).sizes)) {
    Axis &axis = result.axes.emplace_back(Axis{Fact::getConstant(0)});
    axis.end = static_cast<int64_t>(
        llvm::alignTo(std::min(size.max, llvm::maxIntN(32)), kVectorBytes));
    for (OpFoldResult offset : offsets)
      axis.index = axis.index + facts.get(offset);
  }
  for (int64_t number : llvm::seq(window.getType().getRank())) {
    Axis &axis = result.axes[chain->axes[number]];
    Fact index = facts.get(window.getIndex(number));
    axis.index = axis.index + index;
    axis.extent = window.getExtent(number);
    if (!chain->sizes.empty())
      axis.edge = classifyEdge(window, *chain, number, launch, facts);
    if (isStore && axis.extent > 1 && index.min < 0)
      return refuse("a store cannot start at a negative index");
    if (axis.edge == Edge::Ragged && number == window.dims[inner])
      return refuse("an edge of the subview may cut the tile's rows short");
    if (axis.edge == Edge::Ragged && index.min < 0)
      return refuse("the tile may start before the subview does");
  }
  for (auto [number, axis] : llvm::enumerate(result.axes))
    if (!llvm::isInt<32>(axis.end + axis.extent) &&
        !(chain->sizes.empty() && axis.index.min >= 0 &&
          (axis.index + Fact{0, axis.extent}).fitsIn32Bits()))
      return refuse("the size and index of axis {0} are not known to fit in "
                    "32 bits",
                    number);
  return result;
}

Value HostWindow::createMemRef(OpBuilder &host, Value memref) const {
  if (!isRagged())
    return memref;
  ImplicitLocOpBuilder builder(memref.getLoc(), host);
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(builder, value);
  };
  auto parts = memref::ExtractStridedMetadataOp::create(builder, memref);
  SmallVector<Value> sizes(parts.getSizes());
  SmallVector<Value> strides(parts.getStrides());
  // A lone row may have any stride, which TMA would refuse.
  Value isLone = arith::CmpIOp::create(builder, arith::CmpIPredicate::sle,
                                       sizes[rowAxis], constant(1));
  strides[rowAxis] = arith::SelectOp::create(
      builder, isLone, constant(kVectorBytes), strides[rowAxis]);
  Value rows = std::exchange(sizes[rowAxis], constant(kLongAxis));
  // The map of an empty memref must be empty too.
  sizes.push_back(arith::AddIOp::create(
      builder, rows, arith::MinSIOp::create(builder, rows, constant(1))));
  sizes.push_back(constant(kLongAxis + 1));
  Value stride = strides[rowAxis];
  strides.push_back(stride);
  strides.push_back(arith::SubIOp::create(
      builder, constant(kWrappingBytes / getElementBytes(memref.getType())),
      stride));
  return memref::ReinterpretCastOp::create(
      builder, parts.getBaseBuffer(), getAsOpFoldResult(parts.getOffset()),
      getAsOpFoldResult(sizes), getAsOpFoldResult(strides));
}

/// Moves an index that is far outside to just outside.
Value HostWindow::narrow(ImplicitLocOpBuilder &builder, Value index,
                         const Axis &axis) const {
  // Where a store's index is negative, all of the tile is outside.
  bool mayBeNegative = !isStore && axis.extent > 1;
  if ((axis.index + Fact{0, axis.extent}).fitsIn32Bits() &&
      (!isStore || axis.index.min >= 0))
    return index;
  Value end = arith::ConstantIndexOp::create(builder, axis.end);
  if (!mayBeNegative)
    return arith::MinUIOp::create(builder, index, end);
  Value start = arith::ConstantIndexOp::create(
      builder, -static_cast<int64_t>(llvm::alignTo(axis.extent, kVectorBytes)));
  return arith::MaxSIOp::create(
      builder, arith::MinSIOp::create(builder, index, end), start);
}

SmallVector<Value> HostWindow::createIndices(OpBuilder &at,
                                             const TileWindow &window) const {
  using Predicate = arith::CmpIPredicate;
  ImplicitLocOpBuilder builder(window.memref.getLoc(), at);
  auto get = [&](OpFoldResult value) {
    return getValueOrCreateConstantIndexOp(builder, builder.getLoc(), value);
  };
  auto constant = [&](int64_t value) {
    return get(builder.getIndexAttr(value));
  };
  SubviewChain chain =
      llvm::cantFail(SubviewChain::trace(window.memref, launch));

  Value zero = constant(0);
  SmallVector<Value> indices(axes.size(), zero);
  Value exists;
  Value rowsLeft;
  for (auto [number, axis] : llvm::enumerate(chain.axes)) {
    if (!window.indices.empty())
      indices[axis] = window.indices[number];
    Edge edge = axes[axis].edge;
    if (edge == Edge::Inherited)
      continue;
    Value size = get(chain.sizes[number]);
    if (edge == Edge::Ragged) {
      rowsLeft = builder.createOrFold<arith::SubIOp>(size, indices[axis]);
      continue;
    }
    Value isInside = builder.createOrFold<arith::CmpIOp>(
        Predicate::ult, edge == Edge::Tested ? indices[axis] : zero, size);
    exists = exists ? builder.createOrFold<arith::AndIOp>(exists, isInside)
                    : isInside;
  }
  for (auto [index, axis, offsets] :
       llvm::zip_equal(indices, axes, chain.offsets)) {
    for (OpFoldResult offset : offsets)
      index = builder.createOrFold<arith::AddIOp>(index, get(offset));
    if (axis.edge != Edge::Ragged)
      index = narrow(builder, index, axis);
  }

  const Axis &rows = axes[rowAxis];
  if (isRagged()) {
    Value inside = arith::MinSIOp::create(
        builder, arith::MaxSIOp::create(builder, rowsLeft, zero),
        constant(rows.extent));
    Value past = arith::AddIOp::create(builder, indices[rowAxis], inside);
    indices.push_back(
        arith::MinUIOp::create(builder, past, constant(rows.end + 1)));
    indices.push_back(constant(kLongAxis));
    indices[rowAxis] =
        arith::SubIOp::create(builder, constant(kLongAxis), inside);
  }
  if (exists)
    indices[rowAxis] = builder.createOrFold<arith::SelectOp>(
        exists, indices[rowAxis], constant(isRagged() ? kLongAxis : rows.end));
  return indices;
}
