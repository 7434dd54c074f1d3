//===- Nesting.cpp - Refuses input that would exhaust the stack or memory -===//

#include "Nesting.h"

#include "Tokens.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "tile/Language/Limits.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

static constexpr size_t kMaxNesting = 200;

static std::string describeLimit() {
  return llvm::formatv("nesting is deeper than the limit of {0}", kMaxNesting);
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

/// Follows the numbers by which the parser sizes its tables and integers.
class NumberTracker {
public:
  explicit NumberTracker(size_t textBytes) : spareResults(textBytes) {}

  /// What is too large about `token`, if anything.
  std::string advance(StringRef token) {
    StringRef before = std::exchange(previous, token);
    inResources |= before == "-" && token == "#";
    if (llvm::isDigit(token.front()) && token.size() > tile::kMaxDigits)
      return llvm::formatv("this number has more digits than the limit of {0}",
                           tile::kMaxDigits);
    if (before.starts_with("%") && token.consume_front("#"))
      return checkResultNumber(before, token);
    if (inResources && token.consume_front("\"0x"))
      return checkAlignment(token);
    if (llvm::isAlpha(token.front()) && before != "@" && before != "^")
      return checkWidth(token);
    return {};
  }

private:
  /// Each result takes at least a byte of the text to define.
  std::string checkResultNumber(StringRef value, StringRef digits) {
    size_t number = 0;
    size_t &largest = resultNumbers[value];
    if (digits.getAsInteger(10, number) || number <= largest)
      return {};
    size_t added = number - std::exchange(largest, number);
    if (added > spareResults)
      return llvm::formatv("the program is too short for {0} to have a result "
                           "number {1}",
                           value, number);
    spareResults -= added;
    return {};
  }

  /// A resource starts with its alignment, in four bytes, the lowest first.
  static std::string checkAlignment(StringRef hex) {
    if (hex.substr(4, 4).ltrim('0').empty())
      return {};
    return "this resource's alignment is above the limit of 32 KiB";
  }

  /// `name` may be a type such as "i32", or the end of a shape, as in "x4xi32".
  static std::string checkWidth(StringRef name) {
    name = name.substr(name.rfind('x') + 1).ltrim("su");
    uint64_t width = 0;
    if (!name.consume_front("i") || name.getAsInteger(10, width) ||
        width <= tile::kMaxIntegerBits)
      return {};
    return llvm::formatv(
        "this integer type has more bits than the limit of {0}",
        tile::kMaxIntegerBits);
  }

  StringRef previous;
  /// True after "{-#".
  bool inResources = false;
  llvm::StringMap<size_t> resultNumbers;
  size_t spareResults;
};

} // namespace

tile::Status tile::checkNesting(StringRef text, StringRef name) {
  DepthTracker tracker;
  NumberTracker numbers(text.size());
  return checkTokens(
      text, name, [&](StringRef token, StringRef rest) -> std::string {
        if (tracker.advance(token, rest) > kMaxNesting)
          return describeLimit();
        if (tracker.getAliasBytes() > kMaxSourceBytes)
          return llvm::formatv(
              "written out, this alias is larger than the limit of {0} MiB",
              kMaxSourceMebibytes);
        return numbers.advance(token);
      });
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
