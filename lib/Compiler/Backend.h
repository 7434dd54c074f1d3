//===- Backend.h - From NVVM kernels, through LLVM, to PTX ------*- C++ -*-===//

#ifndef TILE_LIB_COMPILER_BACKEND_H
#define TILE_LIB_COMPILER_BACKEND_H

#include "mlir/IR/BuiltinOps.h"
#include "tile/Compiler/Compiler.h"
#include "tile/Target/Target.h"

namespace tile {

/// The kernels of a lowered module, as optimised LLVM IR or as PTX.
mlir::FailureOr<std::string>
translateKernels(mlir::ModuleOp module, const Target &target, Stage stage);

} // namespace tile

#endif // TILE_LIB_COMPILER_BACKEND_H
