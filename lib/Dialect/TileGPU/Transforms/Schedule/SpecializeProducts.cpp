//===- SpecializeProducts.cpp - Gives tcgen05 products a warp -------------===//
//
// The multiplier runs a copy of the grid's control flow, with only the products
// and in their scheduled order. It waits for nothing but their operands and
// accumulators, and so starts on the next tile during this one's epilogue.
//
//===----------------------------------------------------------------------===//

#include "Grid/Clusters.h"
#include "PassSupport.h"
#include "Schedule/Handovers.h"
#include "Schedule/OpEffects.h"
#include "Schedule/Skeleton.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"
#include "tile/Dialect/TileGPU/Analysis/SharedMemory.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"
#include "tile/Target/TensorMemory.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_SPECIALIZEPRODUCTSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// A tile's products overlap the previous tile's epilogue.
static constexpr int64_t kAccumulators = 2;

namespace {

class ProductSpecializer {
public:
  ProductSpecializer(RolesOp roles, ReserveTmemOp reserve)
      : launch(roles->getParentOfType<LaunchOp>()), roles(roles),
        reserve(reserve), b(launch.getLoc(), launch),
        grid(*roles.getRegion(0).getOps<GridOp>().begin()) {}

  /// Changes nothing if it fails.
  llvm::Error run();

private:
  llvm::Error findWork();
  ChannelOp createChannel(int64_t slots, int64_t warps);
  Value getAddress(Value address, Value copy);
  void rotate(Resource &memory, ArrayRef<TmemStoreOp> starts);
  void handOver(const Resource &resource);
  void buildMultiplier(GridOp source, Operation *producer);
  void relieveConsumers();
  void joinPair(SingleThreadOp multiplier);

  LaunchOp launch;
  RolesOp roles;
  ReserveTmemOp reserve;
  ImplicitLocOpBuilder b;
  /// In a second attempt, the consumers issue the products themselves.
  GridOp grid;
  /// The channels through which the producer delivers operands.
  llvm::SetVector<Value> deliveries;
  /// The consumers' ops that the multiplier runs.
  llvm::SetVector<Operation *> work;
};

} // namespace

/// The control flow and the scalars that the grid's part of `work` needs.
static FailureOr<ScalarSlice> getSlice(GridOp grid,
                                       ArrayRef<Operation *> work) {
  ScalarSlice slice(grid, llvm::IsaPred<ReceiveOp, AwaitReleaseOp>);
  for (Operation *op : work)
    if (grid->isAncestor(op) &&
        (failed(slice.addControlOf(op)) || failed(slice.addOperandsOf(op))))
      return failure();
  return slice;
}

llvm::Error ProductSpecializer::findWork() {
  SmallVector<MemoryUse> buffers;
  for (TmemGemmOp gemm : collect<TmemGemmOp>(grid)) {
    work.insert(gemm);
    OpEffects effects(gemm);
    deliveries.insert_range(effects.channels);
    for (const MemoryUse &use : effects.uses)
      if (!isRing(use.root))
        buffers.push_back(use);
      else if (isWrittenIn(use.root, grid))
        return refuse("the consumers fill a ring of operands");
  }
  if (work.empty())
    return refuse("the grid has none");
  for (Operation *op : collect<AsyncOpInterface>(grid))
    if (conflict(getMemoryUses(op), buffers))
      return refuse("the consumers copy an operand asynchronously");
  for (Value channel : deliveries)
    for (Operation *user : channel.getUsers())
      if (isa<ReceiveOp, ReleaseOp>(user))
        work.insert(user);
  for (GridOp attempt : collect<GridOp>(roles))
    if (failed(getSlice(attempt, work.getArrayRef())))
      return refuse("where or whether they run depends on computed tiles");
  return llvm::Error::success();
}

static DenseElementsAttr getSplat(Value tile) {
  SplatElementsAttr splat;
  auto convert = tile.getDefiningOp<ConvertLayoutOp>();
  matchPattern(convert ? convert.getSource() : tile, m_Constant(&splat));
  return splat;
}

/// The stores of constants with which each tile begins, if after them it only
/// multiplies, and then only loads and stores.
static std::optional<SmallVector<TmemStoreOp>>
findStarts(GridOp grid, const Resource &memory) {
  SmallVector<TmemStoreOp> starts;
  Operation *lastProduct = nullptr;
  bool isRead = false;
  for (Operation *op : memory.accesses) {
    Operation *outermost = grid.getBody()->findAncestorOpInBlock(*op);
    auto store = dyn_cast<TmemStoreOp>(outermost);
    if (isa<TmemGemmOp>(op) && !isRead)
      lastProduct = outermost;
    else if (!isa<TmemGemmOp>(op) && lastProduct && outermost != lastProduct)
      isRead = true;
    else if (!lastProduct && store && getSplat(store.getValue()) &&
             getColumn(store.getAddress()).getValue())
      starts.push_back(store);
    else
      return std::nullopt;
  }
  return isRead ? std::optional(starts) : std::nullopt;
}

ChannelOp ProductSpecializer::createChannel(int64_t slots, int64_t warps) {
  b.setInsertionPoint(reserve);
  auto channel = ChannelOp::create(b, slots, warps);
  uint64_t offset = llvm::alignTo(launch.getSharedBytes(), kMbarrierBytes);
  channel.setOffset(offset);
  launch.setSharedBytes(offset + getChannelBytes(slots));
  return channel;
}

/// The same place in one of the copies of the block's columns.
Value ProductSpecializer::getAddress(Value address, Value copy) {
  Value columns = createInteger(b, b.getLoc(), copy.getType(),
                                reserve.getColumnsAttr().getInt());
  return b.createOrFold<arith::AddIOp>(
      address, b.createOrFold<arith::MulIOp>(copy, columns));
}

/// Moves each tile's first stores to the end of the tile before it.
void ProductSpecializer::rotate(Resource &memory,
                                ArrayRef<TmemStoreOp> starts) {
  auto store = [&](TmemStoreOp start, int64_t copy) {
    Type i32 = b.getI32Type();
    Value column =
        createInteger(b, b.getLoc(), i32, getColumn(start.getAddress()).min);
    Value address = getAddress(b.createOrFold<arith::AddIOp>(reserve, column),
                               createInteger(b, b.getLoc(), i32, copy));
    Value value = arith::ConstantOp::create(
        b, getSplat(start.getValue()).reshape(start.getValue().getType()));
    return TmemStoreOp::create(b, start.getLoc(), value, address,
                               start.getLayout());
  };
  b.setInsertionPoint(grid);
  for (int64_t copy : llvm::seq(memory.copies))
    for (TmemStoreOp start : starts)
      store(start, copy);
  b.setInsertionPointAfter(
      grid.getBody()->findAncestorOpInBlock(*memory.accesses.back()));
  for (TmemStoreOp start : starts) {
    memory.accesses.insert(store(start, /*copy=*/0));
    memory.accesses.remove(start);
    start.erase();
  }
}

void ProductSpecializer::handOver(const Resource &resource) {
  ChannelOp ready =
      createChannel(resource.copies, launch.getWarpsAttr().getInt());
  ChannelOp done = createChannel(resource.copies, /*warps=*/1);
  if (reserve.getPair()) {
    ready.setPair(true);
    ready.setBlocks(tmem::kPair);
  }
  insertHandovers(grid, resource, ready, done);

  // With several copies, each role waits once in a tile, and learns which.
  Value multipliersCopy;
  Value consumersCopy;
  for (Operation *user : ready->getUsers())
    if (auto wait = dyn_cast<AwaitReleaseOp>(user)) {
      multipliersCopy = wait;
      work.insert(wait);
    }
  for (Operation *user : done->getUsers())
    if (auto wait = dyn_cast<AwaitReleaseOp>(user))
      consumersCopy = wait;
    else
      work.insert(user);
  if (resource.copies == 1)
    return;
  for (Operation *op : resource.accesses) {
    b.setInsertionPoint(op);
    for (OpOperand &operand : op->getOpOperands())
      if (operand.get().getType().isInteger())
        operand.set(getAddress(operand.get(), isa<TmemGemmOp>(op)
                                                  ? multipliersCopy
                                                  : consumersCopy));
  }
  uint64_t columns = resource.copies * reserve.getColumns();
  reserve.setColumns(columns);
  collect<FreeTmemOp>(launch).front().setColumns(columns);
}

/// It runs on the warp after the producer's, in the same role.
void ProductSpecializer::buildMultiplier(GridOp source, Operation *producer) {
  b.setInsertionPointAfter(producer);
  auto thread = SingleThreadOp::create(b, launch.getWarps() + 1);
  b.createBlock(&thread.getRegion());
  cloneSkeleton(b, source, getSlice(source, work.getArrayRef()).value(),
                [&](Operation *op, IRMapping &mapping) {
                  if (work.contains(op))
                    b.clone(*op, mapping);
                });
  for (TmemGemmOp gemm : collect<TmemGemmOp>(thread))
    gemm.setAlone(true);
  for (ReleaseOp release : collect<ReleaseOp>(thread)) {
    release.setAfterGemms(true);
    release.setAlone(true);
    release.setProxyFence(false);
  }
  // `cp.async` writes as threads do, which tensor cores see only after a fence.
  for (ReceiveOp receive : collect<ReceiveOp>(thread))
    if (receive.getChannel().getDefiningOp<ChannelOp>().getCopyWarps() > 0) {
      b.setInsertionPointAfter(receive);
      ProxyFenceOp::create(b);
    }
  if (reserve.getPair())
    joinPair(thread);
}

/// The first block of a pair multiplies for both.
void ProductSpecializer::joinPair(SingleThreadOp multiplier) {
  for (ReleaseOp release : collect<ReleaseOp>(multiplier))
    release.getChannel().getDefiningOp<ChannelOp>().setPair(true);
  b.setInsertionPoint(multiplier);
  Value isFirst = arith::CmpIOp::create(b, arith::CmpIPredicate::eq,
                                        getRankInPair(b, launch),
                                        arith::ConstantIndexOp::create(b, 0));
  multiplier->moveBefore(scf::IfOp::create(b, isFirst).thenYield());

  // Freeing the columns takes over from the cluster's last barrier.
  Operation *last = &launch.getBody()->back();
  collect<FreeTmemOp>(launch).front()->moveAfter(last);
  cast<BlockSyncOp>(last).erase();
}

/// Takes the multiplier's work from the consumers. They still receive and
/// release the slots of which they read something themselves.
void ProductSpecializer::relieveConsumers() {
  DenseSet<Value> shared;
  roles.getRegion(0).walk([&](Operation *op) {
    if (op->getNumRegions() == 0 && !work.contains(op))
      shared.insert_range(OpEffects(op).channels);
  });
  for (Value delivery : deliveries) {
    auto channel = delivery.getDefiningOp<ChannelOp>();
    channel.setWarps(shared.contains(delivery) ? channel.getWarps() + 1 : 1);
  }

  IRRewriter rewriter(b);
  for (Operation *op : work) {
    if (isa<ReceiveOp, ReleaseOp>(op) && shared.contains(op->getOperand(0)))
      continue;
    if (isa<ReceiveOp>(op) && isa_and_present<ProxyFenceOp>(op->getNextNode()))
      op->getNextNode()->erase();
    // A loop may still carry the slot, though nothing reads it.
    rewriter.setInsertionPoint(op);
    for (Value slot : op->getResults())
      slot.replaceAllUsesWith(
          createInteger(rewriter, op->getLoc(), slot.getType(), 0));
    op->erase();
  }
  for (AwaitGemmsOp await : collect<AwaitGemmsOp>(grid))
    await.erase();
  grid.getRegion().walk<WalkOrder::PostOrder, ReverseIterator>(
      [](Operation *op) {
        if (isOpTriviallyDead(op))
          op->erase();
      });
}

llvm::Error ProductSpecializer::run() {
  if (llvm::Error error = findWork())
    return error;
  SmallVector<Resource, 0> resources = findResources(grid);
  Resource memory = getTensorMemory(grid);
  std::optional<SmallVector<TmemStoreOp>> starts = findStarts(grid, memory);
  bool hasColumns =
      launch.getBlocksPerSm() * kAccumulators * reserve.getColumns() <=
      tmem::kColumns;
  if (starts) {
    memory.copies = hasColumns && !memory.serialises ? kAccumulators : 1;
    llvm::erase_if(resources, std::not_fn(&Resource::isShared));
    resources.push_back(memory);
  }
  auto bytes = static_cast<int64_t>(
      llvm::alignTo(launch.getSharedBytes(), kMbarrierBytes));
  for (const Resource &resource : resources)
    bytes += 2 * getChannelBytes(resource.copies);
  if (bytes > getSharedLimit(launch))
    return refuse("shared memory has no room for more mbarriers");

  if (starts)
    rotate(resources.back(), *starts);
  for (const Resource &resource : resources)
    handOver(resource);
  launch.setAddedWarps(std::max<uint64_t>(launch.getAddedWarps(), 2));
  roles.setWarps(
      {launch.getWarpsAttr().getInt(), launch.getAddedWarpsAttr().getInt()});
  for (auto [source, producer] :
       llvm::zip_equal(collect<GridOp>(roles.getRegion(0)),
                       collect<GridOp>(roles.getRegion(1))))
    buildMultiplier(source, producer->getParentOp());
  relieveConsumers();

  if (memory.copies > 1) {
    explainChoice(launch, "one warp multiplies the next tile into a second "
                          "accumulator, in " +
                              Twine(reserve.getColumns()) + " columns in all");
    return llvm::Error::success();
  }
  explainChoice(launch, "one warp issues the products");
  explainRefusal(launch,
                 Twine("the next tile has no accumulator of its own: ") +
                     (hasColumns ? "it needs the consumers before its last "
                                   "product"
                                 : "two do not fit in tensor memory"));
  return llvm::Error::success();
}

static LogicalResult specializeProducts(LaunchOp launch) {
  for (ReserveTmemOp reserve : collect<ReserveTmemOp>(launch))
    for (RolesOp roles : collect<RolesOp>(launch))
      if (llvm::Error error = ProductSpecializer(roles, reserve).run()) {
        assert(!reserve.getPair() && "a pair was formed without a multiplier");
        explainRefusal(launch, "the products have no warp of their own: " +
                                   llvm::toString(std::move(error)));
      }
  return success();
}

namespace {
struct SpecializeProductsPass
    : tile::impl::SpecializeProductsPassBase<SpecializeProductsPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, specializeProducts);
  }
};
} // namespace
