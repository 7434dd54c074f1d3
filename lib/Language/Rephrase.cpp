//===- Rephrase.cpp - The passes' errors, in the language's words ---------===//

#include "tile/Language/Rephrase.h"

#include "Builder/Objects.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace tile;

/// The dialect's words, and the language's. Each comes before its own parts.
static constexpr std::pair<StringLiteral, StringLiteral> kPhrases[] = {
    {"cannot run outside a grid",
     "runs only in a grid, so no size, bound or condition of a launch can "
     "depend on it"},
    {"'via fma'", "'via = \"fma\"'"},
    {"a memref", "an array"},
    {"memref", "array"},
    {"a subview", "a part of an array"},
    {"subview", "slice"},
    {"f8E4M3FN", "e4m3"},
    {"f8E5M2", "e5m2"}};

/// What the op of that name was built for.
static StringRef describeOp(StringRef name) {
  return llvm::StringSwitch<StringRef>(name)
      .Case("tile.gemm", "product")
      .Cases({"tile.load", "tile.gather"}, "read")
      .Cases({"tile.store", "tile.scatter"}, "write")
      .StartsWith("tile.atomic", "atomic update")
      .Case("tile.copy", "copy")
      .Cases({"tile.reduce", "tile.combine"}, "reduction")
      .EndsWith("scan", "scan")
      .Case("tile.grid", "grid")
      .Case("tile.alloc", "buffer")
      .Case("memref.alloc", "workspace")
      .Cases({"tile.view", "memref.subview", "memref.reinterpret_cast"}, "view")
      .Cases({"scf.for", "scf.while"}, "loop")
      .Case("scf.if", "branch")
      .StartsWith("math.", "function")
      .Default("expression");
}

/// As a signature spells it.
static std::string describeType(Type type) {
  auto shaped = dyn_cast<ShapedType>(type);
  if (!shaped)
    return language::describe(type);
  auto sizes = llvm::map_range(shaped.getShape(), [](int64_t size) {
    return ShapedType::isDynamic(size) ? "?" : std::to_string(size);
  });
  return language::describe(shaped.getElementType()) + "[" +
         llvm::join(sizes, ", ") + "]";
}

void language::rephrase(Diagnostic &diagnostic) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  for (const DiagnosticArgument &argument : diagnostic.getArguments())
    if (argument.getKind() == DiagnosticArgument::DiagnosticArgumentKind::Type)
      stream << describeType(argument.getAsType());
    else
      stream << argument;

  if (auto [name, rest] = StringRef(text).split("' ");
      name.consume_front("'") &&
      RegisteredOperationName::lookup(name,
                                      diagnostic.getLocation().getContext())) {
    rest.consume_front("op ");
    text = ("this " + describeOp(name) + " " + rest).str();
  }
  for (auto [dialects, ours] : kPhrases)
    for (size_t at = 0; (at = text.find(dialects, at)) != std::string::npos;
         at += ours.size())
      text.replace(at, dialects.size(), ours);

  Diagnostic rephrased(diagnostic.getLocation(), diagnostic.getSeverity());
  rephrased << Twine(text);
  diagnostic = std::move(rephrased);
}
