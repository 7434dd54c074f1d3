//===- ScalarsToLLVM.h - Scalar arithmetic for NVPTX ------------*- C++ -*-===//

#ifndef TILE_CONVERSION_SCALARSTOLLVM_SCALARSTOLLVM_H
#define TILE_CONVERSION_SCALARSTOLLVM_SCALARSTOLLVM_H

#include "mlir/IR/BuiltinOps.h"
#include "tile/Target/Target.h"

namespace tile {

/// Lowers the `scf` ops and the scalar `arith` and `math` ops in `kernels`, and
/// the NVVM ops that become inline PTX, so that only the LLVM and NVVM dialects
/// remain. The result needs no libdevice and no instruction that `target`
/// lacks. `index` becomes i64 and fp8 becomes i8.
///
/// A pass that calls this depends on the `arith`, `cf`, `llvm` and `scf`
/// dialects.
mlir::LogicalResult lowerScalarsToLLVM(mlir::ModuleOp kernels,
                                       const Target &target);

} // namespace tile

#endif // TILE_CONVERSION_SCALARSTOLLVM_SCALARSTOLLVM_H
