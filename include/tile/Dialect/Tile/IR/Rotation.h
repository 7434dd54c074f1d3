//===- Rotation.h - Accesses that start at an aligned element ---*- C++ -*-===//

#ifndef TILE_DIALECT_TILE_IR_ROTATION_H
#define TILE_DIALECT_TILE_IR_ROTATION_H

#include "llvm/ADT/StringRef.h"

namespace tile {

/// On a load or a store of one contiguous row: the tile starts with the first
/// element of the window that lies on a multiple of 16 bytes, and ends with
/// those before it.
constexpr llvm::StringLiteral kRotatedAttr = "tile.rotated";

} // namespace tile

#endif // TILE_DIALECT_TILE_IR_ROTATION_H
