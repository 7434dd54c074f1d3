//===- Latencies.cpp - Estimates of how long ops take ---------------------===//

#include "Schedule/Latencies.h"

#include "PassSupport.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/Analysis/Dependences.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Dialect/TileGPU/Analysis/Registers.h"

using namespace mlir;
using namespace tile;

static constexpr int64_t kSchedulers = 4;
static constexpr int64_t kSharedBytesPerCycle = 128;
static constexpr int64_t kGlobalBytesPerCycle = 32;
static constexpr int64_t kGlobalLatency = 700;
/// The special function units take four lanes at a time.
static constexpr int64_t kSpecialFunctionCycles = 8;
/// A reduction ends in a chain of shuffles.
static constexpr int64_t kShuffleCycles = 50;
static constexpr int64_t kAssumedTrips = 4;
static constexpr int64_t kBytesOfK = 32;

static int64_t countElements(Value value) {
  return isa<TensorType>(value.getType())
             ? getLayout(value).getSize(Axis::Register)
             : 0;
}

/// The cycles of one warp on its scheduler.
static int64_t estimateWarpCycles(Operation *op) {
  if (op->getNumRegions() > 0) {
    auto cycles = llvm::map_to_vector(op->getRegions(), [](Region &region) {
      int64_t sum = 0;
      for (Operation &nested : region.getOps())
        sum += estimateWarpCycles(&nested);
      return sum;
    });
    // The longer arm of a branch is usually that of a tile at an edge.
    return isa<scf::IfOp>(op) ? *llvm::min_element(cycles)
                              : llvm::sum_of(cycles) * kAssumedTrips;
  }
  int64_t elements = 0;
  int64_t registers = 0;
  for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults())) {
    elements = std::max(elements, countElements(value));
    registers = std::max(registers, countRegisters(value));
  }
  if (isa<math::FmaOp, math::AbsFOp>(op))
    return elements;
  if (isa<math::MathDialect>(op->getDialect()) || isa<arith::DivFOp>(op))
    return elements * kSpecialFunctionCycles;
  if (op->hasTrait<OpTrait::Elementwise>())
    return registers;
  if (isa<ReduceOp, CombineOp, ScanOp>(op))
    return elements + kShuffleCycles;
  if (isRematerializable(op))
    return 0;
  bool isGlobal = llvm::any_of(op->getOperandTypes(), isGlobalMemRef);
  return registers * 4 * kWarpSize * kSchedulers /
         (isGlobal ? 2 * kGlobalBytesPerCycle : kSharedBytesPerCycle);
}

int64_t tile::estimateIssueCycles(Operation *op) {
  if (auto gemm = dyn_cast<GemmOp>(op); gemm && isAsynchronous(gemm))
    return 0;
  return estimateWarpCycles(op) *
         llvm::divideCeilSigned(getWarps(op), kSchedulers);
}

int64_t tile::estimateMoveCycles(Value tile) {
  return countRegisters(tile) *
         llvm::divideCeilSigned(getWarps(tile.getDefiningOp()), kSchedulers);
}

/// An instruction takes 32 bytes of K, and two columns in each cycle, unless
/// shared memory cannot keep up.
static int64_t estimateInstructionCycles(GemmOp product) {
  ArrayRef<int64_t> shape = product.getInstruction().value();
  int64_t sharedRows =
      shape[1] + (isa<MemRefType>(product.getA().getType()) ? shape[0] : 0);
  return std::max(shape[1] / 2, sharedRows * kBytesOfK / kSharedBytesPerCycle);
}

int64_t tile::estimateTensorCycles(Operation *product) {
  if (auto wgmma = dyn_cast<GemmOp>(product))
    return wgmma.getM() * wgmma.getN() * wgmma.getK() /
           llvm::product_of(wgmma.getInstruction().value()) *
           estimateInstructionCycles(wgmma);
  // By its data sheet, tcgen05 does 128 rows in the time of wgmma's 64.
  auto gemm = cast<TmemGemmOp>(product);
  MemRefType b = gemm.getB().getType();
  return llvm::divideCeilSigned(gemm.getLayout().getValue().getShape()[0],
                                gemm.getInstruction()[0]) *
         b.getNumElements() * getElementBytes(b) / kBytesOfK / 2;
}

int64_t tile::estimateQueuedCycles(Operation *product) {
  // Measured on an H200. All warpgroups share the queue.
  constexpr int64_t queuedInstructions = 8;
  auto wgmma = dyn_cast<GemmOp>(product);
  return wgmma ? queuedInstructions * estimateInstructionCycles(wgmma)
               : 2 * estimateTensorCycles(product);
}

int64_t tile::estimateResultLatency(Operation *op) {
  return op->getNumRegions() == 0 && !isMemoryEffectFree(op) &&
                 llvm::any_of(op->getOperandTypes(), isGlobalMemRef)
             ? kGlobalLatency
             : 0;
}

int64_t tile::estimateRefillLatency(int64_t bytes) {
  return kGlobalLatency + bytes / kGlobalBytesPerCycle;
}
