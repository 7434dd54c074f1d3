//===- BufferOperands.cpp - Loads operands into shared buffers ------------===//
//
// Only a transfer into shared memory can be asynchronous, and wgmma and tcgen05
// read their operands there. So where a loop multiplies what was loaded as a
// value, the load becomes a copy into a new buffer. The product reads that
// buffer if it can, and any other user loads the value back from it.
//
//===----------------------------------------------------------------------===//

#include "PassSupport.h"
#include "Transfers/CopyFamilies.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/Tile/IR/CacheHint.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

namespace tile {
#define GEN_PASS_DEF_BUFFEROPERANDSPASS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile

/// What is left for channels, and for tiles that change warps.
static constexpr int64_t kScratchBytes = 8192;

namespace {

/// An operand, as far back as a product can take it directly.
struct Source {
  Value tile;
  bool isTransposed = false;
};

class OperandBufferer {
public:
  explicit OperandBufferer(GridOp grid);
  void run();

private:
  void bufferOperands(GemmOp gemm);
  /// Null if there is no room.
  Value getBuffer(Value tile);
  void replaceRead(Operation *read, Value buffer);

  GridOp grid;
  const Target &target;
  int64_t spareBytes;
  llvm::MapVector<Value, Value> buffers;
};

} // namespace

/// True in a loop, unless the program asks that it is not pipelined.
static bool mayRunAhead(Operation *op) {
  auto loop = op->getParentOfType<LoopLikeOpInterface>();
  return loop && loop->getParentOfType<GridOp>() &&
         !(loop->hasAttr(kStagesAttr) && getStages(loop) == 1);
}

/// A program that pins a layout wants that tile in registers.
static bool isFreeMatrix(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type && type.getRank() == 2 && !type.getEncoding() &&
         type.getElementType().isIntOrFloat();
}

static bool isReadFromGlobal(Value tile) {
  Operation *op = tile.getDefiningOp();
  return isa_and_present<LoadOp, GatherOp>(op) && isFreeMatrix(tile) &&
         isGlobalMemRef(op->getOperand(0).getType());
}

static int64_t getBytes(Value tile) {
  auto type = cast<ShapedType>(tile.getType());
  return type.getNumElements() * getElementBytes(type);
}

static Source findSource(Value operand, bool throughExtensions) {
  Source source{operand};
  while (isFreeMatrix(source.tile)) {
    Operation *op = source.tile.getDefiningOp();
    if (auto transpose = dyn_cast_if_present<TransposeOp>(op))
      source.isTransposed ^= transpose.getOrder().front() == 1;
    else if (!throughExtensions ||
             !isa_and_present<arith::ExtFOp, arith::ExtSIOp>(op))
      break;
    source.tile = op->getOperand(0);
  }
  return source;
}

/// True if both operands were loaded in a type whose products tensor cores sum
/// exactly as well. That is not so of fp8.
static bool isWidenedInVain(GemmOp gemm) {
  constexpr int64_t bytesOfK = 32;
  Value a = findSource(gemm.getA(), /*throughExtensions=*/true).tile;
  Value b = findSource(gemm.getB(), /*throughExtensions=*/true).tile;
  Type element = getElementTypeOrSelf(a);
  Type sum = gemm.getType().getElementType();
  return !gemm.getVia() && !gemm.getMask() && isReadFromGlobal(a) &&
         isReadFromGlobal(b) && element == getElementTypeOrSelf(b) &&
         (element != getElementTypeOrSelf(gemm.getA()) ||
          element != getElementTypeOrSelf(gemm.getB())) &&
         gemm.getK() * getElementBytes(element) % bytesOfK == 0 &&
         (sum.isF32() ? element.isF16() || element.isBF16()
                      : sum.isInteger(32) && element.isInteger(8));
}

/// The loaded tiles that an operand is converted, scaled or unpacked from. One
/// that is computed from an accumulator has none: it is made where that lies.
static SmallVector<Value> findLoadedInputs(Value operand) {
  llvm::SetVector<Value> inputs;
  inputs.insert(operand);
  for (size_t next = 0; next < inputs.size(); ++next) {
    Operation *op = inputs[next].getDefiningOp();
    if (!op || op->getNumRegions() > 0 || isa<ProductOpInterface>(op))
      return {};
    if (isa<TransposeOp, UnpackOp>(op) || op->hasTrait<OpTrait::Elementwise>())
      inputs.insert_range(
          llvm::make_filter_range(op->getOperands(), isFreeMatrix));
  }
  return llvm::filter_to_vector(inputs, isReadFromGlobal);
}

OperandBufferer::OperandBufferer(GridOp grid)
    : grid(grid), target(getTarget(grid)),
      spareBytes(target.sharedBytes - kScratchBytes) {
  for (AllocOp buffer : collect<AllocOp>(grid))
    if (isSharedMemRef(buffer.getType()))
      spareBytes -= getBufferBytes(buffer.getType());
  // The operands that stay values may yet be staged, a product at a time.
  int64_t stagedBytes = 0;
  for (GemmOp gemm : collect<GemmOp>(grid)) {
    int64_t bytes = 0;
    for (Value operand : {gemm.getA(), gemm.getB()})
      if (isa<TensorType>(operand.getType()) &&
          !(mayRunAhead(gemm) &&
            isReadFromGlobal(findSource(operand, isWidenedInVain(gemm)).tile)))
        bytes += getBytes(operand);
    stagedBytes = std::max(stagedBytes, bytes);
  }
  spareBytes -= stagedBytes;
}

Value OperandBufferer::getBuffer(Value tile) {
  auto [entry, isNew] = buffers.try_emplace(tile);
  if (!isNew)
    return entry->second;
  Operation *read = tile.getDefiningOp();
  // Padding and swizzles align a buffer to this at most.
  constexpr int64_t alignment = 1024;
  auto bytes = static_cast<int64_t>(llvm::alignTo(getBytes(tile), alignment));
  if (bytes > spareBytes) {
    explainRefusal(read, "operand stays in registers: a buffer for it may not "
                         "fit in shared memory");
    return {};
  }
  spareBytes -= bytes;
  explainChoice(read, "operand is loaded into a shared buffer");
  OpBuilder builder(read);
  auto type = cast<RankedTensorType>(tile.getType());
  return entry->second = createBuffer(builder, read->getLoc(), type.getShape(),
                                      type.getElementType());
}

void OperandBufferer::bufferOperands(GemmOp gemm) {
  bool narrows = isWidenedInVain(gemm);
  std::array sources = {findSource(gemm.getA(), narrows),
                        findSource(gemm.getB(), narrows)};
  for (auto [number, source] : llvm::enumerate(sources)) {
    OpOperand &use = gemm->getOpOperand(number);
    if (!isFreeMatrix(use.get()))
      continue;
    if (!isReadFromGlobal(source.tile)) {
      // A buffer would only delay what cannot be loaded ahead.
      for (Value input : findLoadedInputs(use.get()))
        if (target.hasCpAsync() && mayRunAhead(input.getDefiningOp()))
          getBuffer(input);
      continue;
    }

    Value buffer = getBuffer(source.tile);
    bool isTransposed =
        source.isTransposed !=
        (number == 0 ? gemm.getTransposeA() : gemm.getTransposeB());
    // A mask has the shape of A, and Volta cannot transpose A as it reads it.
    if (number == 0 && source.isTransposed && !narrows &&
        (gemm.getMask() || (isTransposed && !target.hasLdmatrix())))
      continue;
    use.set(buffer ? buffer : source.tile);
    if (number == 0)
      gemm.setTransposeA(isTransposed);
    else
      gemm.setTransposeB(isTransposed);
  }
  if (narrows)
    gemm.setTf32(false);
}

void OperandBufferer::replaceRead(Operation *read, Value buffer) {
  Location loc = read->getLoc();
  TileWindow whole = TileWindow::getWhole(buffer);
  OpBuilder builder(read->getContext());
  if (!read->use_empty()) {
    // The later the value is loaded, the later the copy must have arrived.
    Operation *firstUser = &read->getBlock()->back();
    for (Operation *user : read->getUsers())
      if (Operation *ancestor = read->getBlock()->findAncestorOpInBlock(*user);
          ancestor->isBeforeInBlock(firstUser))
        firstUser = ancestor;
    builder.setInsertionPoint(firstUser);
    read->replaceAllUsesWith(LoadOp::create(builder, loc, whole));
  }
  builder.setInsertionPointAfter(read);
  auto load = dyn_cast<LoadOp>(read);
  // A gather into shared memory is spelt as a gather and a store.
  if (!load) {
    StoreOp::create(builder, loc, read->getResult(0), whole);
    return;
  }
  inheritCacheHint(
      CopyOp::create(builder, loc, load.getWindow(), whole, load.getFill()),
      load);
  load.erase();
}

void OperandBufferer::run() {
  for (GemmOp gemm : collect<GemmOp>(grid))
    if (mayRunAhead(gemm))
      bufferOperands(gemm);
  // What was transposed or widened for the products alone is now unused.
  SmallVector<Operation *> ops = collect<Operation *>(grid);
  for (Operation *op : llvm::reverse(ops))
    if (isa<TransposeOp, arith::ExtFOp, arith::ExtSIOp>(op) && op->use_empty())
      op->erase();
  for (auto [tile, buffer] : buffers)
    if (buffer)
      replaceRead(tile.getDefiningOp(), buffer);
}

namespace {
struct BufferOperandsPass
    : tile::impl::BufferOperandsPassBase<BufferOperandsPass> {
  LogicalResult run(ModuleOp module) override {
    for (GridOp grid : collect<GridOp>(module))
      OperandBufferer(grid).run();
    return success();
  }
};
} // namespace
