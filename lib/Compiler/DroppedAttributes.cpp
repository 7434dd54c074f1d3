//===- DroppedAttributes.cpp - Finds what MLIR's parser would drop --------===//
//
// The parser ignores unknown keys among an op's properties, and the first of
// two values for one attribute. It also ignores a value of the wrong kind
// beside properties, and in an upstream op whose syntax is not declared in ODS.
// Only the text shows that they were there.
//
//===----------------------------------------------------------------------===//

#include "Tokens.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "tile/Compiler/Frontend.h"
#include "tile/Dialect/Tile/IR/AttributeRules.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tile;

namespace {

class DictionaryTracker {
public:
  explicit DictionaryTracker(MLIRContext &context) : context(context) {}

  /// What is wrong with `token`, which `rest` follows, if anything.
  std::string advance(StringRef token, StringRef rest);

private:
  /// What a pair of braces holds: a region, or a dictionary.
  struct Scope {
    /// The last op that has started directly in it.
    std::optional<RegisteredOperationName> op;
    /// Those of its attributes that it has given by a keyword.
    SmallVector<StringRef, 2> keywords;
    bool opHasProperties = false;
    bool isProperties = false;
    /// The other brackets that are open.
    int brackets = 0;
  };

  std::string checkKey(StringRef key, StringRef rest);

  MLIRContext &context;
  SmallVector<Scope> scopes = {Scope()};
  /// The last two tokens, the later one first.
  std::array<StringRef, 2> history;
};

} // namespace

std::string DictionaryTracker::checkKey(StringRef key, StringRef rest) {
  const Scope &owner = scopes.end()[-2];
  StringRef next = takeToken(rest);
  if (!owner.op || !llvm::is_contained({"=", ",", "}"}, next))
    return {};
  bool isProperty = scopes.back().isProperties;
  bool isKnown = llvm::is_contained(owner.op->getAttributeNames(), key) ||
                 key.ends_with("_segment_sizes");
  std::string problem;
  if (!isKnown && isProperty)
    problem = key.contains('.')
                  ? llvm::formatv("has no property '{0}': write it in the "
                                  "op's attributes",
                                  key)
                  : describeUnknownAttribute(*owner.op, key);
  else if (isKnown && next == "=" && takeToken(rest) != "unit" &&
           isFlag(*owner.op, key))
    problem = describeFlagWithValue(key);
  else if (isKnown && !isProperty && owner.opHasProperties)
    problem = llvm::formatv("has properties, so '{0}' belongs among them", key);
  else if (llvm::is_contained(owner.keywords, key))
    problem =
        llvm::formatv("gives '{0}' twice: leave it out of the braces", key);
  if (problem.empty())
    return {};
  return llvm::formatv("'{0}' op {1}", owner.op->getStringRef(), problem);
}

std::string DictionaryTracker::advance(StringRef token, StringRef rest) {
  auto [previous, earlier] = std::exchange(history, {token, history[0]});
  Scope &scope = scopes.back();
  StringRef word = token.trim('"');
  if (token == "{") {
    bool isProperties = earlier == ")" && previous == "<";
    scope.opHasProperties |= isProperties;
    scopes.push_back({.isProperties = isProperties});
  } else if (token == "}" && scopes.size() > 1) {
    scopes.pop_back();
  } else if (llvm::is_contained({"(", "[", "<"}, token)) {
    ++scope.brackets;
  } else if (llvm::is_contained({")", "]", ">"}, token)) {
    scope.brackets = std::max(scope.brackets - 1, 0);
  } else if (scope.brackets == 0) {
    if (scopes.size() > 1 && (previous == "{" || previous == ",") &&
        !token.starts_with("%"))
      if (std::string problem = checkKey(word, rest); !problem.empty())
        return problem;
    if (word.contains('.') && context.getOrLoadDialect(word.split('.').first))
      scope = {.op = RegisteredOperationName::lookup(word, &context),
               .isProperties = scope.isProperties};
    else if (scope.op && previous != "@" &&
             llvm::is_contained(scope.op->getAttributeNames(), token))
      scope.keywords.push_back(token);
  }
  return {};
}

Status tile::checkDroppedAttributes(StringRef text, StringRef name,
                                    MLIRContext &context) {
  if (isBytecode(llvm::MemoryBufferRef(text, name)))
    return {};
  DictionaryTracker tracker(context);
  return checkTokens(text, name, [&](StringRef token, StringRef rest) {
    return tracker.advance(token, rest);
  });
}
