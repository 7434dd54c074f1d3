//===- TmaLoads.h - Issues a copy as loads through a tensor map -*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_TMALOADS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_TMALOADS_H

#include "mlir/IR/IRMapping.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// Where loads land, and the slot of a channel that counts their bytes.
struct TmaDestination {
  mlir::Value buffer;
  mlir::Value channel;
  mlir::Value slot;
};

/// Builds the loads for a copy that TMA takes. `mapping` gives the values that
/// stand for its operands at the builder. Each of `blocks` blocks in a cluster
/// loads its share of the rows for all; only whole buffers can be shared.
void issueTmaLoad(mlir::OpBuilder &builder, CopyOp copy,
                  const TmaDestination &to, const mlir::IRMapping &mapping,
                  int64_t blocks);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_TMALOADS_H
