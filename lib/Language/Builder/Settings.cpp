//===- Settings.cpp - What -D says ----------------------------------------===//

#include "Builder/Settings.h"

#include "Builder/Literals.h"
#include "Parser.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/IR/ClusterHint.h"
#include "tile/Dialect/Tile/IR/SourceRules.h"
#include "tile/Dialect/Tile/IR/SplitHints.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"

using namespace mlir;
using namespace tile;
using namespace tile::language;

namespace {
/// A name that gives a hint to any kernel.
struct Hint {
  StringLiteral name;
  StringLiteral attribute;
  int64_t least, most;
  bool (*belongsOn)(Operation *op);
  /// Nothing if the passes choose it.
  std::optional<OpenValue::Kind> kind;
};
} // namespace

static bool isOuterGrid(Operation *op) {
  return isa<GridOp>(op) && !op->getParentOfType<GridOp>();
}

static bool isInnermostLoop(Operation *op) {
  return isa<scf::ForOp>(op) && op->getParentOfType<GridOp>() &&
         collect<scf::ForOp>(op).size() == 1;
}

static bool isOuterLoopWithState(Operation *op) {
  return isa<scf::ForOp>(op) && isa<GridOp>(op->getParentOp()) &&
         op->getNumResults() > 0;
}

static constexpr Hint kHints[] = {
    {"WARPS", "warps", 1, kMaxWarps, isOuterGrid, OpenValue::Kind::Warps},
    {"STAGES", kStagesAttr, 1, kMaxStages, isInnermostLoop,
     OpenValue::Kind::Stages},
    {"CLUSTER", kClusterAttr, 1, kMaxCluster, isOuterGrid,
     OpenValue::Kind::Cluster},
    {"SPLIT", kSplitAttr, kOpenSplit, kMaxSplit, isOuterLoopWithState,
     std::nullopt}};

/// Calls `visit` for each op that could take the hint and has none.
static void forEachSite(Operation *kernel, const Hint &hint,
                        function_ref<void(Operation *, unsigned line)> visit) {
  kernel->walk([&](Operation *op) {
    if (op->getNumRegions() == 0 || !hint.belongsOn(op) ||
        op->hasAttr(hint.attribute))
      return;
    auto place = op->getLoc()->findInstanceOf<FileLineColLoc>();
    visit(op, place ? place.getLine() : 0);
  });
}

static std::string getNameAt(StringRef name, unsigned line) {
  return (name + "@" + Twine(line)).str();
}

Settings::Settings(const ParameterValues &values, const Files &files,
                   Diagnostics &diagnostics)
    : values(values), diagnostics(diagnostics) {
  SetVector<StringRef> names;
  for (const std::unique_ptr<File> &file : files) {
    for (const Declaration &name : file->declarations) {
      if (name.kind == Declaration::Param || name.kind == Declaration::Size)
        parameters.insert(name.name);
      else if (name.kind != Declaration::Index)
        continue;
      if (name.kind == Declaration::Index && file->isStandard)
        standardRanges.insert(name.name);
      else
        names.insert(name.name);
    }
  }
  for (const Hint &hint : kHints)
    names.insert(hint.name);
  for (const std::string &key : llvm::make_first_range(values)) {
    auto [name, line] = StringRef(key).split('@');
    if (names.contains(name) ||
        (!line.empty() && standardRanges.contains(name)))
      continue;
    std::string advice = suggest(name, names.getArrayRef());
    if (advice.empty())
      advice = "; the file has " + llvm::join(names, ", ");
    diagnostics.report({}, "no parameter, size or range is named '" +
                               Twine(name) + "'" + advice);
  }
}

static Object parseValue(StringRef text, MLIRContext *context) {
  if (auto number = parseNumber(text)) {
    if (const auto *integer = std::get_if<int64_t>(&*number))
      return Integer{*integer};
    return std::get<double>(*number);
  }
  if (text == "None")
    return None();
  if (text == "true" || text == "false")
    return text == "true";
  if (text == "inf" || text == "-inf")
    return (text == "inf" ? 1 : -1) * std::numeric_limits<double>::infinity();
  if (Type type = parseElementType(text, context))
    return type;
  return Word{text.str()};
}

Object Settings::getParameter(Emitter &e, const Declaration &name,
                              const Object &usual) {
  auto found = values.find(name.name.str());
  auto interpret = [&](StringRef text) -> Object {
    if (text != "auto")
      return parseValue(text, e.getContext());
    bool isGiven = found != values.end() && found->second != text;
    return isGiven ? Integer{1} : e.sizes.get(&name);
  };
  Object fallback =
      usual.is<Word>() ? interpret(usual.get<Word>()->text) : usual;
  if (std::optional<int64_t> typed = fallback.getInteger();
      fallback.is<Tile>() && typed)
    fallback = Integer{*typed};
  if (!fallback.isLiteral() && !fallback.is<Word, Type, None>())
    return e.refuse("a parameter", "a number, a type or a word", fallback);
  if (found == values.end())
    return fallback;
  used.insert(name.name);

  Object given = interpret(found->second);
  auto refuse = [&](StringRef wanted, const std::string &advice = "") {
    return e.error("parameter '" + name.name + "' takes " + wanted + ", not '" +
                   found->second + "'" + advice);
  };
  if (fallback.is<Integer>() && !given.is<Integer>())
    return refuse("an integer");
  if (fallback.is<Type>() && !given.is<Type>())
    return refuse("a type", suggest(found->second, getElementTypeNames()));
  if (fallback.is<double>())
    return getReal(given) ? Object(*getReal(given)) : refuse("a number");
  if (fallback.is<bool>())
    return given.getTruth() ? Object(*given.getTruth())
                            : refuse("true or false");
  return given;
}

std::optional<int64_t> Settings::getInteger(StringRef name, int64_t least,
                                            int64_t most) {
  auto found = values.find(name.str());
  if (found == values.end())
    return std::nullopt;
  bool isFirst = used.insert(name).second;
  StringRef text = found->second;
  if (int64_t value = 0;
      !text.getAsInteger(10, value) && value >= least && value <= most)
    return value;
  if (text != "auto" && text != "?" && (isFirst || !diagnostics.hasErrors()))
    diagnostics.report({}, "'" + name + "' takes an integer from " +
                               Twine(least) + " to " + Twine(most) + ", not '" +
                               text + "'");
  return std::nullopt;
}

std::optional<int64_t> Settings::getCount(StringRef name, unsigned line,
                                          int64_t least, int64_t most) {
  std::optional<int64_t> general = getInteger(name, least, most);
  std::optional<int64_t> here = getInteger(getNameAt(name, line), least, most);
  return here ? here : general;
}

unsigned Settings::getLine(const Declaration &name) const {
  return diagnostics.sources.FindLineNumber(getPlace(name.name));
}

std::optional<int64_t> Settings::getTileSize(const Declaration &range) {
  return getCount(range.name, getLine(range), 1, kMaxTileElements);
}

std::optional<std::pair<int64_t, int64_t>> Settings::getRange(StringRef name) {
  auto found = values.find(name.str());
  if (found == values.end() || !StringRef(found->second).contains(".."))
    return std::nullopt;
  auto [low, high] = StringRef(found->second).split("..");
  int64_t least = 0;
  int64_t most = 0;
  if (!low.getAsInteger(10, least) && !high.getAsInteger(10, most) &&
      least >= 0 && least <= most)
    return std::pair(least, most);
  if (used.insert(name).second)
    diagnostics.report({}, "the range of '" + name +
                               "' takes its least and its greatest size, as "
                               "in 1..64, not '" +
                               found->second + "'");
  return std::pair(0, 0);
}

void Settings::applyHints(Operation *kernel) {
  for (const Hint &hint : kHints) {
    // Even without a place for it, a wrong value is reported.
    getInteger(hint.name, hint.least, hint.most);
    forEachSite(kernel, hint, [&](Operation *op, unsigned line) {
      if (auto value = getCount(hint.name, line, hint.least, hint.most))
        op->setAttr(hint.attribute, Builder(op).getI64IntegerAttr(*value));
    });
  }
}

std::vector<OpenValue> Settings::listOpen(Operation *kernel,
                                          const TileSizes &sizes) {
  std::map<std::pair<StringRef, unsigned>, OpenValue> found;
  for (auto &[name, value] : sizes.list())
    found.try_emplace(
        {name->name, name->kind == Declaration::Param ? 0 : getLine(*name)},
        std::move(value));
  for (const Hint &hint : kHints)
    if (hint.kind)
      forEachSite(kernel, hint, [&](Operation *, unsigned line) {
        // An open parameter of that name sets them all.
        found.try_emplace({hint.name, sizes.isHint(hint.name) ? 0 : line},
                          OpenValue{.kind = *hint.kind, .line = line});
      });

  std::vector<OpenValue> open;
  for (auto &[key, value] : found) {
    auto [name, line] = key;
    bool isAmbiguous =
        parameters.contains(name) || standardRanges.contains(name) ||
        llvm::count(llvm::make_first_range(llvm::make_first_range(found)),
                    name) > 1;
    value.name = line && isAmbiguous ? getNameAt(name, line) : name.str();
    open.push_back(std::move(value));
  }
  return open;
}

void Settings::checkUse() {
  for (const std::string &name : llvm::make_first_range(values))
    if (fixedRanges.contains(name) && !used.contains(name))
      diagnostics.report({},
                         "'" + name +
                             "' has no tile size to set: it counts "
                             "single indices, or the file gives their size");
}
