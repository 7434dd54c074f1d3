//===- UntypedTiles.h - Tiles that are made of literals ---------*- C++ -*-===//
//
// `where(c, 0.1, 0.2)` takes the type of what it meets, as its literals would.
// Such a tile is built in f64 or i64, which lose nothing, and built again once
// its type is known.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_LIB_LANGUAGE_BUILDER_UNTYPEDTILES_H
#define TILE_LIB_LANGUAGE_BUILDER_UNTYPEDTILES_H

#include "Builder/Emitter.h"

namespace tile::language {

/// Runs an operation, whose results stay untyped if its operands give no type.
Object keepUntyped(Emitter &e, llvm::ArrayRef<Object> operands,
                   llvm::function_ref<Object()> operation);

/// The literals that an untyped tile is made of.
llvm::SmallVector<Object> getLiterals(const Tile &untyped);

/// The same tile in a type that holds each of its literals.
Tile giveType(Emitter &e, const Tile &untyped, mlir::Type element);

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_BUILDER_UNTYPEDTILES_H
