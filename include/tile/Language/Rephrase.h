//===- Rephrase.h - The passes' errors, in the language ---------*- C++ -*-===//

#ifndef TILE_LANGUAGE_REPHRASE_H
#define TILE_LANGUAGE_REPHRASE_H

#include "mlir/IR/Diagnostics.h"

namespace tile::language {

/// Says a diagnostic about a module that was built of `.tile` text in the words
/// of that text, whose author has seen neither its ops nor their types.
void rephrase(mlir::Diagnostic &diagnostic);

} // namespace tile::language

#endif // TILE_LANGUAGE_REPHRASE_H
