//===- Settings.cpp - What -D says ----------------------------------------===//

#include "Builder/Settings.h"

#include "Builder/Literals.h"
#include "Parser.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/Tile/IR/ClusterHint.h"
#include "tile/Dialect/Tile/Transforms/Utils.h"

using namespace mlir;
using namespace tile;
using namespace tile::language;

Settings::Settings(const ParameterValues &values, const Files &files,
                   Diagnostics &diagnostics)
    : values(values), diagnostics(diagnostics) {
  if (values.empty())
    return;
  SetVector<StringRef> names;
  for (const std::unique_ptr<File> &file : files) {
    for (const Declaration &name : file->declarations)
      if (name.kind == Declaration::Param || name.kind == Declaration::Size ||
          (name.kind == Declaration::Index && !file->isStandard))
        names.insert(name.name);
  }
  names.insert_range(std::array{"WARPS", "STAGES", "SPLIT", "CLUSTER"});
  for (const std::string &name : llvm::make_first_range(values)) {
    if (names.contains(name))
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
  auto interpret = [&](StringRef text) {
    return text == "auto" ? e.sizes.get(&name)
                          : parseValue(text, e.getContext());
  };
  Object fallback =
      usual.is<Word>() ? interpret(usual.get<Word>()->text) : usual;
  if (std::optional<int64_t> typed = fallback.getInteger();
      fallback.is<Tile>() && typed)
    fallback = Integer{*typed};
  if (!fallback.isLiteral() && !fallback.is<Word, Type, None>())
    return e.refuse("a parameter", "a number, a type or a word", fallback);
  auto found = values.find(name.name.str());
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

void Settings::applyHints(Operation *kernel) {
  Builder builder(kernel);
  auto give = [&](Operation *op, StringRef name, std::optional<int64_t> value) {
    if (value && !op->hasAttr(name))
      op->setAttr(name, builder.getI64IntegerAttr(*value));
  };
  std::optional<int64_t> warps = getInteger("WARPS", 1, kMaxWarps);
  std::optional<int64_t> stages = getInteger("STAGES", 1, kMaxStages);
  std::optional<int64_t> split = getInteger("SPLIT", 0, kMaxSplit);
  std::optional<int64_t> cluster = getInteger("CLUSTER", 1, kMaxCluster);
  for (GridOp grid : collect<GridOp>(kernel)) {
    if (grid->getParentOfType<GridOp>())
      continue;
    if (warps && !grid.getWarps())
      grid.setWarps(warps);
    give(grid, kClusterAttr, cluster);
    for (scf::ForOp loop : collect<scf::ForOp>(grid)) {
      if (collect<scf::ForOp>(loop).size() == 1)
        give(loop, kStagesAttr, stages);
      if (isa<GridOp>(loop->getParentOp()) && loop.getNumResults() > 0)
        give(loop, kSplitAttr, split);
    }
  }
}

void Settings::checkUse() {
  for (const std::string &name : llvm::make_first_range(values))
    if (fixedRanges.contains(name) && !used.contains(name))
      diagnostics.report({},
                         "'" + name +
                             "' has no tile size to set: it counts "
                             "single indices, or the file gives their size");
}
