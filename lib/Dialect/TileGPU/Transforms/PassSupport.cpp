//===- PassSupport.cpp - What the passes share ----------------------------===//

#include "PassSupport.h"

#include "mlir/Interfaces/LoopLikeInterface.h"
#include "tile/Dialect/Tile/Analysis/Access.h"

using namespace mlir;
using namespace tile;

LogicalResult
tile::forEachLaunch(ModuleOp module,
                    function_ref<LogicalResult(LaunchOp)> rewrite) {
  return success(llvm::all_of(collect<LaunchOp>(module), [&](LaunchOp launch) {
    return succeeded(rewrite(launch));
  }));
}

int tile::getLoopDepth(Operation *op) {
  int depth = 0;
  for (op = op->getParentOp(); op && !isa<LaunchOp>(op); op = op->getParentOp())
    depth += isa<LoopLikeOpInterface>(op) ? 1 : 0;
  return depth;
}

int64_t tile::getWarps(Operation *op) {
  return static_cast<int64_t>(op->getParentOfType<LaunchOp>().getWarps());
}

bool tile::isRing(Value root) {
  auto alloc = root.getDefiningOp<AllocOp>();
  return alloc && alloc.getSlots();
}

bool tile::needsBarrier(ArrayRef<MemoryUse> earlier,
                        ArrayRef<MemoryUse> later) {
  for (const MemoryUse &first : earlier)
    for (const MemoryUse &second : later)
      if (conflict(first, second) &&
          !(first.root == second.root && isRing(first.root)))
        return true;
  return false;
}

BarrierOp tile::createBarrier(OpBuilder &builder, Location loc) {
  for (Region *region = builder.getBlock()->getParent();;
       region = region->getParentRegion()) {
    unsigned role = region->getRegionNumber();
    if (auto roles = dyn_cast<RolesOp>(region->getParentOp()))
      return BarrierOp::create(builder, loc, role + 1, roles.getWarps()[role]);
    if (auto launch = dyn_cast<LaunchOp>(region->getParentOp()))
      return BarrierOp::create(builder, loc, 0,
                               launch.getThreads() / kWarpSize);
  }
}

Value tile::convertLayout(OpBuilder &builder, Location loc, Value tensor,
                          const Layout &layout) {
  Type type = withLayout(tensor.getType(), layout);
  if (type == tensor.getType())
    return tensor;
  return ConvertLayoutOp::create(builder, loc, type, tensor);
}

AllocOp tile::createBuffer(OpBuilder &builder, Location loc,
                           ArrayRef<int64_t> shape, Type element) {
  return AllocOp::create(
      builder, loc,
      MemRefType::get(shape, element, MemRefLayoutAttrInterface(),
                      SharedAttr::get(builder.getContext(), {})));
}

Value tile::stageInShared(OpBuilder &builder, Location loc, Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  Value buffer =
      createBuffer(builder, loc, type.getShape(), type.getElementType());
  StoreOp::create(builder, loc, tensor, TileWindow::getWhole(buffer));
  return buffer;
}

bool tile::fillsWithZeros(CopyOp copy, Facts &facts) {
  return !copy.getFill() || isZero(copy.getFill()) ||
         !WindowAnalysis(copy.getSourceWindow(), facts).isGuarded();
}
