//===- TmaLegality.h - Where TMA is legal and exact -------------*- C++ -*-===//

#ifndef TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_TMALEGALITY_H
#define TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_TMALEGALITY_H

#include "Transfers/HostWindow.h"
#include "tile/Dialect/TileGPU/IR/TileGPUOps.h"
#include "tile/Layout/Shared.h"

namespace tile {

/// A swizzle repeats after this many rows, which have one of these widths.
constexpr int64_t kSwizzleRows = 8;
constexpr std::array<int64_t, 3> kPanelWidths = {128, 64, 32};

/// Checks that a tensor map whose rows run along the axis `inner` can describe
/// a memref to `launch`.
llvm::Error checkMappable(mlir::Value memref, int64_t inner,
                          mlir::Operation *launch, Facts &facts);

/// Checks that a tensor map can stand for a window of global memory inside
/// `launch`. Returns the tile's contiguous coordinate.
llvm::Expected<int> checkTensorMap(const TileWindow &window, bool isStore,
                                   LaunchOp launch, Facts &facts);

/// Checks a copy in either direction, and returns the layout that its buffer
/// has or should get.
llvm::Expected<Panels> checkTmaCopy(CopyOp copy, Facts &facts);

/// What a tensor map should describe to load from `memref`. TMA takes several
/// times as long for a row that it must fill in part, so stored zeros are
/// better.
mlir::Value getLoadedMemRef(mlir::Value memref);

/// The most rows of a box that divide `rows`, and keep the swizzle's pattern.
int64_t getBoxRows(int64_t rows);

/// A tensor map and the coordinates of a window in it.
struct MappedWindow {
  /// Builds the map on the host, for boxes of `box` in a buffer of `panels`.
  MappedWindow(const TileWindow &window, const Panels &panels,
               llvm::ArrayRef<int64_t> box, bool isStore, LaunchOp launch);

  /// The indices of the window or of a clone of it, moved by `offsets` in the
  /// tile, in the map's order.
  llvm::SmallVector<mlir::Value>
  getCoordinates(mlir::OpBuilder &builder, const TileWindow &window,
                 llvm::ArrayRef<int64_t> offsets = {}) const;

  HostWindow host;
  mlir::Value map;
  Coordinates axes;
};

/// The registers of the threads that compute and of those that load, when
/// `blocks` blocks with a warpgroup added to their `warps` share a
/// multiprocessor.
std::array<int64_t, 2> getRoleRegisters(int64_t warps, int64_t blocks);

} // namespace tile

#endif // TILE_LIB_DIALECT_TILEGPU_TRANSFORMS_TRANSFERS_TMALEGALITY_H
