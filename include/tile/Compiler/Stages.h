//===- Stages.h - From settled programs to PTX and plans --------*- C++ -*-===//

#ifndef TILE_COMPILER_STAGES_H
#define TILE_COMPILER_STAGES_H

#include "mlir/IR/BuiltinOps.h"
#include "tile/Compiler/Compiler.h"
#include "tile/Target/Target.h"

namespace tile {

/// Takes a module of programs to `stage`. The plan of `result` has their
/// signatures, and gains their variants: those for which `keeps` holds.
mlir::LogicalResult
runStages(mlir::ModuleOp module, const Target &target, Stage stage,
          llvm::function_ref<bool(llvm::StringRef variant)> keeps,
          Compilation &result);

} // namespace tile

#endif // TILE_COMPILER_STAGES_H
