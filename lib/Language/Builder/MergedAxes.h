//===- MergedAxes.h - Gathers along several axes as along one ---*- C++ -*-===//

#ifndef TILE_LIB_LANGUAGE_BUILDER_MERGEDAXES_H
#define TILE_LIB_LANGUAGE_BUILDER_MERGEDAXES_H

#include "Builder/Emitter.h"

namespace tile::language {

/// The memory of an argument or of workspace, with other sizes and strides.
mlir::Value reinterpret(Emitter &e, mlir::Value memref,
                        llvm::ArrayRef<mlir::OpFoldResult> sizes,
                        llvm::ArrayRef<mlir::OpFoldResult> strides);

/// The dialect gathers along one axis. This returns a memref with one axis in
/// the place of the first of `axes`, and without the others, and the indices
/// along it that name the same elements as `indices`. They are -1 where one of
/// those is outside. `memref` is an argument or workspace.
std::pair<mlir::Value, Tile> mergeAxes(Emitter &e, mlir::Value memref,
                                       llvm::ArrayRef<int64_t> axes,
                                       llvm::ArrayRef<Tile> indices);

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_BUILDER_MERGEDAXES_H
