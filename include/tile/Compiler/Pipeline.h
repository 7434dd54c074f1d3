//===- Pipeline.h - The one definition of the pass pipeline -----*- C++ -*-===//

#ifndef TILE_COMPILER_PIPELINE_H
#define TILE_COMPILER_PIPELINE_H

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/PassManager.h"

namespace tile {

/// Adds the passes that take a module of tile programs to host functions, which
/// hold `tile_gpu.call_kernel`, and a nested module of NVVM kernels.
void buildLowerToNVVMPipeline(mlir::OpPassManager &manager,
                              llvm::StringRef arch);

/// Registers every dialect and extension that the pipeline needs.
void registerCompilerDialects(mlir::DialectRegistry &registry);

/// Gives each pass, and the whole pipeline, a command-line flag.
void registerCompilerPasses();

} // namespace tile

#endif // TILE_COMPILER_PIPELINE_H
