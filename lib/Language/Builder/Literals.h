//===- Literals.h - Operators on what is known while compiling --*- C++ -*-===//

#ifndef TILE_LIB_LANGUAGE_BUILDER_LITERALS_H
#define TILE_LIB_LANGUAGE_BUILDER_LITERALS_H

#include "Builder/Emitter.h"

namespace tile::language {

/// Applies an operator of `applyBinary` to literals, words, types or lists.
/// Returns nothing if it is left to run time.
std::optional<Object> foldBinary(Emitter &e, llvm::StringRef op,
                                 const Object &a, const Object &b);

/// The value of an integer or a real literal.
std::optional<double> getReal(const Object &object);

/// Refuses a rounded quotient of integers, which was hardly meant as a float.
mlir::LogicalResult checkAsFloat(Emitter &e, const Object &literal);

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_BUILDER_LITERALS_H
