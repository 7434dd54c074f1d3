//===- Frontend.cpp - Reads programs into MLIR ----------------------------===//

#include "tile/Compiler/Frontend.h"

#include "Nesting.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/Transforms/BufferViewFlowAnalysis.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "tile/Compiler/Pipeline.h"
#include "tile/Dialect/Tile/IR/ArgumentFacts.h"
#include "tile/Dialect/Tile/IR/AttributeRules.h"
#include "tile/Dialect/Tile/IR/SourceRules.h"
#include "tile/Dialect/Tile/IR/TileDialect.h"
#include "tile/Dialect/Tile/Transforms/ExpandIndexOps.h"
#include "tile/Language/Language.h"
#include "tile/Language/Rephrase.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tile;

/// With its locations, which then survive being parsed again.
static Result<std::string> translate(const Source &source) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  Result<OwningOpRef<ModuleOp>> module = language::buildModule(
      source.contents, source.name, source.parameters, context);
  if (!module)
    return module.error();
  std::string text;
  llvm::raw_string_ostream stream(text);
  (*module)->print(stream, OpPrintingFlags().enableDebugInfo());
  return text;
}

Result<std::string> tile::preprocess(const Source &source) {
  if (language::isLanguage(source.contents))
    return translate(source);
  StringRef contents = source.contents;
  contents.consume_front("\xef\xbb\xbf");
  Result<std::string> text =
      expandParameters(contents, source.name, source.parameters);
  if (!text || isBytecode(llvm::MemoryBufferRef(*text, source.name)))
    return text;
  if (Status status = checkNesting(*text, source.name); !status)
    return status.error();
  return text;
}

static DialectRegistry getRegistry() {
  DialectRegistry registry;
  registerCompilerDialects(registry);
  return registry;
}

ParsedSource::ParsedSource(const Source &source)
    : source(source), context(getRegistry(), MLIRContext::Threading::DISABLED) {
  context.printOpOnDiagnostic(false);
  if (!language::isLanguage(source.contents)) {
    if (auto kernel = KernelTemplate::parse(source.contents, source.name))
      parameters = kernel->getParameters();
    return;
  }
  file.emplace(this->source.contents, source.name);
  parameters = file->getParameters();
  // The passes name the op that they refuse, which the file's author never saw.
  context.getDiagEngine().registerHandler([](Diagnostic &diagnostic) {
    language::rephrase(diagnostic);
    // The next handler prints it.
    return failure();
  });
  StringRef text = source.contents;
  text.consume_front("\xef\xbb\xbf");
  sources.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBufferCopy(text, source.name), llvm::SMLoc());
}

void ParsedSource::openListed() {
  ParameterValues fixed = source.parameters;
  for (const auto &[name, usual, candidates] : parameters) {
    auto given = fixed.find(name);
    if (candidates.empty() || llvm::is_contained(candidates, "auto"))
      continue;
    if (given == fixed.end() || given->second != "auto") {
      fixed.emplace(name, usual);
      continue;
    }
    fixed.erase(given);
    listed.push_back({.kind = language::OpenValue::Kind::Listed,
                      .name = name,
                      .listed = candidates});
    source.parameters[name] = usual;
  }
  if (listed.empty())
    return;
  // The defaults may not go with what is fixed.
  if (!make(source.parameters))
    if (auto allowed =
            language::getCandidates(source.contents, source.name, fixed))
      source.parameters = allowed->front();
  for (language::OpenValue &value : listed) {
    llvm::erase(value.listed, source.parameters[value.name]);
    value.listed.insert(value.listed.begin(), source.parameters[value.name]);
  }
}

Result<OwningOpRef<ModuleOp>>
ParsedSource::read(const ParameterValues &values) {
  Result<std::string> text = preprocess({source.contents, source.name, values});
  if (!text)
    return text.error();
  if (Status status = checkDroppedAttributes(*text, source.name, context);
      !status)
    return status.error();
  // Parameters keep each line in its place, so any text serves diagnostics.
  llvm::SourceMgr later;
  llvm::SourceMgr &owner = sources.getNumBuffers() == 0 ? sources : later;
  owner.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBufferCopy(*text, source.name), llvm::SMLoc());
  OwningOpRef<ModuleOp> parsed = parseSourceFile<ModuleOp>(
      owner, ParserConfig(&context, /*verifyAfterParse=*/false));
  if (!parsed)
    return takeError();
  return parsed;
}

Result<OwningOpRef<ModuleOp>>
ParsedSource::make(const ParameterValues &values, StringRef entry,
                   std::vector<language::OpenValue> *open) {
  Result<OwningOpRef<ModuleOp>> made =
      file ? file->build(values, context, entry, open) : read(values);
  if (!made)
    return made;
  if (failed(checkNesting(**made))) {
    // Destroying it would recurse as deeply.
    made->release();
    return takeError();
  }
  // The builder has verified it, within limits of its own.
  if (file)
    return made;
  // MLIR's verifier refuses some of these names too, but suggests nothing.
  WalkResult named = (*made)->walk(
      [](Operation *op) -> WalkResult { return verifyAttributeNames(op); });
  if (named.wasInterrupted() || failed(verify(**made)) ||
      failed(checkInlinedSize(**made)))
    return takeError();
  return made;
}

Status ParsedSource::check(ModuleOp made) {
  if (failed(checkSource(made)))
    return takeError();
  expandIndexOps(made);
  return {};
}

Result<std::unique_ptr<ParsedSource>>
ParsedSource::parseIR(const Source &source) {
  std::unique_ptr<ParsedSource> parsed(new ParsedSource(source));
  parsed->openListed();
  Result<OwningOpRef<ModuleOp>> made = parsed->make(parsed->source.parameters);
  if (!made)
    return made.error();
  parsed->module = std::move(*made);
  return parsed;
}

Result<std::unique_ptr<ParsedSource>>
ParsedSource::parse(const Source &source) {
  Result<std::unique_ptr<ParsedSource>> parsed = parseIR(source);
  if (!parsed)
    return parsed;
  if (Status status = (*parsed)->check((*parsed)->getModule()); !status)
    return status.error();
  return parsed;
}

Result<OwningOpRef<ModuleOp>>
ParsedSource::instantiate(const ParameterValues &settings, StringRef entry,
                          std::vector<language::OpenValue> *open) {
  ParameterValues values = settings;
  values.insert(source.parameters.begin(), source.parameters.end());
  if (open)
    llvm::append_range(*open, listed);
  Result<OwningOpRef<ModuleOp>> made = make(values, entry, open);
  if (!made)
    return made;
  if (Status status = check(**made); !status)
    return status.error();
  hideOtherPrograms(**made, entry);
  return made;
}

ParameterValues ParsedSource::getFixedValues() const {
  ParameterValues values = source.parameters;
  for (const ParameterDeclaration &parameter : parameters)
    values.emplace(parameter.name, parameter.defaultValue);
  for (const language::OpenValue &value : listed)
    values.erase(value.name);
  return values;
}

void tile::hideOtherPrograms(ModuleOp module, StringRef name) {
  for (auto program : module.getOps<func::FuncOp>())
    if (program.isPublic() && program.getName() != name) {
      program.setPrivate();
      program.removeArgAttrsAttr();
    }
}

SmallVector<func::FuncOp> ParsedSource::getPrograms() {
  return llvm::filter_to_vector(
      module->getOps<func::FuncOp>(),
      [](func::FuncOp function) { return function.isPublic(); });
}

Result<func::FuncOp> ParsedSource::getProgram(std::string_view name) {
  SmallVector<func::FuncOp> programs = getPrograms();
  Plan outline;
  for (func::FuncOp program : programs)
    outline.entries.push_back({.name = program.getName().str()});
  Result<const plan::Entry *> entry = outline.getEntry(name);
  if (entry)
    return programs[*entry - outline.entries.data()];
  return Error{llvm::formatv(
      "{0}: error: {1}",
      sources.getMemoryBuffer(sources.getMainFileID())->getBufferIdentifier(),
      entry.error().message)};
}

std::string ParsedSource::takeDiagnostics() {
  std::string text = StringRef(diagnostics).rtrim('\n').str();
  diagnostics.clear();
  return text;
}

std::string tile::formatLocation(Location location) {
  auto place = location->findInstanceOf<FileLineColLoc>();
  if (!place)
    return {};
  return llvm::formatv("{0}:{1}:{2}", place.getFilename().getValue(),
                       place.getLine(), place.getColumn());
}

std::optional<ElementType> tile::getRuntimeType(Type type) {
  if (type.isSignlessInteger())
    return parseElementType("i" + std::to_string(type.getIntOrFloatBitWidth()));
  return llvm::TypeSwitch<Type, std::optional<ElementType>>(type)
      .Case([](IndexType) { return ElementType::I64; })
      .Case([](Float8E4M3FNType) { return ElementType::E4M3; })
      .Case([](Float8E5M2Type) { return ElementType::E5M2; })
      .Case([](Float16Type) { return ElementType::F16; })
      .Case([](BFloat16Type) { return ElementType::BF16; })
      .Case([](Float32Type) { return ElementType::F32; })
      .Case([](Float64Type) { return ElementType::F64; })
      .Default(std::nullopt);
}

static std::optional<plan::ArgumentType> getArgumentType(Type type) {
  static_assert(plan::kDynamic == ShapedType::kDynamic);
  auto memref = dyn_cast<MemRefType>(type);
  std::optional<ElementType> element =
      getRuntimeType(memref ? memref.getElementType() : type);
  if (!element)
    return std::nullopt;
  if (!memref)
    return plan::ArgumentType{.element = *element};
  if (memref.getMemorySpace() || !memref.isStrided())
    return std::nullopt;
  return plan::ArgumentType{
      .element = *element,
      .isBuffer = true,
      .sizes = memref.getShape().vec(),
      .strides = ArrayRef(memref.getStridesAndOffset().first).vec(),
      .isRowMajor = memref.getLayout().isIdentity()};
}

static bool isWritten(Value argument, const BufferViewFlowAnalysis &views) {
  SetVector<Value> aliases;
  auto include = [&](Value root) { aliases.insert_range(views.resolve(root)); };
  include(argument);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (size_t next = 0; next < aliases.size(); ++next) {
    for (OpOperand &use : aliases[next].getUses()) {
      Operation *user = use.getOwner();
      // The analysis sees through neither of these two.
      if (auto select = dyn_cast<arith::SelectOp>(user)) {
        include(select);
      } else if (auto call = dyn_cast<func::CallOp>(user)) {
        auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
            call, call.getCalleeAttr());
        if (callee.isExternal())
          return true;
        include(callee.getArgument(use.getOperandNumber()));
      } else if (isa<MemoryEffectOpInterface>(user)
                     ? hasEffect<MemoryEffects::Write>(user, use.get())
                     : !isa<RegionBranchOpInterface>(user)) {
        return true;
      }
    }
  }
  return false;
}

FailureOr<plan::Entry> tile::getSignature(func::FuncOp program) {
  if (program.getNumResults())
    return program.emitError("a program returns nothing: it writes its results "
                             "to memrefs; a helper function must be private");
  plan::Entry entry{.name = program.getName().str(),
                    .location = formatLocation(program.getLoc())};
  const BufferViewFlowAnalysis views(program->getParentOp());
  for (auto [index, argument] : llvm::enumerate(program.getArguments())) {
    std::optional<plan::ArgumentType> type =
        getArgumentType(argument.getType());
    if (!type)
      return emitError(argument.getLoc())
             << "argument " << index << " has type " << argument.getType()
             << ", but a program takes scalars and strided global memrefs of "
                "index, i1, i4, i8, i16, i32, i64, f8E4M3FN, f8E5M2, f16, "
                "bf16, "
                "f32 or f64";
    type->isWritten = type->isBuffer && isWritten(argument, views);
    type->mayAlias = program.getArgAttr(index, kMayAliasAttr) != nullptr;
    entry.arguments.push_back(*type);
  }
  return entry;
}
