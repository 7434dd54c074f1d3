//===- PassSupport.cpp - What the passes share ----------------------------===//

#include "PassSupport.h"

#include "mlir/Interfaces/LoopLikeInterface.h"
#include "tile/Dialect/Tile/Analysis/Access.h"
#include "tile/Dialect/Tile/IR/IndexedAccess.h"

using namespace mlir;
using namespace tile;

/// The flag of the pass that `op` still needs, or nothing.
static StringRef getMissingPass(Operation *op, Decided needed) {
  auto gemm = dyn_cast<GemmOp>(op);
  if (isa<GemmAsyncOp>(op) || (gemm && !gemm.getInstruction()))
    return "tile-dispatch";
  for (Type type : op->getResultTypes()) {
    if (needed >= Decided::Registers && isa<TensorType>(type) &&
        !getLayoutAttr(type))
      return "tile-infer-layouts";
    if (needed >= Decided::Buffers && isSharedMemRef(type) &&
        !getLayoutAttr(type))
      return "tile-assign-buffer-layouts";
  }
  if (auto copy = dyn_cast<CopyOp>(op);
      needed >= Decided::Accesses && copy && copy.getVia() == CopyFamily::Tma)
    return "tile-specialize-warps";
  if (auto access = dyn_cast<AccessOpInterface>(op);
      needed >= Decided::Accesses && access && !access.getAccessAttr())
    return IndexedAccess::match(op) ? "tile-plan-indexed-accesses"
                                    : "tile-predicate-tails";
  return {};
}

LogicalResult
tile::forEachLaunch(ModuleOp module, Decided needed,
                    function_ref<LogicalResult(LaunchOp)> rewrite) {
  for (GridOp grid : collect<GridOp>(module))
    if (!grid->getParentOfType<LaunchOp>())
      return grid.emitOpError("needs --tile-dispatch first");
  for (LaunchOp launch : collect<LaunchOp>(module)) {
    WalkResult checked = launch.walk([&](Operation *op) -> WalkResult {
      StringRef pass = getMissingPass(op, needed);
      if (pass.empty())
        return success();
      return op->emitOpError() << "needs --" << pass << " first";
    });
    if (checked.wasInterrupted() || failed(rewrite(launch)))
      return failure();
  }
  return success();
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
