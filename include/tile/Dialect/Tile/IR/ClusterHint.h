//===- ClusterHint.h - How many blocks share a grid's loops -----*- C++ -*-===//

#ifndef TILE_DIALECT_TILE_IR_CLUSTERHINT_H
#define TILE_DIALECT_TILE_IR_CLUSTERHINT_H

#include "llvm/ADT/StringRef.h"

namespace tile {

/// On a `tile.grid`: how many blocks of a cluster share each iteration's loops.
constexpr llvm::StringLiteral kClusterAttr = "tile.cluster";

constexpr int64_t kMaxCluster = 16;
/// Every GPU that has clusters runs those of this many blocks.
constexpr int64_t kMaxPortableCluster = 8;

} // namespace tile

#endif // TILE_DIALECT_TILE_IR_CLUSTERHINT_H
