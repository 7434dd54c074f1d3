//===- PairProducts.cpp - Lets two blocks share tcgen05 instructions ------===//
//
// Neighbouring tiles that multiply by the same B become one product of twice
// the rows. Each block keeps its own rows of A and of the accumulator, in the
// layout that it had alone, and half of B's columns.
//
//===----------------------------------------------------------------------===//

#include "Grid/Clusters.h"
#include "Layouts/TmemLayouts.h"
#include "PassSupport.h"
#include "Transfers/TmaLegality.h"
#include "tile/Dialect/Tile/IR/CacheHint.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"
#include "tile/Target/TensorMemory.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_PAIRPRODUCTSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// A narrower B is too small a part of the traffic to be worth a cluster.
static constexpr int64_t kLeastColumns = 64;

static int getColumnDim(TmemGemmOp gemm) {
  return gemm.getTransposeB() ? 0 : 1;
}

static llvm::Error checkInstruction(TmemGemmOp gemm) {
  const Layout &layout = gemm.getLayout().getValue();
  if (layout.getSize(Axis::Lane) != kWarpSize)
    return refuse("a pair cannot write datapath F");
  MemRefType b = gemm.getB().getType();
  int64_t n = b.getDimSize(getColumnDim(gemm));
  int64_t step = getElementBytes(b) == 1 ? 32 : 16;
  if (n != gemm.getInstruction()[1] || n % step != 0)
    return refuse("n = {0} is not a multiple of {1} up to 256", n, step);
  if (!gemm.getDatapath() && n < kLeastColumns)
    return refuse("B is too narrow to gain from it");
  return llvm::Error::success();
}

/// All that is delivered with an operand signals the first block alone, where
/// one thread multiplies for both. So nothing else may wait for it.
static llvm::Error checkDeliveries(TmemGemmOp gemm, LaunchOp launch) {
  if (collect<TmemGemmOp>(launch).size() > 1)
    return refuse("the grid has other products");
  if (!gemm.getA())
    return refuse("A is in tensor memory");
  SmallVector<Value> buffers = getRoots(gemm.getA());
  buffers.push_back(gemm.getB());
  for (Value buffer : buffers) {
    CopyOp copy = findProducedCopy(buffer);
    if (!copy)
      return refuse("A is not a buffer that a producer warp loads whole");
    for (Value alias : getAliases(buffer))
      for (Operation *user : alias.getUsers())
        if (user != copy && user != gemm && !isMemoryEffectFree(user))
          return refuse("an operand has other readers");
    for (Operation &op : *copy->getBlock())
      if (std::optional<BufferFill> fill = BufferFill::match(&op);
          fill && !llvm::is_contained(buffers, fill->target.memref))
        return refuse("other buffers are filled along with the operands");
  }
  return llvm::Error::success();
}

/// Has each block load only its half of B. Changes nothing if it cannot.
static llvm::Error halveB(TmemGemmOp gemm, LaunchOp launch) {
  CopyOp copy = findProducedCopy(gemm.getB());
  Operation *whole = gemm.getB().getDefiningOp();
  int64_t elementBytes = getElementBytes(gemm.getB().getType());
  Panels panels = Panels::match(getLayout(gemm.getB()), elementBytes).value();
  TileWindow source = copy.getSourceWindow();
  int dim = getColumnDim(gemm);
  int64_t half = source.shape[dim] /= tmem::kPair;
  if (dim == panels.inner && half * elementBytes % panels.bytes != 0)
    return refuse("half of B is narrower than its swizzle");

  Location loc = copy.getLoc();
  OpBuilder builder(whole);
  AllocOp buffer = createBuffer(builder, loc, source.shape,
                                gemm.getB().getType().getElementType());
  buffer.getResult().setType(cast<MemRefType>(withLayout(
      buffer.getType(), panels.getLayout(source.shape, elementBytes))));
  builder.setInsertionPoint(copy);
  auto constant = [&](int64_t value) {
    return createInteger(builder, loc, builder.getIndexType(), value);
  };
  if (source.indices.empty())
    source.indices.assign(source.getType().getRank(), constant(0));
  Value &index = source.indices[source.dims[dim]];
  Value rank = getRankInPair(builder, launch);
  index = arith::AddIOp::create(
      builder, loc, index,
      arith::MulIOp::create(builder, loc, rank, constant(half)));
  auto part = CopyOp::create(builder, loc, source, TileWindow::getWhole(buffer),
                             copy.getFill());
  part.setVia(CopyFamily::Tma);
  inheritCacheHint(part, copy);

  Facts facts;
  if (llvm::Error error = checkTmaCopy(part, facts).takeError()) {
    part.erase();
    return refuse("TMA cannot load half of B: {0}",
                  llvm::toString(std::move(error)));
  }
  gemm.getBMutable().assign(buffer);
  copy.erase();
  return llvm::Error::success();
}

static llvm::Error pairProduct(TmemGemmOp gemm, LaunchOp launch) {
  ReserveTmemOp reserve = collect<ReserveTmemOp>(launch).front();
  llvm::Expected<size_t> dim =
      findPairDim(gemm, gemm.getB(),
                  gemm.getDatapath() ? PairFit::Wasteful : PairFit::Nearly);
  if (!dim)
    return dim.takeError();
  if (llvm::Error error = checkDeliveries(gemm, launch))
    return error;
  if (llvm::Error error = checkInstruction(gemm))
    return error;
  if (llvm::Error error = halveB(gemm, launch))
    return error;

  Layout layout = tmem::getPairLayout(gemm.getLayout().getValue());
  gemm.setLayoutAttr(LayoutAttr::get(gemm.getContext(), layout));
  Coordinates instruction(gemm.getInstruction());
  instruction[0] *= tmem::kPair;
  gemm.setInstruction(instruction);
  reserve.setPair(true);
  collect<FreeTmemOp>(launch).front().setPair(true);
  launch.setClusterSize(tmem::kPair);
  launch.setClusterDim(*dim);
  explainChoice(gemm,
                llvm::formatv("pairs of blocks along index {0} share "
                              "tcgen05.m{1}n{2}k{3}, in datapath {4}",
                              *dim, instruction[0], instruction[1],
                              instruction[2], tmem::getDatapathName(layout)));
  return llvm::Error::success();
}

static LogicalResult pairProducts(LaunchOp launch) {
  SmallVector<TmemGemmOp> gemms = collect<TmemGemmOp>(launch);
  for (TmemGemmOp gemm : gemms) {
    std::optional<Datapath> pin = gemm.getDatapath();
    if (pin ? !pinsPair(pin) : !launch.getPersistent())
      continue;
    llvm::Error error = pairProduct(gemm, launch);
    if (!error)
      continue;
    std::string reason = llvm::toString(std::move(error));
    if (pin)
      return gemm.emitError() << "datapath " << stringifyDatapath(*pin)
                              << " needs a pair of blocks, but " << reason;
    explainRefusal(gemm, "gemm cannot use a pair of blocks: " + reason);
  }
  if (!gemms.empty())
    eraseDeadOps(launch);
  return success();
}

namespace {
struct PairProductsPass : tile::impl::PairProductsPassBase<PairProductsPass> {
  LogicalResult run(ModuleOp module) override {
    return forEachLaunch(module, pairProducts);
  }
};
} // namespace
