//===- Lexer.h - Cuts .tile text into tokens --------------------*- C++ -*-===//

#ifndef TILE_LIB_LANGUAGE_LEXER_H
#define TILE_LIB_LANGUAGE_LEXER_H

#include "llvm/ADT/StringRef.h"

#include <cstdint>

namespace tile::language {

struct Token {
  enum Kind : uint8_t {
    End,
    Name,
    Keyword,
    Symbol,
    Number,
    /// Its text includes the quotes.
    String,
    UnclosedString,
    /// A character that starts no token.
    Stray,
  };

  /// True of this keyword or symbol.
  bool is(llvm::StringRef spelling) const {
    return (kind == Keyword || kind == Symbol) && text == spelling;
  }

  Kind kind = End;
  llvm::StringRef text;
};

/// Takes the first token off `text`, with the space and comments before it.
Token takeToken(llvm::StringRef &text);

} // namespace tile::language

#endif // TILE_LIB_LANGUAGE_LEXER_H
