//===- Compiler.cpp - From a program's text to PTX and a launch plan ------===//

#include "tile/Compiler/Compiler.h"

#include "TiledModule.h"
#include "mlir/Pass/Pass.h"
#include "tile/Compiler/Explanation.h"
#include "tile/Compiler/Facts.h"
#include "tile/Compiler/Stages.h"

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
    hideOtherPrograms(parsed.getModule(), chosen->getName());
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

static void skipPasses(MLIRContext &context, ArrayRef<std::string> flags) {
  context.registerActionHandler(
      [flags](function_ref<void()> run, const tracing::Action &action) {
        const auto *pass = dyn_cast<PassExecutionAction>(&action);
        if (!pass || !llvm::is_contained(flags, pass->getPass().getArgument()))
          run();
      });
}

namespace {

/// One call of `compile`.
class Driver {
public:
  Driver(const CompileOptions &options, const Target &target, Stage stage)
      : options(options), target(target), stage(stage) {}

  Result<Compilation> run(const Source &source);

private:
  Status listen();
  Result<Compilation> compileSettled();
  Result<Compilation> compileChoices(ArrayRef<TilingChoices> choices);
  Result<Compilation> chooseAndCompile();

  const CompileOptions &options;
  const Target &target;
  Stage stage;
  Explanation explanation;
  std::unique_ptr<ParsedSource> parsed;
  std::vector<plan::Entry> entries;
};

} // namespace

/// The passes that only try a choice are not to be heard, or left out.
Status Driver::listen() {
  MLIRContext &context = *parsed->getModule().getContext();
  if (!options.skippedPasses.empty())
    skipPasses(context, options.skippedPasses);
  if (options.explain && failed(explanation.listenTo(context)))
    return parsed->takeError();
  return {};
}

Result<Compilation> Driver::compileSettled() {
  if (Status status = listen(); !status)
    return status.error();
  Compilation result{.plan = {.arch = target.name.str(), .entries = entries}};
  if (failed(runStages(
          parsed->getModule(), target, stage, [](StringRef) { return true; },
          result)))
    return parsed->takeError();
  result.explanation = explanation.str(parsed->getModule());
  return result;
}

static std::string explain(const plan::Entry &entry,
                           const TilingChoices &choices) {
  std::string text;
  auto add = [&](const Twine &verdict, const Tiling &tiling) {
    if (!tiling.settings.empty())
      text +=
          llvm::formatv("{0}: {1} {2}: expect about {3:f1} us\n",
                        entry.location, verdict.str(),
                        formatParameters(tiling.settings), tiling.microseconds);
  };
  for (auto [number, tiling] : llvm::enumerate(choices.tilings))
    add(number == 0 ? Twine("the cost model chooses")
                    : "for some sizes, tiling " + Twine(number + 1) + " has",
        tiling);
  for (const Tiling &tiling : choices.runnersUp)
    add("it declines", tiling);
  return text;
}

Result<Compilation> Driver::compileChoices(ArrayRef<TilingChoices> choices) {
  explanation.clear();
  TiledModule module(*parsed, options);
  std::string chosen;
  for (auto [entry, choice] : llvm::zip_equal(entries, choices)) {
    // Tile IR has no way to choose at launch.
    ArrayRef<Tiling> tilings = choice.tilings;
    if (Status status = module.add(
            entry, stage == Stage::Tile ? tilings.take_front() : tilings);
        !status)
      return status.error();
    chosen += explain(entry, choice);
  }
  Result<Compilation> result = module.compile(target, stage);
  if (result && options.explain)
    result->explanation = chosen + explanation.str(module.getModule());
  return result;
}

Result<Compilation> Driver::chooseAndCompile() {
  std::vector<TilingChoices> choices;
  for (const plan::Entry &entry : entries) {
    Result<TilingChoices> choice = chooseTilings(*parsed, entry, options);
    if (!choice)
      return choice.error();
    if (!choice->failure.empty() && stage > Stage::Tile)
      return Error{choice->failure};
    choices.push_back(std::move(*choice));
  }
  if (Status status = listen(); !status)
    return status.error();

  // The model has not tried the variants that few launches take.
  Result<Compilation> first = compileChoices(choices);
  for (bool hasOthers = !first; hasOthers;) {
    hasOthers = false;
    for (TilingChoices &choice : choices)
      if (!choice.runnersUp.empty()) {
        choice.tilings = {choice.runnersUp.front()};
        choice.runnersUp.erase(choice.runnersUp.begin());
        hasOthers = true;
      }
    if (hasOthers)
      if (Result<Compilation> other = compileChoices(choices))
        return other;
  }
  return first;
}

Result<Compilation> Driver::run(const Source &source) {
  Result<std::unique_ptr<ParsedSource>> read = ParsedSource::parse(source);
  if (!read)
    return read.error();
  parsed = std::move(*read);
  Result<std::vector<plan::Entry>> selected = selectPrograms(*parsed, options);
  if (!selected)
    return selected.error();
  entries = std::move(*selected);

  Result<Compilation> result =
      parsed->mayLeaveOpen() ? chooseAndCompile() : compileSettled();
  if (result)
    result->warnings = parsed->takeDiagnostics();
  return result;
}

Result<Compilation> tile::compile(const Source &source,
                                  const CompileOptions &options, Stage stage) {
  llvm::Expected<const Target &> target = Target::lookup(options.arch);
  if (!target)
    return Error{toString(target.takeError())};
  return Driver(options, *target, stage).run(source);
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
