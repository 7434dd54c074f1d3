//===- IndexedAnalysis.cpp - What gathers and atomics may use -------------===//

#include "tile/Dialect/Tile/Analysis/IndexedAnalysis.h"

#include "tile/Dialect/Tile/Analysis/Products.h"
#include "tile/Layout/Shared.h"

#include <numeric>

using namespace mlir;
using namespace tile;

static StringRef getIntegerOperation(arith::AtomicRMWKind kind) {
  using Kind = arith::AtomicRMWKind;
  switch (kind) {
  case Kind::addi:
    return "add";
  case Kind::maxs:
  case Kind::maxu:
    return "max";
  case Kind::mins:
  case Kind::minu:
    return "min";
  case Kind::andi:
    return "and";
  case Kind::ori:
    return "or";
  case Kind::xori:
    return "xor";
  default:
    return {};
  }
}

AtomicInstruction AtomicInstruction::get(AtomicOp atomic) {
  MemRefType memref = atomic.getTarget().getType();
  Type element = memref.getElementType();
  arith::AtomicRMWKind kind = getArithKind(atomic.getCombiner(), element);
  int64_t bytes = getElementBytes(element);
  int64_t perWord = bytes == 2 ? 2 : 1;
  if (isa<IntegerType>(element))
    return {bytes == 2 ? StringRef() : getIntegerOperation(kind), perWord};

  // No instruction's minimum or maximum treats NaN as the language does.
  bool isWide = getTarget(atomic).hasVectorAtomics();
  if (kind != arith::AtomicRMWKind::addf || (element.isBF16() && !isWide))
    return {{}, perWord};
  return {"add", isWide && isGlobalMemRef(memref) && !element.isF64()
                     ? kVectorBytes / bytes
                     : perWord};
}

WindowAnalysis tile::analyzeIndexedAccess(Operation *op, Facts &facts) {
  IndexedAccess access = IndexedAccess::match(op).value();
  // Even one row may be any row, so the stride between rows always counts.
  if (access.rows)
    access.window.shape.front() = 2;
  WindowAnalysis memory(access.window, facts);
  if (access.rows) {
    for (Coordinates *guarded : {&memory.below, &memory.above})
      if (int64_t axis = access.window.dims.front();
          !llvm::is_contained(*guarded, axis))
        guarded->insert(llvm::lower_bound(*guarded, axis), axis);
    if (memory.dim == 0) {
      memory.isContiguous = false;
      memory.width = memory.interiorWidth = 1;
    }
    memory.dim = std::max(0, memory.dim + access.getRowRank() - 1);
  }
  if (auto atomic = dyn_cast<AtomicOp>(op))
    for (int64_t *width : {&memory.width, &memory.interiorWidth})
      *width = std::gcd(*width, AtomicInstruction::get(atomic).width);
  return memory;
}

Layout tile::getCoalescedLayout(const IndexedAccess &access,
                                const WindowAnalysis &memory, int64_t warps) {
  TileWindow window = access.window;
  window.shape.assign(access.shape.begin(), access.shape.end());
  return getCoalescedLayout(window, memory, warps);
}
