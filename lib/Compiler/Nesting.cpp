//===- Nesting.cpp - Refuses input that would exhaust the stack or memory -===//

#include "Nesting.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "tile/Compiler/Limits.h"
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

/// The length of the string, comment, number, name or operator that starts
/// `text`.
static size_t getTokenLength(StringRef text) {
  if (text.starts_with("//"))
    return std::min(text.find_first_of("\r\n"), text.size());
  if (llvm::is_contained({"->", "<=", ">="}, text.take_front(2)))
    return 2;
  // An operator may follow a number directly, as in "3mod 2".
  if (text.starts_with("0x"))
    return 2 + text.drop_front(2).take_while(llvm::isHexDigit).size();
  if (llvm::isDigit(text.front()))
    return text.take_while(llvm::isDigit).size();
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
    Extent own = {0, token.size()};
    if (token.starts_with("#") || token.starts_with("!")) {
      if (open.empty() && rest.ltrim().starts_with("="))
        definition = &aliases[token];
      // Text after the last alias, which may use it, can look like part of it.
      else if (auto alias = aliases.find(token);
               alias != aliases.end() && &alias->second != definition)
        own = alias->second;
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
    size_t depth = open.size() + operators + own.depth;
    if (definition)
      *definition = {std::max(definition->depth, depth),
                     definition->bytes + own.bytes};
    return depth;
  }

  /// Of the alias that is being defined, written out. Aliases that each use the
  /// last twice grow exponentially.
  size_t getAliasBytes() const { return definition ? definition->bytes : 0; }

private:
  struct Extent {
    size_t depth = 0, bytes = 0;
  };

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
  llvm::StringMap<Extent> aliases;
  /// The alias that is being defined.
  Extent *definition = nullptr;
};

} // namespace

tile::Status tile::checkNesting(StringRef text, StringRef name) {
  DepthTracker tracker;
  for (StringRef rest = text.ltrim(); !rest.empty(); rest = rest.ltrim()) {
    StringRef before = text.drop_back(rest.size());
    StringRef token = rest.take_front(getTokenLength(rest));
    rest = rest.drop_front(token.size());
    std::string problem;
    if (tracker.advance(token, rest) > kMaxNesting)
      problem = describeLimit();
    else if (tracker.getAliasBytes() > kMaxSourceBytes)
      problem = llvm::formatv(
          "written out, this alias is larger than the limit of {0} MiB",
          kMaxSourceMebibytes);
    if (!problem.empty())
      return Error{llvm::formatv("{0}:{1}:{2}: error: {3}", name,
                                 before.count('\n') + 1,
                                 before.size() - before.rfind('\n'), problem)};
  }
  return {};
}

/// Of the values that `op` defines.
static LogicalResult checkRanks(Operation *op) {
  SmallVector<Type> types(op->getResultTypes());
  for (Region &region : op->getRegions())
    llvm::append_range(types, region.getArgumentTypes());
  for (Type type : types)
    if (auto shaped = dyn_cast<ShapedType>(type);
        shaped && shaped.hasRank() && shaped.getRank() > tile::kMaxArrayRank)
      return emitError(op->getLoc())
             << "the rank " << shaped.getRank() << " is above the limit of "
             << tile::kMaxArrayRank;
  return success();
}

LogicalResult tile::checkNesting(Operation *root) {
  SmallVector<std::pair<Operation *, size_t>> pending = {{root, 0}};
  while (!pending.empty()) {
    auto [op, depth] = pending.pop_back_val();
    if (depth > kMaxNesting)
      return emitError(op->getLoc(), describeLimit());
    if (failed(checkRanks(op)))
      return failure();
    for (Region &region : op->getRegions())
      for (Operation &child : region.getOps())
        pending.emplace_back(&child, depth + 1);
  }
  return success();
}

namespace {

/// Counts the ops that functions have once their helpers are inlined.
class InlinedSizes {
public:
  explicit InlinedSizes(Operation *root) : symbols(root) {}

  FailureOr<size_t> count(func::FuncOp function, size_t depth = 0) {
    // A recursive call counts as nothing. It is refused later.
    if (auto [known, isNew] = sizes.try_emplace(function, 0); !isNew)
      return known->second;
    if (depth > kMaxNesting)
      return emitError(function.getLoc(), describeLimit());
    size_t size = 0;
    WalkResult walked = function.walk([&](Operation *op) -> WalkResult {
      auto call = dyn_cast<func::CallOp>(op);
      auto callee =
          call ? symbols.lookup<func::FuncOp>(call.getCallee()) : nullptr;
      FailureOr<size_t> more = callee ? count(callee, depth + 1) : size_t{1};
      if (failed(more))
        return failure();
      size += *more;
      if (size > tile::kMaxOps)
        return emitError(function.getLoc())
               << "with its helpers inlined, this function has more ops than "
                  "the limit of "
               << tile::kMaxOps;
      return success();
    });
    if (walked.wasInterrupted())
      return failure();
    return sizes[function] = size;
  }

private:
  SymbolTable symbols;
  DenseMap<Operation *, size_t> sizes;
};

} // namespace

LogicalResult tile::checkInlinedSize(ModuleOp module) {
  InlinedSizes sizes(module);
  return success(
      llvm::all_of(module.getOps<func::FuncOp>(), [&](func::FuncOp function) {
        return succeeded(sizes.count(function));
      }));
}
