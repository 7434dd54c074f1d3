//===- Parser.h - From .tile text to its tree -------------------*- C++ -*-===//

#ifndef TILE_LIB_LANGUAGE_PARSER_H
#define TILE_LIB_LANGUAGE_PARSER_H

#include "Diagnostics.h"
#include "Syntax.h"

#include <optional>
#include <variant>

namespace tile::language {

/// Fills in the items of `file`. What has an error is left out.
void parse(File &file, Diagnostics &diagnostics);

/// The value of a number that may have a sign, if it is one that fits 64 bits.
std::optional<std::variant<int64_t, double>> parseNumber(llvm::StringRef text);

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_PARSER_H
