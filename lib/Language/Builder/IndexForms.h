//===- IndexForms.h - Index tiles as formulas -------------------*- C++ -*-===//
//
// An index tile is built as a tensor, and carries its formula too. An access or
// a comparison that can use the formula leaves the tensor unused.
//
//===----------------------------------------------------------------------===//

#ifndef TILE_LIB_LANGUAGE_BUILDER_INDEXFORMS_H
#define TILE_LIB_LANGUAGE_BUILDER_INDEXFORMS_H

#include "Builder/Emitter.h"

namespace tile::language {

/// `start`, `start + 1` and so on along an axis.
Tile count(Emitter &e, mlir::Value start, TileAxis axis);

std::optional<IndexForm> getForm(Emitter &e, const Tile &tile);

/// The form of `a op b`, for tiles of the same axes, if it has one.
std::optional<IndexForm> combineForms(Emitter &e, llvm::StringRef op,
                                      const Tile &a, const Tile &b);

/// Compares two tiles of the same axes in 32 bits, if their forms allow it.
mlir::Value compareForms(Emitter &e, mlir::arith::CmpIPredicate predicate,
                         const Tile &a, const Tile &b);

/// `a / b` or `a % b` of integers, rounding down. `isNatural` says that `a` is
/// not negative.
mlir::Value divideDown(Emitter &e, mlir::Value a, mlir::Value b,
                       bool wantsRemainder, bool isNatural = false);
/// True if no element is negative.
bool isNatural(Emitter &e, const Tile &tile);

std::optional<int64_t> getStaticLength(Emitter &e, const Span &span);

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_BUILDER_INDEXFORMS_H
