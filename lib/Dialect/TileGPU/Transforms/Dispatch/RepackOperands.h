//===- RepackOperands.h - Which operands can be copied once -----*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_REPACKOPERANDS_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_REPACKOPERANDS_H

#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// True if the copy's source is repacked where its rows are not aligned.
bool isRepackedIfOdd(CopyOp copy, Facts &facts);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_REPACKOPERANDS_H
