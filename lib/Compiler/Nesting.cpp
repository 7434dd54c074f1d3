//===- Nesting.cpp - Refuses input that would overflow MLIR's stack -------===//

#include "Nesting.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

static constexpr size_t kMaxNesting = 200;

static std::string describeLimit() {
  return llvm::formatv("nesting is deeper than the limit of {0}", kMaxNesting);
}

static bool isNameCharacter(char c) {
  return llvm::isAlnum(c) || c == '_' || c == '.' || c == '$';
}

/// The length of the string, comment, name or operator that starts `text`.
static size_t getTokenLength(StringRef text) {
  if (text.starts_with("//"))
    return std::min(text.find_first_of("\r\n"), text.size());
  if (llvm::is_contained({"->", "<=", ">="}, text.take_front(2)))
    return 2;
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

namespace {

/// Follows how deep the tree is that the parser would build.
class DepthTracker {
public:
  /// The depth at `token`, which `rest` follows.
  size_t advance(StringRef token, StringRef rest) {
    size_t aliasDepth = 0;
    if (token.starts_with("#") || token.starts_with("!")) {
      if (open.empty() && rest.ltrim().starts_with("="))
        definition = &aliases[token];
      else
        aliasDepth = aliases.lookup(token);
    } else if (llvm::is_contained({"+", "-", "*", "mod", "floordiv", "ceildiv"},
                                  token)) {
      ++operators;
    } else if (token == "," || token == "=" || token == ":") {
      operators = 0;
    } else if (token.size() == 1) {
      trackBracket(token.front());
    } else if (open.empty() && (token == "module" || token == "func.func")) {
      definition = nullptr;
    }
    size_t depth = open.size() + operators + aliasDepth;
    if (definition)
      *definition = std::max(*definition, depth);
    return depth;
  }

private:
  void trackBracket(char c) {
    constexpr StringLiteral openers = "([{<";
    constexpr StringLiteral closers = ")]}>";
    if (size_t kind = openers.find(c); kind != StringRef::npos) {
      open += closers[kind];
    } else if (closers.contains(c)) {
      // A '<' or a '>' may lack a partner, as in "i < = 4".
      while (c != '>' && open.ends_with('>'))
        open.pop_back();
      if (open.ends_with(c))
        open.pop_back();
    }
  }

  /// The closers that are still due.
  std::string open;
  /// In the present expression, whose tree is that deep at most.
  size_t operators = 0;
  llvm::StringMap<size_t> aliases;
  /// The depth of the alias that is being defined.
  size_t *definition = nullptr;
};

} // namespace

tile::Status tile::checkNesting(StringRef text, StringRef name) {
  DepthTracker tracker;
  for (StringRef rest = text.ltrim(); !rest.empty(); rest = rest.ltrim()) {
    StringRef before = text.drop_back(rest.size());
    StringRef token = rest.take_front(getTokenLength(rest));
    rest = rest.drop_front(token.size());
    if (tracker.advance(token, rest) > kMaxNesting)
      return Error{
          llvm::formatv("{0}:{1}:{2}: error: {3}", name, before.count('\n') + 1,
                        before.size() - before.rfind('\n'), describeLimit())};
  }
  return {};
}

LogicalResult tile::checkNesting(Operation *root) {
  SmallVector<std::pair<Operation *, size_t>> pending = {{root, 0}};
  while (!pending.empty()) {
    auto [op, depth] = pending.pop_back_val();
    if (depth > kMaxNesting)
      return emitError(op->getLoc(), describeLimit());
    for (Region &region : op->getRegions())
      for (Operation &child : region.getOps())
        pending.emplace_back(&child, depth + 1);
  }
  return success();
}
