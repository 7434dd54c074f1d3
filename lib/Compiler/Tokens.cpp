//===- Tokens.cpp - Scans a program before MLIR parses it -----------------===//

#include "Tokens.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

static bool isNameCharacter(char c) {
  return isAlnum(c) || c == '_' || c == '.' || c == '$';
}

/// The length of the string, comment, number, name or operator that starts
/// `text`.
static size_t getTokenLength(StringRef text) {
  if (text.starts_with("//"))
    return std::min(text.find_first_of("\r\n"), text.size());
  if (is_contained({"->", "<=", ">="}, text.take_front(2)))
    return 2;
  // An operator may follow a number directly, as in "3mod 2".
  if (text.starts_with("0x"))
    return 2 + text.drop_front(2).take_while(isHexDigit).size();
  if (isDigit(text.front()))
    return text.take_while(isDigit).size();
  size_t length = 1;
  if (text.front() == '"') {
    while (length < text.size() && text[length] != '"')
      length += text[length] == '\\' ? 2 : 1;
    return std::min(length + 1, text.size());
  }
  bool hasSigil = StringRef("#!%").contains(text.front());
  if (hasSigil || isNameCharacter(text.front()))
    while (length < text.size() &&
           (isNameCharacter(text[length]) || (hasSigil && text[length] == '-')))
      ++length;
  return length;
}

StringRef tile::takeToken(StringRef &text) {
  for (text = text.ltrim(); !text.empty(); text = text.ltrim()) {
    StringRef token = text.take_front(getTokenLength(text));
    text = text.drop_front(token.size());
    if (!token.starts_with("//"))
      return token;
  }
  return {};
}

tile::Status
tile::checkTokens(StringRef text, StringRef name,
                  function_ref<std::string(StringRef, StringRef)> findProblem) {
  StringRef rest = text;
  for (StringRef token; !(token = takeToken(rest)).empty();) {
    std::string problem = findProblem(token, rest);
    if (problem.empty())
      continue;
    StringRef before = text.drop_back(token.size() + rest.size());
    return Error{formatv("{0}:{1}:{2}: error: {3}", name,
                         before.count('\n') + 1,
                         before.size() - before.rfind('\n'), problem)};
  }
  return {};
}
