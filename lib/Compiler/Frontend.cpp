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

ParsedSource::ParsedSource()
    : context(getRegistry(), MLIRContext::Threading::DISABLED) {
  context.printOpOnDiagnostic(false);
}

Result<std::unique_ptr<ParsedSource>>
ParsedSource::parse(const Source &source) {
  Result<std::unique_ptr<ParsedSource>> parsed = parseIR(source);
  if (!parsed)
    return parsed;
  if (failed(checkSource((*parsed)->getModule())))
    return (*parsed)->takeError();
  expandIndexOps((*parsed)->getModule());
  return parsed;
}

Status ParsedSource::read(const Source &source) {
  Result<std::string> text = preprocess(source);
  if (!text)
    return text.error();
  if (Status status = checkDroppedAttributes(*text, source.name, context);
      !status)
    return status;
  sources.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBufferCopy(*text, source.name), llvm::SMLoc());
  module = parseSourceFile<ModuleOp>(
      sources, ParserConfig(&context, /*verifyAfterParse=*/false));
  return module ? Status() : takeError();
}

Status ParsedSource::build(const Source &source) {
  Result<OwningOpRef<ModuleOp>> built = language::buildModule(
      source.contents, source.name, source.parameters, context);
  if (!built)
    return built.error();
  module = std::move(*built);
  context.getDiagEngine().registerHandler([](Diagnostic &diagnostic) {
    language::rephrase(diagnostic);
    // The next handler prints it.
    return failure();
  });
  StringRef text = source.contents;
  text.consume_front("\xef\xbb\xbf");
  sources.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBufferCopy(text, source.name), llvm::SMLoc());
  return {};
}

Result<std::unique_ptr<ParsedSource>>
ParsedSource::parseIR(const Source &source) {
  std::unique_ptr<ParsedSource> parsed(new ParsedSource);
  bool isBuilt = language::isLanguage(source.contents);
  if (Status status = isBuilt ? parsed->build(source) : parsed->read(source);
      !status)
    return status.error();
  if (failed(checkNesting(parsed->getModule()))) {
    // Destroying it would recurse as deeply.
    parsed->module.release();
    return parsed->takeError();
  }
  // The builder has verified it, within limits of its own.
  if (isBuilt)
    return parsed;
  // MLIR's verifier refuses some of these names too, but suggests nothing.
  WalkResult named = parsed->getModule()->walk(
      [](Operation *op) -> WalkResult { return verifyAttributeNames(op); });
  if (named.wasInterrupted() || failed(verify(parsed->getModule())) ||
      failed(checkInlinedSize(parsed->getModule())))
    return parsed->takeError();
  return parsed;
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
