//===- Lexer.h - The tokens of PTX ------------------------------*- C++ -*-===//

#ifndef TILE_SIMULATOR_LEXER_H
#define TILE_SIMULATOR_LEXER_H

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tile::sim {

struct Token {
  /// A word is a name, a directive, or an opcode with all its modifiers.
  enum Kind : uint8_t { End, Word, Number, String, Symbol };
  Kind kind = End;
  std::string_view text;
  unsigned line = 1, column = 1;
};

struct Literal {
  enum Form : uint8_t { Integer, Single, Double };
  Form form = Integer;
  uint64_t bits = 0;
};

/// Keeps the first error, and yields only `End` after it, so that every loop of
/// the parser stops by itself.
class Lexer {
public:
  explicit Lexer(std::string_view text) : text(text) {
    constexpr std::string_view byteOrderMark = "\xef\xbb\xbf";
    if (text.starts_with(byteOrderMark))
      this->text.remove_prefix(byteOrderMark.size());
    advance();
  }

  const Token &peek() const { return current; }
  bool atEnd() const { return current.kind == Token::End; }
  Token take();
  bool takeIf(std::string_view spelling);
  void expect(std::string_view spelling);
  Token expect(Token::Kind kind, std::string_view what);
  /// A number, with an optional minus sign.
  Literal takeLiteral();
  /// An integer from 0 to `limit`.
  uint32_t takeCount(uint32_t limit = UINT32_MAX);

  void fail(const Token &at, std::string_view message);
  void failExpecting(std::string_view what);
  /// "line:column: error: message"
  const std::optional<std::string> &getError() const { return error; }

private:
  void advance();
  void skipBlanks();

  std::string_view text;
  size_t position = 0, lineStart = 0;
  unsigned line = 1;
  Token current;
  std::optional<std::string> error;
};

} // namespace tile::sim

#endif // TILE_SIMULATOR_LEXER_H
