//===- InitAll.h - Registers all of tile with an MLIR tool ------*- C++ -*-===//

#ifndef TILE_INITALL_H
#define TILE_INITALL_H

#include "mlir/IR/DialectRegistry.h"

namespace tile {

/// The dialects that programs are written in, imported from and lowered to.
void registerAllDialects(mlir::DialectRegistry &registry);

/// Every pass, and the pipeline `tile-lower-to-nvvm`. It may be called again.
void registerAllPasses();

} // namespace tile

#endif // TILE_INITALL_H
