//===- Lexer.cpp - Cuts .tile text into tokens ----------------------------===//

#include "Lexer.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace tile::language;

static constexpr StringLiteral kKeywords[] = {
    "assert", "atomic", "else",   "fastmath", "fn",     "for",
    "grid",   "if",     "import", "in",       "kernel", "let",
    "param",  "return", "unroll", "var",      "while",  "with"};

/// Each comes before those that it starts with.
static constexpr StringLiteral kLongSymbols[] = {
    ">>>=", ">>>", "<<=", ">>=", "..", "**", "<<", ">>", "<=", ">=", "==",
    "!=",   "&&",  "||",  "+=",  "-=", "*=", "/=", "%=", "&=", "|=", "^="};
static constexpr StringLiteral kShortSymbols = "()[]{},;:.?=<>+-*/%@&|^~!";

static bool isNameCharacter(char c) { return isAlnum(c) || c == '_'; }

/// Also takes the letters that follow, so that `1x` is one bad number.
static size_t measureNumber(StringRef text) {
  bool isHexadecimal = text.starts_with_insensitive("0x");
  size_t length = 1;
  for (; length < text.size(); ++length) {
    char c = text[length];
    bool isPoint = c == '.' && !text.substr(length).starts_with("..");
    bool isExponentSign = (c == '+' || c == '-') && !isHexadecimal &&
                          toLower(text[length - 1]) == 'e';
    if (!isNameCharacter(c) && !isPoint && !isExponentSign)
      break;
  }
  return length;
}

static Token findToken(StringRef text) {
  if (text.empty())
    return {Token::End, text};
  char first = text.front();
  if (isDigit(first) || (first == '.' && text.size() > 1 && isDigit(text[1])))
    return {Token::Number, text.take_front(measureNumber(text))};
  if (isNameCharacter(first)) {
    StringRef word = text.take_while(isNameCharacter);
    return {is_contained(kKeywords, word) ? Token::Keyword : Token::Name, word};
  }
  if (first == '"') {
    size_t end = text.find_first_of("\"\r\n", 1);
    if (text.substr(end).starts_with("\""))
      return {Token::String, text.take_front(end + 1)};
    return {Token::UnclosedString, text.take_front(end)};
  }
  if (kShortSymbols.contains(first)) {
    const auto *symbol = find_if(
        kLongSymbols, [&](StringRef each) { return text.starts_with(each); });
    return {
        Token::Symbol,
        text.take_front(symbol == std::end(kLongSymbols) ? 1 : symbol->size())};
  }
  return {Token::Stray, text.take_front()};
}

Token tile::language::takeToken(StringRef &text) {
  for (text = text.ltrim(); text.starts_with("//"); text = text.ltrim())
    text = text.substr(text.find_first_of("\r\n"));
  Token token = findToken(text);
  text = text.drop_front(token.text.size());
  return token;
}
