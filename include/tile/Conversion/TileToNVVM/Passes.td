//===- Passes.td - The conversion to NVVM ------------------*- tablegen -*-===//

#ifndef TILE_CONVERSION_TILETONVVM_PASSES_TD
#define TILE_CONVERSION_TILETONVVM_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertTileToNVVMPass
    : PassBase<"convert-tile-to-nvvm", "::tile::PhasePass"> {
  let summary = "Turns outlined kernels into the LLVM and NVVM dialects";
  let description = [{
    Carries out what earlier passes wrote into the IR, and decides nothing. A
    tile becomes the registers that one thread holds of it.
  }];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect", "::mlir::NVVM::NVVMDialect",
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect"
  ];
}

#endif // TILE_CONVERSION_TILETONVVM_PASSES_TD
