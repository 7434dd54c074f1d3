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

/// The parts of that pipeline, in order. The cost model looks between them.
enum class PipelinePart : uint8_t {
  /// Ends with a function for each variant.
  Variants,
  /// Ends where loops are about to be split.
  Operands,
  /// Makes all decisions within a tile.
  Decisions,
  /// Deals the tiles out to blocks.
  Distribution,
  Lowering,
};
void addPasses(mlir::OpPassManager &manager, llvm::StringRef arch,
               PipelinePart first, PipelinePart last);

/// Registers every dialect and extension that the pipeline needs.
void registerCompilerDialects(mlir::DialectRegistry &registry);

/// Gives each pass, and the whole pipeline, a command-line flag.
void registerCompilerPasses();

} // namespace tile

#endif // TILE_COMPILER_PIPELINE_H
