//===- AttributeRules.cpp - Which attributes an op may have ---------------===//

#include "tile/Dialect/Tile/IR/AttributeRules.h"
#include "tile/Dialect/Tile/IR/Rotation.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/BuiltinOps.h"
#include "tile/Dialect/Tile/IR/ArgumentFacts.h"
#include "tile/Dialect/Tile/IR/CacheHint.h"
#include "tile/Dialect/Tile/IR/ClusterHint.h"
#include "tile/Dialect/Tile/IR/Phases.h"
#include "tile/Dialect/Tile/IR/SplitHints.h"
#include "tile/Dialect/Tile/IR/TileOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tile;

using Names = SmallVector<StringRef>;

static constexpr StringLiteral kPrefix = "tile.";

static bool isTileOp(OperationName op) {
  return op.getStringRef().starts_with(kPrefix);
}

bool tile::isCompilerAttribute(OperationName op, StringRef name) {
  static constexpr StringLiteral decisions[] = {
      "access", "in_flight", "instruction", "layout", "offset",
      "padded", "partial",   "shifted",     "slots",  "staged"};
  return llvm::is_contained({kArchAttr, kGuardedAttr, kPartBoundAttr,
                             kPartialStatesAttr, kPhaseAttr, kRotatedAttr,
                             kStagedAttr, kSteadyAttr, kVariantOfAttr,
                             kZeroPaddedAttr},
                            name) ||
         (isTileOp(op) && llvm::is_contained(decisions, name) &&
          llvm::is_contained(op.getAttributeNames(), name));
}

/// What the tile dialect lets a program attach to an op, under its prefix.
static Names getDialectNames(StringRef op) {
  if (op == scf::ForOp::getOperationName())
    return {kStagesAttr, kSplitAttr, kSplitCostsAttr};
  if (op == GemmOp::getOperationName() || op == GemmAsyncOp::getOperationName())
    return {kPrecisionAttr, kDelayAttr, kOrderAttr, kSwapAttr};
  if (op == GridOp::getOperationName())
    return {kOccupancyAttr, kClusterAttr};
  if (takesCacheHint(op))
    return {kCacheAttr};
  if (op == ModuleOp::getOperationName())
    return {kVersionAttr};
  return {};
}

/// A name without its prefix, if that is ours or one slip of the hand from it.
static StringRef getStem(StringRef name) {
  StringRef ours = kPrefix.drop_back();
  auto [prefix, stem] = name.split('.');
  if (!stem.empty() && (prefix.edit_distance_insensitive(ours) <= 1 ||
                        std::ranges::is_permutation(prefix, ours)))
    return stem;
  return name.consume_front_insensitive(ours) ? name.ltrim("._") : name;
}

/// The one of `known` that `name` is most likely a misspelling of, if any.
static StringRef findNearest(StringRef name, ArrayRef<StringRef> known) {
  name = getStem(name);
  StringRef nearest;
  double least = 0.5;
  for (StringRef candidate : llvm::reverse(known)) {
    StringRef stem = getStem(candidate);
    double difference = 1.0 * name.edit_distance_insensitive(stem) /
                        static_cast<double>(std::max(name.size(), stem.size()));
    if (difference <= least)
      std::tie(nearest, least) = std::pair(candidate, difference);
  }
  return nearest;
}

static std::string suggest(StringRef name, ArrayRef<StringRef> known) {
  if (StringRef nearest = findNearest(name, known); !nearest.empty())
    return llvm::formatv("did you mean '{0}'?", nearest);
  for (const auto &[owner, names] :
       {std::pair("an scf.for",
                  getDialectNames(scf::ForOp::getOperationName())),
        {"a tile.grid", getDialectNames(GridOp::getOperationName())},
        {"the module", getDialectNames(ModuleOp::getOperationName())},
        {"a program's argument", ArgumentFacts::getNames()}})
    if (StringRef nearest = findNearest(name, names); !nearest.empty())
      return llvm::formatv("'{0}' belongs on {1}", nearest, owner);
  return llvm::formatv("it takes {0}. A name of your own needs a prefix, "
                       "as in 'my.note'",
                       known.empty() ? "none" : llvm::join(known, ", "));
}

std::string tile::describeUnknownAttribute(OperationName op, StringRef name) {
  Names known = getDialectNames(op.getStringRef());
  for (StringRef inherent : op.getAttributeNames())
    if (!isCompilerAttribute(op, inherent) &&
        !inherent.ends_with("SegmentSizes"))
      known.push_back(inherent);
  return llvm::formatv("has no attribute '{0}'; {1}", name,
                       suggest(name, known));
}

std::string tile::describeUnknownFact(StringRef name) {
  return llvm::formatv("'{0}' is not an attribute of arguments; {1}", name,
                       suggest(name, ArgumentFacts::getNames()));
}

bool tile::isFlag(OperationName op, StringRef name) {
  // ODS tells which values it takes only by refusing others aloud.
  Location probe = NameLoc::get(StringAttr::get(op.getContext(), "probe"));
  ScopedDiagnosticHandler silence(op.getContext(), [&](Diagnostic &refusal) {
    return success(refusal.getLocation() == probe);
  });
  auto accepts = [&](Attribute value) {
    NamedAttrList attributes;
    attributes.append(name, value);
    return succeeded(
        op.verifyInherentAttrs(attributes, [&] { return emitError(probe); }));
  };
  return accepts(UnitAttr::get(op.getContext())) &&
         !accepts(BoolAttr::get(op.getContext(), true));
}

std::string tile::describeFlagWithValue(StringRef name) {
  return llvm::formatv(
      "attribute '{0}' takes no value: write {{{0}}, or leave it out", name);
}

/// True if some dialect's verifier, or a host, answers for the name. A prefix
/// that is nearly ours is misspelt if what follows is nearly one of our names.
static bool hasNamespace(StringRef name) {
  if (name.starts_with_insensitive(kPrefix))
    return name.starts_with(kPrefix);
  Names ours = {kStagesAttr, kSplitAttr, kPrecisionAttr, kVersionAttr};
  llvm::append_range(ours, ArgumentFacts::getNames());
  return name.contains('.') &&
         (getStem(name) == name || findNearest(name, ours).empty());
}

/// Checks the names in a list that has a dictionary for each `owner`.
static LogicalResult
verifyEach(Operation *op, ArrayAttr dictionaries, StringRef owner,
           function_ref<std::string(StringRef)> findProblem) {
  if (!dictionaries)
    return success();
  for (auto [index, entry] : llvm::enumerate(dictionaries))
    if (auto dictionary = dyn_cast<DictionaryAttr>(entry))
      for (NamedAttribute attribute : dictionary)
        if (std::string problem = findProblem(attribute.getName());
            !problem.empty())
          return op->emitError() << owner << " " << index << ": " << problem;
  return success();
}

LogicalResult tile::verifyAttributeNames(Operation *op) {
  for (NamedAttribute attribute : op->getDiscardableAttrs())
    if (!hasNamespace(attribute.getName()))
      return op->emitOpError(
          describeUnknownAttribute(op->getName(), attribute.getName()));
  auto function = dyn_cast<FunctionOpInterface>(op);
  if (!function)
    return success();
  if (failed(verifyEach(
          op, function.getArgAttrsAttr(), "argument", [](StringRef name) {
            return hasNamespace(name) ? "" : describeUnknownFact(name);
          })))
    return failure();
  return verifyEach(op, function.getResAttrsAttr(), "result",
                    [](StringRef name) -> std::string {
                      if (!name.starts_with_insensitive(kPrefix))
                        return "";
                      return llvm::formatv("'{0}' has no meaning here", name);
                    });
}

LogicalResult
tile::verifyAttributeValues(OperationName op, NamedAttrList &attributes,
                            function_ref<InFlightDiagnostic()> emitError) {
  for (NamedAttribute attribute : attributes)
    if (!isa<UnitAttr>(attribute.getValue()) && isFlag(op, attribute.getName()))
      return emitError() << describeFlagWithValue(attribute.getName());
  return op.verifyInherentAttrs(attributes, emitError);
}
