//===- Lexer.cpp - The tokens of PTX --------------------------------------===//

#include "Lexer.h"
#include "Text.h"

#include <bit>
#include <memory>

using namespace tile::sim;

static bool isDigit(char c) { return c >= '0' && c <= '9'; }
static bool isWordCharacter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || isDigit(c) ||
         c == '_' || c == '$' || c == '%' || c == '.';
}

void Lexer::skipBlanks() {
  bool inComment = false;
  while (position < text.size()) {
    std::string_view rest = text.substr(position);
    if (rest[0] == '\n') {
      ++line;
      lineStart = ++position;
    } else if (rest.starts_with(inComment ? "*/" : "/*")) {
      inComment = !inComment;
      position += 2;
    } else if (inComment || rest[0] == ' ' || rest[0] == '\t' ||
               rest[0] == '\r' || rest == std::string_view("\0", 1)) {
      ++position;
    } else if (rest.starts_with("//")) {
      position = std::min(text.find('\n', position), text.size());
    } else {
      return;
    }
  }
}

void Lexer::advance() {
  skipBlanks();
  current = {Token::End, "", line, unsigned(position - lineStart + 1)};
  if (error || position == text.size())
    return;
  size_t start = position;
  char first = text[position++];
  if (first == '"') {
    while (position < text.size() && text[position] != '"' &&
           text[position] != '\n')
      position += text[position] == '\\' ? 2 : 1;
    if (position >= text.size() || text[position] != '"') {
      position = text.size();
      return fail(current, "this string does not end");
    }
    ++position;
    current.kind = Token::String;
  } else if (isWordCharacter(first)) {
    current.kind = isDigit(first) ? Token::Number : Token::Word;
    while (position < text.size()) {
      std::string_view read = text.substr(start, position - start);
      char next = text[position];
      bool isExponentSign = (next == '-' || next == '+') && isDigit(first) &&
                            (read.back() | 32) == 'e' &&
                            read.find_first_of("xXfFdD") == read.npos;
      if (text.substr(position).starts_with("::"))
        position += 2;
      else if (isWordCharacter(next) || isExponentSign)
        ++position;
      else
        break;
    }
  } else if (first > ' ' && first < 127) {
    current.kind = Token::Symbol;
  } else {
    return fail(current, concat("unexpected byte ", Hex{uint8_t(first)}));
  }
  current.text = text.substr(start, position - start);
}

Token Lexer::take() {
  Token token = current;
  advance();
  return token;
}

bool Lexer::takeIf(std::string_view spelling) {
  if (current.text != spelling)
    return false;
  advance();
  return true;
}

void Lexer::expect(std::string_view spelling) {
  if (!takeIf(spelling))
    failExpecting(concat("'", spelling, "'"));
}

Token Lexer::expect(Token::Kind kind, std::string_view what) {
  if (current.kind != kind)
    failExpecting(what);
  return take();
}

template <typename T, typename... Base>
static bool parseAll(std::string_view digits, T &value, Base... base) {
  const char *begin = std::to_address(digits.begin()),
             *end = begin + digits.size();
  auto result = std::from_chars(begin, end, value, base...);
  return result.ec == std::errc() && result.ptr == end;
}

static std::optional<Literal> parseNumber(std::string_view text) {
  Literal literal;
  int prefix = text.size() > 2 && text[0] == '0' ? text[1] | 32 : 0;
  bool valid;
  if (prefix == 'f' || prefix == 'd') {
    literal.form = prefix == 'f' ? Literal::Single : Literal::Double;
    valid = text.size() == (prefix == 'f' ? 10 : 18) &&
            parseAll(text.substr(2), literal.bits, 16);
  } else if (prefix != 'x' && text.find_first_of(".eE") != text.npos) {
    double value = 0;
    valid = parseAll(text, value);
    literal = {Literal::Double, std::bit_cast<uint64_t>(value)};
  } else {
    if (text.ends_with('U'))
      text.remove_suffix(1);
    if (prefix == 'x' || prefix == 'b')
      valid = parseAll(text.substr(2), literal.bits, prefix == 'x' ? 16 : 2);
    else
      valid = parseAll(text, literal.bits, text.starts_with('0') ? 8 : 10);
  }
  return valid ? std::optional(literal) : std::nullopt;
}

Literal Lexer::takeLiteral() {
  bool negative = takeIf("-");
  Token token = expect(Token::Number, "a number");
  std::optional<Literal> literal = parseNumber(token.text);
  if (!literal) {
    fail(token, concat("'", token.text, "' is not a valid number"));
    return {};
  }
  if (negative && literal->form == Literal::Integer)
    literal->bits = -literal->bits;
  else if (negative)
    literal->bits ^= uint64_t(1)
                     << (literal->form == Literal::Single ? 31 : 63);
  return *literal;
}

uint32_t Lexer::takeCount(uint32_t limit) {
  Token at = current;
  Literal literal = takeLiteral();
  if (literal.form == Literal::Integer && literal.bits <= limit)
    return literal.bits;
  fail(at, concat("expected an integer from 0 to ", limit));
  return 0;
}

void Lexer::fail(const Token &at, std::string_view message) {
  if (!error)
    error = concat(at.line, ":", at.column, ": error: ", message);
  current.kind = Token::End;
  current.text = "";
}

void Lexer::failExpecting(std::string_view what) {
  fail(current, atEnd() ? concat("expected ", what, ", but the file ends")
                        : concat("expected ", what, ", but found '",
                                 current.text.substr(0, 80), "'"));
}
