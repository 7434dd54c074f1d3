//===- EmitC.cpp - Compiled programs as C source --------------------------===//
//
// The user's names reach the output only through `toIdentifier` and `quote`.
//
//===----------------------------------------------------------------------===//

#include "tile/Compiler/EmitC.h"

#include "tile/Compiler/Frontend.h"
#include "tile/Target/Target.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tile;
using llvm::formatv;

static std::string toIdentifier(StringRef name) {
  std::string identifier = name.str();
  for (char &c : identifier)
    if (!llvm::isAlnum(c))
      c = '_';
  if (identifier.empty() || !llvm::isAlpha(identifier.front()))
    identifier.insert(0, "x");
  return identifier;
}

/// A string literal, in pieces of a line each.
static std::string quote(StringRef text) {
  constexpr size_t lineLength = 100;
  std::string literal = "\"";
  size_t lineStart = 0;
  for (unsigned char c : text) {
    if (literal.size() - lineStart > lineLength) {
      literal += "\"\n    \"";
      lineStart = literal.size();
    }
    // A question mark could start a trigraph.
    if (c == '"' || c == '\\' || c == '?')
      literal += {'\\', static_cast<char>(c)};
    else if (c == '\n')
      literal += "\\n";
    else if (llvm::isPrint(c))
      literal += static_cast<char>(c);
    else
      literal += {'\\', llvm::hexdigit(c >> 6), llvm::hexdigit(c >> 3 & 7),
                  llvm::hexdigit(c & 7)};
  }
  return literal + '"';
}

/// Of an argument in MLIR's text, only the place is kept.
static StringRef findName(Location location, ArrayRef<StringRef> lines) {
  if (auto named = dyn_cast<NameLoc>(location))
    return named.getName();
  auto place = dyn_cast<FileLineColLoc>(location);
  if (!place || place.getLine() - 1 >= lines.size())
    return {};
  StringRef rest = lines[place.getLine() - 1].substr(place.getColumn() - 1);
  return rest.consume_front("%") ? rest.split(':').first.rtrim() : "";
}

/// As the text spells them, if that gives each a name of its own.
static SmallVector<std::string> getArgumentNames(func::FuncOp program,
                                                 StringRef text) {
  auto lines = llvm::to_vector(llvm::split(text, '\n'));
  SmallVector<std::string> names;
  for (Value argument : program.getArguments()) {
    StringRef spelling = findName(argument.getLoc(), lines);
    std::string name = toIdentifier(spelling);
    if (spelling.empty() || llvm::is_contained(names, name))
      break;
    names.push_back(name);
  }
  if (names.size() == program.getNumArguments())
    return names;
  return llvm::map_to_vector(
      llvm::seq(program.getNumArguments()),
      [](unsigned index) { return "arg" + std::to_string(index); });
}

/// Empty if C has no such type.
static std::string getCType(ElementType type) {
  switch (type) {
  case ElementType::I1:
    return "uint8_t";
  case ElementType::I8:
  case ElementType::I16:
  case ElementType::I32:
  case ElementType::I64:
    return formatv("int{0}_t", getBitWidth(type));
  case ElementType::F32:
    return "float";
  case ElementType::F64:
    return "double";
  default:
    return {};
  }
}

namespace {

/// The C that passes a program's arguments on. Each parameter's name has a
/// suffix, which keeps it apart from keywords and from the other names.
class Signature {
public:
  void add(const plan::ArgumentType &type, const std::string &name) {
    comment += formatv(" *   {0}: {1}\n", name, type.str());
    values.push_back(type.isBuffer ? addBuffer(type, name)
                                   : addScalar(type.element, name));
  }

  /// The body of a function that calls `callee` with the arguments and `last`.
  std::string getBody(StringRef callee, StringRef last) const {
    if (values.empty())
      return formatv("  return {0}(program, NULL, 0, {1});\n", callee, last);
    return formatv("{0}  const TileArgument arguments[] = {{\n      {1}};\n"
                   "  return {2}(program, arguments, {3}, {4});\n",
                   arrays, llvm::join(values, ",\n      "), callee,
                   values.size(), last);
  }

  std::string comment;
  /// Each starts with a comma.
  std::string parameters;

private:
  std::string addScalar(ElementType type, const std::string &name) {
    std::string cType = getCType(type);
    if (type == ElementType::I4)
      cType = "int8_t";
    parameters +=
        formatv(",\n    {0} {1}_value", cType.empty() ? "float" : cType, name);
    return formatv("{0}({1}_value{2})",
                   isFloat(type) ? "tileReal" : "tileInteger", name,
                   type == ElementType::I1 ? " != 0" : "");
  }

  std::string addBuffer(const plan::ArgumentType &type,
                        const std::string &name) {
    std::string cType = getCType(type.element);
    parameters +=
        formatv(",\n    {0}{1} *{2}_data", type.isWritten ? "" : "const ",
                cType.empty() ? "void" : cType, name);
    std::string sizes = addExtents(type.sizes, name + "_size");
    std::string strides =
        type.isRowMajor ? "NULL" : addExtents(type.strides, name + "_stride");
    return formatv("tileBuffer(TILE_TYPE_{0}, {1}_data, {2}, {3}, {4})",
                   StringRef(getName(type.element)).upper(), name,
                   type.sizes.size(), sizes, strides);
  }

  /// The dynamic ones become parameters. Returns the array of them all.
  std::string addExtents(ArrayRef<int64_t> extents, const std::string &stem) {
    if (extents.empty())
      return "NULL";
    SmallVector<std::string> items;
    for (auto [axis, extent] : llvm::enumerate(extents)) {
      bool isDynamic = extent == plan::kDynamic;
      items.push_back(isDynamic ? stem + std::to_string(axis)
                                : std::to_string(extent));
      if (isDynamic)
        parameters += ", int64_t " + items.back();
    }
    arrays += formatv("  const int64_t {0}s[] = {{{1}};\n", stem,
                      llvm::join(items, ", "));
    return stem + "s";
  }

  std::string arrays;
  SmallVector<std::string> values;
};

struct Functions {
  void add(const std::string &comment, const std::string &head,
           const std::string &body) {
    declarations += formatv("\n/* {0} */\nTILE_MUST_CHECK TileError *{1};\n",
                            comment, head);
    definitions += formatv("\nTileError *{0} {{\n{1}}\n", head, body);
  }

  std::string declarations;
  std::string definitions;
};

} // namespace

static void addFunctions(const plan::Entry &entry, const std::string &prefix,
                         ArrayRef<std::string> names, Functions &functions) {
  Signature signature;
  for (auto [type, name] : llvm::zip_equal(entry.arguments, names))
    signature.add(type, name);
  functions.add("Loads the newest code that the device can run.",
                prefix + "_load(TileDevice *device, TileProgram **program)",
                formatv("  return tileProgramLoadStored(\n      device, plans, "
                        "sizeof plans / sizeof *plans, {0}, program);\n",
                        quote(entry.name)));
  functions.add("The workspace that a launch with these arguments needs.",
                formatv("{0}_workspace_bytes(\n    const TileProgram *program, "
                        "size_t *bytes{1})",
                        prefix, signature.parameters),
                signature.getBody("tileProgramGetWorkspaceBytes", "bytes"));
  functions.add("The variant that a launch with these arguments takes.",
                formatv("{0}_variant(\n    const TileProgram *program, "
                        "const char **name{1})",
                        prefix, signature.parameters),
                signature.getBody("tileProgramGetVariant", "name"));
  functions.add(
      "Starts the program. The options may be null, and strides count "
      "elements.\n" +
          signature.comment,
      formatv("{0}_launch(\n    const TileProgram *program, const "
              "TileLaunchOptions *options{1})",
              prefix, signature.parameters),
      signature.getBody("tileProgramLaunch", "options"));
}

/// The GPUs that run a target's code, as ranges with both their ends.
static SmallVector<std::pair<int, int>>
getCapabilityRanges(const Target &target) {
  constexpr int most = std::numeric_limits<int32_t>::max(), familySize = 10;
  if (target.runsOn(most))
    return {{target.capability, most}};
  SmallVector<std::pair<int, int>> ranges;
  for (int gpu : llvm::seq(target.capability, target.capability + familySize)) {
    if (!target.runsOn(gpu))
      continue;
    if (!target.runsOn(gpu - 1))
      ranges.emplace_back(gpu, gpu);
    ranges.back().second = gpu;
  }
  return ranges;
}

/// Defines `plans`, newest first.
static std::string embedPlans(std::span<const Plan> plans) {
  std::string texts;
  std::string rows;
  for (const Target &target : llvm::reverse(Target::getAll())) {
    auto plan = std::ranges::find(plans, target.name.str(), &Plan::arch);
    if (plan == plans.end())
      continue;
    texts += formatv("\nstatic const char plan_{0}[] =\n    {1};\n",
                     target.name, quote(plan->toJson()));
    const Target &chip = cantFail(Target::lookup(getPtxTarget(plan->ptx)));
    for (auto [least, greatest] : getCapabilityRanges(chip))
      rows += formatv("    {{{0}, {1}, plan_{2}, sizeof plan_{2} - 1},\n",
                      least, greatest, target.name);
  }
  return "\n#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n" + texts +
         "\nstatic const TileStoredPlan plans[] = {\n" + rows + "};\n";
}

Result<CFiles> tile::emitC(const Source &source, std::span<const Plan> plans,
                           std::string_view name) {
  assert(!plans.empty() && "there is nothing to embed");
  auto isNameCharacter = [](char c) { return llvm::isAlnum(c) || c == '_'; };
  if (!name.empty() &&
      (llvm::isDigit(name.front()) || !llvm::all_of(name, isNameCharacter)))
    return Error{formatv("'{0}' cannot start the name of a C function", name)};
  Result<std::string> text = preprocess(source);
  Result<std::unique_ptr<ParsedSource>> parsed = ParsedSource::parse(source);
  if (!parsed)
    return parsed.error();

  ArrayRef<plan::Entry> entries = plans.front().entries;
  Functions functions;
  SmallVector<std::string> prefixes;
  for (const plan::Entry &entry : entries) {
    std::string prefix = toIdentifier(entry.name);
    if (!name.empty())
      prefix = entries.size() > 1 ? formatv("{0}_{1}", name, prefix).str()
                                  : std::string(name);
    if (llvm::is_contained(prefixes, prefix))
      return Error{formatv("{0}: error: this program and another would both "
                           "have the C function {1}_launch",
                           entry.location, prefix)};
    prefixes.push_back(prefix);
    Result<func::FuncOp> program = (*parsed)->getProgram(entry.name);
    if (!program)
      return program.error();
    addFunctions(entry, prefix, getArgumentNames(*program, *text), functions);
  }

  std::string banner =
      "/* Written by tile-compile. Link with -ltile-runtime. */\n\n";
  std::string interface = "#include \"tile-c/Runtime.h\"\n\n"
                          "#ifdef __cplusplus\nextern \"C\" {\n#endif\n" +
                          functions.declarations +
                          "\n#ifdef __cplusplus\n}\n#endif\n";
  return CFiles{formatv("{0}#ifndef TILE_KERNEL_{1}_H\n#define "
                        "TILE_KERNEL_{1}_H\n\n{2}\n#endif\n",
                        banner, prefixes.front(), interface),
                banner + interface + embedPlans(plans) + functions.definitions};
}
