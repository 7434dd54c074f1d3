//===- Accesses.h - Reads, writes and atomic updates of arrays --*- C++ -*-===//

#ifndef TILE_LIB_LANGUAGE_BUILDER_ACCESSES_H
#define TILE_LIB_LANGUAGE_BUILDER_ACCESSES_H

#include "Builder/Emitter.h"

namespace tile::language {

/// Each takes the indices and options that stand in the brackets.
Tile load(Emitter &e, const Memory &array, const Arguments &indices);
void store(Emitter &e, const Memory &array, const Arguments &indices,
           const Object &value);
/// `name` is what stands before the '='. With `returnsOld`, the result is
/// what memory held.
Object updateAtomically(Emitter &e, const Memory &array,
                        const Arguments &indices, llvm::StringRef name,
                        const Object &value, bool returnsOld);

/// True if `op` would read the same at `point`.
bool isUnchangedSince(mlir::Operation *op, mlir::Block *block,
                      mlir::Block::iterator point);

/// Completes the reads of a kernel, once it is known what that writes.
void finishReads(Emitter &e, mlir::Operation *kernel);

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_BUILDER_ACCESSES_H
