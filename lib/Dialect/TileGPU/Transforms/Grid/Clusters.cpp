//===- Clusters.cpp - Along which index blocks can form pairs -------------===//

#include "Grid/Clusters.h"

#include "Grid/Segments.h"
#include "Grid/TileQueue.h"
#include "PassSupport.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"

using namespace mlir;
using namespace tile;

int64_t tile::countTiles(GridOp grid, size_t dim) {
  // A block has about as much to do as if nothing were shared.
  if (dim == 0 && getSharing(grid))
    return 1;
  return llvm::divideCeilSigned(
      std::max<int64_t>(1, Facts().get(grid.getBounds()[dim]).max),
      grid.getSteps()[dim]);
}

PairFit tile::getPairFit(GridOp grid, size_t dim) {
  // An odd tile out keeps a pair busy, which many tiles make up for.
  constexpr int64_t manyTiles = 24;
  if (getTileQueue(grid->getParentOfType<LaunchOp>()) || joinsSegments(grid) ||
      (dim == 0 && getSharing(grid)))
    return PairFit::Illegal;
  int64_t tiles = countTiles(grid, dim);
  if (Facts().get(grid.getBounds()[dim]).getValue() && tiles % 2 == 0)
    return PairFit::Exact;
  // The idle block repeats its neighbour's reads.
  if (llvm::any_of(getMemoryUses(grid), [&](const MemoryUse &use) {
        return isGlobalMemRef(use.root.getType()) && !use.isWrite &&
               isWrittenIn(use.root, grid);
      }))
    return PairFit::Illegal;
  // Where the size is open, a short step suggests that there is only one tile.
  constexpr int64_t longStep = 128;
  bool isOpen = !Facts().get(grid.getBounds()[dim]).getValue();
  return tiles >= manyTiles && !(isOpen && grid.getSteps()[dim] < longStep)
             ? PairFit::Nearly
             : PairFit::Wasteful;
}

Value tile::getRankInPair(OpBuilder &builder, LaunchOp launch) {
  Location loc = launch.getLoc();
  return arith::RemUIOp::create(
      builder, loc, launch.getBody()->getArgument(0),
      arith::ConstantIndexOp::create(builder, loc, 2));
}

CopyOp tile::findProducedCopy(Value buffer) {
  for (Operation *user : buffer.getUsers()) {
    auto copy = dyn_cast<CopyOp>(user);
    if (!copy || copy.getVia() != CopyFamily::Tma ||
        copy.getTarget() != buffer || !copy.getTargetWindow().isWhole())
      continue;
    if (copy->getParentOfType<LaunchOp>().getPersistent() &&
        !BufferFill::match(copy)->whyNotAhead(copy->getParentOfType<GridOp>()))
      return copy;
  }
  return {};
}

llvm::Expected<size_t> tile::findPairDim(Operation *product, Value b,
                                         PairFit least) {
  CopyOp copy = findProducedCopy(b);
  if (!copy || !b.hasNUses(2))
    return refuse("B is not a whole buffer that a producer warp loads for this "
                  "product alone");
  auto grid = product->getParentOfType<GridOp>();
  ScalarSlice inputs(grid);
  (void)BufferFill::match(copy)->addInputs(inputs);
  if (failed(inputs.addControlOf(product)))
    return refuse("whether it runs depends on computed tiles");
  // One instruction gives both blocks their places in A and in the accumulator.
  for (Value operand : product->getOperands()) {
    SmallVector<Value> offsets;
    if (operand.getType().isIntOrIndex())
      offsets.push_back(operand);
    while (auto view = operand.getDefiningOp<memref::SubViewOp>()) {
      llvm::append_range(offsets, view.getOffsets());
      operand = view.getSource();
    }
    if (llvm::any_of(
            offsets,
            [&](Value offset) { return failed(inputs.add(offset)); }) ||
        (isSharedMemRef(operand.getType()) &&
         !operand.getDefiningOp<AllocOp>()))
      return refuse(
          "the blocks might multiply different parts of their buffers");
  }

  std::optional<std::pair<PairFit, size_t>> best;
  for (auto [dim, index] : llvm::enumerate(grid.getBody()->getArguments()))
    if (!inputs.contains(index))
      best =
          std::max(best, std::optional(std::pair(getPairFit(grid, dim), dim)));
  if (!best)
    return refuse("no neighbouring tiles multiply by the same B, at the same "
                  "places in their buffers");
  if (best->first >= least)
    return best->second;
  if (getTileQueue(grid->getParentOfType<LaunchOp>()))
    return refuse("each block takes its tiles from a queue");
  return refuse("the number of tiles that share B may be odd, and {0}",
                best->first == PairFit::Illegal
                    ? "the grid reads memory that it writes"
                    : "is small");
}
