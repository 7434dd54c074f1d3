//===- WidenOperands.h - Operand types that tensor cores take ---*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_WIDENOPERANDS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_WIDENOPERANDS_H

#include "tile/Dialect/Tile/IR/TileOps.h"

namespace tile {

/// If no tensor core takes a product's operands as they are, converts them to
/// the narrowest type that one does take, and that holds all their values.
void widenOperands(GemmOp gemm);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_WIDENOPERANDS_H
