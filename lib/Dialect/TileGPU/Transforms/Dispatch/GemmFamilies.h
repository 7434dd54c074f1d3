//===- GemmFamilies.h - Which instructions can compute a product ----------===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_GEMMFAMILIES_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_GEMMFAMILIES_H

#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// Records the fastest legal family and instruction on a gemm, or checks its
/// pin. Operands move to where that family takes them.
mlir::LogicalResult dispatchGemm(GemmOp gemm, Facts &facts);

/// Warns of a product that uses FMA, if tensor cores would take it after a
/// change to its shape, its operands' places or its types.
void warnIfMendable(GemmOp gemm, Facts &facts);

/// Sends a tcgen05 product's A from registers to tensor or shared memory. It
/// comes after all products are dispatched, whose accumulators matter more.
void placeTcgen05Operand(GemmOp gemm, Facts &facts);

/// Stores a wgmma's A in a new buffer, from which it then reads. Returns false,
/// and changes nothing, if it could read no such buffer.
bool stageWgmmaOperand(GemmOp gemm, Facts &facts);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_GEMMFAMILIES_H
