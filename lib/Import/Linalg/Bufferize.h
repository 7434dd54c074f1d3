//===- Bufferize.h - From functions on tensors to programs ------*- C++ -*-===//

#ifndef TILE_LIB_IMPORT_LINALG_BUFFERIZE_H
#define TILE_LIB_IMPORT_LINALG_BUFFERIZE_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

namespace tile {

void registerBufferization(mlir::DialectRegistry &registry);

/// Prepares `module`, and adds the passes that then turn its tensors into
/// memrefs, and its functions' results into arguments.
mlir::LogicalResult prepareBufferization(mlir::ModuleOp module,
                                         mlir::OpPassManager &passes);

} // namespace tile

#endif // TILE_LIB_IMPORT_LINALG_BUFFERIZE_H
