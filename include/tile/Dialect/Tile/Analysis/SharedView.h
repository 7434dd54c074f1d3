//===- SharedView.h - How a shared memref lies in its buffer ----*- C++ -*-===//

#ifndef TILE_DIALECT_TILE_ANALYSIS_SHAREDVIEW_H
#define TILE_DIALECT_TILE_ANALYSIS_SHAREDVIEW_H

#include "tile/Dialect/Tile/Analysis/Facts.h"
#include "tile/Layout/Layout.h"

namespace tile {

/// Relates the axes of a shared memref to the coordinates of the buffer that it
/// is a view of. A view's strides are those of a dense, row-major buffer,
/// whatever the buffer's real layout.
struct SharedView {
  SharedView(mlir::MemRefType type, llvm::ArrayRef<int64_t> bufferShape);
  static SharedView get(mlir::Value memref);

  /// What is known of the buffer's coordinates at the view's first element.
  static llvm::SmallVector<Fact> getOrigin(mlir::Value memref, Facts &facts);

  Coordinates bufferShape;
  /// For each axis of the view: the buffer's coordinate that it moves along,
  /// and by how much.
  llvm::SmallVector<int> dims;
  Coordinates steps;
  /// The first element, if the type fixes it.
  std::optional<Coordinates> staticOrigin;
};

/// Gives a layout to the buffers behind a shared memref, and to all their
/// views.
void setBufferLayout(mlir::Value memref, const Layout &layout);

} // namespace tile

#endif // TILE_DIALECT_TILE_ANALYSIS_SHAREDVIEW_H
