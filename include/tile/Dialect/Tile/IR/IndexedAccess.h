//===- IndexedAccess.h - What gathers, scatters and atomics share ---------===//

#ifndef TILE_DIALECT_TILE_IR_INDEXEDACCESS_H
#define TILE_DIALECT_TILE_IR_INDEXEDACCESS_H

#include "tile/Dialect/Tile/IR/TileOps.h"

namespace tile {

/// A view of a `tile.gather`, `gather_copy`, `scatter`, `atomic` or
/// `atomic_rmw`.
struct IndexedAccess {
  static std::optional<IndexedAccess> match(mlir::Operation *op);

  /// How many of the tile's leading coordinates pick a row.
  int getRowRank() const;
  /// The part of the memref that the row with index zero would touch. Without
  /// an index tile, that is the whole access.
  TileWindow getRowWindow() const;
  /// The layout of the index tile that goes with a tile in `layout`.
  Layout getRowsLayout(Layout layout) const;

  /// What is read or written, or null if it goes straight to shared memory.
  mlir::Value tile;
  llvm::ArrayRef<int64_t> shape;
  /// The index tile, or null.
  mlir::OpOperand *rows;
  /// What would be touched if the rows were consecutive. With an index tile,
  /// its first coordinate counts them.
  TileWindow window;
};

} // namespace tile

#endif // TILE_DIALECT_TILE_IR_INDEXEDACCESS_H
