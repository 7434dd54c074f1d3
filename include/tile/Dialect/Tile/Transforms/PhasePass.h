//===- PhasePass.h - A pass with a place in the pipeline --------*- C++ -*-===//

#ifndef TILE_DIALECT_TILE_TRANSFORMS_PHASEPASS_H
#define TILE_DIALECT_TILE_TRANSFORMS_PHASEPASS_H

#include "mlir/Pass/Pass.h"
#include "tile/Dialect/Tile/IR/Phases.h"

namespace tile {

/// Runs only on a module in the phase that it needs, and records the next.
class PhasePass : public mlir::OperationPass<mlir::ModuleOp> {
protected:
  using OperationPass::OperationPass;

  virtual mlir::LogicalResult run(mlir::ModuleOp module) = 0;

  void runOnOperation() final {
    mlir::ModuleOp module = getOperation();
    if (failed(checkPhaseFor(module, getArgument())))
      return signalPassFailure();
    module->removeAttr(kPhaseAttr);
    if (failed(run(module)))
      return signalPassFailure();
    module->setAttr(kPhaseAttr,
                    mlir::StringAttr::get(&getContext(), getArgument()));
  }
};

} // namespace tile

#endif // TILE_DIALECT_TILE_TRANSFORMS_PHASEPASS_H
