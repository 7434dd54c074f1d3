//===- LoopParts.h - What rewrites that cut a loop share --------*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_LOOPPARTS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_LOOPPARTS_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/IR/TileOps.h"

namespace tile {

/// The trips of a loop over a signed index, with a positive step.
mlir::Value buildTripCount(mlir::ImplicitLocOpBuilder &builder,
                           mlir::scf::ForOp loop);

/// A dense shared buffer of `count` tiles, each contiguous along `inner`.
mlir::Value createStack(mlir::ImplicitLocOpBuilder &builder, int64_t count,
                        llvm::ArrayRef<int64_t> shape, mlir::Type element,
                        int inner);

/// One of the tiles of such a buffer.
TileWindow getTileOfStack(mlir::ImplicitLocOpBuilder &builder,
                          mlir::Value stack, mlir::Value number);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_LOOPPARTS_H
