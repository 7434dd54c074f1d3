//===- CopyLaunch.cpp - One launch for whole copies of several memrefs ----===//

#include "Dispatch/CopyLaunch.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace tile;

void CopyLaunch::add(OpBuilder &builder, Location loc, Value source,
                     Value target, ArrayRef<int64_t> order, bool transposes,
                     Facts &facts) {
  // Axes that stay neighbours count as one, so that short ones fill the tiles.
  SmallVector<ReassociationIndices> inSource;
  SmallVector<ReassociationIndices> inTarget;
  for (auto [place, axis] : llvm::enumerate(order)) {
    if (place == 0 || place + 1 == order.size() ||
        axis != order[place - 1] + 1 ||
        !cast<MemRefType>(source.getType()).getLayout().isIdentity()) {
      inSource.emplace_back();
      inTarget.emplace_back();
    }
    inSource.back().push_back(axis);
    inTarget.back().push_back(static_cast<int64_t>(place));
  }
  SmallVector<ReassociationIndices> sorted = inSource;
  llvm::sort(sorted);
  auto axes = llvm::map_to_vector(inSource, [&](const auto &group) -> int64_t {
    return llvm::find(sorted, group) - sorted.begin();
  });
  if (axes.size() < order.size()) {
    source = memref::CollapseShapeOp::create(builder, loc, source, sorted);
    target = memref::CollapseShapeOp::create(builder, loc, target, inTarget);
  }
  SmallVector<OpFoldResult> sizes = memref::getMixedSizes(builder, loc, target);

  constexpr int64_t tileBytes = 8192;
  int64_t elementBytes = getElementBytes(source.getType());
  int64_t row =
      std::clamp<int64_t>(facts.get(sizes.back()).max, 1, 1024 / elementBytes);
  int64_t columns = row < kWarpSize
                        ? std::max<int64_t>(8, llvm::PowerOf2Ceil(row))
                        : llvm::alignToPowerOf2(row, kWarpSize);
  if (transposes)
    columns = std::min<int64_t>(columns, 64);
  Coordinates shape = {
      static_cast<int64_t>(llvm::PowerOf2Ceil(
          tileBytes / (transposes ? 2 : elementBytes) / columns)),
      columns};
  Coordinates steps(axes.size() - 2, 1);
  llvm::append_range(steps, shape);
  copies.push_back(
      {loc, source, target, Coordinates(ArrayRef(axes)), sizes, steps});
}

void CopyLaunch::Copy::buildTile(OpBuilder &builder, ValueRange indices) const {
  ArrayRef<int64_t> shape = ArrayRef(steps).take_back(2);
  CopyOp::create(builder, loc,
                 TileWindow(source,
                            applyPermutation(llvm::to_vector(indices),
                                             invertPermutationVector(axes)),
                            shape, ArrayRef(axes).take_back(2)),
                 TileWindow(target, indices, shape));
}

void CopyLaunch::build(OpBuilder &outside) const {
  if (copies.empty())
    return;
  ImplicitLocOpBuilder builder(copies.front().loc, outside);
  if (copies.size() == 1) {
    auto grid =
        GridOp::create(builder, copies.front().sizes, copies.front().steps);
    builder.setInsertionPointToStart(grid.getBody());
    return copies.front().buildTile(builder, grid.getBody()->getArguments());
  }

  // The grid numbers the tiles of one copy after another.
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(builder, value);
  };
  SmallVector<SmallVector<Value>> radices;
  SmallVector<Value> starts = {constant(0)};
  for (const Copy &copy : copies) {
    Value tiles = constant(1);
    radices.emplace_back();
    for (auto [size, step] : llvm::zip_equal(copy.sizes, copy.steps)) {
      Value count = builder.createOrFold<arith::CeilDivUIOp>(
          getValueOrCreateConstantIndexOp(builder, copy.loc, size),
          constant(step));
      tiles = builder.createOrFold<arith::MulIOp>(tiles, count);
      radices.back().push_back(
          builder.createOrFold<arith::MaxUIOp>(count, constant(1)));
    }
    starts.push_back(builder.createOrFold<arith::AddIOp>(starts.back(), tiles));
  }
  auto grid = GridOp::create(builder, getAsOpFoldResult(starts.back()), 1);
  builder.setInsertionPointToStart(grid.getBody());
  Value number = grid.getBody()->getArgument(0);
  for (auto [place, copy] : llvm::enumerate(copies)) {
    scf::IfOp branch;
    if (&copy != &copies.back()) {
      branch = scf::IfOp::create(
          builder,
          arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, number,
                                starts[place + 1]),
          /*withElseRegion=*/true);
      builder.setInsertionPointToStart(branch.thenBlock());
    }
    // Never negative here, which the maximum tells the compiler.
    Value rest = builder.createOrFold<arith::MaxSIOp>(
        builder.createOrFold<arith::SubIOp>(number, starts[place]),
        constant(0));
    SmallVector<Value> indices(copy.steps.size());
    for (size_t axis : llvm::reverse(llvm::seq(indices.size()))) {
      Value radix = radices[place][axis];
      indices[axis] = builder.createOrFold<arith::MulIOp>(
          builder.createOrFold<arith::RemUIOp>(rest, radix),
          constant(copy.steps[axis]));
      if (axis > 0)
        rest = builder.createOrFold<arith::DivUIOp>(rest, radix);
    }
    copy.buildTile(builder, indices);
    if (branch)
      builder.setInsertionPointToStart(branch.elseBlock());
  }
}
