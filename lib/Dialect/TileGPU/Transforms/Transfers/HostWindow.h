//===- HostWindow.h - A window in a memref that the host knows --*- C++ -*-===//
//
// The host encodes tensor maps, so it cannot describe a subview that is made in
// the grid. TMA then reads the parent, and the coordinates restore the
// subview's edges.
//
// An edge that cuts a tile after n rows needs a *ragged* map. That has a long
// axis, which the tile enters n rows before its end. A second axis with the
// same stride says where in the parent that end lies. A third takes the long
// axis's length off the address again, by a stride that wraps round: a map
// whose base lies before the parent faults, even if no box names that place.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_HOSTWINDOW_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_HOSTWINDOW_H

#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Dialect/Tile/IR/TileOps.h"
#include "llvm/Support/Error.h"

namespace tile {

/// The memref that a launch receives, and the subviews that it takes of that.
struct SubviewChain {
  /// Fails at anything but casts and subviews without steps.
  static llvm::Expected<SubviewChain> trace(mlir::Value memref,
                                            mlir::Operation *launch);

  mlir::Value root;
  /// For each axis of the root, the terms of the last subview's offset.
  llvm::SmallVector<llvm::SmallVector<mlir::OpFoldResult, 2>> offsets;
  /// For each axis of the last subview: the root's axis, and its own size. The
  /// sizes are empty without a subview.
  Coordinates axes;
  llvm::SmallVector<mlir::OpFoldResult> sizes;
};

/// A matrix tile as TMA sees it: at 32-bit coordinates, in a memref that the
/// host knows. It is exact for any index, size and offset.
class HostWindow {
public:
  /// The tile's coordinate `inner` is contiguous.
  static llvm::Expected<HostWindow> match(const TileWindow &window, int inner,
                                          bool isStore, mlir::Operation *launch,
                                          Facts &facts);

  mlir::Value getRoot() const { return root; }
  /// The root's axis for a coordinate of the tile.
  int64_t getAxis(int dim) const { return dims[dim]; }
  /// What is known of the tile's index along an axis of the root.
  const Fact &getIndexFact(int64_t axis) const { return axes[axis].index; }
  bool isRagged() const { return axes[rowAxis].edge == Edge::Ragged; }
  /// The root's axes, and two more if it is ragged.
  int64_t getRank() const { return std::ssize(axes) + (isRagged() ? 2 : 0); }

  /// What the map should describe, given the root or a padded form of it.
  mlir::Value createMemRef(mlir::OpBuilder &host, mlir::Value memref) const;
  /// The tile's indices in that. `window` is the matched one, or a clone.
  llvm::SmallVector<mlir::Value> createIndices(mlir::OpBuilder &at,
                                               const TileWindow &window) const;

private:
  /// How the edges of the subview are restored along an axis.
  enum class Edge : uint8_t {
    /// The tile crosses none that is not also the root's.
    Inherited,
    /// The same, unless the subview is empty.
    MayBeEmpty,
    /// The tile is one element thick, and so inside or outside as a whole.
    Tested,
    Ragged,
  };

  struct Axis {
    Fact index;
    int64_t extent = 1;
    /// An index at or past the root's end, from which TMA may start.
    int64_t end = 0;
    Edge edge = Edge::Inherited;
  };

  static Edge classifyEdge(const TileWindow &window, const SubviewChain &chain,
                           int64_t axis, mlir::Operation *launch, Facts &facts);
  mlir::Value narrow(mlir::ImplicitLocOpBuilder &builder, mlir::Value index,
                     const Axis &axis) const;

  mlir::Operation *launch = nullptr;
  mlir::Value root;
  llvm::SmallVector<Axis, 4> axes;
  Coordinates dims;
  int64_t rowAxis = 0;
  bool isStore = false;
};

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_HOSTWINDOW_H
