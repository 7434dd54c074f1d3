//===- TmemAccumulators.cpp - Moves accumulators into tensor memory -------===//

#include "Memory/TmemAccumulators.h"

#include "Layouts/TmemLayouts.h"
#include "PassSupport.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"

using namespace mlir;
using namespace tile;

/// The buffers that stand for tensors. One load ends the life of each.
using Buffers = DenseSet<Value>;

static bool isPlain(const TileWindow &window) {
  return window.isWhole() && !window.getDimsAttr();
}

/// The store of the product, if it goes straight back to the tensor memory that
/// the accumulator came from, or if the accumulator is zero.
static StoreOp findStoreInPlace(GemmOp gemm) {
  auto store = dyn_cast_if_present<StoreOp>(gemm->getNextNode());
  if (!store || store.getValue() != gemm.getResult() || !gemm->hasOneUse() ||
      !isTmemRef(store.getTarget().getType()) || !isPlain(store.getWindow()))
    return {};
  AllocOp buffer = getTmemBuffer(store.getTarget());
  if (isPacked(buffer) || (isTmemRef(gemm.getA().getType()) &&
                           getTmemBuffer(gemm.getA()) == buffer))
    return {};
  if (isZero(gemm.getC()))
    return store;
  auto load = gemm.getC().getDefiningOp<LoadOp>();
  if (!load || load.getSource() != store.getTarget() ||
      !isPlain(load.getWindow()) || load->getBlock() != gemm->getBlock())
    return {};
  for (Operation *op = load; op != gemm; op = op->getNextNode())
    if (isWrittenIn(load.getSource(), op))
      return {};
  return store;
}

/// The load that ends one of `buffers`, if `tile` is its result, which has one
/// use, and it stands in `block`.
static LoadOp findLastLoad(Value tile, Block *block, const Buffers &buffers) {
  auto load = tile.getDefiningOp<LoadOp>();
  bool isLast = load && load->hasOneUse() && load->getBlock() == block &&
                buffers.contains(load.getSource());
  return isLast ? load : LoadOp();
}

static GemmAsyncOp moveAccumulator(GemmOp gemm, Buffers &buffers) {
  OpBuilder builder(gemm);
  Location loc = gemm.getLoc();
  Value initial = gemm.getC();
  StoreOp inPlace = findStoreInPlace(gemm);
  Value buffer;
  if (inPlace) {
    buffer = inPlace.getTarget();
    inPlace.erase();
  } else if (LoadOp load = findLastLoad(initial, gemm->getBlock(), buffers)) {
    buffer = load.getSource();
  } else {
    buffer = createTmemBuffer(builder, loc, gemm.getType());
    buffers.insert(buffer);
    if (!isZero(initial))
      StoreOp::create(builder, loc, initial, TileWindow::getWhole(buffer));
  }
  auto product = GemmAsyncOp::create(
      builder, loc, builder.getType<TokenType>(), gemm.getA(), gemm.getB(),
      buffer, /*mask=*/nullptr, gemm.getTransposeA(), gemm.getTransposeB(),
      gemm.getTf32(), gemm.getViaAttr(), /*clear=*/isZero(initial));
  if (!gemm->use_empty())
    gemm.getResult().replaceAllUsesWith(
        LoadOp::create(builder, loc, TileWindow::getWhole(buffer),
                       gemm.getType().getEncoding()));
  gemm.erase();
  if (auto load = initial.getDefiningOp<LoadOp>(); load && load->use_empty())
    load.erase();
  return product;
}

/// A tile that each iteration stores and loads again stays in its buffer.
static void keepAcrossIterations(scf::ForOp loop, const Buffers &buffers) {
  Block *body = loop.getBody();
  Operation *yield = body->getTerminator();
  SmallVector<Value> operands(loop->getOperands());
  SmallVector<Value> results(loop.getResults());
  for (unsigned index : llvm::reverse(llvm::seq(loop.getNumResults()))) {
    BlockArgument carried = loop.getRegionIterArg(index);
    auto store = carried.hasOneUse() ? dyn_cast<StoreOp>(*carried.user_begin())
                                     : StoreOp();
    LoadOp load = findLastLoad(yield->getOperand(index), body, buffers);
    if (!store || !load || store->getBlock() != body ||
        store.getTarget() != load.getSource())
      continue;
    load.getSource().getDefiningOp()->moveBefore(loop);
    store->moveBefore(loop);
    store.getValueMutable().assign(loop.getInitArgs()[index]);
    load->moveAfter(loop);
    loop.getResult(index).replaceAllUsesWith(load);
    yield->eraseOperand(index);
    body->eraseArgument(carried.getArgNumber());
    operands.erase(operands.begin() + loop.getNumControlOperands() + index);
    results.erase(results.begin() + index);
  }
  if (results.size() == loop.getNumResults())
    return;

  OperationState state(loop.getLoc(), loop->getName(), operands,
                       ValueRange(results).getTypes(), loop->getAttrs());
  state.addRegion()->takeBody(loop.getRegion());
  Operation *rest = OpBuilder(loop).create(state);
  for (auto [result, kept] : llvm::zip_equal(results, rest->getResults()))
    result.replaceAllUsesWith(kept);
  loop.erase();
}

Instructions tile::moveAccumulatorsToTmem(LaunchOp launch) {
  Instructions instructions;
  Buffers buffers;
  for (GemmOp gemm : collect<GemmOp>(launch)) {
    if (gemm.getVia() != GemmFamily::Tcgen05)
      continue;
    DenseI64ArrayAttr instruction = gemm.getInstructionAttr();
    instructions[moveAccumulator(gemm, buffers)] = instruction;
  }
  for (scf::ForOp loop : collect<scf::ForOp>(launch))
    keepAcrossIterations(loop, buffers);
  return instructions;
}
