//===- Edges.h - Keeps a tile's padding out of results ----------*- C++ -*-===//
//
// Every tile of a range has the same size in the IR, so the last one is padded.
// Elementwise ops leave anything in the padding. An op that would see it first
// sets it to what has no effect, unless it is known to hold that already.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_LIB_LANGUAGE_BUILDER_EDGES_H
#define TILE_LIB_LANGUAGE_BUILDER_EDGES_H

#include "Builder/Emitter.h"

namespace tile::language {

/// The `limit` of the tiles of that size in a span.
mlir::Value findLimit(Emitter &e, const Span &span, int64_t size);
mlir::Value getEnd(Emitter &e, const TileRange &range);
mlir::Value getLength(Emitter &e, const TileRange &range);

/// True before the end of `axes[axis]`, which may be padded.
mlir::Value buildInsideMask(Emitter &e, const Axes &axes, unsigned axis);

/// The same tile, with `value` past the end of an axis.
Tile pad(Emitter &e, const Tile &tile, unsigned axis, mlir::TypedAttr value);
Tile padWithZeros(Emitter &e, const Tile &tile, unsigned axis);

/// Notes what the padding of an elementwise op's result holds, if that follows.
void inferPadding(llvm::ArrayRef<Tile> operands, const Tile &result);

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_BUILDER_EDGES_H
