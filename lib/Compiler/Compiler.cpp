//===- Compiler.cpp - From a program's text to PTX and a launch plan ------===//

#include "tile/Compiler/Compiler.h"

#include "Backend.h"
#include "Explanation.h"
#include "PlanEmitter.h"
#include "mlir/Transforms/Passes.h"
#include "tile/Compiler/Facts.h"
#include "tile/Compiler/Frontend.h"
#include "tile/Compiler/Pipeline.h"

using namespace mlir;
using namespace tile;

/// Leaves only the programs to compile public, and describes them.
static Result<std::vector<plan::Entry>>
selectPrograms(ParsedSource &parsed, const CompileOptions &options) {
  if (!options.entry.empty() || options.arguments ||
      parsed.getPrograms().empty()) {
    Result<func::FuncOp> chosen = parsed.getProgram(options.entry);
    if (!chosen)
      return chosen.error();
    for (func::FuncOp program : parsed.getPrograms())
      if (program != *chosen) {
        program.setPrivate();
        program.removeArgAttrsAttr();
      }
  }

  std::vector<plan::Entry> entries;
  for (func::FuncOp program : parsed.getPrograms()) {
    FailureOr<plan::Entry> entry = getSignature(program);
    if (failed(entry))
      return parsed.takeError();
    if (options.arguments)
      if (Status status = specialize(program, *entry, *options.arguments);
          !status)
        return status.error();
    entries.push_back(std::move(*entry));
  }
  return entries;
}

static LogicalResult lower(ModuleOp module, const Target &target) {
  PassManager manager(module.getContext());
  manager.addPass(createSymbolDCEPass());
  buildLowerToNVVMPipeline(manager, target.name);
  return manager.run(module);
}

static void skipPasses(MLIRContext &context, ArrayRef<std::string> flags) {
  context.registerActionHandler(
      [flags](function_ref<void()> run, const tracing::Action &action) {
        const auto *pass = dyn_cast<PassExecutionAction>(&action);
        if (!pass || !llvm::is_contained(flags, pass->getPass().getArgument()))
          run();
      });
}

static std::string print(ModuleOp module) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream);
  return text;
}

/// Takes a module of programs to `stage`. The plan has its entries' signatures.
static LogicalResult runStages(ModuleOp module, const Target &target,
                               Stage stage, Compilation &result) {
  if (stage > Stage::Tile && failed(lower(module, target)))
    return failure();
  if (stage <= Stage::NVVM) {
    result.ir = print(module);
    return success();
  }

  for (plan::Entry &entry : result.plan.entries)
    if (failed(emitVariants(module, entry)))
      return failure();
  FailureOr<std::string> code = translateKernels(module, target, stage);
  if (failed(code))
    return failure();
  (stage == Stage::PTX ? result.plan.ptx : result.ir) = std::move(*code);
  return success();
}

Result<Compilation> tile::compile(const Source &source,
                                  const CompileOptions &options, Stage stage) {
  llvm::Expected<const Target &> target = Target::lookup(options.arch);
  if (!target)
    return Error{toString(target.takeError())};
  Explanation explanation;
  Result<std::unique_ptr<ParsedSource>> parsed = ParsedSource::parse(source);
  if (!parsed)
    return parsed.error();
  Result<std::vector<plan::Entry>> entries = selectPrograms(**parsed, options);
  if (!entries)
    return entries.error();

  ModuleOp module = (*parsed)->getModule();
  if (!options.skippedPasses.empty())
    skipPasses(*module.getContext(), options.skippedPasses);
  Compilation result{
      .plan = {.arch = target->name.str(), .entries = std::move(*entries)}};
  if ((options.explain && failed(explanation.listenTo(*module.getContext()))) ||
      failed(runStages(module, *target, stage, result)))
    return (*parsed)->takeError();
  result.warnings = (*parsed)->takeDiagnostics();
  result.explanation = explanation.str(module);
  return result;
}

Result<plan::Entry> tile::readSignature(const Source &source,
                                        std::string_view entry) {
  Result<std::unique_ptr<ParsedSource>> parsed = ParsedSource::parse(source);
  if (!parsed)
    return parsed.error();
  Result<func::FuncOp> program = (*parsed)->getProgram(entry);
  if (!program)
    return program.error();
  FailureOr<plan::Entry> signature = getSignature(*program);
  if (failed(signature))
    return (*parsed)->takeError();
  return std::move(*signature);
}
