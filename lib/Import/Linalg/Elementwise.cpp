//===- Elementwise.cpp - Linalg's elementwise ops, on tiles ---------------===//

#include "Elementwise.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace tile;

Result<Elementwise> Elementwise::match(linalg::LinalgOp op) {
  if (op.getNumReductionLoops() || op.getNumDpsInits() == 0)
    return Error{"it is not elementwise, nor a matmul, batch_matmul, contract, "
                 "convolution or softmax"};
  for (Operation &inner : op.getBlock()->without_terminator())
    if (!isa<arith::ConstantOp, linalg::IndexOp>(inner) &&
        !(isa_and_present<arith::ArithDialect, math::MathDialect>(
              inner.getDialect()) &&
          OpTrait::hasElementwiseMappableTraits(&inner)))
      return Error{"its body has '" + inner.getName().getStringRef().str() +
                   "', which is not elementwise arith or math"};

  AffineMap toSpace = op.getMatchingIndexingMap(op.getDpsInitOperand(0));
  if (!toSpace.isPermutation())
    return Error{"its loops do not run over the axes of its output"};
  AffineMap toLoops = inversePermutation(toSpace);
  Elementwise result{op};
  for (unsigned loop : llvm::seq(op.getNumLoops()))
    result.axisOfLoop.push_back(toLoops.getDimPosition(loop));
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand).compose(toLoops);
    bool isWritten = op.isDpsInit(&operand);
    if (isWritten ? !map.isIdentity()
                  : !map.isProjectedPermutation(/*allowZeroInResults=*/true))
      return Error{"the indexing map of operand " +
                   std::to_string(operand.getOperandNumber()) +
                   (isWritten ? " is not that of the first output"
                              : " does more than permute and broadcast")};
    result.operands.push_back({operand.get(), map, isWritten});
  }
  return result;
}

std::optional<TileSite> TileSite::get(Value space, TileWindow window) {
  TileSite site(space, std::move(window));
  for (Value memref = site.window.memref; memref != space;) {
    auto view = memref.getDefiningOp<ViewLikeOpInterface>();
    if (!view)
      return std::nullopt;
    site.views.insert(site.views.begin(), view);
    memref = view.getViewSource();
  }
  return site;
}

/// True if the views of `space` can be repeated on the operand as it is.
static bool isLaidOutAlike(Value operand, AffineMap map, Value space) {
  auto type = cast<MemRefType>(operand.getType());
  return map.isIdentity() &&
         type == cast<MemRefType>(space.getType()).clone(type.getElementType());
}

bool TileSite::admits(const Elementwise &member) const {
  if (views.empty())
    return true;
  linalg::LinalgOp op = member.op;
  for (auto index : op.getBlock()->getOps<linalg::IndexOp>())
    if (!index->use_empty())
      return false;
  return isa<ViewOp>(views.front()) ||
         llvm::all_of(
             member.operands, [&](const Elementwise::Operand &operand) {
               return !isa<MemRefType>(operand.value.getType()) ||
                      isLaidOutAlike(operand.value, operand.map, space);
             });
}

TileWindow TileSite::getWindow(ImplicitLocOpBuilder &builder, Value memref,
                               AffineMap map) const {
  if (!views.empty()) {
    OpBuilder::InsertionGuard guard(builder);
    Type element = getElementTypeOrSelf(memref);
    Operation *grid = builder.getBlock()->getParentOp();
    while (!isa<GridOp>(grid))
      grid = grid->getParentOp();
    builder.setInsertionPoint(grid);
    if (!map.isIdentity()) {
      auto type = MemRefType::get(cast<MemRefType>(space.getType()).getShape(),
                                  element, MemRefLayoutAttrInterface(),
                                  ViewAttr::get(builder.getContext()));
      SmallVector<Value> sizes;
      for (int64_t axis : llvm::seq(type.getRank()))
        if (type.isDynamicDim(axis))
          sizes.push_back(memref::DimOp::create(builder, space, axis));
      memref = ViewOp::create(builder, type, memref, sizes, ValueRange(), map);
    }
    for (Operation *view : views) {
      builder.setInsertionPoint(grid->isAncestor(view) ? view : grid);
      IRMapping mapping;
      mapping.map(cast<ViewLikeOpInterface>(view).getViewSource(), memref);
      memref = builder.clone(*view, mapping)->getResult(0);
      memref.setType(cast<MemRefType>(memref.getType()).clone(element));
    }
    return {memref, window.indices, window.shape, window.dims};
  }

  SmallVector<Value> indices;
  for (AffineExpr result : map.getResults()) {
    auto axis = dyn_cast<AffineDimExpr>(result);
    Value index = axis ? window.getIndex(axis.getPosition()) : Value();
    indices.push_back(index ? index
                            : arith::ConstantIndexOp::create(builder, 0));
  }
  Coordinates shape, dims;
  for (auto [axis, size] : llvm::zip_equal(window.dims, window.shape))
    if (auto dim = map.getResultPosition(builder.getAffineDimExpr(axis))) {
      shape.push_back(size);
      dims.push_back(*dim);
    }
  return {memref, indices, shape, dims};
}

Value TileSite::splat(ImplicitLocOpBuilder &builder, Value scalar) const {
  auto type = RankedTensorType::get(window.shape, scalar.getType());
  if (Attribute constant; matchPattern(scalar, m_Constant(&constant)))
    return arith::ConstantOp::create(builder,
                                     DenseElementsAttr::get(type, constant));
  return tensor::SplatOp::create(builder, scalar, type);
}

Value TileSite::read(ImplicitLocOpBuilder &builder, Value operand,
                     AffineMap map) {
  if (!isa<MemRefType>(operand.getType()))
    return splat(builder, operand);
  if (Value tile = written.lookup(operand))
    return tile;
  Value tile = LoadOp::create(builder, getWindow(builder, operand, map));
  if (!views.empty())
    return tile;
  for (auto [dim, axis] : llvm::enumerate(window.dims)) {
    if (map.isFunctionOfDim(axis))
      continue;
    auto type = cast<RankedTensorType>(tile.getType());
    Coordinates shape(type.getShape());
    shape.insert(shape.begin() + dim, window.shape[dim]);
    tile = tile::BroadcastOp::create(builder, type.clone(shape), tile, dim);
  }
  return tile;
}

Value TileSite::getCoordinates(ImplicitLocOpBuilder &builder,
                               unsigned axis) const {
  Value start = window.getIndex(axis);
  Value tile = splat(
      builder, start ? start : arith::ConstantIndexOp::create(builder, 0));
  const int64_t *dim = llvm::find(window.dims, axis);
  if (dim == window.dims.end())
    return tile;
  return arith::AddIOp::create(
      builder, tile,
      IotaOp::create(builder, tile.getType(), dim - window.dims.begin()));
}

void TileSite::apply(ImplicitLocOpBuilder &builder, const Elementwise &member) {
  linalg::LinalgOp op = member.op;
  builder.setLoc(op.getLoc());
  IRMapping tiles;
  // Scalars and constants from anywhere are spread when they are first used.
  auto getTile = [&](Value scalar) {
    if (!tiles.contains(scalar))
      tiles.map(scalar, splat(builder, scalar));
    return tiles.lookup(scalar);
  };
  for (auto [argument, operand] :
       llvm::zip(op.getBlock()->getArguments(), member.operands))
    if (!argument.use_empty())
      tiles.map(argument, read(builder, operand.value, operand.map));

  for (Operation &inner : op.getBlock()->without_terminator()) {
    if (inner.use_empty() || isa<arith::ConstantOp>(inner))
      continue;
    if (auto index = dyn_cast<linalg::IndexOp>(inner)) {
      tiles.map(index.getResult(),
                getCoordinates(builder, member.axisOfLoop[index.getDim()]));
      continue;
    }
    llvm::for_each(inner.getOperands(), getTile);
    for (Value result : builder.clone(inner, tiles)->getResults())
      result.setType(RankedTensorType::get(window.shape, result.getType()));
  }
  for (auto [output, value] : llvm::zip_equal(
           op.getDpsInits(), op.getBlock()->getTerminator()->getOperands()))
    write(output, getTile(value));
}

void TileSite::flush(ImplicitLocOpBuilder &builder,
                     function_ref<bool(Value)> isNeeded) {
  AffineMap identity = builder.getMultiDimIdentityMap(
      cast<MemRefType>(space.getType()).getRank());
  for (auto [memref, tile] : written)
    if (isNeeded(memref))
      StoreOp::create(builder, tile, getWindow(builder, memref, identity));
}

TileSite tile::createGrid(ImplicitLocOpBuilder &builder,
                          const Elementwise &first) {
  Value space = first.operands.back().value;
  auto type = cast<MemRefType>(space.getType());
  int64_t last = type.getRank() - 1;
  // A tile spans the last axis, and one along which an input is contiguous.
  int64_t other = last - 1;
  bool transposes = false;
  for (const Elementwise::Operand &operand : first.operands)
    if (operand.map.isPermutation() && last > 0 &&
        operand.map.getDimPosition(last) != last) {
      other = operand.map.getDimPosition(last);
      transposes = true;
    }

  constexpr int64_t tileElements = 2048;
  Coordinates steps(type.getRank(), 1), shape, dims;
  auto span = [&](int64_t axis, int64_t most) {
    if (axis < 0)
      return;
    int64_t size = type.isDynamicDim(axis) ? most : type.getDimSize(axis);
    steps[axis] = std::clamp<int64_t>(llvm::PowerOf2Ceil(size), 1, most);
    shape.insert(shape.begin(), steps[axis]);
    dims.insert(dims.begin(), axis);
  };
  span(last, other < 0 ? tileElements : transposes ? 64 : 256);
  if (other >= 0)
    span(other, tileElements / steps[last]);

  auto grid = GridOp::create(
      builder, memref::getMixedSizes(builder, builder.getLoc(), space), steps);
  builder.setInsertionPointToStart(grid.getBody());
  return *TileSite::get(space,
                        {space, grid.getBody()->getArguments(), shape, dims});
}
