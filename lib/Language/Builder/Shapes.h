//===- Shapes.h - Broadcasting and rearranging tiles ------------*- C++ -*-===//

#ifndef TILE_LIB_LANGUAGE_BUILDER_SHAPES_H
#define TILE_LIB_LANGUAGE_BUILDER_SHAPES_H

#include "Builder/Emitter.h"

namespace tile::language {

/// Fails if the dialect has no tile that large.
mlir::LogicalResult checkSize(Emitter &e, const Axes &axes);
/// Sizes and ranges, as `zeros` takes them.
mlir::FailureOr<Axes> toAxes(Emitter &e, llvm::ArrayRef<Object> objects);
/// The number of an axis, which may count from the end.
std::optional<unsigned> expectAxis(Emitter &e, const Object &object,
                                   size_t rank);

Coordinates getSizes(const Axes &axes);
/// Without the unit axes, and so a scalar if there are no others.
mlir::Type getTileType(const Axes &axes, mlir::Type element);
/// `value` may be a tensor that has the unit axes, or one of rank 0.
Tile makeTile(Emitter &e, mlir::Value value, const Axes &axes);
/// The tile as a tensor that has all its axes.
mlir::Value getFullTensor(Emitter &e, const Tile &tile);
/// The scalar that all elements are, or null.
mlir::Value getUniform(Emitter &e, const Tile &tile);

/// Axis n of the result is the tile's axis `order[n]`, or a new unit axis for
/// -1. Unit axes may be left out.
Tile rearrange(Emitter &e, const Tile &tile, llvm::ArrayRef<int64_t> order);

/// The axes that NumPy's rule gives, if the two agree.
mlir::FailureOr<Axes> broadcastAxes(Emitter &e, const Axes &a, const Axes &b);
/// `target` names in an error what has those axes.
Tile broadcastTo(Emitter &e, const Tile &tile, const Axes &axes,
                 const llvm::Twine &target = "the result");
mlir::LogicalResult broadcastTogether(Emitter &e,
                                      llvm::MutableArrayRef<Tile> tiles);

/// Applies an elementwise op to tiles of the same axes, once if all are
/// uniform.
Tile mapElements(Emitter &e, llvm::ArrayRef<Tile> tiles,
                 llvm::function_ref<mlir::Value(mlir::ValueRange)> build);

/// `tile[indices]`
Tile indexTile(Emitter &e, Tile tile, llvm::ArrayRef<Object> indices);
Tile reshape(Emitter &e, const Tile &tile, const Axes &axes);
Tile concatenate(Emitter &e, llvm::ArrayRef<Tile> parts, unsigned axis);

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_BUILDER_SHAPES_H
