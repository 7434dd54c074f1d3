//===- Arithmetic.h - Elementwise operators and functions -------*- C++ -*-===//

#ifndef TILE_LIB_LANGUAGE_BUILDER_ARITHMETIC_H
#define TILE_LIB_LANGUAGE_BUILDER_ARITHMETIC_H

#include "Builder/Emitter.h"

namespace tile::language {

/// `op` is an operator's symbol, or "maximum", "minimum", "fmax" or "fmin".
Object applyBinary(Emitter &e, llvm::StringRef op, const Object &a,
                   const Object &b);
/// `op` is an operator's symbol, or "abs".
Object applyUnary(Emitter &e, llvm::StringRef op, const Object &a);

/// Applies the op called `opName` to floats, for the function `name`.
Tile applyToFloats(Emitter &e, llvm::StringRef name, llvm::StringRef opName,
                   llvm::ArrayRef<Object> objects);

Tile applyWhere(Emitter &e, const Object &condition, const Object &a,
                const Object &b);
/// A bool or a tile of them. `what` names it in an error.
Tile toMask(Emitter &e, const llvm::Twine &what, const Object &object);

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_BUILDER_ARITHMETIC_H
