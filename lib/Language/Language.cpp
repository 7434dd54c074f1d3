//===- Language.cpp - From .tile text to tile IR --------------------------===//

#include "tile/Language/Language.h"

#include "Builder/Builtins.h"
#include "Builder/Evaluator.h"
#include "Checker.h"
#include "Lexer.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;
using namespace tile;
using namespace tile::language;

bool language::isLanguage(StringRef text) {
  if (text.starts_with("ML\xEFR"))
    return false;
  text.consume_front("\xEF\xBB\xBF");
  // MLIR's words have their dialect before a point, all but one.
  Token first = takeToken(text);
  return first.kind == Token::Keyword ||
         (first.kind == Token::Name && first.text != "module" &&
          !text.starts_with("."));
}

struct KernelFile::State {
  State(StringRef text, StringRef name)
      : files(loadFiles(text, name, diagnostics)),
        // What a syntax error has left out would cause further errors.
        canBeBuilt(diagnostics.hasOnlySlips() &&
                   check(files, getPredefinedNames(), diagnostics)),
        isChecked(!diagnostics.hasErrors()) {}

  Diagnostics diagnostics;
  Files files;
  bool canBeBuilt;
  /// Any error that is found from here on belongs to one build.
  bool isChecked;
};

namespace {
struct Built {
  /// Null after an error.
  OwningOpRef<ModuleOp> module;
  bool breaksAssertion = false;
};
} // namespace

static OwningOpRef<ModuleOp> buildKernel(KernelFile::State &source,
                                         const Routine &kernel,
                                         Settings &settings, Location loc,
                                         std::vector<OpenValue> *open) {
  Diagnostics &diagnostics = source.diagnostics;
  TileSizes sizes;
  auto run = [&] {
    OwningOpRef<ModuleOp> part = ModuleOp::create(loc);
    Emitter emitter(loc.getContext(), diagnostics, sizes);
    Evaluator(emitter, source.files, settings).buildKernel(kernel, *part);
    return part;
  };
  bool wasRight = !diagnostics.hasErrors();
  OwningOpRef<ModuleOp> part = run();
  // An open size that is no range's may be an axis of a tile as it is.
  auto isAxis = [](const auto &size) { return size.second.extent == 0; };
  while (wasRight && diagnostics.hasErrors() && sizes.firstValue > 1 &&
         llvm::any_of(sizes.list(), isAxis)) {
    int64_t smaller = sizes.firstValue / 4;
    sizes = {};
    sizes.firstValue = smaller;
    diagnostics.clear();
    part = run();
  }
  if (!diagnostics.hasErrors() && sizes.choose())
    part = run();
  if (open && !diagnostics.hasErrors())
    llvm::append_range(*open, settings.listOpen(*part, sizes));
  return part;
}

static Built build(KernelFile::State &source, const ParameterValues &values,
                   MLIRContext &context, StringRef entry = {},
                   std::vector<OpenValue> *open = nullptr) {
  if (!source.canBeBuilt)
    return {};
  context.loadDialect<TileDialect, cf::ControlFlowDialect, func::FuncDialect,
                      math::MathDialect>();
  Diagnostics &diagnostics = source.diagnostics;
  if (source.isChecked)
    diagnostics.clear();
  const File &main = *source.files.back();
  Location loc = FileLineColLoc::get(&context, main.path, 1, 1);
  OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
  Settings settings(values, source.files, diagnostics);
  for (const Stmt *item : main.items) {
    if (item->kind != Stmt::Kernel)
      continue;
    const Routine &kernel = *item->values[0]->function;
    if (!entry.empty() && kernel.name != entry)
      continue;
    OwningOpRef<ModuleOp> part =
        buildKernel(source, kernel, settings, loc, open);
    module->getBody()->getOperations().splice(module->getBody()->end(),
                                              part->getBody()->getOperations());
  }
  if (entry.empty())
    settings.checkUse();

  if (!diagnostics.hasErrors()) {
    ScopedDiagnosticHandler handler(&context, [&](Diagnostic &wrong) {
      diagnostics.report({},
                         "internal error: the IR that was built is invalid: " +
                             wrong.str());
    });
    (void)verify(*module);
  }
  if (diagnostics.hasErrors())
    return {nullptr, settings.breaksAssertion};
  return {std::move(module)};
}

KernelFile::KernelFile(StringRef text, StringRef name)
    : state(std::make_unique<State>(text, name)) {}

KernelFile::~KernelFile() = default;

Result<OwningOpRef<ModuleOp>> KernelFile::build(const ParameterValues &values,
                                                MLIRContext &context,
                                                StringRef entry,
                                                std::vector<OpenValue> *open) {
  Built built = ::build(*state, values, context, entry, open);
  if (!built.module)
    return tile::Error{state->diagnostics.str()};
  return std::move(built.module);
}

Result<OwningOpRef<ModuleOp>>
language::buildModule(StringRef text, StringRef name,
                      const ParameterValues &values, MLIRContext &context) {
  return KernelFile(text, name).build(values, context);
}

std::vector<llvm::SMDiagnostic> language::diagnose(StringRef text,
                                                   StringRef name) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  KernelFile::State source(text, name);
  build(source, {}, context);
  return source.diagnostics.getAll();
}

std::vector<ImportedFile> language::readImports(StringRef text,
                                                StringRef name) {
  if (!isLanguage(text) || !text.contains("import"))
    return {};
  Diagnostics diagnostics;
  Files files = loadFiles(text, name, diagnostics);
  std::vector<ImportedFile> imports;
  for (const std::unique_ptr<File> &file : llvm::drop_end(files))
    if (!file->isStandard)
      imports.push_back({file->path, file->text.str()});
  return imports;
}

/// As `-D` would set it. Empty for an expression.
static std::string getSpelling(const Expr &value) {
  if (value.kind == Expr::Unary && value.token == "-" &&
      value.operands[0]->kind == Expr::Number)
    return "-" + value.operands[0]->token.str();
  return value.kind == Expr::Number || value.kind == Expr::Word
             ? value.token.str()
             : "";
}

static std::vector<ParameterDeclaration> listParameters(const Files &files) {
  std::vector<ParameterDeclaration> parameters;
  for (const std::unique_ptr<File> &file : files)
    for (const Stmt *item : file->items) {
      if (item->kind != Stmt::Param)
        continue;
      ParameterDeclaration &parameter = parameters.emplace_back(
          item->names[0]->name.str(), getSpelling(*item->values[0]));
      for (const Expr *candidate : llvm::drop_begin(item->values))
        parameter.candidates.push_back(getSpelling(*candidate));
      if (parameter.defaultValue.empty() && !parameter.candidates.empty())
        parameter.defaultValue = parameter.candidates.front();
    }
  return parameters;
}

std::vector<ParameterDeclaration> KernelFile::getParameters() const {
  return state->canBeBuilt ? listParameters(state->files)
                           : std::vector<ParameterDeclaration>();
}

Result<std::vector<ParameterValues>>
language::getCandidates(StringRef text, StringRef name,
                        const ParameterValues &fixed) {
  if (!isLanguage(text)) {
    Result<KernelTemplate> kernel = KernelTemplate::parse(text, name);
    if (!kernel)
      return kernel.error();
    return kernel->getCandidates(fixed);
  }
  KernelFile::State source(text, name);
  if (source.diagnostics.hasErrors())
    return tile::Error{source.diagnostics.str()};
  Result<std::vector<ParameterValues>> combinations =
      combineCandidates(listParameters(source.files), fixed, name);
  if (!combinations)
    return combinations;

  MLIRContext context(MLIRContext::Threading::DISABLED);
  std::vector<ParameterValues> allowed;
  std::string refusal;
  for (ParameterValues &combination : *combinations) {
    Built built = build(source, combination, context);
    if (built.module)
      allowed.push_back(std::move(combination));
    else if (!built.breaksAssertion)
      return tile::Error{source.diagnostics.str()};
    else if (refusal.empty())
      refusal = source.diagnostics.str();
  }
  if (allowed.empty())
    return tile::Error{refusal};
  return allowed;
}
