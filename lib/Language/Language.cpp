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

namespace {
/// Files that have been parsed and checked.
struct CheckedFiles {
  CheckedFiles(StringRef text, StringRef name)
      : files(loadFiles(text, name, diagnostics)),
        // What a syntax error has left out would cause further errors.
        canBeBuilt(diagnostics.hasOnlySlips() &&
                   check(files, getPredefinedNames(), diagnostics)) {}

  Diagnostics diagnostics;
  Files files;
  bool canBeBuilt;
};

struct Built {
  /// Null after an error.
  OwningOpRef<ModuleOp> module;
  bool breaksAssertion = false;
};
} // namespace

static Built build(CheckedFiles &source, const ParameterValues &values,
                   MLIRContext &context) {
  if (!source.canBeBuilt)
    return {};
  context.loadDialect<TileDialect, cf::ControlFlowDialect, func::FuncDialect,
                      math::MathDialect>();
  Diagnostics &diagnostics = source.diagnostics;
  const File &main = *source.files.back();
  Location loc = FileLineColLoc::get(&context, main.path, 1, 1);
  OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
  Settings settings(values, source.files, diagnostics);
  for (const Stmt *item : main.items) {
    if (item->kind != Stmt::Kernel)
      continue;
    TileSizes sizes;
    auto buildKernel = [&] {
      OwningOpRef<ModuleOp> part = ModuleOp::create(loc);
      Emitter emitter(&context, diagnostics, sizes);
      Evaluator(emitter, source.files, settings)
          .buildKernel(*item->values[0]->function, *part);
      return part;
    };
    OwningOpRef<ModuleOp> part = buildKernel();
    if (!diagnostics.hasErrors() && sizes.choose())
      part = buildKernel();
    module->getBody()->getOperations().splice(module->getBody()->end(),
                                              part->getBody()->getOperations());
  }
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

Result<OwningOpRef<ModuleOp>>
language::buildModule(StringRef text, StringRef name,
                      const ParameterValues &values, MLIRContext &context) {
  CheckedFiles source(text, name);
  Built built = build(source, values, context);
  if (!built.module)
    return tile::Error{source.diagnostics.str()};
  return std::move(built.module);
}

std::vector<llvm::SMDiagnostic> language::diagnose(StringRef text,
                                                   StringRef name) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  CheckedFiles source(text, name);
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

Result<std::vector<ParameterValues>>
language::getCandidates(StringRef text, StringRef name,
                        const ParameterValues &fixed) {
  if (!isLanguage(text)) {
    Result<KernelTemplate> kernel = KernelTemplate::parse(text, name);
    if (!kernel)
      return kernel.error();
    return kernel->getCandidates(fixed);
  }
  CheckedFiles source(text, name);
  if (source.diagnostics.hasErrors())
    return tile::Error{source.diagnostics.str()};
  std::vector<ParameterDeclaration> parameters;
  for (const std::unique_ptr<File> &file : source.files)
    for (const Stmt *item : file->items) {
      if (item->kind != Stmt::Param || item->values.size() == 1)
        continue;
      ParameterDeclaration &parameter = parameters.emplace_back(
          item->names[0]->name.str(), getSpelling(*item->values[0]));
      for (const Expr *candidate : llvm::drop_begin(item->values))
        parameter.candidates.push_back(getSpelling(*candidate));
      if (parameter.defaultValue.empty())
        parameter.defaultValue = parameter.candidates.front();
    }
  Result<std::vector<ParameterValues>> combinations =
      combineCandidates(parameters, fixed, name);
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
    source.diagnostics.clear();
  }
  if (allowed.empty())
    return tile::Error{refusal};
  return allowed;
}
