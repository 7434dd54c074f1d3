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

static AtomicInstruction getCombining(Operation *atomic, Combiner combiner,
                                      MemRefType memref) {
  Type element = memref.getElementType();
  arith::AtomicRMWKind kind = getArithKind(combiner, element);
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

std::optional<AtomicInstruction> AtomicInstruction::get(Operation *op) {
  if (auto atomic = dyn_cast<AtomicOp>(op))
    return getCombining(op, atomic.getCombiner(), atomic.getTarget().getType());
  auto atomic = dyn_cast<AtomicRMWOp>(op);
  if (!atomic)
    return std::nullopt;
  if (std::optional<Combiner> combiner = atomic.getCombiner())
    return getCombining(op, *combiner, atomic.getTarget().getType());
  if (atomic.getExpected())
    return AtomicInstruction{"cas", 1};
  return AtomicInstruction{getElementBytes(atomic.getType()) == 2 ? "" : "exch",
                           1};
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
  if (std::optional<AtomicInstruction> atomic = AtomicInstruction::get(op))
    for (int64_t *width : {&memory.width, &memory.interiorWidth})
      *width = std::gcd(*width, atomic->width);
  return memory;
}

Layout tile::getCoalescedLayout(const IndexedAccess &access,
                                const WindowAnalysis &memory, int64_t warps) {
  TileWindow window = access.window;
  window.shape.assign(access.shape.begin(), access.shape.end());
  return getCoalescedLayout(window, memory, warps);
}
