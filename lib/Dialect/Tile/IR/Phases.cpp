//===- Phases.cpp - How far the pipeline has taken a module ---------------===//

#include "tile/Dialect/Tile/IR/Phases.h"

#include "tile/Dialect/Tile/IR/IndexedAccess.h"
#include "tile/Dialect/Tile/IR/TileOps.h"

using namespace mlir;
using namespace tile;

namespace {
/// Without an optional pass the code is only slower.
enum Need : uint8_t { Required, Optional };

struct Phase {
  StringLiteral pass;
  Need need;
};
} // namespace

/// The only order in which passes may run. One that is listed twice may repeat.
static constexpr Phase kPhases[] = {
    {"tile-check-program", Required},
    {"tile-check-program", Optional},
    {"tile-normalize", Required},
    {"tile-pack-nibbles", Required},
    {"tile-share-loops", Optional},
    {"tile-keep-tiles", Optional},
    {"tile-fold-exponents", Optional},
    {"tile-swap-products", Optional},
    {"tile-unroll-fills", Optional},
    {"tile-buffer-operands", Optional},
    {"tile-choose-stages", Optional},
    {"tile-make-variants", Optional},
    {"tile-raise-accesses", Optional},
    {"tile-enforce-rules", Required},
    {"tile-fold-views", Optional},
    {"tile-repack-operands", Optional},
    {"tile-fold-views", Optional},
    {"tile-split-reductions", Optional},
    {"tile-dispatch", Required},
    {"tile-allocate-tmem", Required},
    {"tile-infer-layouts", Required},
    {"tile-stage-stores", Optional},
    {"tile-split-gemms", Required},
    {"tile-prefetch-loads", Optional},
    {"tile-materialize-scratch", Required},
    {"tile-assign-buffer-layouts", Required},
    {"tile-pair-products", Optional},
    {"tile-predicate-tails", Required},
    {"tile-plan-indexed-accesses", Required},
    {"tile-specialize-warps", Required},
    {"tile-pipeline-loops", Optional},
    {"tile-await-copies", Required},
    {"tile-split-barriers", Optional},
    {"tile-allocate-shared", Required},
    {"tile-retry-blocks", Required},
    {"tile-schedule-products", Required},
    {"tile-specialize-products", Required},
    {"tile-insert-barriers", Required},
    {"tile-overlap-launches", Optional},
    {"tile-order-tmem", Required},
    {"tile-narrow-indices", Optional},
    {"tile-peel-interior", Optional},
    {"tile-multiply-reciprocals", Optional},
    {"tile-distribute-grids", Required},
    {"tile-schedule-tiles", Optional},
    {"tile-outline-kernels", Required},
    {"convert-tile-to-nvvm", Required},
};

static const Phase *findPhase(StringRef pass,
                              const Phase *from = std::begin(kPhases)) {
  return std::find_if(from, std::end(kPhases),
                      [&](const Phase &phase) { return phase.pass == pass; });
}

LogicalResult tile::checkPhaseFor(ModuleOp module, StringRef pass) {
  assert(findPhase(pass) != std::end(kPhases) && "kPhases lacks this pass");
  auto last = module->getAttrOfType<StringAttr>(kPhaseAttr);
  const Phase *next = last ? findPhase(last) + 1 : std::begin(kPhases);
  const Phase *wanted = findPhase(pass, next);
  if (wanted == std::end(kPhases))
    return emitError(module.getLoc())
           << "--" << pass << " cannot run after --" << last.getValue();
  for (const Phase &skipped : llvm::reverse(ArrayRef(next, wanted)))
    if (skipped.need == Required)
      return emitError(module.getLoc())
             << "--" << pass << " needs --" << skipped.pass << " first";
  return success();
}

/// The first pass whose decision an op on the device lacks, if any.
static StringRef getMissingPass(Operation *op) {
  auto gemm = dyn_cast<GemmOp>(op);
  if (isa<GemmAsyncOp>(op) || (gemm && !gemm.getInstruction()))
    return "tile-dispatch";
  for (Type type : op->getResultTypes())
    if ((isa<TensorType>(type) || isSharedMemRef(type)) && !getLayoutAttr(type))
      return isa<TensorType>(type) ? "tile-infer-layouts"
                                   : "tile-assign-buffer-layouts";
  if (auto copy = dyn_cast<CopyOp>(op);
      copy && copy.getVia() == CopyFamily::Tma)
    return "tile-specialize-warps";
  if (auto access = dyn_cast<AccessOpInterface>(op);
      access && !access.getAccessAttr())
    return IndexedAccess::match(op) ? "tile-plan-indexed-accesses"
                                    : "tile-predicate-tails";
  if (auto alloc = dyn_cast<AllocOp>(op);
      alloc && isSharedMemRef(alloc.getType()) && !alloc.getOffset())
    return "tile-allocate-shared";
  return isa<GridOp>(op) ? "tile-distribute-grids" : "";
}

LogicalResult tile::verifyPhase(ModuleOp module) {
  auto name = module->getAttrOfType<StringAttr>(kPhaseAttr);
  const Phase *phase = findPhase(name ? name.getValue() : "");
  if (phase == std::end(kPhases) || !module->hasAttr(kArchAttr))
    return emitError(module.getLoc())
           << "'" << kPhaseAttr << "' must name a pass, and needs '"
           << kArchAttr << "'";
  auto verifyOp = [&](Operation *op) -> WalkResult {
    StringRef missing = getMissingPass(op);
    if (missing.empty() || findPhase(missing) > phase)
      return success();
    return op->emitOpError() << "lacks what --" << missing
                             << " decides, but the module is past that phase";
  };
  WalkResult walked = module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!op->hasTrait<RunsOnDevice>())
      return WalkResult::advance();
    return op->walk(verifyOp).wasInterrupted() ? WalkResult::interrupt()
                                               : WalkResult::skip();
  });
  return failure(walked.wasInterrupted());
}
