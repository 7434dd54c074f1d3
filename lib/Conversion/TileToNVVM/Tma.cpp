//===- Tma.cpp - Loads and stores through tensor maps ---------------------===//

#include "Channels.h"
#include "Lowering.h"
#include "MemRefs.h"
#include "VectorAccess.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Layout/Shared.h"

using namespace mlir;
using namespace tile;

static Value toClusterSpace(Emitter &emitter, Value pointer) {
  return LLVM::AddrSpaceCastOp::create(
      emitter, LLVM::LLVMPointerType::get(emitter.getContext(), kClusterSpace),
      pointer);
}

/// Calls `move` with the shared address and the map's coordinates of the box
/// that starts at `corner` of the buffer.
static void locateBox(Emitter &emitter, Value buffer, Value pointer,
                      ArrayRef<ValueRange> start, ArrayRef<Int> corner,
                      function_ref<void(Value, ValueRange)> move) {
  const Layout &layout = getLayout(buffer);
  int64_t elementBytes = getElementBytes(buffer.getType());
  Panels panels = Panels::match(layout, elementBytes).value();
  Values coordinates;
  for (auto [axis, index] : llvm::enumerate(start)) {
    Int coordinate = emitter.wrap(index.front()).withBits(32);
    if (axis < 2)
      coordinate += corner[axis == 0 ? panels.inner : panels.rows];
    coordinates.push_back(emitter.i32(coordinate));
  }
  move(emitter.addBytes(pointer,
                        locate(layout, Axis::Offset, corner) * elementBytes),
       coordinates);
}

static void lowerTmaLoad(TmaLoadOp op, Operands<TmaLoadOp> operands,
                         Emitter &emitter) {
  auto [barrier, group] =
      Channel(emitter, operands.getChannel())
          .getSignal(emitter.wrap(operands.getSlot().front()));
  const Layout &layout = getLayout(op.getBuffer());
  int rows = Panels::match(layout, getElementBytes(op.getBuffer().getType()))
                 .value()
                 .rows;
  int64_t blocks = op.getMulticastAttr().getInt();
  Coordinates share(layout.getShape());
  share[rows] /= blocks;
  Int firstRow = getRank(emitter, blocks) * share[rows];
  Value mask = blocks > 1 ? Int((1 << blocks) - 1).get(emitter, 16) : Value();
  Value policy = createCachePolicy(emitter, op);
  // Where loads cannot cross blocks, naming the cluster's memory makes ptxas
  // call a routine of the driver's, which reserves much of the GPU's memory.
  bool staysInBlock = !getTarget(op).hasMulticast();

  auto load = [&](Value address, ValueRange coordinates) {
    auto taps = llvm::map_to_vector(operands.getTaps(), [&](ValueRange tap) {
      return emitter.wrap(tap.front()).get(emitter, 16);
    });
    NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp::create(
        emitter, staysInBlock ? address : toClusterSpace(emitter, address),
        operands.getMap().front(), coordinates, barrier, taps, mask, policy,
        taps.empty() ? NVVM::TMALoadMode::TILE : NVVM::TMALoadMode::IM2COL,
        /*isCTAOnly=*/staysInBlock, group, /*predicate=*/nullptr);
  };

  if (!op.getCorner().empty()) {
    Ints corner = getIndices(emitter, operands.getCorner(), 2);
    for (Int &index : corner)
      index = index.withBits(32);
    load(emitter.addBytes(operands.getBuffer().front(),
                          locate(layout, Axis::Offset, corner) *
                              getElementBytes(op.getBuffer().getType())),
         llvm::map_to_vector(operands.getCoordinates(), [&](ValueRange index) {
           return emitter.i32(emitter.wrap(index.front()));
         }));
    return;
  }
  for (SmallVector<int64_t> offsets :
       StaticTileOffsetRange(share, op.getBox())) {
    Ints corner(offsets.begin(), offsets.end());
    corner[rows] += firstRow;
    locateBox(emitter, op.getBuffer(), operands.getBuffer().front(),
              operands.getCoordinates(), corner, load);
  }
}

static void lowerTmaStore(TmaStoreOp op, Operands<TmaStoreOp> operands,
                          Emitter &emitter) {
  auto send = [&](ArrayRef<Int> corner) {
    locateBox(emitter, op.getBuffer(), operands.getBuffer().front(),
              operands.getCoordinates(), corner,
              [&](Value address, ValueRange coordinates) {
                Value policy = createCachePolicy(emitter, op);
                if (op.getAdds())
                  NVVM::CpAsyncBulkTensorReduceOp::create(
                      emitter, operands.getMap().front(), address,
                      NVVM::TMAReduxKind::ADD, NVVM::TMAStoreMode::TILE,
                      coordinates, policy);
                else
                  NVVM::CpAsyncBulkTensorSharedCTAToGlobalOp::create(
                      emitter, operands.getMap().front(), address, coordinates,
                      policy, NVVM::TMAStoreMode::TILE, /*predicate=*/nullptr);
              });
  };
  if (!op.getWriters()) {
    for (SmallVector<int64_t> corner : StaticTileOffsetRange(
             op.getBuffer().getType().getShape(), op.getBox()))
      send(Ints(corner.begin(), corner.end()));
    NVVM::CpAsyncBulkCommitGroupOp::create(emitter);
    NVVM::CpAsyncBulkWaitGroupOp::create(emitter, 0, /*read=*/nullptr);
    return;
  }

  const Layout &writers = op.getWritersAttr().getValue();
  Ints first = Thread{0, emitter.getUniformWarp() % writers.getSize(Axis::Warp)}
                   .getCoordinates(writers);
  emitter.fenceAsyncProxy();
  emitter.syncWarp();
  emitter.when(emitter.elect(), [&] {
    for (int64_t reg : llvm::seq(writers.getSize(Axis::Register))) {
      Coordinates offsets = writers.getCoordinates(Axis::Register, reg);
      if (!llvm::equal(offsets, op.getBox(), [](int64_t offset, int64_t side) {
            return offset % side == 0;
          }))
        continue;
      Ints corner = first;
      for (auto [coordinate, offset] : llvm::zip_equal(corner, offsets))
        coordinate += offset;
      send(corner);
    }
    NVVM::CpAsyncBulkCommitGroupOp::create(emitter);
  });
}

/// Lanes that have sent nothing pass at once, and then wait for the one that
/// has.
static void lowerAwaitStores(AwaitStoresOp op, Operands<AwaitStoresOp>,
                             Emitter &emitter) {
  NVVM::CpAsyncBulkWaitGroupOp::create(emitter, op.getPending(),
                                       /*read=*/emitter.getUnitAttr());
  emitter.syncWarp();
}

void tile::addTmaLowerings(Lowerings &lowerings) {
  lowerings.add(lowerTmaLoad);
  lowerings.add(lowerTmaStore);
  lowerings.add(lowerAwaitStores);
}
