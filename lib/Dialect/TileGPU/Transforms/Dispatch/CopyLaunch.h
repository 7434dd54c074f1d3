//===- CopyLaunch.h - One launch for whole copies of several memrefs ------===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_COPYLAUNCH_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_COPYLAUNCH_H

#include "mlir/IR/Builders.h"
#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"

namespace tile {

/// Collects copies that do not depend on each other. A small one would spend
/// longer on a launch of its own than on its work.
class CopyLaunch {
public:
  /// Adds a copy of `source` to all of `target`, which has its axes in `order`
  /// and may have longer rows. With `transposes`, their contiguous axes differ.
  void add(mlir::OpBuilder &builder, mlir::Location loc, mlir::Value source,
           mlir::Value target, llvm::ArrayRef<int64_t> order, bool transposes,
           Facts &facts);

  /// Builds one grid for all the copies, or nothing if there are none.
  void build(mlir::OpBuilder &outside) const;

private:
  struct Copy {
    /// Copies the tile that starts at these indices of the target.
    void buildTile(mlir::OpBuilder &builder, mlir::ValueRange indices) const;

    mlir::Location loc;
    mlir::Value source, target;
    /// For each axis of the target: the source's, its size, and a tile's.
    Coordinates axes;
    llvm::SmallVector<mlir::OpFoldResult> sizes;
    Coordinates steps;
  };

  llvm::SmallVector<Copy, 2> copies;
};

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_DISPATCH_COPYLAUNCH_H
