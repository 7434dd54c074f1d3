//===- LayoutCosts.cpp - What a layout costs an op ------------------------===//

#include "Layouts/LayoutCosts.h"

#include "PassSupport.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Layout/Shared.h"
#include "tile/Layout/Tiling.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

using namespace mlir;
using namespace tile;

/// With the store before it and the load after it, whose latencies it exposes.
static constexpr int64_t kBarrierCost = 48;
/// With the select that usually follows.
static constexpr int64_t kShuffleCost = 3;
static constexpr int64_t kMathCost = 4;
static constexpr int64_t kSectorsPerInstruction =
    kCacheLineBytes / kSectorBytes;

int64_t tile::estimateFrequency(Operation *op) {
  return int64_t{1} << 3 * std::min(getLoopDepth(op), 4);
}

/// True if each element that `to` gives a lane or a warp is there in `from`.
static bool staysWithin(Axis axis, const Layout &from, const Layout &to) {
  return llvm::all_of(from.getDigits(axis), [&](const Digit &digit) {
    return digit.isReplicated() || llvm::is_contained(to.getDigits(), digit);
  });
}

int64_t tile::getSharedRouteCost(const Layout &from, const Layout &to,
                                 Type type) {
  return kBarrierCost + countRegisters(from, type) + countRegisters(to, type);
}

int64_t tile::getConversionCost(const Layout &from, const Layout &to,
                                Type type) {
  if (from == to)
    return 0;
  if (!staysWithin(Axis::Warp, from, to))
    return getSharedRouteCost(from, to, type);
  return staysWithin(Axis::Lane, from, to)
             ? 1
             : kShuffleCost * to.getSize(Axis::Register);
}

int64_t tile::getGlobalAccessCost(const WindowAnalysis &memory,
                                  const Layout &layout, Type type) {
  int64_t width = 1;
  int64_t run = 1;
  if (memory.isContiguous) {
    width = std::gcd(layout.getRunLength(Axis::Register, memory.dim),
                     memory.interiorWidth);
    run = getCoalescedLength(layout, memory.dim, memory.interiorWidth);
  }
  int64_t elements = width;
  for (const Digit &digit : layout.getDigits(Axis::Lane))
    elements *= digit.isReplicated() ? 1 : digit.size;
  int64_t sectors =
      elements / run *
      llvm::divideCeilSigned(run * getElementBytes(type), kSectorBytes);
  return layout.getSize(Axis::Register) / width *
         (1 + llvm::divideCeilSigned(sectors, kSectorsPerInstruction));
}

/// Of a reduction or a scan.
static int64_t getCollectiveCost(const Layout &layout, int dim) {
  int64_t cost = layout.getSize(Axis::Register);
  int64_t lines = layout.withoutDim(dim).getSize(Axis::Register);
  for (const Digit &digit : layout.getDigitsOfDim(dim)) {
    if (digit.axis == Axis::Lane)
      cost += lines * kShuffleCost * llvm::Log2_64(digit.size);
    else if (digit.axis == Axis::Warp)
      cost += kBarrierCost + lines * digit.size;
  }
  return cost;
}

int64_t tile::getWorkCost(Operation *op, const Layout &layout) {
  return llvm::TypeSwitch<Operation *, int64_t>(op)
      .Case<ReduceOp, CombineOp, ScanOp, AssociativeScanOp>([&](auto along) {
        return op->getNumOperands() *
               getCollectiveCost(layout, static_cast<int>(along.getDim()));
      })
      .Case<arith::ConstantOp, tensor::SplatOp, BroadcastOp, TransposeOp,
            ReshapeOp, ConvertLayoutOp>([](auto) { return 0; })
      .Default([&](Operation *) -> int64_t {
        if (op->getNumRegions() > 0 || op->hasTrait<OpTrait::IsTerminator>())
          return 0;
        bool isSlow =
            isa<math::MathDialect>(op->getDialect()) || isa<arith::DivFOp>(op);
        return layout.getSize(Axis::Register) * (isSlow ? kMathCost : 1);
      });
}
